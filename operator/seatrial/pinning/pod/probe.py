"""The program in a probe's pod: say which CPUs it sees, and stay."""

import os
from dataclasses import dataclass

from seatrial.inpod import emit, exit_on_sigterm, idle
from seatrial.model.cpusets import Cpus, format_cpus


@dataclass(frozen=True)
class GuestView:
    cpus: str


if __name__ == "__main__":
    exit_on_sigterm()
    emit(GuestView(format_cpus(Cpus(os.sched_getaffinity(0)))))
    idle()
