"""Reads the kubelet's `cpu_manager_state` file: its policy, shared pool and CPU assignments."""

import json
import os
from pathlib import Path
from typing import Any

from seatrial.pinning.pod.snapshot import Assignment, Kubelet

STATE_FILE = "cpu_manager_state"


def read_state(path: Path) -> tuple[Kubelet, list[Assignment]]:
    with path.open("rb") as file:
        content, about = file.read(), os.fstat(file.fileno())
    # The kubelet replaces the file at each write, and a mount keeps showing the old one. A link
    # count of 0 therefore means that the kubelet has written since, at an unknown time.
    written_ns = about.st_mtime_ns if about.st_nlink else None
    try:
        state = _map(json.loads(content), "it")
        # Version 4 of the format holds the state as a JSON string under "data".
        if "data" in state:
            state = _map(json.loads(_text(state["data"], "data")), "data")
        policy, pool = (_text(state.get(key), key) for key in ("policyName", "defaultCpuSet"))
        assignments = [
            Assignment(pod_uid, container, _text(cpus, f"the entry of {container}"))
            for pod_uid, containers in _map(state.get("entries") or {}, "entries").items()
            for container, cpus in _map(containers, f"the entry of {pod_uid}").items()
        ]
        assignments += [
            Assignment(pod_uid, None, _text(_map(entry, pod_uid).get("cpuSet"), "cpuSet"))
            for pod_uid, entry in _map(state.get("podEntries") or {}, "podEntries").items()
        ]
        return Kubelet(policy, pool, None, written_ns), assignments
    except (ValueError, RecursionError) as problem:
        raise ValueError(f"{path} is damaged or of an unknown format: {problem}") from None


def _map(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not a JSON object")
    return value


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{what} is missing or not text")
    return value
