"""Where the holders and the samples go. The rounds and the cluster are stand-ins."""

from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.attach.facts import Facts, Start
from seatrial.attach.measuring import tours
from seatrial.attach.measuring.lanes import Lane
from seatrial.kube.objects import name_of
from seatrial.model.attach import AttachSpec


@pytest.fixture
def tour(monkeypatch):
    """Returns the facts, and for each sample its node and the nodes that were held meanwhile."""

    async def go(placement, nodes, *, reachable=None, full=()):
        lane, held, samples = Lane(0, Start(0, "", node="0")), set(), []
        spec = AttachSpec.model_validate({"placement": placement, "iterations": 6})
        run, facts = Mock(spec=["spec", "owner"]), Facts("1.34")
        run.spec, run.owner = spec, AsyncMock()
        run.owner.create.side_effect = lambda _, pod: held.add(pod["on"]) or pod
        run.owner.runner.delete.side_effect = lambda _, pod: held.remove(pod["on"])
        rounds = AsyncMock(**{"warm_up.return_value": [lane]})
        rounds.take_sample.side_effect = lambda: samples.append((lane.route[0], set(held)))

        async def settled(_, pod, __):
            started = [] if pod["on"] in full else [{"state": {"running": {"startedAt": "now"}}}]
            return {"status": {"containerStatuses": started}}

        async def by_reach(_, __, nodes):
            return list(map(name_of, nodes[:reachable])), nodes[reachable or len(nodes) :]

        candidates = [{"metadata": {"name": str(number)}} for number in range(nodes)]
        monkeypatch.setattr(tours, "Rounds", lambda *_: rounds)
        monkeypatch.setattr(tours, "await_pod", settled)
        monkeypatch.setattr(tours.workloads, "holder_pod", lambda _, __, node: {"on": node})
        monkeypatch.setattr(tours.Tour, "_candidates", lambda _: (candidates, {}))
        monkeypatch.setattr(tours.Tour, "_by_reach", by_reach)
        await tours.Tour(run, facts, Mock()).go()
        return facts, samples

    return go


async def test_only_the_node_in_use_and_the_one_before_are_held(tour):
    _, samples = await tour("EveryNode", 6)

    assert samples == [(str(n), {str(n), str(max(n - 1, 0))}) for n in range(6)]


@pytest.mark.parametrize(("reachable", "visited"), [(1, "000000"), (4, "00112233")])
async def test_the_nodes_that_the_volumes_reach_share_all_iterations(tour, reachable, visited):
    facts, samples = await tour("EveryNode", 12, reachable=reachable)

    assert "".join(node for node, _ in samples) == visited
    assert (facts.planned, len(facts.skipped_nodes)) == (len(visited), 12 - reachable)


async def test_a_holder_does_not_wait_for_the_slot_that_the_timed_pod_needs(tour):
    _, samples = await tour("SameNode", 1, full=["0"])

    assert samples == [("0", set())] * 6
