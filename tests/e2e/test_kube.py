"""The client, informers, ownership and the Lease, in this process, against the real API server."""

import asyncio
import gc
import time
import weakref

import pytest

from seatrial.kube import client as client_module
from seatrial.kube import informer as informer_module
from seatrial.kube.client import Query
from seatrial.kube.errors import AlreadyExists, Denied, Unavailable, UnknownKind
from seatrial.kube.informer import until, within
from seatrial.kube.objects import name_of
from seatrial.kube.resources import Resource
from seatrial.kube.watches import Watches
from seatrial.runtime import lease as lease_module
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.lease import Lease
from seatrial.runtime.owner import Owner
from seatrial.runtime.tasks import background
from seatrial_lab.api import named
from seatrial_lab.waiting import wait_for
from tests.support.proxy import relayed_client

MAPS = Resource("v1", "ConfigMap", "configmaps")


def config_map(name, namespace):
    obj = named("ConfigMap", name, namespace)
    obj["metadata"]["labels"] = {"test": "yes"}
    return obj


def maps_in(namespace):
    return Query(MAPS, namespace, labels="test")


def owner_in(cluster, namespace, client):
    body = cluster.api.create(named("ServiceAccount", "owner", namespace))
    return Owner(Cluster(client, namespace, "image"), body, "test")


@pytest.fixture
def gadgets(cluster, namespace):
    """A new kind, whose watch cache therefore knows nothing of early resource versions."""
    group, kind = f"{namespace}.example.com", namespace.title().replace("-", "")
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"kind": kind, "plural": "gadgets"},
        "versions": [version],
    }
    cluster.create({**named("CustomResourceDefinition", f"gadgets.{group}"), "spec": spec})
    wait_for(
        "the kind", lambda: kind in cluster.lab.run("kubectl", "api-resources", check=False).stdout
    )
    return Resource(f"{group}/v1", kind, "gadgets", namespaced=False)


@pytest.mark.parametrize("expired", [False, True], ids=["resumed", "listed again"])
async def test_a_broken_watch_misses_nothing_and_records_the_gap(cluster, gadgets, expired):
    for name in ("kept", "deleted", "replaced"):
        cluster.api.create(named(gadgets.kind, name))
    changes = []
    async with (
        relayed_client(cluster.lab) as (client, relay),
        Watches().open(client, Query(gadgets)) as informer,
    ):
        before = time.monotonic()
        assert informer.unbroken_since(before)
        with informer.subscribed(
            lambda change: changes.append((change.type, name_of(change.object)))
        ):
            relay.cut()
            await relay.refused.wait()
            for name in ("deleted", "replaced"):
                cluster.api.delete(named(gadgets.kind, name))
            cluster.api.create(named(gadgets.kind, "replaced"))
            if expired:
                informer._version = "1"  # to which the server answers 410 Gone
            relay.down = False
            await until(lambda: len(changes) >= 3 and informer.live, informer)

        assert changes == [("DELETED", "deleted"), ("DELETED", "replaced"), ("ADDED", "replaced")]
        assert sorted(map(name_of, informer)) == ["kept", "replaced"]
        assert not informer.unbroken_since(before)


async def test_a_slow_renewal_spoils_only_the_stamps_that_follow_it_closely(
    cluster, namespace, monkeypatch
):
    monkeypatch.setattr(informer_module, "_WATCH_SECONDS", (1, 1))
    monkeypatch.setattr(informer_module, "_SEAMLESS_SECONDS", 0)
    async with (
        relayed_client(cluster.lab) as (client, _),
        Watches().open(client, maps_in(namespace)) as informer,
    ):
        before = time.monotonic()

        await until(lambda: informer.delayed([time.monotonic()]), informer)

        assert informer.unbroken_since(before)
        assert not informer.delayed([before])


async def test_a_watch_is_shared_only_among_those_with_the_same_rights(cluster, namespace):
    watches, query = Watches(), maps_in(namespace)
    async with (
        relayed_client(cluster.lab) as (client, _),
        watches.open(client, query) as first,
        watches.open(client, query) as second,
    ):
        assert first is second
        with pytest.raises(Denied):
            async with watches.open(client.acting_as(namespace, "default"), query):
                pass


async def test_a_closed_informer_is_freed_without_the_garbage_collector(cluster, namespace):
    async with relayed_client(cluster.lab) as (client, _):
        gc.disable()
        try:
            async with Watches().open(client, maps_in(namespace)) as informer:
                freed = asyncio.Event()
                weakref.finalize(informer, freed.set)
                del informer
            async with asyncio.timeout(10):
                await freed.wait()
        finally:
            gc.enable()

    assert freed.is_set()


async def test_lists_are_read_in_pages(cluster, namespace, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE_SIZE", 2)
    for name in "abcde":
        cluster.api.create(config_map(name, namespace))
    async with relayed_client(cluster.lab) as (client, _):
        items, _ = await client.list_all(maps_in(namespace))
    assert list(map(name_of, items)) == list("abcde")


async def test_discovery(cluster):
    async with relayed_client(cluster.lab) as (client, _):
        assert await client.kinds.find("v1", "ConfigMap") == MAPS
        with pytest.raises(UnknownKind, match="no kind Cluster in nowhere"):
            await client.kinds.find("nowhere.example/v1", "Cluster")


async def test_a_create_whose_reply_is_lost_succeeds_once(cluster, namespace):
    async with relayed_client(cluster.lab) as (client, relay):
        owner = owner_in(cluster, namespace, client)
        await client.server_version()  # so that the next reply is not the TLS handshake's
        relay.drop_next_reply = True

        created = await owner.create(MAPS, config_map("ours", namespace))

    assert not relay.drop_next_reply
    assert [
        each["metadata"]["uid"]
        for each in cluster.api.items("ConfigMap", namespace, labelSelector="test")
    ] == [created["metadata"]["uid"]]


async def test_a_create_that_must_not_be_repeated_is_not(cluster, namespace):
    body = {**config_map("ours", namespace), "apiVersion": "v1"}
    async with relayed_client(cluster.lab) as (client, relay):
        await client.server_version()
        relay.drop_next_reply = True

        with pytest.raises(Unavailable):
            await client.create_at_most_once(MAPS, namespace, body)

    assert cluster.api.get("ConfigMap", "ours", namespace)


async def test_nothing_foreign_is_taken_over_or_deleted(cluster, namespace):
    cluster.api.create(config_map("foreign", namespace))
    async with relayed_client(cluster.lab) as (client, _):
        owner = owner_in(cluster, namespace, client)
        with pytest.raises(AlreadyExists):
            await owner.create(MAPS, config_map("foreign", namespace))
        await owner.create(MAPS, config_map("dependent", namespace))
        await owner.create(MAPS, config_map("independent", namespace), dependent=False)
        earlier = await owner.create(MAPS, config_map("replaced", namespace))
        cluster.api.delete(earlier)
        cluster.api.create(config_map("replaced", namespace))

        await client.delete(MAPS, earlier)
        assert await owner.delete_dependents([MAPS]) == []

    left = cluster.api.items("ConfigMap", namespace, labelSelector="test")
    assert list(map(name_of, left)) == ["foreign", "independent", "replaced"]


async def test_a_sweep_watches_only_for_what_outlasts_its_deletion(cluster, namespace, monkeypatch):
    held = config_map("held", namespace)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    async with relayed_client(cluster.lab) as (client, _):
        owner = owner_in(cluster, namespace, client)
        watching, watch = asyncio.Event(), owner.watch_query
        monkeypatch.setattr(owner, "watch_query", lambda query: watching.set() or watch(query))
        await owner.create(MAPS, config_map("prompt", namespace))
        assert await owner.delete_dependents([MAPS]) == []
        assert not watching.is_set()

        monkeypatch.setattr(client_module, "_PAGE_SIZE", 1)
        await owner.create(MAPS, config_map("database", namespace), dependent=False)
        await owner.create(MAPS, held)  # on the second page
        async with background(owner.delete_dependents([MAPS])) as sweeping:
            async with asyncio.timeout(60):
                await watching.wait()
            assert not sweeping.done()
            cluster.api.patch(held, {"metadata": {"finalizers": None}})

            assert await sweeping == []
    left = cluster.api.items("ConfigMap", namespace, labelSelector="test")
    assert list(map(name_of, left)) == ["database"]


async def test_a_leader_that_is_cut_off_gives_up_before_its_standby_takes_over(
    cluster, namespace, monkeypatch
):
    monkeypatch.setattr(lease_module, "_PERIOD_SECONDS", 0.1)
    monkeypatch.setattr(lease_module, "_RENEW_DEADLINE_SECONDS", 2)
    monkeypatch.setattr(lease_module, "_DURATION_SECONDS", 3)
    async with (
        relayed_client(cluster.lab) as (one, relay),
        relayed_client(cluster.lab) as (other, _),
    ):
        leader, standby = Lease(one, namespace, "leader"), Lease(other, namespace, "standby")
        await leader.acquire()
        async with background(leader.keep()) as keeping, background(standby.acquire()) as taking:
            done, _ = await asyncio.wait([keeping, taking], timeout=4)
            assert not done, "a Lease that is renewed outlasts its duration"

            relay.cut()
            await taking
            assert keeping.done()

    lease = cluster.api.get("Lease", "seatrial", namespace)["spec"]
    assert (lease["holderIdentity"], lease["leaseTransitions"]) == ("standby", 1)


async def test_a_watch_is_current_as_of_a_moment_only_once_it_has_been_renewed(cluster, namespace):
    async with (
        relayed_client(cluster.lab) as (client, _),
        Watches().open(client, maps_in(namespace)) as informer,
    ):
        moment = time.monotonic()

        assert not informer.is_current_as_of(moment)
        while not informer.is_current_as_of(moment):
            await within(0.1, lambda: None, informer)

        assert time.monotonic() - moment < 60, "the server would have ended it later"
        assert informer.unbroken_since(moment)
