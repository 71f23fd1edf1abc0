"""The largest and the most awkward of what the API server admits, against a capped operator."""

import json
import re
import resource as rlimits
from contextlib import contextmanager
from pathlib import Path

import pytest

from seatrial.kube.objects import condition_of, is_ready, name_of
from seatrial.kube.resources import Resource
from seatrial.model.base import OPERATOR_NAMESPACE, RERUN_ANNOTATION
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.model.gate_spec import MAX_COMPANIONS, MAX_STEPS, StepStage
from seatrial.runtime.deep_json import DepthLimitedDecoder
from seatrial_lab.api import named
from seatrial_lab.install import start_operator_process
from seatrial_lab.processes import recall
from seatrial_lab.waiting import wait_for
from tests.support.cluster import finding, resource
from tests.support.gates import (
    REQUIRED,
    await_phase,
    config_step,
    gate,
    manifest,
    podless_gate,
    renamed,
    summary_says,
)

pytestmark = pytest.mark.slow

MEMORY_LIMIT = 512 * 2**20  # the chart's
CPU_SECONDS = 300
MAX_STATUS_BYTES = 256 * 2**10
ETCD_BYTES = 3 * 2**19


@contextmanager
def without_the_labs_operator(lab):
    deployment, api = named("Deployment", "seatrial", OPERATOR_NAMESPACE), lab.api()
    if lab.has_real_nodes:
        api.patch(deployment, {"spec": {"replicas": 0}})
        wait_for("its pod to go", lambda: not api.items("Pod", OPERATOR_NAMESPACE))
    elif process := recall(lab.pid_file("operator")):
        process.terminate()
        wait_for("the operator to stop", lambda: not recall(lab.pid_file("operator")))
    try:
        yield
    finally:
        if lab.has_real_nodes:
            api.patch(deployment, {"spec": {"replicas": 1}})
        else:
            start_operator_process(lab, "operator")


@pytest.fixture(scope="module")
def operator(lab):
    """Nothing starts it again, and it exits if it is too busy to renew its Lease."""
    with lab.network(), without_the_labs_operator(lab), pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            json, "_default_decoder", DepthLimitedDecoder()
        )  # the tests read its gates too
        process = start_operator_process(lab, "capped")
        rlimits.prlimit(process.pid, rlimits.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
        rlimits.prlimit(process.pid, rlimits.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        yield process
        process.terminate()
        process.wait(60)


@pytest.fixture(autouse=True)
def _others_go_on(operator, cluster, namespace, record_property):
    yield
    assert operator.poll() is None
    await_phase(cluster, cluster.create(renamed(podless_gate(namespace), "bystander")), "Ready")
    for obj in cluster.created:
        if obj["apiVersion"].startswith("seatrial.dev/"):
            stored = cluster.api.get(obj["kind"], name_of(obj), obj["metadata"].get("namespace"))
            assert len(json.dumps(stored["status"], ensure_ascii=False).encode()) < MAX_STATUS_BYTES
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{operator.pid}/status").read_text())
    record_property("peak_mebibytes", int(peak[1]) // 1024)
    assert int(peak[1]) * 1024 < MEMORY_LIMIT


def longest(stem, length):
    return stem.ljust(length, "x")


def labels(count, value):
    return {longest(f"key-{index}-", 63): value for index in range(count)}


def test_a_gate_with_every_list_full_and_every_name_at_its_longest(tenant, namespace):
    def config(stem):
        return manifest("v1", "ConfigMap", longest(stem, 253))

    def steps(stage):
        stems = (f"{stage.lower()}-{index}-" for index in range(MAX_STEPS))
        return [{"name": longest(each, 63), "resource": config(each)} for each in stems]

    written = podless_gate(namespace, **{stage: steps(stage) for stage in StepStage})
    written["metadata"]["name"] = longest("gate", 253)
    companions = [config(f"companion-{index}-") for index in range(MAX_COMPANIONS)]
    written["spec"]["database"]["companions"] = companions

    status = tenant.api.wait(tenant.create(written), is_ready, 400)["status"]

    assert (len(status["steps"]), len(status["companions"])) == (2 * MAX_STEPS, MAX_COMPANIONS)


def test_a_gate_that_requires_the_most_trials(tenant, namespace):
    names = [longest(f"trial-{index}-", 253) for index in range(32)]
    requires = [{"kind": "IngressScaleTest", "name": each} for each in names]

    created = tenant.create(podless_gate(namespace, requires=requires))

    assert len(summary_says(tenant, created, "0 of 32 required trials")["findings"]) == 32


def test_a_template_of_as_many_objects_as_fit(tenant, namespace):
    written = podless_gate(namespace)
    written["spec"]["database"]["template"]["filler"] = [{}] * (ETCD_BYTES // 4)

    status = tenant.stalled(tenant.create(written), "TemplateRefused", 120)

    assert "unknown field" in finding(status, "TemplateRefused")["message"]


def test_a_gate_that_leaves_etcd_no_room_for_a_status(tenant, namespace):
    written = podless_gate(namespace)
    written["spec"]["database"]["template"]["filler"] = "x" * (ETCD_BYTES - 100_000)

    status = tenant.stalled(tenant.create(written), "InvalidSpec")

    assert "no room for a status" in finding(status, "InvalidSpec")["message"]


def test_a_refusal_that_quotes_thousands_of_values(tenant, namespace):
    written = podless_gate(namespace)
    wrong = {f"key-{index}": f"hush {index}!" for index in range(3000)}
    written["spec"]["database"]["template"]["metadata"]["labels"] = wrong

    status = tenant.stalled(tenant.create(written), "TemplateRefused")

    assert "metadata.labels: Invalid value" in status["summary"]
    assert "hush" not in json.dumps(status)


@pytest.mark.parametrize("depth", [300, 700, 5000])
def test_a_template_that_is_nested_deeper_than_python_reads(tenant, namespace, depth):
    written = podless_gate(namespace)
    written["spec"]["database"]["template"]["filler"] = "NEST"
    text = json.dumps(written).replace('"NEST"', "[" * depth + "]" * depth)
    path = Resource.of(GATED_DATABASE_CLUSTER).path(namespace)

    reply = tenant.api.request(
        "POST", path, data=text, headers={"Content-Type": "application/json"}
    )
    tenant.created.append(reply.json())

    found = finding(tenant.stalled(written, "InvalidSpec"), "InvalidSpec")
    assert "nested more than 100 levels deep" in found["message"]


def test_rival_gates_with_thousands_of_node_terms(tenant, namespace):
    def rival(name):
        rules = ({"key": "a", "operator": "In", "values": [f"{name}{n}"]} for n in range(8000))
        terms = {"nodeSelectorTerms": [{"matchExpressions": [each]} for each in rules]}
        pool = {"name": "main", "count": 1, "affinity": {"nodeAffinity": {REQUIRED: terms}}}
        return renamed(podless_gate(namespace, capacity={"pools": [pool]}), name)

    for each in [tenant.create(rival(name)) for name in ("one", "other")]:
        summary_says(tenant, each, "outside the node selector")


def test_a_database_of_two_billion_pods(tenant, namespace):
    written = gate(namespace)
    written["spec"]["database"]["template"]["spec"]["replicas"] = 2**31 - 1

    assert "1,000 pods at most" in tenant.stalled(tenant.create(written), "TooManyPods")["summary"]


def tenfold(times):
    return "'a'" + ".replace('a', 'aaaaaaaaaa')" * times


def nested_loops(levels):
    return (
        "".join(f"[0,1,2,3,4,5,6,7,8,9].all(v{n}, " for n in range(levels)) + "true" + ")" * levels
    )


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (f"{tenfold(12)} == ''", "cannot be evaluated: it needs too much"),
        (nested_loops(12), "cannot be evaluated"),
        ("(" * 1000 + "true" + ")" * 1000, "cannot be evaluated"),
        (f"{tenfold(7)}.indexOf({tenfold(6)} + 'b') > 0", "it needs too much time"),
        (f"data[{tenfold(7)}] == ''", "its error is too long to show"),
    ],
    ids=["memory", "loops", "parentheses", "search", "long error"],
)
def test_the_worst_expressions(tenant, namespace, expression, words):
    written = podless_gate(namespace, database={"readyWhen": expression})

    status = summary_says(tenant, tenant.create(written), words)

    assert condition_of({"status": status}, "Ready")["status"] != "True"


def test_the_longest_rerun_annotation(tenant, namespace):
    written = podless_gate(namespace, bootstrap=[config_step("step")])
    value = "x" * (256 * 2**10 - len(RERUN_ANNOTATION))
    written["metadata"]["annotations"] = {RERUN_ANNOTATION: value}

    assert await_phase(tenant, tenant.create(written), "Ready")["trigger"].startswith("xxx")


PODS = {
    "labels": labels(64, "x" * 63),
    "nodeSelector": labels(64, "x" * 63),
    "annotations": labels(64, "x" * 16384),
    "tolerations": [{"key": longest(f"key-{n}-", 63), "operator": "Exists"} for n in range(32)],
    "imagePullSecrets": [{"name": longest(f"secret-{n}-", 253)} for n in range(16)],
}
AGES = "99999h" * 4


@pytest.mark.parametrize(
    ("kind", "spec", "code"),
    [
        ("AttachLatencyProbe", {"volumes": 64, "iterations": 1000}, "RequestRefused"),
        (
            "IngressScaleTest",
            {
                "ingressClassName": "nginx",
                "controller": {"address": "127.0.0.1"},
                "steps": list(range(99_981, 100_001)),
                "routes": {"paths": 16, "annotations": labels(16, "x" * 2048)},
            },
            "RequestRefused",
        ),
        ("CpuPinningAudit", {}, "NoMatchingNodes"),
    ],
)
def test_the_largest_trials(cluster, namespace, kind, spec, code):
    home = None if kind == "CpuPinningAudit" else namespace
    common = {"pods": PODS, "timeout": AGES, "interval": AGES, "historyLimit": 50}

    created = cluster.create(resource(kind, longest("trial", 253), home, **common, **spec))

    status = cluster.api.wait(created, lambda each: condition_of(each, "Stalled"))["status"]
    assert status["findings"][0]["code"] == code
