"""What 1,000 waiting gates cost, with and without placeholders."""

import time
from collections.abc import Iterator

from benchmarks.harness.cluster import await_all, create_all, says
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import gate
from benchmarks.harness.operators import seatrial
from benchmarks.harness.table import Row, Scale, under
from seatrial_lab.audit import AuditLog

GATES, QUIET_SECONDS, MOST_MB = 1000, 60, 256
WAITING = {"None": "0 of 1 node ready", "Placeholders": "0 of 1 placed: "}


def run(scale: Scale) -> Iterator[Row]:
    for reserve, words in WAITING.items():
        gates = [gate(f"waiting-{number}", reserve) for number in range(scale(GATES))]
        with simulated_lab() as lab, seatrial(lab) as operator:
            create_all(lab, gates)
            await_all(lab.api(), gates, says(words), 900)
            time.sleep(5)  # for the Events that follow the last statuses
            audit = AuditLog(lab)
            time.sleep(QUIET_SECONDS)
            verbs = [each["verb"] for each in audit.requests()]
            others = len(verbs) - verbs.count("watch")
            what = f"{len(gates):,} gates waiting with `reserve: {reserve}`"
            requests = f"{others}, beside {verbs.count('watch')} watch renewals"
            yield Row(f"{what}: requests in {QUIET_SECONDS} s", requests, "0", others == 0)
            yield under(f"{what}: peak memory", operator.peak_mb(), MOST_MB, "MB")
