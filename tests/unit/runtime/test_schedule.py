from datetime import timedelta

import pytest

from seatrial.model.attach import AttachSpec, AttachStatus
from seatrial.model.status import now
from seatrial.model.trial import RunInfo
from seatrial.model.verdict import Judgement, error, warning
from seatrial.runtime import transitions
from seatrial.runtime.schedule import GiveUp, Start, Suspend, Wait, next_action, spec_hash
from tests.support.conditions import violations

JUDGEMENTS = {
    "Passed": Judgement(None, "Fine."),
    "Failed": Judgement(None, "Slow.", findings=[error("A", "b", "c", "d")]),
    "Inconclusive": Judgement(None, "", unmeasured=[warning("A", "b", "c", "d")]),
}


def begin(status, number=1, attempt=1, **spec):
    digest = spec_hash(AttachSpec(**spec))
    run = RunInfo(
        number=number,
        attempt=attempt,
        started_at=now(),
        trigger="a",
        generation=1,
        spec_hash=digest,
    )
    transitions.begin(status, run)
    return status


def after(state, attempt=1):
    status = begin(AttachStatus(), attempt=attempt)
    if state == "Suspended":
        transitions.suspend(status, 1, spec_hash(AttachSpec()))
    elif state != "Running":
        transitions.finish(status, JUDGEMENTS[state], 10)
    return status


def truths(status):
    assert violations({"metadata": {"generation": 1}, "status": status.to_json()}) == []
    return {each.type: each.status for each in status.conditions}


@pytest.mark.parametrize(
    ("status", "spec", "generation", "trigger", "move"),
    [
        pytest.param(AttachStatus(), {}, 1, None, Start(1), id="new"),
        pytest.param(after("Passed"), {}, 1, "a", Wait(), id="nothing changed"),
        pytest.param(
            after("Passed"),
            {"volumes": 1, "spread": "10000ms"},
            2,
            "a",
            Wait(),
            id="defaults written out",
        ),
        pytest.param(
            after("Passed"), {"volumes": 2}, 2, "a", Start(2), id="what is measured changed"
        ),
        pytest.param(
            after("Passed"),
            {"thresholds": {"podReadyP95": "1s"}},
            2,
            "a",
            Start(2),
            id="a threshold changed",
        ),
        pytest.param(
            after("Failed"),
            {"timeout": "2h", "historyLimit": 1},
            2,
            "a",
            Wait(),
            id="housekeeping changed",
        ),
        pytest.param(
            after("Inconclusive"),
            {"timeout": "2h"},
            2,
            "a",
            Start(2),
            id="inconclusive, then edited",
        ),
        pytest.param(after("Inconclusive"), {}, 1, "a", Wait(), id="inconclusive, left alone"),
        pytest.param(after("Passed"), {}, 1, "b", Start(2), id="rerun"),
        pytest.param(after("Passed"), {}, 1, None, Wait(), id="annotation removed"),
        pytest.param(after("Running"), {}, 1, "a", Start(1, 2), id="interrupted"),
        pytest.param(after("Running", 3), {}, 1, "a", GiveUp(), id="interrupted thrice"),
        pytest.param(after("Suspended", 4), {}, 1, "a", GiveUp(), id="held up in mid-run thrice"),
        pytest.param(after("Suspended", 3), {}, 3, "a", Start(1, 3), id="resumed"),
        pytest.param(
            after("Running"), {"suspend": True}, 2, "a", Suspend(), id="suspended in mid-run"
        ),
        pytest.param(
            after("Passed"),
            {"suspend": True, "interval": "1s"},
            2,
            "b",
            Wait(),
            id="suspended with a verdict",
        ),
        pytest.param(
            after("Passed"),
            {"suspend": True, "volumes": 2},
            2,
            "a",
            Suspend(),
            id="suspended and edited",
        ),
    ],
)
def test_next_action(status, spec, generation, trigger, move):
    assert next_action(AttachSpec(**spec), status, generation, trigger, now()) == move


@pytest.mark.parametrize(("seconds", "move"), [(0, Wait(60)), (59, Wait(1)), (60, Start(2))])
def test_the_interval_counts_from_the_end_of_a_run(seconds, move):
    status = after("Failed")
    later = status.run.finished_at + timedelta(seconds=seconds)
    assert next_action(AttachSpec(interval="1m"), status, 1, "a", later) == move


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ("Running", {"Ready": "Unknown", "Reconciling": "True", "Finished": "False"}),
        ("Suspended", {"Ready": "Unknown", "Finished": "False"}),
        ("Passed", {"Ready": "True", "Finished": "True"}),
        ("Failed", {"Ready": "False", "Stalled": "True", "Finished": "True"}),
        ("Inconclusive", {"Ready": "False", "Stalled": "True", "Finished": "True"}),
    ],
)
def test_conditions(state, expected):
    assert truths(after(state)) == expected


@pytest.mark.parametrize("verdict", JUDGEMENTS)
def test_a_repeat_run_keeps_the_last_verdict(verdict):
    assert truths(begin(after(verdict), 2)) == {**truths(after(verdict)), "Finished": "False"}


@pytest.mark.parametrize(("edit", "ready"), [({}, "True"), ({"volumes": 2}, "Unknown")])
def test_so_does_suspending_it_unless_the_spec_has_changed(edit, ready):
    status = begin(after("Passed"), 2)
    transitions.suspend(status, 1, spec_hash(AttachSpec(**edit)))
    assert truths(status) == {"Ready": ready, "Finished": "False"}


def test_a_verdict_on_another_spec_is_not_kept():
    assert truths(begin(after("Passed"), 2, volumes=2)) == truths(after("Running"))


def test_history_keeps_the_newest():
    status = AttachStatus()
    for number in range(1, 5):
        transitions.finish(begin(status, number), JUDGEMENTS["Passed"], history_limit=2)
    assert [each.number for each in status.history] == [4, 3]
