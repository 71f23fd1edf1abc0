"""A common form for the manifests in the spec of a GatedDatabaseCluster ("gate").

A gate has one manifest for the database, one for each companion object that is applied with the
database, and one for each step.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from seatrial.gate.managed_fields import field_digests
from seatrial.gate.profiles.catalog import runs_once
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.gate import ObjectRecord, StepRecord
from seatrial.model.gate_spec import GateSpec, Manifest, Step, StepStage, Workload


@dataclass(frozen=True)
class Template:
    """A manifest, with the CEL expressions that tell whether its object is ready or has failed."""

    field: str
    """The manifest's path in the spec, for messages."""
    body: Json
    ready_when: str | None = None
    failed_when: str | None = None
    stated_once: bool | None = None
    """The step's `runsOnce`, if the spec sets it."""

    def __str__(self) -> str:
        return f"{self.body['kind']}/{name_of(self.body)}"

    @cached_property
    def digest(self) -> str:
        return digest_of(self.body)

    @cached_property
    def field_digests(self) -> str:
        return field_digests(self.body)

    @cached_property
    def runs_once(self) -> bool:
        return runs_once(self.body) if self.stated_once is None else self.stated_once

    @property
    def name(self) -> str:
        return name_of(self.body)

    @property
    def record(self) -> ObjectRecord:
        return ObjectRecord(
            api_version=self.body["apiVersion"],
            kind=self.body["kind"],
            name=name_of(self.body),
            namespace=self.body["metadata"].get("namespace"),
            digest=self.digest,
        )


def database_template(spec: GateSpec) -> Template:
    database = spec.database
    body = _body_of(database.template)
    return Template("spec.database", body, database.ready_when, database.failed_when)


def companion_templates(spec: GateSpec) -> list[Template]:
    return [
        Template(f"spec.database.companions[{index}]", _body_of(each))
        for index, each in enumerate(spec.database.companions)
    ]


def step_template(stage: StepStage, step: Step) -> Template:
    field = f"spec.{stage}[{step.name}]"
    return Template(
        field, _body_of(step.resource), step.ready_when, step.failed_when, step.runs_once
    )


def all_templates(spec: GateSpec) -> list[Template]:
    steps = (step_template(stage, step) for stage in StepStage for step in spec.steps(stage))
    return [database_template(spec), *companion_templates(spec), *steps]


def former_template(record: StepRecord, obj: Json) -> Template:
    """Rebuild the template of a step that was removed from the spec, from its live object.

    The object supplies the values that must be redacted from messages.
    """
    header = {"apiVersion": record.resource.api_version, "kind": record.resource.kind}
    body = {key: value for key, value in (obj | header).items() if key != "status"}
    rules = record.judged_by or Workload()
    return Template(f"status.steps[{record.name}]", body, rules.ready_when, rules.failed_when)


def _body_of(manifest: Manifest) -> Json:
    """The manifest as JSON.

    It shares its parts with the spec to save memory, so never mutate it.
    """
    body, extra = manifest.to_json(), manifest.model_extra or {}
    # Share only the values that conversion left equal. A YAML date, say, has become a string.
    return body | {key: extra[key] for key in extra.keys() & body.keys() if extra[key] == body[key]}


def digest_of(document: object) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:16]
