"""Reading the records that a program in a pod prints with `inpod.emit`."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from seatrial.inpod import RECORD_KEY
from seatrial.kube.errors import Denied, KubeError, Refused
from seatrial.kube.objects import name_of, uid_of
from seatrial.kube.resources import PODS
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.owner import Owner
from seatrial.runtime.pods import termination
from seatrial.runtime.tasks import backoff

T = TypeVar("T")

_REREADS = 5
_FAILED_REQUESTS = 12
_QUIET_SECONDS = 90
_REPORT_SECONDS = 120


async def follow_records(
    owner: Owner, pod: Json, types: Sequence[type[T]], last: type[T]
) -> AsyncGenerator[T, None]:
    """Each record once and in order, up to the first of type `last`. The pod must have started.

    Raises CannotMeasure if the log ends without that one.
    """
    log = _Log(pod, {each.__name__: each for each in (*types, last)})
    empty_readings = failed_requests = 0
    while True:
        trouble = None
        empty_readings, failed_requests = empty_readings + 1, failed_requests + 1
        try:
            reading = owner.runner.logs(owner.namespace, name_of(pod), quiet_seconds=_QUIET_SECONDS)
            async with reading as lines:
                failed_requests = 0
                async for record in log.news_in(lines):
                    empty_readings = 0
                    yield record
                    if isinstance(record, last):
                        return
        except Denied:
            raise
        except KubeError as problem:
            trouble = f"its log cannot be read: {problem}"
            if not isinstance(problem, Refused):  # which says nothing about the program
                empty_readings = max(empty_readings - 1, 0)
        ending = await _ending(owner, pod)
        # A first empty reading may just have been cut short, with the last record still to come.
        if empty_readings > (1 if ending else _REREADS) or failed_requests >= _FAILED_REQUESTS:
            cause = "; ".join(filter(None, [ending, trouble, " | ".join(log.chatter)]))
            message = f"The pod gave no final report: {cause or 'its log keeps ending early'}"
            remedy = "Set spec.cleanup to OnSuccess to keep the pod, and read its log."
            raise CannotMeasure(CommonCode.PROGRAM_FAILED, f"Pod/{name_of(pod)}", message, remedy)
        await asyncio.sleep(
            backoff(empty_readings) if empty_readings else backoff(failed_requests) / 4
        )


class _Log(Generic[T]):
    """A log cannot be resumed at an exact line, so it is read again, less what is known."""

    def __init__(self, pod: Json, by_name: dict[str, type[T]]) -> None:
        self.chatter: deque[str] = deque(maxlen=3)
        """The last lines that are no records, such as a traceback's."""
        self._pod = pod
        self._by_name = by_name
        self._first: bytes | None = None
        self._delivered = 0

    async def news_in(self, lines: AsyncIterator[bytes]) -> AsyncIterator[T]:
        position = 0
        async for line in lines:
            record = _parse(line, self._by_name)
            if record is None:
                self.chatter.append(line.decode(errors="replace").strip())
                continue
            self._first = self._first or line.strip()
            if (position := position + 1) == 1 and line.strip() != self._first:
                raise _rotated(self._pod)
            if position > self._delivered:
                self._delivered = position
                yield record


async def read_records(owner: Owner, pod: Json, types: Sequence[type[T]], last: type[T]) -> list[T]:
    """All the records of a program that reports as soon as it has started."""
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
    """How the program ended, or None while it runs."""
    latest = await owner.runner.get(PODS, owner.namespace, name_of(pod))
    if latest is None or uid_of(latest) != uid_of(pod):
        return "it was deleted"
    end = termination(latest)
    return f"it ended with {end.get('reason')}, exit code {end.get('exitCode')}" if end else None
