"""Finds the kubelet's process on a node, and reads its CPU manager settings.

The settings come from its flags, its configuration file and its drop-in directory, merged in the
same order as the kubelet merges them.
"""

import json
import os
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

from seatrial.pinning.pod.cgroups import cgroup_owner
from seatrial.pinning.pod.files import numbered_entries, read_bytes, read_text, status_field, under
from seatrial.pinning.pod.snapshot import Settings

TRUE = ("1", "t", "T", "true", "True", "TRUE")
"""The values of a policy option that the kubelet, like Go's ParseBool, reads as true."""

_OPTIONS = "cpuManagerPolicyOptions"
# Each setting that is read, with the flag that overrides it and its default.
_SETTINGS = {
    "reservedSystemCPUs": ("reserved-cpus", ""),
    "topologyManagerPolicy": ("topology-manager-policy", "none"),
    "cpuManagerReconcilePeriod": ("cpu-manager-reconcile-period", "10s"),
}
# YAML scalars are loaded as strings, so these are all the spellings of null.
_NULL = (None, "", "~", "null", "Null", "NULL")
# A process's start time is computed from the boot time, which /proc/stat gives in whole seconds.
_START_TIME_TOLERANCE_SECONDS = 2


@dataclass(frozen=True)
class KubeletProcess:
    flags: dict[str, str] = field(default_factory=dict)
    started: float | None = None
    """When the process started, as Unix time."""

    def path(self, flag: str) -> str | None:
        value = self.flags.get(flag, "")
        return os.path.normpath(value) if value.startswith("/") else None


def find_kubelet(root: Path) -> KubeletProcess | None:
    """The kubelet's process. None unless there is exactly one; k3s, for example, has none."""
    folders = [root / f"proc/{pid}" for pid in numbered_entries(root / "proc")]
    found = list(filter(_is_the_hosts_kubelet, folders))
    if len(found) != 1:
        return None
    return KubeletProcess(
        _flags(read_text(found[0] / "cmdline").split("\0")), _started(root, found[0])
    )


def _is_the_hosts_kubelet(process: Path) -> bool:
    """Whether the process is named kubelet, runs as root, and is in no pod or PID namespace.

    The audit mounts the host paths in its flags into the next agent pod on this node, so no pod or
    user may pose as it.
    """
    if read_text(process / "comm") != "kubelet" or cgroup_owner(read_text(process / "cgroup")):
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
            accumulates = name == "cpu-manager-policy-options" and name in flags
            flags[name] = f"{flags[name]},{value}" if accumulates else value
    return flags


def _started(root: Path, process: Path) -> float | None:
    fields = read_text(process / "stat").rpartition(")")[2].split()
    boot = read_text(root / "proc/stat").partition("\nbtime ")[2].split()
    if len(fields) < 20 or not boot:
        return None
    ticks_after_boot = int(fields[19])  # `starttime` in proc(5)
    return int(boot[0]) + ticks_after_boot / os.sysconf("SC_CLK_TCK")


def read_settings(
    kubelet_process: KubeletProcess, mount: Path
) -> tuple[Settings | None, str | None]:
    """The kubelet's settings and its reservedSystemCPUs. Each is None if it is not certain.

    `mount` is the directory under which the host's configuration files are mounted.
    """
    try:
        documents = (
            _document(path, kubelet_process) for path in _config_files(kubelet_process, mount)
        )
        config: dict[str, Any] = reduce(_merged, documents, {})
        options = {name: str(value) for name, value in dict(config.get(_OPTIONS) or {}).items()}
    except (OSError, ValueError, TypeError):
        return None, kubelet_process.flags.get("reserved-cpus")
    if (given := kubelet_process.flags.get("cpu-manager-policy-options")) is not None:
        pairs = (each.partition("=") for each in given.split(","))
        options = {name.strip(): value.strip() for name, _, value in pairs}

    def setting(key: str) -> str:
        flag, default = _SETTINGS[key]
        return str(kubelet_process.flags.get(flag) or config.get(key) or default)

    reserved, topology_policy, period = map(setting, _SETTINGS)
    enabled = tuple(sorted(name for name, value in options.items() if value in TRUE))
    return Settings(enabled, topology_policy, period), reserved or None


def _merged(base: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """Apply a drop-in as the kubelet does: as a JSON merge patch, in which null removes a key."""
    merged = dict(base)
    for key, value in patch.items():
        if value in _NULL:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = _merged(dict(merged.get(key) or {}), value)
        else:
            merged[key] = value
    return merged


def _config_files(kubelet_process: KubeletProcess, mount: Path) -> list[Path]:
    """The kubelet's configuration files, in the order in which it merges them."""
    found = []
    for flag in filter(kubelet_process.flags.get, ("config", "config-dir")):
        path = kubelet_process.path(flag)
        if path is None or not (local := under(mount, path)).exists():
            raise FileNotFoundError(path)
        drop_ins = (each for each in local.rglob("*.conf") if not each.is_dir())
        found += sorted(drop_ins) if flag == "config-dir" else [local]
    return found


def _document(path: Path, kubelet_process: KubeletProcess) -> dict[str, Any]:
    if (
        kubelet_process.started
        and path.stat().st_mtime > kubelet_process.started + _START_TIME_TOLERANCE_SECONDS
    ):
        raise ValueError("it has changed since the kubelet read it")
    content = path.read_bytes()
    try:
        # Try JSON first, because it may be indented with tabs, which YAML forbids.
        return dict(json.loads(content))
    except ValueError:
        import yaml

    try:
        return dict(yaml.load(content, yaml.BaseLoader) or {})  # every scalar stays text
    except yaml.YAMLError as problem:
        raise ValueError(problem) from None
