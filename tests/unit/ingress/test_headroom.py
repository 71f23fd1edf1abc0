"""The prober's writes against a model of nginx, in which every reload leaves old workers."""

import asyncio
import math
import random
from contextlib import suppress
from types import SimpleNamespace

import pytest

from seatrial.ingress.pod.config import KUBELET, MemoryBudget, ProberConfig, Replica
from seatrial.ingress.pod.prober import admission, headroom
from seatrial.ingress.pod.records import CleanupPlan, HoldReason, ProberStopped, Reading, StopReason
from tests.support.ingress import ROUTES, SCALE_TEST

MI, GI = 2**20, 2**30


class Nginx:
    """One replica on a clock of its own. It reloads at most every 3.3 s, and drains for 240 s.

    Workers inherit the master's heap, which also has most of the previous configuration in it.
    """

    def __init__(
        self, monkeypatch, limit, workers=40 * MI, node=64 * GI, seed=0, readable=True, drain=240
    ):
        self.now, self.records, self.routes, self.old = 0.0, [], 0, []
        self._workers, self.readable, self._random = workers, readable, random.Random(seed)
        self._current, self._dirty, self._reload_at, self._read_at = workers, False, 0, 0
        self._loaded, self._drain = 0, drain
        self.peak, self.plan, self.ends_at = self.used, CleanupPlan(None), math.inf
        config = ProberConfig(
            SCALE_TEST,
            ROUTES,
            [],
            Replica("backend", "", 0),
            [1000],
            samples=1,
            requests_per_second=1,
            serve_timeout=300,
            memory_budgets=[MemoryBudget("a", limit, node)],
            reload_seconds=3,
        )
        monkeypatch.setattr(headroom, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(headroom, "_CHECK_SECONDS", 1)
        fake = SimpleNamespace(sleep=self.sleep, Lock=asyncio.Lock, Event=asyncio.Event)
        monkeypatch.setattr(headroom, "asyncio", fake)
        self.headroom = headroom.Headroom(config, self._report)

    def _report(self, record):
        if isinstance(record, CleanupPlan):
            self.plan, self._planned_at = record, self.now
        else:
            self.records.append(record)

    @property
    def used(self):
        return 40 * MI + self._current + sum(size for until, size in self.old if until > self.now)

    async def sleep(self, seconds):
        if self.now > self.ends_at:
            raise TimeoutError
        self.now += seconds
        if self._dirty and self.now >= self._reload_at:
            self.old.append((self.now + self._drain, self._current))
            self._current = self._workers + (self.routes * 135 + self._loaded * 105) * 1024
            self._loaded = self.routes
            self._dirty, self._reload_at = False, self.now + 3.3
            self.peak = max(self.peak, self.used)
        if self.readable and self.now >= self._read_at:
            self._read_at = self.now + self._random.uniform(10, 20)
            values = {"memory": self.used, "peak": self.peak, "node": self.used + GI}
            self.headroom.observe(Reading("a", KUBELET, self.now, values), self.now - 1)

    async def write(self, routes):
        for _ in range(routes):
            await self.headroom.reserve(added_routes=1)
            self.routes, self._dirty = self.routes + 1, True
            await self.sleep(0.01)
        while self._dirty:
            await self.sleep(0.5)
        self.headroom.record_served()

    async def run(self, steps=(100, 900), samples=20):
        await self.sleep(0)
        for added in steps:
            await self.write(added)
            for _ in range(samples):
                await self.write(1)

    async def clean_up(self):
        """Delete the routes as the operator does, with no prober left to read the memory."""
        self.readable, self.ends_at, wait = False, math.inf, self.plan.wait_seconds
        while wait and self.now < self._planned_at + wait:
            await self.sleep(0.5)
        while self.routes or self._dirty:
            self._dirty |= self.routes > 0
            self.routes = max(self.routes - (20 if wait is None else 50), 0)
            await self.sleep(0.1)


@pytest.mark.parametrize("seed", range(12))
async def test_the_tests_reloads_never_exceed_the_limit(monkeypatch, seed):
    choose = random.Random(seed)
    limit = choose.randrange(700, 3000) * MI
    nginx = Nginx(monkeypatch, limit, choose.randrange(20, 200) * MI, seed=seed)

    with suppress(ProberStopped):
        await nginx.run(samples=8)

    assert nginx.peak <= limit
    assert nginx.headroom.releasing.is_set()


@pytest.mark.parametrize("seed", range(20))
async def test_the_cleanup_fits_whenever_the_run_ends(monkeypatch, seed):
    choose = random.Random(seed)
    limit = choose.randrange(900, 3000) * MI
    nginx = Nginx(monkeypatch, limit, choose.randrange(20, 200) * MI, seed=seed)
    nginx.ends_at = choose.expovariate(1 / 300)
    with suppress(ProberStopped, TimeoutError):
        await nginx.run(samples=8)

    await nginx.clean_up()

    assert nginx.peak <= limit


async def test_a_reading_that_is_never_renewed_allows_no_further_write(monkeypatch):
    nginx = Nginx(monkeypatch, None)
    await nginx.run(steps=[10], samples=5)
    nginx.readable = False
    await nginx.sleep(61)

    with pytest.raises(ProberStopped, match="no new reading of a"):
        await nginx.write(1)

    assert (nginx.routes, nginx.headroom.releasing.is_set()) == (15, False)


async def test_a_first_reading_allows_a_write_only_with_room_to_spare(monkeypatch):
    nginx = Nginx(monkeypatch, 200 * MI, readable=False)
    nginx.headroom.observe(Reading("a", KUBELET, 0, {"memory": nginx.used}), -math.inf)
    nginx.readable = True

    await nginx.write(1)

    assert nginx.records[-1].ms == 1000


async def test_a_run_with_little_room_ends_once_old_workers_have_exited(monkeypatch):
    nginx = Nginx(monkeypatch, 1200 * MI)

    await nginx.run(samples=8)

    assert nginx.peak <= 1200 * MI
    assert nginx.headroom.generation >= 40 * MI + 1000 * 150 * 1024


@pytest.mark.parametrize("drain", [1, 240])
@pytest.mark.parametrize("seed", range(8))
async def test_the_reported_generation_is_no_smaller_than_a_real_one(monkeypatch, seed, drain):
    nginx = Nginx(monkeypatch, None, seed=seed, drain=drain)
    await nginx.run(samples=3)
    await nginx.sleep(20)

    assert 1 <= nginx.headroom.generation / max(size for _, size in nginx.old) < 2.5


async def test_without_a_limit_the_node_is_the_bound(monkeypatch):
    nginx = Nginx(monkeypatch, None, node=3 * GI)

    await nginx.run()

    assert nginx.peak + GI <= 3 * GI
    assert "on its node" in nginx.records[-1].evidence


@pytest.mark.parametrize("readable", [True, False])
async def test_nothing_waits_where_memory_is_plentiful(monkeypatch, readable):
    nginx = Nginx(monkeypatch, None, readable=readable)

    await nginx.run()

    assert (nginx.records, nginx.plan) == ([], CleanupPlan(None))


async def test_no_route_is_written_if_even_the_first_reload_might_not_fit(monkeypatch):
    nginx = Nginx(monkeypatch, 288 * MI, workers=130 * MI)

    with pytest.raises(ProberStopped, match="a uses 170Mi and has 118Mi left below") as stopped:
        await nginx.run()

    assert (stopped.value.record.stop, nginx.routes) == (StopReason.NO_ROOM_FOR_RELOAD, 0)


async def test_a_replica_at_a_third_of_its_limit_is_tested(monkeypatch):
    nginx = Nginx(monkeypatch, 512 * MI, workers=140 * MI)

    await nginx.run(steps=[1, 10], samples=2)

    assert (nginx.routes, nginx.peak <= 512 * MI) == (15, True)


async def test_unread_memory_leaves_few_generations(monkeypatch):
    nginx = Nginx(monkeypatch, 992 * MI, readable=False)

    await nginx.run(steps=[1000], samples=8)

    assert nginx.peak <= 992 * MI
    assert {each.reason for each in nginx.records} == {HoldReason.MEMORY_UNKNOWN}
    assert nginx.records[-1].seconds_per_reload == 120


@pytest.mark.parametrize(("work", "most_at_once"), [(0.01, 4), (0.4, 3), (2.35, 1)])
async def test_writes_do_not_queue_up_in_a_slow_webhook(work, most_at_once):
    """The webhook needs `work` seconds for each write, and shares its time among them."""
    reported, in_flight, seen = [], set(), []
    window = admission.AdmissionWindow(4, reported.append)

    async def write(number):
        async with window.slot():
            in_flight.add(number)
            await asyncio.sleep(0)
            seen.append(len(in_flight))
            await asyncio.sleep(0)
            await window.adapt(work * seen[-1])
            in_flight.remove(number)

    await asyncio.gather(*map(write, range(40)))

    assert max(seen) <= most_at_once
    assert (max(seen) == 4, bool(reported)) == (work < 0.1, work > 1)
