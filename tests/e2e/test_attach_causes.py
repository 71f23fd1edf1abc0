"""Each injected fault gets its own finding, and not another's."""

import pytest

from seatrial_lab.api import named
from seatrial_lab.lab import Settings
from seatrial_lab.lifecycle import temporary
from tests.support.attach import Storage, complaints
from tests.support.cluster import Cluster, codes, finding
from tests.support.webhook import admitting, assigning_ids

pytestmark = pytest.mark.real_nodes

IMPATIENT = {"sampleTimeout": "20s", "thresholds": {"podReadyP95": "20s"}}


@pytest.fixture
def storage(cluster, namespace):
    return Storage(cluster, namespace)


def test_lost_data_fails_and_a_passing_attach_error_is_quoted(cluster, storage):
    status = cluster.verdict(
        storage.probe(storage.storage_class(loseData="true", attachErrors="2"))
    )

    assert status["phase"] == "Failed"
    assert complaints(status) == ["DataLost", "AttachError", "BackoffSteps"]
    assert "injected fault 2" in finding(status, "AttachError")["message"]


@pytest.mark.slow
def test_with_the_real_tick_a_fast_driver_is_cleared_and_a_slow_one_is_blamed():
    with temporary("tick", Settings(nodes=1, tick="10s")) as lab, lab.network():
        cluster = Cluster(lab, lab.api())
        storage = Storage(cluster, "seatrial")
        # With no spread each start comes just after a tick, and waits for nearly a whole one.
        spec = {"iterations": 2, "thresholds": {"podReadyP95": "5s"}}
        fast = storage.probe("lab", **spec)
        slow = storage.probe(storage.storage_class(attachDelay="0s,12s"), **spec)
        healthy = storage.probe("lab", iterations=2, thresholds={"podReadyP95": "20s"})
        fast, slow, healthy = map(cluster.verdict, (fast, slow, healthy))

    assert complaints(fast) == ["ThresholdExceeded", "NodeStatusTick"]
    assert "status update. Storage is not the cause" in finding(fast, "ThresholdExceeded")["remedy"]
    assert "SlowAttach" not in codes(fast)
    assert complaints(slow) == ["ThresholdExceeded", "SlowAttach"]
    assert "time is spent in the storage driver" in finding(slow, "ThresholdExceeded")["remedy"]
    assert "NodeStatusTick" not in codes(slow)
    assert (healthy["phase"], complaints(healthy)) == ("Passed", [])
    assert "NodeStatusTick" in codes(healthy, "Info")


@pytest.mark.slow
def test_a_slow_node_among_fast_ones_is_named_and_the_driver_is_not(cluster, storage):
    storage_class = storage.storage_class(attachDelay="6s", slowNode="node-2")

    status = cluster.verdict(storage.probe(storage_class, placement="EveryNode", iterations=4))

    assert complaints(status) == ["SlowNode"]
    assert finding(status, "SlowNode")["subject"] == "Node/node-2"
    assert "SlowAttach" not in codes(status)
    nodes = [(each["name"], each["podReady"]["count"]) for each in status["results"]["nodes"]]
    assert nodes == [("node-2", 2), ("node-1", 2)]


@pytest.mark.slow
def test_an_attach_limit_is_found_whether_the_scheduler_knows_it_or_not(cluster, storage):
    declared = storage.storage_class(storage.driver(maxVolumes="2"), binding="Immediate")
    overstated = storage.storage_class(storage.driver(maxVolumes="3"), attachLimit="2")
    # The scheduler counts only bound claims, and binding can wait for two resyncs of 15 s.
    known = storage.probe(declared, volumes=3, **IMPATIENT | {"sampleTimeout": "50s"})
    late = storage.probe(overstated, volumes=3, **IMPATIENT)

    known, late = cluster.verdict(known), cluster.verdict(late)

    assert codes(known, "Error") == codes(late, "Error") == ["AttachLimit"], (known, late)
    assert "exceed max volume count" in finding(known, "AttachLimit")["message"]
    message = finding(late, "AttachLimit")["message"]
    assert "stuck in attach" in message
    assert "had 2 volumes of the driver, and its CSINode reports a limit of 3" in message
    assert "no free slot on this machine" in message


@pytest.mark.slow
def test_a_queue_at_the_attacher_is_told_from_a_slow_driver(cluster, storage):
    queued = storage.storage_class(storage.driver(), attachDelay="700ms", oneAtATime="true")
    slow = storage.storage_class(attachDelay="4s")
    queued, slow = storage.probe(queued, volumes=7), storage.probe(slow, volumes=2)

    queued, slow = cluster.verdict(queued), cluster.verdict(slow)

    assert {"AttachQueue", "SlowAttach"} & set(codes(queued)) == {"AttachQueue"}
    assert "other attachment" in finding(queued, "AttachQueue")["message"]
    assert {"AttachQueue", "SlowAttach"} & set(codes(slow)) == {"SlowAttach"}


@pytest.mark.slow
def test_an_ownership_change_over_many_files_is_measured_and_its_remedy_works(cluster, storage):
    spec = {"files": 60_000, "fsGroup": 2000}
    always = storage.probe("lab", **spec)
    cured = storage.probe("lab", fsGroupChangePolicy="OnRootMismatch", **spec)

    always, cured = cluster.verdict(always), cluster.verdict(cured)

    assert "60,000 files" in finding(always, "OwnershipChange")["message"]
    results = always["results"]
    assert 0 < results["ownershipChange"]["maxMs"] < results["podReady"]["maxMs"]
    assert (cured["phase"], complaints(cured)) == ("Passed", [])
    assert "ownershipChange" not in cured["results"]
    assert "OwnershipChange" not in codes(cured)


@pytest.mark.slow
def test_a_driver_that_registers_late_is_named_with_the_backoff_that_it_cost(cluster, storage):
    driver = storage.driver(attaches=False, registered="false")
    probe = storage.probe(storage.storage_class(driver))
    for _, event in cluster.api.watch("Event", storage.namespace, 60):
        if event["reason"] == "FailedMount" and event["count"] >= 3:
            break

    cluster.api.patch(named("CSIDriver", driver), {"metadata": {"annotations": None}})

    status = cluster.verdict(probe)
    assert (status["phase"], complaints(status)) == (
        "Passed",
        ["DriverNotRegistered", "BackoffSteps"],
    )
    message = finding(status, "DriverNotRegistered")["message"]
    assert " old: " in message
    assert "not found in the list of registered CSI drivers" in message
    assert "the warm-up" in finding(status, "BackoffSteps")["message"]


@pytest.mark.slow
def test_a_stage_call_that_times_out_is_told_from_later_mounts(cluster, storage):
    """The kubelet's limit of two minutes cannot be changed."""
    probe = storage.probe(storage.storage_class(stageDelay="121s,0s"), size="500Gi")

    status = cluster.verdict(probe, 300)

    assert complaints(status) == ["MountTimeout"]
    message = finding(status, "MountTimeout")["message"]
    assert "Staging a volume of 500Gi failed 1 time, on its first mount" in message
    assert "DeadlineExceeded" in message
    assert status["results"]["phases"]["mount"]["maxMs"] < 60_000


@pytest.mark.slow
def test_a_claim_that_is_never_bound_has_its_cause_from_its_own_events(cluster, storage):
    thresholds = {"podReadyP95": "20s"}
    absent = storage.probe(storage.storage_class("absent.example.com"), thresholds=thresholds)
    refused = storage.probe(storage.storage_class(provisionError="no quota"), **IMPATIENT)
    endless = storage.probe(storage.storage_class(provisionDelay="1h"), **IMPATIENT)
    slow = storage.probe(storage.storage_class(provisionDelay="11s"))
    storage.await_step(absent, "waiting for the provisioner absent.example.com to answer")

    absent, refused, endless, slow = map(cluster.verdict, (absent, refused, endless, slow))

    for status, cause, evidence in [
        (absent, "ProvisionerUnresponsive", "asked absent.example.com"),
        (refused, "ProvisionError", "no quota"),
        (endless, "SlowProvision", "stuck in schedule"),
    ]:
        assert status["phase"] == "Inconclusive"
        assert complaints(status) == ["NotProvisioned", "ThresholdNotChecked", cause]
        assert evidence in finding(status, cause)["message"]
    assert (slow["phase"], "SlowProvision" in codes(slow, "Info")) == ("Passed", True)


@pytest.mark.slow
def test_a_failover_that_a_webhook_keeps_on_one_node_does_not_pass(cluster, storage):
    pinned = {"/spec/affinity": {}, "/spec/nodeSelector": {"kubernetes.io/hostname": "node-1"}}
    with admitting(cluster, storage.namespace, lambda _: pinned):
        status = cluster.verdict(storage.probe("lab", placement="Failover"))

    assert (status["phase"], status["results"]["iterations"]) == ("Inconclusive", [])
    assert "pinned to node-2" in finding(status, "PodMisplaced")["message"]


@pytest.mark.slow
def test_the_probe_runs_and_writes_where_admission_assigns_the_ids(cluster, storage):
    spec = {"io": {"writes": 100}, "thresholds": {"fsyncP99": "10s"}}
    with assigning_ids(cluster, storage.namespace):
        default, chosen = storage.probe("lab", **spec), storage.probe("lab", fsGroup=2000)
        default, chosen = cluster.verdict(default), cluster.verdict(chosen)

    assert (default["phase"], complaints(default)) == ("Passed", [])
    assert 0 < default["results"]["io"]["p50Ms"] <= default["results"]["io"]["p99Ms"]
    assert "security context constraint" in finding(chosen, "RequestRefused")["message"]


@pytest.mark.slow
def test_a_pod_that_is_failed_at_the_volume_limit_is_an_attach_limit(cluster, storage):
    """The test stands in for a kubelet of 1.35 or later, by writing the status that it would."""
    probe = storage.probe(storage.storage_class(attachLimit="0"))
    storage.await_step(probe, "no free slot")
    pod = cluster.await_object_of(probe, "Pod", bool)
    failed = {"phase": "Failed", "reason": "VolumeAttachmentLimitExceeded", "message": "Full."}

    cluster.api.patch(pod, {"status": failed}, "status")

    status = cluster.verdict(probe)
    assert (status["phase"], codes(status, "Error")) == ("Failed", ["AttachLimit"])
    assert "The kubelet failed the pod" in finding(status, "AttachLimit")["message"]
