"""The state that the stages of one reconcile share, like a Cluster API "scope".

A GatedDatabaseCluster's ("gate's") reconcile is a list of stages that do no I/O. Through the Scope,
each stage reads the snapshot, changes a copy of the status, and requests actions and a requeue.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from seatrial.gate import queries
from seatrial.gate.actions import CreateOnce
from seatrial.gate.api import ObjectRef
from seatrial.gate.capacity.registry import GateEntry
from seatrial.gate.errors import Failed, grant_flag, unknown_kind
from seatrial.gate.judging.expressions import Answer
from seatrial.gate.judging.members import PoolMembers
from seatrial.gate.lookups import Evaluate, FindKind, Get, of_name
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.snapshot import Action, InformersSynced, Snapshot, Watch, WatchResult, by_name
from seatrial.kube.client import Query
from seatrial.kube.errors import Unavailable, UnknownKind
from seatrial.kube.objects import uid_of, version_of
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.gate import DatabaseRecord, ObjectRecord, Span
from seatrial.model.status import Finding

# The client never resends the creation of a step's object, so the reconcile tries this often before
# it reports an outage.
_CREATE_TRIES = 5


@dataclass(frozen=True)
class Report:
    """What a stage is waiting for. Returning one ends the reconcile's stages."""

    summary: str
    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Database:
    """The live database, as this reconcile found it."""

    object: Json
    companions: Sequence[Json]
    reading: Reading
    members: Sequence[PoolMembers]
    """Its pods. It is empty if they cannot affect the result, which saves watching them."""


class Scope:
    """One reconcile's snapshot, and the decision that its stages are building."""

    def __init__(self, snapshot: Snapshot, now: float) -> None:
        self.snapshot, self.gate, self.spec = snapshot, snapshot.gate, snapshot.gate.spec
        self.now = now
        self.time = datetime.fromtimestamp(int(now), UTC)
        """The current time in whole seconds, as timestamps in the API have it."""
        self.status = snapshot.status.model_copy(deep=True)
        self.local_state = replace(snapshot.local_state)
        gate = self.gate
        self.entry = GateEntry(
            (gate.created, gate.namespace, gate.name), gate.namespace, uid=gate.uid
        )
        """What the gate will publish to other gates about the capacity that it holds."""
        self.actions: dict[Hashable, Action] = {}
        self.requeue_at = math.inf
        self.warnings: list[Finding] = []
        """Findings that are added to those of the stage that stops."""
        self.database: Database | None = None
        self.grant_flags: set[str] = set()
        """The `seatrial grant` flags that are needed for the objects looked up so far."""
        self.waits_for_capacity = False
        """Whether a stage of this reconcile is waiting for capacity. If none is, it is released."""
        self.retains = self.spec.deletion_policy == "Retain"
        """Whether the gate's objects are to be kept when the gate is deleted."""
        self.wrote_step_annotation = False
        """Whether a step that is about to start has updated the database's step annotation."""
        self.finished = False
        """Whether the gate is being deleted and its finalizer can now be removed."""

    @property
    def record(self) -> DatabaseRecord:
        """The database's record in the status, which exists from the wait for capacity onward."""
        assert self.status.database is not None
        return self.status.database

    @property
    def live(self) -> Database:
        """The live database, for the stages that run only while it exists."""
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
        """Whether that time has come. If not, the gate is requeued for it."""
        if self.now < at:
            self.requeue(at)
        return self.now >= at

    def deadline_passed(self, deadline: float) -> bool:
        """Like `is_due`, but False while a watch is disconnected: an event may have been missed."""
        if not self.is_due(deadline):
            return False
        try:
            self.snapshot.read(InformersSynced(deadline))
        except Unavailable:
            return False
        return True

    def may_run(self, action: Action) -> bool:
        """False while the action is backing off. If its last run failed, this raises that error."""
        attempt = self.snapshot.attempts.get(action.key)
        if attempt is None or self.is_due(attempt.not_before):
            return True
        is_retried = isinstance(action, CreateOnce) and isinstance(attempt.error, Unavailable)
        if attempt.error and not (is_retried and attempt.count < _CREATE_TRIES):
            raise attempt.error.with_traceback(None)
        return False

    def act(self, action: Action) -> None:
        """Request the action, unless it is backing off.

        The gate reconciles again after it has run.
        """
        if self.may_run(action):
            self.actions[action.key] = action

    def perform(self, action: Action) -> Json | None:
        """Return the action's reply if the previous reconcile ran it. Otherwise request it."""
        if isinstance(reply := self.snapshot.outcomes.get(action.key), dict):
            return reply
        self.act(action)
        return None

    def begin(self, name: str) -> Span:
        """Start the stage or find its record. Raises Failed if the stage has already failed."""
        stage = self.status.stage(name)
        if stage is None:
            stage = Span(name=name, started_at=self.time)
            self.status.stages.append(stage)
        if stage.failure:
            raise Failed(stage.failure)
        return stage

    def locate(self, record: ObjectRecord) -> ObjectRef:
        try:
            resource = self.snapshot.lookup(FindKind(record.api_version, record.kind))
        except UnknownKind:
            raise unknown_kind(record) from None
        ref = ObjectRef.of_record(resource, record, self.gate.namespace)
        self.grant_flags.add(grant_flag(resource, ref.namespace, self.gate.namespace))
        return ref

    def get(self, record: ObjectRecord) -> Json | None:
        """The object with the record's name, from one cached GET. It is not watched."""
        return self.snapshot.lookup(Get(self.locate(record)))

    def watch(self, record: ObjectRecord) -> WatchResult:
        """The object from the informer that gates share, if it has the owner label."""
        ref = self.locate(record)
        return self._seen(record, Query(ref.resource, ref.namespace, labels=OWNER_LABEL))

    def follow(self, record: ObjectRecord, *, successors: bool = False) -> Json | None:
        """The current object with the record's name, whether or not it has the owner label.

        With `successors`, keep watching the name while no object has it.
        """
        shared, ref = self.watch(record), self.locate(record)
        if shared.objects:
            return shared.objects[0]
        # To the shared informer, an object that has only lost its label looks deleted.
        cache_key = version_of(shared.last_deleted) if shared.last_deleted else None
        if not successors and self.snapshot.lookup(Get(ref, cache_key)) is None:
            return None
        return self.by_name(record)

    def by_name(self, record: ObjectRecord) -> Json | None:
        """The current object with the record's name, from a watch of that name alone."""
        return next(iter(self._seen(record, of_name(self.locate(record))).objects), None)

    def evaluate(self, expression: str, obj: Json) -> Answer:
        return self.snapshot.lookup(Evaluate(expression, (uid_of(obj), version_of(obj)), obj))

    def _seen(self, record: ObjectRecord, query: Query) -> WatchResult:
        try:
            return self.snapshot.watch(Watch(query, by_name, record.name))
        except UnknownKind:  # Its CRD has gone since it was looked up.
            raise unknown_kind(record) from None


Stage = Callable[[Scope], Report | None]
"""A stage skips what the status records as done, and returns None to let the next stage run."""


def deadline_after(start: datetime, timeout: float) -> float:
    """A deadline in wall-clock time, so that it survives restarts.

    One second is added because the stored start time is rounded down.
    """
    return start.timestamp() + 1 + timeout
