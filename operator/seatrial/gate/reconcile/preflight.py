"""The checks that run before any node is paid for."""

from collections.abc import Hashable, Sequence

from seatrial.gate import queries
from seatrial.gate.capacity.claims import marks_of
from seatrial.gate.capacity.demand import Demand
from seatrial.gate.capacity.quota import quota_shortage
from seatrial.gate.capacity.storage import taking_up
from seatrial.gate.dryrun import STEP_VERBS, AdmitDatabase, AdmitStep, Rights
from seatrial.gate.errors import HOLD_UPS
from seatrial.gate.notices import secret_finding
from seatrial.gate.profiles.catalog import left_unsaid
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.reconcile.takeover import require_takeover
from seatrial.gate.snapshot import CaughtUp
from seatrial.gate.templates import Template
from seatrial.kube.errors import Denied
from seatrial.kube.objects import is_deleting, name_of, version_of
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import GatePhase
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import Severity
from seatrial.model.verdict import counted
from seatrial.runtime.errors import Blocked


def check_spec(scope: Scope) -> None:
    """Check what takes no dry run. Unlike `dry_run`, this goes on for the life of the gate."""
    gate = scope.gate
    _check_secrets(scope)
    _require_distinct(gate.templates, gate.namespace)
    lasting = [gate.database, *gate.companions]
    # All kinds first, so that one command is enough to grant what is missing.
    for template in lasting if scope.status.has_database else gate.templates:
        place = scope.locate(template.record)
        if place.namespace != gate.namespace and template in lasting:
            message = f"{template} {place.remoteness}, and a database stays with its gate."
            remedy = "Move the gate there, or create that object by a step."
            raise Blocked(GateCode.OUTSIDE_NAMESPACE, template.field, message, remedy)
    if missing := left_unsaid(scope.spec):
        kind = gate.database.body["kind"]
        message = f"Seatrial has no profile that tells the pods and health of a {kind}."
        raise Blocked(
            GateCode.NO_PROFILE, str(gate.database), message, f"Set {' and '.join(missing)}."
        )


def dry_run(scope: Scope) -> None:
    """Have the API server try every template, until the database exists."""
    gate, status = scope.gate, scope.status
    if status.has_database:
        return
    if status.stage(GatePhase.WAITING_FOR_NODES):
        scope.begin(GatePhase.WAITING_FOR_NODES)  # A timeout stands, whatever has changed since.
    demand = admit_database(scope)
    for (stage, name), template in gate.steps.items():
        if status.step(stage, name) is None:
            admit_step(scope, template)
    adopts_old_claims(scope)
    if scope.spec.provision and not status.steps_of(StepStage.PROVISION):
        # The wait for room looks at quotas too, but by then the nodes have been bought.
        pools = taking_up(demand.pools, own_claims(scope))
        if why := quota_shortage(scope.quotas, [*pools, *demand.objects]) or demand.over_quota:
            message, remedy = f"No nodes are made: {why}.", "Raise the quota, or free some of it."
            raise Blocked(GateCode.QUOTA_EXCEEDED, "spec.database", message, remedy)


def admit_database(scope: Scope, epoch: Hashable = None) -> Demand:
    """The pods of the database and its companions, whether those exist or not."""
    existing = []
    for template in (scope.gate.database, *scope.gate.companions):
        if obj := scope.get(template.record):
            require_takeover(scope, template, obj)
        place = scope.locate(template.record)
        scope.snapshot.ask(Rights((*STEP_VERBS, "patch"), place.resource, place.namespace))
        existing.append(obj)
    return scope.snapshot.ask(AdmitDatabase(existing, epoch))


def admit_again(scope: Scope, demand: Demand) -> Demand:
    """A quota that has cut the dry runs short has them repeated whenever its usage changes."""
    if not demand.over_quota:
        return demand
    quotas, memory = scope.quotas, scope.memory
    # An answer that is whole stands, since the gate's own placeholders may then fill the quota.
    if memory.quota_epoch and not (whole := admit_database(scope, memory.quota_epoch)).over_quota:
        return whole
    memory.quota_epoch = tuple(map(version_of, quotas))
    return admit_database(scope, memory.quota_epoch)


def admit_step(scope: Scope, template: Template, epoch: Hashable = None) -> bool:
    """Raises Blocked unless the step can be carried out. True if its object may go unasked."""
    place, ask = scope.locate(template.record), scope.snapshot.ask
    if place.namespace != scope.gate.namespace:
        try:
            ask(Rights(("create",), place.resource, place.namespace))
        except Denied:
            message = f"{template} {place.remoteness}, and the runner may not create it."
            command = f"seatrial grant {scope.gate.namespace} {scope.grant}"
            remedy = f"Take it out of the gate, or run: {command}"
            raise Blocked(GateCode.OUTSIDE_NAMESPACE, template.field, message, remedy) from None
    may_go = ask(AdmitStep(place, template, epoch))
    ask(Rights(STEP_VERBS, place.resource, place.namespace))
    return may_go


def own_claims(scope: Scope) -> list[Json]:
    """The claims that have the database's marks."""
    query, claims = queries.claims(scope.gate.namespace), scope.gate.claims
    filed = (each for key in claims.keys for each in scope.snapshot.objects(query, marks_of, key))
    return list({name_of(each): each for each in filed if claims.includes(each)}.values())


def adopts_old_claims(scope: Scope) -> bool:
    """Whether the new database adopts an earlier one's data. Raises Blocked if it may not."""
    gate, database = scope.gate, scope.spec.database
    created_with_it = {each.name for each in gate.companions}
    old = [it for it in own_claims(scope) if not (gate.owns(it) and name_of(it) in created_with_it)]
    if gate.claims.keys:  # A shared informer whose connection has gone silent would hide one.
        scope.snapshot.read(CaughtUp(scope.memory.started, queries.claims(gate.namespace)))
    names = ", ".join(sorted(map(name_of, old))[:10])
    if any(map(is_deleting, old)):
        message = f"The claims of an earlier {gate.database} are still being deleted: {names}."
        raise Blocked(
            GateCode.CLAIMS_EXIST, str(gate.database), message, "Wait until they are gone."
        )
    if old and not (database.adopt or database.reuse_claims):
        message = (
            f"A new {gate.database} would start on the data in {counted(len(old), 'claim')} of its"
            f" name: {names}."
        )
        remedy = (
            "Delete them for an empty database. To keep the data set spec.database.adopt, which"
            " skips bootstrap, or reuseClaims, which runs it."
        )
        raise Blocked(GateCode.CLAIMS_EXIST, str(gate.database), message, remedy)
    return bool(old) and not database.reuse_claims


def _check_secrets(scope: Scope) -> None:
    """Whoever may view a gate reads its manifests. Only a gate that is new is held up for that."""
    secrets = scope.gate.secrets
    try:
        is_held = secrets and not _is_established(scope)
    except HOLD_UPS:  # A gate that is held up without this finding would count as let past.
        scope.warnings.append(secret_finding(secrets[0], held=True))
        raise
    if is_held:
        raise Blocked.by(secret_finding(secrets[0], held=True))
    scope.warnings += [secret_finding(each, held=False) for each in secrets]


def _is_established(scope: Scope) -> bool:
    gate, status = scope.gate, scope.snapshot.status
    if status.stages or status.steps or status.database:
        return True
    # One that is held up has begun nothing. Its findings tell whether it was let past this check.
    if severities := {
        each.severity for each in status.findings if each.code == GateCode.SECRET_IN_GATE
    }:
        was_let_past = Severity.ERROR not in severities
    else:  # Only a release from before this check has held it up without such a finding.
        was_let_past = status.observed_generation == gate.generation and status.holds("Stalled")
    if was_let_past:
        return True
    return scope.spec.database.adopt and bool(scope.get(gate.database.record) or own_claims(scope))


def _require_distinct(templates: Sequence[Template], home: str) -> None:
    first: dict[tuple[str, ...], Template] = {}
    for each in templates:
        record = each.record
        other = first.setdefault((record.namespace or home, *record.identity), each)
        if other is not each:
            message = f"{other.field} and {each.field} both create {each}."
            raise Blocked(
                GateCode.DUPLICATE_OBJECT, each.field, message, "Give one of them another name."
            )
