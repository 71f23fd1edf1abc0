"""What the recorded cases of these three vendors do not show."""

import pytest

from seatrial.gate.capacity.demand import rollout_digest
from seatrial.gate.capacity.pools import pool_of, quantities
from seatrial.gate.profiles.catalog import profile_of, replicas_of
from seatrial.gate.profiles.fields import at
from seatrial.gate.profiles.placement import REQUIRED, term
from seatrial.kube.objects import name_of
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


def rolled(old, new):
    pairs = zip(*(map(pool_of, replicas_of(each)) for each in (old, new)), strict=True)
    return [one.name for one, other in pairs if rollout_digest(one) != rollout_digest(other)]


@pytest.mark.parametrize(
    ("edit", "pools"),
    [
        ({"dockerImage": "spilo:2"}, ["instances"]),
        ({"podPriorityClassName": "new"}, ["instances"]),
        ({"tolerations": [{"operator": "Exists"}]}, ["instances"]),
        ({"connectionPooler": {"dockerImage": "pgbouncer:2"}}, ["pooler"]),
        ({"connectionPooler": {"resources": {"requests": {"cpu": "700m"}}}}, ["pooler"]),
        ({"schedulerName": "packer"}, []),
        ({"users": {"app": []}}, []),
        ({"numberOfInstances": 5}, []),
    ],
)
def test_which_pods_an_edit_makes_zalando_replace(edit, pools):
    assert rolled(database(ZALANDO), database(ZALANDO, spec=edit)) == pools


@pytest.mark.parametrize(("poolers", "spare"), [(1, 1), (3, 1), (4, 0)])
def test_few_poolers_need_capacity_for_a_spare_one(poolers, spare):
    (pooler,) = replicas_of(bare(ZALANDO, connectionPooler={"numberOfInstances": poolers}))

    assert pooler.rollout.spare == spare


@pytest.mark.parametrize(
    ("new", "pools"),
    [
        (clickhouse(containers=[{"name": "server", "image": "clickhouse:2"}]), ["main"]),
        (clickhouse(priorityClassName="new"), ["main"]),
        (clickhouse({"shardsCount": 2}), []),
    ],
)
def test_which_pods_an_edit_makes_clickhouse_replace(new, pools):
    assert rolled(clickhouse(), new) == pools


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


def test_an_edit_that_rabbitmq_refuses_is_quoted_though_its_generation_is_never_observed():
    refusal = {"type": "ReconcileSuccess", "status": "False", "message": "cannot scale down"}
    status = {"observedGeneration": 1, "conditions": [refusal]}
    obj = database(RABBITMQ, metadata={"generation": 2}, status=status)

    reading = profile_of(obj).health(obj)

    assert (reading.health, reading.updating) == ("Progressing", True)
    assert reading.quote == "cannot scale down"


@pytest.mark.parametrize(
    ("kind", "labels"),
    [("ClickHouseAntiAffinity", {"app": "chop"}), ("ShardAntiAffinity", {"shard": "0"})],
)
def test_a_clickhouse_distribution_selects_what_the_real_rule_does_less_the_namespace(kind, labels):
    obj = clickhouse()
    obj["spec"]["templates"]["podTemplates"][0]["podDistribution"] = [{"type": kind}]
    labels = {**labels, "chi": name_of(obj), "cluster": "main"}

    (host,) = replicas_of(obj)

    rule = term({f"clickhouse.altinity.com/{key}": value for key, value in labels.items()})
    assert at(host.pod, f"spec.affinity.podAntiAffinity.{REQUIRED}") == [rule]
