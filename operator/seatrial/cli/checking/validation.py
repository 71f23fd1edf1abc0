"""Refuses a spec as the API server would, since a cluster without the CRDs cannot do that.

Pydantic checks types and bounds. The rest comes from the CRD's schema: unknown fields, and the CEL
rules, some of which keep a test from ordering certificates or DNS records.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings
from pydantic import ValidationError

from seatrial.model.base import Json
from seatrial.model.crd import structural_schema
from seatrial.model.kind import SpecT
from seatrial.model.spelling import did_you_mean

_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}


def validated(model: type[SpecT], spec: object) -> SpecT:
    """Raise ValueError, with the field and what is wrong with it, if the spec is not valid."""
    schema = structural_schema(model, defaults=True)
    spec = _with_defaults(schema, {} if spec is None else spec)
    try:
        parsed = model.model_validate(spec)
    except ValidationError as problem:
        first = problem.errors()[0]
        raise ValueError(f"{'.'.join(['spec', *map(str, first['loc'])])}: {first['msg']}") from None
    for mistake in _mistakes(schema, spec, "spec"):
        raise ValueError(mistake)
    return parsed


def _with_defaults(schema: Json, value: Any) -> Any:
    """As in the API server, a field that is null counts as absent."""
    if isinstance(value, list):
        return [_with_defaults(schema.get("items", {}), each) for each in value]
    if not isinstance(value, dict) or not (fields := schema.get("properties")):
        return value
    filled = {name: field["default"] for name, field in fields.items() if "default" in field}
    filled |= {name: each for name, each in value.items() if each is not None}
    return {name: _with_defaults(fields.get(name, {}), each) for name, each in filled.items()}


def _mistakes(schema: Json, value: Any, path: str) -> Iterator[str]:
    """Yield the innermost first, so that a rule is never given a malformed field."""
    if isinstance(value, dict) and (fields := schema.get("properties")):
        for name, each in value.items():
            if name in fields:
                yield from _mistakes(fields[name], each, f"{path}.{name}")
            else:
                yield f"{path}.{name}: there is no such field{did_you_mean(str(name), fields)}"
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _mistakes(schema.get("items", {}), each, f"{path}[{index}]")
        if schema.get("x-kubernetes-list-type") == "set" and len(set(value)) < len(value):
            yield f"{path}: must not have the same entry twice"
    elif not _fits(schema, value):
        yield f"{path}: {value!r} is not a valid {schema.get('type', 'quantity')}"
    for rule in schema.get("x-kubernetes-validations", []):
        if compiled(rule["rule"]).eval(data={"self": value}).value() is not True:
            yield f"{path}{rule.get('fieldPath', '')}: {rule['message']}"


def _fits(schema: Json, value: Any) -> bool:
    """Pydantic converts between types, and does not know the bounds of a quantity."""
    if type(value) not in _TYPES.get(schema.get("type", ""), (type(value),)):
        return False
    if isinstance(value, str):
        return bool(re.search(schema.get("pattern", ""), value))
    return "minimum" not in schema or bool(value >= schema["minimum"])


@cache
def compiled(rule: str) -> Any:
    """Compile one of Seatrial's own rules, with the list functions that Kubernetes adds to CEL."""
    items, number, variables = cel.Type.LIST, cel.Type.INT, {"self": cel.Type.DYN}

    def method(name: str, result: Any, parameters: list[Any], code: Any) -> Any:
        overload = cel.Overload(f"list_{name}", result, parameters, is_member=True, impl=code)
        return cel.FunctionDecl(name, [overload])

    functions = [
        method("isSorted", cel.Type.BOOL, [items], lambda it: list(it) == sorted(it)),
        method("indexOf", number, [items, number], lambda it, each: _places(it, each)[0]),
        method("lastIndexOf", number, [items, number], lambda it, each: _places(it, each)[-1]),
    ]
    # The library does not let both define indexOf, so a rule gets one set or the other.
    try:
        return cel.NewEnv(variables=variables, functions=functions).compile(rule)
    except RuntimeError:
        strings = [ext_strings.ExtStrings()]
        return cel.NewEnv(variables=variables, extensions=strings).compile(rule)


def _places(items: list[Any], wanted: Any) -> list[int]:
    return [index for index, each in enumerate(items) if each == wanted] or [-1]
