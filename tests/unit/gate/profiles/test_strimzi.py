"""What the recorded cases in ../observed do not show."""

import pytest

from seatrial.gate.capacity.demand import rollout_digest
from seatrial.gate.capacity.pools import pool_of
from seatrial.gate.profiles.catalog import profile_of, replicas_of, runs_once
from seatrial.gate.profiles.fields import merged
from tests.support.databases import NODE_POOLS, database
from tests.support.gates import manifest

BIGGER = {"resources": {"requests": {"memory": "16Gi"}}}
HEAP = {"jvmOptions": {"-Xmx": "4g"}}
IN_PLACE = {"metadata": {"annotations": {"strimzi.io/in-place-resizing": "true"}}}
BALANCED = {"type": "loadbalancer"}


def pools(kafka, brokers):
    node_pools = [merged(NODE_POOLS[0], {"spec": brokers})]
    return {it.name: pool_of(it) for it in replicas_of(database("Kafka", **kafka), node_pools)}


@pytest.mark.parametrize(
    ("kafka", "edit", "replaces"),
    [
        ({}, BIGGER, True),
        ({}, HEAP, True),
        ({}, {"roles": ["broker", "controller"]}, True),
        ({}, {"replicas": 5}, False),
        ({"spec": {"kafka": HEAP}}, HEAP, False),
        (IN_PLACE, BIGGER, False),
    ],
)
def test_which_edits_of_a_node_pool_replace_its_pods(kafka, edit, replaces):
    old, new = (rollout_digest(pools(kafka, each)["brokers"]) for each in ({}, edit))

    assert (old != new) is replaces


@pytest.mark.parametrize(("strategy", "spare"), [(None, 1), ("RollingUpdate", 1), ("Recreate", 0)])
def test_a_helper_that_is_rolled_needs_capacity_for_a_spare_pod(strategy, spare):
    helper = {"template": {"deployment": {"deploymentStrategy": strategy}}}

    found = pools({"spec": {"cruiseControl": helper}}, {})

    assert found["cruise-control"].rollout.spare == spare


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, {"services": 2, "secrets": 5, "deployments.apps": 2}),
        (
            {"kafka": {"listeners": [{"type": "internal"}, BALANCED]}},
            {"services": 3, "services.loadbalancers": 1},
        ),
        (
            {
                "kafka": {
                    "listeners": [BALANCED | {"configuration": {"createBootstrapService": False}}]
                }
            },
            {"services": 2, "services.loadbalancers": 0},
        ),
        ({"clusterCa": {"generateCertificateAuthority": False}}, {"secrets": 3}),
        ({"clientsCa": {"generateSecretOwnerReference": False}}, {"secrets": 3}),
    ],
)
def test_only_objects_that_come_and_go_with_it_are_counted(spec, expected):
    obj = database("Kafka", spec=spec)

    assert expected.items() <= profile_of(obj).objects(obj).items()


@pytest.mark.parametrize(("kind", "is_one_off"), [("KafkaUser", False), ("KafkaRebalance", True)])
def test_a_steps_error_is_quoted_and_only_a_rebalance_runs_once(kind, is_one_off):
    conditions = [{"type": "NotReady", "status": "True", "message": "why"}]
    obj = manifest("kafka.strimzi.io/v1", kind, "a", status={"conditions": conditions})

    assert profile_of(obj).health(obj).quote == "why"
    assert runs_once(obj) is is_one_off


def test_a_first_start_is_not_taken_for_an_edit():
    creating = {"type": "NotReady", "status": "True", "reason": "Creating"}
    status = {"observedGeneration": 0, "conditions": [creating]}
    obj = database("Kafka", metadata={"generation": 1}, status=status)

    assert profile_of(obj).health(obj).message == "it is being created"
