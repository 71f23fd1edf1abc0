import json
import math
from dataclasses import replace

import pytest

from seatrial.attach.facts import Attachment, Facts, Failure, Provisioning, Start, Stop, Volume
from seatrial.attach.judge import judge
from seatrial.attach.pod.records import VolumeReport
from seatrial.model.attach import AttachSpec, AttachStatus
from seatrial.model.codes.attach import AttachCode
from seatrial.report.attach import view

T0 = 100
UNCHECKED = "ThresholdNotChecked"
REFUSED = (Failure(AttachCode.ATTACH_ERROR, T0, T0, "no"),)


def volume(storage_class="fast", **marks):
    attachment = Attachment("pv", "node", "driver", T0, **marks)
    return Volume(
        "claim",
        "pv",
        storage_class,
        needs_attach=True,
        supports_fs_group=True,
        attachment=attachment,
    )


def start(number, tick=1.0, attach=0.25, mount=0.0, storage_class="fast", **changes):
    """Ready when the volume is attached, the kubelet's tick has come, and the mount is done."""
    marks = {"attached": T0 + attach, "listed": T0 + attach + 0.25, "in_use": T0 + tick}
    mounted = max(marks.values()) + mount
    healthy = Start(
        number,
        f"pod-{number}",
        node="node",
        kubelet_version="v1.34.0",
        volumes=[volume(storage_class, picked_up=T0, **marks)],
        created=T0,
        scheduled=T0,
        image_seen=mounted,
        ready=mounted,
        timing_reliable=True,
        is_sample=bool(number),
        report=VolumeReport([f"pod-{number - 1}"]),
    )
    return replace(healthy, **changes)


def observed(number, *arguments, **changes):
    return start(number, *arguments, **{"namespace": "shop", "report": None, **changes})


def stuck(number, waiting, **changes):
    never = dict.fromkeys(["image_seen", "ready", "report"])
    return start(number, **{**never, "volumes": [waiting], "timed_out": True, **changes})


def stop(number, driver=0.5, **changes):
    released = Attachment(
        "pv", "node", "driver", T0, detach_requested=151.5, detached=151.5 + driver
    )
    return replace(Stop(number, "pod", "node", 0, [released], 150, 151, is_sample=True), **changes)


def judged(starts, stops=None, planned=2, **spec):
    stops = [stop(each.number) for each in starts if each.is_sample] if stops is None else stops
    facts = Facts("v1.34.0", "fast", "driver", planned=planned, starts=starts, stops=stops)
    return judge(AttachSpec(**spec), facts)


def watched(starts, discarded_ms=(), **spec):
    facts = Facts("v1.34.0", starts=starts, discarded_ms=list(discarded_ms))
    return judge(AttachSpec(observe={}, **spec), facts)


def codes(judgement):
    """An Error has !, and Info has ?."""
    marks = {"Error": "!", "Warning": "", "Info": "?"}
    return [each.code + marks[each.severity] for each in judgement.findings + judgement.unmeasured]


POLLED = [8, 4, 16, 8, 1, 8, 8, 16, 4, 4]
WATCHED = [1, 3, 2, 8, 1, 7, 7, 1, 6, 6]


def incident(waits, **spec):
    starts = [start(number, wait) for number, wait in enumerate(waits, 1)]
    return judged([start(0, 99), *starts], planned=10, volumes=3, **spec)


@pytest.mark.parametrize("waits", [POLLED, WATCHED])
def test_ten_waits_alone_do_not_show_backoff(waits):
    assert codes(incident(waits)) == ["NodeStatusTick?"]


def test_the_original_incident_is_put_down_to_the_kubelet_and_not_to_storage():
    met, missed = incident(POLLED), incident(POLLED, thresholds={"podReadyP95": "10s"})

    assert (met.phase, met.results.pod_ready.mean_ms) == ("Passed", 7700)
    assert met.summary == (
        "Ready in 8.00 s (p95 16.00 s) over 10 starts with 3 volumes;"
        " the longest phase is kubeletReport at 7.50 s."
    )
    assert met.figures == {
        "podReadyP50Ms": 8000,
        "podReadyP95Ms": 16000,
        "attachP95Ms": 250,
        "detachP95Ms": 2000,
    }
    assert (missed.phase, codes(missed)) == ("Failed", ["NodeStatusTick", "ThresholdExceeded!"])
    assert missed.findings[0].message == (
        "9 of 10 starts waited for the kubelet's next node status update, with the volumes already"
        " attached, for a median of 7.50 s. The worst was start 3 on node, with 15.50 s."
    )
    assert "status update. Storage is not the cause" in missed.findings[1].remedy
    assert "longest wait was in kubeletReport, 97% of their time" in missed.findings[1].remedy


TWO = [start(1), start(2)]
NOT_ATTACHED = [start(number, volumes=[Volume("claim")]) for number in (1, 2)]
MOUNTING = volume(attached=101, listed=102, in_use=103)
FULL = "0/3 nodes are available: 3 node(s) exceed max volume count."
EXCEEDED = "ThresholdExceeded!"
VERDICTS = {
    "nothing": ([], {}, [UNCHECKED]),
    "healthy": (TWO, {}, []),
    "cut short": ([start(1)], {}, [UNCHECKED]),
    "retaken": ([start(1, 99, timing_reliable=False, is_sample=False), start(2), start(3)], {}, []),
    "attach over its limit": (TWO, {"attachP95": "200ms"}, [EXCEEDED]),
    "detach over its limit": (TWO, {"detachP95": "1s"}, [EXCEEDED]),
    "a slow driver within the limit": ([start(1, attach=5), start(2)], {}, ["SlowAttach?"]),
    "a slow driver": ([start(1, 9, attach=25), start(2)], {}, ["SlowAttach", EXCEEDED]),
    "a slow mount": ([start(1, mount=25), start(2)], {}, ["SlowMount", EXCEEDED]),
    "no attach": (NOT_ATTACHED, {}, ["NoAttachRequired?"]),
    "no attach to check": (NOT_ATTACHED, {"attachP95": "1s"}, ["NoAttachRequired?", UNCHECKED]),
    "lost": ([start(1), start(2, report=VolumeReport([None]))], {}, ["DataLost!"]),
    "stale": ([start(1), start(2, report=VolumeReport(["older"]))], {}, ["DataLost!"]),
    "a file lost": (
        [
            start(1, report=VolumeReport([None], files=9)),
            start(2, report=VolumeReport(["pod-1"], files=8)),
        ],
        {},
        ["DataLost!"],
    ),
    "two lanes": ([start(1), start(7, volume_set=1)], {}, []),
    "unwritable": (
        [start(n, report=VolumeReport([None], "denied")) for n in (1, 2)],
        {},
        ["DataNotChecked"],
    ),
    "corrupted": (
        [start(1), start(2, report=VolumeReport([None], "read-only"))],
        {},
        ["DataLost!", "VolumeUnwritable!"],
    ),
    "never picked up": ([stuck(0, volume())], {}, ["AttachQueue!", UNCHECKED]),
    "never attached": ([stuck(0, volume(picked_up=T0))], {}, ["SlowAttach!", UNCHECKED]),
    "refused": (
        [stuck(1, volume(failures=REFUSED), gave_up_at=T0 + 1)],
        {},
        ["AttachError!", EXCEEDED],
    ),
    "never mounted": ([stuck(0, MOUNTING)], {}, ["SlowMount!", UNCHECKED]),
    "never staged": (
        [
            stuck(
                0,
                MOUNTING,
                mount_failures=(Failure(AttachCode.MOUNT_TIMEOUT, 103, 103, "late", 3),),
            )
        ],
        {},
        ["MountTimeout!", "BackoffSteps", UNCHECKED],
    ),
    "no sandbox": ([stuck(0, MOUNTING, other_failure=True)], {}, ["PodNotStarted", UNCHECKED]),
    "never scheduled": ([stuck(0, volume(), scheduled=None)], {}, ["PodNotStarted", UNCHECKED]),
    "no slot": (
        [stuck(0, volume(), scheduled=None, limit_message=FULL, limit_changes=(T0,))],
        {},
        ["AttachLimit!", UNCHECKED],
    ),
}


@pytest.mark.parametrize(("starts", "thresholds", "expected"), VERDICTS.values(), ids=VERDICTS)
def test_verdicts(starts, thresholds, expected):
    judgement = judged(starts, thresholds=thresholds)

    assert codes(judgement) == expected
    failed = any(code.endswith("!") for code in expected)
    phase = "Failed" if failed else "Inconclusive" if UNCHECKED in expected else "Passed"
    assert judgement.phase == phase


@pytest.mark.parametrize(
    ("last", "thresholds", "expected"),
    [
        (stop(2, driver=5), {}, ["SlowDetach?"]),
        (stop(2, driver=5), {"detachP95": "3s"}, ["SlowDetach", EXCEEDED]),
        (stop(2, timed_out=True, attachments=[volume().attachment]), {}, ["SlowDetach!"]),
        (stop(2, timed_out=True, gone=None), {}, ["StuckTerminating!"]),
    ],
)
def test_stops(last, thresholds, expected):
    assert codes(judged(TWO, [stop(1), last], thresholds=thresholds)) == expected


def test_a_timeout_behind_a_broken_watch_counts_and_has_no_phases():
    results = judged([stuck(1, MOUNTING, timing_reliable=False)]).results

    (only,) = results.iterations
    assert (results.pod_ready.timed_out, only.stuck_in, only.phases_ms) == (1, "mount", {})


def test_the_summary_names_no_phase_when_the_time_is_in_none():
    judgement = watched([observed(1, mount=60, image_seen=None)])
    assert judgement.summary.endswith(". Ready in 61.00 s (p95 61.00 s) over 1 observed start.")


def test_a_volume_that_was_too_small_for_its_files_is_no_pass():
    starts = [start(0, report=VolumeReport([None], "No space left on device")), *TWO]
    assert codes(judged(starts, files=10)) == ["FilesNotCreated"]


def test_a_measured_change_of_ownership_is_not_held_against_the_mount():
    starts = [
        start(n, mount=9, report=VolumeReport([f"pod-{n - 1}"], None, 50, 8.5)) for n in (1, 2)
    ]
    assert codes(judged(starts)) == ["OwnershipChange?"]


def test_an_observed_change_of_ownership_is_only_suspected():
    (found,) = watched([observed(1, mount=9, always_changes_owner=True)]).findings
    assert (found.code, "suspected" in found.message) == ("OwnershipChange", True)


@pytest.mark.parametrize(
    ("slow", "expected"),
    [({"attach": 9}, ["SlowNode"]), ({"tick": 9}, ["NodeStatusTick?"]), ({"attach": 1.5}, [])],
)
def test_a_node_is_slow_by_its_storage_and_not_by_chance(slow, expected):
    starts = [start(1), start(2), start(3, node="odd", **slow), start(4, node="odd", **slow)]
    assert codes(judged(starts)) == expected


@pytest.mark.parametrize(
    ("fast", "slow", "discarded_ms", "phase"),
    [
        (0, 0, [], "Inconclusive"),
        (0, 0, [900], "Inconclusive"),
        (19, 1, [], "Passed"),
        (18, 2, [], "Failed"),
        (19, 0, [math.inf], "Passed"),
        (18, 1, [math.inf], "Inconclusive"),
        (18, 1, [900], "Passed"),
        (17, 2, [math.inf], "Failed"),
    ],
)
def test_an_observed_verdict_holds_whatever_the_discarded_starts_took(
    fast, slow, discarded_ms, phase
):
    starts = [observed(1)] * fast + [observed(2, attach=30)] * slow
    assert watched(starts, discarded_ms).phase == phase


def test_a_window_whose_starts_were_all_discarded_says_so():
    (finding,) = watched([], [900.0] * 6).unmeasured

    assert "6 of 6 starts could not be timed" in finding.message


def test_observed_classes_are_judged_apart():
    judgement = watched([observed(1), observed(2, attach=9, storage_class="cold")])

    assert [each.name for each in judgement.results.classes] == ["cold", "fast"]
    assert [(it.code, it.subject) for it in judgement.findings] == [
        ("SlowAttach", "StorageClass/cold")
    ]


def test_a_strangers_pod_that_was_stuck_before_the_window_is_reported_and_fails_nothing():
    old = stuck(0, volume(failures=REFUSED), namespace="shop", timing_reliable=False)

    judgement = watched([old, observed(1)])

    assert (judgement.phase, codes(judgement)) == ("Passed", ["AttachError"])


def test_the_largest_run_keeps_exact_totals_its_slowest_starts_and_a_small_status():
    long = "x" * 245
    starts = [
        observed(
            n, 1 + n / 1000, pod=f"{long}{n}", node=f"{long}{n}", storage_class=f"{long}{n % 99}"
        )
        for n in range(1, 1001)
    ]

    results = watched(starts).results

    assert (results.pod_ready.count, results.omitted_iterations) == (1000, 900)
    assert (results.omitted_nodes, results.omitted_classes) == (950, 79)
    assert [each.number for each in results.iterations] == list(range(901, 1001))
    assert len(json.dumps(results.to_json())) < 140 * 1024


def late_to_a_node(number, attaching, **changes):
    """It waits 590 s for an autoscaler, and is given up after `attaching` more."""
    waiting = volume(picked_up=T0)
    return stuck(number, waiting, created=T0 - 590, gave_up_at=T0 + attaching, **changes)


def test_a_warm_up_that_used_up_its_time_waiting_for_a_node_does_not_fail_the_driver():
    judgement = judged([late_to_a_node(0, attaching=10)])

    assert (judgement.phase, codes(judgement)) == ("Inconclusive", ["PodNotStarted", UNCHECKED])
    assert "spent most of its time in schedule" in judgement.unmeasured[0].message


@pytest.mark.parametrize(("attaching", "exceeded"), [(1, False), (10, True)])
def test_an_attach_that_was_cut_off_breaks_only_a_limit_that_it_outlasted(attaching, exceeded):
    starts = [observed(1), late_to_a_node(2, attaching, namespace="shop")]

    judgement = watched(starts, thresholds={"attachP95": "5s"})

    assert ("thresholds.attachP95" in [each.subject for each in judgement.findings]) == exceeded
    assert "SlowAttach" not in codes(judgement)


def test_a_wait_for_a_lost_node_is_reported_even_if_it_could_not_be_timed():
    held = replace(volume(), blockers=[Attachment("pv", "lost", "driver", 0, on_lost_node=True)])
    spoilt = observed(1, volumes=[held], timing_reliable=False, is_sample=False)

    assert codes(watched([spoilt], [math.inf])) == ["ForceDetachWait", UNCHECKED]


QUEUED = volume(picked_up=T0 + 8.9, attached=T0 + 9, listed=T0 + 9, in_use=T0)


@pytest.mark.parametrize(
    ("slow", "expected"),
    [
        ({"attach": 9, "volumes": [QUEUED]}, ["AttachQueue?"]),
        (
            {"mount": 9, "mount_failures": (Failure(AttachCode.MOUNT_ERROR, T0, T0 + 8, "bad"),)},
            ["MountError"],
        ),
        ({"mount": 9, "other_failure": True}, []),
    ],
)
def test_a_node_is_not_blamed_for_what_has_another_cause(slow, expected):
    starts = [start(1), start(2), start(3, node="odd", **slow), start(4, node="odd", **slow)]
    assert codes(judged(starts)) == expected


def test_one_slow_attach_on_a_node_does_not_clear_the_driver():
    judgement = watched([observed(1), observed(2, attach=30, node="odd")])
    assert codes(judgement) == ["SlowAttach", "SlowNode?", EXCEEDED]


def notes(results):
    """The report's lines below its tables."""
    return [it.text for it in view(AttachStatus(results=results)).blocks if hasattr(it, "text")]


def test_the_report_counts_retakes_if_there_were_any():
    results = judged(TWO).results

    assert "retaken" not in "".join(notes(results))
    assert notes(results.model_copy(update={"retaken": 4}))[0].startswith("4 samples retaken")


@pytest.mark.parametrize(
    ("namespace", "kinds"),
    [("", "warm-up, retakes"), ("shop", "from before the window, discarded")],
)
def test_a_finding_says_what_its_untimed_starts_were(namespace, kinds):
    starts = [start(n, is_sample=False, namespace=namespace, report=None) for n in (0, 1, 1)]
    for each in starts:
        each.attachments[0].failures = REFUSED

    assert judged(starts).findings[0].message.startswith(f"3 untimed starts ({kinds}) hit")


@pytest.mark.parametrize(
    ("case", "beginning"),
    [
        ("attach over its limit", "Failed on attachP95 (over 200ms). Ready in"),
        ("detach over its limit", "Failed on detachP95 (over 1s). Ready in"),
        ("corrupted", "Failed on DataLost, VolumeUnwritable. Ready in"),
        ("refused", "Failed on AttachError, podReadyP95 (over 20s). 1 of 1 start"),
        ("cut short", "Ready in"),
    ],
)
def test_the_summary_begins_with_what_failed(case, beginning):
    starts, thresholds, _ = VERDICTS[case]
    assert judged(starts, thresholds=thresholds).summary.startswith(beginning)


def test_an_empty_window_says_where_it_looked_and_for_what():
    def reason(namespaces, admitted=0, **spec):
        facts = Facts("v1.34.0", namespaces=namespaces, admitted=admitted)
        return judge(AttachSpec(**{"observe": {}, **spec}), facts).unmeasured[0].message

    narrow = {"storageClassName": "fast", "observe": {"selector": {"matchLabels": {"a": "b"}}}}

    assert reason(["shop"]) == (
        "No pod was created with a claim during the window, in the namespace shop."
        " Pods that were already running do not count."
    )
    assert "namespaces a, b, c, d, e or 2 others." in reason(list("abcdefg"))
    assert "selector was created with a claim of the class fast" in reason(["shop"], **narrow)
    assert reason(["shop"], admitted=1).startswith("The window had no start")


def test_the_summary_uses_the_word_start_in_one_sense():
    assert judged([start(1, ready=T0 + 9)], planned=1).summary.endswith(
        "over 1 start with 1 volume; the longest phase is the last, from image pull to Ready,"
        " at 8.00 s."
    )


@pytest.mark.parametrize(
    ("placement", "nodes", "where"),
    [
        ("Failover", "ab", "failing over from a to b"),
        ("Failover", "aba", "failing over between a and b"),
        ("SameNode", "aa", "on a"),
        ("EveryNode", "aab", "on 2 nodes"),
    ],
)
def test_the_report_names_both_ends_of_a_failover(placement, nodes, where):
    starts = [start(number, node=node) for number, node in enumerate(nodes)]
    assert f"(driver) {where}, " in notes(judged(starts, placement=placement).results)[-1]


def test_slow_provisioning_is_reported_from_the_warm_up():
    made = Provisioning(asked=T0 - 20, picked_up=T0 - 20, succeeded=T0)
    warm_up = start(0, created=T0 - 20)
    warm_up.volumes[0].provisioning = made

    assert codes(judged([warm_up, *map(start, range(1, 11))])) == ["SlowProvision?"]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ({"detach_requested": T0, "detach_error": "404"}, "SlowDetach"),
        ({"failures": REFUSED}, "AttachError"),
        ({"picked_up": T0}, "SlowAttach"),
        ({}, "AttachQueue"),
    ],
)
def test_an_observed_attachment_that_is_stuck_is_reported_without_a_pod(marks, expected):
    held = Attachment("other", "node", "driver", T0, **marks)
    facts = Facts("v1.34.0", starts=[observed(1)], stuck_attachments=[held])

    judgement = judge(AttachSpec(observe={}), facts)

    assert (judgement.phase, codes(judgement)) == ("Passed", [expected])
    assert judgement.findings[0].subject == "PersistentVolume/other"
