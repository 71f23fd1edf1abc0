"""The part of a reconcile that waits for capacity for a database's pods.

A GatedDatabaseCluster ("gate") first checks storage and quotas. It then creates a placeholder, an
idle pod of the same size, for each database pod. When all are scheduled, it reserves their capacity
against other gates and deletes them, so that the real pods can take their place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from seatrial.gate.actions import PostWarning
from seatrial.gate.capacity.advice import immediate_binding, low_priority
from seatrial.gate.capacity.assessment import Assessment
from seatrial.gate.capacity.contention import (
    Contention,
    contend_for_lock,
    contention_for,
    note_capacity,
)
from seatrial.gate.capacity.demand import Demand
from seatrial.gate.capacity.messages import is_lack_of_capacity, sentence, shortfall_message
from seatrial.gate.capacity.placeholders import (
    PREEMPTING,
    WAITING,
    DesiredPlaceholder,
    PlaceholderBuilder,
)
from seatrial.gate.capacity.pools import Pool, claims_mounted_by
from seatrial.gate.capacity.replacement import Replacement
from seatrial.gate.capacity.storage import Storage, with_existing_claims
from seatrial.gate.errors import Failed
from seatrial.gate.reconcile import pods, quota
from seatrial.gate.reconcile.preflight import dry_run_database, own_claims, repeat_dry_run
from seatrial.gate.reconcile.scope import Report, Scope, deadline_after
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.duration import format_duration
from seatrial.model.gate import GROWING, MAX_AHEAD, CapacityStatus, GatePhase, Span
from seatrial.model.status import Finding
from seatrial.model.verdict import error, warning

_GRACE_SECONDS = 30
"""The extra time that a gate gets if its timeout ends during a restart, or while it reserves."""


@dataclass(frozen=True)
class PodsToPlace:
    """The pods that need capacity now: all of a new database's, or those that an edit affects."""

    added: Sequence[Pool]
    replacements: Sequence[Replacement] = ()
    members: Sequence[Json] = ()
    """The database's existing pods. New pods will reuse any claims that these do not mount."""
    spare: Sequence[Pool] = ()
    """The extra pods that the database's operator runs during a rolling update."""

    @property
    def is_any(self) -> bool:
        return bool(self.added or self.replacements or self.spare)


def await_capacity(
    scope: Scope,
    stage: Span,
    needs_of: Callable[[Demand], PodsToPlace] = lambda it: PodsToPlace(it.pools),
) -> Report | None:
    """Returns None once the capacity is free for the database, and reserved against other gates."""
    record = scope.record
    scope.waits_for_capacity = True
    wait = _Wait(scope, stage, needs_of)
    if record.admitted_generation != scope.gate.generation:
        record.handed_over_at = record.admitted_generation = None
        if report := wait.check():
            return wait.unless_timed_out(report)
        for finding in wait.advice():
            scope.act(PostWarning(finding))
        if not wait.is_reserving:
            return None
        record.handed_over_at, record.admitted_generation = scope.time, scope.gate.generation
    return wait.hand_over()


def stop_waiting(scope: Scope) -> None:
    """Abandon a wait for capacity that this reconcile did not reach. It starts again later."""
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
    scope.entry, scope.local_state = scope.entry.after_wait(), scope.local_state.after_wait()


class _Wait:
    """One reconcile's check of the capacity for the pods."""

    def __init__(
        self, scope: Scope, stage: Span, needs_of: Callable[[Demand], PodsToPlace]
    ) -> None:
        self._scope, self._stage, self._needs_of = scope, stage, needs_of
        self._storage = Storage(scope.snapshot)
        self._capacity = CapacityStatus()
        self._derive(dry_run_database(scope))
        self.is_reserving = scope.spec.capacity.reserve == "Placeholders" and self._needs.is_any

    def check(self) -> Report | None:
        """Returns None once every requirement is met and the capacity is reserved."""
        scope, capacity = self._scope, self._capacity
        scope.status.holds_room = self.is_reserving or scope.status.holds_room
        findings, contention = self._find_obstacle()
        reserving = scope.local_state.admitted if scope.local_state.is_reserving else ()
        assessment = Assessment(scope.snapshot, self._storage, self._stage, reserving)
        if not capacity.obstacle or scope.entry.quota:
            self._place(assessment)
        else:  # Placeholders would make an autoscaler add nodes that cannot help.
            pods.keep_placeholders(scope, assessment, [])
        capacity.nodes = assessment.node_counts(self._pools)
        if not capacity.obstacle:
            findings += self._find_unreachable_volume()
        self._record(self._compete(assessment, contention))
        if missing := shortfall_message(capacity):
            pods.keep_reserved(scope, [])
            scope.local_state.is_reserving = False
            return Report(missing, [*findings, *self.advice()])
        allocations = scope.local_state.admitted = assessment.allocations
        scope.local_state.is_reserving = self.is_reserving
        replacing = bool(self._needs.replacements or self._needs.spare)
        if self.is_reserving and not pods.reserve(scope, allocations, replacing=replacing):
            return Report("There is enough capacity. Reserving it.", self.advice())
        return None

    def unless_timed_out(self, report: Report) -> Report:
        """Return the report, or raise Failed if spec.capacity.timeout has passed."""
        scope, stage, capacity = self._scope, self._stage, self._capacity
        timeout = scope.spec.capacity.timeout
        deadline = deadline_after(stage.started_at, timeout + (capacity.seconds_behind or 0))
        # If the timeout passed while the operator was down, still give the scheduler a chance.
        deadline = max(deadline, scope.local_state.started + min(timeout, _GRACE_SECONDS))
        if scope.entry.reserved:  # The capacity was found in time, so let the reservation finish.
            deadline += _GRACE_SECONDS
        if capacity.behind_since or scope.entry.has_lock or not scope.deadline_passed(deadline):
            return report
        message = f"No capacity was found within {format_duration(timeout)}. {report.summary}"
        remedy = (
            f"Nothing is reserved now. Edit the spec, or add capacity and {scope.gate.rerun_hint}."
        )
        stage.failure = error(GateCode.CAPACITY_TIMEOUT, "spec.capacity.timeout", message, remedy)
        scope.waits_for_capacity = False
        scope.actions.clear()
        raise Failed(stage.failure)

    def hand_over(self) -> Report | None:
        """Delete the placeholders, and return None once the quotas no longer count them.

        The database's pods could preempt them instead. But a pod that preempts is first marked
        Unschedulable, which some database operators treat as a failure.
        """
        scope = self._scope
        scope.entry.quota = self._charged if scope.quotas else ()
        is_free = pods.withdraw_placeholders(scope)
        if is_free and quota.has_released_placeholders(scope, self._charged, self._replaced):
            return None
        return Report("There is enough capacity. Freeing it for the database.")

    def advice(self) -> list[Finding]:
        return [*immediate_binding(self._storage, self._pools), *low_priority(self._needs.added)]

    def _derive(self, demand: Demand) -> None:
        """Work out which pods need placeholders, and what the quotas will be charged."""
        self._demand, self._needs = demand, self._needs_of(demand)
        in_use = {name for pod in self._needs.members for name in claims_mounted_by(pod)}
        claims = own_claims(self._scope) if any(it.volumes for it in self._needs.added) else []
        spare = (each for each in claims if name_of(each) not in in_use)
        added = with_existing_claims(self._needs.added, spare, demand.pools)
        self._pools = [self._storage.resolved(each) for each in (*added, *self._needs.spare)]
        self._charged = [*self._pools, *(each.after for each in self._needs.replacements)]
        self._charged += demand.objects
        self._replaced = [pool for each in self._needs.replacements for pool in each.before]

    def _find_obstacle(self) -> tuple[list[Finding], Contention]:
        """Look for a problem that blocks the pods on every node: missing storage, or a quota.

        If the quotas suffice, the gate also publishes its share of them to other gates.
        """
        scope, capacity = self._scope, self._capacity
        if missing := self._storage.missing(self._pools):
            capacity.obstacle, remedy = missing, "Create it, or correct the template."
            finding = warning(GateCode.STORAGE_MISSING, "spec.database", sentence(missing), remedy)
            return [finding], Contention()
        shortage, contention = quota.claim(scope, self._charged, self._replaced)
        if not shortage and self._demand.over_quota:
            self._derive(repeat_dry_run(scope, self._demand))
            shortage, contention = quota.claim(scope, self._charged, self._replaced)
        # An edit that only replaces pods can succeed even if the quota refuses one more pod.
        adds = self._needs.added or self._needs.spare
        if not shortage and adds and (refusal := self._demand.over_quota):
            capacity.obstacle, scope.entry.quota = refusal, ()
            return [], contention
        capacity.obstacle = shortage
        if not shortage or contention.ahead:
            return [], contention
        remedy = "Raise the quota, or free some of it."
        finding = warning(GateCode.QUOTA_EXCEEDED, "spec.database", sentence(shortage), remedy)
        return [finding], contention

    def _find_unreachable_volume(self) -> list[Finding]:
        """Check whether a volume may be bound where none of the pods can run.

        The placeholders stay in that case, because a new node may solve the problem.
        """
        for why in filter(None, map(self._storage.unreachable_volume, self._pools)):
            self._capacity.obstacle = why
            remedy = "Use a StorageClass with WaitForFirstConsumer, or set its allowedTopologies."
            return [warning(GateCode.VOLUME_OUT_OF_REACH, "spec.database", sentence(why), remedy)]
        return []

    def _place(self, assessment: Assessment) -> None:
        """Create and delete placeholders so that they match the pods that need capacity."""
        scope = self._scope
        desired_pods: list[DesiredPlaceholder] = []
        if self.is_reserving:
            has_lock = scope.local_state.lock_acquired_at is not None
            builder = PlaceholderBuilder(
                scope.gate, self._demand, PREEMPTING if has_lock else WAITING
            )
            desired_pods += builder.desired_pods(self._pools)
            for pool in filter(self._storage.unreachable_volume, self._pools):
                probes = builder.desired_pods(self._storage.topology_probes(pool))
                desired_pods += (replace(each, optional=True) for each in probes)
            for each in self._needs.replacements:
                desired_pods += each.desired_pods(builder, self._storage, pods.placeholders(scope))
        pods.keep_placeholders(
            scope, assessment, desired_pods, may_create=not self._capacity.obstacle
        )
        self._capacity.pools = assessment.pools()

    def _compete(self, assessment: Assessment, contention: Contention) -> Contention:
        """Publish what the gate holds, and ask to preempt other gates if that might help."""
        scope, capacity, entry = self._scope, self._capacity, self._scope.entry
        lacks_nodes = any(each.ready < each.wanted for each in capacity.nodes)
        refused = assessment.refused
        is_crowded = refused and all(is_lack_of_capacity(why) for _, why in refused)
        if is_crowded and not (capacity.obstacle or lacks_nodes or assessment.can_never_fit):
            contention = contention_for(
                scope.snapshot, [pool for pool, _ in refused], assessment.allocations
            )
            note_capacity(scope.local_state, contention.capacity_held)
        entry.is_scaling_up = not scope.is_due(assessment.scale_up_deadline)
        wants_lock = (
            contention.may_preempt
            and not (entry.is_scaling_up or lacks_nodes)
            and self.is_reserving
        )
        requeue_at = contend_for_lock(
            scope.snapshot,
            scope.local_state,
            entry,
            scope.now,
            wants_lock=wants_lock,
            is_refused=bool(refused),
        )
        scope.requeue(requeue_at)
        is_stuck = refused or capacity.obstacle or lacks_nodes or assessment.has_unusable
        entry.stuck = bool(is_stuck) and not entry.has_lock
        entry.held = assessment.bound if entry.stuck else ()
        return contention

    def _record(self, contention: Contention) -> None:
        """Write the result into the status, and add up the time spent waiting for other gates."""
        scope, capacity = self._scope, self._capacity
        before = scope.status.capacity or capacity
        # While a gate preempts other gates, it still counts as waiting behind them.
        is_preempting = scope.entry.has_lock and shortfall_message(capacity)
        ahead = before.ahead if is_preempting else contention.ahead
        capacity.ahead = min(ahead or 0, MAX_AHEAD) or None
        scope.entry.is_behind = bool(capacity.ahead)
        capacity.seconds_behind = before.seconds_behind
        if capacity.ahead:
            capacity.behind_since = before.behind_since or scope.time
        elif before.behind_since:
            waited = int((scope.time - before.behind_since).total_seconds()) + 1
            capacity.seconds_behind = (before.seconds_behind or 0) + waited
        scope.status.capacity = capacity
