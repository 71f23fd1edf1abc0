"""The base of every API type, and the names that all kinds share."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler
from pydantic.alias_generators import to_camel
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

GROUP = "seatrial.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

OWNER_LABEL = f"{GROUP}/owner"
ROLE_LABEL = f"{GROUP}/role"
RERUN_ANNOTATION = f"{GROUP}/rerun"
FINALIZER = f"{GROUP}/cleanup"

RUNNER = "seatrial-runner"
OPERATOR_NAMESPACE = "seatrial-system"
AUDIT_NAMESPACE = "seatrial-audit"
RESERVATION_NAMESPACE = "seatrial-reservations"
INTERNAL_NAMESPACES = (AUDIT_NAMESPACE, RESERVATION_NAMESPACE)
"""The install creates the runners of these namespaces, so they cannot be granted or revoked."""

Json = dict[str, Any]


class Model(BaseModel):
    """snake_case in Python, camelCase in the API. A field's docstring is its description."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        validate_default=True,
        defer_build=True,  # A command uses only a few of the models, and so starts sooner.
    )

    def to_json(self) -> Json:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


@dataclass(frozen=True)
class Rule:
    """A CEL rule that the API server enforces: `Annotated[int, Rule("self != 3", "not 3")]`."""

    rule: str
    message: str
    field_path: str | None = None

    def to_json(self) -> Json:
        path = {"fieldPath": self.field_path} if self.field_path else {}
        return {"rule": self.rule, "message": self.message, **path}

    def __get_pydantic_json_schema__(
        self, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        schema = handler(core_schema)
        rules = [*schema.get("x-kubernetes-validations", []), self.to_json()]
        return {**schema, "x-kubernetes-validations": rules}


def rules(*checks: Rule) -> ConfigDict:
    """Rules over several fields of a model: `model_config = rules(Rule(...))`."""
    return ConfigDict(json_schema_extra={"x-kubernetes-validations": [c.to_json() for c in checks]})
