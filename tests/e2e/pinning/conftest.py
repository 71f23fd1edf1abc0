import uuid

import pytest

from seatrial_lab.api import named
from seatrial_lab.nodes.spec import GROUP_LABEL
from tests.support.cluster import resource
from tests.support.pinning_lab import readiness


@pytest.fixture
def pinning_node(cluster):
    node = cluster.api.get("Node", "pinning")
    if node is None:
        pytest.skip("the lab has no node with the static CPU policy, which takes two CPUs")
    return node


@pytest.fixture
def audit(cluster):
    def start(selector, **spec):
        name = f"audit-{uuid.uuid4().hex[:6]}"
        return cluster.create(resource("CpuPinningAudit", name, nodeSelector=selector, **spec))

    return start


@pytest.fixture
def hollow_node(cluster):
    """A Node with no machine behind it."""

    def create(name, group, system="linux", ready="True"):
        node = named("Node", name)
        node["metadata"]["labels"] = {GROUP_LABEL: group, "kubernetes.io/os": system}
        node["spec"] = {"unschedulable": True}
        node["status"] = {
            "capacity": {"cpu": "4", "memory": "4Gi", "pods": "9"},
            **readiness(ready),
        }
        return cluster.create(node)

    return create
