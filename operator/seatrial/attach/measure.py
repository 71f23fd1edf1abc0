"""Runs an AttachLatencyProbe's measurement: on its own pods, or on observed workloads."""

from contextlib import suppress

from seatrial.attach.facts import Facts
from seatrial.attach.measuring import slim
from seatrial.attach.measuring.drivers import version_of_driver
from seatrial.attach.measuring.placement_strategy import PlacementStrategy
from seatrial.attach.measuring.timeouts import SampleTimedOut
from seatrial.attach.measuring.watching import StorageWatches, watching, watching_storage
from seatrial.attach.measuring.window import observe
from seatrial.kube.client import Query
from seatrial.kube.resources import CLAIMS, PODS
from seatrial.kube.transport import counting_requests
from seatrial.model.attach import AttachSpec
from seatrial.model.base import OWNER_LABEL
from seatrial.runtime.run import Run


async def measure(run: Run[AttachSpec], facts: Facts) -> None:
    def count() -> None:
        facts.api_requests += 1

    with counting_requests(count):
        async with watching_storage(run) as storage:
            facts.driver_version = version_of_driver(storage.drivers.get(facts.driver or ""))
            if run.spec.observe:
                await observe(run, facts, storage, run.spec.observe)
            else:
                await _probe(run, facts, storage)


async def _probe(run: Run[AttachSpec], facts: Facts, storage: StorageWatches) -> None:
    run.forecast(run.spec.iterations * run.spec.spread)
    pods = Query(PODS, run.owner.namespace, OWNER_LABEL, transform=slim.own_pod)
    claims = Query(CLAIMS, run.owner.namespace, OWNER_LABEL)
    async with watching(run, storage, pods, claims) as watches:
        with watches.pods.subscribed(watches.recorder.on_pod), suppress(SampleTimedOut):
            await PlacementStrategy(run, facts, watches).execute()
