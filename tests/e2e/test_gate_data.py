"""Which deletions of a gate take its database with them, and the last steps before one does."""

import pytest

from seatrial.kube.objects import dig, is_ready
from seatrial_lab.api import named
from tests.support.cluster import codes, finding
from tests.support.gate_steps import (
    await_finding,
    await_step,
    edit,
    is_intact,
    settle,
    staged_step,
    times_created,
)
from tests.support.gates import (
    await_phase,
    config_names,
    config_step,
    gate,
    is_unschedulable,
    job_step,
    podless_gate,
    rerun,
    stateful_set,
    with_claims,
)
from tests.support.replicas import without_operator


def ready_gate(cluster, namespace, **spec):
    """A gate under Delete, and its database."""
    obj = cluster.create(podless_gate(namespace, deletionPolicy="Delete", **spec))
    await_phase(cluster, obj, "Ready")
    return obj, cluster.api.get("ConfigMap", "db", namespace)


def kubectl_delete(cluster, obj, cascade):
    place = ("-n", obj["metadata"]["namespace"], "gdc", obj["metadata"]["name"])
    cluster.lab.run("kubectl", "delete", *place, f"--cascade={cascade}", "--wait=false")


def await_orphaning(cluster, obj):
    """The garbage collector removes the only sign of it that the gate itself had."""
    cluster.api.wait(obj, lambda each: "orphan" not in each["metadata"]["finalizers"])


def test_orphaning_keeps_the_database_and_runs_no_step(cluster, namespace):
    steps = {
        name: [config_step(name.lower())] for name in ("bootstrap", "beforeDelete", "teardown")
    }
    obj, database = ready_gate(cluster, namespace, **steps)

    kubectl_delete(cluster, obj, "orphan")

    cluster.await_gone(obj)
    assert is_intact(cluster, database)
    assert config_names(cluster, namespace) == {"db", "bootstrap"}
    assert cluster.api.items("Lease", namespace) == []


@pytest.mark.parametrize("cascade", ["foreground", "background"])
def test_other_deletions_delete_the_database(cluster, namespace, cascade):
    obj, _ = ready_gate(cluster, namespace, bootstrap=[config_step("users")])

    kubectl_delete(cluster, obj, cascade)

    cluster.await_gone(obj)
    assert config_names(cluster, namespace) == set()


@pytest.mark.slow
def test_deletions_while_the_operator_is_down_keep_their_meaning(cluster, namespace):
    gates = {}
    for cascade in ("orphan", "foreground", "background"):
        written = podless_gate(namespace, deletionPolicy="Delete")
        written["metadata"]["name"] = cascade
        written["spec"]["database"]["template"]["metadata"]["name"] = cascade
        gates[cascade] = cluster.create(written)
        await_phase(cluster, gates[cascade], "Ready")

    with without_operator(cluster):
        for cascade, obj in gates.items():
            kubectl_delete(cluster, obj, cascade)
        await_orphaning(cluster, gates["orphan"])

    for obj in gates.values():
        cluster.await_gone(obj)
    assert config_names(cluster, namespace) == {"orphan"}


def test_orphaning_stops_a_deletion_that_is_still_at_its_backup(cluster, namespace):
    obj, database = ready_gate(cluster, namespace, beforeDelete=[staged_step("backup", "busy")])
    kubectl_delete(cluster, obj, "background")
    cluster.api.wait(named("ConfigMap", "backup", namespace), bool)
    (lease,) = cluster.api.items("Lease", namespace)

    kubectl_delete(cluster, obj, "orphan")
    cluster.await_none("Lease", namespace, where=lambda it: dig(it, "metadata", "ownerReferences"))
    settle(cluster, namespace, "backup", "done")

    cluster.await_gone(obj)
    assert is_intact(cluster, database)
    assert not is_intact(cluster, lease)


@pytest.mark.real_nodes
@pytest.mark.parametrize("started", [True, False])
def test_only_a_database_that_never_started_goes_without_a_backup(cluster, namespace, started):
    template = stateful_set(**({} if started else {"nodeSelector": {"no-such": "node"}}))
    spec = {"capacity": {"reserve": "None"}, "database": {"readyWhen": "false"}}
    steps = [config_step("backup")]
    obj = cluster.create(
        gate(namespace, template, deletionPolicy="Delete", beforeDelete=steps, **spec)
    )
    cluster.api.wait(named("Pod", "db-0", namespace), is_ready if started else is_unschedulable)

    cluster.delete(obj)

    assert config_names(cluster, namespace) == ({"backup"} if started else set())


def test_before_delete_runs_while_the_database_is_up(cluster, namespace):
    steps = [staged_step("snapshot", "busy"), job_step("backup", "true")]
    obj = cluster.create(gate(namespace, deletionPolicy="Delete", beforeDelete=steps))
    assert cluster.verdict(obj)["phase"] == "Ready"
    database = cluster.api.get("StatefulSet", "db", namespace)
    pod = cluster.api.get("Pod", "db-0", namespace)
    assert config_names(cluster, namespace) == set()

    cluster.api.delete(obj)

    await_step(cluster, obj, "snapshot", "Running")
    assert is_intact(cluster, database)
    settle(cluster, namespace, "snapshot", "done")
    cluster.api.wait(named("Job", "backup", namespace), bool)
    assert is_intact(cluster, pod)
    cluster.await_gone(obj)
    assert cluster.objects_of(obj) == []
    assert config_names(cluster, namespace) == {"snapshot"}


@pytest.mark.recreates("configmaps")
@pytest.mark.parametrize("way_on", ["edit", pytest.param("rerun", marks=pytest.mark.slow)])
def test_a_failed_before_delete_step_deletes_nothing_until_it_is_fixed(cluster, namespace, way_on):
    obj, database = ready_gate(
        cluster,
        namespace,
        bootstrap=[config_step("users")],
        beforeDelete=[config_step("flush"), staged_step("backup", "busy")],
        teardown=[config_step("last")],
    )

    cluster.api.delete(obj)
    settle(cluster, namespace, "backup", "bad")

    assert "Retain" in finding(cluster.stalled(obj, "StepFailed"), "StepFailed")["remedy"]
    assert is_intact(cluster, database)
    assert config_names(cluster, namespace) == {"db", "users", "flush", "backup"}
    if way_on == "edit":
        edit(cluster, obj, beforeDelete=[config_step("flush"), staged_step("backup", "done")])
    else:
        rerun(cluster, obj, "again")
        await_step(cluster, obj, "backup", "Running")
        settle(cluster, namespace, "backup", "done")
    cluster.await_gone(obj)
    assert config_names(cluster, namespace) == {"flush", "backup", "last"}
    assert times_created(cluster, namespace, "configmaps", "flush") == 1


def test_retain_releases_a_gate_whose_backup_has_failed(cluster, namespace):
    obj, database = ready_gate(cluster, namespace, beforeDelete=[staged_step("backup", "bad")])
    cluster.api.delete(obj)
    cluster.stalled(obj, "StepFailed")

    edit(cluster, obj, deletionPolicy="Retain")

    cluster.await_gone(obj)
    assert is_intact(cluster, database)


@pytest.mark.recreates("configmaps")
def test_a_ttl_deletes_nothing_until_the_backup_has_succeeded(cluster, namespace):
    obj, database = ready_gate(cluster, namespace, beforeDelete=[staged_step("backup", "bad")])

    edit(cluster, obj, ttl="1s")

    cluster.stalled(obj, "StepFailed")
    assert is_intact(cluster, database)
    edit(cluster, obj, beforeDelete=[staged_step("backup", "done")])
    await_phase(cluster, obj, "Expired")
    assert config_names(cluster, namespace) == {"backup"}


@pytest.mark.recreates("configmaps")
def test_a_ttl_that_is_extended_after_a_failed_backup_keeps_the_database(cluster, namespace):
    obj, database = ready_gate(cluster, namespace, beforeDelete=[staged_step("backup", "bad")])
    edit(cluster, obj, ttl="1s")
    cluster.stalled(obj, "StepFailed")

    edit(cluster, obj, ttl="10h", beforeDelete=[staged_step("backup", "done")])

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert is_intact(cluster, database)
    cluster.api.delete(named("ConfigMap", "backup", namespace))
    cluster.delete(obj)
    assert cluster.api.get("ConfigMap", "backup", namespace)["data"] == {"state": "done"}
    assert config_names(cluster, namespace) == {"backup"}


@pytest.mark.slow
def test_the_status_says_when_claims_go_with_the_database(cluster, namespace):
    template = with_claims(stateful_set())
    template["spec"]["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": "Delete"}
    written = gate(namespace, template, deletionPolicy="Delete", teardown=[config_step("last")])
    obj = cluster.create(written)

    notice = await_finding(cluster, obj, "ClaimsGoWithDatabase")

    assert "too late for a backup" in notice["message"]
    assert "spec.beforeDelete" in notice["remedy"]
    assert "ClaimsGoWithDatabase" in codes(cluster.verdict(obj))
    edit(cluster, obj, deletionPolicy="Retain")
    assert "ClaimsGoWithDatabase" not in codes(cluster.verdict(obj))
