"""Reads what `seatrial why` needs from the cluster. Its requests do not grow with the pods."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seatrial.attach.explaining.reconstruct import ClusterState
from seatrial.attach.measuring.attachments import claim_of
from seatrial.attach.measuring.recorder import volumes_of
from seatrial.cli.options import UsageError
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Denied, NotFound
from seatrial.kube.objects import dig, is_deleting, name_of
from seatrial.kube.resources import (
    CLAIMS,
    CSI_DRIVERS,
    CSI_NODES,
    EVENTS,
    NAMESPACES,
    NODES,
    PERSISTENT_VOLUMES,
    PODS,
    VOLUME_ATTACHMENTS,
    Resource,
)
from seatrial.model.base import Json
from seatrial.model.selector import as_text
from seatrial.model.verdict import counted

_SHORT_NAMES = {
    PODS: "po",
    Resource("apps/v1", "StatefulSet", "statefulsets"): "sts",
    Resource("apps/v1", "Deployment", "deployments"): "deploy",
    NAMESPACES: "ns",
}
# Up to this many objects are asked for one by one. For more, listing all of the kind is quicker.
_FEW = 8


class Scope(NamedTuple):
    resource: Resource
    name: str
    namespace: str

    @property
    def title(self) -> str:
        if self.resource == NAMESPACES:
            return f"Namespace/{self.namespace}"
        return f"{self.resource.kind}/{self.name} in {self.namespace}"


def scope_of(words: Sequence[str], namespace: str | None) -> Scope:
    """Read `KIND/NAME` or `KIND NAME`. The namespace is empty if none is given."""
    if not words:
        return Scope(NAMESPACES, "", namespace or "")
    parts = "/".join(words).split("/")
    if len(parts) != 2 or not all(parts):
        raise UsageError(f"name one object as KIND/NAME, such as pod/{parts[-1] or 'NAME'}")
    kind, name = parts[0].lower().removesuffix(".apps"), parts[1]
    known = (it for it, short in _SHORT_NAMES.items() if kind in (short, it.plural, it.plural[:-1]))
    if (resource := next(known, None)) is None:
        raise UsageError(
            f"why explains a pod, statefulset, deployment or namespace, not {parts[0]}"
        )
    if resource == NAMESPACES and namespace not in (None, name):
        raise UsageError(f"the namespace is given as {name}, but -n says {namespace}")
    return Scope(resource, name, name if resource == NAMESPACES else namespace or "")


def read_state(client: BlockingClient, scope: Scope) -> tuple[ClusterState, list[str]]:
    """Return the state, and any remarks about the scope itself."""
    namespace, is_whole = scope.namespace, scope.resource == NAMESPACES
    pods, notes = _pods(client, scope)
    claim_names = {volume.claim for pod in pods for volume in volumes_of(pod)}
    claims = _by_name(_matching(client, CLAIMS, namespace, claim_names))
    events = [
        event
        for resource, names in ((PODS, map(name_of, pods)), (CLAIMS, claims))
        for event in _matching(
            client,
            EVENTS,
            namespace,
            names,
            key="involvedObject.name",
            fields=f"involvedObject.kind={resource.kind}",
        )
    ]
    bound = [each for each in claims.values() if dig(each, "status", "phase") == "Bound"]
    volumes = {each["spec"]["volumeName"] for each in bound}
    attachments = _attachments(client, volumes, namespace if is_whole else None)
    names = {each["spec"].get("nodeName") for each in [*pods, *(attachments or [])]} - {None}
    state = ClusterState(
        time.time() // 1,
        pods,
        claims,
        events,
        attachments,
        nodes=_if_allowed(client, NODES, names),
        csi_nodes=_if_allowed(client, CSI_NODES, names) or {},
        drivers=_if_allowed(client, CSI_DRIVERS, None) or {},
    )
    return state, notes


def _pods(client: BlockingClient, scope: Scope) -> tuple[list[Json], list[str]]:
    if scope.resource == NAMESPACES:
        pods = client.items(PODS, scope.namespace)
        if not pods and _if_allowed(client, NAMESPACES, [scope.namespace]) == {}:
            raise NotFound(f"there is no namespace {scope.namespace}")
        with_claims = [each for each in pods if volumes_of(each)]
        others = len(pods) - len(with_claims)
        note = f"This leaves out {counted(others, 'pod')} without a PersistentVolumeClaim."
        return with_claims, [note] if others else []
    found = client.get(scope.resource, scope.namespace, scope.name)
    if scope.resource == PODS:
        return [found], []
    pods = client.items(PODS, scope.namespace, labels=as_text(found["spec"]["selector"]))
    if (missing := found["spec"]["replicas"] - len(pods)) <= 0:
        return pods, []
    note = f"It has yet to create {counted(missing, 'pod')}. If no other pod holds it up, see"
    return pods, [f"{note} `kubectl describe {scope.resource.kind.lower()}/{scope.name}`."]


def _attachments(
    client: BlockingClient, volumes: set[str], namespace: str | None
) -> list[Json] | None:
    """Those of the volumes, and any unfinished ones of the namespace's other volumes."""
    if not (volumes or namespace):
        return []
    # The API server cannot select them by volume.
    if (listed := _if_allowed(client, VOLUME_ATTACHMENTS, None)) is None:
        return None
    pairs = [(dig(it, "spec", "source", "persistentVolumeName"), it) for it in listed.values()]
    if namespace:
        unfinished = {
            volume
            for volume, each in pairs
            if volume and (is_deleting(each) or not dig(each, "status", "attached"))
        }
        others = _if_allowed(client, PERSISTENT_VOLUMES, unfinished - volumes) or {}
        volumes = volumes | {
            name for name in unfinished if claim_of(others.get(name), [namespace], None)
        }
    return [each for volume, each in pairs if volume in volumes]


def _if_allowed(
    client: BlockingClient, resource: Resource, names: Iterable[str] | None
) -> dict[str, Json] | None:
    """Cluster-scoped objects by name, or None if the user may not list them."""
    try:
        return _by_name(
            client.items(resource) if names is None else _matching(client, resource, None, names)
        )
    except Denied:
        return None


def _matching(
    client: BlockingClient,
    resource: Resource,
    namespace: str | None,
    names: Iterable[str],
    *,
    key: str = "metadata.name",
    fields: str = "",
) -> list[Json]:
    """At least the objects whose `key` is one of the names."""
    wanted = sorted(set(names))
    selectors = [f"{key}={name}" for name in wanted] if len(wanted) <= _FEW else [""]
    joined = (",".join(filter(None, [fields, each])) for each in selectors)
    return [it for each in joined for it in client.items(resource, namespace, fields=each or None)]


def _by_name(objects: list[Json]) -> dict[str, Json]:
    return {name_of(each): each for each in objects}
