"""A gate's steps, its database's health, and its deletion."""

import json

import pytest

from seatrial.cli.rights import Grant, grant_objects
from seatrial.kube.objects import is_deleting, is_ready, uid_of
from seatrial.model.base import OPERATOR_NAMESPACE, OWNER_LABEL, RERUN_ANNOTATION
from seatrial_lab.api import named
from seatrial_lab.waiting import wait_for
from tests.support.cluster import codes, finding, holds
from tests.support.gates import (
    await_phase,
    config_names,
    config_step,
    gate,
    is_unschedulable,
    job_step,
    pod_spec,
    podless_gate,
    renamed,
    rerun,
    stateful_set,
    summary_says,
    with_claims,
)

DONE = "'done' in data"


def await_step(cluster, obj, name):
    """The step's ConfigMap, once the gate has stored its UID."""
    config = cluster.api.wait(named("ConfigMap", name, obj["metadata"]["namespace"]), bool)
    cluster.api.wait(obj, lambda each: uid_of(config) in str(each["status"].get("steps")))
    return config


@pytest.mark.real_nodes
def test_a_failed_step_runs_again_only_when_asked(cluster, namespace):
    steps = [job_step("restore", "exit ${CODE:-1}"), config_step("address")]
    (main,) = steps[0]["resource"]["spec"]["template"]["spec"]["containers"]
    main["envFrom"] = [{"configMapRef": {"name": "cure", "optional": True}}]
    obj = cluster.create(podless_gate(namespace, bootstrap=steps))
    assert codes(cluster.verdict(obj)) == ["StepFailed"]
    first = cluster.api.get("Job", "restore", namespace)

    cluster.api.patch(obj, {"spec": {"capacity": {"timeout": "1h"}}})

    assert codes(cluster.verdict(obj)) == ["StepFailed"]
    assert uid_of(cluster.api.get("Job", "restore", namespace)) == uid_of(first)
    assert config_names(cluster, namespace) == {"db"}

    cluster.create(named("ConfigMap", "cure", namespace) | {"data": {"CODE": "0"}})
    cluster.api.patch(obj, {"metadata": {"annotations": {RERUN_ANNOTATION: "1"}}})

    assert cluster.seatrial("wait", "gdc/gate", "-n", namespace).returncode == 0
    assert codes(cluster.verdict(obj)) == []
    assert uid_of(cluster.api.get("Job", "restore", namespace)) != uid_of(first)
    assert config_names(cluster, namespace) == {"db", "cure", "address"}


def test_a_step_that_vanishes_has_an_unknown_outcome_unless_it_was_done(cluster, namespace):
    obj = cluster.create(podless_gate(namespace, bootstrap=[config_step("one", readyWhen=DONE)]))

    cluster.api.delete(await_step(cluster, obj, "one"))

    assert cluster.stalled(obj, "OutcomeUnknown")["steps"][0]["state"] == "Unknown"
    assert config_names(cluster, namespace) == {"db"}

    rerun(cluster, obj, "1")
    second = await_step(cluster, obj, "one")
    cluster.api.patch(second, {"data": {"done": ""}})
    cluster.api.delete(second)

    assert cluster.verdict(obj)["phase"] == "Ready"
    rerun(cluster, obj, "2")
    assert config_names(cluster, namespace) == {"db"}


def test_a_step_that_timed_out_but_then_finished_is_not_repeated(cluster, namespace):
    step = config_step("one", readyWhen=DONE, timeout="1s")
    obj = cluster.create(podless_gate(namespace, bootstrap=[step]))
    cluster.stalled(obj, "StepTimeout")

    late = cluster.api.patch(named("ConfigMap", "one", namespace), {"data": {"done": ""}})
    rerun(cluster, obj, "1")

    status = cluster.verdict(obj)
    assert (status["phase"], status["steps"][0]["resource"]["uid"]) == ("Ready", uid_of(late))


def test_a_step_that_timed_out_and_then_vanished_is_not_repeated_unasked(cluster, namespace):
    step = config_step("one", readyWhen=DONE, timeout="1s")
    obj = cluster.create(podless_gate(namespace, bootstrap=[step]))
    cluster.stalled(obj, "StepTimeout")
    cluster.delete(named("ConfigMap", "one", namespace))

    rerun(cluster, obj, "1")

    assert codes(cluster.verdict(obj)) == ["OutcomeUnknown"]
    assert config_names(cluster, namespace) == {"db"}
    rerun(cluster, obj, "2")
    await_step(cluster, obj, "one")


@pytest.mark.parametrize(
    ("names", "timeout"),
    [
        pytest.param([], "1h", marks=pytest.mark.slow),
        (["two"], "1h"),
        pytest.param(["two", "one"], "1h", marks=pytest.mark.slow),
        pytest.param(["two"], "1s", marks=pytest.mark.slow),
    ],
    ids=["removed", "renamed", "preceded", "renamed after its timeout"],
)
def test_a_step_at_work_is_waited_for_whatever_the_edit(cluster, namespace, names, timeout):
    steps = {"one": config_step("one", readyWhen=DONE, timeout=timeout), "two": config_step("two")}
    obj = cluster.create(podless_gate(namespace, bootstrap=[steps["one"]]))
    first = await_step(cluster, obj, "one")
    if timeout == "1s":
        cluster.stalled(obj, "StepTimeout")

    cluster.api.patch(obj, {"spec": {"bootstrap": [steps[each] for each in names]}})

    status = cluster.api.wait(obj, lambda each: each["status"]["observedGeneration"] == 2)["status"]
    assert status["phase"] == "Bootstrapping"
    assert "waiting for ConfigMap/one" in status["summary"]
    assert config_names(cluster, namespace) == {"db", "one"}
    cluster.api.patch(first, {"data": {"done": ""}})
    assert cluster.verdict(obj)["phase"] == "Ready"
    assert config_names(cluster, namespace) == {"db", "one", *names}


def test_each_intent_is_stored_before_its_object_is_created(cluster, namespace):
    """All kinds share the lab's one etcd, so their resource versions can be compared."""

    def version(each):
        return int(each["metadata"]["resourceVersion"])

    obj = cluster.create(podless_gate(namespace, bootstrap=[config_step("one")]))
    await_phase(cluster, obj, "Ready")

    path = f"/apis/{obj['apiVersion']}/namespaces/{namespace}/gateddatabaseclusters"
    params = {"watch": "true", "resourceVersion": version(obj), "timeoutSeconds": 1}
    lines = cluster.api.request("GET", path, params=params).iter_lines()
    history = [json.loads(line)["object"] for line in lines]
    for field, name in (("database", "db"), ("steps", "one")):
        intent = next(each for each in history if each["status"].get(field))
        assert version(intent) < version(cluster.api.get("ConfigMap", name, namespace))


def test_health_is_followed_a_deleted_database_stays_so(cluster, namespace):
    obj = cluster.create(podless_gate(namespace))
    database = named("ConfigMap", "db", namespace)
    await_phase(cluster, obj, "Ready")

    cluster.api.patch(database, {"data": {"state": "down"}})
    assert codes(await_phase(cluster, obj, "Degraded")) == ["DatabaseDegraded"]
    cluster.api.patch(database, {"data": {"state": "up"}})
    await_phase(cluster, obj, "Ready")

    cluster.api.delete(database)
    cluster.stalled(obj, "DatabaseDeleted")
    rerun(cluster, obj, "1")
    assert cluster.verdict(obj)["phase"] == "Failed"
    assert config_names(cluster, namespace) == set()


@pytest.mark.slow
def test_a_rollout_is_reconciling_until_its_time_is_up(cluster, namespace):
    obj = cluster.create(gate(namespace))
    await_phase(cluster, obj, "Ready")
    stuck = {"spec": {"template": {"spec": {"nodeSelector": {"no-such": "node"}}}}}

    cluster.api.patch(named("StatefulSet", "db", namespace), stuck)

    updating = cluster.api.wait(obj, lambda each: "0 of 1" in each["status"]["summary"])
    assert (updating["status"]["phase"], holds(updating, "Reconciling")) == ("Updating", True)
    cluster.api.patch(obj, {"spec": {"database": {"timeout": "5s"}}})
    assert codes(await_phase(cluster, obj, "Degraded"), "Error") == ["DatabaseDegraded"]


def test_a_database_that_was_there_before_is_never_touched(cluster, namespace):
    theirs = cluster.create({**named("ConfigMap", "db", namespace), "data": {"state": "up"}})
    obj = cluster.create(podless_gate(namespace, deletionPolicy="Delete"))

    cluster.stalled(obj, "AlreadyExists")
    cluster.delete(obj)

    assert cluster.api.get("ConfigMap", "db", namespace) == theirs


def test_retain_is_the_default_and_survives_foreground_deletion(cluster, namespace):
    obj = cluster.create(gate(namespace, bootstrap=[config_step("address")]))
    await_phase(cluster, obj, "Ready")

    cluster.delete(obj, propagationPolicy="Foreground")

    for kind, name in (("StatefulSet", "db"), ("ConfigMap", "address")):
        metadata = cluster.api.get(kind, name, namespace)["metadata"]
        assert not metadata.keys() & {"ownerReferences", "deletionTimestamp"}
    assert is_ready(cluster.api.get("Pod", "db-0", namespace))


@pytest.mark.real_nodes
def test_delete_removes_all_but_the_claims_which_it_names(cluster, namespace):
    template = with_claims(stateful_set())
    written = gate(namespace, template, bootstrap=[config_step("a")], deletionPolicy="Delete")
    obj = cluster.create(written)
    await_phase(cluster, obj, "Ready")

    cluster.delete(obj)

    assert (cluster.objects_of(obj), cluster.api.items("Pod", namespace)) == ([], [])
    assert config_names(cluster, namespace) == set()
    assert cluster.await_event(obj, "ClaimsLeft")["message"].endswith("1 claim: data-db-0")
    left = cluster.api.get("PersistentVolumeClaim", "data-db-0", namespace)
    assert not is_deleting(left)
    cluster.delete(left)
    cluster.await_none("VolumeAttachment")


def test_a_deletion_that_lacks_its_grant_says_so_and_obeys_a_change_to_retain(cluster, namespace):
    obj = cluster.create(podless_gate(namespace, deletionPolicy="Delete"))
    await_phase(cluster, obj, "Ready")
    cluster.delete(grant_objects(Grant(namespace))[-1][1])

    cluster.api.delete(obj)

    status = cluster.stalled(obj, "MissingGrant")
    assert status["phase"] == "Deleting"
    assert f"seatrial grant {namespace}" in finding(status, "MissingGrant")["remedy"]
    cluster.api.patch(obj, {"spec": {"deletionPolicy": "Retain"}})
    cluster.await_gone(obj)
    assert config_names(cluster, namespace) == {"db"}


@pytest.mark.slow
def test_a_terminating_namespace_releases_the_gate(cluster, namespace):
    obj = cluster.create(podless_gate(namespace, deletionPolicy="Delete"))
    await_phase(cluster, obj, "Ready")

    cluster.delete(named("Namespace", namespace))

    events = cluster.api.items("Event", OPERATOR_NAMESPACE, fieldSelector="reason=TeardownSkipped")
    (message,) = [each["message"] for each in events if namespace in each["message"]]
    assert "ConfigMap/db" in message


@pytest.mark.slow
@pytest.mark.real_nodes
def test_deleting_the_crd_means_retain(cluster, namespace):
    obj = cluster.create(podless_gate(namespace, deletionPolicy="Delete"))
    await_phase(cluster, obj, "Ready")
    name = "gateddatabaseclusters.seatrial.dev"
    crd = cluster.api.get("CustomResourceDefinition", name)

    metadata = {"name": name, "labels": crd["metadata"]["labels"]}

    try:
        cluster.api.patch(crd, {"metadata": {"labels": {"seatrial.dev/keep": None}}})
        cluster.delete(crd)
    finally:
        cluster.api.create({"kind": crd["kind"], "metadata": metadata, "spec": crd["spec"]})
        cluster.restart_operator()

    assert config_names(cluster, namespace) == {"db"}


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_restart_disturbs_neither_a_ready_gate_nor_a_waiting_one(cluster, namespace):
    ready = cluster.create(podless_gate(namespace, bootstrap=[config_step("one")]))
    written = gate(namespace, stateful_set(nodeSelector={"no-such": "node"}))
    written["metadata"]["name"] = "waiting"
    waiting = cluster.create(written)
    before, placeholder = cluster.verdict(ready), cluster.await_object_of(waiting, "Pod")

    cluster.restart_operator()

    rerun(cluster, ready, "1")
    rerun(cluster, waiting, "1")
    assert cluster.verdict(ready) == {**before, "trigger": "1"}
    assert list(map(uid_of, cluster.api.items("Pod", namespace))) == [uid_of(placeholder)]


def await_watches(cluster, namespace, plural, wanted):
    def are_open():
        about = (e for e in cluster.audit.replies() if f"{namespace}/{plural}?" in e["requestURI"])
        stages = [each["stage"] for each in about if each["verb"] == "watch"]
        return stages.count("ResponseStarted") - stages.count("ResponseComplete") == wanted

    wait_for(f"{wanted} watches of {plural}", are_open)


def test_the_pods_of_a_stateful_set_are_watched_only_until_it_is_ready(cluster, namespace):
    def select_nodes(pool):
        template = {"spec": {"nodeSelector": {"pool": pool}}}
        cluster.api.patch(named("StatefulSet", "db", namespace), {"spec": {"template": template}})

    await_phase(cluster, cluster.create(gate(namespace, deletionPolicy="Delete")), "Ready")
    await_watches(cluster, namespace, "pods", 0)

    select_nodes("none")
    await_watches(cluster, namespace, "pods", 1)

    select_nodes(None)
    cluster.api.delete(named("Pod", "db-0", namespace))
    await_watches(cluster, namespace, "pods", 0)


def await_one_watch(cluster, namespace, gates, phase):
    for each in gates:  # a new pass, for any that was ahead of the shared watch
        cluster.api.patch(each, {"spec": {"capacity": {"patience": "1m"}}})
        await_phase(cluster, each, phase)
    await_watches(cluster, namespace, "configmaps", 1)


def test_ready_gates_share_a_watch_that_no_label_can_blind(cluster, namespace):
    gates = {name: cluster.create(renamed(podless_gate(namespace), name)) for name in "abc"}
    for each in gates.values():
        await_phase(cluster, each, "Ready")
    await_one_watch(cluster, namespace, gates.values(), "Ready")

    for name, label in {"b": None, "c": "another"}.items():
        relabelled = {"metadata": {"labels": {OWNER_LABEL: label}}}
        cluster.api.patch(named("ConfigMap", name, namespace), relabelled)
    await_watches(cluster, namespace, "configmaps", 2)

    for name, each in gates.items():
        cluster.api.patch(named("ConfigMap", name, namespace), {"data": {"state": "down"}})
        assert codes(await_phase(cluster, each, "Degraded")) == ["DatabaseDegraded"]


def test_starting_databases_share_that_watch_too(cluster, namespace):
    written = podless_gate(namespace)
    written["spec"]["database"]["template"]["data"]["state"] = "down"
    gates = {name: cluster.create(renamed(written, name)) for name in "abc"}
    for each in gates.values():
        summary_says(cluster, each, "is not ready")
    await_one_watch(cluster, namespace, gates.values(), "Creating")

    unlabelled = {"metadata": {"labels": {OWNER_LABEL: None}}}
    cluster.api.patch(named("ConfigMap", "b", namespace), unlabelled)
    await_watches(cluster, namespace, "configmaps", 2)

    for name, each in gates.items():
        cluster.api.patch(named("ConfigMap", name, namespace), {"data": {"state": "up"}})
        await_phase(cluster, each, "Ready")


def test_starting_stateful_sets_share_a_watch_of_their_pods(cluster, namespace):
    written = gate(namespace, stateful_set(nodeSelector={"no-such": "node"}))
    written["spec"]["capacity"] = {"reserve": "None"}
    gates = {name: cluster.create(renamed(written, name)) for name in "abc"}

    for name, each in gates.items():
        status = cluster.api.wait(each, lambda it: "CapacityLost" in str(it["status"]))["status"]
        assert [it["subject"] for it in status["findings"]] == [f"Pod/{name}-0"]
    await_watches(cluster, namespace, "pods", 1)


def test_a_timeout_blames_no_pod_that_only_has_the_databases_labels(cluster, namespace):
    stranger = named("Pod", "backup", namespace)
    stranger["metadata"]["labels"] = {"app": "db"}
    stranger = cluster.create({**stranger, "spec": pod_spec(nodeSelector={"no-such": "node"})})
    cluster.api.wait(stranger, is_unschedulable)
    gated = stateful_set(schedulingGates=[{"name": "example.com/hold"}])
    written = gate(namespace, gated, database={"timeout": "3s"}, capacity={"reserve": "None"})

    status = cluster.verdict(cluster.create(written))

    assert "cannot be scheduled" not in finding(status, "DatabaseTimeout")["message"]
