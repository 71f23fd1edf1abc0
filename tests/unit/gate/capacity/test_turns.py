"""Real turns and reservations, before a stand-in scheduler and by a clock that the test moves."""

from datetime import UTC, datetime
from fractions import Fraction
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.gate.capacity import autoscalers, turns
from seatrial.gate.capacity.line import Line, Ticket
from seatrial.gate.capacity.placeholders import PLACEHOLDER
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.reservation import Reservation
from seatrial.gate.capacity.rivals import State
from seatrial.gate.capacity.territory import Territory
from seatrial.kube.mirror import Change
from seatrial.kube.objects import uid_of

START = 1_000_000_000


class OneNode:
    """Answers each pod after `delay`, in the order of their creation."""

    def __init__(self, cpus, delay=0):
        self.cpus, self.delay, self.now = cpus, delay, START
        self.created, self.watched = 0, True
        self._pods = {}

    def reservation(self, name, sizes):
        async def create(_, pod):
            self.created += 1
            pod = {**pod, "metadata": {**pod["metadata"], "uid": str(self.created)}}
            pod["spec"] = {**pod["spec"]}
            self._pods[uid_of(pod)] = pod, self.now + self.delay, reservation
            return pod

        async def delete(_, pod):
            del self._pods[uid_of(pod)]
            if self.watched:
                reservation.note(Change("DELETED", pod, 0))

        owner = SimpleNamespace(uid=name, namespace="shop", name=f"{name}-{{}}".format)
        owner.owns, owner.create, owner.runner = bool, create, SimpleNamespace(delete=delete)
        cluster = SimpleNamespace(image="image", pull_secrets=[])
        reservation = Reservation(SimpleNamespace(owner=owner, cluster=cluster))
        reservation.want([Pool(str(n), 1, {"cpu": Fraction(it)}) for n, it in enumerate(sizes)])
        return reservation

    def tick(self):
        self.now += 1
        placed = (pod for pod, *_ in self._pods.values() if "nodeName" in pod["spec"])
        free = self.cpus - sum(map(cpus_of, placed))
        for pod, due, reservation in self._pods.values():
            if due <= self.now and "nodeName" not in pod["spec"]:
                if fits := cpus_of(pod) <= free:
                    pod["spec"]["nodeName"], free = "node", free - cpus_of(pod)
                pod["status"] = {"conditions": [{"type": "PodScheduled", "status": str(fits)}]}
                reservation.note(Change("MODIFIED", pod, 0))


def cpus_of(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])


def no_flaw(*_):
    return None


@pytest.fixture
def race(monkeypatch):
    """Runs gates with pods of those sizes, oldest first. Returns the first that opens, if any."""

    async def run(node, gates, seconds, each_second=lambda: None):
        monkeypatch.setattr(turns, "time", SimpleNamespace(time=lambda: node.now))
        line, rivals = Line(), []
        for age, sizes in enumerate(gates):
            ticket, reservation = (
                Ticket(line=line, seniority=(age, "", "")),
                node.reservation(f"g{age}", sizes),
            )
            ticket.join(Territory.of([Pool("any", 1)]))
            its_turns = turns.Turns(ticket, reservation, SimpleNamespace(promised_until=0))
            rivals.append((age, ticket, reservation, its_turns))
        for _ in range(seconds):
            for age, ticket, reservation, its_turns in rivals:
                if await its_turns.obey():
                    await reservation.keep_placeholders(no_flaw)
                placed = len(reservation.pods(PLACEHOLDER)) - len(reservation.pending)
                its_turns.report(fits=placed == len(gates[age]))
                if ticket.state is State.HANDING_OVER:
                    return age
            each_second()
            node.tick()
        return None

    return run


@pytest.mark.parametrize("delay", [0, 9, 11, 50])
async def test_a_gate_that_fits_opens_however_slow_the_scheduler_is(race, delay):
    assert await race(OneNode(10, delay), [[99], [1, 1, 1]], 900) == 1


@pytest.mark.parametrize("middle", [[8, 8, 8, 8], [8, 2, 2, 2]], ids=["like", "unlike"])
async def test_rivals_that_cannot_fit_come_to_rest(race, middle):
    node = OneNode(8)

    assert await race(node, [[99], middle, [4, 99]], 55) is None

    rounds = node.created / (2 * 7)  # each pod is created for a try, and to stand
    assert rounds <= 2


async def test_room_that_comes_to_rivals_at_rest_is_taken_at_once(race):
    node = OneNode(8)

    def grow():
        node.cpus = 14 if node.now >= START + 40 else 8

    assert await race(node, [[99], [8, 2, 2, 2], [4, 99]], 50, grow) == 1


async def test_placeholders_that_came_and_went_unseen_are_created_again():
    node = OneNode(0)
    node.watched = False
    reservation = node.reservation("gate", [1, 1])
    await reservation.keep_placeholders(no_flaw)
    (old, _) = reservation.pods(PLACEHOLDER)
    await reservation.withdraw()

    await reservation.keep_placeholders(no_flaw)
    for late in ("ADDED", "DELETED"):
        reservation.note(Change(late, old, 0))

    assert sorted(map(uid_of, reservation.pods(PLACEHOLDER))) == ["3", "4"]


@pytest.mark.parametrize(("age", "left"), [(0, 900), (600, 300), (86_400, -85_500), (-600, 900)])
async def test_a_promise_of_nodes_lasts_from_when_it_was_made(monkeypatch, age, left):
    monkeypatch.setattr(autoscalers, "time", SimpleNamespace(time=lambda: START))
    heard, watcher = autoscalers.Autoscalers(Mock(**{"name.return_value": "g-"})), AsyncMock()
    await heard.listen(watcher)
    event = {
        "involvedObject": {"name": "g-0", "uid": "0"},
        "source": {"component": "cluster-autoscaler"},
        "reason": "TriggeredScaleUp",
        "lastTimestamp": f"{datetime.fromtimestamp(START - age, UTC):%FT%TZ}",
    }

    watcher.objects.call_args.args[1](Change("ADDED", event, 0))

    assert heard.promised_until == START + left
