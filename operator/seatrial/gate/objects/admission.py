"""Having the API server try a template and its pods, with dry runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from seatrial.gate.capacity.placeholders import PRIORITY_CLASS, placeholder
from seatrial.gate.capacity.pools import Demand, Pool, pool_of, stated_pool
from seatrial.gate.context import Gate
from seatrial.gate.judging.health import check_expressions, needs_schema
from seatrial.gate.objects import writing
from seatrial.gate.objects.places import Place, fetch, locate
from seatrial.gate.objects.refusals import (
    OverQuota,
    refusals,
)
from seatrial.gate.objects.takeover import require_takeover
from seatrial.gate.profiles.catalog import companion_replicas, profile_of, replicas_of
from seatrial.gate.profiles.fields import Unreadable
from seatrial.gate.profiles.profile import Replicas
from seatrial.gate.templates import Template, all_templates
from seatrial.kube.errors import Denied
from seatrial.kube.objects import name_of
from seatrial.kube.resources import PODS, SERVICE_ACCOUNTS
from seatrial.model.base import RUNNER, Json
from seatrial.model.gate_spec import MAX_PODS
from seatrial.runtime.pods import IDLE, program_pod
from seatrial.runtime.problems import Blocked

_STEP_VERBS = ("get", "list", "watch", "delete")


async def admit_step(gate: Gate, template: Template) -> None:
    """Raises Blocked if the step could not be carried out as it is written."""
    place = await locate(gate, template.record)
    await check_expressions(template)
    if place.namespace != gate.owner.namespace:
        await _require_reach(gate, template, place)
    admitted = await writing.create(gate, template, dry_run=True)
    await _require_rights(gate, place, _STEP_VERBS)
    await _require_judgeable(gate, template, place)
    if place.namespace == gate.owner.namespace:
        # A quota is the last to be asked, and it may have room by then.
        with _readable(template), suppress(OverQuota):
            for each in replicas_of(admitted):
                await _admit_pod(gate, template, each)


async def admit_database(gate: Gate) -> Demand:
    """The database and its companions, whether they exist or not. Gives all their pods."""
    await check_expressions(gate.database)
    database = await _admit_lasting(gate, gate.database)
    companions = [await _admit_lasting(gate, each) for each in gate.companions]
    with _readable(gate.database):
        own = _replicas(gate, database, companions)
        derived = [(gate.database, each, pool_of(each)) for each in own]
    for template, companion in zip(gate.companions, companions, strict=True):
        with _readable(template):
            derived += [(template, each, pool_of(each)) for each in companion_replicas(companion)]
    stated = [stated_pool(each) for each in gate.spec.capacity.pools]
    try:
        admitted = [await _admit_pod(gate, template, each) for template, each, _ in derived]
        return Demand(await _admit_placeholders(gate, stated or admitted))
    except OverQuota as refusal:
        pools = stated or [pool for _, _, pool in derived if pool.count]
        return Demand(pools, refusal.words)


async def _admit_lasting(gate: Gate, template: Template) -> Json:
    """The object as the API server would store it."""
    place = await locate(gate, template.record)
    if existing := await fetch(gate, template.record):
        await require_takeover(gate, template, existing)
    await _require_rights(gate, place, (*_STEP_VERBS, "patch"))
    if existing:
        return await writing.apply(gate, template, existing, dry_run=True)
    return await writing.create(gate, template, dry_run=True)


async def _require_reach(gate: Gate, template: Template, place: Place) -> None:
    owner = gate.owner
    if not await owner.runner.may("create", place.resource, place.namespace):
        flags = " ".join(sorted(filter(None, gate.grant_flags)))
        message = f"{template} {place.remoteness}, and the runner may not create it."
        remedy = f"Take it out of the gate, or run: seatrial grant {owner.namespace} {flags}"
        raise Blocked("OutsideNamespace", template.field, message, remedy)


async def _require_rights(gate: Gate, place: Place, verbs: Sequence[str]) -> None:
    for verb in verbs:
        if (right := (verb, place.resource, place.namespace)) not in gate.rights:
            if not await gate.owner.runner.may(*right):
                raise Denied(f"{RUNNER} may not {verb} {place.resource.plural}")
            gate.rights.add(right)


async def _require_judgeable(gate: Gate, template: Template, place: Place) -> None:
    kinds = gate.cluster.client.kinds
    if needs_schema(template) and await kinds.declares_status(place.resource) is None:
        kind = place.resource.kind
        message = f"The cluster's schema does not tell whether a {kind} has a status."
        remedy = f"Set {template.field}.readyWhen: to 'true' if the object only has to exist."
        raise Blocked("NoProfile", str(template), message, remedy)


@contextmanager
def _readable(template: Template) -> Iterator[None]:
    try:
        yield
    except Unreadable:
        message = f"The pods of {template} cannot be told from its template."
        remedy = "Correct the template, or set spec.capacity.pools."
        raise Blocked("NoProfile", str(template), message, remedy) from None


def _replicas(gate: Gate, database: Json, companions: Sequence[Json]) -> list[Replicas]:
    profile = profile_of(database)
    if gate.spec.capacity.pools and profile and profile.operated:
        return []  # a sketch proves nothing that the stated pools do not
    found = replicas_of(database, companions)
    if profile and profile.operated and not any(each.count for each in found):
        message = f"The template of {gate.database} describes no pods."
        remedy = "Check the fields that count them, or add what does to spec.database.companions."
        raise Blocked("NoProfile", str(gate.database), message, remedy)
    return found


async def _admit_pod(gate: Gate, template: Template, replicas: Replicas) -> Pool:
    """Admission also adds to a pod: a LimitRange's defaults, or a service mesh's sidecar."""
    profile, spec = profile_of(template.body), dict(replicas.pod["spec"])
    if profile and profile.operated:
        spec = _fleshed_out(spec, gate.cluster.image)
    accounts = (each.body for each in all_templates(gate.spec))
    own = {name_of(each) for each in accounts if each["kind"] == SERVICE_ACCOUNTS.kind}
    if spec.get("serviceAccountName") in own:  # a pod is refused while that does not exist
        spec |= {"serviceAccountName": None, "serviceAccount": None}
    metadata = {**(replicas.pod.get("metadata") or {}), "name": gate.owner.name("check")}
    body = {"metadata": metadata, "spec": spec}
    pod = await _try_pod(gate, template, f"the pods of {template}", body)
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


async def _admit_placeholders(gate: Gate, pools: list[Pool]) -> list[Pool]:
    pools = [each for each in pools if each.count]
    if gate.spec.capacity.reserve == "None":
        return pools
    if sum(each.count for each in pools) > MAX_PODS:
        message = f"A gate reserves room for {MAX_PODS:,} pods at most."
        remedy = "Set spec.capacity.reserve to None, and list spec.capacity.nodes."
        raise Blocked("TooManyPods", "spec.capacity", message, remedy)
    return [await _admit_placeholder(gate, each, pools) for each in pools]


async def _admit_placeholder(gate: Gate, pool: Pool, pools: list[Pool]) -> Pool:
    """The pool with any tolerations that admission adds, for a RuntimeClass or a device."""
    stated = bool(gate.spec.capacity.pools)
    field = "spec.capacity.pools" if stated else gate.database.field
    template, what = Template(field, gate.database.body), f"a placeholder for the pool {pool.name}"
    # The CRD leaves a stated pool's rules unchecked, so they are tried as written, not rewritten.
    unruled = replace(pool, placement={}) if stated else pool
    pod = gate.owner.stamped(placeholder(unruled, pools, gate.owner, gate.cluster.image))
    pod["spec"] |= pool.placement if stated else {}
    pod["metadata"]["name"] = gate.owner.name("check")
    try:
        admitted = await _try_pod(gate, template, what, pod)
    except Blocked as problem:
        if PRIORITY_CLASS in problem.finding.message:
            problem.finding.remedy = "Apply Seatrial's chart or manifests again."
        raise
    tolerations = admitted["spec"].get("tolerations", [])
    return replace(pool, placement={**pool.placement, "tolerations": tolerations})


async def _try_pod(gate: Gate, template: Template, what: str, pod: Json) -> Json:
    with refusals(template, what):
        return await gate.owner.runner.create(PODS, gate.owner.namespace, pod, dry_run=True)
