"""One generation of a GatedDatabaseCluster ("gate"), with values derived from its spec. No I/O."""

from dataclasses import dataclass
from functools import cached_property

from seatrial.gate.capacity.claims import OwnClaims
from seatrial.gate.redaction import redacted
from seatrial.gate.spec_findings import secrets_in, spec_findings
from seatrial.gate.templates import (
    Template,
    companion_templates,
    database_template,
    digest_of,
    step_template,
)
from seatrial.kube.objects import label_of, uid_of
from seatrial.model.base import OWNER_LABEL, RERUN_ANNOTATION, Json
from seatrial.model.gate import GATED_DATABASE_CLUSTER, ObjectRecord
from seatrial.model.gate_spec import GateSpec, StepStage
from seatrial.model.status import Finding


@dataclass(frozen=True)
class Gate:
    """A gate's identity and spec. A new one is built whenever the spec changes."""

    spec: GateSpec
    namespace: str
    name: str
    uid: str
    created: float
    generation: int
    prefix: str
    """The prefix of the names of the helper pods that the gate creates."""
    image: str
    """The image of those pods."""
    trigger: str | None = None
    """The value of the annotation seatrial.dev/rerun."""
    deleting: bool = False
    orphaning: bool = False
    """Whether the gate has the short-lived finalizer that `--cascade=orphan` adds."""

    @cached_property
    def database(self) -> Template:
        return database_template(self.spec)

    @cached_property
    def companions(self) -> list[Template]:
        return companion_templates(self.spec)

    @cached_property
    def steps(self) -> dict[tuple[StepStage, str], Template]:
        """The steps' manifests, by stage and step name."""
        return {
            (stage, each.name): step_template(stage, each)
            for stage in StepStage
            for each in self.spec.steps(stage)
        }

    @cached_property
    def revisions(self) -> dict[tuple[StepStage, str], str]:
        """A hash of each step. An edit that changes it retries the step, if that has failed."""
        revisions = {}
        for stage in StepStage:
            for step in self.spec.steps(stage):
                digest = self.steps[stage, step.name].digest
                parts = [digest, step.ready_when, step.failed_when, step.timeout]
                revisions[stage, step.name] = digest_of(parts)
        return revisions

    @cached_property
    def secrets(self) -> list[Template]:
        return secrets_in(self.spec)

    @property
    def templates(self) -> list[Template]:
        return [self.database, *self.companions, *self.steps.values()]

    @cached_property
    def claims(self) -> OwnClaims:
        return OwnClaims.of(self.spec)

    @cached_property
    def spec_findings(self) -> list[Finding]:
        return spec_findings(self.spec)

    @property
    def rerun_hint(self) -> str:
        return rerun_hint(GATED_DATABASE_CLUSTER.short_name, self.namespace, self.name)

    def owns(self, obj: Json, record: ObjectRecord | None = None) -> bool:
        """Whether the object is this gate's: by its recorded UID, or else by its owner label."""
        if record and record.uid:
            return uid_of(obj) == record.uid
        return label_of(obj, OWNER_LABEL) == self.uid

    def redact(self, words: str) -> str:
        """Remove the values of all the gate's manifests from another program's message."""
        for template in self.templates:
            words = redacted(words, template.body)
        return words


def rerun_hint(short_name: str, namespace: str | None, name: str) -> str:
    """The end of a remedy's sentence, which says how to make a resource try again."""
    where = f"-n {namespace} " if namespace else ""
    command = f"seatrial rerun {where}{short_name}/{name}"
    return f"run `{command}` (or change its annotation {RERUN_ANNOTATION})"
