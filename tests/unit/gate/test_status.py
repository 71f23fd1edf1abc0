from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.gate.status import describe, facts_of, not_acted_on, phase_of, reopen
from seatrial.model.gate import (
    CompanionRecord,
    DatabaseRecord,
    GateStatus,
    Health,
    Span,
    StepRecord,
    StepState,
)
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import now
from seatrial.model.verdict import error
from tests.support.conditions import violations
from tests.support.gates import config_step, gate, manifest, stateful_set
from tests.support.snapshots import gate_of

GATE = gate_of(gate("shop", bootstrap=[config_step("one")]))
FAILURE = error("Code", "subject", "message", "remedy")


def facts(*, waited=None, started=None, health=None, step=None):
    """A stage is None before it begins, and then "running", "done" or "failed"."""
    status = GateStatus(observed_generation=1)
    for name, state in (("WaitingForNodes", waited), ("Creating", started)):
        if state:
            status.stages.append(Span(name=name, started_at=now()))
            status.stages[-1].finished_at = now() if state == "done" else None
            status.stages[-1].failure = FAILURE if state == "failed" else None
    if health:
        record = {**dict(GATE.database.record), "uid": "uid"}
        status.database = DatabaseRecord(**record, health=health)
    if step:
        resource = GATE.steps[StepStage.BOOTSTRAP, "one"].record
        status.steps = [
            StepRecord(
                name="one", stage="bootstrap", started_at=now(), state=step, resource=resource
            )
        ]
        status.steps[0].failure = FAILURE if step in ("Failed", "Unknown") else None
    return status


UP = {"waited": "done", "started": "done"}


@pytest.mark.parametrize(
    ("given", "phase"),
    [
        ({}, "Pending"),
        ({"waited": "running"}, "WaitingForNodes"),
        ({"waited": "failed"}, "Failed"),
        ({"waited": "done", "started": "running", "health": "Progressing"}, "Creating"),
        ({"waited": "done", "started": "running", "health": "Failed"}, "Failed"),
        ({**UP, "health": "Ready"}, "Bootstrapping"),
        ({**UP, "health": "Ready", "step": "Retrying"}, "Bootstrapping"),
        ({**UP, "health": "Ready", "step": "Unknown"}, "Failed"),
        ({**UP, "health": "Ready", "step": "Succeeded"}, "Ready"),
        ({**UP, "health": "Updating", "step": "Succeeded"}, "Updating"),
        ({**UP, "health": "Unknown", "step": "Succeeded"}, "Degraded"),
        ({**UP, "health": "Deleted", "step": "Succeeded"}, "Failed"),
    ],
)
def test_the_phase_follows_from_the_facts(given, phase):
    assert phase_of(GATE, facts(**given)) == phase


STAGE = st.sampled_from([None, "running", "done", "failed"])


@given(STAGE, STAGE, st.sampled_from([None, *Health]), st.sampled_from([None, *StepState]))
def test_ready_needs_a_healthy_database_and_every_step(waited, started, health, step):
    status = facts(waited=waited, started=started, health=health, step=step)

    describe(GATE, status, "Summary.", [], now())

    assert violations({"metadata": {"generation": 1}, "status": status.to_json()}) == []
    assert status.holds("Ready") == (
        (started, health) == ("done", "Ready")
        and step in ("Succeeded", "Skipped")
        and waited in (None, "done")
    )


@pytest.mark.parametrize(
    ("given", "generation", "trigger", "phase"),
    [
        ({"waited": "failed"}, 1, None, "Failed"),
        ({"waited": "failed"}, 1, "old", "Failed"),
        ({"waited": "failed"}, 2, "old", "Pending"),
        ({"waited": "failed"}, 1, "new", "Pending"),
        ({**UP, "health": "Ready", "step": "Failed"}, 2, "old", "Failed"),
        ({**UP, "health": "Ready", "step": "Failed"}, 1, "new", "Bootstrapping"),
        ({**UP, "health": "Ready", "step": "Succeeded"}, 1, "new", "Ready"),
    ],
)
def test_any_edit_retries_a_wait_but_not_an_unchanged_step(given, generation, trigger, phase):
    status = facts(**given)
    status.trigger = "old"

    reopen(replace(GATE, generation=generation, trigger=trigger), status)

    assert (phase_of(GATE, status), status.answers(trigger)) == (phase, True)


def test_a_rerun_does_not_reopen_a_step_that_has_left_the_spec():
    status = facts(**UP, health="Ready", step="Unknown")

    reopen(gate_of(trigger="new"), status)

    assert phase_of(GATE, status) == "Failed"


@pytest.mark.parametrize(("policy", "found"), [("Retain", ["TeardownUnused"]), ("Delete", [])])
@pytest.mark.parametrize(
    "asked",
    [
        {"teardown": [config_step("bye")]},
        {"beforeDelete": [config_step("bye")]},
        {"deleteClaims": True},
    ],
)
def test_what_a_deletion_will_not_do_is_named_from_the_start(policy, found, asked):
    written = gate("shop", deletionPolicy=policy, **asked)
    findings = not_acted_on(gate_of(written), facts())

    assert [each.code for each in findings] == found


def test_an_edit_of_a_step_is_named_only_once_it_comes_too_late():
    edited = gate_of(gate("shop", bootstrap=[config_step("one", {"a": "b"})]))

    def named(subject, **given):
        return [each.code for each in not_acted_on(subject, facts(**given))]

    assert named(edited, step="Succeeded") == named(edited, step="Skipped") == ["StepChanged"]
    assert named(edited, waited="running") == []
    assert named(GATE, step="Succeeded") == []


@pytest.mark.parametrize(
    "edit",
    [{"template": stateful_set(2)}, {"database": {"companions": [config_step("a")["resource"]]}}],
)
def test_a_gate_is_not_ready_while_an_edit_is_yet_to_be_applied(edit):
    edited = gate_of(gate("shop", **edit))

    assert phase_of(edited, facts(**UP, health="Ready")) == "Updating"


@pytest.mark.parametrize(("generation", "is_new"), [(1, False), (2, True)])
def test_an_upgrade_does_not_take_an_old_edit_of_a_failed_step_for_a_new_one(generation, is_new):
    edited = gate_of(
        gate("shop", bootstrap=[config_step("one", {"a": "b"})]), generation=generation
    )
    status = facts(**UP, health="Ready", step="Failed")
    reopen(edited, status)
    assert (status.steps[0].revision != edited.revisions[StepStage.BOOTSTRAP, "one"]) is is_new


def test_a_secrets_digests_are_forgotten_once_it_has_left_the_spec():
    secret = manifest("v1", "Secret", "login", stringData={"password": "guessable"})
    before, status = gate_of(gate("shop", database={"companions": [secret]})), facts()
    record = CompanionRecord(**dict(before.companions[0].record), content="digest")
    status.companions = [record]
    reopen(before, status)
    assert all([record.digest, record.content])
    reopen(GATE, status)
    assert not any([record.digest, record.content])


def test_a_failed_secrets_revision_is_forgotten_once_it_has_left_the_spec():
    secret = manifest("v1", "Secret", "login", stringData={"password": "guessable"})
    before = gate_of(gate("shop", bootstrap=[{"name": "one", "resource": secret}]))
    status = facts(step="Failed")
    status.steps[0].resource = before.steps[StepStage.BOOTSTRAP, "one"].record
    reopen(before, status)
    assert status.steps[0].revision
    reopen(gate_of(gate("shop")), status)
    assert not status.steps[0].revision


def test_a_new_summary_can_wait_to_be_stored_and_a_new_fact_cannot():
    status = facts(waited="running")
    describe(GATE, status, "0 of 3 placed.", [], now())
    later = status.model_copy(deep=True)
    describe(GATE, later, "1 of 3 placed.", [], now())
    assert facts_of(later) == facts_of(status)
    later.holds_room = True
    assert facts_of(later) != facts_of(status)
