"""The operator's process and its rights."""

import socket

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from seatrial.kube.objects import is_ready
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from seatrial_lab.install import start_operator_process
from seatrial_lab.waiting import wait_for
from tests.support.cluster import resource
from tests.support.gates import config_step, podless_gate

OPERATOR = f"system:serviceaccount:{OPERATOR_NAMESPACE}:seatrial"


def get(address, path):
    with requests.Session() as session:
        session.trust_env = False
        try:
            return session.get(f"http://{address}{path}", timeout=5)
        except requests.ConnectionError:
            return None


def metric(address, name, **labels):
    families = text_string_to_metric_families(get(address, "/metrics").text)
    samples = (each for family in families for each in family.samples if each.name == name)
    return [each.value for each in samples if labels.items() <= each.labels.items()]


def may(cluster, user, verb, resource, namespace="", name=""):
    attributes = {"verb": verb, "resource": resource, "namespace": namespace, "name": name}
    review = {
        **named("SubjectAccessReview", ""),
        "spec": {"user": user, "resourceAttributes": attributes},
    }
    return cluster.api.create(review)["status"]["allowed"]


def test_the_operator_has_no_power_of_its_own(cluster):
    runner = "system:serviceaccount:seatrial:seatrial-runner"

    assert may(cluster, OPERATOR, "impersonate", "serviceaccounts", "seatrial", "seatrial-runner")
    assert not may(cluster, OPERATOR, "impersonate", "serviceaccounts", "seatrial", "default")
    assert not may(
        cluster, OPERATOR, "impersonate", "serviceaccounts", "default", "seatrial-runner"
    )
    assert not may(cluster, OPERATOR, "list", "pods", "seatrial")
    assert may(cluster, runner, "create", "pods", "seatrial")
    assert not may(cluster, runner, "create", "pods", "default")
    assert not may(cluster, runner, "get", "secrets", "seatrial")


@pytest.mark.real_nodes
def test_a_resources_phase_is_a_metric_until_it_is_deleted(cluster, ungranted_namespace):
    pod = cluster.api.wait(cluster.api.items("Pod", OPERATOR_NAMESPACE)[0], is_ready)
    address = f"{pod['status']['podIP']}:8080"
    obj = cluster.create(resource("AttachLatencyProbe", "blocked", ungranted_namespace))

    def phases():
        return metric(
            address, "seatrial_resource_phase", namespace=ungranted_namespace, phase="Pending"
        )

    assert wait_for("the metric", phases) == [1]
    assert metric(address, "seatrial_leader") == [1]
    cluster.delete(obj)
    assert phases() == []


@pytest.mark.real_nodes
def test_a_gate_that_is_forced_out_of_its_teardown_is_let_go(cluster, namespace):
    address = f"{cluster.api.items('Pod', OPERATOR_NAMESPACE)[0]['status']['podIP']}:8080"
    step = config_step("bye", readyWhen="true", failedWhen="true")
    obj = cluster.create(podless_gate(namespace, teardown=[step], deletionPolicy="Delete"))
    cluster.verdict(obj)
    cluster.api.delete(obj)
    cluster.stalled(obj, "StepFailed")

    def phases():
        return metric(address, "seatrial_resource_phase", namespace=namespace)

    assert phases()
    cluster.api.patch(obj, {"metadata": {"finalizers": None}})
    wait_for("its metrics to go", lambda: not phases())


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_trial_that_waits_for_its_class_lists_nothing_again(cluster, namespace):
    address = f"{cluster.api.items('Pod', OPERATOR_NAMESPACE)[0]['status']['podIP']}:8080"
    obj = cluster.create(resource("AttachLatencyProbe", "a", namespace, storageClassName="missing"))
    cluster.stalled(obj, "ClassNotFound")
    before = metric(address, "seatrial_api_requests_total", method="GET")

    cluster.api.patch(obj, {"spec": {"storageClassName": "also-missing"}})
    cluster.stalled(obj, "ClassNotFound")

    assert metric(address, "seatrial_api_requests_total", method="GET") == before


@pytest.mark.real_nodes
def test_a_standby_from_a_kubeconfig_takes_over_and_exits_when_it_loses_the_lease(cluster):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, deployment = f"127.0.0.1:{port}", named("Deployment", "seatrial", OPERATOR_NAMESPACE)
    lease = named("Lease", "seatrial", OPERATOR_NAMESPACE)
    standby = start_operator_process(cluster.lab, "standby", port)
    try:
        wait_for("the standby", lambda: get(address, "/readyz"))
        assert metric(address, "seatrial_leader") == [0]

        cluster.api.patch(deployment, {"spec": {"replicas": 0}})
        wait_for("the take-over", lambda: metric(address, "seatrial_leader") == [1])
        cluster.stalled(
            cluster.create(resource("AttachLatencyProbe", "a", "default")), "MissingGrant"
        )

        cluster.api.patch(lease, {"spec": {"holderIdentity": "another"}})
        assert standby.wait(30) == 1
    finally:
        standby.kill()
        cluster.api.patch(lease, {"spec": {"holderIdentity": None}})
        cluster.api.patch(deployment, {"spec": {"replicas": 1}})
        cluster.api.wait(lease, lambda latest: latest["spec"].get("holderIdentity"))
