"""The logic of `seatrial plan`, which works from manifests alone, with no cluster.

For each GatedDatabaseCluster ("gate") or bare database manifest, it shows the pools of pods for
which a gate would reserve capacity, and whether a gate would consider the database ready.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import ValidationError

from seatrial.gate.capacity.pools import Pool, pool_from_spec, pool_of, quantities
from seatrial.gate.judging.health import evaluator_for, read_health
from seatrial.gate.profiles.catalog import (
    companion_replicas,
    kinds_with_profiles,
    missing_fields,
    profile_of,
    replicas_of,
)
from seatrial.gate.profiles.fields import Unreadable, at, number, unchecked
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.spec_findings import (
    placement_findings,
    secret_finding,
    secrets_in,
    spec_findings,
)
from seatrial.gate.templates import Template, database_template
from seatrial.kube.objects import name_of
from seatrial.model.base import GROUP, Json
from seatrial.model.gate import GATED_DATABASE_CLUSTER, Health
from seatrial.model.gate_spec import GateSpec
from seatrial.model.quantity import format_quantity
from seatrial.model.spelling import did_you_mean
from seatrial.model.status import Finding
from seatrial.runtime.errors import Blocked

_STATES = {
    Health.READY: Health.READY,
    **dict.fromkeys((Health.FAILED, Health.DELETED, Health.REPLACED), Health.FAILED),
}


class Unplannable(Exception):
    """A manifest is invalid. The message says which one, and why."""


@dataclass(frozen=True)
class Plan:
    """What `seatrial plan` shows for one gate or database."""

    subject: Json
    """The manifest of the gate, or of a database that has no gate."""
    pools: list[Pool]
    reading: Reading
    findings: list[Finding] = field(default_factory=list)

    @property
    def identity(self) -> Json:
        return identity_of(self.subject)

    def to_json(self) -> Json:
        readiness = {"state": self.reading.health.value, "message": self.reading.message}
        always = {"pools": [_pool_json(each) for each in self.pools], "readiness": readiness}
        findings = [each.to_json() for each in self.findings]
        return {**always, "findings": findings} if findings else always


def identity_of(obj: Json) -> Json:
    metadata = obj["metadata"]
    names = {key: metadata[key] for key in ("name", "namespace") if metadata.get(key)}
    return {"kind": obj["kind"], **names}


def check_identities(objects: Sequence[Json]) -> None:
    for each in objects:
        for path in ("apiVersion", "kind", "metadata.name"):
            if not (isinstance(at(each, path), str) and at(each, path)):
                raise Unplannable(f"its {each.get('kind') or 'manifest'} needs {path}, as text")


async def plans_of(objects: Sequence[Json]) -> list[Plan]:
    """A plan for each gate and each ungated database. If there are none, one for every object."""
    gates = [each for each in objects if _is_gate(each)]
    plans = [await _of_gate(each, objects) for each in gates]
    gated = [found for each in gates for found in _databases_of(each, objects)]
    databases = [each for each in objects if _is_database(each) and each not in gated]
    bare = databases if databases or gates else objects
    return plans + [await _of_bare(each, objects) for each in bare]


async def _of_bare(obj: Json, objects: Sequence[Json]) -> Plan:
    """The plan for a database manifest that is not inside a gate."""
    if profile_of(obj) is None:
        remedy = "Put it in a gate with spec.capacity.pools and spec.database.readyWhen"
        return Plan(obj, [], _no_profile(obj, remedy))
    with _explained(obj):
        neighbours = [each for each in objects if _share_namespace(obj, each)]
        replicas = replicas_of(obj, neighbours)
        pools = [pool_of(each) for each in replicas]
        findings = placement_findings({f"{obj['kind']}/{name_of(obj)}": replicas})
        body = {key: value for key, value in obj.items() if key != "status"}
        return Plan(obj, pools, await _health(Template("it", body), obj), findings)


async def _of_gate(gate: Json, objects: Sequence[Json]) -> Plan:
    with _explained(gate):
        spec = _spec_of(gate)
        template, capacity = database_template(spec), spec.capacity
        pools = [pool_from_spec(each) for each in capacity.pools] or _derived(spec, template.body)
        findings = [*_secret_findings(gate, spec), *spec_findings(spec)]
        if missing := missing_fields(spec):
            remedy = f"Set {' and '.join(missing)}"
            return Plan(gate, pools, _no_profile(template.body, remedy), findings)
        live = _databases_of(gate, objects)
        reading = await _health(template, live[0] if live else template.body)
        return Plan(gate, pools, reading if live else _recorded(gate) or reading, findings)


async def _health(template: Template, obj: Json) -> Reading:
    return read_health(template, obj, await evaluator_for(template, obj))


def _secret_findings(gate: Json, spec: GateSpec) -> list[Finding]:
    """An inline Secret blocks only a new gate, and not one that has started or that adopts."""
    has_begun = any(at(gate, f"status.{each}") for each in ("stages", "steps", "database"))
    blocks = not (has_begun or spec.database.adopt)
    return [secret_finding(each, blocks=blocks) for each in secrets_in(spec)]


def _spec_of(gate: Json) -> GateSpec:
    """Validate the gate's spec. Raises Unreadable, also for an unknown field."""
    try:
        spec = GateSpec.model_validate(gate.get("spec") or {})
    except ValidationError as problem:
        first = problem.errors()[0]
        path = ".".join(map(str, ("spec", *first["loc"])))
        raise Unreadable(f"{path}: {first['msg']}") from None
    if unknown := next(_unknown(gate["spec"], spec.model_dump(by_alias=True), "spec"), None):
        raise Unreadable(f"a gate has no field {unknown}")
    if spec.ttl and spec.deletion_policy != "Delete":  # the CRD checks this with a CEL rule
        raise Unreadable("spec.ttl: needs deletionPolicy: Delete")
    return spec


def _unknown(given: object, known: object, path: str) -> Iterator[str]:
    """The paths of fields that the model ignored, and that the API server would reject."""
    if isinstance(given, dict) and isinstance(known, dict):
        for key, value in given.items():
            inner = f"{path}.{key}"
            yield from _unknown(value, known[key], inner) if key in known else [inner]
    elif isinstance(given, list) and isinstance(known, list):
        for index, pair in enumerate(zip(given, known, strict=False)):
            yield from _unknown(*pair, f"{path}[{index}]")


def _derived(spec: GateSpec, database: Json) -> list[Pool]:
    companions = [each.to_json() for each in spec.database.companions]
    theirs = [found for each in companions for found in companion_replicas(each)]
    return [pool_of(each) for each in (*replicas_of(database, companions), *theirs)]


def _recorded(gate: Json) -> Reading | None:
    """The database's health as recorded in the gate's status, if the manifest has a status."""
    if (health := at(gate, "status.database.health")) is None:
        return None
    if number(gate, "status.observedGeneration") < number(gate, "metadata.generation"):
        return Reading(Health.PROGRESSING, "the gate's status is of an older generation")
    message = at(gate, "status.database.message", f"the gate last saw it as {health}")
    return Reading(_STATES.get(health, Health.PROGRESSING), message)


def _no_profile(obj: Json, remedy: str) -> Reading:
    kind = f"{obj['kind']} ({obj['apiVersion']})"
    if suggestion := did_you_mean(obj["kind"], kinds_with_profiles(_kind(obj)[0])):
        remedy = f"{suggestion.removeprefix('. ')} If not: {remedy}"
    message = f"Seatrial has no profile for the pods and health of a {kind}. {remedy}"
    return Reading(Health.PROGRESSING, message)


def _is_gate(obj: Json) -> bool:
    return _kind(obj) == (GROUP, GATED_DATABASE_CLUSTER.name)


def _is_database(obj: Json) -> bool:
    profile = profile_of(obj)
    return profile is not None and profile.database


def _databases_of(gate: Json, objects: Sequence[Json]) -> list[Json]:
    template = gate["spec"]["database"]["template"]
    return [
        each
        for each in objects
        if (_kind(each), name_of(each)) == (_kind(template), name_of(template))
        and _share_namespace(gate, each)
    ]


def _kind(obj: Json) -> tuple[str, str]:
    return obj["apiVersion"].rpartition("/")[0], obj["kind"]


def _share_namespace(one: Json, other: Json) -> bool:
    first, second = (at(each, "metadata.namespace") for each in (one, other))
    return not first or not second or first == second


@contextmanager
def _explained(obj: Json) -> Iterator[None]:
    """Report a malformed field as Unplannable. No API server has validated these manifests."""
    subject = f"{obj['kind']}/{name_of(obj)}"
    try:
        with unchecked():
            yield
    except (Blocked, Unreadable) as problem:
        raise Unplannable(f"{subject}: {problem}") from None


def _pool_json(pool: Pool) -> Json:
    """The pool with the field names of spec.capacity.pools, so that users can copy it there."""
    volumes = [
        {"size": format_quantity(each.size)}
        | ({} if each.storage_class is None else {"storageClassName": each.storage_class})
        for each in pool.volumes
    ]
    optional = {
        "limits": quantities(pool.limits),
        "podLabels": pool.labels,
        **pool.placement,
        "priorityClassName": pool.priority_class,
        "volumes": volumes,
    }
    always = {"name": pool.name, "count": pool.count, "requests": quantities(pool.requests)}
    return always | {key: value for key, value in optional.items() if value}
