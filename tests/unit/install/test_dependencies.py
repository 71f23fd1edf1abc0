"""pyproject.toml names exactly what the package imports."""

import re
import sys
import tomllib

from seatrial_lab.lab import CHECKOUT

IMPORT = re.compile(r"^ *(?:import (\w+)[\w.]*$|from (\w+)[\w.]* import )", re.MULTILINE)
MODULE_NAMES = {"pyyaml": "yaml", "pykube_ng": "pykube"}
NOT_INSTALLED = {"seatrial", "_typeshed", *sys.stdlib_module_names}


def test_every_import_is_declared_and_every_dependency_is_imported():
    sources = (each.read_text() for each in (CHECKOUT / "operator").rglob("*.py"))
    imported = {"".join(names) for text in sources for names in IMPORT.findall(text)}
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]

    modules = {re.split("[<=>]", each)[0].replace("-", "_") for each in declared}

    assert imported - NOT_INSTALLED == {MODULE_NAMES.get(each, each) for each in modules}
