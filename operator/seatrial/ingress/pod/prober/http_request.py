"""Sends one HTTP request for a test route to one replica of the controller, and classifies the
result.

It uses bare asyncio streams. HTTP client libraries repeat a request whose connection was reset,
which would hide the failures that the test counts.
"""

import asyncio
import errno
import socket
import ssl
import struct
from contextlib import suppress

from seatrial.ingress.pod.config import Replica
from seatrial.ingress.pod.prober.http_response import Reply, parse_reply
from seatrial.ingress.pod.prober.resolver import addresses_of
from seatrial.ingress.pod.records import REFUSED, TIMEOUT, UNREACHABLE, WRONG_CERTIFICATE
from seatrial.ingress.pod.routes import BACKEND_PORT, UPDATED_PORT, RouteSet, token
from seatrial.runtime.stalls import Stalls

SERVED, UPDATED = "Served", "Updated"
"""The results for a response with the token of the route's original backend, or of its updated one.
Every other result names a failure."""
ROTATED = "Rotated"
"""This replaces those two results under an odd revision of the route's own certificate."""
RESET = "Reset"
PROBER_EXHAUSTED = "ProberExhausted"
"""The result of a request for which the prober itself had no socket, port or memory."""

REQUEST_SECONDS = 5

ANY_CERTIFICATE = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Skipping verification is safe here: requests carry no secret, and the token in a response proves
where it came from."""
ANY_CERTIFICATE.check_hostname = False
ANY_CERTIFICATE.verify_mode = ssl.CERT_NONE

_ERRORS: dict[int | None, str] = {
    errno.ECONNREFUSED: REFUSED,
    **dict.fromkeys(
        (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS, errno.ENOMEM),
        PROBER_EXHAUSTED,
    ),
}
_TOLERATED_STALL_SECONDS = 0.1
_TOLERATED_STALL_SHARE = 0.1

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def send_request(routes: RouteSet, replica: Replica, route: str) -> str:
    """Request a route on a new connection. Return SERVED, UPDATED, or the cause of the failure."""
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            reader, writer = await connect(routes, replica, route)
            try:
                return await exchange(routes, route, (reader, writer), "close")
            finally:
                _abort(writer)
    except OSError as problem:
        return cause_of(problem)
    except UnicodeError:  # an address such as a..b
        return UNREACHABLE


def _abort(writer: asyncio.StreamWriter) -> None:
    """Close with a TCP reset. A clean close would keep the local port in TIME_WAIT for a minute."""
    if connection := writer.get_extra_info("socket"):
        with suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


async def connect(routes: RouteSet, replica: Replica, route: str) -> Streams:
    *others, last = await addresses_of(replica.address)
    for address in others:
        with suppress(OSError):
            return await _connect(routes, address, replica.port, route)
    return await _connect(routes, last, replica.port, route)


async def _connect(routes: RouteSet, address: str, port: int, route: str) -> Streams:
    if not routes.tls:
        return await asyncio.open_connection(address, port)
    return await asyncio.open_connection(
        address, port, ssl=ANY_CERTIFICATE, server_hostname=routes.host(route)
    )


async def exchange(routes: RouteSet, route: str, streams: Streams, connection: str) -> str:
    """Send one request and classify its response. `connection` is the Connection header's value."""
    (reader, writer), path = streams, routes.path(route)
    certificate_result = _check_certificate(routes, route, writer)
    writer.write(
        f"GET {path} HTTP/1.1\r\nHost: {routes.host(route)}\r\n"
        f"User-Agent: seatrial\r\nConnection: {connection}\r\n\r\n".encode()
    )
    received, reply = b"", Reply()
    # If the connection breaks, judge by the bytes that arrived before.
    with suppress(ConnectionError):
        while not reply.whole and (more := await reader.read(4096)):
            reply = parse_reply(received := received + more)
    if not received:
        return RESET
    if reply.status not in (None, 200):
        return f"Http{reply.status}"
    for outcome, port in ((SERVED, BACKEND_PORT), (UPDATED, UPDATED_PORT)):
        if token(routes.key, path, port).encode() in reply.body:
            return certificate_result or outcome
    return "WrongAnswer"


def _check_certificate(routes: RouteSet, route: str, writer: asyncio.StreamWriter) -> str | None:
    """Return None if any certificate will do, or if it is an even revision of the route's own."""
    if not (routes.tls and routes.checks_certificates):
        return None
    tls = writer.get_extra_info("ssl_object")
    presented = (tls and tls.getpeercert(binary_form=True)) or b""
    if routes.certificate_name(route).encode() in presented:
        return None
    rotated = routes.certificate_name(route, 1).encode() in presented
    return ROTATED if rotated else WRONG_CERTIFICATE


def cause_of(problem: OSError) -> str:
    if isinstance(problem, TimeoutError):
        return TIMEOUT
    if isinstance(problem, ssl.SSLError):
        return "TlsError"
    return _ERRORS.get(
        problem.errno, RESET if isinstance(problem, ConnectionError) else UNREACHABLE
    )


def is_http(answer: str) -> bool:
    """Whether the result means that the replica sent a response, of any kind."""
    return answer in (
        SERVED,
        UPDATED,
        ROTATED,
        WRONG_CERTIFICATE,
        "WrongAnswer",
    ) or answer.startswith("Http")


def is_distorted(stalls: Stalls, began: float, seconds: float) -> bool:
    """Whether stalls of the prober's event loop took up too much of an interval that just ended."""
    tolerated = max(_TOLERATED_STALL_SECONDS, _TOLERATED_STALL_SHARE * seconds)
    return stalls.lost_since(began) > tolerated
