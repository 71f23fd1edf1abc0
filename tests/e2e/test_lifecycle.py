"""The life that all trials share, shown on the quickest attach probe."""

import pytest

from seatrial.kube.objects import condition_of, dig, is_ready
from seatrial.model.base import OPERATOR_NAMESPACE, RERUN_ANNOTATION
from seatrial_lab.api import named
from tests.support.cluster import codes, finding, holds, resource

pytestmark = pytest.mark.real_nodes


@pytest.fixture
def trial(cluster, namespace):
    def start(**spec):
        spec = {"iterations": 1, "spread": "0s", **spec}
        return cluster.create(resource("AttachLatencyProbe", "trial", namespace, **spec))

    return start


def await_ready_pod(cluster, obj):
    return cluster.await_object_of(
        obj, "Pod", lambda pod: is_ready(pod) and dig(pod, "spec", "volumes")
    )


def events(cluster, obj):
    found = cluster.api.items("Event", fieldSelector=f"involvedObject.uid={obj['metadata']['uid']}")
    return sorted((each["reason"], each["type"]) for each in found)


def test_wait_never_returns_the_verdict_from_before_a_rerun(cluster, namespace, trial):
    obj = trial(historyLimit=5)
    assert cluster.verdict(obj)["phase"] == "Passed"

    cluster.api.patch(obj, {"metadata": {"annotations": {RERUN_ANNOTATION: "again"}}})
    repeating = cluster.api.wait(obj, lambda latest: latest["status"]["run"]["number"] == 2)
    result = cluster.seatrial("wait", "alp/trial", "-n", namespace)

    assert (repeating["status"]["phase"], holds(repeating, "Ready")) == ("Running", True)
    assert (result.returncode, result.stdout.splitlines()[0]) == (
        0,
        "AttachLatencyProbe/trial: Passed",
    )
    latest = cluster.api.get("AttachLatencyProbe", "trial", namespace)
    assert latest["status"]["run"]["trigger"] == "again"
    assert [each["number"] for each in latest["status"]["history"]] == [2, 1]
    assert (
        latest["status"]["history"][0]["figures"]["podReadyP95Ms"]
        == latest["status"]["results"]["podReady"]["p95Ms"]
    )
    assert list(latest["metadata"]["annotations"]) == [RERUN_ANNOTATION], "no copy of the spec"

    cluster.api.patch(obj, {"spec": {"historyLimit": 1}})
    status = cluster.verdict(obj)
    assert (status["observedGeneration"], status["run"]["number"], len(status["history"])) == (
        2,
        2,
        1,
    )
    assert events(cluster, obj) == [("Passed", "Normal")] * 2 + [("Running", "Normal")] * 2


@pytest.mark.slow
def test_a_failed_run_keeps_its_objects_on_request_until_the_interval_brings_the_next(
    cluster, namespace, trial
):
    obj = trial(cleanup="OnSuccess", thresholds={"podReadyP95": "1ms"})

    assert cluster.seatrial("wait", "alp/trial", "-n", namespace).returncode == 1
    (kept,) = cluster.api.items("PersistentVolumeClaim", namespace)

    cluster.api.patch(obj, {"spec": {"interval": "1s"}})
    cluster.api.wait(obj, lambda latest: latest["status"]["run"]["number"] == 2)
    claims = cluster.api.items("PersistentVolumeClaim", namespace)
    assert kept["metadata"]["uid"] not in [each["metadata"]["uid"] for each in claims]
    assert ("Failed", "Warning") in events(cluster, obj)

    cluster.api.patch(obj, {"spec": {"interval": None}})
    assert cluster.verdict(obj)["run"]["objectsKept"]
    cluster.api.patch(obj, {"spec": {"cleanup": "Always"}})
    assert "objectsKept" not in cluster.verdict(obj)["run"]
    assert cluster.objects_of(obj) == []


def test_an_edit_restarts_a_run_and_suspend_stops_it(cluster, namespace, trial):
    obj = trial(iterations=100)
    await_ready_pod(cluster, obj)

    cluster.api.patch(obj, {"spec": {"iterations": 99}})
    cluster.api.wait(obj, lambda latest: dig(latest, "status", "progress", "total") == 99)
    cluster.api.patch(obj, {"spec": {"suspend": True}})
    status = cluster.api.wait(
        obj, lambda latest: condition_of(latest, "Ready")["reason"] == "Suspended"
    )["status"]

    assert (status["phase"], status["run"]["number"], status["history"]) == ("Pending", 2, [])
    assert cluster.objects_of(obj) == []
    assert cluster.seatrial("wait", "alp/trial", "-n", namespace).returncode == 2


def test_a_run_that_cannot_finish_says_so_early_and_ends_inconclusive(cluster, namespace, trial):
    obj = trial(iterations=1000, spread="1s", timeout="6s")

    early = cluster.api.wait(obj, lambda latest: codes(latest["status"]))["status"]
    result = cluster.seatrial("wait", "alp/trial", "-n", namespace)
    status = cluster.verdict(obj)

    assert (early["phase"], codes(early)) == ("Running", ["TimeoutTooShort"])
    assert (status["phase"], codes(status)) == ("Inconclusive", ["TimedOut", "ThresholdNotChecked"])
    assert status["results"]["storageClassName"] == "lab"
    assert result.returncode == 2
    assert cluster.objects_of(obj) == []


def test_an_interrupted_run_starts_again(cluster, trial):
    obj = trial(iterations=2)
    await_ready_pod(cluster, obj)

    cluster.restart_operator()

    status = cluster.verdict(obj)
    assert (status["phase"], status["run"]["number"], status["run"]["attempt"]) == ("Passed", 1, 2)
    assert cluster.objects_of(obj) == []


@pytest.fixture
def refuse_pods(cluster, namespace):
    """Makes every run inconclusive, until the quota that it returns is deleted."""

    def refuse():
        quota = {**named("ResourceQuota", "no-pods", namespace), "spec": {"hard": {"pods": "0"}}}
        return cluster.api.wait(cluster.create(quota), lambda it: dig(it, "status", "hard"))

    return refuse


def test_an_inconclusive_repeat_keeps_the_verdict_and_is_retried_across_a_restart(
    cluster, namespace, trial, refuse_pods
):
    obj = trial(interval="1d")
    assert cluster.verdict(obj)["phase"] == "Passed"
    quota = refuse_pods()

    cluster.api.patch(obj, {"metadata": {"annotations": {RERUN_ANNOTATION: "again"}}})
    paused = cluster.api.wait(obj, lambda latest: dig(latest, "status", "run", "retryAt"))
    cluster.delete(quota)
    cluster.restart_operator()
    result = cluster.seatrial("wait", "alp/trial", "-n", namespace)

    assert (holds(paused, "Ready"), holds(paused, "Finished")) == (True, False)
    assert "no-pods" in paused["status"]["summary"]
    assert result.returncode == 0
    status = cluster.verdict(obj)
    assert status["run"]["startedAt"] >= paused["status"]["run"]["retryAt"]
    past = [(each["number"], each["phase"], each.get("retries")) for each in status["history"]]
    assert past == [(2, "Passed", 1), (1, "Passed", None)]
    since = condition_of(paused, "Ready")["lastTransitionTime"]
    assert condition_of({"status": status}, "Ready")["lastTransitionTime"] == since
    assert events(cluster, obj).count(("Retrying", "Warning")) == 1


def test_a_repeat_that_stays_inconclusive_says_so_in_the_end(cluster, trial, refuse_pods):
    obj = trial()
    assert cluster.verdict(obj)["phase"] == "Passed"
    refuse_pods()

    cluster.api.patch(obj, {"spec": {"interval": "1s"}})
    latest = cluster.api.wait(obj, lambda it: it["status"]["history"][1:])

    second = latest["status"]["history"][-2]
    assert (second["number"], second["phase"], second["retries"]) == (2, "Inconclusive", 3)
    assert condition_of(latest, "Stalled")["reason"] == "Inconclusive"


def test_a_missing_grant_and_a_missing_class_are_named_and_outlived(cluster, ungranted_namespace):
    namespace = ungranted_namespace
    spec = {"storageClassName": namespace, "iterations": 1, "spread": "0s"}
    obj = cluster.create(resource("AttachLatencyProbe", "trial", namespace, **spec))

    remedy = finding(cluster.stalled(obj, "MissingGrant"), "MissingGrant")["remedy"]
    assert remedy == f"Run: seatrial grant {namespace}"
    assert cluster.seatrial(*remedy.split()[2:]).returncode == 0

    status = cluster.stalled(obj, "ClassNotFound")
    assert status["phase"] == "Pending"
    assert f"no StorageClass named {namespace}" in status["summary"]
    assert "set spec.storageClassName to one of: lab" in status["summary"]

    retaining = {"provisioner": "csi.lab.seatrial.dev", "reclaimPolicy": "Retain"}
    cluster.create({**named("StorageClass", namespace), **retaining})
    cluster.stalled(obj, "ClassRetainsVolumes")

    cluster.api.patch(obj, {"spec": {"storageClassName": "lab"}})
    assert cluster.verdict(obj)["phase"] == "Passed"


def test_a_refusal_by_admission_is_quoted(cluster, trial):
    status = cluster.verdict(trial(pods={"priorityClassName": "missing"}))

    assert status["phase"] == "Inconclusive"
    assert "no PriorityClass with name missing" in finding(status, "RequestRefused")["message"]


@pytest.mark.slow
def test_deleting_the_namespace_in_mid_run_is_not_held_up(cluster, namespace, trial):
    obj = trial(iterations=100)
    await_ready_pod(cluster, obj)
    cluster.delete(named("RoleBinding", "seatrial-impersonator", namespace))

    cluster.delete(named("Namespace", namespace))

    skipped = cluster.api.items("Event", OPERATOR_NAMESPACE, fieldSelector="reason=TeardownSkipped")
    assert any(f"{namespace}/trial" in each["message"] for each in skipped)
