"""Which of other people's pods become samples."""

from types import SimpleNamespace

import pytest

from seatrial.attach.facts import Facts
from seatrial.attach.judge import judge
from seatrial.attach.measuring import observer as module
from seatrial.attach.measuring.ledger import Ledger
from seatrial.attach.measuring.observer import Observer
from seatrial.attach.measuring.recorder import Recorder
from seatrial.kube.mirror import Change
from seatrial.model.attach import AttachSpec


def pod(name, phase="Pending", ready=False):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    return {
        "metadata": {"name": name, "namespace": "shop", "uid": name},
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
        self.claims = {"data": {"spec": {"volumeName": "pv", "storageClassName": "fast"}}}
        self.recorder = Recorder(Ledger({}.get, 600), self.claims.get, {}.get, {}.get)
        self.pods = self
        self.observer = Observer(SimpleNamespace(spec=self.spec), self.facts)

    def unbroken_since(self, moment):
        return self.broke_at <= moment

    def on_time(self, began, _):
        return self.unbroken_since(began)

    def see(self, kind, obj, after=0):
        self.now += after
        self.observer.on_pod(self, Change(kind, obj, self.now))

    def wait(self, seconds):
        self.now += seconds
        self.observer.settle()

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
    failure = {"reason": "FailedMount", "message": '"pv": bad', "involvedObject": {"uid": "db"}}
    scene.recorder.on_event(Change("ADDED", failure, scene.now))
    scene.broke_at = scene.now + 1
    scene.see("MODIFIED", pod("db", "Running", ready=True), after=30)
    scene.wait(10)

    verdict = scene.verdict()
    assert [each.code for each in verdict.findings] == ["MountError"]
    assert (verdict.results.discarded, verdict.results.pod_ready) == (1, None)


def test_a_pod_that_is_stuck_from_before_a_short_window_to_its_end_is_reported(monkeypatch):
    scene = Scene(monkeypatch, observe={"window": "5m"})
    scene.pods = [pod("old")]
    scene.observer.adopt(scene)

    scene.wait(299)
    assert scene.verdict().findings == []
    scene.wait(1)
    assert [each.code for each in scene.verdict().findings] == ["PodNotStarted"]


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
