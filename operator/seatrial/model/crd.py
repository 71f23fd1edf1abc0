"""Generates the CustomResourceDefinitions from the pydantic models.

A CRD takes only a "structural" subset of the JSON Schema that pydantic emits: no references,
no unions with null, no titles.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import CoreSchema

from seatrial.model.base import GROUP, VERSION, Json, Model
from seatrial.model.docstrings import attribute_docstrings
from seatrial.model.kind import Kind

_COLUMNS = [
    {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
    {"name": "Summary", "type": "string", "jsonPath": ".status.summary"},
    {"name": "Step", "type": "string", "jsonPath": ".status.progress.step", "priority": 1},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
]


def crd(kind: Kind[Any, Any]) -> Json:
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": kind.crd_name},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "names": {
                "kind": kind.name,
                "listKind": f"{kind.name}List",
                "plural": kind.plural,
                "singular": kind.singular,
                "shortNames": [kind.short_name],
                "categories": ["seatrial"],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": _COLUMNS,
                    "schema": {"openAPIV3Schema": _root_schema(kind)},
                }
            ],
        },
    }


def _root_schema(kind: Kind[Any, Any]) -> Json:
    spec = {**structural_schema(kind.spec, defaults=True), "description": "The desired behaviour."}
    status = {
        **_with_open_enums(structural_schema(kind.status, defaults=False)),
        "description": "The progress and the outcome, which only the operator writes.",
        # Without this, kstatus takes a resource that the operator has not seen for healthy.
        "default": {"observedGeneration": -1},
    }
    root: Json = {"type": "object", "description": kind.description}
    if "required" in spec:
        root["required"] = ["spec"]
    else:
        spec["default"] = {}
    if kind.rules:
        root["x-kubernetes-validations"] = [each.to_json() for each in kind.rules]
    return {**root, "properties": {"spec": spec, "status": status}}


def _with_open_enums(schema: Json) -> Json:
    """Describe a status field's values, but do not enforce them.

    After a rollback a stored status may hold a later release's value. If the schema refused that,
    the API server would refuse every write to the resource, even the removal of its finalizer.
    """
    if values := schema.pop("enum", None):
        listed = f"It is one of {', '.join(values)}."
        schema["description"] = f"{schema.get('description', '')} {listed}".strip()
    for child in [*schema.get("properties", {}).values(), schema.get("items")]:
        if child:
            _with_open_enums(child)
    return schema


def structural_schema(model: type[Model], *, defaults: bool) -> Json:
    schema = model.model_json_schema(schema_generator=_WithDefaults if defaults else _NoDefaults)
    return _structural(schema, schema.pop("$defs", {}))


class _NoDefaults(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> Json:
        result, model = super().model_schema(schema), schema["cls"]
        for name, text in attribute_docstrings(model).items():
            if field := model.model_fields.get(name):
                result["properties"][field.alias]["description"] = text
        return result

    def default_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])

    def sort(self, value: Json, parent_key: str | None = None) -> Json:
        return value


class _WithDefaults(_NoDefaults):
    def default_schema(self, schema: Any) -> Json:
        factory = schema.get("default_factory")
        default = factory() if factory else schema["default"]
        inner = self.generate_inner(schema["schema"])
        return (
            inner if default is None else {**inner, "default": _as_json(default, schema["schema"])}
        )


def _as_json(default: object, schema: CoreSchema) -> object:
    if isinstance(default, Model):
        return {}  # The API server then fills in the defaults of its fields.
    if serializer := schema.get("serialization", {}).get("function"):
        return serializer(default)
    return default


def _structural(schema: Json, definitions: Json) -> Json:
    schema = _inlined(schema, definitions)
    schema.pop("title", None)
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _structural(field, definitions) for name, field in fields}
    if "items" in schema:
        schema["items"] = _undefaulted(_structural(schema["items"], definitions))
    match schema.pop("additionalProperties", None):
        case True:
            schema["x-kubernetes-preserve-unknown-fields"] = True
        case dict() as values:
            schema["additionalProperties"] = _structural(values, definitions)
    return schema


def _undefaulted(schema: Json) -> Json:
    """Move the defaults of a list's items into their descriptions. The operator applies them.

    A client-side apply compares lists whole, so a stored default would always show as drift.
    """
    for field in schema.get("properties", {}).values():
        if default := _undefaulted(field).pop("default", None):
            field["description"] += f" The default is {default}."
    return schema


def _inlined(schema: Json, definitions: Json) -> Json:
    """Return a copy with its `$ref` resolved, and `T | None` reduced to `T`."""
    own = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf")}
    if "$ref" in schema:
        target = definitions[schema["$ref"].rpartition("/")[2]]
    elif "anyOf" in schema:
        (target,) = (each for each in schema["anyOf"] if each.get("type") != "null")
    else:
        return own
    base = _inlined(target, definitions)
    rules = base.get("x-kubernetes-validations", []) + own.get("x-kubernetes-validations", [])
    return {**base, **own, **({"x-kubernetes-validations": rules} if rules else {})}
