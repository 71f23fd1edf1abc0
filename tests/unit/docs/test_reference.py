"""The API reference has every field, and the resources' pages keep to one order."""

import re

import pytest

from hack.api_reference import api_reference
from seatrial.model.crd import crd
from seatrial.model.kinds import KINDS
from seatrial_lab.lab import CHECKOUT

REFERENCE = (CHECKOUT / "docs/api.md").read_text()
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.short_name)


def paths_in_schema(schema, above):
    for name, field in schema.get("properties", {}).items():
        yield f"{above}.{name}"
        element = field.get("items") or field.get("additionalProperties") or field
        yield from paths_in_schema(element, f"{above}.{name}")


def paths_on_page(heading, above):
    """As a reader finds them: in that section, and in those to which it links."""
    section = REFERENCE.split(f"\n### {heading}\n")[1].split("\n#")[0]
    for line in section.splitlines():
        path = above
        if field := re.match(r"\| `(\S+)` \|", line):
            yield (path := f"{above}.{field[1].replace('[]', '')}")
        for linked in re.findall(r"\[([\w ]+)\]\(#", line):
            yield from paths_on_page(linked, path)


def test_the_reference_has_not_drifted():
    assert api_reference() == REFERENCE, "run `make generate`"


@each_kind
@pytest.mark.parametrize("part", ["spec", "status"])
def test_the_reference_leads_to_every_field_once(kind, part):
    schema = crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part]
    found = paths_on_page(f"{kind.name} {part}", part)
    assert sorted(found) == sorted(paths_in_schema(schema, part))


@each_kind
def test_a_resources_page_starts_with_tasks_and_has_the_four_parts(kind):
    name = re.sub("(?<=.)([A-Z])", r"-\1", kind.name).lower()
    headings = re.findall("^## (.*)", (CHECKOUT / f"docs/{name}.md").read_text(), re.MULTILINE)
    assert headings == ["Tasks", "Reading the result", "How it works", "Limits"]
