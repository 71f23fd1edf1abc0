"""Which stuck attachments are reported at the end of a window."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from seatrial.attach.facts import Facts
from seatrial.attach.judge import judge
from seatrial.attach.measuring import window
from seatrial.attach.measuring.attachments import AttachmentTracker
from seatrial.model.attach import AttachSpec

DETACHING = {"deletionTimestamp": "yesterday"}, {"attached": True}
ATTACHED = {}, {"attached": True}
QUEUED = {}, {}
REFUSED = {}, {"attachError": {"message": "no"}}
SELECTING = {"observe": {"selector": {"matchLabels": {"app": "db"}}}}
SHORT = {"observe": {"window": "10s"}, "thresholds": {"podReadyP95": "5m"}}
CASES = {
    "a short window": (SHORT, DETACHING, 10, {}, ["SlowDetach"]),
    "less than the window": (SHORT, DETACHING, 9, {}, []),
    "a long window": ({}, DETACHING, 120, {}, ["SlowDetach"]),
    "less than two minutes": ({}, DETACHING, 119, {}, []),
    "healthy": ({}, ATTACHED, 600, {}, []),
    "never taken up": ({}, QUEUED, 120, {}, ["AttachQueue"]),
    "failing": ({}, REFUSED, 1, {}, ["AttachError"]),
    "another namespace": ({}, DETACHING, 600, {"namespace": "other"}, []),
    "another class": ({"storageClassName": "cold"}, DETACHING, 600, {}, []),
    "no pod uses it": ({}, DETACHING, 600, {"name": "unused"}, ["SlowDetach"]),
    "a selected pod uses it": (SELECTING, DETACHING, 600, {}, ["SlowDetach"]),
    "no selected pod uses it": (SELECTING, DETACHING, 600, {"name": "unused"}, []),
}


@pytest.mark.parametrize(("spec", "state", "seconds", "claim", "codes"), CASES.values(), ids=CASES)
async def test_stuck_attachments(monkeypatch, spec, state, seconds, claim, codes):
    async def caught_up(*_):
        return False

    monkeypatch.setattr(window, "catch_up", caught_up)
    monkeypatch.setattr(window, "time", SimpleNamespace(monotonic=lambda: 100 + seconds))
    spec = AttachSpec(**{"observe": {}, **spec})
    facts = Facts("v1.34.0", spec.storage_class_name, namespaces=["shop"])
    attachment = {
        "metadata": {"name": "attachment", "uid": "1", **state[0]},
        "spec": {
            "attacher": "driver",
            "nodeName": "node",
            "source": {"persistentVolumeName": "pv"},
        },
        "status": state[1],
    }
    tracker = AttachmentTracker({}.get, {}.get, 600)
    tracker.open([attachment], 100)
    claim = {"namespace": "shop", "name": "data", **claim}
    volumes = {"pv": {"spec": {"storageClassName": "fast", "claimRef": claim}}}
    run = SimpleNamespace(spec=spec, cluster=SimpleNamespace(watch=lambda _: nullcontext(volumes)))
    storage = SimpleNamespace(attachment_tracker=tracker, client=None, attachments=None)
    observer = SimpleNamespace(claims_seen={("shop", "data")})

    await window._record_stuck_attachments(run, facts, storage, observer, spec.observe)

    assert [each.code for each in judge(spec, facts).findings] == codes
