"""Running one step, and seeing it to its end."""

import math
import time
from dataclasses import dataclass

from seatrial.gate.context import RERUN_HINT, Failed, Gate
from seatrial.gate.judging.health import read_health
from seatrial.gate.objects import writing
from seatrial.gate.objects.admission import admit_step
from seatrial.gate.objects.database import Database
from seatrial.gate.objects.following import Followed, follow
from seatrial.gate.objects.places import only_has_to_exist
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.stages.once import may_have_begun, start_once
from seatrial.gate.templates import former_template, step_template
from seatrial.gate.watcher import Watcher, deadline_after, next_look
from seatrial.kube.objects import is_deleting, uid_of
from seatrial.model.base import Json
from seatrial.model.duration import format_duration
from seatrial.model.gate import Health, StepRecord, StepState
from seatrial.model.gate_spec import Step, StepStage, Workload
from seatrial.model.status import now
from seatrial.model.verdict import error


@dataclass(frozen=True)
class _Scene:
    watcher: Watcher
    followed: Followed
    database: Database | None
    """Only bootstrap steps have one."""


@dataclass(frozen=True)
class Attempt:
    gate: Gate
    stage: StepStage
    step: Step | None
    """None for one that has left the spec, and with that has lost its timeout."""

    async def run(self) -> None:
        assert self.step is not None
        gate, template = self.gate, step_template(self.stage, self.step)
        record = StepRecord(
            name=self.step.name,
            stage=self.stage,
            started_at=now(),
            state=StepState.RUNNING,
            resource=template.record,
            judged_by=_expressions(self.step),
        )
        async with gate.watching() as watcher:
            database = await self._database(watcher)
            # A step has one chance, which is not to be spent on a database that is down.
            while database and (reading := await database.read()).health is not Health.READY:
                gate.show(f"Step {record.name} waits for {gate.database}: {reading.message}.")
                await watcher.pause(await database.companions.keep())
            await admit_step(gate, template)
            followed = await follow(gate, watcher, record.resource)
            record.watch_from = await followed.version()
            watcher.check()
            await start_once(gate, record, template, followed)
            await self._await_outcome(record, _Scene(watcher, followed, database))

    async def resume(self, record: StepRecord) -> None:
        """See an attempt to its end, or forget it to make way for the next."""
        gate = self.gate
        if self.step is None:
            record.state, record.failure = StepState.RUNNING, None
        elif record.failure:
            raise Failed(record.failure)
        async with gate.watching() as watcher:
            followed = await follow(gate, watcher, record.resource)
            scene = _Scene(watcher, followed, await self._database(watcher))
            if record.state is not StepState.RUNNING:
                if await self._is_spent(record, scene):
                    summary = f"Step {record.name}: removing the object of its last attempt."
                    await writing.remove(gate, record.resource, lambda: gate.show(summary))
                    gate.status.steps.remove(record)
                    return
                record.state, record.started_at = StepState.RUNNING, now()
            elif not record.resource.uid and not await may_have_begun(gate, record, followed):
                gate.status.steps.remove(record)
                return
            try:
                await self._await_outcome(record, scene)
            except Failed as failure:
                # Of a step that has left the spec, it matters only that it has ended.
                if self.step or failure.finding is not record.failure:
                    raise

    async def _database(self, watcher: Watcher) -> Database | None:
        needed = self.stage is StepStage.BOOTSTRAP
        return await Database.follow(self.gate, watcher) if needed else None

    async def _is_spent(self, record: StepRecord, scene: _Scene) -> bool:
        """Whether a rerun replaces the last attempt, rather than waiting for it again."""
        assert self.step is not None
        obj, reading = await self._look(record, scene)
        health = reading.health
        if health is Health.READY:
            return False
        if obj is None or is_deleting(obj):
            # After a timeout it may have done its work unseen, and nobody has been told so yet.
            return record.state is StepState.RETRYING or health is Health.FAILED
        edited = record.resource.digest != step_template(self.stage, self.step).digest
        return health is Health.FAILED or edited

    async def _look(self, record: StepRecord, scene: _Scene) -> tuple[Json | None, Reading]:
        """Its object if that is there, and what it said last."""
        followed, step = scene.followed, self.step
        present, obj = followed.present(record.resource), followed.last_seen(record.resource)
        if obj is None:
            return None, Reading(Health.UNKNOWN, "")
        record.resource.uid = uid_of(obj)
        same_kind = step and step.resource.kind == record.resource.kind
        template = (
            step_template(self.stage, step) if step and same_kind else former_template(record, obj)
        )
        profile, own = profile_of(template.body), None
        if profile and profile.health_when_gone and not present:
            own = profile.health_when_gone(obj)
        elif profile and profile.confirmed_by and scene.database:
            own = profile.confirmed_by(obj, scene.database.current())
        statusless = await only_has_to_exist(self.gate, template, record.resource)
        return present, await read_health(template, obj, statusless=statusless, own=own)

    async def _await_outcome(self, record: StepRecord, scene: _Scene) -> None:
        gate, step, name, followed = self.gate, self.step, record.name, scene.followed
        subject = f"{record.resource.kind}/{record.resource.name}"
        deadline = deadline_after(record.started_at, step.timeout) if step else math.inf
        if step and step.resource.kind == record.resource.kind:
            record.judged_by = _expressions(step)

        def failed(state: StepState, code: str, message: str, remedy: str) -> Failed:
            record.close(state, failure := error(code, subject, message, remedy))
            return Failed(failure)

        while True:
            if scene.database:
                await scene.database.read()
            obj, reading = await self._look(record, scene)
            doubtful = obj is None or time.time() >= followed.doubt_at
            if doubtful and reading.health is not Health.READY:
                await followed.catch_up(record.resource, record.watch_from)
                obj, reading = await self._look(record, scene)
            if reading.health is Health.READY:
                break
            if reading.health is Health.FAILED:
                message = f"The step {name} has failed: {reading.message}."
                remedy = f"Fix the cause, and {RERUN_HINT} to run the step again."
                raise failed(StepState.FAILED, "StepFailed", message, remedy)
            if obj is None:
                message = f"The step {name} began, but {subject} is not there to tell its outcome."
                remedy = f"If it did its work, remove it from the spec. Otherwise {RERUN_HINT}."
                raise failed(StepState.UNKNOWN, "OutcomeUnknown", message, remedy)
            if step and scene.watcher.has_seen_out(deadline):
                took = format_duration(step.timeout)
                message = f"The step {name} did not finish within {took}: {reading.message}."
                remedy = f"{subject} is left as it is. To go on waiting for it, {RERUN_HINT}."
                raise failed(StepState.FAILED, "StepTimeout", message, remedy)
            way_out = "" if step else " The step has left the spec: delete its object to go on now."
            gate.show(f"Step {name}: waiting for {subject}: {reading.message}.{way_out}")
            come_back = await scene.database.companions.keep() if scene.database else math.inf
            await scene.watcher.pause(min(next_look(deadline), come_back, followed.doubt_at))
        record.close(StepState.SUCCEEDED)
        record.finished_at = now()
        # At once, since an object that has removed itself cannot be asked again.
        await gate.subject.publish.now()


def _expressions(step: Step) -> Workload:
    return Workload(ready_when=step.ready_when, failed_when=step.failed_when)
