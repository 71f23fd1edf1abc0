"""What the stages of a gate share during one pass through them."""

import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime
from functools import cached_property

from seatrial.gate.capacity.claims import OwnClaims
from seatrial.gate.capacity.line import LINE, Ticket
from seatrial.gate.capacity.pools import Demand
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.redaction import redacted
from seatrial.gate.status import describe
from seatrial.gate.templates import all_templates, companion_templates, database_template
from seatrial.gate.watcher import Watcher
from seatrial.kube.resources import PODS, Resource
from seatrial.model.gate import GROWING, GatePhase, GateStatus, Span
from seatrial.model.gate_spec import GateSpec
from seatrial.model.status import Finding, now
from seatrial.runtime.events import post_event, reference_to
from seatrial.runtime.subject import Subject

GateSubject = Subject[GateSpec, GateStatus]

RERUN_HINT = "set the annotation seatrial.dev/rerun to a new value"


class Failed(Exception):
    """The gate goes no further until it is edited or told to try again."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class Gate:
    def __init__(self, subject: GateSubject, *, was_held_up: bool = False) -> None:
        self.subject, self.was_held_up = subject, was_held_up
        self.spec, self.generation = subject.spec, subject.generation
        """As they were when the pass began."""
        self.status, self.cluster, self.owner = subject.status, subject.cluster, subject.owner
        self.database = database_template(self.spec)
        self.companions = companion_templates(self.spec)
        metadata = subject.body["metadata"]
        created = datetime.fromisoformat(metadata["creationTimestamp"]).timestamp()
        self.ticket = Ticket(line=LINE, seniority=(created, self.owner.namespace, metadata["name"]))
        self.expiry = created + self.spec.ttl if self.spec.ttl else math.inf
        """The time of day at which the pass is interrupted for the ttl."""
        self.demand = Demand([])
        """The database's pods, once the check has found them."""
        self.grant_flags: set[str] = set()
        """What `seatrial grant` needs for the objects that have been looked up."""
        self.rights: set[tuple[str, Resource, str | None]] = set()
        """Those that the runner has been found to have: verb, kind and namespace."""
        self.last_reading: tuple[str, Reading] | None = None
        """What the database has said of itself in this pass, and at which resource version."""

    @cached_property
    def claims(self) -> OwnClaims:
        return OwnClaims.of(self.spec)

    def show(self, summary: str, *findings: Finding) -> None:
        describe(self.spec, self.status, self.generation, summary, list(findings))
        self.subject.publish.soon()

    async def record(self, summary: str, *findings: Finding) -> None:
        """Like `show`, but the facts are stored when this returns."""
        self.show(summary, *findings)
        await self.subject.publish.now()

    async def warn(self, finding: Finding) -> None:
        """Post an Event, for what a status would show too briefly or too late."""
        about = reference_to(self.subject.body)
        await post_event(self.cluster.client, about, finding.code, finding.message, warning=True)

    def redact(self, words: str) -> str:
        """Another program's words, less the values of every manifest."""
        for template in all_templates(self.spec):
            words = redacted(words, template.body)
        return words

    def begin(self, name: str) -> Span:
        """The record of that stage, which keeps its start across restarts. Raises its failure."""
        stage = self.status.stage(name)
        if stage is None:
            stage = Span(name=name, started_at=now())
            self.status.stages.append(stage)
        if stage.failure:
            raise Failed(stage.failure)
        return stage

    async def release(self) -> None:
        """Remove every placeholder and holder."""
        await self.owner.sweep([PODS])
        if self.status.database:
            self.status.database.handed_over_at = None

    async def stop_waiting(self) -> None:
        """Give up a wait for room, which starts anew when the gate gets there again."""
        for name in (GatePhase.WAITING_FOR_NODES, GROWING):
            stage = self.status.stage(name)
            if stage and not stage.finished_at:
                await self.release()
                if not stage.failure:
                    self.status.forget(name)
                    self.status.capacity = None

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[Watcher]:
        async with AsyncExitStack() as stack:
            yield Watcher(self.subject, stack, self.expiry)
