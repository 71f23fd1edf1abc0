"""The operator's backoff, and the retry loop for work that must succeed in the end."""

import logging
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState

from seatrial.kube.errors import KubeError

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_BACKOFF_SECONDS = 10


def backoff(failures: int) -> float:
    """Return the seconds to wait after that many failures in a row."""
    return min(2.0 ** min(failures - 1, 8), MAX_BACKOFF_SECONDS) * random.uniform(0.8, 1)


def wait_backoff(state: RetryCallState) -> float:
    """`backoff`, in the form that tenacity's `wait` takes."""
    return backoff(state.attempt_number)


async def retry_forever(work: Callable[[], Awaitable[T]], what: str) -> T:
    """Call `work` until it succeeds. `what` names the work in the log entry of each failure."""

    def log_failure(state: RetryCallState) -> None:
        problem = state.outcome.exception() if state.outcome else None
        if isinstance(problem, KubeError):
            log.warning("%s will be tried again: %s", what, problem)
        else:
            log.error("%s will be tried again", what, exc_info=problem)

    async def attempt() -> T:  # tenacity awaits only what is declared with `async def`
        return await work()

    return await AsyncRetrying(wait=wait_backoff, before_sleep=log_failure)(attempt)
