"""The operator's credentials, from its pod or from a kubeconfig."""

import logging
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import yaml
from kubernetes.aio import config
from kubernetes.aio.client import Configuration

from seatrial.kube.errors import NoLogin
from seatrial.kube.kubeconfig import Kubeconfigs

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
        self._read = read
        self._read_at = time.monotonic()

    async def token(self) -> str | None:
        await self._renew(_REFRESH_SECONDS)
        return self.api_key.get("BearerToken", "").partition(" ")[2] or None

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
    return login


async def _read_pods_account(into: Configuration) -> None:
    config.load_incluster_config(into, try_refresh_token=False)


def _kubeconfig_reader(path: Path | None, context: str | None) -> _Reader:
    files = str(path or os.environ.get("KUBECONFIG") or "~/.kube/config")
    if not any(Path(each).expanduser().is_file() for each in files.split(os.pathsep)):
        raise FileNotFoundError(f"there is no kubeconfig at {files}")
    # By name, so that `kubectl config use-context` does not move a running operator. And of
    # several files the library would take the last one's context, and kubectl the first one's.
    context = context or Kubeconfigs(path).current_context

    async def read(into: Configuration) -> None:
        """This is also what runs an exec plugin."""
        await config.load_kube_config(files, context, into, persist_config=False)

    return read
