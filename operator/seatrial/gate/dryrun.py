"""Lookups that check a GatedDatabaseCluster's ("gate's") manifests with server-side dry runs.

They find out whether the API server would accept an object and its pods, before any node is paid
for. The replies also show the pods' real size, after admission has added defaults and sidecars. The
reconcile requests a lookup, and the controller calls its `fetch` and caches the result.
"""

import asyncio
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from seatrial.gate.api import Api, ObjectRef
from seatrial.gate.capacity.demand import Demand, excess, is_reshaped, other_objects, rollout_digest
from seatrial.gate.capacity.placeholders import WAITING, PlaceholderBuilder
from seatrial.gate.capacity.pools import ContainerResources, Pool, pool_from_spec, pool_of
from seatrial.gate.capacity.replacement import size_of
from seatrial.gate.errors import OverQuota, refusals
from seatrial.gate.judging.health import check_expressions, evaluator_for, needs_schema
from seatrial.gate.profiles.catalog import companion_replicas, profile_of, replicas_of
from seatrial.gate.profiles.fields import Unreadable
from seatrial.gate.profiles.profile import Replicas
from seatrial.gate.templates import Template
from seatrial.kube.errors import Denied
from seatrial.kube.resources import PODS, SERVICE_ACCOUNTS, Resource
from seatrial.model.base import RUNNER, Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate_spec import MAX_PODS
from seatrial.runtime.errors import Blocked
from seatrial.runtime.pods import IDLE, program_pod

STEP_VERBS = ("get", "list", "watch", "delete")

# This bounds memory: each check keeps its replies, and 1,000 gates may start together.
_AT_ONCE = 32
_semaphores: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
"""One semaphore per namespace, so that a broken webhook in one does not delay the others."""


@dataclass(frozen=True)
class CheckAccess:
    """Raises Denied unless the namespace's runner ServiceAccount is allowed all the verbs."""

    verbs: tuple[str, ...]
    resource: Resource
    namespace: str | None

    async def fetch(self, api: Api) -> None:
        for verb in self.verbs:
            if not await api.runner.may(verb, self.resource, self.namespace):
                raise Denied(f"{RUNNER} may not {verb} {self.resource.plural}")


@dataclass(frozen=True)
class DryRunStep:
    """Dry-runs a step's object and its pods. Raises Blocked if they could not be created.

    The result is whether the object may be deleted automatically, as a Job with a TTL is.
    """

    ref: ObjectRef
    template: Template = field(compare=False)
    cache_key: Hashable = None

    async def fetch(self, api: Api) -> bool:
        template, ref = self.template, self.ref
        check_expressions(template, await evaluator_for(template, template.body))
        admitted = await _try_creating(api, template, ref)
        kinds = api.operator.kinds
        if needs_schema(template) and await kinds.declares_status(ref.resource) is None:
            message = (
                f"The cluster's schema does not tell whether a {ref.resource.kind} has a status."
            )
            remedy = f"Set {template.field}.readyWhen. Use 'true' if the object only has to exist."
            raise Blocked(GateCode.NO_PROFILE, str(template), message, remedy)
        if ref.namespace == api.gate.namespace:
            # Quota is the last admission check, so everything else has passed. The quota may be
            # sufficient by the time the step runs.
            with _readable(template), suppress(OverQuota):
                for each in replicas_of(admitted):
                    await _dry_run_pod(api, template, each)
        profile = profile_of(admitted)
        return bool(
            profile and profile.may_delete_itself(admitted)
        )  # A webhook may have added a Job's TTL.


@dataclass(frozen=True)
class DryRunEdit:
    """Dry-runs the edit of a step's object. Raises Blocked if it could not be applied."""

    ref: ObjectRef
    template: Template = field(compare=False)

    async def fetch(self, api: Api) -> None:
        if existing := await api.get(self.ref):
            await _try(api, self.template, existing)


@dataclass(frozen=True)
class DryRunDatabase:
    """Dry-runs the database, its companion objects and their pods.

    The result describes the pods that need capacity. Raises Blocked if anything is refused.
    """

    existing: Sequence[Json | None] = field(compare=False)
    """The live database and then each live companion, or None where one does not exist.

    The caller has checked that the gate may write to them.
    """
    cache_key: Hashable = None

    async def fetch(self, api: Api) -> Demand:
        async with _semaphores.setdefault(api.gate.namespace, asyncio.Semaphore(_AT_ONCE)):
            return await self._dry_run(api)

    async def _dry_run(self, api: Api) -> Demand:
        gate = api.gate
        check_expressions(gate.database, await evaluator_for(gate.database, gate.database.body))
        templates = [gate.database, *gate.companions]
        stored = [await _try(api, *each) for each in zip(templates, self.existing, strict=True)]
        derived = _derived(api, stored)
        existing = [each for each in self.existing if each]
        changes = _changes(existing, stored) if self.existing[0] else []
        reshaped = [new for old, new in changes if is_reshaped(old, new)]
        rolled = [new for old, new in changes if rollout_digest(old) != rollout_digest(new)]
        demand = Demand(
            [], reshaped=reshaped, rolled=rolled, objects=other_objects(stored, existing)
        )
        stated = [pool_from_spec(each) for each in gate.spec.capacity.pools]
        try:
            admitted = [await _dry_run_pod(api, template, each) for template, each in derived]
            by_name = {each.name: each for each in admitted}
            reshaped = [by_name.get(each.name, each) for each in reshaped]
            rolled = [by_name.get(each.name, each) for each in rolled]
            stated = [await _with_priority(api, each) for each in stated]
            pools = [each for each in stated or admitted if each.count]
            return await _dry_run_placeholders(
                api, replace(demand, pools=pools, reshaped=reshaped, rolled=rolled)
            )
        except OverQuota as refusal:
            pools = stated or [pool_of(each) for _, each in derived if each.count]
            return replace(demand, pools=pools, over_quota=refusal.api_message)


def _changes(before: Sequence[Json], after: Sequence[Json]) -> list[tuple[Pool, Pool]]:
    """Each pool that exists both before and after an edit, as a pair of old and new."""
    with suppress(Unreadable):
        old = {each.name: each for each in _pools_of(before)}
        return [(old[each.name], each) for each in _pools_of(after) if each.name in old]
    return []


def _pools_of(objects: Sequence[Json]) -> list[Pool]:
    database, *companions = objects
    theirs = (found for each in companions for found in companion_replicas(each))
    return [pool_of(each) for each in (*replicas_of(database, companions), *theirs)]


async def _try(api: Api, template: Template, existing: Json | None) -> Json:
    """Dry-run a create or an apply, and return the object as the API server would store it."""
    ref = await api.locate(template.record)
    if existing is None:
        return await _try_creating(api, template, ref)
    with refusals(template, f"the edit of {template}"):
        return await api.apply(ref, existing, template.body, dry_run=True)


async def _try_creating(api: Api, template: Template, ref: ObjectRef) -> Json:
    with refusals(template, str(template)):
        body = api.stamped(template.body)
        return await api.runner.create(ref.resource, ref.namespace, body, dry_run=True)


@contextmanager
def _readable(template: Template) -> Iterator[None]:
    """Turn a failure to derive pods from the template into a finding for the user."""
    try:
        yield
    except Unreadable:
        message = f"Seatrial cannot derive the pods of {template} from its template."
        remedy = "Correct the template, or set spec.capacity.pools."
        raise Blocked(GateCode.NO_PROFILE, str(template), message, remedy) from None


def _derived(api: Api, stored: Sequence[Json]) -> list[tuple[Template, Replicas]]:
    """The pods that the manifests describe, each with the template that it comes from."""
    gate, (database, *companions) = api.gate, stored
    derived = []
    for template, obj in zip([gate.database, *gate.companions], stored, strict=True):
        with _readable(template):
            found = _own(api, obj, companions) if obj is database else companion_replicas(obj)
            for each in found:
                pool_of(each)  # Raise Unreadable now, while the template at fault is known.
                derived.append((template, each))
    return derived


def _own(api: Api, database: Json, companions: Sequence[Json]) -> list[Replicas]:
    """The pods of the database itself, as opposed to those of its companions."""
    gate, profile = api.gate, profile_of(database)
    if gate.spec.capacity.pools and profile and profile.has_operator:
        return []  # spec.capacity.pools replaces the profile's estimate of the pods.
    found = replicas_of(database, companions)
    if profile and profile.has_operator and not any(each.count for each in found):
        if api.context.status.has_database and profile.health(database).stopped:
            return []  # The edit scales it to zero.
        message = f"The template of {gate.database} describes no pods."
        remedy = (
            "Check its replica counts, or add the objects with them to spec.database.companions."
        )
        raise Blocked(GateCode.NO_PROFILE, str(gate.database), message, remedy)
    return found


async def _dry_run_pod(api: Api, template: Template, replicas: Replicas) -> Pool:
    """Dry-run one pod, to learn what admission adds: LimitRange defaults or a mesh's sidecar."""
    profile, spec = profile_of(template.body), dict(replicas.pod["spec"])
    if profile and profile.has_operator:
        spec = _with_required_fields(spec, api.gate.image)
    own = {each.name for each in api.gate.templates if each.body["kind"] == SERVICE_ACCOUNTS.kind}
    # The gate has yet to create this ServiceAccount, and a pod that names a missing one is refused.
    if spec.get("serviceAccountName") in own:
        spec |= {"serviceAccountName": None, "serviceAccount": None}
    body = {"metadata": replicas.pod.get("metadata") or {}, "spec": spec}
    pod = await _try_pod(api, template, f"the pods of {template}", body)
    return pool_of(replace(replicas, pod=pod))


def _with_required_fields(shape: Json, image: str) -> Json:
    """Add an image and a security context, so that only size and placement can be refused."""
    model = program_pod("", "", image, IDLE)["spec"]
    needs = {key: model["containers"][0][key] for key in ("image", "securityContext")}
    containers = {
        key: [each | needs for each in shape[key]]
        for key in ("containers", "initContainers")
        if shape.get(key)
    }
    return {**shape, **containers, "securityContext": model["securityContext"]}


async def _with_priority(api: Api, stated: Pool) -> Pool:
    """Resolve the pool's PriorityClass to its value, since negative ones get no reservations."""
    if stated.priority_class:
        pod = program_pod("", "check", api.gate.image, IDLE)
        pod["spec"]["priorityClassName"] = stated.priority_class
        with suppress(Blocked):  # A provision step may be about to create the class.
            admitted = await _try_pod(api, api.gate.database, "a pod", pod)
            return replace(stated, priority=admitted["spec"].get("priority", 0))
    return stated


async def _dry_run_placeholders(api: Api, demand: Demand) -> Demand:
    """Dry-run each pool's placeholder pod, and note what admission adds to it.

    That can be a sidecar, or the tolerations of a RuntimeClass.
    """
    gate = api.gate
    if gate.spec.capacity.reserve == "None":
        for pool in demand.pools if gate.spec.capacity.pools else ():
            await _require_valid_affinity(api, PlaceholderBuilder(gate, demand), pool)
        return demand
    if sum(each.count for each in demand.pools) > MAX_PODS:
        message = f"A gate reserves capacity for {MAX_PODS:,} pods at most."
        remedy = "Set spec.capacity.reserve to None, and list spec.capacity.nodes."
        raise Blocked(GateCode.TOO_MANY_PODS, "spec.capacity", message, remedy)
    pools, injected = [], {}
    for pool in demand.pools:
        sent, admitted = await _try_placeholder(api, PlaceholderBuilder(gate, demand), pool)
        tolerations = admitted["spec"].get("tolerations", [])
        pools.append(replace(pool, placement={**pool.placement, "tolerations": tolerations}))
        before, after = size_of(sent), size_of(admitted)
        added = excess(after.requests, before.requests)
        more = {name: amount for name, amount in added.items() if name in before.requests}
        if more:
            injected[pool.name] = ContainerResources(more, excess(after.limits, before.limits))
    return replace(demand, pools=pools, injected=injected)


async def _require_valid_affinity(api: Api, builder: PlaceholderBuilder, pool: Pool) -> None:
    """Have the API server validate the affinity of a pool from spec.capacity.pools.

    The CRD does not check it. No placeholder will be created, so other refusals are ignored.
    """
    try:
        if "affinity" in pool.placement:
            await _try_placeholder(api, builder, pool)
    except Blocked as problem:
        if "affinity" in problem.finding.message.lower():
            raise


async def _try_placeholder(api: Api, builder: PlaceholderBuilder, pool: Pool) -> tuple[Json, Json]:
    """Return the placeholder as it was sent, and as it was admitted."""
    gate, stated = api.gate, bool(api.gate.spec.capacity.pools)
    source = "spec.capacity.pools" if stated else gate.database.field
    template = Template(source, gate.database.body)
    # The CRD does not validate the placement rules in spec.capacity.pools, so send them as the user
    # wrote them, and not as rewritten for placeholders.
    pod = api.context.owner.with_ownership(
        builder.pod(replace(pool, placement={}) if stated else pool)
    )
    pod["spec"] |= pool.placement if stated else {}
    try:
        return pod, await _try_pod(api, template, f"a placeholder for the pool {pool.name}", pod)
    except Blocked as problem:
        if WAITING in problem.finding.message:
            problem.finding.remedy = "Apply Seatrial's chart or manifests again."
        raise


async def _try_pod(api: Api, template: Template, what: str, pod: Json) -> Json:
    named = {**pod, "metadata": {**pod["metadata"], "name": f"{api.gate.prefix}check"}}
    with refusals(template, what):
        return await api.runner.create(PODS, api.gate.namespace, named, dry_run=True)
