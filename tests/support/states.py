"""Every state of every kind, as the operator's own status code writes it."""

import asyncio
from unittest.mock import AsyncMock, Mock

from seatrial.gate.status import describe
from seatrial.gate.templates import database_template, step_template
from seatrial.model.gate import (
    GATED_DATABASE_CLUSTER,
    GROWING,
    DatabaseRecord,
    GatePhase,
    Span,
    StepRecord,
)
from seatrial.model.gate_spec import StepStage
from seatrial.model.kinds import KINDS
from seatrial.model.status import now
from seatrial.model.trial import RunInfo
from seatrial.model.verdict import Judgement, error, info, warning
from seatrial.runtime import conditions, transitions
from seatrial.runtime.context import ReconcileContext
from tests.support.cluster import resource
from tests.support.gates import config_step, gate
from tests.support.snapshots import gate_of

CURRENT, FAILED = ("Current", "Healthy"), ("Failed", "Degraded")
IN_PROGRESS, SUSPENDED = ("InProgress", "Progressing"), ("InProgress", "Suspended")
TERMINATING = ("Terminating", "Progressing")

_WORDS = ("Code", "subject", "Evidence.", "Remedy.")
_JUDGEMENTS = {
    "passed": Judgement(None, "Fine.", findings=[warning(*_WORDS)]),
    "failed": Judgement(None, "Slow.", findings=[error(*_WORDS)]),
    "inconclusive": Judgement(None, "", unmeasured=[warning(*_WORDS)]),
}

# What has happened, in order, and then how kstatus and Argo CD must read it.
_OF_A_TRIAL = {
    "unseen": IN_PROGRESS,
    "held_up": FAILED,
    "held_up edited": IN_PROGRESS,
    "held_up running": IN_PROGRESS,
    "held_up queued": IN_PROGRESS,
    "held_up suspended": SUSPENDED,
    "queued": IN_PROGRESS,
    "suspended": SUSPENDED,
    "suspended edited": IN_PROGRESS,
    "running": IN_PROGRESS,
    "running suspended": SUSPENDED,
    "running deleted": TERMINATING,
    "running passed": CURRENT,
    "running passed edited": IN_PROGRESS,
    "running passed edited observed": CURRENT,
    "running passed running": CURRENT,
    "running passed queued": CURRENT,
    "running passed running suspended": CURRENT,
    "running passed running failed": FAILED,
    "running passed running postponed": CURRENT,
    "running passed running postponed running": CURRENT,
    "running passed running postponed running inconclusive": FAILED,
    "running passed running postponed suspended": CURRENT,
    "running passed running postponed held_up": FAILED,
    "running passed running postponed asked_anew running": IN_PROGRESS,
    "running passed held_up": FAILED,
    "running passed held_up running": IN_PROGRESS,
    "running passed asked_anew running": IN_PROGRESS,
    "running passed asked_anew queued": IN_PROGRESS,
    "running passed asked_anew suspended": SUSPENDED,
    "running passed deleted": TERMINATING,
    "running failed": FAILED,
    "running failed edited": IN_PROGRESS,
    "running failed edited running": FAILED,
    "running failed running": FAILED,
    "running failed running passed": CURRENT,
    "running failed running suspended": FAILED,
    "running failed running postponed": FAILED,
    "running failed queued": IN_PROGRESS,
    "running failed asked_anew running": IN_PROGRESS,
    "running inconclusive": FAILED,
    "running inconclusive running": FAILED,
    "running inconclusive edited running": IN_PROGRESS,
}
_UP = "created started bootstrapped"
_OF_A_GATE = {
    "unseen": (None, IN_PROGRESS),
    "checking": ("Pending", IN_PROGRESS),
    "checking held_up": ("Pending", FAILED),
    "awaiting_trials": ("WaitingForTrials", IN_PROGRESS),
    "awaiting_trials troubled": ("WaitingForTrials", FAILED),
    "provisioning": ("Provisioning", IN_PROGRESS),
    "awaiting_room": ("WaitingForNodes", IN_PROGRESS),
    "awaiting_room warned": ("WaitingForNodes", IN_PROGRESS),
    "awaiting_room timed_out": ("Failed", FAILED),
    "awaiting_room timed_out edited": ("Failed", IN_PROGRESS),
    "created": ("Creating", IN_PROGRESS),
    "created broken": ("Failed", FAILED),
    "created started": ("Bootstrapping", IN_PROGRESS),
    "created started step_failed": ("Failed", FAILED),
    _UP: ("Ready", CURRENT),
    f"{_UP} warned": ("Ready", CURRENT),
    f"{_UP} edited": ("Ready", IN_PROGRESS),
    f"{_UP} updating": ("Updating", IN_PROGRESS),
    f"{_UP} updating held_up": ("Updating", FAILED),
    f"{_UP} growing": ("WaitingForNodes", IN_PROGRESS),
    f"{_UP} broken": ("Degraded", FAILED),
    f"{_UP} broken started": ("Ready", CURRENT),
    f"{_UP} lost": ("Failed", FAILED),
    f"{_UP} tearing_down": ("Deleting", IN_PROGRESS),
    f"{_UP} tearing_down held_up": ("Deleting", FAILED),
    f"{_UP} tearing_down expired": ("Expired", FAILED),
    f"{_UP} deleted": ("Ready", TERMINATING),
    f"{_UP} deleted tearing_down held_up": ("Deleting", TERMINATING),
}


class _Life:
    """Builds a resource's status without a cluster. Each method is an event in its life."""

    def __init__(self, kind, body):
        body["metadata"] |= {"uid": "0", "generation": 1, "resourceVersion": "1"}
        self.context = ReconcileContext(Mock(), kind, body)
        self.context.status_writer = AsyncMock()
        self.status, self.metadata = self.context.status, body["metadata"]

    def after(self, story):
        for event in story.split():
            getattr(self, event)()
        return {**self.context.body, "status": self.status.to_json()}

    def unseen(self):
        pass

    def edited(self):
        self.metadata["generation"] += 1

    def deleted(self):
        self.metadata["deletionTimestamp"] = now().isoformat()

    def stall(self, phase):
        asyncio.run(self.context.stall(phase, error(*_WORDS), self.context.generation))


class _Trial(_Life):
    spec_hash = "first"

    def asked_anew(self):
        self.edited()
        self.spec_hash = "second"

    def observed(self):
        conditions.observe(self.status, self.context.generation)

    def held_up(self):
        self.stall("Pending")

    def queued(self):
        transitions.queue(self.status, self.context.generation, self.spec_hash, "the controller")

    def suspended(self):
        transitions.suspend(self.status, self.context.generation, self.spec_hash)

    def running(self):
        run = RunInfo(
            number=len(self.status.history) + 1,
            started_at=now(),
            generation=self.context.generation,
            spec_hash=self.spec_hash,
        )
        transitions.begin(self.status, run)

    def passed(self):
        transitions.finish(self.status, _JUDGEMENTS["passed"], 10)

    def failed(self):
        transitions.finish(self.status, _JUDGEMENTS["failed"], 10)

    def postponed(self):
        transitions.postpone(self.status, _JUDGEMENTS["inconclusive"], 30)

    def inconclusive(self):
        transitions.finish(self.status, _JUDGEMENTS["inconclusive"], 10)


class _Gate(_Life):
    def show(self, *findings):
        current = gate_of(self.context.body, generation=self.context.generation)
        describe(current, self.status, "Summary.", [*findings], now())

    def begin(self, stage, *findings):
        self.status.stages.append(Span(name=stage, started_at=now()))
        self.show(*findings)

    def see(self, health, *findings):
        record = dict(database_template(self.context.spec).record) | {"uid": "1", "health": health}
        self.status.database = DatabaseRecord(**record)
        self.show(*findings)

    def end_step(self, state, failure=None):
        (step,) = self.context.spec.bootstrap
        made = step_template(StepStage.BOOTSTRAP, step).record
        fields = {"stage": StepStage.BOOTSTRAP, "state": state, "failure": failure}
        self.status.steps = [StepRecord(name=step.name, started_at=now(), resource=made, **fields)]
        self.show(*filter(None, [failure]))

    def checking(self):
        self.show()

    def warned(self):
        self.show(warning(*_WORDS))

    def troubled(self):
        self.show(error(*_WORDS))

    def held_up(self):
        self.stall(self.status.phase)

    def awaiting_trials(self):
        self.begin(GatePhase.WAITING_FOR_TRIALS, info(*_WORDS))

    def provisioning(self):
        self.begin(GatePhase.PROVISIONING)

    def awaiting_room(self):
        self.begin(GatePhase.WAITING_FOR_NODES)

    def timed_out(self):
        self.status.stages[-1].failure = error(*_WORDS)
        self.troubled()

    def created(self):
        self.begin(GatePhase.CREATING)
        self.see("Progressing")

    def started(self):
        self.status.stage(GatePhase.CREATING).finished_at = now()
        self.see("Ready")

    def bootstrapped(self):
        self.end_step("Succeeded")

    def step_failed(self):
        self.end_step("Failed", error(*_WORDS))

    def updating(self):
        self.see("Updating")

    def growing(self):
        self.begin(GROWING)

    def broken(self):
        self.see("Failed", error(*_WORDS))

    def lost(self):
        self.see("Deleted", error(*_WORDS))

    def tearing_down(self):
        self.begin(GatePhase.DELETING)

    def expired(self):
        self.begin(GatePhase.EXPIRED)


def every_state():
    """Yield each state's name, the resource, and how kstatus and Argo CD must read it."""
    for kind in KINDS:
        if kind is not GATED_DATABASE_CLUSTER:
            for story, readings in _OF_A_TRIAL.items():
                obj = _Trial(kind, resource(kind.name, "trial")).after(story)
                yield f"{kind.short_name}: {story}", obj, readings
    for story, (phase, readings) in _OF_A_GATE.items():
        written = gate("shop", bootstrap=[config_step("one")])
        obj = _Gate(GATED_DATABASE_CLUSTER, written).after(story)
        assert obj["status"].get("phase") == phase, story
        yield f"gdc: {story}", obj, readings
