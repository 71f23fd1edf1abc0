"""Filling a step with routes."""

import time

from seatrial.ingress.pod.prober.rig import Rig
from seatrial.ingress.pod.prober.serving import servable
from seatrial.ingress.pod.records import Loaded, Loading, Rejected, Written, ms
from seatrial.ingress.pod.routes import load_route
from seatrial.kube.errors import Denied, NotFound, Refused
from seatrial.runtime.tasks import gather_limited

# Few at the usual pace: a slow admission webhook then slows us, and has room for other writers.
_MIN_WRITES_AT_ONCE, _MAX_WRITES_AT_ONCE = 4, 16
_MAX_REJECTED = 20


async def load(rig: Rig, created: int, size: int) -> None:
    """Adds to the `created` routes until there are `size`, and waits until all are served."""
    orders, rejections = rig.orders, list[Refused]()
    report_every = min(max(orders.writes_per_second, 10), 500)

    async def create(number: int) -> None:
        nonlocal created
        route = load_route(number)
        dangling = orders.routes.backends == "Missing" and number + 1 < size
        try:
            await rig.writer.create(route, route if dangling else await rig.service_for(route))
        except (Denied, NotFound):
            raise  # the right or the kind is gone, which says nothing about this route
        except Refused as problem:
            rig.report(Rejected(route))
            rejections.append(problem)
            if len(rejections) >= _MAX_REJECTED:
                raise
            return
        created += 1
        if created % report_every == 0:
            rig.report(Loading(created))
            await rig.refuse_load_balancers()  # an address can take minutes to appear

    at_once = min(max(orders.writes_per_second // 25, _MIN_WRITES_AT_ONCE), _MAX_WRITES_AT_ONCE)
    began = time.monotonic()
    try:
        await gather_limited(create, range(created, size), at_once=at_once)
    finally:
        rig.report(Loading(created))
    if rejections:
        raise rejections[0]
    rig.report(Written(ms(time.monotonic() - began)))
    rig.report(Loaded(ms(await rig.await_routes(servable(orders, size)) - began)))
