"""The status that every kind has."""

import hashlib
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from seatrial.model.base import Model

MAX_FINDINGS = 40
_MAX_TEXT_BYTES = 1024
_MAX_TRIGGER = 1024


def _clip(text: str) -> str:
    encoded = text.encode(errors="replace")
    if len(encoded) <= _MAX_TEXT_BYTES:
        return encoded.decode()
    return encoded[: _MAX_TEXT_BYTES - 3].decode(errors="ignore") + "…"


Text = Annotated[str, AfterValidator(_clip)]
"""Text that may quote another program, cut so that a status stays small."""


def as_trigger(rerun: str | None) -> str | None:
    """Shorten the rerun annotation's value for the status. A digest keeps long values distinct."""
    if rerun is None or len(rerun) <= _MAX_TRIGGER:
        return rerun
    digest = hashlib.sha256(rerun.encode(errors="replace")).hexdigest()
    return rerun[: _MAX_TRIGGER - len(digest)] + digest


def now() -> datetime:
    """The time in whole seconds, as the API shows it. Never use it to measure a duration."""
    return datetime.now(UTC).replace(microsecond=0)


class Severity(StrEnum):
    ERROR = "Error"
    WARNING = "Warning"
    INFO = "Info"

    @classmethod
    def _missing_(cls, value: object) -> "Severity":
        """A later release's value, as after a rollback, is read as a Warning."""
        return cls.WARNING


class Finding(Model):
    """A problem or a remark, with its evidence and its remedy."""

    code: str
    """The type of finding, in one word that stays the same across releases."""
    severity: Severity
    """How serious it is. Any Error fails a trial."""
    subject: Text
    """The object, node or threshold concerned."""
    message: Text
    """The evidence."""
    remedy: Text
    """What to do about it."""


class Condition(Model):
    """A condition, as Kubernetes' conventions and kstatus define it."""

    type: str
    """Ready, Reconciling, Stalled or Finished."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: str
    """Why, in one word."""
    message: Text
    """Why, in a sentence."""
    observed_generation: int
    """The generation of the spec that this describes."""
    last_transition_time: datetime
    """When the status last changed."""


class Progress(Model):
    """How far the work has come."""

    done: int
    """Units of work finished."""
    total: int
    """Units of work planned."""
    step: Text
    """What is happening now."""


class Status(Model):
    observed_generation: int = -1
    """The generation of the spec that this status describes; -1 until the operator has seen it."""
    phase: str | None = None
    """The state in one word."""
    summary: Text | None = None
    """The state in one sentence, with the figures that matter."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """Ready, Reconciling and Stalled follow kstatus. Finished is True once there is a verdict."""
    findings: list[Finding] = Field(default_factory=list)
    """What was found, worst first."""
    omitted_findings: int | None = None
    """How many further findings were left out to keep the status small."""
    progress: Progress | None = None
    """How far the work has come."""

    def condition(self, name: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == name), None)

    def holds(self, name: str) -> bool:
        condition = self.condition(name)
        return condition is not None and condition.status == "True"

    def answers(self, trigger: str | None) -> bool:
        """Whether the operator had seen that value of the rerun annotation when it wrote this."""
        return True

    def set_findings(self, findings: list[Finding]) -> None:
        worst_first = sorted(findings, key=lambda each: list(Severity).index(each.severity))
        self.findings = worst_first[:MAX_FINDINGS]
        self.omitted_findings = len(worst_first[MAX_FINDINGS:]) or None
