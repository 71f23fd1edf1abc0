"""Crashes, lost requests, lost replies and broken watches, in the model world."""

import asyncio
from itertools import count

import pytest

from seatrial.kube.errors import Refused, Unavailable
from tests.support.gate_world import DONE, config_step, database, job_step, model_world

KILLED = asyncio.CancelledError


def strike(world, is_target, fault, *, lands, then=lambda _: None):
    """The first such write meets the fault. `then` plays the controller of each one's object."""
    struck = []

    def around(method, plural, body, land):
        if not is_target(method, plural):
            return land()
        is_first = not struck
        struck.append((method, plural))
        if lands or not is_first:
            then(reply := land())
        if not is_first or fault is None:
            return reply
        if fault is KILLED:
            world.kill()
        raise fault

    world.network.around_write = around
    return struck


def run_through_restart(world, struck, fault, meanwhile=lambda: None):
    world.run_until(lambda: struck or world.ready())
    if struck and fault is KILLED:
        world.run(1)
        meanwhile()
        world.start()


@pytest.mark.parametrize("lands", [False, True], ids=["before", "after"])
def test_the_operator_may_be_killed_at_any_write(lands):
    for nth in count():
        with model_world(1) as world:
            writes = count()
            struck = strike(world, lambda *_, n=nth, w=writes: next(w) == n, KILLED, lands=lands)
            steps = {"provision": [config_step("nodes")], "bootstrap": [job_step("restore")]}
            world.add_gate(database("db", pods=1, gap=1), deletionPolicy="Delete", **steps)
            run_through_restart(world, struck, KILLED)
            world.run_until(world.ready, 20)
            world.run(1)

            made = {key: n for key, n in world.store.created.items() if key[0] != "Pod"}
            assert (set(made.values()), world.pods(), world.codes("db")) == ({1}, [], set()), nth
            assert world.unschedulable() == []
        if not struck:
            break
    assert nth > 15


@pytest.mark.parametrize("moment", [0.1, 0.15, 3])
def test_a_restart_among_competitors_opens_no_gate_on_anothers_capacity(moment):
    with model_world(2, 2) as world:
        for n in range(3):
            world.add_gate(database(f"db{n}", pods=2))
        world.run(moment)
        world.kill()
        world.run(2)
        world.start()
        world.run(30)

        assert (len(world.ready()), world.unschedulable()) == (2, [])
        assert world.pods("reservation", "holder") == []


def try_step(world, step, fault, *, lands, then=lambda _: None, meanwhile=lambda: None):
    """The step's state in the end, and how often its object was created."""
    kind = step["resource"]["kind"]
    creation = ("POST", f"{kind.lower()}s")
    struck = strike(world, lambda *write: write == creation, fault, lands=lands, then=then)
    world.add_gate(database("db", pods=1, gap=1), provision=[step])
    run_through_restart(world, struck, fault, meanwhile)
    world.run(30)
    (record,) = world.status("db")["steps"]
    return record["state"], world.store.created[kind, "db", "restore"]


def controller(world, *, finishes, goes):
    def play(obj):
        if finishes:
            world.store.patch(obj, {"data": {"done": ""}})
        if goes:
            world.store.delete(obj)

    return play


@pytest.mark.parametrize(
    ("fault", "lands", "finishes", "goes", "state"),
    [
        (None, True, True, True, "Succeeded"),
        (Refused("a webhook says no"), False, True, False, "Succeeded"),
        (Unavailable("500"), False, True, False, "Succeeded"),
        (Unavailable("no answer"), True, True, False, "Succeeded"),
        (Unavailable("no answer"), True, True, True, "Succeeded"),
        (Unavailable("no answer"), True, False, True, "Unknown"),
        (KILLED, False, True, False, "Succeeded"),
        (KILLED, True, True, False, "Succeeded"),
        (KILLED, True, True, True, "Succeeded"),
        (KILLED, True, False, True, "Unknown"),
    ],
)
def test_it_finds_out_what_became_of_a_steps_creation(fault, lands, finishes, goes, state):
    with model_world(1) as world:
        step, then = (
            config_step("restore", readyWhen=DONE),
            controller(world, finishes=finishes, goes=goes),
        )

        assert try_step(world, step, fault, lands=lands, then=then) == (state, 1)


WIDGET = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "restore"}}


@pytest.mark.parametrize(
    ("step", "outcome"),
    [
        (config_step("restore"), ("Succeeded", 1)),
        (config_step("restore", readyWhen=DONE), ("Unknown", 0)),
        (job_step("restore"), ("Succeeded", 1)),
        (job_step("restore", ttlSecondsAfterFinished=0), ("Unknown", 0)),
        ({"name": "restore", "resource": WIDGET}, ("Unknown", 0)),
    ],
    ids=["has only to exist", "has a controller", "a Job", "a Job with a ttl", "has a status"],
)
def test_with_no_history_only_what_would_have_stayed_is_created(step, outcome):
    with model_world(1) as world:

        def forget():
            world.add_nodes(1)
            world.store.forgotten = world.store.version

        assert try_step(world, step, KILLED, lands=False, meanwhile=forget) == outcome


def test_an_object_that_comes_and_goes_unseen_by_its_watch_is_found():
    with model_world(1) as world:
        step, play = (
            config_step("restore", readyWhen=DONE),
            controller(world, finishes=True, goes=True),
        )

        def unseen(obj):
            world.network.break_watches()
            play(obj)
            world.loop.call_later(2, setattr, world.network, "is_watch_broken", False)

        assert try_step(world, step, None, lands=True, then=unseen) == ("Succeeded", 1)


def test_a_step_is_not_begun_from_a_spec_that_has_been_edited():
    with model_world(1) as world:
        world.add_gate(database("db", pods=1), provision=[config_step("restore")])
        world.run(0.02)
        world.edit("db", {"provision": []})
        world.run_until(world.ready)

        assert world.store.all("configmaps") == []


@pytest.mark.parametrize("lands", [False, True], ids=["request", "reply"])
@pytest.mark.parametrize(
    "write", [("POST", "pods"), ("PATCH", "pods"), ("DELETE", "pods"), ("POST", "statefulsets")]
)
def test_a_lost_request_or_reply_only_delays_the_gate(write, lands):
    with model_world(2) as world:
        struck = strike(world, lambda *each: each == write, Unavailable("no answer"), lands=lands)
        world.add_gate(database("db", pods=2))
        world.run(20)

        assert struck
        assert (world.ready(), world.pods(), world.unschedulable()) == (["db"], [], [])


@pytest.mark.parametrize(
    ("nodes", "spec", "code"),
    [
        ([], {"capacity": {"timeout": "10s"}}, "CapacityTimeout"),
        ([1], {"database": {"timeout": "10s"}}, "DatabaseTimeout"),
        ([1], {"provision": [config_step("x", readyWhen=DONE, timeout="10s")]}, "StepTimeout"),
    ],
)
def test_no_timeout_runs_out_until_a_broken_watch_is_mended(nodes, spec, code):
    with model_world(*nodes) as world:
        world.add_gate(database("db", pods=1, gap=999), **spec)
        world.run(3)
        world.network.break_watches()
        world.run(60)
        assert world.codes("db") == set()

        world.network.is_watch_broken = False
        world.run(30)
        assert world.codes("db") == {code}


def test_a_database_that_was_ready_in_time_behind_a_broken_watch_has_not_timed_out():
    with model_world(1) as world:
        world.add_gate(database("db", pods=1), database={"timeout": "10s"})
        world.run(3)
        world.network.break_watches()
        world.run(60)
        world.network.is_watch_broken = False
        world.run(30)

        assert (world.ready(), world.codes("db")) == (["db"], set())


@pytest.mark.parametrize("plural", ["pods", "statefulsets"])
def test_a_request_that_gets_no_answer_costs_the_gate_neither_its_capacity_nor_its_time(plural):
    with model_world(1) as world:
        world.add_gate(database("db", pods=2))
        world.run(5)
        began = world.status("db")["stages"][0]["startedAt"]
        struck = strike(world, lambda *it: it == ("POST", plural), Unavailable("500"), lands=False)
        world.add_nodes(1)
        world.run_until(world.ready)

        assert struck
        assert world.status("db")["stages"][0]["startedAt"] == began
        assert {n for (kind, *_), n in world.store.created.items() if kind == "Pod"} == {1}


def test_a_companion_that_is_edited_while_it_is_being_created_gets_the_edit():
    def with_settings(value):
        companion = config_step("settings")["resource"] | {"data": {"value": value}}
        return {"database": {"companions": [companion]}}

    with model_world(1) as world:
        world.add_gate(database("db", pods=1, gap=1), capacity={"reserve": "None"})
        world.run_until(world.ready)

        def edit_meanwhile(_):
            world.edit("db", with_settings("second"))

        creation = ("POST", "configmaps")
        strike(world, lambda *write: write == creation, None, lands=True, then=edit_meanwhile)
        world.edit("db", with_settings("first"))
        world.run(10)

        assert world.store.get("configmaps", "db", "settings")["data"] == {"value": "second"}
