"""Keeping a template's values, which may be secrets, out of messages that quote other programs."""

import json
import re
from collections.abc import Iterator

from seatrial.kube.objects import dig
from seatrial.model.base import Json

HIDDEN = "…"

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# How validation shows a rejected value: quoted, as a number, or as a dump of a whole structure.
_REJECTED = re.compile(
    rf"((?:Invalid|Unsupported|Duplicate) value: )(?:{_QUOTED}|[^\s{{\[:]+(?=:|$))"
)
_WORD = re.compile(r"[^\s\"'=:;,@/(){}\[\]]+")
_TELLING_LENGTH = 4
_LONGEST_MESSAGE = 8192
# The words that messages are made of, which a script or a label often has too. They are hidden only
# in quotes: in a sentence, a reader could fill the gap and would so learn more than from the word.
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
    """The message, less every value of the manifest but those that say which object it is."""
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
        word for each in values for word in _WORD.findall(each) if len(word) >= _TELLING_LENGTH
    }
    words = {each for each in words if each not in identity and each.lower() not in _ORDINARY}
    return _WORD.sub(lambda word: HIDDEN if word[0].rstrip(".") in words else word[0], message)


def _head(message: str, values: set[str]) -> str:
    """Cut first, since a refusal can quote thousands of values, and never within one of them."""
    end = _LONGEST_MESSAGE
    across = (
        message.find(each, max(end - len(each) + 1, 0), end + len(each) - 1) for each in values
    )
    return message[: min((start for start in across if start >= 0), default=end)]


def _occurrence(value: str) -> str:
    """A value that could be part of a word or a field's path counts only standing alone."""
    if value.isalpha() or len(value) < _TELLING_LENGTH:
        return rf"(?<![\w.\[]){re.escape(value)}(?!\w)"
    return re.escape(value)


def _values(node: object) -> Iterator[str]:
    if isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            yield from _values(each)
    elif isinstance(node, str):
        yield node
    elif not isinstance(node, bool | None) and len(str(node)) >= _TELLING_LENGTH:
        yield str(node)
