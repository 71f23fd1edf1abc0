"""The informers that gates share keep little of each object, and yet all that a gate reads."""

import pytest

from seatrial.gate import queries
from seatrial.gate.capacity.placeholders import refusal_of
from seatrial.gate.capacity.pools import Pool, claims_mounted_by
from seatrial.gate.capacity.replacement import size_of
from seatrial.gate.judging.containers import exit_code, is_running_or_done
from seatrial.gate.judging.members import (
    REVISION,
    PoolMembers,
    pod_findings,
    stuck_on_old_revision,
    why_stuck,
)
from seatrial.kube.objects import has_ended, is_deleting, is_ready, owners_of
from tests.support.snapshots import gate_of, pod, stamp

PULLING = [{"name": "main", "state": {"waiting": {"reason": "ErrImagePull", "message": "…"}}}]
WAS_READY = {"type": "Ready", "status": "False", "lastTransitionTime": stamp(60)}


def member(metadata=None, **fields):
    whole = pod("db-0", labels={REVISION: "old"}, **fields)
    whole["metadata"] |= metadata or {}
    return whole


def all_that_is_read(obj):
    members = [PoolMembers(Pool("pods", 1), [obj], revision="new")]
    return [
        members[0].bound,
        list(pod_findings(gate_of().database, members)),
        why_stuck(members),
        len(list(stuck_on_old_revision(members))),
        size_of(obj).requests,
        exit_code([obj]),
        *(read(obj) for read in (is_ready, is_deleting, has_ended, is_running_or_done, owners_of)),
        *(read(obj) for read in (refusal_of, claims_mounted_by)),
    ]


@pytest.mark.parametrize(
    "whole",
    [
        member(on="node-1"),
        member(cpu="2"),
        member(claims=["data"]),
        member({"deletionTimestamp": stamp()}),
        member({"ownerReferences": [{"uid": "db", "name": "db"}]}),
        member(phase="Failed"),
        member(refused="full"),
        member(refused="full", nominatedNodeName="node-1"),
        member(conditions=[{"type": "Ready", "status": "True"}]),
        member(conditions=[WAS_READY], startTime=stamp()),
        member(containerStatuses=PULLING),
        member(initContainerStatuses=PULLING),
        member(containerStatuses=[{"name": "main", "state": {"running": {"startedAt": stamp()}}}]),
        member(containerStatuses=[{"name": "main", "lastState": {"terminated": {"exitCode": 3}}}]),
    ],
)
def test_what_is_kept_of_a_pod_says_as_much_as_all_of_it(whole):
    expected = all_that_is_read(whole)
    assert all_that_is_read(queries.pods("shop").transform(whole)) == expected
    assert expected != all_that_is_read(member())
