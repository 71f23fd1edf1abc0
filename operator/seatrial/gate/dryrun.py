"""The questions that have the API server try a template and its pods, with dry runs."""

import asyncio
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from seatrial.gate.api import Api, Place
from seatrial.gate.capacity.demand import Demand, excess, is_reshaped, other_objects, rollout_digest
from seatrial.gate.capacity.placeholders import WAITING, Builder
from seatrial.gate.capacity.pools import Pool, Share, pool_of, stated_pool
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

_AT_ONCE = 32  # Each holds its dry runs' replies, and 1,000 gates may start together.
_admitting: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
"""By namespace, so that one's broken webhook holds up no other."""


@dataclass(frozen=True)
class Rights:
    """Raises Denied unless the runner has them all."""

    verbs: tuple[str, ...]
    resource: Resource
    namespace: str | None

    async def answer(self, api: Api) -> None:
        for verb in self.verbs:
            if not await api.runner.may(verb, self.resource, self.namespace):
                raise Denied(f"{RUNNER} may not {verb} {self.resource.plural}")


@dataclass(frozen=True)
class AdmitStep:
    """Whether its object may be removed unasked. Raises Blocked if it could not be created."""

    place: Place
    template: Template = field(compare=False)
    epoch: Hashable = None

    async def answer(self, api: Api) -> bool:
        template, place = self.template, self.place
        check_expressions(template, await evaluator_for(template, template.body))
        admitted = await _try_creating(api, template, place)
        kinds = api.operator.kinds
        if needs_schema(template) and await kinds.declares_status(place.resource) is None:
            message = (
                f"The cluster's schema does not tell whether a {place.resource.kind} has a status."
            )
            remedy = f"Set {template.field}.readyWhen: to 'true' if the object only has to exist."
            raise Blocked(GateCode.NO_PROFILE, str(template), message, remedy)
        if place.namespace == api.gate.namespace:
            # A quota is the last to be asked, and it may have room by then.
            with _readable(template), suppress(OverQuota):
                for each in replicas_of(admitted):
                    await _admit_pod(api, template, each)
        profile = profile_of(admitted)
        return bool(profile and profile.may_go(admitted))  # Admission may give a Job its ttl.


@dataclass(frozen=True)
class AdmitEdit:
    """Raises Blocked if the edit of a step could not be applied to its object."""

    place: Place
    template: Template = field(compare=False)

    async def answer(self, api: Api) -> None:
        if existing := await api.get(self.place):
            await _try(api, self.template, existing)


@dataclass(frozen=True)
class AdmitDatabase:
    """The pods of the database and its companions. Raises Blocked if any of them is refused."""

    existing: Sequence[Json | None] = field(compare=False)
    """What has the name of the database, and of each companion. The gate may write to them."""
    epoch: Hashable = None

    async def answer(self, api: Api) -> Demand:
        async with _admitting.setdefault(api.gate.namespace, asyncio.Semaphore(_AT_ONCE)):
            return await self._admit(api)

    async def _admit(self, api: Api) -> Demand:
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
        stated = [stated_pool(each) for each in gate.spec.capacity.pools]
        try:
            admitted = [await _admit_pod(api, template, each) for template, each in derived]
            by_name = {each.name: each for each in admitted}
            reshaped = [by_name.get(each.name, each) for each in reshaped]
            rolled = [by_name.get(each.name, each) for each in rolled]
            stated = [await _with_priority(api, each) for each in stated]
            pools = [each for each in stated or admitted if each.count]
            return await _admit_placeholders(
                api, replace(demand, pools=pools, reshaped=reshaped, rolled=rolled)
            )
        except OverQuota as refusal:
            pools = stated or [pool_of(each) for _, each in derived if each.count]
            return replace(demand, pools=pools, over_quota=refusal.words)


def _changes(before: Sequence[Json], after: Sequence[Json]) -> list[tuple[Pool, Pool]]:
    """Each pool that an edit keeps, as it is and as it will be."""
    with suppress(Unreadable):
        old = {each.name: each for each in _pools_of(before)}
        return [(old[each.name], each) for each in _pools_of(after) if each.name in old]
    return []


def _pools_of(objects: Sequence[Json]) -> list[Pool]:
    database, *companions = objects
    theirs = (found for each in companions for found in companion_replicas(each))
    return [pool_of(each) for each in (*replicas_of(database, companions), *theirs)]


async def _try(api: Api, template: Template, existing: Json | None) -> Json:
    """The object as the API server would store it."""
    place = await api.locate(template.record)
    if existing is None:
        return await _try_creating(api, template, place)
    with refusals(template, f"the edit of {template}"):
        return await api.apply(place, existing, template.body, dry_run=True)


async def _try_creating(api: Api, template: Template, place: Place) -> Json:
    with refusals(template, str(template)):
        body = api.stamped(template.body)
        return await api.runner.create(place.resource, place.namespace, body, dry_run=True)


@contextmanager
def _readable(template: Template) -> Iterator[None]:
    try:
        yield
    except Unreadable:
        message = f"The pods of {template} cannot be told from its template."
        remedy = "Correct the template, or set spec.capacity.pools."
        raise Blocked(GateCode.NO_PROFILE, str(template), message, remedy) from None


def _derived(api: Api, stored: Sequence[Json]) -> list[tuple[Template, Replicas]]:
    """The pods that the manifests give, each with the template that it comes from."""
    gate, (database, *companions) = api.gate, stored
    derived = []
    for template, obj in zip([gate.database, *gate.companions], stored, strict=True):
        with _readable(template):
            found = _own(api, obj, companions) if obj is database else companion_replicas(obj)
            for each in found:
                pool_of(each)  # It raises Unreadable here, where the template is known.
                derived.append((template, each))
    return derived


def _own(api: Api, database: Json, companions: Sequence[Json]) -> list[Replicas]:
    gate, profile = api.gate, profile_of(database)
    if gate.spec.capacity.pools and profile and profile.operated:
        return []  # A sketch proves nothing that the stated pools do not.
    found = replicas_of(database, companions)
    if profile and profile.operated and not any(each.count for each in found):
        if api.context.status.has_database and profile.health(database).stopped:
            return []  # The edit scales it to zero.
        message = f"The template of {gate.database} describes no pods."
        remedy = "Check the fields that count them, or add what does to spec.database.companions."
        raise Blocked(GateCode.NO_PROFILE, str(gate.database), message, remedy)
    return found


async def _admit_pod(api: Api, template: Template, replicas: Replicas) -> Pool:
    """Admission also adds to a pod: a LimitRange's defaults, or a service mesh's sidecar."""
    profile, spec = profile_of(template.body), dict(replicas.pod["spec"])
    if profile and profile.operated:
        spec = _fleshed_out(spec, api.gate.image)
    own = {each.name for each in api.gate.templates if each.body["kind"] == SERVICE_ACCOUNTS.kind}
    if spec.get("serviceAccountName") in own:  # A pod is refused while that does not exist.
        spec |= {"serviceAccountName": None, "serviceAccount": None}
    body = {"metadata": replicas.pod.get("metadata") or {}, "spec": spec}
    pod = await _try_pod(api, template, f"the pods of {template}", body)
    return pool_of(replace(replicas, pod=pod))


def _fleshed_out(sketch: Json, image: str) -> Json:
    """With what any pod must have, so that only its size and placement can be refused."""
    model = program_pod("", "", image, IDLE)["spec"]
    needs = {key: model["containers"][0][key] for key in ("image", "securityContext")}
    containers = {
        key: [each | needs for each in sketch[key]]
        for key in ("containers", "initContainers")
        if sketch.get(key)
    }
    return {**sketch, **containers, "securityContext": model["securityContext"]}


async def _with_priority(api: Api, stated: Pool) -> Pool:
    """Admission gives a class's value, which decides whether the pool gets reservations."""
    if stated.priority_class:
        pod = program_pod("", "check", api.gate.image, IDLE)
        pod["spec"]["priorityClassName"] = stated.priority_class
        with suppress(Blocked):  # A provision step may be about to create the class.
            admitted = await _try_pod(api, api.gate.database, "a pod", pod)
            return replace(stated, priority=admitted["spec"].get("priority", 0))
    return stated


async def _admit_placeholders(api: Api, demand: Demand) -> Demand:
    """With what admission adds to them: a sidecar, or a RuntimeClass's tolerations."""
    gate = api.gate
    if gate.spec.capacity.reserve == "None":
        for pool in demand.pools if gate.spec.capacity.pools else ():
            await _require_valid_affinity(api, Builder(gate, demand), pool)
        return demand
    if sum(each.count for each in demand.pools) > MAX_PODS:
        message = f"A gate reserves room for {MAX_PODS:,} pods at most."
        remedy = "Set spec.capacity.reserve to None, and list spec.capacity.nodes."
        raise Blocked(GateCode.TOO_MANY_PODS, "spec.capacity", message, remedy)
    pools, injected = [], {}
    for pool in demand.pools:
        sent, admitted = await _try_placeholder(api, Builder(gate, demand), pool)
        tolerations = admitted["spec"].get("tolerations", [])
        pools.append(replace(pool, placement={**pool.placement, "tolerations": tolerations}))
        before, after = size_of(sent), size_of(admitted)
        added = excess(after.requests, before.requests)
        more = {name: amount for name, amount in added.items() if name in before.requests}
        if more:
            injected[pool.name] = Share(more, excess(after.limits, before.limits))
    return replace(demand, pools=pools, injected=injected)


async def _require_valid_affinity(api: Api, builder: Builder, pool: Pool) -> None:
    """Nothing else has checked it. No pod is made, so any other refusal does not matter."""
    try:
        if "affinity" in pool.placement:
            await _try_placeholder(api, builder, pool)
    except Blocked as problem:
        if "affinity" in problem.finding.message.lower():
            raise


async def _try_placeholder(api: Api, builder: Builder, pool: Pool) -> tuple[Json, Json]:
    gate, stated = api.gate, bool(api.gate.spec.capacity.pools)
    source = "spec.capacity.pools" if stated else gate.database.field
    template = Template(source, gate.database.body)
    # The CRD leaves a stated pool's rules unchecked, so they are tried as written, not rewritten.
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
