import copy
from itertools import permutations

import pytest

from seatrial.gate.capacity.affinity import repels
from seatrial.gate.capacity.claims import OwnClaims
from seatrial.gate.capacity.pools import pool_of
from seatrial.gate.profiles.catalog import companion_replicas, profile_of, replicas_of
from seatrial.gate.profiles.fields import at, listed
from seatrial.gate.profiles.placement import HOSTNAME, PREFERRED, REQUIRED, SPREAD, ZONE
from seatrial.model.quantity import format_quantity
from seatrial.model.selector import as_text, matches
from tests.support.databases import DATABASES, NODE_POOLS, database
from tests.support.gates import job_step, manifest, stateful_set, with_claims

XTRADB, MONGODB = "PerconaXtraDBCluster", "PerconaServerMongoDB"


def pools(obj, companions=NODE_POOLS):
    return {each.name: pool_of(each) for each in replicas_of(obj, companions)}


def sizes(obj, companions=NODE_POOLS):
    """Count, CPU, memory and claims."""

    def line(pool):
        amounts = [format_quantity(pool.requests.get(each, 0)) for each in ("cpu", "memory")]
        claims = (f"{format_quantity(v.size)}@{v.storage_class or ''}" for v in pool.volumes)
        return " ".join([str(pool.count), *amounts, *claims])

    return {name: line(pool) for name, pool in pools(obj, companions).items()}


def node_rules(pool):
    (term,) = at(pool.placement, f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms")
    return [(each["key"], each.get("values")) for each in term["matchExpressions"]]


SIZES = {
    # (1Gi + 256Mi) * 1.25, and the logging sidecar
    "CouchbaseCluster": {"data": "3 2100m 1600Mi 5Gi@fast 5Gi@fast", "query": "1 600m 1Gi"},
    "Cluster": {"instances": "3 2 1Gi 5Gi@fast 1Gi@ 9Gi@slow"},
    # The sidecar gets the defaults too.
    "postgresql": {"instances": "2 200m 1124Mi 5Gi@fast", "pooler": "2 500m 100Mi"},
    # The server has two log containers, and the proxy a monitor.
    XTRADB: {"pxc": "3 1 1Gi 6Gi@", "haproxy": "2 750m 128Mi"},
    MONGODB: {
        "rs0": "4 1100m 0 3Gi@",
        "rs0-arbiter": "1 50m 0",
        "rs0-nonvoting": "1 100m 0 3Gi@",
        "cfg": "3 100m 0",
        "mongos": "2 30m 0",
    },
    "MariaDB": {"servers": "3 1110m 64Mi 2Gi@ 100Mi@"},
    "Elasticsearch": {"masters": "3 100m 2Gi 1Gi@", "hot": "2 2250m 8Gi 50Gi@"},
    "Kafka": {
        "brokers": "4 0 8Gi 100Gi@fast",
        "controllers": "3 0 0 1Gi@",
        "entity-operator": "1 100m 0",
        "kafka-exporter": "1 0 0",
    },
    "ClickHouseInstallation": {
        "main": "6 1 0 7Gi@",
        "odd-big-0": "1 4 0 7Gi@",
        "odd-big-1": "1 4 0 7Gi@",
        "odd-1-0": "1 1 0 7Gi@",
    },
    "RabbitmqCluster": {"servers": "3 1500m 2Gi 10Gi@"},
}


@pytest.mark.parametrize("kind", DATABASES)
def test_sizes_count_sidecars_defaults_and_claims(kind):
    obj = database(kind)

    assert sizes(obj) == SIZES[kind]
    assert obj == DATABASES[kind]


@pytest.mark.parametrize("kind", DATABASES)
def test_labels_select_neither_another_pool_nor_another_database(kind):
    own = pools(database(kind)).values()
    theirs = copy.deepcopy(NODE_POOLS[:2])
    for each in theirs:
        each["metadata"]["labels"]["strimzi.io/cluster"] = "other"
    others = pools(database(kind, metadata={"name": "other"}), theirs).values()

    for one, another in permutations([*own, *others], 2):
        assert as_text({"matchLabels": one.labels})
        assert not matches({"matchLabels": one.labels}, another.labels)


@pytest.mark.parametrize(
    ("kind", "pairs"),
    [
        ("CouchbaseCluster", "data/data data/query query/data query/query"),
        ("Cluster", ""),
        ("postgresql", ""),
        (XTRADB, "pxc/pxc"),
        (MONGODB, " ".join(f"{each}/{each}" for each in SIZES[MONGODB])),
        ("MariaDB", "servers/servers"),
        ("Elasticsearch", ""),
        (
            "ClickHouseInstallation",
            "main/main odd-big-0/odd-big-0 odd-big-0/odd-big-1 odd-big-1/odd-big-0"
            " odd-big-1/odd-big-1 odd-1-0/odd-big-0 odd-1-0/odd-big-1 odd-1-0/odd-1-0",
        ),
    ],
)
def test_which_pods_must_be_apart(kind, pairs):
    found = pools(database(kind)).values()

    with_anti_affinity = [
        f"{a.name}/{b.name}" for a in found for b in found if repels(a, b.labels, "any")
    ]

    assert with_anti_affinity == pairs.split()


@pytest.mark.parametrize(
    ("kind", "spec", "pool", "strength", "topologies"),
    [
        ("Cluster", {}, "instances", PREFERRED, [HOSTNAME]),
        ("Cluster", {"affinity": {"enablePodAntiAffinity": False}}, "instances", PREFERRED, []),
        (
            "Cluster",
            {"affinity": {"podAntiAffinityType": "required", "topologyKey": ZONE}},
            "instances",
            REQUIRED,
            [ZONE],
        ),
        ("Elasticsearch", {}, "masters", PREFERRED, [HOSTNAME]),
        ("Elasticsearch", {}, "hot", PREFERRED, []),
        (MONGODB, {}, "rs0", REQUIRED, [ZONE]),
        (XTRADB, {"pxc": {"affinity": {"advanced": {}}}}, "pxc", REQUIRED, []),
        (
            XTRADB,
            {"pxc": {"affinity": {"antiAffinityTopologyKey": "rack"}}},
            "pxc",
            REQUIRED,
            [HOSTNAME],
        ),
    ],
)
def test_default_anti_affinity(kind, spec, pool, strength, topologies):
    placement = pools(database(kind, spec=spec))[pool].placement

    rules = listed(placement, f"affinity.podAntiAffinity.{strength}")

    assert [each.get("podAffinityTerm", each)["topologyKey"] for each in rules] == topologies


def test_placement_is_found_wherever_a_vendor_keeps_it():
    query = pools(database("CouchbaseCluster"))["query"]
    postgres = pools(database("Cluster"))["instances"].placement
    zalando, kafka = pools(database("postgresql")), pools(database("Kafka"))

    assert (query.priority_class, query.labels["tier"]) == ("high", "front")
    assert query.placement["runtimeClassName"] == "kata"
    assert (postgres["nodeSelector"], postgres["schedulerName"]) == ({"group": "pg"}, "packer")
    assert postgres["tolerations"] == zalando["pooler"].placement["tolerations"]
    assert [each.priority_class for each in zalando.values()] == ["high", None]
    assert (kafka["brokers"].priority_class, kafka["controllers"].priority_class) == ("high", None)
    assert node_rules(kafka["brokers"]) == [("rack", None)]
    assert kafka["controllers"].placement == {"schedulerName": "packer"}
    assert pools(database("RabbitmqCluster"))["servers"].placement["nodeSelector"] == {
        "group": "mq"
    }
    assert node_rules(pools(database("ClickHouseInstallation"))["odd-big-0"]) == [(ZONE, ["a"])]


def test_a_soft_rule_of_the_user_does_not_soften_couchbases_server_groups():
    obj = copy.deepcopy(database("CouchbaseCluster"))
    soft = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}
    obj["spec"]["servers"][0]["pod"] = {"spec": {SPREAD: [soft]}}

    stated, own = pools(obj)["data"].placement[SPREAD]

    assert (stated, own["minDomains"], own["whenUnsatisfiable"]) == (soft, 3, "DoNotSchedule")


def test_couchbase_needs_every_one_of_its_server_groups():
    data = pools(database("CouchbaseCluster"))["data"]

    (constraint,) = data.placement[SPREAD]

    assert node_rules(data) == [(ZONE, ["a", "b", "c"])]
    assert (constraint["minDomains"], constraint["whenUnsatisfiable"]) == (3, "DoNotSchedule")
    assert matches(constraint["labelSelector"], data.labels)


def test_one_zone_aware_node_set_ties_all_to_nodes_with_zones():
    node_sets = [{"name": "a", "count": 2, "zoneAwareness": {"zones": ["x"]}}]
    node_sets.append({"name": "b", "count": 1})

    found = pools(database("Elasticsearch", spec={"nodeSets": node_sets}))

    assert [node_rules(each) for each in found.values()] == [[(ZONE, ["x"])], [(ZONE, None)]]
    assert [SPREAD in each.placement for each in found.values()] == [True, False]


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("Cluster", {"storage": {"size": "1Gi"}}, {"instances": "1 0 0 1Gi@"}),
        ("MariaDB", {"storage": {"ephemeral": True}}, {"servers": "1 0 0"}),
        ("RabbitmqCluster", {}, {"servers": "1 1 2Gi 10Gi@"}),
        (
            "RabbitmqCluster",
            {"resources": {}, "persistence": {"storage": "0"}},
            {"servers": "1 20m 64Mi"},
        ),
        ("ClickHouseInstallation", {}, {"cluster": "1 0 0"}),
        (
            "Kafka",
            {"kafka": {"replicas": 2}, "zookeeper": {"replicas": 3}},
            {"kafka": "2 0 0", "zookeeper": "3 0 0"},
        ),
        ("Kafka", {"kafka": {}, "entityOperator": {"topicOperator": {}}}, {}),
        (XTRADB, {}, {}),
    ],
)
def test_a_manifest_without_the_crds_defaults(kind, spec, expected):
    assert sizes({**database(kind), "spec": spec}, []) == expected


KEYSTORE = {"name": "elastic-internal-init-keystore"}


@pytest.mark.parametrize(
    ("init", "expected"),
    [
        ([], "1 500m 2Gi 1Gi@"),
        ([KEYSTORE], "1 500m 2Gi 1Gi@"),
        ([{**KEYSTORE, "resources": {"requests": {"cpu": "200m"}}}], "1 200m 2Gi 1Gi@"),
    ],
)
def test_secure_settings_bring_the_keystores_init_container(init, expected):
    node_set = {"name": "a", "count": 1, "podTemplate": {"spec": {"initContainers": init}}}
    spec = {"secureSettings": [{"secretName": "s3"}], "nodeSets": [node_set]}

    assert sizes(database("Elasticsearch", spec=spec)) == {"a": expected}


def test_strimzi_drops_a_templates_labels_of_the_kubernetes_domain():
    stated = {"app.kubernetes.io/name": "events", "app.kubernetes.io/version": "1", "tier": "hot"}
    template = {"pod": {"metadata": {"labels": stated}}}

    brokers = pools(database("Kafka", spec={"kafka": {"template": template}}))["brokers"]

    assert [brokers.labels.get(each) for each in stated] == ["kafka", None, "hot"]


def test_zalando_raises_a_default_limit_to_the_request():
    pool = pools(database("postgresql", spec={"sidecars": []}))["instances"]

    assert pool.limits["memory"] == pool.requests["memory"]


def test_a_poolers_pods_count_as_a_companions_and_its_name_fits_a_label():
    pooler = manifest("postgresql.cnpg.io/v1", "Pooler", "p" * 60, spec={"instances": 2})

    (found,) = companion_replicas(pooler)

    assert (found.count, len(found.name)) == (2, 63)


APP = "app.kubernetes.io"


@pytest.mark.parametrize(
    ("kind", "name", "labels"),
    [
        ("CouchbaseCluster", "x", {"couchbase_cluster": "{}", "couchbase_volume": "disk"}),
        ("Cluster", "x", {"cnpg.io/cluster": "{}"}),
        ("postgresql", "pgdata-{}-0", {}),
        (XTRADB, "datadir-{}-pxc-12", {}),
        (XTRADB, "proxydata-{}-proxysql-0", {}),
        (MONGODB, "x", {f"{APP}/instance": "{}", f"{APP}/name": "percona-server-mongodb"}),
        ("MariaDB", "storage-{}-1", {}),
        ("Elasticsearch", "x", {"elasticsearch.k8s.elastic.co/cluster-name": "{}"}),
        ("Kafka", "x", {"strimzi.io/cluster": "{}", "strimzi.io/kind": "Kafka"}),
        ("ClickHouseInstallation", "x", {"clickhouse.altinity.com/chi": "{}"}),
        ("RabbitmqCluster", "x", {f"{APP}/name": "{}", f"{APP}/component": "rabbitmq"}),
    ],
)
def test_a_claim_belongs_to_one_database_of_one_kind(kind, name, labels):
    def owners(of):
        filled = {key: value.format(of) for key, value in labels.items()}
        claim = {"metadata": {"name": name.format(of), "labels": filled}}
        return [key for key, obj in DATABASES.items() if owns(obj, claim)]

    assert owners("db") == [kind]
    assert owners("db-2") == []


def owns(obj, claim):
    return OwnClaims(profile_of(obj).claims(obj)).includes(claim)


def test_a_couchbase_backups_claim_is_no_old_data():
    obj, labels = database("CouchbaseCluster"), {"couchbase_cluster": "db", "couchbase_backup": "b"}

    assert not owns(obj, {"metadata": {"name": "b", "labels": labels}})


@pytest.mark.parametrize(
    ("spec", "pods"), [({}, 1), ({"parallelism": 4}, 4), ({"parallelism": 4, "completions": 2}, 2)]
)
def test_a_job_has_as_many_pods_as_run_at_once(spec, pods):
    job = job_step("load", "true")["resource"]
    job["spec"] |= spec

    assert [each.count for each in replicas_of(job)] == [pods]


def test_a_claim_may_name_its_class_by_the_beta_annotation():
    template = with_claims(stateful_set(), "slow")
    marks = {"volume.beta.kubernetes.io/storage-class": "fast"}
    template["spec"]["volumeClaimTemplates"][0]["metadata"]["annotations"] = marks

    assert [each.storage_class for each in pools(template)["pods"].volumes] == ["fast"]
