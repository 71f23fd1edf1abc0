"""A view of a mirror that knows which of its changes could matter to the reader."""

from collections.abc import Iterator, Mapping, ValuesView

from seatrial.kube.mirror import Change, Mirror
from seatrial.kube.objects import name_of
from seatrial.model.base import Json


class Consulted(Mapping[str, Json]):
    """The objects by name, as they are now. Only what was asked for, there or not, is news."""

    def __init__(self) -> None:
        self.mirror: Mirror | None = None
        """Without one it is empty."""
        self.asked: set[str] = set()
        self._was_listed = False

    def __getitem__(self, name: str) -> Json:
        self.asked.add(name)
        if self.mirror is None or (found := self.mirror.get(name)) is None:
            raise KeyError(name)
        return found

    def __iter__(self) -> Iterator[str]:
        return map(name_of, self.values())

    def __len__(self) -> int:
        return len(self.values())

    def values(self) -> ValuesView[Json]:
        """Not by way of `asked`, where each reader would keep every name."""
        self._was_listed = True
        return dict(enumerate(self.mirror or ())).values()

    def is_news(self, change: Change) -> bool:
        return self._was_listed or name_of(change.object) in self.asked
