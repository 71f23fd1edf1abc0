"""The one process outside the lab's namespaces. It outlives the lab just long enough to tidy up.

With real nodes everything else runs in one PID namespace, so the kernel ends all of it with its
first process, and its mounts and links go with their namespaces. Only cgroups and files are left.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from seatrial_lab import audit, cgroups
from seatrial_lab.lab import Lab
from seatrial_lab.processes import module, recall, remember, spawn
from seatrial_lab.waiting import wait_for

_UNSHARE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
# Kubernetes' programs then use more memory, and less CPU time for collecting garbage.
_CHEAPER_GO = {"GOGC": "300"}


def keep(lab: Lab) -> None:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    crashed = False
    try:
        tied_to = psutil.Process(lab.settings.tied_to or os.getpid())
        inside = _start(lab)
        while not (crashed := inside.poll() is not None) and not stop.wait(0.5):
            if not tied_to.is_running() or tied_to.status() == psutil.STATUS_ZOMBIE:
                break
    finally:
        (_stop if crashed else tear_down)(lab)  # a crashed lab keeps its logs until `down`


def _start(lab: Lab) -> subprocess.Popen[bytes]:
    command = module("inside", lab.name)
    if lab.has_real_nodes:
        cgroups.create_for_lab(lab)
        command = ["setpriv", "--pdeathsig=KILL", *_UNSHARE, *command]
    inside = spawn(command, lab.log("lab"), {**_CHEAPER_GO, **os.environ})
    remember(inside.pid, lab.pid_file("inside"))
    return inside


def tear_down(lab: Lab) -> None:
    _stop(lab)
    audit.save_log(lab)
    if lab.folder.exists():
        shutil.rmtree(lab.folder)


def _stop(lab: Lab) -> None:
    files = [each for each in lab.folder.glob("*.pid") if each != lab.pid_file("keeper")]
    for process in filter(None, map(recall, files)):
        with suppress(psutil.NoSuchProcess):
            # `unshare` exits when its child has, and the child once its whole namespace is empty.
            for doomed in process.children() if process.name() == "unshare" else [process]:
                doomed.kill()
    wait_for("the lab to stop", lambda: not any(map(recall, files)), 60)
    cgroups.remove(lab)


if __name__ == "__main__":
    keep(Lab(sys.argv[1]))
