"""Makes server-side apply remove the fields that a user has dropped from a manifest. No I/O.

An apply removes a field only if no other field manager owns it. But a database's operator becomes
an owner of any value that it rewrites, and an adopted object is still managed by whatever applied
it before. So Seatrial stores a hash of each field path in the manifest. When an edit drops a field,
it patches managedFields to become that field's only owner, and then applies.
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
"""The characters in the hash of one field's path."""
MOST_FIELDS = 5000
"""The most field paths that one resource records over all its manifests, to bound its status."""

_Path = tuple[str, ...]

_EMPTY: tuple[object, ...] = ({}, [])
_LIST_KEYS = ("name", "mountPath", "devicePath", "containerPort", "port", "ip", "type", "key")
"""The fields that Kubernetes uses as merge keys for the items of a list."""


def field_digests(manifest: Json) -> str:
    """The concatenated hashes of all field paths, shallowest first.

    No value is hashed, except for the merge keys of list items.
    """
    return "".join(map(_digest, islice(_paths(manifest), MOST_FIELDS)))


def ownership_patch(existing: Json, former: str, manifest: Json) -> list[Json]:
    """The JSON patch, sent before an apply, that makes Seatrial the only owner of dropped fields.

    `former` is the `field_digests` of the manifest that was applied last.
    """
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
        # Kubernetes treats our own create as a different manager from our applies.
        if (entry["manager"], entry["operation"]) == (MANAGER, "Update"):
            changes[index] = changes.get(index, {}) | {"operation": "Apply"}
    patch: list[Json] = []
    for index, change in changes.items():
        at = f"/metadata/managedFields/{index}"
        patch.append({"op": "test", "path": at, "value": entries[index]})
        patch.append({"op": "replace", "path": at, "value": entries[index] | change})
    return patch and [_is_same(existing), *patch]


def remove_leftovers(stored: Json, former: str, manifest: Json) -> list[Json]:
    """After an apply, remove dropped fields from the maps and lists that the manifest leaves empty.

    It changes `stored` in place, and returns the JSON patch that makes the same change.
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
    """The JSON patch that restores the object's managedFields to what `existing` has."""
    entries = existing["metadata"]["managedFields"]
    return [
        _is_same(existing),
        {"op": "replace", "path": "/metadata/managedFields", "value": entries},
    ]


def _is_same(existing: Json) -> Json:
    """A JSON patch test that fails if the object has been replaced by another of its name."""
    return {"op": "test", "path": "/metadata/uid", "value": uid_of(existing)}


def _split(fields: Json, path: _Path, wanted: object, had: set[str]) -> tuple[Json, Json]:
    """Split a manager's fields into those that it keeps, and those at or under a dropped field.

    `wanted` is the new manifest's value at `path`, and `had` holds the old manifest's path hashes.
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
    """Give up the fields under any map or list that the manifest leaves empty.

    An apply that removed them would set the parent to null, which a CRD's schema rejects.
    """
    if wanted in _EMPTY:
        return {}
    parts = dict(_parts(wanted))
    return {
        it: _outside_empty_parts(inner, parts.get(_step_of(it))) for it, inner in fields.items()
    }


def _step_of(member: str) -> str:
    """Convert a key of managedFields to the name that `_parts` uses, or to "" if it has none."""
    kind, _, name = member.partition(":")
    if kind == "k":
        return next(_names_of(json.loads(name)), "")
    return name if kind == "f" else ""


def _is_shared(name: str, fields: Json) -> bool:
    """Whether this is a collection whose other entries must stay when the manifest drops it."""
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
    """Every possible merge key of a list item.

    Only the kind's schema says which is the real one.
    """
    return (f"{key}={item[key]}" for key in _LIST_KEYS if key in item)


def _digests_in(text: str) -> set[str]:
    return {text[n : n + DIGEST_LENGTH] for n in range(0, len(text), DIGEST_LENGTH)}


def _digest(path: _Path) -> str:
    digest = hashlib.sha256(json.dumps(path).encode()).digest()
    return base64.b64encode(digest[:6]).decode()[:DIGEST_LENGTH]
