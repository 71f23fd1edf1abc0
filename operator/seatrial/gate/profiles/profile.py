"""What a profile tells about a kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from seatrial.model.base import Json
from seatrial.model.gate import Health

ClaimMarks = Mapping[str, str | None]
"""Labels that tell a database's claim if it has them all. None stands for any value."""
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
    claims: Callable[[Json], list[ClaimMarks]] | None = None
    """Given its manifest, what tells its PersistentVolumeClaims from others."""
    deletes_claims: DeletesClaims = lambda _, __: None
    confirmed_by: Callable[[Json, Json], Reading] | None = None
    """For a step's object that only the database's status tells of. Given both, it outranks
    `health`."""
    may_go: Callable[[Json], bool] = lambda _: False
    """Whether a step's object may be removed unasked, so that its absence proves nothing."""
    health_when_gone: Callable[[Json], Reading] | None = None
    """For a step's object that removes itself: given its state as it was seen to go."""


def exists(_: Json) -> Reading:
    return Reading(Health.READY, "it exists")
