"""The API server, or the way to it, fails."""

import pytest

from seatrial.kube.objects import uid_of
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from seatrial_lab.credentials import kubeconfig_with_token
from seatrial_lab.faults import compact_etcd, restart_api_server
from seatrial_lab.install import operator_token
from seatrial_lab.waiting import wait_for
from tests.support.all_kinds import SECONDS
from tests.support.gates import (
    await_phase,
    gate,
    old_claim,
    podless_gate,
    renamed,
    stateful_set,
    summary_says,
    with_claims,
)

pytestmark = [pytest.mark.real_nodes, pytest.mark.timeout(1500)]


def test_a_third_of_the_writes_land_and_lose_their_reply(all_kinds, fault_proxy, start_replica):
    start_replica("operator-behind-faults")
    fault_proxy.losing = 1 / 3

    all_kinds.launch()

    all_kinds.check_truth()
    assert fault_proxy.done["lost"] > 10


@pytest.mark.slow
def test_a_third_of_the_requests_get_429_or_500(all_kinds, fault_proxy, start_replica):
    fault_proxy.failing = 1 / 3
    start_replica("operator-behind-faults")

    all_kinds.launch()

    all_kinds.check_truth()
    assert min(fault_proxy.done[429], fault_proxy.done[500]) > 10


@pytest.mark.slow
def test_every_connection_goes_silent(all_kinds, fault_proxy, start_replica):
    replica = start_replica("operator-behind-faults")
    all_kinds.launch_until_mid_run()

    fault_proxy.silence()

    all_kinds.check_truth()
    assert fault_proxy.done["silenced"] > 5
    assert len(replica.lives) == 1, "it keeps its Lease"


@pytest.mark.slow
def test_a_database_that_came_up_in_a_silence_has_not_timed_out(
    cluster, namespace, fault_proxy, start_replica
):
    start_replica("operator-behind-faults")
    written = podless_gate(namespace)
    written["spec"]["database"] |= {"timeout": "15s"}
    written["spec"]["database"]["template"]["data"]["state"] = "down"
    obj = cluster.create(written)
    summary_says(cluster, obj, "is not ready")

    fault_proxy.silence()
    cluster.api.patch(named("ConfigMap", "db", namespace), {"data": {"state": "up"}})

    assert cluster.verdict(obj, SECONDS)["phase"] == "Ready"


@pytest.mark.slow
def test_old_data_that_came_in_a_silence_is_found(cluster, namespace, fault_proxy, start_replica):
    """The first gate has the watch of claims open, which the second one shares."""
    start_replica("operator-behind-faults")
    nowhere = {"nodes": [{"selector": {"matchLabels": {"pool": "none"}}, "count": 1}]}
    first = cluster.create(renamed(gate(namespace, capacity=nowhere), "first"))
    await_phase(cluster, first, "WaitingForNodes")

    fault_proxy.silence_watches("persistentvolumeclaims")
    old_claim(cluster, namespace)
    second = cluster.create(gate(namespace, with_claims(stateful_set())))

    assert "data-db-0" in cluster.stalled(second, "ClaimsExist", 30)["summary"]
    assert cluster.api.items("StatefulSet", namespace) == []
    assert fault_proxy.done["silenced"]


@pytest.mark.slow
def test_the_token_is_replaced_and_the_old_one_revoked(
    cluster, all_kinds, fault_proxy, start_replica
):
    lab = cluster.lab
    anchor = cluster.create(named("Secret", "token-anchor", OPERATOR_NAMESPACE))
    bound = ["--bound-object-kind=Secret", "--bound-object-name=token-anchor"]
    replica = start_replica(
        "rotated", operator_token(lab, *bound, f"--bound-object-uid={uid_of(anchor)}")
    )
    all_kinds.launch_until_mid_run()

    fresh = kubeconfig_with_token(lab.kubeconfig, operator_token(lab), fault_proxy.url)
    (lab.folder / "rotated.kubeconfig").write_text(fresh)
    cluster.api.delete(anchor)

    all_kinds.check_truth()
    cluster.delete(all_kinds.objects["gate"])  # for kopf's own copy of the token to be put to use
    assert fault_proxy.done[401] > 0
    assert len(replica.lives) == 1, "it keeps its Lease"


@pytest.mark.slow
def test_the_api_server_is_restarted(cluster, all_kinds):
    all_kinds.launch_until_mid_run()

    restart_api_server(cluster.lab)

    all_kinds.check_truth()


@pytest.mark.slow
def test_etcd_is_compacted_while_the_watches_are_broken(
    cluster, all_kinds, fault_proxy, start_replica
):
    restart_api_server(cluster.lab, {"watch-cache": "false"})
    try:
        start_replica("operator-behind-faults")
        all_kinds.launch_until_mid_run()

        with fault_proxy.holding_watches():
            all_kinds.finish_restore()
            cluster.api.patch(all_kinds.objects["attach"], {"spec": {"iterations": 3}})
            compact_etcd(cluster.lab)

        wait_for("410 Gone", lambda: fault_proxy.done[410] > 5, SECONDS)
        all_kinds.check_truth()
    finally:
        restart_api_server(cluster.lab)
