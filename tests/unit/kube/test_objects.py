import json

from benchmarks.harness.background_load import node
from seatrial.kube.objects import is_ready, trimmed


def as_received(obj):
    return json.loads(json.dumps(obj))


def test_a_node_keeps_what_is_read_of_it_and_loses_its_bulk():
    whole = node(1)
    kept = trimmed(as_received(whole))

    assert (kept["metadata"]["labels"], kept["spec"]) == (
        whole["metadata"]["labels"],
        whole["spec"],
    )
    for field in ("addresses", "daemonEndpoints", "volumesInUse", "volumesAttached"):
        assert kept["status"][field] == whole["status"][field]
    assert kept["status"]["nodeInfo"]["kubeletVersion"] == "v1.34.3"
    assert is_ready(kept)
    assert len(json.dumps(kept)) < len(json.dumps(whole)) / 3


def test_nodes_share_the_text_that_they_have_in_common():
    one, other = (trimmed(as_received(node(n)))["metadata"]["labels"] for n in range(2))

    assert one["kubernetes.io/arch"] is other["kubernetes.io/arch"]


def test_any_other_kind_keeps_its_annotations_and_its_status():
    obj = {"metadata": {"annotations": {"a": "b"}}, "status": {"capacity": {"storage": "1Gi"}}}

    assert trimmed(as_received(obj)) == obj
