import pytest

from seatrial.gate.profiles.catalog import profile_of, replicas_of, runs_once
from seatrial.gate.profiles.fields import at
from seatrial.gate.profiles.placement import REQUIRED
from tests.support.gates import manifest

READY, WAITING, FAILED = "Ready", "Progressing", "Failed"
GALERA = {"galera": {"enabled": True}}
NIGHTLY = {"schedule": {"cron": "0 0 * * *"}}


def made(kind, spec=None, *conditions):
    """Each condition is its type, status and reason, as words."""
    keys = ("type", "status", "reason")
    status = {"conditions": [dict(zip(keys, each.split(), strict=False)) for each in conditions]}
    return manifest("k8s.mariadb.com/v1alpha1", kind, "db", spec=spec or {}, status=status)


def reading(*parts):
    obj = made(*parts)
    return profile_of(obj).health(obj)


def servers(spec):
    (replicas,) = replicas_of(made("MariaDB", spec))
    return replicas


@pytest.mark.parametrize("kind", ["MariaDB", "MaxScale"])
@pytest.mark.parametrize(
    ("spec", "health", "stopped"),
    [
        ({"replicas": 0}, WAITING, True),
        ({"maintenance": {"enabled": True, "cordon": True}}, WAITING, True),
        ({"maintenance": {"enabled": True, "readOnly": True}}, WAITING, True),
        ({"maintenance": {"enabled": True}}, READY, False),
        ({"maintenance": {"cordon": True}}, READY, False),
        ({"suspend": True}, WAITING, False),
    ],
)
def test_the_ways_to_stop_it_outrank_its_last_status(kind, spec, health, stopped):
    found = reading(kind, spec, "Ready True")

    assert (found.health, found.stopped) == (health, stopped)


@pytest.mark.parametrize(
    ("strategy", "rolls"),
    [
        ({}, True),
        ({"type": "RollingUpdate"}, True),
        ({"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}, False),
        ({"type": "OnDelete"}, False),
        ({"type": "Never"}, False),
    ],
)
def test_a_pending_update_is_waited_for_only_if_it_comes_by_itself(strategy, rolls):
    spec = {"updateStrategy": strategy}

    found = reading("MariaDB", spec, "Ready True PendingUpdate", "Updated False PendingUpdate")

    assert (found.health, found.updating) == ((WAITING, True) if rolls else (READY, None))
    assert (servers(spec).rollout is not None) is rolls


@pytest.mark.parametrize(
    ("edit", "replaced"),
    [
        ({"myCnf": "[mariadb]"}, True),
        ({"env": [{"name": "TZ", "value": "UTC"}]}, True),
        ({"args": ["--verbose"]}, True),
        ({"priorityClassName": "high"}, True),
        ({"args": []}, False),
        ({"replicas": 3}, False),
        ({"service": {"type": "NodePort"}}, False),
    ],
)
def test_which_edits_replace_every_server(edit, replaced):
    assert (servers({}).rollout != servers(edit).rollout) is replaced


@pytest.mark.parametrize(
    ("spec", "children"),
    [
        ({}, ""),
        ({"username": "app"}, ""),  # the operator makes no user without a database
        ({"database": "shop"}, "Database/db-database"),
        (
            {"database": "shop", "username": "app"},
            "Database/db-database User/db-user Grant/db-user-all",
        ),
    ],
)
def test_its_first_database_user_and_grant_are_waited_for(spec, children):
    obj = made("MariaDB", spec)

    found = profile_of(obj).children(obj)

    assert [f"{each['kind']}/{each['metadata']['name']}" for each in found] == children.split()
    assert all(map(profile_of, found))


@pytest.mark.parametrize(
    ("spec", "job"),
    [
        ({}, None),
        (GALERA, "db-init"),
        ({"bootstrapFrom": {"backupRef": {"name": "b"}}}, "db-restore"),
        ({"bootstrapFrom": {"backupRef": {"kind": "PhysicalBackup"}}, **GALERA}, "db-0-pb-init"),
    ],
)
def test_its_first_job_is_known_by_name(spec, job):
    assert servers(spec).job_labels.get("job-name") == job


@pytest.mark.parametrize(("kind", "job"), [("Backup", "db-restore"), ("PhysicalBackup", None)])
def test_a_logical_restore_is_checked_also_under_galera(kind, job):
    obj = made("MariaDB", {"bootstrapFrom": {"backupRef": {"kind": kind}}, **GALERA})

    assert profile_of(obj).restore_job(obj) == job


@pytest.mark.parametrize(
    ("spec", "counts"),
    [
        ({}, (2, 0, 1)),
        ({"primaryService": {"type": "LoadBalancer"}, "myCnf": "[mariadb]"}, (2, 0, 2)),
        ({"primaryService": {"type": "LoadBalancer"}, **GALERA}, (4, 1, 1)),
    ],
)
def test_its_other_objects_are_counted(spec, counts):
    obj = made("MariaDB", spec)

    found = profile_of(obj).objects(obj)

    assert (found["services"], found["services.loadbalancers"], found["configmaps"]) == counts


@pytest.mark.parametrize(
    ("kind", "spec", "condition", "health", "retried"),
    [
        ("User", {}, "Ready True Created", READY, False),
        ("Grant", {}, "Ready False Failed", WAITING, True),
        ("Database", {}, "Other True", WAITING, False),
        ("MaxScale", {}, "Ready False MaxScaleNotReady", WAITING, False),
        ("SqlJob", {}, "Complete False JobRunning", WAITING, False),
        ("SqlJob", {}, "Complete True JobComplete", READY, False),
        ("SqlJob", {}, "Complete True JobFailed", FAILED, False),
        ("SqlJob", {}, "Complete False Failed", WAITING, True),
        ("Backup", {}, "Complete True JobFailed", FAILED, False),
        ("Backup", NIGHTLY, "Complete False CronJobScheduled", READY, False),
        ("Backup", NIGHTLY, "Complete False Failed", WAITING, True),
        ("Backup", NIGHTLY, "Other True", WAITING, False),
        ("PhysicalBackup", {}, "Complete True SnapshotFailed", FAILED, False),
        ("PhysicalBackup", {}, "Complete True SnapshotComplete", READY, False),
    ],
)
def test_its_steps(kind, spec, condition, health, retried):
    found = reading(kind, spec, condition)

    assert (found.health, found.retried) == (health, retried)


def test_which_steps_are_one_piece_of_work():
    kinds = ("User", "Grant", "Database", "MaxScale", "SqlJob", "Restore", "Backup")

    assert [each for each in kinds if runs_once(made(each))] == ["SqlJob", "Restore", "Backup"]
    assert not runs_once(made("Backup", NIGHTLY))


def test_maxscale_keeps_away_from_itself_and_from_its_database():
    spec = {
        "replicas": 2,
        "mariaDbRef": {"name": "shop"},
        "affinity": {"antiAffinityEnabled": True},
    }

    (proxies,) = replicas_of(made("MaxScale", spec))

    (rule,) = at(proxies.pod, f"spec.affinity.podAntiAffinity.{REQUIRED}")
    assert rule["labelSelector"]["matchExpressions"][0]["values"] == ["db", "shop"]
    assert (proxies.count, proxies.claims) == (
        2,
        [{"resources": {"requests": {"storage": "100Mi"}}}],
    )
