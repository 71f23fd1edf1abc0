"""Builds the objects of a grant: the runner's ServiceAccount, and its roles and bindings.

The runner is the account as which the operator works in one namespace. Most of the rules that a
grant binds are ClusterRoles in the chart.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from seatrial.cli.options import UsageError
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Denied, NotFound
from seatrial.kube.objects import name_of
from seatrial.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    ROLE_BINDINGS,
    ROLES,
    SERVICE_ACCOUNTS,
    Resource,
)
from seatrial.model.base import INTERNAL_NAMESPACES, OPERATOR_NAMESPACE, RUNNER, Json
from seatrial.runtime.grants import CLEANUP_LABEL, GRANT_LABEL

OPERATOR = "seatrial"
"""The name of the operator's ServiceAccount, ClusterRoleBinding and Lease."""
BASIC_RUNNER = "seatrial-runner-basic"
IMPERSONATOR = "seatrial-impersonator"
TRIAL_READER = "seatrial-trial-reader"
AUDIT_READER = "seatrial-audit-reader"
CONTROLLER_READER = "seatrial-controller-reader"
CONTROLLER_SCALER = "seatrial-controller-scaler"
USAGE_READER = "seatrial-usage-reader"
OBSERVER = "seatrial-observer"
CHART_ROLES = {
    RUNNER,
    BASIC_RUNNER,
    IMPERSONATOR,
    TRIAL_READER,
    AUDIT_READER,
    CONTROLLER_READER,
    CONTROLLER_SCALER,
    USAGE_READER,
    OBSERVER,
}
CLEANUP = "seatrial-grant-cleanup"

_DNS_LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_RBAC = "rbac.authorization.k8s.io"
_VERBS = ["get", "list", "watch", "create", "patch", "delete"]
"""Outside its namespace, a gate patches a step's object only to set or remove its owner."""

Scoped = tuple[str | None, str]
"""A namespace, or None for the whole cluster, and what is granted there."""
KindAndObject = tuple[Resource, Json]


@dataclass(frozen=True)
class Grant:
    namespace: str
    operator_namespace: str = OPERATOR_NAMESPACE
    resources: Sequence[Scoped] = ()
    """Kinds that the runner may manage, as PLURAL.GROUP."""
    roles: Sequence[Scoped] = ()
    """Further ClusterRoles of the chart to bind."""
    runner_role: str = RUNNER
    """The ClusterRole that gives the runner its rights in its own namespace."""

    @property
    def namespaces(self) -> list[str]:
        elsewhere = (where for where, _ in (*self.resources, *self.roles) if where is not None)
        return list(dict.fromkeys([self.namespace, *elsewhere]))


def grant_objects(grant: Grant) -> list[KindAndObject]:
    for name in (grant.operator_namespace, *grant.namespaces):
        check_namespace_name(name)
    for name in (grant.namespace, *(where for where, _ in grant.resources if where)):
        check_grantable(name, grant.operator_namespace)
    return list(_objects(grant))


def printed_objects(grant: Grant) -> list[KindAndObject]:
    """The grant for another tool to apply, with the role that `runtime.grant_cleanup` needs."""
    objects = grant_objects(grant)
    outside = [(kind, obj) for kind, obj in objects if is_outside(obj, grant.namespace)]
    return [*objects, _cleanup_role(grant.namespace, outside)] if outside else objects


def is_outside(obj: Json, namespace: str) -> bool:
    return bool(obj["metadata"].get("namespace") != namespace)


def check_namespace_name(name: str) -> None:
    if not re.fullmatch(_DNS_LABEL, name):
        raise UsageError(f"{name!r} is not the name of a namespace")


def check_grantable(namespace: str, operator_namespace: str) -> None:
    """Refuse Seatrial's own namespaces.

    A runner there could use the operator's account, read the host, or delete a reservation.
    """
    if namespace in (operator_namespace, *INTERNAL_NAMESPACES):
        raise UsageError(f"the namespace {namespace} is Seatrial's own, and cannot be granted")


def find_operator_namespace(client: BlockingClient) -> str | None:
    """None if the install's ClusterRoleBinding is missing, or if the user may not read it."""
    with suppress(Denied, NotFound):
        for each in client.get(CLUSTER_ROLE_BINDINGS, None, OPERATOR).get("subjects") or []:
            if (each["kind"], each["name"]) == ("ServiceAccount", OPERATOR):
                return str(each["namespace"])
    return None


def display_name(kind: Resource, obj: Json) -> str:
    path = filter(None, map(obj["metadata"].get, ("namespace", "name")))
    return f"{kind.kind} {'/'.join(path)}"


def _objects(grant: Grant) -> Iterator[KindAndObject]:
    own = grant.namespace
    runner, operator = _account(own, RUNNER), _account(grant.operator_namespace, OPERATOR)

    def binding(where: str | None, name: str, role: Json, account: Json) -> KindAndObject:
        kind = ROLE_BINDINGS if where else CLUSTER_ROLE_BINDINGS
        return _object(own, kind, where, name, roleRef=role, subjects=[account])

    yield _object(own, SERVICE_ACCOUNTS, own, RUNNER, automountServiceAccountToken=False)
    for where, role in ((own, grant.runner_role), *grant.roles):
        yield binding(where, role, _role_ref("ClusterRole", role), runner)
    for where, resource in grant.resources:
        name, kind = f"{RUNNER}:{resource}", ROLES if where else CLUSTER_ROLES
        _, rules = _object(own, kind, where, name, rules=[_rule(resource)])
        yield kind, rules
        yield binding(where, name, _role_ref(kind.kind, name_of(rules)), runner)
    # This comes last, so that a waiting trial or gate does not start with half of its rights.
    yield binding(own, IMPERSONATOR, _role_ref("ClusterRole", IMPERSONATOR), operator)


def _cleanup_role(namespace: str, outside: Sequence[KindAndObject]) -> KindAndObject:
    names = sorted({name_of(obj) for _, obj in outside})
    # Grants that are printed with different flags add up, so each needs a role of its own.
    digest = hashlib.sha256(" ".join(names).encode()).hexdigest()[:8]
    kind, role = _object(namespace, CLUSTER_ROLES, None, f"{CLEANUP}:{digest}")
    role["metadata"]["labels"][CLEANUP_LABEL] = "true"
    by_plural: dict[str, set[str]] = {}
    for each, obj in (*outside, (kind, role)):
        by_plural.setdefault(each.plural, set()).add(name_of(obj))
    role["rules"] = [
        {
            "apiGroups": [_RBAC],
            "resources": [plural],
            "resourceNames": sorted(listed),
            "verbs": ["delete"],
        }
        for plural, listed in by_plural.items()
    ]
    return kind, role


def _object(
    granted: str, kind: Resource, where: str | None, name: str, **fields: object
) -> KindAndObject:
    """An object of the grant for the namespace `granted`, to be created in `where`."""
    metadata = {
        "name": name if where == granted else f"{name}:{granted}",
        **({"namespace": where} if where else {}),
        "labels": {GRANT_LABEL: granted},
    }
    return kind, {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, **fields}


def _account(namespace: str, name: str) -> Json:
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def _role_ref(kind: str, name: str) -> Json:
    return {"apiGroup": _RBAC, "kind": kind, "name": name}


def _rule(resource: str) -> Json:
    if not re.fullmatch(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*", resource):
        raise UsageError(f"{resource!r} is not PLURAL.GROUP, such as clusters.postgresql.cnpg.io")
    plural, _, group = resource.partition(".")
    return {"apiGroups": [group], "resources": [plural], "verbs": list(_VERBS)}
