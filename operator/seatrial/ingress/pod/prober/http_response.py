"""A minimal HTTP/1.1 response parser, which finds the status, the body and the end of a response.

The prober reads responses from bare sockets, so that no client library hides a failure by retrying.
"""

import re
from dataclasses import dataclass

_MAX_BYTES = 16384
_INTERIM = re.compile(rb"(HTTP/1\.1 1(?!01)\d\d\b.*?\r\n\r\n)*", re.DOTALL)
_STATUS_LINE = re.compile(rb"HTTP/1\.[01] ([1-5]\d\d)[ \r]")
_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*(\d{1,9})[ \t]*\r", re.IGNORECASE)
_CHUNKED = re.compile(rb"\r\ntransfer-encoding:[^\r]*chunked", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"([0-9a-f]{1,8})(;[^\r]*)?\r\n", re.IGNORECASE)
_BODILESS = (101, 204, 304)


@dataclass(frozen=True)
class Reply:
    status: int | None = None
    """None if the bytes are not an HTTP response. The body is then empty."""
    body: bytes = b""
    whole: bool = False
    """Whether the caller can stop reading. A response with no stated length ends when the
    connection closes, so it is whole only once it reaches the size limit."""


def parse_reply(received: bytes) -> Reply:
    """Parse the bytes that have arrived so far, which may be an incomplete response."""
    enough = len(received) >= _MAX_BYTES
    head, ended, rest = _INTERIM.sub(b"", received, count=1).partition(b"\r\n\r\n")
    head += b"\r"
    if not (line := _STATUS_LINE.match(head)):
        return Reply(whole=enough or bool(ended))
    status, body, whole = int(line[1]), rest, False
    if status in _BODILESS:
        body, whole = b"", True
    elif _CHUNKED.search(head):
        body, whole = _unchunked(rest)
    elif length := _LENGTH.search(head):
        body, whole = rest[: int(length[1])], len(rest) >= int(length[1])
    return Reply(status, body, enough or (whole and bool(ended)))


def _unchunked(chunks: bytes) -> tuple[bytes, bool]:
    """Decode a chunked body. Also return whether the last chunk and its trailers have arrived."""
    body, at = b"", 0
    while line := _CHUNK_SIZE.match(chunks, at):
        if not (size := int(line[1], 16)):
            return body, b"\r\n\r\n" in chunks[line.end() - 2 :]
        body, at = body + chunks[line.end() : line.end() + size], line.end() + size + 2
    return body, False
