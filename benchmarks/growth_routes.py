"""What ten times the routes cost.

The controller is the recording stand-in, whose work for a route does not grow with their number.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from benchmarks.harness.cluster import is_finished
from benchmarks.harness.labs import real_lab
from benchmarks.harness.manifests import NAMESPACE, scale_test
from benchmarks.harness.table import Row, Scale, small_and_large, tenfold
from seatrial.model.ingress import IngressStatus
from seatrial.model.ingress_results import StepResult
from seatrial_lab.api import named
from seatrial_lab.errors import LabError
from seatrial_lab.fixtures import recorder, recorder_proxy
from seatrial_lab.lab import Lab

ROUTES = 2000
"""The small size."""
CLASS = "recorder"
_OTHER_CONTROLLERS = (
    named("Deployment", "stand-in", "ingress-nginx"),
    named("Deployment", "traefik", "traefik"),
)


@contextmanager
def recorder_alone(lab: Lab) -> Iterator[None]:
    api = lab.api()
    ingress_class = {
        **named("IngressClass", CLASS),
        "spec": {"controller": recorder_proxy.CONTROLLER},
    }
    try:
        for deployment in _OTHER_CONTROLLERS:  # each watches every route
            recorder.resize(api, deployment, 0)
        api.create(ingress_class)
        with recorder.recorder(lab, 1):
            lab.run("seatrial", "grant", NAMESPACE, "--read-controller", recorder.HOME)
            yield
    finally:
        api.delete(ingress_class)
        for deployment in _OTHER_CONTROLLERS:
            recorder.resize(api, deployment, 2)


@contextmanager
def finished_test(lab: Lab, name: str, **spec: object) -> Iterator[list[StepResult]]:
    """Run a scale test, yield its steps, and delete it afterwards."""
    api = lab.api()
    test = scale_test(name, ingressClassName=CLASS, controller=recorder.DISCOVERY, **spec)
    try:
        done = api.wait(api.create(test), is_finished, 1800)
        status = IngressStatus.model_validate(done["status"])
        if not status.results or not all(step.propagation for step in status.results.steps):
            raise LabError(f"the test ended early: {status.summary}")
        yield status.results.steps
    finally:
        api.delete(test)


class Seconds(NamedTuple):
    whole: float
    """From the test's creation to its verdict."""
    writing: float


def timed_test(lab: Lab, name: str, routes: int) -> Seconds:
    """Time a scale test whose writes are not rate-limited."""
    quiet = {"requestsPerSecond": 1, "heldConnections": 0}
    spec = {"samples": 1, "writesPerSecond": 10_000, "traffic": quiet, "rollouts": {"samples": 0}}
    began = time.monotonic()
    with finished_test(lab, name, steps=[routes], **spec) as (step,):
        return Seconds(time.monotonic() - began, (step.write_ms or math.nan) / 1000)


def run(scale: Scale) -> Iterator[Row]:
    routes = scale(ROUTES)
    with real_lab() as (lab, _), recorder_alone(lab):
        small, large = small_and_large(partial(timed_test, lab), routes)
    what = f"Time for a test of {10 * routes:,} routes, against {routes:,}"
    yield tenfold(what, [each.whole for each in small], large.whole)
    yield tenfold("Of that, writing the routes", [each.writing for each in small], large.writing)
