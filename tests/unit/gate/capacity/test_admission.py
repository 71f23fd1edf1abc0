import math

import pytest

from seatrial.gate.capacity.admission import Rivalry, contend, rivalry_for
from seatrial.gate.capacity.board import Seat
from seatrial.gate.reconcile.capacity import stop_waiting
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.snapshot import Memory
from tests.support.snapshots import NOW, entry, node, pool, snapshot_of

NODES = [node("a", labels={"group": "db"}), node("b")]
OURS = pool("2", placement={"nodeSelector": {"group": "db"}})


@pytest.mark.parametrize(
    ("other", "lacking", "expected"),
    [
        pytest.param({"held": [Seat("a", pool("2"))]}, 1, Rivalry(1, True), id="a waiting gate"),
        pytest.param({"held": [Seat("a", pool("1"))]}, 1, Rivalry(1, True), id="rounded up"),
        pytest.param({"held": [Seat("a", pool("2"))]}, 2, Rivalry(), id="too little"),
        pytest.param({"held": [Seat("b", pool("2"))]}, 1, Rivalry(), id="another group"),
        pytest.param({"reserved": [Seat("a", pool("2"))]}, 1, Rivalry(1), id="an opened gate"),
        pytest.param(
            {"held": [Seat("a", pool("2"))], "promised": True}, 1, Rivalry(1), id="promised nodes"
        ),
    ],
)
def test_a_gate_is_behind_only_gates_whose_room_might_complete_it(other, lacking, expected):
    snapshot = snapshot_of(*NODES, others=[entry(**other)])
    assert rivalry_for(snapshot, [OURS] * lacking, []) == expected


@pytest.mark.parametrize(
    ("other", "has_turn"),
    [(entry(-1, bids=True), True), (entry(1, bids=True), False), (entry(-1, has_turn=True), False)],
    ids=["a younger bidder", "an older bidder", "a turn under way"],
)
def test_the_oldest_bidder_gets_the_turn_once_it_is_free(other, has_turn):
    snapshot, memory, own = snapshot_of(others=[other]), Memory(), entry()
    decided_at = contend(snapshot, memory, own, NOW, bids=True, is_refused=True)
    assert (own.bids, own.has_turn) == (True, False)
    contend(snapshot, memory, own, decided_at, bids=True, is_refused=True)
    assert own.has_turn is has_turn


@pytest.mark.parametrize(("failed", "pause"), [(0, 4), (1, 8), (16, 960)])
def test_a_gate_that_is_refused_in_its_turn_gives_it_up_and_backs_off(failed, pause):
    snapshot, memory = snapshot_of(), Memory(turn_since=NOW, failed_turns=failed)

    def look(at, bids=True):
        own = entry()
        return contend(snapshot, memory, own, at, bids=bids, is_refused=True), own.has_turn

    assert look(NOW) == (NOW + 2, True)
    assert look(NOW + 2) == (NOW + 2, False)
    assert look(NOW + 2) == (NOW + 2 + pause, False)
    assert look(NOW + 3, bids=False) == (math.inf, False)


def test_a_turn_that_failed_in_an_earlier_wait_does_not_count_in_the_next():
    scope = Scope(snapshot_of(memory=Memory(failed_turns=9, next_bid=NOW + 960)), NOW)
    stop_waiting(scope)
    later = snapshot_of(*NODES, others=[entry(held=[Seat("a", OURS)])], memory=scope.memory)
    assert rivalry_for(later, [OURS], []) == Rivalry(1, True)
    assert contend(later, scope.memory, entry(), NOW, bids=True, is_refused=True) < NOW + 1
