"""What the command line and the operator both know about the objects of a grant.

RBAC names a ServiceAccount by its namespace's name. So a binding outside that namespace would
give its rights to the next namespace of the same name, and must be deleted with the first.
"""

from seatrial.kube.objects import created_at, name_of, owners_of, uid_of
from seatrial.model.base import GROUP, Json

GRANT_LABEL = f"{GROUP}/grant"
"""On every object of a grant. Its value is the granted namespace."""
CLEANUP_LABEL = f"{GROUP}/grant-cleanup"
"""On a cleanup role: the ClusterRole that lets the operator delete a printed grant's objects."""


def is_left_over(obj: Json, namespace: Json | None) -> bool:
    """Whether the namespace that `obj` was made for is gone. `namespace` has that name now."""
    if namespace is None:
        return True
    return created_at(obj) < created_at(namespace) and uid_of(namespace) not in owners_of(obj)


def is_covered_by(cleanup_role: Json, obj: Json) -> bool:
    """Whether that cleanup role lets the operator delete `obj`."""
    rules = cleanup_role.get("rules") or []
    return any(name_of(obj) in rule.get("resourceNames", ()) for rule in rules)
