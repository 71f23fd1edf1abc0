"""The lab that end-to-end tests run in, and the fixtures that most of them use.

Each pytest process starts a lab of its own, so no two tests ever share a lab at the same time.
Set SEATRIAL_LAB to the name of a running lab to use that one instead.
"""

import os
import uuid
from contextlib import nullcontext

import pytest

from seatrial_lab import tools
from seatrial_lab.api import named
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab, Settings, Tier
from seatrial_lab.lifecycle import temporary
from seatrial_lab.tiers import best_tier
from tests.support.capacity import SLOT, BareNodes
from tests.support.cluster import checked_cluster


def unavailable(reason):
    (pytest.fail if os.environ.get("SEATRIAL_REQUIRE_LAB") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def tier():
    try:
        tools.helm()  # now, since the lab's network has no way out
        return best_tier()
    except LabError as problem:
        return unavailable(f"there is no cluster: {problem}")


@pytest.fixture(autouse=True)
def _real_nodes(request, tier):
    if request.node.get_closest_marker("real_nodes") and tier[0] is not Tier.REAL:
        unavailable(f"the lab cannot run it: {tier[1]}")


@pytest.fixture(scope="session")
def lab(tier):
    if not (name := os.environ.get("SEATRIAL_LAB")):
        with temporary("test", Settings()) as lab:
            yield lab
    elif os.environ.get("PYTEST_XDIST_WORKER"):
        pytest.fail("workers cannot share the lab that SEATRIAL_LAB names: drop --numprocesses")
    else:
        yield Lab(name)


@pytest.fixture(autouse=True)
def _inside_the_lab(request):
    """Outside the lab's network, its addresses could be those of other machines."""
    uses_lab = "lab" in request.fixturenames
    with request.getfixturevalue("lab").network() if uses_lab else nullcontext():
        yield


@pytest.fixture
def cluster(lab, request):
    with checked_cluster(lab, request) as cluster:
        yield cluster


@pytest.fixture
def ungranted_namespace(cluster):
    obj = named("Namespace", f"test-{uuid.uuid4().hex[:8]}")
    obj["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    name = cluster.create(obj)["metadata"]["name"]
    cluster.api.wait(named("ServiceAccount", "default", name), bool)
    return name


@pytest.fixture
def namespace(cluster, ungranted_namespace):
    """A fresh namespace with a plain grant."""
    cluster.grant(ungranted_namespace)
    return ungranted_namespace


@pytest.fixture
def bare_nodes(cluster, namespace):
    return BareNodes(cluster, namespace)


@pytest.fixture
def slots(cluster):
    """Sets how many pods of `capacity.sized` a node has room for."""
    nodes = set()

    def provide(count, node="node-1"):
        nodes.add(node)
        room = {SLOT: None if count is None else str(count)}
        status = {"status": {"capacity": room, "allocatable": room}}
        cluster.api.patch(named("Node", node), status, "status")

    yield provide
    for each in list(nodes):
        provide(None, each)
