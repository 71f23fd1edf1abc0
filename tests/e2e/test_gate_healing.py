"""A gate says why it is stuck, and pushing a fix is enough."""

import pytest

from seatrial.kube.objects import dig, is_ready, label_of, uid_of
from seatrial_lab.api import named
from tests.support.cluster import codes, finding
from tests.support.gate_steps import (
    await_finding,
    edit,
    is_intact,
    settle,
    staged_step,
    times_created,
)
from tests.support.gates import container, gate, job_step, podless_gate, stateful_set, summary_says

pytestmark = pytest.mark.real_nodes

TYPO = "lab.invalid/busybux:1"
REVISION = "controller-revision-hash"


def pod_of(step):
    return step["resource"]["spec"]["template"]["spec"]


def ordered_set(replicas=1, strategy=None, **fields):
    """Its own controller replaces no pod while one is not ready."""
    template = stateful_set(replicas, containers=[container(**fields)])
    template["spec"]["podManagementPolicy"] = "OrderedReady"
    template["spec"] |= {"updateStrategy": {"type": strategy}} if strategy else {}
    return template


def job_runs(cluster, namespace, name="migrate"):
    return times_created(cluster, namespace, "jobs", name)


@pytest.mark.parametrize("policy", ["Never", pytest.param("OnFailure", marks=pytest.mark.slow)])
def test_a_failed_job_gives_its_exit_code_and_the_logs_command(cluster, namespace, policy):
    step = job_step("migrate", "echo no such table; exit 7")
    pod_of(step)["restartPolicy"] = policy
    obj = cluster.create(podless_gate(namespace, bootstrap=[step]))

    message = finding(cluster.stalled(obj, "StepFailed"), "StepFailed")["message"]

    assert "exited with code 7" in message
    command = message.split("`")[1]
    assert command == f"kubectl logs -n {namespace} job/migrate"
    if policy == "Never":  # Otherwise the Job deletes its pod as it gives up.
        assert "no such table" in cluster.lab.run(*command.split()).stdout


@pytest.mark.recreates("jobs")
def test_only_an_edit_of_the_failed_step_retries_it(cluster, namespace):
    schema = job_step("schema", "true")
    obj = cluster.create(podless_gate(namespace, bootstrap=[schema, job_step("migrate", "exit 1")]))
    cluster.stalled(obj, "StepFailed")
    failed = cluster.api.get("Job", "migrate", namespace)

    schema = job_step("schema", "echo edited")
    later = staged_step("users", "done")
    steps = [schema, job_step("migrate", "exit 1"), later]
    edit(cluster, obj, bootstrap=steps, database={"template": {"data": {"more": "yes"}}})
    cluster.api.wait(named("ConfigMap", "db", namespace), lambda each: "more" in each["data"])
    cluster.stalled(obj, "StepFailed")
    assert is_intact(cluster, failed)

    edit(cluster, obj, bootstrap=[schema, job_step("migrate", "true"), later])

    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)) == ("Ready", ["StepChanged"])
    assert (job_runs(cluster, namespace, "schema"), job_runs(cluster, namespace)) == (1, 2)


@pytest.mark.slow
@pytest.mark.recreates("configmaps")
def test_each_edit_is_one_retry_and_a_restart_is_none(cluster, namespace):
    obj = cluster.create(podless_gate(namespace, bootstrap=[staged_step("seed", "busy")]))
    settle(cluster, namespace, "seed", "bad")
    cluster.stalled(obj, "StepFailed")
    edit(cluster, obj, bootstrap=[staged_step("seed", "bad")])
    cluster.stalled(obj, "StepFailed")

    cluster.restart_operator()

    edit(cluster, obj, database={"timeout": "20m"})
    cluster.stalled(obj, "StepFailed")
    assert times_created(cluster, namespace, "configmaps", "seed") == 2


@pytest.mark.recreates("jobs")
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("crashes", "Its last try exited with code 3."),
        pytest.param("lacks a Secret", "CreateContainerConfigError", marks=pytest.mark.slow),
        pytest.param("is over a quota", "cannot create its pod", marks=pytest.mark.slow),
    ],
)
def test_a_job_that_gets_nowhere_says_why_and_a_fix_replaces_it(cluster, namespace, fault, words):
    step = job_step("migrate", "exit 3")
    step["resource"]["spec"]["backoffLimit"], pod_of(step)["restartPolicy"] = 6, "OnFailure"
    (main,) = pod_of(step)["containers"]
    if fault == "lacks a Secret":
        main["envFrom"] = [{"secretRef": {"name": "mistyped"}}]
    elif fault == "is over a quota":
        main["resources"] = {"requests": {"ephemeral-storage": "2Gi"}}
        hard = {"hard": {"requests.ephemeral-storage": "1Gi"}}
        quota = cluster.create(named("ResourceQuota", "team", namespace) | {"spec": hard})
        cluster.api.wait(quota, lambda each: dig(each, "status", "used"))
    obj = cluster.create(podless_gate(namespace, bootstrap=[step]))
    assert summary_says(cluster, obj, words)["phase"] == "Bootstrapping"

    edit(cluster, obj, bootstrap=[job_step("migrate", "true")])

    assert (cluster.verdict(obj)["phase"], job_runs(cluster, namespace)) == ("Ready", 2)


def test_no_edit_runs_a_job_again_that_only_its_expression_calls_failed(cluster, namespace):
    wrong = {"failedWhen": "has(status.completionTime)"}
    obj = cluster.create(podless_gate(namespace, bootstrap=[job_step("migrate", "true", **wrong)]))
    cluster.stalled(obj, "StepFailed")
    job = cluster.api.get("Job", "migrate", namespace)

    for script, timeout in (("true", "2h"), ("echo edited", "2h")):
        edit(cluster, obj, bootstrap=[job_step("migrate", script, timeout=timeout, **wrong)])
        cluster.stalled(obj, "StepFailed")
        assert is_intact(cluster, job)
    edit(cluster, obj, bootstrap=[job_step("migrate", "echo edited")])

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert job_runs(cluster, namespace) == 1


@pytest.mark.slow
def test_a_job_that_succeeds_after_its_timeout_is_not_run_again_by_an_edit(cluster, namespace):
    step = job_step("migrate", "true", timeout="1s")
    step["resource"]["spec"]["suspend"] = True
    obj = cluster.create(podless_gate(namespace, bootstrap=[step]))
    cluster.stalled(obj, "StepTimeout")
    job = cluster.api.patch(named("Job", "migrate", namespace), {"spec": {"suspend": False}})
    cluster.api.wait(job, lambda each: dig(each, "status", "completionTime"))

    edit(cluster, obj, bootstrap=[job_step("migrate", "echo edited")])

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert job_runs(cluster, namespace) == 1


@pytest.mark.recreates("jobs")
@pytest.mark.slow
def test_a_steps_bad_image_is_named_and_a_fix_replaces_the_job(cluster, namespace):
    step = job_step("migrate", "true")
    pod_of(step)["containers"][0]["image"] = TYPO
    obj = cluster.create(podless_gate(namespace, bootstrap=[step]))

    assert TYPO in await_finding(cluster, obj, "ImageUnavailable", 60)["message"]
    edit(cluster, obj, bootstrap=[job_step("migrate", "true")])

    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)) == ("Ready", [])
    assert job_runs(cluster, namespace) == 2


@pytest.mark.touches("pods")
@pytest.mark.parametrize("strategy", [None, pytest.param("RollingUpdate", marks=pytest.mark.slow)])
def test_the_databases_bad_image_is_named_and_a_fix_replaces_the_pod(cluster, namespace, strategy):
    obj = cluster.create(gate(namespace, ordered_set(2, strategy, image=TYPO)))

    assert TYPO in await_finding(cluster, obj, "ImageUnavailable", 60)["message"]
    edit(cluster, obj, database={"template": ordered_set(2, strategy)})

    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)) == ("Ready", [])


@pytest.mark.slow
@pytest.mark.touches("pods")
def test_undoing_a_bad_edit_replaces_only_the_pod_that_it_broke(cluster, namespace):
    obj = cluster.create(gate(namespace, ordered_set(2)))
    assert cluster.verdict(obj)["phase"] == "Ready"
    healthy = cluster.api.get("Pod", "db-0", namespace)
    edit(cluster, obj, database={"template": ordered_set(2, image=TYPO)})
    assert await_finding(cluster, obj, "ImageUnavailable")["subject"] == "Pod/db-1"

    edit(cluster, obj, database={"template": ordered_set(2)})

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert is_intact(cluster, healthy)


@pytest.mark.slow
def test_an_outdated_pod_that_has_been_ready_is_left_alone(cluster, namespace):
    probe = {"exec": {"command": ["test", "!", "-e", "/dev/shm/down"]}, "periodSeconds": 1}
    obj = cluster.create(gate(namespace, ordered_set(readinessProbe=probe)))
    assert cluster.verdict(obj)["phase"] == "Ready"
    cluster.lab.run("kubectl", "exec", "-n", namespace, "db-0", "--", "touch", "/dev/shm/down")
    pod = cluster.api.wait(named("Pod", "db-0", namespace), lambda each: not is_ready(each))

    edit(cluster, obj, database={"template": ordered_set()})

    def is_revised(latest):
        return latest["status"]["updateRevision"] != label_of(pod, REVISION)

    cluster.api.wait(named("StatefulSet", "db", namespace), is_revised)
    cluster.api.wait(obj, lambda each: "update is under way" in each["status"]["summary"])
    cluster.delete(obj)  # Whatever it had decided by then has now been done.
    assert uid_of(cluster.api.get("Pod", "db-0", namespace)) == uid_of(pod)
