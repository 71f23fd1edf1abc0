import pytest

from seatrial.gate.capacity.registry import Allocation
from seatrial.gate.capacity.replacement import size_of
from seatrial.gate.capacity.reservations import (
    RESERVED,
    ReservationInfo,
    forecast_for,
    pods_for,
    role_of,
    status_patch,
)
from seatrial.gate.queries import RESERVED_PODS
from seatrial.kube.objects import name_of
from tests.support.gates import HOSTNAME, REQUIRED, one_per_node
from tests.support.snapshots import amounts, gate_of, node, pool

RULES = {"tolerations": [{"operator": "Exists"}], "schedulerName": "packer"}
POOL = pool("2", labels={"app": "db"}, overhead=amounts(cpu="250m"), placement=RULES)


def pods(of=POOL, nodes="a", replacing=False, **gate):
    return list(
        pods_for(gate_of(**gate), [Allocation(each, of) for each in nodes], replacing=replacing)
    )


def test_a_reservation_has_the_pods_size_and_is_never_scheduled():
    reservation, holder = pods()
    assert size_of(reservation).requests == amounts(cpu="2250m")
    assert reservation["spec"]["schedulingGates"]
    for each in (reservation, holder):
        assert (RULES | {"priorityClassName": RESERVED}).items() <= each["spec"].items()


def test_a_holder_takes_no_capacity_and_draws_the_databases_pods_to_its_node():
    _, holder = pods()
    affinity = holder["spec"]["affinity"]
    (wish,) = affinity["podAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"]
    assert not any(size_of(holder).requests.values())
    assert affinity["nodeAffinity"][REQUIRED]["nodeSelectorTerms"] == [
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    ]
    assert wish["podAffinityTerm"] == {
        "labelSelector": {"matchLabels": {"app": "db"}},
        "namespaces": ["shop"],
        "topologyKey": HOSTNAME,
    }


def shunning_all(**rule):
    term = {"labelSelector": {}, "topologyKey": HOSTNAME, **rule}
    return pool(placement={"affinity": {"podAntiAffinity": {REQUIRED: [term]}}})


@pytest.mark.parametrize(
    ("given", "roles"),
    [
        (pool(priority=-1), ["holder"]),
        (pool(placement={"affinity": one_per_node()}), ["reservation", "holder"]),
        (shunning_all(), ["reservation", "holder"]),
        (shunning_all(namespaceSelector={}), ["reservation"]),
    ],
)
def test_no_pod_is_made_that_would_keep_the_databases_own_out(given, roles):
    assert list(map(role_of, pods(given))) == roles


@pytest.mark.parametrize("replacing", [False, True])
def test_the_pods_store_their_allocations_in_what_an_informer_keeps(replacing):
    reservations = map(RESERVED_PODS.transform, pods(nodes="aba", replacing=replacing)[::2])
    assert list(map(ReservationInfo.of, reservations)) == [
        ReservationInfo(node, "data", ordinal, replacing)
        for node, ordinal in (("a", 0), ("b", 0), ("a", 1))
    ]


def test_names_are_the_same_after_a_restart_and_differ_among_allocations_gates_and_edits():
    def names(**gate):
        return set(map(name_of, pods(nodes="aab", **gate)))

    assert names() == names(image="newer")
    assert len(names() | names(uid="other") | names(generation=2)) == 18


def test_a_reservation_is_nominated_until_its_status_names_its_node():
    reservation, _ = pods()
    patch = status_patch(reservation)
    assert patch == {"status": {"nominatedNodeName": "a"}}
    assert status_patch(reservation | patch) is None
    assert status_patch(reservation | {"status": {"nominatedNodeName": "b"}}) == patch


@pytest.mark.parametrize("sidecars", [0, 1])
def test_a_forecast_has_the_size_that_its_reservation_was_created_with(sidecars):
    reservation, _ = pods()
    sidecar = {"name": "proxy", "resources": {"requests": {"cpu": "100m"}}}
    reservation["spec"]["containers"][:0] = [sidecar] * sidecars
    karpenters = node("a", labels={"karpenter.sh/nodepool": "default"})
    forecast = forecast_for(gate_of(), RESERVED_PODS.transform(reservation), POOL, karpenters)
    assert size_of(forecast).requests == amounts(cpu="2250m")
