"""Required trials, provision and teardown steps, the ttl, companions, edits and adoption."""

import pytest

from seatrial.kube.objects import dig, is_deleting, label_of, name_of, uid_of
from seatrial.model.base import OWNER_LABEL
from seatrial_lab.api import named
from tests.support.cluster import codes, finding, holds, resource
from tests.support.gates import (
    await_phase,
    config_names,
    config_step,
    follow_remedy,
    gate,
    history,
    job_step,
    manifest,
    old_claim,
    podless_gate,
    renamed,
    rerun,
    stateful_set,
    summary_says,
    version_of,
    with_claims,
)

DONE = "'done' in data"


def config(cluster, namespace, name="db"):
    return cluster.api.get("ConfigMap", name, namespace)


def edit_database(cluster, obj, **fields):
    cluster.api.patch(obj, {"spec": {"database": fields}})


def probe(cluster, namespace, **spec):
    spec = {"iterations": 1, "spread": "0s", **spec}
    return cluster.create(resource("AttachLatencyProbe", "disks", namespace, **spec))


@pytest.mark.slow
@pytest.mark.real_nodes
def test_nothing_is_created_until_the_required_trial_has_passed(cluster, namespace):
    required = {"kind": "AttachLatencyProbe", "name": "disks"}
    steps = [config_step("nodes")]
    obj = cluster.create(podless_gate(namespace, requires=[required], provision=steps))
    status = summary_says(cluster, obj, "AttachLatencyProbe/disks does not exist.")
    assert status["phase"] == "WaitingForTrials"

    trial = probe(cluster, namespace, thresholds={"podReadyP95": "1ms"})
    assert "has not passed" in cluster.stalled(obj, "TrialFailed", 120)["summary"]
    assert config_names(cluster, namespace) == set()

    cluster.api.patch(trial, {"spec": {"thresholds": {"podReadyP95": "5m"}}})
    assert cluster.verdict(obj)["phase"] == "Ready"
    assert holds(cluster.api.wait(trial, bool), "Ready")

    late = renamed(podless_gate(namespace, requires=[{**required, "maxAge": "1s"}]), "late")
    cluster.api.wait(trial, lambda each: each["status"]["run"].get("finishedAt"))
    hold = config_step("hold", readyWhen=DONE, timeout="2s")  # by which time it is too old
    cluster.stalled(
        cluster.create(renamed(podless_gate(namespace, provision=[hold]), "x")), "StepTimeout"
    )
    cluster.stalled(cluster.create(late), "TrialTooOld")


def test_trials_elsewhere_need_their_own_grants(cluster, namespace):
    requires = [
        {"kind": "IngressScaleTest", "name": "edge", "namespace": "seatrial"},
        {"kind": "AttachLatencyProbe", "name": "disks", "namespace": "seatrial"},
        {"kind": "CpuPinningAudit", "name": "cores"},
    ]
    obj = cluster.create(podless_gate(namespace, requires=requires))

    command = follow_remedy(cluster, cluster.stalled(obj, "MissingGrant"), "MissingGrant")

    assert command == f"grant {namespace} --read-audits --read-trials seatrial"
    status = summary_says(cluster, obj, "0 of 3 required trials passed")
    assert codes(status) == ["TrialPending"] * 3


@pytest.mark.parametrize("kind", ["AttachLatencyProbe", "IngressScaleTest"])
def test_a_trial_in_the_gates_namespace_needs_only_the_plain_grant(cluster, namespace, kind):
    obj = cluster.create(podless_gate(namespace, requires=[{"kind": kind, "name": "first"}]))

    status = summary_says(cluster, obj, f"{kind}/first does not exist.")

    assert codes(status) == ["TrialPending"]


def test_things_are_made_in_order_and_taken_down_in_reverse(cluster, namespace):
    since = version_of(cluster, namespace)
    written = podless_gate(
        namespace,
        provision=[config_step("nodes", readyWhen=DONE)],
        bootstrap=[config_step("user")],
        teardown=[job_step("remove-nodes", "true"), config_step("receipt")],
        deletionPolicy="Delete",
    )
    written["spec"]["database"]["companions"] = [manifest("v1", "ConfigMap", "settings")]
    obj = cluster.create(written)
    assert summary_says(cluster, obj, "waiting for ConfigMap/nodes")["phase"] == "Provisioning"
    cluster.api.patch(config(cluster, namespace, "nodes"), {"data": {"done": ""}})
    cluster.verdict(obj)

    cluster.delete(obj)

    changes = history(cluster, namespace, since, "configmaps")
    made = ["nodes", "settings", "db", "user"]
    assert [(change, name_of(each)) for change, each in changes if change != "MODIFIED"] == [
        *(("ADDED", each) for each in made),
        *(("DELETED", each) for each in reversed(made)),
        ("ADDED", "receipt"),
    ]
    assert cluster.objects_of(obj) == []


def test_teardown_spares_a_claim_even_if_the_gate_made_it(cluster, namespace):
    spec = with_claims(stateful_set())["spec"]["volumeClaimTemplates"][0]["spec"]
    written = podless_gate(namespace, deletionPolicy="Delete")
    written["spec"]["database"]["companions"] = [
        manifest("v1", "PersistentVolumeClaim", "data", spec=spec)
    ]
    assert cluster.seatrial("grant", namespace, "--resource=persistentvolumeclaims").returncode == 0
    obj = cluster.create(written)
    cluster.verdict(obj)

    cluster.delete(obj)

    assert cluster.objects_of(obj) == ["PersistentVolumeClaim/data"]
    assert cluster.await_event(obj, "ClaimsLeft")["message"].endswith("1 claim: data")


def test_teardown_takes_no_nodes_from_a_database_that_was_applied_by_hand(cluster, namespace):
    steps = {"provision": [config_step("nodes", readyWhen=DONE)], "teardown": [config_step("bye")]}
    obj = cluster.create(podless_gate(namespace, deletionPolicy="Delete", **steps))
    summary_says(cluster, obj, "waiting for ConfigMap/nodes")
    cluster.create(named("ConfigMap", "db", namespace))

    cluster.delete(obj)

    assert config_names(cluster, namespace) == {"db", "nodes"}


def test_a_failed_teardown_step_holds_the_gate_until_it_is_retried(cluster, namespace):
    step = config_step("bye", {"bad": ""}, readyWhen="true", failedWhen="'bad' in data")
    obj = cluster.create(podless_gate(namespace, teardown=[step], deletionPolicy="Delete"))
    cluster.verdict(obj)

    cluster.api.delete(obj)

    assert cluster.stalled(obj, "StepFailed")["phase"] == "Deleting"
    step["resource"]["data"] = {"good": ""}
    retry = {"metadata": {"annotations": {"seatrial.dev/rerun": "1"}}, "spec": {"teardown": [step]}}
    cluster.api.patch(obj, retry)
    cluster.await_gone(obj)
    assert config(cluster, namespace, "bye")["data"] == {"good": ""}


def test_no_teardown_runs_for_a_gate_that_made_nothing(cluster, namespace):
    capacity = {"reserve": "None", "nodes": [{"selector": {"matchLabels": {"no-such": "node"}}}]}
    spec = {"capacity": capacity, "teardown": [config_step("bye")], "deletionPolicy": "Delete"}
    obj = cluster.create(podless_gate(namespace, **spec))
    await_phase(cluster, obj, "WaitingForNodes")

    cluster.delete(obj)

    assert config_names(cluster, namespace) == set()


def test_an_expired_gate_stays_and_makes_nothing_again(cluster, namespace):
    spec = {"teardown": [config_step("bye")], "deletionPolicy": "Delete", "ttl": "1h"}
    obj = cluster.create(podless_gate(namespace, bootstrap=[config_step("user")], **spec))
    cluster.verdict(obj)

    cluster.api.patch(obj, {"spec": {"ttl": "5s"}})

    status = await_phase(cluster, obj, "Expired")
    assert status["summary"] == "The ttl of 5s has run out. Everything is torn down."
    cluster.api.delete(config(cluster, namespace, "bye"))
    cluster.api.patch(obj, {"spec": {"ttl": "9h"}})
    rerun(cluster, obj, "1")
    assert cluster.verdict(obj)["phase"] == "Expired"
    assert cluster.seatrial("wait", "gdc/gate", "-n", namespace).returncode == 1
    cluster.delete(obj)
    assert config_names(cluster, namespace) == set()


def test_steps_reach_outside_the_namespace_only_by_a_grant(cluster, namespace):
    priority = manifest("scheduling.k8s.io/v1", "PriorityClass", namespace, value=1)
    address = manifest("v1", "ConfigMap", namespace)
    address["metadata"]["namespace"] = "seatrial"
    steps = [{"name": "a", "resource": priority}, {"name": "b", "resource": address}]
    obj = cluster.create(podless_gate(namespace, provision=steps, deletionPolicy="Delete"))

    command = follow_remedy(cluster, cluster.stalled(obj, "OutsideNamespace"), "OutsideNamespace")

    assert command == (
        f"grant {namespace} --cluster-resource priorityclasses.scheduling.k8s.io"
        " --resource-in seatrial/configmaps"
    )
    assert cluster.verdict(obj)["phase"] == "Ready"

    def made():
        return [cluster.api.get("PriorityClass", namespace), config(cluster, "seatrial", namespace)]

    assert [label_of(each, OWNER_LABEL) for each in made()] == [uid_of(obj)] * 2
    cluster.delete(obj)
    assert made() == [None, None]


def test_an_edit_is_applied_and_spares_what_others_have_set(cluster, namespace):
    written = podless_gate(namespace)
    written["spec"]["database"]["template"]["data"]["old"] = "x"
    obj = cluster.create(written)
    uid = cluster.verdict(obj)["database"]["uid"]
    cluster.api.patch(config(cluster, namespace), {"data": {"theirs": "x"}})

    edit_database(cluster, obj, template={"data": {"old": None, "new": "x"}})

    assert cluster.verdict(obj)["phase"] == "Ready"
    stored = config(cluster, namespace)
    assert (uid_of(stored), set(stored["data"])) == (uid, {"state", "theirs", "new"})


@pytest.mark.recreates("configmaps")
def test_a_running_step_keeps_back_neither_an_edit_nor_a_companion(cluster, namespace):
    written = podless_gate(namespace, bootstrap=[config_step("restore", readyWhen=DONE)])
    written["spec"]["database"]["companions"] = [manifest("v1", "ConfigMap", "settings")]
    obj = cluster.create(written)
    summary_says(cluster, obj, "waiting for ConfigMap/restore")

    edit_database(cluster, obj, template={"data": {"backup": "managed"}})
    cluster.api.wait(config(cluster, namespace), lambda each: "backup" in each["data"])
    cluster.api.delete(config(cluster, namespace, "settings"))

    cluster.await_event(obj, "CompanionRecreated")
    assert await_phase(cluster, obj, "Bootstrapping")["findings"] == []


@pytest.mark.parametrize("field", ["serviceName", "misspelt"])
def test_an_edit_that_is_refused_leaves_the_database_running(cluster, namespace, field):
    obj = cluster.create(gate(namespace))
    cluster.verdict(obj)

    edit_database(cluster, obj, template={"spec": {field: "refused"}})

    status = cluster.stalled(obj, "TemplateRefused")
    assert (status["phase"], status["database"]["health"]) == ("Updating", "Ready")
    edit_database(cluster, obj, template={"spec": {field: None, "minReadySeconds": 0}})
    assert cluster.verdict(obj)["phase"] == "Ready"


@pytest.mark.slow
def test_an_edit_repairs_a_database_that_never_came_up(cluster, namespace):
    written = podless_gate(namespace)
    written["spec"]["database"] |= {"timeout": "1s"}
    written["spec"]["database"]["template"]["data"]["state"] = "down"
    obj = cluster.create(written)
    cluster.stalled(obj, "DatabaseTimeout")

    edit_database(cluster, obj, timeout="1h", template={"data": {"state": "up"}})

    assert cluster.verdict(obj)["phase"] == "Ready"


@pytest.mark.slow
@pytest.mark.recreates("configmaps")
def test_companions_are_kept_applied_and_never_deleted_by_an_edit(cluster, namespace):
    def has(value):
        return cluster.api.wait(settings, lambda each: dig(each, "data", "size") == value)

    settings = named("ConfigMap", "settings", namespace)
    companion = manifest("v1", "ConfigMap", "settings", data={"size": "1"})
    written = podless_gate(namespace, deletionPolicy="Delete")
    written["spec"]["database"]["companions"] = [companion]
    obj = cluster.create(written)
    cluster.verdict(obj)

    edit_database(cluster, obj, companions=[{**companion, "data": {"size": "2"}}])
    has("2")
    cluster.verdict(obj)
    cluster.api.patch(settings, {"data": {"size": "9"}})
    cluster.api.delete(has("2"))
    cluster.await_event(obj, "CompanionRecreated")

    edit_database(cluster, obj, companions=[])
    assert codes(cluster.verdict(obj)) == ["CompanionLeft"]
    assert config_names(cluster, namespace) == {"db", "settings"}
    cluster.delete(obj)
    assert config_names(cluster, namespace) == set()


@pytest.mark.touches("configmaps")
def test_adoption_takes_a_database_over_and_skips_its_steps(cluster, namespace):
    theirs = cluster.create({**named("ConfigMap", "db", namespace), "data": {"rows": "many"}})
    steps = {"provision": [config_step("nodes")], "bootstrap": [config_step("restore")]}
    obj = cluster.create(podless_gate(namespace, **steps))
    assert "adopt" in finding(cluster.stalled(obj, "AlreadyExists"), "AlreadyExists")["remedy"]

    edit_database(cluster, obj, adopt=True)

    status = cluster.verdict(obj)
    assert (status["phase"], status["database"]["uid"]) == ("Ready", uid_of(theirs))
    assert [each["state"] for each in status["steps"]] == ["Skipped", "Skipped"]
    assert config(cluster, namespace)["data"] == {"rows": "many", "state": "up"}
    assert config_names(cluster, namespace) == {"db"}

    rival = podless_gate(namespace)
    rival["metadata"]["name"], rival["spec"]["database"]["adopt"] = "rival", True
    rival = cluster.create(rival)
    assert "belongs to another gate" in cluster.stalled(rival, "AlreadyExists")["summary"]
    cluster.delete(obj)
    assert cluster.verdict(rival)["database"]["uid"] == uid_of(theirs)


def test_old_data_that_comes_while_the_gate_waits_stalls_it(cluster, namespace):
    nowhere = {"nodes": [{"selector": {"matchLabels": {"pool": "none"}}, "count": 1}]}
    obj = cluster.create(gate(namespace, with_claims(stateful_set()), capacity=nowhere))
    await_phase(cluster, obj, "WaitingForNodes")

    old_claim(cluster, namespace)

    assert "data-db-0" in cluster.stalled(obj, "ClaimsExist")["summary"]


@pytest.mark.real_nodes
@pytest.mark.parametrize(
    ("field", "restored"),
    [("adopt", set()), pytest.param("reuseClaims", {"restore"}, marks=pytest.mark.slow)],
)
def test_an_earlier_databases_claims_stall_the_gate(cluster, namespace, field, restored):
    claim = old_claim(cluster, namespace)
    steps = [config_step("restore")]
    written = gate(namespace, with_claims(stateful_set()), bootstrap=steps, deletionPolicy="Delete")
    obj = cluster.create(written)

    assert (
        "1 claim left by an earlier one: data-db-0"
        in cluster.stalled(obj, "ClaimsExist")["summary"]
    )
    assert cluster.objects_of(obj) == []

    edit_database(cluster, obj, **{field: True})
    assert cluster.verdict(obj)["phase"] == "Ready"
    assert config_names(cluster, namespace) == restored
    cluster.delete(obj)
    assert not is_deleting(cluster.api.get("PersistentVolumeClaim", name_of(claim), namespace))
    cluster.delete(claim)
    cluster.await_none("VolumeAttachment")
