"""Creates StorageClasses with known delays and faults, probes of them, and pods to observe."""

import itertools
from dataclasses import dataclass, field

from seatrial.kube.objects import dig, is_ready, name_of
from seatrial_lab.api import named
from seatrial_lab.fixtures.volumes import DRIVER
from seatrial_lab.images.base import SANDBOX_IMAGE
from tests.support.cluster import Cluster, resource


@dataclass
class Storage:
    cluster: Cluster
    namespace: str
    _serials: itertools.count = field(default_factory=itertools.count)

    def driver(self, *, attaches=True, **annotations):
        """Create a CSIDriver. Unless `registered` is given, wait until the workers register it."""
        name = f"{self._name()}.{DRIVER}"
        spec = {"attachRequired": attaches, "fsGroupPolicy": "File"}
        metadata = {"name": name, "annotations": annotations}
        self.cluster.create({"kind": "CSIDriver", "metadata": metadata, "spec": spec})
        for node in ("node-1", "node-2") if "registered" not in annotations else ():
            self.cluster.api.wait(named("CSINode", node), lambda it: name in str(it["spec"]))
        return name

    def storage_class(self, driver=DRIVER, binding="WaitForFirstConsumer", **parameters):
        fields = {"provisioner": driver, "volumeBindingMode": binding, "parameters": parameters}
        return name_of(self.cluster.create({**named("StorageClass", self._name()), **fields}))

    def probe(self, storage_class, **spec):
        """Create a short probe, with a threshold that a busy machine still meets."""
        spec = {"storageClassName": storage_class, "iterations": 1, "spread": "0s", **spec}
        spec["thresholds"] = {"podReadyP95": "1m", **spec.get("thresholds", {})}
        probe = resource("AttachLatencyProbe", self._name(), self.namespace, **spec)
        return self.cluster.create(probe)

    def observer(self, window, **spec):
        """Create an observing probe, and wait until it has begun to observe."""
        spec["observe"] = {"window": window, **spec.get("observe", {})}
        probe = self.probe(None, **spec)
        self.await_step(probe, "Observing")
        return probe

    def await_step(self, probe, text):
        self.cluster.api.wait(probe, lambda it: text in (dig(it, "status", "summary") or ""))

    def claim(self, name, storage_class):
        spec = {
            "storageClassName": storage_class,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
        }
        return self.cluster.create(
            {**named("PersistentVolumeClaim", name, self.namespace), "spec": spec}
        )

    def workload(self, name, claim, labels=None, **spec):
        """Create a pod that does not belong to Seatrial."""
        container = {
            "name": "main",
            "image": SANDBOX_IMAGE,
            "imagePullPolicy": "IfNotPresent",
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
            "securityContext": {
                "runAsUser": 1000,
                "runAsNonRoot": True,
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }
        spec = {
            "terminationGracePeriodSeconds": 1,
            "containers": [container],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}],
            **spec,
        }
        metadata = {"name": name, "namespace": self.namespace, "labels": labels}
        return self.cluster.create({"kind": "Pod", "metadata": metadata, "spec": spec})

    def running(self, name, claim, **spec):
        return self.cluster.api.wait(self.workload(name, claim, **spec), is_ready)

    def volume_of(self, probe):
        claim = self.cluster.await_object_of(
            probe, "PersistentVolumeClaim", lambda it: it["spec"].get("volumeName")
        )
        return claim["spec"]["volumeName"]

    def truth_ms(self, operation, volume):
        """How long each call for that volume took, by the driver's own record."""
        return [
            (each["ended"] - each["began"]) * 1000
            for each in self.cluster.lab.notes("storage")
            if (each["operation"], each["volume"]) == (operation, volume)
        ]

    def leftovers(self, probe, volumes):
        """The probe's objects, and those of the volumes and their attachments that still exist."""
        api = self.cluster.api
        stored = [name_of(each) for each in api.items("PersistentVolume")]
        attached = [
            each["spec"]["source"]["persistentVolumeName"] for each in api.items("VolumeAttachment")
        ]
        return self.cluster.objects_of(probe) + [it for it in stored + attached if it in volumes]

    def _name(self):
        return f"{self.namespace}-{next(self._serials)}"


def serial_of(iteration):
    """How many pods the probe had started before this one."""
    return int(iteration["pod"].rpartition("-")[2])


def complaints(status):
    """The codes of the Errors and Warnings."""
    return [each["code"] for each in status["findings"] if each["severity"] != "Info"]
