"""The CRDs and manifests in the repository are those that the models and the chart give."""

import re
import runpy

import pytest
import yaml

from seatrial.model.crd import crd
from seatrial.model.kinds import KINDS
from seatrial_lab.lab import CHECKOUT

generator = runpy.run_path(str(CHECKOUT / "hack/generate.py"))
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.short_name)


def installed(kind):
    objects = yaml.load_all(
        (CHECKOUT / "operator/seatrial/install.yaml").read_text(), yaml.CSafeLoader
    )
    return [each for each in objects if each["kind"] == kind]


def fields(schema, path):
    yield path, schema
    for name, field in schema.get("properties", {}).items():
        yield from fields(field, f"{path}.{name}")
    for key in ("items", "additionalProperties"):
        if key in schema:
            yield from fields(schema[key], f"{path}[]")


def schema_of(kind):
    return crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def test_no_generated_file_has_drifted():
    generated = generator["generated_files"]()
    stale = [path for path, text in generated.items() if (CHECKOUT / path).read_text() != text]
    assert stale == [], "run `make generate`"
    assert {f"crds/{each.name}" for each in (CHECKOUT / "crds").iterdir()} <= generated.keys()


@each_kind
def test_every_field_is_described(kind):
    named = [each for each in fields(schema_of(kind), kind.name) if not each[0].endswith("[]")]
    assert [path for path, schema in named if not schema.get("description")] == []


@each_kind
def test_everything_in_a_spec_has_a_maximum(kind):
    def is_bounded(schema):
        if "additionalProperties" in schema:
            return "maxProperties" in schema
        limit = {"string": "maxLength", "array": "maxItems", "integer": "maximum"}.get(
            schema.get("type")
        )
        return limit is None or limit in schema or "enum" in schema

    spec = schema_of(kind)["properties"]["spec"]
    assert [path for path, schema in fields(spec, "spec") if not is_bounded(schema)] == []


def test_no_role_has_secrets_wildcards_or_the_kubelets_api():
    rules = [
        rule
        for kind in ("Role", "ClusterRole")
        for role in installed(kind)
        for rule in role.get("rules", ())
    ]
    words = {
        word for rule in rules for key in ("apiGroups", "resources", "verbs") for word in rule[key]
    }

    assert "pods" in words
    assert words.isdisjoint({"*", "secrets", "nodes/proxy", "pods/exec", "escalate", "bind"})


@each_kind
def test_rules_call_only_what_kubernetes_1_29_allows_in_a_new_crd(kind):
    """That is the CEL library of 1.28, to which an API server must be able to roll back."""
    allowed = {"all", "exists", "has", "int", "size", "type", "duration", "matches", "startsWith"}
    allowed |= {"contains", "split", "indexOf", "lastIndexOf", "isSorted"}
    allowed |= {"double", "replace", "timestamp"}
    allowed |= {"isQuantity", "quantity", "isGreaterThan"}
    schemas = [schema for _, schema in fields(schema_of(kind), kind.name)]
    rules = [rule for each in schemas for rule in each.get("x-kubernetes-validations", [])]
    code = re.sub("'[^']*'", "", " ".join(each["rule"] for each in rules))

    assert "matches" in code
    assert set(re.findall(r"(\w+)\(", code)) <= allowed, "add it here if 1.28 has it"
    assert {key for each in rules for key in each} <= {"rule", "message", "fieldPath"}
