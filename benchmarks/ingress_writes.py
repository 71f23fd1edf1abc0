"""What the scale test itself costs: its rate of writes, its memory, and the error of its samples.

The controller is the recording stand-in, whose work for a route does not grow with their number.
Set SEATRIAL_LAB to the name of a running lab to use that one.
"""

import asyncio
import json
import math
import os
import re
import ssl
import statistics
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import aiohttp

from seatrial.ingress.pod.routes import RouteSet
from seatrial.ingress.workloads import NO_DNS_RECORD
from seatrial.kube.objects import condition_of, uid_of
from seatrial.model.base import OPERATOR_NAMESPACE, RUNNER, Json
from seatrial.model.ingress import IngressStatus
from seatrial.model.ingress_results import StepResult
from seatrial.runtime.tasks import each
from seatrial_lab.api import named
from seatrial_lab.fixtures import recorder, recorder_proxy
from seatrial_lab.lab import CONTROL_ADDRESS, Lab, Settings
from seatrial_lab.lifecycle import temporary

SMALL, LARGE = 2000, 20_000
BARE_ROUTES, KUBECTL_ROUTES = 10_000, 1000  # a short burst would flatter the bare loop
BARE_AT_ONCE = 16
NAMESPACE, CLASS = "seatrial", "recorder"
OTHER_CONTROLLERS = (
    named("Deployment", "stand-in", "ingress-nginx"),
    named("Deployment", "traefik", "traefik"),
)


def run_test(lab: Lab, test: Json, **spec: object) -> list[StepResult]:
    spec = {"ingressClassName": CLASS, "controller": recorder.DISCOVERY, **spec}
    api = lab.api()
    api.create({**test, "spec": spec})
    done = api.wait(test, lambda it: condition_of(it, "Finished").get("status") == "True", 1800)
    status = IngressStatus.model_validate(done["status"])
    if not status.results or not all(step.propagation for step in status.results.steps):
        sys.exit(f"The test ended early: {status.summary}")
    return status.results.steps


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


def bare_rate(lab: Lab) -> float:
    """As the runner, like the prober: an administrator's requests would skip the API's queues."""
    path, bodies = manifests(lab, BARE_ROUTES)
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
            await each(post, bodies, at_once=BARE_AT_ONCE)
            return len(bodies) / (time.monotonic() - began)

    try:
        return asyncio.run(post_all())
    finally:
        lab.api().request("DELETE", path, params={"labelSelector": "baseline"})


def kubectl_rate(lab: Lab) -> float:
    path, bodies = manifests(lab, KUBECTL_ROUTES)
    text, began = "\n".join(map(json.dumps, bodies)), time.monotonic()
    lab.run("kubectl", "create", "--namespace", NAMESPACE, "--filename=-", stdin=text)
    rate = len(bodies) / (time.monotonic() - began)
    lab.api().request("DELETE", path, params={"labelSelector": "baseline"})
    return rate


def operator_peak_mb(lab: Lab) -> float:
    """The kernel's own high-water mark of its resident size."""
    command = ["exec", "--namespace", OPERATOR_NAMESPACE, "deployment/seatrial", "--"]
    status = lab.run("kubectl", *command, "cat", Path("/proc/1/status")).stdout
    (kibibytes,) = re.findall(r"VmHWM:\s+(\d+)", status)
    return int(kibibytes) * 1024 / 1e6


def sample_errors_ms(lab: Lab) -> list[float]:
    test = named("IngressScaleTest", "accuracy", NAMESPACE)
    # It cannot pass, so that the prober and its log are kept.
    kept = {"cleanup": "OnSuccess", "thresholds": {"propagationP95": "1ms"}}
    try:
        run_test(lab, test, steps=[10], samples=6, changes=["Create", "Update", "Delete"], **kept)
        return [abs(late) for late, _ in recorder.errors_ms(lab, NAMESPACE)]
    finally:
        lab.api().delete(test)


def measure(lab: Lab) -> list[tuple[str, str, str, bool]]:
    before, kubectl = bare_rate(lab), kubectl_rate(lab)
    test = named("IngressScaleTest", "writes", NAMESPACE)
    quiet = {"requestsPerSecond": 1, "heldConnections": 0}
    try:
        small, large = run_test(
            lab, test, steps=[SMALL, LARGE], samples=1, writesPerSecond=10_000, traffic=quiet
        )
    finally:
        lab.api().delete(test)
    bare, megabytes = statistics.fmean([before, bare_rate(lab)]), operator_peak_mb(lab)
    first_ms, rest_ms = small.write_ms or math.nan, large.write_ms or math.nan
    rate = 1000 * LARGE / (first_ms + rest_ms)
    slowdown = (rest_ms / (LARGE - SMALL)) / (first_ms / SMALL)
    errors = sample_errors_ms(lab)
    return [
        ("kubectl create", f"{kubectl:.0f} routes/s", "", True),
        ("A bare aiohttp loop, before and after", f"{bare:.0f} routes/s", "", True),
        ("The prober", f"{rate:.0f} routes/s", "", True),
        ("The prober against kubectl", f"{rate / kubectl:.2f}", "", True),
        (
            "The prober against the bare loop",
            f"{rate / bare:.2f}",
            "at least 0.9",
            rate >= 0.9 * bare,
        ),
        (
            f"Time per route up to {LARGE:,}, against up to {SMALL:,}",
            f"{slowdown:.2f}",
            "at most 1.2",
            slowdown <= 1.2,
        ),
        ("The operator's peak memory", f"{megabytes:.0f} MB", "under 200 MB", megabytes < 200),
        (
            f"The largest error of {len(errors)} samples",
            f"{max(errors):.1f} ms",
            "at most 25 ms",
            max(errors) <= 25,
        ),
    ]


def main() -> None:
    name = os.environ.get("SEATRIAL_LAB")
    with nullcontext(Lab(name)) if name else temporary("bench", Settings()) as lab, lab.network():
        api = lab.api()
        ingress_class = {
            **named("IngressClass", CLASS),
            "spec": {"controller": recorder_proxy.CONTROLLER},
        }
        try:
            for deployment in OTHER_CONTROLLERS:  # each watches every route
                recorder.resize(api, deployment, 0)
            api.create(ingress_class)
            with recorder.recorder(lab, 1):
                lab.run("seatrial", "grant", NAMESPACE, "--read-controller", recorder.HOME)
                rows = measure(lab)
        finally:
            api.delete(ingress_class)
            for deployment in OTHER_CONTROLLERS:
                recorder.resize(api, deployment, 2)
    print("| What | Measured | Target |\n| --- | ---: | --- |")
    for what, figure, target, met in rows:
        print(f"| {what} | {figure} | {target}{'' if met else ': missed'} |")
    sys.exit(not all(met for *_, met in rows))


if __name__ == "__main__":
    main()
