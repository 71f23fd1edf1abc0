"""A program that evaluates one CEL expression over a Kubernetes object.

It reads `[expression, object]` as JSON from stdin, and writes the result as JSON to stdout. It runs
as a process of its own because users write the expressions. CEL's cost limit only counts
iterations, whereas a process can be limited in memory and CPU time.
"""

import json
import resource
import sys
from contextlib import suppress
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_optional, ext_strings

_LIMITS = {resource.RLIMIT_DATA: 96 * 2**20, resource.RLIMIT_CPU: 2, resource.RLIMIT_CORE: 0}
_LONGEST_ERROR = 1024
_TEXTS = ("apiVersion", "kind")
_MAPS = ("metadata", "spec", "status", "data")


def _answer(expression: str, obj: dict[str, Any]) -> dict[str, object]:
    """The result, under one of the keys `holds`, `undecided` (for this object) and `invalid`."""
    variables = {name: obj.get(name) or {} for name in _MAPS}
    variables |= {name: obj.get(name, "") for name in _TEXTS}
    environment = cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[ext_strings.ExtStrings(), ext_optional.ExtOptional()],
    )
    try:
        program = environment.compile(expression)
        if program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            return {"invalid": "it does not give true or false"}
        result = program.eval(data=variables)
    except RuntimeError as problem:
        return {"invalid": _gist(problem)}
    except MemoryError:
        return {"invalid": "it needs too much memory"}
    # An error comes back as a value, and every value is truthy.
    if result.type() == cel.Type.ERROR:
        return {"undecided": _gist(result.value())}
    if result.type() != cel.Type.BOOL:
        return {"undecided": "it does not give true or false"}
    return {"holds": result.value()}


def _gist(problem: object) -> str:
    """The first line of the error, without its status code."""
    gist = str(problem).splitlines()[0].partition(": ")[2].removeprefix("ERROR: <input>:")
    # An error can quote megabytes. Do not truncate it, because half a value could not be redacted.
    return gist if len(gist) <= _LONGEST_ERROR else "its error is too long to show"


if __name__ == "__main__":
    for limit, most in _LIMITS.items():
        with suppress(ValueError):  # The limit is already lower.
            resource.setrlimit(limit, (most, most))
    json.dump(_answer(*json.load(sys.stdin)), sys.stdout)
