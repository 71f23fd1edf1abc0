"""Reading reloads from a replica's log, as it is written."""

import asyncio
import math
import re
import time
from datetime import datetime

from seatrial.ingress.facts import ControllerPod, Facts, Step
from seatrial.ingress.pod.orders import LOGS
from seatrial.ingress.profiles import LogPatterns
from seatrial.kube.client import Client
from seatrial.kube.errors import KubeError
from seatrial.kube.transport import Params
from seatrial.runtime.tasks import backoff

# The kubelet's own complaints come down the same stream, with no stamp.
_STAMPED = re.compile(rb"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)) ")
_SILENCE_SECONDS = 30


class ReloadReader:
    """Both ends of a reload carry the stamp of that node's runtime, so they are on one clock."""

    def __init__(self, facts: Facts, replica: str, patterns: LogPatterns) -> None:
        self._facts, self._replica, self._patterns = facts, replica, patterns
        self._began: tuple[datetime, Step] | None = None
        self._latest: datetime | None = None
        self.read_up_to: str | None = None
        """The stamp of the last line, of whatever kind."""

    def read(self, line: bytes) -> None:
        if not (stamped := _STAMPED.match(line)):
            return
        stamp, text = stamped[1].decode(), line[stamped.end() :]
        try:
            at = datetime.fromisoformat(stamp)
        except ValueError:
            return
        self.read_up_to = stamp
        began, failed = (
            pattern and pattern.match(text)
            for pattern in (self._patterns.began, self._patterns.failed)
        )
        if not (began or failed or self._patterns.succeeded.match(text)):
            return
        if self._latest and at <= self._latest:
            return  # read again after a break
        self._latest = at
        if (step := self._facts.current) is None:
            return
        start, self._began = self._began, None
        if began:
            # One that begins during the load is of some smaller number of routes.
            self._began = (at, step) if step.loaded else None
        elif failed:
            step.reloads[self._replica].failed += 1
        elif start:
            start[1].reloads[self._replica].good += 1
            start[1].reloads[self._replica].ms.append((at - start[0]).total_seconds() * 1000)
        else:
            step.reloads[self._replica].good += 1


async def follow_reloads(
    client: Client, facts: Facts, namespace: str, pod: ControllerPod, patterns: LogPatterns
) -> None:
    """Until cancelled. While the log cannot be read, `facts.trouble` says why."""
    name, failures = pod.replica.name, 0
    reader, began = ReloadReader(facts, name, patterns), time.monotonic()
    while True:
        # Both are by the kubelet's clock, which need not agree with ours. A line can arrive long
        # after it was written, so only its own stamp says where to go on.
        since: Params = (
            {"sinceTime": reader.read_up_to}
            if reader.read_up_to
            else {"sinceSeconds": math.ceil(time.monotonic() - began) + 1}
        )
        params = {"container": pod.container, "timestamps": "true", **since}
        opened = False
        try:
            async with (
                asyncio.timeout(_SILENCE_SECONDS) as silence,
                client.logs(namespace, name, params) as lines,
            ):
                opened = True
                facts.trouble.pop((name, LOGS), None)
                async for line in lines:
                    failures = 0
                    silence.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)
                    reader.read(line)
            facts.trouble[name, LOGS] = "it ended early"
        except TimeoutError:
            if opened:
                continue  # only a new connection tells a quiet log from a dead one
            facts.trouble[name, LOGS] = "the request got no answer"
        except KubeError as problem:
            facts.trouble[name, LOGS] = str(problem)
        failures += 1
        await asyncio.sleep(backoff(failures))
