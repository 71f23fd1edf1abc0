"""Old workers, the kernel's OOM killer and a separate control plane, on real nginx."""

import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest

from seatrial.kube.objects import is_ready, name_of
from seatrial_lab.fixtures import nginx_config, nginx_controller
from tests.support.cluster import codes, finding
from tests.support.ingress_lab import NGINX, ScaleTests, only_step

pytestmark = pytest.mark.real_nodes

LARGE_WORKERS = {"workerConnections": "150000"}


@pytest.fixture
def scale_tests(cluster, namespace):
    return ScaleTests(cluster, namespace)


@contextmanager
def limited_replica(scale_tests, memory):
    """One more pod of the stand-in, with large workers and a limit. Yields spec.controller."""
    api, labels = scale_tests.cluster.api, {"test": scale_tests.namespace}
    scale_tests.grant(NGINX, "controller-reader")
    scale_tests.grant(None, "usage-reader")
    scale_tests.ingress_class(nginx_controller.CONTROLLER, **LARGE_WORKERS)
    spec = api.wait(scale_tests.deployment(NGINX), bool)["spec"]["template"]["spec"]
    spec["containers"][0]["resources"]["limits"] = {"memory": memory}
    metadata = {"name": scale_tests.namespace, "namespace": NGINX, "labels": labels}
    pod = scale_tests.cluster.create({"kind": "Pod", "metadata": metadata, "spec": spec})
    with tenant(api.wait(pod, is_ready)["status"]["podIP"]):
        yield {"selector": {"matchLabels": labels}, "insecureKubeletTLS": True}
    assert api.wait(pod, bool)["status"]["containerStatuses"][0]["restartCount"] == 0


@contextmanager
def tenant(address):
    """Opens a connection with an unfinished request twice a second, so every old worker lingers."""
    done = threading.Event()

    def connect():
        with ExitStack() as held:
            for _ in range(600):
                connection = socket.create_connection((address, nginx_config.PORT), 30)
                held.enter_context(connection).sendall(b"GET / HTTP/1.1\r\n")
                if done.wait(0.5):
                    return

    thread = threading.Thread(target=connect)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_the_run_stops_before_old_workers_exhaust_the_limit(cluster, scale_tests):
    with limited_replica(scale_tests, "448Mi") as controller:
        # The cleanup would otherwise wait four minutes for the old workers.
        controller["drainTime"] = "1s"
        obj = scale_tests.create(controller=controller, samples=20, propagationTimeout="10s")

        status = cluster.verdict(obj)

    assert "below its limit of 448Mi" in finding(status, "NoRoomForReload")["message"]
    assert (status["phase"], codes(status, "Error")) == ("Inconclusive", [])
    assert cluster.objects_of(obj) == []


@pytest.mark.slow
def test_a_killed_worker_fails_the_run_though_its_container_stays_up(cluster, scale_tests):
    guards = {"reloadHeadroom": False, "memoryPercent": 100}
    with limited_replica(scale_tests, "288Mi") as controller:
        status = cluster.verdict(
            scale_tests.create(controller=controller, samples=20, guards=guards)
        )

    assert "for lack of memory" in finding(status, "WorkerDied")["message"]
    assert (status["phase"], only_step(status)["controller"]["oomKills"]) == ("Failed", 1)


@pytest.mark.slow
def test_held_connections_are_closed_when_they_block_serial_reloads(scale_tests):
    status = scale_tests.run(NGINX, {"serialReloads": "true"}, samples=3, propagationTimeout="60s")

    assert "enable-serial-reloads" in finding(status, "SerialReloads")["message"]
    assert (status["phase"], "ReloadFailed" in codes(status)) == ("Passed", False)


@pytest.mark.slow
def test_a_control_plane_that_goes_down_stops_the_run(cluster, scale_tests):
    labels = {"app": "control-plane"}
    container = {
        "name": "main",
        "image": "lab.invalid/busybox:latest",
        "imagePullPolicy": "Never",
        "command": ["sh", "-c", "until test -e /tmp/end; do sleep 1; done; exit 3"],
    }
    metadata = {"name": scale_tests.namespace, "namespace": NGINX, "labels": labels}
    pod = cluster.create({"kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}})
    cluster.api.wait(pod, is_ready)
    controller = {"controlPlane": {"selector": {"matchLabels": labels}}}
    obj = scale_tests.start(NGINX, samples=500, controller=controller)
    scale_tests.await_step(obj, "At 3 routes")

    cluster.lab.run("kubectl", "exec", "-n", NGINX, name_of(pod), "--", "touch", "/tmp/end")

    status = cluster.verdict(obj)
    assert f"{name_of(pod)} of the control plane went down" in status["summary"]
    assert (status["phase"], cluster.objects_of(obj)) == ("Failed", [])
