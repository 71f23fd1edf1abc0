"""A grant is enough for what it is said to cover, and gives no more."""

import pytest

from seatrial.kube.objects import name_of
from seatrial_lab.api import named
from tests.support.gates import await_phase, job_step, manifest, podless_gate, stateful_set


def test_a_plain_grant_lets_a_gate_create_edit_and_delete_each_of_its_kinds(tenant, namespace):
    job = job_step("job", "true")["resource"]
    job["spec"]["suspend"] = True
    service = manifest("v1", "Service", "service", spec={"clusterIP": "None"})
    companions = [job, service, stateful_set(replicas=0)]
    written = podless_gate(namespace, deletionPolicy="Delete")
    written["spec"]["database"]["companions"] = companions
    created = tenant.create(written)
    await_phase(tenant, created, "Ready")

    for each in companions:
        each["metadata"]["labels"] = {"edited": "yes"}
    tenant.api.patch(created, {"spec": {"database": {"companions": companions}}})

    stored = [named(each["kind"], name_of(each), namespace) for each in companions]
    for each in stored:
        tenant.api.wait(each, lambda it: "edited" in it["metadata"]["labels"])
    tenant.delete(created)
    assert [tenant.api.get(it["kind"], name_of(it), namespace) for it in stored] == [None] * 3


@pytest.mark.slow
def test_steps_outside_the_namespace_need_only_their_own_flags(cluster, tenant, namespace):
    flags = ["--resource-in=default/configmaps", "--cluster-resource=runtimeclasses.node.k8s.io"]
    assert cluster.seatrial("grant", namespace, *flags).returncode == 0
    objects = [
        {"apiVersion": "v1", **named("ConfigMap", namespace, "default")},
        manifest("node.k8s.io/v1", "RuntimeClass", namespace, handler="none"),
    ]
    steps = [{"name": it["kind"].lower(), "resource": it, "readyWhen": "true"} for it in objects]
    runner = f"--as=system:serviceaccount:{namespace}:seatrial-runner"

    created = tenant.create(podless_gate(namespace, provision=steps, deletionPolicy="Delete"))

    await_phase(tenant, created, "Ready")
    tenant.delete(created)
    assert cluster.api.get("ConfigMap", namespace, "default") is None
    assert cluster.api.get("RuntimeClass", namespace) is None
    ask = ["kubectl", "auth", "can-i", "patch", "configmaps", "--namespace=kube-public", runner]
    assert cluster.lab.run(*ask, check=False).stdout == "no\n"
    assert cluster.seatrial("revoke", namespace).returncode == 0
