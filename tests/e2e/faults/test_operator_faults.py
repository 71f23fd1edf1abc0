"""The operator dies, or freezes."""

import signal
import threading

import pytest

from seatrial_lab.audit import AuditLog
from seatrial_lab.waiting import wait_for
from tests.support.all_kinds import TRIALS
from tests.support.cluster import codes, holds
from tests.support.replicas import LEASE

pytestmark = [pytest.mark.real_nodes, pytest.mark.timeout(1500)]


class Killer:
    def __init__(self, cluster, fault_proxy, start_replica, rng):
        api = cluster.lab.api()
        # Or each life would first wait for the last one's Lease to expire.
        self.replica = start_replica("killed", before_restart=lambda: api.delete(LEASE))
        self._cluster, self._fault_proxy, self._rng = cluster, fault_proxy, rng

    def strike(self):
        """At a random moment, or sooner: between a random request's landing and its reply."""
        replies_left, struck = self._rng.randint(10, 150), threading.Event()
        seconds, lives = self._rng.uniform(0, 6), len(self.replica.lives)
        self._cluster.api.wait(LEASE, bool)
        life = self.replica.lives[-1]

        def count():
            nonlocal replies_left
            if not (replies_left := replies_left - 1):
                life.kill()
                struck.set()

        self._fault_proxy.on_reply = count
        struck.wait(seconds)
        self._fault_proxy.on_reply = lambda: None
        life.kill()
        wait_for("the next life", lambda: len(self.replica.lives) > lives)


@pytest.fixture
def killer(cluster, fault_proxy, start_replica, rng):
    return Killer(cluster, fault_proxy, start_replica, rng)


def test_killed_twice_each_resource_still_comes_to_the_truth(all_kinds, killer):
    all_kinds.launch()

    killer.strike()
    killer.strike()

    all_kinds.check_truth()


@pytest.mark.slow
@pytest.mark.parametrize("series", range(5))
def test_killed_ten_times(all_kinds, killer, rng, series):
    rng.seed(rng.random() + series)
    all_kinds.launch()

    for _ in range(10):
        killer.strike()
        for name in TRIALS:
            if holds(latest := all_kinds.latest(name), "Finished"):
                if "Interrupted" not in codes(latest["status"]):
                    all_kinds.check_truth(name)
                all_kinds.rerun(name)

    all_kinds.check_truth(or_inconclusive=["Interrupted"])


@pytest.mark.slow
def test_a_leader_that_thaws_after_its_lease_has_expired_writes_nothing(
    cluster, all_kinds, start_replica
):
    leader = start_replica("leader").lives[0]
    holder = cluster.api.wait(LEASE, bool)["spec"]["holderIdentity"]
    start_replica("standby")
    all_kinds.launch_until_mid_run()

    leader.send_signal(signal.SIGSTOP)
    cluster.api.wait(LEASE, lambda lease: lease["spec"]["holderIdentity"] != holder)
    all_kinds.check_truth()
    # With the standby at rest, any write would be the old leader's, whose watches have much news.
    audit = AuditLog(cluster.lab)
    leader.send_signal(signal.SIGCONT)

    assert leader.wait(60) == 1
    reads = ("get", "list", "watch")
    assert [each["requestURI"] for each in audit.requests() if each["verb"] not in reads] == []
    all_kinds.check_truth()
