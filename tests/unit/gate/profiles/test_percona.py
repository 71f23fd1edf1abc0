"""What the recorded cases in ../observed do not show."""

import pytest

from seatrial.gate.capacity.demand import rollout_digest
from seatrial.gate.capacity.pools import pool_of
from seatrial.gate.profiles.catalog import profile_of, replicas_of
from seatrial.gate.profiles.fields import listed
from seatrial.gate.profiles.placement import HOSTNAME, REQUIRED, ZONE
from tests.support.databases import database

XTRADB, MONGODB = "PerconaXtraDBCluster", "PerconaServerMongoDB"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
CLAIMS = [{"spec": {"resources": {"requests": {"storage": "1Gi"}}}}]
PITR = {"backup": {"image": "backup:1", "pitr": {"enabled": True}}}
SEARCH = {"search": {"enabled": True}}


def pools(kind, spec):
    return {each.name: pool_of(each) for each in replicas_of(database(kind, spec=spec))}


def reading(kind, **changes):
    obj = database(kind, **changes)
    return profile_of(obj).health(obj)


def routers(**fields):
    return {"sharding": {"mongos": fields}}


def searching(key):
    return {"search": {"enabled": True, "affinity": {"antiAffinityTopologyKey": key}}}


@pytest.mark.parametrize(
    ("kind", "spec", "is_stopped"),
    [
        (XTRADB, {"pause": True}, True),
        (XTRADB, {"pause": False}, False),
        (XTRADB, {"pxc": {"size": 0}}, True),
        (XTRADB, {"haproxy": {"size": 0}}, False),
        (MONGODB, {"pause": True}, True),
        (MONGODB, {"replsets": [{"size": 0}, {"size": 0}]}, True),
        (MONGODB, {"replsets": [{"size": 0}, {"size": 3}]}, False),
    ],
)
def test_a_pause_or_no_servers_is_a_stop(kind, spec, is_stopped):
    assert reading(kind, spec=spec).stopped is is_stopped


@pytest.mark.parametrize("kind", [XTRADB, MONGODB])
def test_an_edit_that_the_operator_refuses_has_its_words(kind):
    status = {"state": "error", "message": "size must be odd", "observedGeneration": 2}

    found = reading(kind, metadata={"generation": 3}, status=status)

    assert (found.retried, found.quote) == (True, "error (size must be odd)")


@pytest.mark.parametrize(
    ("kind", "before", "edit", "replaced"),
    [
        (XTRADB, {}, {"pxc": {"image": "pxc:2"}}, ["pxc"]),
        (XTRADB, {}, {"pxc": {"priorityClassName": "high"}}, ["pxc"]),
        (XTRADB, {}, {"haproxy": {"configuration": "maxconn 9"}}, ["haproxy"]),
        (XTRADB, {}, {"pxc": {"size": 5, "configuration": ""}}, []),
        (XTRADB, {"updateStrategy": "OnDelete"}, {"pxc": {"image": "pxc:2"}}, []),
        (XTRADB, PITR, {"backup": PITR["backup"] | {"image": "backup:2"}}, ["pitr"]),
        (MONGODB, {}, {"image": "2"}, ["rs0", "rs0-arbiter", "rs0-nonvoting", "cfg", "mongos"]),
        (MONGODB, {}, routers(size=3), []),
        (MONGODB, {"updateStrategy": "OnDelete"}, {"image": "2"}, []),
        (
            MONGODB,
            {"updateStrategy": "OnDelete", **SEARCH},
            {"search": {"enabled": True, "image": "2"}},
            ["rs0-search"],
        ),
    ],
)
def test_which_pools_an_edit_replaces(kind, before, edit, replaced):
    old, new = pools(kind, before), pools(kind, before | edit)

    assert [it for it in old if rollout_digest(old[it]) != rollout_digest(new[it])] == replaced


def test_only_the_binlog_collector_needs_capacity_for_a_spare_pod():
    spares = {name: each.rollout.spare for name, each in pools(XTRADB, PITR).items()}

    assert spares == {"pxc": 0, "haproxy": 0, "pitr": 1}


@pytest.mark.parametrize(
    ("kind", "spec", "pool", "topologies"),
    [
        (XTRADB, {"pxc": {"affinity": {"antiAffinityTopologyKey": OLD_ZONE}}}, "pxc", [OLD_ZONE]),
        (MONGODB, routers(affinity={"antiAffinityTopologyKey": OLD_ZONE}), "mongos", [HOSTNAME]),
        (MONGODB, SEARCH, "rs0-search", []),
        (MONGODB, searching(ZONE), "rs0-search", [ZONE]),
        (MONGODB, searching("rack"), "rs0-search", ["rack"]),
    ],
)
def test_which_topology_keys_are_heeded(kind, spec, pool, topologies):
    rules = listed(pools(kind, spec)[pool].placement, f"affinity.podAntiAffinity.{REQUIRED}")

    assert [each["topologyKey"] for each in rules] == topologies


def test_every_mongodb_pool_has_the_clusters_scheduler():
    found = pools(MONGODB, {"schedulerName": "packer", **SEARCH}).values()

    assert {each.placement.get("schedulerName") for each in found} == {"packer"}


def test_a_replica_set_may_size_its_own_search_nodes():
    replica_sets = [{"name": "a", "size": 3}, {"name": "b", "size": 3, "search": {"size": 2}}]

    found = pools(MONGODB, {"replsets": replica_sets, **SEARCH})

    assert (found["a-search"].count, found["b-search"].count) == (1, 2)


def test_the_config_servers_have_no_further_members():
    members = {each: {"enabled": True, "size": 1} for each in ("arbiter", "nonvoting", "hidden")}

    found = pools(MONGODB, {"sharding": {"configsvrReplSet": members}})

    assert [name for name in found if name.startswith("cfg")] == ["cfg"]


def test_each_haproxy_has_its_sidecars_claims_but_routers_share_theirs():
    data = {"persistentVolumeClaim": CLAIMS[0]["spec"]}
    proxy = pools(XTRADB, {"haproxy": {"sidecarPVCs": CLAIMS, "volumeSpec": data}})["haproxy"]

    assert len(proxy.volumes) == 1
    assert not pools(MONGODB, routers(sidecarPVCs=CLAIMS))["mongos"].volumes


@pytest.mark.parametrize(
    ("kind", "spec", "services", "balancers"),
    [
        (XTRADB, {}, 4, 0),
        (XTRADB, {"haproxy": {"exposePrimary": {"type": "LoadBalancer"}}}, 4, 1),
        (XTRADB, {"haproxy": {"exposeReplicas": {"type": "LoadBalancer"}}}, 3, 0),
        (XTRADB, {"pxc": {"expose": {"enabled": True, "type": "LoadBalancer"}}}, 7, 3),
        (MONGODB, {}, 3, 0),
        (MONGODB, routers(expose={"exposeType": "LoadBalancer"}), 3, 1),
        (MONGODB, routers(expose={"type": "LoadBalancer", "servicePerPod": True}), 4, 2),
    ],
)
def test_services_follow_what_is_exposed(kind, spec, services, balancers):
    obj = database(kind, spec=spec)

    found = profile_of(obj).objects(obj)

    assert (found["services"], found["services.loadbalancers"]) == (services, balancers)
