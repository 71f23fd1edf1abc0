"""When things happened during one step of a scale test, on one clock.

The prober and each replica's log have clocks of their own. The operator notes when their lines
arrive. The line that was delayed least shows how far that clock is from the operator's, usually to
a few milliseconds. No threshold depends on these times: they only explain the measured ones.
"""

import math
from bisect import bisect
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import partial

from seatrial.ingress.pod.records import Quiet

_MAX_RELOADS = 2000


@dataclass(frozen=True)
class Reload:
    began: float
    ended: float
    is_timed: bool = True
    """If false, all that is known is that the reload came somewhere between the two times."""


@dataclass
class Timeline:
    quiet: list[Quiet] = field(default_factory=list)
    _reloads: dict[str, deque[Reload]] = field(
        default_factory=lambda: defaultdict(partial(deque, maxlen=_MAX_RELOADS))
    )
    _prober_offset: float = math.inf
    _log_offsets: dict[str, float] = field(default_factory=dict)

    def add_quiet(self, quiet: Quiet, arrived: float) -> None:
        self.quiet.append(quiet)
        self._prober_offset = min(self._prober_offset, arrived - quiet.ended)

    def note_log_line(self, replica: str, stamp: float, arrived: float) -> None:
        self._log_offsets[replica] = min(self._log_offsets.get(replica, math.inf), arrived - stamp)

    def add_reload(self, replica: str, reload: Reload) -> None:
        """Its times are on the clock of the replica's log if that is read, or else the prober's."""
        self._reloads[replica].append(reload)

    def reloads(self, replica: str) -> list[Reload]:
        """Return the replica's successful reloads, on the prober's clock."""
        offset = self._log_offsets.get(replica)
        shift = 0 if offset is None else offset - self._prober_offset
        if not math.isfinite(shift):
            return []
        return [
            Reload(each.began + shift, each.ended + shift, each.is_timed)
            for each in self._reloads.get(replica, ())
        ]

    def is_quiet(self, began: float, ended: float) -> bool:
        """Whether the test had no change under way at any time in that interval."""
        earlier = bisect(self.quiet, began, key=lambda each: each.began)
        return bool(earlier) and ended <= self.quiet[earlier - 1].ended


def beginning_between(reloads: list[Reload], first: float, last: float) -> list[Reload]:
    """Return those of a replica's reloads, which are in order, that began in that interval."""
    start, end = (bisect(reloads, at, key=lambda each: each.began) for at in (first, last))
    return reloads[start:end]
