"""Tells a prober where to read the controller's metrics, and how much memory each replica has."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from yarl import URL

from seatrial.ingress.facts import Controller, ControllerPod, Facts
from seatrial.ingress.pacing import paced_samples
from seatrial.ingress.pod.config import KUBELET, METRICS, MemoryBudget, ProberConfig, ScrapeTarget
from seatrial.kube.informer import Informer
from seatrial.kube.objects import dig
from seatrial.model.ingress import IngressSpec
from seatrial.model.quantity import parse_quantity


def with_metering(
    config: ProberConfig, spec: IngressSpec, facts: Facts, controller: Controller, nodes: Informer
) -> ProberConfig:
    """Add the scrape targets, and the memory budgets if the controller reloads."""
    targets = [each for pod in controller.pods for each in scrape_targets(spec, facts, pod, nodes)]
    if plane := facts.control_plane:
        for pod in plane.pods:
            targets += _kubelet_target(spec, facts, plane.namespace, pod, nodes)
    return replace(
        config,
        scrape_targets=targets,
        memory_budgets=_budgets(controller, nodes) if facts.profile.in_place is False else [],
        guard_reloads=spec.guards.reload_headroom,
        reloads_for_endpoints=facts.profile.reloads_for_endpoints,
        paced_samples=paced_samples(spec),
        reload_seconds=facts.profile.reload_seconds,
        drain_seconds=facts.profile.drain_seconds,
    )


def scrape_targets(
    spec: IngressSpec, facts: Facts, pod: ControllerPod, nodes: Informer
) -> Iterator[ScrapeTarget]:
    """Yield the endpoints that have metrics about one replica: its own, and its kubelet's."""
    if metrics := facts.profile.metrics:
        # On the host's network, the usual port can belong to another install of the controller.
        declared = pod.host_metrics_port if "memory" in metrics.series else None
        port = spec.controller.metrics_port or declared or metrics.port
        origin = URL.build(scheme="http", host=pod.replica.address, port=port)
        yield ScrapeTarget(
            pod.replica.name,
            METRICS,
            f"{origin}{metrics.path}",
            dict(metrics.series),
            memory_ceiling=_ceiling(spec, pod),
        )
    yield from _kubelet_target(spec, facts, facts.controller.namespace, pod, nodes)


def _kubelet_target(
    spec: IngressSpec, facts: Facts, namespace: str | None, pod: ControllerPod, nodes: Informer
) -> Iterator[ScrapeTarget]:
    name, status = pod.replica.name, (nodes.get(pod.node) or {}).get("status", {})
    addresses = [
        each["address"] for each in status.get("addresses", []) if each["type"] == "InternalIP"
    ]
    if facts.reads_kubelets and addresses:
        port = dig(status, "daemonEndpoints", "kubeletEndpoint", "Port")
        yield ScrapeTarget(
            name,
            KUBELET,
            str(URL.build(scheme="https", host=addresses[0], port=port)),
            verify_tls=not spec.controller.insecure_kubelet_tls,
            memory_ceiling=_ceiling(spec, pod),
            labels=f'namespace="{namespace}",pod="{name}",container="{pod.container}"',
        )


def _ceiling(spec: IngressSpec, pod: ControllerPod) -> int | None:
    return pod.memory_limit and pod.memory_limit * spec.guards.memory_percent // 100


def _budgets(controller: Controller, nodes: Informer) -> list[MemoryBudget]:
    if controller.address:
        return [MemoryBudget(controller.address.name)]
    sharing = Counter(pod.node for pod in controller.pods)

    def capacity(pod: ControllerPod, resource: str) -> int:
        amount = dig(nodes.get(pod.node) or {}, "status", "capacity", resource)
        return math.ceil(parse_quantity(amount or 0))

    return [
        MemoryBudget(
            pod.replica.name,
            pod.memory_limit,
            capacity(pod, "memory"),
            capacity(pod, "cpu") or 1,
            sharing[pod.node],
        )
        for pod in controller.pods
    ]
