"""Which nodes a spec selects, and which specs are refused or held up."""

import json

import pytest

from seatrial.kube.objects import name_of
from seatrial_lab.nodes.spec import GROUP_LABEL
from tests.support.cluster import codes, resource
from tests.support.pinning_lab import OFF, verdicts


@pytest.mark.real_nodes
def test_nodes_that_cannot_be_audited_do_not_stop_those_without_the_policy(
    cluster, audit, hollow_node
):
    workers = cluster.api.items("Node", labelSelector=f"{GROUP_LABEL}=workers")
    hollow_node("down", "workers", ready="Unknown")
    hollow_node("elsewhere", "workers", system="windows")
    hollow_node("excluded", "workers", system="plan9")
    excluded = {"matchLabels": {"kubernetes.io/os": "plan9"}}

    status = cluster.verdict(audit({GROUP_LABEL: "workers"}, parallelism=2, excludeNodes=excluded))

    assert status["phase"] == "Failed"
    assert verdicts(status) == {
        **{name_of(each): "Failed" for each in workers},
        "down": "Inconclusive",
        "elsewhere": "Inconclusive",
    }
    assert codes(status, "Error") == ["PolicyNotStatic"] * len(workers)
    messages = {each["subject"]: each["message"] for each in status["findings"]}
    assert "not Ready: so says the test" in messages["Node/down"]
    assert "not Linux" in messages["Node/elsewhere"]
    assert status["results"]["totals"]["probes"]["total"] == 0


def test_it_waits_for_a_node_to_match(cluster, audit, hollow_node):
    obj = audit({GROUP_LABEL: "late"})

    status = cluster.stalled(obj, "NoMatchingNodes")
    hollow_node("late", "late", system="windows")

    assert f"{GROUP_LABEL}=late" in status["summary"]
    assert verdicts(cluster.verdict(obj)) == {"late": "Inconclusive"}


@pytest.mark.parametrize(
    ("selector", "pods", "words"),
    [
        ({"a,b": "c"}, {}, "'a,b' is not valid in a label"),
        ({GROUP_LABEL: "workers"}, {"nodeSelector": {GROUP_LABEL: "other"}}, "=other"),
    ],
)
def test_labels_that_no_node_can_have_select_none(cluster, audit, selector, pods, words):
    assert words in cluster.stalled(audit(selector, pods=pods), "NoMatchingNodes")["summary"]


def test_a_missing_runtime_class_is_named_with_those_that_exist(cluster, audit):
    status = cluster.stalled(audit({}, probes={"runtimeClassNames": ["nope"]}), "ClassNotFound")

    assert "no RuntimeClass named nope" in status["summary"]
    assert "misplaced, unpinned" in status["summary"].partition("runtimeClassNames to one of:")[2]


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"parallelism": 0}, "spec.parallelism"),
        ({"probes": {"cpus": [2, 0]}}, "spec.probes.cpus[1]"),
        ({"probes": {"cpus": [1.5]}}, "spec.probes.cpus[0]"),
        ({"probes": {"cpus": []}}, "spec.probes.cpus"),
        ({"probes": {"runtimeClassNames": ["a", "a"]}}, "spec.probes.runtimeClassNames[1]"),
        ({"probes": {"runtimeClassNames": ["Kata!"]}}, "spec.probes.runtimeClassNames[0]"),
        ({"reconcilePeriod": "10 seconds"}, "spec.reconcilePeriod"),
        ({"thresholds": {"ignore": ["Unverifiable"]}}, "spec.thresholds.ignore[0]"),
        ({"expect": {"reservedCpus": "0,3-2"}}, "spec.expect.reservedCpus"),
        ({"expect": {"reservedCpus": "all"}}, "spec.expect.reservedCpus"),
        ({"kubeletRoot": "/var/../etc"}, "spec.kubeletRoot"),
        ({"probes": OFF, "workloads": OFF}, "spec.probes.enabled"),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_a_bad_spec_is_refused(cluster, spec, field):
    result = cluster.kubectl_apply(resource("CpuPinningAudit", "bad", **spec))

    assert result.returncode == 1
    assert f"{field}: " in result.stderr
