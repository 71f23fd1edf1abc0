"""These tests take Seatrial away, so they share a lab that no other test uses."""

import pytest

from seatrial_lab.lab import Settings
from seatrial_lab.lifecycle import temporary
from tests.support.cluster import checked_cluster
from tests.support.installs import remove_seatrial


@pytest.fixture(scope="module")
def spare_lab(tier, request):
    """Named for its module, since the invariants tell labs apart by name."""
    with temporary(request.path.stem.removeprefix("test_"), Settings(nodes=1)) as lab:
        yield lab


@pytest.fixture
def cluster(request, _real_nodes):
    """A cluster with no trace of Seatrial."""
    lab = request.getfixturevalue("spare_lab")  # only now, or a test that skips would start it
    with checked_cluster(lab, request) as cluster:
        remove_seatrial(cluster)
        yield cluster
        cluster.created.clear()  # there may be no operator to let them go
