"""Regressions and thresholds.failOn on a real API server, and the Job that checks a rollout."""

import pytest
import yaml

from seatrial.kube.objects import dig, name_of
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from seatrial_lab.lab import CHECKOUT
from tests.support.attach import Storage
from tests.support.cluster import codes, finding, resource

EXAMPLE = CHECKOUT / "examples/gitops/rollout-check"


REFUSED = {
    "AttachLatencyProbe": ({"failOn": ["Regresed"]}, 'failOn[0]: Unsupported value: "Regresed"'),
    "IngressScaleTest": ({"failOn": ["AttachError"]}, "failOn[0]: Unsupported value"),
    "CpuPinningAudit": ({"failOn": ["SplitCore"], "ignore": ["SplitCore"]}, "also in ignore"),
}


def test_a_code_that_could_fail_nothing_is_refused(cluster):
    for kind, (thresholds, words) in REFUSED.items():
        namespace = None if kind == "CpuPinningAudit" else "seatrial"
        obj = resource(kind, "mistyped", namespace, thresholds=thresholds)

        assert words in cluster.kubectl_apply(obj, "--dry-run=server").stderr


def run_check(cluster, namespace, name):
    """Run the example's Job, and return its exit code and its output."""
    job = yaml.safe_load((EXAMPLE / "job.yaml").read_text())
    operator = cluster.api.get("Deployment", "seatrial", OPERATOR_NAMESPACE)
    containers = [each["spec"]["template"]["spec"]["containers"][0] for each in (job, operator)]
    containers[0]["image"] = containers[1]["image"]
    job = cluster.create({**job, "metadata": {"name": name, "namespace": namespace}})
    cluster.api.wait(
        job, lambda it: dig(it, "status", "succeeded") or dig(it, "status", "failed"), 400
    )
    (pod,) = cluster.api.items("Pod", namespace, labelSelector=f"job-name={name}")
    log = cluster.lab.run("kubectl", "logs", "-n", namespace, name_of(pod)).stdout
    return pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"], log


@pytest.mark.slow
@pytest.mark.real_nodes
@pytest.mark.timeout(900)
def test_slower_storage_is_named_and_fails_the_rollout_check(cluster, namespace):
    storage = Storage(cluster, namespace)
    driver = storage.driver(csiDriver="v1.0", registered="true")
    name = storage.storage_class(driver, attachDelay="200ms")
    texts = (EXAMPLE.joinpath(each).read_text() for each in ("access.yaml", "trial.yaml"))
    text = "\n---\n".join(texts).replace("namespace: seatrial", f"namespace: {namespace}")
    *access, probe = yaml.safe_load_all(text)
    probe["spec"] |= {"storageClassName": name, "iterations": 5, "spread": "0s"}
    for each in access:
        cluster.create(each)
    probe = cluster.create(probe)

    code, log = run_check(cluster, namespace, "before")

    assert code == 0, log
    fast = cluster.api.get("StorageClass", name)
    cluster.delete(fast)
    cluster.create({**fast, "metadata": {"name": name}, "parameters": {"attachDelay": "3800ms"}})
    cluster.api.patch(
        named("CSIDriver", driver), {"metadata": {"annotations": {"csiDriver": "v2"}}}
    )

    code, log = run_check(cluster, namespace, "after")

    status = cluster.verdict(probe)
    print(log)
    assert (code, status["phase"], codes(status, "Error")) == (1, "Failed", ["Regressed"]), log
    assert finding(status, "Regressed")["subject"] == "Phase attach"
    assert "Regressed: Phase attach went from" in log
    assert "Driver's version changed from v1.0 to v2" in status["summary"]
