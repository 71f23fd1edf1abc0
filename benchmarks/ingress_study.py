"""The capacity study on the lab's controllers. A whole one redraws the plot in the docs."""

import math
from collections.abc import Iterator

from benchmarks.harness.cluster import is_finished
from benchmarks.harness.labs import real_lab
from benchmarks.harness.manifests import scale_test
from benchmarks.harness.table import Row, Scale
from seatrial.model.base import Json
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressStatus
from seatrial.model.ingress_results import StepResult
from seatrial.model.quantity import format_mebibytes
from seatrial_lab.api import Api, named
from seatrial_lab.fixtures.recorder import resize
from seatrial_lab.lab import CHECKOUT

STEPS = [100, 1000, 5000, 10_000, 20_000]
SPEC = {
    "steps": STEPS,
    "samples": 3,
    "writesPerSecond": 400,
    "traffic": {"requestsPerSecond": 20},
    "controller": {"insecureKubeletTLS": True},
    "propagationTimeout": "10m",
}
NGINX, TRAEFIK = (
    named("Deployment", "stand-in", "ingress-nginx"),
    named("Deployment", "traefik", "traefik"),
)
TARGETS: dict[str, Json] = {
    "nginx": {"ingressClassName": "nginx"},
    "traefik": {"ingressClassName": "traefik"},
    # Traefik 3.7.1 takes in about ten HTTPRoutes a second, and has no flag to raise its rate.
    "gateway": {"gatewayRef": {"namespace": "traefik", "name": "lab"}, "steps": [100, 500]},
}
TITLES = {"nginx": "nginx", "traefik": "Traefik", "gateway": "Traefik, HTTPRoutes"}
COLOURS = {"nginx": "#009e73", "traefik": "#0072b2", "gateway": "#d55e00"}
PLOT = CHECKOUT / "docs/ingress-study.svg"

Study = dict[str, list[StepResult]]


def measure(api: Api, target: str, scale: Scale) -> IngressStatus:
    # Each watches every route, so the idle one would take the other's CPU.
    idle = TRAEFIK if target == "nginx" else NGINX
    resize(api, idle, 0)
    spec: Json = {**SPEC, **TARGETS[target]}
    test = scale_test(f"study-{target}", **spec | {"steps": list(map(scale, spec["steps"]))})
    try:
        api.create(test)
        done = api.wait(test, is_finished, 3900)
    finally:
        api.delete(test)
        resize(api, idle, 2)
    return IngressStatus.model_validate(done["status"])


def row(target: str, step: StepResult) -> Row:
    change, traffic = step.propagation, step.traffic
    reload = step.reloads.duration if step.reloads else None
    times = {
        "load": step.load_ms,
        "change": change and change.p50_ms,
        "slowest": change and change.max_ms,
        "reload": reload and reload.p50_ms,
    }
    figures = [f"{name} {format_ms(ms)}" for name, ms in times.items() if ms]
    if traffic:
        figures.append(f"{sum(traffic.failed.values()):,} of {traffic.requests:,} requests failed")
    if memory := step.controller and step.controller.peak_memory_bytes:
        figures.append(format_mebibytes(memory))
    return Row(f"{TITLES[target]}, {step.routes:,} routes", "; ".join(figures))


def plot(study: Study) -> Iterator[str]:
    """The median change against the number of routes, both on logarithmic axes."""
    left, right, top, bottom = 60, 620, 40, 320
    lines = {
        target: [
            (s.routes, s.propagation.p50_ms)
            for s in steps
            if s.propagation and s.propagation.p50_ms
        ]
        for target, steps in study.items()
    }
    times = [math.log10(ms) for line in lines.values() for _, ms in line]
    low, high = math.floor(min(times)), math.floor(max(times)) + 1

    def x(routes: int) -> int:
        return round(left + (right - left) * math.log(routes / STEPS[0], STEPS[-1] / STEPS[0]))

    def y(ms: float) -> int:
        return round(bottom - (bottom - top) * (math.log10(ms) - low) / (high - low))

    yield '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 370"'
    yield ' font-family="sans-serif" font-size="12">'
    yield '<rect width="660" height="370" fill="white"/>'
    yield f'<text x="{left}" y="22" font-size="14">Median time to serve a new route</text>'
    for ms in (10**power for power in range(low, high + 1)):
        yield f'<path d="M{left} {y(ms)}H{right}" stroke="#ddd"/>'
        yield f'<text x="{left - 8}" y="{y(ms) + 4}" text-anchor="end">{ms / 1000:g} s</text>'
    for routes in STEPS:
        yield f'<text x="{x(routes)}" y="{bottom + 18}" text-anchor="middle">{routes:,}</text>'
    yield f'<text x="{(left + right) // 2}" y="{bottom + 40}" text-anchor="middle">Routes</text>'
    for number, (target, line) in enumerate(lines.items(), 1):
        colour, points = COLOURS[target], " ".join(f"{x(routes)},{y(ms)}" for routes, ms in line)
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield from (f'<circle cx="{x(n)}" cy="{y(ms)}" r="3.5" fill="{colour}"/>' for n, ms in line)
        legend = top + 18 * number
        yield f'<text x="{left + 10}" y="{legend}" fill="{colour}">{TITLES[target]}</text>'
    yield "</svg>\n"


def run(scale: Scale) -> Iterator[Row]:
    study: Study = {}
    with real_lab() as (lab, _):
        for target in TARGETS:
            status = measure(lab.api(), target, scale)
            steps = status.results.steps if status.results else []
            yield from (row(target, step) for step in steps)
            if steps and all(step.propagation for step in steps):
                study[target] = steps
            else:
                yield Row(TITLES[target], f"{status.summary}", "every step is timed", met=False)
    if scale.factor == 1 and len(study) == len(TARGETS):
        PLOT.write_text("\n".join(plot(study)))
