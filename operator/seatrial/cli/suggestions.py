"""The values that shell completion offers. If the cluster does not answer, it offers none."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from seatrial.kube.errors import KubeError

if TYPE_CHECKING:
    from seatrial.kube.blocking import BlockingClient

_SECONDS = 3


def contexts(call: typer.Context) -> list[str]:
    from seatrial.kube.kubeconfig import Kubeconfigs

    with suppress(KubeError):
        return sorted(Kubeconfigs(_kubeconfig(call)).names("context"))
    return []


def namespaces(call: typer.Context) -> list[str]:
    from seatrial.kube.objects import name_of
    from seatrial.kube.resources import NAMESPACES

    with suppress(KubeError):
        return [name_of(each) for each in _client(call).items(NAMESPACES, metadata_only=True)]
    return []


def resources(call: typer.Context, incomplete: str) -> list[str]:
    """KIND/NAME for each matching resource that exists. If none does, the matching kinds."""
    from seatrial.kube.objects import name_of
    from seatrial.kube.resources import Resource
    from seatrial.model.kinds import KINDS

    word = incomplete.partition("/")[0]
    spellings = ((it, [it.short_name, it.singular, it.plural, it.name]) for it in KINDS)
    fitting = {
        fits[0]: kind
        for kind, names in spellings
        if (fits := [each for each in names if f"{each}/".startswith(incomplete[: len(word) + 1])])
    }
    found: list[str] = []
    with suppress(KubeError):
        client = _client(call)
        namespace = _flag(call, "namespace") or client.namespace
        for spelling, kind in fitting.items():
            listed = client.items(Resource.of(kind), namespace, metadata_only=True)
            found += [f"{spelling}/{name_of(each)}" for each in listed]
    return found or [f"{each}/" for each in fitting]


def _client(call: typer.Context) -> "BlockingClient":
    from seatrial.kube.blocking import BlockingClient

    return BlockingClient(_kubeconfig(call), _flag(call, "context"), _SECONDS, quiet=True)


def _kubeconfig(call: typer.Context) -> Path | None:
    return Path(given) if (given := _flag(call, "kubeconfig")) else None


def _flag(call: typer.Context, name: str) -> Any:
    return call.params.get(name) or call.find_root().params.get(name)
