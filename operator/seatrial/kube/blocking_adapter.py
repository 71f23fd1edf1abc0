"""A requests adapter that applies the login to pykube-ng's requests, for the command line.

It takes the place of pykube-ng's own adapter, which runs a credential plugin for every request and
knows neither current plugins nor `tokenFile`, `proxy-url` and impersonation.
"""

import ssl
import warnings
from collections.abc import Callable
from http.client import IncompleteRead
from typing import Any

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter

from seatrial.kube.errors import NoLogin, Unavailable, error_from, failure_in, retry_after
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
        # urllib3 would warn of insecure-skip-tls-verify, which the user has chosen.
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, *, stream: bool, timeout: float, **_: Any
    ) -> requests.Response:
        return tenacity.Retrying(
            retry=_should_retry,
            wait=lambda state: min(retry_after(failure_in(state)), _MAX_PAUSE_SECONDS),
            stop=tenacity.stop_after_attempt(_ATTEMPTS)
            | tenacity.stop_before_delay(self._seconds_left()),
            reraise=True,
        )(self._send_once, request, stream, timeout)

    def _send_once(
        self, request: requests.PreparedRequest, stream: bool, seconds: float
    ) -> requests.Response:
        login = self._login
        login.renew_if_needed()
        identity = login.identity
        seconds = min(seconds, max(self._seconds_left(), MIN_REQUEST_SECONDS))
        try:
            response = super().send(
                self._authenticated(request, identity),
                timeout=(min(CONNECT_SECONDS, seconds), seconds),
                proxies={"all": login.proxy} if login.proxy else {},
            )
            if stream and response.status_code == 200:
                return response
            code, content = response.status_code, response.content
        except (urllib3.exceptions.HTTPError, OSError) as problem:
            is_cut = isinstance(_root_cause(problem), ConnectionResetError | IncompleteRead)
            pause = 1 if is_cut and request.method == "GET" else 0
            raise Unavailable(_explained(login.address, problem), pause) from problem
        if code == 401:
            login.mark_rejected(identity)
            raise login.rejection()
        if code >= 300:
            raise error_from(code, content, response.headers.get("Retry-After", ""))
        parse_reply(str(request.method), login.api_path(request.path_url), content)
        return response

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


def _should_retry(state: tenacity.RetryCallState) -> bool:
    """A user is waiting, so retry only after a Retry-After or a cut read, and once after a 401."""
    problem = failure_in(state)
    return retry_after(problem) > 0 or (isinstance(problem, NoLogin) and state.attempt_number == 1)


def _explained(address: str, problem: Exception) -> str:
    """requests wraps the cause several times, in words meant for programmers."""
    if isinstance(problem, requests.exceptions.InvalidURL | urllib3.exceptions.LocationValueError):
        # The library's own message would quote the proxy's password.
        return f"cannot reach {address}: that address or its proxy's is not valid"
    cause = _root_cause(problem)
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"the certificate of {address} is not trusted: {cause.verify_message.rstrip('.')}."
            " Check the kubeconfig's server and certificate-authority"
        )
    if isinstance(cause, ssl.SSLError):
        reason = (cause.reason or str(cause)).replace("_", " ").lower()
        return f"TLS with {address} failed: {reason}"
    route = " through the proxy" if isinstance(problem, requests.exceptions.ProxyError) else ""
    detail = "timed out" if isinstance(cause, TimeoutError) else getattr(cause, "strerror", None)
    return f"cannot reach {address}{route}: {detail or cause}"


def _root_cause(problem: BaseException) -> BaseException:
    while inner := problem.__cause__ or problem.__context__:
        problem = inner
    return problem
