import pytest

from seatrial.gate.capacity.demand import rollout_digest
from seatrial.gate.capacity.pools import pool_of
from seatrial.gate.profiles.catalog import profile_of, replicas_of, runs_once
from seatrial.model.quantity import format_quantity
from tests.support.gates import manifest

DISK = {"metadata": {"name": "disk"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}
PERSISTENT = {"volumeMounts": {"default": "disk"}}
IN_PLACE = {"upgradeProcess": "InPlaceUpgrade"}


def disk(size):
    return {
        "volumeClaimTemplates": [{**DISK, "spec": {"resources": {"requests": {"storage": size}}}}]
    }


def cluster(server=None, **spec):
    """Four servers of the class under test, and six others."""
    servers = [{"name": "data", "size": 4, **(server or {})}, {"name": "query", "size": 6}]
    spec = {"image": "server:1", "volumeClaimTemplates": [DISK], "servers": servers, **spec}
    return manifest("couchbase.com/v2", "CouchbaseCluster", "db", spec=spec)


def data(server=None, **spec):
    return replicas_of(cluster(server, **spec))[0]


@pytest.mark.parametrize(
    ("server", "spec", "spare"),
    [
        ({}, {}, 1),
        ({}, {"rollingUpgrade": {"maxUpgradable": 3}}, 3),
        ({}, {"rollingUpgrade": {"maxUpgradable": 9}}, 4),
        ({}, {"rollingUpgrade": {"maxUpgradablePercent": "1%"}}, 1),
        ({}, {"rollingUpgrade": {"maxUpgradablePercent": "25%", "maxUpgradable": 3}}, 2),
        ({}, {"rollingUpgrade": {"maxUpgradable": 3}, "upgrade": {"upgradeOrder": []}}, 3),
        ({}, {"upgrade": {"rollingUpgrade": {"maxUpgradable": 2}}}, 2),
        ({}, {"upgradeStrategy": "ImmediateUpgrade"}, 4),
        ({}, {"upgrade": {"upgradeStrategy": "ImmediateUpgrade"}}, 4),
        (PERSISTENT, IN_PLACE, 0),
        (PERSISTENT, {"upgrade": IN_PLACE}, 0),
        (PERSISTENT, {**IN_PLACE, "upgrade": {}}, 1),  # the newer section outranks the old field
        ({}, IN_PLACE, 1),  # without a volume there is nothing to come back to
    ],
)
def test_an_edit_needs_spare_servers(server, spec, spare):
    assert data(server, **spec).rollout.spare == spare


@pytest.mark.parametrize(
    ("before", "after", "replaced"),
    [
        ({}, {"image": "server:2"}, True),
        ({}, {"server": {"env": [{"name": "A", "value": "1"}]}}, True),
        ({}, {"server": {"pod": {"spec": {"priorityClassName": "high"}}}}, True),
        ({}, {"logging": {"server": {"enabled": True}}}, True),
        ({"server": PERSISTENT}, disk("2Gi"), True),
        ({"server": PERSISTENT}, disk("1024Mi"), False),
        ({"server": PERSISTENT, "enableOnlineVolumeExpansion": True}, disk("2Gi"), False),
        ({}, {"monitoring": {"prometheus": {"enabled": True}}}, False),
        ({}, {"antiAffinity": True}, True),
        ({}, {"server": {"pod": {"spec": {"nodeSelector": {"disk": "ssd"}}}}}, True),
        ({"serverGroups": ["a", "b"]}, {"serverGroups": ["a", "b", "c"]}, False),
        ({}, {"server": {"size": 5}}, False),
        ({}, {"cluster": {"autoFailoverTimeout": "90s"}}, False),
        ({"server": {"image": "own:1"}}, {"image": "server:2"}, False),
        ({"upgrade": {"previousVersionPodCount": 1}}, {"image": "server:2"}, False),
        (
            {"server": {"env": [{"name": "A", "value": ""}]}},
            {"server": {"env": [{"name": "A"}]}},
            False,
        ),
    ],
)
def test_which_edits_replace_every_server(before, after, replaced):
    old, new = (rollout_digest(pool_of(data(**each))) for each in (before, before | after))

    assert (old != new) is replaced


@pytest.mark.parametrize(
    ("mounts", "size"), [({"default": "disk"}, "500m 128Mi"), ({"logs": "disk"}, "100m 64Mi")]
)
def test_a_small_server_with_a_default_volume_is_as_large_as_its_init_container(mounts, size):
    small = {"requests": {"cpu": "100m", "memory": "64Mi"}}

    requests = pool_of(data({"resources": small, "volumeMounts": mounts})).requests

    assert " ".join(format_quantity(requests[each]) for each in ("cpu", "memory")) == size


@pytest.mark.parametrize(
    ("annotations", "claims"), [({}, 3), ({"storage.couchbase.com/local": ""}, 1)]
)
def test_the_mounts_of_a_local_template_share_a_claim(annotations, claims):
    template = {**DISK, "metadata": {"name": "disk", "annotations": annotations}}
    mounts = {"default": "disk", "data": "disk", "analytics": ["disk"]}

    assert len(data({"volumeMounts": mounts}, volumeClaimTemplates=[template]).claims) == claims


def test_the_hosts_network_is_named_as_left_out():
    networking = {"improvedHostNetwork": True}

    assert not data(networking=networking).omitted
    assert data(networking=networking | {"initPodsWithNodeHostname": True}).omitted == [
        "hostNetwork"
    ]


@pytest.mark.parametrize(
    ("networking", "services", "balancers"),
    [
        ({}, 2, 0),
        ({"adminConsoleServiceType": "LoadBalancer"}, 2, 0),
        ({"exposeAdminConsole": True, "adminConsoleServiceType": "LoadBalancer"}, 3, 1),
        ({"exposedFeatures": ["client"], "cloudNativeGateway": {"image": "gateway"}}, 13, 0),
        (
            {
                "exposedFeatures": ["client"],
                "exposedFeatureServiceType": "NodePort",
                "exposedFeatureServiceTemplate": {"spec": {"type": "LoadBalancer"}},
            },
            12,
            10,
        ),
    ],
)
def test_its_services_are_counted(networking, services, balancers):
    obj = cluster(networking=networking)

    counts = profile_of(obj).objects(obj)

    assert (counts["services"], counts["services.loadbalancers"]) == (services, balancers)


@pytest.mark.parametrize(("switch", "stopped"), [("hibernate", True), ("paused", False)])
def test_hibernation_stops_the_database_and_a_pause_only_its_operator(switch, stopped):
    obj = cluster(**{switch: True})

    reading = profile_of(obj).health(obj)

    assert (reading.health, reading.stopped) == ("Progressing", stopped)


@pytest.mark.parametrize(
    ("strategy", "status", "health"),
    [
        ("full_incremental", {}, "Ready"),
        ("immediate_full", {}, "Progressing"),
        ("immediate_full", {"running": True}, "Progressing"),
        ("immediate_full", {"failed": True}, "Failed"),
        ("immediate_incremental", {"lastSuccess": "2026-01-01T00:00:00Z"}, "Ready"),
    ],
)
def test_only_an_immediate_backup_is_waited_for(strategy, status, health):
    spec = {"strategy": strategy, "backoffLimit": 0}
    obj = manifest("couchbase.com/v2", "CouchbaseBackup", "b", spec=spec, status=status)

    assert profile_of(obj).health(obj).health == health
    assert runs_once(obj) is (strategy != "full_incremental")


@pytest.mark.parametrize(
    ("kind", "once"),
    [("BackupRestore", True), ("Backup", False), ("Bucket", False), ("User", False)],
)
def test_which_steps_are_one_piece_of_work(kind, once):
    assert runs_once(manifest("couchbase.com/v2", f"Couchbase{kind}", "a")) is once
