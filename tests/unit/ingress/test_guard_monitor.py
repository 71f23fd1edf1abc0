from unittest.mock import AsyncMock

import pytest

from seatrial.ingress.facts import RESTARTED
from seatrial.ingress.measuring.discovery import ControllerSearch
from seatrial.ingress.measuring.guard_monitor import GuardMonitor
from seatrial.ingress.measuring.guards import NodeProblem, ReplicaGuard
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import CannotMeasure
from tests.support.ingress import facts_of, informer_of, pod

# As the control plane leaves a pod whose kubelet has fallen silent.
SILENT = [{"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": "True"}]


def monitor_of(facts, *own):
    """Its watch shows a healthy controller."""
    search = ControllerSearch(IngressSpec(), facts.target, facts.profile)
    return GuardMonitor(
        search, informer_of(*own), informer_of(), informer_of(pod("a")), pod("backend")
    )


async def recheck(facts, backend, *proxies):
    runner = AsyncMock(**{"get.return_value": backend, "list_all.return_value": (proxies, "1")})
    return await monitor_of(facts).recheck(ReplicaGuard(facts.controller), runner)


@pytest.mark.parametrize("lost", ["backend", "prober"])
async def test_the_node_of_one_of_seatrials_own_pods_is_guarded(lost):
    facts, own = facts_of(replicas=["a"]), {name: pod(name) for name in ("backend", "prober")}
    monitor = monitor_of(facts, *own.values(), pod(lost, conditions=SILENT))

    with pytest.raises(NodeProblem, match=f"with the pod {lost}"):
        await monitor.wait_for_violation(ReplicaGuard(facts.controller), own["prober"])


async def test_a_restart_that_the_watch_missed_is_found():
    violation = await recheck(
        facts_of(replicas=["a"]), pod("backend"), pod("a", {"restartCount": 1})
    )

    assert violation.code == RESTARTED


@pytest.mark.parametrize(
    ("backend", "proxies", "code"),
    [
        (None, [pod("a")], "PodLost"),
        (pod("backend", conditions=SILENT), [pod("a")], "NodeLost"),
        (pod("backend"), [], "ControllerChanged"),
    ],
)
async def test_a_loss_that_the_watch_missed_is_found(backend, proxies, code):
    with pytest.raises(CannotMeasure) as problem:
        await recheck(facts_of(replicas=["a"]), backend, *proxies)

    assert problem.value.finding.code == code


@pytest.mark.parametrize(("image", "violates"), [("contour", False), ("envoy", True)])
async def test_a_control_plane_with_the_proxies_labels_is_no_replica(image, violates):
    facts = facts_of("projectcontour.io/gateway-controller", replicas=["a"])
    pods = [pod("a"), pod("other", {"restartCount": 1})]
    for each, name in zip(pods, ("envoy", image), strict=True):
        each["spec"]["containers"][1]["image"] = name

    assert bool(await recheck(facts, pod("backend"), *pods)) == violates
