"""Fills a lab with a large cluster's Nodes and Pods, unrelated to Seatrial, and keeps changing
them.
"""

import asyncio
import hashlib
import itertools
import multiprocessing
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from multiprocessing.sharedctypes import Synchronized

from benchmarks.harness.cluster import administrator, create, create_all
from benchmarks.harness.manifests import NAMESPACE, manifest, pod
from seatrial.kube.client import Client
from seatrial.kube.resources import NODES, PODS
from seatrial.model.base import Json
from seatrial.model.status import now
from seatrial_lab.api import named
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab
from seatrial_lab.waiting import wait_for

# Kubelets report every five minutes, so 5,000 send 17 a second. 20 pods a second is the churn
# up to which Kubernetes states its own latency objectives.
NODE_REPORTS_PER_SECOND, POD_WRITES_PER_SECOND = 20, 20
NAMESPACES = (NAMESPACE, *(f"team-{number}" for number in range(9)))
_NODE_STATUS = replace(NODES, subresource="status")
_DRIVER = "disk.csi.example.com"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def node_status(name: str, report: int) -> Json:
    """A Node's status.

    Each report lists another volume, so none is a mere heartbeat, and one report per second is not
    Ready.
    """
    is_ready = report % NODE_REPORTS_PER_SECOND != 1
    stamp, address = now().isoformat(), ".".join(map(str, b"\n" + name.encode()[-3:]))
    conditions = [
        {
            "type": kind,
            "status": str(kind == "Ready" and is_ready),
            "reason": f"KubeletReports{kind}",
            "message": f"kubelet is posting its {kind} status",
            "lastHeartbeatTime": stamp,
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }
        for kind in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
    ]
    images = [
        {
            "names": [f"{image}@sha256:{_digest(image)}", f"{image}:v1.2.3"],
            "sizeBytes": 123_456_789,
        }
        for image in (f"registry.example.com/team/service-{n}" for n in range(30))
    ]
    volumes = [f"kubernetes.io/csi/{_DRIVER}^{_digest(name, report + n)[:21]}" for n in range(2)]
    room = {"cpu": "16", "memory": "64Gi", "pods": "110", "ephemeral-storage": "100Gi"}
    return {
        "capacity": room,
        "allocatable": room,
        "conditions": conditions,
        "addresses": [
            {"type": "InternalIP", "address": address},
            {"type": "InternalDNS", "address": f"{name}.compute.example.com"},
            {"type": "Hostname", "address": name},
        ],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "nodeInfo": {
            **{key: _digest(name, key)[:36] for key in ("machineID", "systemUUID", "bootID")},
            "kernelVersion": "6.12.40",
            "osImage": "Debian GNU/Linux 13 (trixie)",
            "containerRuntimeVersion": "containerd://2.1.4",
            "kubeletVersion": "v1.34.3",
            "operatingSystem": "linux",
            "architecture": "amd64",
        },
        "images": images,
        "volumesInUse": volumes,
        "volumesAttached": [{"name": each, "devicePath": ""} for each in volumes],
    }


def node(number: int, report: int = 0) -> Json:
    """A Node of 10 kB of JSON, before the API server adds its managedFields."""
    name, zone = f"unrelated-{number}", f"zone-{number % 3}"
    spec = {"providerID": f"cloud:///{zone}/{_digest(name)[:19]}"}
    obj = manifest("v1", "Node", name, spec=spec, status=node_status(name, report))
    obj["metadata"]["labels"] = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "topology.kubernetes.io/zone": zone,
        **{f"cloud.example.com/property-{n}": f"value-{number % (n + 1)}" for n in range(20)},
    }
    obj["metadata"]["annotations"] = {f"example.com/note-{n}": _digest(name, n) for n in range(6)}
    return obj


def csi_node(number: int) -> Json:
    name = f"unrelated-{number}"
    driver = {"name": _DRIVER, "nodeID": name, "allocatable": {"count": 25}}
    return manifest("storage.k8s.io/v1", "CSINode", name, spec={"drivers": [driver]})


def unrelated_pod(number: int) -> Json:
    """A pod that no scheduler takes, since the lab could not start that many."""
    name, namespace = f"unrelated-{number}", NAMESPACES[number % len(NAMESPACES)]
    return pod(name, name, f"service-{number % 500}", namespace, schedulerName="nobody")


@dataclass(frozen=True)
class BackgroundLoad:
    lab: Lab
    nodes: int
    pods: int

    def create_pods(self) -> None:
        api = self.lab.api()
        for namespace in NAMESPACES[1:]:
            api.create(named("Namespace", namespace))
            api.wait(named("ServiceAccount", "default", namespace), bool)
        create_all(self.lab, map(unrelated_pod, range(self.pods)))

    def create_nodes(self) -> None:
        create_all(self.lab, (make(n) for n in range(self.nodes) for make in (node, csi_node)))

    @contextmanager
    def churning(self) -> Iterator[Callable[[], float]]:
        """Keep writing for the block, and yield a function that gives the writes per second.

        The writes come from another process, so that they do not delay this one's timestamps.
        """
        processes = multiprocessing.get_context("spawn")
        writes = processes.Value("i", 0)
        (process := processes.Process(target=self._churn, args=[writes], daemon=True)).start()

        def rate() -> float:
            if not process.is_alive():
                raise LabError("the churn has stopped")
            return float(writes.value / (time.monotonic() - began))

        try:
            wait_for("the churn to begin", lambda: writes.value)
            began = time.monotonic()
            yield rate
        finally:
            process.kill()
            process.join()

    def _churn(self, writes: "Synchronized[int]") -> None:
        async def report(client: Client, turn: int) -> None:
            await client.update(_NODE_STATUS, node(turn % self.nodes, report=1 + turn))

        async def replace_pod(client: Client, turn: int) -> None:
            if turn % 2:
                await create(client, unrelated_pod(self.pods + turn // 2))
            else:
                old = unrelated_pod(turn // 2)["metadata"]
                if known := await client.get(PODS, old["namespace"], old["name"]):
                    await client.delete(PODS, known)

        async def repeat(write: Callable[[Client, int], Awaitable[None]], rate: int) -> None:
            """Write on a fixed schedule, so that a slow reply does not lower the rate."""

            async def count(turn: int) -> None:
                await write(client, turn)
                writes.value += 1

            began = time.monotonic()
            async with administrator(self.lab) as client, asyncio.TaskGroup() as group:
                for turn in itertools.count():
                    await asyncio.sleep(began + turn / rate - time.monotonic())
                    group.create_task(count(turn))

        async def both() -> None:
            await asyncio.gather(
                repeat(report, NODE_REPORTS_PER_SECOND), repeat(replace_pod, POD_WRITES_PER_SECOND)
            )

        asyncio.run(both())
