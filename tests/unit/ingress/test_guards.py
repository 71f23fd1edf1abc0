from unittest.mock import AsyncMock

import pytest

from seatrial.ingress.facts import LOST_READINESS, RESTARTED, GuardViolation
from seatrial.ingress.measuring.guards import NodeProblem, ReplicaGuard
from seatrial.ingress.measuring.probe_events import find_liveness_kill, with_cause
from seatrial.runtime.errors import CannotMeasure
from tests.support.ingress import facts_of, pod

KILLED = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}


@pytest.fixture
def guard():
    return ReplicaGuard(facts_of().controller)


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (pod("b"), None),
        (pod("b", {"lastState": KILLED}), None),
        (pod("b", {"state": KILLED}), "OOMKilled, exit code 137"),
        (pod("b", {"restartCount": 1, "lastState": KILLED}), "OOMKilled, exit code 137"),
        (
            pod("b", {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": KILLED}),
            "OOMKilled, exit code 137",
        ),
        (pod("b", {"restartCount": 1}), "no reason is given"),
        (pod("b", phase="Failed", reason="Evicted"), "Evicted"),
    ],
)
def test_only_a_restart_during_the_run_violates_the_guard(guard, second, reason):
    violation = guard.inspect([pod("a"), second])

    assert (violation and (violation.replica, violation.evidence)) == (
        reason and ("b", f"went down ({reason})")
    )


def test_a_new_replica_is_noted_and_a_deleted_one_ends_the_run(guard):
    assert not guard.inspect([pod("a"), pod("b"), pod("c")])
    assert guard.later == {"c"}
    with pytest.raises(CannotMeasure, match="pod b was deleted"):
        guard.inspect([pod("a"), pod("c")])
    assert not guard.inspect([pod("a"), pod("c")], scaling=True)


def unready(name, containers_ready="False", reason=None):
    conditions = [
        {"type": "Ready", "status": "False", "reason": reason},
        {"type": "ContainersReady", "status": containers_ready},
    ]
    return pod(name, conditions=conditions)


@pytest.mark.parametrize("second", [unready("b"), unready("b", "True", "ReadinessGatesNotReady")])
def test_a_replica_that_loses_ready_violates_the_guard(guard, second):
    violation = guard.inspect([pod("a"), second])

    assert (violation.code, violation.replica) == (LOST_READINESS, "b")


@pytest.mark.parametrize(
    "second",
    [unready("b", "True"), pod("b", {"state": KILLED}, phase="Failed", reason="Terminated")],
)
def test_a_node_that_went_away_is_not_blamed_on_the_controller(guard, second):
    with pytest.raises(NodeProblem):
        guard.inspect([unready("a"), second])


@pytest.mark.parametrize(
    ("states", "violates"),
    [
        pytest.param([unready("c")], False, id="starting"),
        pytest.param([pod("c", phase="Failed", reason="Evicted")], False, id="evicted long ago"),
        pytest.param([pod("c"), None], False, id="scaled in again"),
        pytest.param([pod("c"), unready("c")], True, id="loses Ready"),
        pytest.param([pod("c"), pod("c", phase="Failed", reason="Evicted")], True, id="evicted"),
        pytest.param([pod("c", {"restartCount": 5, "lastState": KILLED})], True, id="restarts"),
        pytest.param([pod("c", {"state": KILLED}, conditions=[])], True, id="dies as it starts"),
    ],
)
def test_a_later_replica_is_guarded_too(guard, states, violates):
    *before, last = (guard.inspect(filter(None, [pod("a"), pod("b"), third])) for third in states)

    assert (any(before), bool(last)) == (False, violates)


@pytest.mark.parametrize(
    ("end", "oom_killed", "short_of_memory"),
    [
        (KILLED["terminated"], True, True),
        ({"reason": "Error", "exitCode": 137}, False, True),
        ({"reason": "Error", "exitCode": 1}, False, False),
    ],
)
async def test_a_kill_with_no_other_cause_is_put_down_to_memory(
    guard, end, oom_killed, short_of_memory
):
    client = AsyncMock(**{"list_all.return_value": ([], "1")})
    pods = [pod("a"), pod("b", {"state": {"terminated": end}})]

    violation = await with_cause(client, "edge", guard.inspect(pods))

    assert (violation.oom_killed, violation.short_of_memory) == (oom_killed, short_of_memory)
    assert ("suspected" in violation.evidence) == (short_of_memory and not oom_killed)


@pytest.mark.parametrize(("minute", "expected"), [(4, False), (6, True)])
async def test_only_an_event_of_this_containers_life_tells_of_a_liveness_kill(minute, expected):
    event = {
        "message": "Container proxy failed liveness probe, will be restarted",
        "lastTimestamp": f"2026-01-01T00:0{minute}:00Z",
    }
    client = AsyncMock(**{"list_all.return_value": ([event], "1")})
    violation = GuardViolation(
        RESTARTED, "a", "went down (Error, exit code 137)", "uid", "2026-01-01T00:05:00Z"
    )

    assert (await with_cause(client, "edge", violation)).by_liveness_probe == expected


KILLING = "Container proxy failed liveness probe, will be restarted"
LIVENESS, READINESS = "Liveness probe failed: timed out", "Readiness probe failed: refused"
STARTED = {"state": {"running": {"startedAt": "2026-01-01T00:05:00Z"}}}


def events_client(minute, *messages):
    at, involved = f"2026-01-01T00:0{minute}:00Z", {"uid": "uid-b"}
    events = [{"message": it, "lastTimestamp": at, "involvedObject": involved} for it in messages]
    return AsyncMock(**{"list_all.return_value": (events, "1")})


@pytest.mark.parametrize(
    ("minute", "messages", "code", "quote"),
    [
        (6, [READINESS, LIVENESS, KILLING], "ControllerRestarted", LIVENESS),
        (6, [READINESS, LIVENESS], "ControllerLostReadiness", READINESS),
        (5, [LIVENESS, KILLING], "ControllerLostReadiness", "left its Service"),
    ],
)
async def test_a_container_that_still_drains_was_killed(guard, minute, messages, code, quote):
    conditions = [{"type": each, "status": "False"} for each in ("Ready", "ContainersReady")]
    seen = guard.inspect([pod("a"), pod("b", STARTED, conditions=conditions)])

    violation = await with_cause(events_client(minute, *messages), "edge", seen)

    assert (violation.code, quote in violation.evidence) == (code, True)
    assert violation.by_liveness_probe == (code == "ControllerRestarted")


@pytest.mark.parametrize(
    ("minute", "state", "expected"),
    [(4, STARTED, None), (6, STARTED, "b"), (6, {"state": KILLED}, None)],
)
async def test_a_container_that_drains_while_ready_was_killed_too(minute, state, expected):
    pods = [pod("a", STARTED), pod("b", state)]

    violation = await find_liveness_kill(events_client(minute, KILLING), "edge", pods)

    assert (violation and violation.replica) == expected
