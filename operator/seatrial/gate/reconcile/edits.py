"""The stages that apply edits of the database and its companions, once the new pods will fit."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from seatrial.gate.actions import Apply
from seatrial.gate.capacity.affinity import node_terms
from seatrial.gate.capacity.demand import Demand, added, stated_shapes
from seatrial.gate.capacity.placeholders import node_of
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.replacement import Replacement
from seatrial.gate.judging.members import Members
from seatrial.gate.reconcile import companions, ledger
from seatrial.gate.reconcile.capacity import Needs, await_room
from seatrial.gate.reconcile.database import members_of
from seatrial.gate.reconcile.preflight import admit_database
from seatrial.gate.reconcile.scope import Report, Scope
from seatrial.gate.removal import DIGEST_LENGTH, MOST_FIELDS
from seatrial.gate.status import edited
from seatrial.gate.templates import digest_of
from seatrial.kube.objects import name_of, uid_of
from seatrial.model.gate import GROWING
from seatrial.model.gate_spec import StepStage
from seatrial.runtime.errors import Blocked


def apply_beside_step(scope: Scope) -> Report | None:
    """Apply an edit beside a running step, which may need it, if that takes no wait."""
    steps = scope.status.steps_of(StepStage.BOOTSTRAP)
    if any(it.is_running for it in steps) and edited(scope.gate, scope.status):
        with suppress(Blocked):  # `apply` reports it, once the step has ended.
            demand = admit_database(scope)
            if not _needs(scope, demand).is_any:
                return _write(scope, demand)
    return None


def apply(scope: Scope) -> Report | None:
    gate, status, record = scope.gate, scope.status, scope.record
    if not edited(gate, status):
        record.stated_pools = record.stated_pools or stated_shapes(scope.spec)
        return None
    if status.is_in(GROWING):
        scope.begin(GROWING)  # A timeout stands.
    demand = admit_database(scope)
    is_open = record.admitted_generation == gate.generation
    if is_open or _needs(scope, demand).is_any:
        if not status.is_in(GROWING):
            status.forget(GROWING)
            status.capacity = None
        report = await_room(scope, scope.begin(GROWING), lambda each: _needs(scope, each))
        if report:
            lead = f"{gate.database} stays as it is until its edit fits."
            return Report(f"{lead} {report.summary}", report.findings)
    return _write(scope, demand)


def note_fields(scope: Scope) -> None:
    """Remember which fields each manifest has as it was written, for the edit that drops some."""
    lasting = {each.digest: each for each in scope.gate.templates if not each.runs_once}
    room = MOST_FIELDS * DIGEST_LENGTH
    for record in (each for each in scope.status.records if each.uid):
        template = lasting.get(record.digest)
        fields = template.field_digests if template else record.fields or ""
        record.fields = fields[:room] or None
        room -= len(record.fields or "")


def _write(scope: Scope, demand: Demand) -> Report | None:
    gate, status, record = scope.gate, scope.status, scope.record
    companions.intend(scope)
    for template in edited(gate, status):
        if template is gate.database:
            is_done = _apply_database(scope)
        else:
            is_done = companions.put(scope, template, scope.get(template.record))
        if not is_done:
            return Report(f"Applying the edit of {template}.")
    record.pods = {each.name: each.count for each in demand.pools}
    record.stated_pools, record.admitted_generation = stated_shapes(scope.spec), None
    if scope.waits_for_room:
        scope.begin(GROWING).finished_at, scope.waits_for_room = scope.time, False
    return None


def _apply_database(scope: Scope) -> bool:
    """True once that has been done."""
    template, record = scope.gate.database, scope.record
    place, uid = scope.locate(template.record), uid_of(scope.live.object)
    if not scope.perform(Apply(place, ledger.with_ledger(scope, template), uid)):
        return False
    record.api_version, record.digest = template.record.api_version, template.digest
    return True


def _needs(scope: Scope, demand: Demand) -> Needs:
    """The pods that the edit adds, and those that it makes bigger or moves."""
    live = scope.live
    members = {each.pool.name: each for each in members_of(scope, live.object, live.companions)}
    replacements, spare = [], _spare(demand, members)
    for pool in _reshaped(scope, demand, members):
        pods = (members[pool.name].pods if pool.name in members else None) or []
        # An edit that also scales down removes the pods with the highest ordinals.
        running = sorted(filter(node_of, pods), key=lambda it: (len(name_of(it)), name_of(it)))
        # The spare pods stand for the first new ones.
        if running := running[sum(it.count for it in spare if it.name == pool.name) : pool.count]:
            replacements.append(Replacement(pool, running))
    pods = [pod for each in members.values() for pod in each.pods or []]
    return Needs(_added(scope, demand, members), replacements, pods, spare)


def _spare(demand: Demand, members: Mapping[str, Members]) -> list[Pool]:
    """The pods that an operator adds before it removes one.

    It rolls one pool at a time, so of the pools that share their nodes only the largest counts.
    """
    running = (it for it in demand.rolled if it.name in members and members[it.name].bound)
    by_nodes = {}
    for pool in sorted(
        running, key=lambda it: (it.requests.get("memory", 0), it.requests.get("cpu", 0))
    ):
        # The spare pod of an unfinished rollout, which this edit may take back, has its room.
        live = members[pool.name]
        surplus = max(live.bound - live.pool.count, 0)
        if (count := min(pool.count, pool.rollout.spare if pool.rollout else 0) - surplus) > 0:
            nodes = digest_of([pool.rules("nodeSelector"), node_terms(pool)])
            by_nodes[nodes] = replace(pool, count=count, has_members=True)
    return list(by_nodes.values())


def _added(scope: Scope, demand: Demand, members: Mapping[str, Members]) -> list[Pool]:
    record = scope.record
    placed = {name: each.bound for name, each in members.items() if each.pods is not None}
    before = {name: max(each.pool.count, each.bound) for name, each in members.items()}
    if stated := {each.name: each.count for each in scope.spec.capacity.pools}:
        # These already describe the edit, so the past comes from the record and the pods.
        known = record.pods if record.pods.keys() & stated.keys() else stated
        before = {name: max(known.get(name, 0), placed.get(name, 0)) for name in stated}
    if added(before, demand.pools):
        before |= placed  # The room of pods that are still to come looks free, so it is asked for.
    return added(before, demand.pools)


def _reshaped(scope: Scope, demand: Demand, members: Mapping[str, Members]) -> list[Pool]:
    is_restated = scope.record.stated_pools not in (None, stated_shapes(scope.spec))
    derived = {each.name for each in demand.reshaped}
    stated = (each for each in demand.pools if is_restated and each.name not in derived)
    return [*demand.reshaped, *stated]
