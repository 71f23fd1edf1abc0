"""The trial's parts, put together."""

from dataclasses import replace

from seatrial.kube.resources import PODS
from seatrial.model.pinning import CPU_PINNING_AUDIT
from seatrial.pinning.judge import judge
from seatrial.pinning.measure import measure
from seatrial.pinning.metrics import samples
from seatrial.pinning.prepare import prepare, refuse
from seatrial.runtime.run import Trial

PINNING = Trial(CPU_PINNING_AUDIT, prepare, measure, judge, samples, creates=(PODS,))

# With nothing to create there is nothing to clean up, which would take the missing rights.
DISABLED_PINNING = replace(PINNING, prepare=refuse, creates=())
