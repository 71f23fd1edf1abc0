"""Which waiting gate gets room that several each hold a part of. No I/O.

Only the scheduler knows whether a database fits. So a gate that might fit in other waiting gates'
room bids for the turn. The oldest bidder gets it, and has its placeholders preempt theirs. If the
scheduler still refuses one, the gate gives the turn up and backs off. A gate whose placeholders all
have nodes needs no turn.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from seatrial.gate.capacity.board import Entry, Seat, Topic
from seatrial.gate.capacity.demand import excess
from seatrial.gate.capacity.nodes import admits, allocatable
from seatrial.gate.capacity.pools import Amounts, Pool, largest, total
from seatrial.gate.snapshot import Memory, Snapshot
from seatrial.kube.resources import NODES

_BID_SECONDS = 0.5  # Gates that learn of the same room together all bid within this time.
_REFUSAL_SECONDS = 2
_TURN_SECONDS = 30  # The scheduler may be down, or its victims slow to end.
_FIRST_BACKOFF_SECONDS, _LAST_BACKOFF_SECONDS = 4, 960


@dataclass(frozen=True)
class Rivalry:
    """What other gates have of the room or quota that a gate lacks."""

    ahead: int = 0
    """How many gates it waits for. Zero if it would lack room without them too."""
    may_take: bool = False
    """Whether gates that are waiting too might have enough, and none has been promised nodes."""
    room: Amounts = field(default_factory=dict, compare=False)
    """What those gates and this one hold together."""


def rivalry_for(snapshot: Snapshot, lacking: Sequence[Pool], own: Sequence[Seat]) -> Rivalry:
    """`lacking` has an entry for each placeholder that the scheduler has refused."""
    pools = list({id(each): each for each in lacking}.values())

    def is_usable(seat: Seat) -> bool:
        node = snapshot.named(NODES, seat.node)
        return node is not None and any(admits(node, each) for each in pools)

    waiting = [it for it in snapshot.others(Topic.HELD) if any(map(is_usable, it.held))]
    opened = [it for it in snapshot.others(Topic.RESERVED) if any(map(is_usable, it.reserved))]
    held = [seat for each in waiting for seat in each.held]
    reserved = [seat for each in opened for seat in each.reserved]

    def might_fit(seats: Sequence[Seat]) -> bool:
        return all(
            _places(snapshot, pool, seats, own) >= sum(each is pool for each in lacking)
            for pool in pools
        )

    in_held = might_fit(held)
    is_promised = any(each.promised for each in waiting)
    # A turn that has failed has shown that the waiting gates' room alone is not enough.
    is_behind_waiting = in_held and not snapshot.memory.failed_turns
    is_behind = is_behind_waiting or (opened and might_fit(held + reserved))
    ahead = len(waiting) + len(opened) if is_behind else 0
    room = total(seat.pool.requests for seat in (*filter(is_usable, held), *own))
    return Rivalry(ahead, in_held and not is_promised, room)


def note_room(memory: Memory, room: Amounts) -> None:
    """Turns that have failed say nothing about more room than there has been so far."""
    if memory.turn_since is None and excess(room, memory.most_room):
        memory.most_room = largest([room, memory.most_room])
        memory.failed_turns, memory.next_bid = 0, 0


def contend(
    snapshot: Snapshot, memory: Memory, entry: Entry, now: float, *, bids: bool, is_refused: bool
) -> float:
    """Bid for the turn, take it or give it up, in `memory` and `entry`. Returns when to go on."""
    if memory.turn_since is not None:
        memory.refused_since = (memory.refused_since or now) if is_refused else None
        end = memory.turn_since + _TURN_SECONDS
        if memory.refused_since:
            end = min(end, memory.refused_since + _REFUSAL_SECONDS)
        if now < end:
            entry.has_turn = True
            return end
        pause = min(_FIRST_BACKOFF_SECONDS * 2**memory.failed_turns, _LAST_BACKOFF_SECONDS)
        memory.failed_turns, memory.next_bid = min(memory.failed_turns + 1, 16), now + pause
        memory.turn_since = memory.refused_since = None
        return now
    if not bids or now < memory.next_bid:
        memory.bid_since = None
        return memory.next_bid if bids else math.inf
    entry.bids, memory.bid_since = True, memory.bid_since or now
    if now < memory.bid_since + _BID_SECONDS:
        return memory.bid_since + _BID_SECONDS
    if any(it.has_turn or it.seniority < entry.seniority for it in snapshot.others(Topic.TURN)):
        return math.inf
    entry.has_turn, memory.turn_since, memory.bid_since = True, now, None
    return now


def _places(snapshot: Snapshot, pool: Pool, freed: Iterable[Seat], own: Iterable[Seat]) -> int:
    """The most of the pool's pods that could fit in that room.

    It rounds up on each node, since a node may have some room of its own to add.
    """
    places, mine = 0, _by_node(own)
    for name, sizes in _by_node(freed).items():
        node = snapshot.named(NODES, name)
        if node is None or not admits(node, pool):
            continue
        room, whole, taken = total(sizes), allocatable(node), total(mine[name])
        needs = [(each, amount) for each, amount in pool.requests.items() if amount]
        gained = (math.ceil(room.get(each, 0) / amount) for each, amount in needs)
        left = ((whole.get(each, 0) - taken.get(each, 0)) // amount for each, amount in needs)
        # A pod also leaves a pod slot and its host ports.
        places += max(0, min([max([len(sizes), *gained]), *left]))
    return places


def _by_node(seats: Iterable[Seat]) -> defaultdict[str, list[Amounts]]:
    sizes = defaultdict(list)
    for seat in seats:
        sizes[seat.node].append(seat.pool.requests)
    return sizes
