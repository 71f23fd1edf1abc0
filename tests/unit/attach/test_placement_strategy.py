"""Where the holders and the samples go. The sampler and the cluster are stand-ins."""

from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.attach.facts import Facts, Start
from seatrial.attach.measuring import placement_strategy
from seatrial.attach.measuring.volume_sets import VolumeSet
from seatrial.kube.objects import name_of
from seatrial.model.attach import AttachSpec


@pytest.fixture
def run_strategy(monkeypatch):
    """Returns the facts, and for each sample its node and the nodes that were held meanwhile."""

    async def execute(placement, nodes, *, reachable=None, full=()):
        volume_set, held, samples = VolumeSet(0, Start(0, "", node="0")), set(), []
        spec = AttachSpec.model_validate({"placement": placement, "iterations": 6})
        run, facts = Mock(spec=["spec", "owner"]), Facts("1.34")
        run.spec, run.owner = spec, AsyncMock()
        run.owner.create.side_effect = lambda _, pod: held.add(pod["on"]) or pod
        run.owner.runner.delete.side_effect = lambda _, pod: held.remove(pod["on"])
        sampler = AsyncMock(**{"warm_up.return_value": [volume_set]})
        sampler.take_sample.side_effect = lambda: samples.append((volume_set.nodes[0], set(held)))

        async def settled(_, pod, __):
            started = [] if pod["on"] in full else [{"state": {"running": {"startedAt": "now"}}}]
            return {"status": {"containerStatuses": started}}

        async def by_reach(_, __, nodes):
            return list(map(name_of, nodes[:reachable])), nodes[reachable or len(nodes) :]

        candidates = [{"metadata": {"name": str(number)}} for number in range(nodes)]
        monkeypatch.setattr(placement_strategy, "Sampler", lambda *_: sampler)
        monkeypatch.setattr(placement_strategy, "await_pod", settled)
        monkeypatch.setattr(
            placement_strategy.workloads, "holder_pod", lambda _, __, node: {"on": node}
        )
        monkeypatch.setattr(
            placement_strategy.PlacementStrategy, "_candidates", lambda _: (candidates, {})
        )
        monkeypatch.setattr(placement_strategy.PlacementStrategy, "_split_by_topology", by_reach)
        await placement_strategy.PlacementStrategy(run, facts, Mock()).execute()
        return facts, samples

    return execute


async def test_only_the_node_in_use_and_the_previous_one_have_holders(run_strategy):
    _, samples = await run_strategy("EveryNode", 6)

    assert samples == [(str(n), {str(n), str(max(n - 1, 0))}) for n in range(6)]


@pytest.mark.parametrize(("reachable", "visited"), [(1, "000000"), (4, "00112233")])
async def test_the_nodes_that_the_volumes_reach_share_all_iterations(
    run_strategy, reachable, visited
):
    facts, samples = await run_strategy("EveryNode", 12, reachable=reachable)

    assert "".join(node for node, _ in samples) == visited
    assert (facts.planned, len(facts.skipped_nodes)) == (len(visited), 12 - reachable)


async def test_a_holder_does_not_wait_for_the_slot_that_the_timed_pod_needs(run_strategy):
    _, samples = await run_strategy("SameNode", 1, full=["0"])

    assert samples == [("0", set())] * 6
