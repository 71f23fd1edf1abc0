"""Refusing a Traefik that would order a certificate for each route."""

import re

from seatrial.ingress.facts import Controller, Target
from seatrial.model.base import Json
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import Blocked

_ENTRY_POINTS = "traefik.ingress.kubernetes.io/router.entrypoints"
_RESOLVER = re.compile(r"entrypoints\.([^.\s]+)\.http\.tls\.certresolver[= ]\S")
_DOMAINS = re.compile(r"entrypoints\.([^.\s]+)\.http\.tls\.domains")


def ordering_entry_points(container: Json) -> frozenset[str]:
    """Those with a resolver and no fixed domains, which order a certificate for every host."""
    variables = [
        f"{each['name'].replace('_', '.')}={each.get('value') or each.get('valueFrom', '')}"
        for each in container.get("env", [])
    ]
    words = [*container.get("command", []), *container.get("args", []), *variables]
    settings = " ".join(words).lower()
    return frozenset(_RESOLVER.findall(settings)).difference(_DOMAINS.findall(settings))


def refuse_certificate_orders(spec: IngressSpec, target: Target, controller: Controller) -> None:
    """An Ingress can join every entry point, TLS or not. An HTTPRoute joins only its listener's."""
    ordering = {name for pod in controller.pods for name in pod.ordering_entry_points}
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
