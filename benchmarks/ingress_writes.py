"""What the scale test itself costs: its rate of writes, its memory, and the error of its samples.

The controller is the recording stand-in, whose work for a route does not grow with their number.
"""

import asyncio
import json
import ssl
import statistics
import time
from collections.abc import Iterator

import aiohttp

from benchmarks.growth_routes import CLASS, ROUTES, finished_test, recorder_alone, timed_test
from benchmarks.harness.labs import real_lab
from benchmarks.harness.manifests import NAMESPACE
from benchmarks.harness.table import Row, Scale, at_most, ratio, under
from seatrial.ingress.pod.routes import NO_DNS_RECORD, RouteSet
from seatrial.kube.objects import uid_of
from seatrial.model.base import RUNNER, Json
from seatrial.runtime.tasks import gather_limited
from seatrial_lab.api import named
from seatrial_lab.fixtures import recorder
from seatrial_lab.lab import CONTROL_ADDRESS, Lab

BARE_ROUTES, KUBECTL_ROUTES = 10_000, 1000  # a short burst would flatter the bare loop
BARE_AT_ONCE = 16


def manifests(lab: Lab, count: int) -> tuple[str, list[Json]]:
    """Like the test's own, down to the owner that the API server checks, and where they go."""
    owner = lab.api().wait(named("ServiceAccount", RUNNER, NAMESPACE), bool)
    reference = {"apiVersion": "v1", "kind": "ServiceAccount", "name": RUNNER, "controller": True}
    metadata = {
        "labels": {"baseline": "true"},
        "ownerReferences": [{**reference, "uid": uid_of(owner)}],
    }
    routes = RouteSet(
        CLASS, "seatrial.test", "0" * 12, "", NAMESPACE, "bare-", metadata, NO_DNS_RECORD, {}
    )
    return routes.collection, [routes.manifest(f"load-{number}") for number in range(count)]


def bare_rate(lab: Lab, count: int) -> float:
    """As the runner, like the prober: an administrator's requests would skip the API's queues."""
    path, bodies = manifests(lab, count)
    token = lab.run("kubectl", "create", "token", RUNNER, "--namespace", NAMESPACE).stdout.strip()
    trust = ssl.create_default_context(cafile=lab.folder / "pki/ca.crt")
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT

    async def post_all() -> float:
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as http:

            async def post(body: Json) -> None:
                url = f"https://{CONTROL_ADDRESS}:6443{path}"
                async with http.post(url, json=body, ssl=trust, raise_for_status=True) as reply:
                    await reply.read()

            began = time.monotonic()
            await gather_limited(post, bodies, at_once=BARE_AT_ONCE)
            return len(bodies) / (time.monotonic() - began)

    try:
        return asyncio.run(post_all())
    finally:
        lab.api().request("DELETE", path, params={"labelSelector": "baseline"})


def kubectl_rate(lab: Lab, count: int) -> float:
    path, bodies = manifests(lab, count)
    text, began = "\n".join(map(json.dumps, bodies)), time.monotonic()
    lab.run("kubectl", "create", "--namespace", NAMESPACE, "--filename=-", stdin=text)
    rate = len(bodies) / (time.monotonic() - began)
    lab.api().request("DELETE", path, params={"labelSelector": "baseline"})
    return rate


def sample_errors_ms(lab: Lab) -> list[float]:
    # It cannot pass, so that the prober and its log are kept.
    kept = {"cleanup": "OnSuccess", "thresholds": {"propagationP95": "1ms"}}
    changes = ["Create", "Update", "Delete"]
    with finished_test(lab, "accuracy", steps=[10], samples=6, changes=changes, **kept):
        return [abs(late) for late, _ in recorder.errors_ms(lab, NAMESPACE)]


def run(scale: Scale) -> Iterator[Row]:
    with real_lab() as (lab, operator), recorder_alone(lab):
        before = bare_rate(lab, scale(BARE_ROUTES))
        kubectl = kubectl_rate(lab, scale(KUBECTL_ROUTES))
        routes = 10 * scale(ROUTES)
        rate = routes / timed_test(lab, "writes", routes).writing
        bare = statistics.fmean([before, bare_rate(lab, scale(BARE_ROUTES))])
        yield ratio("The prober's writes, against `kubectl create`", rate, kubectl, "a second")
        row = ratio("The same, against a bare aiohttp loop", rate, bare, "a second")
        yield row._replace(target="at least 0.9 times", met=rate >= 0.9 * bare)
        yield under("The operator's peak memory meanwhile", operator.peak_mb(), 200, "MB")
        errors = sample_errors_ms(lab)
        yield at_most(f"The largest error of {len(errors)} samples", max(errors), 25, "ms", 1)
