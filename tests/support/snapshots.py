"""Snapshots that are made from a list of objects, for tests of the gate's pure modules."""

from datetime import UTC, datetime

from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.registry import GateEntry, TopicKey
from seatrial.gate.resource import Gate
from seatrial.gate.snapshot import CacheMiss, Snapshot, Watch, WatchResult
from seatrial.kube.client import Query
from seatrial.model.gate import GateStatus
from seatrial.model.gate_spec import GateSpec
from seatrial.model.quantity import parse_quantity
from tests.support.gates import HOSTNAME, gate

NOW = 1_800_000_000
EBS = "ebs.csi.aws.com"


def stamp(seconds=0):
    """The time that many seconds after NOW, as the API writes it."""
    return datetime.fromtimestamp(NOW + seconds, UTC).isoformat()


def gate_of(written=None, **fields):
    spec = GateSpec.model_validate((written or gate("shop"))["spec"])
    identity = {"namespace": "shop", "name": "gate", "uid": "gate-uid", "generation": 1}
    return Gate(spec, **identity | {"created": NOW, "prefix": "gdc-", "image": "image"} | fields)


class World:
    """A snapshot's `read`. It applies no selector of a query, and remembers what was read."""

    def __init__(self, objects, others, answers):
        self.objects, self.others, self.answers = objects, others, answers
        self.reads = []

    def __call__(self, wanted):
        self.reads.append(wanted)
        if isinstance(wanted, TopicKey):
            return [each for each in self.others if wanted.topic in each.topics]
        if wanted in self.answers:
            if isinstance(answer := self.answers[wanted], Exception):
                raise answer
            return answer
        if isinstance(wanted, Watch):
            return WatchResult([each for each in self.objects if self.shows(wanted, each)])
        raise CacheMiss(wanted)

    def shows(self, watch, obj):
        query = watch.source if isinstance(watch.source, Query) else Query(watch.source)
        return (
            obj["kind"] == query.resource.kind
            and query.namespace in (None, obj["metadata"].get("namespace"))
            and (watch.index is None or watch.key in watch.index(obj))
        )

    def would_wake(self, obj):
        """Whether a change of that object concerns anything that has been read."""
        return any(isinstance(each, Watch) and self.shows(each, obj) for each in self.reads)


def snapshot_of(*objects, gate=None, status=None, others=(), answers=None, **fields):
    world = World(objects, others, answers or {})
    return Snapshot(gate or gate_of(), status or GateStatus(), world, **fields)


def entry(age=0, **fields):
    """What another gate has posted."""
    return GateEntry((NOW - age, "other", "gate"), "other", **fields)


def amounts(**written):
    return {name: parse_quantity(each) for name, each in written.items()}


def pool(cpu="1", count=1, name="data", **fields):
    return Pool(name, count, amounts(cpu=cpu), **fields)


def thing(kind, name, metadata=None, **fields):
    given = {"name": name, "uid": f"{kind}/{name}", "creationTimestamp": stamp(-3600)}
    return {"kind": kind, "metadata": given | (metadata or {}), **fields}


def node(name, cpu="4", *, labels=None, ready="True", created=-3600, **spec):
    metadata = {"labels": {HOSTNAME: name, **(labels or {})}, "creationTimestamp": stamp(created)}
    status = {"allocatable": {"cpu": cpu}, "conditions": [{"type": "Ready", "status": ready}]}
    return thing("Node", name, metadata, spec=spec, status=status)


def pod(name, on=None, *, cpu="1", labels=None, claims=(), refused=None, **status):
    """`refused` is the scheduler's message."""
    spec = {
        "containers": [{"name": "main", "image": "db:1", "resources": {"requests": {"cpu": cpu}}}],
        "volumes": [{"persistentVolumeClaim": {"claimName": each}} for each in claims],
        **({"nodeName": on} if on else {}),
    }
    if refused:
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        status["conditions"] = [condition | {"message": refused}]
    metadata = {"namespace": "shop", "labels": labels or {}}
    return thing("Pod", name, metadata, spec=spec, status=status)


def among(key, *values):
    return {"key": key, "operator": "In", "values": list(values)}


def storage_class(provisioner=EBS, mode="WaitForFirstConsumer", zones=()):
    """The default class, which is named disk."""
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    allowed = [{"matchLabelExpressions": [{"key": "zone", "values": [each]}]} for each in zones]
    fields = {"provisioner": provisioner, "volumeBindingMode": mode, "allowedTopologies": allowed}
    return thing("StorageClass", "disk", default, **fields)


def csi_node(name, driver=EBS, limit=None, keys=("zone",)):
    installed = {"name": driver, "allocatable": {"count": limit}, "topologyKeys": list(keys)}
    return thing("CSINode", name, spec={"drivers": [installed]})


def attachment(node_name, volume="other"):
    spec = {"nodeName": node_name, "attacher": EBS, "source": {"persistentVolumeName": volume}}
    return thing("VolumeAttachment", f"{node_name}-{volume}", spec=spec)


def persistent_volume(name, zone=None, *, size="10Gi", phase="Available", **spec):
    spec = {"storageClassName": "disk", "capacity": {"storage": size}, **spec}
    if zone:
        terms = [{"matchExpressions": [among("zone", zone)]}]
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    return thing("PersistentVolume", name, spec=spec, status={"phase": phase})


def claim(name, volume=None, *, phase=None, **metadata):
    spec = {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": volume}
    status = {"phase": phase or ("Bound" if volume else "Pending")}
    metadata["namespace"] = "shop"
    return thing("PersistentVolumeClaim", name, metadata, spec=spec, status=status)
