"""Cleaning up after a deleted trial, and after a deleted namespace's grant, never gets stuck."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

from seatrial.kube.errors import Denied
from seatrial.model.ingress import INGRESS_SCALE_TEST
from seatrial.runtime import grant_cleanup
from seatrial.runtime.cleanup import clean_up_for_deletion
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.grants import GRANT_LABEL
from seatrial.runtime.run import Trial
from seatrial.runtime.tasks import background


async def test_an_invalid_spec_does_not_block_a_trials_deletion():
    metadata = {"name": "a", "namespace": "a", "uid": "1", "resourceVersion": "1", "generation": 1}
    body = {
        "apiVersion": "seatrial.dev/v1alpha1",
        "kind": INGRESS_SCALE_TEST.name,
        "metadata": metadata,
        "spec": {"cleanup": "FromALaterRelease"},
    }
    context = ReconcileContext(Cluster(Mock(), "system", "image"), INGRESS_SCALE_TEST, body)
    context.report_leftovers = AsyncMock()
    trial = Trial(
        INGRESS_SCALE_TEST, None, None, None, None, (), pace_removal=AsyncMock(return_value=1)
    )

    await clean_up_for_deletion(trial, context)

    assert "its spec is invalid" in context.report_leftovers.call_args.args[0]


class Unchanging(list):
    """An informer whose objects never change, and in which no lookup finds anything."""

    failure = None

    def get(self, name):
        return None

    def waking(self, event):
        return nullcontext()


async def test_a_refused_deletion_of_left_over_rights_is_tried_again(monkeypatch):
    roles = Unchanging([{"metadata": {"uid": "1", "labels": {GRANT_LABEL: "gone"}}}])
    informers = iter([roles, Unchanging()])
    watches = SimpleNamespace(open=lambda *_: nullcontext(next(informers)))
    refusals, deleted = [Denied("not yet")], asyncio.Event()

    async def delete(client, role):
        if refusals:
            raise refusals.pop()
        deleted.set()

    monkeypatch.setattr(grant_cleanup, "_delete_left_overs", delete)
    monkeypatch.setattr(grant_cleanup, "_RETRY_SECONDS", 0.01)
    cluster = SimpleNamespace(client=None, watches=watches)

    async with asyncio.timeout(5), background(grant_cleanup.clean_up_grants(cluster)):
        await deleted.wait()
