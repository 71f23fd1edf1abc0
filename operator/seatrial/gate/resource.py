"""One generation of a gate: who it is, and what follows from its spec alone. No I/O."""

from dataclasses import dataclass
from functools import cached_property

from seatrial.gate.capacity.claims import OwnClaims
from seatrial.gate.notices import notices, secrets_in
from seatrial.gate.redaction import redacted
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
    spec: GateSpec
    namespace: str
    name: str
    uid: str
    created: float
    generation: int
    prefix: str
    """What the names of its own pods begin with."""
    image: str
    """The image of those pods."""
    trigger: str | None = None
    """The value of its rerun annotation."""
    deleting: bool = False
    orphaning: bool = False
    """Whether it has the finalizer of `--cascade=orphan`, which is soon removed again."""

    @cached_property
    def database(self) -> Template:
        return database_template(self.spec)

    @cached_property
    def companions(self) -> list[Template]:
        return companion_templates(self.spec)

    @cached_property
    def steps(self) -> dict[tuple[StepStage, str], Template]:
        """By stage and name."""
        return {
            (stage, each.name): step_template(stage, each)
            for stage in StepStage
            for each in self.spec.steps(stage)
        }

    @cached_property
    def revisions(self) -> dict[tuple[StepStage, str], str]:
        """See `StepRecord.revision`."""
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
    def notices(self) -> list[Finding]:
        return notices(self.spec)

    @property
    def rerun_hint(self) -> str:
        return rerun_hint(GATED_DATABASE_CLUSTER.short_name, self.namespace, self.name)

    def owns(self, obj: Json, record: ObjectRecord | None = None) -> bool:
        """A recorded UID decides. Where only the intent was recorded, the owner's label does."""
        if record and record.uid:
            return uid_of(obj) == record.uid
        return label_of(obj, OWNER_LABEL) == self.uid

    def redact(self, words: str) -> str:
        """Another program's words, less the values of every manifest."""
        for template in self.templates:
            words = redacted(words, template.body)
        return words


def rerun_hint(short_name: str, namespace: str | None, name: str) -> str:
    """The end of a remedy's sentence, which says how to make a resource try again."""
    where = f"-n {namespace} " if namespace else ""
    command = f"seatrial rerun {where}{short_name}/{name}"
    return f"run `{command}` (or change its annotation {RERUN_ANNOTATION})"
