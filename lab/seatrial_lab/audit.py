"""The API server's audit log of the requests that the operator and its pods send."""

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
    # Log the body of a create, whose labels say which resource owns the object.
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
    """Move the audit log into the folder $SEATRIAL_AUDIT_LOGS, if that is set."""
    if (folder := os.environ.get("SEATRIAL_AUDIT_LOGS")) and (lab.folder / "audit.jsonl").exists():
        Path(folder).mkdir(parents=True, exist_ok=True)
        shutil.move(lab.folder / "audit.jsonl", Path(folder, f"{lab.name}-{time.time_ns()}.jsonl"))


class AuditLog:
    """Reads the entries written since this object was created, or since the lab started."""

    def __init__(self, lab: Lab, *, from_start: bool = False) -> None:
        self._path = lab.folder / "audit.jsonl"
        self._offset = 0 if from_start or not self._path.exists() else self._path.stat().st_size

    def requests(self) -> list[Json]:
        """The operator's requests, whether answered or not, except those for Leases."""
        return [
            each
            for each in self._entries()
            if each["stage"] == "RequestReceived" and "/leases" not in each["requestURI"]
        ]

    def replies(self) -> Iterator[Json]:
        """The responses, with their status and impersonated user.

        A watch appears twice: when it begins and when it ends.
        """
        return (each for each in self._entries() if each["stage"].startswith("Response"))

    def take_replies(self) -> Iterator[Json]:
        """Like `replies`, but a later call does not return the same entries again."""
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
                # The first or the last line may be incomplete, if it was being written at the time.
                if line.startswith(b'{"kind":"Event"') and line.endswith(b"}\n"):
                    yield json.loads(line)
