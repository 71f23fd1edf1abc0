"""CEL expressions over an object. Each is evaluated in a process of its own: see `evaluator`."""

import asyncio
import hashlib
import json
import sys
import time
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE

from seatrial.model.base import Json

_EVALUATOR = "seatrial.gate.judging.evaluator"
# The processes share the operator's memory limit.
_slots = asyncio.Semaphore(2)
_MEMORY_SECONDS, _MOST_ANSWERS = 600, 4096


@dataclass(frozen=True)
class Answer:
    holds: bool = False
    undecided: str | None = None
    """Why there is no answer for this object, such as a field that it does not have yet."""
    invalid: str | None = None
    """Why the expression must be changed."""


_answers: dict[bytes, tuple[float, Answer]] = {}
"""A gate that is held up asks the same again every few seconds, even of a runaway expression."""


async def evaluate(expression: str, obj: Json) -> Answer:
    question = json.dumps([expression, obj]).encode()
    key = hashlib.sha256(question).digest()
    until, answer = _answers.get(key, (0, Answer()))
    if time.monotonic() >= until:
        answer = await _run(question)
        _answers[key] = time.monotonic() + _MEMORY_SECONDS, answer
        if len(_answers) > _MOST_ANSWERS:
            del _answers[next(iter(_answers))]
    return answer


async def _run(question: bytes) -> Answer:
    async with _slots:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", _EVALUATOR, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
        try:
            output, _ = await process.communicate(question)
        finally:
            if process.returncode is None:
                process.kill()
    code = await process.wait()
    if code < 0:  # by a signal, which is how its limits end it
        return Answer(invalid="it needs too much time or memory")
    if code:
        return Answer(invalid=f"the evaluator exited with status {code}")
    return Answer(**json.loads(output))
