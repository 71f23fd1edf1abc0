"""The operator dies, or freezes."""

import signal
import threading

import pytest

from seatrial_lab.audit import AuditLog
from seatrial_lab.waiting import wait_for
from tests.support.cluster import codes, holds
from tests.support.flight import TRIALS
from tests.support.replicas import LEASE

pytestmark = [pytest.mark.real_nodes, pytest.mark.timeout(1500)]


class Killer:
    def __init__(self, cluster, saboteur, start_replica, dice):
        api = cluster.lab.api()
        # Or each life would first wait for the last one's Lease to expire.
        self.replica = start_replica("killed", before_restart=lambda: api.delete(LEASE))
        self._cluster, self._saboteur, self._dice = cluster, saboteur, dice

    def strike(self):
        """At a random moment, or sooner: between a random request's landing and its reply."""
        replies_left, struck = self._dice.randint(10, 150), threading.Event()
        seconds, lives = self._dice.uniform(0, 6), len(self.replica.lives)
        self._cluster.api.wait(LEASE, bool)
        life = self.replica.lives[-1]

        def count():
            nonlocal replies_left
            if not (replies_left := replies_left - 1):
                life.kill()
                struck.set()

        self._saboteur.on_reply = count
        struck.wait(seconds)
        self._saboteur.on_reply = lambda: None
        life.kill()
        wait_for("the next life", lambda: len(self.replica.lives) > lives)


@pytest.fixture
def killer(cluster, saboteur, start_replica, dice):
    return Killer(cluster, saboteur, start_replica, dice)


def test_killed_twice_each_resource_still_comes_to_the_truth(flight, killer):
    flight.launch()

    killer.strike()
    killer.strike()

    flight.check_truth()


@pytest.mark.slow
@pytest.mark.parametrize("series", range(5))
def test_killed_ten_times(flight, killer, dice, series):
    dice.seed(dice.random() + series)
    flight.launch()

    for _ in range(10):
        killer.strike()
        for name in TRIALS:
            if holds(latest := flight.latest(name), "Finished"):
                if "Interrupted" not in codes(latest["status"]):
                    flight.check_truth(name)
                flight.rerun(name)

    flight.check_truth(or_inconclusive=["Interrupted"])


@pytest.mark.slow
def test_a_leader_that_thaws_after_its_lease_has_expired_writes_nothing(
    cluster, flight, start_replica
):
    leader = start_replica("leader").lives[0]
    holder = cluster.api.wait(LEASE, bool)["spec"]["holderIdentity"]
    start_replica("standby")
    flight.launch_until_mid_run()

    leader.send_signal(signal.SIGSTOP)
    cluster.api.wait(LEASE, lambda lease: lease["spec"]["holderIdentity"] != holder)
    flight.check_truth()
    # With the standby at rest, any write would be the old leader's, whose watches have much news.
    audit = AuditLog(cluster.lab)
    leader.send_signal(signal.SIGCONT)

    assert leader.wait(60) == 1
    reads = ("get", "list", "watch")
    assert [each["requestURI"] for each in audit.requests() if each["verb"] not in reads] == []
    flight.check_truth()
