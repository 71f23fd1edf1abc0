import pytest

from seatrial.gate.errors import is_transient
from seatrial.kube.errors import Refused, Unavailable
from seatrial.model.gate import GatePhase


@pytest.mark.parametrize(
    ("problem", "phase", "passing"),
    [
        (Unavailable("no answer from the API server"), "Ready", True),
        (Unavailable("etcdserver: request timed out"), "Ready", True),
        (Unavailable("etcdserver: request timed out"), "Pending", False),
        (Unavailable("conversion webhook for Widget failed"), "Ready", False),
        (Refused("denied"), "Ready", False),
    ],
)
def test_only_an_outage_leaves_a_ready_gate_as_it_is(problem, phase, passing):
    assert is_transient(problem, GatePhase(phase), editing=False) is passing


def test_an_edit_that_keeps_failing_is_reported():
    assert not is_transient(Unavailable("internal error"), GatePhase.UPDATING, editing=True)
