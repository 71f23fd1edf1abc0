"""The operator's credentials, from its pod or from a kubeconfig."""

import logging
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import yaml
from kubernetes.aio import config
from kubernetes.aio.client import Configuration

from seatrial.kube.connection import proxy_for
from seatrial.kube.errors import NoLogin
from seatrial.kube.kubeconfig import Kubeconfigs, Server

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 60
_REFRESH_REJECTED_SECONDS = 1
_UNREADABLE = (config.ConfigException, OSError, TypeError, yaml.YAMLError)

_Reader = Callable[[Configuration], Awaitable[None]]


class Login(Configuration):
    """A configuration whose token is read again each minute, and as soon as it is rejected."""

    def __init__(self, read: _Reader) -> None:
        super().__init__()
        # Python 3.13 rejects the CA certificates of many older clusters, which kubectl accepts.
        self.disable_strict_ssl_verification = True
        self.connection_pool_maxsize = 0  # no limit: each watch holds a connection
        # With this on, each request waits twice for a thread, even a renewal of the Lease.
        self.client_session_kwargs = {"trust_env": bool(getproxies())}
        self._read = read
        self._read_at = time.monotonic()

    async def token(self) -> str | None:
        await self._renew(_REFRESH_SECONDS)
        return self.api_key.get("BearerToken", "").partition(" ")[2].strip() or None

    async def rejected(self) -> None:
        await self._renew(_REFRESH_REJECTED_SECONDS)

    async def _renew(self, older_than: float) -> None:
        if time.monotonic() - self._read_at < older_than:
            return
        self._read_at, fresh = time.monotonic(), Configuration()
        try:
            await self._read(fresh)
        except _UNREADABLE as problem:
            log.warning("Keeping the old token, since no new one can be read: %s", problem)
        else:
            if fresh.host == self.host:
                self.api_key.update(fresh.api_key)


async def load_login(kubeconfig: Path | None = None, context: str | None = None) -> Login:
    chosen = kubeconfig or context or os.environ.get("KUBECONFIG")
    in_pod = "KUBERNETES_SERVICE_HOST" in os.environ and not chosen
    try:
        read = _read_pods_account if in_pod else _kubeconfig_reader(kubeconfig, context)
        await read(login := Login(read))
    except _UNREADABLE as problem:
        raise NoLogin(f"cannot load the credentials: {problem}") from problem
    if not login.proxy and not proxy_for(Server(server=login.host)):
        _bypass_proxy(login.host)
    return login


def _bypass_proxy(server: str) -> None:
    """aiohttp would take the environment's proxy even for loopback, and for a range in NO_PROXY.

    Clusters that give every pod a proxy name their Services by such a range. Only the environment
    reaches both the client's session and kopf's.
    """
    address, proxies = urlsplit(server), getproxies()
    if address.hostname and address.scheme in proxies and not proxy_bypass(address.hostname):
        os.environ["no_proxy"] = ",".join(filter(None, [proxies.get("no"), address.hostname]))


async def _read_pods_account(into: Configuration) -> None:
    config.load_incluster_config(into, try_refresh_token=False)


def _kubeconfig_reader(path: Path | None, context: str | None) -> _Reader:
    files = str(path or os.environ.get("KUBECONFIG") or "~/.kube/config")
    if not any(Path(each).expanduser().is_file() for each in files.split(os.pathsep)):
        raise FileNotFoundError(f"there is no kubeconfig at {files}")
    # The context is kept by name, so that `kubectl config use-context` does not move a running
    # operator. Of several files the library would take the last one's, and kubectl the first one's.
    access = Kubeconfigs(path).access(context)
    if access.user.acts_as:  # the library would pass it over, and act with the user's own rights
        raise NoLogin(f"the context {access.context} impersonates, which the operator cannot do")

    async def read(into: Configuration) -> None:
        """This is also what runs an exec plugin."""
        await config.load_kube_config(files, access.context, into, persist_config=False)
        if access.user.exec and not (into.api_key or into.cert_file):  # the library only logs why
            raise config.ConfigException(f"the credential plugin {access.user.exec.command} failed")

    return read
