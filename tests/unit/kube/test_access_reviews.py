"""Resources that ask for the same right at the same time share one review."""

import asyncio
from dataclasses import dataclass, field

import pytest

from seatrial.kube.client import Client
from seatrial.kube.errors import Denied
from seatrial.kube.resources import PODS


@dataclass(frozen=True)
class Server:
    """A stand-in for the transport. Only the runner of `shop` has a right, which is to list."""

    user: str | None = None
    asked: list = field(default_factory=list)
    answering: asyncio.Event = field(default_factory=asyncio.Event)

    async def call(self, method, path, params, body):
        self.asked.append(verb := body["spec"]["resourceAttributes"]["verb"])
        await self.answering.wait()
        if ":ungranted:" in self.user:
            raise Denied("cannot impersonate")
        return {"status": {"allowed": ":shop:" in self.user and verb == "list"}}


@pytest.fixture
def server():
    return Server()


@pytest.fixture
def ask(server):
    client = Client(server, kinds=None)

    def ask(home, verb="list", namespace="shop"):
        return asyncio.create_task(client.acting_as(home, "runner").may(verb, PODS, namespace))

    return ask


async def test_only_the_same_question_of_the_same_account_is_shared(server, ask):
    server.answering.set()

    answers = await asyncio.gather(
        ask("shop"), ask("shop"), ask("other"), ask("shop", "delete"), ask("shop", namespace="x")
    )

    assert answers == [True, True, False, False, True]
    assert len(server.asked) == 4


async def test_no_answer_is_kept(server, ask):
    server.answering.set()

    assert [await ask("shop"), await ask("shop")] == [True, True]
    assert len(server.asked) == 2


async def test_the_review_outlives_the_resource_that_began_it(server, ask):
    first, second = ask("shop"), ask("shop")
    await asyncio.sleep(0)
    first.cancel()
    server.answering.set()

    assert await second
    assert len(server.asked) == 1


async def test_a_refusal_reaches_all_who_asked(server, ask):
    server.answering.set()

    answers = await asyncio.gather(ask("ungranted"), ask("ungranted"), return_exceptions=True)

    assert list(map(type, answers)) == [Denied, Denied]
    assert len(server.asked) == 1
