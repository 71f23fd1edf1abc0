"""Probes tell a runtime that pins from one that does not."""

import json

import pytest

from seatrial.kube.objects import name_of
from seatrial.model.cpusets import parse_cpus
from seatrial_lab.api import named
from tests.support.cluster import codes, example, finding
from tests.support.pinning_lab import PINNING, own_codes


@pytest.mark.real_nodes
def test_the_example_fails_and_shows_the_kubelets_cpus_beside_the_kernels(cluster, pinning_node):
    obj = cluster.create(example("pinning"))

    status = cluster.verdict(obj)

    assert status["phase"] == "Failed"
    assert codes(status, "Error") == ["NotPinned", "OnReservedCpus", "ExclusiveCpusShared"]
    (node,) = status["results"]["nodes"]
    pinned, shared = node["probes"]
    kubelet, kernel = pinned["kubeletCpus"], pinned["kernelCpus"]
    reserved = json.loads((cluster.lab.folder / "nodes/pinning/kubelet.json").read_text())[
        "reservedSystemCPUs"
    ]
    assert (len(parse_cpus(kubelet)), node["reservedCpus"]) == (1, reserved)
    assert pinned["guestCpus"] == kernel
    assert parse_cpus(kernel) >= parse_cpus(kubelet) | parse_cpus(reserved)
    assert parse_cpus(shared["kubeletCpus"]) == parse_cpus(node["onlineCpus"]) - parse_cpus(kubelet)
    message = finding(status, "NotPinned")["message"]
    assert f"CPU {kubelet}; the kernel lets it run on CPUs {kernel}." in message
    (runtime,) = status["results"]["runtimeClasses"]
    assert (runtime["name"], runtime["verdict"]) == ("unpinned", "Failed")
    assert cluster.objects_of(obj) == []
    report = cluster.seatrial("wait", f"cpa/{name_of(obj)}")
    rows = " ".join(report.stdout.split())
    assert report.returncode == 1
    assert f"pinning unpinned probe of 1 CPU {kubelet} {kernel} NotPinned" in rows
    assert f"{kubelet} unpinned probe of 1 CPU unpinned shared probe" in rows


@pytest.mark.real_nodes
def test_the_same_audit_of_the_default_runtime_passes(cluster, pinning_node):
    written = example("pinning")
    del written["spec"]["probes"]["runtimeClassNames"]

    status = cluster.verdict(cluster.create(written))

    assert status["phase"] == "Passed"
    assert own_codes(status) == []
    assert "kubelet" in finding(status, "HostThreads")["message"]  # the lab confines no daemon
    assert status["summary"] == "1 of 1 node passed; 2 of 2 probes passed."
    (node,) = status["results"]["nodes"]
    pinned, shared = node["probes"]
    assert pinned["kernelCpus"] == pinned["kubeletCpus"]
    assert shared["kernelCpus"] == shared["kubeletCpus"]
    assert parse_cpus(pinned["kernelCpus"]).isdisjoint(parse_cpus(shared["kernelCpus"]))
    assert node["kubeletVersion"] == pinning_node["status"]["nodeInfo"]["kubeletVersion"]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_audits_of_one_node_at_once_each_get_their_own_verdict(cluster, audit, pinning_node):
    runtimes = ["unpinned", "", ""]
    audits = [
        audit(PINNING, probes={"runtimeClassNames": [each], "cpus": [1]}) for each in runtimes
    ]

    assert [cluster.verdict(each)["phase"] for each in audits] == ["Failed", "Passed", "Passed"]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_runtime_that_the_node_lacks_is_unverifiable(cluster, audit, pinning_node):
    cluster.create({**named("RuntimeClass", "absent"), "handler": "absent"})

    status = cluster.verdict(audit(PINNING, probes={"runtimeClassNames": ["absent"], "cpus": [1]}))

    assert (status["phase"], codes(status)) == ("Inconclusive", ["Unverifiable"] * 2)
    assert 'no runtime for "absent" is configured' in status["summary"]
    assert "has this runtime" in status["findings"][0]["remedy"]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_crun_passes_and_probes_that_do_not_fit_together_take_turns(cluster, audit, pinning_node):
    if cluster.api.get("RuntimeClass", "crun") is None:
        pytest.skip("the lab has crun only on x86-64")
    everything = int(pinning_node["status"]["allocatable"]["cpu"])
    probes = {"runtimeClassNames": ["", "crun", "unpinned"], "cpus": [everything]}

    status = cluster.verdict(audit(PINNING, probes=probes), seconds=300)

    runtimes = {it.get("name"): it["probes"] for it in status["results"]["runtimeClasses"]}
    assert [runtimes[name]["passed"] for name in (None, "crun")] == [2, 2], status["findings"]
    assert runtimes["unpinned"]["failed"] == 2
