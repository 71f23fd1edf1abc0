"""Runs one resource of each kind together, and checks that each reaches its known result."""

from collections import Counter
from dataclasses import dataclass, field

from seatrial.kube.objects import dig, label_of, name_of, uid_of
from seatrial.model.base import OWNER_LABEL, RERUN_ANNOTATION
from seatrial_lab.api import named
from seatrial_lab.fixtures.nginx_controller import CONTROLLER
from tests.support.attach import Storage
from tests.support.cluster import Cluster, codes, example, holds, resource
from tests.support.gates import config_step, gate, job_step, stateful_set
from tests.support.ingress_lab import LIGHT, NGINX, ScaleTests

ATTACH_MS = 500
SECONDS = 400
TRIALS = ("ingress", "attach", "audit")
_ONCE_EACH = dict.fromkeys(["nodes", "db", "users", "restore", "grants"], 1)


@dataclass
class AllKinds:
    cluster: Cluster
    namespace: str
    manifests: dict = field(default_factory=dict)
    """The manifests by short name. A test may change them before `launch`."""
    objects: dict = field(default_factory=dict)

    def __post_init__(self):
        cluster, namespace = self.cluster, self.namespace
        scale_tests = ScaleTests(cluster, namespace)
        scale_tests.grant(NGINX, "controller-reader")
        scale_tests.ingress_class(CONTROLLER, syncDelay="300ms")
        slow = Storage(cluster, namespace).storage_class(attachDelay=f"{ATTACH_MS}ms")
        study = {"ingressClassName": namespace, "steps": [5], "samples": 2, "traffic": LIGHT}
        probe = {"storageClassName": slow, "iterations": 2, "spread": "0s"}
        self.manifests = {
            "gate": gate(
                namespace,
                stateful_set(),
                provision=[config_step("nodes")],
                bootstrap=[
                    job_step("users", "true"),
                    config_step("restore", readyWhen="'done' in data", timeout="1h"),
                    config_step("grants"),
                ],
                deletionPolicy="Delete",
            ),
            "ingress": resource("IngressScaleTest", "edge", namespace, **study),
            "attach": resource(
                "AttachLatencyProbe", "disks", namespace, thresholds={"podReadyP95": "1m"}, **probe
            ),
            "audit": {**example("pinning"), "metadata": {"name": namespace}},
        }

    def launch(self, *names):
        for name in names or self.manifests:
            self.objects[name] = self.cluster.create(self.manifests[name])

    def launch_until_mid_run(self):
        """Start all four so that all are mid-run: the quicker ones start later.

        The gate waits at its restore step until `finish_restore`.
        """
        self.launch("gate")
        self.cluster.api.wait(self._restore, bool, SECONDS)
        self.launch("ingress")
        self.cluster.await_object_of(self.objects["ingress"], "Ingress")
        self.launch("attach", "audit")
        for name in ("attach", "audit"):
            self.cluster.await_object_of(self.objects[name], "Pod")

    def finish_restore(self):
        """Mark the gate's restore step as done, as its controller would."""
        running = self.cluster.api.wait(self._restore, bool, SECONDS)
        self.cluster.api.patch(running, {"data": {"done": ""}})

    def latest(self, name):
        obj = self.objects[name]
        return self.cluster.api.get(obj["kind"], name_of(obj), obj["metadata"].get("namespace"))

    def verdict(self, name):
        return self.cluster.verdict(self.objects[name], SECONDS)

    def at_rest(self, name):
        """The status once there is a verdict, or once it waits for somebody to act."""

        def rests(it):
            return holds(it, "Finished") or holds(it, "Stalled")

        return self.cluster.api.wait(self.objects[name], rests, SECONDS)["status"]

    def rerun(self, name):
        value = self.latest(name)["metadata"]["resourceVersion"]
        changes = {"metadata": {"annotations": {RERUN_ANNOTATION: value}}}
        self.cluster.api.patch(self.objects[name], changes)

        def noticed(it):
            return value in (dig(it, "status", "run", "trigger"), dig(it, "status", "trigger"))

        self.cluster.api.wait(self.objects[name], noticed, SECONDS)

    def created_by_the_gate(self):
        """How often the gate created each object, according to the audit log."""
        bodies = (
            each.get("requestObject") or {}
            for each in self.cluster.audit.replies()
            if each["responseStatus"]["code"] == 201 and "dryRun" not in each["requestURI"]
        )
        return Counter(
            name_of(each)
            for each in bodies
            if label_of(each, OWNER_LABEL) == uid_of(self.objects["gate"])
            and each["kind"] not in ("Pod", "Lease")
        )

    def check_truth(self, *names, or_inconclusive=()):
        """Wait for the resources' verdicts, and check them.

        A trial that ends Inconclusive with a code in `or_inconclusive` is run once more.
        """
        for name in names or self.objects:
            if name == "gate":
                self.finish_restore()
            status = self.verdict(name)
            if status["phase"] == "Inconclusive" and codes(status)[0] in or_inconclusive:
                self.rerun(name)
                status = self.verdict(name)
            getattr(self, f"_check_{name}")(status)

    def _check_gate(self, status):
        assert status["phase"] == "Ready", status["summary"]
        database = self.cluster.api.get("StatefulSet", "db", self.namespace)
        assert database["status"]["readyReplicas"] == database["spec"]["replicas"]
        assert self.created_by_the_gate() == _ONCE_EACH

    def _check_ingress(self, status):
        assert status["phase"] == "Passed", status
        steps = [each["routes"] for each in status["results"]["steps"]]
        assert steps == self.latest("ingress")["spec"]["steps"]

    def _check_attach(self, status):
        assert status["phase"] == "Passed", status
        starts = status["results"]["iterations"]
        assert len(starts) == self.latest("attach")["spec"]["iterations"]
        assert min(each["podReadyMs"] for each in starts) > ATTACH_MS

    def _check_audit(self, status):
        assert (status["phase"], "NotPinned" in codes(status, "Error")) == ("Failed", True), status

    @property
    def _restore(self):
        return named("ConfigMap", "restore", self.namespace)
