"""Finds and removes the objects of a namespace's grant, and leaves those that others made."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from seatrial.cli.rights import (
    CHART_ROLES,
    CLEANUP,
    IMPERSONATOR,
    OPERATOR,
    KindAndObject,
    display_name,
)
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Denied, NotFound, UnknownKind
from seatrial.kube.objects import condition_of, dig, is_deleting, label_of, name_of
from seatrial.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    ROLE_BINDINGS,
    ROLES,
    SERVICE_ACCOUNTS,
    Resource,
)
from seatrial.model.base import RUNNER, Json
from seatrial.model.gate import GATED_DATABASE_CLUSTER, GatePhase
from seatrial.model.kinds import KINDS
from seatrial.model.trial import Phase
from seatrial.runtime.grants import GRANT_LABEL

_IN_PROGRESS = (
    GatePhase.PROVISIONING,
    GatePhase.WAITING_FOR_NODES,
    GatePhase.CREATING,
    GatePhase.BOOTSTRAPPING,
    GatePhase.UPDATING,
)


@dataclass
class Rbac:
    """The objects of the cluster that may belong to one namespace's grant."""

    bindings: list[KindAndObject] = field(default_factory=list)
    """All bindings, whoever made them."""
    roles: list[KindAndObject] = field(default_factory=list)
    """The roles that have the grant's label."""
    account: Json | None = None
    incomplete_because: str | None = None
    """Why only the namespace itself was searched, if so."""

    @property
    def granted_namespaces(self) -> set[str]:
        return {name for _, obj in self.bindings if (name := label_of(obj, GRANT_LABEL))}


@dataclass
class Revocation:
    to_delete: list[KindAndObject] = field(default_factory=list)
    """In the order of their removal."""
    shared: list[tuple[Resource, Json, list[Json]]] = field(default_factory=list)
    """The grant's bindings to which someone has added subjects, each with those subjects."""
    foreign: list[str] = field(default_factory=list)
    """Other people's bindings that name the runner."""

    def __bool__(self) -> bool:
        return bool(self.to_delete or self.shared)


def read_rbac(client: BlockingClient, namespace: str) -> Rbac:
    rbac = Rbac()

    def search(kind: Resource, labels: str | None = None) -> list[KindAndObject]:
        try:
            listed = client.items(kind, labels=labels)
        except Denied:  # a namespace's own administrator can still undo a plain grant
            rbac.incomplete_because = (
                rbac.incomplete_because or f"you may not list the cluster's {kind.plural}"
            )
            listed = client.items(kind, namespace, labels=labels) if kind.namespaced else []
        return [(kind, each) for each in listed]

    rbac.bindings = search(ROLE_BINDINGS) + search(CLUSTER_ROLE_BINDINGS)
    own = f"{GRANT_LABEL}={namespace}"
    rbac.roles = search(ROLES, own) + search(CLUSTER_ROLES, own)
    with suppress(NotFound):
        rbac.account = client.get(SERVICE_ACCOUNTS, namespace, RUNNER)
    return rbac


def plan_revocation(namespace: str, rbac: Rbac) -> Revocation:
    """A binding belongs to the grant only if it names the runner: people copy labels too."""
    revocation, in_use = Revocation(), set()
    for kind, binding in rbac.bindings:
        subjects, role = binding.get("subjects") or [], binding["roleRef"]
        others = [each for each in subjects if not _is_grantee(each, binding, namespace)]
        # A copy in a GitOps repository may have lost its label, but not its role.
        is_ours = label_of(binding, GRANT_LABEL) == namespace or (
            role["kind"] == "ClusterRole" and role["name"] in CHART_ROLES
        )
        if others != subjects and is_ours and not others:
            revocation.to_delete.append((kind, binding))
            continue
        in_use.add(_role_key(role["kind"], binding, role["name"]))
        if others != subjects and is_ours:
            revocation.shared.append((kind, binding, others))
        elif others != subjects:
            revocation.foreign.append(display_name(kind, binding))
    # The right to impersonate goes first, so that the operator never works with half a grant.
    revocation.to_delete.sort(key=lambda found: found[1]["roleRef"]["name"] != IMPERSONATOR)
    revocation.to_delete += [
        (kind, role)
        for kind, role in rbac.roles
        if name_of(role).startswith((f"{RUNNER}:", f"{CLEANUP}:"))
        and _role_key(kind.kind, role, name_of(role)) not in in_use
    ]
    if rbac.account:
        revocation.to_delete.append((SERVICE_ACCOUNTS, rbac.account))
    return revocation


def apply_revocation(client: BlockingClient, revocation: Revocation) -> Iterator[str]:
    """Yields a line about each change once it has been made."""
    for kind, binding, others in revocation.shared:
        as_read = {"resourceVersion": binding["metadata"]["resourceVersion"]}
        client.patch(kind, binding, {"metadata": as_read, "subjects": others})
        yield f"{display_name(kind, binding)} kept, for its other subjects alone"
    for kind, obj in revocation.to_delete:
        client.delete(kind, obj)
        yield f"{display_name(kind, obj)} deleted"


def busy_resources(client: BlockingClient, namespace: str) -> list[str]:
    """The resources that need the runner to delete their pods or routes, or to undo a resize."""
    busy = []
    for kind in (each for each in KINDS if each.namespaced):
        needs_runner = _gate_is_busy if kind is GATED_DATABASE_CLUSTER else _trial_is_busy
        with suppress(UnknownKind):
            listed = client.items(Resource.of(kind), namespace)
            busy += [f"{kind.short_name}/{name_of(it)}" for it in listed if needs_runner(it)]
    return busy


def _trial_is_busy(trial: Json) -> bool:
    status = trial.get("status") or {}
    leftovers = status.get("scaled") or dig(status, "run", "objectsKept")
    return status.get("phase") == Phase.RUNNING or is_deleting(trial) or bool(leftovers)


def _gate_is_busy(gate: Json) -> bool:
    """A gate that has stalled halfway may hold nodes, and one with a ttl has yet to tear down."""
    phase = dig(gate, "status", "phase")
    will_expire = bool(dig(gate, "spec", "ttl")) and phase != GatePhase.EXPIRED
    is_working = condition_of(gate, "Reconciling").get("status") == "True" or phase in _IN_PROGRESS
    return is_working or will_expire or is_deleting(gate)


def _is_grantee(subject: Json, binding: Json, namespace: str) -> bool:
    """Whether it is the runner, or the operator in the binding that lets it act as the runner."""
    where = binding["metadata"].get("namespace")
    named = (subject["kind"], subject["name"])
    if binding["roleRef"]["name"] == IMPERSONATOR and named == ("ServiceAccount", OPERATOR):
        return bool(where == namespace)
    if named == ("ServiceAccount", RUNNER):
        return bool((subject.get("namespace") or where) == namespace)
    return named == ("User", f"system:serviceaccount:{namespace}:{RUNNER}")


def _role_key(kind: str, obj: Json, name: str) -> tuple[str | None, str]:
    """The namespace and name of a role. `obj` is the role itself or a binding of it."""
    return obj["metadata"].get("namespace") if kind == "Role" else None, name
