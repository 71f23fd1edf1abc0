"""The figures of a CpuPinningAudit, and the versions that they were measured on."""

import math
from collections.abc import Iterator

from seatrial.model.figures.figure import ExactCount, Figure
from seatrial.model.pinning import PinningResults


def settings(results: PinningResults) -> dict[str, object]:
    setups = results.configurations
    return {
        "Kubernetes": results.kubernetes_version,
        "Kubelets": [each.kubelet_version for each in setups],
        "Container runtimes": [each.container_runtime for each in setups],
        "CPU manager policies": [each.policy for each in setups],
        "Reserved CPUs": [each.reserved_cpus for each in setups],
        "Policy options": [option for each in setups for option in each.options or []],
        "Topology policies": [each.topology_policy for each in setups],
    }


def figures(results: PinningResults) -> Iterator[Figure]:
    nodes = results.totals.nodes
    # This figure is not judged: fewer nodes may pass only because the cluster has shrunk.
    yield Figure("totals.nodes.passed", "Nodes passed", nodes.passed, "count", headline=True)
    for name, tally in results.totals:
        noun, unchecked = name.capitalize(), tally.inconclusive
        # The pods of a node that could not be checked may be in no count at all.
        unseen = math.inf if nodes.inconclusive and tally is not nodes else 0
        if tally.passed or tally.failed:  # if none was checked, zero failures would mislead
            path, words = f"totals.{name}.failed", f"{noun} failed"
            yield ExactCount(
                path, words, tally.failed, headline=True, uncertainty=unchecked + unseen
            )
        if tally.total:
            path, words = f"totals.{name}.inconclusive", f"{noun} not checked"
            yield ExactCount(path, words, unchecked, headline=unchecked > 0, uncertainty=unseen)
