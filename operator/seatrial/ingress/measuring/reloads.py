"""Counts and times an ingress controller's configuration reloads, from each replica's log."""

import asyncio
import math
import re
import time
from datetime import datetime

import tenacity

from seatrial.ingress.facts import ControllerPod, Facts, Step
from seatrial.ingress.measuring.workers import inspect_line
from seatrial.ingress.pod.config import LOGS
from seatrial.ingress.profiles import LogPatterns
from seatrial.kube.client import Client
from seatrial.kube.errors import KubeError
from seatrial.kube.transport import Params
from seatrial.runtime.retries import backoff

# The kubelet writes its own errors into the same stream, without a timestamp.
_STAMPED = re.compile(rb"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)) ")
_SILENCE_SECONDS = 30


class ReloadReader:
    """Finds reloads in one replica's log lines, and adds them to the current step.

    A duration is the difference of two log timestamps, which both come from the clock of the
    replica's node.
    """

    def __init__(self, facts: Facts, replica: str, patterns: LogPatterns) -> None:
        self._facts, self._replica, self._patterns = facts, replica, patterns
        self._began: tuple[datetime, Step] | None = None
        self._latest: datetime | None = None
        self.read_up_to: str | None = None
        """The timestamp of the last line read, from which a broken stream is resumed."""

    def read(self, line: bytes) -> None:
        if not (stamped := _STAMPED.match(line)):
            return
        stamp, text = stamped[1].decode(), line[stamped.end() :]
        try:
            at = datetime.fromisoformat(stamp)
        except ValueError:
            return
        inspect_line(self._facts, self._replica, text)
        self.read_up_to = stamp
        began, failed = (
            pattern and pattern.match(text)
            for pattern in (self._patterns.began, self._patterns.failed)
        )
        if not (began or failed or self._patterns.succeeded.match(text)):
            return
        if self._latest and at <= self._latest:
            # This line was already read before the stream was reopened.
            return
        self._latest = at
        if (step := self._facts.current) is None:
            return
        start, self._began = self._began, None
        if began:
            # Do not time a reload that begins while routes are being added: it covers fewer routes
            # than the step has.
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
    """Follow the log until cancelled. While it cannot be read, `facts.read_errors` says why."""
    name, failures = pod.replica.name, 0
    reader, began = ReloadReader(facts, name, patterns), time.monotonic()

    async def read_stream() -> str | None:
        """Read one log request to its end. Return the error, or None if it only fell silent."""
        nonlocal failures
        # The kubelet's clock may differ from ours, and a line can arrive long after it was written.
        # So resume at the last line's own timestamp, or else use a relative time.
        since: Params = (
            {"sinceTime": reader.read_up_to}
            if reader.read_up_to
            else {"sinceSeconds": math.ceil(time.monotonic() - began) + 1}
        )
        params = {"container": pod.container, "timestamps": "true", **since}
        opened, error = False, "it ended early"
        try:
            async with (
                asyncio.timeout(_SILENCE_SECONDS) as silence,
                client.logs(namespace, name, params) as lines,
            ):
                opened = True
                facts.read_errors.pop((name, LOGS), None)
                async for line in lines:
                    failures = 0
                    silence.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)
                    reader.read(line)
        except TimeoutError:
            if opened:
                return None
            error = "the request got no answer"
        except KubeError as problem:
            error = str(problem)
        facts.read_errors[name, LOGS], failures = error, failures + 1
        return error

    # The backoff starts over whenever a line arrives, so it does not use tenacity's own count.
    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_result(lambda error: error is not None),
        wait=lambda _: backoff(failures),
    )
    while True:  # reopen a silent stream: only that tells a quiet log from a dead connection
        await retrying(read_stream)
