"""Bundles the steps of CpuPinningAudit into the `Trial` that the operator's runtime runs."""

from dataclasses import replace

from seatrial.kube.resources import PODS
from seatrial.model.pinning import CPU_PINNING_AUDIT
from seatrial.pinning.judge import judge
from seatrial.pinning.measure import measure
from seatrial.pinning.metrics import samples
from seatrial.pinning.prepare import prepare, refuse
from seatrial.runtime.run import Trial

PINNING = Trial(CPU_PINNING_AUDIT, prepare, measure, judge, samples, creates=(PODS,))

# Used when the audit is turned off. `creates` is empty so that the runtime attempts no cleanup, for
# which it would lack the permissions.
DISABLED_PINNING = replace(PINNING, prepare=refuse, creates=())
