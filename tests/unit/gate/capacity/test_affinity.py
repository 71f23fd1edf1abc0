import pytest

from seatrial.gate.capacity.affinity import may_select, rewritten_placement, surely_selects
from seatrial.gate.capacity.pools import Pool, pool_of
from seatrial.gate.profiles.catalog import replicas_of
from seatrial.gate.profiles.fields import listed
from seatrial.gate.profiles.placement import HOSTNAME, PREFERRED, REQUIRED, term
from seatrial.model.selector import matches
from tests.support.databases import NODE_POOLS, database
from tests.support.gates import manifest

APP, ELASTIC = "app.kubernetes.io", "elasticsearch.k8s.elastic.co"


def selecting(names):
    pools = {"key": "pool", "operator": "In", "values": names}
    return {"matchLabels": {"gate": "own"}, "matchExpressions": [pools]}


def reached(pool, pools, kind="podAntiAffinity"):
    """The pools whose placeholders are selected by the required rules of this pool's."""
    placement = rewritten_placement(pool, pools, "shop", selecting)
    selectors = [each["labelSelector"] for each in listed(placement, f"affinity.{kind}.{REQUIRED}")]
    return [
        each.name
        for each in pools
        if any(matches(it, {"gate": "own", "pool": each.name}) for it in selectors)
    ]


def with_rule(rule, kind="podAntiAffinity"):
    return Pool("asker", 1, placement={"affinity": {kind: {REQUIRED: [rule]}}})


def expression(key, operator, *values):
    requirement = {"key": key, "operator": operator, "values": list(values)}
    return {"labelSelector": {"matchExpressions": [requirement]}, "topologyKey": HOSTNAME}


def pools_of(obj):
    return [pool_of(each) for each in replicas_of(obj, NODE_POOLS)]


NODE_SETS = [
    {"name": "any", "count": 1},
    {"name": "flat", "count": 1, "config": {"node.roles": ["master"]}},
    {"name": "nested", "count": 1, "config": {"node": {"roles": ["data_hot"]}}},
    {"name": "old", "count": 1, "config": {"node.master": False}},
]
TEAM = {"metadata": {"labels": {"team": "a"}}}
POOLER = manifest("postgresql.cnpg.io/v1", "Pooler", "p", spec={"cluster": {"name": "db"}})


@pytest.mark.parametrize(
    ("obj", "labels", "names"),
    [
        (database("Cluster"), {f"{APP}/name": "postgresql"}, "instances"),
        (database("Cluster"), {f"{APP}/name": "postgresql", f"{APP}/instance": "other"}, ""),
        (POOLER, {"cnpg.io/cluster": "db"}, "pgbouncer"),
        (database("Kafka"), {"strimzi.io/component-type": "kafka"}, "brokers controllers"),
        (database("Kafka"), {"strimzi.io/controller-name": "db-brokers"}, "brokers"),
        (database("Kafka", **TEAM), {"team": "a"}, "entity-operator kafka-exporter"),
        (database("CouchbaseCluster"), {"couchbase_server": "true"}, "data query"),
        (database("postgresql", spec={"teamId": "a"}), {"team": "a"}, "instances pooler"),
        (database("Elasticsearch"), {"common.k8s.elastic.co/type": "elasticsearch"}, "masters hot"),
        (
            database("Elasticsearch", spec={"nodeSets": NODE_SETS}),
            {f"{ELASTIC}/node-master": "true"},
            "any flat",
        ),
        (
            database("ClickHouseInstallation", **TEAM),
            {"team": "a"},
            "main odd-big-0 odd-big-1 odd-1-0",
        ),
    ],
)
def test_a_rule_on_any_known_label_of_the_real_pods_reaches_their_placeholders(obj, labels, names):
    assert reached(with_rule(term(labels)), pools_of(obj)) == names.split()


DB = Pool("db", 3, labels={"app": "db"}, unknown_labels={"role": "primary|replica", "app": ".*"})


@pytest.mark.parametrize(
    ("rule", "surely", "maybe"),
    [
        (term({"app": "db"}), True, True),
        (term({"app": "db", "role": "primary"}), False, True),
        (term({"app": "cache", "role": "primary"}), False, False),
        (term({"role": "cache"}), False, False),
        (expression("role", "Exists"), False, True),
        (expression("role", "NotIn", "primary"), False, True),
        (expression("role", "NotIn", "cache"), True, True),
        ({"topologyKey": HOSTNAME}, False, False),
    ],
)
def test_a_rule_in_doubt_attracts_but_does_not_repel(rule, surely, maybe):
    assert (surely_selects(rule, DB), may_select(rule, DB)) == (surely, maybe)
    if "labelSelector" in rule:
        assert bool(reached(with_rule(rule), [DB])) == surely
        assert bool(reached(with_rule(rule, "podAffinity"), [DB], "podAffinity")) == maybe


def test_a_rule_against_all_strangers_does_not_keep_the_placeholders_apart():
    pool = with_rule(expression("app", "NotIn", "db"))

    placement = rewritten_placement(pool, [DB], "shop", selecting)

    (kept,) = placement["affinity"]["podAntiAffinity"][REQUIRED]
    assert reached(pool, [DB]) == []
    assert matches(kept["labelSelector"], {"app": "cache"})
    assert not matches(kept["labelSelector"], {"app": "db"})


def clickhouse(**template):
    spec = {
        "defaults": {"templates": {"podTemplate": "p"}},
        "configuration": {
            "clusters": [
                {"name": "c", "layout": {"shardsCount": 2, "replicasCount": 2}},
                {"name": "d"},
            ]
        },
        "templates": {"podTemplates": [{"name": "p", **template}]},
    }
    return pools_of({**database("ClickHouseInstallation"), "spec": spec})


@pytest.mark.parametrize(
    ("distribution", "names"),
    [
        ("CircularReplication", "c-0-0 c-0-1 c-1-0"),
        ("AnotherClusterAntiAffinity", "d"),
        ("AnotherClickHouseInstallationAntiAffinity", ""),
        ("ClusterAffinity", ""),
    ],
)
def test_which_hosts_a_clickhouse_distribution_keeps_from_the_first(distribution, names):
    pools = clickhouse(podDistribution=[{"type": distribution}])

    assert reached(pools[0], pools) == names.split()
    wishes = listed(pools[0].placement, f"affinity.podAffinity.{PREFERRED}")
    assert len(wishes) == (distribution == "ClusterAffinity")


def test_a_clickhouse_macro_gets_into_neither_a_selector_nor_a_placeholder():
    labels = {"part": "{shardIndex}"}
    affinity = {"podAntiAffinity": {REQUIRED: [term(labels)]}}

    pool, _ = clickhouse(metadata={"labels": labels}, spec={"affinity": affinity})

    assert "{shardIndex}" not in str((pool.all_labels, pool.placement))
