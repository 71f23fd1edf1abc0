"""Sets of CPUs, and the list format in which the kernel and the kubelet write them: `0-3,8`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

Cpus = frozenset[int]

_RANGE = re.compile("([0-9]{1,4})(?:-([0-9]{1,4}))?")  # Linux has at most 8,192 CPUs


# Most threads of a node have the same list, so the cache saves nearly all parsing.
@lru_cache(maxsize=256)
def parse_cpus(text: str) -> Cpus:
    cpus: set[int] = set()
    for part in text.split(",") if text.strip() else ():
        match = _RANGE.fullmatch(part.strip())
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise ValueError(f"{text[:40]!r} is not a list of CPUs such as 0-3,8")
        cpus.update(span)
    return frozenset(cpus)


@lru_cache(maxsize=256)
def format_cpus(cpus: Cpus) -> str:
    spans = []
    for _, neighbours in groupby(enumerate(sorted(cpus)), lambda pair: pair[1] - pair[0]):
        first, *rest = (cpu for _, cpu in neighbours)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ",".join(spans)


def describe_cpus(cpus: Cpus) -> str:
    """Format the set for use in a sentence: `CPU 2`, `CPUs 2-3`, `no CPU`."""
    return f"CPU{'' if len(cpus) == 1 else 's'} {format_cpus(cpus)}" if cpus else "no CPU"


def union(sets: Iterable[Cpus]) -> Cpus:
    """The union of the sets. If they are all equal, one of them is returned and not a copy.

    A large set takes kilobytes, which would add up over a node's containers.
    """
    distinct = set(filter(None, sets))
    return distinct.pop() if len(distinct) == 1 else Cpus().union(*distinct)
