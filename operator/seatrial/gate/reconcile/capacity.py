"""Waiting until there is room for some pods, reserving it, and freeing it for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from seatrial.gate.actions import Warn
from seatrial.gate.capacity.admission import Rivalry, contend, note_room, rivalry_for
from seatrial.gate.capacity.advice import immediate_binding, low_priority
from seatrial.gate.capacity.demand import Demand
from seatrial.gate.capacity.placeholders import PREEMPTING, WAITING, Builder, Slot
from seatrial.gate.capacity.pools import Pool, claims_mounted_by
from seatrial.gate.capacity.replacement import Replacement
from seatrial.gate.capacity.storage import Storage, taking_up
from seatrial.gate.capacity.survey import Survey
from seatrial.gate.capacity.words import is_crowding, sentence, shortfall
from seatrial.gate.errors import Failed
from seatrial.gate.reconcile import pods, quota
from seatrial.gate.reconcile.preflight import admit_again, admit_database, own_claims
from seatrial.gate.reconcile.scope import Report, Scope, deadline_after
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.duration import format_duration
from seatrial.model.gate import GROWING, MAX_AHEAD, CapacityStatus, GatePhase, Span
from seatrial.model.status import Finding
from seatrial.model.verdict import error, warning

_LAST_LOOK_SECONDS = 30


@dataclass(frozen=True)
class Needs:
    """The pods of a demand that need room now."""

    added: Sequence[Pool]
    replacements: Sequence[Replacement] = ()
    members: Sequence[Json] = ()
    """The pods that the database has already. Its other claims will be taken up again."""
    spare: Sequence[Pool] = ()
    """The pods that it has beyond its count while its operator replaces the others."""

    @property
    def is_any(self) -> bool:
        return bool(self.added or self.replacements or self.spare)


def await_room(
    scope: Scope, stage: Span, needs_of: Callable[[Demand], Needs] = lambda it: Needs(it.pools)
) -> Report | None:
    """None once the room is free for the database, and reserved against other gates."""
    record = scope.record
    scope.waits_for_room = True
    wait = _Wait(scope, stage, needs_of)
    if record.admitted_generation != scope.gate.generation:
        record.handed_over_at = record.admitted_generation = None
        if report := wait.look():
            return wait.unless_timed_out(report)
        for finding in wait.advice():
            scope.act(Warn(finding))
        if not wait.is_reserving:
            return None
        record.handed_over_at, record.admitted_generation = scope.time, scope.gate.generation
    return wait.hand_over()


def stop_waiting(scope: Scope) -> None:
    """Give up a wait for room that this reconcile did not get to. It starts anew later."""
    status, record = scope.status, scope.status.database
    for name in (GatePhase.WAITING_FOR_NODES, GROWING):
        if (stage := status.stage(name)) is None or stage.finished_at:
            continue
        if not stage.failure:
            if scope.spec.capacity.reserve == "Placeholders":
                status.holds_room = True
            status.forget(name)
            status.capacity = None
        if record and record.admitted_generation:
            record.handed_over_at = record.admitted_generation = None
    scope.entry, scope.memory = scope.entry.after_wait(), scope.memory.after_wait()


class _Wait:
    """One reconcile's look at the room for a demand."""

    def __init__(self, scope: Scope, stage: Span, needs_of: Callable[[Demand], Needs]) -> None:
        self._scope, self._stage, self._needs_of = scope, stage, needs_of
        self._storage = Storage(scope.snapshot)
        self._capacity = CapacityStatus()
        self._derive(admit_database(scope))
        self.is_reserving = scope.spec.capacity.reserve == "Placeholders" and self._needs.is_any

    def look(self) -> Report | None:
        """None once every condition holds, and the room is reserved."""
        scope, capacity = self._scope, self._capacity
        scope.status.holds_room = self.is_reserving or scope.status.holds_room
        findings, rivalry = self._find_obstacle()
        reserving = scope.memory.admitted if scope.memory.is_reserving else ()
        survey = Survey(scope.snapshot, self._storage, self._stage, reserving)
        if not capacity.obstacle or scope.entry.quota:
            self._place(survey)
        else:  # No node is paid for while something rules them all out.
            pods.keep_placeholders(scope, survey, [])
        capacity.nodes = survey.node_counts(self._pools)
        if not capacity.obstacle:
            findings += self._find_unreachable_volume()
        self._note(self._compete(survey, rivalry))
        if missing := shortfall(capacity):
            pods.keep_reserved(scope, [])
            scope.memory.is_reserving = False
            return Report(missing, [*findings, *self.advice()])
        scope.memory.admitted, scope.memory.is_reserving = survey.seats, self.is_reserving
        replacing = bool(self._needs.replacements or self._needs.spare)
        if self.is_reserving and not pods.reserve(scope, survey.seats, replacing=replacing):
            return Report("There is room. Reserving it.", self.advice())
        return None

    def unless_timed_out(self, report: Report) -> Report:
        scope, stage, capacity = self._scope, self._stage, self._capacity
        timeout = scope.spec.capacity.timeout
        deadline = deadline_after(stage.started_at, timeout + (capacity.seconds_behind or 0))
        # If the time ran out while the operator was down, the scheduler is still asked.
        deadline = max(deadline, scope.memory.started + min(timeout, _LAST_LOOK_SECONDS))
        if scope.entry.reserved:  # Room that came at the last moment has still come in time.
            deadline += _LAST_LOOK_SECONDS
        if capacity.behind_since or scope.entry.has_turn or not scope.deadline_passed(deadline):
            return report
        message = f"No room was found within {format_duration(timeout)}. {report.summary}"
        remedy = (
            f"Nothing is reserved now. Edit the spec, or add capacity and {scope.gate.rerun_hint}."
        )
        stage.failure = error(GateCode.CAPACITY_TIMEOUT, "spec.capacity.timeout", message, remedy)
        scope.waits_for_room = False
        scope.actions.clear()
        raise Failed(stage.failure)

    def hand_over(self) -> Report | None:
        """A pod that preempts is first marked Unschedulable, so the placeholders go beforehand."""
        scope = self._scope
        scope.entry.quota = self._charged if scope.quotas else ()
        is_free = pods.withdraw_placeholders(scope)
        if is_free and quota.has_fallen(scope, self._charged, self._replaced):
            return None
        return Report("There is room. Freeing it for the database.")

    def advice(self) -> list[Finding]:
        return [*immediate_binding(self._storage, self._pools), *low_priority(self._needs.added)]

    def _derive(self, demand: Demand) -> None:
        self._demand, self._needs = demand, self._needs_of(demand)
        in_use = {name for pod in self._needs.members for name in claims_mounted_by(pod)}
        claims = own_claims(self._scope) if any(it.volumes for it in self._needs.added) else []
        spare = (each for each in claims if name_of(each) not in in_use)
        added = taking_up(self._needs.added, spare, demand.pools)
        self._pools = [self._storage.resolved(each) for each in (*added, *self._needs.spare)]
        self._charged = [*self._pools, *(each.after for each in self._needs.replacements)]
        self._charged += demand.objects
        self._replaced = [pool for each in self._needs.replacements for pool in each.before]

    def _find_obstacle(self) -> tuple[list[Finding], Rivalry]:
        """What rules the pods out on every node. A gate that has passed its quotas posts that."""
        scope, capacity = self._scope, self._capacity
        if missing := self._storage.missing(self._pools):
            capacity.obstacle, remedy = missing, "Create it, or correct the template."
            finding = warning(GateCode.STORAGE_MISSING, "spec.database", sentence(missing), remedy)
            return [finding], Rivalry()
        shortage, rivalry = quota.claim(scope, self._charged, self._replaced)
        if not shortage and self._demand.over_quota:
            self._derive(admit_again(scope, self._demand))
            shortage, rivalry = quota.claim(scope, self._charged, self._replaced)
        # An edit that only replaces pods may well run in a quota that has no room for one more.
        adds = self._needs.added or self._needs.spare
        if not shortage and adds and (refusal := self._demand.over_quota):
            capacity.obstacle, scope.entry.quota = refusal, ()
            return [], rivalry
        capacity.obstacle = shortage
        if not shortage or rivalry.ahead:
            return [], rivalry
        remedy = "Raise the quota, or free some of it."
        return [
            warning(GateCode.QUOTA_EXCEEDED, "spec.database", sentence(shortage), remedy)
        ], rivalry

    def _find_unreachable_volume(self) -> list[Finding]:
        """This obstacle leaves the placeholders in place, since a new node may remove it."""
        for astray in filter(None, map(self._storage.astray, self._pools)):
            self._capacity.obstacle = astray
            remedy = "Use a class that is WaitForFirstConsumer, or set its allowedTopologies."
            return [
                warning(GateCode.VOLUME_OUT_OF_REACH, "spec.database", sentence(astray), remedy)
            ]
        return []

    def _place(self, survey: Survey) -> None:
        scope = self._scope
        slots: list[Slot] = []
        if self.is_reserving:
            has_turn = scope.memory.turn_since is not None
            builder = Builder(scope.gate, self._demand, PREEMPTING if has_turn else WAITING)
            slots += builder.slots(self._pools)
            for pool in filter(self._storage.astray, self._pools):
                scouts = builder.slots(self._storage.scouts(pool))
                slots += (replace(each, optional=True) for each in scouts)
            for each in self._needs.replacements:
                slots += each.slots(builder, self._storage, pods.placeholders(scope))
        pods.keep_placeholders(scope, survey, slots, may_create=not self._capacity.obstacle)
        self._capacity.pools = survey.pools()

    def _compete(self, survey: Survey, rivalry: Rivalry) -> Rivalry:
        """Post what the gate holds, and bid for other waiting gates' room if that might do."""
        scope, capacity, entry = self._scope, self._capacity, self._scope.entry
        lacks_nodes = any(each.ready < each.wanted for each in capacity.nodes)
        refused = survey.refused
        is_crowded = refused and all(is_crowding(words) for _, words in refused)
        if is_crowded and not (capacity.obstacle or lacks_nodes or survey.can_never_fit):
            rivalry = rivalry_for(scope.snapshot, [pool for pool, _ in refused], survey.seats)
            note_room(scope.memory, rivalry.room)
        entry.promised = not scope.is_due(survey.promised_until)
        bids = rivalry.may_take and not (entry.promised or lacks_nodes) and self.is_reserving
        next_look = contend(
            scope.snapshot, scope.memory, entry, scope.now, bids=bids, is_refused=bool(refused)
        )
        scope.requeue(next_look)
        is_blocked = refused or capacity.obstacle or lacks_nodes or survey.has_unusable
        entry.stuck = bool(is_blocked) and not entry.has_turn
        entry.held = survey.bound if entry.stuck else ()
        return rivalry

    def _note(self, rivalry: Rivalry) -> None:
        """Put the look in the status, and keep count of the time spent behind other gates."""
        scope, capacity = self._scope, self._capacity
        before = scope.status.capacity or capacity
        # A gate that has the turn is still behind the gates whose room it is taking.
        ahead = before.ahead if scope.entry.has_turn and shortfall(capacity) else rivalry.ahead
        capacity.ahead = min(ahead or 0, MAX_AHEAD) or None
        scope.entry.is_behind = bool(capacity.ahead)
        capacity.seconds_behind = before.seconds_behind
        if capacity.ahead:
            capacity.behind_since = before.behind_since or scope.time
        elif before.behind_since:
            waited = int((scope.time - before.behind_since).total_seconds()) + 1
            capacity.seconds_behind = (before.seconds_behind or 0) + waited
        scope.status.capacity = capacity
