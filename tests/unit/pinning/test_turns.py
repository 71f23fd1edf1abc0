"""Probes that do not fit on a node together take turns."""

from dataclasses import replace

import pytest

from seatrial.pinning.facts import Node, Probe
from seatrial.pinning.measuring.probes import fitting, free_cpus
from tests.support.pinning import Running, codes_by_pod, judged, observation


@pytest.mark.parametrize(
    ("sizes", "free", "turns"),
    [
        ([2, 3, None], 10, [0, 0, 0]),
        ([2, 2, 3, 3, None], 5, [0, 0, 1, 2, 0]),
        ([1, 1, 1], 1, [0, 1, 2]),
        ([8, 2, 2], 2, [0, 0, 1]),
        ([2, 2], 0, [0, 0]),
    ],
)
def test_each_probe_runs_in_the_first_turn_that_has_room(sizes, free, turns):
    probes = [Probe("probe", "", size) for size in sizes]
    for turn in range(len(sizes)):
        chosen = fitting([each for each in probes if each.turn == turn], free)
        assert chosen == [each for each in probes if each.turn == turn]
    assert [each.turn for each in probes] == turns


@pytest.mark.parametrize(("pool", "free"), [("0-1,4-11", 8), ("4-11", 7)])
def test_probes_leave_the_reserved_cpus_or_else_one_cpu_in_the_pool(pool, free):
    assert free_cpus(observation(shared_pool=pool).snapshot) == free


def test_each_turn_is_judged_by_its_own_observations():
    first = observation(Running("probe-good", "2-3"), Running("web"))
    second = replace(observation(Running("probe-bad", "2-3", "2-5")), turn=1)
    names = ["probe-good", "probe-bad"]
    probes = [Probe(name, "", 2, name, turn=turn) for turn, name in enumerate(names)]
    probes.append(Probe("probe-late", "", 2, turn=2))

    judgement = judged(Node("a", probes=probes, observations=[first, second, second]))

    assert codes_by_pod(judgement) == {"probe-bad": ["NotPinned"], "probe-late": ["Unverifiable"]}
    assert judgement.results.totals.workloads.passed == 1
