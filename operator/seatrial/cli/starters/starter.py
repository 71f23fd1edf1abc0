"""A trial that `seatrial init` proposes, and the YAML that it prints for all of them."""

import hashlib
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from seatrial.model.base import API_VERSION, Json
from seatrial.model.kind import Kind

TIMEOUT = "15m"

_MAX_NAME = 63
_WIDTH = 100


@dataclass(frozen=True)
class Starter:
    kind: Kind[Any, Any]
    name: str
    spec: Json
    about: str
    """What it does to the cluster."""
    reads: Sequence[str] = ()
    """The namespaces for --read-controller."""
    caution: str | None = None
    """Why it is printed commented out."""
    advice: str = ""
    """How to go on from it, for somebody who edits the manifest."""
    causes_reloads: bool = False

    @property
    def manifest(self) -> Json:
        """It has no namespace."""
        return {
            "apiVersion": API_VERSION,
            "kind": self.kind.name,
            "metadata": {"name": _shortened(self.name)},
            "spec": {**self.spec, "timeout": TIMEOUT},
        }


@dataclass(frozen=True)
class Skipped:
    """A class or a controller for which no trial is proposed."""

    subject: str
    reason: str
    lacks_right: bool = False


Proposal = Starter | Skipped


def as_text(proposals: Sequence[Proposal], namespace: str, grant: str, notes: Sequence[str]) -> str:
    """`grant` is the command that gives a plain grant."""

    def grant_comment(reads: Sequence[str]) -> str:
        flags = (f" --read-controller {each}" for each in dict.fromkeys(reads) if each != namespace)
        return f"#   {grant}{''.join(flags)}\n"

    starters = [each for each in proposals if isinstance(each, Starter)]
    active = [each for each in starters if not each.caution]
    text = "".join(map(_comment, ["Starter trials for this cluster. Read them first.", *notes]))
    if any(each.kind.namespaced for each in active):
        text += "#\n# They need this grant:\n" + grant_comment(
            [it for s in active for it in s.reads]
        )
    for each in proposals:
        if isinstance(each, Skipped):
            text += "#\n" + _comment(f"No trial for {each.subject}: {each.reason}")
    for each in active:
        text += "---\n" + _comment(f"{each.about} {each.advice}") + _manifest(each, namespace)
    for each in (it for it in starters if it.caution):
        text += "\n" + _comment(f"{each.about} It is commented out, since {each.caution}")
        text += "# It needs this grant:\n" + grant_comment(each.reads) if each.reads else ""
        text += textwrap.indent("---\n" + _manifest(each, namespace), "# ")
    return text


def _manifest(starter: Starter, namespace: str) -> str:
    obj = starter.manifest
    if starter.kind.namespaced:
        obj["metadata"]["namespace"] = namespace
    return yaml.safe_dump(obj, sort_keys=False)


def _shortened(name: str) -> str:
    if len(name) <= _MAX_NAME:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return f"{name[: _MAX_NAME - 7].rstrip('.-')}-{digest}"


def _comment(text: str) -> str:
    """The text may quote the cluster, so line breaks are removed: they would end the comment."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    lines = textwrap.wrap(printable, _WIDTH - 2, break_on_hyphens=False, break_long_words=False)
    return "".join(f"# {line}\n" for line in lines)
