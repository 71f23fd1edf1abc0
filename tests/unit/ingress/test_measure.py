from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.ingress import measure
from seatrial.ingress.measuring.guards import ReplicaGuard
from seatrial.ingress.pod.records import Ended, Stop
from seatrial.kube.errors import Unavailable
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.problems import Blocked
from tests.support.ingress import facts_of, pod


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(measure, "report", Mock())
    return SimpleNamespace(spec=IngressSpec(), owner=AsyncMock())


def rounds_of(run, facts, proxies=()):
    backend = {"metadata": {"name": "backend"}, "spec": {"nodeName": "node"}}
    return measure._Rounds(run, facts, [], [], proxies, backend, None, facts.controller)


@pytest.mark.parametrize(("image", "trips"), [("contour", False), ("envoy", True)])
def test_a_control_plane_with_the_proxies_labels_is_no_replica(run, image, trips):
    facts = facts_of("projectcontour.io/gateway-controller", replicas=["a"])
    pods = [pod("a"), pod("other", {"restartCount": 1})]
    for each, name in zip(pods, ("envoy", image), strict=True):
        each["spec"]["containers"][1]["image"] = name

    trip = rounds_of(run, facts, pods)._inspect(ReplicaGuard(facts.controller))

    assert bool(trip) == trips


@pytest.mark.parametrize(
    ("stop", "asked"), [(None, []), (Stop.TRAFFIC_FAILING, ["a", "b", "backend"])]
)
async def test_failing_traffic_in_a_cold_start_may_be_a_dead_node(run, monkeypatch, stop, asked):
    monkeypatch.setattr(measure.guards, "confirm_alive", confirm := AsyncMock())
    facts = facts_of()
    facts.ended = Ended(stop)

    await rounds_of(run, facts)._rule_out_dead_nodes()

    assert [call.args[2] for call in confirm.call_args_list] == asked


@pytest.mark.parametrize(
    "problem", [Unavailable("down"), Blocked("ControllerNotRestored", "a", "b", "c")]
)
async def test_harmful_routes_go_even_if_the_size_cannot_be_restored(run, monkeypatch, problem):
    monkeypatch.setattr(measure, "restore_size", AsyncMock(side_effect=problem))

    await measure._relieve(run, facts_of())

    run.owner.sweep.assert_awaited_once()
