"""The operator dies, or freezes."""

import signal
import threading

import pytest

from seatrial.kube.objects import condition_of, dig
from seatrial_lab.audit import AuditLog
from seatrial_lab.waiting import wait_for
from tests.support.cluster import codes, holds
from tests.support.flight import SECONDS, TRIALS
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


def go_on_as_an_admin_would(flight):
    """Killed between storing its intent and acting, a gate may not know whether a step ran."""
    gate = flight.latest("gate")
    if holds(gate, "Stalled"):
        assert condition_of(gate, "Stalled")["reason"] == "OutcomeUnknown", gate["status"]
        assert flight.created_by_the_gate()[gate["status"]["steps"][-1]["name"]] == 0
        flight.rerun("gate")


def see_the_gate_through(flight):
    def stuck_or_at(step):
        def reached(it):
            steps = {each["name"]: each for each in dig(it, "status", "steps") or []}
            return holds(it, "Stalled") or dig(steps, step, "resource", "uid")

        return reached

    flight.cluster.api.wait(flight.objects["gate"], stuck_or_at("restore"), SECONDS)
    go_on_as_an_admin_would(flight)
    flight.finish_restore()
    flight.at_rest("gate")
    go_on_as_an_admin_would(flight)


def test_killed_twice_each_resource_still_comes_to_the_truth(flight, killer):
    flight.launch()

    killer.strike()
    killer.strike()

    see_the_gate_through(flight)
    flight.check_truth()


@pytest.mark.slow
@pytest.mark.parametrize("series", range(5))
def test_killed_ten_times(flight, killer, dice, series):
    dice.seed(dice.random() + series)
    flight.launch()

    for _ in range(10):
        killer.strike()
        go_on_as_an_admin_would(flight)
        for name in TRIALS:
            if holds(latest := flight.latest(name), "Finished"):
                if "Interrupted" not in codes(latest["status"]):
                    flight.check_truth(name)
                flight.rerun(name)

    see_the_gate_through(flight)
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
