"""The gate beside CloudNativePG, with the images that the operator is set to use by default."""

import pytest

from seatrial.kube.objects import dig, has_ended, is_deleting, is_ready, name_of, uid_of
from seatrial_lab.api import named
from seatrial_lab.waiting import wait_for
from tests.support.cluster import codes, finding
from tests.support.gates import config_step, gate, manifest

pytestmark = pytest.mark.timeout(1800)

API = "postgresql.cnpg.io/v1"
NO_IMAGE = "lab.invalid/missing:17.1"
START = 600
"""Seconds for PostgreSQL to start, with a pull of its image and perhaps a new node."""


@pytest.fixture(autouse=True)
def _granted(cluster, namespace):
    cluster.require("CloudNativePG", API)
    plurals = ("clusters", "databases", "poolers")
    cluster.grant(namespace, *(f"{each}.postgresql.cnpg.io" for each in plurals))


def postgres(**spec):
    # By default it waits three minutes for clients to leave before it shuts down.
    usual = {"instances": 1, "storage": {"size": "1Gi"}, "smartShutdownTimeout": 5}
    return manifest(API, "Cluster", "db", spec=usual | spec)


def gated(namespace, template=None, **spec):
    return gate(namespace, template or postgres(), deletionPolicy="Delete", **spec)


def database_step(**spec):
    spec = {"cluster": {"name": "db"}, "name": "reports", "owner": "app", **spec}
    return {"name": "reports", "resource": manifest(API, "Database", "reports", spec=spec)}


def pooler_step(**container):
    pod = {"containers": [{"name": "pgbouncer", **container}]}
    spec = {"cluster": {"name": "db"}, "instances": 1, "pgbouncer": {}, "template": {"spec": pod}}
    return {"name": "pooler", "resource": manifest(API, "Pooler", "pool", spec=spec)}


def quota(cluster, namespace, hard):
    obj = cluster.create({**named("ResourceQuota", "quota", namespace), "spec": {"hard": hard}})
    return cluster.api.wait(obj, lambda each: dig(each, "status", "used"))


def edit(cluster, obj, **spec):
    """Of the database's template, as a merge patch."""
    cluster.api.patch(obj, {"spec": {"database": {"template": {"spec": spec}}}})


def await_status(cluster, obj, condition, seconds=START):
    """The first status of the gate's latest generation for which the condition holds."""

    def reached(each):
        is_current = dig(each, "status", "observedGeneration") == each["metadata"]["generation"]
        return is_current and condition(each["status"])

    return cluster.api.wait(obj, reached, seconds)["status"]


def await_ready(cluster, obj):
    status = await_status(cluster, obj, lambda each: each.get("phase") in ("Ready", "Failed"))
    assert status["phase"] == "Ready", status["summary"]
    return status


def told(status):
    """All that a status says in words."""
    parts = ("subject", "message", "remedy")
    findings = (each.get(part, "") for each in status.get("findings", []) for part in parts)
    return " ".join([status.get("summary", ""), *findings])


def seatrial_wait(cluster, namespace, seconds):
    return cluster.seatrial("wait", "gdc/gate", f"--namespace={namespace}", f"--timeout={seconds}s")


def pods(cluster, namespace, role="instance"):
    return cluster.api.items("Pod", namespace, labelSelector=f"cnpg.io/podRole={role}")


def annotate(cluster, namespace, key, value):
    cluster.api.patch(
        named("Cluster", "db", namespace), {"metadata": {"annotations": {key: value}}}
    )


def query(cluster, namespace, statement):
    inside = ["kubectl", "exec", f"--namespace={namespace}", "db-1", "--container=postgres", "--"]
    return cluster.lab.run(*inside, "psql", "-Atc", statement).stdout.strip()


def test_a_replicated_cluster_is_usable_when_ready_and_gone_when_deleted(cluster, namespace):
    obj = cluster.create(gated(namespace, postgres(instances=2), bootstrap=[database_step()]))
    await_ready(cluster, obj)

    assert [is_ready(each) for each in pods(cluster, namespace)] == [True, True]
    assert "reports" in query(cluster, namespace, "select datname from pg_database").split()

    cluster.delete(obj, START)
    assert cluster.api.items("Cluster", namespace) == []
    assert [name_of(it) for it in cluster.api.items("Pod", namespace) if not has_ended(it)] == []
    cluster.await_none("Database", namespace)


def test_a_quota_that_the_database_just_fits_does_not_stop_it(cluster, namespace):
    """The first Job's finished pod counts until the instance is ready."""
    quota(cluster, namespace, {"count/pods": "2", "services": "3", "count/jobs.batch": "1"})

    await_ready(cluster, cluster.create(gated(namespace)))


def test_it_waits_for_a_quota_that_has_too_few_services(cluster, namespace):
    limit = quota(cluster, namespace, {"services": "2"})
    obj = cluster.create(gated(namespace))

    status = await_status(cluster, obj, lambda each: "QuotaExceeded" in codes(each), 120)
    assert "services" in finding(status, "QuotaExceeded")["message"]
    assert cluster.api.items("Cluster", namespace) == []

    cluster.api.patch(limit, {"spec": {"hard": {"services": "3"}}})
    await_ready(cluster, obj)


def test_an_image_that_the_first_job_cannot_pull_is_named(cluster, namespace):
    obj = cluster.create(gated(namespace, postgres(imageName=NO_IMAGE)))

    status = await_status(cluster, obj, lambda each: "ImageUnavailable" in codes(each), 300)

    assert "db-1-initdb" in told(status)


def test_the_first_job_that_fails_on_a_bad_parameter_is_named(cluster, namespace):
    template = postgres(postgresql={"parameters": {"work_mem": "lots"}})
    obj = cluster.create(gated(namespace, template))

    status = await_status(cluster, obj, lambda each: "db-1-initdb" in told(each), 300)

    assert "kubectl logs" in told(status)
    assert "DatabaseTimeout" not in codes(status)


def test_a_first_job_that_finds_no_room_is_named(cluster, namespace):
    template = postgres(resources={"requests": {"cpu": "5000"}})
    obj = cluster.create(gated(namespace, template, capacity={"reserve": "None"}))

    status = await_status(cluster, obj, lambda each: "CapacityLost" in codes(each), 300)

    assert "db-1-initdb" in told(status)


def test_a_pooler_step_is_done_only_when_its_pods_are_ready(cluster, namespace):
    obj = cluster.create(gated(namespace, bootstrap=[pooler_step(image=NO_IMAGE)]))

    status = await_status(
        cluster, obj, lambda each: "ImageUnavailable" in codes(each) or each["phase"] == "Ready"
    )
    assert status["phase"] == "Bootstrapping"

    cluster.api.patch(obj, {"spec": {"bootstrap": [pooler_step()]}})
    await_ready(cluster, obj)
    assert any(map(is_ready, pods(cluster, namespace, "pooler")))


def test_a_pooler_that_is_deleted_before_its_pods_are_ready_is_not_done(cluster, namespace):
    """Its last status says that it is active, and tells nothing of its pods."""
    obj = cluster.create(gated(namespace, bootstrap=[pooler_step(image=NO_IMAGE)]))
    await_status(cluster, obj, lambda each: "ImageUnavailable" in codes(each))

    cluster.api.delete(named("Pooler", "pool", namespace))

    status = await_status(cluster, obj, lambda each: each["phase"] != "Bootstrapping", 120)
    assert status["phase"] == "Failed", status["summary"]


def test_an_edit_is_done_when_the_pod_shows_it_and_an_outage_then_degrades(cluster, namespace):
    obj = cluster.create(gated(namespace, postgres(resources={"requests": {"cpu": "100m"}})))
    await_ready(cluster, obj)

    edit(cluster, obj, resources={"requests": {"cpu": "150m"}})
    assert seatrial_wait(cluster, namespace, START).returncode == 0

    (pod,) = pods(cluster, namespace)
    assert pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "150m"
    assert is_ready(pod)
    assert not is_deleting(pod)

    # With this quota the pod cannot come back, so the outage lasts.
    limit = quota(cluster, namespace, {"pods": "0"})
    cluster.api.delete(pod)
    status = await_status(cluster, obj, lambda each: each["phase"] != "Ready", 120)
    assert status["phase"] == "Degraded"

    cluster.api.delete(limit)
    await_ready(cluster, obj)


@pytest.mark.parametrize("reserve", ["Placeholders", "None"])
def test_an_edit_whose_pod_can_never_start_is_never_ready(cluster, namespace, reserve):
    obj = cluster.create(gated(namespace, capacity={"reserve": reserve}))
    await_ready(cluster, obj)
    (before,) = pods(cluster, namespace)

    edit(cluster, obj, resources={"requests": {"cpu": "5000"}})

    assert seatrial_wait(cluster, namespace, 60).returncode != 0
    if reserve == "Placeholders":
        await_status(cluster, obj, lambda each: each["phase"] == "WaitingForNodes", 10)
        assert list(map(uid_of, pods(cluster, namespace))) == [uid_of(before)]
    else:
        await_status(cluster, obj, lambda each: "CapacityLost" in codes(each), 300)


def test_an_edit_that_adds_an_instance_is_done_when_it_has_joined(cluster, namespace):
    obj = cluster.create(gated(namespace))
    await_ready(cluster, obj)
    # The first Job and its pod are gone by now, so this is room for one more instance and its Job.
    quota(cluster, namespace, {"count/pods": "3", "count/jobs.batch": "1", "services": "3"})

    edit(cluster, obj, instances=2)

    assert seatrial_wait(cluster, namespace, START).returncode == 0
    assert query(cluster, namespace, "select count(*) from pg_stat_replication") == "1"


def test_an_image_that_an_edit_brings_and_that_cannot_be_pulled_is_named(cluster, namespace):
    obj = cluster.create(gated(namespace))
    await_ready(cluster, obj)
    major = cluster.api.get("Cluster", "db", namespace)["status"]["pgDataImageInfo"]["majorVersion"]

    edit(cluster, obj, imageName=f"lab.invalid/missing:{major}.99")

    status = await_status(
        cluster, obj, lambda each: "ImageUnavailable" in codes(each) or each["phase"] == "Ready"
    )
    assert status["phase"] == "Updating"
    assert finding(status, "ImageUnavailable")["subject"] == "Pod/db-1"


def test_edits_that_replace_no_pod_end(cluster, namespace):
    """The operator gives a new priority class only to pods that it makes for another reason."""
    priority = cluster.create({**named("PriorityClass", namespace), "value": 10})
    obj = cluster.create(gated(namespace))
    await_ready(cluster, obj)
    (before,) = pods(cluster, namespace)
    image = cluster.api.get("Cluster", "db", namespace)["status"]["image"]

    parameters = {"parameters": {"work_mem": "5MB"}}
    edit(cluster, obj, priorityClassName=name_of(priority), imageName=image, postgresql=parameters)

    assert seatrial_wait(cluster, namespace, 180).returncode == 0
    assert query(cluster, namespace, "show work_mem") == "5MB"
    assert list(map(uid_of, pods(cluster, namespace))) == [uid_of(before)]


def test_a_removed_field_leaves_although_another_manager_owns_it(cluster, namespace):
    obj = cluster.create(gated(namespace, postgres(description="old")))
    await_ready(cluster, obj)
    other = manifest(API, "Cluster", "db", spec={"description": "old"})
    flags = ("--server-side", "--field-manager=other", f"--namespace={namespace}")
    assert cluster.kubectl_apply(other, *flags).returncode == 0

    edit(cluster, obj, description=None)
    await_ready(cluster, obj)

    assert "description" not in cluster.api.get("Cluster", "db", namespace)["spec"]


def test_an_edit_of_a_finished_database_step_is_applied(cluster, namespace):
    obj = cluster.create(gated(namespace, bootstrap=[database_step(connectionLimit=5)]))
    await_ready(cluster, obj)
    before = cluster.api.get("Database", "reports", namespace)

    cluster.api.patch(obj, {"spec": {"bootstrap": [database_step(connectionLimit=9)]}})
    status = await_ready(cluster, obj)

    limit = "select datconnlimit from pg_database where datname = 'reports'"
    assert query(cluster, namespace, limit) == "9"
    assert uid_of(cluster.api.get("Database", "reports", namespace)) == uid_of(before)
    assert "StepChanged" not in codes(status)


@pytest.mark.parametrize(
    ("key", "value"),
    [("cnpg.io/hibernation", "on"), ("cnpg.io/fencedInstances", '["*"]')],
    ids=["hibernated", "fenced"],
)
def test_a_stopped_cluster_is_not_ready_and_can_be_deleted(cluster, namespace, key, value):
    """A Database's finalizer waits for a primary, which a stopped cluster does not have."""
    steps = {"bootstrap": [database_step()], "teardown": [config_step("farewell")]}
    obj = cluster.create(gated(namespace, **steps))
    await_ready(cluster, obj)

    annotate(cluster, namespace, key, value)
    cluster.await_none("Pod", namespace, START, is_ready)
    assert "stopped" in await_status(cluster, obj, lambda each: each["phase"] != "Ready")["summary"]

    cluster.delete(obj, 300)
    assert cluster.api.items("Cluster", namespace) == []
    assert cluster.api.get("ConfigMap", "farewell", namespace)


def test_a_deletion_that_a_finalizer_holds_names_it(cluster, namespace):
    obj = cluster.create(gated(namespace))
    await_ready(cluster, obj)
    database = named("Cluster", "db", namespace)
    cluster.api.patch(database, {"metadata": {"finalizers": ["seatrial.test/held"]}})

    try:
        cluster.api.delete(obj)
        cluster.api.wait(obj, lambda each: "seatrial.test/held" in told(each["status"]), 60)
    finally:
        cluster.api.patch(database, {"metadata": {"finalizers": None}})
    cluster.await_gone(obj, 300)


def test_a_webhook_that_is_down_is_named_in_seconds(cluster, namespace):
    """The operator stays up for others: a copy of its webhook, for this namespace, has no pods."""
    cluster.create({**named("Service", "down", namespace), "spec": {"ports": [{"port": 443}]}})
    configurations = cluster.api.items("ValidatingWebhookConfiguration")
    webhooks = (each for found in configurations for each in found.get("webhooks", []))
    webhook = next(each for each in webhooks if each["name"] == "vcluster.cnpg.io")
    webhook["clientConfig"]["service"] |= {"namespace": namespace, "name": "down"}
    webhook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    copy = {**named("ValidatingWebhookConfiguration", namespace), "webhooks": [webhook]}
    copy = cluster.create(copy)
    flags = ("--dry-run=server", f"--namespace={namespace}")
    wait_for("the webhook to fail", lambda: cluster.kubectl_apply(postgres(), *flags).returncode)

    obj = cluster.create(gated(namespace))
    await_status(cluster, obj, lambda each: "vcluster.cnpg.io" in told(each), 30)

    cluster.api.delete(copy)
    await_ready(cluster, obj)
