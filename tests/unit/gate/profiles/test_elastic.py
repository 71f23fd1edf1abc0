"""What the recorded cases in ../observed do not show."""

import pytest

from seatrial.gate.capacity.demand import rollout_digest
from seatrial.gate.capacity.pools import pool_of
from seatrial.gate.profiles.catalog import profile_of, replicas_of
from tests.support.databases import database

SUSPEND = "eck.k8s.elastic.co/suspend"
MASTERS = "db-es-masters-0, db-es-masters-1, db-es-masters-2"
MONITOR = {"elasticsearchRefs": [{"name": "monitor"}]}


def elasticsearch(**changes):
    return database("Elasticsearch", **changes)


@pytest.mark.parametrize(
    ("annotations", "health", "is_stopped"),
    [
        ({SUSPEND: f"{MASTERS},db-es-hot-0,db-es-hot-1"}, "Progressing", True),
        ({SUSPEND: MASTERS}, "Progressing", False),
        ({SUSPEND: "db-es-hot-1"}, "Progressing", False),
        ({SUSPEND: "db-es-hot-2"}, "Ready", False),
        ({SUSPEND: ""}, "Ready", False),
        ({"common.k8s.elastic.co/pause": "true"}, "Progressing", False),
    ],
)
def test_it_is_stopped_only_when_all_its_pods_are_suspended(annotations, health, is_stopped):
    obj = elasticsearch(metadata={"annotations": annotations})

    found = profile_of(obj).health(obj)

    assert (found.health, found.stopped) == (health, is_stopped)


@pytest.mark.parametrize(
    ("edit", "replaces"),
    [({"version": "9.2.0"}, True), ({"nodeSets": [{"name": "masters", "count": 5}]}, False)],
)
def test_a_new_version_replaces_the_pods_and_more_pods_do_not(edit, replaces):
    old, new = (pool_of(replicas_of(elasticsearch(spec=each))[0]) for each in ({}, edit))

    assert (rollout_digest(old) != rollout_digest(new)) is replaces


@pytest.mark.parametrize(
    ("monitoring", "beats"),
    [({}, []), ({"logs": MONITOR}, ["filebeat"]), ({"metrics": MONITOR}, ["metricbeat"])],
)
def test_stack_monitoring_adds_containers_that_a_limit_range_may_size(monitoring, beats):
    pod = replicas_of(elasticsearch(spec={"monitoring": monitoring}))[0].pod

    assert [each["name"] for each in pod["spec"]["containers"]] == [*beats, "elasticsearch"]


def test_a_load_balancer_is_counted():
    obj = elasticsearch(spec={"http": {"service": {"spec": {"type": "LoadBalancer"}}}})

    found = profile_of(obj).objects(obj)

    assert (found["services"], found["services.loadbalancers"]) == (5, 1)
