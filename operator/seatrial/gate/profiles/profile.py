"""What a profile tells about a kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from seatrial.model.base import Json
from seatrial.model.gate import Health

Marks = Mapping[str, str | None]
"""Labels that tell an object if it has them all. None stands for any value."""
DeletesClaims = Callable[[Json, Sequence[Json]], str | None]
"""Given a manifest and its companions, why its claims are deleted with it. None if they stay."""
STEM = ""
"""Like the key of a label, but for a claim's name less its ordinal."""

UnknownLabels = Mapping[str, str]
"""Labels that pods may carry, but whose values differ among them or cannot be foreseen.

Each key has a regular expression for the values that are possible.
"""
ANY = ".*"

UNMADE = "made-for-each-pod"
"""Stands for the name of a claim in `Replicas.claims`, where a pod's volume needs one."""


@dataclass(frozen=True)
class Reading:
    health: Health
    """Ready, Progressing or Failed."""
    message: str
    updating: bool | None = None
    """Whether an update is why it is not ready. None if the object does not tell."""
    quote: str = ""
    """Its controller's own words. They may hold a value of the template, so they stand apart."""
    retried: bool = False
    """Whether it is not ready only by an error that its operator's next pass may clear."""
    stopped: bool = False
    """Whether someone has shut the database down on purpose."""
    paused: bool = False
    """Whether someone has told its operator to leave it alone."""


@dataclass(frozen=True)
class Rollout:
    """How an operator takes an edit to running pods: it replaces them, one after another.

    It does so when their size or their placement changes, and when one of the `triggers` does.
    """

    triggers: object = None
    """Further values of the manifest whose change surely replaces the pods, such as an image."""
    spare: int = 0
    """How many pods it adds before it removes the first."""
    by_placement: bool = True
    """False if some changes of placement leave pods as they are. `triggers` then has the others."""


@dataclass(frozen=True)
class Replicas:
    """Like pods that an object will have."""

    name: str
    count: int
    pod: Json
    """One of them, less its name. Its labels are those by which the real pods can be found."""
    claims: Sequence[Json] = ()
    """The spec of each PersistentVolumeClaim that is made for every one of them."""
    other_labels: Mapping[str, str] = field(default_factory=dict)
    """Further labels that they all carry. Placement rules may select them by these too."""
    unknown_labels: UnknownLabels = field(default_factory=dict)
    omitted: Sequence[str] = ()
    """The fields of the manifest that bear on where they can run, and that no placeholder has."""
    job_labels: Marks = field(default_factory=dict)
    """What tells the pods of the Jobs that prepare these pods' volumes, if there are such Jobs."""
    rollout: Rollout | None = None
    """None if an edit leaves running pods as they are, or the object's status tells of that."""


@dataclass(frozen=True)
class Profile:
    health: Callable[[Json], Reading]
    pods: Callable[[Json, Sequence[Json]], list[Replicas]] | None = None
    """Given the object and its companions, with or without the API server's defaults."""
    database: bool = False
    """Whether `health` and `pods` are enough to gate it as a database."""
    operated: bool = False
    """Whether a vendor's operator makes its pods. Then `pods` gives only sketches, with no images
    or volumes, and the database is not ready until those pods are, whatever its status says."""
    claims: Callable[[Json], list[Marks]] | None = None
    """Given its manifest, what tells its PersistentVolumeClaims from others."""
    deletes_claims: DeletesClaims = lambda _, __: None
    confirmed_by: Callable[[Json, Json], Reading] | None = None
    """For a step's object that only the database's status tells of. Given both, it outranks
    `health`."""
    may_go: Callable[[Json], bool] = lambda _: False
    """Whether a step's object may be removed unasked, so that its absence proves nothing."""
    health_when_gone: Callable[[Json], Reading] | None = None
    """For a step's object that removes itself: given its state as it was seen to go."""
    runs_once: bool | Callable[[Json], bool] | None = None
    """Whether a step's object is one piece of work, and not configuration that lasts. None leaves
    that to the name of its kind: see `catalog.runs_once`."""
    objects: Callable[[Json], Mapping[str, int]] = lambda _: {}
    """What its operator surely makes for it beside pods and claims, and deletes with it. Keys are
    as in a quota, less `count/`: `services`, `secrets`, `jobs.batch`, `services.loadbalancers`."""
    children: Callable[[Json], list[Json]] = lambda _: []
    """The apiVersion, kind and name of each object that its operator makes for a new database,
    and that must be ready before the database can be used, such as its first user."""
    restore_job: Callable[[Json], str | None] = lambda _: None
    """The name of a Job that fills a new database, if its operator overlooks that Job's failure."""


def exists(_: Json) -> Reading:
    return Reading(Health.READY, "it exists")
