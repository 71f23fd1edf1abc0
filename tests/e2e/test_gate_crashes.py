"""A gate whose operator is killed at every boundary, and a real restore."""

import sys
from collections import Counter
from contextlib import contextmanager

import pytest

from seatrial.kube.objects import name_of
from seatrial_lab.api import named
from seatrial_lab.install import operator_arguments
from tests.support.cluster import example, holds
from tests.support.gates import config_step, gate, history, manifest, rerun, version_of
from tests.support.replicas import Replica, without_operator


@contextmanager
def crashing_operator(cluster, journal):
    """It stands in for the lab's own, and is started again each time that it dies."""
    lab = cluster.lab
    command = [sys.executable, "-m", "tests.support.crashing", lab.name, journal]
    command += operator_arguments(lab, "crashing")
    replica = Replica(lab, "crashing", command)
    journal.touch()
    with without_operator(cluster), replica.running():
        yield


@pytest.mark.timeout(1200)
def test_killed_after_every_write_it_creates_each_thing_once(cluster, namespace, tmp_path):
    """The test plays the controller of the restore, which removes itself once it is done."""
    since, journal = version_of(cluster, namespace), tmp_path / "journal"
    restore = config_step("restore", readyWhen="'done' in data")
    written = gate(
        namespace,
        database={"companions": [manifest("v1", "ConfigMap", "settings")]},
        provision=[config_step("nodes")],
        bootstrap=[restore, config_step("user")],
        teardown=[config_step("bye")],
        deletionPolicy="Delete",
    )

    def created():
        changes = history(cluster, namespace, since, "configmaps")
        return Counter(name_of(each) for change, each in changes if change == "ADDED")

    with crashing_operator(cluster, journal):
        obj = cluster.create(written)
        running = cluster.api.wait(named("ConfigMap", "restore", namespace), bool, 600)
        cluster.api.patch(running, {"data": {"done": ""}})
        cluster.api.delete(running)  # while the operator is down, as that write has killed it
        status = cluster.api.wait(obj, lambda each: holds(each, "Ready"), 600)["status"]
        cluster.api.patch(obj, {"spec": {"database": {"template": {"spec": {"replicas": 2}}}}})
        grown = cluster.api.wait(obj, lambda each: holds(each, "Ready"), 600)["status"]
        assert ("2 of 2" in grown["summary"], grown["database"]["uid"]) == (
            True,
            status["database"]["uid"],
        )
        cluster.await_only(obj, "StatefulSet/db")
        cluster.api.delete(obj)
        cluster.await_gone(obj, 600)

    assert created() == dict.fromkeys(["nodes", "settings", "restore", "user", "bye"], 1)
    assert [each["state"] for each in status["steps"]] == ["Succeeded"] * 3
    sets = history(cluster, namespace, since, "statefulsets", "apis/apps/v1")
    assert [change for change, _ in sets if change != "MODIFIED"] == ["ADDED", "DELETED"]
    assert len(journal.read_text().splitlines()) > 25
    assert cluster.objects_of(obj) == []


def postgres(namespace, name):
    written = example("gate")
    template = written["spec"]["database"]["template"]
    template["spec"]["template"]["spec"]["nodeSelector"] = {"lab.seatrial.dev/group": "workers"}
    written["metadata"] = {"name": name, "namespace": namespace}
    return written


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_dump_is_restored_once_and_read_back(cluster, namespace):
    def run(*command):
        return cluster.lab.run(
            "kubectl", "exec", "-n", namespace, "orders-0", "--", *command
        ).stdout

    def sql(statement):
        return run("psql", "-Upostgres", "-tAc", statement).strip()

    digest = "SELECT count(*), md5(string_agg(note, '' ORDER BY id)) FROM orders"
    yesterday = cluster.create(postgres(namespace, "yesterday"))
    cluster.verdict(yesterday)
    sql(
        "CREATE TABLE orders AS SELECT id, md5(random()::text) note FROM generate_series(1, 500) id"
    )
    truth, dump = sql(digest), run("pg_dump", "-Upostgres")
    cluster.delete(yesterday)
    cluster.create({**named("ConfigMap", "backup", namespace), "data": {"dump.sql": dump}})

    written = postgres(namespace, "today")
    pod = written["spec"]["bootstrap"][1]["resource"]["spec"]["template"]["spec"]
    pod["volumes"] = [{"name": "backup", "configMap": {"name": "backup"}}]
    pod["containers"][0]["volumeMounts"] = [{"name": "backup", "mountPath": "/backup"}]
    pod["containers"][0]["command"][-2:] = ["-v", "ON_ERROR_STOP=1", "-f", "/backup/dump.sql"]
    written["spec"]["bootstrap"][1]["resource"]["spec"]["ttlSecondsAfterFinished"] = 0
    today = cluster.create(written)

    assert cluster.verdict(today)["phase"] == "Ready"
    assert truth.startswith("500|")
    assert sql(digest) == truth
    cluster.await_none("Job", namespace)
    cluster.restart_operator()
    rerun(cluster, today, "1")
    assert cluster.verdict(today)["phase"] == "Ready"
    assert (cluster.api.items("Job", namespace), sql(digest)) == ([], truth)
