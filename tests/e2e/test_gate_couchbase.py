"""The failure that the gate exists to prevent, and its cure, against the Couchbase stand-in."""

import json

import pytest

from seatrial.kube.objects import condition_of, dig, is_deleting, label_of, name_of
from seatrial_lab.api import named
from seatrial_lab.fixtures.couchbase import GRANT_FLAGS
from seatrial_lab.fixtures.couchbase_members import KNOBS
from tests.support.cluster import codes
from tests.support.gate_steps import edit, times_created
from tests.support.gates import config_names, config_step, gate, manifest, summary_says, version_of

GROUP = "lab.seatrial.dev/group"


@pytest.fixture(autouse=True)
def _granted(cluster, namespace):
    cluster.grant(namespace, *(flag.removeprefix("--resource=") for flag in GRANT_FLAGS))


class Room:
    """The nodes that this test's pods may use: none at first."""

    def __init__(self, cluster, namespace):
        self.api, self.selector = cluster.api, {f"{namespace}.test/room": "yes"}

    def add(self, node):
        self.api.patch(named("Node", node), {"metadata": {"labels": self.selector}})

    def clear(self):
        for node in ("node-1", "node-2"):
            labels = dict.fromkeys(self.selector)
            self.api.patch(named("Node", node), {"metadata": {"labels": labels}})


@pytest.fixture
def room(cluster, namespace):
    room = Room(cluster, namespace)
    yield room
    room.clear()


def couchbase(kind, name, spec, **knobs):
    obj = manifest("couchbase.com/v2", f"Couchbase{kind}", name, spec=spec)
    obj["metadata"]["labels"] = {"cluster": name}
    obj["metadata"]["annotations"] = {f"{KNOBS}/{key}": value for key, value in knobs.items()}
    return obj


def couchbase_cluster(name, nodes, size=1, **knobs):
    managed = {"managed": True, "selector": {"matchLabels": {"cluster": name}}}
    server = {
        "name": "data",
        "size": size,
        "services": ["data"],
        "resources": {"requests": {"cpu": "20m", "memory": "32Mi"}},
        "pod": {"spec": {"nodeSelector": nodes}},
    }
    spec = {"servers": [server], "security": {"rbac": managed}, "backup": managed}
    return couchbase("Cluster", name, {**spec, "buckets": managed}, **knobs)


def with_disks(obj):
    disk = {"metadata": {"name": "disk"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}
    obj["spec"]["volumeClaimTemplates"] = [disk]
    obj["spec"]["servers"][0]["volumeMounts"] = {"default": "disk"}
    return obj


def is_available(obj):
    return condition_of(obj, "Available").get("status") == "True"


def step(kind, spec=None, **knobs):
    return {"name": kind.lower(), "resource": couchbase(kind, "gated", spec or {}, **knobs)}


def noted(cluster, namespace, operation):
    notes = (each for each in cluster.lab.notes("couchbase") if each["namespace"] == namespace)
    return [each["name"] for each in notes if each["operation"] == operation]


def ever_unschedulable(cluster, namespace, since):
    """The Couchbase clusters of which a pod was, at any version after that one."""
    params = {"watch": "true", "resourceVersion": since, "timeoutSeconds": 1}
    stream = cluster.api.request("GET", f"/api/v1/namespaces/{namespace}/pods", params=params)
    pods = (json.loads(line)["object"] for line in stream.iter_lines())
    marked = (p for p in pods if condition_of(p, "PodScheduled").get("reason") == "Unschedulable")
    return {label_of(each, "couchbase_cluster") for each in marked} - {None}


@pytest.mark.real_nodes  # A simulated node comes so soon that the pods never wait for it.
def test_applied_directly_it_fails_and_behind_a_gate_it_comes_up(cluster, namespace):
    cluster.await_none("Node", labelSelector=f"{GROUP}=database")
    pods = cluster.api.request("GET", f"/api/v1/namespaces/{namespace}/pods").json()
    direct, gated = (
        couchbase_cluster(name, {GROUP: "database"}, 2, podTimeout="0s", giveUp="true")
        for name in ("direct", "gated")
    )
    direct["metadata"]["namespace"] = namespace
    binding = {"subjects": [{"name": "gated"}], "roleRef": {"name": "gated"}}
    steps = [step("Bucket"), step("BackupRestore", delay="500ms"), step("User"), step("Group")]
    steps.append(step("RoleBinding", binding))

    cluster.api.wait(cluster.create(direct), lambda each: condition_of(each, "Error"))
    obj = cluster.create(gate(namespace, gated, bootstrap=steps))
    status = cluster.verdict(obj)

    assert (status["phase"], codes(status)) == ("Ready", [])
    inner = cluster.api.get("CouchbaseCluster", "gated", namespace)["status"]
    assert (inner["users"], len(inner["members"]["ready"])) == (["gated"], 2)
    assert noted(cluster, namespace, "restore") == ["gated"]
    cluster.await_gone(named("CouchbaseBackupRestore", "gated", namespace))
    assert ever_unschedulable(cluster, namespace, pods["metadata"]["resourceVersion"]) == {"direct"}
    # The node that it lacked has long been there.
    failed = cluster.api.get("CouchbaseCluster", "direct", namespace)
    assert "unschedulable" in condition_of(failed, "Error")["message"]
    cluster.delete(obj)
    cluster.api.delete(named("CouchbaseCluster", "gated", namespace))
    for pod in cluster.api.items("Pod", namespace):
        cluster.api.delete(pod)
    cluster.await_none("Node", labelSelector=f"{GROUP}=database")


def test_a_healthy_status_over_a_pending_pod_is_not_ready(cluster, namespace, room):
    template = couchbase_cluster("gated", room.selector, hidePending="true")
    obj = cluster.create(gate(namespace, template, capacity={"reserve": "None"}))

    def doubts_its_pods(latest):
        assert latest["status"].get("phase") != "Ready"
        return "pod" in (dig(latest, "status", "database", "message") or "")

    cluster.api.wait(obj, doubts_its_pods, 60)
    claimed = cluster.api.get("CouchbaseCluster", "gated", namespace)
    planned = cluster.seatrial("plan", "-f-", "-ojson", stdin=json.dumps(claimed))
    assert json.loads(planned.stdout)["readiness"]["state"] == "Ready"
    assert cluster.api.get(obj["kind"], "gate", namespace)["status"]["phase"] == "Creating"

    room.add("node-1")
    assert cluster.verdict(obj)["phase"] == "Ready"


def test_a_restore_that_someone_deletes_is_neither_a_success_nor_run_again(cluster, namespace):
    template = couchbase_cluster("gated", {GROUP: "workers"})
    steps = [step("BackupRestore", delay="1h")]
    obj = cluster.create(gate(namespace, template, capacity={"reserve": "None"}, bootstrap=steps))
    restore = named("CouchbaseBackupRestore", "gated", namespace)

    cluster.api.delete(cluster.api.wait(restore, lambda each: dig(each, "status", "running")))

    cluster.stalled(obj, "OutcomeUnknown")
    assert noted(cluster, namespace, "restore") == ["gated"]
    assert list(map(name_of, cluster.api.items(restore["kind"], namespace))) == []


def ready_gate(cluster, namespace, template, **spec):
    obj = cluster.create(gate(namespace, template, deletionPolicy="Delete", **spec))
    assert cluster.verdict(obj)["phase"] == "Ready"
    return obj


def rewrite(cluster, obj, /, **spec):
    """A merge patch of the template's spec."""
    edit(cluster, obj, database={"template": {"spec": spec}})


def pod_names(cluster, namespace):
    pods = cluster.api.items("Pod", namespace, labelSelector="couchbase_cluster")
    return [name_of(each) for each in pods if not is_deleting(each)]


def test_a_removed_field_goes_although_the_operator_has_come_to_own_it(cluster, namespace):
    template = couchbase_cluster("gated", {GROUP: "workers"})
    template["spec"]["cluster"] = {"autoFailoverTimeout": "90s", "clusterName": "kept"}
    (server,) = template["spec"]["servers"]
    limited = server | {"resources": server["resources"] | {"limits": {"memory": "1024Mi"}}}
    template["spec"]["servers"] = [limited]
    obj = ready_gate(cluster, namespace, template)
    before = cluster.api.get("CouchbaseCluster", "gated", namespace)["spec"]
    assert before["cluster"]["autoFailoverTimeout"] == "1m30s"
    assert before["servers"][0]["resources"]["limits"] == {"memory": "1Gi"}

    rewrite(cluster, obj, cluster={"autoFailoverTimeout": None}, servers=[server])

    assert cluster.verdict(obj)["phase"] == "Ready"
    after = cluster.api.get("CouchbaseCluster", "gated", namespace)["spec"]
    assert (after["cluster"], after["servers"]) == ({"clusterName": "kept"}, [server])
    assert pod_names(cluster, namespace) == ["gated-0001"]


def test_an_edit_waits_for_capacity_for_the_spare_pod(cluster, namespace, room):
    room.add("node-1")
    template = couchbase_cluster("gated", room.selector)
    template["spec"]["antiAffinity"] = True
    (server,) = template["spec"]["servers"]
    obj, since = ready_gate(cluster, namespace, template), version_of(cluster, namespace)

    rewrite(cluster, obj, servers=[server | {"env": [{"name": "RELEASE", "value": "two"}]}])

    assert summary_says(cluster, obj, "anti-affinity")["phase"] == "WaitingForNodes"
    assert cluster.api.get("CouchbaseCluster", "gated", namespace)["spec"]["servers"] == [server]
    room.add("node-2")
    assert cluster.verdict(obj)["phase"] == "Ready"
    assert pod_names(cluster, namespace) == ["gated-0001"]
    assert ever_unschedulable(cluster, namespace, since) == set()


@pytest.mark.slow
def test_a_hibernated_cluster_is_stopped_and_wakes_on_its_claims(cluster, namespace):
    obj = ready_gate(cluster, namespace, with_disks(couchbase_cluster("gated", {GROUP: "workers"})))

    rewrite(cluster, obj, hibernate=True)

    assert summary_says(cluster, obj, "stopped on purpose")["phase"] == "Degraded"
    cluster.await_none("Pod", namespace, labelSelector="couchbase_cluster")
    rewrite(cluster, obj, hibernate=None)
    assert cluster.verdict(obj)["phase"] == "Ready"
    assert noted(cluster, namespace, "create") == ["gated-0000", "gated-0000"]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_the_teardown_waits_for_a_server_that_is_slow_to_stop_and_names_it(cluster, namespace):
    template = couchbase_cluster("gated", {GROUP: "workers"}, shutdown="30s")
    obj = ready_gate(cluster, namespace, template, teardown=[config_step("nodes")])

    cluster.api.delete(obj)

    summary_says(cluster, obj, "Pod/gated-0000")
    assert config_names(cluster, namespace) == set()
    cluster.await_gone(obj)
    assert times_created(cluster, namespace, "configmaps", "nodes") == 1


def test_the_stand_in_reports_an_unschedulable_pod_and_tries_again(cluster, namespace, room):
    direct = couchbase_cluster("direct", room.selector, podTimeout="2s")
    direct["metadata"]["namespace"] = namespace

    cluster.api.wait(cluster.create(direct), lambda each: condition_of(each, "Error"))

    created, failed, *_ = (n for n in cluster.lab.notes("couchbase") if n["namespace"] == namespace)
    assert failed["at"] - created["at"] > 0.9  # it counts from a timestamp in whole seconds
    room.add("node-1")
    recovered = cluster.api.wait(direct, is_available)
    assert not condition_of(recovered, "Error")


def test_the_stand_in_adds_a_member_with_its_claims_before_it_removes_one(cluster, namespace):
    direct = with_disks(couchbase_cluster("direct", {GROUP: "workers"}))
    direct["metadata"]["namespace"] = namespace
    cluster.api.wait(cluster.create(direct), is_available)

    cluster.api.patch(direct, {"spec": {"image": "couchbase/server:7.6.3"}})

    cluster.api.wait(direct, lambda each: each["status"]["members"]["ready"] == ["direct-0001"])
    notes = (each for each in cluster.lab.notes("couchbase") if each["namespace"] == namespace)
    assert [f"{each['operation']} {each['name']}" for each in notes] == [
        "create direct-0000",
        "create direct-0001",
        "remove direct-0000",
    ]
    cluster.await_gone(named("PersistentVolumeClaim", "direct-0000-default-00", namespace))
    (claim,) = cluster.api.items("PersistentVolumeClaim", namespace)
    assert (name_of(claim), claim["status"]["phase"]) == ("direct-0001-default-00", "Bound")
