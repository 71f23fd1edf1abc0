import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.gate.status import describe, not_acted_on, phase_of, reopen
from seatrial.gate.templates import database_template, step_template
from seatrial.model.gate import (
    DatabaseRecord,
    GateStatus,
    Health,
    Span,
    StepRecord,
    StepState,
)
from seatrial.model.gate_spec import GateSpec, StepStage
from seatrial.model.status import now
from seatrial.model.verdict import error
from tests.support.conditions import violations
from tests.support.gates import config_step, gate, stateful_set

SPEC = GateSpec.model_validate(gate("shop", bootstrap=[config_step("one")])["spec"])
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
        record = {**dict(database_template(SPEC).record), "uid": "uid"}
        status.database = DatabaseRecord(**record, health=health)
    if step:
        resource = step_template(StepStage.BOOTSTRAP, SPEC.bootstrap[0]).record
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
    assert phase_of(SPEC, facts(**given)) == phase


STAGE = st.sampled_from([None, "running", "done", "failed"])


@given(STAGE, STAGE, st.sampled_from([None, *Health]), st.sampled_from([None, *StepState]))
def test_ready_needs_a_healthy_database_and_every_step(waited, started, health, step):
    status = facts(waited=waited, started=started, health=health, step=step)

    describe(SPEC, status, 1, "Summary.", [])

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
def test_an_edit_retries_a_wait_but_only_a_rerun_retries_a_step(given, generation, trigger, phase):
    status = facts(**given)
    status.trigger = "old"

    reopen(SPEC, status, generation, trigger)

    assert (phase_of(SPEC, status), status.answers(trigger)) == (phase, True)


def test_a_rerun_does_not_reopen_a_step_that_has_left_the_spec():
    status = facts(**UP, health="Ready", step="Unknown")

    reopen(GateSpec.model_validate(gate("shop")["spec"]), status, 1, "new")

    assert phase_of(SPEC, status) == "Failed"


@pytest.mark.parametrize(("policy", "found"), [("Retain", ["TeardownUnused"]), ("Delete", [])])
def test_teardown_steps_that_will_not_run_are_named_from_the_start(policy, found):
    written = gate("shop", teardown=[config_step("bye")], deletionPolicy=policy)

    findings = not_acted_on(GateSpec.model_validate(written["spec"]), facts())

    assert [each.code for each in findings] == found


def test_an_edit_of_a_step_is_named_only_once_it_comes_too_late():
    spec = GateSpec.model_validate(gate("shop", bootstrap=[config_step("one", {"a": "b"})])["spec"])

    def named(spec, **given):
        return [each.code for each in not_acted_on(spec, facts(**given))]

    assert named(spec, step="Succeeded") == ["StepChanged"]
    assert named(spec, waited="running") == named(spec, step="Skipped") == []
    assert named(SPEC, step="Succeeded") == []


@pytest.mark.parametrize(
    "edit",
    [{"template": stateful_set(2)}, {"database": {"companions": [config_step("a")["resource"]]}}],
)
def test_a_gate_is_not_ready_while_an_edit_is_yet_to_be_applied(edit):
    spec = GateSpec.model_validate(gate("shop", **edit)["spec"])

    assert phase_of(spec, facts(**UP, health="Ready")) == "Updating"
