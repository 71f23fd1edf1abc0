"""The lab's supervisor: the one process outside its namespaces, which starts it and cleans up.

With real nodes everything else runs in one PID namespace. The kernel ends all of that when the
namespace's first process ends, and removes its mounts and links. The supervisor only has to remove
cgroups and files.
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


def supervise(lab: Lab) -> None:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    crashed = False
    try:
        tied_to = psutil.Process(lab.settings.tied_to or os.getpid())
        init = _start(lab)
        while not (crashed := init.poll() is not None) and not stop.wait(0.5):
            if not tied_to.is_running() or tied_to.status() == psutil.STATUS_ZOMBIE:
                break
    finally:
        (_stop if crashed else tear_down)(lab)  # a crashed lab keeps its logs until `down`


def _start(lab: Lab) -> subprocess.Popen[bytes]:
    command = module("init", lab.name)
    if lab.has_real_nodes:
        cgroups.create_for_lab(lab)
        command = ["setpriv", "--pdeathsig=KILL", *_UNSHARE, *command]
    init = spawn(command, lab.log("lab"), {**_CHEAPER_GO, **os.environ})
    remember(init.pid, lab.pid_file("init"))
    return init


def tear_down(lab: Lab) -> None:
    _stop(lab)
    audit.save_log(lab)
    if lab.folder.exists():
        shutil.rmtree(lab.folder)


def _stop(lab: Lab) -> None:
    files = [each for each in lab.folder.glob("*.pid") if each != lab.pid_file("supervisor")]
    for process in filter(None, map(recall, files)):
        with suppress(psutil.NoSuchProcess):
            # `unshare` exits when its child has, and the child once its whole namespace is empty.
            for target in process.children() if process.name() == "unshare" else [process]:
                target.kill()
    wait_for("the lab to stop", lambda: not any(map(recall, files)), 60)
    cgroups.remove(lab)


if __name__ == "__main__":
    supervise(Lab(sys.argv[1]))
