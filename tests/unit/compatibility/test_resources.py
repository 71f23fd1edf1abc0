"""Resources that earlier releases left in clusters are still read whole."""

import json
import operator
import re
from contextlib import suppress

import pytest

from seatrial.cli.controllers import controllers
from seatrial.model.duration import parse_duration
from seatrial.model.kinds import KINDS
from seatrial.report.junit import as_junit
from seatrial.report.page import as_html
from seatrial.report.saved import as_json
from seatrial.report.text import as_text
from tests.support.released import RELEASES, RESOURCES, kind_of, schema_of, stored, title
from tests.support.reports import entries, report_of, with_digests_hidden

_TYPES = {
    "array": [list],
    "boolean": [bool],
    "integer": [int],
    "number": [int, float],
    "object": [dict],
    "string": [str],
    None: [int, str],
}
_LIMITS = {
    "enum": lambda value, allowed: value in allowed,
    "pattern": lambda value, pattern: isinstance(value, int) or re.search(pattern, value),
    "required": lambda value, names: value.keys() >= set(names),
    "minimum": lambda value, least: isinstance(value, str) or value >= least,
    "maximum": operator.le,
    "minLength": lambda value, least: len(value) >= least,
    "maxLength": lambda value, most: isinstance(value, int) or len(value) <= most,
    "minItems": lambda value, least: len(value) >= least,
    "maxItems": lambda value, most: len(value) <= most,
    "maxProperties": lambda value, most: len(value) <= most,
}


def objections(value, schema, path):
    """What the API server would prune or refuse by a structural schema, short of its CEL rules."""
    if type(value) not in _TYPES[schema.get("type")]:
        yield f"{path}: type"
        return
    for keyword, holds in _LIMITS.items():
        if keyword in schema and not holds(value, schema[keyword]):
            yield f"{path}: {keyword}"
    if isinstance(value, list):
        for each in value:
            yield from objections(each, schema["items"], f"{path}[]")
    elif isinstance(value, dict):
        for name, each in value.items():
            if field := schema.get("properties", {}).get(name, schema.get("additionalProperties")):
                yield from objections(each, field, f"{path}.{name}")
            elif not schema.get("x-kubernetes-preserve-unknown-fields"):
                yield f"{path}.{name}: pruned"


def objections_to(obj):
    body = {part: obj[part] for part in ("spec", "status")}
    return list(objections(body, schema_of(kind_of(obj), obj["apiVersion"]), ""))


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, f"{path}.{key}")
    elif value is not None:
        with suppress(TypeError, ValueError):  # 90s is written back as 1m30s
            value = parse_duration(value)
        yield path, value


@pytest.fixture(params=RESOURCES, ids=title)
def obj(request):
    return stored(request.param)


def test_every_release_has_a_resource_of_each_of_its_kinds():
    folders = sorted(RELEASES.glob("v*"))
    for folder in folders:
        released = re.findall(r"^kind \S+ (\w+)", (folder / "names.txt").read_text(), re.MULTILINE)
        assert {stored(each)["kind"] for each in folder.glob("*.yaml")} == set(released), folder
    assert {stored(each)["kind"] for each in RESOURCES} == {kind.name for kind in KINDS}


@pytest.mark.parametrize("part", ["spec", "status"])
def test_the_models_lose_and_change_nothing(obj, part):
    again = getattr(kind_of(obj), part).model_validate(obj[part]).to_json()

    assert set(leaves(obj[part])) - set(leaves(again)) == set()


def test_the_schema_prunes_and_refuses_nothing(obj):
    assert objections_to(obj) == []


def test_what_the_schema_would_prune_or_refuse_is_noticed():
    spec = {"gone": 1, "volumes": "3", "iterations": 0, "cleanup": "Never", "size": 1}
    spec |= {"storageClassName": "A", "pods": {"labels": {"a": "b" * 64}, "imagePullSecrets": [{}]}}
    obj = {"apiVersion": "seatrial.dev/v1alpha1", "kind": "AttachLatencyProbe", "spec": spec}

    assert objections_to({**obj, "status": {}}) == [
        ".spec.gone: pruned",
        ".spec.volumes: type",
        ".spec.iterations: minimum",
        ".spec.cleanup: enum",
        ".spec.storageClassName: pattern",
        ".spec.pods.labels.a: pattern",
        ".spec.pods.labels.a: maxLength",
        ".spec.pods.imagePullSecrets[]: required",
    ]


def test_its_verdict_stands(obj):
    verdict = report_of(obj).verdict

    assert (verdict.is_final, verdict.word.text) == (True, obj["status"]["phase"])


@pytest.mark.parametrize("render", [as_text, as_json, as_junit, as_html])
def test_every_format_shows_it_also_as_a_baseline(obj, render):
    written = render(entries(obj, baseline=[obj]))

    codes = [each["code"] for each in obj["status"].get("findings", [])]
    for words in (obj["metadata"]["name"], obj["status"]["phase"], "Nothing has run since", *codes):
        assert words in written


def test_a_saved_report_keeps_its_status_but_for_digests(obj):
    (item,) = json.loads(as_json(entries(obj)))["items"]

    assert item["status"] == with_digests_hidden(obj["status"])


def test_its_gauges_have_values(obj):
    kind = kind_of(obj)
    (controller,) = [each for each in controllers(audit=True) if each.kind is kind]

    samples = controller.samples(kind.status.model_validate(obj["status"]))

    values = [each.value for each in samples if each.value is not None]
    assert values
    assert all(value >= 0 for value in values)
