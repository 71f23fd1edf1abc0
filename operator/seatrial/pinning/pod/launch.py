"""How the kubelet was started: its flags, and the CPU manager's part of its configuration."""

import json
import os
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

from seatrial.pinning.pod.cgroups import locate
from seatrial.pinning.pod.files import below, numbered, read_bytes, read_text, status_field
from seatrial.pinning.pod.snapshot import Settings

TRUE = ("1", "t", "T", "true", "True", "TRUE")
"""As Go reads a policy option."""

_OPTIONS = "cpuManagerPolicyOptions"
# Each setting that is read, with the flag that overrides it and its default.
_SETTINGS = {
    "reservedSystemCPUs": ("reserved-cpus", ""),
    "topologyManagerPolicy": ("topology-manager-policy", "none"),
    "cpuManagerReconcilePeriod": ("cpu-manager-reconcile-period", "10s"),
}
_NULL = (None, "", "~", "null", "Null", "NULL")  # YAML is read as text
_BOOT_TIME_ERROR_SECONDS = 2


@dataclass(frozen=True)
class Launch:
    flags: dict[str, str] = field(default_factory=dict)
    started: float | None = None

    def path(self, flag: str) -> str | None:
        value = self.flags.get(flag, "")
        return os.path.normpath(value) if value.startswith("/") else None


def find_kubelet(root: Path) -> Launch | None:
    """None where it is built into another program, as in k3s."""
    folders = [root / f"proc/{pid}" for pid in numbered(root / "proc")]
    found = list(filter(_is_the_hosts_kubelet, folders))
    if len(found) != 1:
        return None
    return Launch(_flags(read_text(found[0] / "cmdline").split("\0")), _started(root, found[0]))


def _is_the_hosts_kubelet(process: Path) -> bool:
    """Its flags decide what the next agent mounts, so no pod or user may pose as it."""
    if read_text(process / "comm") != "kubelet" or locate(read_text(process / "cgroup")):
        return False
    status = read_bytes(process / "status")
    is_root = set(status_field(status, b"Uid").split()) == {b"0"}
    return is_root and len(status_field(status, b"NSpid").split()) <= 1


def _flags(arguments: list[str]) -> dict[str, str]:
    flags: dict[str, str] = {}
    for argument, following in pairwise([*arguments, ""]):
        if argument.startswith("--"):
            name, equals, value = argument[2:].partition("=")
            name, value = name.replace("_", "-"), value if equals else following
            adds_up = name == "cpu-manager-policy-options" and name in flags
            flags[name] = f"{flags[name]},{value}" if adds_up else value
    return flags


def _started(root: Path, process: Path) -> float | None:
    fields = read_text(process / "stat").rpartition(")")[2].split()
    boot = read_text(root / "proc/stat").partition("\nbtime ")[2].split()
    if len(fields) < 20 or not boot:
        return None
    return int(boot[0]) + int(fields[19]) / os.sysconf("SC_CLK_TCK")


def read_settings(launch: Launch, files: Path) -> tuple[Settings | None, str | None]:
    """Its settings and its reservedSystemCPUs, as far as they are known for sure."""
    try:
        documents = (_document(path, launch) for path in _config_files(launch, files))
        config: dict[str, Any] = reduce(_merged, documents, {})
        options = {name: str(value) for name, value in dict(config.get(_OPTIONS) or {}).items()}
    except (OSError, ValueError, TypeError):
        return None, launch.flags.get("reserved-cpus")
    if (given := launch.flags.get("cpu-manager-policy-options")) is not None:
        pairs = (each.partition("=") for each in given.split(","))
        options = {name.strip(): value.strip() for name, _, value in pairs}

    def setting(key: str) -> str:
        flag, default = _SETTINGS[key]
        return str(launch.flags.get(flag) or config.get(key) or default)

    reserved, topology_policy, period = map(setting, _SETTINGS)
    enabled = tuple(sorted(name for name, value in options.items() if value in TRUE))
    return Settings(enabled, topology_policy, period), reserved or None


def _merged(base: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """The kubelet applies each drop-in as a JSON merge patch, in which null takes a value back."""
    merged = dict(base)
    for key, value in patch.items():
        if value in _NULL:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = _merged(dict(merged.get(key) or {}), value)
        else:
            merged[key] = value
    return merged


def _config_files(launch: Launch, files: Path) -> list[Path]:
    """In the order in which the kubelet merges them."""
    found = []
    for flag in filter(launch.flags.get, ("config", "config-dir")):
        path = launch.path(flag)
        if path is None or not (local := below(files, path)).exists():
            raise FileNotFoundError(path)
        drop_ins = (each for each in local.rglob("*.conf") if not each.is_dir())
        found += sorted(drop_ins) if flag == "config-dir" else [local]
    return found


def _document(path: Path, launch: Launch) -> dict[str, Any]:
    if launch.started and path.stat().st_mtime > launch.started + _BOOT_TIME_ERROR_SECONDS:
        raise ValueError("it has changed since the kubelet read it")
    content = path.read_bytes()
    try:
        return dict(json.loads(content))  # JSON may be indented with tabs, which YAML forbids
    except ValueError:
        import yaml

    try:
        return dict(yaml.load(content, yaml.BaseLoader) or {})  # every scalar stays text
    except yaml.YAMLError as problem:
        raise ValueError(problem) from None
