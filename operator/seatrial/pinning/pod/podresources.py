"""Asks the kubelet's PodResources API which CPUs it may assign to pods.

All other CPUs are reserved. If the kubelet chose the reserved CPUs itself, this is the only way to
learn them.

The API is gRPC over a Unix socket. One empty request needs so little of HTTP/2 and protobuf that
they are written out here, which saves the agent the gRPC library and its memory.
"""

import errno
import socket
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase, BytesIO
from pathlib import Path

from seatrial.model.cpusets import Cpus

FOLDER, SOCKET = "pod-resources", "kubelet.sock"

_REQUEST = {
    ":method": "POST",
    ":scheme": "http",
    ":path": "/v1.PodResourcesLister/GetAllocatableResources",
    ":authority": "localhost",
    "content-type": "application/grpc",
    "te": "trailers",
}
# The number of the field cpu_ids in AllocatableResourcesResponse.
_CPU_IDS = 2
_TIMEOUT_SECONDS = 20

# HTTP/2, from RFC 9113.
_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _GO_AWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 7, 8
_END_STREAM, _ACK, _END_HEADERS = 1, 1, 4
_INITIAL_WINDOW = b"\0\4"
# The flow-control window is large, because the reply also lists every device.
_WINDOW = (2**24).to_bytes(4)
# gRPC puts a compression flag and a four-byte length before each message.
_MESSAGE_PREFIX = 5


def allocatable_cpus(folder: Path) -> Cpus | None:
    """The CPUs that are not reserved, or None if the kubelet does not answer or lists none."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_TIMEOUT_SECONDS)
            connection.connect(str(folder / SOCKET))
            return Cpus(_cpu_ids(_call(connection))) or None
    except (OSError, ValueError):
        return None


def is_abandoned(path: Path) -> bool:
    """True if nothing listens on the socket, as when the kubelet has stopped."""
    with socket.socket(socket.AF_UNIX) as connection, suppress(OSError):
        connection.settimeout(_TIMEOUT_SECONDS)
        return connection.connect_ex(str(path)) == errno.ECONNREFUSED
    return False


def _call(connection: socket.socket) -> bytes:
    """Send the request, and return the protobuf message of the reply."""
    headers = b"".join(b"\0" + _string(key) + _string(value) for key, value in _REQUEST.items())
    connection.sendall(
        _PREFACE
        + _frame(_SETTINGS, 0, 0, _INITIAL_WINDOW + _WINDOW)
        + _frame(_WINDOW_UPDATE, 0, 0, _WINDOW)
        + _frame(_HEADERS, _END_HEADERS, 1, headers)
        + _frame(_DATA, _END_STREAM, 1, bytes(_MESSAGE_PREFIX))
    )
    body = b""
    with connection.makefile("rb") as replies:
        while len(body) < _MESSAGE_PREFIX + int.from_bytes(body[1:_MESSAGE_PREFIX]):
            head = _exactly(replies, 9)
            kind, flags, payload = head[3], head[4], _exactly(replies, int.from_bytes(head[:3]))
            if kind == _DATA:
                body += payload
            elif kind == _SETTINGS and not flags & _ACK:
                connection.sendall(_frame(_SETTINGS, _ACK, 0, b""))
            elif kind in (_RESET, _GO_AWAY) or (kind == _HEADERS and flags & _END_STREAM):
                raise ValueError("the call was refused")
    return body[_MESSAGE_PREFIX:]


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def _string(text: str) -> bytes:
    return bytes([len(text)]) + text.encode()


def _cpu_ids(message: bytes) -> Iterator[int]:
    """Decode the CPU IDs in an AllocatableResourcesResponse."""
    fields = BytesIO(message)
    while fields.tell() < len(message):
        number, wire_type = divmod(_varint(fields), 8)
        # Every field of this message is length-delimited, which is wire type 2.
        if wire_type != 2:
            raise ValueError("the reply is of an unknown format")
        packed = BytesIO(_exactly(fields, length := _varint(fields)))
        while number == _CPU_IDS and packed.tell() < length:
            yield _varint(packed)


def _varint(source: BufferedIOBase) -> int:
    value = shift = 0
    while (byte := _exactly(source, 1)[0]) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift


def _exactly(source: BufferedIOBase, count: int) -> bytes:
    if len(content := source.read(count)) < count:
        raise ValueError("the reply was cut short")
    return content
