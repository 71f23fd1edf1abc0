"""Each test breaks something while all four kinds are at work. SEATRIAL_SEED varies the faults."""

import os
import random
from contextlib import ExitStack

import pytest

from seatrial_lab.credentials import kubeconfig_with_token
from seatrial_lab.install import operator_arguments, operator_token
from tests.support.all_kinds import AllKinds
from tests.support.fault_proxy import FaultProxy
from tests.support.replicas import Replica, without_operator


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("SEATRIAL_SEED", 1)))


@pytest.fixture
def all_kinds(cluster, namespace):
    if not cluster.api.get("Node", "pinning"):
        pytest.skip("the lab has no node with the static CPU policy, which takes two CPUs")
    return AllKinds(cluster, namespace)


@pytest.fixture
def fault_proxy(cluster, rng):
    with FaultProxy(cluster.lab, random.Random(rng.random())).running() as running:
        yield running


@pytest.fixture
def start_replica(cluster, fault_proxy):
    """Starts operators in place of the lab's own. Their requests go through the fault proxy."""
    lab = cluster.lab

    def start(name, token=None, **options):
        arguments = operator_arguments(lab, name)
        config = kubeconfig_with_token(
            lab.kubeconfig, token or operator_token(lab), fault_proxy.url
        )
        (lab.folder / f"{name}.kubeconfig").write_text(config)
        replica = Replica(lab, name, ["seatrial", *arguments], **options)
        return replicas.enter_context(replica.running())

    with without_operator(cluster), ExitStack() as replicas:
        yield start
