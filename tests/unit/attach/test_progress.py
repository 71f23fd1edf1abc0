"""What a probe says while it runs."""

from types import SimpleNamespace

import pytest

from seatrial.attach.facts import Facts, Start
from seatrial.attach.measuring.progress import why_not_ready
from seatrial.attach.measuring.sampler import Sampler
from seatrial.model.attach import AttachSpec


async def test_progress_names_each_retake(monkeypatch):
    steps, spoilt = [], iter([True, False, False])
    run = SimpleNamespace(
        spec=AttachSpec(), progress=lambda *it: steps.append(it[-1]), forecast=lambda _: None
    )
    sampler = Sampler(run, Facts("v1.34.0", planned=2), None)

    async def move(starts, _):
        sampler._progress.report(None)
        sampler._progress.report(None)  # which says nothing new
        starts.clear()
        if next(spoilt):
            starts.add(0)

    monkeypatch.setattr(sampler, "_run_round", move)
    await sampler.take_sample()
    await sampler.take_sample()

    assert steps == [
        "Start 1 of 2.",
        "Start 1 of 2, retake 1 of at most 5 after a broken watch or a stalled operator.",
        "Start 2 of 2.",
    ]


NO_MATCH = "0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector."
UNBOUND = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."
HINT = "waiting up to {} for a node, in case an autoscaler adds one. "


@pytest.mark.parametrize(
    ("reason", "pinned", "spec", "hint"),
    [
        (NO_MATCH, False, {}, HINT.format("10m")),
        (NO_MATCH, False, {"timeout": "2m"}, HINT.format("2m")),
        (NO_MATCH, True, {}, ""),
        (UNBOUND, False, {}, ""),
    ],
)
def test_a_pod_that_a_new_node_could_help_says_how_long_it_waits(reason, pinned, spec, hint):
    start = Start(0, "pod", unschedulable=reason)
    assert why_not_ready(start, AttachSpec(**spec), pinned=pinned) == hint + reason
