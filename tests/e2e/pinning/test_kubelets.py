"""A kubelet's files may be out of reach."""

import json
import os

import pytest

from tests.support.cluster import codes
from tests.support.pinning_lab import OFF, PINNING


@pytest.mark.real_nodes
def test_without_its_configuration_the_kubelets_socket_gives_the_reserved_cpus(
    cluster, audit, pinning_node, request
):
    config = cluster.lab.folder / "nodes/pinning/kubelet.json"
    reserved, before = json.loads(config.read_text())["reservedSystemCPUs"], config.stat()
    request.addfinalizer(lambda: os.utime(config, (before.st_atime, before.st_mtime)))
    os.utime(config, (before.st_atime, before.st_mtime + 86400))  # as if edited since it started
    expect = {"reservedCpus": reserved, "options": {"full-pcpus-only": "false"}}

    status = cluster.verdict(audit(PINNING, probes=OFF, workloads=OFF, expect=expect))

    assert status["results"]["nodes"][0]["reservedCpus"] == reserved
    assert (status["phase"], codes(status)) == ("Inconclusive", ["Unverifiable"])
    assert "Its option full-pcpus-only could not be read" in status["summary"]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_configuration_that_cannot_be_mounted_is_done_without(
    cluster, audit, pinning_node, request
):
    config = cluster.lab.folder / "nodes/pinning/kubelet.json"
    moved = config.rename(config.with_suffix(".moved"))
    request.addfinalizer(lambda: moved.rename(config))

    status = cluster.verdict(audit(PINNING, probes=OFF, expect={"policy": "static"}))

    assert status["phase"] == "Passed"
    assert "options" not in status["results"]["nodes"][0]


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_kubelet_root_that_the_node_lacks_is_unverifiable(cluster, audit, pinning_node):
    status = cluster.verdict(audit(PINNING, kubeletRoot="/var/lib/elsewhere"))

    assert (status["phase"], codes(status)) == ("Inconclusive", ["Unverifiable"])
    assert "/var/lib/elsewhere/" in status["summary"]
    assert "spec.kubeletRoot" in status["findings"][0]["remedy"]
