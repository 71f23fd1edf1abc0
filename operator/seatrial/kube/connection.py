"""The command line's HTTP requests: TLS, a login that is renewed, and failures in plain words."""

import ssl
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.client import IncompleteRead
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from seatrial.kube.credentials import Credential, authority_of, credential_of
from seatrial.kube.errors import NoLogin, Unavailable, error_from
from seatrial.kube.kubeconfig import Access, Kubeconfigs, Server, User

_CONNECT_SECONDS = 10
_REPLY_SECONDS = 30
_RETRIES = 10
_PASSING = (429, *range(500, 600))
_CUT = (ConnectionResetError, IncompleteRead)


@dataclass
class _Login:
    credential: Credential
    session: requests.Session
    has_worked: bool = False


class Connection:
    """Threads may share one. `unattended_seconds` bounds every wait, and keeps plugins silent."""

    def __init__(
        self, kubeconfig: Path | None, context: str | None, unattended_seconds: float | None = None
    ) -> None:
        self._kubeconfig = kubeconfig
        self._unattended_seconds = unattended_seconds
        self.access = Kubeconfigs(kubeconfig).access(context)
        self.address = self.access.server.server
        self._proxies = {"all": proxy} if (proxy := proxy_for(self.access.server)) else {}
        self._renewing = threading.Lock()
        self._login = self._log_in(self.access)

    def request(self, method: str, path: str, wait: int = 0, **options: Any) -> requests.Response:
        """`wait` is how much longer than usual the server may stay silent."""
        login = self._login
        if login.has_worked and login.credential.has_expired:
            login = self._renewed(login)
        response = self._send(login, method, path, wait, options)
        if response.status_code == 401 and login.has_worked:  # a wait can outlast a token
            login = self._renewed(login)
            response = self._send(login, method, path, wait, options)
        if response.status_code == 401:
            raise NoLogin(f"{self.address} rejects the login{self._way_back_in()}")
        login.has_worked = True
        if response.is_redirect:
            raise NoLogin(f"{self.address} redirects elsewhere, as a proxy's login page would")
        if not response.ok:
            with self.explaining():
                raise error_from(response.status_code, response.content)
        return response

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """For whatever sends a request or reads a reply."""
        try:
            yield
        except (requests.RequestException, urllib3.exceptions.HTTPError, OSError) as problem:
            raise Unavailable(_explained(self.address, problem)) from problem

    def _send(
        self, login: _Login, method: str, path: str, wait: int, options: dict[str, Any]
    ) -> requests.Response:
        send = partial(
            login.session.request,
            method,
            self.address + path,
            timeout=self._unattended_seconds or (_CONNECT_SECONDS, _REPLY_SECONDS + wait),
            proxies=self._proxies,
            allow_redirects=False,
            **options,
        )
        with self.explaining():
            for _ in range(0 if self._unattended_seconds else _RETRIES):
                try:
                    response = send()
                except requests.RequestException as problem:
                    if method != "GET" or not isinstance(_root_cause(problem), _CUT):
                        raise
                    time.sleep(1)
                    continue
                # A server that is busy or starting says when to come back.
                pause = response.headers.get("Retry-After", "")
                if not (pause.isdecimal() and response.status_code in _PASSING):
                    return response
                response.close()
                time.sleep(min(int(pause), _CONNECT_SECONDS))
            return send()

    def _renewed(self, stale: _Login) -> _Login:
        with self._renewing:
            if self._login is stale:
                self._login = self._log_in(self._latest_access())
            return self._login

    def _latest_access(self) -> Access:
        """There may be a new login. By name, since the current context may have moved."""
        if self.access.context:
            with suppress(NoLogin):  # the file may be gone, or have been a pipe
                latest = Kubeconfigs(self._kubeconfig).access(self.access.context)
                if latest.server == self.access.server:
                    return latest
        return self.access

    def _log_in(self, access: Access) -> _Login:
        session, credential = requests.Session(), Credential()
        session.trust_env = False  # or it would use ~/.netrc, and proxies that kubectl does not
        session.headers.update({"User-Agent": "seatrial", "Accept": "application/json"})
        if self.address.startswith("https://"):  # like kubectl, never send a secret in the clear
            credential = credential_of(access, self._unattended_seconds)
            session.mount("https://", _Tls(access.server, credential))
        if credential.authorization:
            session.headers["Authorization"] = credential.authorization
        session.auth = _Impersonation(access.user)
        return _Login(credential, session)

    def _way_back_in(self) -> str:
        if self.access.context is None:
            return " of this pod's ServiceAccount"
        renewer = "Any kubectl command renews it" if self.access.user.auth_provider else None
        remedy = renewer or "Log in again"
        return f" of the context {self.access.context}, which may have expired. {remedy}"


def proxy_for(server: Server) -> str | None:
    """As in Go, the environment's proxy is never for loopback, where kind's clusters are."""
    if server.proxy_url:
        return server.proxy_url
    address = urlsplit(server.server)
    is_local = address.hostname == "localhost"
    with suppress(ValueError):
        is_local = ip_address(address.hostname or "").is_loopback
    proxies = {} if is_local else requests.utils.get_environ_proxies(server.server)
    return proxies.get(address.scheme)


class _Impersonation(requests.auth.AuthBase):
    def __init__(self, user: User) -> None:
        self._headers = urllib3.HTTPHeaderDict()
        wanted: dict[str, Sequence[str | None]] = {
            "User": [user.acts_as],
            "Uid": [user.as_uid],
            "Group": user.as_groups,
            **{f"Extra-{quote(key, safe='')}": it for key, it in user.as_user_extra.items()},
        }
        for name, values in wanted.items():
            for value in filter(None, values):
                # The server reads UTF-8, and http.client writes Latin-1.
                self._headers.add(f"Impersonate-{name}", value.encode().decode("latin-1"))

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._headers:  # each group needs a line of its own, which only urllib3's type can hold
            headers = self._headers.copy()
            headers.extend(request.headers)
            request.headers = headers  # type: ignore[assignment]
        return request


class _Tls(HTTPAdapter):
    """Trusts only the kubeconfig's authority, if it names one, and leaves no key on disk."""

    def __init__(self, server: Server, credential: Credential) -> None:
        super().__init__()
        context = _tls_context(server, credential)
        self._settings: Any = {
            "ssl_context": context,
            "cert_reqs": context.verify_mode,
            "server_hostname": server.tls_server_name,
        }

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, _ = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, self._settings

    def cert_verify(self, *arguments: Any, **options: Any) -> None:
        """The default would add the public authorities to the context."""


def _tls_context(server: Server, credential: Credential) -> ssl.SSLContext:
    authority = authority_of(server)
    try:
        context = ssl.create_default_context(
            cadata=authority.decode("ascii", errors="ignore") if authority else None
        )
    except (ssl.SSLError, ValueError):
        raise NoLogin("the login's certificate authority is not a PEM certificate") from None
    if not authority:  # Python on a Mac does not see the system's authorities
        context.load_verify_locations(requests.utils.DEFAULT_CA_BUNDLE_PATH)
    # Python 3.13 rejects the CA certificates of many older clusters, which kubectl accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if server.insecure_skip_tls_verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    if credential.certificate:
        with tempfile.TemporaryDirectory() as private:  # ssl takes them only from a file
            pair = Path(private, "pair.pem")
            pair.write_bytes(b"\n".join([credential.certificate, credential.key or b""]))
            try:
                context.load_cert_chain(pair, password="")
            except ssl.SSLError:
                raise NoLogin("the login's client certificate and key are no PEM pair") from None
    return context


def _root_cause(problem: BaseException) -> BaseException:
    while inner := problem.__cause__ or problem.__context__:
        problem = inner
    return problem


def _explained(address: str, problem: BaseException) -> str:
    """requests wraps the cause several times, in words meant for programmers."""
    by_proxy = isinstance(problem, requests.exceptions.ProxyError)
    if isinstance(problem, requests.exceptions.InvalidURL | urllib3.exceptions.LocationValueError):
        # Its own words would quote the proxy's password.
        return f"cannot reach {address}: that address or its proxy's is not valid"
    problem = _root_cause(problem)
    if isinstance(problem, ssl.SSLCertVerificationError):
        return (
            f"the certificate of {address} is not trusted: {problem.verify_message.rstrip('.')}."
            " Check the kubeconfig's server and certificate-authority"
        )
    if isinstance(problem, ssl.SSLError):
        reason = (problem.reason or str(problem)).replace("_", " ").lower()
        return f"TLS with {address} failed: {reason}"
    reason = getattr(problem, "strerror", None) or str(problem)
    return f"cannot reach {address}{' through the proxy' if by_proxy else ''}: {reason}"
