from contextlib import suppress

import pytest
from pydantic import ValidationError

from seatrial.gate.profiles.fields import merged
from seatrial.gate.profiles.placement import REQUIRED, SPREAD, ZONE, term
from seatrial.gate.spec_findings import secret_finding, secrets_in, spec_findings
from seatrial.model.gate_spec import GateSpec
from tests.support.databases import DATABASES, NODE_POOLS, damaged, database
from tests.support.gates import config_step, gate, manifest, one_per_node, stateful_set, with_claims

XTRADB, MONGODB = "PerconaXtraDBCluster", "PerconaServerMongoDB"
CLICKHOUSE = "ClickHouseInstallation"
WIDGET = manifest("example.com/v1", "Widget", "w")
POD_NAME = "statefulset.kubernetes.io/pod-name"
DEVICES = {"resourceClaims": [{"name": "hunter2", "resourceClaimTemplateName": "hunter2"}]}


def spec_of(template, companions=NODE_POOLS, **fields):
    written = gate("ns", template, database={"companions": companions}, **fields)
    return GateSpec.model_validate(written["spec"])


def apart_from(labels, **fields):
    return {"podAntiAffinity": {REQUIRED: [{**term(labels), **fields}]}}


def postgres(labels, **changes):
    rules = apart_from(labels)["podAntiAffinity"]
    return database("Cluster", spec={"affinity": {"additionalPodAntiAffinity": rules}}, **changes)


def spread(labels, otherwise):
    return {SPREAD: [{**term(labels, ZONE), "maxSkew": 1, "whenUnsatisfiable": otherwise}]}


def clickhouse(**template):
    return database(
        CLICKHOUSE, spec={"templates": {"podTemplates": [{"name": "small", **template}]}}
    )


def elastic(**pod):
    node_set = {"name": "all", "count": 1, "podTemplate": {"spec": pod}}
    return database("Elasticsearch", spec={"nodeSets": [node_set]})


@pytest.mark.parametrize(
    "template",
    [
        *DATABASES.values(),
        WIDGET,
        stateful_set(3, affinity=one_per_node()),
        stateful_set(3, affinity=apart_from({POD_NAME: "cache-0"})),
        stateful_set(
            3, affinity=apart_from({"app": "db"}, matchLabelKeys=["controller-revision-hash"])
        ),
        stateful_set(0, **DEVICES),
        postgres({"app.kubernetes.io/name": "postgresql"}),
        postgres({"role": "cache"}),
        postgres({"cnpg.io/cluster": "other", "cnpg.io/instanceRole": "primary"}),
        database("Cluster", spec=spread({"role": "replica"}, "ScheduleAnyway")),
        clickhouse(
            podDistribution=[{"type": "ShardAffinity"}, {"type": "AnotherClusterAntiAffinity"}]
        ),
    ],
)
def test_an_ordinary_manifest_gets_no_finding(template):
    assert spec_findings(spec_of(template)) == []


@pytest.mark.parametrize(
    ("template", "field", "pool"),
    [
        (stateful_set(**DEVICES), "resourceClaims", "pods"),
        (stateful_set(affinity=apart_from({POD_NAME: "db-hunter2"})), "podAntiAffinity", "pods"),
        (
            stateful_set(affinity=apart_from({"app": "db"}, mismatchLabelKeys=[POD_NAME])),
            "podAntiAffinity",
            "pods",
        ),
        (postgres({"cnpg.io/instanceRole": "primary"}), "podAntiAffinity", "instances"),
        (
            postgres({"team": "hunter2"}, metadata={"labels": {"team": "hunter2"}}),
            "podAntiAffinity",
            "instances",
        ),
        (
            database("Cluster", spec=spread({"role": "replica"}, "DoNotSchedule")),
            SPREAD,
            "instances",
        ),
        (
            database("postgresql", spec=spread({"spilo-role": "master"}, "DoNotSchedule")),
            SPREAD,
            "instances",
        ),
        (
            database("MariaDB", spec={"affinity": apart_from({"k8s.mariadb.com/role": "primary"})}),
            "podAntiAffinity",
            "servers",
        ),
        (elastic(**DEVICES), "resourceClaims", "all"),
        (elastic(hostNetwork=True), "hostNetwork", "all"),
        (elastic(nodeName="hunter2"), "nodeName", "all"),
        (
            database(XTRADB, spec={"pxc": {"sidecars": [{"ports": [{"hostPort": 1}]}]}}),
            "hostPort",
            "pxc",
        ),
        (database(CLICKHOUSE, spec={"useTemplates": [{"name": "big"}]}), "useTemplates", "main"),
        (
            clickhouse(podDistribution=[{"type": "CircularReplication"}]),
            "podDistribution",
            "and 4 more",
        ),
        (clickhouse(podDistribution=[{"type": "MaxNumberPerNode"}]), "podDistribution", "main"),
        (clickhouse(podDistribution=[{"type": "hunter2"}]), "podDistribution", "main"),
        (clickhouse(spec={"affinity": apart_from({"hunter2": "{shardIndex}"})}), "macros", "main"),
    ],
)
def test_a_rule_that_placeholders_cannot_honour_is_a_warning(template, field, pool):
    (found,) = spec_findings(spec_of(template))

    assert (found.code, found.severity) == ("PlacementRuleIgnored", "Warning")
    assert found.subject == f"{template['kind']}/db"
    assert field in found.message
    assert pool in found.message
    assert "hunter2" not in str(found)
    assert spec_findings(spec_of(template, capacity={"reserve": "None"})) == []
    assert spec_findings(spec_of(template, capacity={"pools": [{"name": "a", "count": 1}]})) == []


def test_a_companions_rule_about_the_databases_pods_is_checked_too():
    near = {"podAffinity": {REQUIRED: [term({"cnpg.io/instanceRole": "primary"})]}}
    pooler = manifest(
        "postgresql.cnpg.io/v1", "Pooler", "p", spec={"template": {"spec": {"affinity": near}}}
    )

    assert [each.subject for each in spec_findings(spec_of(database("Cluster"), [pooler]))] == [
        "Pooler/p"
    ]


@pytest.mark.parametrize(
    ("template", "selected", "warned"),
    [
        (WIDGET, {"app": "db"}, False),
        (WIDGET, {"app": "cache"}, False),
        (WIDGET, {"tier": "cache"}, False),
        (WIDGET, {"app": "db", "role": "data"}, True),
        (database("Cluster"), {"app.kubernetes.io/name": "postgresql"}, True),
        (database("Cluster"), {"app.kubernetes.io/name": "redis"}, False),
    ],
)
def test_a_stated_pools_rule_must_select_its_pod_labels(template, selected, warned):
    pool = {"name": "a", "count": 3, "podLabels": {"app": "db"}, "affinity": apart_from(selected)}

    found = spec_findings(spec_of(template, capacity={"pools": [pool]}))

    assert [each.subject for each in found] == ["spec.capacity.pools"] * warned


def finalized(kind, finalizer):
    return database(kind, metadata={"finalizers": [finalizer]})


def rabbit(**override):
    return database("RabbitmqCluster", spec={"override": {"statefulSet": {"spec": override}}})


def when_deleted(policy):
    return {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": policy}}


STORED = with_claims(stateful_set())
DISPOSABLE = merged(STORED, {"spec": when_deleted("Delete")})
SIX = {"CouchbaseCluster", "Cluster", "postgresql", "Elasticsearch", CLICKHOUSE, "RabbitmqCluster"}


@pytest.mark.parametrize(
    ("template", "go"),
    [
        *((obj, kind in SIX) for kind, obj in DATABASES.items()),
        (WIDGET, False),
        (STORED, False),
        (DISPOSABLE, True),
        (merged(stateful_set(), {"spec": when_deleted("Delete")}), False),
        (finalized(XTRADB, "percona.com/delete-pxc-pvc"), True),
        (finalized(XTRADB, "percona.com/delete-pxc-pods-in-order"), False),
        (finalized(MONGODB, "delete-psmdb-pvc"), True),
        (
            database(
                "MariaDB", spec={"storage": {"pvcRetentionPolicy": {"whenDeleted": "Delete"}}}
            ),
            True,
        ),
        (
            database("Elasticsearch", spec={"volumeClaimDeletePolicy": "DeleteOnScaledownOnly"}),
            False,
        ),
        (
            database(
                CLICKHOUSE, spec={"defaults": {"storageManagement": {"reclaimPolicy": "Retain"}}}
            ),
            False,
        ),
        (
            database(
                CLICKHOUSE,
                spec={
                    "templates": {
                        "volumeClaimTemplates": [{"name": "data", "reclaimPolicy": "Retain"}]
                    }
                },
            ),
            False,
        ),
        (rabbit(**when_deleted("Retain")), False),
        (rabbit(**when_deleted("Retain"), volumeClaimTemplates=[{"spec": {}}]), True),
        (database("RabbitmqCluster", spec={"persistence": {"storage": "0"}}), False),
    ],
)
def test_whether_claims_go_with_the_database(template, go):
    found = spec_findings(spec_of(template, deletionPolicy="Delete"))

    assert [(it.code, it.severity) for it in found] == [("ClaimsGoWithDatabase", "Info")] * go
    assert spec_findings(spec_of(template, deleteClaims=True)) == []


@pytest.mark.parametrize(
    ("template", "companion", "subject"),
    [
        (
            database("Kafka"),
            merged(NODE_POOLS[1], {"spec": {"storage": {"deleteClaim": True}}}),
            "Kafka/db",
        ),
        (WIDGET, DISPOSABLE, "StatefulSet/db"),
    ],
)
def test_a_companion_can_have_claims_deleted(template, companion, subject):
    found = spec_findings(spec_of(template, [companion], deletionPolicy="Delete"))

    assert [each.subject for each in found] == [subject]


@pytest.mark.parametrize(
    ("template", "go"), [(STORED, True), (WIDGET, True), (stateful_set(), False)]
)
def test_delete_claims_is_announced_unless_there_are_none(template, go):
    found = spec_findings(spec_of(template, deletionPolicy="Delete", deleteClaims=True))

    assert ["spec.deleteClaims" in each.message for each in found] == [True] * go


@pytest.mark.parametrize("template", [database("Cluster"), STORED])
@pytest.mark.parametrize("stage", ["bootstrap", "beforeDelete", "teardown"])
def test_a_last_backup_belongs_before_the_deletion(template, stage):
    steps = {stage: [config_step("last-snapshot")]}

    (found,) = spec_findings(spec_of(template, deletionPolicy="Delete", deleteClaims=True, **steps))

    assert "spec.beforeDelete" in found.remedy
    assert ("too late for a backup" in found.message) == (stage == "teardown")


@pytest.mark.parametrize(
    "template",
    [
        *DATABASES.values(),
        DISPOSABLE,
        postgres({"role": "primary"}),
        clickhouse(spec={"affinity": one_per_node()}),
    ],
    ids=lambda each: each["kind"],
)
def test_no_damage_to_a_template_raises(template):
    template = merged(template, {"metadata": {"labels": {"a": "b"}}})
    for junk in (None, "text", [1], {"a": 1}):
        for each in damaged({k: v for k, v in template.items() if k != "status"}, junk):
            with suppress(ValidationError):
                spec_findings(spec_of(each, NODE_POOLS[:1], deletionPolicy="Delete"))


def test_no_damage_to_a_stated_rule_raises():
    for junk in (None, "text", [1], {"a": 1}):
        for each in damaged(apart_from({"app": "db"}, matchLabelKeys=["a"]), junk):
            pool = {"name": "a", "count": 1, "podLabels": {"app": "db"}, "affinity": each}
            with suppress(ValidationError):
                spec_findings(spec_of(WIDGET, capacity={"pools": [pool]}))


@pytest.mark.parametrize(
    ("obj", "found"),
    [
        (manifest("v1", "Secret", "s", data={"a": "hunter2"}), True),
        (manifest("v1", "Secret", "s", stringData={"a": "hunter2"}), True),
        (manifest("v1", "Secret", "s", data={}, stringData=None), False),
        (manifest("example.com/v1", "Secret", "s", data={"a": "hunter2"}), False),
        (manifest("v1", "ConfigMap", "s", data={"a": "hunter2"}), False),
    ],
)
def test_secrets_with_values_are_found_wherever_they_are(obj, found):
    stages = ("provision", "bootstrap", "beforeDelete", "teardown")
    spec = spec_of(obj, [obj], **{each: [{"name": "s", "resource": obj}] for each in stages})

    fields = ["spec.database", "spec.database.companions[0]", *(f"spec.{it}[s]" for it in stages)]
    assert [each.field for each in secrets_in(spec)] == fields * found
    assert spec_findings(spec) == []


@pytest.mark.parametrize(("blocks", "severity"), [(True, "Error"), (False, "Warning")])
def test_a_secrets_finding_quotes_none_of_it(blocks, severity):
    secret = manifest("v1", "Secret", "s", stringData={"hunter2": "hunter2"})
    (template,) = secrets_in(spec_of(WIDGET, [secret]))

    found = secret_finding(template, blocks=blocks)

    assert (found.code, found.severity) == ("SecretInGate", severity)
    assert "view role" in found.message
    assert "hunter2" not in str(found)
