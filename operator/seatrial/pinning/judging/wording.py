"""Short phrases for lists that may be long."""

from collections.abc import Sequence

from seatrial.model.verdict import counted
from seatrial.pinning.pod.snapshot import Threads

_NAMED = 3


def some(names: Sequence[str]) -> str:
    rest = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def threads_among(part: Sequence[Threads], whole: Sequence[Threads]) -> str:
    """`1 of 300 threads (worker)`."""
    names = some(list(dict.fromkeys(each.name for each in part)))
    return f"{count_of(part):,} of {counted(count_of(whole), 'thread')} ({names})"


def count_of(threads: Sequence[Threads]) -> int:
    return sum(each.count for each in threads)
