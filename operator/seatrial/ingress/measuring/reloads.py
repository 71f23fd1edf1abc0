"""Counts and times an ingress controller's configuration reloads, from each replica's log."""

import asyncio
import math
import re
import time
from datetime import datetime, timedelta

import tenacity

from seatrial.ingress.facts import ControllerPod, Facts, Step
from seatrial.ingress.measuring.workers import inspect_line
from seatrial.ingress.pod.config import LOGS
from seatrial.ingress.profiles import LogPatterns
from seatrial.ingress.timeline import Reload
from seatrial.kube.client import Client
from seatrial.kube.errors import KubeError
from seatrial.kube.transport import Params
from seatrial.runtime.retries import backoff

# The kubelet writes its own errors into the same stream, without a timestamp.
_STAMPED = re.compile(rb"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)) ")
_SILENCE_SECONDS = 30
_MAX_QUOTE = 300
# An error's own lines have no header. This does not match an access line, which begins with an
# address or a brace.
_REASON = re.compile(rb"[A-Za-z][a-z]+[: ]")
_SAME_MESSAGE = timedelta(milliseconds=500)
# How long a reload is taken to have lasted if the log does not show when it began.
_UNTIMED_RELOAD = timedelta(seconds=1)


class ReloadReader:
    """Finds reloads in one replica's log lines, and adds them to the current step.

    A duration is the difference of two log timestamps, which both come from the clock of the
    replica's node.
    """

    def __init__(self, facts: Facts, replica: str, patterns: LogPatterns) -> None:
        self._facts, self._replica, self._patterns = facts, replica, patterns
        self._began: tuple[datetime, Step | None] | None = None
        """When the reload under way began, and the step that was fully loaded then, if any."""
        self._reason_due: datetime | None = None
        """Until when a line may still belong to the message about the last failure."""
        self._has_reason = False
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
        self.read_up_to = stamp
        if step := self._facts.current:
            step.timeline.note_log_line(self._replica, at.timestamp(), time.monotonic())
        if self._latest and at < self._latest:
            # This line was already read before the stream was reopened.
            return
        inspect_line(self._facts, self._replica, text)
        patterns = self._patterns
        began, succeeded, failed, error = (
            pattern and pattern.match(text)
            for pattern in (patterns.began, patterns.succeeded, patterns.failed, patterns.error)
        )
        if (began or succeeded or failed) and at != self._latest:
            self._latest, start, self._began = at, self._began, None
            if began:
                self._began = at, step if step and step.loaded else None
            elif failed:
                self._add_failure(text[failed.start(failed.re.groups) :])
            else:
                self._add_success(at, start)
            self._reason_due = at + _SAME_MESSAGE if failed else None
            self._has_reason = False
        elif self._reason_due and at < self._reason_due:
            # Only lines below a failure count, because the admission webhook logs the same errors.
            self._add_reason(error, text)

    def _add_reason(self, error: re.Match[bytes] | None, text: bytes) -> None:
        if error:
            self._facts.reload_errors[self._replica] = _quoted(error["quote"])
            self._reason_due = None
        elif not self._has_reason and _REASON.match(text):
            self._facts.reload_errors[self._replica] += f" {_quoted(text)}"
            self._has_reason = True

    def _add_failure(self, words: bytes) -> None:
        self._facts.current_reloads[self._replica].failed += 1
        self._facts.failing_reloads.add(self._replica)
        self._facts.reload_errors[self._replica] = _quoted(words)

    def _add_success(self, at: datetime, start: tuple[datetime, Step | None] | None) -> None:
        facts, name = self._facts, self._replica
        facts.failing_reloads.discard(name)
        facts.deferring_reloads.discard(name)
        began, loaded = start or (at - _UNTIMED_RELOAD, None)
        # Do not time a reload that began while routes were being added: it covers fewer routes than
        # the step has.
        reloads = loaded.reloads[name] if loaded else facts.current_reloads[name]
        reloads.good += 1
        if loaded:
            reloads.ms.append((at - began).total_seconds() * 1000)
        if step := loaded or facts.current:
            step.timeline.add_reload(name, Reload(began.timestamp(), at.timestamp(), bool(start)))


def _quoted(text: bytes) -> str:
    """Return a part of a log line that fits in a finding. Both its ends can hold the reason."""
    words = " ".join(text.decode(errors="replace").split())
    half = _MAX_QUOTE // 2
    return words if len(words) <= _MAX_QUOTE else f"{words[:half]}…{words[-half:]}"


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
