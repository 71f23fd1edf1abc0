import asyncio
import json
import subprocess
import sys
from contextlib import suppress

import pytest
import yaml

from seatrial.cli.commands.plan import plan
from seatrial.cli.documents import objects_in
from seatrial.cli.options import TextOrJson, UsageError
from seatrial.cli.plan_text import as_text
from seatrial.gate.plan import Unplannable, check_identities, plans_of
from seatrial_lab.lab import CHECKOUT
from tests.support.databases import (
    DATABASES,
    FILE,
    NODE_POOLS,
    SHARED_DATA,
    damaged,
    database,
    needs_shared_data,
)
from tests.support.gates import gate, manifest, stateful_set

WIDGET = manifest("example.com/v1", "Widget", "w", status={"phase": "Up"})
POOLS = {"pools": [{"name": "all", "count": 2, "requests": {"cpu": "1500m"}}]}


@pytest.fixture
def planned(tmp_path, capsys):
    def run(*objects, file=None):
        if file is None:
            (file := tmp_path / "file").write_text(yaml.safe_dump_all(objects))
        plan([str(file)], TextOrJson.JSON)
        return json.loads(capsys.readouterr().out)

    return run


def counts(result):
    return {each["name"]: each["count"] for each in result["pools"]}


def test_a_gate_on_standard_input_as_text():
    text = (CHECKOUT / "examples/gate-cloudnativepg-karpenter.yaml").read_text()
    command = [sys.executable, "-m", "seatrial", "plan", "-f", "-"]

    result = subprocess.run(command, input=text, text=True, capture_output=True, check=True)

    lines = [" ".join(each.split()) for each in result.stdout.splitlines()]
    assert lines[0] == "GatedDatabaseCluster/ledger: Progressing"
    assert {"instances: 3 pods", "apart by topology.kubernetes.io/zone"} <= set(lines)
    assert lines[-1] == "In all: 3 pods, cpu 6, memory 24Gi, storage 360Gi"


def test_one_database_is_one_object(planned):
    result = planned(manifest("v1", "Secret", "s"), stateful_set(2))

    assert list(result) == ["pools", "readiness", "workloads"]
    assert list(result["readiness"]) == ["state", "message"]
    assert counts(result) == {"pods": 2}
    assert result["pools"][0]["requests"] == {"cpu": "20m", "memory": "32Mi"}


def test_several_are_items_and_node_pools_go_to_their_kafka(planned):
    items = {each["kind"]: each for each in planned(file=FILE)["items"]}

    assert list(items) == list(DATABASES)
    assert {each["readiness"]["state"] for each in items.values()} == {"Ready"}
    assert counts(items["Kafka"])["brokers"] == 4


@pytest.mark.parametrize(
    "file", sorted(CHECKOUT.glob("examples/gate*.yaml")), ids=lambda it: it.stem
)
def test_the_examples_have_no_warnings(planned, file):
    assert {each["severity"] for each in planned(file=file).get("findings", [])} <= {"Info"}


TEMPLATED = database("ClickHouseInstallation", spec={"useTemplates": [{"name": "big"}]})
SECRET = {"companions": [manifest("v1", "Secret", "s", stringData={"password": "hunter2"})]}
BEGUN = {"status": {"database": {"health": "Ready"}}}


@pytest.mark.parametrize(
    ("obj", "titles"),
    [
        (TEMPLATED, ["Warning PlacementRuleIgnored"]),
        (
            gate("ns", TEMPLATED, deletionPolicy="Delete"),
            ["Warning PlacementRuleIgnored", "Info ClaimsGoWithDatabase"],
        ),
        (gate("ns", database=SECRET), ["Error SecretInGate"]),
        (gate("ns", WIDGET, database=SECRET), ["Error SecretInGate"]),
        (gate("ns", database={**SECRET, "adopt": True}), ["Warning SecretInGate"]),
        (gate("ns", database=SECRET) | BEGUN, ["Warning SecretInGate"]),
    ],
)
def test_findings_are_in_the_json_and_in_the_text(planned, obj, titles):
    findings = planned(obj)["findings"]
    text = as_text(*asyncio.run(plans_of([obj])))

    assert [f"{each['severity']} {each['code']}" for each in findings] == titles
    assert all(words in text for each in findings for words in each.values())
    assert "hunter2" not in text


def test_a_gates_companions_count(planned):
    companions = [NODE_POOLS[0], {**stateful_set(5), "kind": "Deployment"}]

    result = counts(planned(gate("ns", database("Kafka"), database={"companions": companions})))

    assert (result["brokers"], result["deployment-db-pods"]) == (4, 5)


@pytest.mark.parametrize(
    ("expressions", "state"),
    [
        ({"readyWhen": "status.phase == 'Up'"}, "Ready"),
        ({"readyWhen": "true", "failedWhen": "status.phase == 'Up'"}, "Failed"),
    ],
)
def test_stated_pools_and_expressions_judge_the_database_beside_the_gate(
    planned, expressions, state
):
    template = manifest("example.com/v1", "Widget", "w")

    result = planned(gate("ns", template, database=expressions, capacity=POOLS), WIDGET)

    assert result["pools"] == POOLS["pools"]
    assert result["readiness"]["state"] == state


@pytest.mark.parametrize(("observed", "state"), [(2, "Failed"), (1, "Progressing")])
def test_a_gate_from_a_cluster_tells_what_it_last_saw(planned, observed, state):
    obj = gate("ns") | {"status": {"observedGeneration": observed}}
    obj["metadata"]["generation"], obj["status"]["database"] = 2, {"health": "Deleted"}

    assert planned(obj)["readiness"]["state"] == state


@pytest.mark.parametrize(
    ("obj", "missing"),
    [
        (WIDGET, "with spec.capacity.pools and spec.database.readyWhen"),
        (gate("ns", WIDGET), "Set spec.capacity.pools and spec.database.readyWhen"),
        (gate("ns", WIDGET, capacity=POOLS), "Set spec.database.readyWhen"),
        (gate("ns", WIDGET, database={"readyWhen": "true"}), "Set spec.capacity.pools"),
    ],
)
def test_an_unknown_kind_is_told_what_is_missing(planned, obj, missing):
    readiness = planned(obj)["readiness"]

    assert readiness["state"] == "Progressing"
    assert readiness["message"].endswith(missing)


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([], "is empty"),
        ([None], "holds no manifest"),
        ([{"kind": "Cluster"}], "its Cluster needs apiVersion"),
        ([database("Cluster", spec={"instances": "3"})], "Cluster/db.*instances must be a whole"),
        ([database("Cluster", spec={"storage": {"size": "1GB"}})], "not a quantity"),
        ([database("Elasticsearch", spec={"nodeSets": [{}]})], "'name' is missing"),
        ([gate("ns", capacity={"reserve": "All"})], "spec.capacity.reserve"),
        ([gate("ns", capacity={"pool": []})], "a gate has no field spec.capacity.pool$"),
        ([gate("ns", ttl="1h")], "spec.ttl: needs deletionPolicy: Delete"),
        ([{**gate("ns"), "kind": "GatedDatabaseClustr"}], "Did you mean GatedDatabaseCluster"),
        ([{**gate("ns"), "apiVersion": "seatrial.io/v1"}], "needs apiVersion: seatrial.dev/"),
        ([gate("ns", database={"readyWhen": "a =="})], "readyWhen cannot be evaluated"),
    ],
)
def test_nonsense_is_explained(planned, objects, message):
    with pytest.raises(UsageError, match=message):
        planned(*objects)


@pytest.mark.parametrize("obj", [*DATABASES.values(), gate("ns")], ids=lambda each: each["kind"])
def test_no_damage_to_a_manifest_ends_in_a_traceback(obj):
    async def survivors():
        for junk in (None, "text", [1], {"a": 1}):
            for each in list(damaged(obj, junk))[1:]:
                with suppress(Unplannable):
                    check_identities([each])
                    for found in await plans_of([each, *NODE_POOLS[:1]]):
                        yield as_text(found), json.dumps(found.to_json())

    async def some():
        return [each async for each in survivors()]

    assert asyncio.run(some())


def test_numbers_and_booleans_are_typed_and_dates_stay_text(tmp_path):
    (tmp_path / "file").write_text("{a: 3, b: false, c: 2026-01-02, d: 2026-01-02T03:04:05Z, e: =}")

    (obj,) = objects_in(str(tmp_path / "file"))

    assert obj == {"a": 3, "b": False, "c": "2026-01-02", "d": "2026-01-02T03:04:05Z", "e": "="}


# The other unhealthy samples show a failover, or an error that the operator retries.
FAILED = {"degraded_failed"}


@needs_shared_data
@pytest.mark.parametrize(
    "sample",
    sorted(SHARED_DATA.glob("database-status/*/*.yaml")),
    ids=lambda each: f"{each.parent.name}/{each.stem}",
)
def test_it_agrees_with_the_public_samples(planned, sample):
    ready = "healthy" in sample.stem or sample.stem == "ready"
    expected = "Ready" if ready else "Failed" if sample.stem in FAILED else "Progressing"

    assert planned(file=sample)["readiness"]["state"] == expected


def test_a_mistyped_database_kind_gets_a_suggestion(planned):
    result = planned(gate("ns", {**stateful_set(), "kind": "Statefulset"}))

    assert "Did you mean StatefulSet? If not: Set spec." in result["readiness"]["message"]


def test_a_manifest_cannot_start_a_line_of_the_plan(tmp_path, capsys):
    file = tmp_path / "widget.json"
    file.write_text(json.dumps({**WIDGET, "kind": "::error::one\n::error::two"}))

    plan([str(file)])

    assert capsys.readouterr().out.startswith(": :error::one ::error::two/w: Progressing\n")
