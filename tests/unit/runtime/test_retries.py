"""An inconclusive repeat of a standing trial is tried again, and every reader keeps the verdict."""

from datetime import timedelta
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.attach.metrics import samples
from seatrial.cli.following import state_of
from seatrial.cli.targets import target_named
from seatrial.gate.reconcile.trials import obstacle
from seatrial.ingress.trial import INGRESS
from seatrial.model.attach import ATTACH_LATENCY_PROBE
from seatrial.model.base import RERUN_ANNOTATION
from seatrial.model.gate_spec import Requirement
from seatrial.model.status import now
from seatrial.model.verdict import Judgement, error, warning
from seatrial.report.saved import read
from seatrial.runtime import lifecycle, transitions
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.gauges import FINISHED, VERDICT
from seatrial.runtime.locks import RunLocks
from seatrial.runtime.run import Trial
from tests.support.cluster import resource
from tests.support.conditions import violations

DAY = 86400


def judgement_of(word):
    """A verdict, or else the code of a finding that makes a try inconclusive."""
    if word == "Passed":
        return Judgement(None, "Fine.")
    if word == "Failed":
        return Judgement(None, "Slow.", findings=[error("TooSlow", "a", "Slow.", "Mend it.")])
    return Judgement(None, "", unmeasured=[warning(word, "a", "The pod went.", "Try again.")])


class World:
    """A trial in the real lifecycle, with a clock that jumps. The operator restarts before every
    move, so only what is stored counts."""

    def __init__(self, monkeypatch, spec):
        self.obj = resource("AttachLatencyProbe", "a", "shop", **spec)
        self.obj["metadata"] |= {"uid": "0", "generation": 1, "resourceVersion": "1"}
        self.time = now()
        for module in (lifecycle, transitions):
            monkeypatch.setattr(module, "now", lambda: self.time)

    @property
    def status(self):
        return ATTACH_LATENCY_PROBE.status.model_validate(self.obj["status"])

    async def move(self, judge):
        """Returns the seconds that it rested for."""
        measure, harmful = AsyncMock(), INGRESS.never_retried
        parts = (AsyncMock(), measure, judge, samples)
        trial = Trial(ATTACH_LATENCY_PROBE, *parts, creates=(), never_retried=harmful)
        context = ReconcileContext(Mock(), ATTACH_LATENCY_PROBE, self.obj)
        context.owner = AsyncMock(delete_dependents=AsyncMock(return_value=[]))
        context.owner.runner.list_all.return_value = ([], "1")
        context.status_writer, context.wait_for_change = Mock(write=AsyncMock()), AsyncMock()
        context.changed.clear()
        await lifecycle._act(trial, RunLocks(), context)
        self.obj["status"] = context.status.to_json()
        assert violations(self.obj) == []
        seconds = (
            sum(filter(None, context.wait_for_change.call_args.args))
            if context.wait_for_change.called
            else 0
        )
        self.time += timedelta(seconds=seconds)
        return seconds

    async def tries(self, *words):
        """Returns the pause before each."""
        pauses = []
        for word in words:
            judge = Mock(return_value=judgement_of(word))
            pauses.append(await self.move(judge))
            if not judge.called:
                await self.move(judge)
            assert judge.called
        return pauses

    def edit(self, **spec):
        self.obj["spec"] |= spec
        self.obj["metadata"]["generation"] += 1

    def verdicts(self):
        return [(each.phase, each.retries) for each in reversed(self.status.history)]


@pytest.fixture
def world(monkeypatch):
    return World(monkeypatch, {"interval": "1d"})


@pytest.mark.parametrize("verdict", ["Passed", "Failed"])
async def test_a_retry_gives_the_run_its_verdict(world, verdict):
    pauses = await world.tries("Passed", "PodLost", verdict, "PodLost", "Passed")

    assert pauses == [0, DAY, 30, DAY, 30]
    assert world.verdicts() == [("Passed", None), (verdict, 1), ("Passed", 1)]
    assert "after 1 inconclusive attempt" in read(ATTACH_LATENCY_PROBE, world.obj).origin


async def test_the_fourth_inconclusive_try_is_the_verdict(world):
    pauses = await world.tries("Passed", *["PodLost"] * 4)

    assert pauses == [0, DAY, 30, 120, 300]
    assert world.verdicts() == [("Passed", None), ("Inconclusive", 3)]
    assert world.status.holds("Stalled")
    assert await world.tries("Passed") == [DAY]


async def test_no_pause_is_longer_than_the_interval(world):
    world.edit(interval="1m")

    assert await world.tries("Passed", *["PodLost"] * 4) == [0, 60, 30, 60, 60]


async def test_reruns_do_not_keep_an_old_verdict_for_ever(world):
    await world.tries("Passed")

    for number in range(4):
        world.obj["metadata"]["annotations"] = {RERUN_ANNOTATION: str(number)}
        assert await world.tries("PodLost") == [0]

    assert world.status.phase == "Inconclusive"


@pytest.mark.parametrize(
    ("before", "edit", "code"),
    [
        pytest.param([], {}, "PodLost", id="a first run"),
        pytest.param(["PodLost"], {}, "PodLost", id="inconclusive already"),
        pytest.param(["Passed"], {"volumes": 2}, "PodLost", id="another spec"),
        pytest.param(["Passed", "PodLost"], {"volumes": 2}, "PodLost", id="another spec, later"),
        pytest.param(["Passed", "PodLost"], {"interval": None}, "PodLost", id="not standing"),
        pytest.param(["Passed"], {}, "NodePressure", id="it may have done harm"),
    ],
)
async def test_what_is_not_retried(world, before, edit, code):
    await world.tries(*before)
    if edit:
        world.edit(**edit)

    await world.tries(code)

    assert (world.status.phase, world.status.holds("Finished")) == ("Inconclusive", True)


async def test_an_edit_ends_the_pause(world):
    await world.tries("Passed", "TimedOut")

    world.edit(timeout="2h")

    assert await world.tries("Passed") == [0]
    assert world.verdicts() == [("Passed", None), ("Passed", 1)]


async def test_suspending_puts_the_retry_off(world):
    await world.tries("Passed", "PodLost")
    judge = Mock()

    world.edit(suspend=True)
    await world.move(judge)

    assert not judge.called
    assert (world.status.holds("Ready"), world.status.awaits_retry) == (True, False)
    world.edit(suspend=False)
    assert await world.tries("Passed") == [0]


@pytest.mark.parametrize("verdict", ["Passed", "Failed"])
async def test_meanwhile_every_reader_has_the_last_verdict_and_none_a_new_one(world, verdict):
    await world.tries(verdict)
    before = world.status

    await world.tries("PodLost")

    status, report = world.status, read(ATTACH_LATENCY_PROBE, world.obj)
    assert status.condition("Ready") == before.condition("Ready")
    assert status.condition("Stalled") == before.condition("Stalled")
    assert [each.code for each in status.findings] == ["PodLost"]
    assert status.summary == (
        "Run 2 was inconclusive, and is tried again after 30s (retry 1 of 3)."
        f" The last verdict, {verdict}, stands meanwhile. The pod went."
    )
    assert VERDICT.at(1, verdict) in samples(status)
    assert FINISHED.at(before.run.finished_at.timestamp()) in samples(status)
    assert report.verdict.outcome == "Unfinished"
    assert f"Run 1 ended {verdict}" in " ".join(report.remarks)
    state = state_of(target_named("alp/a", None), world.obj)
    assert (state.exit_code, state.blocked) == (None, False)


@pytest.mark.parametrize(("max_age", "code"), [("25h", None), ("23h", "TrialPending")])
async def test_a_gate_counts_the_age_from_the_pass_and_waits_for_the_retry(world, max_age, code):
    await world.tries("Passed", "PodLost")
    required = Requirement(kind="AttachLatencyProbe", name="a", max_age=max_age)

    found = obstacle(required, world.obj, world.time.timestamp())

    assert (found and found.code) == code
