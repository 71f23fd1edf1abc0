"""Finds and guards the control plane of a controller whose proxies are separate pods.

Contour, Envoy Gateway and Istio translate routes in such a control plane, which can need more
memory than the proxies do.
"""

import logging
from dataclasses import replace

from seatrial.ingress.facts import Controller, Facts
from seatrial.ingress.measuring.discovery import (
    ControllerSearch,
    active_pods,
    is_reachable,
    pods_query,
    replicas,
)
from seatrial.ingress.measuring.guards import ReplicaGuard
from seatrial.ingress.profiles import Profile
from seatrial.kube.errors import Denied
from seatrial.kube.informer import until
from seatrial.kube.objects import uid_of
from seatrial.model.base import Json
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.owner import Owner

log = logging.getLogger(__name__)


async def find_control_plane(owner: Owner, spec: IngressSpec, facts: Facts) -> None:
    """Set `facts.control_plane`, or else `facts.control_plane_missed` if there should be one."""
    if facts.controller.address or not (places := _places(spec, facts)):
        return
    denied = None
    for namespace, selector in places:
        try:
            found, _ = await owner.runner.list_all(pods_query(namespace, selector))
        except Denied:
            denied = namespace
            continue
        if pods := active_pods(found, selector):
            # An unready pod blocks the test only if there is no other.
            pods = list(filter(is_reachable, pods)) or pods
            log.debug("Guarding %d pods of the control plane in %s", len(pods), namespace)
            # The spec's port and the profile's image describe the proxies, so they are left out.
            search = ControllerSearch(IngressSpec(), facts.target, Profile())
            facts.control_plane = Controller(namespace, selector, replicas(pods, search))
            return
    facts.control_plane_missed = (
        f"The runner may not read the pods in {denied}."
        if denied
        else f"No pod in {' or '.join(dict(places))} has its labels."
    )


def _places(spec: IngressSpec, facts: Facts) -> list[tuple[str, Json]]:
    """Return the namespaces and selectors to try, the likeliest first."""
    beside, profile = str(facts.controller.namespace), facts.profile
    if given := spec.controller.control_plane:
        return [(given.namespace or beside, given.selector.to_json())]
    return [
        (namespace, {"matchLabels": {key: text.format(name=facts.target.name)}})
        for namespace in dict.fromkeys([beside, *profile.namespaces[:1]])
        for key, text in profile.control_plane
    ]


async def guard_control_plane(owner: Owner, facts: Facts) -> None:
    """Record a violation when a pod of the control plane restarts or loses Ready."""
    if not (plane := facts.control_plane):
        return
    guard, known = ReplicaGuard(plane), {pod.uid for pod in plane.pods}
    async with owner.watch_query(pods_query(str(plane.namespace), plane.selector)) as pods:
        # An autoscaler often sizes the control plane, so only its first pods are guarded, and
        # the deletion of one does not end the run.
        violation = await until(
            lambda: guard.inspect((pod for pod in pods if uid_of(pod) in known), scaling=True), pods
        )
    evidence = f"of the control plane {violation.evidence}"
    facts.record_violation(replace(violation, evidence=evidence, namespace=plane.namespace))
