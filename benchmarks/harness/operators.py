"""An operator under measurement: its memory, its CPU time, its metrics, and whether it lives."""

import re
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from seatrial_lab.errors import LabError
from seatrial_lab.install import operator_arguments
from seatrial_lab.lab import Lab
from seatrial_lab.processes import last_lines, remember, spawn
from seatrial_lab.waiting import wait_for


def memory_mb(pid: int | str, field: str) -> float:
    (kibibytes,) = re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


@dataclass(frozen=True)
class Operator:
    process: psutil.Process

    def resident_mb(self) -> float:
        return memory_mb(self.process.pid, "VmRSS")

    def peak_mb(self) -> float:
        """The kernel's own high-water mark of its resident size."""
        return memory_mb(self.process.pid, "VmHWM")

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    def metrics(self) -> list[Sample]:
        """The operator's metrics, or none if it does not listen yet."""
        sockets = self.process.net_connections()
        ports = [each.laddr.port for each in sockets if each.laddr and each.status == "LISTEN"]
        if not ports:
            return []
        with requests.Session() as http:
            http.trust_env = False
            page = http.get(f"http://127.0.0.1:{ports[0]}/metrics", timeout=60).text
        return [each for family in text_string_to_metric_families(page) for each in family.samples]

    def total(self, metric: str) -> float:
        return sum(each.value for each in self.metrics() if each.name == metric)

    def await_rest(self) -> None:
        """Wait until the operator has used almost no CPU time for a second."""

        def is_quiet() -> bool:
            before = self.cpu_seconds()
            time.sleep(1)
            return self.cpu_seconds() - before < 0.05

        wait_for("the operator to come to rest", is_quiet)


@contextmanager
def watched(process: psutil.Process, log: Path) -> Iterator[Operator]:
    """Interrupt the block with a LabError if the process ends."""
    left = threading.Event()

    def fail(*_: object) -> None:
        if not left.is_set():
            raise LabError(f"the operator ended. {last_lines(log)}")

    def keep_watch(waiter: int) -> None:
        while not left.wait(1):
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    continue
            signal.pthread_kill(waiter, signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, fail)
    (watchdog := threading.Thread(target=keep_watch, args=[threading.get_ident()])).start()
    try:
        yield Operator(process)
    finally:
        left.set()
        watchdog.join()
        signal.signal(signal.SIGUSR1, previous)


@contextmanager
def running(lab: Lab, name: str, command: Sequence[str | Path]) -> Iterator[Operator]:
    """Run a process in a simulated lab for the block. This does not wait for it to be ready."""
    process = spawn(command, lab.log(name), lab.environment)
    remember(process.pid, lab.pid_file(name))  # so that it ends with the lab, whatever happens
    try:
        with watched(psutil.Process(process.pid), lab.log(name)) as operator:
            yield operator
    finally:
        process.terminate()  # Seatrial then releases its Lease, for the next to take at once
        process.wait()


def seatrial_command(lab: Lab) -> list[str]:
    return ["seatrial", *operator_arguments(lab, "seatrial")]


@contextmanager
def seatrial(lab: Lab) -> Iterator[Operator]:
    """A fresh operator, once it leads."""
    with running(lab, "seatrial", seatrial_command(lab)) as operator:
        wait_for("the operator to lead", lambda: operator.total("seatrial_leader"))
        yield operator
