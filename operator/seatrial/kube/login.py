"""The one login to the API server, which the operator, kopf and the command line all use.

It decides the address, the proxy, the TLS settings and the headers of every request, and renews
the credential. It sends nothing itself: `kube.session` applies it to aiohttp, for the operator and
kopf, and `kube.blocking_adapter` applies it to requests, for pykube-ng.
"""

import logging
import math
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import quote, urlsplit

from requests.utils import get_environ_proxies

from seatrial.kube.credentials import credential_of, tls_context
from seatrial.kube.errors import NoLogin
from seatrial.kube.kubeconfig import Access, Kubeconfigs, Server, User

log = logging.getLogger(__name__)

USER_AGENT = "seatrial"
CONNECT_SECONDS = 10

# A credential in a file has no stated expiry, and the kubelet replaces a pod's token unannounced.
_REREAD_SECONDS = 60
# A server that rejects every credential must not cause one run of a plugin for each request.
_MIN_RENEWAL_SECONDS = 1


@dataclass(frozen=True, eq=False)
class Identity:
    """What a request presents to the server. Both are None for a server without TLS."""

    authorization: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None


class Login:
    """Threads may share one. Creating it may run a plugin, and raises NoLogin on any failure.

    A credential plugin is stopped after `plugin_seconds`. With `quiet`, it may neither prompt nor
    print.
    """

    def __init__(
        self,
        kubeconfig: Path | None = None,
        context: str | None = None,
        *,
        plugin_seconds: float | None = None,
        quiet: bool = False,
    ) -> None:
        self._kubeconfig, self._plugin_seconds, self._quiet = kubeconfig, plugin_seconds, quiet
        self._access = access = Kubeconfigs(kubeconfig).access(context)
        self.address = access.server.server
        self.server_name = access.server.tls_server_name
        self.proxy = _proxy_for(access.server)
        self.namespace = access.namespace
        self.cluster_name = access.cluster_name
        self.impersonation = _impersonation_headers(access.user)
        self._renewing = threading.Lock()
        self._read_at, self._lifetime = 0.0, 0.0
        self._read(access)

    @property
    def needs_renewal(self) -> bool:
        age = time.monotonic() - self._read_at
        return age >= max(self._lifetime, _MIN_RENEWAL_SECONDS)

    def renew_if_needed(self) -> None:
        """Blocks while a plugin runs. A failure keeps the old identity, which may still work."""
        with self._renewing:
            if not self.needs_renewal:
                return
            try:
                self._read(self._latest_access())
            except NoLogin as problem:
                log.warning("Keeping the old credential, since renewing it failed: %s", problem)
                self._read_at, self._lifetime = time.monotonic(), _REREAD_SECONDS

    def mark_rejected(self, identity: Identity) -> None:
        """Note a 401, so that the identity is renewed unless another request has done that."""
        if identity is self.identity:
            self._lifetime = 0

    def rejection(self) -> NoLogin:
        """The error for a 401, which says how to log in again."""
        context, rejects = self._access.context, f"{self.address} rejects the login"
        if context is None:
            return NoLogin(f"{rejects} of this pod's ServiceAccount")
        is_oidc = self._access.user.auth_provider is not None
        remedy = "Any kubectl command renews it" if is_oidc else "Log in again"
        return NoLogin(f"{rejects} of the context {context}, which may have expired. {remedy}")

    def api_path(self, url_path: str) -> str:
        """Remove the prefix that the address may have, as with Rancher's /k8s/clusters/ID."""
        return url_path.removeprefix(urlsplit(self.address).path)

    def _read(self, access: Access) -> None:
        identity, lifetime = Identity(), math.inf
        if self.address.startswith("https://"):  # like kubectl, never send a secret unencrypted
            credential = credential_of(access, self._plugin_seconds, quiet=self._quiet)
            identity = Identity(credential.authorization, tls_context(access.server, credential))
            lifetime = _REREAD_SECONDS if credential.seconds is None else credential.seconds
        self.identity: Identity = identity
        self._read_at, self._lifetime = time.monotonic(), lifetime

    def _latest_access(self) -> Access:
        """Read the kubeconfig again, since its user may have logged in anew.

        The context is looked up by name and must still have the same server, so that
        `kubectl config use-context` never moves a running program to another cluster.
        """
        if self._access.context:
            with suppress(NoLogin):  # the file may be gone, or half written
                latest = Kubeconfigs(self._kubeconfig, skip_pipes=True).access(self._access.context)
                if latest.server == self._access.server:
                    self._access = latest
        return self._access


def _proxy_for(server: Server) -> str | None:
    """Like kubectl, never use the environment's proxy for loopback, where kind's clusters are."""
    if server.proxy_url:
        return server.proxy_url
    address = urlsplit(server.server)
    is_local = address.hostname == "localhost"
    with suppress(ValueError):
        is_local = ip_address(address.hostname or "").is_loopback
    # Unlike the standard library and aiohttp, requests understands address ranges in NO_PROXY.
    proxy = None if is_local else get_environ_proxies(server.server).get(address.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _impersonation_headers(user: User) -> list[tuple[str, str]]:
    """Pairs rather than a dict, since each group needs a header line of its own."""
    wanted = [("User", user.acts_as), ("Uid", user.as_uid)]
    wanted += [("Group", each) for each in user.as_groups]
    for key, values in user.as_user_extra.items():
        wanted += [(f"Extra-{quote(key, safe='')}", each) for each in values]
    return [(f"Impersonate-{name}", value) for name, value in wanted if value]
