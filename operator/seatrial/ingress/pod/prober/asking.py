"""One request for one route to one replica.

It is written on bare streams because HTTP clients repeat a request whose connection was reset,
which would hide the very failures that are being counted.
"""

import asyncio
import errno
import socket
import ssl
import struct
from contextlib import suppress

from seatrial.ingress.pod.orders import Replica
from seatrial.ingress.pod.prober.replies import Reply, parse_reply
from seatrial.ingress.pod.records import TIMEOUT, UNREACHABLE
from seatrial.ingress.pod.routes import BACKEND_PORT, UPDATED_PORT, RouteSet, token
from seatrial.runtime.stalls import Stalls

SERVED, UPDATED = "Served", "Updated"
"""Answers with the token of the route's first backend, or its second. Any other is a failure."""
RESET = "Reset"
OWN_FAULT = "ProberExhausted"
"""The cause of a request for which the prober had no socket, port or memory."""

REQUEST_SECONDS = 5

ANY_CERTIFICATE = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""For requests that carry no secret, and whose answers prove themselves by their token."""
ANY_CERTIFICATE.check_hostname = False
ANY_CERTIFICATE.verify_mode = ssl.CERT_NONE

_ERRORS: dict[int | None, str] = {
    errno.ECONNREFUSED: "Refused",
    **dict.fromkeys(
        (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS, errno.ENOMEM), OWN_FAULT
    ),
}
_TOLERATED_STALL_SECONDS = 0.1
_TOLERATED_STALL_SHARE = 0.1

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def ask(routes: RouteSet, replica: Replica, route: str) -> str:
    """On a new connection. Returns SERVED, UPDATED, or the cause of the failure."""
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            reader, writer = await connect(routes, replica, route)
            try:
                return await exchange(routes, route, (reader, writer), "close")
            finally:
                _hang_up(writer)
    except OSError as problem:
        return cause_of(problem)
    except UnicodeError:  # an address such as a..b
        return UNREACHABLE


def _hang_up(writer: asyncio.StreamWriter) -> None:
    """With a reset, since whoever closes first and cleanly has to keep the port for a minute."""
    if connection := writer.get_extra_info("socket"):
        with suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


async def connect(routes: RouteSet, replica: Replica, route: str) -> Streams:
    if not routes.tls:
        return await asyncio.open_connection(replica.address, replica.port)
    return await asyncio.open_connection(
        replica.address, replica.port, ssl=ANY_CERTIFICATE, server_hostname=routes.host(route)
    )


async def exchange(routes: RouteSet, route: str, streams: Streams, connection: str) -> str:
    """One request and its answer. `connection` is the value of that header."""
    (reader, writer), path = streams, routes.path(route)
    writer.write(
        f"GET {path} HTTP/1.1\r\nHost: {routes.host(route)}\r\n"
        f"User-Agent: seatrial\r\nConnection: {connection}\r\n\r\n".encode()
    )
    received, reply = b"", Reply()
    with suppress(ConnectionError):  # what has come by then decides
        while not reply.whole and (more := await reader.read(4096)):
            reply = parse_reply(received := received + more)
    if not received:
        return RESET
    if reply.status not in (None, 200):
        return f"Http{reply.status}"
    for outcome, port in ((SERVED, BACKEND_PORT), (UPDATED, UPDATED_PORT)):
        if token(routes.key, path, port).encode() in reply.body:
            return outcome
    return "WrongAnswer"


def cause_of(problem: OSError) -> str:
    if isinstance(problem, TimeoutError):
        return TIMEOUT
    if isinstance(problem, ssl.SSLError):
        return "TlsError"
    return _ERRORS.get(
        problem.errno, RESET if isinstance(problem, ConnectionError) else UNREACHABLE
    )


def is_http(answer: str) -> bool:
    """Whether the replica spoke at all."""
    return answer in (SERVED, UPDATED, "WrongAnswer") or answer.startswith("Http")


def spoilt(stalls: Stalls, began: float, seconds: float) -> bool:
    """Whether the prober's own stalls make up too much of an interval that has just ended."""
    tolerated = max(_TOLERATED_STALL_SECONDS, _TOLERATED_STALL_SHARE * seconds)
    return stalls.lost_since(began) > tolerated
