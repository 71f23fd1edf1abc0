"""Bundles the steps of AttachLatencyProbe into the `Trial` that the operator's runtime runs."""

from seatrial.attach.judge import judge
from seatrial.attach.measure import measure
from seatrial.attach.measuring.leftovers import leftovers
from seatrial.attach.metrics import samples
from seatrial.attach.prepare import prepare
from seatrial.kube.resources import CLAIMS, PODS
from seatrial.model.attach import ATTACH_LATENCY_PROBE
from seatrial.runtime.run import Trial

ATTACH = Trial(
    ATTACH_LATENCY_PROBE,
    prepare,
    measure,
    judge,
    samples,
    creates=(PODS, CLAIMS),
    leftovers=leftovers,
)
