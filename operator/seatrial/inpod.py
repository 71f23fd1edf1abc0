"""Helpers for the programs that Seatrial runs in pods. Run by itself, this module only sleeps.

Programs in pods start often and with little memory, so they import the standard library and
this module, never pydantic or the API client.
"""

import dataclasses
import json
import signal
import sys
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

RECORD_KEY = "record"


def emit(record: "DataclassInstance") -> None:
    """Print a record as one JSON line, for `runtime.records` to read from the pod's log."""
    print(json.dumps({RECORD_KEY: type(record).__name__, **dataclasses.asdict(record)}), flush=True)


def exit_on_sigterm() -> None:
    """A container's first process ignores SIGTERM unless it has a handler."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def idle() -> NoReturn:
    exit_on_sigterm()
    while True:
        signal.pause()


if __name__ == "__main__":
    idle()
