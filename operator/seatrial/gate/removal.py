"""Having server-side apply remove the fields that an edit drops from a manifest. No I/O.

An apply removes a field only if no other manager owns it. But operators come to own the values
that they respell, and an adopted object still has its former applier as a manager. So the gate
remembers which fields a manifest had, and makes itself the only owner of those that are dropped.
"""

import base64
import hashlib
import json
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from seatrial.gate.profiles.fields import merged
from seatrial.kube.client import MANAGER
from seatrial.kube.objects import uid_of
from seatrial.model.base import Json

DIGEST_LENGTH = 7
MOST_FIELDS = 5000
"""Of all a gate's manifests together, which bounds its status."""

_Path = tuple[str, ...]

_EMPTY: tuple[object, ...] = ({}, [])
_LIST_KEYS = ("name", "mountPath", "devicePath", "containerPort", "port", "ip", "type", "key")
"""The fields by which Kubernetes tells the items of a list apart."""


def field_digests(manifest: Json) -> str:
    """A digest of each field's path, the shallowest first. It covers no value but a list's keys."""
    return "".join(map(_digest, islice(_paths(manifest), MOST_FIELDS)))


def ownership_patch(existing: Json, former: str, manifest: Json) -> list[Json]:
    """The JSON patch that comes before an apply. `former` are the last manifest's digests."""
    entries = existing["metadata"].get("managedFields") or []
    own = next((n for n, each in enumerate(entries) if each["manager"] == MANAGER), None)
    if own is None:
        return []
    had = _digests_in(former)
    changes: dict[int, Json] = {}
    owned = entries[own].get("fieldsV1") or {}
    for index, entry in enumerate(entries):
        kept, taken = _split(entry.get("fieldsV1") or {}, (), manifest, had)
        if taken and index != own:
            owned = merged(owned, taken)
            changes[index] = {"fieldsV1": kept}
    if (owned := _outside_empty_parts(owned, manifest)) != (entries[own].get("fieldsV1") or {}):
        changes[own] = {"fieldsV1": owned}
    for index, entry in enumerate(entries):
        # What a create has set would otherwise count as another manager's.
        if (entry["manager"], entry["operation"]) == (MANAGER, "Update"):
            changes[index] = changes.get(index, {}) | {"operation": "Apply"}
    patch: list[Json] = []
    for index, change in changes.items():
        at = f"/metadata/managedFields/{index}"
        patch.append({"op": "test", "path": at, "value": entries[index]})
        patch.append({"op": "replace", "path": at, "value": entries[index] | change})
    return patch and [_is_same(existing), *patch]


def remove_leftovers(stored: Json, former: str, manifest: Json) -> list[Json]:
    """Take the dropped fields out of the parts that the manifest leaves empty, after an apply.

    It changes `stored`, and gives the JSON patch that does the same.
    """
    had, patch = _digests_in(former), []

    def visit(value: Any, wanted: object, path: _Path, pointer: str) -> None:
        parts = dict(_parts(wanted))
        keys = list(value) if isinstance(value, dict) else range(len(value))
        for key in reversed(keys):
            names = [key] if isinstance(key, str) else [it for it, _ in _parts([value[key]])]
            at = f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"
            step = next((each for each in names if each in parts), None)
            if step is not None and isinstance(value[key], dict | list):
                visit(value[key], parts[step], (*path, step), at)
            elif wanted in _EMPTY and any(_digest((*path, each)) in had for each in names):
                patch.append({"op": "test", "path": at, "value": value.pop(key)})
                patch.append({"op": "remove", "path": at})

    visit(stored, manifest, (), "")
    return patch and [_is_same(stored), *patch]


def restoring_patch(existing: Json) -> list[Json]:
    """The JSON patch that gives the object the managers that it had."""
    entries = existing["metadata"]["managedFields"]
    return [
        _is_same(existing),
        {"op": "replace", "path": "/metadata/managedFields", "value": entries},
    ]


def _is_same(existing: Json) -> Json:
    return {"op": "test", "path": "/metadata/uid", "value": uid_of(existing)}


def _split(fields: Json, path: _Path, wanted: object, had: set[str]) -> tuple[Json, Json]:
    """A manager's fields in two parts: those that stay, and those in or under a dropped field.

    `wanted` is what the new manifest has at that path.
    """
    kept: Json = {}
    taken: Json = {}
    parts = dict(_parts(wanted))
    for member, inner in fields.items():
        step = _step_of(member)
        if _digest((*path, step)) not in had:
            kept[member] = inner
        elif parts.get(step) is None and not _is_shared(step, inner):
            taken[member] = inner and inner | {".": {}}
        else:
            stays, goes = _split(inner, (*path, step), parts.get(step), had)
            kept |= {member: stays} if stays or not goes else {}
            taken |= {member: goes} if goes else {}
    return kept, taken


def _outside_empty_parts(fields: Json, wanted: object) -> Json:
    """An apply that empties a mapping or a list makes it null, which a CRD's schema refuses."""
    if wanted in _EMPTY:
        return {}
    parts = dict(_parts(wanted))
    return {
        it: _outside_empty_parts(inner, parts.get(_step_of(it))) for it, inner in fields.items()
    }


def _step_of(member: str) -> str:
    """What `_parts` calls a member of managedFields. It is empty for one that has no name."""
    kind, _, name = member.partition(":")
    if kind == "k":
        return next(_names_of(json.loads(name)), "")
    return name if kind == "f" else ""


def _is_shared(name: str, fields: Json) -> bool:
    """Whether it is a collection in which others' entries stay when the manifest has none left."""
    return name in ("metadata", "labels", "annotations") or any(it[0] in "kv" for it in fields)


def _paths(manifest: Json) -> Iterator[_Path]:
    queue: deque[tuple[_Path, object]] = deque([((), manifest)])
    while queue:
        path, value = queue.popleft()
        for step, inner in _parts(value):
            yield *path, step
            queue.append(((*path, step), inner))


def _parts(value: object) -> Iterable[tuple[str, object]]:
    """The fields of a mapping, or the items of a list, each with its name."""
    if isinstance(value, list):
        return [(name, it) for it in value if isinstance(it, dict) for name in _names_of(it)]
    return value.items() if isinstance(value, dict) else ()


def _names_of(item: Json) -> Iterator[str]:
    """All that may identify the item of a list. Only its kind's schema says which one does."""
    return (f"{key}={item[key]}" for key in _LIST_KEYS if key in item)


def _digests_in(text: str) -> set[str]:
    return {text[n : n + DIGEST_LENGTH] for n in range(0, len(text), DIGEST_LENGTH)}


def _digest(path: _Path) -> str:
    digest = hashlib.sha256(json.dumps(path).encode()).digest()
    return base64.b64encode(digest[:6]).decode()[:DIGEST_LENGTH]
