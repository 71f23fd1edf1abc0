"""When `seatrial wait` may end, and with which exit code."""

from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace

import pytest

from seatrial.cli import following, operator_check
from seatrial.cli.following import follow_to_verdicts, state_of
from seatrial.cli.targets import target_named
from seatrial.kube.errors import Denied, NotFound
from seatrial.model.base import API_VERSION, RERUN_ANNOTATION
from tests.support.reports import failed, sample

LONG_AGO = "2020-01-01T00:00:00Z"
RUN = {"number": 1, "startedAt": LONG_AGO, "finishedAt": LONG_AGO, "generation": 1, "specHash": "0"}


def probe(phase, true, generation=1, trigger="a", **spec):
    common = {
        "reason": phase,
        "message": "",
        "observedGeneration": 1,
        "lastTransitionTime": LONG_AGO,
    }
    conditions = [{"type": name, "status": "True", **common} for name in true.split()]
    status = {
        "observedGeneration": 1,
        "phase": phase,
        "conditions": conditions,
        "run": {**RUN, "trigger": "a"},
    }
    metadata = {"name": "a", "generation": generation, "annotations": {RERUN_ANNOTATION: trigger}}
    return {"apiVersion": API_VERSION, "metadata": metadata, "spec": spec, "status": status}


@pytest.mark.parametrize(
    ("obj", "exit_code", "blocked"),
    [
        pytest.param(probe("Passed", "Ready Finished"), 0, False, id="passed"),
        pytest.param(probe("Failed", "Stalled Finished"), 1, False, id="failed"),
        pytest.param(probe("Inconclusive", "Stalled Finished"), 2, False, id="inconclusive"),
        pytest.param(
            probe("Passed", "Ready Finished", generation=2), None, False, id="edited since"
        ),
        pytest.param(
            probe("Passed", "Ready Finished", trigger="b"), None, False, id="rerun asked for"
        ),
        pytest.param(
            probe("Failed", "Stalled Finished", trigger="b"), None, False, id="rerun after failing"
        ),
        pytest.param(probe("Running", "Ready"), None, False, id="repeating a pass"),
        pytest.param(probe("Running", "Stalled"), None, False, id="repeating a failure"),
        pytest.param(probe("Pending", "Stalled"), None, True, id="blocked"),
        pytest.param(probe("Pending", "", suspend=True), 2, False, id="suspended"),
        pytest.param(probe("Passed", "Ready Finished", interval="1h"), None, False, id="overdue"),
        pytest.param(
            probe("Passed", "Ready Finished", interval="1h", suspend=True), 0, False, id="paused"
        ),
    ],
)
def test_when_the_wait_ends(obj, exit_code, blocked):
    state = state_of(target_named("alp/a", None), obj)
    assert (state.exit_code, state.blocked) == (exit_code, blocked)


@pytest.mark.parametrize(
    "change", [{"generation": 2}, {"trigger": "b"}, {"trigger": "b", "suspend": True}]
)
def test_an_outdated_verdict_is_not_shown(change):
    obj = probe("Passed", "Ready Finished", **change)
    assert state_of(target_named("alp/a", None), obj).status is None


def followed(*objects):
    """With no time to wait, so that the client is never asked."""
    found = {target_named(f"alp/{n}", "a"): each for n, each in enumerate(objects)}
    return follow_to_verdicts(SimpleNamespace(cluster_name="prod"), found, 0)


def test_a_failure_outranks_a_status_that_cannot_be_read(capsys):
    unreadable = probe("Passed", "Ready Finished")
    unreadable["status"]["run"]["number"] = "one"

    assert followed(unreadable, probe("Failed", "Stalled Finished")) == 1
    assert "error: alp/0: status.run.number" in capsys.readouterr().err


def test_a_wait_for_several_ends_with_one_answer(capsys):
    passed = probe("Passed", "Ready Finished")

    assert followed(passed) == 0
    assert "FIT" not in capsys.readouterr().out
    assert followed(passed, probe("Failed", "Stalled Finished"), probe("Running", "")) == 1
    closing = " ".join(capsys.readouterr().out.partition("NOT FIT: ")[2].split())
    assert closing.startswith("1 of 3 checks failed, 1 without a verdict Cluster prod. Failed: ")
    assert closing.endswith("Not checked: AttachLatencyProbe/2 No verdict in time.")


@pytest.mark.parametrize(("generation", "warns"), [(1, False), (2, True)])
def test_an_old_verdict_does_not_vouch_for_the_operator(monkeypatch, capsys, generation, warns):
    monkeypatch.setattr(following, "_NO_ANSWER_SECONDS", 0)

    assert followed(probe("Passed", "Ready Finished"), probe("Running", "", generation)) == 2
    assert ("the operator has not answered" in capsys.readouterr().err) is warns


class ApiServer:
    """Serves one gate, and the Lease that `lease()` gives at the time of each request."""

    namespace, cluster_name = "a", "prod"

    def __init__(self, gate, lease, operator_namespace="seatrial-system"):
        self.gate, self.lease, self.operator_namespace = gate, lease, operator_namespace

    def get(self, resource, namespace, name):
        if resource.kind == "ClusterRoleBinding":
            if not self.operator_namespace:
                raise Denied("forbidden")
            account = {"kind": "ServiceAccount", "name": name, "namespace": self.operator_namespace}
            return {"subjects": [account]}
        if resource.kind != "Lease":
            return self.gate
        if namespace != self.operator_namespace:
            raise NotFound("no such Lease")
        return {"spec": self.lease()}

    def follow(self, *_):
        yield self.gate
        raise NotFound("it was deleted")


def lease(renewed_ago=0, held_for=3600, holder="one"):
    renewed = datetime.now(UTC) - timedelta(seconds=renewed_ago)
    times = {"renewTime": renewed, "acquireTime": renewed - timedelta(seconds=held_for)}
    return {"holderIdentity": holder, **{key: each.isoformat() for key, each in times.items()}}


def frozen(**options):
    """A Lease that nobody renews from the first request on."""
    return cache(lambda: lease(**options))


def raising(problem):
    def read():
        raise problem

    return read


def wait_for_gate(server, seconds=0.6, gate=None):
    return follow_to_verdicts(server, {target_named("gdc/a", "a"): gate or server.gate}, seconds)


@pytest.mark.parametrize(
    ("read_lease", "exit_code"),
    [
        pytest.param(lease, 0, id="renewed"),
        pytest.param(lambda: lease(renewed_ago=3600), 0, id="renewed by a clock that is behind"),
        pytest.param(frozen(), 0, id="the timeout ends before the next renewal"),
        pytest.param(frozen(renewed_ago=60), 2, id="expired"),
        pytest.param(frozen(renewed_ago=-60), 2, id="expired by a clock that is ahead"),
        pytest.param(frozen(holder=None), 2, id="released"),
        pytest.param(lambda: lease(held_for=1), 2, id="a leader that has only just started"),
        pytest.param(raising(NotFound("no such Lease")), 2, id="missing"),
    ],
)
def test_a_ready_gate_counts_only_while_an_operator_leads(capsys, read_lease, exit_code):
    assert wait_for_gate(ApiServer(sample("gdc"), read_lease, "elsewhere")) == exit_code

    out, err = capsys.readouterr()
    assert (": Ready" in out, "kubectl get pods -n elsewhere" in err) == (
        not exit_code,
        bool(exit_code),
    )


def test_a_lease_that_was_fresh_but_is_not_renewed_ends_a_wait_with_no_timeout(monkeypatch):
    monkeypatch.setattr(operator_check, "_WAIT_SECONDS", 0.8)

    assert wait_for_gate(ApiServer(sample("gdc"), frozen(renewed_ago=2.8)), None) == 2


@pytest.mark.parametrize(
    ("read_lease", "namespace", "reason"),
    [
        (raising(Denied("forbidden")), "seatrial-system", "you may not get the Lease"),
        (lease, None, "there is no Lease seatrial-system/seatrial"),
    ],
)
def test_a_user_who_cannot_see_the_lease_is_told_so(capsys, read_lease, namespace, reason):
    assert wait_for_gate(ApiServer(sample("gdc"), read_lease, namespace)) == 0
    assert reason in capsys.readouterr().err


def test_the_verdict_is_the_one_after_the_operator_was_seen():
    assert wait_for_gate(ApiServer(failed(sample("gdc")), lease), gate=sample("gdc")) == 1


def test_a_gates_finished_deletion_is_neither_an_error_nor_a_pass(capsys):
    gate = sample("gdc")
    gate["metadata"] |= {"deletionTimestamp": LONG_AGO, "generation": 99}

    assert wait_for_gate(ApiServer(gate, lease), 30) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("note: gdc/a: its deletion has")


def test_a_gate_that_vanishes_during_the_check_hides_no_other_failure():
    class OneGateIsGone(ApiServer):
        def get(self, resource, namespace, name):
            if name == "gone":
                raise NotFound("it was deleted")
            return super().get(resource, namespace, name)

    server = OneGateIsGone(failed(sample("gdc")), lease)
    found = {target_named("gdc/gone", "a"): sample("gdc"), target_named("gdc/a", "a"): server.gate}

    assert follow_to_verdicts(server, found, 30) == 1
