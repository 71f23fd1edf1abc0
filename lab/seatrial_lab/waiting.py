"""Waiting for what cannot be watched, such as a socket or a process."""

import time
from collections.abc import Callable
from typing import TypeVar

from seatrial_lab.errors import LabError

T = TypeVar("T")


def wait_for(what: str, condition: Callable[[], T | None], seconds: float = 120) -> T:
    """Poll `condition` until it is true, and return its value. Long waits poll less often."""
    began = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - began) > seconds:
            raise LabError(f"gave up waiting for {what} after {seconds:.0f} s")
        time.sleep(min(0.05 + waited / 10, 0.5))
    return value
