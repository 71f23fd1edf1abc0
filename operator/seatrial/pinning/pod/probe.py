"""The program in a CpuPinningAudit's probe pod: it prints which CPUs it sees, and then idles.

While it idles, an agent on the same node checks on which host CPUs it can really run.
"""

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
