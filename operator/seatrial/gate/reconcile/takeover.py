"""Decides whether a GatedDatabaseCluster ("gate") may write to an object that already exists.

The object has the name of the gate's database, or of a companion that is applied with it. The gate
never overwrites another's object unless spec.database.adopt is set and no other gate has it.
"""

from seatrial.gate.capacity.registry import Topic
from seatrial.gate.errors import already_exists
from seatrial.gate.lookups import ListGates
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.templates import Template
from seatrial.kube.objects import dig, is_deleting, label_of, labels_of, owners_of, uid_of
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.codes.gate import GateCode
from seatrial.runtime.errors import Blocked

_APPLIER_MARKS = (
    OWNER_LABEL,
    "applyset.kubernetes.io/part-of",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
    "kustomize.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/namespace",
    "meta.helm.sh/release-name",
)
"""The labels and annotations that show which tool applied an object."""


def check_may_write(scope: Scope, template: Template, existing: Json) -> None:
    """Raises Blocked unless the object is the gate's own, or the gate may adopt it."""
    gate, status = scope.gate, scope.status
    is_database = template is gate.database
    record = status.database if is_database else status.companion(template.record)
    if is_deleting(existing):
        message = f"An earlier {template} is still being deleted."
        raise Blocked(GateCode.ALREADY_EXISTS, str(template), message, "Wait until it is gone.")
    if gate.owns(existing) or gate.owns(existing, record):  # by its label, or by its recorded UID
        return
    if not scope.spec.database.adopt:
        raise already_exists(template)
    if belongs_to_another_gate(scope, existing):
        message = f"{template} belongs to another gate, and cannot be adopted."
        remedy = "Set deletionPolicy: Retain on that gate, and then delete it."
        raise Blocked(GateCode.ALREADY_EXISTS, str(template), message, remedy)
    if not is_database and not _goes_with_database(scope, template, existing):
        message = f"{template} exists, and nothing shows that it belongs with {gate.database}."
        remedy = f"Use another name. To hand it over, give it the label {OWNER_LABEL}={gate.uid}."
        raise Blocked(GateCode.ALREADY_EXISTS, str(template), message, remedy)


def belongs_to_another_gate(scope: Scope, existing: Json) -> bool:
    """Whether the object belongs to another gate that still exists."""

    def has_it(other: Json) -> bool:
        records = [dig(other, "status", "database"), *(dig(other, "status", "companions") or [])]
        is_recorded = any(dig(each, "uid") == uid_of(existing) for each in records)
        return is_recorded or label_of(existing, OWNER_LABEL) == uid_of(other)

    others = (it for it in scope.snapshot.lookup(ListGates()) if uid_of(it) != scope.gate.uid)
    # Gates also announce an adoption to each other in memory, before it is in their status.
    return any(map(has_it, others)) or bool(
        scope.snapshot.others((Topic.ADOPTED, uid_of(existing)))
    )


def _goes_with_database(scope: Scope, template: Template, companion: Json) -> bool:
    """Whether the companion is for this database, and was applied by the same tool."""
    name, database = scope.gate.database.name, scope.get(scope.gate.database.record)
    name_labels = (key for key, value in labels_of(template.body).items() if value == name)
    if any(label_of(companion, key) not in (None, name) for key in name_labels):
        return False
    if owners_of(companion) - {uid_of(database) if database else None}:
        return False
    # If the gate adopts only the claims of a deleted database, there is no database to compare
    # with. Then accept only a companion that an earlier gate created.
    if database is None:
        return label_of(companion, OWNER_LABEL) is not None
    return _applier_of(companion) == _applier_of(database)


def _applier_of(obj: Json) -> list[str]:
    marks = labels_of(obj) | (dig(obj, "metadata", "annotations") or {})
    # Argo CD's tracking ID is "application:object", and only the application is compared.
    return [marks.get(key, "").partition(":")[0] for key in _APPLIER_MARKS]
