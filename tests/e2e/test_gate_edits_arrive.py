"""An edit reaches its object, whoever else has written to that, or the gate says why not."""

from copy import deepcopy

import pytest

from seatrial.kube.objects import uid_of
from seatrial_lab.api import named
from seatrial_lab.waiting import wait_for
from tests.support.cluster import codes
from tests.support.gate_steps import (
    await_finding,
    edit,
    is_intact,
    settle,
    staged_step,
    times_created,
)
from tests.support.gates import (
    await_phase,
    config_step,
    container,
    gate,
    install_widgets,
    job_step,
    manifest,
    podless_gate,
    rerun,
    stateful_set,
)

UNRESERVED = {"capacity": {"reserve": "None"}}


def reapply(cluster, written):
    """As a GitOps tool does. Gives the status for that generation."""
    applied = cluster.kubectl_apply(written, "--server-side", "--force-conflicts")
    assert applied.returncode == 0, applied.stderr
    return cluster.verdict(written)


def test_a_dropped_field_goes_although_an_operator_has_respelled_it(cluster, namespace):
    install_widgets(cluster, namespace, fields=["spec"])
    spec = {"timeout": "90s", "limits": {"cpu": "1", "memory": "1024Mi"}, "size": 1}
    template = manifest(f"{namespace}.test/v1", "Widget", "db", spec=spec)
    written = gate(namespace, template, database={"readyWhen": "true"}, **UNRESERVED)
    assert reapply(cluster, written)["phase"] == "Ready"
    respelled = {"timeout": "1m30s", "limits": {"memory": "1Gi", "disk": "9Gi"}, "theirs": True}
    cluster.api.patch(template | named("Widget", "db", namespace), {"spec": respelled})

    template["spec"] = {"size": 1}

    assert reapply(cluster, written)["phase"] == "Ready"
    stored = cluster.api.wait(template | named("Widget", "db", namespace), bool)
    assert stored["spec"] == {"size": 1, "theirs": True}


def test_an_edit_may_leave_a_section_empty_or_to_its_defaults(cluster, namespace):
    """As `pgbouncer: {}` is, in CloudNativePG's Pooler."""
    crd = install_widgets(cluster, namespace, fields=["spec"])
    sections = {
        "bouncer": {"type": "object", "properties": {"mode": {"type": "string", "default": "a"}}},
        "limits": {"type": "object", "additionalProperties": {"type": "string"}},
    }
    (version,) = crd["spec"]["versions"]
    version["schema"]["openAPIV3Schema"]["properties"]["spec"] = {
        "type": "object",
        "properties": sections,
    }
    cluster.api.patch(crd, {"spec": {"versions": [version]}})
    spec = {"bouncer": {}, "limits": {"cpu": "1"}}
    template = manifest(f"{namespace}.test/v1", "Widget", "db", spec=spec)
    widget = template | named("Widget", "db", namespace)
    wait_for(
        "the schema",
        lambda: "mode" in cluster.kubectl_apply(widget, "--dry-run=server", "-oyaml").stdout,
    )
    written = gate(namespace, template, database={"readyWhen": "true"}, **UNRESERVED)
    assert cluster.verdict(cluster.create(written))["phase"] == "Ready"

    edit(cluster, written, database={"template": {"spec": {"limits": {"cpu": None}}}})

    assert cluster.verdict(written)["phase"] == "Ready"
    assert cluster.api.wait(widget, bool)["spec"] == {"bouncer": {"mode": "a"}, "limits": {}}


@pytest.mark.touches("statefulsets")
def test_a_dropped_field_goes_although_the_former_applier_still_owns_it(cluster, namespace):
    kept, old = {"name": "KEPT", "value": "1"}, {"name": "OLD", "value": "1"}
    probe = {"tcpSocket": {"port": 5432}}
    template = stateful_set(0, containers=[container(env=[kept, old], livenessProbe=probe)])
    template["metadata"]["namespace"] = namespace
    flags = "--server-side", "--field-manager=kustomize-controller"
    assert cluster.kubectl_apply(deepcopy(template), *flags).returncode == 0
    database = {"adopt": True, "readyWhen": "true"}
    written = gate(namespace, template, database=database, **UNRESERVED)
    assert reapply(cluster, written)["phase"] == "Ready"

    (main,) = template["spec"]["template"]["spec"]["containers"]
    main |= {"env": [kept], "livenessProbe": {"exec": {"command": ["true"]}}}

    assert reapply(cluster, written)["phase"] == "Ready"
    stored = cluster.api.get("StatefulSet", "db", namespace)
    (main,) = stored["spec"]["template"]["spec"]["containers"]
    assert main["env"] == [kept]
    assert main["livenessProbe"].keys() & {"exec", "tcpSocket"} == {"exec"}


def test_an_edit_reaches_a_steps_configuration_and_never_repeats_its_job(cluster, namespace):
    steps = [config_step("address", {"host": "a", "port": "1"}), job_step("seed", "true")]
    obj = cluster.create(podless_gate(namespace, bootstrap=steps))
    assert cluster.verdict(obj)["phase"] == "Ready"
    before = cluster.api.get("ConfigMap", "address", namespace)

    edit(cluster, obj, bootstrap=[config_step("address", {"host": "b"}), job_step("seed", "id")])

    status, after = cluster.verdict(obj), cluster.api.get("ConfigMap", "address", namespace)
    assert (after["data"], uid_of(after)) == ({"host": "b"}, uid_of(before))
    assert (status["phase"], codes(status)) == ("Ready", ["StepChanged"])
    assert 'The edit of step "seed" was not applied' in status["summary"]
    assert 'step "seed"' in cluster.await_event(obj, "StepChanged")["message"]
    assert times_created(cluster, namespace, "jobs", "seed") == 1


def test_no_retry_deletes_an_object_whose_step_has_once_succeeded(cluster, namespace):
    """It may be a bucket or a logical database, with data in it."""
    obj = cluster.create(podless_gate(namespace, bootstrap=[staged_step("bucket", "done")]))
    assert cluster.verdict(obj)["phase"] == "Ready"
    bucket = cluster.api.get("ConfigMap", "bucket", namespace)

    edit(cluster, obj, bootstrap=[staged_step("bucket", "bad")])
    cluster.stalled(obj, "StepFailed")
    rerun(cluster, obj, "1")
    edit(cluster, obj, bootstrap=[staged_step("bucket", "busy")])
    await_phase(cluster, obj, "Bootstrapping")
    cluster.api.wait(bucket, lambda each: each["data"] == {"state": "busy"})
    settle(cluster, namespace, "bucket", "done")

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert is_intact(cluster, bucket)


def test_a_refused_edit_of_a_running_step_leaves_its_object(cluster, namespace):
    step = staged_step("nodes", "busy")
    obj = cluster.create(podless_gate(namespace, provision=[step]))
    made = cluster.api.wait(named("ConfigMap", "nodes", namespace), bool)
    step["resource"]["dtaa"] = {}

    edit(cluster, obj, provision=[step])

    assert await_finding(cluster, obj, "TemplateRefused")["severity"] == "Warning"
    assert is_intact(cluster, made)


def test_an_edit_that_was_refused_and_taken_back_takes_no_field_from_others(cluster, namespace):
    install_widgets(cluster, namespace, fields=["spec"])
    template = manifest(f"{namespace}.test/v1", "Widget", "db", spec={"backup": {"target": "a"}})
    written = gate(namespace, template, database={"readyWhen": "true"}, **UNRESERVED)
    assert reapply(cluster, written)["phase"] == "Ready"
    widget = template | named("Widget", "db", namespace)
    cluster.api.patch(widget, {"spec": {"backup": {"keep": 7}}})

    template |= {"spec": {}, "misspelt": 1}
    cluster.kubectl_apply(written, "--server-side")
    cluster.stalled(written, "TemplateRefused")
    del template["misspelt"]
    template["spec"] = {"backup": {"target": "b"}}

    assert reapply(cluster, written)["phase"] == "Ready"
    assert cluster.api.wait(widget, bool)["spec"] == {"backup": {"target": "b", "keep": 7}}


def test_a_mistyped_database_can_be_corrected_until_it_exists(cluster, namespace):
    written = podless_gate(namespace)
    template = written["spec"]["database"]["template"]
    right = deepcopy(template)
    template |= {"apiVersion": "core/v1", "kind": "ConfigMapp", "metadata": {"name": "bd"}}
    obj = cluster.create(written)
    cluster.stalled(obj, "KindNotFound")

    edit(cluster, obj, database={"template": right})

    assert cluster.verdict(obj)["database"]["name"] == "db"
    for change in ({"apiVersion": "core/v1"}, {"kind": "Secret"}, {"metadata": {"name": "bd"}}):
        written["spec"]["database"]["template"] = right | change
        refusal = cluster.kubectl_apply(written, "--server-side", "--force-conflicts").stderr
        assert "cannot be changed once the database exists" in refusal
