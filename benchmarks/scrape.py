"""What the metrics of 1,000 waiting gates cost, and how long a scrape holds up the event loop.

It needs no cluster. The pause is held against that of rendering the same page on the loop.
"""

import asyncio
import socket
import statistics
import time
import tracemalloc
from collections.abc import Callable, Coroutine, Iterator

import aiohttp
from prometheus_client import generate_latest

from benchmarks.harness.table import Row, Scale, ratio
from seatrial.gate.metrics import samples
from seatrial.model.gate import GATED_DATABASE_CLUSTER, GatePhase, GateStatus
from seatrial.model.status import now
from seatrial.runtime import conditions, health
from seatrial.runtime.gauges import Exporter
from seatrial.runtime.tasks import background

GATES, SCRAPES, MOST_RATIO = 1000, 20, 0.5
_TICK_SECONDS = 0.001


def export_gates(count: int) -> int:
    """Export the gauges of that many gates, and return the bytes that they use."""
    phase = GatePhase.WAITING_FOR_NODES
    status = GateStatus.model_validate(
        {
            "phase": phase,
            "stages": [{"name": phase, "startedAt": now()}],
            "capacity": {"pools": [{"name": "pods", "wanted": 3, "placed": 0}]},
        }
    )
    conditions.mark(status, conditions.State.WORKING, phase, "Waiting.", finished=False)
    tracemalloc.start()
    for number in range(count):
        Exporter((GATED_DATABASE_CLUSTER.name, "shop", f"gate-{number}"), samples, status).start()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


async def timed(scrape: Callable[[], Coroutine[None, None, None]]) -> tuple[float, float]:
    """The medians of a scrape's time, and of the loop's longest pause during it, in ms."""
    times, pauses = [], []
    for _ in range(SCRAPES):
        began, ticks = time.monotonic(), []
        async with background(scrape()) as scraping:
            while not scraping.done():
                before = time.monotonic()
                await asyncio.sleep(_TICK_SECONDS)
                ticks.append(time.monotonic() - before - _TICK_SECONDS)
        times.append(time.monotonic() - began)
        pauses.append(max(ticks))
    return statistics.median(times) * 1000, statistics.median(pauses) * 1000


async def scrapes() -> tuple[float, float, float]:
    """In ms: a scrape, its longest pause, and that of rendering on the loop."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    async with health.serving("127.0.0.1", port, lambda: None), aiohttp.ClientSession() as session:

        async def served() -> None:
            await (await session.get(f"http://127.0.0.1:{port}/metrics")).read()

        async def on_the_loop() -> None:
            generate_latest()

        (took, pause), (_, bare) = await timed(served), await timed(on_the_loop)
    return took, pause, bare


def run(scale: Scale) -> Iterator[Row]:
    held = export_gates(scale(GATES))
    took, pause, bare = asyncio.run(scrapes())
    series = generate_latest().count(b'name="gate-')
    measured = f"{series:,} series in {held / 1e6:.1f} MB; a scrape takes {took:.0f} ms"
    yield Row(f"The metrics of {scale(GATES):,} waiting gates", measured)
    what = "The event loop's longest pause in a scrape, against rendering on it"
    yield ratio(what, pause, bare, "ms", MOST_RATIO)
