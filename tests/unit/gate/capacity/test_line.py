from functools import partial
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.gate.capacity.line import Line, Ticket
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.rivals import Order, State
from seatrial.gate.capacity.territory import Territory
from seatrial.model.gate import MAX_AHEAD
from tests.support.gates import REQUIRED


def territory(*terms, quota=None, **selector):
    def term(rules):
        return {"matchExpressions": [{"key": "group", **each} for each in rules]}

    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(map(term, terms))}}}
    return Territory.of(
        [Pool("p", 1, placement={"nodeSelector": selector, "affinity": affinity})], quota
    )


def among(*values, operator="In"):
    return [{"operator": operator, "values": list(values)}]


@pytest.mark.parametrize(
    ("one", "other", "compete"),
    [
        (territory(), territory(group="a"), True),
        (territory(group="a"), territory(group="b"), False),
        (territory(group="a"), territory(zone="b"), True),
        (territory(group="a"), territory(among("b", "c")), False),
        (territory(group="a"), territory(among("b"), among("a")), True),
        (territory(group="a"), territory(among("b", operator="NotIn")), True),
        (territory(group="a", quota="shop"), territory(group="b", quota="shop"), True),
        (territory(group="a", quota="shop"), territory(group="b", quota="bank"), False),
    ],
)
def test_gates_compete_unless_no_node_could_serve_both(one, other, compete):
    assert one.overlaps(other) is other.overlaps(one) is compete


def joined(line, age, where=None):
    ticket = Ticket(line=line, seniority=(age, "shop", "gate"))
    ticket.join(where or territory())
    return ticket


def orders(*tickets):
    return [each.order.name for each in tickets]


def test_a_round_goes_oldest_first_and_ends_with_all_standing():
    line = Line()
    young = joined(line, 2)
    young.report(in_the_way=True)
    old = joined(line, 1)
    assert orders(old, young) == ["WAIT", "WITHDRAW"]

    young.report(in_the_way=False)
    assert orders(old, young) == ["TRY", "WITHDRAW"]
    old.report(state=State.REFUSED)
    assert orders(old, young) == ["YIELD", "TRY"]
    young.report(state=State.REFUSED)
    assert orders(old, young) == ["STAND", "STAND"]
    young.start_round()
    assert orders(old, young) == ["TRY", "WITHDRAW"]


def test_a_hand_over_is_not_interrupted_by_an_older_gate():
    line = Line()
    young = joined(line, 2)
    young.report(state=State.HANDING_OVER)

    old = joined(line, 1)

    assert orders(old, young) == ["YIELD", "TRY"]
    young.leave()
    assert orders(old) == ["TRY"]


def test_after_a_hand_over_the_oldest_tries_again():
    line = Line()
    old, middle, young = (joined(line, age) for age in range(3))
    old.report(state=State.REFUSED)
    middle.report(state=State.HANDING_OVER)

    middle.leave()

    assert orders(old, young) == ["TRY", "WITHDRAW"]


def test_a_hand_over_wakes_only_the_next_in_line():
    line, woken, moved = Line(), [], []
    first, *others = (joined(line, age) for age in range(4))
    for index, ticket in enumerate(others):
        ticket.wake, ticket.moved = partial(woken.append, index), partial(moved.append, index)

    first.leave()

    assert (woken, moved) == ([0], [1, 2])


def test_gates_part_when_all_that_they_had_in_common_has_left():
    line = Line()
    a, b = joined(line, 1, territory(group="a")), joined(line, 2, territory(group="b"))
    assert orders(a, b) == ["TRY", "TRY"]

    anywhere = joined(line, 3)
    assert (orders(a, b), b.ahead) == (["TRY", "WITHDRAW"], 1)
    anywhere.leave()
    assert (orders(a, b), b.ahead) == (["TRY", "TRY"], 0)


@pytest.mark.parametrize(
    ("age", "has_pods", "order"), [(1, False, "WAIT"), (3, False, "TRY"), (3, True, "WAIT")]
)
async def test_a_gate_that_is_still_being_checked_keeps_its_place(age, has_pods, order):
    line = Line()
    with Ticket(line=line, seniority=(age, "shop", "slow")).issued(
        expected=True, has_pods=has_pods
    ):
        quick = joined(line, 2)
        assert orders(quick) == [order]
    assert orders(quick) == ["TRY"]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=7), st.integers(0, 12), st.randoms())
def test_whatever_the_timing_gates_are_admitted_whole_and_oldest_first(sizes, room, random):
    """Each gate does as it is told, at its own pace, before a scheduler with that much room."""
    line, held, admitted = Line(), [0] * len(sizes), []
    waiting = {index: joined(line, index) for index in random.sample(range(len(sizes)), len(sizes))}

    while any(each.order is not Order.STAND for each in waiting.values()):
        index = random.choice(sorted(waiting))
        ticket = waiting[index]
        if ticket.state is State.HANDING_OVER:
            admitted.append(index)
            waiting.pop(index).leave()
        elif ticket.order is Order.TRY:
            held[index] = min(sizes[index], room - sum(held))
            fits = held[index] == sizes[index]
            ticket.report(in_the_way=True, state=State.HANDING_OVER if fits else State.REFUSED)
        elif ticket.order in (Order.WITHDRAW, Order.YIELD):
            held[index] = 0
            ticket.report(in_the_way=False)

    expected = []
    for index, size in enumerate(sizes):
        if size <= room:
            expected.append(index)
            room -= size
    assert admitted == expected


def groups_among(tickets):
    tickets = list(tickets)
    while tickets:
        group = [tickets.pop()]
        for member in group:
            group += [each for each in tickets if each.territory.overlaps(member.territory)]
            tickets = [each for each in tickets if each not in group]
        yield sorted(group, key=lambda each: each.seniority)


def order_by_the_rules(ticket, group, expected):
    handing_over = [each for each in group if each.state is State.HANDING_OVER]
    first, *_ = *handing_over, *(each for each in group if each.state is State.UNTRIED), None
    if first is None:
        return Order.STAND
    if ticket in handing_over:
        return Order.TRY
    if ticket is not first:
        return Order.YIELD if ticket.seniority < first.seniority else Order.WITHDRAW
    blocked = any(each.in_the_way for each in group if each is not first)
    early = any(each.seniority <= first.seniority for each in expected)
    return Order.WAIT if blocked or early else Order.TRY


def act_at_random(random, tickets, expected):
    ticket, act = random.choice(tickets), random.randrange(12)
    if ticket.territory is None and act < 2:
        ticket.line.expect(ticket, first=False)
        expected.add(ticket)
    elif ticket.territory is None or act == 0:
        ticket.join(territory(group=random.choice("aab")))
        expected.discard(ticket)
    elif act == 1:
        ticket.join(territory())
    elif act < 5:  # those that hold two groups together leave first
        next((each for each in tickets if each.territory == territory()), ticket).leave()
    elif act == 5:
        ticket.start_round()
    elif act == 6:
        ticket.report(state=random.choice(list(State)), in_the_way=random.random() < 0.3)
    else:  # a round goes on, so that the turn reaches the back of the line
        for each in tickets[: random.randrange(2 * len(tickets))]:
            if each.territory and each.order in (Order.TRY, Order.WAIT):
                each.report(state=State.REFUSED, in_the_way=False)


@pytest.mark.parametrize("seed", range(4))
def test_orders_that_are_kept_up_step_by_step_are_those_of_the_rules(seed):
    random, line, expected = Random(seed), Line(), set()
    tickets = [Ticket(line=line, seniority=(age, "", "")) for age in range(2 * MAX_AHEAD)]

    for _ in range(400):
        act_at_random(random, tickets, expected)

        for group in groups_among(each for each in tickets if each.territory):
            for index, ticket in enumerate(group):
                assert ticket.order is order_by_the_rules(ticket, group, expected)
                assert (ticket.ahead, ticket.rivals) == (min(index, MAX_AHEAD), len(group) - 1)
