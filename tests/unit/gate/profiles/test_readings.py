import pytest

from seatrial.gate.profiles.catalog import profile_of
from tests.support.databases import DATABASES, damaged, database
from tests.support.gates import manifest

READY, WAITING, FAILED = "Ready", "Progressing", "Failed"


def reading(obj):
    return profile_of(obj).health(obj)


def having(name, status="True", **fields):
    return {"conditions": [{"type": name, "status": status, **fields}]}


def annotated(key, value):
    return {"metadata": {"annotations": {key: value}}}


@pytest.mark.parametrize("kind", DATABASES)
def test_healthy_is_ready_unless_its_status_is_missing_or_stale(kind):
    stale = database(kind, metadata={"generation": 3}, status={"observedGeneration": 2})

    assert reading(database(kind)).health == READY
    assert reading(database(kind, status=None)).health == WAITING
    assert (reading(stale).health, reading(stale).updating) == (WAITING, True)


@pytest.mark.parametrize("junk", [None, "hunter2", 7, [], ["hunter2"], {"hunter2": []}])
@pytest.mark.parametrize("kind", DATABASES)
def test_an_odd_status_neither_raises_nor_gets_into_the_message(kind, junk):
    for status in damaged(DATABASES[kind]["status"], junk):
        assert "hunter2" not in reading({**DATABASES[kind], "status": status}).message


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("CouchbaseCluster", {"spec": {"hibernate": True}}),
        ("CouchbaseCluster", {"spec": {"paused": True}}),
        ("CouchbaseCluster", {"status": having("Balanced")}),
        ("CouchbaseCluster", {"status": {"members": {"ready": ["a", "b", "c"]}}}),
        ("Cluster", annotated("cnpg.io/hibernation", "on")),
        ("Cluster", annotated("cnpg.io/reconciliationLoop", "disabled")),
        ("Cluster", {"spec": {"instances": 4}}),
        ("Cluster", {"status": {"phase": "Failing over"}}),
        ("postgresql", {"spec": {"numberOfInstances": 0}}),
        ("PerconaXtraDBCluster", {"spec": {"pause": True}}),
        ("PerconaServerMongoDB", {"status": {"ready": 10}}),
        ("MariaDB", {"spec": {"suspend": True}}),
        ("MariaDB", {"status": having("Ready", "False", reason="StatefulSetNotReady")}),
        ("Elasticsearch", annotated("eck.k8s.elastic.co/managed", "false")),
        ("Elasticsearch", {"status": {"health": "red"}}),
        ("Elasticsearch", {"status": {"availableNodes": 4}}),
        ("Kafka", annotated("strimzi.io/pause-reconciliation", "true")),
        ("Kafka", {"status": having("NotReady", reason="Creating")}),
        ("ClickHouseInstallation", {"spec": {"stop": "Yes"}}),
        ("RabbitmqCluster", {"metadata": {"labels": {"rabbitmq.com/pauseReconciliation": "true"}}}),
        ("RabbitmqCluster", {"status": having("ClusterAvailable")}),
    ],
)
def test_halted_or_incomplete_is_neither_ready_nor_failed(kind, changes):
    assert reading(database(kind, **changes)).health == WAITING


@pytest.mark.parametrize(
    ("kind", "status", "quote"),
    [
        ("CouchbaseCluster", having("ManualInterventionRequired", message="why"), "why"),
        ("CouchbaseCluster", having("Unreconcilable", message="why"), "why"),
        ("Cluster", {"phase": "Invalid cluster definition", "phaseReason": "why"}, "(why)"),
        ("postgresql", {"PostgresClusterStatus": "Invalid"}, "Invalid"),
        ("Elasticsearch", {"phase": "Invalid"}, "Invalid"),
        ("ClickHouseInstallation", {"status": "Aborted", "error": "why"}, "(why)"),
        *(
            ("RabbitmqCluster", having("ReconcileSuccess", "False", reason=each), each)
            for each in ("InvalidConfiguration", "UnsupportedOperation")
        ),
    ],
)
def test_a_failure_comes_with_the_operators_words(kind, status, quote):
    found = reading(database(kind, status=status))

    assert found.health == FAILED
    assert found.quote.endswith(quote)
    assert quote not in found.message


@pytest.mark.parametrize(
    ("kind", "status", "quote"),
    [
        ("CouchbaseCluster", having("Error", message="connection refused"), "connection refused"),
        (
            "Cluster",
            {"phase": "Unable to create required cluster objects", "phaseReason": "why"},
            "(why)",
        ),
        ("Cluster", {"phase": "Cluster has incomplete or invalid image catalog"}, "catalog"),
        *(
            ("postgresql", {"PostgresClusterStatus": each}, each)
            for each in ("CreateFailed", "UpdateFailed", "SyncFailed")
        ),
        ("PerconaXtraDBCluster", {"state": "error", "message": ["a", "b"]}, "(a; b)"),
        ("PerconaServerMongoDB", {"state": "error", "message": "why"}, "(why)"),
        ("MariaDB", having("Ready", "False", reason="Failed", message="why"), "why"),
        ("MariaDB", having("Ready", "False", reason="InitError", message="why"), "why"),
        ("Elasticsearch", {"phase": "Stalled"}, "Stalled"),
        ("Kafka", having("NotReady", reason="TimeoutException"), "TimeoutException"),
        ("Kafka", having("NotReady", reason="InvalidResourceException", message="why"), "why"),
        ("RabbitmqCluster", having("ReconcileSuccess", "False", reason="TLSError"), "TLSError"),
    ],
)
def test_an_error_that_is_retried_is_no_verdict_and_ends_no_update(kind, status, quote):
    found = reading(database(kind, status=status))

    assert (found.health, found.updating) == (WAITING, None)
    assert found.quote.endswith(quote)
    assert quote not in found.message


@pytest.mark.parametrize(
    ("beside", "health", "updating"),
    [
        ("Upgrading", WAITING, True),
        ("ScalingUp", WAITING, True),
        ("ManualInterventionRequired", FAILED, None),
    ],
)
def test_a_couchbase_error_hides_neither_an_update_nor_a_failure(beside, health, updating):
    conditions = [{"type": each, "status": "True", "message": each} for each in ("Error", beside)]

    found = reading(database("CouchbaseCluster", status={"conditions": conditions}))

    assert (found.health, found.updating) == (health, updating)
    assert found.quote == (beside if health == FAILED else "Error")


NIGHTLY = {"name": "nightly"}


@pytest.mark.parametrize(
    ("source", "conditions", "health"),
    [
        (None, {}, READY),
        ({"backupRef": NIGHTLY, "backupContentType": "Logical"}, {}, WAITING),
        ({"backupRef": NIGHTLY}, {}, WAITING),
        ({"volume": {"emptyDir": {}}}, {"BackupRestored": "False"}, WAITING),
        ({"backupRef": NIGHTLY}, {"BackupRestored": "True"}, READY),
        ({"s3": {"bucket": "b"}, "backupContentType": "Physical"}, {}, READY),
        ({"backupRef": {**NIGHTLY, "kind": "PhysicalBackup"}}, {}, READY),
        ({"volumeSnapshotRef": NIGHTLY}, {}, READY),
        ({"pointInTimeRecoveryRef": NIGHTLY}, {"BackupRestored": "True"}, WAITING),
        ({"pointInTimeRecoveryRef": NIGHTLY}, {"BinlogsReplayed": "True"}, READY),
    ],
)
def test_mariadb_is_not_ready_before_its_restore_has_ended(source, conditions, health):
    listed = [{"type": k, "status": v} for k, v in {"Ready": "True", **conditions}.items()]

    obj = database("MariaDB", spec={"bootstrapFrom": source}, status={"conditions": listed})

    assert reading(obj).health == health


CNPG, CAPI = "postgresql.cnpg.io/v1", "cluster.x-k8s.io"
THREE = {"observedGeneration": 1, "readyReplicas": 3}


@pytest.mark.parametrize(
    ("api", "kind", "spec", "status", "health"),
    [
        (CNPG, "Backup", {}, {"phase": "running"}, WAITING),
        (CNPG, "Backup", {}, {"phase": "completed"}, READY),
        (CNPG, "Backup", {}, {"phase": "failed"}, FAILED),
        (CNPG, "Database", {}, {"applied": True}, READY),
        (CNPG, "Database", {}, {"applied": False}, WAITING),
        (CNPG, "Pooler", {"instances": 2}, {"instances": 2}, READY),
        (CNPG, "Pooler", {"instances": 2}, {"instances": 1}, WAITING),
        (CNPG, "Pooler", {}, {"instances": 1, "phase": "inactive"}, WAITING),
        (CNPG, "Pooler", {}, {"instances": 1, "phase": "failed"}, WAITING),
        (CNPG, "ScheduledBackup", {}, None, READY),
        ("k8s.mariadb.com/v1alpha1", "Restore", {}, having("Complete"), READY),
        ("k8s.mariadb.com/v1alpha1", "Restore", {}, having("Complete", reason="JobFailed"), FAILED),
        ("pxc.percona.com/v1", "PerconaXtraDBClusterRestore", {}, {"state": "Succeeded"}, READY),
        ("psmdb.percona.com/v1", "PerconaServerMongoDBRestore", {}, {"state": "rejected"}, FAILED),
        (f"{CAPI}/v1beta2", "MachineDeployment", {"replicas": 0}, None, WAITING),
        (f"{CAPI}/v1beta2", "MachineDeployment", {"replicas": 0}, {"observedGeneration": 1}, READY),
        (f"{CAPI}/v1beta2", "MachineDeployment", {"replicas": 3}, THREE, WAITING),
        *(
            (f"{CAPI}/{version}", "MachineDeployment", {"replicas": n}, {**THREE, field: n}, health)
            for version, field in (("v1beta1", "updatedReplicas"), ("v1beta2", "upToDateReplicas"))
            for n, health in ((3, READY), (4, WAITING))
        ),
        (f"{CAPI}/v1beta1", "MachineDeployment", {}, {**THREE, "phase": "Failed"}, FAILED),
        ("karpenter.sh/v1", "NodePool", {}, {"nodes": 0, **having("Ready")}, READY),
        ("karpenter.sh/v1", "NodePool", {}, having("Ready", "False"), WAITING),
        ("karpenter.sh/v1", "NodePool", {}, having("ValidationSucceeded", "False"), FAILED),
        ("apps/v1", "StatefulSet", {}, {**THREE, "updatedReplicas": 1}, READY),
        ("apps/v1", "StatefulSet", None, "odd", WAITING),
    ],
)
def test_steps(api, kind, spec, status, health):
    assert reading(manifest(api, kind, "a", spec=spec, status=status)).health == health


def couchbase(kind, name="a", **fields):
    obj = manifest("couchbase.com/v2", f"Couchbase{kind}", name, **fields)
    obj["metadata"]["labels"] = {"cluster": "db"}
    return obj


@pytest.mark.parametrize(
    ("status", "retries", "present", "gone"),
    [
        (None, 2, WAITING, WAITING),
        ({"running": True, "failed": False}, 2, WAITING, WAITING),
        ({"running": False, "failed": False}, 2, WAITING, WAITING),
        ({"running": True, "failed": True}, 2, WAITING, WAITING),
        ({"running": False, "failed": True}, 2, WAITING, FAILED),
        ({"running": False, "failed": True}, 0, FAILED, FAILED),
        ({"failed": False, "lastFailure": "earlier", "lastSuccess": "now"}, 2, READY, READY),
        ({"completed": True}, 2, READY, READY),
    ],
)
def test_a_restore_has_succeeded_only_if_it_said_so(status, retries, present, gone):
    obj = couchbase("BackupRestore", spec={"backoffLimit": retries}, status=status)

    assert reading(obj).health == present
    assert profile_of(obj).health_when_gone(obj).health == gone


BINDING = couchbase("RoleBinding", spec={"subjects": [{"name": "u"}], "roleRef": {"name": "g"}})
MANAGED = {"managed": True, "selector": {"matchLabels": {"cluster": "db"}}}


def confirmed(obj, status=None, settings=MANAGED):
    spec = {"buckets": settings, "security": {"rbac": settings}}
    return profile_of(obj).confirmed_by(obj, couchbase("Cluster", spec=spec, status=status))


@pytest.mark.parametrize(
    ("obj", "status", "health"),
    [
        (couchbase("User", "u"), None, READY),  # it is listed only after a later step
        (couchbase("Group", "g"), {"groups": ["other"]}, WAITING),
        (couchbase("Group", "g"), {"groups": ["g"]}, READY),
        (BINDING, {"groups": ["g"]}, WAITING),
        (BINDING, {"users": ["u"]}, WAITING),
        (BINDING, {"groups": ["g"], "users": ["u"]}, READY),
        (couchbase("Bucket", spec={"name": "B"}), {"buckets": [{"name": "a"}]}, WAITING),
        (couchbase("Bucket", spec={"name": "B"}), {"buckets": [{"name": "B"}]}, READY),
    ],
)
def test_the_cluster_confirms_what_has_no_status(obj, status, health):
    assert confirmed(obj, status).health == health


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({}, "rbac.managed"), ({**MANAGED, "selector": {"matchLabels": {"a": "b"}}}, "rbac.selector")],
)
def test_a_user_that_the_cluster_would_pass_over_is_told_why(settings, cause):
    found = confirmed(couchbase("User"), settings=settings)

    assert found.health == WAITING
    assert cause in found.message
