"""Scrapes a few Prometheus series about each replica of the controller, from it and from its
kubelet.

The series tell the replica's memory, CPU and reloads. The prober stops if memory nears its limit.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import aiohttp
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from seatrial.ingress.pod.config import KUBELET, ScrapeTarget
from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.headroom import Headroom
from seatrial.ingress.pod.records import ProberStopped, Reading, StopReason, Unreadable, memory_of

_SECONDS = 1.0
_READINGS_PER_SECOND = 10
# Scrape a slow endpoint less often, so that it is busy for at most this share of the time. It can
# have a million series, and rendering them loads the controller.
_BUSY_SHARE = 0.05
_PAGE_SECONDS = 10
_FRESH_SECONDS = 25  # a kubelet measures every 10 to 20 s
_NO_FIGURES = "it has no figures for the container"
# The node comes first, so that a reading gets the timestamp of the container's figures.
_KUBELET_SERIES = {
    "node": "node_memory_working_set_bytes",
    "cpu": "container_cpu_usage_seconds_total{%s}",
    "memory": "container_memory_working_set_bytes{%s}",
}
_CADVISOR_SERIES = {
    "peak": "container_memory_max_usage_bytes{%s}",
    "usage": "container_memory_usage_bytes{%s}",
    "working_set": "container_memory_working_set_bytes{%s}",
    "oom_kills": "container_oom_events_total{%s}",
}


class Scraper:
    def __init__(
        self,
        targets: list[ScrapeTarget],
        api: Api,
        report: Callable[[Reading | Unreadable], None],
        headroom: Headroom | None = None,
    ) -> None:
        self._headroom = headroom
        self._targets, self._api, self._report = targets, api, report
        self._updated_at = [-math.inf for _ in targets]
        """For each target, when it last returned new values or an error."""
        self._scraped = asyncio.Condition()

    async def run(self) -> None:
        """Scrape until cancelled. Raise ProberStopped, in a group, if memory passes its ceiling."""
        limit = aiohttp.ClientTimeout(total=_PAGE_SECONDS)
        async with aiohttp.ClientSession(timeout=limit) as http, asyncio.TaskGroup() as tasks:
            for index in range(len(self._targets)):
                tasks.create_task(self._follow(http, index))

    async def wait_for_fresh_readings(self, kubelets_since: float = -math.inf) -> None:
        """Wait for one more scrape of each replica, and for new kubelet figures since that time."""
        now = time.monotonic()
        due = [kubelets_since if target.source == KUBELET else now for target in self._targets]
        with suppress(TimeoutError):
            async with asyncio.timeout(_FRESH_SECONDS), self._scraped:
                await self._scraped.wait_for(lambda: all(map(float.__ge__, self._updated_at, due)))

    async def _follow(self, http: aiohttp.ClientSession, index: int) -> None:
        target = self._targets[index]
        latest: Reading | Unreadable | None = None
        patient_until, previous_scrape = time.monotonic() + _FRESH_SECONDS, -math.inf
        previous_stamp = None
        while True:
            began = time.monotonic()
            record = await (self._read_kubelet if target.source == KUBELET else self._read)(
                http, target
            )
            busy = (time.monotonic() - began) / _BUSY_SHARE
            if isinstance(record, Unreadable):
                # A young pod's first figures are worth waiting for.
                if record.evidence != _NO_FIGURES or began > patient_until:
                    self._updated_at[index] = began
                    if record != latest:
                        self._report(latest := record)
            else:
                # A kubelet repeats its last measurement, also after a scrape that failed.
                if record.at != previous_stamp:
                    latest = await self._publish(http, target, record, previous_scrape)
                    self._updated_at[index] = began
                previous_scrape, previous_stamp = began, record.at
            async with self._scraped:
                self._scraped.notify_all()
            await asyncio.sleep(
                max(_SECONDS, len(self._targets) / _READINGS_PER_SECOND, min(busy, 15))
            )

    async def _publish(
        self, http: aiohttp.ClientSession, target: ScrapeTarget, reading: Reading, since: float
    ) -> Reading:
        """Report a new reading, which was measured after the monotonic time `since`."""
        if self._headroom and self._headroom.covers(target):
            reading = await self._with_peak(http, target, reading)
            self._headroom.observe(reading, since)
        # Report the reading first, so that the operator's own memory guard sees it too.
        self._report(reading)
        _guard(target, reading)
        return reading

    async def _read_kubelet(
        self, http: aiohttp.ClientSession, target: ScrapeTarget
    ) -> Reading | Unreadable:
        record = await self._read(http, _page(target, "/metrics/resource", _KUBELET_SERIES))
        # Until it has measured a new container, a kubelet reports zeros or nothing for it.
        if isinstance(record, Reading) and not (
            record.values.get("memory") and record.values.get("cpu") != 0
        ):
            return Unreadable(target.replica, target.source, _NO_FIGURES)
        return record

    async def _with_peak(
        self, http: aiohttp.ClientSession, target: ScrapeTarget, reading: Reading
    ) -> Reading:
        """Add the kernel's own record of the peak and of OOM kills, if the kubelet has it.

        That page is large, so it is read only once for each of the kubelet's measurements.
        """
        more = await self._read(http, _page(target, "/metrics/cadvisor", _CADVISOR_SERIES))
        if isinstance(more, Unreadable):
            return reading
        values = dict(more.values)
        cache = max(values.pop("usage", 0) - values.pop("working_set", math.inf), 0)
        return replace(reading, values={**reading.values, **values, "cache": cache})

    async def _read(
        self, http: aiohttp.ClientSession, target: ScrapeTarget
    ) -> Reading | Unreadable:
        options: dict[str, Any] = {"allow_redirects": False, "raise_for_status": True}
        # Only kubelets get the ServiceAccount's token.
        if target.source == KUBELET:
            options.update(headers=self._api.headers, ssl=target.verify_tls and self._api.trust)
        names = tuple({each.partition("{")[0].encode() for each in target.series.values()})
        # Parsing the lines of every container on a node would stall the prober.
        own = f'pod="{target.replica}"'.encode() if target.labels else b""
        lines, rest = [], b""
        try:
            async with http.get(target.url, **options) as response:
                async for chunk in response.content.iter_chunked(2**16):
                    *whole, rest = (rest[-(2**16) :] + chunk).split(b"\n")
                    lines += [
                        line.decode()
                        for line in whole
                        if line.startswith(names) and (own in line or b"{" not in line)
                    ]
                    # Yield to the event loop, so that the background traffic keeps its schedule.
                    await asyncio.sleep(0)
            values, stamp = pick(target.series, lines)
        except aiohttp.ClientConnectorCertificateError:
            return Unreadable(target.replica, target.source, "its certificate is not the cluster's")
        except (aiohttp.ClientError, OSError, ValueError) as problem:
            evidence = str(problem)[:200] or type(problem).__name__
            return Unreadable(target.replica, target.source, evidence)
        # Every program has figures about its own process. Only the controller's own series show
        # that the port is not another program's, as it can be on the host's network.
        if not values or "reloads" in target.series.keys() - values.keys():
            return Unreadable(target.replica, target.source, f"{target.url} lacks the usual series")
        return Reading(target.replica, target.source, stamp or round(time.monotonic(), 3), values)


def _page(kubelet: ScrapeTarget, path: str, series: Mapping[str, str]) -> ScrapeTarget:
    selected = {key: text.replace("%s", kubelet.labels) for key, text in series.items()}
    return replace(kubelet, url=kubelet.url + path, series=selected)


def _guard(target: ScrapeTarget, reading: Reading) -> None:
    if target.memory_ceiling and (memory_of(reading) or 0) > target.memory_ceiling:
        raise ProberStopped(
            StopReason.NEAR_MEMORY_LIMIT, f"{target.replica} came near its memory limit."
        )


def pick(series: Mapping[str, str], lines: Iterable[str]) -> tuple[dict[str, float], float | None]:
    """Sum the samples that match each series' name and labels.

    Also return their timestamp, if any.
    """
    found = _samples(lines)
    values: dict[str, float] = {}
    stamp = None
    for key, text in series.items():
        (wanted,) = _samples([f"{text} 0"])
        for sample in found:
            matching = sample.name == wanted.name and wanted.labels.items() <= sample.labels.items()
            if matching and _is_plausible(sample):
                values[key] = values.get(key, 0) + sample.value
                stamp = float(sample.timestamp) if sample.timestamp else stamp
    return values, stamp


def _is_plausible(sample: Sample) -> bool:
    """Reject negative, huge and NaN values: every series that we read is a count, size or time."""
    return all(0 <= each < 2**64 for each in (sample.value, float(sample.timestamp or 0)))


def _samples(lines: Iterable[str]) -> list[Sample]:
    """Parse the lines, and strip `_total` from every name.

    The parser adds that suffix to counters that lack it, such as Envoy's, so names are compared
    without it.
    """
    families = text_string_to_metric_families("\n".join(lines))
    try:
        samples = [sample for family in families for sample in family.samples]
    except (IndexError, OverflowError) as problem:
        raise ValueError(f"a line cannot be parsed: {problem}") from problem
    return [each._replace(name=each.name.removesuffix("_total")) for each in samples]
