"""What a gate that adopts knows of its database's past, and which companions it takes over."""

import pytest

from seatrial.kube.objects import dig, label_of, uid_of
from seatrial.model.base import OWNER_LABEL
from seatrial_lab.api import named
from tests.support.cluster import finding
from tests.support.gate_steps import (
    await_step,
    edit,
    is_intact,
    settle,
    staged_step,
    states,
    times_created,
)
from tests.support.gates import config_names, config_step, job_step, manifest, podless_gate, rerun

HELM = "meta.helm.sh/release-name"


def with_restore(namespace, restore, **database):
    written = podless_gate(
        namespace, bootstrap=[config_step("schema"), restore, config_step("users")]
    )
    written["spec"]["database"] |= database
    return written


def created_again(cluster, obj, written):
    """As a backup restores it: with a new UID, and without its status."""
    cluster.delete(obj)
    written["spec"]["database"]["adopt"] = True
    return cluster.create(written)


def from_backup(cluster, namespace):
    """Only the database comes back, from its saved manifest."""
    saved = cluster.api.get("ConfigMap", "db", namespace)
    for name in config_names(cluster, namespace):
        cluster.api.delete(named("ConfigMap", name, namespace))
    kept = ("name", "namespace", "labels", "annotations")
    cluster.create(saved | {"metadata": {key: saved["metadata"][key] for key in kept}})


def runs(cluster, namespace):
    names = ("schema", "restore", "users")
    return [times_created(cluster, namespace, "configmaps", name) for name in names]


@pytest.mark.touches("configmaps")
def test_adopting_the_successor_of_a_lost_database_keeps_a_failed_step(cluster, namespace):
    obj = cluster.create(with_restore(namespace, staged_step("restore", "bad"), adopt=True))
    cluster.stalled(obj, "StepFailed")
    cluster.api.delete(named("ConfigMap", "db", namespace))
    cluster.stalled(obj, "DatabaseDeleted")

    successor = cluster.create(named("ConfigMap", "db", namespace))

    status = cluster.stalled(obj, "StepFailed")
    assert (status["database"]["uid"], states(status)["restore"]) == (uid_of(successor), "Failed")


def test_the_earlier_gates_objects_go_with_the_database(cluster, namespace):
    written = with_restore(namespace, staged_step("restore", "done"))
    written["spec"]["provision"] = [config_step("nodes")]
    obj = cluster.create(written)
    cluster.verdict(obj)
    written["spec"]["deletionPolicy"] = "Delete"
    written["spec"]["bootstrap"].append(config_step("theirs"))
    cluster.create(named("ConfigMap", "theirs", namespace))
    obj = created_again(cluster, obj, written)
    assert cluster.verdict(obj)["phase"] == "Ready"

    cluster.delete(obj)

    assert config_names(cluster, namespace) == {"theirs"}


def test_steps_that_succeeded_do_not_run_again(cluster, namespace):
    written = with_restore(namespace, staged_step("restore", "done"))
    first = cluster.create(written)
    assert cluster.verdict(first)["phase"] == "Ready"

    status = cluster.verdict(created_again(cluster, first, written))

    assert (status["phase"], set(states(status).values())) == ("Ready", {"Succeeded"})
    assert runs(cluster, namespace) == [1, 1, 1]


@pytest.mark.recreates("configmaps")
@pytest.mark.parametrize(
    ("restored", "way_on"),
    [
        (False, "rerun"),
        (True, "edit"),
        pytest.param(False, "edit", marks=pytest.mark.slow),
        pytest.param(True, "rerun", marks=pytest.mark.slow),
    ],
)
def test_a_failed_step_stays_failed_until_it_is_retried(cluster, namespace, restored, way_on):
    written = with_restore(namespace, staged_step("restore", "busy"))
    first = cluster.create(written)
    settle(cluster, namespace, "restore", "bad")
    uid = cluster.stalled(first, "StepFailed")["database"]["uid"]
    cluster.delete(first)
    if restored:
        from_backup(cluster, namespace)

    obj = created_again(cluster, first, written)

    status = cluster.stalled(obj, "StepFailed")
    assert (status["database"]["uid"] != uid) == restored
    assert states(status) == {"schema": "Succeeded", "restore": "Failed"}
    assert runs(cluster, namespace) == [1, 1, 0]
    if way_on == "edit":
        edit(cluster, obj, **with_restore(namespace, staged_step("restore", "done"))["spec"])
    else:
        rerun(cluster, obj, "again")
        await_step(cluster, obj, "restore", "Running")
        settle(cluster, namespace, "restore", "done")
    assert cluster.verdict(obj)["phase"] == "Ready"
    assert runs(cluster, namespace) == [1, 2, 1]


@pytest.mark.parametrize(("end", "phase", "users"), [("done", "Ready", 1), ("bad", "Failed", 0)])
def test_a_running_step_is_seen_to_its_end(cluster, namespace, end, phase, users):
    written = with_restore(namespace, staged_step("restore", "busy"))
    first = cluster.create(written)
    cluster.api.wait(named("ConfigMap", "restore", namespace), bool)

    obj = created_again(cluster, first, written)

    await_step(cluster, obj, "restore", "Running")
    settle(cluster, namespace, "restore", end)
    assert cluster.verdict(obj)["phase"] == phase
    assert runs(cluster, namespace) == [1, 1, users]


def test_a_step_that_was_running_at_the_backup_has_no_known_outcome(cluster, namespace):
    written = with_restore(namespace, staged_step("restore", "busy"))
    first = cluster.create(written)
    cluster.api.wait(named("ConfigMap", "restore", namespace), bool)
    cluster.delete(first)
    from_backup(cluster, namespace)

    cluster.stalled(created_again(cluster, first, written), "OutcomeUnknown")

    assert runs(cluster, namespace) == [1, 1, 0]


def test_steps_that_had_yet_to_run_do_run(cluster, namespace):
    ready_when = "has(data.started)"
    written = with_restore(namespace, staged_step("restore", "done"), readyWhen=ready_when)
    first = cluster.create(written)
    database = cluster.api.wait(named("ConfigMap", "db", namespace), bool)

    obj = created_again(cluster, first, written)
    cluster.api.wait(obj, lambda each: dig(each, "status", "database", "digest"))
    cluster.api.patch(database, {"data": {"started": "yes"}})

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert runs(cluster, namespace) == [1, 1, 1]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_failure_outlasts_several_gates_and_an_edit_replaces_its_job(cluster, namespace):
    written = with_restore(namespace, job_step("restore", "exit 3"))
    obj = cluster.create(written)
    cluster.stalled(obj, "StepFailed")
    for _ in range(2):
        obj = created_again(cluster, obj, written)
        cluster.stalled(obj, "StepFailed")

    edit(cluster, obj, **with_restore(namespace, job_step("restore", "true"))["spec"])

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert times_created(cluster, namespace, "jobs", "restore") == 2


def with_companion(namespace, **spec):
    written = podless_gate(namespace, **spec)
    companion = manifest("v1", "ConfigMap", "settings", data={"from": "gate"})
    written["spec"]["database"] |= {"companions": [companion], "adopt": True}
    return written


def applied(cluster, namespace, name, **metadata):
    obj = named("ConfigMap", name, namespace)
    obj["metadata"] |= metadata
    return cluster.create(obj | {"data": {"state": "up"}})


def test_the_earlier_gates_companion_is_taken_over(cluster, namespace):
    first = cluster.create(with_companion(namespace))
    assert cluster.verdict(first)["phase"] == "Ready"
    companion = cluster.api.get("ConfigMap", "settings", namespace)

    obj = created_again(cluster, first, with_companion(namespace))

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert is_intact(cluster, companion)
    assert label_of(cluster.api.get("ConfigMap", "settings", namespace), OWNER_LABEL) == uid_of(obj)


@pytest.mark.touches("configmaps")
def test_a_companion_from_the_databases_applier_is_taken_over(cluster, namespace):
    applied(cluster, namespace, "db", annotations={HELM: "orders"})
    companion = applied(cluster, namespace, "settings", annotations={HELM: "orders"})

    assert cluster.verdict(cluster.create(with_companion(namespace)))["phase"] == "Ready"

    assert is_intact(cluster, companion)
    assert cluster.api.get("ConfigMap", "settings", namespace)["data"]["from"] == "gate"


@pytest.mark.parametrize(
    "marks",
    [
        {"annotations": {HELM: "billing"}},
        pytest.param({}, marks=pytest.mark.slow),
        pytest.param({"labels": {OWNER_LABEL: "another-gate"}}, marks=pytest.mark.slow),
    ],
    ids=["another release", "no applier", "another gate"],
)
def test_a_strangers_companion_is_neither_changed_nor_deleted(cluster, namespace, marks):
    database = applied(cluster, namespace, "db", annotations={HELM: "orders"})
    companion = applied(cluster, namespace, "settings", **marks)

    obj = cluster.create(with_companion(namespace, deletionPolicy="Delete"))

    refusal = finding(cluster.stalled(obj, "AlreadyExists"), "AlreadyExists")
    assert refusal["subject"] == "ConfigMap/settings"
    cluster.delete(obj)
    assert cluster.api.get("ConfigMap", "settings", namespace) == companion
    assert cluster.api.get("ConfigMap", "db", namespace) == database
