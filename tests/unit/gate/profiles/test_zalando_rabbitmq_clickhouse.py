"""What the recorded cases of these three vendors do not show."""

import pytest

from seatrial.gate.capacity.pools import pool_of, quantities
from seatrial.gate.profiles.catalog import profile_of, replicas_of
from seatrial.gate.profiles.fields import at
from seatrial.gate.profiles.placement import REQUIRED, term
from tests.support.databases import database

ZALANDO, RABBITMQ, CLICKHOUSE = "postgresql", "RabbitmqCluster", "ClickHouseInstallation"
BALANCERS = "services.loadbalancers"


def bare(kind, **spec):
    return {**database(kind), "spec": spec}


def clickhouse(layout=None, **pod):
    return bare(
        CLICKHOUSE,
        defaults={"templates": {"podTemplate": "all"}},
        configuration={"clusters": [{"name": "main", "layout": layout}]},
        templates={"podTemplates": [{"name": "all", "spec": pod}]},
    )


@pytest.mark.parametrize(
    ("kind", "spec", "stopped"),
    [
        (ZALANDO, {"numberOfInstances": 0}, True),
        (RABBITMQ, {"replicas": 0}, True),
        (RABBITMQ, {"override": {"statefulSet": {"spec": {"replicas": 0}}}}, True),
        (CLICKHOUSE, {"stop": "yes"}, True),
        (CLICKHOUSE, {"stop": "True", "suspend": "yes"}, True),
        (CLICKHOUSE, {"suspend": "yes"}, False),
        (CLICKHOUSE, {"troubleshoot": "yes"}, False),
    ],
)
def test_only_a_switch_that_ends_the_servers_is_a_stop(kind, spec, stopped):
    obj = database(kind, spec=spec)

    reading = profile_of(obj).health(obj)

    assert (reading.health, reading.stopped) == ("Progressing", stopped)


@pytest.mark.parametrize(
    ("obj", "counts"),
    [
        (bare(ZALANDO), {"services": 2, "deployments.apps": 0, "cronjobs.batch": 0}),
        (bare(ZALANDO, connectionPooler={}), {"services": 3, "deployments.apps": 1}),
        (bare(ZALANDO, enableMasterPoolerLoadBalancer=True), {BALANCERS: 0}),
        (
            bare(
                ZALANDO,
                enableReplicaLoadBalancer=True,
                enableReplicaConnectionPooler=True,
                enableReplicaPoolerLoadBalancer=True,
            ),
            {BALANCERS: 2},
        ),
        (bare(RABBITMQ), {"services": 2, BALANCERS: 0}),
        (bare(RABBITMQ, service={"type": "LoadBalancer"}), {BALANCERS: 1}),
        (
            bare(
                RABBITMQ,
                service={"type": "LoadBalancer"},
                override={"service": {"spec": {"type": "ClusterIP"}}},
            ),
            {BALANCERS: 0},
        ),
        (clickhouse({"shardsCount": 3, "replicasCount": 2}), {"services": 7, "configmaps": 8}),
        (bare(CLICKHOUSE, stop="yes"), {"services": 1, "statefulsets.apps": 1}),
    ],
)
def test_other_objects_follow_the_spec(obj, counts):
    assert counts.items() <= profile_of(obj).objects(obj).items()


@pytest.mark.parametrize(
    ("old", "new", "rolls"),
    [
        (database(ZALANDO), database(ZALANDO, spec={"dockerImage": "spilo:2"}), True),
        (database(ZALANDO), database(ZALANDO, spec={"users": {"app": []}}), False),
        (database(ZALANDO), database(ZALANDO, spec={"numberOfInstances": 5}), False),
        (
            clickhouse(containers=[{"name": "server", "image": "clickhouse:1"}]),
            clickhouse(containers=[{"name": "server", "image": "clickhouse:2"}]),
            True,
        ),
        (database(ZALANDO), database(ZALANDO, spec={"podPriorityClassName": "new"}), True),
        (clickhouse(), clickhouse(priorityClassName="new"), True),
        (clickhouse(), clickhouse({"shardsCount": 2}), False),
    ],
)
def test_a_new_image_or_priority_class_replaces_the_pods(old, new, rolls):
    assert (replicas_of(old)[0].rollout != replicas_of(new)[0].rollout) == rolls


@pytest.mark.parametrize(
    ("vault", "cpu"),
    [
        ({"defaultUserPath": "user"}, "1010m"),
        ({"defaultUserPath": "user", "defaultUserUpdaterImage": ""}, "1"),
        ({"tls": {"pkiIssuerPath": "pki"}}, "1"),
    ],
)
def test_rabbitmq_has_a_sidecar_only_for_a_user_that_vault_keeps(vault, cpu):
    (servers,) = replicas_of(bare(RABBITMQ, secretBackend={"vault": vault}))

    assert quantities(pool_of(servers).requests)["cpu"] == cpu


def test_a_clickhouse_rule_that_names_the_shard_gives_each_host_its_own():
    shard = "clickhouse.altinity.com/shard"
    affinity = {"podAntiAffinity": {REQUIRED: [term({shard: "{shard}"})]}}

    hosts = replicas_of(clickhouse({"shardsCount": 2}, affinity=affinity))

    rules = [at(each.pod, f"spec.affinity.podAntiAffinity.{REQUIRED}") for each in hosts]
    assert rules == [[term({shard: "0"})], [term({shard: "1"})]]
    assert not any(each.omitted for each in hosts)
