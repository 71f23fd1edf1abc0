"""Makes the contents of the TLS Secrets of a scale test's routes."""

from functools import cached_property

from seatrial.ingress.pod.authority import Authority, Key
from seatrial.ingress.pod.routes import RouteSet


class Issuer:
    def __init__(self, routes: RouteSet) -> None:
        self._routes = routes

    @cached_property
    def _authority(self) -> Authority:
        return Authority()

    def secret_data(self, route: str, revision: int = 0) -> dict[str, str]:
        host, key = self._routes.host(route), Key()
        chain = self._authority.issue(host, self._routes.certificate_name(route, revision), key)
        return {"tls.crt": chain, "tls.key": key.private_pem}
