"""Converts the CRDs' schemas into JSON Schema, for editors and for kubeconform."""

import json
from typing import Any

from seatrial.model.base import API_VERSION, GROUP, VERSION, Json
from seatrial.model.crd import crd
from seatrial.model.kind import Kind
from seatrial.model.kinds import KINDS


def schema_files() -> dict[str, str]:
    """Each is named as kubeconform's templates name it: GROUP/KIND_VERSION.json."""
    return {
        f"{GROUP}/{kind.singular}_{VERSION}.json": json.dumps(json_schema(kind), indent=1) + "\n"
        for kind in KINDS
    }


def json_schema(kind: Kind[Any, Any]) -> Json:
    root = crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": kind.name,
        "description": root["description"],
        "type": "object",
        "required": ["apiVersion", "kind", "metadata", *root.get("required", [])],
        "additionalProperties": False,
        "properties": {
            "apiVersion": {"const": API_VERSION},
            "kind": {"const": kind.name},
            "metadata": {"type": "object"},
            "spec": _converted(root["properties"]["spec"], required="required" in root),
            "status": {"type": "object", "description": "Only the operator writes it."},
        },
    }


def _converted(schema: Json, *, required: bool = True) -> Json:
    """JSON Schema cannot express the CEL rules, so only the API server checks those."""
    result = {key: value for key, value in schema.items() if not key.startswith("x-kubernetes-")}
    if schema.get("x-kubernetes-int-or-string"):
        result["type"] = ["integer", "string"]
    if schema.get("x-kubernetes-list-type") == "set":
        result["uniqueItems"] = True
    if "properties" in schema:
        result["properties"] = {
            name: _converted(field, required=name in schema.get("required", []))
            for name, field in schema["properties"].items()
        }
        # kubectl refuses an unknown field too, which is usually a mistyped one.
        result["additionalProperties"] = "x-kubernetes-preserve-unknown-fields" in schema
    for key in ("items", "additionalProperties"):
        if key in schema:
            result[key] = _converted(schema[key])
    if not required and "type" in result:  # The API server reads null as a field that is not set.
        types = result["type"]
        result["type"] = [*(types if isinstance(types, list) else [types]), "null"]
        if "enum" in result:
            result["enum"] = [*result["enum"], None]
    return result
