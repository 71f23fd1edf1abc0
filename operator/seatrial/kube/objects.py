"""Helpers that read Kubernetes objects, which are plain dicts."""

from collections.abc import Container, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from seatrial.model.base import Json

_UNREAD_STATUS = {"images", "runtimeHandlers", "features"}
_UNREAD_INFO = {"machineID", "systemUUID"}


def dig(source: Mapping[str, Any] | None, *path: str) -> Any:
    """The value at `path`, or None where any part of it is missing or null."""
    value: Any = source
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def name_of(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def uid_of(obj: Json) -> str:
    return str(obj["metadata"]["uid"])


def version_of(obj: Json) -> str:
    return str(obj["metadata"]["resourceVersion"])


def is_later(version: str, than: str) -> bool:
    """Compares two resource versions of one kind, which are decimal numbers of any length."""
    return (len(version), version) > (len(than), than)


def created_at(obj: Json) -> float:
    return datetime.fromisoformat(obj["metadata"]["creationTimestamp"]).timestamp()


def labels_of(obj: Json | None) -> dict[str, str]:
    return dig(obj, "metadata", "labels") or {}


def label_of(obj: Json, key: str) -> str | None:
    value: str | None = dig(obj, "metadata", "labels", key)
    return value


def owners_of(obj: Json) -> set[str]:
    """The UIDs in the object's owner references."""
    return {each["uid"] for each in obj["metadata"].get("ownerReferences") or []}


def condition_of(obj: Json, name: str) -> Json:
    """The condition of that type, or an empty dict."""
    conditions: list[Json] = dig(obj, "status", "conditions") or []
    return next((each for each in conditions if each.get("type") == name), {})


def is_ready(obj: Json) -> bool:
    return condition_of(obj, "Ready").get("status") == "True"


def is_deleting(obj: Json) -> bool:
    return dig(obj, "metadata", "deletionTimestamp") is not None


def has_ended(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Failed", "Succeeded")


def trimmed(obj: Json) -> Json:
    """Drop the large fields that Seatrial never reads. It changes `obj`, and returns it."""
    obj["metadata"].pop("managedFields", None)
    if dig(obj, "status", "nodeInfo"):
        _trim_node(obj)
    return obj


def _trim_node(node: Json) -> None:
    """Nodes are trimmed further, since an informer may cache thousands of them."""
    node["metadata"].pop("annotations", None)
    status = node["status"] = _without(node["status"], _UNREAD_STATUS)
    status["nodeInfo"] = _without(status["nodeInfo"], _UNREAD_INFO)
    status["conditions"] = [
        _without(it, ["lastHeartbeatTime"]) for it in status.get("conditions", [])
    ]
    node.update(_with_interned_strings(node))


def _without(fields: Json, keys: Container[str]) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}


def _with_interned_strings(value: Any) -> Any:
    """Make equal strings one object. Nodes have most of their keys and labels in common."""
    if isinstance(value, dict):
        return {_interned(key): _with_interned_strings(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_interned_strings(each) for each in value]
    return _interned(value) if isinstance(value, str) else value


@lru_cache(maxsize=4096)  # not sys.intern, whose strings Python 3.12 never frees
def _interned(text: str) -> str:
    return text
