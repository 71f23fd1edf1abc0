"""What a gate tells its user: in the summary, in remedies and in the debug log."""

import asyncio
import logging
from datetime import datetime, timedelta

from seatrial.kube.errors import Refused
from tests.support.gate_world import config_step, database, model_world


def ttl_sentence(gate, **ttl):
    end = datetime.fromisoformat(gate["metadata"]["creationTimestamp"]) + timedelta(**ttl)
    return f" The ttl ends at {end:%Y-%m-%dT%H:%M:%SZ}."


def test_the_summary_says_when_the_ttl_ends_until_it_has():
    with model_world(1) as world:
        gate = world.add_gate(database("db", pods=1), deletionPolicy="Delete", ttl="1h")
        world.run_until(world.ready)
        assert world.status("db")["summary"].endswith(ttl_sentence(gate, hours=1))

        world.edit("db", {"ttl": "2m"})
        world.run(2)
        assert world.status("db")["summary"].endswith(ttl_sentence(gate, minutes=2))

        world.run_until(lambda: world.phases() == {"db": "Expired"})
        assert "ends at" not in world.status("db")["summary"]


def test_a_blocked_gate_also_says_when_its_ttl_ends():
    with model_world(1) as world:
        twice = [config_step("seed"), config_step("seed") | {"name": "again"}]
        gate = world.add_gate(database("db"), bootstrap=twice, deletionPolicy="Delete", ttl="1h")
        world.run_until(lambda: "DuplicateObject" in world.codes("db"))

        status = world.status("db")
        assert status["summary"].endswith(ttl_sentence(gate, hours=1))
        assert "ttl" not in status["findings"][0]["remedy"]


def test_a_remedy_gives_the_command_that_retries():
    with model_world() as world:
        world.add_gate(database("db"), namespace="shop", capacity={"timeout": "10s"})
        world.run_until(lambda: "CapacityTimeout" in world.codes("db"))

        assert "`seatrial rerun -n shop gdc/db`" in world.status("db")["findings"][0]["remedy"]


def test_each_decision_is_logged_without_the_values_of_a_manifest(caplog):
    caplog.set_level(logging.DEBUG, "seatrial.gate")
    step, refused = config_step("seed"), []
    step["resource"]["data"] = {"password": "hunter2"}

    def refuse_the_step_once(method, plural, body, land):
        if plural == "configmaps" and not refused:
            refused.append(body)
            raise Refused("hunter2 is too weak")
        return land()

    with model_world(1) as world:
        world.network.around_write = refuse_the_step_once
        world.add_gate(database("db", pods=1), bootstrap=[step])
        world.run_until(world.ready)
        world.run(10)
        lines = caplog.messages

    assert any("Actions: Create StatefulSet/db. Next reconcile: after the" in it for it in lines)
    assert any(
        it.startswith("Creating: StatefulSet/db is not") and ", or in " in it for it in lines
    )
    assert "CreateOnce ConfigMap/seed failed with Blocked" in lines
    assert lines[-1].startswith("Ready: StatefulSet/db is ready")
    assert lines[-1].endswith("Actions: none. Next reconcile: on a change.")
    assert "hunter2" not in caplog.text


def test_a_bug_in_an_action_is_logged_if_the_loop_is_being_cancelled(caplog, monkeypatch):
    started = []

    async def fail_slowly(action, _):
        started.append(action)
        await asyncio.sleep(2)
        raise ZeroDivisionError

    monkeypatch.setattr("seatrial.gate.actions.Create.run", fail_slowly)
    with model_world(1) as world:
        world.add_gate(database("db", pods=1))
        world.run_until(lambda: started)
        world.delete("db")
        world.run_until(lambda: not world.phases())

    assert [each.exc_info[0] for each in caplog.records if each.exc_info] == [ZeroDivisionError]
