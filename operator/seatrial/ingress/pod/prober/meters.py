"""Reading a few series from the replicas' pages of metrics, and from their kubelets'."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import aiohttp
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from seatrial.ingress.pod.orders import KUBELET, Meter
from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.records import Reading, Stop, Stopped, Unreadable, memory_of

_SECONDS = 1.0
_READINGS_PER_SECOND = 10
_BUSY_SHARE = 0.05  # a page can have a million series, and to write it is load too
_PAGE_SECONDS = 10
_FRESH_SECONDS = 25  # a kubelet measures every 10 to 20 s


class Meters:
    def __init__(
        self, meters: list[Meter], api: Api, report: Callable[[Reading | Unreadable], None]
    ) -> None:
        self._meters, self._api, self._report = meters, api, report
        self._fresh = [-math.inf for _ in meters]
        """When each last gave news, or failed."""
        self._news = asyncio.Condition()

    async def run(self) -> None:
        """Until cancelled. Raises Stopped, in a group, at a replica's memory ceiling."""
        limit = aiohttp.ClientTimeout(total=_PAGE_SECONDS)
        async with aiohttp.ClientSession(timeout=limit) as http, asyncio.TaskGroup() as tasks:
            for index in range(len(self._meters)):
                tasks.create_task(self._follow(http, index))

    async def catch_up(self, kubelets_since: float = -math.inf) -> None:
        """Until each page has been read once more, and each kubelet has measured since then."""
        now = time.monotonic()
        due = [kubelets_since if meter.source == KUBELET else now for meter in self._meters]
        with suppress(TimeoutError):
            async with asyncio.timeout(_FRESH_SECONDS), self._news:
                await self._news.wait_for(lambda: all(map(float.__ge__, self._fresh, due)))

    async def _follow(self, http: aiohttp.ClientSession, index: int) -> None:
        meter = self._meters[index]
        latest: Reading | Unreadable | None = None
        while True:
            began = time.monotonic()
            record = await self._read(http, meter)
            if record != latest or isinstance(record, Unreadable):
                self._fresh[index] = began
            if record != latest:
                self._report(latest := record)
            if isinstance(record, Reading):
                _guard(meter, record)  # after the report, on which the operator's own guard trips
            async with self._news:
                self._news.notify_all()
            busy = (time.monotonic() - began) / _BUSY_SHARE
            await asyncio.sleep(
                max(_SECONDS, len(self._meters) / _READINGS_PER_SECOND, min(busy, 15))
            )

    async def _read(self, http: aiohttp.ClientSession, meter: Meter) -> Reading | Unreadable:
        options: dict[str, Any] = {"allow_redirects": False, "raise_for_status": True}
        if meter.source == KUBELET:  # nobody else gets the token
            options.update(headers=self._api.headers, ssl=meter.verify_tls and self._api.trust)
        names = tuple({each.partition("{")[0].encode() for each in meter.series.values()})
        lines, rest = [], b""
        try:
            async with http.get(meter.url, **options) as response:
                async for chunk in response.content.iter_chunked(2**16):
                    *whole, rest = (rest[-(2**16) :] + chunk).split(b"\n")
                    lines += [line.decode() for line in whole if line.startswith(names)]
                    await asyncio.sleep(0)  # the traffic must keep its schedule
            values, stamp = pick(meter.series, lines)
        except aiohttp.ClientConnectorCertificateError:
            return Unreadable(meter.replica, meter.source, "its certificate is not the cluster's")
        except (aiohttp.ClientError, OSError, ValueError) as problem:
            evidence = str(problem)[:200] or type(problem).__name__
            return Unreadable(meter.replica, meter.source, evidence)
        if not values:
            return Unreadable(meter.replica, meter.source, f"{meter.url} lacks the usual series")
        return Reading(meter.replica, meter.source, stamp or round(time.monotonic(), 3), values)


def _guard(meter: Meter, reading: Reading) -> None:
    if meter.memory_ceiling and (memory_of(reading) or 0) > meter.memory_ceiling:
        raise Stopped(Stop.NEAR_MEMORY_LIMIT, f"{meter.replica} came near its memory limit.")


def pick(series: Mapping[str, str], lines: Iterable[str]) -> tuple[dict[str, float], float | None]:
    """For each, the sum of the samples that have its name and labels; and their time, if given."""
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
    """Every series that is read is a count, a size or a time."""
    return all(0 <= each < 2**64 for each in (sample.value, float(sample.timestamp or 0)))


def _samples(lines: Iterable[str]) -> list[Sample]:
    """The parser adds `_total` to counters that lack it, as Envoy's do, so no name keeps it."""
    families = text_string_to_metric_families("\n".join(lines))
    try:
        samples = [sample for family in families for sample in family.samples]
    except (IndexError, OverflowError) as problem:
        raise ValueError(f"a line cannot be parsed: {problem}") from problem
    return [each._replace(name=each.name.removesuffix("_total")) for each in samples]
