"""Registers the functions that the operator calls to run an IngressScaleTest."""

from seatrial.ingress.judge import judge
from seatrial.ingress.measure import CREATES, measure, remove_secrets
from seatrial.ingress.measuring.removal import pace_removal
from seatrial.ingress.measuring.scaling import restore_size
from seatrial.ingress.metrics import samples
from seatrial.ingress.prepare import controller_in_use, prepare
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import INGRESS_SCALE_TEST
from seatrial.runtime.run import Trial

INGRESS = Trial(
    INGRESS_SCALE_TEST,
    prepare,
    measure,
    judge,
    samples,
    creates=CREATES,
    lock_name=controller_in_use,
    undo=restore_size,
    never_retried=(
        IngressCode.NODE_LOST,
        IngressCode.NODE_PRESSURE,
        IngressCode.LOAD_BALANCER_PER_ROUTE,
    ),
    pace_removal=pace_removal,
    leftovers=remove_secrets,
)
