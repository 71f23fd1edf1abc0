"""What describes one of Seatrial's kinds."""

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
    """Those that need the status as well as the spec."""

    @property
    def singular(self) -> str:
        return self.name.lower()

    @property
    def plural(self) -> str:
        return f"{self.singular}s"

    @property
    def crd_name(self) -> str:
        return f"{self.plural}.{GROUP}"
