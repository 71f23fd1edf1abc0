from contextlib import asynccontextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from seatrial.ingress.measuring import other_causes
from seatrial.ingress.measuring.guards import NodeProblem
from seatrial.ingress.measuring.other_causes import confirm_alive, rule_out_other_causes
from seatrial.ingress.pod.records import Ended, NotServed, Sample, StopReason, TrafficCounts
from seatrial.kube.errors import Denied, Throttled, Unavailable
from seatrial.runtime.errors import Blocked, CannotMeasure, missing_grant
from tests.support.ingress import ROUTES, facts_of

BACKEND = {"metadata": {"name": "backend"}, "spec": {"nodeName": "node"}}
FAILURE = TrafficCounts(1, by_cause={"Http502": 1}, by_replica={"b": 1})


@pytest.fixture
def rule_out(monkeypatch):
    """Gives the pods whose kubelets were asked."""
    monkeypatch.setattr(other_causes, "confirm_alive", confirm := AsyncMock())
    monkeypatch.setattr(other_causes, "find_target", AsyncMock())

    async def rule_out(facts, deleted=""):
        async def get(resource, namespace, name):
            return name != ROUTES.object_name(deleted)

        run = SimpleNamespace(owner=SimpleNamespace(runner=SimpleNamespace(get=get)))
        await rule_out_other_causes(run, facts, facts.controller, ROUTES, BACKEND)
        return [call.args[2] for call in confirm.call_args_list]

    return rule_out


def after(*records):
    facts = facts_of()
    facts.begin_step(10, ["a", "b"])
    for record in records:
        facts.current.add(record)
    return facts


@pytest.mark.parametrize(
    ("record", "asked"),
    [
        (TrafficCounts(1), []),
        (FAILURE, ["b", "backend"]),
        (NotServed(1, ["load-3"], {"a": 1}), ["a", "backend"]),
    ],
)
async def test_any_failure_may_be_a_dead_node(rule_out, record, asked):
    assert await rule_out(after(record)) == asked


@pytest.mark.parametrize(
    ("stop", "asked"), [(None, []), (StopReason.TRAFFIC_FAILING, ["a", "b", "backend"])]
)
async def test_failing_traffic_in_a_cold_start_may_be_a_dead_node(rule_out, stop, asked):
    facts = facts_of()
    facts.ended = Ended(stop)

    assert await rule_out(facts) == asked


@pytest.mark.parametrize("deleted", ["steady", "load-3", "backend"])
async def test_what_someone_deleted_was_not_lost_by_the_controller(rule_out, deleted):
    with pytest.raises(CannotMeasure, match=deleted) as problem:
        await rule_out(after(NotServed(1, ["load-3"], {"a": 1})), deleted)

    assert problem.value.finding.code == "RouteLost"


async def test_a_deletion_that_was_never_served_is_still_the_controllers_fault(rule_out):
    sample = Sample(1, [None, 1], "Delete", route="change-0-0")
    facts = after(sample, NotServed(1, [sample.route], {"a": 1}))

    assert await rule_out(facts, sample.route) == ["a", "backend"]


@pytest.mark.parametrize(
    ("problem", "raised", "code"),
    [
        (Blocked("GatewayNotFound", "a", "b", "c"), CannotMeasure, "ControllerChanged"),
        (missing_grant("team", "no"), Blocked, "MissingGrant"),
    ],
)
async def test_routes_whose_gateway_has_gone_cannot_be_served(rule_out, problem, raised, code):
    other_causes.find_target.side_effect = problem

    with pytest.raises(raised) as outcome:
        await rule_out(after(FAILURE))

    assert outcome.value.finding.code == code


class Client:
    """A log has those problems, one at each try, and then opens."""

    def __init__(self, problems, *, until_waited_for=False):
        self._problems, self._restarting = iter(problems), until_waited_for

    async def server_version(self):
        self._restarting = False

    @asynccontextmanager
    async def logs(self, namespace, pod, params):
        if problem := Unavailable("refused") if self._restarting else next(self._problems, None):
            raise problem
        yield


@pytest.mark.parametrize(
    ("client", "lost"),
    [
        pytest.param(Client([]), False, id="answers"),
        pytest.param(Client([Denied("no")]), False, id="may not ask"),
        pytest.param(Client([Throttled("later")]), False, id="throttled"),
        pytest.param(Client([], until_waited_for=True), False, id="the API server restarts"),
        pytest.param(Client([Unavailable("dial")] * 1000), True, id="dead"),
    ],
)
async def test_a_node_is_lost_only_if_its_kubelet_does_not_answer(monkeypatch, client, lost):
    monkeypatch.setattr(other_causes, "_KUBELET_SECONDS", 0.05)
    monkeypatch.setattr(other_causes, "_PAUSE_SECONDS", 0.001)

    with pytest.raises(NodeProblem, match="node-1") if lost else nullcontext():
        await confirm_alive(client, "edge", "a", "proxy", "node-1")
