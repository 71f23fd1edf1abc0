"""Defines a profile: what Seatrial knows about one kind of database or other object.

From a manifest, a profile predicts the pods and claims that will be created, so that capacity can
be reserved for them. From a live object, it judges whether that is ready. "Companions" are objects
that are applied together with a database, and "steps" create objects before or after it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from seatrial.model.base import Json
from seatrial.model.gate import Health

MatchLabels = Mapping[str, str | None]
"""Labels that an object must all have in order to match. None matches any value."""
DeletesClaims = Callable[[Json, Sequence[Json]], str | None]
"""Given a manifest and its companions, says why its claims are deleted with it, or returns None."""
NAME_PREFIX = ""
"""The key of a pseudo-label, whose value is a claim's name without the trailing ordinal."""

UnknownLabels = Mapping[str, str]
"""Labels that pods may have, but whose values differ between pods or cannot be predicted.

Each key maps to a regular expression for the possible values.
"""
ANY = ".*"

PER_POD_CLAIM = "made-for-each-pod"
"""The claim name that a pod's volume uses to refer to one of `Replicas.claims`."""


@dataclass(frozen=True)
class Reading:
    """The result of judging an object's health."""

    health: Health
    """Ready, Progressing or Failed."""
    message: str
    updating: bool | None = None
    """Whether it is unready because of an update. None if the object does not say."""
    quote: str = ""
    """The message of the object's controller. It is separate because it must be redacted."""
    retried: bool = False
    """Whether the only problem is an error that the operator's next reconcile may clear."""
    stopped: bool = False
    """Whether someone has shut the database down on purpose."""
    paused: bool = False
    """Whether someone has told the database's operator not to reconcile it."""


@dataclass(frozen=True)
class Rollout:
    """How a database's operator applies an edit: it replaces the pods, one after another.

    It does so when their resources or scheduling rules change, or when `triggers` does.
    """

    triggers: object = None
    """Other values of the manifest whose change always replaces the pods, such as the image."""
    spare: int = 0
    """How many extra pods the operator adds before it removes the first old one, like maxSurge."""
    by_placement: bool = True
    """False if only some scheduling changes replace the pods. Those are then in `triggers`."""


@dataclass(frozen=True)
class Replicas:
    """A group of identical pods that an object will have."""

    name: str
    count: int
    pod: Json
    """The manifest of one pod, without a name. Its labels must identify the real pods."""
    claims: Sequence[Json] = ()
    """The spec of each PersistentVolumeClaim that is created for every pod."""
    other_labels: Mapping[str, str] = field(default_factory=dict)
    """Further labels that all the pods have, and that affinity rules may select."""
    unknown_labels: UnknownLabels = field(default_factory=dict)
    omitted: Sequence[str] = ()
    """The manifest's fields that affect scheduling, but that `pod` does not reproduce."""
    job_labels: MatchLabels = field(default_factory=dict)
    """The labels of the pods of any Jobs that prepare these pods' volumes."""
    rollout: Rollout | None = None
    """None if an edit does not replace the pods, or if the object's status shows the rollout."""


@dataclass(frozen=True)
class Profile:
    """The functions that describe one kind. Only `health` is required."""

    health: Callable[[Json], Reading]
    """Judges a live object by its status."""
    pods: Callable[[Json, Sequence[Json]], list[Replicas]] | None = None
    """Predicts the pods from the object and its companions, with or without API defaults."""
    database: bool = False
    """Whether `health` and `pods` are complete enough to use the kind as the gated database."""
    has_operator: bool = False
    """Whether a vendor's operator creates the pods.

    If so, `pods` returns only their shapes, without images or volumes. And the database is not
    ready until its pods are, whatever its status says.
    """
    claims: Callable[[Json], list[MatchLabels]] | None = None
    """Given the manifest, returns the label sets that identify its PersistentVolumeClaims."""
    deletes_claims: DeletesClaims = lambda _, __: None
    confirmed_by: Callable[[Json, Json], Reading] | None = None
    """Replaces `health` for a step's object whose outcome only the database's status shows.

    It is given the object and the database.
    """
    may_delete_itself: Callable[[Json], bool] = lambda _: False
    """Whether a step's object may be deleted automatically, so that its absence proves nothing."""
    health_when_gone: Callable[[Json], Reading] | None = None
    """Replaces `health` for a step's object that deletes itself. It is given the final state."""
    runs_once: bool | Callable[[Json], bool] | None = None
    """Whether a step's object is a one-off task, as opposed to lasting configuration.

    With None, `catalog.runs_once` decides by the name of the kind.
    """
    objects: Callable[[Json], Mapping[str, int]] = lambda _: {}
    """Counts the objects other than pods and claims that the operator always creates and deletes.

    The keys are a quota's, without `count/`: `services`, `jobs.batch`, `services.loadbalancers`.
    """
    children: Callable[[Json], list[Json]] = lambda _: []
    """Names the objects that the operator creates and a new database needs, such as its first user.

    Each is given as a manifest with only apiVersion, kind and name.
    """
    restore_job: Callable[[Json], str | None] = lambda _: None
    """Names the Job that restores data into a new database, if the operator ignores its failure."""


def exists(_: Json) -> Reading:
    """The health check for an object that is ready as soon as it exists."""
    return Reading(Health.READY, "it exists")
