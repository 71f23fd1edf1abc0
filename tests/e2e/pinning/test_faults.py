"""An audit whose node, rights or API server fail it in mid-run."""

import asyncio

import pytest

from seatrial.kube.client import Client
from seatrial.kube.objects import dig, is_ready
from seatrial.model.base import AUDIT_NAMESPACE, OPERATOR_NAMESPACE, RUNNER
from seatrial.pinning.trial import PINNING as TRIAL
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.run import Run
from seatrial_lab.images.base import OPERATOR_IMAGE
from seatrial_lab.nodes.spec import GROUP_LABEL
from tests.support.cluster import codes
from tests.support.pinning_lab import OFF, PINNING, has_role, own_codes, readiness, verdicts
from tests.support.proxy import relayed_client

pytestmark = pytest.mark.real_nodes


def is_placed(pod):
    return dig(pod, "spec", "nodeName")


def test_a_node_that_dies_in_mid_run_is_unverifiable_and_keeps_no_pod(cluster, audit, hollow_node):
    node = hollow_node("dying", "dying")
    obj = audit({GROUP_LABEL: "dying"})
    cluster.await_object_of(obj, "Pod", is_placed)

    cluster.api.patch(node, {"status": readiness("Unknown")}, "status")

    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)) == ("Inconclusive", ["Unverifiable"])
    assert "not Ready" in status["summary"]
    assert cluster.objects_of(obj) == []


def test_a_node_that_is_silent_but_still_ready_holds_up_no_cleanup(cluster, audit, hollow_node):
    hollow_node("silent", "silent")
    obj = audit({GROUP_LABEL: "silent"}, timeout="4s")
    cluster.await_object_of(obj, "Pod", is_placed)

    status = cluster.verdict(obj, seconds=60)

    assert (status["phase"], codes(status)) == ("Inconclusive", ["TimedOut", "Unverifiable"])
    assert cluster.objects_of(obj) == []


@pytest.mark.slow
def test_a_node_that_is_lost_between_looks_is_not_blamed_for_what_the_first_showed(
    cluster, audit, pinning_node, request
):
    def label(value):
        cluster.api.patch(pinning_node, {"metadata": {"labels": {"audited": value}}})

    label("yes")
    request.addfinalizer(lambda: label(None))
    probes = {"runtimeClassNames": ["unpinned"]}
    obj = audit({"audited": "yes"}, probes=probes, reconcilePeriod="10m")
    cluster.api.wait(obj, lambda it: "mismatch" in (dig(it, "status", "summary") or ""))

    label(None)

    status = cluster.verdict(obj, seconds=60)
    assert verdicts(status) == {"pinning": "Inconclusive"}
    assert set(own_codes(status)) == {"Unverifiable"}
    assert "is no longer selected" in status["summary"]
    assert cluster.objects_of(obj) == []


@pytest.mark.slow
def test_an_audit_that_loses_its_grant_waits_for_it_and_starts_again(cluster, audit, pinning_node):
    binding = cluster.api.get("RoleBinding", RUNNER, AUDIT_NAMESPACE)
    del binding["metadata"]["resourceVersion"]
    obj = audit(PINNING, probes=OFF, expect={"policy": "static"})
    cluster.await_object_of(obj, "Pod", has_role("agent"))

    cluster.api.delete(binding)
    try:
        held = cluster.stalled(obj, "MissingGrant")
    finally:
        cluster.api.create(binding)

    assert "results" not in held
    assert cluster.verdict(obj)["phase"] == "Passed"
    assert cluster.objects_of(obj) == []


@pytest.mark.slow
async def test_lost_replies_and_a_cut_change_nothing(cluster, audit, pinning_node, monkeypatch):
    """It runs in the test's process. It is suspended, so that the lab's operator leaves it."""
    obj, create = audit(PINNING, suspend=True), Client.create

    async def create_twice(*arguments):  # as a retry does when the first reply is lost
        await create(*arguments)
        return await create(*arguments)

    monkeypatch.setattr(Client, "create", create_twice)
    async with relayed_client(cluster.lab) as (client, relay):
        run = Run(
            ReconcileContext(Cluster(client, OPERATOR_NAMESPACE, OPERATOR_IMAGE), TRIAL.model, obj)
        )
        facts = await TRIAL.prepare(run)
        measuring = asyncio.create_task(TRIAL.measure(run, facts))
        probe = await asyncio.to_thread(cluster.await_object_of, obj, "Pod", has_role("probe"))
        relay.cut()
        await asyncio.to_thread(cluster.api.wait, probe, is_ready)
        relay.down = False
        await measuring

    assert TRIAL.judge(run.spec, facts).summary == "1 of 1 node passed; 2 of 2 probes passed."
    assert cluster.objects_of(obj) == []
