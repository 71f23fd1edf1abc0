"""What the API server refuses of a gate's spec, and what holds a gate up before it reserves."""

import json

import pytest

from seatrial.gate.profiles.placement import PREFERRED
from seatrial.kube.objects import condition_of
from seatrial.model.base import OPERATOR_NAMESPACE
from tests.support.cluster import finding
from tests.support.gates import (
    config_names,
    config_step,
    container,
    gate,
    install_widgets,
    job_step,
    manifest,
    one_per_node,
    podless_gate,
    renamed,
    stateful_set,
    widget_crd,
)

SECRET = "hunter2 is/the password"


def without(obj, key):
    return {name: value for name, value in obj.items() if name != key}


def step_without(key):
    return [{"name": "one", "resource": without(manifest("v1", "ConfigMap", "one"), key)}]


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"template": without(stateful_set(), "kind")}, "spec.database.template.kind: Required"),
        ({"template": without(stateful_set(), "apiVersion")}, "template.apiVersion: Required"),
        ({"template": {**stateful_set(), "metadata": {}}}, "template.metadata.name: Required"),
        ({"bootstrap": step_without("kind")}, "spec.bootstrap[0].resource.kind: Required"),
        ({"bootstrap": step_without("metadata")}, "spec.bootstrap[0].resource.metadata: Required"),
        ({"bootstrap": [config_step("a"), config_step("a")]}, "spec.bootstrap[1]: Duplicate"),
        ({"ttl": "8h"}, "spec.ttl: Invalid value"),
        ({"capacity": {"patience": "1h"}}, "must be at most 10m"),
        ({"requires": [{"kind": "Pod", "name": "a"}]}, "spec.requires[0].kind: Unsupported"),
        (
            {"requires": [{"kind": "CpuPinningAudit", "name": "a", "namespace": "b"}]},
            "spec.requires[0].namespace: Invalid value",
        ),
        ({"capacity": {"timeout": "5 minutes"}}, "spec.capacity.timeout: Invalid value"),
        (
            {"capacity": {"pools": [{"name": "a", "count": 1, "requests": {"cpu": "lots"}}]}},
            "spec.capacity.pools[0].requests.cpu: Invalid value",
        ),
        (
            {"capacity": {"pools": [{"name": "a", "count": 1, "affinity": one_per_node()}]}},
            "spec.capacity.pools[0].podLabels: Invalid value",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_spec_is_refused(cluster, spec, complaint):
    result = cluster.kubectl_apply(gate("seatrial", **spec), "--dry-run=server")

    assert result.returncode == 1
    assert complaint in result.stderr


def test_a_template_keeps_its_metadata_and_cannot_be_renamed(cluster, namespace):
    written = podless_gate(namespace)
    template = written["spec"]["database"]["template"]
    template["metadata"] |= {"labels": {"team": "a"}, "annotations": {"note": "b"}}

    cluster.verdict(cluster.create(written))

    metadata = cluster.api.get("ConfigMap", "db", namespace)["metadata"]
    assert (metadata["labels"]["team"], metadata["annotations"]["note"]) == ("a", "b")
    for field, change in {
        "metadata.name": {"metadata": {"name": "other"}},
        "kind": {"kind": "Secret"},
        "apiVersion": {"apiVersion": "example.com/v1"},
    }.items():
        written["spec"]["database"]["template"] = {**template, **change}
        assert f"spec.database.template.{field}: Invalid" in cluster.kubectl_apply(written).stderr


def operator_log(cluster):
    if not cluster.lab.has_real_nodes:
        return cluster.lab.log("operator").read_text()
    return cluster.lab.run("kubectl", "logs", "-n", OPERATOR_NAMESPACE, "deploy/seatrial").stdout


def step_of(resource):
    return [{"name": "one", "resource": resource}]


def misspelt():
    return stateful_set(nodeSelecter={"disk": "ssd"})


def privileged_step():
    step = job_step("one", "true")
    del step["resource"]["spec"]["template"]["spec"]["securityContext"]
    return [step]


def test_nothing_is_reserved_for_a_gate_that_could_not_finish(cluster, namespace):
    elsewhere = {**manifest("v1", "ConfigMap", "a"), "metadata": {"name": "a", "namespace": "b"}}
    cluster_wide = manifest("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "a")
    leaky = stateful_set(containers=[container(imagePullPolicy=SECRET)])
    megabytes = stateful_set(containers=[container(limits={"memory": "256MB"})])
    lower_case = stateful_set(containers=[container(requests={"memory": "256mi"})])
    malformed = {"name": "a", "count": 1, "podLabels": {"app": "db"}}
    malformed["topologySpreadConstraints"] = [{"labelSelector": "app=db"}]
    termless = {"name": "a", "count": 1, "podLabels": {"app": "db"}}
    termless["affinity"] = {"podAffinity": {PREFERRED: [{"weight": 1}]}}
    cases = [
        ({"bootstrap": step_of(elsewhere)}, "OutsideNamespace", "names another namespace"),
        ({"bootstrap": step_of(cluster_wide)}, "OutsideNamespace", "is not namespaced"),
        (
            {"database": {"companions": [elsewhere]}},
            "OutsideNamespace",
            "must be in the gate's namespace",
        ),
        ({"teardown": privileged_step()}, "TemplateRefused", "Correct spec.teardown[one]"),
        ({"bootstrap": step_of(stateful_set())}, "DuplicateObject", "both create StatefulSet/db"),
        ({"bootstrap": privileged_step()}, "TemplateRefused", "violates PodSecurity"),
        ({"template": misspelt()}, "TemplateRefused", "nodeSelecter"),
        ({"template": leaky}, "TemplateRefused", "imagePullPolicy: Unsupported value: …"),
        ({"template": megabytes}, "TemplateRefused", "containers[0].resources.limits.memory of"),
        ({"template": lower_case}, "TemplateRefused", "containers[0].resources.requests.memory of"),
        ({"database": {"readyWhen": "staus.ready"}}, "InvalidExpression", "undeclared reference"),
        ({"capacity": {"pools": [malformed]}}, "TemplateRefused", "Correct spec.capacity.pools"),
        ({"capacity": {"reserve": "None", "pools": [termless]}}, "TemplateRefused", "affinity"),
        (
            {"template": manifest("v1", "ConfigMap", "db")},
            "NoProfile",
            "Set spec.capacity.pools and spec.database.readyWhen.",
        ),
    ]
    for index, (spec, code, words) in enumerate(cases):
        written = gate(namespace, **spec)
        written["metadata"]["name"] = f"case-{index}"

        status = cluster.stalled(cluster.create(written), code)

        assert (status["phase"], words in status["summary"]) == ("Pending", True), status
        assert "hunter2" not in json.dumps(status)
    assert cluster.api.items("Pod", namespace) == []
    assert "hunter2" not in json.dumps(cluster.api.items("Event", namespace))
    log = operator_log(cluster)
    assert f"{namespace}/case-0" in log
    assert "hunter2" not in log


def test_a_runaway_expression_holds_up_its_own_gate_alone(cluster, namespace):
    doubling = "['text']" + ".map(a, a + a + a + a)" * 15 + ".exists(a, a.contains('y'))"
    runaway = renamed(podless_gate(namespace, database={"readyWhen": doubling}), "runaway")
    bad, good = cluster.create(runaway), cluster.create(podless_gate(namespace))

    assert "memory" in cluster.stalled(bad, "InvalidExpression")["summary"]
    assert cluster.verdict(good)["phase"] == "Ready"
    assert config_names(cluster, namespace) == {"db"}


def test_an_unknown_kind_waits_for_its_crd_then_its_grant_then_its_status(cluster, namespace):
    group = f"{namespace}.test"
    written = gate(
        namespace,
        manifest(f"{group}/v1", "Widget", "db", spec={"size": 1}),
        database={"readyWhen": "status.phase == 'Up'"},
        capacity={"pools": [{"name": "members", "count": 2, "requests": {"cpu": "20m"}}]},
    )
    obj = cluster.create(written)
    assert "has no kind Widget" in cluster.stalled(obj, "KindNotFound")["summary"]

    cluster.create(widget_crd(group))
    remedy = finding(cluster.stalled(obj, "MissingGrant"), "MissingGrant")["remedy"]
    assert remedy == f"Run: seatrial grant {namespace} --resource widgets.{group}"

    assert cluster.seatrial(*remedy.split()[2:]).returncode == 0
    widget = cluster.await_object_of(obj, "Widget")
    cluster.api.patch(widget, {"spec": {"size": 2}})
    cluster.api.patch(widget, {"status": {"phase": "Up", "observedGeneration": 1}}, "status")
    stale = cluster.api.wait(obj, lambda each: "older generation" in each["status"]["summary"])
    assert condition_of(stale, "Ready")["status"] != "True"

    cluster.api.patch(widget, {"status": {"observedGeneration": 2}}, "status")
    status = cluster.verdict(obj)
    assert (status["phase"], status["capacity"]["pools"][0]["placed"]) == ("Ready", 2)
    cluster.await_only(obj)


@pytest.mark.parametrize(
    ("fields", "phase", "words"),
    [
        (["spec", "status"], "Bootstrapping", "it has no Ready condition"),
        pytest.param(["spec"], "Ready", "1 bootstrap step done", marks=pytest.mark.slow),
        pytest.param([], "Pending", "Set spec.bootstrap[one].readyWhen", marks=pytest.mark.slow),
    ],
    ids=["a status", "no status", "any field"],
)
def test_only_a_kind_without_a_status_is_done_by_existing(cluster, namespace, fields, phase, words):
    install_widgets(cluster, namespace, fields=fields)
    step = step_of(manifest(f"{namespace}.test/v1", "Widget", "one"))
    obj = cluster.create(podless_gate(namespace, bootstrap=step))

    def settled(each):
        return each["status"].get("phase") == "Ready" or words in each["status"].get("summary", "")

    assert cluster.api.wait(obj, settled)["status"]["phase"] == phase
