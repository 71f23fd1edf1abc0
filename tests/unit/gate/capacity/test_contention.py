import math

import pytest

from seatrial.gate.capacity.contention import Contention, contend_for_lock, contention_for
from seatrial.gate.capacity.registry import Allocation
from seatrial.gate.reconcile.capacity import stop_waiting
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.snapshot import LocalState
from tests.support.snapshots import NOW, entry, node, pool, snapshot_of

NODES = [node("a", labels={"group": "db"}), node("b")]
OURS = pool("2", placement={"nodeSelector": {"group": "db"}})


@pytest.mark.parametrize(
    ("other", "lacking", "expected"),
    [
        pytest.param(
            {"held": [Allocation("a", pool("2"))]}, 1, Contention(1, True), id="a waiting gate"
        ),
        pytest.param(
            {"held": [Allocation("a", pool("1"))]}, 1, Contention(1, True), id="rounded up"
        ),
        pytest.param({"held": [Allocation("a", pool("2"))]}, 2, Contention(), id="too little"),
        pytest.param({"held": [Allocation("b", pool("2"))]}, 1, Contention(), id="another group"),
        pytest.param(
            {"reserved": [Allocation("a", pool("2"))]}, 1, Contention(1), id="an opened gate"
        ),
        pytest.param(
            {"held": [Allocation("a", pool("2"))], "is_scaling_up": True},
            1,
            Contention(1),
            id="promised nodes",
        ),
    ],
)
def test_a_gate_is_behind_only_gates_whose_capacity_might_complete_it(other, lacking, expected):
    snapshot = snapshot_of(*NODES, others=[entry(**other)])
    assert contention_for(snapshot, [OURS] * lacking, []) == expected


@pytest.mark.parametrize(
    ("other", "has_lock"),
    [
        (entry(-1, wants_lock=True), True),
        (entry(1, wants_lock=True), False),
        (entry(-1, has_lock=True), False),
    ],
    ids=["a younger bidder", "an older bidder", "a turn under way"],
)
def test_the_oldest_gate_that_asks_gets_the_lock_once_it_is_free(other, has_lock):
    snapshot, local_state, own = snapshot_of(others=[other]), LocalState(), entry()
    decided_at = contend_for_lock(snapshot, local_state, own, NOW, wants_lock=True, is_refused=True)
    assert (own.wants_lock, own.has_lock) == (True, False)
    contend_for_lock(snapshot, local_state, own, decided_at, wants_lock=True, is_refused=True)
    assert own.has_lock is has_lock


@pytest.mark.parametrize(("failed", "pause"), [(0, 4), (1, 8), (16, 960)])
def test_a_gate_that_is_refused_while_it_preempts_releases_the_lock_and_backs_off(failed, pause):
    snapshot, local_state = (
        snapshot_of(),
        LocalState(lock_acquired_at=NOW, failed_preemptions=failed),
    )

    def look(at, wants_lock=True):
        own = entry()
        return contend_for_lock(
            snapshot, local_state, own, at, wants_lock=wants_lock, is_refused=True
        ), own.has_lock

    assert look(NOW) == (NOW + 2, True)
    assert look(NOW + 2) == (NOW + 2, False)
    assert look(NOW + 2) == (NOW + 2 + pause, False)
    assert look(NOW + 3, wants_lock=False) == (math.inf, False)


def test_a_preemption_that_failed_in_an_earlier_wait_does_not_count_in_the_next():
    scope = Scope(
        snapshot_of(local_state=LocalState(failed_preemptions=9, next_preemption_at=NOW + 960)), NOW
    )
    stop_waiting(scope)
    later = snapshot_of(
        *NODES, others=[entry(held=[Allocation("a", OURS)])], local_state=scope.local_state
    )
    assert contention_for(later, [OURS], []) == Contention(1, True)
    assert (
        contend_for_lock(later, scope.local_state, entry(), NOW, wants_lock=True, is_refused=True)
        < NOW + 1
    )
