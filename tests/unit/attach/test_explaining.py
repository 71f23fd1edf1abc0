"""`seatrial why`: from what a cluster still holds to the probe's causes."""

from datetime import UTC, datetime

import pytest

from seatrial.attach.explaining.explain import explain
from seatrial.attach.explaining.reconstruct import ClusterState
from seatrial.attach.measuring.attachments import attachment_name
from seatrial.attach.measuring.slim import PROVISIONER
from seatrial.cli.options import UsageError
from seatrial.cli.streams import print_report
from seatrial.cli.why_reading import scope_of
from seatrial.cli.why_text import as_text

T0 = 1_800_000_000
UNIQUE = "kubernetes.io/csi/driver^pv"


def at(second):
    return datetime.fromtimestamp(T0 + second, UTC).isoformat()


def condition(name, status, since):
    return {"type": name, "status": str(status), "lastTransitionTime": at(since)}


def pod(running=None, ready=None, restarts=0, **status):
    """It is created at 0 and scheduled at 1."""
    waiting = {"waiting": {"reason": "ContainerCreating"}}
    state = waiting if running is None else {"running": {"startedAt": at(running)}}
    conditions = [condition("PodScheduled", True, 1), condition("Ready", bool(ready), ready or 1)]
    return {
        "metadata": {"name": "db", "namespace": "shop", "uid": "db", "creationTimestamp": at(0)},
        "spec": {
            "nodeName": "node",
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
            "containers": [{"volumeMounts": [{"name": "data"}]}],
        },
        "status": {
            "phase": "Pending" if running is None else "Running",
            "startTime": at(1),
            "conditions": conditions,
            "containerStatuses": [{"state": state, "restartCount": restarts}],
            **status,
        },
    }


def attachment(created, picked_up=None, attached=None, node="node", deleted=None, **status):
    writes = [(picked_up, "f:metadata", "f:finalizers"), (attached, "f:status", "f:attached")]
    metadata = {
        "name": attachment_name(UNIQUE, node),
        "uid": node,
        "creationTimestamp": at(created),
        "deletionTimestamp": deleted and at(deleted),
        "finalizers": picked_up and ["attacher"],
        "managedFields": [
            {"time": at(second), "fieldsV1": {part: {field: {}}}}
            for second, part, field in writes
            if second
        ],
    }
    spec = {"attacher": "driver", "nodeName": node, "source": {"persistentVolumeName": "pv"}}
    return {"metadata": metadata, "spec": spec, "status": {"attached": bool(attached), **status}}


def event(reason, first, message="", last=None, count=1):
    return {
        "metadata": {"name": f"db.{first}", "creationTimestamp": at(first)},
        "involvedObject": {"uid": "db"},
        "reason": reason,
        "message": f'for volume "pv" {message}',
        "firstTimestamp": at(first),
        "lastTimestamp": at(last or first),
        "count": count,
    }


def node(ready=True):
    status = {
        "conditions": [condition("Ready", ready, 0)],
        "volumesAttached": [{"name": UNIQUE}],
        "volumesInUse": [UNIQUE],
    }
    return {"metadata": {"creationTimestamp": at(-60)}, "status": status}


def explained(pod, attachments, events, now=100):
    """With `attachments` None, the user may read nothing outside the namespace."""
    claim = {
        "metadata": {"uid": "claim", "annotations": {PROVISIONER: "driver"}},
        "spec": {"volumeName": "pv", "storageClassName": "fast"},
        "status": {"phase": "Bound"},
    }
    nodes = {"node": node(), "old": node(), "lost": node(ready=False)}
    for name, each in nodes.items():
        each["metadata"]["name"] = name
    drivers = {"driver": {"spec": {"attachRequired": True}}}
    rest = (None, {}, {}) if attachments is None else (nodes, {}, drivers)
    return explain(ClusterState(T0 + now, [pod], {"data": claim}, events, attachments, *rest), 20)


def attached(second, mounted=None):
    return [event("SuccessfulAttachVolume", second), event("Pulled", mounted or second + 1)]


HELD = event("FailedAttachVolume", 1, "Multi-Attach error")
WAITING = event("FailedAttachVolume", 1) | {
    "message": 'Waiting for detach for volume "pv" Volume is already used by pod(s) old'
}
REFUSED = event("FailedAttachVolume", 2, "rpc error: no", last=17, count=6)
STARTED = pod(running=33, ready=34)
FULL = pod(phase="Failed", reason="VolumeAttachmentLimitExceeded")
CASES = {
    "a slow driver": (STARTED, [attachment(1, 1, 30)], attached(30), "SlowAttach"),
    "its Events have expired": (STARTED, [attachment(1, 1, 30)], [], "SlowAttach"),
    "a queue": (STARTED, [attachment(1, 29, 30)], attached(30), "AttachQueue"),
    "errors that ended": (STARTED, [attachment(1, 1, 30)], [REFUSED, *attached(30)], "AttachError"),
    "a move": (STARTED, [attachment(29, 29, 30)], [HELD, *attached(30)], "MultiAttach"),
    "perhaps an earlier detach": (STARTED, [attachment(29, 29, 30)], attached(30), None),
    "a slow mount": (STARTED, [attachment(1, 1, 2)], attached(2, mounted=32), "SlowMount"),
    "perhaps the status update": (pod(12, 12), [attachment(1, 1, 2)], attached(2, 12), None),
    "a slow image": (STARTED, [attachment(1, 1, 2)], attached(2), None),
    "attached again since": (STARTED, [attachment(80, 80, 90)], attached(2), None),
    "moved on since": (STARTED, [attachment(80, 80, 90, "old")], attached(2), None),
    "no attacher": (pod(), [attachment(1)], [], "AttachQueue"),
    "refused": (pod(), [attachment(1, 1, attachError={"message": "no"})], [], "AttachError"),
    "in use elsewhere": (pod(), [attachment(-9, -9, -8, "old")], [HELD], "MultiAttach"),
    "on a lost node": (pod(), [attachment(-9, -9, -8, "lost")], [HELD], "ForceDetachWait"),
    "on a deleted node": (pod(), [attachment(-9, -9, -8, "gone")], [HELD], "ForceDetachWait"),
    "never detached": (pod(), [attachment(-9, -9, -8, "old", deleted=2)], [HELD], "SlowDetach"),
    "never mounted": (pod(), [attachment(1, 1, 2)], [event("FailedMount", 9)], "MountError"),
    "failed by the kubelet": (FULL, [], [REFUSED], "AttachLimit"),
    "no rights, slow": (STARTED, None, attached(30), None),
    "no rights, stuck": (pod(), None, [], None),
    "no rights, refused": (pod(), None, [REFUSED], "AttachError"),
    "no rights, held": (pod(), None, [HELD], "MultiAttach"),
    "newer words, a move": (
        STARTED,
        [attachment(29, 29, 30)],
        [WAITING, *attached(30)],
        "MultiAttach",
    ),
    "newer words, no rights": (pod(), None, [WAITING], "MultiAttach"),
    "no rights, a move": (STARTED, None, [HELD, *attached(30)], "MultiAttach"),
}


@pytest.mark.parametrize(("pod", "attachments", "events", "cause"), CASES.values(), ids=CASES)
def test_the_cause_is_named_only_from_evidence(pod, attachments, events, cause):
    explanation = explained(pod, attachments, events)

    (start,) = explanation.starts
    named = {each.code for each in explanation.findings} - {"BackoffSteps", "PodNotStarted"}
    if pod is FULL:
        named -= {"AttachError"}
    assert (start.cause, named) == (cause, {cause} - {None})
    assert sum(start.phase_seconds.values()) + (start.unattributed_seconds or 0) == start.seconds


def other(reason, first, message="", last=None, count=1, uid="db"):
    """An Event that is about no PersistentVolume."""
    about = {"message": message, "involvedObject": {"uid": uid}}
    return event(reason, first, last=last, count=count) | about


def scheduled_at_300(*events):
    late = pod(303, 304)
    late["status"]["conditions"][0] = condition("PodScheduled", True, 300)
    return late, [attachment(300, 300, 301)], [*events, *attached(301)]


def failing(message, second):
    return [attachment(1, 1, attachError={"message": message, "time": at(second)})]


def provisioned(asked, done):
    steps = [("Provisioning", asked), ("ProvisioningSucceeded", done)]
    return [other(reason, second, uid="claim") for reason, second in steps]


LATE, ATTACHED = pod(301, 302), [attachment(1, 1, 2)]
NO_SLOT, NO_CPU = "3 node(s) exceed max volume count.", "3 Insufficient cpu."
EXHAUSTED, UNKNOWN = "code = ResourceExhausted", "not found in the list of registered CSI drivers"
BUSY, NO_SECRET = event("FailedAttachVolume", 2, "busy"), 'for volume "tls": secret not found'
NOT_CACHED = other("FailedMount", 2, 'for volume "token": failed to sync cache')
MIXED = {
    "a full node, then one timeout": (
        LATE,
        [attachment(1, 1, 299)],
        [
            event("FailedAttachVolume", 2, EXHAUSTED, last=280, count=11),
            event("FailedAttachVolume", 295, "code = DeadlineExceeded"),
            *attached(299),
        ],
        "AttachLimit",
    ),
    "the backoff goes on after another error": (
        LATE,
        [attachment(1, 1, 299)],
        [
            event("FailedAttachVolume", 2, EXHAUSTED, last=60, count=7),
            event("FailedAttachVolume", 129, "busy"),
            *attached(299),
        ],
        "AttachError",
    ),
    "one error among others": (
        LATE,
        ATTACHED,
        [event("FailedMount", 3, UNKNOWN, 290, 11), event("FailedMount", 200), *attached(2, 300)],
        "DriverNotRegistered",
    ),
    "one error, then a slow call": (
        LATE,
        [attachment(1, 1, 299)],
        [BUSY, *attached(299)],
        "SlowAttach",
    ),
    "one error, then an endless call": (pod(), failing("busy", 2), [BUSY], "SlowAttach"),
    "an error that is newer than its Event": (
        pod(),
        failing(EXHAUSTED, 395),
        [BUSY],
        "AttachLimit",
    ),
    "one error, then a missing Secret": (
        pod(),
        ATTACHED,
        [event("FailedMount", 3), other("FailedMount", 4, NO_SECRET, 390, 12)],
        "OtherVolumeError",
    ),
    "a cache that was not yet filled": (
        LATE,
        ATTACHED,
        [NOT_CACHED, *attached(2, 300)],
        "SlowMount",
    ),
    "that, and a mount that never ends": (pod(), ATTACHED, [NOT_CACHED], "SlowMount"),
    "no slot, then a new node": (
        *scheduled_at_300(other("FailedScheduling", 0, NO_SLOT), other("FailedScheduling", 298)),
        "AttachLimit",
    ),
    "no CPU, then no slot, then a new volume": (
        *scheduled_at_300(
            other("FailedScheduling", 0, NO_CPU),
            other("FailedScheduling", 297, NO_SLOT),
            *provisioned(299, 300),
        ),
        None,
    ),
    "a new volume, then no slot": (
        *scheduled_at_300(*provisioned(1, 5), other("FailedScheduling", 5, NO_SLOT)),
        "AttachLimit",
    ),
    "one error, then a slow creation": (
        *scheduled_at_300(*provisioned(1, 299), other("ProvisioningFailed", 2, uid="claim")),
        "SlowProvision",
    ),
}


@pytest.mark.parametrize(("pod", "attachments", "events", "cause"), MIXED.values(), ids=MIXED)
def test_of_several_causes_each_gets_only_its_own_time(pod, attachments, events, cause):
    assert explained(pod, attachments, events, now=400).starts[0].cause == cause


@pytest.mark.parametrize(("seconds", "words"), [((2, 3, 5), "3 errors"), ((5, 5, 5), "1 error")])
def test_retries_are_counted_although_each_error_has_another_text(seconds, words):
    events = [event("FailedAttachVolume", it, f"request {n}") for n, it in enumerate(seconds)]

    explanation = explained(pod(), failing("request 2", 5), events, now=8)

    assert f"After {words} the last was" in explanation.findings[0].message


def test_a_secret_that_was_missing_is_named_after_the_pod_has_started():
    events = [other("FailedMount", 1, NO_SECRET, 250, 10), *attached(2, 300)]

    found = explained(LATE, ATTACHED, events, now=400).findings[0]

    assert (found.code, NO_SECRET in found.message) == ("OtherVolumeError", True)


@pytest.mark.parametrize(
    ("pod", "seconds"),
    [
        (pod(5, ready=60), 60),
        (pod(5, ready=86_400), 5),
        (pod(5, conditions=[condition("Ready", False, 5000)]), 5),
        (pod(80_000, ready=80_001, restarts=3), None),
        (pod(phase="Failed", message="Out of cpu"), None),
    ],
    ids=["slow probes", "Ready again", "no longer Ready", "restarted", "never ran"],
)
def test_what_happened_to_a_pod_later_is_not_taken_for_its_start(pod, seconds):
    explanation = explained(pod, [attachment(1, 1, 2)], [], now=90_000)

    assert [each.seconds for each in explanation.starts] == ([seconds] if seconds else [])
    assert (explanation.findings, list(explanation.left_out)) == ([], [] if seconds else ["db"])


@pytest.mark.parametrize(
    ("pod", "summary"),
    [
        (pod(5, ready=6), "1 done within 20s."),
        (pod(5, ready=600), "1 slower than 20s."),
        (pod(5, ready=905), "1 of unknown length."),
        (pod(50, ready=950), "1 slower than 20s."),
        (pod(5, conditions=[condition("Ready", False, 500)]), "1 of unknown length."),
    ],
)
def test_a_start_is_done_in_time_only_if_its_first_ready_is_known(pod, summary):
    assert explained(pod, [attachment(1, 1, 2)], [], 1000).summary.startswith(f"1 start: {summary}")


def test_a_late_ready_is_shown_although_it_may_not_be_the_first():
    explanation = explained(pod(5, ready=905), [attachment(1, 1, 2)], [], now=1000)

    assert explanation.starts[0].ready_unknown
    assert "db last became Ready 15m after its containers first ran." in " ".join(explanation.notes)


@pytest.mark.parametrize(
    "events",
    [
        [event("FailedCreatePodSandBox", 5)],
        [event("NetworkNotReady", 5)],
        [HELD, event("FailedCreatePodSandBox", 5)],
        [REFUSED, event("FailedCreatePodSandBox", 25)],
    ],
)
def test_no_attach_is_assumed_for_a_pod_that_has_another_failure(events):
    explanation = explained(pod(), None, events)

    assert [(each.waiting_in, each.cause) for each in explanation.starts] == [("mount", None)]
    assert [each.code for each in explanation.findings] == ["PodNotStarted"]


def unready(container, sandbox=None, **status):
    """It first ran at 5, and stopped being Ready at 9000."""
    conditions = [condition("PodScheduled", True, 1), condition("Ready", False, 9000)]
    conditions += [condition("PodReadyToStartContainers", *sandbox)] if sandbox else []
    return pod(5, conditions=conditions, containerStatuses=[container], **status)


def ran(second):
    return {"terminated": {"startedAt": at(second)}}


def waits(reason, last_ran, restarts):
    waiting = {"waiting": {"reason": reason}}
    return {"state": waiting, "lastState": ran(last_ran), "restartCount": restarts}


ENDED, NO_MOUNT = {"state": ran(5)}, [event("FailedMount", 9002)]
INITIALIZING = unready(
    waits("PodInitializing", 5, 0),
    phase="Pending",
    initContainerStatuses=[{"state": {"running": {"startedAt": at(9004)}}, "restartCount": 1}],
)
AGAIN = {
    "no mount": (unready(ENDED), NO_MOUNT, 100, "mount", ["MountError"]),
    "an old sandbox": (unready(ENDED, (True, 4)), NO_MOUNT, 100, "mount", ["MountError"]),
    "many restarts": (unready(waits(None, 800, 7)), NO_MOUNT, 100, "mount", ["MountError"]),
    "no Events": (unready(ENDED, (False, 9000)), [], 100, "mount", ["PodNotStarted"]),
    "init containers": (INITIALIZING, [REFUSED], 9, "start", []),
    "stuck init containers": (INITIALIZING, [], 100, "start", ["PodNotStarted"]),
}


@pytest.mark.parametrize("attachments", [[attachment(1, 1, 2)], None], ids=["admin", "no rights"])
@pytest.mark.parametrize(("pod", "events", "seconds", "phase", "codes"), AGAIN.values(), ids=AGAIN)
def test_a_pod_that_starts_again_is_timed_from_when_it_stopped_being_ready(
    attachments, pod, events, seconds, phase, codes
):
    explanation = explained(pod, attachments, attached(2) + events, now=9000 + seconds)

    assert explanation.summary == f"1 start: 1 {'stuck' if codes else 'still starting'}."
    assert [(each.seconds, each.waiting_in) for each in explanation.starts] == [(seconds, phase)]
    assert [each.code for each in explanation.findings] == codes
    assert any("starting again" in each for each in explanation.notes)


def test_a_container_that_has_crashed_since_a_failed_mount_is_no_start():
    crashing = unready(waits("CrashLoopBackOff", 9050, 4), (True, 9010))

    explanation = explained(crashing, [attachment(1, 1, 2)], NO_MOUNT, now=9100)

    assert (explanation.findings, list(explanation.left_out)) == ([], ["db"])


def test_a_young_pod_is_not_stuck():
    explanation = explained(pod(), [attachment(1, 1)], [], now=9)

    assert (explanation.summary, explanation.findings) == ("1 start: 1 still starting.", [])


def test_the_text_has_the_finding_the_phases_and_the_accuracy(capsys):
    print_report(as_text("Pod/db in shop", explained(*CASES["no attacher"][:3])))

    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith("Pod/db in shop 1 start: 1 stuck. Warning AttachQueue")
    assert "db AttachQueue 1m40s+ 1s 0s 1m39s+" in text
    assert "Times are good to a second" in text


@pytest.mark.parametrize(
    ("words", "title"),
    [
        ("", "Namespace/shop"),
        ("ns/shop", "Namespace/shop"),
        ("pods db-0", "Pod/db-0 in shop"),
        ("statefulset.apps/db", "StatefulSet/db in shop"),
    ],
)
def test_targets_are_named_as_for_kubectl(words, title):
    assert scope_of(words.split(), "shop").title == title


@pytest.mark.parametrize("words", ["db-0", "pod/", "pod/a pod/b", "service/a", "ns/other"])
def test_a_bad_target_is_refused(words):
    with pytest.raises(UsageError):
        scope_of(words.split(), "shop")
