"""An operator that starts beside what a later release, or a careless uninstall, has left."""

import socket
from contextlib import contextmanager

import pytest
import requests

from seatrial.kube.objects import is_deleting
from seatrial.model.base import OPERATOR_NAMESPACE, RERUN_ANNOTATION
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial_lab.api import named
from seatrial_lab.install import start_operator_process
from seatrial_lab.waiting import wait_for
from tests.support.cluster import finding
from tests.support.gates import config_step, podless_gate
from tests.support.replicas import without_operator


@contextmanager
def operator_process(cluster):
    """Yields the process, and a function that returns the text of its /readyz."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def readiness():
        with requests.Session() as session:
            session.trust_env = False
            try:
                return session.get(f"http://127.0.0.1:{port}/readyz", timeout=30).text.strip()
            except requests.ConnectionError:
                return ""

    process = start_operator_process(cluster.lab, "starting", port)
    try:
        yield process, readiness
    finally:
        process.kill()
        process.wait()


def ready_gate(cluster, namespace, name):
    step = config_step(f"{name}-users", readyWhen="true")
    obj = podless_gate(namespace, bootstrap=[step], deletionPolicy="Delete")
    obj["metadata"]["name"] = obj["spec"]["database"]["template"]["metadata"]["name"] = name
    obj = cluster.create(obj)
    return obj, cluster.verdict(obj)


def test_a_later_releases_status_freezes_nothing(cluster, namespace):
    api = cluster.api
    goes_on, _ = ready_gate(cluster, namespace, "goes-on")
    blocked, status = ready_gate(cluster, namespace, "blocked")
    steps = [{**status["steps"][0], "state": "Later"}]

    with without_operator(cluster):
        api.patch(goes_on, {"status": {"database": {"health": "Later"}}}, "status")
        api.patch(blocked, {"status": {"steps": steps}}, "status")

    api.patch(goes_on, {"metadata": {"annotations": {RERUN_ANNOTATION: "again"}}})
    status = api.wait(goes_on, lambda it: it["status"].get("trigger") == "again")["status"]
    assert (status["phase"], status["database"]["health"]) == ("Ready", "Ready")
    status = cluster.stalled(blocked, "StatusUnreadable")
    assert finding(status, "StatusUnreadable")["subject"] == "status.steps.0.state"
    assert status["steps"] == steps

    cluster.delete(goes_on)
    cluster.delete(blocked)
    assert api.get("ConfigMap", "goes-on", namespace) is None
    assert api.get("ConfigMap", "blocked", namespace)
    messages = [each["message"] for each in api.items("Event", OPERATOR_NAMESPACE)]
    assert any(f"{namespace}/blocked: its status is unreadable" in each for each in messages)


def test_a_terminating_crd_is_released_and_its_databases_stay(cluster, namespace):
    api, crd = cluster.api, named("CustomResourceDefinition", GATED_DATABASE_CLUSTER.crd_name)
    ready_gate(cluster, namespace, "db")
    installed = api.get(crd["kind"], GATED_DATABASE_CLUSTER.crd_name)
    labels = installed["metadata"]["labels"]

    with without_operator(cluster):
        api.patch(crd, {"metadata": {"labels": None}})  # Without them it may be deleted.
        api.delete(crd)
        api.wait(crd, is_deleting)
        rival = {"holderIdentity": "another", "leaseDurationSeconds": 3600}
        lease = api.create({**named("Lease", "seatrial", OPERATOR_NAMESPACE), "spec": rival})
        try:
            with operator_process(cluster) as (process, readiness):
                problem = "the CRD of GatedDatabaseCluster is being deleted"
                wait_for("the standby to say why it is not ready", lambda: readiness() == problem)

                api.delete(lease)

                assert process.wait(60) == 2
            cluster.await_gone(crd)
        finally:
            metadata = {**crd["metadata"], "labels": labels}
            api.create({**crd, "metadata": metadata, "spec": installed["spec"]})

    assert "Install them again" in cluster.lab.log("starting").read_text()
    assert api.get("ConfigMap", "db", namespace)


@pytest.mark.slow
def test_an_operator_is_not_ready_while_it_may_not_watch_a_kind(cluster):
    role = cluster.api.get("ClusterRole", "seatrial")
    others = [each for each in role["rules"] if "ingressscaletests" not in each["resources"]]

    with operator_process(cluster) as (_, readiness):
        wait_for("the standby", lambda: readiness() == "ok")
        try:
            cluster.api.patch(role, {"rules": others})
            # RBAC is checked when a watch is renewed, which is every 70 to 90 s.
            wait_for("the refusal", lambda: "cannot list" in readiness(), 150)
        finally:
            cluster.api.patch(role, {"rules": role["rules"]})
        wait_for("the standby to be ready again", lambda: readiness() == "ok")
