"""The names and models of one custom resource kind, from which its CRD is generated."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from seatrial.model.base import GROUP, Model, Rule
from seatrial.model.status import Status

SpecT = TypeVar("SpecT", bound=Model)
StatusT = TypeVar("StatusT", bound=Status, covariant=True)


@dataclass(frozen=True)
class Kind(Generic[SpecT, StatusT]):
    name: str
    short_name: str
    description: str
    spec: type[SpecT]
    status: type[StatusT]
    namespaced: bool = True
    rules: tuple[Rule, ...] = ()
    """CEL rules for the whole resource, which can read the status as well as the spec."""

    @property
    def singular(self) -> str:
        return self.name.lower()

    @property
    def plural(self) -> str:
        return f"{self.singular}s"

    @property
    def crd_name(self) -> str:
        return f"{self.plural}.{GROUP}"
