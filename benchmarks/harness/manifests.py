"""The objects that several benchmarks create."""

from seatrial.model.base import API_VERSION, Json
from seatrial_lab.api import named

NAMESPACE = "seatrial"
GATE_LABEL = "benchmark/gate"
LOCAL_CLASS = "local"
_ACCESS, _SIZE = {"accessModes": ["ReadWriteOnce"]}, {"storage": "1Gi"}
_RESTRICTED_POD = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
_RESTRICTED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def manifest(
    api_version: str, kind: str, name: str, namespace: str | None = None, **fields: object
) -> Json:
    return {"apiVersion": api_version, **named(kind, name, namespace), **fields}


def probe(name: str, **spec: object) -> Json:
    return manifest(API_VERSION, "AttachLatencyProbe", name, NAMESPACE, spec=spec)


def scale_test(name: str, **spec: object) -> Json:
    return manifest(API_VERSION, "IngressScaleTest", name, NAMESPACE, spec=spec)


def audit(name: str, **spec: object) -> Json:
    return manifest(API_VERSION, "CpuPinningAudit", name, spec=spec)


def stateful_set(name: str, namespace: str, nodes: Json, cpu: str, **spec: object) -> Json:
    """Its pods ask for that much CPU, on nodes with those labels."""
    labels = {"app": name}
    container = {
        "name": "main",
        "image": "lab.invalid/postgres",
        "resources": {"requests": {"cpu": cpu}},
        "securityContext": _RESTRICTED,
    }
    pods = {"nodeSelector": nodes, "securityContext": _RESTRICTED_POD, "containers": [container]}
    spec |= {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pods},
    }
    return manifest("apps/v1", "StatefulSet", name, namespace, spec=spec)


def gate_for(database: Json, **spec: object) -> Json:
    """A gate for that database, with the same name and namespace."""
    name, namespace = database["metadata"]["name"], database["metadata"]["namespace"]
    spec |= {"database": {"template": {**database, "metadata": {"name": name}}}}
    return manifest(API_VERSION, "GatedDatabaseCluster", name, namespace, spec=spec)


def gate(name: str, reserve: str = "None", nodes: Json | None = None, **database: object) -> Json:
    """A gate of one pod, which waits for a node with those labels: by default, its own label."""
    nodes = nodes or {GATE_LABEL: name}
    capacity = {"reserve": reserve, "nodes": [{"selector": {"matchLabels": nodes}}]}
    return gate_for(stateful_set(name, NAMESPACE, nodes, "1m", **database), capacity=capacity)


def claim(name: str) -> Json:
    """A claim for a volume that does not exist, so that nothing is provisioned or attached."""
    spec = {**claim_spec(""), "volumeName": name}
    return manifest("v1", "PersistentVolumeClaim", name, NAMESPACE, spec=spec)


def claim_spec(storage_class: str) -> Json:
    return {"storageClassName": storage_class, **_ACCESS, "resources": {"requests": _SIZE}}


def local_class() -> Json:
    """Its claims are bound to a `local_volume`, since simulated nodes run no driver."""
    provisioner = "kubernetes.io/no-provisioner"
    return manifest("storage.k8s.io/v1", "StorageClass", LOCAL_CLASS, provisioner=provisioner)


def local_volume(name: str) -> Json:
    spec = {"storageClassName": LOCAL_CLASS, **_ACCESS, "capacity": _SIZE}
    return manifest("v1", "PersistentVolume", name, spec={**spec, "hostPath": {"path": "/unused"}})


def pod(name: str, claim_name: str, app: str, namespace: str = NAMESPACE, **spec: object) -> Json:
    """A pod about as large as a real workload's: 3 kB of JSON, before the API server adds to it."""
    settings = [{"name": f"SETTING_{n}", "value": f"{name}-{n}-" + "x" * 30} for n in range(30)]
    container = {
        "name": "main",
        "image": "example.com/database",
        "env": settings,
        "securityContext": _RESTRICTED,
    }
    spec |= {
        "securityContext": _RESTRICTED_POD,
        "containers": [container],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim_name}}],
    }
    obj = manifest("v1", "Pod", name, namespace, spec=spec)
    obj["metadata"]["labels"] = {"app": app}
    return obj


def observer(name: str, app: str, window: str, **spec: object) -> Json:
    """A probe that times the starts of that app's pods."""
    return probe(
        name, observe={"window": window, "selector": {"matchLabels": {"app": app}}}, **spec
    )
