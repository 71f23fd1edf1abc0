"""When a probe stops waiting for its own pods to start."""

from types import SimpleNamespace

import pytest

from seatrial.attach.facts import Provisioning, Start, Volume
from seatrial.attach.measuring import starting
from seatrial.attach.measuring.volume_sets import VolumeSet
from seatrial.model.attach import AttachSpec
from seatrial.runtime.errors import CannotMeasure


def placed(pinned_to, node):
    return VolumeSet(0, Start(1, "pod", node=node), pinned_to=pinned_to)


@pytest.mark.parametrize(("pinned_to", "node"), [("a", "a"), ("a", None), (None, "b")])
def test_a_pod_may_be_on_its_node_or_unscheduled_or_unpinned(pinned_to, node):
    starting._check_placement(placed(pinned_to, node))


def test_a_pod_on_another_node_ends_the_run():
    with pytest.raises(CannotMeasure, match=r"pinned to a .* put on b") as raised:
        starting._check_placement(placed("a", "b"))

    assert raised.value.finding.code == "PodMisplaced"


ASKED = Volume("asked", provisioning=Provisioning(asked=100))
ANSWERED = Volume("answered", provisioning=Provisioning(asked=100, picked_up=101))
CASES = {
    "silent": ([ASKED], {}, True),
    "too soon": ([ASKED], {"now": 129}, False),
    "within a threshold": ([ASKED], {"threshold": "1m"}, False),
    "past the threshold": ([ASKED], {"threshold": "1m", "now": 161}, True),
    "never asked": ([Volume("new")], {}, False),
    "it answered for another claim": ([ASKED, ANSWERED], {}, False),
    "another claim is bound": ([ASKED, Volume("bound", "pv")], {}, False),
    "a watch broke": ([ASKED], {"broke": 120}, False),
    "scheduled": ([ASKED], {"node": "node"}, False),
    "no warm-up": ([ASKED], {"number": 1}, False),
}


@pytest.mark.parametrize(("volumes", "changes", "is_silent"), CASES.values(), ids=CASES)
def test_a_provisioner_is_given_up_only_if_it_has_answered_nothing(
    monkeypatch, volumes, changes, is_silent
):
    usual = {"now": 131, "threshold": "20s", "broke": 0, "node": None, "number": 0}
    scene = SimpleNamespace(**usual | changes)
    monkeypatch.setattr(starting, "time", SimpleNamespace(monotonic=lambda: scene.now))
    run = SimpleNamespace(spec=AttachSpec(thresholds={"podReadyP95": scene.threshold}))
    watches = SimpleNamespace(
        recorder=SimpleNamespace(refresh_volumes=lambda _: None),
        unbroken_since=lambda moment: scene.broke <= moment,
    )
    start = Start(scene.number, "pod", node=scene.node, volumes=volumes)

    assert starting.Starter(run, None, watches, None)._provisioner_is_silent([start]) is is_silent
