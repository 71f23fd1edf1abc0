"""A requests adapter that applies the login to pykube-ng's requests, for the command line.

It takes the place of pykube-ng's own adapter, which runs a credential plugin for every request and
knows neither current plugins nor `tokenFile`, `proxy-url` and impersonation.
"""

import ssl
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import IncompleteRead
from typing import Any

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter

from seatrial.kube.errors import NoLogin, Unavailable, error_from
from seatrial.kube.login import CONNECT_SECONDS, USER_AGENT, Identity, Login
from seatrial.kube.replies import parse_reply

MIN_REQUEST_SECONDS = 2
"""What a request may take even past the deadline, so that `--timeout 0s` still reads a status."""

_ATTEMPTS = 11
_MAX_PAUSE_SECONDS = 10


class LoginAdapter(HTTPAdapter):
    """Returns only successful replies, and raises a KubeError for anything else."""

    def __init__(self, login: Login, seconds_left: Callable[[], float]) -> None:
        super().__init__()
        self._login, self._seconds_left = login, seconds_left
        # It would repeat for each request what the kubeconfig has asked for.
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, *, stream: bool, timeout: float, **_: Any
    ) -> requests.Response:
        login = self._login
        with explaining_failures(login.address):
            login.renew_if_needed()
            identity = login.identity
            response = self._send_with_retries(request, identity, stream, timeout)
            if response.status_code == 401:  # a long wait can outlast a token
                login.mark_rejected(identity)
                login.renew_if_needed()
                if login.identity is not identity:
                    response = self._send_with_retries(request, login.identity, stream, timeout)
        if response.status_code == 401:
            raise login.rejection()
        if response.is_redirect:
            raise NoLogin(f"{login.address} redirects elsewhere, as a proxy's login page would")
        if not response.ok:
            raise error_from(response.status_code, response.content)
        if not stream:
            path = request.path_url.removeprefix(urllib3.util.parse_url(login.address).path or "")
            parse_reply(str(request.method), path, response.content)
        return response

    def _send_with_retries(
        self, request: requests.PreparedRequest, identity: Identity, stream: bool, seconds: float
    ) -> requests.Response:
        """Repeat a read whose connection is cut, and any request that gets a Retry-After."""

        def attempt() -> requests.Response:
            limit = min(seconds, max(self._seconds_left(), MIN_REQUEST_SECONDS))
            response = super(LoginAdapter, self).send(
                self._authenticated(request, identity),
                timeout=(min(CONNECT_SECONDS, limit), limit),
                proxies={"all": self._login.proxy} if self._login.proxy else {},
            )
            if not (stream and response.ok):
                _ = response.content  # read it here, where a cut connection is retried
            return response

        def is_cut(problem: BaseException) -> bool:
            cut = isinstance(_root_cause(problem), ConnectionResetError | IncompleteRead)
            return cut and request.method == "GET"

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_cut) | tenacity.retry_if_result(_asks_for_retry),
            wait=_pause,
            stop=tenacity.stop_after_attempt(_ATTEMPTS)
            | tenacity.stop_before_delay(self._seconds_left()),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )(attempt)

    def _authenticated(
        self, request: requests.PreparedRequest, identity: Identity
    ) -> requests.PreparedRequest:
        # Each group needs a header line of its own, which only urllib3's type can hold.
        headers = urllib3.HTTPHeaderDict(request.headers)
        headers["User-Agent"] = USER_AGENT
        if identity.authorization:
            headers["Authorization"] = identity.authorization
        for name, value in self._login.impersonation:
            headers.add(name, value.encode().decode("latin-1"))  # http.client writes Latin-1
        authenticated = request.copy()
        authenticated.headers = headers  # type: ignore[assignment]
        return authenticated

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, _ = super().build_connection_pool_key_attributes(*arguments, **options)
        if (tls := self._login.identity.tls) is None:
            return host, {}
        name = self._login.server_name
        return host, {"ssl_context": tls, "cert_reqs": tls.verify_mode, "server_hostname": name}

    def cert_verify(self, *arguments: Any, **options: Any) -> None:
        """Do nothing. The default would add the public authorities to the login's TLS context."""


def _asks_for_retry(response: requests.Response) -> bool:
    is_busy = response.status_code == 429 or response.status_code >= 500
    return is_busy and response.headers.get("Retry-After", "").isdecimal()


def _pause(state: tenacity.RetryCallState) -> float:
    if state.outcome is None or state.outcome.failed:
        return 1
    return min(int(state.outcome.result().headers["Retry-After"]), _MAX_PAUSE_SECONDS)


@contextmanager
def explaining_failures(address: str) -> Iterator[None]:
    """Raise a network failure as Unavailable, in a user's words rather than a programmer's."""
    try:
        yield
    except (requests.exceptions.InvalidURL, urllib3.exceptions.LocationValueError):
        # The library's own message would quote the proxy's password.
        invalid = "that address or its proxy's is not valid"
        raise Unavailable(f"cannot reach {address}: {invalid}") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError, OSError) as problem:
        cause = _root_cause(problem)
        if isinstance(cause, ssl.SSLCertVerificationError):
            message = (
                f"the certificate of {address} is not trusted: {cause.verify_message.rstrip('.')}."
                " Check the kubeconfig's server and certificate-authority"
            )
        elif isinstance(cause, ssl.SSLError):
            reason = (cause.reason or str(cause)).replace("_", " ").lower()
            message = f"TLS with {address} failed: {reason}"
        else:
            way = " through the proxy" * isinstance(problem, requests.exceptions.ProxyError)
            message = f"cannot reach {address}{way}: {getattr(cause, 'strerror', None) or cause}"
        raise Unavailable(message) from problem


def _root_cause(problem: BaseException) -> BaseException:
    while inner := problem.__cause__ or problem.__context__:
        problem = inner
    return problem
