"""A whole run on the operator's side, with probers that report what a test tells them to."""

from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.ingress import measure, workloads
from seatrial.ingress.judge import judge
from seatrial.ingress.measuring import rounds
from seatrial.ingress.pod.records import (
    Ended,
    Loaded,
    ReadyForColdStart,
    StepBegan,
    StepEnded,
    TrafficCounts,
)
from seatrial.kube.errors import Denied, Unavailable
from seatrial.model.ingress import IngressSpec, IngressStatus
from seatrial.runtime.errors import CannotMeasure
from tests.support.ingress import ROUTES, facts_of, informer_of, pod


class Bench:
    def __init__(self, monkeypatch, **spec):
        self.facts, self.config, self.sizes = facts_of(replicas=["a"]), [], []
        self.tally = TrafficCounts(requests=1)
        self.proxies = proxies = informer_of(pod("a"))
        self.runner = runner = AsyncMock(**{"get.return_value": pod("backend")})
        runner.list_all.side_effect = lambda _: (list(proxies), "1")
        backend = pod("backend")
        backend["spec"]["nodeName"] = "node"
        owner = AsyncMock(runner=runner, **{"create.side_effect": lambda _, obj: obj})
        owner.watch = lambda _: nullcontext(informer_of(backend, pod("prober")))
        owner.watch_query = lambda _: nullcontext(proxies)
        cluster = SimpleNamespace(watch=lambda _: nullcontext(informer_of()))
        self.run = Mock(owner=owner, cluster=cluster, status=IngressStatus())
        self.run.spec = IngressSpec(steps=[1, 2], rollouts={"samples": 0}, **spec)
        monkeypatch.setattr(workloads, "route_set", lambda *_: ROUTES)
        monkeypatch.setattr(workloads, "backend_pod", lambda *_: backend)
        monkeypatch.setattr(workloads, "prober_pod", self._prober)
        monkeypatch.setattr(rounds, "follow_records", self._records)
        monkeypatch.setattr(rounds, "follow_reloads", AsyncMock())
        monkeypatch.setattr(rounds, "_SETTLE_SECONDS", 0)
        for module in (measure, rounds):
            monkeypatch.setattr(module, "resize", self._resize)

    async def measure(self):
        await measure.measure(self.run, self.facts)

    def _prober(self, run, config):
        self.config.append(config)
        return pod("prober")

    async def _resize(self, run, controller, count):
        self.sizes.append(count)
        self.proxies._objects = informer_of(*map(pod, "abc"[: count or 2]))._objects

    async def _records(self, *_):
        if (config := self.config[-1]).cold_start:
            yield ReadyForColdStart()
        for size in [] if config.cold_start else config.steps:
            for record in (StepBegan(size), Loaded(1), self.tally, StepEnded()):
                yield record
        yield Ended()


async def test_each_round_gets_its_own_config(monkeypatch):
    bench = Bench(monkeypatch, coldStart=True, replicas=[3, 1], traffic={"watchFor": "5s"})

    await bench.measure()

    assert [
        (it.round, it.steps, len(it.replicas), bool(it.cold_start), it.watch_for)
        for it in bench.config
    ] == [
        (0, [1, 2], 1, False, 5),
        (1, [2], 1, True, 0),
        (2, [2], 3, False, 0),
        (3, [2], 1, False, 0),
    ]
    assert (bench.sizes, bench.facts.unprobed) == ([None, 3, 1], set())
    assert judge(bench.run.spec, bench.facts).phase == "Passed"


@pytest.mark.parametrize("problem", [Unavailable("down"), Denied("revoked")])
async def test_a_round_that_cannot_be_confirmed_does_not_pass(monkeypatch, problem):
    bench = Bench(monkeypatch)
    bench.runner.get.side_effect = problem

    with pytest.raises(type(problem)):
        await bench.measure()

    assert judge(bench.run.spec, bench.facts).phase == "Inconclusive"


async def test_a_step_whose_steady_route_was_deleted_unseen_is_discarded(monkeypatch):
    bench = Bench(monkeypatch)
    bench.tally = TrafficCounts(1, by_cause={"Http404": 1}, by_replica={"a": 1})
    bench.runner.get.side_effect = [pod("backend"), None]

    with pytest.raises(CannotMeasure, match="deleted Ingress/ist-edge-steady"):
        await bench.measure()

    assert bench.facts.steps[-1].discarded


async def test_the_heartbeat_is_in_the_status_only_while_a_prober_runs(monkeypatch):
    bench, saved = Bench(monkeypatch), []
    bench.run.save_soon = lambda: saved.append(bench.run.status.heartbeat_at)

    await bench.measure()

    assert (bool(saved), all(saved), bench.run.status.heartbeat_at) == (True, True, None)


async def test_its_decisions_are_logged_at_debug_level(monkeypatch, caplog):
    caplog.set_level("DEBUG", "seatrial.ingress")
    bench = Bench(monkeypatch)
    bench.runner.get.side_effect = Unavailable("down")

    with pytest.raises(Unavailable):
        await bench.measure()

    assert caplog.messages == [
        "Starting prober 0 against 1 replicas",
        "The prober began the step of 1 routes",
        "The prober began the step of 2 routes",
        "Discarding the current step, which was disrupted: down",
    ]
