"""Removes a manifest's values from other programs' messages before they go into a status.

Errors from the API server or from a database's operator often quote the manifest, whose values may
be passwords. Anyone who can read the status would see them.
"""

import json
import re
from collections.abc import Iterator

from seatrial.kube.objects import dig
from seatrial.model.base import Json

HIDDEN = "…"

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# Matches the rejected value in a validation error, whether it is quoted or bare.
_REJECTED = re.compile(
    rf"((?:Invalid|Unsupported|Duplicate) value: )(?:{_QUOTED}|[^\s{{\[:]+(?=:|$))"
)
_WORD = re.compile(r"[^\s\"'=:;,@/(){}\[\]]+")
_MIN_SECRET_LENGTH = 4
"""Shorter values are hidden only where they stand alone, and shorter numbers not at all."""
_LONGEST_MESSAGE = 8192
# Words that are common in messages, and that a manifest's scripts or labels often contain too. They
# are hidden only inside quotes. In a sentence a reader could guess the hidden word, and would learn
# from the gap that the manifest contains it.
_ORDINARY = frozenset(
    """
    a about after again all already also an and any are as at available backup be because been
    before being but by can cannot check claim cluster complete completed config connection
    container containers could cpu create created data database default delete denied did does done
    enough error exceeded exist exists failed failure false field for forbidden found from had has
    have if image in instance invalid into is it its job limit limits main match may memory missing
    more must name namespace never no node nodes not of on only or over pending pod pods policy port
    primary quota reached ready replica replicas request requests required resource resources
    restore running server service set should spec start started status still storage than that the
    then this time timeout to true type unknown until up update used user value version volume
    volumes wait waiting was webhook were when while will with without
    """.split()  # noqa: SIM905
)


def redacted(message: str, manifest: Json) -> str:
    """The message without the manifest's values, except those that identify the object."""
    identity = [manifest.get("apiVersion"), manifest.get("kind")]
    identity += [dig(manifest, "metadata", each) for each in ("name", "namespace")]
    values = {each for each in _values(manifest) if each and each not in identity}
    spellings = values | {
        json.dumps(each, ensure_ascii=escaped)[1:-1] for each in values for escaped in (True, False)
    }

    message, all_spellings = _head(message, spellings), "\0".join(spellings)

    def quoted(match: re.Match[str]) -> str:
        text = match[0][1:-1]
        is_part = text and text not in identity and text in all_spellings
        return f'"{HIDDEN}"' if is_part else match[0]

    for each in sorted(spellings, key=len, reverse=True):
        if each in message and each.lower() not in _ORDINARY:
            message = re.sub(_occurrence(each), HIDDEN, message)
    message = _REJECTED.sub(rf"\1{HIDDEN}", message)
    message = re.sub(_QUOTED, quoted, message)
    # A program may quote one word of a longer value, such as the password in an address.
    words = {
        word for each in values for word in _WORD.findall(each) if len(word) >= _MIN_SECRET_LENGTH
    }
    words = {each for each in words if each not in identity and each.lower() not in _ORDINARY}
    return _WORD.sub(lambda word: HIDDEN if word[0].rstrip(".") in words else word[0], message)


def _head(message: str, values: set[str]) -> str:
    """Truncate the message, since an error can quote thousands of values.

    The cut never falls inside a value, whose first half would no longer be recognized.
    """
    end = _LONGEST_MESSAGE
    across = (
        message.find(each, max(end - len(each) + 1, 0), end + len(each) - 1) for each in values
    )
    return message[: min((start for start in across if start >= 0), default=end)]


def _occurrence(value: str) -> str:
    """A regular expression for the value.

    A value that could be part of a longer word or of a field path matches only on its own.
    """
    if value.isalpha() or len(value) < _MIN_SECRET_LENGTH:
        return rf"(?<![\w.\[]){re.escape(value)}(?!\w)"
    return re.escape(value)


def _values(node: object) -> Iterator[str]:
    if isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            yield from _values(each)
    elif isinstance(node, str):
        yield node
    elif not isinstance(node, bool | None) and len(str(node)) >= _MIN_SECRET_LENGTH:
        yield str(node)
