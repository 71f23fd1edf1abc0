"""What each release left in `tests/unit/compatibility`, and the names that users rely on today.

`python -m tests.support.released` writes those names into the folder of the package's version.
"""

import json
import re
import tomllib
from enum import EnumType
from typing import get_type_hints

import typer
import yaml

from seatrial.cli.main import application
from seatrial.model import base
from seatrial.model.crd import crd, structural_schema
from seatrial.model.kinds import KINDS
from seatrial_lab.lab import CHECKOUT
from tests.support.states import every_state

RELEASES = CHECKOUT / "tests/unit/compatibility"
RESOURCES = sorted(RELEASES.glob("v*/*.yaml"))
NAME_LISTS = sorted(RELEASES.glob("v*/names.txt"))


def stored(path):
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def title(path):
    return str(path.relative_to(RELEASES))


def kind_of(obj):
    (kind,) = [each for each in KINDS if each.name == obj["kind"]]
    return kind


def schema_of(kind, api_version=base.API_VERSION):
    versions = {f"{base.GROUP}/{each['name']}": each for each in crd(kind)["spec"]["versions"]}
    return versions[api_version]["schema"]["openAPIV3Schema"]


def current_names():
    """One to a line, each beginning with what it names."""
    command = typer.main.get_command(application())
    values = json.loads((CHECKOUT / "deploy/chart/values.schema.json").read_text())
    return {
        *_api(),
        *_states(),
        *_documented(),
        *_commands(command, "seatrial"),
        *_fields("chart-value", values, ""),
    }


def _api():
    for key in (base.OWNER_LABEL, base.ROLE_LABEL, base.RERUN_ANNOTATION, base.FINALIZER):
        yield f"metadata {key}"
    for kind in KINDS:
        scope = crd(kind)["spec"]["scope"]
        yield f"kind {base.API_VERSION} {kind.name} {kind.plural} {kind.short_name} {scope}"
        yield from _fields(f"field {kind.name}", schema_of(kind), "")
        # The CRD does not enforce the values of a status, but the model still lists them.
        status = structural_schema(kind.status, defaults=False)
        yield from _fields(f"field {kind.name}", status, ".status")


def _fields(what, schema, path):
    if path:
        untyped = "int-or-string" if schema.get("x-kubernetes-int-or-string") else ""
        yield f"{what} {path} {schema.get('type', untyped)}".rstrip()
    for value in schema.get("enum", ()):
        yield f"{what} {path} = {json.dumps(value)}"
    for name, field in schema.get("properties", {}).items():
        yield from _fields(what, field, f"{path}.{name}")
    for key, mark in (("items", "[]"), ("additionalProperties", "{}")):
        if isinstance(schema.get(key), dict):
            yield from _fields(what, schema[key], path + mark)


def _states():
    """Any other reason is the code of a finding."""
    for _, obj, _ in every_state():
        status, kind = obj["status"], obj["kind"]
        if "phase" in status:
            yield f"phase {kind} {status['phase']}"
        for each in status["conditions"]:
            yield f"condition {kind} {each['type']}"
            if each["reason"] != "Code":  # that of the states' made-up findings
                yield f"reason {kind} {each['reason']}"


def _documented():
    """Other tests hold these pages' tables to what the source emits."""
    findings, monitoring = (
        re.findall(r"^\| `(\w+)` \|(.*?)\|", (CHECKOUT / page).read_text(), re.MULTILINE)
        for page in ("docs/findings.md", "docs/monitoring.md")
    )
    yield from (f"finding {code}" for code, _ in findings)
    for name, labels in monitoring:
        if name.startswith("Seatrial"):
            yield f"alert {name}"
        elif name.startswith("seatrial_"):
            yield f"metric {name}"
            yield from (f"metric {name} {each}" for each in re.findall(r"`(\w+)`", labels))


def _commands(command, words):
    yield f"command {words}"
    for option in command.params:
        flags = [each for each in (*option.opts, *option.secondary_opts) if each.startswith("-")]
        yield from (f"flag {words} {each}" for each in flags)
        if isinstance(choices := get_type_hints(command.callback).get(option.name), EnumType):
            yield from (f"choice {words} {option.opts[0]} = {each}" for each in choices)
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(subcommand, f"{words} {name}")


if __name__ == "__main__":
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    file = RELEASES / f"v{version}/names.txt"
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(f"{each}\n" for each in sorted(current_names())))
    print(file)
