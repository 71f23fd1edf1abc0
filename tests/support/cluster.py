"""The `cluster` fixture's class, with which end-to-end tests create objects and wait for them."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache

import yaml

from seatrial.cli.rights import Grant, grant_objects
from seatrial.kube.errors import AlreadyExists
from seatrial.kube.objects import condition_of, dig, name_of
from seatrial.model.base import API_VERSION, OPERATOR_NAMESPACE, OWNER_LABEL
from seatrial_lab.api import Api
from seatrial_lab.audit import AuditLog
from seatrial_lab.lab import CHECKOUT, Lab
from seatrial_lab.waiting import wait_for
from tests.support.invariants import Invariants

CREATED_KINDS = ("Pod", "PersistentVolumeClaim", "Service", "Ingress", "StatefulSet", "Job")


def example(name):
    return yaml.safe_load((CHECKOUT / "examples" / f"{name}.yaml").read_text())


def resource(kind, name, namespace=None, **spec):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def codes(status, severity=None):
    findings = status.get("findings", [])
    return [each["code"] for each in findings if severity in (None, each["severity"])]


def finding(status, code):
    (match,) = [each for each in status["findings"] if each["code"] == code]
    return match


def holds(obj, condition):
    current = obj["status"]["observedGeneration"] == obj["metadata"]["generation"]
    return current and condition_of(obj, condition).get("status") == "True"


@dataclass
class Cluster:
    lab: Lab
    api: Api
    created: list = field(default_factory=list)
    """The objects to delete, newest first, when the test ends."""

    def __post_init__(self):
        self.audit = AuditLog(self.lab)

    def create(self, obj):
        self.created.append(self.api.create(obj))
        return self.created[-1]

    def grant(self, namespace, *resources):
        """As `seatrial grant NAMESPACE --resource=...` does, without starting a process."""
        wanted = Grant(namespace, resources=[(namespace, each) for each in resources])
        for _, obj in grant_objects(wanted):
            with suppress(AlreadyExists):
                self.api.create(obj)

    def kubectl_apply(self, obj, *flags):
        return self.lab.run("kubectl", "apply", "-f-", *flags, stdin=json.dumps(obj), check=False)

    def seatrial(self, *arguments, stdin=None):
        return self.lab.run("seatrial", *arguments, stdin=stdin, check=False)

    def verdict(self, obj, seconds=240, *, run=None):
        """The status once there is a verdict, of that run if one is given."""

        def finished(latest):
            return holds(latest, "Finished") and (
                run is None or latest["status"]["run"]["number"] == run
            )

        latest = self.api.wait(obj, finished, seconds)
        self._check_cleaned_up(latest)
        return latest["status"]

    def _check_cleaned_up(self, obj):
        """Assert that a finished trial has left no object of its run, unless its status says so."""
        run = obj["status"].get("run")
        if run and not run.get("objectsKept") and "CleanupIncomplete" not in codes(obj["status"]):
            left = self.objects_of(obj)
            now = self.api.get(obj["kind"], name_of(obj), obj["metadata"].get("namespace"))
            assert left == [] or dig(now, "status", "run") != run, "or the next run has begun"

    def stalled(self, obj, reason, seconds=60):
        def is_stalled(latest):
            return holds(latest, "Stalled") and condition_of(latest, "Stalled")["reason"] == reason

        return self.api.wait(obj, is_stalled, seconds)["status"]

    def delete(self, obj, seconds=180, **options):
        """Delete the object, and wait until it is gone."""
        self.api.delete(obj, **options)
        self.await_gone(obj, seconds)

    def await_gone(self, obj, seconds=180):
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace")
        self.await_none(obj["kind"], namespace, seconds, fieldSelector=f"metadata.name={name}")

    def await_none(self, kind, namespace=None, seconds=60, where=lambda _: True, **selectors):
        def remaining():
            return [
                each["metadata"]["name"]
                for each in self.api.items(kind, namespace, **selectors)
                if where(each)
            ]

        # Use short watches, since an object deleted just before a watch begins sends no event.
        for _ in range(seconds):
            if not remaining():
                return
            for change, _ in self.api.watch(kind, namespace, 1, **selectors):
                if change == "DELETED" and not remaining():
                    return
        raise AssertionError(f"still there after {seconds} s: {kind} {remaining()}")

    def objects_of(self, obj):
        """Everything that carries the resource's owner label, as Kind/name."""
        selector = f"{OWNER_LABEL}={obj['metadata']['uid']}"
        found = (
            each for kind in CREATED_KINDS for each in self.api.items(kind, labelSelector=selector)
        )
        return [f"{each['kind']}/{each['metadata']['name']}" for each in found]

    def await_only(self, obj, *names):
        """Wait until the gate owns only these objects.

        A gate may be Ready a moment before it has deleted its last reservation and holder.
        """
        wait_for(f"only {names} to be left", lambda: self.objects_of(obj) == list(names))

    def await_object_of(self, obj, kind, condition=lambda _: True, seconds=120):
        selector = f"{OWNER_LABEL}={obj['metadata']['uid']}"
        for change, found in self.api.watch(kind, None, seconds, labelSelector=selector):
            if change != "DELETED" and condition(found):
                return found
        raise AssertionError(f"no such {kind} within {seconds} s")

    def await_event(self, obj, reason, seconds=60):
        selector = f"involvedObject.uid={obj['metadata']['uid']},reason={reason}"
        for _, event in self.api.watch("Event", None, seconds, fieldSelector=selector):
            return event
        raise AssertionError(f"no Event {reason} within {seconds} s")

    def requests(self):
        """What the operator has asked of the API server since the test began."""
        return self.audit.requests()

    def restart_operator(self):
        """Delete the operator's pods. They get SIGTERM, and the Deployment replaces them."""
        for pod in self.api.items("Pod", OPERATOR_NAMESPACE):
            self.delete(pod)


_invariants_of = cache(Invariants)


@contextmanager
def checked_cluster(lab, request):
    """A Cluster for one test. Afterwards this deletes its objects and checks the invariants."""
    with lab.network():
        invariants, cluster = _invariants_of(lab), Cluster(lab, lab.api())
        yield cluster
        for obj in reversed(cluster.created):
            if obj["apiVersion"].startswith("seatrial.dev/"):
                cluster.delete(obj)
            else:
                cluster.api.delete(obj)
        excused = {
            name: [plural for mark in request.node.iter_markers(name) for plural in mark.args]
            for name in ("touches", "recreates")
        }
        violations = invariants.violations(**excused)
        assert not violations, violations
