"""What the stages of one reconcile share: the snapshot, and the decision that they are building."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from seatrial.gate import queries
from seatrial.gate.actions import CreateOnce
from seatrial.gate.api import Place
from seatrial.gate.capacity.board import Entry
from seatrial.gate.errors import Failed, grant_flag, unknown_kind
from seatrial.gate.judging.expressions import Answer
from seatrial.gate.judging.members import Members
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.questions import Evaluate, FindKind, Get, of_name
from seatrial.gate.snapshot import Action, CaughtUp, Seen, Snapshot, Watch, by_name
from seatrial.kube.client import Query
from seatrial.kube.errors import Unavailable, UnknownKind
from seatrial.kube.objects import uid_of, version_of
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.gate import DatabaseRecord, ObjectRecord, Span
from seatrial.model.status import Finding

_CREATE_TRIES = 5  # The client does not retry the creation of a step's object by itself.


@dataclass(frozen=True)
class Report:
    """Why the gate goes no further in this reconcile."""

    summary: str
    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Database:
    """The database, as this reconcile has found it."""

    object: Json
    companions: Sequence[Json]
    reading: Reading
    members: Sequence[Members]
    """Empty for a ready database whose pods do not matter, so that they are not watched."""


class Scope:
    def __init__(self, snapshot: Snapshot, now: float) -> None:
        self.snapshot, self.gate, self.spec = snapshot, snapshot.gate, snapshot.gate.spec
        self.now = now
        self.time = datetime.fromtimestamp(int(now), UTC)
        """Now, as the API shows it."""
        self.status = snapshot.status.model_copy(deep=True)
        self.memory = replace(snapshot.memory)
        gate = self.gate
        self.entry = Entry((gate.created, gate.namespace, gate.name), gate.namespace, uid=gate.uid)
        self.actions: dict[Hashable, Action] = {}
        self.requeue_at = math.inf
        self.warnings: list[Finding] = []
        """They are shown beside whatever the stages report."""
        self.database: Database | None = None
        self.grant_flags: set[str] = set()
        """What `seatrial grant` needs for the objects that have been looked up."""
        self.waits_for_room = False
        self.retains = self.spec.deletion_policy == "Retain"
        self.is_ledger_claimed = False
        """Whether a step that is about to start has written the ledger."""
        self.finished = False

    @property
    def record(self) -> DatabaseRecord:
        """For the stages from the wait for room on, when the status has one."""
        assert self.status.database is not None
        return self.status.database

    @property
    def live(self) -> Database:
        """For the stages after the database's creation, which run only while it exists."""
        assert self.database is not None
        return self.database

    @property
    def quotas(self) -> Sequence[Json]:
        return self.snapshot.objects(queries.quotas(self.gate.namespace))

    @property
    def grant(self) -> str:
        return " ".join(sorted(filter(None, self.grant_flags)))

    def requeue(self, at: float) -> None:
        self.requeue_at = min(self.requeue_at, at)

    def is_due(self, at: float) -> bool:
        """Whether that time has come. If not, the gate reconciles again then."""
        if self.now < at:
            self.requeue(at)
        return self.now >= at

    def deadline_passed(self, deadline: float) -> bool:
        """No timeout runs out while a watch is broken, since the event may have been missed."""
        if not self.is_due(deadline):
            return False
        try:
            self.snapshot.read(CaughtUp(deadline))
        except Unavailable:
            return False
        return True

    def may_run(self, action: Action) -> bool:
        """False while it backs off. If that is because it failed, this raises what it raised."""
        attempt = self.snapshot.attempts.get(action.key)
        if attempt is None or self.is_due(attempt.not_before):
            return True
        is_retried = isinstance(action, CreateOnce) and isinstance(attempt.error, Unavailable)
        if attempt.error and not (is_retried and attempt.count < _CREATE_TRIES):
            raise attempt.error.with_traceback(None)
        return False

    def act(self, action: Action) -> None:
        """Have it run, unless it `may_run` not. The gate reconciles again once it has."""
        if self.may_run(action):
            self.actions[action.key] = action

    def perform(self, action: Action) -> Json | None:
        """Its reply, if the last decision ran it. Otherwise this one does."""
        if isinstance(reply := self.snapshot.outcomes.get(action.key), dict):
            return reply
        self.act(action)
        return None

    def begin(self, name: str) -> Span:
        """The record of that stage, which keeps its start across restarts. Raises its failure."""
        stage = self.status.stage(name)
        if stage is None:
            stage = Span(name=name, started_at=self.time)
            self.status.stages.append(stage)
        if stage.failure:
            raise Failed(stage.failure)
        return stage

    def locate(self, record: ObjectRecord) -> Place:
        try:
            resource = self.snapshot.ask(FindKind(record.api_version, record.kind))
        except UnknownKind:
            raise unknown_kind(record) from None
        place = Place.of_record(resource, record, self.gate.namespace)
        self.grant_flags.add(grant_flag(resource, place.namespace, self.gate.namespace))
        return place

    def get(self, record: ObjectRecord) -> Json | None:
        """Whatever had the record's name when the gate first asked."""
        return self.snapshot.ask(Get(self.locate(record)))

    def watch(self, record: ObjectRecord) -> Seen:
        """By the informer of all that gates have made of its kind, so only if it has the label."""
        place = self.locate(record)
        return self._seen(record, Query(place.resource, place.namespace, labels=OWNER_LABEL))

    def follow(self, record: ObjectRecord, *, successors: bool = False) -> Json | None:
        """Whatever has the record's name now. `successors` keeps watching a name that is free."""
        shared, place = self.watch(record), self.locate(record)
        if shared.objects:
            return shared.objects[0]
        # To that informer, an object that has only lost its label looks deleted.
        epoch = version_of(shared.gone) if shared.gone else None
        if not successors and self.snapshot.ask(Get(place, epoch)) is None:
            return None
        return self.by_name(record)

    def by_name(self, record: ObjectRecord) -> Json | None:
        """Whatever has the record's name now, by a watch of that name alone."""
        return next(iter(self._seen(record, of_name(self.locate(record))).objects), None)

    def evaluate(self, expression: str, obj: Json) -> Answer:
        return self.snapshot.ask(Evaluate(expression, (uid_of(obj), version_of(obj)), obj))

    def _seen(self, record: ObjectRecord, query: Query) -> Seen:
        try:
            return self.snapshot.seen(Watch(query, by_name, record.name))
        except UnknownKind:  # Its CRD has gone since it was looked up.
            raise unknown_kind(record) from None


Stage = Callable[[Scope], Report | None]
"""It skips what the status says is done, and returns None to let the next stage run."""


def deadline_after(start: datetime, timeout: float) -> float:
    """By the time of day, to hold across restarts. A start is rounded down by up to 1 s."""
    return start.timestamp() + 1 + timeout
