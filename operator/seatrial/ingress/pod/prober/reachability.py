"""Stops the prober within seconds if the network keeps it from testing a replica.

Otherwise a wrong port or a firewall would look like a slow controller until spec.propagationTimeout
runs out.
"""

import asyncio
import os
import socket
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from seatrial.ingress.pod.config import ProberConfig, Replica
from seatrial.ingress.pod.prober.http_request import SERVED, connect, is_http, send_request
from seatrial.ingress.pod.records import (
    REFUSED,
    TIMEOUT,
    UNREACHABLE,
    UNRESOLVED,
    ProberStopped,
    StopReason,
)
from seatrial.ingress.pod.routes import STEADY

_CONNECT_SECONDS = 10
_LATE_PORT_SECONDS = 60
_ATTEMPT_SECONDS, _PAUSE_SECONDS = 3, 0.5
_UPSTREAM_SECONDS = 20
# 503 is left out, because many controllers answer so until they have a route's endpoints.
_BLOCKED_UPSTREAM = ("Http502", "Http504", TIMEOUT)
# A port that expects TLS or the PROXY protocol answers so.
_WRONG_PROTOCOL = "Http400"


@asynccontextmanager
async def checking_paths(config: ProberConfig) -> AsyncIterator[None]:
    """Require that the replicas take connections, and during the block that they reach the backend.

    The steady route must have been created. Raise ProberStopped, which may be in a group.
    """
    await require_connections(config, config.replicas)
    async with asyncio.TaskGroup() as tasks:
        # A cloud load balancer can answer 502 for minutes, until it finds a new backend healthy.
        pods = [] if config.via_load_balancer else config.replicas
        checks = [tasks.create_task(_require_upstream(config, each)) for each in pods]
        yield
        for check in checks:
            check.cancel()


async def require_connections(config: ProberConfig, replicas: Sequence[Replica]) -> None:
    outcomes = await asyncio.gather(*(_await_connection(config, each) for each in replicas))
    failed = [(each, outcome) for each, outcome in zip(replicas, outcomes, strict=True) if outcome]
    if not failed:
        return
    first, (_, error) = failed[0]
    whose = "" if config.via_load_balancer else f" ({first.name})"
    evidence = f"The prober cannot connect to {first.address} port {first.port}{whose}: {error}."
    if len(replicas) > 1:
        evidence += f" This affects {len(failed)} of {len(replicas)} replicas."
    answers = {each.name: cause for each, (cause, _) in failed}
    raise ProberStopped(StopReason.CONTROLLER_UNREACHABLE, evidence, answers)


async def _await_connection(config: ProberConfig, replica: Replica) -> tuple[str, str] | None:
    """Return the cause and the text of the error if the replica takes no connection in time."""
    began, plain = time.monotonic(), replace(config.routes, tls=False)
    while True:
        sent = time.monotonic()
        try:
            async with asyncio.timeout(_ATTEMPT_SECONDS):
                _, writer = await connect(plain, replica, STEADY)
        except (OSError, UnicodeError) as problem:
            cause, text = _explained(problem)
        else:
            writer.close()
            return None
        if cause == REFUSED and config.round:
            # The port was right in the first round, so this replica is only slow to serve.
            return None
        late = config.opens_port_late and (cause == REFUSED or config.via_load_balancer)
        patience = min(_LATE_PORT_SECONDS if late else _CONNECT_SECONDS, config.serve_timeout)
        # Compare the time of sending, so that a prober that stalled tries once more.
        if sent - began > patience:
            return cause, text
        await asyncio.sleep(_PAUSE_SECONDS)


def _explained(problem: OSError | UnicodeError) -> tuple[str, str]:
    if isinstance(problem, socket.gaierror | UnicodeError):
        return UNRESOLVED, "the name does not resolve"
    if isinstance(problem, TimeoutError):
        return TIMEOUT, "connections time out"
    if isinstance(problem, ConnectionRefusedError):
        return REFUSED, "connections are refused"
    return UNREACHABLE, os.strerror(problem.errno) if problem.errno else str(problem)


async def _require_upstream(config: ProberConfig, replica: Replica) -> None:
    """Raise if the replica keeps giving an answer that waiting for the steady route cannot cure."""
    since = time.monotonic()
    while (answer := await send_request(config.routes, replica, STEADY)) != SERVED:
        if answer == _WRONG_PROTOCOL:
            stop, what = StopReason.CANARY_NOT_SERVED, f"rejects requests on port {replica.port}"
        elif answer in _BLOCKED_UPSTREAM and await _is_special(config, replica, answer):
            stop, backend = StopReason.BACKEND_NOT_REACHED, config.backend
            what = (
                "has the test's route, but gets no answer from its backend at"
                f" {backend.address} port {backend.port}"
            )
        else:
            stop, since = None, time.monotonic()
        if stop and time.monotonic() - since > _UPSTREAM_SECONDS:
            evidence = f"for {_UPSTREAM_SECONDS} s, requests have ended with {answer}"
            raise ProberStopped(stop, f"{replica.name} {what}: {evidence}.", {replica.name: answer})
        await asyncio.sleep(_PAUSE_SECONDS)


async def _is_special(config: ProberConfig, replica: Replica, answer: str) -> bool:
    """Whether the replica gives another response for a route that does not exist."""
    absent = await send_request(config.routes, replica, "never-created")
    return is_http(absent) and absent != answer
