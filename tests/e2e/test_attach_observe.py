"""Timing other people's pods."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from seatrial.kube.objects import dig, is_ready
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from tests.support.attach import Storage, complaints
from tests.support.cluster import codes, example, finding

pytestmark = pytest.mark.real_nodes


@pytest.fixture
def storage(cluster, namespace):
    return Storage(cluster, namespace)


def series(cluster, namespace):
    (pod,) = cluster.api.items("Pod", OPERATOR_NAMESPACE)
    path = f"/api/v1/namespaces/{OPERATOR_NAMESPACE}/pods/{pod['metadata']['name']}:8080/proxy"
    families = text_string_to_metric_families(cluster.api.request("GET", f"{path}/metrics").text)
    return {
        (each.name, each.labels["storage_class"], each.labels.get("phase")): each.value
        for family in families
        for each in family.samples
        if "storage_class" in each.labels and each.labels["namespace"] == namespace
    }


def test_real_starts_are_timed_by_class_and_exported_and_nothing_is_created(cluster, storage):
    slow, labels = storage.storage_class(attachDelay="3s"), {"app": "db"}
    for name, storage_class in {"slow": slow, "quick": "lab", "other": "lab"}.items():
        storage.claim(name, storage_class)
    before = len(cluster.requests())
    probe = storage.observer("3s", observe={"selector": {"matchLabels": labels}})

    storage.workload("slow", "slow", labels)
    storage.workload("quick", "quick", labels)
    storage.workload("other", "other")

    results = cluster.verdict(probe)["results"]
    assert len(results["iterations"]) + results.get("discarded", 0) == 2
    exported = series(cluster, storage.namespace)
    assert results["classes"], "the machine is so busy that both starts were discarded"
    for each in results["classes"]:
        attach_ms = each["phases"]["attach"]["p50Ms"]
        assert (attach_ms > 2900) == (each["name"] == slow)
        assert exported["seatrial_attach_pod_ready_seconds_count", each["name"], None] == 1
        seconds = exported["seatrial_attach_phase_seconds_sum", each["name"], "attach"]
        assert seconds * 1000 == pytest.approx(attach_ms, abs=0.1)
    writes = [it for it in cluster.requests()[before:] if it["verb"] in ("create", "delete")]
    written = [each["objectRef"] for each in writes]
    here = {it["resource"] for it in written if it.get("namespace") == storage.namespace}
    assert here == {"events"}, "only the Events of its own phases"

    cluster.delete(probe)
    assert series(cluster, storage.namespace) == {}


@pytest.mark.slow
def test_a_pod_that_replaces_one_of_its_name_has_a_recovery_time(cluster, storage):
    storage.claim("data", storage.storage_class(detachDelay="3s"))
    old = storage.running("db-0", "data", nodeSelector={"kubernetes.io/hostname": "node-1"})
    probe = storage.observer("15s")

    cluster.delete(old)
    storage.workload("db-0", "data", nodeSelector={"kubernetes.io/hostname": "node-2"})

    status = cluster.verdict(probe)
    (start,) = status["results"]["iterations"]
    assert start["pod"] == f"{storage.namespace}/db-0"
    assert start["recoveryMs"] > start["podReadyMs"] > start["phasesMs"]["detachWait"] > 2000
    assert "SlowDetach" in codes(status)


@pytest.mark.slow
def test_a_wait_for_a_forced_detach_names_the_lost_node(cluster, storage):
    """The lost node is a stand-in, a Node with no kubelet. The controller manager is real."""
    claim = storage.claim("data", storage.storage_class(binding="Immediate"))
    volume = cluster.api.wait(claim, lambda it: it["spec"].get("volumeName"))["spec"]["volumeName"]
    lost = named("Node", storage.namespace)
    managed = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
    lost["metadata"]["annotations"] = managed
    down = {"conditions": [{"type": "Ready", "status": "False"}]}
    in_use = {"volumesInUse": [f"kubernetes.io/csi/csi.lab.seatrial.dev^{volume}"]}
    cluster.create({**lost, "status": down | in_use})
    old = storage.workload("old", "data", nodeName=storage.namespace)
    cluster.api.wait(lost, lambda it: dig(it, "status", "volumesAttached"))
    cluster.delete(old, gracePeriodSeconds=0)
    probe = storage.observer("3s", sampleTimeout="10s", thresholds={"podReadyP95": "10s"})

    new = storage.workload("new", "data")

    status = cluster.verdict(probe)
    assert (status["phase"], complaints(status)) == (
        "Failed",
        ["ThresholdExceeded", "ForceDetachWait"],
    )
    message = finding(status, "ForceDetachWait")["message"]
    assert "stuck in detachWait" in message
    assert f"attached to {storage.namespace}, which was not Ready and still listed it" in message
    taint = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
    assert taint["key"] in finding(status, "ForceDetachWait")["remedy"]
    cluster.api.patch(lost, {"spec": {"taints": [taint]}})
    cluster.api.wait(new, is_ready)


@pytest.mark.slow
def test_a_pod_that_is_given_up_counts_only_if_it_had_been_too_slow(cluster, storage):
    storage.claim("data", storage.storage_class(attachErrors="1000"))
    strict = storage.observer("6s", thresholds={"podReadyP95": "1s"})
    lenient = storage.observer("4s")
    pod = storage.workload("db", "data")
    for _, attachment in cluster.api.watch("VolumeAttachment", seconds=60):
        if "injected fault 9" in str(attachment["status"]):
            break

    cluster.api.delete(pod)

    strict, lenient = cluster.verdict(strict), cluster.verdict(lenient)
    assert (strict["phase"], strict["results"]["iterations"][0]["stuckIn"]) == ("Failed", "attach")
    assert (lenient["phase"], lenient["results"]["abandoned"]) == ("Inconclusive", 1)


@pytest.mark.slow
def test_a_standing_monitor_reports_a_pod_that_will_not_go(cluster, storage):
    storage.claim("data", "lab")
    pod = storage.running("db", "data")
    cluster.api.patch(pod, {"metadata": {"finalizers": ["example.com/hold"]}})
    cluster.api.delete(pod)
    spec = {"interval": "1s", "sampleTimeout": "1s", "thresholds": {"podReadyP95": "1s"}}

    probe = storage.observer("4s", **spec)

    status = cluster.verdict(probe, run=2)
    cluster.api.patch(pod, {"metadata": {"finalizers": None}})
    assert f"{storage.namespace}/db" in finding(status, "StuckTerminating")["message"]
    assert (status["phase"], codes(status)[0]) == ("Inconclusive", "ThresholdNotChecked")


def test_another_namespace_needs_the_grant_that_the_remedy_gives(cluster, storage):
    written = example("attach-observe")
    written["metadata"]["namespace"] = storage.namespace
    written["spec"]["observe"]["namespaces"] = ["default"]
    probe = cluster.create(written)

    remedy = finding(cluster.stalled(probe, "MissingGrant"), "MissingGrant")["remedy"]
    assert remedy == f"Run: seatrial grant {storage.namespace} --observe default"
    cluster.created.append(
        named("RoleBinding", f"seatrial-observer:{storage.namespace}", "default")
    )
    cluster.created[-1]["apiVersion"] = "rbac.authorization.k8s.io/v1"
    assert cluster.seatrial(*remedy.split()[2:]).returncode == 0

    storage.await_step(probe, "Observing")


@pytest.mark.slow
def test_a_detach_that_fails_is_reported_although_no_pod_waits_for_it(cluster, storage):
    claim = storage.claim("data", storage.storage_class(detachError="404 Not Found"))
    cluster.delete(storage.running("old", "data"))
    held = next(
        each
        for _, each in cluster.api.watch("VolumeAttachment", seconds=60)
        if "404 Not Found" in str(each["status"])
    )
    cluster.delete(claim)

    whole, other_class = storage.observer("3s"), storage.probe("lab", observe={"window": "1s"})

    whole, other_class = cluster.verdict(whole), cluster.verdict(other_class)
    answer = cluster.seatrial("why", "-n", storage.namespace).stdout
    cluster.api.patch(held, {"metadata": {"finalizers": None}})
    assert "404 Not Found" in finding(whole, "SlowDetach")["message"]
    assert "1 volume stuck in attach or detach." in whole["summary"]
    assert "SlowDetach" not in codes(other_class)
    assert "404 Not Found" in " ".join(answer.split())
