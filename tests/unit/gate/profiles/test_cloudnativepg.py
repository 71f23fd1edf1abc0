"""What the recordings in observed/cloudnativepg leave to be checked."""

import pytest

from seatrial.gate.capacity.demand import rollout_digest
from seatrial.gate.capacity.pools import pool_of
from seatrial.gate.profiles.catalog import objects_of, profile_of, replicas_of, runs_once
from seatrial.gate.profiles.fields import merged
from seatrial.model.gate import Health
from tests.support.gates import manifest
from tests.unit.gate.test_observed import case_of, differences_of

API = "postgresql.cnpg.io/v1"
HEALTHY = {
    "phase": "Cluster in healthy state",
    "readyInstances": 2,
    "currentPrimary": "db-1",
    "instanceNames": ["db-1", "db-2"],
    "conditions": [{"type": "Ready", "status": "True"}],
}


def cluster(annotations=None, **spec):
    usual = {"instances": 2, "storage": {"size": "1Gi"}}
    obj = manifest(API, "Cluster", "db", spec=usual | spec, status=HEALTHY)
    return merged(obj, {"metadata": {"annotations": annotations or {}}})


def digest(obj):
    return rollout_digest(pool_of(*replicas_of(obj)))


@pytest.mark.parametrize("name", ["single", "replicated", "pooled"])
def test_the_real_jobs_pods_fit_the_capacity_of_an_instance(name):
    case = case_of(f"cloudnativepg/{name}")
    pool = pool_of(*replicas_of(case["manifest"]))
    jobs = [each for each in case["pods"] if each["owner"] == "Job"]

    assert len(jobs) == pool.count
    for pod in jobs:
        differences = differences_of(pool, pod, case["defaultClass"])
        assert [it for it in differences if not it.startswith(("labels.", "claims"))] == []


@pytest.mark.parametrize(
    ("fenced", "health", "is_stopped"),
    [
        ('["*"]', Health.PROGRESSING, True),
        ('["db-1"]', Health.PROGRESSING, True),
        ('["db-2"]', Health.PROGRESSING, False),
        ('["db-9"]', Health.READY, False),
        ("[]", Health.READY, False),
        ("*", Health.READY, False),
        ('"*"', Health.READY, False),
    ],
)
def test_it_is_stopped_when_its_primary_is_fenced(fenced, health, is_stopped):
    obj = cluster({"cnpg.io/fencedInstances": fenced})

    reading = profile_of(obj).health(obj)

    assert (reading.health, reading.stopped) == (health, is_stopped)


@pytest.mark.parametrize(
    ("spec", "replaces"),
    [
        ({"imageName": "lab.invalid/postgresql:17.1"}, True),
        ({"env": [{"name": "TZ", "value": "UTC"}]}, True),
        ({"walStorage": {"size": "1Gi"}}, True),
        ({"resources": {"requests": {"cpu": "1"}}}, True),
        ({"env": []}, False),
        ({"instances": 3}, False),
        ({"storage": {"size": "2Gi"}}, False),
        ({"priorityClassName": "high"}, False),
        ({"postgresql": {"parameters": {"max_connections": "200"}}}, False),
    ],
)
def test_which_edits_replace_its_pods(spec, replaces):
    assert (digest(cluster(**spec)) != digest(cluster())) == replaces


def test_no_pod_is_awaited_where_the_operator_leaves_them_alone():
    assert digest(cluster({"cnpg.io/reconcilePodSpec": "disabled"})) is None


def test_a_patch_of_its_pods_is_named_as_unseen():
    (replicas,) = replicas_of(cluster({"cnpg.io/podPatch": "[]"}))
    assert replicas.omitted == ["cnpg.io/podPatch"]


@pytest.mark.parametrize(
    ("spec", "key", "count"),
    [
        ({}, "services", 3),
        ({"managed": {"services": {"disabledDefaultServices": ["r", "ro"]}}}, "services", 1),
        ({}, "secrets", 4),
        ({"enableSuperuserAccess": True}, "secrets", 5),
        ({"bootstrap": {"initdb": {"secret": {"name": "mine"}}}}, "secrets", 3),
        ({"certificates": {"serverCASecret": "ca", "serverTLSSecret": "tls"}}, "secrets", 3),
        ({"enablePDB": False}, "poddisruptionbudgets.policy", 0),
        ({"serviceAccountName": "mine"}, "serviceaccounts", 0),
    ],
)
def test_it_counts_only_the_objects_that_the_operator_makes(spec, key, count):
    assert objects_of(cluster(**spec)).get(key, 0) == count


@pytest.mark.parametrize(
    ("kind", "once"), [("Backup", True), ("ScheduledBackup", False), ("Database", False)]
)
def test_only_a_backup_is_one_piece_of_work(kind, once):
    assert runs_once(manifest(API, kind, "step")) == once
