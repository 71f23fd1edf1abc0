"""The whole prober, against proxies on loopback whose truth is known."""

import asyncio
import itertools
import json
import socket
import subprocess
import sys
import time
from functools import partial
from unittest.mock import AsyncMock

import aiohttp
import pytest
import tenacity
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.pod.config import ColdStartTarget, ProberConfig, Replica, ScrapeTarget
from seatrial.ingress.pod.prober import __main__ as program
from seatrial.ingress.pod.prober import (
    api,
    backend_monitor,
    changes,
    reachability,
    steps,
    supervision,
    watch,
    writer,
)
from seatrial.ingress.pod.prober.__main__ import run_to_end
from seatrial.ingress.pod.prober.context import RoundContext
from seatrial.ingress.pod.prober.propagation import RouteChecker
from seatrial.ingress.pod.prober.scraper import Scraper
from seatrial.ingress.pod.prober.writer import Write
from seatrial.ingress.pod.records import Ended, StopReason
from seatrial.ingress.pod.routes import BACKEND_PORT, UPDATED_PORT
from seatrial.kube.errors import Denied, NoLogin, Refused, UnknownKind
from seatrial.runtime.stalls import detecting_stalls
from tests.support.ingress import (
    NOT_FOUND,
    ROUTES,
    SCALE_TEST,
    Watches,
    facts_of,
    good_answer,
    proxy,
    unguarded,
)


class Routes:
    """Takes the writer's place, and notes when each route was written."""

    def __init__(self):
        self.headroom = unguarded()
        self.written = {}
        self.ports = {}
        self.api = Watches()
        self.retried = lambda route: False

    async def create(self, route, service="backend"):
        now = self.written[route] = time.monotonic()
        return Write(route, now, now, self.retried(route))

    async def update(self, route, uid):
        self.ports[route] = UPDATED_PORT
        return Write(uid, time.monotonic(), time.monotonic(), False)

    async def delete(self, route, uid):
        del self.written[route]
        return Write(uid, time.monotonic(), time.monotonic(), False)

    async def addresses(self, route):
        return {"192.0.2.1"}

    async def rejection_reason(self, route):
        return ""

    def served(self, when=lambda route: True, delay=0):
        async def answer(route):
            due = route in self.written and time.monotonic() >= self.written[route] + delay
            port = self.ports.get(route, BACKEND_PORT)
            return good_answer(route, port) if due and when(route) else NOT_FOUND

        return answer


@pytest.fixture
def routes(monkeypatch):
    monkeypatch.setattr(changes, "_MIN_SPREAD_SECONDS", 0)
    monkeypatch.setattr(changes, "_MAX_SPREAD_SECONDS", 0)
    monkeypatch.setattr(steps, "_MARGIN_SECONDS", 0)
    monkeypatch.setattr(watch, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr("seatrial.ingress.pod.prober.propagation._CONFIRM_SECONDS", 0.005)
    return Routes()


async def anything(route):
    return good_answer(route)


async def probe(
    routes, second, *, steps=(3,), samples=1, serve_timeout=30, backend=anything, **more
):
    """Replica a is faultless, and b answers with `second`."""
    facts = facts_of()
    async with (
        proxy(routes.served()) as a,
        proxy(second, "b") as b,
        proxy(backend) as direct,
        detecting_stalls() as stalls,
    ):
        config = ProberConfig(
            SCALE_TEST, ROUTES, [a, b], direct, list(steps), samples, 20, serve_timeout, **more
        )
        report = partial(add_record, facts, facts.controller)
        report(await run_to_end(program.probe(config, routes.api, routes, stalls, report)))
    return facts


async def test_each_replica_is_timed_and_its_changes_are_removed(routes):
    facts = await probe(routes, routes.served(delay=0.3), steps=(2, 4))

    assert facts.ended == Ended()
    for step in facts.steps:
        (sample,) = step.samples
        assert sample.served_ms[0] < sample.served_ms[1] >= 300
        assert step.load_ms >= 300
        assert (step.traffic.requests > 0, step.traffic.by_cause) == (True, {})
    assert sum(route.startswith("load-") for route in routes.written) == 4
    assert not any(route.startswith("change-") for route in routes.written)


async def test_a_paced_step_ends_after_fewer_samples(routes):
    routes.headroom.is_pacing = True

    facts = await probe(routes, routes.served(), samples=20, paced_samples=1)

    assert (facts.ended, len(facts.steps[0].samples)) == (Ended(), 1)


async def test_one_good_answer_before_a_relapse_is_not_the_time(routes):
    asked = set()

    def when(route):
        first = route not in asked
        asked.add(route)
        return first or "change" not in route or time.monotonic() > routes.written[route] + 0.3

    facts = await probe(routes, routes.served(when))

    assert facts.steps[0].samples[0].served_ms[1] >= 300


@pytest.mark.parametrize(
    ("lost", "stop", "samples"),
    [
        ("preflight", StopReason.CANARY_NOT_SERVED, []),
        ("load-1", StopReason.NEVER_SERVED, [0]),
        ("load-2", StopReason.NEVER_SERVED, [0]),
        ("change", StopReason.NEVER_SERVED, [1]),
    ],
)
async def test_a_route_that_one_replica_never_serves_ends_the_run(routes, lost, stop, samples):
    facts = await probe(routes, routes.served(lambda route: lost not in route), serve_timeout=0.3)

    assert facts.ended.stop == stop
    assert facts.ended.evidence.startswith(f"After 0.3 s, b answers Http404 for the route {lost}")
    assert [len(step.samples) for step in facts.steps] == samples


async def test_a_proxy_that_sends_everything_to_our_backend_gets_no_load(routes):
    facts = await probe(routes, anything)

    assert (facts.ended.stop, len(routes.written)) == (StopReason.CATCH_ALL, 2)


async def test_first_routes_with_addresses_of_their_own_get_no_load(routes):
    async def addresses(route):
        return {f"{route}.example"}

    routes.addresses = addresses

    facts = await probe(routes, routes.served())

    assert (facts.ended.stop, len(routes.written)) == (StopReason.LOAD_BALANCER_PER_ROUTE, 2)


async def test_a_refused_write_is_quoted(routes):
    async def create(route, service=None):
        if route == "load-1":
            raise Refused("exceeded quota")
        return await Routes.create(routes, route)

    routes.create = create

    facts = await probe(routes, routes.served())

    assert facts.ended.stop == StopReason.REQUEST_REFUSED
    assert ("exceeded quota" in facts.ended.evidence, facts.steps[0].rejected) == (True, ["load-1"])


@pytest.mark.parametrize("change", ["Update", "Delete"])
async def test_a_replica_that_keeps_the_old_route_never_has_the_change(routes, change):
    known = set()

    async def stale(route):
        known.update(routes.written)
        return good_answer(route) if route in known else NOT_FOUND

    facts = await probe(routes, stale, serve_timeout=0.3, changes=[change])

    (sample,) = facts.steps[0].samples
    assert (sample.change, sample.served_ms[0] > 0, sample.served_ms[1]) == (change, True, None)
    assert "b answers as before" in facts.ended.evidence


async def test_a_replica_that_is_down_has_not_deleted_the_route(routes):
    served = routes.served()

    async def answer(route):
        return b"" if "change" in route and route not in routes.written else await served(route)

    facts = await probe(routes, answer, serve_timeout=0.3, changes=["Delete"])

    assert (facts.ended.stop, list(facts.steps[0].samples[0].errors)) == (
        StopReason.NEVER_SERVED,
        ["Reset"],
    )


async def test_a_change_whose_write_was_retried_is_taken_again(routes):
    routes.retried = lambda route: route == "change-0-0"

    facts = await probe(routes, routes.served())

    (step,) = facts.steps
    assert (facts.ended, step.retaken > 0, len(step.samples)) == (Ended(), True, 1)


async def test_writes_that_always_need_a_retry_blame_the_api_server(routes):
    routes.retried = lambda route: True

    facts = await probe(routes, routes.served())

    assert (facts.ended.stop, facts.steps[0].samples) == (StopReason.API_UNAVAILABLE, [])


async def test_the_controllers_backoff_after_an_outage_is_not_its_slowness(routes):
    """The API server restarts between two changes, and b learns of the second one late."""
    served = routes.served()

    async def answer(route):
        if route == "change-0-0" and routes.api.opened == 1:
            routes.api.end()
        late = route == "change-0-1" and time.monotonic() < routes.written[route] + 1
        return NOT_FOUND if late else await served(route)

    facts = await probe(routes, answer)

    (step,) = facts.steps
    assert (facts.ended, step.retaken >= 2, len(step.samples)) == (Ended(), True, 1)
    assert step.samples[0].route not in ("change-0-0", "change-0-1")


@pytest.mark.parametrize("lost", ["load-1", "change"])
async def test_a_route_that_goes_unserved_in_an_outage_is_not_lost_by_the_controller(routes, lost):
    def when(route):
        if lost in route and routes.api.opened == 1:
            routes.api.end()
        return lost not in route

    facts = await probe(routes, routes.served(when), serve_timeout=0.3)

    (step,) = facts.steps
    assert (facts.ended.stop, step.samples, step.unserved) == (StopReason.API_UNAVAILABLE, [], None)


async def test_a_steady_route_that_someone_deletes_discards_the_step(routes):
    def when(route):
        if "change" in route and routes.written.pop("steady", None):
            routes.api.send_event("DELETED", {})
        return True

    facts = await probe(routes, routes.served(when), samples=100)

    assert (facts.ended.stop, facts.steps[0].discarded) == (StopReason.ROUTE_LOST, True)


@pytest.mark.parametrize(
    ("problem", "stop"),
    [
        (Denied("no right"), StopReason.MISSING_GRANT),
        (NoLogin("Unauthorized"), StopReason.MISSING_GRANT),
        (UnknownKind("no CRD"), StopReason.REQUEST_REFUSED),
    ],
)
async def test_a_lost_right_or_kind_rejects_no_route(routes, problem, stop):
    async def create(route, service=None):
        if route.startswith("load"):
            raise problem
        return await Routes.create(routes, route)

    routes.create = create

    facts = await probe(routes, routes.served())

    assert (facts.ended.stop, facts.steps[0].rejected) == (stop, [])


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}, "deleted"),
        ({"kind": "DELETED"}, "deleted"),
        ({"metadata": {"uid": "a later test of the same name"}}, "deleted"),
        ({"spec": {"suspend": True}}, "suspended"),
    ],
)
@pytest.mark.parametrize("already", [True, False])
async def test_a_deleted_or_suspended_test_gets_no_more_routes(routes, event, reason, already):
    async def create(route, service=None):
        if route == "load-5":
            routes.api.send_scale_test(**event)
        await asyncio.sleep(0.001)
        return await Routes.create(routes, route)

    routes.create = create
    if already:
        routes.api.scale_test_events.get_nowait()
        routes.api.send_scale_test(**event)

    facts = await probe(routes, routes.served(), steps=[1000])

    assert (facts.ended.stop, reason in facts.ended.evidence) == (StopReason.INTERRUPTED, True)
    assert len(routes.written) in ([0] if already else range(3, 20))


async def test_the_prober_goes_on_only_while_the_heartbeat_changes(routes, monkeypatch):
    monkeypatch.setattr(supervision, "_HEARTBEAT_TIMEOUT_SECONDS", 0.5)
    probing = asyncio.create_task(probe(routes, routes.served(), samples=1000))

    for beat in range(100):
        routes.api.send_scale_test(status={"heartbeatAt": min(beat, 20)})
        if (await asyncio.wait([probing], timeout=0.05))[0]:
            break

    ended = (await probing).ended
    assert (ended.stop, "no heartbeat" in ended.evidence) == (StopReason.INTERRUPTED, True)
    assert 20 <= beat < 99


async def test_a_prober_that_may_not_watch_its_test_writes_nothing(routes, monkeypatch):
    def refuse(*_):
        raise Denied("cannot watch ingressscaletests")

    monkeypatch.setattr(supervision, "_HEARTBEAT_TIMEOUT_SECONDS", 0.05)
    routes.api.watch = refuse

    facts = await probe(routes, routes.served())

    assert (facts.ended.stop, routes.written) == (StopReason.MISSING_GRANT, {})


async def test_traffic_that_keeps_failing_stops_the_run(routes, monkeypatch):
    monkeypatch.setattr("seatrial.ingress.pod.prober.traffic._GUARD_SECONDS", 1)
    answer = routes.served(lambda route: route != "steady" or "load-0" not in routes.written)

    facts = await probe(routes, answer, samples=100)

    assert facts.ended.stop == StopReason.TRAFFIC_FAILING
    assert facts.steps[0].traffic.by_replica.keys() == {"b"}


@pytest.mark.parametrize(
    ("ever_answered", "stop"),
    [(True, StopReason.BACKEND_UNREACHABLE), (False, StopReason.NEVER_SERVED)],
)
async def test_a_backend_that_fell_silent_clears_the_controller(routes, ever_answered, stop):
    async def backend(route):
        return good_answer(route) if ever_answered and "load-0" not in routes.written else b""

    second = routes.served(lambda route: "load" not in route)

    facts = await probe(routes, second, serve_timeout=0.3, backend=backend)

    assert (facts.ended.stop, facts.disrupted) == (stop, ever_answered)


@pytest.mark.parametrize(("churn_services", "is_quiet"), [(0, True), (1, False)])
async def test_a_pause_is_quiet_only_without_churn(routes, churn_services, is_quiet):
    replica, records = Replica("a", "127.0.0.1", 80), []
    config = ProberConfig(
        SCALE_TEST, ROUTES, [replica], replica, [1], 1, 1, 1, churn_services=churn_services
    )

    await RoundContext(config, routes, None, None, records.append).rest(0.01)

    assert [each.began < each.ended for each in records] == [is_quiet]


async def test_a_stall_of_the_backend_is_not_measured(routes, monkeypatch):
    monkeypatch.setattr("seatrial.ingress.pod.prober.http_request.REQUEST_SECONDS", 1)
    monkeypatch.setattr(backend_monitor, "_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(backend_monitor, "_STALL_SECONDS", 0.3)
    plain = routes.served

    def stalling(answer):
        async def stalled(route):
            if began := routes.written.get("change-0-0"):
                await asyncio.sleep(began + 1.3 - time.monotonic())
            return await answer(route)

        return stalled

    routes.served = lambda: stalling(plain())

    facts = await probe(routes, routes.served(), backend=stalling(anything))

    (step,) = facts.steps
    assert (facts.ended, step.traffic.by_cause, step.traffic.excused > 0) == (Ended(), {}, True)
    assert step.samples[0].route != "change-0-0"
    assert max(facts.backend_stalls_ms) > 1000


async def test_a_backend_that_only_the_prober_cannot_reach_excuses_nothing(routes, monkeypatch):
    monkeypatch.setattr("seatrial.ingress.pod.prober.traffic._GUARD_SECONDS", 0)
    monkeypatch.setattr(backend_monitor, "_STALL_SECONDS", 0.01)
    served, answers = routes.served(), [good_answer("steady")]

    async def backend(route):
        return answers.pop() if answers else b""

    async def answer(route):
        failing = route == "steady" and time.monotonic() > routes.written.get("load-0", 9e99) + 0.4
        return b"HTTP/1.1 502 No\r\n\r\n" if failing else await served(route)

    facts = await probe(routes, answer, samples=1000, backend=backend)

    assert facts.ended.stop == StopReason.TRAFFIC_FAILING


async def test_a_closed_port_is_reported_long_before_the_timeout(monkeypatch):
    monkeypatch.setattr(reachability, "_CONNECT_SECONDS", 0)
    monkeypatch.setattr(reachability, "_PAUSE_SECONDS", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        b = Replica("b", *closed.getsockname())
        async with proxy(anything) as a:
            config = ProberConfig(SCALE_TEST, ROUTES, [a, b], a, [1], 1, 1, 3600)
            ended = await run_to_end(reachability.require_connections(config, [a, b]))

    assert (ended.stop, ended.answers) == (StopReason.CONTROLLER_UNREACHABLE, {"b": "Refused"})
    assert f"127.0.0.1 port {b.port} (b): connections are refused" in ended.evidence


@pytest.mark.parametrize(
    ("absent", "is_balancer", "stop"),
    [
        (404, False, StopReason.BACKEND_NOT_REACHED),
        (504, False, StopReason.CANARY_NOT_SERVED),
        (404, True, StopReason.CANARY_NOT_SERVED),
    ],
)
async def test_a_replica_that_cannot_reach_the_backend_is_named(
    routes, monkeypatch, absent, is_balancer, stop
):
    monkeypatch.setattr(reachability, "_UPSTREAM_SECONDS", 0)

    async def answer(route):
        return f"HTTP/1.1 {504 if route in routes.written else absent} No\r\n\r\n".encode()

    timeout = 30 if stop == StopReason.BACKEND_NOT_REACHED else 0.2
    facts = await probe(routes, answer, serve_timeout=timeout, via_load_balancer=is_balancer)

    assert (facts.ended.stop, facts.ended.answers) == (stop, {"b": "Http504"})


async def test_a_port_for_another_protocol_is_named_before_the_timeout(routes, monkeypatch):
    monkeypatch.setattr(reachability, "_UPSTREAM_SECONDS", 0)

    async def answer(_):
        return b"HTTP/1.1 400 Bad Request\r\n\r\n"

    ended = (await probe(routes, answer, serve_timeout=30)).ended

    assert (ended.stop, ended.answers) == (StopReason.CANARY_NOT_SERVED, {"b": "Http400"})
    assert "rejects requests on port" in ended.evidence


async def test_its_own_stall_is_reported_and_not_measured(routes):
    served = routes.served()
    stalls = [1.0]

    async def answer(route):
        if route.startswith("change") and stalls:
            time.sleep(stalls.pop())  # noqa: ASYNC251 (the prober shares this event loop)
        return await served(route)

    (step,) = (await probe(routes, answer)).steps

    assert (step.retaken > 0, step.traffic.skipped > 10) == (True, True)
    assert max(step.samples[0].served_ms) < 1000
    assert (step.traffic.by_cause, step.traffic.longest_gap_ms < 1000) == ({}, True)


def test_the_config_survives_the_command_line():
    config = ProberConfig(
        SCALE_TEST,
        ROUTES,
        [Replica("a", "::1", 80)],
        Replica("b", "::2", 81),
        [1, 2],
        3,
        50,
        1.5,
        scrape_targets=[ScrapeTarget("a", "Metrics", "url", {"cpu": "b"})],
        cold_start=ColdStartTarget("edge", "a=b"),
    )

    assert ProberConfig.from_argument(config.to_argument()) == config


def test_the_programs_in_pods_import_little():
    code = "import seatrial.ingress.pod.prober.__main__, seatrial.ingress.pod.backend, sys\n"
    code += "print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert {"pydantic", "kubernetes", "kopf"}.isdisjoint(loaded)


@pytest.mark.parametrize(("seconds", "stop"), [(0.2, None), (30, StopReason.TRAFFIC_FAILING)])
async def test_the_old_replicas_are_guarded_during_a_cold_start(routes, monkeypatch, seconds, stop):
    monkeypatch.setattr("seatrial.ingress.pod.prober.traffic._GUARD_SECONDS", 0)
    monkeypatch.setattr(program, "time_cold_start", lambda *_: asyncio.sleep(seconds))
    monkeypatch.setattr(Scraper, "run", reading := AsyncMock())
    answer, records = routes.served() if stop else anything, []
    async with proxy(answer) as old, proxy(anything) as direct, detecting_stalls() as stalls:
        config = ProberConfig(
            SCALE_TEST,
            ROUTES,
            [old],
            direct,
            [1],
            1,
            20,
            30,
            cold_start=ColdStartTarget("edge", "a=b"),
        )
        ended = await run_to_end(program.probe(config, routes.api, routes, stalls, records.append))

    assert (ended.stop, reading.await_count) == (stop, 1)
    assert sum(tally.requests + tally.skipped for tally in records) > 0


async def test_a_route_that_was_late_is_timed_without_the_rest_of_the_scan():
    names, asked = [f"load-{number}" for number in range(300)], {}

    async def answer(route):
        late = route == "load-0" and route not in asked
        asked[route] = time.monotonic()
        return NOT_FOUND if late else good_answer(route)

    async with proxy(answer) as replica:
        checker = RouteChecker(
            ProberConfig(SCALE_TEST, ROUTES, [replica], replica, [300], 1, 20, 30)
        )
        done = await checker.await_all(names, [replica], time.monotonic())

    assert checker.last_miss < asked["load-0"] <= done < asked["load-298"]


async def test_a_third_of_writes_failing_changes_no_figure_of_the_controller(routes, monkeypatch):
    """The prober's own client and writer, against a stand-in for the API server."""
    monkeypatch.setattr(api, "_RETRYING", api._RETRYING.copy(wait=tenacity.wait_none()))
    monkeypatch.setattr(writer, "_PAUSE_SECONDS", 0)
    faults = itertools.cycle([None, None, 429, None, None, 500, None, None, "lost reply"])
    stored, troubled, over, facts = {}, set(), asyncio.Event(), facts_of(replicas=["a"])

    async def handle(request):
        if "watch" in request.query:
            await (response := web.StreamResponse()).prepare(request)
            if request.path == SCALE_TEST.collection:
                event = {"type": "ADDED", "object": {"metadata": {"uid": SCALE_TEST.uid}}}
                await response.write(json.dumps(event).encode() + b"\n")
            await over.wait()
            return response
        body = await request.json() if request.can_read_body else {}
        name = body.get("metadata", {}).get("name") or request.path.rpartition("/")[2]
        route = name.removeprefix(ROUTES.name_prefix)
        if request.method == "GET":
            return web.json_response(stored[route])
        if (fault := next(faults)) and request.method == "POST":
            troubled.add(route)
        if fault in (429, 500):
            return web.json_response({"message": "injected"}, status=fault)
        if request.method == "DELETE":
            routes.written.pop(route, None)
        elif route in stored:
            return web.json_response({"message": "taken", "reason": "AlreadyExists"}, status=409)
        else:
            stored[route] = {"metadata": {**body["metadata"], "uid": route}}
            await routes.create(route)
        if fault:
            request.transport.abort()
        return web.json_response(stored[route])

    async with (
        RawTestServer(handle) as server,
        aiohttp.ClientSession(server.make_url("")) as http,
        proxy(routes.served()) as replica,
        detecting_stalls() as stalls,
    ):
        client, report = api.Api(http, str, None), partial(add_record, facts, facts.controller)
        config = ProberConfig(SCALE_TEST, ROUTES, [replica], replica, [9], 5, 20, 30)
        writing = writer.Writer(client, ROUTES, 1000, report, unguarded())
        ended = await run_to_end(program.probe(config, client, writing, stalls, report))
        over.set()

    (step,) = facts.steps
    assert (ended, step.created, len(step.samples), step.failed_writes) == (Ended(), 9, 5, 0)
    assert step.retaken >= len({route for route in troubled if "change" in route}) > 0
    assert troubled.isdisjoint(sample.route for sample in step.samples)
    assert not any("change" in route for route in routes.written)
