"""Reads a pod's results from its log, where its program prints one JSON record to a line."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter
from tenacity import AsyncRetrying, retry_if_exception_type

from seatrial.inpod import RECORD_KEY
from seatrial.kube.errors import Denied, KubeError, Refused
from seatrial.kube.objects import name_of, uid_of
from seatrial.kube.resources import PODS
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.owner import Owner
from seatrial.runtime.pods import termination
from seatrial.runtime.retries import backoff

T = TypeVar("T")

_REREADS = 5
_FAILED_REQUESTS = 12
_QUIET_SECONDS = 90
_REPORT_SECONDS = 120


class _LogEndedEarly(Exception):
    """One request for a log ended before the last record, and another may bring more."""


async def follow_records(
    owner: Owner, pod: Json, types: Sequence[type[T]], last: type[T]
) -> AsyncGenerator[T, None]:
    """Yield each record once and in order, up to the first of type `last`.

    The pod must have started. Raises CannotMeasure if its log ends without that record.
    """
    log = _PodLog(owner, pod, types, last)
    retry = retry_if_exception_type(_LogEndedEarly)
    async for attempt in AsyncRetrying(retry=retry, wait=lambda _: log.seconds_to_wait()):
        with attempt:
            async with aclosing(log.read()) as records:
                async for record in records:
                    yield record


class _PodLog(Generic[T]):
    """A log cannot be resumed at an exact line, so each request reads it from the start."""

    def __init__(self, owner: Owner, pod: Json, types: Sequence[type[T]], last: type[T]) -> None:
        self._owner = owner
        self._pod = pod
        self._by_name = {each.__name__: each for each in (*types, last)}
        self._last = last
        self._first_line: bytes | None = None
        self._delivered = 0
        self._other_lines: deque[str] = deque(maxlen=3)
        """The latest lines that were not records, such as the end of a traceback."""
        self._empty_reads = 0
        """Requests in a row that brought no new record, although the API server worked."""
        self._failed_requests = 0

    def seconds_to_wait(self) -> float:
        if self._empty_reads:
            return backoff(self._empty_reads)
        return backoff(self._failed_requests) / 4

    async def read(self) -> AsyncGenerator[T, None]:
        """Send one request, and yield the records that have not been yielded before."""
        trouble, namespace, name = None, self._owner.namespace, name_of(self._pod)
        self._empty_reads += 1
        self._failed_requests += 1
        try:
            request = self._owner.runner.logs(namespace, name, quiet_seconds=_QUIET_SECONDS)
            async with request as lines:
                self._failed_requests = 0
                async for record in self._new_records(lines):
                    self._empty_reads = 0
                    yield record
                    if isinstance(record, self._last):
                        return
        except Denied:
            raise
        except KubeError as problem:
            trouble = f"its log cannot be read: {problem}"
            if not isinstance(problem, Refused):  # An outage says nothing about the program.
                self._empty_reads = max(self._empty_reads - 1, 0)
        ending = await _ending(self._owner, self._pod)
        # Even an ended program gets a second read, because the first may have been cut short.
        allowed = 1 if ending else _REREADS
        if self._empty_reads <= allowed and self._failed_requests < _FAILED_REQUESTS:
            raise _LogEndedEarly
        cause = "; ".join(filter(None, [ending, trouble, " | ".join(self._other_lines)]))
        message = f"The pod gave no final report: {cause or 'its log keeps ending early'}"
        remedy = "Set spec.cleanup to OnSuccess to keep the pod, and read its log."
        raise CannotMeasure(CommonCode.PROGRAM_FAILED, f"Pod/{name}", message, remedy)

    async def _new_records(self, lines: AsyncIterator[bytes]) -> AsyncIterator[T]:
        position = 0
        async for line in lines:
            record = _parse(line, self._by_name)
            if record is None:
                self._other_lines.append(line.decode(errors="replace").strip())
                continue
            self._first_line = self._first_line or line.strip()
            if (position := position + 1) == 1 and line.strip() != self._first_line:
                raise _rotated(self._pod)
            if position > self._delivered:
                self._delivered = position
                yield record


async def read_records(owner: Owner, pod: Json, types: Sequence[type[T]], last: type[T]) -> list[T]:
    """Return all the records of a program that reports as soon as it has started."""
    try:
        async with asyncio.timeout(_REPORT_SECONDS):
            return [each async for each in follow_records(owner, pod, types, last)]
    except TimeoutError:
        message = f"The pod gave no report within {_REPORT_SECONDS} s of starting."
        remedy = "Check its node's load and volumes, and that `kubectl logs` reaches that node."
        raise CannotMeasure(
            CommonCode.PROGRAM_FAILED, f"Pod/{name_of(pod)}", message, remedy
        ) from None


def _rotated(pod: Json) -> CannotMeasure:
    message = "The pod's log was rotated and then had to be read again, so records are missing."
    remedy = "Run it again. For long runs, raise the kubelet's containerLogMaxSize."
    return CannotMeasure(CommonCode.PROGRAM_FAILED, f"Pod/{name_of(pod)}", message, remedy)


def _parse(line: bytes, by_name: dict[str, type[T]]) -> T | None:
    try:
        fields = json.loads(line)
        record: T = _adapter(by_name[fields.pop(RECORD_KEY)]).validate_python(fields)  # type: ignore[arg-type]
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return record


@cache
def _adapter(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


async def _ending(owner: Owner, pod: Json) -> str | None:
    """Say how the program ended, or return None while it runs."""
    latest = await owner.runner.get(PODS, owner.namespace, name_of(pod))
    if latest is None or uid_of(latest) != uid_of(pod):
        return "it was deleted"
    end = termination(latest)
    return f"it ended with {end.get('reason')}, exit code {end.get('exitCode')}" if end else None
