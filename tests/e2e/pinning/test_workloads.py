"""Pods that were already running are judged."""

import itertools
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from seatrial.kube.objects import is_ready, name_of
from seatrial_lab import cgroups
from seatrial_lab.images.base import OPERATOR_IMAGE
from tests.support.cluster import codes, example, finding
from tests.support.pinning_lab import OFF, ONE_CPU, PINNING, self_tuning_pod, sleeper

# 300 threads, of which one leaves the container's cpuset if the node's are mounted.
THREADS = """
import os, pathlib, threading, time
for _ in range(299):
    (thread := threading.Thread(target=time.sleep, args=[3600], daemon=True)).start()
pathlib.Path(f"/proc/self/task/{thread.native_id}/comm").write_text("stray")
pathlib.Path("/cpusets/tasks").write_text(str(thread.native_id))
os.sched_setaffinity(thread.native_id, range(os.cpu_count()))
pathlib.Path("/tmp/ready").touch()
time.sleep(3600)
"""


@pytest.mark.slow
@pytest.mark.real_nodes
def test_the_example_of_a_standing_check_passes(cluster, pinning_node):
    cluster.api.wait(cluster.create(sleeper("default", ONE_CPU)), is_ready)

    status = cluster.verdict(cluster.create(example("pinning-workloads")))

    assert status["summary"] == "1 of 1 node passed; 1 of 1 workload passed."


@pytest.mark.real_nodes
def test_running_workloads_are_judged_untouched(cluster, audit, pinning_node):
    def start(container=None, **spec):
        pod = sleeper("default", container, **spec)
        pod["metadata"]["labels"] = {"judged": "yes"}
        return cluster.create(pod)

    cluster.create(sleeper("default", runtimeClassName="unpinned"))  # wrong, but not selected
    pods = [start(ONE_CPU), start(), start(runtimeClassName="unpinned")]
    pinned, _, intruder = pods = [cluster.api.wait(pod, is_ready) for pod in pods]
    selector = {"matchLabels": {"judged": "yes"}}

    status = cluster.verdict(audit(PINNING, probes=OFF, workloads={"selector": selector}))

    assert codes(status, "Error") == ["ExclusiveCpusShared"]
    assert "2 of 3 workloads passed;" in status["summary"]
    assert "nothing in its pod is pinned" in finding(status, "NotEligible")["message"]
    message = finding(status, "ExclusiveCpusShared")["message"]
    assert f"gave default/{name_of(intruder)}/main the shared pool" in message
    assert f"exclusively to default/{name_of(pinned)}/main" in message
    runtimes = {it.get("name"): it["verdict"] for it in status["results"]["runtimeClasses"]}
    assert runtimes == {None: "Passed", "unpinned": "Failed"}
    assert [each for each in cluster.requests() if name_of(pinned) in json.dumps(each)] == []


@pytest.mark.real_nodes
def test_a_pod_that_only_looks_pinned_and_a_node_that_is_not_as_expected(
    cluster, audit, pinning_node
):
    pod = sleeper("default", {"resources": {"limits": {"cpu": "1"}}})
    pod["metadata"]["labels"] = {"app": "db"}
    cluster.api.wait(cluster.create(pod), is_ready)
    named = {"selector": {"matchLabels": {"app": "db"}}}
    expect = {"policy": "static", "reservedCpus": "99", "options": {"full-pcpus-only": "true"}}

    status = cluster.verdict(audit(PINNING, probes=OFF, workloads=named, expect=expect))

    assert codes(status, "Error") == ["UnexpectedConfig", "NotEligible"]
    reserved = status["results"]["configurations"][0]["reservedCpus"]
    assert finding(status, "UnexpectedConfig")["message"] == (
        f"On pinning, reservedCpus is {reserved}, not 99;"
        " option full-pcpus-only is false, not true."
    )
    assert "main the memory limit is missing" in finding(status, "NotEligible")["message"]


@pytest.mark.real_nodes
@pytest.mark.skipif(cgroups.is_unified(), reason="on cgroup v2 one thread cannot leave alone")
def test_one_stray_thread_among_hundreds_is_found(cluster, audit, pinning_node):
    container = {
        **ONE_CPU,
        "image": OPERATOR_IMAGE,
        "command": ["python", "-c", THREADS],
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": "cpusets", "mountPath": "/cpusets"}],
        "readinessProbe": {"exec": {"command": ["ls", "/tmp/ready"]}, "periodSeconds": 1},
    }
    volumes = [{"name": "cpusets", "hostPath": {"path": "/sys/fs/cgroup/cpuset"}}]
    cluster.api.wait(cluster.create(sleeper("default", container, volumes=volumes)), is_ready)

    status = cluster.verdict(audit(PINNING, probes=OFF))

    assert status["phase"] == "Failed"
    assert " threads (stray)." in (message := finding(status, "NotPinned")["message"])
    assert ": 1 of 30" in message  # a readiness probe may be running too


@pytest.mark.slow
@pytest.mark.real_nodes
@pytest.mark.timeout(1200)
def test_a_healthy_node_whose_pods_come_and_go_passes_20_runs(cluster, audit, pinning_node):
    cluster.api.wait(cluster.create(sleeper("default")), is_ready)
    over = threading.Event()

    def churn(container):
        for count in itertools.count():
            if over.is_set():
                return count
            brief = {**container, "command": ["sleep", str((1, 12, 2, 4)[count % 4])]}
            pod = cluster.api.create(sleeper("default", brief, restartPolicy="Never"))
            pod = cluster.api.wait(pod, lambda it: it["status"]["phase"] in ("Succeeded", "Failed"))
            cluster.api.delete(pod)
            assert pod["status"]["phase"] == "Succeeded"
        return None

    with ThreadPoolExecutor() as pool:
        churned = [pool.submit(churn, container) for container in (ONE_CPU, {})]
        try:
            obj = audit(PINNING, probes=OFF, interval="1s", historyLimit=50)
            done = cluster.api.wait(obj, lambda it: it["status"].get("history", [])[19:], 1000)
        finally:
            over.set()

    history = done["status"]["history"]
    assert [each["summary"] for each in history if each["phase"] != "Passed"] == []
    assert [each["number"] for each in history if "retries" in each] == []
    assert min(each.result() for each in churned) >= 10
    assert any(" workloads passed" in each["summary"] for each in history)  # not the sleeper alone


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_narrow_cpuset_fails_and_a_narrow_mask_does_not(cluster, audit, pinning_node):
    if 0 not in os.sched_getaffinity(0):
        pytest.skip("the runtime misplaced needs CPU 0")
    pods = [
        sleeper("default", runtimeClassName="misplaced"),
        sleeper("default", {"command": ["taskset", "1", "sleep", "inf"]}),
    ]
    confined, _ = [cluster.api.wait(cluster.create(pod), is_ready) for pod in pods]

    status = cluster.verdict(audit(PINNING, probes=OFF))

    assert status["summary"].endswith("with SharedPoolNarrowed; 1 of 2 workloads passed.")
    assert name_of(confined) in finding(status, "SharedPoolNarrowed")["message"]


# A kubelet before 1.33 would set a quota. The program then runs into it for two seconds.
THROTTLED = """
if [ -d /cgroup/cpu ]; then cd /cgroup/cpu/$own; quota=cpu.cfs_quota_us
else cd /cgroup/$own; quota=cpu.max; fi
echo 20000 >$quota
timeout 2 md5sum /dev/zero || true
"""


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_pinned_container_that_its_quota_throttles_can_fail_the_run(cluster, audit, pinning_node):
    cluster.api.wait(cluster.create(self_tuning_pod("pinning", THROTTLED)), is_ready)

    status = cluster.verdict(audit(PINNING, probes=OFF, thresholds={"failOn": ["CpuThrottled"]}))

    assert status["summary"].startswith("1 of 1 node failed with CpuThrottled")
    assert 1 <= int(re.search(r"in (\d+) of", finding(status, "CpuThrottled")["message"])[1]) <= 30
