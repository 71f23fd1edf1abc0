"""The flags that several commands share, and the checks of their values."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from seatrial.cli import suggestions

ERROR_EXIT = 2

_IMAGE = re.compile(r"[A-Za-z0-9][\w.\-/:@]*", re.ASCII)
_SECRET_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?")

Kubeconfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The kubeconfig file, as for kubectl.")
]
Context = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The kubeconfig context, as for kubectl.",
        autocompletion=suggestions.contexts,
    ),
]
Namespace = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        "-n",
        metavar="NAME",
        help="The namespace, as for kubectl.",
        autocompletion=suggestions.namespaces,
    ),
]
GrantedNamespace = Annotated[
    str | None,
    typer.Argument(
        metavar="NAMESPACE",
        help="The namespace of the grant. It can also be given with -n.",
        autocompletion=suggestions.namespaces,
    ),
]
Resources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KIND/NAME]...",
        help="A trial or a gate, such as alp/three-volumes.",
        autocompletion=suggestions.resources,
    ),
]
Manifests = Annotated[
    list[str] | None,
    typer.Option(
        "--filename",
        "-f",
        metavar="FILE",
        help="A manifest of the resources, a folder of manifests, or - for stdin.",
    ),
]
Timeout = Annotated[
    str | None, typer.Option(metavar="DURATION", help="Stop waiting after this long, such as 10m.")
]
PullSecrets = Annotated[
    list[str] | None,
    typer.Option(
        "--image-pull-secret",
        metavar="NAME",
        help="A Secret that pulls the image, in each namespace where it runs. Repeatable.",
    ),
]


class UsageError(Exception):
    """Something that the user can correct. It is shown in one line, without a traceback."""


def one_namespace(argument: str | None, flag: str | None) -> str:
    """The kubeconfig's namespace is no default here: rights change only where the user says so."""
    if argument and flag and argument != flag:
        raise UsageError(f"the namespace is given as {argument}, but -n says {flag}")
    if not (name := argument or flag):
        raise UsageError("name the namespace")
    return name


def timeout_seconds(timeout: str | None) -> float | None:
    from seatrial.model.duration import parse_duration

    try:
        return None if timeout is None else parse_duration(timeout)
    except ValueError as problem:
        raise UsageError(f"--timeout {problem}") from None


def check_image(reference: str | None, pull_secrets: Sequence[str], flag: str = "--image") -> None:
    if reference is not None and not _IMAGE.fullmatch(reference):
        raise UsageError(f"{flag} {reference!r} is not an image reference, such as example.com/a:1")
    for name in pull_secrets:
        if not _SECRET_NAME.fullmatch(name):
            raise UsageError(f"--image-pull-secret {name!r} is not the name of a Secret")


class TextOrJson(StrEnum):
    TEXT = "text"
    JSON = "json"


Format = Annotated[TextOrJson, typer.Option("--output", "-o", help="The format.")]
