"""Holds back route writes until every replica of the controller has the memory for a reload.

Each reload starts a generation of workers. The old generation stays for as long as any client holds
a connection to it, so frequent changes can exhaust a controller that is healthy at rest.

A kubelet measures only every 10 to 20 s. So every reload that the latest reading may have missed is
assumed to have left a generation behind. With plenty of memory the next one fits anyway, and
nothing waits. Otherwise the write waits for a fresh reading, and then for old workers to exit.

Deleting the routes causes reloads too, and a run can end at any moment. So the prober keeps telling
the operator how the routes could be deleted safely if it ended now.
"""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from seatrial.ingress.pod.config import (
    KUBELET,
    MemoryBudget,
    ProberConfig,
    ScrapeTarget,
    removals_per_second,
)
from seatrial.ingress.pod.records import (
    STALE,
    CleanupPlan,
    HeldBack,
    HoldReason,
    ProberStopped,
    Reading,
    Record,
    StopReason,
    ms,
    peak_of,
)

_MEBIBYTE = 2**20
# Generous figures for ingress-nginx, which has the largest workers of the known controllers. They
# cover only what has not been measured yet.
_BYTES_PER_PATH, _BYTES_PER_WORKER = _MEBIBYTE // 4, 32 * _MEBIBYTE
_LINGER_SECONDS = 240
_SHORTEST_RELOAD_PER_PATH, _LONGEST_RELOAD_PER_PATH = 0.001, 0.004
# The kubelet begins to evict pods before the node is quite full.
_USABLE_NODE_SHARE = 0.95
# A write after a pause needs room for two reloads and some more routes. Otherwise a load could
# advance by only one route for each reading, and the cleanup's own reload might not fit.
_RELOADS_AHEAD, _PATHS_AHEAD = 2, 50
# The first deletion starts one reload. At full speed, all the others make it into the next.
_CLEANUP_RELOADS = 2
_CHECK_SECONDS, _STALE_SECONDS = 0.25, 60


@dataclass
class _Reload:
    """A reload that the prober's writes cause. Its times are estimates until it is `served`."""

    begins: float
    ends: float
    paths: int
    """How many paths the test's routes have in this generation."""
    settled_paths: int
    """How many of them the previous generation had too. nginx's workers inherit a heap that has
    both configurations in it, so a path takes its full memory only from its second reload on."""
    served: bool = False


def generation_bytes(floor: int, peak: int | None, *, reloaded: bool) -> int:
    """Estimate from above how much memory one generation of workers takes.

    `floor` is the lowest reading, which has at least one generation in it. If it has two or more, a
    generation is at most half of it. If it has one, a reload raised it to at most `peak`. Until
    the test has seen a reload, a peak close to the floor may include none, and then only the floor
    itself is a safe answer.
    """
    if peak is None or (peak - floor < floor / 3 and not reloaded):
        return floor
    return min(max(peak - floor, floor // 2), floor)


class _ReplicaMemory:
    def __init__(self, budget: MemoryBudget, paths: int) -> None:
        """`paths` is how many paths the test's routes have so far."""
        self.budget = budget
        self.used: int | None = None
        self.generation = budget.node_cpus * _BYTES_PER_WORKER + paths * _BYTES_PER_PATH
        self._floor, self._largest_growth, self._paths = math.inf, 0, paths
        self._measured_after, self._read_at, self._reloaded = -math.inf, math.inf, False
        # Without a reading, assume that half of the limit, or a quarter of the node, is free.
        on_node = budget.node_memory / 4 / budget.replicas_on_node
        self._free = min(on_node, budget.limit / 2) if budget.limit else on_node

    def update(self, reading: Reading, measured_after: float, reloads: list[_Reload]) -> None:
        used, budget, now = int(reading.values["memory"]), self.budget, time.monotonic()
        begun = sum(each.begins <= now for each in self.unseen(reloads))
        if self.used is not None and begun:
            self._largest_growth = max(self._largest_growth, (used - self.used) // begun)
        seen = (each.settled_paths for each in reversed(reloads) if each.ends <= measured_after)
        paths = next(seen, self._paths)
        # Added routes raise the floor, both in the workers and in the process that renders them.
        added = 2 * max(paths - self._paths, 0) * _BYTES_PER_PATH
        self._floor = min(used, self._floor + added)
        earlier = self.generation + added if self._reloaded else math.inf
        self._reloaded |= any(each.ends <= measured_after for each in reloads)
        estimate = generation_bytes(int(self._floor), peak_of(reading), reloaded=self._reloaded)
        if estimate >= self._floor:
            # The peak can include several generations, so an earlier estimate may be closer.
            estimate = int(min(estimate, earlier))
        self.generation = max(estimate, self._largest_growth)
        self.used, self._paths = used, paths
        self._measured_after, self._read_at = measured_after, now
        on_node = budget.node_memory * _USABLE_NODE_SHARE - reading.values.get("node", used)
        self._free = min(on_node / budget.replicas_on_node, (budget.limit or math.inf) - used)

    def unseen(self, reloads: list[_Reload]) -> list[_Reload]:
        """Return the reloads whose old workers may exist without being in the latest reading."""
        return [each for each in reloads if each.ends > self._measured_after]

    @property
    def is_stale(self) -> bool:
        """Whether the kubelet has stopped giving new readings."""
        return time.monotonic() - self._read_at > _STALE_SECONDS

    def is_up_to_date(self, reloads: list[_Reload]) -> bool:
        """Whether the latest reading is recent, and includes every reload."""
        return self._measured_after > -math.inf and not (self.is_stale or self.unseen(reloads))

    def fits(self, reloads: list[_Reload], planned: list[int]) -> bool:
        """`planned` has the number of paths in each further generation."""
        sizes = [*(each.paths for each in self.unseen(reloads)), *planned]
        if self.used is None:
            limit = self.budget.limit
            few = len(sizes) <= (4 if limit else 6)
            routes_fit = sum(sizes) * _BYTES_PER_PATH <= (limit or math.inf)
            if len(sizes) <= _RELOADS_AHEAD or (few and routes_fit):
                return True
        elif self.is_stale:
            return False
        elif self._measured_after == -math.inf:
            # The first reading is of unknown age, and may predate the cleanup of an earlier run.
            sizes += [self._paths] * _CLEANUP_RELOADS
        added = sum(max(paths - self._paths, 0) for paths in sizes)
        return len(sizes) * self.generation + added * _BYTES_PER_PATH <= self._free

    def describe(self, reloads: list[_Reload]) -> str:
        name, limit = self.budget.replica, self.budget.limit
        if self.used is None:
            return f"The memory of {name} cannot be read."
        if self.is_stale:
            return f"The kubelet has given no new reading of {name} for over {_STALE_SECONDS} s."
        at_limit = limit and self._free == limit - self.used
        where = f"below its limit of {_mebibytes(limit)}" if limit and at_limit else "on its node"
        unseen = len(self.unseen(reloads))
        since = f", besides {unseen} that this reading may have missed" if unseen else ""
        return (
            f"{name} uses {_mebibytes(self.used)} and has {_mebibytes(max(self._free, 0))} left"
            f" {where}. A reload can take {_mebibytes(self.generation)} more, and the test keeps"
            f" room for {_RELOADS_AHEAD}{since}."
        )


class Headroom:
    def __init__(self, config: ProberConfig, report: Callable[[Record], None]) -> None:
        self._config, self._report = config, report
        self._reloads: list[_Reload] = []
        self._paths = config.routes.paths_per_route * config.steps[-1] if config.round else 0
        self._replicas = {
            each.replica: _ReplicaMemory(each, self._paths) for each in config.memory_budgets
        }
        self._slowest_change = 0.0
        self._cleanup_at: float | None = None
        """When the routes must be deleted at full speed. None if the usual pace is safe."""
        self.is_pacing = False
        """Whether a write has had to wait because a replica's memory cannot be read."""
        self._turn = asyncio.Lock()
        self.releasing = asyncio.Event()
        """Set once the prober must close its held connections, so that old workers can exit."""
        self.released_at = -math.inf

    @property
    def generation(self) -> int | None:
        """The bytes of one generation of workers in the largest replica, if any was measured."""
        measured = (each for each in self._replicas.values() if each.used is not None)
        return max((each.generation for each in measured), default=None)

    def covers(self, target: ScrapeTarget) -> bool:
        return target.source == KUBELET and target.replica in self._replicas

    def observe(self, reading: Reading, measured_after: float) -> None:
        """Take in a reading of a target that this `covers`."""
        self._replicas[reading.replica].update(reading, measured_after, self._reloads)
        self._plan_cleanup()

    def release_connections(self) -> None:
        if not self.releasing.is_set():
            self.released_at = time.monotonic()
            self.releasing.set()

    async def reserve(self, added_routes: int = 0) -> None:
        """Wait until the reload fits that a write is about to cause. Raise if it never does."""
        if not self._replicas:
            return
        async with self._turn:
            await self._wait_for_room(self._reloads_of_a_write)
            now = time.monotonic()
            begins = self._next_reload(now)
            if self._reloads and begins == self._reloads[-1].begins > now:
                self._reloads.pop()
            settled = self._reloads[-1].paths if self._reloads else self._paths
            self._paths += added_routes * self._config.routes.paths_per_route
            longest = self._config.reload_seconds + self._paths * _LONGEST_RELOAD_PER_PATH
            ends = begins + max(longest, self._slowest_change)
            self._reloads.append(_Reload(begins, ends, self._paths, settled))
            self._plan_cleanup()

    async def reserve_for_endpoints(self) -> None:
        """Like `reserve`, before a change of endpoints, which some controllers apply in place."""
        if self._config.reloads_for_endpoints:
            await self.reserve()

    def record_served(self) -> None:
        """Note that every replica serves the latest write, so all reloads so far have ended."""
        if self._reloads and not self._reloads[-1].served:
            now = time.monotonic()
            self._slowest_change = max(self._slowest_change, now - self._reloads[-1].begins)
            for each in self._reloads:
                each.begins, each.ends = min(each.begins, now), min(each.ends, now)
            self._reloads[-1].ends, self._reloads[-1].served = now, True

    async def wait_for_cleanup(self) -> None:
        """Wait until the reloads fit that deleting the routes will cause. Raise if they do not."""
        await self._wait_for_room(lambda: [self._paths] * _CLEANUP_RELOADS)
        self._plan_cleanup()

    def _plan_cleanup(self) -> None:
        config, at = self._config, None
        routes = self._paths / config.routes.paths_per_route
        seconds = routes / removals_per_second(config.writes_per_second)
        paced = _CLEANUP_RELOADS + int(seconds / self._spacing(self._paths))
        if routes and self._short_of_room([self._paths] * paced):
            at = -math.inf
            if config.guard_reloads and self._short_of_room([self._paths] * _CLEANUP_RELOADS):
                drain = min(config.drain_seconds or math.inf, _LINGER_SECONDS)
                # Rounding keeps each route of a load from giving a new plan.
                at = max((math.ceil(each.ends + drain) for each in self._reloads), default=at)
        if at != self._cleanup_at:
            self._cleanup_at = at
            self._report(CleanupPlan(None if at is None else max(at - time.monotonic(), 0)))

    async def _wait_for_room(self, planned: Callable[[], list[int]]) -> None:
        if not self._config.guard_reloads or not (short := self._short_of_room(planned())):
            return
        began, shown = time.monotonic(), None
        reason = HoldReason.MEMORY_UNKNOWN if short.used is None else HoldReason.MEMORY
        self.is_pacing |= short.used is None
        pace = _LINGER_SECONDS / len(self._reloads) if short.used is None else 0
        while short:
            waited, evidence = time.monotonic() - began, short.describe(self._reloads)
            if evidence != shown:
                self._report(HeldBack(reason, shown := evidence, seconds_per_reload=pace))
            if is_final := short.is_up_to_date(self._reloads):
                # Only the exit of old workers can make room now.
                self.release_connections()
            if (is_final or short.is_stale) and waited > self._config.serve_timeout:
                evidence = f"{evidence} The test waited {waited:.0f} s."
                answers = {short.budget.replica: STALE} if short.is_stale else {}
                raise ProberStopped(StopReason.NO_ROOM_FOR_RELOAD, evidence, answers)
            await asyncio.sleep(_CHECK_SECONDS)
            short = self._short_of_room(planned())
        waited_ms, released = ms(time.monotonic() - began), self.released_at >= began
        self._report(HeldBack(reason, evidence, waited_ms, released, pace))

    def _reloads_of_a_write(self) -> list[int]:
        """Return the number of paths in each generation that a write sent now needs room for."""
        now = time.monotonic()
        if (begins := self._next_reload(now)) > now:
            return [] if begins == self._reloads[-1].begins else [self._paths]
        if not self._paths:
            # The very first reload shows what one costs, and leaves nothing much to clean up.
            return [0]
        return [self._paths + _PATHS_AHEAD] * _RELOADS_AHEAD

    def _short_of_room(self, planned: list[int]) -> _ReplicaMemory | None:
        oldest = time.monotonic() - _LINGER_SECONDS
        self._reloads = [each for each in self._reloads if each.ends > oldest]
        replicas = self._replicas.values()
        return next((each for each in replicas if not each.fits(self._reloads, planned)), None)

    def _spacing(self, paths: int) -> float:
        return max(self._config.reload_seconds, paths * _SHORTEST_RELOAD_PER_PATH)

    def _next_reload(self, now: float) -> float:
        """Return when the reload can begin that takes up a write sent now.

        A controller reloads at a limited rate, and all writes in between share one reload.
        """
        if not self._reloads or (last := self._reloads[-1]).served:
            return now
        spacing = self._spacing(last.paths)
        return last.begins if last.begins > now else max(last.begins + spacing, now)


def _mebibytes(amount: float) -> str:
    return f"{round(amount / _MEBIBYTE)}Mi"
