"""Finding a few objects among many, without a walk through them all."""

from collections.abc import Callable, Collection, Hashable, Iterable

from seatrial.kube.objects import uid_of
from seatrial.model.base import Json

KeysOf = Callable[[Json], Iterable[Hashable]]


class Index:
    def __init__(self, keys_of: KeysOf, objects: Iterable[Json]) -> None:
        self._keys_of = keys_of
        self._filed: dict[Hashable, dict[str, Json]] = {}
        for each in objects:
            self.add(each)

    def __getitem__(self, key: Hashable) -> Collection[Json]:
        return self._filed.get(key, {}).values()

    def add(self, obj: Json) -> None:
        for key in self._keys_of(obj):
            self._filed.setdefault(key, {})[uid_of(obj)] = obj

    def remove(self, obj: Json) -> None:
        for key in self._keys_of(obj):
            del self._filed[key][uid_of(obj)]
            if not self._filed[key]:
                del self._filed[key]
