"""Operators that run as processes of the test, in place of the lab's own."""

import subprocess
import threading
from contextlib import contextmanager

from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from seatrial_lab.install import start_operator_process
from seatrial_lab.lab import CHECKOUT
from seatrial_lab.processes import recall
from seatrial_lab.waiting import wait_for

LEASE = named("Lease", "seatrial", OPERATOR_NAMESPACE)


@contextmanager
def without_operator(cluster):
    """Stop the lab's operator for the block. Afterwards, wait until it holds the Lease again."""
    lab, deployment = cluster.lab, named("Deployment", "seatrial", OPERATOR_NAMESPACE)
    cluster.api.patch(deployment, {"spec": {"replicas": 0}})
    cluster.await_none("Pod", OPERATOR_NAMESPACE)
    if process := recall(lab.pid_file("operator")):  # with simulated nodes it is in no pod
        process.terminate()
        wait_for("the operator to stop", lambda: not recall(lab.pid_file("operator")))
    cluster.api.delete(LEASE)
    try:
        yield
    finally:
        cluster.api.delete(LEASE)
        cluster.api.patch(deployment, {"spec": {"replicas": 1}})
        if process:
            start_operator_process(lab, "operator")
        cluster.api.wait(LEASE, lambda lease: lease["spec"].get("holderIdentity"))


class Replica:
    """An operator process that is restarted whenever it exits, as it would be in a pod."""

    def __init__(self, lab, name, command, before_restart=lambda: None):
        self.lives = []
        self._lab, self._name, self._command = lab, name, command
        self._before_restart = before_restart
        self._stopping, self._starting = False, threading.Lock()

    @contextmanager
    def running(self):
        supervisor = threading.Thread(target=self._supervise)
        supervisor.start()
        try:
            wait_for("the operator to start", lambda: self.lives)
            yield self
        finally:
            with self._starting:
                self._stopping = True
                for life in self.lives:
                    life.kill()
            supervisor.join()

    def _supervise(self):
        while True:
            with self._starting, self._lab.log(self._name).open("a") as log:
                if self._stopping:
                    return
                self.lives.append(
                    subprocess.Popen(
                        self._command, cwd=CHECKOUT, env=self._lab.environment, stderr=log
                    )
                )
            self.lives[-1].wait()
            self._before_restart()
