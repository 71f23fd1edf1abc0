"""Helpers that read fields from manifests and statuses by dotted paths.

Those for a status tolerate any value. Those for a spec raise on a value of the wrong type, since a
guess would predict the wrong pods.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from seatrial.kube.objects import dig
from seatrial.model.base import Json

Path = str | tuple[str, ...]
"""Keys joined by dots, or a tuple of keys that have dots of their own."""


class Unreadable(Exception):
    """A manifest does not have the expected structure. The message may quote one of its values."""


@contextmanager
def unchecked() -> Iterator[None]:
    """Turn errors from reading an unvalidated manifest into Unreadable."""
    try:
        yield
    except KeyError as problem:
        raise Unreadable(f"a field {problem} is missing") from None
    except (AttributeError, TypeError, ValueError) as problem:
        raise Unreadable(f"a field has the wrong form: {problem}") from None


def annotation(key: str) -> Path:
    return ("metadata", "annotations", key)


def at(obj: Json | None, path: Path, default: Any = None) -> Any:
    """The value at the path. `default` replaces a missing value or null, but not zero or false."""
    value = dig(obj, *(path.split(".") if isinstance(path, str) else path))
    return default if value is None else value


def listed(obj: Json, path: Path) -> list[Any]:
    """The list at the path, or [] if anything else is there."""
    value = at(obj, path)
    return value if isinstance(value, list) else []


def number(obj: Json, path: Path, default: int = 0) -> int:
    """The integer at the path, or `default` if anything else is there."""
    value = at(obj, path)
    return value if type(value) is int else default


def count(obj: Json, key: str, default: int = 0) -> int:
    """The count at the path in a spec. Raises ValueError unless it is a non-negative integer."""
    value = at(obj, key, default)
    if type(value) is not int or value < 0:
        raise ValueError(f"{key} must be a whole number, and not negative")
    return value


def section(obj: Json, path: str) -> Json:
    """The mapping at the path in a spec, or {} if it is missing."""
    value = obj
    for key in path.split("."):
        value = at(value, (key,), {})
        if not isinstance(value, dict):
            raise TypeError(f"{key} must be a mapping")
    return value


def sections(obj: Json, path: str) -> list[Json]:
    """The list of mappings at the path in a spec, or [] if it is missing."""
    value = at(obj, path, [])
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise TypeError(f"{path} must be a list of mappings")
    return value


def merged(base: Json, *overrides: Json) -> Json:
    """Mappings are merged at every depth. Anything else is replaced."""
    result = dict(base)
    for override in overrides:
        for key, value in override.items():
            both = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if both else value
    return result
