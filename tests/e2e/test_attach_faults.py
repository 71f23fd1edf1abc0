"""The measurement runs in the test's process, with a client that the test makes misbehave."""

import asyncio
import itertools
import json
from contextlib import asynccontextmanager

import pytest

from seatrial.attach.measuring import timeouts
from seatrial.attach.trial import ATTACH
from seatrial.kube.client import Client
from seatrial.kube.errors import Expired, Throttled, Unavailable
from seatrial.kube.objects import is_deleting, is_ready
from seatrial.kube.resources import PODS, VOLUME_ATTACHMENTS
from seatrial.kube.transport import Transport
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.run import Run
from seatrial_lab.images.base import OPERATOR_IMAGE
from tests.support.attach import Storage
from tests.support.proxy import relayed_client

pytestmark = [pytest.mark.real_nodes, pytest.mark.slow]


@pytest.fixture
def storage(cluster, namespace):
    return Storage(cluster, namespace)


async def judged(cluster, probe, meanwhile=None):
    """The probe must be suspended, so that the lab's operator leaves it alone."""
    async with relayed_client(cluster.lab) as (client, relay):
        context = ReconcileContext(
            Cluster(client, OPERATOR_NAMESPACE, OPERATOR_IMAGE), ATTACH.model, probe
        )
        run = Run(context)
        facts = await ATTACH.prepare(run)
        measuring = asyncio.create_task(ATTACH.measure(run, facts))
        while context.status.progress is None:
            assert not (await asyncio.wait([measuring], timeout=0.05))[0], measuring.result()
        if meanwhile:
            await meanwhile(relay)
        await measuring
        await run.owner.delete_dependents(ATTACH.creates)
        return ATTACH.judge(run.spec, facts)


def cutting(cut_when, mend_when):
    async def meanwhile(relay):
        await asyncio.to_thread(cut_when)
        relay.cut()
        await asyncio.to_thread(mend_when)
        relay.down = False

    return meanwhile


def hang_once(monkeypatch, resource, when, seconds, then=None):
    """A watch delivers nothing from the first object for which `when` holds, for that long.

    Then it raises `then`, or goes on as if nothing had happened. Returns what it hung at.
    """
    watch, hung = Client.watch, []

    async def hanging(lines):
        async for line in lines:
            event = json.loads(line)
            if not hung and event["type"] != "BOOKMARK" and when(event["object"]):
                hung.append(event["object"])
                await asyncio.sleep(seconds)
                if then:
                    raise then
            yield line

    @asynccontextmanager
    async def faulty(self, query, *arguments):
        async with watch(self, query, *arguments) as lines:
            yield hanging(lines) if query.resource == resource else lines

    monkeypatch.setattr(Client, "watch", faulty)
    return hung


def is_first_timed(pod):
    return pod["metadata"]["name"].endswith("start-1")


async def test_a_start_that_a_cut_has_spoilt_is_taken_again(cluster, storage):
    probe = storage.probe(storage.storage_class(attachDelay="2s"), suspend=True)

    def first_timed_pod(condition):
        return lambda: cluster.await_object_of(
            probe, "Pod", lambda pod: is_first_timed(pod) and condition(pod)
        )

    scheduled = first_timed_pod(lambda pod: pod["status"].get("startTime"))
    judgement = await judged(cluster, probe, cutting(scheduled, first_timed_pod(is_ready)))

    (start,) = judgement.results.iterations
    assert (judgement.phase, judgement.results.retaken > 0) == ("Passed", True)
    assert not start.pod.endswith("start-1")
    assert 1900 < start.phases_ms["attach"] < 3000


async def test_a_watch_that_hangs_and_recovers_adds_nothing_to_a_start(
    cluster, storage, monkeypatch
):
    hung = hang_once(monkeypatch, PODS, lambda it: is_first_timed(it) and is_ready(it), 5)

    judgement = await judged(cluster, storage.probe("lab", suspend=True))

    (start,) = judgement.results.iterations
    assert (judgement.phase, len(hung)) == ("Passed", 1)
    assert not start.pod.endswith("start-1")


@pytest.mark.parametrize("when", [is_deleting, bool], ids=["from the detach", "from the attach"])
async def test_a_detach_behind_a_silent_watch_is_taken_again(cluster, storage, monkeypatch, when):
    monkeypatch.setattr(timeouts, "_NODE_GRACE_SECONDS", 0)  # which would outlast the silence
    hung = hang_once(monkeypatch, VOLUME_ATTACHMENTS, when, 16, Unavailable("no answer"))
    quick = {"sampleTimeout": "12s", "thresholds": {"podReadyP95": "12s"}}

    judgement = await judged(cluster, storage.probe("lab", suspend=True, **quick))

    assert (judgement.phase, len(hung)) == ("Passed", 1)
    assert judgement.results.retaken
    assert judgement.results.detach.max_ms < 12_000


async def test_a_failover_that_began_late_and_so_looks_quick_is_taken_again(
    cluster, storage, monkeypatch
):
    """Its pod's creation is throttled while the detach goes on, and then its reply is lost."""
    send, tries = Transport.open, itertools.count(1)

    @asynccontextmanager
    async def faulty(self, method, path, params, body, *rest):
        is_ours = method == "POST" and body["kind"] == "Pod" and is_first_timed(body)
        attempt = next(tries) if is_ours else None
        if attempt == 1:
            raise Throttled("too many requests", retry_after=4)
        async with send(self, method, path, params, body, *rest) as response:
            if attempt == 2:
                raise Unavailable("the reply was lost")
            yield response

    monkeypatch.setattr(Transport, "open", faulty)
    storage_class = storage.storage_class(binding="Immediate", detachDelay="2s")

    judgement = await judged(
        cluster, storage.probe(storage_class, placement="Failover", suspend=True)
    )

    (start,) = judgement.results.iterations
    assert (judgement.phase, next(tries)) == ("Passed", 4)
    assert not start.pod.endswith("start-1")
    assert start.phases_ms["detachWait"] > 1000


async def test_an_observed_start_that_a_cut_has_spoilt_gives_no_figure_and_no_pass(
    cluster, storage
):
    storage.claim("data", storage.storage_class(attachDelay="2s"))
    probe = storage.probe(None, observe={"window": "5s"}, suspend=True)

    def scheduled():
        cluster.api.wait(storage.workload("db", "data"), lambda it: it["status"].get("startTime"))

    def ready():
        cluster.api.wait(cluster.created[-1], is_ready)

    judgement = await judged(cluster, probe, cutting(scheduled, ready))

    assert (judgement.results.pod_ready, judgement.results.discarded) == (None, 1)
    assert judgement.phase == "Inconclusive"
    assert "1 of 1 start could not be timed" in judgement.unmeasured[0].message


@pytest.mark.parametrize(
    ("ending", "codes"),
    [
        (Unavailable("no answer"), ["ThresholdNotChecked"]),
        (Expired("too old"), ["StartsMissed", "ThresholdNotChecked"]),
    ],
    ids=["resumes", "expires"],
)
async def test_a_window_that_ends_while_its_watch_is_silent_still_accounts_for_its_pods(
    cluster, storage, monkeypatch, ending, codes
):
    hang_once(monkeypatch, PODS, bool, 6, ending)
    storage.claim("data", "lab")
    probe = storage.probe(None, observe={"window": "2s"}, suspend=True)

    judgement = await judged(
        cluster, probe, lambda _: asyncio.to_thread(storage.workload, "db", "data")
    )

    assert (judgement.results.pod_ready, judgement.results.discarded) == (None, 1)
    assert [each.code for each in judgement.unmeasured] == codes
