"""Reads the docstrings of a class's attributes from its source, because Python drops them.

Pydantic can do that for a model, but only on import, which would slow the start of every command.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def attribute_docstrings(cls: type) -> dict[str, str]:
    """Return them by attribute, including those that are inherited from Seatrial's own classes."""
    own = (each for each in reversed(cls.__mro__) if each.__module__.startswith("seatrial."))
    return {
        name: text
        for each in own
        for name, text in _by_class(each.__module__).get(each.__name__, {}).items()
    }


@cache
def _by_class(module: str) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for definition in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(definition, ast.ClassDef):
            texts = found[definition.name] = {}
            for pair in pairwise(definition.body):
                match pair:
                    case (
                        ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)),
                        ast.Expr(ast.Constant(str(text))),
                    ):
                        texts[name] = text
    return found
