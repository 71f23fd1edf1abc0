"""Notices trouble among a proxy's worker processes, which the status of its pod does not show.

Unless the kubelet has the kernel kill a container as a whole, the kernel kills only its largest
process. The proxy then starts another worker, and the container stays up and Ready.
"""

import logging
import re

from seatrial.ingress.facts import Facts, GuardViolation
from seatrial.ingress.pod.routes import RELEASE_ANNOTATION, STEADY, RouteSet
from seatrial.kube.client import Client
from seatrial.kube.resources import INGRESSES
from seatrial.model.codes.ingress import IngressCode

log = logging.getLogger(__name__)

# These match from the start of a line, so that a request quoted in an access log cannot match.
_NGINX_DEATH = re.compile(
    rb"\d{4}/\d\d/\d\d \S+ \[alert\] \d+#\d+: "
    rb"(?P<quote>worker process \d+ exited (on signal (?P<signal>\d+)|with fatal code \d+))"
)
# ingress-nginx prints this on a line of its own, below the line that reports a failed reload.
_RELOAD_DEFERRED = b"worker reload already in progress"


def inspect_line(facts: Facts, replica: str, text: bytes) -> None:
    """Record what one line of a replica's log says about its workers."""
    if death := _NGINX_DEATH.match(text):
        killed = death["signal"] == b"9"
        cause = ", most likely for lack of memory" if killed else ""
        evidence = f'lost a worker and its connections{cause}: "{death["quote"].decode()}"'
        facts.record_violation(_death(replica, evidence, killed))
    elif text.startswith(_RELOAD_DEFERRED):
        facts.serial_reloads = True
        facts.deferring_reloads.add(replica)
        if replica in facts.failing_reloads and (reloads := facts.current_reloads[replica]).failed:
            # The reload was only put off, and the controller tries it again.
            reloads.failed -= 1
            facts.failing_reloads.remove(replica)


def record_oom_kill(facts: Facts, replica: str) -> None:
    """Record that the kubelet counted an OOM kill in a replica's container."""
    facts.record_violation(_death(replica, "had a process killed for lack of memory", killed=True))


def _death(replica: str, evidence: str, killed: bool) -> GuardViolation:
    return GuardViolation(
        IngressCode.WORKER_DIED, replica, evidence, oom_killed=killed, short_of_memory=killed
    )


async def release_connections(runner: Client, routes: RouteSet) -> None:
    """Tell the prober to close its held connections, by annotating the route that it watches."""
    log.debug("Having the prober close its held connections, which block the controller's reloads")
    if route := await runner.get(INGRESSES, routes.namespace, routes.object_name(STEADY)):
        changes = {"metadata": {"annotations": {RELEASE_ANNOTATION: "true"}}}
        await runner.patch(INGRESSES, route, changes)
