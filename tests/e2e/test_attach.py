"""The probe's own pods: what is measured, on every placement and kind of volume."""

import json
from collections import Counter

import pytest

from seatrial.attach.judging.phases import PHASES
from seatrial.kube.objects import is_ready
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from tests.support.attach import Storage, complaints, serial_of
from tests.support.cluster import codes, example, finding, resource

pytestmark = pytest.mark.real_nodes


@pytest.fixture
def storage(cluster, namespace):
    return Storage(cluster, namespace)


def nodes_of(status):
    return [each["node"] for each in status["results"]["iterations"]]


@pytest.mark.parametrize("starts", [3, pytest.param(10, marks=pytest.mark.slow)])
def test_the_example_splits_its_starts_into_phases_that_add_up(cluster, starts):
    written = example("attach")
    written["spec"]["iterations"] = starts
    obj = cluster.create(written)

    status = cluster.verdict(obj)

    assert (status["phase"], complaints(status)) == ("Passed", [])
    assert f"{starts} starts with 3 volumes" in status["summary"]
    results = status["results"]
    assert (results["podReady"]["count"], results["detach"]["count"]) == (starts, starts)
    assert results["provision"]["count"] == 3
    assert [each["number"] for each in results["iterations"]] == list(range(1, starts + 1))
    for each in results["iterations"]:
        assert sorted(each["phasesMs"]) == sorted(PHASES)
        assert sum(each["phasesMs"].values()) == pytest.approx(each["podReadyMs"], abs=0.5)
    (node,) = results["nodes"]
    assert node["kubeletVersion"] == results["kubernetesVersion"]
    assert cluster.objects_of(obj) == []


def test_injected_delays_are_measured_in_their_own_phases(cluster, storage):
    """A busy machine delays the driver's record too, but a bias would be in every start."""
    delays = {"attachDelay": "0s,200ms,1s,200ms,3s", "stageDelay": "0s,1s", "detachDelay": "1s"}
    probe = storage.probe(storage.storage_class(**delays), iterations=4)
    volume = storage.volume_of(probe)

    status = cluster.verdict(probe)

    results = status["results"]
    attaches, stages = (storage.truth_ms(each, volume) for each in ("attach", "stage"))
    starts = {serial_of(each): each for each in results["iterations"]}
    errors = [abs(it["phasesMs"]["attach"] - attaches[serial]) for serial, it in starts.items()]
    assert min(errors) <= 25
    assert max(errors) <= 500
    for serial, each in starts.items():
        assert each["phasesMs"]["mount"] > stages[serial] - 500
        assert each["detachMs"] > 1000
    detaches = storage.truth_ms("detach", volume)
    assert min(detaches) - 500 < results["driverDetach"]["p50Ms"] < max(detaches) + 500
    assert "SlowAttach" in codes(status)


@pytest.mark.slow
def test_a_failover_behind_a_slow_detach_blames_the_driver(cluster, storage):
    storage_class = storage.storage_class(binding="Immediate", detachDelay="5s")
    probe = storage.probe(storage_class, placement="Failover", thresholds={"podReadyP95": "5s"})

    status = cluster.verdict(probe)

    (start,) = status["results"]["iterations"]
    old_node = ({"node-1", "node-2"} - {start["node"]}).pop()
    assert status["phase"] == "Failed"
    assert complaints(status) == ["ThresholdExceeded", "SlowDetach"]
    assert start["phasesMs"]["detachWait"] > 4000
    assert f"attached to {old_node}" in finding(status, "SlowDetach")["message"]
    assert "longest wait was in detachWait" in finding(status, "ThresholdExceeded")["remedy"]
    assert "attachRequired" not in json.dumps(status)


@pytest.mark.slow
def test_a_failover_says_so_when_no_second_node_can_take_the_volume(cluster, storage):
    local = storage.storage_class(topologyKey="kubernetes.io/hostname")

    status = cluster.verdict(storage.probe(local, placement="Failover"))

    assert (status["phase"], codes(status)[0]) == ("Inconclusive", "NoFailoverNode")
    assert "1 node outside the volumes' topology" in status["summary"]


@pytest.mark.slow
def test_pods_fail_over_together_to_and_fro_within_their_topology(cluster, storage):
    zonal = storage.storage_class(topologyKey="lab.seatrial.dev/group")
    spec = {"placement": "Failover", "concurrency": 2, "iterations": 2}

    status = cluster.verdict(storage.probe(zonal, accessMode="ReadWriteOncePod", **spec))

    results = status["results"]
    assert (status["phase"], complaints(status)) == ("Passed", [])
    assert [each["number"] for each in results["iterations"]] == [1, 1, 2, 2]
    assert (results["provision"]["count"], results["detach"]["count"]) == (2, 4)
    assert set(nodes_of(status)) == {"node-1", "node-2"}


@pytest.mark.slow
def test_every_node_is_visited_with_new_volumes_where_the_old_cannot_go(cluster, storage):
    local = {"topologyKey": "kubernetes.io/hostname"}
    steered = storage.probe(storage.storage_class(**local), placement="EveryNode")
    fixed = storage.probe(
        storage.storage_class(binding="Immediate", **local), placement="EveryNode", iterations=2
    )
    nowhere = storage.probe("lab", placement="EveryNode", pods={"nodeSelector": {"no": "node"}})

    status = cluster.verdict(steered)
    assert (status["phase"], nodes_of(status)) == ("Passed", ["node-1", "node-2"])
    assert status["results"]["provision"]["count"] == 2

    status = cluster.verdict(fixed)
    assert (status["phase"], nodes_of(status)) == ("Passed", ["node-1", "node-1"])
    assert "node-2 is outside the volumes' topology" in finding(status, "NodesSkipped")["message"]

    status = cluster.verdict(nowhere)
    assert (status["phase"], codes(status)[0]) == ("Inconclusive", "NoEligibleNode")


@pytest.mark.slow
def test_block_volumes_are_read_back(cluster, storage):
    sound = storage.probe("lab", volumeMode="Block", iterations=2, io={"writes": 500})
    lossy = storage.probe(storage.storage_class(loseData="true"), volumeMode="Block")

    status = cluster.verdict(sound)
    assert (status["phase"], complaints(status)) == ("Passed", [])
    assert sorted(status["results"]["phases"]) == sorted(PHASES)
    assert status["results"]["io"]["podP50"]["count"] == 2
    assert complaints(cluster.verdict(lossy)) == ["DataLost"]


@pytest.mark.slow
def test_a_driver_that_needs_no_attach_has_no_such_phases(cluster, storage):
    storage_class = storage.storage_class(storage.driver(attaches=False))

    status = cluster.verdict(storage.probe(storage_class, accessMode="ReadWriteMany"))

    assert (status["phase"], complaints(status)) == ("Passed", [])
    assert "NoAttachRequired" in codes(status)
    assert sorted(status["results"]["phases"]) == ["mount", "schedule", "start"]
    assert "detach" not in status["results"]


@pytest.mark.slow
def test_a_long_attach_costs_no_more_requests_than_a_short_one(cluster, storage):
    def cost(delay):
        storage_class = storage.storage_class(attachDelay=f"0s,{delay}")
        for _ in range(3):  # a sample that is taken again is more work
            before = len(cluster.requests())
            results = cluster.verdict(storage.probe(storage_class))["results"]
            if not results["retaken"]:
                return cluster.requests()[before:], results["apiRequests"]
        raise AssertionError("the machine is too busy")

    def is_upkeep(request):
        """Whatever the probe does, a watch is renewed every 70 s or more, and one that is shared
        begins with a list unless it is still open from an earlier run."""
        is_shared = "namespace" not in request.get("objectRef", {})
        return request["verb"] == "watch" or (request["verb"] == "list" and is_shared)

    def query(request):
        return request["verb"], request["requestURI"].partition("&resourceVersion=")[0]

    (short, reported), (long, _) = cost("1s"), cost("30s")

    assert sum(not is_upkeep(it) for it in long) <= sum(not is_upkeep(it) for it in short)
    assert max(Counter(map(query, filter(is_upkeep, long))).values()) <= 2
    as_runner = [
        it for it in short if it.get("objectRef", {}).get("namespace") == storage.namespace
    ]
    assert sum(it["verb"] == "watch" for it in as_runner) < reported < len(short)


def test_a_cordoned_node_is_not_held_against_storage(cluster, storage):
    obj = storage.probe("lab", iterations=50)
    node = named("Node", cluster.await_object_of(obj, "Pod", is_ready)["spec"]["nodeName"])

    cluster.api.patch(node, {"spec": {"unschedulable": True}})
    try:
        status = cluster.verdict(obj)
    finally:
        cluster.api.patch(node, {"spec": {"unschedulable": False}})

    assert (status["phase"], codes(status)[0]) == ("Inconclusive", "NodeUnavailable")


def test_a_deletion_leaves_nothing(cluster, storage):
    probe = storage.probe(storage.storage_class(detachDelay="2s"), iterations=50)
    volume = storage.volume_of(probe)
    cluster.await_object_of(probe, "Pod", is_ready)

    cluster.delete(probe)

    assert storage.leftovers(probe, [volume]) == []


@pytest.mark.slow
def test_a_timeout_in_mid_attach_leaves_nothing(cluster, storage):
    probe = storage.probe(storage.storage_class(attachDelay="1m"), timeout="15s")
    volume = storage.volume_of(probe)

    status = cluster.verdict(probe)

    assert (status["phase"], codes(status)[0]) == ("Inconclusive", "TimedOut")
    assert "was in the phase" in status["summary"]
    assert storage.leftovers(probe, [volume]) == []


@pytest.mark.slow
def test_a_killed_operator_leaves_nothing(cluster, storage):
    probe = storage.probe("lab", iterations=3)
    volume = storage.volume_of(probe)
    cluster.await_object_of(probe, "Pod", is_ready)

    for pod in cluster.api.items("Pod", OPERATOR_NAMESPACE):
        cluster.delete(pod, gracePeriodSeconds=0)

    status = cluster.verdict(probe)
    assert (status["phase"], status["run"]["attempt"]) == ("Passed", 2)
    assert storage.leftovers(probe, [volume]) == []


@pytest.mark.slow
def test_what_the_driver_will_not_release_is_reported_by_name(cluster, storage):
    quick = {"sampleTimeout": "25s", "thresholds": {"podReadyP95": "25s"}}
    probe = storage.probe(storage.storage_class(detachError="the disk is busy"), **quick)
    volume = storage.volume_of(probe)

    status = cluster.verdict(probe)

    (held,) = [it for it in cluster.api.items("VolumeAttachment") if volume in str(it["spec"])]
    cluster.api.patch(held, {"metadata": {"finalizers": None}})
    assert status["phase"] == "Failed"
    assert "the disk is busy" in finding(status, "SlowDetach")["message"]
    left = f"VolumeAttachment/{held['metadata']['name']}, PersistentVolume/{volume}"
    assert left in finding(status, "CleanupIncomplete")["message"]


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"volumes": 64, "concurrency": 8}, "volumes times concurrency must be at most 500"),
        ({"iterations": 1000, "concurrency": 11}, "iterations times concurrency must be at most"),
        ({"volumeMode": "Block", "files": 5}, "a block volume has no files"),
        ({"observe": {}, "placement": "Failover"}, "creates no pods"),
        (
            {"observe": {}, "thresholds": {"detachP95": "1s"}},
            "cannot be used with thresholds.detachP95",
        ),
        ({"thresholds": {"fsyncP99": "10ms"}}, "needs spec.io"),
        ({"observe": {"window": "2h"}}, "spec.observe.window: Invalid value"),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_fields_that_contradict_each_other_are_refused(cluster, spec, complaint):
    result = cluster.kubectl_apply(resource("AttachLatencyProbe", "bad", "seatrial", **spec))

    assert result.returncode == 1
    assert complaint in result.stderr
