"""The pods of every trial are admitted in a namespace that has a LimitRange."""

import pytest

from seatrial.kube.objects import name_of
from seatrial.model.base import AUDIT_NAMESPACE
from seatrial.runtime.pod_resources import SMALL, fit_resources
from seatrial.runtime.pods import IDLE, program_pod
from seatrial_lab.api import named
from tests.support.attach import Storage
from tests.support.cluster import example
from tests.support.ingress_lab import TRAEFIK, ScaleTests

STRICT = {
    "type": "Container",
    "min": {"cpu": "250m", "memory": "128Mi"},
    "max": {"cpu": "1", "memory": "200Mi"},
    "maxLimitRequestRatio": {"cpu": "2"},
}


def limit(cluster, namespace, *rules):
    return cluster.create({**named("LimitRange", "sizes", namespace), "spec": {"limits": rules}})


@pytest.mark.parametrize(
    "rule",
    [
        STRICT,
        {"type": "Container", "max": {"cpu": "110m"}, "maxLimitRequestRatio": {"cpu": "1.1"}},
        {"type": "Container", "maxLimitRequestRatio": {"memory": "1.5", "ephemeral-storage": "3"}},
        {"type": "Pod", "min": {"memory": "1G"}, "max": {"ephemeral-storage": "100Mi"}},
    ],
)
def test_the_api_server_admits_a_fitted_pod_where_it_refuses_the_defaults(cluster, namespace, rule):
    limit_range = limit(cluster, namespace, rule)
    pod = {"apiVersion": "v1", "kind": "Pod", **program_pod("a", "idle", "image", IDLE)}
    pod["metadata"]["namespace"] = namespace
    refused = cluster.kubectl_apply(pod, "--dry-run=server")

    pod["spec"]["containers"][0]["resources"] = fit_resources(SMALL, {}, [limit_range])

    admitted = cluster.kubectl_apply(pod, "--dry-run=server")
    assert ("Forbidden" in refused.stderr, admitted.returncode) == (True, 0), admitted.stderr


@pytest.mark.real_nodes
def test_a_probe_and_a_scale_test_pass_under_a_strict_limit_range(cluster, namespace):
    limit(cluster, namespace, STRICT)
    chosen = {"resources": {"requests": {"memory": "150Mi"}}}

    probe = Storage(cluster, namespace).probe("lab", pods=chosen)
    pod = cluster.await_object_of(probe, "Pod", lambda it: "start" in name_of(it))
    assert cluster.verdict(probe)["phase"] == "Passed"
    assert ScaleTests(cluster, namespace).run(TRAEFIK, samples=1)["phase"] == "Passed"

    assert pod["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "250m", "memory": "150Mi"},
        "limits": {"cpu": "500m", "memory": "200Mi"},
    }


@pytest.mark.real_nodes
@pytest.mark.slow
def test_an_audit_passes_under_a_limit_range(cluster):
    if cluster.api.get("Node", "pinning") is None:
        pytest.skip("the lab has no node with the static CPU policy, which takes two CPUs")
    # The lab's node has only one CPU to give, which the pinned probe takes.
    limit(cluster, AUDIT_NAMESPACE, {"type": "Container", "min": {"memory": "128Mi"}})
    audit = example("pinning")
    del audit["spec"]["probes"]["runtimeClassNames"]

    status = cluster.verdict(cluster.create(audit))

    assert status["summary"] == "1 of 1 node passed; 2 of 2 probes passed."
