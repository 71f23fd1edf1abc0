"""Evaluates users' CEL expressions, such as readyWhen, over a Kubernetes object.

Each evaluation runs the program `evaluator` in a subprocess with memory and CPU limits.
"""

import asyncio
import hashlib
import json
import sys
import time
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE

from seatrial.model.base import Json

_EVALUATOR = "seatrial.gate.judging.evaluator"
# Run few at a time, since the subprocesses count toward the operator's memory limit.
_slots = asyncio.Semaphore(2)
_CACHE_SECONDS, _MOST_ANSWERS = 600, 4096
"""How long a result is cached, and how many results are."""


@dataclass(frozen=True)
class Answer:
    """The result of an expression for one object."""

    holds: bool = False
    """Whether the expression is true."""
    undecided: str | None = None
    """Why there is no result for this object, such as a field that it does not have yet."""
    invalid: str | None = None
    """Why the expression can never give a result, and must be changed."""


_answers: dict[bytes, tuple[float, Answer]] = {}
"""Cached results, each with its expiry time.

A blocked resource repeats its lookups every few seconds, even for a very expensive expression.
"""


async def evaluate(expression: str, obj: Json) -> Answer:
    request = json.dumps([expression, obj]).encode()
    key = hashlib.sha256(request).digest()
    until, answer = _answers.get(key, (0, Answer()))
    if time.monotonic() >= until:
        answer = await _run(request)
        _answers[key] = time.monotonic() + _CACHE_SECONDS, answer
        if len(_answers) > _MOST_ANSWERS:
            del _answers[next(iter(_answers))]
    return answer


async def _run(request: bytes) -> Answer:
    async with _slots:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", _EVALUATOR, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
        try:
            output, _ = await process.communicate(request)
        finally:
            if process.returncode is None:
                process.kill()
    code = await process.wait()
    if code < 0:  # It was killed by a signal, as happens when it exceeds its limits.
        return Answer(invalid="it needs too much time or memory")
    if code:
        return Answer(invalid=f"the evaluator exited with status {code}")
    return Answer(**json.loads(output))
