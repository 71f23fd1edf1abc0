"""An audit takes, sees and asks for no more than it needs."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from seatrial.kube.objects import dig, is_deleting, is_ready, name_of
from seatrial.model.base import AUDIT_NAMESPACE, OWNER_LABEL
from seatrial_lab import cgroups
from seatrial_lab.api import named
from tests.support.cluster import codes
from tests.support.pinning_lab import OFF, PINNING, has_role, sleeper


@pytest.mark.real_nodes
def test_the_agent_is_modest_and_deletion_in_mid_run_leaves_nothing(cluster, audit, pinning_node):
    obj = audit(PINNING, probes={"runtimeClassNames": ["unpinned"]}, reconcilePeriod="10m")
    agent = cluster.await_object_of(obj, "Pod", lambda pod: dig(pod, "spec", "volumes"))["spec"]
    cluster.await_object_of(obj, "Pod", lambda pod: has_role("probe")(pod) and is_ready(pod))

    cluster.delete(obj)

    assert cluster.objects_of(obj) == []
    (container,) = agent["containers"]
    controllers = [f"/sys/fs/cgroup/{each}" for each in ("cpuset", "cpu", "memory")]
    assert [each["hostPath"]["path"] for each in agent["volumes"]] == [  # so no token either
        "/var/lib/kubelet/cpu_manager_state",
        "/var/lib/kubelet/pod-resources",
        *(["/sys/fs/cgroup"] if cgroups.is_unified() else controllers),
        str(cluster.lab.folder / "nodes/pinning/kubelet.json"),
    ]
    assert all(each["readOnly"] for each in container["volumeMounts"])
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert "cpu" not in container["resources"]["requests"]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_full_node_is_unverifiable_and_nobody_is_preempted(cluster, audit, pinning_node):
    lowly = cluster.create({**named("PriorityClass", "lowly"), "value": -100})
    everything = {"requests": {"cpu": pinning_node["status"]["allocatable"]["cpu"]}}
    pod = sleeper("default", {"resources": everything}, priorityClassName=name_of(lowly))
    occupant = cluster.api.wait(cluster.create(pod), is_ready)

    status = cluster.verdict(audit(PINNING))

    assert (status["phase"], codes(status)) == ("Inconclusive", ["Unverifiable"])
    assert "Insufficient cpu" in status["summary"]
    pinned, shared = status["results"]["nodes"][0]["probes"]
    assert (pinned["verdict"], shared["verdict"]) == ("Inconclusive", "Passed")
    assert not is_deleting(cluster.api.get("Pod", name_of(occupant), "default"))


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_priority_class_that_would_preempt_is_refused(cluster, audit, pinning_node):
    status = cluster.verdict(audit(PINNING, pods={"priorityClassName": "system-node-critical"}))

    assert (status["phase"], codes(status)) == ("Inconclusive", ["Unverifiable"])
    assert "PreemptionPolicy" in status["summary"]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_an_agent_cannot_read_the_files_of_another_root_pod(cluster, audit, pinning_node):
    """The weakest neighbour: root too, and with no capability that the agent lacks."""
    weakest = {"runAsUser": 0, "runAsGroup": 0, "capabilities": {"drop": ["ALL"]}}
    neighbour = sleeper("default", {"command": ["sleep", "4321"], "securityContext": weakest})
    cluster.api.wait(cluster.create(neighbour), is_ready)
    obj = audit(PINNING, probes={"cpus": [1]})
    agent = cluster.await_object_of(obj, "Pod", has_role("agent"))["spec"]
    script = "ls /proc/$(ps -o pid,args | awk '$3 == 4321 {print $1}')/root/bin/sh"
    container = {
        "command": ["sh", "-c", script],
        "securityContext": agent["containers"][0]["securityContext"],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    rights = {key: agent[key] for key in ("hostPID", "securityContext", "restartPolicy")}

    twin = cluster.create(sleeper(AUDIT_NAMESPACE, container, **rights))

    ended = cluster.api.wait(twin, lambda pod: pod["status"]["phase"] in ("Succeeded", "Failed"))
    (outcome,) = ended["status"]["containerStatuses"]
    assert "Permission denied" in outcome["state"]["terminated"].get("message", "")


@pytest.mark.real_nodes
def test_it_asks_for_no_other_nodes_or_their_pods(cluster, audit, pinning_node):
    selector = {**PINNING, "kubernetes.io/hostname": "pinning"}  # so that no watch of it lingers
    cluster.verdict(audit(selector, probes=OFF, expect={"policy": "static"}))
    lists = [urlsplit(it["requestURI"]) for it in cluster.requests() if it["verb"] == "list"]

    def asked(path):
        return [dict(parse_qsl(url.query)) for url in lists if url.path == f"/api/v1/{path}"]

    (nodes,) = asked("nodes")
    assert "kubernetes.io/hostname=pinning" in nodes["labelSelector"]
    own = f"namespaces/{AUDIT_NAMESPACE}"
    (events,) = asked(f"{own}/events")
    assert events["fieldSelector"] == "metadata.name=-"  # only for a version to watch from
    assert {it["labelSelector"].partition("=")[0] for it in asked(f"{own}/pods")} == {OWNER_LABEL}
    (pods,) = asked("pods")
    assert pods["fieldSelector"].startswith("spec.nodeName=pinning,")
    # Anything else makes a server before 1.31 read all the cluster's pods from etcd.
    assert (pods["resourceVersionMatch"], "limit" in pods) == ("NotOlderThan", False)
