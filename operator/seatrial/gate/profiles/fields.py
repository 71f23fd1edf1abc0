"""Reading a manifest by the paths that profiles name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from seatrial.kube.objects import dig
from seatrial.model.base import Json

Path = str | tuple[str, ...]
"""Keys joined by dots, or a tuple of keys that have dots of their own."""


class Unreadable(Exception):
    """A manifest lacks the form that its profile expects. The message may quote a value."""


@contextmanager
def unchecked() -> Iterator[None]:
    """For reading a manifest whose CRD checks too little, or that no API server has seen."""
    try:
        yield
    except KeyError as problem:
        raise Unreadable(f"a field {problem} is missing") from None
    except (AttributeError, TypeError, ValueError) as problem:
        raise Unreadable(f"a field has the wrong form: {problem}") from None


def annotation(key: str) -> Path:
    return ("metadata", "annotations", key)


def at(obj: Json | None, path: Path, default: Any = None) -> Any:
    """`default` stands for what is missing or null, but not for zero or false."""
    value = dig(obj, *(path.split(".") if isinstance(path, str) else path))
    return default if value is None else value


def listed(obj: Json, path: Path) -> list[Any]:
    """For a status, which may hold anything: empty unless there is a list."""
    value = at(obj, path)
    return value if isinstance(value, list) else []


def number(obj: Json, path: Path, default: int = 0) -> int:
    """For a status too: `default` unless there is a whole number."""
    value = at(obj, path)
    return value if type(value) is int else default


def count(obj: Json, key: str, default: int = 0) -> int:
    """For a spec, where a guess would reserve the wrong room."""
    value = at(obj, key, default)
    if type(value) is not int or value < 0:
        raise ValueError(f"{key} must be a whole number, and not negative")
    return value


def section(obj: Json, path: str) -> Json:
    """A mapping of a spec, which is empty if it is missing."""
    value = obj
    for key in path.split("."):
        value = at(value, (key,), {})
        if not isinstance(value, dict):
            raise TypeError(f"{key} must be a mapping")
    return value


def sections(obj: Json, path: str) -> list[Json]:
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
