import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.gate.capacity.claims import OwnClaims
from seatrial.gate.capacity.pools import pool_from_spec, pool_of
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import Replicas
from seatrial.model.gate_spec import PoolSpec
from tests.support.gates import container, manifest, one_per_node, stateful_set


def asks(cpu, **fields):
    return container(requests={"cpu": cpu}, **fields)


def sidecar(cpu):
    return asks(cpu, restartPolicy="Always")


def pool(**spec):
    return pool_of(Replicas("pods", 1, {"spec": {"containers": [asks(1)], **spec}}))


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        pytest.param({"containers": [asks(1), asks("2000m")]}, 3, id="containers add up"),
        pytest.param({"containers": [container(limits={"cpu": 4})]}, 4, id="a lone limit"),
        pytest.param({"containers": [asks(1, limits={"cpu": 4})]}, 1, id="a request and a limit"),
        pytest.param({"initContainers": [asks(5), asks(3)]}, 5, id="the biggest init container"),
        pytest.param({"initContainers": [sidecar(2)]}, 3, id="a sidecar adds"),
        pytest.param({"initContainers": [sidecar(2), asks(5)]}, 7, id="init after a sidecar"),
        pytest.param({"initContainers": [asks(5), sidecar(2)]}, 5, id="init before a sidecar"),
        pytest.param({"resources": {"requests": {"cpu": 6}}}, 6, id="the pod's own request"),
        pytest.param({"overhead": {"cpu": 1}}, 1, id="overhead comes with the RuntimeClass"),
    ],
)
def test_a_pods_size(spec, cpu):
    assert pool(**spec).requests == {"cpu": cpu}


@pytest.mark.parametrize(
    ("spec", "cpus"),
    [
        ({}, []),
        ({"containers": [asks(1), container(), asks(2)]}, [1, 2]),
        ({"initContainers": [asks(2), sidecar(3)]}, [1, 3]),
        ({"initContainers": [sidecar(3), asks(2)]}, []),
        ({"containers": [asks(1), asks(2)], "resources": {"requests": {"cpu": 6}}}, []),
    ],
)
def test_the_size_is_divided_only_where_the_containers_add_up_to_it(spec, cpus):
    assert [each.requests["cpu"] for each in pool(**spec).shares] == cpus


@given(
    st.lists(st.integers(0, 9), min_size=1, max_size=4),
    st.lists(st.tuples(st.integers(0, 30), st.booleans()), max_size=4),
)
def test_the_size_is_the_peak_of_what_runs_together(mains, inits):
    running, peak = 0, 0
    for cpu, stays in inits:
        peak = max(peak, running + cpu)
        running += cpu * stays
    starters = [sidecar(cpu) if stays else asks(cpu) for cpu, stays in inits]

    found = pool(containers=list(map(asks, mains)), initContainers=starters)

    assert found.requests["cpu"] == max(peak, running + sum(mains))


def test_only_what_the_scheduler_reads_is_kept():
    placement = {"tolerations": [{"operator": "Exists"}], "affinity": one_per_node()}
    ports = [{"containerPort": 1, "name": "a"}, {"containerPort": 2, "hostPort": 3, "name": "b"}]

    found = pool(**placement, serviceAccountName="db", containers=[container(ports=ports)])

    assert found.placement == placement
    assert found.host_ports == [{"containerPort": 2, "hostPort": 3}]


def test_on_the_hosts_network_every_port_is_a_host_port():
    found = pool(hostNetwork=True, containers=[container(ports=[{"containerPort": 1}])])

    assert found.host_ports == [{"containerPort": 1, "hostPort": 1}]


def test_pods_are_found_by_their_own_labels_and_selected_by_all():
    pod = {"metadata": {"labels": {"app": "db"}}, "spec": {"containers": []}}

    found = pool_of(Replicas("pods", 1, pod, other_labels={"app": "usual", "tier": "data"}))

    assert (found.labels, found.all_labels) == ({"app": "db"}, {"app": "db", "tier": "data"})


def test_a_node_name_becomes_an_affinity():
    assert "'values': ['node-7']" in str(pool(nodeName="node-7").placement["affinity"])


def test_a_stated_pool():
    spec = PoolSpec(name="a", count=2, requests={"memory": "1Ki"}, node_selector={"disk": "ssd"})

    found = pool_from_spec(spec)

    assert (found.count, found.requests) == (2, {"memory": 1024})
    assert found.placement == {"nodeSelector": {"disk": "ssd"}}


@pytest.mark.parametrize(
    ("name", "owned"),
    [("data-db-0", True), ("data-db-12", True), ("data-db-2-0", False), ("logs-db-0", False)],
)
def test_a_stateful_sets_claims(name, owned):
    template = stateful_set()
    template["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}}]
    claim = manifest("v1", "PersistentVolumeClaim", name)

    assert OwnClaims(profile_of(template).claims(template)).includes(claim) is owned
