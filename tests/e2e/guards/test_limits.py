"""Each limit that a CRD states, at the limit and just beyond it, by server-side dry run."""

import re
from dataclasses import dataclass

import pytest

from seatrial.gate.profiles.fields import merged
from seatrial.kube.errors import Refused
from seatrial.kube.resources import Resource
from seatrial.model.attach import ATTACH_LATENCY_PROBE
from seatrial.model.crd import structural_schema
from seatrial.model.duration import format_duration, parse_duration
from seatrial.model.kinds import KINDS
from seatrial.model.quantity import parse_quantity
from tests.support.cluster import resource

ITEM, VALUE = "[]", "{}"
RULES = "x-kubernetes-validations"
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.short_name)

# What other rules ask for beside a field, by its name.
NEEDS = {
    "key": {"operator": "Exists"},
    "values": {"operator": "In"},
    "secretName": {"tls": True},
    "topologySpreadConstraints": {"podLabels": {}},
    "ttl": {"deletionPolicy": "Delete"},
}
# What other rules ask of a whole spec that has this field.
SPEC_NEEDS = {
    "observe": {"timeout": "99999h" * 4},
    "certificateRotationP95": {"routes": {"certificates": "PerRoute"}},
    "fsyncP99": {"io": {}},
}


@dataclass(frozen=True)
class Limit:
    path: tuple
    name: str
    at: object
    beyond: object

    def __str__(self):
        return f"spec.{'.'.join(self.path)} {self.name}"


def fields(schema, path=()):
    yield path, schema
    inner = {ITEM: schema.get("items"), VALUE: schema.get("additionalProperties")}
    for name, field in {**schema.get("properties", {}), **inner}.items():
        if field:
            yield from fields(field, (*path, name))


def is_duration(schema):
    return any("a duration" in each["message"] for each in schema.get(RULES, []))


def text_of(schema, length):
    """Of the form that the field asks for."""
    if is_duration(schema):
        return "1.000000s" * 2 + "1." + "0" * (length - 26) + "s" + "100s"
    cpus = "1," * (length // 2 - 1) + "1" * (2 + length % 2)
    label_key = "a" * (length - 64) + "/" + "a" * 63
    forms = ("a" * length, "1" * length, "/" + "a" * (length - 1), cpus, label_key)
    fitting = (each for each in forms if re.search(schema.get("pattern", ""), each))
    return next(fitting, forms[0])  # a pattern may bound the length too


def sample(schema, index=0):
    """A small valid value. Those of different indexes differ."""
    if "enum" in schema:
        choices = [each for each in schema["enum"] if each not in ("In", "NotIn")]
        return choices[index % len(choices)]
    match schema.get("type"):
        case "object" if "matchLabels" in schema.get("properties", {}):
            return {"matchLabels": {"app": f"name{index}"}}
        case "object":
            return {
                key: sample(schema["properties"][key], index) for key in schema.get("required", [])
            }
        case "string":
            return f"name{index}"
        case _:
            return index + 1


def limits_of(path, schema):
    def items(count):
        return [sample(schema["items"], index) for index in range(count)]

    def entries(count):
        return {f"key{n}": sample(schema["additionalProperties"]) for n in range(count)}

    for name, make, step in (
        ("minimum", int, -1),
        ("maximum", int, 1),
        ("minLength", "a".__mul__, -1),
        ("maxLength", lambda length: text_of(schema, length), 1),
        ("minItems", items, -1),
        ("maxItems", items, 1),
        ("maxProperties", entries, 1),
    ):
        if name in schema:
            yield Limit(path, name, make(schema[name]), make(schema[name] + step))
    for rule in schema.get(RULES, []):
        if bound := re.fullmatch(r"must be at (least|most) (\w+)", rule["message"]):
            beyond = parse_duration(bound[2]) + (1e-6 if bound[1] == "most" else -1e-6)
            yield Limit(path, rule["message"], bound[2], format_duration(beyond))


def holding(schema, path, value):
    """The smallest value of that schema that has `value` at `path`."""
    if not path:
        return value
    name, *rest = path
    if name == ITEM:
        return [holding(schema["items"], rest, value)]
    if name == VALUE:
        return {"key": holding(schema["additionalProperties"], rest, value)}
    inner = holding(schema["properties"][name], rest, value)
    return {**sample(schema), **NEEDS.get(name, {}), name: inner}


def refusal(cluster, kind, spec):
    """None if the API server admits it, and the operator can then read it."""
    body, options = resource(kind.name, "limit", **spec), {"dryRun": "All"}
    try:
        reply = cluster.api.request(
            "POST", Resource.of(kind).path("default"), json=body, params=options
        )
    except Refused as problem:
        return str(problem)
    kind.spec.model_validate(reply.json()["spec"])
    return None


@every_kind
def test_each_limit_can_be_reached_and_not_passed(cluster, kind, record_property):
    schema = structural_schema(kind.spec, defaults=True)
    limits = [each for path, field in fields(schema) for each in limits_of(path, field)]
    faults = {}

    for limit in limits:
        needs = next((SPEC_NEEDS[each] for each in limit.path if each in SPEC_NEEDS), {})
        at, beyond = (
            merged(needs, holding(schema, limit.path, value)) for value in (limit.at, limit.beyond)
        )
        named = [each for each in limit.path if each not in (ITEM, VALUE)][-1]
        if words := refusal(cluster, kind, at):
            faults[f"{limit} is refused"] = words[:300]
        if f".{named}" not in (words := refusal(cluster, kind, beyond) or "admitted"):
            faults[f"beyond {limit}"] = words[:300]

    record_property("limits", len(limits))
    assert len(limits) > 40
    assert faults == {}


@every_kind
def test_every_list_map_text_and_number_has_a_limit(kind):
    def is_bounded(field):
        if "additionalProperties" in field:
            return "maxProperties" in field
        limit = {"array": "maxItems", "integer": "maximum", "string": "maxLength"}.get(
            field["type"]
        )
        return limit is None or limit in field or "enum" in field

    schema = structural_schema(kind.spec, defaults=True)

    assert [
        path for path, field in fields(schema) if "type" in field and not is_bounded(field)
    ] == []


@pytest.mark.parametrize(
    ("at", "beyond", "words"),
    [
        ({"volumes": 50, "concurrency": 10}, {"volumes": 63, "concurrency": 8}, "at most 500"),
        (
            {"iterations": 1000, "concurrency": 10},
            {"iterations": 137, "concurrency": 73},
            "at most 10000",
        ),
        (
            {"observe": {"window": "59m59.999s"}},
            {"observe": {"window": "1h"}},
            "shorter than spec.timeout",
        ),
        ({"timeout": "99999h" * 4}, {"timeout": "100000h"}, "must be a duration"),
    ],
)
def test_the_limits_that_rules_state(cluster, at, beyond, words):
    assert refusal(cluster, ATTACH_LATENCY_PROBE, at) is None
    assert words in refusal(cluster, ATTACH_LATENCY_PROBE, beyond)


def test_the_quantities_that_are_admitted_are_those_that_the_operator_reads_as_positive(cluster):
    def is_positive(size):
        try:
            return parse_quantity(size) > 0
        except ValueError:
            return False

    sizes = [
        1,
        0,
        -1,
        "1n",
        "0.0",
        "0Gi",
        "-1Gi",
        "+.5Ti",
        "1.",
        "007k",
        "1K",
        "1e99",
        "1e99999",
        "",
    ]

    admitted = [it for it in sizes if not refusal(cluster, ATTACH_LATENCY_PROBE, {"size": it})]

    assert admitted == list(filter(is_positive, sizes))
