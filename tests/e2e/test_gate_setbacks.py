"""A gate among policies, broken webhooks, quotas and changing APIs."""

import json

import pytest

from seatrial.kube.errors import KubeError, UnknownKind
from seatrial.kube.objects import dig, name_of, uid_of
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from seatrial_lab.waiting import wait_for
from tests.support.cluster import codes
from tests.support.gates import (
    config_names,
    config_step,
    container,
    gate,
    install_widgets,
    manifest,
    podless_gate,
    renamed,
    stateful_set,
    summary_says,
)


def config_maps_in(namespace, operation):
    """An admission rule, and the selector that keeps it to the test's namespace."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    return [{**rule, "operations": [operation]}], {"namespaceSelector": selector}


def refuse_deletions(cluster, namespace):
    return refuse(cluster, namespace, *config_maps_in(namespace, "DELETE"))


def refuse(cluster, namespace, rules, scope):
    spec = {
        "matchConstraints": {"resourceRules": rules, **scope},
        "validations": [{"expression": "false", "message": "backups come first"}],
    }
    try:
        cluster.create({**named("ValidatingAdmissionPolicy", namespace), "spec": spec})
    except UnknownKind:
        pytest.skip("admission policies are off before Kubernetes 1.30")
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    return cluster.create({**named("ValidatingAdmissionPolicyBinding", namespace), "spec": binding})


def break_webhook(cluster, namespace, operation):
    """Its Service does not exist."""
    rules, scope = config_maps_in(namespace, operation)
    webhook = {
        "name": "absent.seatrial.test",
        "clientConfig": {"service": {"namespace": namespace, "name": "absent"}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": rules,
        **scope,
    }
    obj = named("ValidatingWebhookConfiguration", namespace)
    return cluster.create({**obj, "webhooks": [webhook]})


def await_refusal(request):
    """Admission takes up its configuration a moment after it is stored, and sends no event."""
    with pytest.raises(KubeError):  # noqa: PT012
        while True:
            request()


def skipped_teardown(cluster, namespace):
    events = cluster.api.items("Event", OPERATOR_NAMESPACE, fieldSelector="reason=TeardownSkipped")
    return "".join(each["message"] for each in events if namespace in each["message"])


@pytest.mark.slow
def test_a_broken_webhook_holds_the_gate_up_until_it_is_removed(cluster, namespace):
    webhook = break_webhook(cluster, namespace, "CREATE")
    path, probe = f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": "probe"}}
    await_refusal(lambda: cluster.api.request("POST", path, json=probe, params={"dryRun": "All"}))
    obj = cluster.create(podless_gate(namespace))

    assert "failed calling webhook" in cluster.stalled(obj, "ApiUnavailable", 240)["summary"]
    cluster.delete(webhook)
    assert cluster.verdict(obj)["phase"] == "Ready"


@pytest.mark.parametrize(
    ("obstruct", "code", "words"),
    [
        (refuse_deletions, "RequestRefused", "backups come first"),
        pytest.param(
            lambda *where: break_webhook(*where, "DELETE"),
            "ApiUnavailable",
            "failed calling webhook",
            marks=pytest.mark.slow,
        ),
    ],
    ids=["policy", "webhook"],
)
def test_a_deletion_that_is_stopped_says_why(cluster, namespace, obstruct, code, words):
    obstacle = obstruct(cluster, namespace)
    obj = cluster.create(podless_gate(namespace, deletionPolicy="Delete"))
    cluster.verdict(obj)
    await_refusal(lambda: cluster.api.delete(named("ConfigMap", "db", namespace), dryRun=["All"]))

    cluster.api.delete(obj)

    status = cluster.stalled(obj, code, 240)
    assert (status["phase"], words in status["summary"]) == ("Deleting", True)
    cluster.delete(obstacle)
    cluster.await_gone(obj)
    assert cluster.api.get("ConfigMap", "db", namespace) is None


def widget_gate(cluster, namespace, version):
    widget = manifest(f"{namespace}.test/{version}", "Widget", "db")
    spec = {"capacity": {"reserve": "None"}, "deletionPolicy": "Delete"}
    obj = cluster.create(gate(namespace, widget, database={"readyWhen": "true"}, **spec))
    assert cluster.verdict(obj)["phase"] == "Ready"
    return obj


@pytest.mark.slow
@pytest.mark.parametrize(
    ("created", "edited", "left"), [("v1", "v9", []), ("v2", "v1", []), ("v2", "v2", ["db"])]
)
def test_a_deletion_tries_both_versions_and_names_what_it_skips(
    cluster, namespace, created, edited, left
):
    crd = install_widgets(cluster, namespace, versions=("v1", "v2"))
    obj = widget_gate(cluster, namespace, created)
    cluster.api.patch(crd, {"spec": {"versions": crd["spec"]["versions"][:1]}})
    path = f"/apis/{namespace}.test/{{}}/namespaces/{namespace}/widgets"
    await_refusal(lambda: cluster.api.request("GET", path.format("v2")))
    template = {"apiVersion": f"{namespace}.test/{edited}"}
    cluster.api.patch(obj, {"spec": {"database": {"template": template}}})

    cluster.delete(obj)

    widgets = cluster.api.request("GET", path.format("v1")).json()["items"]
    assert list(map(name_of, widgets)) == left
    assert ("Widget/db" in skipped_teardown(cluster, namespace)) == bool(left)


@pytest.mark.slow
def test_a_database_that_goes_with_its_crd_stays_lost_and_is_torn_down(cluster, namespace):
    crd = install_widgets(cluster, namespace)
    obj = widget_gate(cluster, namespace, "v1")

    cluster.delete(crd)
    cluster.stalled(obj, "DatabaseDeleted")
    cluster.api.patch(obj, {"spec": {"teardown": [config_step("bye")]}})

    status = cluster.verdict(obj, 30)
    assert (status["phase"], codes(status)) == ("Failed", ["DatabaseDeleted"])
    cluster.delete(obj)
    assert (config_names(cluster, namespace), skipped_teardown(cluster, namespace)) == ({"bye"}, "")


@pytest.mark.slow
def test_a_crd_that_goes_before_the_database_is_waited_for(cluster, namespace):
    crd = install_widgets(cluster, namespace)
    spec = {"capacity": {"reserve": "None"}, "database": {"readyWhen": "true"}}
    nodes = config_step("nodes", readyWhen="'done' in data")
    widget = manifest(f"{namespace}.test/v1", "Widget", "db")
    obj = cluster.create(gate(namespace, widget, provision=[nodes], **spec))
    summary_says(cluster, obj, "waiting for ConfigMap/nodes")

    cluster.delete(crd)
    cluster.api.patch(named("ConfigMap", "nodes", namespace), {"data": {"done": ""}})

    cluster.stalled(obj, "KindNotFound")
    install_widgets(cluster, namespace)
    assert cluster.verdict(obj)["phase"] == "Ready"


@pytest.mark.slow
def test_a_failed_teardown_step_does_not_keep_its_namespace_from_going(cluster, namespace):
    step = config_step("bye", readyWhen="true", failedWhen="true")
    obj = cluster.create(podless_gate(namespace, teardown=[step], deletionPolicy="Delete"))
    cluster.verdict(obj)
    cluster.api.delete(obj)
    cluster.stalled(obj, "StepFailed")

    cluster.api.delete(named("Namespace", namespace))

    cluster.await_gone(obj, 60)
    assert "its namespace is being deleted" in skipped_teardown(cluster, namespace)


def test_a_gate_whose_spec_has_become_invalid_can_be_deleted(cluster, namespace):
    obj = cluster.create(podless_gate(namespace))
    cluster.verdict(obj)
    too_deep = json.loads("[" * 200 + "]" * 200)
    cluster.api.patch(obj, {"spec": {"database": {"template": {"filler": too_deep}}}})
    cluster.stalled(obj, "InvalidSpec")

    cluster.delete(obj)

    assert config_names(cluster, namespace) == {"db"}
    assert "its spec is invalid" in skipped_teardown(cluster, namespace)


def test_a_replaced_database_is_reported_and_keeps_the_steps_objects(cluster, namespace):
    written = podless_gate(namespace, bootstrap=[config_step("address")], deletionPolicy="Delete")
    obj = cluster.create(written)
    cluster.verdict(obj)
    database = named("ConfigMap", "db", namespace)

    cluster.api.delete(database)
    assert "claims" in cluster.stalled(obj, "DatabaseDeleted")["summary"]
    cluster.api.create({**database, "data": {"state": "up"}})

    assert codes(cluster.stalled(obj, "DatabaseReplaced")) == ["DatabaseReplaced"]
    cluster.delete(obj)
    assert cluster.api.get("ConfigMap", "db", namespace)
    assert cluster.api.get("ConfigMap", "address", namespace)
    assert "is not the gate's" in skipped_teardown(cluster, namespace)


def test_a_quota_full_of_its_own_placeholders_does_not_hold_a_gate_up(cluster, namespace):
    quota = {**named("ResourceQuota", "pods", namespace), "spec": {"hard": {"pods": "1"}}}
    cluster.api.wait(cluster.create(quota), lambda each: dig(each, "status", "used"))
    obj = cluster.create(gate(namespace, stateful_set(nodeSelector={"no-such": "node"})))
    first = cluster.await_object_of(obj, "Pod")
    before = summary_says(cluster, obj, "0 of 1 placed")

    edit = {"spec": {"database": {"template": stateful_set(nodeSelector={"nor": "this"})}}}
    cluster.api.patch(obj, edit)

    cluster.await_object_of(obj, "Pod", lambda pod: uid_of(pod) != uid_of(first))
    status = summary_says(cluster, obj, "0 of 1 placed")
    assert (status["observedGeneration"], codes(status)) == (2, [])
    assert status["stages"] == before["stages"]


@pytest.mark.slow
def test_a_gate_that_can_store_no_status_disturbs_no_competitor(cluster, namespace):
    huge = stateful_set(containers=[container(requests={"cpu": "1000"})])
    waiting = cluster.create(renamed(gate(namespace, huge), "waiting"))
    summary_says(cluster, waiting, "too little cpu")
    (placeholder,) = cluster.api.items("Pod", namespace)
    rules, scope = config_maps_in(namespace, "UPDATE")
    statuses = {"apiGroups": ["seatrial.dev"], "apiVersions": ["*"], "resources": ["*/status"]}
    refuse(cluster, namespace, [rules[0] | statuses], scope)
    await_refusal(lambda: cluster.api.patch(waiting, {"status": {}}, "status"))

    cluster.create(renamed(gate(namespace, huge), "mute"))

    def tries():
        return sum("/mute/status" in each["requestURI"] for each in cluster.requests())

    wait_for("it to try several times", lambda: tries() >= 6)
    assert list(map(uid_of, cluster.api.items("Pod", namespace))) == [uid_of(placeholder)]
