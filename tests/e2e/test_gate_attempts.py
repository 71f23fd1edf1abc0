"""A step's one chance, among lost requests, lost replies and crashes.

The stage runs in the test's process against the real API server. Its gate is a stand-in, whose
status is kept in memory, so that the lab's operator leaves it alone.
"""

import uuid
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.gate.context import Failed, Gate
from seatrial.gate.stages.steps import provision
from seatrial.gate.watcher import Interrupted
from seatrial.kube.client import Client, connect
from seatrial.kube.errors import Unavailable
from seatrial.kube.login import load_login
from seatrial.kube.mirror import Mirror
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.subject import Subject
from tests.support.gates import config_step, install_widgets, job_step, manifest, podless_gate

DONE = "'done' in data"
CREATE = Client.create_at_most_once


class Killed(BaseException):
    pass


class Bench:
    def __init__(self, cluster, client, namespace, monkeypatch):
        self.api, self.client, self.monkeypatch = cluster.api, client, monkeypatch
        self.body = podless_gate(namespace)
        self.body["metadata"] |= {"uid": str(uuid.uuid4()), "generation": 1, "resourceVersion": "1"}
        self.body["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
        self.created = Counter()

    def upon_creation(self, *, lands, then=None, raises=None):
        """What becomes of the first request. `then` plays the object's controller."""
        first = iter([True])

        async def create(*arguments):
            is_first, obj = next(first, False), None
            if lands or not is_first:
                obj = await CREATE(*arguments)
                self.created[obj["metadata"]["name"]] += 1
                if then:
                    then(obj)
            if is_first and raises:
                raise raises
            return obj

        self.monkeypatch.setattr(Client, "create_at_most_once", create)

    def finish(self, obj):
        self.api.patch(obj, {"data": {"done": ""}})

    def finish_and_go(self, obj):
        self.finish(obj)
        self.api.delete(obj)

    async def run(self, step, prepare=lambda _: None):
        """One life of the operator, from the status that the last one stored."""
        self.body["spec"]["provision"] = [step]
        cluster = Cluster(self.client, "seatrial-system", "image")
        subject = Subject(cluster, GATED_DATABASE_CLUSTER, deepcopy(self.body))
        store = AsyncMock(side_effect=lambda: self.body.update(status=subject.status.to_json()))
        subject.publish = Mock(now=store)
        prepare(subject)
        with suppress(Killed, Failed):
            await provision(Gate(subject))
        return [each.state for each in subject.status.steps]


@pytest.fixture
async def bench(cluster, namespace, monkeypatch):
    async with connect(await load_login(cluster.lab.kubeconfig)) as client:
        yield Bench(cluster, client, namespace, monkeypatch)


@pytest.mark.parametrize(
    ("fault", "lands", "then", "state"),
    [
        (Unavailable("500"), False, "finish", "Succeeded"),
        (Unavailable("no answer"), True, "finish", "Succeeded"),
        (Unavailable("no answer"), True, "finish_and_go", "Succeeded"),
        (Killed(), False, "finish", "Succeeded"),
        (Killed(), True, "finish", "Succeeded"),
        (Killed(), True, "finish_and_go", "Succeeded"),
        (Killed(), True, None, "Unknown"),
    ],
    ids=lambda each: type(each).__name__ if isinstance(each, BaseException) else None,
)
async def test_it_finds_out_what_became_of_a_creation(bench, fault, lands, then, state):
    step = config_step("restore", readyWhen=DONE)
    bench.upon_creation(
        lands=lands, then=getattr(bench, then) if then else bench.api.delete, raises=fault
    )

    states = await bench.run(step)
    if isinstance(fault, Killed):
        assert states == ["Running"]
        states = await bench.run(step)

    assert (states, bench.created) == ([state], {"restore": 1})


def job(**spec):
    step = job_step("restore", "true", readyWhen="true")
    step["resource"]["spec"] |= spec
    return step


@pytest.mark.parametrize(
    ("step", "runs"),
    [
        (config_step("restore"), True),
        (config_step("restore", readyWhen=DONE), False),
        (job(), True),
        (job(ttlSecondsAfterFinished=0), False),
    ],
    ids=["has only to exist", "has a controller", "a Job that stays", "a Job with a ttl"],
)
async def test_with_no_history_only_what_would_have_stayed_is_created(bench, step, runs):
    bench.upon_creation(lands=False, raises=Killed())
    await bench.run(step)
    del bench.body["status"]["steps"][0]["watchFrom"]

    states = await bench.run(step)

    assert (states, bench.created["restore"]) == ((["Succeeded"], 1) if runs else (["Unknown"], 0))


@pytest.mark.slow
async def test_a_history_that_the_server_has_forgotten_proves_nothing(bench, cluster, namespace):
    install_widgets(cluster, namespace)
    widget = manifest(f"{namespace}.test/v1", "Widget", "restore")
    step = {"name": "restore", "resource": widget}
    bench.upon_creation(lands=False, raises=Killed())
    await bench.run(step)
    bench.body["status"]["steps"][0]["watchFrom"] = "1"

    assert (await bench.run(step), bench.created) == (["Unknown"], {})


@pytest.mark.slow
async def test_an_object_that_comes_and_goes_unseen_by_its_watch_is_found(bench, monkeypatch):
    monkeypatch.setattr(Mirror, "_receive", Mock())
    bench.upon_creation(lands=True, then=bench.finish_and_go)

    assert await bench.run(config_step("restore", readyWhen=DONE)) == ["Succeeded"]


async def test_a_step_is_not_begun_from_a_spec_that_has_been_edited(bench):
    bench.upon_creation(lands=True)

    with pytest.raises(Interrupted):
        await bench.run(config_step("restore"), lambda subject: subject.changed.set())

    assert (bench.created, "status" in bench.body) == ({}, False)
