"""An aiohttp session that applies the login to each request, for the operator's client and kopf."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import aiohttp
from aiohttp import ClientHandlerType, ClientMiddlewareType, ClientRequest, ClientResponse
from yarl import URL

from seatrial.kube.errors import NoLogin, error_from
from seatrial.kube.login import USER_AGENT, Login

# A watch event is one line, and aiohttp refuses a line of more than twice this size.
_READ_BUFFER_BYTES = 2 * 2**20
# Not the default pool: a slow plugin must not use up its threads, nor a renewal queue behind them.
_RENEWER = ThreadPoolExecutor(1, "login")


def open_session(login: Login, *middlewares: ClientMiddlewareType) -> aiohttp.ClientSession:
    """The session has a connection pool of its own. The caller closes it."""

    async def authenticate(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
        await renew_if_needed(login)
        if request.session.closed:  # kopf may close it meanwhile, and recovers only from this error
            raise RuntimeError("Session is closed")
        identity = login.identity
        if identity.authorization:
            request.headers["Authorization"] = identity.authorization
        # As in client-go, a request's own impersonation replaces the kubeconfig's. Otherwise a
        # namespace's runner would gain the kubeconfig's groups.
        if "Impersonate-User" not in request.headers:
            request.headers.extend(login.impersonation)
        request.server_hostname = login.server_name
        # aiohttp has no public way to change this. It pools connections by their TLS context, so
        # none that was opened with an expired client certificate is used again.
        request._ssl = identity.tls or True
        try:
            response = await send(request)
        except aiohttp.ClientHttpProxyError as problem:  # its text may quote the proxy's password
            raise aiohttp.ClientConnectionError(f"the proxy answers {problem.status}") from None
        if response.status == 401:
            login.mark_rejected(identity)
        if 300 <= response.status < 400:  # aiohttp would follow it, and the token would go along
            response.close()
            raise aiohttp.ClientConnectionError(error_from(response.status, b""))
        return response

    return aiohttp.ClientSession(
        # There is no limit on connections, since each watch holds one.
        connector=aiohttp.TCPConnector(limit=0, ssl=login.identity.tls or True),
        headers={"User-Agent": USER_AGENT},
        proxy=_checked_proxy(login),
        middlewares=(*middlewares, authenticate),
        read_bufsize=_READ_BUFFER_BYTES,
    )


async def renew_if_needed(login: Login) -> None:
    if login.needs_renewal:
        await asyncio.get_running_loop().run_in_executor(_RENEWER, login.renew_if_needed)


def _checked_proxy(login: Login) -> URL | None:
    """The messages leave out the proxy's address, which may hold a password."""
    try:
        proxy = URL(login.proxy) if login.proxy else None
    except ValueError:
        raise NoLogin(f"cannot reach {login.address}: its proxy's address is not valid") from None
    if proxy and proxy.scheme not in ("http", "https"):
        raise NoLogin(f"this command cannot use a {proxy.scheme} proxy, only an HTTP or HTTPS one")
    return proxy
