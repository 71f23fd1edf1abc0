"""Builds the pods and Services of a scale test, and the configuration of its prober pod.

The routes themselves are created by the prober.
"""

import secrets
from collections.abc import Iterator

from seatrial.ingress.facts import Facts
from seatrial.ingress.measuring.targets import GATEWAY_GROUP
from seatrial.ingress.pod.config import (
    ProberConfig,
    Replica,
    ScaleTestReference,
)
from seatrial.ingress.pod.prober.api import REQUEST_SECONDS
from seatrial.ingress.pod.prober.resolver import is_ip_address
from seatrial.ingress.pod.routes import (
    BACKEND_PORT,
    NO_DNS_RECORD,
    ROLLING,
    STEADY,
    UPDATED_PORT,
    RouteSet,
    rolling_pod,
)
from seatrial.model.base import OWNER_LABEL, ROLE_LABEL, RUNNER, Json
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.pods import trial_pod
from seatrial.runtime.pruning import without_tracking
from seatrial.runtime.run import Run

# The quiet time grows with the samples, so that a short test stays short.
_QUIET_SECONDS_PER_SAMPLE, _MAX_QUIET_SECONDS = 4, 12
# These are generous, because CPU throttling of either pod would add to every measured time.
_RESOURCES = {
    "requests": {"cpu": "200m", "memory": "64Mi"},
    "limits": {"cpu": "1", "memory": "256Mi"},
}


def route_set(run: Run[IngressSpec], facts: Facts) -> RouteSet:
    """Describe this run's routes, with a fresh random part for their hosts."""
    target, shape = facts.target, run.spec.routes
    parent: str | dict[str, str] = target.name
    if target.namespace:
        parent = {
            "group": GATEWAY_GROUP,
            "kind": target.kind,
            "namespace": target.namespace,
            "name": target.name,
            "sectionName": target.listener["name"],
        }
    websockets = None if target.namespace else facts.profile.websocket_annotation
    return RouteSet(
        parent=parent,
        domain=shape.domain,
        nonce=secrets.token_hex(6),
        key=secrets.token_hex(16),
        namespace=run.owner.namespace,
        name_prefix=run.owner.name(""),
        metadata=run.owner.with_ownership({"metadata": {}})["metadata"],
        annotations={**without_tracking(shape.annotations), **NO_DNS_RECORD},
        backend_labels={OWNER_LABEL: run.owner.uid, ROLE_LABEL: "backend"},
        service_mode=shape.backends,
        paths_per_route=shape.paths,
        tls=shape.tls,
        secret_name=shape.secret_name,
        steady_annotations=dict([websockets] if websockets else []),
        secret_per_route=facts.issues_certificates,
        checks_certificates=shape.certificates is not None,
    )


def services(spec: IngressSpec, routes: RouteSet) -> Iterator[Json]:
    yield routes.service("backend")
    if "Update" in spec.changes:
        yield routes.service("updated", UPDATED_PORT)


def backend_pod(run: Run[IngressSpec], routes: RouteSet) -> Json:
    pod = trial_pod(
        run, "backend", "backend", "seatrial.ingress.pod.backend", [routes.key], _RESOURCES
    )
    return _as_backend(pod, routes.selector(STEADY))


def rolling_backend(run: Run[IngressSpec], routes: RouteSet, generation: int) -> Json:
    """Return one of the pods that the rollouts replace."""
    name, program = rolling_pod(generation), "seatrial.ingress.pod.rolling_backend"
    arguments = [routes.key, str(generation), str(run.spec.rollouts.pre_stop)]
    # It asks for little CPU, so that it fits wherever the backend and the prober did.
    resources = {**_RESOURCES, "requests": {"cpu": "50m", "memory": "64Mi"}}
    pod = trial_pod(run, name, "backend", program, arguments, resources)
    return _as_backend(pod, routes.selector(ROLLING))


def _as_backend(pod: Json, labels: dict[str, str]) -> Json:
    pod["metadata"]["labels"].update(labels)
    # The pod has a startup probe only. A flapping readiness probe would remove it from its Service,
    # and the failed requests would be blamed on the controller.
    listening = {"tcpSocket": {"port": BACKEND_PORT}, "periodSeconds": 1, "failureThreshold": 120}
    pod["spec"]["containers"][0]["startupProbe"] = listening
    return pod


def first_config(
    run: Run[IngressSpec], facts: Facts, routes: RouteSet, backend: Json
) -> ProberConfig:
    """Return the prober's configuration for the first round."""
    spec, owner, test, controller = run.spec, run.owner, run.owner.reference, facts.controller
    churn = spec.rollouts.churn
    return ProberConfig(
        test=ScaleTestReference(
            test["apiVersion"], owner.namespace, test["name"], owner.uid, test["kind"]
        ),
        routes=routes,
        replicas=controller.replicas,
        backend=Replica("backend", backend["status"]["podIP"], BACKEND_PORT),
        steps=spec.steps,
        samples=spec.samples,
        requests_per_second=spec.traffic.requests_per_second,
        serve_timeout=spec.serve_timeout,
        changes=list(spec.changes),
        rollouts=spec.rollouts.samples,
        rotations=spec.routes.rotations if routes.checks_certificates else 0,
        churn_services=churn.services if churn else 0,
        churn_per_second=churn.changes_per_second if churn else 1,
        writes_per_second=spec.writes_per_second,
        held_connections=spec.traffic.held_connections,
        watch_for=spec.traffic.watch_for,
        quiet_for=min(_QUIET_SECONDS_PER_SAMPLE * spec.samples, _MAX_QUIET_SECONDS)
        if facts.reload_source and not facts.profile.in_place
        else 0,
        # An unknown controller may set up its load balancer's listener only for the first route.
        opens_port_late=facts.profile.opens_port_late
        or (controller.address is not None and not facts.profile.namespaces),
        stop_on_failing_traffic=spec.guards.failing_traffic,
        via_load_balancer=controller.address is not None,
    )


def prober_pod(run: Run[IngressSpec], config: ProberConfig) -> Json:
    name, arguments = f"prober-{config.round}", [config.to_argument()]
    pod = trial_pod(run, name, "prober", "seatrial.ingress.pod.prober", arguments, _RESOURCES)
    pod["spec"].update(
        serviceAccountName=RUNNER,
        automountServiceAccountToken=True,
        # The prober waits for its writes in flight before it exits.
        terminationGracePeriodSeconds=REQUEST_SECONDS + 5,
    )
    if not all(is_ip_address(each.address) for each in config.replicas):
        # Only the cluster's DNS knows the names of Services.
        pod["spec"]["dnsPolicy"] = "ClusterFirst"
    return pod
