"""What the operator does when the prober reports that memory is short, or cannot be read."""

import time
from contextlib import nullcontext
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.ingress import measure
from seatrial.ingress.facts import LOST_READINESS, RESTARTED, GuardViolation
from seatrial.ingress.measuring import removal
from seatrial.ingress.measuring.progress import refuse_slow_pace
from seatrial.ingress.pod.records import CleanupPlan, Ended, HeldBack, HoldReason, StopReason
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec, IngressStatus
from seatrial.runtime.errors import CannotMeasure
from tests.support.ingress import facts_of


def run_of(**spec):
    run = Mock(spec=["spec"], status=IngressStatus(), owner=AsyncMock())
    run.spec, run.save_soon = IngressSpec.model_validate(spec), Mock()
    run.deadline = time.monotonic() + run.spec.timeout
    return run


@pytest.fixture
def waited(monkeypatch):
    sleep = AsyncMock()
    monkeypatch.setattr(removal, "asyncio", Mock(sleep=sleep))
    return lambda: pytest.approx(sum(call.args[0] for call in sleep.await_args_list), abs=2)


@pytest.mark.parametrize(
    ("plan", "seconds", "rate"), [(None, 0, 200), (0, 0, 2000), (90, 90, 2000), (9000, 600, 2000)]
)
async def test_the_plan_for_the_cleanup_outlives_the_operator(waited, plan, seconds, rate):
    before, after = run_of(), run_of()
    removal.store_plan(before, CleanupPlan(plan))
    after.status = IngressStatus.model_validate(before.status.to_json())

    assert (await removal.pace_removal(after), seconds) == (rate, waited())
    assert after.status.cleanup_after is None


@pytest.mark.parametrize(
    ("stop", "violation", "seconds"),
    [
        (StopReason.NO_ROOM_FOR_RELOAD, None, 90),
        (None, GuardViolation(IngressCode.NEAR_MEMORY_LIMIT, "a", "", short_of_memory=True), 90),
        (None, GuardViolation(RESTARTED, "a", "", short_of_memory=True), 0),
        (None, GuardViolation(LOST_READINESS, "a", ""), 0),
        (StopReason.TRAFFIC_FAILING, None, 0),
    ],
)
async def test_harmful_routes_wait_only_if_a_reload_is_the_danger(
    monkeypatch, waited, stop, violation, seconds
):
    monkeypatch.setattr(measure, "report_progress", Mock())
    run, facts = run_of(), facts_of()
    facts.ended, facts.violation = Ended(stop), violation
    removal.store_plan(run, CleanupPlan(90))

    await measure._remove_load(run, facts)

    assert seconds == waited()
    assert run.owner.delete_dependents.await_args.kwargs == {"per_second": 2000}


@pytest.mark.parametrize(
    ("spec", "seconds_per_reload", "fits"),
    [
        ({}, 80, True),
        ({"thresholds": {"propagationP95": "10s"}}, 80, False),
        ({"thresholds": {"propagationP95": "10s"}}, 48, True),
        ({"thresholds": {"propagationP95": "10s"}, "timeout": "2h"}, 80, True),
    ],
)
def test_a_paced_run_that_cannot_end_in_time_says_so_at_once(spec, seconds_per_reload, fits):
    facts = facts_of()
    held = HeldBack(HoldReason.MEMORY_UNKNOWN, "", seconds_per_reload=seconds_per_reload)
    facts.record_held_back(held)

    with nullcontext() if fits else pytest.raises(CannotMeasure, match="about 67 minutes"):
        refuse_slow_pace(run_of(**spec), facts)
