"""The checks that a GatedDatabaseCluster ("gate") makes before it causes any node to be added.

They catch a bad spec, missing permissions, manifests that the API server would refuse, and volumes
left by an earlier database. Each raises Blocked, which the gate reports and retries.
"""

from collections.abc import Hashable, Sequence

from seatrial.gate import queries
from seatrial.gate.capacity.claims import claim_labels
from seatrial.gate.capacity.demand import Demand
from seatrial.gate.capacity.quota import quota_shortage
from seatrial.gate.capacity.storage import with_existing_claims
from seatrial.gate.dryrun import STEP_VERBS, CheckAccess, DryRunDatabase, DryRunStep
from seatrial.gate.errors import BLOCKING_ERRORS
from seatrial.gate.profiles.catalog import missing_fields
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.reconcile.takeover import check_may_write
from seatrial.gate.snapshot import InformersSynced
from seatrial.gate.spec_findings import secret_finding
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
    """Make the checks that need no dry run. They are repeated for the whole life of the gate."""
    gate = scope.gate
    _check_secrets(scope)
    _require_distinct(gate.templates, gate.namespace)
    permanent = [gate.database, *gate.companions]  # unlike the objects of steps
    # Look up every kind first, so that one `seatrial grant` command can cover all that is missing.
    for template in permanent if scope.status.has_database else gate.templates:
        ref = scope.locate(template.record)
        if ref.namespace != gate.namespace and template in permanent:
            message = f"{template} {ref.why_outside}, but must be in the gate's namespace."
            remedy = "Move the gate to that namespace, or create the object in a step."
            raise Blocked(GateCode.OUTSIDE_NAMESPACE, template.field, message, remedy)
    if missing := missing_fields(scope.spec):
        kind = gate.database.body["kind"]
        message = f"Seatrial has no profile for the pods and health of a {kind}."
        raise Blocked(
            GateCode.NO_PROFILE, str(gate.database), message, f"Set {' and '.join(missing)}."
        )


def dry_run(scope: Scope) -> None:
    """Dry-run every manifest. This stage is skipped once the database exists."""
    gate, status = scope.gate, scope.status
    if status.has_database:
        return
    if status.stage(GatePhase.WAITING_FOR_NODES):
        # This raises Failed if the wait has already timed out.
        scope.begin(GatePhase.WAITING_FOR_NODES)
    demand = dry_run_database(scope)
    for (stage, name), template in gate.steps.items():
        if status.step(stage, name) is None:
            dry_run_step(scope, template)
    adopts_old_claims(scope)  # It is called here only because it may raise Blocked.
    if scope.spec.provision and not status.steps_of(StepStage.PROVISION):
        # The wait for capacity checks quotas too, but only after the provision steps have added
        # nodes.
        pools = with_existing_claims(demand.pools, own_claims(scope))
        if why := quota_shortage(scope.quotas, [*pools, *demand.objects]) or demand.over_quota:
            message, remedy = (
                f"The provision steps do not start: {why}.",
                "Raise the quota, or free some of it.",
            )
            raise Blocked(GateCode.QUOTA_EXCEEDED, "spec.database", message, remedy)


def dry_run_database(scope: Scope, cache_key: Hashable = None) -> Demand:
    """Dry-run the database and its companion objects, and return the pods that they will have."""
    existing = []
    for template in (scope.gate.database, *scope.gate.companions):
        if obj := scope.get(template.record):
            check_may_write(scope, template, obj)
        ref = scope.locate(template.record)
        scope.snapshot.lookup(CheckAccess((*STEP_VERBS, "patch"), ref.resource, ref.namespace))
        existing.append(obj)
    return scope.snapshot.lookup(DryRunDatabase(existing, cache_key))


def repeat_dry_run(scope: Scope, demand: Demand) -> Demand:
    """If a quota refused the dry runs, repeat them whenever the quota's usage changes."""
    if not demand.over_quota:
        return demand
    quotas, local_state = scope.quotas, scope.local_state
    # Keep a result that succeeded, because the gate's own placeholders may then fill the quota.
    if (
        local_state.quota_versions
        and not (repeated := dry_run_database(scope, local_state.quota_versions)).over_quota
    ):
        return repeated
    local_state.quota_versions = tuple(map(version_of, quotas))
    return dry_run_database(scope, local_state.quota_versions)


def dry_run_step(scope: Scope, template: Template, cache_key: Hashable = None) -> bool:
    """Raise Blocked unless the step can run.

    Returns whether its object may delete itself, as a Job with a TTL does.
    """
    ref, lookup = scope.locate(template.record), scope.snapshot.lookup
    if ref.namespace != scope.gate.namespace:
        try:
            lookup(CheckAccess(("create",), ref.resource, ref.namespace))
        except Denied:
            message = f"{template} {ref.why_outside}, and the runner may not create it."
            command = f"seatrial grant {scope.gate.namespace} {scope.grant}"
            remedy = f"Take it out of the gate, or run: {command}"
            raise Blocked(GateCode.OUTSIDE_NAMESPACE, template.field, message, remedy) from None
    may_delete_itself = lookup(DryRunStep(ref, template, cache_key))
    lookup(CheckAccess(STEP_VERBS, ref.resource, ref.namespace))
    return may_delete_itself


def own_claims(scope: Scope) -> list[Json]:
    """The PersistentVolumeClaims whose labels or names match the database."""
    query, claims = queries.claims(scope.gate.namespace), scope.gate.claims
    candidates = (
        each for key in claims.keys for each in scope.snapshot.objects(query, claim_labels, key)
    )
    return list({name_of(each): each for each in candidates if claims.includes(each)}.values())


def adopts_old_claims(scope: Scope) -> bool:
    """Whether the new database will adopt an earlier one's data.

    Raises Blocked if such data exists and the spec sets neither adopt nor reuseClaims.
    """
    gate, database = scope.gate, scope.spec.database
    created_with_it = {each.name for each in gate.companions}
    old = [it for it in own_claims(scope) if not (gate.owns(it) and name_of(it) in created_with_it)]
    if gate.claims.keys:  # An informer whose connection has gone silent could miss a claim.
        scope.snapshot.read(
            InformersSynced(scope.local_state.started, queries.claims(gate.namespace))
        )
    names = ", ".join(sorted(map(name_of, old))[:10])
    if any(map(is_deleting, old)):
        message = f"The claims of an earlier {gate.database} are still being deleted: {names}."
        raise Blocked(
            GateCode.CLAIMS_EXIST, str(gate.database), message, "Wait until they are gone."
        )
    if old and not (database.adopt or database.reuse_claims):
        message = (
            f"A new {gate.database} would start on the data in {counted(len(old), 'claim')} left by"
            f" an earlier one: {names}."
        )
        remedy = (
            "Delete them for an empty database. To keep the data set spec.database.adopt, which"
            " skips bootstrap, or reuseClaims, which runs it."
        )
        raise Blocked(GateCode.CLAIMS_EXIST, str(gate.database), message, remedy)
    return bool(old) and not database.reuse_claims


def _check_secrets(scope: Scope) -> None:
    """Report Secret manifests in the spec, whose values anyone who may view the gate can read.

    They block a new gate. A gate that is already in use only gets a warning.
    """
    secrets = scope.gate.secrets
    try:
        is_blocked = secrets and not _is_established(scope)
    # Keep the finding. Without it, `_is_established` would take this blocked gate for one that had
    # passed the check.
    except BLOCKING_ERRORS:
        scope.warnings.append(secret_finding(secrets[0], blocks=True))
        raise
    if is_blocked:
        raise Blocked.by(secret_finding(secrets[0], blocks=True))
    scope.warnings += [secret_finding(each, blocks=False) for each in secrets]


def _is_established(scope: Scope) -> bool:
    """Whether the gate or its database was already in use, so that a Secret must not block it."""
    gate, status = scope.gate, scope.snapshot.status
    if status.stages or status.steps or status.database:
        return True
    # A blocked gate has started nothing, so its findings must show whether it passed this check.
    if severities := {
        each.severity for each in status.findings if each.code == GateCode.SECRET_IN_GATE
    }:
        passed_before = Severity.ERROR not in severities
    else:  # A gate that is blocked without such a finding dates from a release without this check.
        passed_before = status.observed_generation == gate.generation and status.holds("Stalled")
    if passed_before:
        return True
    return scope.spec.database.adopt and bool(scope.get(gate.database.record) or own_claims(scope))


def _require_distinct(templates: Sequence[Template], namespace: str) -> None:
    """Raise Blocked if two manifests name the same object. `namespace` is the default."""
    first: dict[tuple[str, ...], Template] = {}
    for each in templates:
        record = each.record
        other = first.setdefault((record.namespace or namespace, *record.identity), each)
        if other is not each:
            message = f"{other.field} and {each.field} both create {each}."
            raise Blocked(
                GateCode.DUPLICATE_OBJECT, each.field, message, "Give one of them another name."
            )
