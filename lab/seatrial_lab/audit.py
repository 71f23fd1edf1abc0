"""The API server's record of what Seatrial asks of it: the operator, and the runners' own pods."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from seatrial.model.base import OPERATOR_NAMESPACE, Json
from seatrial_lab.lab import Lab

OPERATOR_USER = f"system:serviceaccount:{OPERATOR_NAMESPACE}:seatrial"

_RULES = [
    {"level": "None", "users": ["system:serviceaccount:traefik:traefik"]},
    {
        "level": "Metadata",
        "users": [OPERATOR_USER],
        "resources": [{"resources": ["events"]}, {"group": "authorization.k8s.io"}],
    },
    # With the body, which says whose object it is.
    {"level": "Request", "users": [OPERATOR_USER], "verbs": ["create"]},
    {"level": "Metadata", "users": [OPERATOR_USER]},
    # A policy cannot name the runners of all namespaces.
    {
        "level": "Metadata",
        "userGroups": ["system:serviceaccounts"],
        "omitStages": ["RequestReceived"],
    },
]


def api_server_flags(lab: Lab) -> dict[str, object]:
    policy = lab.folder / "audit-policy.json"
    policy.write_text(
        json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": _RULES})
    )
    return {
        "audit-policy-file": policy,
        "audit-log-path": lab.folder / "audit.jsonl",
        "audit-log-maxsize": 10_000,  # megabytes: it must not rotate under its readers
    }


def save_log(lab: Lab) -> None:
    """Into the folder $SEATRIAL_AUDIT_LOGS, if that is set, before the lab's own is removed."""
    if (folder := os.environ.get("SEATRIAL_AUDIT_LOGS")) and (lab.folder / "audit.jsonl").exists():
        Path(folder).mkdir(parents=True, exist_ok=True)
        shutil.move(lab.folder / "audit.jsonl", Path(folder, f"{lab.name}-{time.time_ns()}.jsonl"))


class AuditLog:
    """The entries from the moment when this was made, or from the lab's start."""

    def __init__(self, lab: Lab, *, from_start: bool = False) -> None:
        self._path = lab.folder / "audit.jsonl"
        self._offset = 0 if from_start or not self._path.exists() else self._path.stat().st_size

    def requests(self) -> list[Json]:
        """What the operator has sent, answered or not, less what keeps its Lease."""
        return [
            each
            for each in self._entries()
            if each["stage"] == "RequestReceived" and "/leases" not in each["requestURI"]
        ]

    def replies(self) -> Iterator[Json]:
        """With their status, and whom they impersonated. A watch comes as it begins and ends."""
        return (each for each in self._entries() if each["stage"].startswith("Response"))

    def take_replies(self) -> Iterator[Json]:
        """Like `replies`, but each of them only once."""
        entries = self._entries(take=True)
        return (each for each in entries if each["stage"].startswith("Response"))

    def _entries(self, *, take: bool = False) -> Iterator[Json]:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if take and line.endswith(b"\n"):
                    self._offset += len(line)
                # Either end may fall in a line that was being written.
                if line.startswith(b'{"kind":"Event"') and line.endswith(b"}\n"):
                    yield json.loads(line)
