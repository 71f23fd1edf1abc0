"""An index of objects by keys that a function gives, so that a lookup needs no scan."""

from collections.abc import Callable, Collection, Hashable, Iterable

from seatrial.kube.objects import uid_of
from seatrial.model.base import Json

KeysOf = Callable[[Json], Iterable[Hashable]]


class Index:
    def __init__(self, keys_of: KeysOf, objects: Iterable[Json]) -> None:
        self._keys_of = keys_of
        self._by_key: dict[Hashable, dict[str, Json]] = {}
        for each in objects:
            self.add(each)

    def __getitem__(self, key: Hashable) -> Collection[Json]:
        return self._by_key.get(key, {}).values()

    def add(self, obj: Json) -> None:
        for key in self._keys_of(obj):
            self._by_key.setdefault(key, {})[uid_of(obj)] = obj

    def remove(self, obj: Json) -> None:
        for key in self._keys_of(obj):
            del self._by_key[key][uid_of(obj)]
            if not self._by_key[key]:
                del self._by_key[key]
