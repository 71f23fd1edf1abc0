"""Deletes a printed grant's roles and bindings outside its namespace once that namespace is gone.

`seatrial grant` makes the Namespace their owner, so Kubernetes deletes them. YAML in Git cannot
do that: it does not know the Namespace's UID, and Argo CD never prunes an object that has an
owner. A printed grant holds a cleanup role instead, which lets the operator delete those objects
and no others.
"""

import logging

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from seatrial.kube.client import Client, Query
from seatrial.kube.errors import Refused
from seatrial.kube.informer import within
from seatrial.kube.objects import label_of, name_of, uid_of
from seatrial.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    NAMESPACES,
    ROLE_BINDINGS,
    ROLES,
)
from seatrial.model.base import Json
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.grants import CLEANUP_LABEL, GRANT_LABEL, is_covered_by, is_left_over

log = logging.getLogger(__name__)

_CLEANUP_ROLES = Query(CLUSTER_ROLES, labels=f"{CLEANUP_LABEL},{GRANT_LABEL}")
_NAMESPACES = Query(NAMESPACES, metadata_only=True)
_RETRY_SECONDS = 60
"""How soon a refused deletion is tried again."""


async def clean_up_grants(cluster: Cluster) -> None:
    """Runs until it is cancelled."""
    async with (
        cluster.watches.open(cluster.client, _CLEANUP_ROLES) as roles,
        cluster.watches.open(cluster.client, _NAMESPACES) as namespaces,
    ):
        handled: set[tuple[str, str | None]] = set()

        def left_over() -> dict[tuple[str, str | None], Json]:
            """Cleanup roles, by their UID and that of the namespace that has their name now."""
            pairs = ((role, namespaces.get(_namespace_of(role))) for role in roles)
            return {
                (uid_of(role), uid_of(namespace) if namespace else None): role
                for role, namespace in pairs
                if is_left_over(role, namespace)
            }

        current: dict[tuple[str, str | None], Json] = {}

        def has_changed() -> bool:
            return left_over().keys() != current.keys()

        while True:
            current = left_over()
            handled.intersection_update(current)
            for key in [each for each in current if each not in handled]:
                try:
                    await _delete_left_overs(cluster.client, current[key])
                    handled.add(key)
                except Refused as problem:  # the other grants must still be cleaned up
                    name = _namespace_of(current[key])
                    log.warning("Rights of the deleted namespace %s remain: %s", name, problem)
            await within(_RETRY_SECONDS, has_changed, roles, namespaces)


# A new cleanup role takes a moment to become one of the operator's rights.
@retry(
    retry=retry_if_exception_type(Refused),
    wait=wait_exponential(multiplier=0.25),
    stop=stop_after_attempt(6),
    reraise=True,
)
async def _delete_left_overs(client: Client, cleanup_role: Json) -> None:
    name = _namespace_of(cleanup_role)
    listed = [
        (kind, obj)
        for kind in (CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS, ROLES, CLUSTER_ROLES)
        for obj in (await client.list_all(Query(kind, labels=f"{GRANT_LABEL}={name}")))[0]
        if is_covered_by(cleanup_role, obj) and uid_of(obj) != uid_of(cleanup_role)
    ]
    # Read it afresh, and after the lists: the informer may not have seen a new namespace yet.
    namespace = await client.get(NAMESPACES, None, name)
    for kind, obj in listed:
        if is_left_over(obj, namespace):
            await client.delete(kind, obj)
            log.info("Deleted %s %s, since its namespace %s is gone", kind.kind, name_of(obj), name)
    # A new namespace of that name needs the role again if the same YAML is applied for it.
    if namespace is None:
        await client.delete(CLUSTER_ROLES, cleanup_role)


def _namespace_of(cleanup_role: Json) -> str:
    return str(label_of(cleanup_role, GRANT_LABEL))
