"""Finds and fetches the trials and gates that a command's arguments or files name."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from seatrial.cli.documents import objects_in
from seatrial.cli.options import UsageError
from seatrial.kube.errors import NotFound, Refused, UnknownKind
from seatrial.kube.objects import dig, name_of
from seatrial.kube.resources import Resource
from seatrial.model.base import GROUP, VERSION, Json
from seatrial.model.kind import Kind
from seatrial.model.kinds import KINDS
from seatrial.model.spelling import did_you_mean

if TYPE_CHECKING:
    from seatrial.kube.blocking import BlockingClient

INSTALL_HINT = "Install Seatrial: seatrial manifests --image IMAGE | kubectl apply -f -"

_KINDS = {word: kind for kind in KINDS for word in (kind.short_name, kind.singular, kind.plural)}
_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Target:
    kind: Kind[Any, Any]
    name: str
    namespace: str | None
    """None stands for the namespace of the kubeconfig's context."""

    def __str__(self) -> str:
        return f"{self.kind.short_name}/{self.name}"


def targets_of(
    words: Sequence[str] | None, files: Sequence[str] | None, namespace: str | None
) -> list[Target]:
    """Accepts the same forms as kubectl: KIND/NAME…, KIND NAME…, or files."""
    if bool(words) == bool(files):
        raise UsageError("give either KIND/NAME or -f FILE")
    if words and len(words) > 1 and not any("/" in each for each in words):
        words = [f"{words[0]}/{name}" for name in words[1:]]
    targets = [target_named(each, namespace) for each in words or ()]
    if files:
        targets = [target for target, _ in resources_in(files, namespace)]
    return list(dict.fromkeys(targets))


def target_named(text: str, namespace: str | None) -> Target:
    word, _, name = text.partition("/")
    if not name or "/" in name:
        raise UsageError(f"{text!r} is not KIND/NAME, such as alp/three-volumes")
    return Target(_kind_named(word), name, namespace)


def resources_in(files: Sequence[str], namespace: str | None) -> list[tuple[Target, Json]]:
    """Seatrial's resources in manifests. Other objects are ignored."""
    found = ((target_of(obj, file, namespace), obj) for file in files for obj in objects_in(file))
    if not (resources := [(target, obj) for target, obj in found if target]):
        raise UsageError(f"{', '.join(files)} holds no resource of {GROUP}")
    return resources


def fetch(client: "BlockingClient", target: Target) -> Json:
    """Raises UsageError if the resource does not exist, and suggests a similar name."""
    namespace = target.namespace or client.namespace
    for name in (target.name, namespace):
        if not _NAME.fullmatch(name):  # in a URL, . and .. would lead to another object
            raise UsageError(f"{name!r} is not the name of a resource or a namespace")
    try:
        return client.get(Resource.of(target.kind), namespace, target.name)
    except UnknownKind:
        raise UsageError(f"the cluster has no kind {target.kind.name}. {INSTALL_HINT}") from None
    except NotFound:
        place = f" in the namespace {namespace}" if target.kind.namespaced else ""
        hint = _suggest_similar(client, target, namespace)
        raise UsageError(f"there is no {target}{place}{hint}") from None


def _suggest_similar(client: "BlockingClient", target: Target, namespace: str) -> str:
    for scope in (None, namespace):
        with suppress(Refused):
            listed = client.items(Resource.of(target.kind), scope, metadata_only=True)
            places = [(it["metadata"].get("namespace", namespace), name_of(it)) for it in listed]
            if namespaces := [where for where, name in places if name == target.name]:
                return f". Did you mean -n {namespaces[0]}?"
            return did_you_mean(target.name, (name for where, name in places if where == namespace))
    return ""


def target_of(obj: Json, file: str, namespace: str | None) -> Target | None:
    """None for an object of another API group. Raises UsageError for a mistyped kind."""
    group, word = str(obj.get("apiVersion")).partition("/")[0], str(obj.get("kind"))
    if group != GROUP:
        if word.lower() in _KINDS:  # if it were ignored, the exit code would not cover it
            raise UsageError(f"{file}: its {word} needs apiVersion: {GROUP}/{VERSION}")
        return None
    kind = _kind_named(word)
    name, own = dig(obj, "metadata", "name"), dig(obj, "metadata", "namespace")
    if not name:
        raise UsageError(f"{file}: its {kind.name} has no metadata.name")
    if kind.namespaced and own and namespace and str(own) != namespace:
        raise UsageError(f"{file}: {name} is in the namespace {own}, but -n says {namespace}")
    return Target(kind, str(name), str(own) if own else namespace)


def _kind_named(word: str) -> Kind[Any, Any]:
    bare = word.lower().removesuffix(f".{GROUP}").removesuffix(f".{VERSION}")
    if bare not in _KINDS:
        known = ", ".join(f"{kind.name} ({kind.short_name})" for kind in KINDS)
        suggestion = did_you_mean(
            bare, (it for kind in KINDS for it in (kind.name, kind.short_name))
        )
        raise UsageError(f"there is no kind {word!r}{suggestion or f'; the kinds are {known}'}")
    return _KINDS[bare]
