"""The stage that waits for the required trials to pass."""

import time
from dataclasses import dataclass
from datetime import datetime

from seatrial.gate.context import Gate
from seatrial.gate.watcher import Watcher
from seatrial.kube.client import Query
from seatrial.kube.mirror import Mirror
from seatrial.kube.objects import condition_of, dig, is_deleting
from seatrial.kube.resources import Resource
from seatrial.model.base import RERUN_ANNOTATION, Json
from seatrial.model.duration import format_duration
from seatrial.model.gate import GatePhase
from seatrial.model.gate_spec import Requirement
from seatrial.model.kinds import KINDS
from seatrial.model.status import Finding, as_trigger, now
from seatrial.model.verdict import error, info


async def await_trials(gate: Gate) -> None:
    status = gate.status
    if status.has_database or not (
        gate.spec.requires or status.stage(GatePhase.WAITING_FOR_TRIALS)
    ):
        return
    stage = gate.begin(GatePhase.WAITING_FOR_TRIALS)
    async with gate.watching() as watcher:
        trials = await RequiredTrials.follow(gate, watcher)
        # A verdict that was fresh enough does not go stale while the nodes come.
        if not (status.is_in(GatePhase.PROVISIONING) or status.is_in(GatePhase.WAITING_FOR_NODES)):
            stage.finished_at = None
        while obstacles := trials.obstacles(with_age=stage.finished_at is None):
            gate.ticket.leave()
            await gate.stop_waiting()
            stage.finished_at = None
            passed = f"{len(gate.spec.requires) - len(obstacles)} of {len(gate.spec.requires)}"
            gate.show(f"{passed} required trials passed. {obstacles[0].message}", *obstacles)
            await watcher.pause()
    stage.finished_at = stage.finished_at or now()


@dataclass(frozen=True)
class RequiredTrials:
    followed: list[tuple[Requirement, Mirror]]

    @classmethod
    async def follow(cls, gate: Gate, watcher: Watcher) -> "RequiredTrials":
        kinds, home = {each.name: Resource.of(each) for each in KINDS}, gate.owner.namespace
        queries = []
        for each in gate.spec.requires:
            namespace = (each.namespace or home) if kinds[each.kind].namespaced else None
            if namespace != home:
                gate.grant_flags.add(f"--read-trials {namespace}" if namespace else "--read-audits")
            queries.append(Query(kinds[each.kind], namespace, fields=f"metadata.name={each.name}"))
        mirrors = [await watcher.objects(each) for each in queries]
        return cls(list(zip(gate.spec.requires, mirrors, strict=True)))

    def obstacles(self, *, with_age: bool) -> list[Finding]:
        """One for each trial that does not count as passed, errors first."""
        at = time.time() if with_age else None
        found = (obstacle(each, mirror.get(each.name), at) for each, mirror in self.followed)
        return sorted(filter(None, found), key=lambda each: each.severity)


def obstacle(required: Requirement, trial: Json | None, at: float | None) -> Finding | None:
    """What keeps the trial from counting as passed at that time of day, or at any."""
    subject = f"{required.kind}/{required.name}"
    subject += f" in {required.namespace}" if required.namespace else ""
    if trial is None or is_deleting(trial):
        return info("TrialPending", subject, f"{subject} does not exist.", "Apply it.")
    status, ready = trial.get("status") or {}, condition_of(trial, "Ready")
    asked = as_trigger(dig(trial, "metadata", "annotations", RERUN_ANNOTATION))
    current = status.get("observedGeneration") == trial["metadata"]["generation"]
    busy = not current or status.get("phase") == "Running"
    busy = busy or asked not in (None, dig(status, "run", "trigger"))
    stale = at is not None and _is_too_old(required, status, at)
    if current and ready.get("status") == "True" and not stale:
        return None
    if busy or ready.get("status") not in ("True", "False"):
        state = "is suspended" if dig(trial, "spec", "suspend") else "has no verdict yet"
        return info("TrialPending", subject, f"{subject} {state}.", "Let it run.")
    remedy = f"Set its annotation {RERUN_ANNOTATION} to a new value."
    if ready["status"] == "True":
        age = format_duration(required.max_age or 0)
        return error("TrialTooOld", subject, f"{subject} passed more than {age} ago.", remedy)
    message = f"{subject} has not passed: {ready.get('message') or ready.get('reason')}"
    return error("TrialFailed", subject, message, f"Deal with its findings. {remedy}")


def _is_too_old(required: Requirement, status: Json, at: float) -> bool:
    if required.max_age is None:
        return False
    # During a repeat run, the verdict that stands is the last in the history.
    runs = [status.get("run") or {}, *(status.get("history") or [])]
    finished = next(filter(None, (each.get("finishedAt") for each in runs)), None)
    return not finished or at > datetime.fromisoformat(finished).timestamp() + 1 + required.max_age
