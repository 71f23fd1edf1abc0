"""What `seatrial why` reads from a cluster for each kind of target."""

import pytest

from seatrial.cli.why_reading import read_state, scope_of
from seatrial.kube.errors import Denied, NotFound
from seatrial.kube.objects import dig, name_of


def obj(kind, name, namespace=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
    return {"kind": kind, "metadata": metadata, **fields}


def workload(kind, app, replicas):
    return obj(
        kind, app, "shop", spec={"replicas": replicas, "selector": {"matchLabels": {"app": app}}}
    )


def attachment(volume, *, attached):
    spec = {"nodeName": "node", "source": {"persistentVolumeName": volume}}
    return obj("VolumeAttachment", volume, spec=spec, status={"attached": attached})


def pod_with_volume(name, app):
    """Its claim, its volume, its attachment and its Event all have the pod's name."""
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
    bound = {"spec": {"volumeName": name}, "status": {"phase": "Bound"}}
    return [
        obj("Pod", name, "shop", {"app": app}, spec={"nodeName": "node", "volumes": volumes}),
        obj("PersistentVolumeClaim", name, "shop", **bound),
        obj("Event", name, "shop", involvedObject={"kind": "Pod", "name": name}),
        attachment(name, attached=True),
    ]


OBJECTS = [
    obj("Namespace", "shop"),
    obj("Node", "node"),
    workload("StatefulSet", "db", 3),
    workload("Deployment", "web", 1),
    *pod_with_volume("db-0", "db"),
    *pod_with_volume("db-1", "db"),
    *pod_with_volume("web-a", "web"),
    obj("Pod", "stateless", "shop", spec={}),
    attachment("orphan", attached=False),
    obj("PersistentVolume", "orphan", spec={"claimRef": {"namespace": "shop"}}),
    attachment("foreign", attached=False),
    obj("PersistentVolume", "foreign", spec={"claimRef": {"namespace": "other"}}),
]


class Cluster:
    """A stand-in for an API server that holds OBJECTS."""

    def __init__(self, is_admin=True):
        self._is_admin = is_admin

    def get(self, resource, namespace, name):
        return self.items(resource, namespace, fields=f"metadata.name={name}")[0]

    def items(self, resource, namespace=None, *, labels=None, fields=None):
        if not (namespace or self._is_admin):
            raise Denied("forbidden")
        terms = [f"metadata.labels.{labels}"] if labels else []
        terms += fields.split(",") if fields else []
        wanted = [(path.split("."), value) for path, value in (it.split("=") for it in terms)]
        return [
            each
            for each in OBJECTS
            if (each["kind"], each["metadata"]["namespace"]) == (resource.kind, namespace)
            and all(dig(each, *path) == value for path, value in wanted)
        ]


def names(objects):
    return [name_of(each) for each in objects]


@pytest.mark.parametrize(
    ("target", "pods", "unused", "note"),
    [
        ("pod/db-1", ["db-1"], [], None),
        ("statefulset/db", ["db-0", "db-1"], [], "It has yet to create 1 pod"),
        ("deployment/web", ["web-a"], [], None),
        ("namespace/shop", ["db-0", "db-1", "web-a"], ["orphan"], "This leaves out 1 pod"),
    ],
)
def test_a_target_brings_its_own_pods_and_their_storage(target, pods, unused, note):
    state, notes = read_state(Cluster(), scope_of([target], "shop"))

    assert names(state.pods) == list(state.claims) == names(state.events) == pods
    assert (names(state.attachments), list(state.nodes)) == (pods + unused, ["node"])
    assert [each.startswith(note) for each in notes] == ([True] if note else [])


def test_what_a_user_may_not_list_is_absent_and_not_empty():
    state, _ = read_state(Cluster(is_admin=False), scope_of(["sts/db"], "shop"))

    assert (names(state.pods), state.attachments, state.nodes) == (["db-0", "db-1"], None, None)


def test_a_missing_namespace_is_an_error():
    with pytest.raises(NotFound, match="no namespace typo"):
        read_state(Cluster(), scope_of([], "typo"))
