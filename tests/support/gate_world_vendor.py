"""A made-up vendor for the model world, with the habits of real operators.

Its status has no observedGeneration, and stays healthy while it replaces one pod after another.
"""

from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

from seatrial.gate.profiles import catalog
from seatrial.gate.profiles.checks import Paused, RequiredCondition, Stopped, ready_unless
from seatrial.gate.profiles.placement import term, with_anti_affinity
from seatrial.gate.profiles.pod_shapes import PodShape, claims_labelled, operator_profile, sized
from seatrial.gate.profiles.profile import Rollout
from seatrial.kube.objects import is_ready, label_of, name_of, uid_of
from tests.support.gate_world import model_world
from tests.support.gate_world_scheduler import node_of

GROUP = "vendor.test"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def store(name="db", kind="Store", cpu=1, **spec):
    spec = {"size": 2, "image": "v1", "resources": {"requests": {"cpu": str(cpu)}}, **spec}
    return {"apiVersion": f"{GROUP}/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def _sketches(obj, _=()):
    spec, labels = obj["spec"], {"app": name_of(obj), "role": "server"}
    yield PodShape(
        "servers",
        spec["size"],
        labels,
        {"server": sized(spec)},
        with_anti_affinity({}, term(labels)) if spec.get("apart") else {},
        job_labels={"app": name_of(obj), "job-name": None},
        rollout=Rollout(spec["image"], spare=spec.get("spare", 0)),
    )


_PROFILE = operator_profile(
    ready_unless(
        RequiredCondition("Ready"),
        Stopped("it is hibernated", "spec.hibernate"),
        Stopped("it is scaled to zero", "spec.size", ["0"]),
        Paused("it is paused", "spec.paused"),
        message="it is ready",
    ),
    _sketches,
    claims_labelled("app"),
    restore_job=lambda obj: "restore" if obj["spec"].get("restore") else None,
    objects=lambda _: {"services": 3},
    children=lambda obj: [store(name, "User") for name in obj["spec"].get("users", [])],
)


@contextmanager
def vendor_world(*nodes):
    profiles = {(GROUP, kind): _PROFILE for kind in ("Store", "Pooler")}
    with patch.dict(catalog._PROFILES, profiles), model_world(*nodes) as world:
        world.vendor = Vendor(world.store)
        yield world


class Vendor:
    """It looks at each object every `period` seconds. The image `missing` cannot be pulled."""

    def __init__(self, store):
        self.store, self.period, self.is_down, self._serial = store, 3, False, count()
        self._tick()

    def pods(self, name="db"):
        return [it for it in self.store.all("pods") if label_of(it, "app") == name]

    def add_pod(self, obj, labels=None, **status):
        (sketch,) = _sketches(obj)
        spec = sketch.replicas().pod["spec"]
        spec["containers"][0]["image"] = obj["spec"]["image"]
        metadata = {
            "name": f"{name_of(obj)}-{next(self._serial)}",
            "namespace": obj["metadata"]["namespace"],
            "labels": labels or sketch.labels,
            "ownerReferences": [{"kind": obj["kind"], "name": name_of(obj), "uid": uid_of(obj)}],
        }
        pod = self.store.create({"kind": "Pod", "metadata": metadata, "spec": spec})
        return self.store.patch(pod, {"status": status})

    def _tick(self):
        self.store.loop.call_later(self.period, self._tick)
        for obj in () if self.is_down else [*self.store.all("stores"), *self.store.all("poolers")]:
            self._step(obj)

    def _step(self, obj):
        spec, pods = obj["spec"], self.pods(name_of(obj))
        self.store.patch(obj, {"status": READY})
        old = [it for it in pods if it["spec"]["containers"][0]["image"] != spec["image"]]
        if starting := [it for it in pods if not is_ready(it)]:
            for pod in filter(node_of, starting):
                waiting = {"name": "server", "state": {"waiting": {"reason": "ErrImagePull"}}}
                is_missing = pod["spec"]["containers"][0]["image"] == "missing"
                status = (
                    {"containerStatuses": [waiting]} if is_missing else READY | {"phase": "Running"}
                )
                self.store.patch(pod, {"status": status})
        elif len(pods) < spec["size"] + (spec.get("spare", 0) if old else 0):
            self.add_pod(obj)
        elif old:
            self.store.delete(old[0])
