"""Just enough of HTTP/1.1 to tell a reply's status, its body, and where it ends."""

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
    """None for what is not HTTP, which has no body either."""
    body: bytes = b""
    whole: bool = False
    """Never for one that only a close can end, unless it is too long to read on."""


def parse_reply(received: bytes) -> Reply:
    """Of as much as has arrived."""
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
    """Also whether the last chunk and its trailers are there."""
    body, at = b"", 0
    while line := _CHUNK_SIZE.match(chunks, at):
        if not (size := int(line[1], 16)):
            return body, b"\r\n\r\n" in chunks[line.end() - 2 :]
        body, at = body + chunks[line.end() : line.end() + size], line.end() + size + 2
    return body, False
