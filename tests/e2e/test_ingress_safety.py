"""Guards, crashes and turns: whatever happens, the cluster is left as it was."""

from datetime import datetime

import pytest

from seatrial.cli.rights import Grant, grant_objects
from seatrial.kube.objects import condition_of, dig, is_ready, name_of, uid_of
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from tests.support.cluster import codes, finding
from tests.support.ingress_lab import NGINX, TRAEFIK, ScaleTests, lab_processes, patched

pytestmark = pytest.mark.real_nodes

ENDLESS = {"samples": 500, "cleanup": "OnSuccess"}


@pytest.fixture
def scale_tests(cluster, namespace):
    return ScaleTests(cluster, namespace)


def operator_process(cluster):
    (process,) = lab_processes(cluster, "-m seatrial run", f"--namespace={OPERATOR_NAMESPACE}")
    return process


def kill_operator(cluster):
    """With SIGKILL, so that it tidies nothing."""
    operator_process(cluster).kill()


@pytest.mark.slow
def test_too_little_memory_stops_the_run_and_names_the_last_good_step(cluster, scale_tests):
    with patched(scale_tests, TRAEFIK, {"resources": {"limits": {"memory": "192Mi"}}}):
        obj = scale_tests.start(
            TRAEFIK,
            steps=[10, 20_000],
            samples=1,
            cleanup="OnSuccess",
            guards={"memoryPercent": 45},
        )

        status = cluster.verdict(obj, 360)

    good, stopped = status["results"]["steps"]
    assert "of its limit of 192Mi" in finding(status, "NearMemoryLimit")["message"]
    assert (status["phase"], good["passed"], stopped["passed"]) == ("Failed", True, False)
    assert "The last good step was 10." in status["summary"]
    assert scale_tests.leftovers(obj) == []


@pytest.mark.slow
def test_a_liveness_kill_is_told_from_other_restarts(cluster, scale_tests):
    probe = {
        "exec": {"command": ["test", "!", "-e", "/tmp/ill"]},
        "periodSeconds": 1,
        "timeoutSeconds": 20,
    }
    with patched(scale_tests, NGINX, {"livenessProbe": probe}):
        victim = name_of(scale_tests.replicas(NGINX)[0])
        obj = scale_tests.start(NGINX, **ENDLESS)
        scale_tests.await_step(obj, "At 3 routes")

        cluster.lab.run("kubectl", "exec", "-n", NGINX, victim, "--", "touch", "/tmp/ill")

        status = cluster.verdict(obj)
    assert finding(status, "ControllerRestarted")["subject"] == f"Pod/{victim}"
    cost = status["results"]["steps"][0]["controller"]
    assert (cost["restarts"], cost["livenessKills"], cost["oomKills"]) == (1, 1, 0)
    assert (status["phase"], scale_tests.leftovers(obj)) == ("Failed", [])


def test_a_replica_that_loses_ready_stops_the_run_though_it_answers(cluster, scale_tests):
    victim = scale_tests.replicas(TRAEFIK)[0]
    obj = scale_tests.start(TRAEFIK, **ENDLESS)
    scale_tests.await_step(obj, "At 3 routes")

    conditions = [{"type": each, "status": "False"} for each in ("Ready", "ContainersReady")]
    cluster.api.patch(victim, {"status": {"conditions": conditions}}, "status")

    status = cluster.verdict(obj)
    assert (status["phase"], codes(status, "Error")) == ("Failed", ["ControllerLostReadiness"])
    assert scale_tests.leftovers(obj) == []
    cluster.api.wait(victim, is_ready)  # its kubelet puts the truth back


@pytest.mark.slow
def test_pressure_on_a_replicas_node_stops_the_run(cluster, scale_tests):
    node = named("Node", scale_tests.replicas(TRAEFIK)[0]["spec"]["nodeName"])
    obj = scale_tests.start(TRAEFIK, **ENDLESS)
    scale_tests.await_step(obj, "At 3 routes")

    latest = cluster.api.wait(node, bool)
    condition_of(latest, "MemoryPressure")["status"] = "True"
    cluster.api.patch(node, {"status": {"conditions": latest["status"]["conditions"]}}, "status")

    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)[0]) == ("Inconclusive", "NodePressure")
    assert scale_tests.leftovers(obj) == []
    cluster.api.wait(node, lambda it: not it["spec"].get("taints"))  # as above


@pytest.mark.slow
def test_a_node_that_falls_silent_is_not_blamed_on_the_controller(cluster, scale_tests):
    victim = scale_tests.replicas(TRAEFIK)[0]
    node = victim["spec"]["nodeName"]
    elsewhere = {"kubernetes.io/hostname": "node-2" if node == "node-1" else "node-1"}
    obj = scale_tests.start(TRAEFIK, **ENDLESS, pods={"nodeSelector": elsewhere})
    scale_tests.await_step(obj, "At 3 routes")
    (kubelet,) = lab_processes(cluster, f"/nodes/{node}/kubelet.json")
    proxies = lab_processes(cluster, "/opt/traefik/traefik")
    frozen = [kubelet, *(each for each in proxies if each.environ()["HOSTNAME"] == name_of(victim))]

    try:
        for process in frozen:
            process.suspend()
        scale_tests.await_step(obj, "Removing the routes")
    finally:
        for process in frozen:
            process.resume()

    status = cluster.verdict(obj)
    assert (status["phase"], finding(status, "NodeLost")["subject"]) == (
        "Inconclusive",
        f"Node/{node}",
    )
    cluster.api.wait(victim, is_ready)


@pytest.mark.parametrize("role", ["backend", "prober"])
@pytest.mark.slow
def test_losing_a_pod_of_the_test_is_not_blamed_on_the_controller(cluster, scale_tests, role):
    obj = scale_tests.start(TRAEFIK, samples=500)
    scale_tests.await_step(obj, "At 3 routes")

    cluster.api.delete(cluster.await_object_of(obj, "Pod", lambda pod: role in name_of(pod)))

    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)[0]) == ("Inconclusive", "PodLost")


@pytest.mark.slow
def test_routes_that_someone_deletes_are_not_blamed_on_the_controller(cluster, scale_tests):
    obj = scale_tests.start(TRAEFIK, samples=500)
    scale_tests.await_step(obj, "At 3 routes")

    cluster.api.delete(cluster.await_object_of(obj, "Ingress", lambda it: "steady" in name_of(it)))

    status = cluster.verdict(obj)
    assert (status["phase"], "RouteLost" in codes(status)) == ("Inconclusive", True)
    assert (status["results"]["steps"], scale_tests.leftovers(obj)) == ([], [])


@pytest.mark.slow
def test_killing_the_operator_during_a_load_of_5000_leaves_no_route(cluster, scale_tests):
    obj = scale_tests.start(TRAEFIK, steps=[5000], writesPerSecond=300)
    cluster.await_object_of(obj, "Ingress", lambda route: name_of(route).endswith("-load-2000"))

    kill_operator(cluster)
    cluster.api.patch(obj, {"spec": {"suspend": True}})  # or it would go on to a second try

    cluster.api.wait(obj, lambda it: condition_of(it, "Ready")["reason"] == "Suspended", 300)
    assert scale_tests.leftovers(obj) == []


@pytest.mark.touches("deployments")
@pytest.mark.slow
def test_a_sweep_that_goes_without_its_finalizer_gives_the_size_back(cluster, scale_tests):
    obj = scale_tests.start(TRAEFIK, replicas=[3], samples=3)
    scale_tests.await_step(obj, "on 3 replicas")

    (operator := operator_process(cluster)).suspend()  # or it would put the finalizer back
    try:
        cluster.api.patch(obj, {"metadata": {"finalizers": None}})
        cluster.delete(obj)
    finally:
        operator.resume()

    cluster.api.wait(scale_tests.deployment(TRAEFIK), lambda it: it["spec"]["replicas"] == 2)


@pytest.mark.touches("deployments")
@pytest.mark.slow
def test_killing_the_operator_during_a_sweep_gives_the_controller_its_size_back(
    cluster, scale_tests
):
    obj = scale_tests.start(TRAEFIK, replicas=[3], samples=3)
    scale_tests.await_step(obj, "on 3 replicas")
    route = cluster.await_object_of(obj, "Ingress")

    kill_operator(cluster)

    assert scale_tests.size(TRAEFIK) == 3
    latest = cluster.api.wait(obj, lambda it: dig(it, "status", "run", "attempt") == 2)
    assert (scale_tests.size(TRAEFIK), "scaled" in latest["status"]) == (2, False)
    assert uid_of(route) not in map(uid_of, cluster.api.items("Ingress", scale_tests.namespace))
    scale_tests.await_step(obj, "on 3 replicas")
    cluster.delete(obj)
    assert (scale_tests.size(TRAEFIK), scale_tests.leftovers(obj)) == (2, [])


@pytest.mark.slow
def test_a_test_of_the_same_controller_waits_for_the_paced_cleanup_of_the_first(
    cluster, scale_tests
):
    first = scale_tests.start(TRAEFIK, steps=[100], samples=500, writesPerSecond=20)
    scale_tests.await_step(first, "At 100 routes")
    second = scale_tests.create(gatewayRef={"name": "lab", "namespace": TRAEFIK}, samples=1)
    cluster.api.wait(
        second, lambda it: condition_of(it, "Reconciling").get("reason") == "WaitingForTurn"
    )
    assert scale_tests.leftovers(second) == []

    cluster.api.delete(first)

    cluster.await_object_of(second, "Service")
    assert scale_tests.leftovers(first) == []
    deletions = [
        datetime.fromisoformat(each["requestReceivedTimestamp"]).timestamp()
        for each in cluster.requests()
        if each["verb"] == "delete" and f"/{scale_tests.namespace}/ingresses/" in each["requestURI"]
    ]
    assert len(deletions) > 100
    assert max(deletions) - min(deletions) > 2  # 100 at 40 a second
    assert cluster.verdict(second)["phase"] == "Passed"


@pytest.mark.slow
def test_a_runner_that_is_made_anew_starts_the_run_again(cluster, scale_tests, namespace):
    """Its rights are never missing, but the prober's token is that of the old one."""
    obj = scale_tests.start(NGINX, **ENDLESS)
    scale_tests.await_step(obj, "At 3 routes")
    (runner,) = [
        each for _, each in grant_objects(Grant(namespace)) if each["kind"] == "ServiceAccount"
    ]

    cluster.api.delete(runner)
    cluster.api.create(runner)

    assert "no longer valid" in cluster.stalled(obj, "MissingGrant")["summary"]
    cluster.api.wait(obj, lambda it: dig(it, "status", "run", "attempt") == 2)
    scale_tests.await_step(obj, "At 3 routes")


@pytest.mark.parametrize("cause", ["deleted", "no heartbeat"])
@pytest.mark.slow
def test_the_prober_stops_by_itself_while_the_operator_is_down(cluster, scale_tests, cause):
    obj = scale_tests.start(TRAEFIK, steps=[5000], writesPerSecond=5)
    cluster.await_object_of(obj, "Ingress", lambda route: name_of(route).endswith("-load-3"))
    prober = cluster.await_object_of(obj, "Pod", lambda pod: "prober" in name_of(pod))

    (operator := operator_process(cluster)).suspend()
    try:
        if cause == "deleted":
            cluster.api.delete(obj)
        cluster.api.wait(prober, lambda pod: pod["status"]["phase"] == "Succeeded", 60)
        log = cluster.lab.run(
            "kubectl", "logs", "-n", scale_tests.namespace, name_of(prober)
        ).stdout
    finally:
        operator.resume()

    assert cause in log.splitlines()[-1]
    cluster.delete(obj)
    assert scale_tests.leftovers(obj) == []
