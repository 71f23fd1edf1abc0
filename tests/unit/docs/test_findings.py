"""docs/findings.md has the codes that the source can emit, each under its kind, and no others."""

import ast
import importlib
import re
from collections import defaultdict
from functools import cache, reduce
from pathlib import Path
from typing import get_args

import pytest

import seatrial
from seatrial.attach.judging.catalog import CAUSES
from seatrial.ingress.facts import Trip
from seatrial.ingress.pod.records import Stop
from seatrial.model.pinning import Ignorable
from seatrial.model.status import Finding
from seatrial.model.verdict import error, info, warning
from seatrial.pinning.judging.causes import _FAULTS
from seatrial.runtime.problems import Blocked, CannotMeasure
from seatrial_lab.lab import CHECKOUT

SOURCE = Path(seatrial.__file__).parent
PAGE = (CHECKOUT / "docs/findings.md").read_text()
ANY_KIND = "Any kind"
SECTIONS = {
    "attach": "AttachLatencyProbe",
    "gate": "GatedDatabaseCluster",
    "ingress": "IngressScaleTest",
    "pinning": "CpuPinningAudit",
}
# The functions that take a code from a table. Any other code that cannot be read fails the test.
FROM_TABLES = {
    "cause_findings": set(CAUSES),
    "fault_finding": {code for code, _ in _FAULTS.values()},
    "stop_findings": set(Stop),
}


def is_maker(value):
    if isinstance(value, type):
        return issubclass(value, (Blocked, CannotMeasure, Finding, Trip))
    return any(value is each for each in (error, warning, info))


class Reader:
    """Finds the codes in one module. `names` are that module's globals."""

    def __init__(self, tree, names):
        self.names = names
        self.functions = [
            each
            for each in ast.walk(tree)
            if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
        ]
        self.tree = tree

    def codes(self):
        return self._passed_to(self._is_maker, 0)

    def _passed_to(self, is_wanted, position):
        found = set()
        for call in ast.walk(self.tree):
            if isinstance(call, ast.Call) and is_wanted(call.func):
                named = [each.value for each in call.keywords if each.arg == "code"]
                for code in named or call.args[position : position + 1]:
                    found |= self._values(code)
        return found

    def _is_maker(self, callee):
        """Also `(warning if … else info)(…)`, and a variable that holds such a choice."""
        if isinstance(callee, ast.IfExp):
            return self._is_maker(callee.body) or self._is_maker(callee.orelse)
        return is_maker(self._global(callee)) or any(map(self._is_maker, self._assigned(callee)))

    def _values(self, code):
        if isinstance(code, ast.Constant):
            return {code.value}
        if isinstance(code, ast.IfExp):
            return self._values(code.body) | self._values(code.orelse)
        if isinstance(value := self._global(code), str):
            return {value}
        if isinstance(code, ast.Attribute) and code.attr == "code":
            return set()  # copied from a record that was counted where it was made
        for function in self._around(code):
            parameters = [each.arg for each in function.args.args if each.arg != "self"]
            if function.name in FROM_TABLES:
                return FROM_TABLES[function.name]
            if ast.unparse(code) in parameters:
                return self._arguments(function.name, parameters.index(code.id))
        values = self._assigned(code)
        assert values, f"which codes can {ast.unparse(code)} be, on line {code.lineno}?"
        return set().union(*map(self._values, values))

    def _arguments(self, function, position):
        """The codes that a helper is given. A maker's are counted where it is called."""
        if function == "__init__" or is_maker(self.names.get(function)):
            return set()
        found = self._passed_to(lambda it: ast.unparse(it).split(".")[-1] == function, position)
        assert found, f"which codes is {function} given?"
        return found

    def _global(self, node):
        first, *rest = ast.unparse(node).split(".")
        return reduce(lambda value, name: getattr(value, name, None), rest, self.names.get(first))

    def _around(self, node):
        """The functions that it is in, from the innermost."""
        return [f for f in reversed(self.functions) if f.lineno <= node.lineno <= f.end_lineno]

    def _assigned(self, node):
        """All that its function assigns to a variable, also as in `code, remedy = …, …`."""
        if not isinstance(node, ast.Name):
            return []
        statements = (each for f in self._around(node)[:1] for each in ast.walk(f))
        return [
            value
            for each in statements
            if isinstance(each, ast.Assign)
            for target, value in zip(_parts(each.targets[0]), _parts(each.value), strict=False)
            if getattr(target, "id", None) == node.id
        ]


def _parts(node):
    return node.elts if isinstance(node, ast.Tuple) else [node]


@cache
def emitted():
    codes = defaultdict(set)
    for path in SOURCE.rglob("*.py"):
        parts, text = path.relative_to(SOURCE).with_suffix("").parts, path.read_text()
        if parts[-1] != "__main__":
            names = vars(importlib.import_module(".".join(("seatrial", *parts))))
            codes[SECTIONS.get(parts[0], ANY_KIND)] |= Reader(ast.parse(text), names).codes()
    return codes


def rows(text):
    """Code, effect, meaning and remedy."""
    return [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| `")]


def listed(text):
    return [row[0].strip("`") for row in rows(text)]


def section(heading):
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL)[1]


@pytest.mark.parametrize("heading", [ANY_KIND, *SECTIONS.values()])
def test_a_section_has_each_code_of_its_source_once(heading):
    elsewhere = set() if heading == ANY_KIND else emitted()[ANY_KIND]
    assert sorted(listed(section(heading))) == sorted(emitted()[heading] - elsewhere)


def test_each_code_has_an_effect_a_meaning_and_a_remedy():
    assert [row[0] for row in rows(PAGE) if len(list(filter(str.strip, row))) != 4] == []


def test_the_audits_first_table_is_what_can_be_ignored():
    first, _ = section("CpuPinningAudit").split("These cannot be ignored.")
    assert set(listed(first)) == set(get_args(Ignorable))


def codes_in(source):
    return Reader(ast.parse(source), {**globals(), "LOST": "Lost"}).codes()


def test_codes_are_followed_through_constants_variables_and_helpers():
    source = """
def direct(bad):
    make = error if bad else info
    make("Made", "", "", "")
    (warning if bad else info)(LOST, "", "", "")
    code, remedy = "Paired", "Remedy"
    Finding(code=code)
    helper(1, "Helped" if bad else Stop.CATCH_ALL)
    print("NoCode", "", "", "")
def helper(number, code):
    raise Blocked(code, "", "", "")
"""
    assert codes_in(source) == {"Made", "Lost", "Paired", "Helped", "CatchAll"}


def test_a_code_that_cannot_be_followed_is_not_passed_over():
    with pytest.raises(AssertionError, match=r"which codes can table\[0\] be"):
        codes_in("def new(table):\n    error(table[0], '', '', '')")
