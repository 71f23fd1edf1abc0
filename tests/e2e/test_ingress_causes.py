"""Faults that are injected in the lab, and the cause that the test then names."""

import itertools
import threading
import time

import pytest

from seatrial.kube.objects import name_of
from seatrial_lab.fixtures.nginx_controller import CONTROLLER
from tests.support.cluster import codes, finding
from tests.support.ingress_lab import NGINX, TRAEFIK, ScaleTests, lab_processes, only_step, patched

pytestmark = [pytest.mark.real_nodes, pytest.mark.slow]

_DRAIN = "while [ -e /tmp/ill ]; do sleep 1; done"


@pytest.fixture
def scale_tests(cluster, namespace):
    return ScaleTests(cluster, namespace)


def tenants_ingress(namespace, path):
    backend = {"service": {"name": "none", "port": {"number": 80}}}
    paths = [{"path": path, "pathType": "Prefix", "backend": backend}]
    rules = [{"host": "tenant.example.test", "http": {"paths": paths}}]
    return {
        "kind": "Ingress",
        "metadata": {"name": "tenant", "namespace": namespace},
        "spec": {"ingressClassName": namespace, "rules": rules},
    }


@pytest.mark.parametrize("when", ["before", "during"])
def test_an_ingress_that_breaks_every_reload_is_quoted(cluster, namespace, scale_tests, when):
    bad = tenants_ingress(namespace, "/" + "a" * 5000)
    if when == "before":
        cluster.create(bad)
    obj = scale_tests.start(NGINX, samples=500, propagationTimeout="10s")
    if when == "during":
        scale_tests.await_step(obj, "change ")
        cluster.create(bad)

    status = cluster.verdict(obj)

    assert (status["phase"], codes(status, "Error")) == ("Failed", ["ReloadFailed", "NeverServed"])
    assert "[emerg]" in status["summary"]
    assert "too long parameter" in status["summary"]


@pytest.mark.touches("ingresses")
def test_reloads_that_the_test_did_not_cause_are_reported(cluster, namespace, scale_tests):
    tenant, over = cluster.create(tenants_ingress(namespace, "/")), threading.Event()

    def keep_editing():
        for number in itertools.takewhile(lambda _: not over.wait(5), range(100)):
            cluster.api.patch(tenant, {"spec": tenants_ingress(namespace, f"/{number}")["spec"]})

    (editing := threading.Thread(target=keep_editing)).start()
    try:
        status = scale_tests.run(NGINX, samples=3)
    finally:
        over.set()
        editing.join()

    found = finding(status, "OtherReloads")
    assert (status["phase"], found["severity"]) == ("Passed", "Warning")
    assert "at the same moments" in found["message"]


@pytest.mark.parametrize("loses_ready", [True, False])
def test_a_liveness_kill_is_named_while_the_container_drains(cluster, scale_tests, loses_ready):
    probe = {
        "exec": {"command": ["test", "!", "-e", "/tmp/ill"]},
        "periodSeconds": 1,
        "timeoutSeconds": 20,
    }
    container = {
        "livenessProbe": {**probe, "failureThreshold": 1, "terminationGracePeriodSeconds": 300},
        "lifecycle": {"preStop": {"exec": {"command": ["sh", "-c", _DRAIN]}}},
        **({"readinessProbe": {**probe, "failureThreshold": 4}} if loses_ready else {}),
    }
    with patched(scale_tests, NGINX, container):
        victim = name_of(scale_tests.replicas(NGINX)[0])
        obj = scale_tests.start(NGINX, samples=3)
        scale_tests.await_step(obj, "At 3 routes")

        cluster.lab.run("kubectl", "exec", "-n", NGINX, victim, "--", "touch", "/tmp/ill")

        status = cluster.verdict(obj)
        (state,) = scale_tests.replicas(NGINX)[0]["status"]["containerStatuses"]
        cluster.lab.run("kubectl", "exec", "-n", NGINX, victim, "--", "rm", "/tmp/ill")
    assert (state["restartCount"], codes(status, "Error")) == (0, ["ControllerRestarted"])
    assert "Liveness probe failed" in status["summary"]
    assert only_step(status)["controller"]["livenessKills"] == 1


def test_reloads_for_the_tests_own_rollouts_are_not_reported(scale_tests):
    traffic = {"requestsPerSecond": 10, "watchFor": "8s"}

    status = scale_tests.run(NGINX, steps=[2, 4], rollouts={"samples": 1}, traffic=traffic)

    assert all("rollouts" in step for step in status["results"]["steps"])
    assert (status["phase"], "OtherReloads" in codes(status)) == ("Passed", False)


def test_a_stall_of_the_backend_is_not_held_against_the_controller(cluster, scale_tests):
    obj = scale_tests.start(TRAEFIK, samples=40)
    scale_tests.await_step(obj, "change ")
    pod = name_of(cluster.await_object_of(obj, "Pod", lambda it: "backend" in name_of(it)))
    backends = lab_processes(cluster, "seatrial.ingress.pod.backend")
    (backend,) = (each for each in backends if each.environ()["HOSTNAME"] == pod)

    backend.suspend()
    try:
        time.sleep(6.5)  # the length of the stall, which is more than a request's timeout
    finally:
        backend.resume()

    status = cluster.verdict(obj)
    step = only_step(status)
    assert (codes(status, "Error"), "BackendStalled" in codes(status)) == ([], True)
    assert (step["traffic"]["failed"], step["traffic"]["droppedConnections"]) == ({}, {})
    assert (step["retaken"] > 0, step["traffic"]["skipped"] > 0) == (True, True)


def test_a_profile_finds_traefik_behind_a_class_of_ingress_nginx(cluster, scale_tests):
    scale_tests.grant(TRAEFIK, "controller-reader")
    scale_tests.ingress_class(CONTROLLER)

    (container,) = scale_tests.replicas(TRAEFIK)[0]["spec"]["containers"]
    command = [*container["command"], "--providers.kubernetesIngressNGINX=true"]

    with patched(scale_tests, TRAEFIK, {"command": command}):
        status = cluster.verdict(
            scale_tests.create(controller={"profile": "Traefik"}, propagationTimeout="30s")
        )

    assert (status["phase"], status["results"]["controller"]["namespace"]) == ("Passed", TRAEFIK)
    assert only_step(status)["controller"]["source"] == "Metrics"
