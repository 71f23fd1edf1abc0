"""The objects that make up a grant. The rules that they bind are ClusterRoles in the chart."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from seatrial.cli.options import UsageError
from seatrial.cli.streams import complain
from seatrial.cli.targets import INSTALL_HINT
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Conflict, Denied, NotFound
from seatrial.kube.objects import name_of
from seatrial.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    NAMESPACES,
    ROLE_BINDINGS,
    ROLES,
    SERVICE_ACCOUNTS,
    Resource,
)
from seatrial.model.base import GROUP, INTERNAL_NAMESPACES, OPERATOR_NAMESPACE, RUNNER, Json
from seatrial.model.spelling import did_you_mean

GRANT_LABEL = f"{GROUP}/grant"
OPERATOR = "seatrial"
IMPERSONATOR = "seatrial-impersonator"
TRIAL_READER = "seatrial-trial-reader"
AUDIT_READER = "seatrial-audit-reader"
CONTROLLER_READER = "seatrial-controller-reader"
CONTROLLER_SCALER = "seatrial-controller-scaler"
USAGE_READER = "seatrial-usage-reader"
OBSERVER = "seatrial-observer"
CHART_ROLES = {
    RUNNER,
    IMPERSONATOR,
    TRIAL_READER,
    AUDIT_READER,
    CONTROLLER_READER,
    CONTROLLER_SCALER,
    USAGE_READER,
    OBSERVER,
}

_LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_RBAC = "rbac.authorization.k8s.io"
_VERBS = ["get", "list", "watch", "create", "patch", "delete"]
"""Outside its namespace, a gate patches a step's object only to set or remove its owner."""

Scoped = tuple[str | None, str]
"""A namespace, or None for the whole cluster, and what is granted there."""


@dataclass(frozen=True)
class Grant:
    namespace: str
    operator_namespace: str = OPERATOR_NAMESPACE
    resources: Sequence[Scoped] = ()
    """Kinds that the runner may manage, as PLURAL.GROUP."""
    roles: Sequence[Scoped] = ()
    """ClusterRoles of the chart."""

    @property
    def namespaces(self) -> list[str]:
        elsewhere = (where for where, _ in (*self.resources, *self.roles) if where is not None)
        return list(dict.fromkeys([self.namespace, *elsewhere]))


def grant_objects(grant: Grant) -> list[tuple[Resource, Json]]:
    for name in (grant.operator_namespace, *grant.namespaces):
        check_namespace_name(name)
    for name in (grant.namespace, *(where for where, _ in grant.resources if where)):
        check_grantable(name, grant.operator_namespace)
    return list(_objects(grant))


def apply_part(client: BlockingClient, kind: Resource, obj: Json) -> None:
    """Add to an object that another tool manages, such as a role printed by an earlier release.

    A binding keeps the subjects that someone has added to it, and a role keeps its rules.
    """
    try:
        client.apply(kind, obj)
    except Conflict:
        live = client.get(kind, obj["metadata"].get("namespace"), name_of(obj))
        field = "rules" if "rules" in obj else "subjects"
        if field not in obj or live.get("roleRef") != obj.get("roleRef"):
            raise
        entries = live.get(field) or []
        entries += [each for each in obj[field] if each not in entries]
        as_read = {"resourceVersion": live["metadata"]["resourceVersion"]}
        client.patch(kind, obj, {"metadata": {**obj["metadata"], **as_read}, field: entries})


def check_namespace_name(name: str) -> None:
    if not re.fullmatch(_LABEL, name):
        raise UsageError(f"{name!r} is not the name of a namespace")


def check_grantable(namespace: str, operator_namespace: str) -> None:
    """A pod there could use the operator's account, read the host, or drop a reservation."""
    if namespace in (operator_namespace, *INTERNAL_NAMESPACES):
        raise UsageError(f"the namespace {namespace} is Seatrial's own, and cannot be granted")


def operator_home(client: BlockingClient) -> str:
    """The usual one, if the install's binding cannot be read."""
    with suppress(Denied, NotFound):
        for each in client.get(CLUSTER_ROLE_BINDINGS, None, OPERATOR).get("subjects") or []:
            if (each["kind"], each["name"]) == ("ServiceAccount", OPERATOR):
                return str(each["namespace"])
    return OPERATOR_NAMESPACE


def titled(kind: Resource, obj: Json) -> str:
    path = filter(None, map(obj["metadata"].get, ("namespace", "name")))
    return f"{kind.kind} {'/'.join(path)}"


def _objects(grant: Grant) -> Iterator[tuple[Resource, Json]]:
    home = grant.namespace
    runner, operator = _account(home, RUNNER), _account(grant.operator_namespace, OPERATOR)

    def made(
        kind: Resource, where: str | None, name: str, **fields: object
    ) -> tuple[Resource, Json]:
        metadata = {
            "name": name if where == home else f"{name}:{home}",
            **({"namespace": where} if where else {}),
            "labels": {GRANT_LABEL: home},
        }
        header = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata}
        return kind, {**header, **fields}

    def binding(where: str | None, name: str, role: Json, account: Json) -> tuple[Resource, Json]:
        kind = ROLE_BINDINGS if where else CLUSTER_ROLE_BINDINGS
        return made(kind, where, name, roleRef=role, subjects=[account])

    yield made(SERVICE_ACCOUNTS, home, RUNNER, automountServiceAccountToken=False)
    for where, role in ((home, RUNNER), *grant.roles):
        yield binding(where, role, _role("ClusterRole", role), runner)
    for where, resource in grant.resources:
        name = f"{RUNNER}:{resource}"
        kind, rules = made(ROLES if where else CLUSTER_ROLES, where, name, rules=[_rule(resource)])
        yield kind, rules
        yield binding(where, name, _role(kind.kind, rules["metadata"]["name"]), runner)
    # Last, so that a waiting resource does not start on half a grant.
    yield binding(home, IMPERSONATOR, _role("ClusterRole", IMPERSONATOR), operator)


def check_grant(client: BlockingClient, grant: Grant) -> None:
    """The API server accepts bindings to nothing, and would refuse a typo only halfway through."""
    with suppress(Denied):  # a namespace's own administrator may not read these
        for namespace in grant.namespaces:
            _check_exists(client, namespace)
        try:
            client.get(CLUSTER_ROLES, None, RUNNER)
        except NotFound:
            raise UsageError(f"the cluster has no ClusterRole {RUNNER}. {INSTALL_HINT}") from None
        # Whoever created a mistyped one could act as the runner.
        _check_exists(client, grant.operator_namespace)
    for where, resource in grant.resources:
        plural, _, group = resource.partition(".")
        namespaced = client.is_namespaced(group, plural)
        if namespaced is None and where is None:  # it might turn out to be namespaced
            raise UsageError(f"the cluster has no resource {resource}: install its CRD first")
        if namespaced is None:
            problem = (
                f"the cluster has no resource {resource} yet. See kubectl api-resources -o name"
            )
            complain("warning", problem)
        elif namespaced and where is None:  # it would be granted in every namespace
            raise UsageError(f"{resource} is namespaced: use --resource or --resource-in")
        elif not namespaced and where is not None:
            raise UsageError(f"{resource} is cluster-scoped: use --cluster-resource")


def _check_exists(client: BlockingClient, namespace: str) -> None:
    try:
        client.get(NAMESPACES, None, namespace)
    except NotFound:
        near = ""
        with suppress(Denied):
            near = did_you_mean(
                namespace, map(name_of, client.items(NAMESPACES, metadata_only=True))
            )
        raise UsageError(f"there is no namespace {namespace}{near}") from None


def _account(namespace: str, name: str) -> Json:
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def _role(kind: str, name: str) -> Json:
    return {"apiGroup": _RBAC, "kind": kind, "name": name}


def _rule(resource: str) -> Json:
    if not re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", resource):
        raise UsageError(f"{resource!r} is not PLURAL.GROUP, such as clusters.postgresql.cnpg.io")
    plural, _, group = resource.partition(".")
    return {"apiGroups": [group], "resources": [plural], "verbs": list(_VERBS)}
