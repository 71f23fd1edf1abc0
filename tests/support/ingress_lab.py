"""What the end-to-end tests of IngressScaleTest share."""

import uuid
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from seatrial.cli.rights import Grant, grant_objects
from seatrial.kube.objects import dig, name_of
from seatrial.model.base import OWNER_LABEL
from seatrial_lab.api import named
from seatrial_lab.fixtures import nginx_controller, recorder, recorder_proxy
from seatrial_lab.fixtures.knobs import KNOB_PREFIX
from seatrial_lab.processes import recall
from tests.support.cluster import Cluster, resource

NGINX, TRAEFIK, RECORDER = "ingress-nginx", "traefik", recorder.HOME
DEPLOYMENTS = {NGINX: "stand-in", TRAEFIK: "traefik", RECORDER: "recorder"}
LIGHT = {"requestsPerSecond": 10, "heldConnections": 2}
NO_ROLLOUTS = {"samples": 0}
"""Each rollout starts a pod, which only the tests of rollouts need."""
_CONTROLLERS = {NGINX: nginx_controller.CONTROLLER, RECORDER: recorder_proxy.CONTROLLER}


@dataclass
class ScaleTests:
    """Starts short IngressScaleTests in one namespace. `home` is a controller's namespace."""

    cluster: Cluster
    namespace: str

    def ingress_class(self, controller, **knobs):
        """Create an IngressClass named after the namespace.

        The stand-in controllers obey its knobs.
        """
        annotations = {KNOB_PREFIX + name: value for name, value in knobs.items()}
        metadata = {"name": self.namespace, "annotations": annotations}
        spec = {"controller": controller}
        return self.cluster.create({"kind": "IngressClass", "metadata": metadata, "spec": spec})

    def grant(self, where, *roles):
        wanted = Grant(self.namespace, roles=[(where, f"seatrial-{role}") for role in roles])
        for _, obj in grant_objects(wanted):
            if obj["metadata"].get("namespace") == where:
                self.cluster.create(obj)

    def create(self, **spec):
        spec = {"steps": [3], "samples": 2, "traffic": LIGHT, "rollouts": NO_ROLLOUTS, **spec}
        if "gatewayRef" not in spec:
            spec.setdefault("ingressClassName", self.namespace)
        name = f"edge-{uuid.uuid4().hex[:4]}"
        return self.cluster.create(resource("IngressScaleTest", name, self.namespace, **spec))

    def start(self, home, knobs=None, **spec):
        self.grant(home, "controller-reader", "controller-scaler")
        if home in _CONTROLLERS:
            self.ingress_class(_CONTROLLERS[home], **knobs or {})
        elif "gatewayRef" not in spec:
            spec["ingressClassName"] = "traefik"
        if home == RECORDER:
            spec["controller"] = recorder.DISCOVERY
        return self.create(**spec)

    def run(self, home, knobs=None, **spec):
        return self.cluster.verdict(self.start(home, knobs, **spec))

    def replicas(self, home):
        pods = self.cluster.api.items("Pod", home)
        return sorted((p for p in pods if not dig(p, "metadata", "deletionTimestamp")), key=name_of)

    def deployment(self, home):
        return named("Deployment", DEPLOYMENTS[home], home)

    def size(self, home):
        return self.cluster.api.get("Deployment", DEPLOYMENTS[home], home)["spec"]["replicas"]

    def await_step(self, obj, text, seconds=240):
        def reached(latest):
            return text in (dig(latest, "status", "progress", "step") or "")

        self.cluster.api.wait(obj, reached, seconds)

    def leftovers(self, obj):
        selector = f"{OWNER_LABEL}={obj['metadata']['uid']}"
        routes = self.cluster.api.items("HTTPRoute", labelSelector=selector)
        return self.cluster.objects_of(obj) + [f"HTTPRoute/{name_of(each)}" for each in routes]


def only_step(status):
    (step,) = status["results"]["steps"]
    return step


@contextmanager
def patched(scale_tests, home, container):
    """The controller, rolled out with other settings of its container."""
    api, deployment = scale_tests.cluster.api, scale_tests.deployment(home)

    def roll_out(containers):
        api.patch(deployment, {"spec": {"template": {"spec": {"containers": containers}}}})
        scale_tests.cluster.lab.run(
            "kubectl", "rollout", "status", "deployment", "--namespace", home
        )

    (original,) = api.wait(deployment, bool)["spec"]["template"]["spec"]["containers"]
    try:
        roll_out([{**original, **container}])
        yield
    finally:
        roll_out([original])


def lab_processes(cluster, *words):
    """Those of this lab alone whose command line has all the words."""
    inside = recall(cluster.lab.pid_file("init"))

    def fits(process):
        try:
            return all(word in " ".join(process.cmdline()) for word in words)
        except psutil.Error:
            return False

    return list(filter(fits, inside.children(recursive=True)))
