"""The reconcile stages that apply edits to the database of a GatedDatabaseCluster ("gate").

An edit of the database or its companion objects that adds, enlarges or moves pods first waits for
capacity. Any other edit is applied at once.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from seatrial.gate.actions import Apply
from seatrial.gate.capacity.affinity import node_terms
from seatrial.gate.capacity.demand import Demand, added, pool_specs_digest
from seatrial.gate.capacity.placeholders import node_of
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.replacement import Replacement
from seatrial.gate.judging.members import PoolMembers
from seatrial.gate.managed_fields import DIGEST_LENGTH, MOST_FIELDS
from seatrial.gate.reconcile import companions, step_annotation
from seatrial.gate.reconcile.capacity import PodsToPlace, await_capacity
from seatrial.gate.reconcile.database import members_of
from seatrial.gate.reconcile.preflight import dry_run_database
from seatrial.gate.reconcile.scope import Report, Scope
from seatrial.gate.status import edited
from seatrial.gate.templates import digest_of
from seatrial.kube.objects import name_of, uid_of
from seatrial.model.gate import GROWING
from seatrial.model.gate_spec import StepStage
from seatrial.runtime.errors import Blocked


def apply_beside_step(scope: Scope) -> Report | None:
    """Apply an edit while a bootstrap step runs, if the edit needs no capacity.

    The step may depend on the edit in order to finish.
    """
    steps = scope.status.steps_of(StepStage.BOOTSTRAP)
    if any(it.is_running for it in steps) and edited(scope.gate, scope.status):
        with suppress(Blocked):  # `apply` reports the error once the step has ended.
            demand = dry_run_database(scope)
            if not _pods_to_place(scope, demand).is_any:
                return _write(scope, demand)
    return None


def apply(scope: Scope) -> Report | None:
    """Wait for any capacity that the edit needs, and then apply it."""
    gate, status, record = scope.gate, scope.status, scope.record
    if not edited(gate, status):
        record.stated_pools = record.stated_pools or pool_specs_digest(scope.spec)
        return None
    if status.is_in(GROWING):
        scope.begin(GROWING)  # This raises Failed if the wait has already timed out.
    demand = dry_run_database(scope)
    is_open = record.admitted_generation == gate.generation
    if is_open or _pods_to_place(scope, demand).is_any:
        if not status.is_in(GROWING):
            status.forget(GROWING)
            status.capacity = None
        report = await_capacity(
            scope, scope.begin(GROWING), lambda each: _pods_to_place(scope, each)
        )
        if report:
            lead = f"{gate.database} is unchanged until there is capacity for its edit."
            return Report(f"{lead} {report.summary}", report.findings)
    return _write(scope, demand)


def note_fields(scope: Scope) -> None:
    """Record each applied manifest's field paths, so that a later edit can remove fields."""
    lasting = {each.digest: each for each in scope.gate.templates if not each.runs_once}
    space_left = MOST_FIELDS * DIGEST_LENGTH
    for record in (each for each in scope.status.records if each.uid):
        template = lasting.get(record.digest)
        fields = template.field_digests if template else record.fields or ""
        record.fields = fields[:space_left] or None
        space_left -= len(record.fields or "")


def _write(scope: Scope, demand: Demand) -> Report | None:
    """Apply each edited template in turn. Returns None once all have been applied."""
    gate, status, record = scope.gate, scope.status, scope.record
    companions.add_records(scope)
    for template in edited(gate, status):
        if template is gate.database:
            is_done = _apply_database(scope)
        else:
            is_done = companions.create_or_apply(scope, template, scope.get(template.record))
        if not is_done:
            return Report(f"Applying the edit of {template}.")
    record.pods = {each.name: each.count for each in demand.pools}
    record.stated_pools, record.admitted_generation = pool_specs_digest(scope.spec), None
    if scope.waits_for_capacity:
        scope.begin(GROWING).finished_at, scope.waits_for_capacity = scope.time, False
    return None


def _apply_database(scope: Scope) -> bool:
    """Returns True once the write has succeeded."""
    template, record = scope.gate.database, scope.record
    ref, uid = scope.locate(template.record), uid_of(scope.live.object)
    if not scope.perform(Apply(ref, step_annotation.added_to(scope, template), uid)):
        return False
    record.api_version, record.digest = template.record.api_version, template.digest
    return True


def _pods_to_place(scope: Scope, demand: Demand) -> PodsToPlace:
    """The pods that the edit adds, and those that it makes bigger or moves."""
    live = scope.live
    members = {each.pool.name: each for each in members_of(scope, live.object, live.companions)}
    replacements, spare = [], _spare(demand, members)
    for pool in _reshaped(scope, demand, members):
        pods = (members[pool.name].pods if pool.name in members else None) or []
        # An edit that also scales down removes the pods with the highest ordinals.
        running = sorted(filter(node_of, pods), key=lambda it: (len(name_of(it)), name_of(it)))
        # The capacity of the surge pods also serves the first replacements.
        if running := running[sum(it.count for it in spare if it.name == pool.name) : pool.count]:
            replacements.append(Replacement(pool, running))
    pods = [pod for each in members.values() for pod in each.pods or []]
    return PodsToPlace(_added(scope, demand, members), replacements, pods, spare)


def _spare(demand: Demand, members: Mapping[str, PoolMembers]) -> list[Pool]:
    """The surge pods that the database's operator adds before it removes an old pod.

    It rolls one pool at a time, so among pools that use the same nodes only the largest counts.
    """
    running = (it for it in demand.rolled if it.name in members and members[it.name].bound)
    by_nodes = {}
    for pool in sorted(
        running, key=lambda it: (it.requests.get("memory", 0), it.requests.get("cpu", 0))
    ):
        # The surge pod of an unfinished rollout, which this edit may revert, already has a node.
        live = members[pool.name]
        surplus = max(live.bound - live.pool.count, 0)
        if (count := min(pool.count, pool.rollout.spare if pool.rollout else 0) - surplus) > 0:
            nodes = digest_of([pool.rules("nodeSelector"), node_terms(pool)])
            by_nodes[nodes] = replace(pool, count=count, has_members=True)
    return list(by_nodes.values())


def _added(scope: Scope, demand: Demand, members: Mapping[str, PoolMembers]) -> list[Pool]:
    """The pods that the edit adds to each pool."""
    record = scope.record
    placed = {name: each.bound for name, each in members.items() if each.pods is not None}
    before = {name: max(each.pool.count, each.bound) for name, each in members.items()}
    if stated := {each.name: each.count for each in scope.spec.capacity.pools}:
        # spec.capacity.pools already has the new counts, so take the old ones from the status and
        # the live pods.
        known = record.pods if record.pods.keys() & stated.keys() else stated
        before = {name: max(known.get(name, 0), placed.get(name, 0)) for name in stated}
    if added(before, demand.pools):
        # Capacity for pods that are not scheduled yet looks free, so request it too.
        before |= placed
    return added(before, demand.pools)


def _reshaped(scope: Scope, demand: Demand, members: Mapping[str, PoolMembers]) -> list[Pool]:
    """The pools whose pods the edit enlarges or moves, in the template or spec.capacity.pools."""
    is_restated = scope.record.stated_pools not in (None, pool_specs_digest(scope.spec))
    derived = {each.name for each in demand.reshaped}
    stated = (each for each in demand.pools if is_restated and each.name not in derived)
    return [*demand.reshaped, *stated]
