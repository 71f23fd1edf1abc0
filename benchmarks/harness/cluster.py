"""Creating many objects, and waiting for many."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from seatrial.kube.client import Client, connect
from seatrial.kube.login import Login
from seatrial.kube.objects import condition_of, dig, name_of
from seatrial.model.base import Json
from seatrial.runtime.tasks import gather_limited
from seatrial_lab.api import Api
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab
from seatrial_lab.waiting import wait_for


@asynccontextmanager
async def administrator(lab: Lab) -> AsyncIterator[Client]:
    """An administrator's asynchronous client, which is several times as fast as `lab.api()`."""
    async with connect(Login(lab.kubeconfig, None)) as client:
        yield client


async def create(client: Client, obj: Json) -> Json:
    resource = await client.kinds.find(obj["apiVersion"], obj["kind"])
    return await client.create(resource, obj["metadata"].get("namespace"), obj)


def create_all(lab: Lab, objects: Iterable[Json]) -> None:
    async def work() -> None:
        async with administrator(lab) as client:

            async def create_and_forget(obj: Json) -> None:
                await create(client, obj)

            await gather_limited(create_and_forget, objects, at_once=16)

    asyncio.run(work())


def await_all(
    api: Api, objects: Iterable[Json], condition: Callable[[Json], object], seconds: float = 600
) -> None:
    """Wait until `condition` has held for each object. `seconds` applies to each kind."""
    waiting: dict[str, set[str]] = {}
    for obj in objects:
        waiting.setdefault(obj["kind"], set()).add(name_of(obj))
    for kind, names in waiting.items():
        for change, latest in api.watch(kind, seconds=seconds):
            if change != "DELETED" and condition(latest):
                names.discard(name_of(latest))
            if not names:
                break
        else:
            raise LabError(f"gave up waiting for {len(names)} of {kind}, such as {min(names)}")


def delete_all(api: Api, objects: Iterable[Json]) -> None:
    """Delete the objects, and wait until they are gone."""
    remaining = list(objects)
    for obj in remaining:
        api.delete(obj, gracePeriodSeconds=0)

    def are_gone() -> bool:
        while remaining:
            last = remaining[-1]
            if api.get(last["kind"], name_of(last), last["metadata"].get("namespace")):
                return False
            remaining.pop()
        return True

    wait_for("deleted objects to go", are_gone, 600)


def is_finished(resource: Json) -> bool:
    return condition_of(resource, "Finished").get("status") == "True"


def says(words: str) -> Callable[[Json], bool]:
    return lambda resource: words in (dig(resource, "status", "summary") or "")
