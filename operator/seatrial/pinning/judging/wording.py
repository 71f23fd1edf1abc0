"""Formats lists of names and threads for a finding's message, which must stay short."""

from collections.abc import Sequence

from seatrial.model.verdict import counted
from seatrial.pinning.pod.snapshot import Threads

_NAMED = 3


def short_list(names: Sequence[str], separator: str = ", ", named: int = _NAMED) -> str:
    """The first few names and a count of the rest: `a, b, c and 4 more`."""
    rest = len(names) - named
    return separator.join(names[:named]) + (f" and {rest:,} more" if rest > 0 else "")


def threads_among(part: Sequence[Threads], whole: Sequence[Threads]) -> str:
    """Describe some of a container's threads: `1 of 300 threads (worker)`."""
    names = short_list(list(dict.fromkeys(each.name for each in part)))
    return f"{count_of(part):,} of {counted(count_of(whole), 'thread')} ({names})"


def count_of(threads: Sequence[Threads]) -> int:
    return sum(each.count for each in threads)
