"""Runs the operator, and kills it after each kind of write that it has not made before.

Usage: python -m tests.support.crashing LAB JOURNAL run ...

The journal file lists the writes so far, so each restart gets one write further than the last.
"""

import os
import signal
import sys
import threading
from pathlib import Path

import seatrial.cli.controllers
import seatrial.runtime.operator  # noqa: F401
from seatrial.cli.main import main
from seatrial.kube.objects import dig
from seatrial.kube.transport import Transport
from seatrial.model.base import ROLE_LABEL
from seatrial_lab.lab import Lab
from tests.support.replicas import LEASE

UNCOUNTED = ("leases", "events", "selfsubjectaccessreviews")


def sort_of(method, path, body):
    """Classify a write: a status by its progress, a pod by its role, and the rest by name."""
    if path.endswith("/status") and "/pods" not in path:
        status = body[-1]["value"]
        stages = [(each["name"], "finishedAt" in each) for each in status["stages"]]
        steps = [(each["name"], each["state"]) for each in status["steps"]]
        return f"status {stages} {steps} {dig(status, 'database', 'digest')}"
    if "/pods" in path:
        return f"{method} pod {dig(body, 'metadata', 'labels', ROLE_LABEL) or 'holder' in path}"
    return f"{method} {path} {dig(body, 'metadata', 'name')}"


def crash_after_new_writes(journal):
    call = Transport.call

    async def call_then_crash(self, method, path, params=None, body=None, headers=None, **options):
        reply = await call(self, method, path, params, body, headers, **options)
        if method == "GET" or dig(params, "dryRun") or any(e in path for e in UNCOUNTED):
            return reply
        if (sort := sort_of(method, path, body)) not in journal.read_text().splitlines():
            with journal.open("a") as file:
                print(sort, file=file)
            os.kill(os.getpid(), signal.SIGKILL)
        return reply

    Transport.call = call_then_crash


def fork_operators(lab):
    """Return in a new child process whenever the last child has ended.

    Forking spares each of the dozens of restarts over a second of imports.
    """
    api, (from_parent, to_children) = lab.api(), os.pipe()
    while child := os.fork():
        os.waitpid(child, 0)
        api.delete(LEASE)  # Otherwise the next child would wait for the Lease to expire.

    def end_with_parent():
        os.read(from_parent, 1)
        os._exit(1)

    os.close(to_children)
    threading.Thread(target=end_with_parent, daemon=True).start()


if __name__ == "__main__":
    fork_operators(Lab(sys.argv.pop(1)))
    crash_after_new_writes(Path(sys.argv.pop(1)))
    main()
