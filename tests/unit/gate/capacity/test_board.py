from unittest.mock import Mock

import pytest

from seatrial.gate.capacity.board import Board, Seat, Topic
from tests.support.snapshots import entry, pool

SEATS = [Seat("a", pool())]


@pytest.mark.parametrize(
    ("fields", "topics"),
    [
        ({"stuck": True, "promised": True}, set()),
        ({"held": SEATS}, {Topic.HELD}),
        ({"reserved": SEATS, "lacks_pods": True}, {Topic.RESERVED, Topic.LACKING}),
        ({"bids": True}, {Topic.TURN}),
        ({"has_turn": True}, {Topic.TURN}),
        ({"quota": [pool()]}, {(Topic.QUOTA, "other")}),
        ({"adopted": "uid"}, {(Topic.ADOPTED, "uid")}),
    ],
)
def test_an_entry_is_shown_on_its_topics_to_every_gate_but_its_own(fields, topics):
    board, posted = Board(), entry(**fields)
    board.post("one", posted)
    assert posted.topics == topics
    for topic in topics:
        assert (board.others("two", topic), board.others("one", topic)) == ([posted], [])


@pytest.mark.parametrize(
    ("uid", "after", "wakes"),
    [
        pytest.param("one", entry(held=SEATS), False, id="the same again"),
        pytest.param("one", entry(held=SEATS * 2), True, id="a change"),
        pytest.param("one", entry(reserved=SEATS), True, id="it leaves the topic"),
        pytest.param("one", None, True, id="it goes"),
        pytest.param("three", entry(reserved=SEATS), False, id="another topic"),
        pytest.param("two", entry(held=SEATS), False, id="its own entry"),
    ],
)
def test_a_gate_is_woken_by_other_gates_changes_on_its_topic(uid, after, wakes):
    board, wake = Board(), Mock()
    board.post("one", entry(held=SEATS))
    with board.subscribed("two", Topic.HELD, wake):
        board.post(uid, after)
    assert wake.called is wakes


def test_nothing_is_kept_of_gates_that_have_gone():
    board = Board()
    with board.subscribed("two", Topic.HELD, Mock()):
        board.post("one", entry(held=SEATS, quota=[pool()]))
        board.post("one", None)
    assert not any(vars(board).values())
