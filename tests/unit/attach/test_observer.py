"""Which of other people's pods become samples."""

from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from seatrial.attach.facts import Facts
from seatrial.attach.judge import judge
from seatrial.attach.measuring import observer as module
from seatrial.attach.measuring.attachments import AttachmentTracker
from seatrial.attach.measuring.observer import Observer
from seatrial.attach.measuring.recorder import Recorder
from seatrial.kube.informer import Change
from seatrial.model.attach import AttachSpec

NOON = "2026-01-01T12:00:00Z"


class Pods(list):
    live = True


def pod(name, phase="Pending", ready=False):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    return {
        "metadata": {"name": name, "namespace": "shop", "uid": name, "creationTimestamp": NOON},
        "spec": {"nodeName": "node", "volumes": volumes},
        "status": {"phase": phase, "conditions": [{"type": "Ready", "status": str(ready)}]},
    }


class Scene:
    """An observer with a clock that the test sets, and stand-ins for its watches."""

    def __init__(self, monkeypatch, **spec):
        self.now, self.broke_at = 100, 0
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(module.metrics, "record_start", lambda *_: None)
        self.spec, self.facts = AttachSpec(**{"observe": {}, **spec}), Facts("v1.34.0")
        bound = {"volumeName": "pv", "storageClassName": "fast"}
        self.claims = {"data": {"spec": bound, "status": {"phase": "Bound"}}}
        self.nodes = {"node": {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}}
        attachment_tracker = AttachmentTracker(self.nodes.get, {}.get, 600)
        self.recorder = Recorder(attachment_tracker, self.claims.get, {}.get, self.nodes.get)
        self.pods = Pods()
        self.observer = Observer(SimpleNamespace(spec=self.spec), self.facts)

    def unbroken_since(self, moment):
        return self.broke_at <= moment

    pods_unbroken_since = unbroken_since

    def timestamps_reliable(self, began, _):
        return self.unbroken_since(began)

    def see(self, kind, obj, after=0):
        self.now += after
        self.observer.on_pod(self, Change(kind, obj, self.now))

    def wait(self, seconds):
        self.now += seconds
        self.observer.settle(self.now)

    def start_quickly(self):
        self.wait(10)
        self.see("ADDED", pod("quick"))
        self.see("MODIFIED", pod("quick", "Running", ready=True), after=1)
        self.wait(10)

    def verdict(self):
        return judge(self.spec, self.facts)


@pytest.mark.parametrize(
    ("kind", "phase", "after", "broken", "expected"),
    [
        ("DELETED", "Pending", 5, False, "Passed"),
        ("DELETED", "Pending", 300, False, "Failed"),
        ("DELETED", "Pending", 300, True, "Inconclusive"),
        ("MODIFIED", "Succeeded", 5, False, "Passed"),
        ("MODIFIED", "Succeeded", 5, True, "Inconclusive"),
        ("MODIFIED", "Succeeded", 300, False, "Inconclusive"),
    ],
)
def test_a_slow_pod_that_ends_before_it_is_ready_rules_out_a_pass(
    monkeypatch, kind, phase, after, broken, expected
):
    scene = Scene(monkeypatch)
    scene.see("ADDED", pod("job"))
    scene.broke_at = scene.now + 1 if broken else 0
    scene.see(kind, pod("job", phase), after)
    scene.start_quickly()

    assert scene.verdict().phase == expected


def test_a_longer_threshold_does_not_excuse_a_pod_that_outlasted_its_own(monkeypatch):
    scene = Scene(monkeypatch, thresholds={"attachP95": "1m"})
    scene.see("ADDED", pod("db"))
    scene.see("DELETED", pod("db"), after=40)
    scene.start_quickly()

    assert "thresholds.podReadyP95" in [each.subject for each in scene.verdict().unmeasured]


def test_the_fault_of_a_start_that_could_not_be_timed_is_still_reported(monkeypatch):
    scene = Scene(monkeypatch)
    scene.see("ADDED", pod("db"))
    message = 'MountVolume.SetUp failed for volume "pv" : bad'
    failure = {"reason": "FailedMount", "message": message, "involvedObject": {"uid": "db"}}
    scene.recorder.on_event(Change("ADDED", failure, scene.now))
    scene.broke_at = scene.now + 1
    scene.see("MODIFIED", pod("db", "Running", ready=True), after=30)
    scene.wait(10)

    verdict = scene.verdict()
    assert [each.code for each in verdict.findings] == ["MountError"]
    assert (verdict.results.discarded, verdict.results.pod_ready) == (1, None)


def test_a_pod_that_is_stuck_from_before_a_short_window_to_its_end_is_reported(monkeypatch):
    scene = Scene(monkeypatch, observe={"window": "5m"})
    scene.pods.append(pod("old"))
    scene.observer.adopt(scene)

    scene.wait(299)
    assert scene.verdict().findings == []
    scene.wait(1)
    assert [each.code for each in scene.verdict().findings] == ["PodNotStarted"]


@pytest.mark.parametrize(
    ("phase", "timestamp", "age", "expected"),
    [
        ("Pending", "creationTimestamp", 86_400, ["PodNotStarted"]),
        ("Pending", "creationTimestamp", 5, []),
        ("Running", "deletionTimestamp", 86_400, ["StuckTerminating"]),
        ("Running", "deletionTimestamp", 5, []),
    ],
)
def test_a_window_shorter_than_the_thresholds_reports_a_pod_that_has_long_been_stuck(
    monkeypatch, phase, timestamp, age, expected
):
    scene = Scene(monkeypatch, observe={"window": "10s"}, thresholds={"podReadyP95": "5m"})
    scene.pods.append(old := pod("old", phase))
    old["metadata"][timestamp] = (module.status.now() - timedelta(seconds=age)).isoformat()
    scene.observer.adopt(scene)
    scene.wait(10)

    assert [each.code for each in scene.verdict().findings] == expected


@pytest.mark.parametrize(("storage_class", "wanted"), [("fast", True), ("cold", False)])
def test_a_pod_of_another_class_is_neither_waited_for_nor_reported(
    monkeypatch, storage_class, wanted
):
    scene = Scene(monkeypatch, storageClassName=storage_class)
    leaving = pod("old", "Running")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    scene.see("MODIFIED", leaving)
    scene.see("ADDED", pod("new"))

    assert scene.observer.busy == wanted
    scene.wait(600)
    assert ("StuckTerminating" in [each.code for each in scene.verdict().findings]) == wanted


def test_a_timeout_stands_only_once_the_api_server_has_been_back_for_a_while(monkeypatch):
    scene = Scene(monkeypatch)
    scene.see("ADDED", pod("db"))
    scene.broke_at = scene.now + 590

    scene.wait(600)
    assert (scene.observer.overdue(scene.now), scene.facts.samples) == ({}, [])
    assert scene.observer.overdue(scene.now + 110) == {scene: ["db"]}
    scene.wait(110)
    assert scene.verdict().phase == "Failed"


def test_a_pod_on_a_lost_node_fails_the_threshold_and_not_the_driver(monkeypatch):
    scene = Scene(monkeypatch)
    scene.see("ADDED", pod("db"))
    scene.nodes.clear()
    scene.wait(600)

    lost, exceeded = scene.verdict().findings
    assert (lost.code, exceeded.code) == ("NodeUnavailable", "ThresholdExceeded")
    assert "Storage is not the cause" in exceeded.remedy


@pytest.mark.parametrize(("live", "discarded"), [(True, None), (False, 1)])
def test_a_pod_that_arrives_ready_is_an_old_one_unless_it_comes_from_a_new_list(
    monkeypatch, live, discarded
):
    scene = Scene(monkeypatch)
    scene.pods.live, running = live, pod("db", "Running", ready=True)
    running["status"]["startTime"] = NOON
    scene.see("ADDED", running)
    scene.wait(10)

    assert scene.verdict().results.discarded == discarded


@pytest.mark.parametrize(("last_run", "missed"), [("12:00:00", "2 pods"), ("12:00:01", "1 pod")])
def test_pods_that_came_between_windows_are_counted(monkeypatch, last_run, missed):
    scene = Scene(monkeypatch)
    scene.facts.unwatched_since = datetime.fromisoformat(f"2026-01-01T{last_run}Z")
    scene.pods += [pod("before", "Running", ready=True), {"metadata": {"name": "without-claims"}}]
    scene.observer.adopt(scene)
    scene.start_quickly()
    scene.observer.admitting = False
    scene.see("ADDED", pod("after"))

    verdict = scene.verdict()
    (found,) = (each for each in verdict.findings if each.code == "StartsMissed")
    assert (verdict.phase, found.severity) == ("Passed", "Info")
    assert f"at least {missed} created" in found.message


def test_the_debug_log_says_what_became_of_each_start(monkeypatch, caplog):
    caplog.set_level("DEBUG", logger="seatrial.attach")
    scene = Scene(monkeypatch)
    for name, phase, seconds in [("brief", "Succeeded", 5), ("slow", "Succeeded", 300)]:
        scene.see("ADDED", pod(name))
        scene.see("MODIFIED", pod(name, phase), seconds)
    scene.start_quickly()

    assert [message.partition("/")[2] for message in caplog.messages] == [
        "brief is abandoned: the pod ended early, within the threshold",
        "slow is discarded: it was slow, and ended before it was Ready",
        "quick is a sample",
    ]


def test_a_pod_that_the_kubelet_fails_at_the_volume_limit_never_started(monkeypatch):
    scene = Scene(monkeypatch, thresholds={"podReadyP95": "5m"})
    scene.see("ADDED", pod("db"))
    failed = pod("db", "Failed")
    failed["status"] |= {"reason": "VolumeAttachmentLimitExceeded", "message": "It is full."}
    scene.see("MODIFIED", failed, after=123)

    limit, exceeded = scene.verdict().findings
    assert (limit.code, exceeded.code) == ("AttachLimit", "ThresholdExceeded")
    assert limit.message.endswith("The kubelet failed the pod: It is full.")
