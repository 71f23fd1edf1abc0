"""From watch events to phases."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.attach.facts import Facts, Start
from seatrial.attach.judge import judge
from seatrial.attach.judging.attribution import delays_of
from seatrial.attach.judging.phases import is_complete, phase_times
from seatrial.attach.measuring import slim
from seatrial.attach.measuring.attachments import AttachmentTracker, attachment_name
from seatrial.attach.measuring.provisioning import BindingTimer
from seatrial.attach.measuring.recorder import Recorder, volumes_of
from seatrial.kube.informer import Change
from seatrial.kube.resources import VOLUME_ATTACHMENTS
from seatrial.kube.shapes import shared_transform
from seatrial.model.attach import AttachSpec


def pod(node=None, ready=False, mounts="ab", written=None):
    volumes = [{"name": it, "persistentVolumeClaim": {"claimName": f"claim-{it}"}} for it in "ab"]
    containers = [{"volumeMounts": [{"name": each} for each in mounts]}]
    writes = [] if written is None else [{"time": f"2026-01-01T00:00:{written:02}Z"}]
    obj = {
        "metadata": {"name": "pod", "uid": "1", "managedFields": writes},
        "spec": {"nodeName": node, "volumes": volumes, "containers": containers},
        "status": {"conditions": [{"type": "Ready", "status": str(ready)}]},
    }
    return "on_pod", slim.pod(obj)


def unique_name(volume):
    return f"kubernetes.io/csi/driver^zone/{volume}"


def attachment(
    volume, node="node", uid=None, gone=False, picked_up=False, deleting=False, **status
):
    metadata = {
        "name": attachment_name(unique_name(volume), node),
        "uid": uid or volume + node,
        "deletionTimestamp": "now" if deleting else None,
        "finalizers": ["attacher"] if picked_up else None,
    }
    spec = {"attacher": "driver", "nodeName": node, "source": {"persistentVolumeName": volume}}
    obj = shared_transform(VOLUME_ATTACHMENTS)(
        {"metadata": metadata, "spec": spec, "status": status}
    )
    return "on_attachment", obj, "DELETED" if gone else "MODIFIED"


def node(listed="", in_use="", name="node", ready=True):
    status = {
        "conditions": [{"type": "Ready", "status": str(ready)}],
        "volumesAttached": [{"name": unique_name(each)} for each in listed],
        "volumesInUse": [unique_name(each) for each in in_use],
    }
    return "on_node", {"metadata": {"name": name}, "status": status}


def event(reason="Pulled", message="", uid="1", count=1):
    about = {"name": "pod", "uid": uid}
    return "on_event", {
        "reason": reason,
        "message": message,
        "count": count,
        "involvedObject": about,
    }


def replay(timeline, attach_required=True, mode="ReadWriteOnce", claims="Bound", existing=()):
    """With `attach_required` None, the driver has no CSIDriver."""

    def claim(name):
        metadata = {"uid": name, "annotations": {slim.PROVISIONER: "driver"}}
        spec, status = {"volumeName": name[-1]}, {"accessModes": [mode], "phase": claims}
        return slim.claim({"metadata": metadata, "spec": spec, "status": status})

    nodes, csi_nodes = {"node": node()[1]}, {"node": {"spec": {"drivers": [{"name": "driver"}]}}}
    attachment_tracker = AttachmentTracker(nodes.get, csi_nodes.get, keep_seconds=600)
    attachment_tracker.open([each[1] for each in existing], 50)
    spec = None if attach_required is None else {"attachRequired": attach_required}
    recorder = Recorder(attachment_tracker, claim, {"driver": {"spec": spec}}.get, nodes.get)
    start = Start(1, "pod", timing_reliable=True)
    recorder.expect(start)
    handlers = {
        "on_pod": recorder.on_pod,
        "on_event": recorder.on_event,
        "on_claim_event": recorder.provisioning_tracker.on_event,
        "on_node": attachment_tracker.on_node,
        "on_attachment": attachment_tracker.on_attachment,
    }
    for at, (handler, obj, *kind) in sorted(timeline.items()):
        if handler == "on_node":  # as an informer does
            nodes[obj["metadata"]["name"]] = None if kind == ["DELETED"] else obj
        handlers[handler](Change(*kind or ["MODIFIED"], obj, at))
    recorder.close("1")
    return start


TIMELINE = {
    100: pod(),
    101: pod("node"),
    102: attachment("a"),
    103: attachment("b"),
    104: attachment("a", attached=True),
    105: node(listed="a"),
    106: attachment("b", attached=True),
    110: node(listed="ab"),
    115: node(listed="ab", in_use="ab"),
    121: event(),
    128: pod("node", ready=True),
}
SECONDS = {
    "schedule": 1,
    "detachWait": 2,
    "attach": 3,
    "nodeStatus": 4,
    "kubeletReport": 5,
    "mount": 6,
    "start": 7,
}


def seconds(timeline, **options):
    parts = phase_times(replay(timeline, **options))
    return {phase: value / 1000 for phase, value in parts.phases_ms.items()}


def causes(timeline, phase, **options):
    parts = delays_of(replay(timeline, **options))
    return {each.cause: each.ms / 1000 for each in parts if each.phase == phase and each.ms}


def without(*moments):
    return {at: event for at, event in TIMELINE.items() if at not in moments}


def test_the_slowest_volume_decides():
    assert seconds(TIMELINE) == SECONDS


def test_what_concerns_others_is_ignored():
    others = {
        100.5: node("ab", "ab", name="other"),
        102.5: attachment("z"),
        107: event(uid="an earlier pod of that name"),
    }
    assert seconds(TIMELINE | others) == SECONDS


def test_a_kubelet_that_reports_early_costs_nothing():
    early = {101.5: node(in_use="ab")}
    assert seconds(TIMELINE | early) == SECONDS | {"kubeletReport": 0, "mount": 11}


def test_without_attachments_those_phases_are_absent_and_not_zero():
    unattached = without(102, 103, 104, 106)
    assert seconds(unattached, attach_required=False) == {"schedule": 1, "mount": 20, "start": 7}


def test_an_attachment_that_was_due_and_never_seen_spoils_the_start():
    assert is_complete(replay(without(121)))
    assert not is_complete(replay(without(103, 106)))


def test_a_volume_that_is_still_attached_may_wait_for_one_status_update_and_no_longer():
    before = {90: attachment("a", attached=True), 91: attachment("b", attached=True)}
    timeline = without(102, 103, 104, 106) | before

    assert seconds(timeline) == {"schedule": 1, "mount": 20, "start": 7}
    assert causes(timeline, "mount") == pytest.approx({None: 10.4, "SlowMount": 9.6})


def test_a_second_attachment_of_the_same_name_is_not_taken_for_the_first():
    first = {
        90: attachment("b", uid="old", attached=True),
        102.5: attachment("b", uid="old", attached=True, gone=True),
    }
    assert seconds(TIMELINE | first) == SECONDS


def test_time_around_a_missing_milestone_is_given_to_neither_phase():
    parts = phase_times(replay(without(121)))
    assert parts.unattributed_ms == 13_000
    assert parts.phases_ms.keys().isdisjoint({"mount", "start"})


@pytest.mark.parametrize(
    ("last", "phase"),
    [
        (100, "schedule"),
        (102, "detachWait"),
        (105, "attach"),
        (106, "nodeStatus"),
        (110, "kubeletReport"),
        (115, "mount"),
        (121, "start"),
    ],
)
def test_a_start_that_never_ends_says_where_it_stuck(last, phase):
    start = replay({at: event for at, event in TIMELINE.items() if at <= last})
    assert phase_times(start).stuck_in == phase


def test_a_pod_that_cannot_pull_its_image_is_not_stuck_in_mount_for_want_of_an_event():
    _, waiting = pod("node")
    waiting["status"]["containerStatuses"] = [{"state": {"waiting": {"reason": "ErrImagePull"}}}]

    start = replay(without(121) | {128: ("on_pod", slim.pod(waiting))})

    assert phase_times(start).stuck_in == "start"


@given(st.permutations(list(TIMELINE.values())), st.sets(st.integers(0, 10), max_size=4))
def test_phases_and_their_shares_add_up_in_any_order_and_with_any_events_lost(events, lost):
    kept = [it for index, it in enumerate(events) if index not in lost or it[0] == "on_pod"]
    start = replay({100 + index * 1.7: event for index, event in enumerate(kept)})

    parts = phase_times(start)

    total = (start.ready - start.created) * 1000
    assert sum(parts.phases_ms.values()) + parts.unattributed_ms == pytest.approx(total)
    assert sum(each.ms for each in delays_of(start)) + parts.unattributed_ms == pytest.approx(total)
    assert min(each.ms for each in delays_of(start)) >= 0


HELD = {90: attachment("b", "old", attached=True), 102.5: attachment("b", "old", gone=True)}
LOST = {91: node("b", "b", name="old", ready=False)}
UNREGISTERED = "driver name x not found in the list of registered CSI drivers"
UNABLE = "Unable to attach or mount volumes: unmounted volumes=[a]:"


def refused(message):
    """The attacher answers at once, and fails until a second before it succeeds."""
    errors = {at: {"message": message, "time": at} for at in (103, 105)}
    return {at: attachment("b", attachError=error) for at, error in errors.items()}


def failed_mount(message, volume="a", count=5):
    text = f'MountVolume.SetUp failed for volume "{volume}" : {message}'
    return {116: event("FailedMount", text, count=count)}


def about_claim(reason, message=""):
    event = {"reason": reason, "message": message, "involvedObject": {"uid": "claim-b"}}
    return "on_claim_event", event


ASKED = {100.125: about_claim("ExternalProvisioning")}
PROVISIONING = ASKED | {100.25: about_claim("Provisioning")}
CREATED = {100.75: about_claim("ProvisioningSucceeded")}
NO_QUOTA = {100.5: about_claim("ProvisioningFailed", "no quota")}
DETACHING = {90: HELD[90], 101.25: attachment("b", "old", deleting=True), 102.75: HELD[102.5]}


@pytest.mark.parametrize(
    ("extra", "phase", "expected"),
    [
        ({}, "attach", {"SlowAttach": 3}),
        (
            {105.5: attachment("b", picked_up=True)},
            "attach",
            {"AttachQueue": 2.5, "SlowAttach": 0.5},
        ),
        (refused("code = Internal"), "attach", {"AttachError": 3}),
        (refused("code = ResourceExhausted desc = full"), "attach", {"AttachLimit": 3}),
        (refused("code = ResourceExhausted desc = Rate Limit hit"), "attach", {"AttachError": 3}),
        (refused("CSINode n does not contain driver x"), "attach", {"DriverNotRegistered": 3}),
        (refused('csinode.storage.k8s.io "n" not found'), "attach", {"DriverNotRegistered": 3}),
        ({}, "detachWait", {"SlowControllerManager": 2}),
        (HELD, "detachWait", {"MultiAttach": 1.5, None: 0.5}),
        (HELD | LOST, "detachWait", {"ForceDetachWait": 1.5, None: 0.5}),
        (
            HELD | {91: node("b", name="old", ready=False)},
            "detachWait",
            {"MultiAttach": 1.5, None: 0.5},
        ),
        (DETACHING, "detachWait", {"MultiAttach": 0.25, "SlowDetach": 1.5, None: 0.25}),
        (
            HELD | {101.5: HELD[102.5], 102.5: attachment("z")},
            "detachWait",
            {"MultiAttach": 0.5, None: 1, "SlowControllerManager": 0.5},
        ),
        (refused("code = DeadlineExceeded"), "attach", {"SlowAttach": 3}),
        ({103: refused("once")[103]}, "attach", {"AttachError": 1, "SlowAttach": 2}),
        ({105: refused("late")[105]}, "attach", {"AttachQueue": 2, "AttachError": 1}),
        ({102.5: attachment("a", attachError={"code": 13})}, "attach", {"SlowAttach": 3}),
        (
            refused("no"),
            "nodeStatus",
            {"AttachError": 1.5, "SlowControllerManager": 2.4, None: 0.1},
        ),
        (failed_mount("once", count=1), "mount", {"MountError": 1.5, "SlowMount": 4.5}),
        (
            failed_mount("once", count=1) | {118: event("FailedCreatePodSandBox")},
            "mount",
            {"MountError": 1.5, None: 4.5},
        ),
        ({122: event("Failed", "secret not found"), 126: event("Created")}, "start", {None: 7}),
        (
            PROVISIONING | CREATED,
            "schedule",
            {"ProvisionerUnresponsive": 0.125, "SlowProvision": 0.5, None: 0.375},
        ),
        (
            PROVISIONING | NO_QUOTA | CREATED,
            "schedule",
            {"ProvisionerUnresponsive": 0.125, "ProvisionError": 0.5, None: 0.375},
        ),
        (ASKED, "schedule", {None: 1}),
        (
            {
                100.25: event("FailedScheduling", "Insufficient cpu"),
                100.75: event("FailedScheduling", "exceed max volume count"),
            },
            "schedule",
            {None: 0.75, "AttachLimit": 0.25},
        ),
        ({}, "mount", {"SlowMount": 6}),
        (failed_mount(UNREGISTERED), "mount", {"DriverNotRegistered": 6}),
        (failed_mount("code = DeadlineExceeded"), "mount", {"MountTimeout": 6}),
        (failed_mount("wrong fs type"), "mount", {"MountError": 6}),
        (failed_mount("secret not found", volume="token"), "mount", {"OtherVolumeError": 6}),
        ({116: event("FailedCreatePodSandBox")}, "mount", {None: 6}),
        ({116: event("NetworkNotReady")}, "mount", {None: 6}),
        ({116: event("FailedPrepareDynamicResources")}, "mount", {None: 6}),
        ({116: event("FailedCreatePodContainer")}, "mount", {None: 6}),
        ({116: event("FailedMount", f"{UNABLE} error processing PVC")}, "mount", {None: 6}),
        (
            {116: event("FailedMount", f"{UNABLE} timed out waiting for the condition")},
            "mount",
            {"SlowMount": 6},
        ),
        ({116: event("VolumePermissionChangeInProgress", "…")}, "mount", {"OwnershipChange": 6}),
        ({126: event("Created")}, "start", {"SlowContainerCreate": 5, None: 2}),
        (
            {100.5: event("FailedScheduling", "exceed max volume count")},
            "schedule",
            {None: 0.5, "AttachLimit": 0.5},
        ),
    ],
)
def test_whose_time_it_was(extra, phase, expected):
    assert causes(TIMELINE | extra, phase) == pytest.approx(expected)


def rejected():
    _, failed = pod("node")
    failed["status"] = {"phase": "Failed", "reason": "VolumeAttachmentLimitExceeded"}
    return "on_pod", slim.pod(failed)


@pytest.mark.parametrize(
    ("last", "extra", "expected"),
    [
        (100, ASKED, "ProvisionerUnresponsive"),
        (100, PROVISIONING, "SlowProvision"),
        (100, PROVISIONING | NO_QUOTA, "ProvisionError"),
        (101, {}, "SlowControllerManager"),
        (101, {90: HELD[90]}, "MultiAttach"),
        (101, {90: HELD[90], 101.25: DETACHING[101.25]}, "SlowDetach"),
        (105, {}, "AttachQueue"),
        (105, {690: attachment("b", picked_up=True)}, "AttachQueue"),
        (105, {106: attachment("b", picked_up=True)}, "SlowAttach"),
        (104, refused("code = DeadlineExceeded"), "SlowAttach"),
        (104, refused("code = Internal"), "SlowAttach"),
        (104, refused("code = Internal") | {600: refused("still")[103]}, "AttachError"),
        (105, {230: rejected()}, "AttachLimit"),
        (106, {}, "SlowControllerManager"),
        (110, {}, "NodeStatusTick"),
        (110, {111: event("FailedMount", f"{UNABLE} error processing PVC")}, None),
        (115, {}, "SlowMount"),
        (115, failed_mount("no"), "MountError"),
        (115, failed_mount("no") | {130: event("FailedCreatePodSandBox")}, None),
        (115, {146: event("VolumePermissionChangeInProgress", "…")}, "OwnershipChange"),
        (121, {}, "SlowContainerCreate"),
        (121, {241: event("Failed", "context deadline exceeded")}, "SlowContainerCreate"),
        (121, {122: event("Failed", "secret not found")}, None),
        (121, {122: event("Created")}, None),
    ],
)
def test_a_step_that_never_ends_has_the_cause_of_a_slow_one(last, extra, expected):
    timeline = {at: event for at, event in TIMELINE.items() if at <= last} | extra
    start = replay(timeline, claims="Pending" if last == 100 else "Bound")
    start.gave_up_at, start.timed_out = 700, True

    judgement = judge(AttachSpec(), Facts("v1.34.0", "fast", planned=1, starts=[start]))

    assert [each.cause for each in delays_of(start) if each.ms == math.inf] == [expected]
    assert (expected or "PodNotStarted") in [
        each.code for each in judgement.findings + judgement.unmeasured
    ]


def test_an_attachment_is_stuck_once_it_fails_or_is_overdue():
    tracker = AttachmentTracker({}.get, {}.get, keep_seconds=10)
    failed = {"message": "no"}
    old = [attachment("fine", attached=True), attachment("old", deleting=True, attached=True)]
    tracker.open([each[1] for each in old], 1)
    for _, obj, kind in [
        attachment("young"),
        attachment("refused", attachError=failed),
        attachment("held", deleting=True, detachError=failed),
        attachment("recovered", attachError=failed),
        attachment("recovered", attached=True),
    ]:
        tracker.on_attachment(Change(kind, obj, 50))

    assert [each.volume for each in tracker.stuck(asked_before=20)] == ["held", "old", "refused"]


def test_a_shared_volume_waits_for_no_other_node():
    assert "MultiAttach" not in causes(TIMELINE | HELD, "detachWait", mode="ReadWriteMany")


@pytest.mark.parametrize(
    ("old_node", "cause"),
    [
        (node("b", "b", name="old"), "MultiAttach"),
        (node("b", "b", name="old", ready=False), "ForceDetachWait"),
        ((*node("b", "b", name="old"), "DELETED"), "ForceDetachWait"),
    ],
)
def test_an_attachment_from_before_the_run_holds_a_start_up_like_any_other(old_node, cause):
    timeline = TIMELINE | {91: old_node, 102.5: HELD[102.5]}
    assert causes(timeline, "detachWait", existing=[HELD[90]]) == {cause: 1.5, None: 0.5}


def test_nodes_on_which_nothing_is_attaching_are_not_read(monkeypatch):
    attachment_tracker = AttachmentTracker({}.get, {}.get, keep_seconds=10)
    attachment_tracker.open([attachment("a", attached=True)[1]], 1)
    attachment_tracker.on_attachment(Change("ADDED", attachment("b", attached=True)[1], 2))
    attachment_tracker.on_node(Change("MODIFIED", node("ab", "ab")[1], 3))

    monkeypatch.delattr("seatrial.attach.measuring.attachments.attachment_name")
    for name in ("node", "other"):
        attachment_tracker.on_node(Change("MODIFIED", node("ab", "ab", name)[1], 4))

    assert [(each.listed, each.in_use) for each in attachment_tracker.of("b")] == [(3, 3)]


def test_a_refusal_counts_the_volumes_that_the_node_had_before_the_run():
    timeline = TIMELINE | {99: node(listed="xy"), 104.5: attachment("b", attachError={"code": 8})}
    assert [each.attached_on_node for each in replay(timeline).attachments] == [None, 3]


@pytest.mark.parametrize("order", ["abc", "acb", "cab"])
def test_a_refusal_counts_the_attaches_that_took_the_last_slots_whichever_ends_first(order):
    attachment_tracker = AttachmentTracker({}.get, {}.get, keep_seconds=10)

    for at, volume in enumerate(order, 1):
        status = {"attachError": {"code": 8}} if volume == "c" else {"attached": True}
        attachment_tracker.on_attachment(Change("MODIFIED", attachment(volume, **status)[1], at))

    assert [each.attached_on_node for each in attachment_tracker.of("c")] == [2]


def test_a_claim_that_names_a_strangers_volume_learns_nothing_of_it():
    start = replay({100: pod("node")} | HELD | refused("hush"), claims="Pending")
    assert (start.blockers, start.attachments) == ([], [])


def test_the_kubelet_does_not_wait_for_a_claim_that_no_container_mounts():
    timeline = TIMELINE | {100: pod(mounts="a"), 115: node(listed="ab", in_use="a")}

    assert is_complete(replay(timeline))
    assert seconds(timeline)["attach"] == 2


def test_a_driver_without_a_csidriver_attaches():
    waiting = {100: pod(), 101: pod("node")}
    assert phase_times(replay(waiting, attach_required=None)).stuck_in == "detachWait"


def test_a_claim_that_is_mounted_read_only_keeps_its_owner():
    _, reader = pod()
    reader["spec"]["volumes"][0]["persistentVolumeClaim"]["readOnly"] = True
    assert [each.supports_fs_group for each in replay({100: ("on_pod", reader)}).volumes] == [
        False,
        True,
    ]


def test_a_start_on_a_lost_node_is_not_held_against_the_driver():
    timeline = without(121, 128) | {120: node("ab", "ab", ready=False)}
    assert list(causes(timeline, "mount")) == ["NodeUnavailable"]


def test_a_sandbox_shows_that_the_volumes_are_mounted():
    _, pulling = pod("node")
    pulling["status"]["conditions"] = [{"type": "PodReadyToStartContainers", "status": "True"}]

    start = replay(without(121) | {128: ("on_pod", slim.pod(pulling))})

    assert phase_times(start).stuck_in == "start"


@pytest.mark.parametrize(
    ("events", "mount"),
    [
        ([event("Pulling"), event("Pulled", 'Successfully pulled image "x" in 1s')], 6),
        ([event("Pulled", 'Container image "x" already present on machine')], 6),
        ([event("Pulled", 'Successfully pulled image "x" in 1s'), event("Pulling")], None),
        ([event("Created"), event("Pulled")], None),
    ],
)
def test_a_lost_event_does_not_add_an_image_pull_to_the_mount(events, mount):
    assert seconds(without(121) | dict(enumerate(events, 121))).get("mount") == mount


def test_an_event_that_comes_long_after_its_container_ends_no_phase():
    _, running = pod("node")
    running["status"]["containerStatuses"] = [{"state": {"running": {}}}]

    assert "mount" not in seconds(TIMELINE | {118: ("on_pod", running)})


@pytest.mark.parametrize(
    ("created", "ready", "complete"),
    [(0, 28, True), (0, 27, True), (0, 20, False), (9, 37, True), (0, 58, True)],
    ids=["prompt", "rounded", "held up", "another clock", "a slow webhook"],
)
def test_a_watch_that_hung_and_recovered_shows_in_the_times_of_the_writes(created, ready, complete):
    timeline = TIMELINE | {100: pod(written=created), 128: pod("node", ready=True, written=ready)}
    assert is_complete(replay(timeline)) == complete


def test_a_volume_that_was_seen_attached_only_after_its_mount_spoils_the_start():
    assert not is_complete(replay(without(106) | {125: TIMELINE[106]}))


def test_a_claim_that_was_never_seen_bound_spoils_the_start():
    assert not is_complete(replay(TIMELINE, attach_required=False, claims="Pending"))


REASONS = st.sampled_from(
    ["Pulling", "Pulled", "Created", "FailedMount", "FailedScheduling", "Failed", "", None]
)
WORDS = st.sampled_from(['for volume "a"', UNABLE, UNREGISTERED, "DeadlineExceeded", "{0}%s\\"])
MESSAGES = st.none() | st.lists(WORDS | st.text()).map(" ".join)


@given(
    st.lists(st.tuples(REASONS, MESSAGES, st.none() | st.integers(0, 500)), max_size=5), MESSAGES
)
def test_no_wording_of_events_and_errors_changes_the_total_or_breaks_the_judge(events, error):
    noise = {116 + n: event(why, text, count=count) for n, (why, text, count) in enumerate(events)}
    start = replay(TIMELINE | noise | refused(error))
    start.is_sample = True

    judgement = judge(AttachSpec(), Facts("v1.34.0", "fast", planned=1, starts=[start]))

    total = sum(each.ms for each in delays_of(start)) + phase_times(start).unattributed_ms
    assert total == pytest.approx(28_000)
    assert (judgement.phase, judgement.results.pod_ready.max_ms) == ("Failed", 28_000)


def test_the_tracker_forgets_attachments_that_have_long_been_detached():
    attachment_tracker = AttachmentTracker({}.get, {}.get, keep_seconds=10)
    for second in range(1, 101):
        attachment_tracker.on_attachment(Change("DELETED", attachment(f"v{second}")[1], second))

    assert [second for second in range(1, 101) if attachment_tracker.of(f"v{second}")] == list(
        range(90, 101)
    )


def test_attachments_are_named_as_kubernetes_names_them():
    name = attachment_name("kubernetes.io/csi/csi.example.com^vol-1", "node-a")
    assert name == "csi-664f93e6befe920d56b73708bbb3eb1888cad5fb3e7203b1b501f466d0bea90f"


def test_a_slim_pod_keeps_its_claims_and_no_environment():
    volumes = [
        {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {}}},
        {"name": "token", "secret": {"secretName": "hush"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "data-0"}},
    ]
    spec = {"volumes": volumes, "containers": [{"env": [{"value": "hush"}]}]}

    kept = slim.pod({"metadata": {"name": "db"}, "spec": spec, "status": {}})

    assert [each.claim for each in volumes_of(kept)] == ["db-tmp", "data-0"]
    assert "hush" not in str(kept)


@pytest.mark.parametrize(
    ("annotation", "took_ms"), [("other", 5000), ("volume.kubernetes.io/selected-node", 2000)]
)
def test_provisioning_counts_from_when_it_could_begin(annotation, took_ms):
    provisioning = BindingTimer(["claim"])
    annotated = {"metadata": {"name": "claim", "annotations": {annotation: "node"}}}
    bound = {**annotated, "status": {"phase": "Bound"}}
    for at, claim in {
        10: {"metadata": {"name": "claim"}},
        13: annotated,
        15: bound,
        19: bound,
    }.items():
        provisioning.on_claim(Change("MODIFIED", claim, at))

    assert provisioning.took_ms == {"claim": took_ms}
