"""Checks a grant against the cluster, applies it, and ties it to its namespace.

The Namespace becomes the owner of each role and binding outside it, so that Kubernetes deletes
them with it. Each function that changes the cluster yields one line for each change.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from seatrial.cli.options import UsageError
from seatrial.cli.revocation import Revocation, apply_revocation, plan_revocation, read_rbac
from seatrial.cli.rights import BASIC_RUNNER, Grant, display_name, grant_objects, is_outside
from seatrial.cli.streams import print_problem
from seatrial.cli.targets import INSTALL_HINT
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Conflict, Denied, NotFound, Refused
from seatrial.kube.objects import label_of, name_of, owners_of, uid_of, version_of
from seatrial.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    NAMESPACES,
    ROLE_BINDINGS,
    Resource,
)
from seatrial.model.base import INTERNAL_NAMESPACES, RUNNER, Json
from seatrial.model.spelling import did_you_mean
from seatrial.runtime.grants import CLEANUP_LABEL, GRANT_LABEL, is_covered_by, is_left_over

_ESCALATION = "is attempting to grant RBAC permissions not currently held"


def check_grant(client: BlockingClient, grant: Grant) -> None:
    """Find mistyped names before anything is changed.

    The API server accepts a binding to a role that does not exist, and would refuse a mistyped
    namespace only after half of the grant had been applied.
    """
    with suppress(Denied):  # a namespace's own administrator may not read these
        for namespace in grant.namespaces:
            _check_exists(client, namespace)
        try:
            client.get(CLUSTER_ROLES, None, RUNNER)
        except NotFound:
            raise UsageError(f"the cluster has no ClusterRole {RUNNER}. {INSTALL_HINT}") from None
        # If this name were mistyped, whoever created that namespace could act as the runner.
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
            print_problem("warning", problem)
        elif namespaced and where is None:  # it would be granted in every namespace
            raise UsageError(f"{resource} is namespaced: use --resource or --resource-in")
        elif not namespaced and where is not None:
            raise UsageError(f"{resource} is cluster-scoped: use --cluster-resource")


def apply_grant(client: BlockingClient, grant: Grant) -> Iterator[str]:
    objects = grant_objects(grant)
    if outside := [obj for _, obj in objects if is_outside(obj, grant.namespace)]:
        namespace = client.get(NAMESPACES, None, grant.namespace)
        for obj in outside:
            obj["metadata"]["ownerReferences"] = [_owner_reference(namespace)]
    # The new runner must not inherit what an earlier namespace of this name has left.
    with suppress(Denied):
        yield from _repair_grant(client, grant.namespace)
    basic = grant_objects(replace(grant, runner_role=BASIC_RUNNER))
    for (kind, obj), (_, fallback) in zip(objects, basic, strict=True):
        try:
            _apply(client, kind, obj)
        except Refused as problem:
            if name_of(fallback) == name_of(obj) or _ESCALATION not in str(problem):
                raise
            _apply(client, kind, obj := fallback)
            print_problem(
                "warning",
                "the runner may not use HTTPRoutes or read MariaDB's kinds, because you cannot"
                " grant rights that you do not hold. If it needs them, ask a cluster"
                f" administrator to run: seatrial grant {grant.namespace}",
            )
        yield f"{display_name(kind, obj)} applied"


def repair_grants(client: BlockingClient) -> Iterator[str]:
    """Tie the grants that earlier releases made to their namespaces, in the whole cluster."""
    granted = {
        name
        for kind in (ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS)
        for binding in client.items(kind, labels=GRANT_LABEL, metadata_only=True)
        if (name := label_of(binding, GRANT_LABEL)) and is_outside(binding, name)
    }
    for name in sorted(granted.difference(INTERNAL_NAMESPACES)):
        yield from _repair_grant(client, name)


def _repair_grant(client: BlockingClient, name: str) -> Iterator[str]:
    """Delete the outside rights that an earlier namespace left, and give the others an owner."""
    rbac = read_rbac(client, name)
    parts = plan_revocation(name, rbac)
    try:
        namespace = client.get(NAMESPACES, None, name)
    except NotFound:
        namespace = None

    def is_stale(obj: Json) -> bool:
        # A new namespace needs the old cleanup role if the same YAML is applied for it.
        is_needed = namespace and label_of(obj, CLEANUP_LABEL)
        return is_outside(obj, name) and is_left_over(obj, namespace) and not is_needed

    left_over = Revocation(
        to_delete=[each for each in parts.to_delete if is_stale(each[1])],
        shared=[each for each in parts.shared if is_stale(each[1])],
    )
    for line in apply_revocation(client, left_over):
        yield f"{line} (it was left by a deleted namespace {name})"
    if namespace is None:
        return
    cleanup_roles = [role for _, role in rbac.roles if label_of(role, CLEANUP_LABEL)]

    def is_untied(obj: Json) -> bool:
        is_tied = uid_of(namespace) in owners_of(obj) or any(
            is_covered_by(role, obj) for role in cleanup_roles
        )
        return is_outside(obj, name) and not is_left_over(obj, namespace) and not is_tied

    outlives = f"would outlive the namespace {name}"
    for kind, obj, _ in parts.shared:
        if is_untied(obj):
            advice = "Give its other subjects a binding of their own, and run this again"
            print_problem("warning", f"{display_name(kind, obj)} {outlives}. {advice}")
    for kind, obj in (each for each in parts.to_delete if is_untied(each[1])):
        if remedy := _remedy_if_it_cannot_be_owned(obj):
            print_problem("warning", f"{display_name(kind, obj)} {outlives}. {remedy}")
            continue
        owner = {"ownerReferences": [_owner_reference(namespace)]}
        client.patch(kind, obj, {"metadata": {**owner, "resourceVersion": version_of(obj)}})
        yield f"{display_name(kind, obj)} will be deleted with the namespace {name}"


def _apply(client: BlockingClient, kind: Resource, obj: Json) -> None:
    """Create or update the object. If another tool manages it, only add to it.

    A binding then keeps the subjects that someone has added to it, and a role keeps its rules.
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
        metadata = {**obj["metadata"], "resourceVersion": version_of(live)}
        client.patch(kind, obj, {"metadata": metadata, field: entries})


def _owner_reference(namespace: Json) -> Json:
    identity = {"name": name_of(namespace), "uid": uid_of(namespace)}
    return {"apiVersion": "v1", "kind": "Namespace", **identity}


def _remedy_if_it_cannot_be_owned(obj: Json) -> str | None:
    """What the user must do, if the Namespace cannot become the object's only owner."""
    managers = obj["metadata"].get("managedFields") or []
    # Argo CD would never prune the object once it had an owner.
    if any(each.get("manager") == "argocd-controller" for each in managers):
        return "Print its grant again with --dry-run, and commit that for Argo CD"
    if owners_of(obj):  # Kubernetes deletes an object only when all of its owners are gone.
        return "It has another owner, so remove it yourself when you delete the namespace"
    return None


def _check_exists(client: BlockingClient, namespace: str) -> None:
    try:
        client.get(NAMESPACES, None, namespace)
    except NotFound:
        suggestion = ""
        with suppress(Denied):
            existing = map(name_of, client.items(NAMESPACES, metadata_only=True))
            suggestion = did_you_mean(namespace, existing)
        raise UsageError(f"there is no namespace {namespace}{suggestion}") from None
