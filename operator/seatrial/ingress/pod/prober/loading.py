"""Creates the routes that bring a scale test up to the size of its next step."""

import time

from seatrial.ingress.pod.prober.admission import AdmissionWindow
from seatrial.ingress.pod.prober.context import RoundContext
from seatrial.ingress.pod.prober.propagation import routes_with_backend
from seatrial.ingress.pod.records import Loaded, Loading, Rejected, Written, ms
from seatrial.ingress.pod.routes import load_route
from seatrial.kube.errors import Denied, NotFound, Refused
from seatrial.runtime.tasks import gather_limited

_MIN_WRITES_AT_ONCE, _MAX_WRITES_AT_ONCE = 4, 16
_MAX_REJECTED = 20


async def load(context: RoundContext, created: int, size: int) -> None:
    """Add to the `created` routes until there are `size`, and wait until all are served."""
    config, rejections = context.config, list[Refused]()
    report_every = min(max(config.writes_per_second, 10), 500)
    at_once = min(max(config.writes_per_second // 25, _MIN_WRITES_AT_ONCE), _MAX_WRITES_AT_ONCE)
    window = AdmissionWindow(at_once, context.report)

    async def create(number: int) -> None:
        nonlocal created
        route = load_route(number)
        dangling = config.routes.service_mode == "Missing" and number + 1 < size
        try:
            async with window.slot():
                service = route if dangling else await context.service_for(route)
                write = await context.writer.create(route, service)
                await window.adapt(write.acknowledged - write.sent, retried=write.retried)
        except (Denied, NotFound):
            # The permission or the CRD is gone, so this is no rejection of one route.
            raise
        except Refused as problem:
            context.report(Rejected(route))
            rejections.append(problem)
            if len(rejections) >= _MAX_REJECTED:
                raise
            return
        created += 1
        if created % report_every == 0:
            context.report(Loading(created))
            # Check repeatedly, because a load balancer's address can take minutes to appear.
            await context.refuse_load_balancers()

    began = time.monotonic()
    try:
        await gather_limited(create, range(created, size), at_once=at_once)
    finally:
        context.report(Loading(created))
    if rejections:
        raise rejections[0]
    context.report(Written(ms(time.monotonic() - began)))
    context.report(
        Loaded(ms(await context.await_routes(routes_with_backend(config, size)) - began))
    )
