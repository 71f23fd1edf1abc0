"""An audit whose node, rights or API server fail it in mid-run."""

import pytest

from seatrial.kube.objects import dig
from seatrial_lab.nodes.spec import GROUP_LABEL
from tests.support.cluster import codes
from tests.support.pinning_lab import readiness


@pytest.mark.real_nodes
def test_a_node_that_dies_in_mid_run_is_unverifiable_and_keeps_no_pod(cluster, audit, hollow_node):
    node = hollow_node("dying", "dying")
    obj = audit({GROUP_LABEL: "dying"})
    cluster.await_object_of(obj, "Pod", lambda pod: dig(pod, "spec", "nodeName"))

    cluster.api.patch(node, {"status": readiness("Unknown")}, "status")

    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)) == ("Inconclusive", ["Unverifiable"])
    assert "not Ready" in status["summary"]
    assert cluster.objects_of(obj) == []
