"""Names and manifests of the Ingresses or HTTPRoutes that one run of a scale test creates."""

import hmac
from dataclasses import dataclass, field
from typing import Any

Manifest = dict[str, Any]

BACKEND_PORT = 8080
UPDATED_PORT = 8081
"""The backend's second port, where it answers with different tokens. An Update change points a
route at this port, through a second Service."""
CLOSING_PORT = UPDATED_PORT
"""The port that a pod of the rolling backend closes when it terminates."""

RUN_LABEL = "seatrial.dev/run"
# The operator puts this on the steady route to make the prober close its held connections.
RELEASE_ANNOTATION = "seatrial.dev/release-connections"
STEADY, PREFLIGHT = "steady", "preflight"
"""The two routes that are created first, to check that the controller serves routes at all. The
background traffic then goes to the steady one, which never changes. Certificate rotations are timed
on the other."""
ROLLING, CLOSING = "rolling", "closing"
"""The routes to the backend that rollouts replace, at its BACKEND_PORT and its CLOSING_PORT."""
BACKEND_LABEL = "seatrial.dev/backend"
"""Its value on a backend's pod is STEADY or ROLLING."""

# ExternalDNS ignores an object whose annotation names another controller. Which of the two prefixes
# it reads depends on its version.
NO_DNS_RECORD = {
    "external-dns.alpha.kubernetes.io/controller": "seatrial",
    "external-dns.kubernetes.io/controller": "seatrial",
}
# With nativeLBByDefault, Traefik refuses a Service without a cluster IP, unless the Service opts
# out. It reads the first annotation for Ingresses, and the second for HTTPRoutes.
_USE_ENDPOINTS = {
    "traefik.ingress.kubernetes.io/service.nativelb": "false",
    "traefik.io/service.nativelb": "false",
}


def token(key: str, path: str, port: int = BACKEND_PORT) -> str:
    """Return the backend's response body for a path. A server without the key cannot produce it."""
    return hmac.digest(key.encode(), f"{port}{path}".encode(), "sha256").hex()[:32]


def load_route(number: int) -> str:
    """Return the name of one of the many routes that spec.steps counts."""
    return f"load-{number}"


def rolling_pod(generation: int) -> str:
    return f"{ROLLING}-{generation}"


@dataclass(frozen=True)
class RouteSet:
    """Builds the routes of one run. Methods take a route's short name, such as `load-17`."""

    parent: str | dict[str, str]
    """The name of an IngressClass, or a reference to a Gateway."""
    domain: str
    nonce: str
    """Random, so that no host collides with a real one or with one of an earlier run."""
    key: str
    """The secret from which the backend computes its tokens."""
    namespace: str
    name_prefix: str
    metadata: Manifest
    """The metadata that every object gets: the test's owner label and owner reference."""
    annotations: dict[str, str]
    backend_labels: dict[str, str]
    service_mode: str = "Shared"
    """Which Services the load routes point at: a value of spec.routes.backends."""
    paths_per_route: int = 1
    tls: bool = False
    secret_name: str | None = None
    steady_annotations: dict[str, str] = field(default_factory=dict)
    """More annotations for the steady route. Their values may use its {service} and {path}."""
    secret_per_route: bool = False
    """Whether each route has a TLS Secret of its own, with the route's name."""
    checks_certificates: bool = False
    """Whether a route counts as served only under the certificate from that Secret."""

    @property
    def collection(self) -> str:
        """The path of the routes in the API."""
        if isinstance(self.parent, str):
            return f"/apis/networking.k8s.io/v1/namespaces/{self.namespace}/ingresses"
        return f"/apis/gateway.networking.k8s.io/v1/namespaces/{self.namespace}/httproutes"

    def object_name(self, route: str) -> str:
        return self.name_prefix + route

    def host(self, route: str) -> str:
        return f"{route}-{self.nonce}.{self.domain}"

    def path(self, route: str) -> str:
        """Paths are unique too, because a proxy may match an unknown host to any rule."""
        return f"/{route}/{self.nonce}"

    def certificate_name(self, route: str, revision: int = 0) -> str:
        """Return the common name by which the prober knows a route's certificate.

        It alternates with the revision, so that a rotation shows.
        """
        return token(self.key, self.host(route), revision % 2)

    def selector(self, backend: str) -> dict[str, str]:
        return {**self.backend_labels, BACKEND_LABEL: backend}

    def service(self, name: str, port: int = BACKEND_PORT, *, headless: bool = False) -> Manifest:
        spec = {"selector": self.selector(STEADY), "ports": [{"name": "http", "port": port}]}
        annotations = {**NO_DNS_RECORD, **(_USE_ENDPOINTS if headless else {})}
        return {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {**self._metadata(name), "annotations": annotations},
            "spec": {**spec, "clusterIP": "None"} if headless else spec,
        }

    def rolling_service(self) -> Manifest:
        service = self.service(ROLLING)
        service["spec"]["selector"] = self.selector(ROLLING)
        service["spec"]["ports"].append({"name": "http-closing", "port": CLOSING_PORT})
        return service

    def secret(self, route: str, data: dict[str, str]) -> Manifest:
        header = {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls"}
        return {**header, "metadata": self._metadata(route), "stringData": data}

    def manifest(self, route: str, service: str = "backend", port: int = BACKEND_PORT) -> Manifest:
        # The prober requests only the last path. Once that is served, the earlier ones are too.
        paths = [f"/{route}/{number}" for number in range(1, self.paths_per_route)]
        paths.append(self.path(route))
        kind = self._ingress if isinstance(self.parent, str) else self._http_route
        annotations = dict(self.annotations)
        for key, text in self.steady_annotations.items() if route == STEADY else ():
            annotations[key] = text.format(service=self.object_name(service), path=paths[-1])
        return {
            **kind(route, paths, self.object_name(service), port),
            "metadata": {**self._metadata(route), "annotations": annotations},
        }

    def _metadata(self, name: str) -> Manifest:
        labels = {**self.metadata.get("labels", {}), RUN_LABEL: self.nonce}
        return {**self.metadata, "name": self.object_name(name), "labels": labels}

    def _ingress(self, route: str, paths: list[str], service: str, port: int) -> Manifest:
        host = self.host(route)
        backend = {"service": {"name": service, "port": {"number": port}}}
        rules = [{"path": path, "pathType": "Prefix", "backend": backend} for path in paths]
        spec: Manifest = {
            "ingressClassName": self.parent,
            "rules": [{"host": host, "http": {"paths": rules}}],
        }
        if self.tls:
            name = self.object_name(route) if self.secret_per_route else self.secret_name
            secret = {"secretName": name} if name else {}
            spec["tls"] = [{"hosts": [host], **secret}]
        return {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "spec": spec}

    def _http_route(self, route: str, paths: list[str], service: str, port: int) -> Manifest:
        backend = {"group": "", "kind": "Service", "name": service, "port": port, "weight": 1}
        rules = [
            {"matches": [{"path": {"type": "PathPrefix", "value": path}}], "backendRefs": [backend]}
            for path in paths
        ]
        spec = {"parentRefs": [self.parent], "hostnames": [self.host(route)], "rules": rules}
        return {"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "spec": spec}
