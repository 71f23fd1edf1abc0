"""A throwaway certificate authority, which signs the certificates of a scale test's hosts.

Its key exists only in the memory of the prober, and nothing is ever told to trust it.

The prober must run on a stock Python image, whose library cannot sign. So this module has the
little of ECDSA and X.509 that it needs. The arithmetic does not run in constant time, and must
never be used for a key that protects anything.
"""

import base64
import hashlib
import secrets
from datetime import UTC, datetime, timedelta
from functools import cache, reduce
from itertools import accumulate, repeat

Point = tuple[int, int]

# The curve P-256: its field, the order of its group, and its generator.
_PRIME = 2**256 - 2**224 + 2**192 + 2**96 - 1
_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
_GENERATOR = (
    0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
    0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
)

# The tags of DER, and object identifiers in that encoding.
_INTEGER, _BITS, _OCTETS, _UTF8, _UTC_TIME, _SEQUENCE, _SET = 2, 3, 4, 12, 0x17, 0x30, 0x31
_EXPLICIT, _DNS_NAME = 0xA0, 0x82
_TRUE = bytes.fromhex("0101ff")
_EC_KEY_ON_P256 = bytes.fromhex("301306072a8648ce3d020106082a8648ce3d030107")
_ECDSA_WITH_SHA256 = bytes.fromhex("300a06082a8648ce3d040302")
_COMMON_NAME = bytes.fromhex("0603550403")
_ALTERNATIVE_NAMES = bytes.fromhex("0603551d11")
_BASIC_CONSTRAINTS = bytes.fromhex("0603551d13")

_ISSUER = "Seatrial throwaway CA"
# A shorter life would set off the usual alerts about expiring certificates.
_LIFETIME = timedelta(days=365)


class Key:
    def __init__(self) -> None:
        self._secret = _random_scalar()
        x, y = _times_generator(self._secret)
        point = _der(_BITS, b"\0\4", x.to_bytes(32), y.to_bytes(32))
        self.public_der = _der(_SEQUENCE, _EC_KEY_ON_P256, point)
        secret = _der(_OCTETS, self._secret.to_bytes(32))
        inner = _der(_SEQUENCE, _integer(1), secret, _der(_EXPLICIT + 1, point))
        pkcs8 = _der(_SEQUENCE, _integer(0), _EC_KEY_ON_P256, _der(_OCTETS, inner))
        self.private_pem = _pem("PRIVATE KEY", pkcs8)

    def sign(self, message: bytes) -> bytes:
        nonce, digest = _random_scalar(), int.from_bytes(hashlib.sha256(message).digest())
        r = _times_generator(nonce)[0] % _ORDER
        s = pow(nonce, -1, _ORDER) * (digest + r * self._secret) % _ORDER
        return _der(_SEQUENCE, _integer(r), _integer(s))


class Authority:
    def __init__(self) -> None:
        self._key = Key()
        is_ca = _BASIC_CONSTRAINTS + _TRUE + _der(_OCTETS, _der(_SEQUENCE, _TRUE))
        self.pem = self._certificate(_ISSUER, self._key, is_ca)

    def issue(self, host: str, common_name: str, key: Key) -> str:
        """Return a certificate for the host, followed by the authority's own, as PEM."""
        names = _der(_OCTETS, _der(_SEQUENCE, _der(_DNS_NAME, host.encode())))
        return self._certificate(common_name, key, _ALTERNATIVE_NAMES + names) + self.pem

    def _certificate(self, common_name: str, key: Key, extension: bytes) -> str:
        since = datetime.now(UTC) - timedelta(days=1)  # The controller's clock may be behind.
        times = (f"{each:%y%m%d%H%M%S}Z".encode() for each in (since, since + _LIFETIME))
        body = _der(
            _SEQUENCE,
            _der(_EXPLICIT, _integer(2)),  # This means version 3.
            _integer(1 + secrets.randbits(120)),
            _ECDSA_WITH_SHA256,
            _name(_ISSUER),
            _der(_SEQUENCE, *(_der(_UTC_TIME, each) for each in times)),
            _name(common_name),
            key.public_der,
            _der(_EXPLICIT + 3, _der(_SEQUENCE, _der(_SEQUENCE, extension))),
        )
        signature = _der(_BITS, b"\0", self._key.sign(body))
        return _pem("CERTIFICATE", _der(_SEQUENCE, body, _ECDSA_WITH_SHA256, signature))


def _random_scalar() -> int:
    return 1 + secrets.randbelow(_ORDER - 1)


def _add(one: Point, other: Point) -> Point:
    """Add two points of the curve, which must not be each other's inverse."""
    (x1, y1), (x2, y2) = one, other
    rise, run = (3 * x1 * x1 - 3, 2 * y1) if one == other else (y2 - y1, x2 - x1)
    slope = rise * pow(run, -1, _PRIME) % _PRIME
    x = (slope * slope - x1 - x2) % _PRIME
    return x, (slope * (x1 - x) - y1) % _PRIME


@cache
def _multiples() -> list[list[Point]]:
    """For each hexadecimal place of a scalar, the generator times 1 to 16 in that place."""
    rows = [list(accumulate(repeat(_GENERATOR, 16), _add))]
    while len(rows) < 64:
        rows.append(list(accumulate(repeat(rows[-1][-1], 16), _add)))
    return rows


def _times_generator(scalar: int) -> Point:
    digits = ((row, scalar >> 4 * place & 15) for place, row in enumerate(_multiples()))
    return reduce(_add, (row[digit - 1] for row, digit in digits if digit))


def _der(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    if len(content) < 128:
        return bytes([tag, len(content)]) + content
    length = len(content).to_bytes((len(content).bit_length() + 7) // 8)
    return bytes([tag, 128 + len(length)]) + length + content


def _integer(value: int) -> bytes:
    return _der(_INTEGER, value.to_bytes(value.bit_length() // 8 + 1))


def _name(common_name: str) -> bytes:
    attribute = _der(_SEQUENCE, _COMMON_NAME, _der(_UTF8, common_name.encode()))
    return _der(_SEQUENCE, _der(_SET, attribute))


def _pem(label: str, der: bytes) -> str:
    text = base64.b64encode(der).decode()
    lines = [text[start : start + 64] for start in range(0, len(text), 64)]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----\n"])
