"""Keeps a scale test from making Traefik order a TLS certificate for each of its routes."""

import re

from seatrial.ingress.facts import Controller, Target
from seatrial.model.base import Json
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import Blocked

_ENTRY_POINTS = "traefik.ingress.kubernetes.io/router.entrypoints"
_RESOLVER = re.compile(r"entrypoints\.([^.\s]+)\.http\.tls\.certresolver[= ]\S")
_DOMAINS = re.compile(r"entrypoints\.([^.\s]+)\.http\.tls\.domains")


def cert_resolver_entry_points(container: Json) -> frozenset[str]:
    """Return the entry points of a Traefik container that order a certificate for every host.

    Those have a certificate resolver and no fixed list of domains.
    """
    variables = [
        f"{each['name'].replace('_', '.')}={each.get('value') or each.get('valueFrom', '')}"
        for each in container.get("env", [])
    ]
    words = [*container.get("command", []), *container.get("args", []), *variables]
    settings = " ".join(words).lower()
    return frozenset(_RESOLVER.findall(settings)).difference(_DOMAINS.findall(settings))


def refuse_certificate_orders(spec: IngressSpec, target: Target, controller: Controller) -> None:
    """Raise Blocked if the test's Ingresses would join such an entry point.

    By default an Ingress joins every entry point, even without TLS. An HTTPRoute joins only that of
    its listener.
    """
    ordering = {name for pod in controller.pods for name in pod.cert_resolver_entry_points}
    if chosen := (spec.routes.annotations or {}).get(_ENTRY_POINTS):
        ordering &= {name.strip().lower() for name in chosen.split(",")}
    if ordering and target.kind == "IngressClass":
        raise Blocked(
            IngressCode.CERTIFICATE_PER_ROUTE,
            str(target),
            f"The entry point {min(ordering)} has a certificate resolver, which would order a"
            f" certificate for each of {spec.steps[-1]:,} hosts.",
            f"In spec.routes.annotations, set {_ENTRY_POINTS} to an entry point without one.",
        )
