"""A StatefulSet's pods, out of a watch that holds little of many."""

import math
from contextlib import AsyncExitStack, nullcontext
from unittest.mock import Mock

import pytest
from seatrial.gate.objects.stateful_pods import StatefulPods, slim_member
from seatrial.gate.watcher import Watcher

from seatrial.gate.capacity.nodes import has_ended
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.judging.members import REVISION, Members, unschedulable, why_stuck
from seatrial.gate.templates import Template
from seatrial.kube.mirror import Change, Mirror
from seatrial.kube.objects import is_deleting, is_ready, name_of
from tests.support.gates import pod_spec, stateful_set

PULLING = [{"name": "main", "state": {"waiting": {"reason": "ErrImagePull", "message": "…"}}}]
REFUSED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "full"}


def pod(name="db-0", owner="db", node=None, status=None, **metadata):
    metadata |= {"name": name, "namespace": "shop", "uid": name}
    metadata |= {"labels": {"app": "db", REVISION: "old"}, "ownerReferences": [{"uid": owner}]}
    spec = pod_spec(**({"nodeName": node} if node else {}))
    return {"metadata": metadata, "spec": spec, "status": status or {}}


def all_that_is_read(obj):
    members = [Members(Pool("pods", 1), [obj], revision="new")]
    findings = list(unschedulable(Template("spec.database", stateful_set()), members))
    flags = [is_ready(obj), is_deleting(obj), has_ended(obj)]
    return members[0].bound, findings, why_stuck(members), flags


@pytest.mark.parametrize(
    "whole",
    [
        pod(node="node-1"),
        pod(deletionTimestamp="2026-01-01T00:00:00Z"),
        pod(status={"phase": "Failed"}),
        pod(status={"conditions": [REFUSED]}),
        pod(status={"conditions": [{"type": "Ready", "status": "True"}]}),
        pod(status={"containerStatuses": PULLING}),
        pod(status={"initContainerStatuses": PULLING}),
    ],
)
def test_what_is_kept_of_a_pod_says_as_much_as_all_of_it(whole):
    assert all_that_is_read(slim_member(whole)) == all_that_is_read(whole)
    assert all_that_is_read(whole) != all_that_is_read(pod())


async def test_a_gate_hears_of_its_own_pods_alone_even_if_others_have_their_labels():
    mirror = Mirror(Mock(), Mock(namespace="shop", news_only=False))
    subject = Mock(owner=Mock(watch_query=lambda *_: nullcontext(mirror)))
    watcher = Watcher(subject, AsyncExitStack(), math.inf)
    watcher.wake = Mock()
    pods, database = StatefulPods(watcher, "shop"), {"metadata": {"uid": "db"}}
    assert await pods.of(database) == []

    for each in (pod("db-0"), pod("other-0", owner="other")):
        mirror._apply(Change("ADDED", slim_member(each), 0))

    assert list(map(name_of, await pods.of(database))) == ["db-0"]
    assert watcher.wake.call_count == 1

    mirror._apply(Change("MODIFIED", slim_member(pod("db-0", owner="other")), 0))

    assert await pods.of(database) == []
    assert watcher.wake.call_count == 2
