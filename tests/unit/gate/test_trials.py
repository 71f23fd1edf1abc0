from datetime import UTC, datetime

import pytest

from seatrial.gate.reconcile.trials import obstacle
from seatrial.model.gate_spec import Requirement

NOW = 1_800_000_000
REQUIRED = Requirement(kind="AttachLatencyProbe", name="disks", max_age="1h")


def ended(minutes_ago):
    return {"finishedAt": datetime.fromtimestamp(NOW - 60 * minutes_ago, UTC).isoformat()}


def trial(ready, phase="Passed", *, run=None, past=(), observed=2, rerun=None):
    status = {"observedGeneration": observed, "phase": phase, "history": list(past)}
    status |= {"conditions": [{"type": "Ready", "status": ready}], "run": run or {}}
    metadata = {"generation": 2, "annotations": {"seatrial.dev/rerun": rerun}}
    return {"metadata": metadata, "status": status}


@pytest.mark.parametrize(
    ("given", "code"),
    [
        (trial("True", run=ended(59)), None),
        (trial("True", "Running", past=[ended(59)]), None),
        (None, "TrialPending"),
        (trial("Unknown", "Running"), "TrialPending"),
        (trial("True", run=ended(1), observed=1), "TrialPending"),
        (trial("True", "Running", past=[ended(61)]), "TrialPending"),
        (trial("False", "Running", past=[ended(1)]), "TrialPending"),
        (trial("False", "Failed", run=ended(1), rerun="2"), "TrialPending"),
        (trial("False", "Failed", run=ended(1)), "TrialFailed"),
        (trial("False", "Inconclusive", run=ended(1)), "TrialFailed"),
        (trial("True", run=ended(61)), "TrialTooOld"),
    ],
)
def test_only_a_fresh_pass_of_the_current_spec_counts(given, code):
    found = obstacle(REQUIRED, given, NOW)

    assert (found and found.code) == code


def test_age_is_not_judged_a_second_time():
    assert obstacle(REQUIRED, trial("True", run=ended(61)), None) is None


@pytest.mark.parametrize("given", [trial("False", "Failed"), trial("True", run=ended(61))])
def test_the_remedy_gives_the_command_that_reruns_the_trial(given):
    in_namespace = given | {"metadata": given["metadata"] | {"namespace": "checks"}}

    assert "`seatrial rerun -n checks alp/disks`" in obstacle(REQUIRED, in_namespace, NOW).remedy
