"""Every name that was released still exists."""

import pytest

from tests.support.released import NAME_LISTS, current_names, title


@pytest.fixture(scope="module")
def names():
    return current_names()


@pytest.mark.parametrize("path", NAME_LISTS, ids=title)
def test_no_released_name_is_gone(names, path):
    assert sorted(set(path.read_text().splitlines()) - names) == []


def test_every_sort_of_name_is_found_and_was_released(names):
    examples = {
        "alert SeatrialNoLeader",
        "chart-value .monitoring.rules.enabled boolean",
        "choice seatrial report --output = junit",
        "command seatrial cpus judge",
        "condition GatedDatabaseCluster Stalled",
        'field AttachLatencyProbe .spec.cleanup = "OnSuccess"',
        "field IngressScaleTest .status.results.steps[].traffic.failed{} integer",
        "finding MissingGrant",
        "flag seatrial run --no-audit",
        "kind seatrial.dev/v1alpha1 CpuPinningAudit cpupinningaudits cpa Cluster",
        "metadata seatrial.dev/rerun",
        "metric seatrial_resource_findings severity",
        "phase GatedDatabaseCluster Expired",
        "reason IngressScaleTest WaitingForTurn",
    }

    assert examples <= names
    assert examples <= set(NAME_LISTS[0].read_text().splitlines())
