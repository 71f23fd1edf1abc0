"""The capacity study on real ingress controllers, with rollouts and certificates and without.

As a benchmark, it measures the lab's Traefik. For a controller that you have installed in a lab, or
for other steps, run `SEATRIAL_LAB=NAME python -m benchmarks.ingress_study --help`.
"""

import argparse
import html
import json
import math
import uuid
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.cluster import is_finished
from benchmarks.harness.labs import real_lab
from benchmarks.harness.manifests import NAMESPACE, scale_test
from benchmarks.harness.table import Row, Scale, as_markdown
from seatrial.model.base import Json
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressStatus
from seatrial.model.ingress_results import StepResult
from seatrial.model.quantity import format_mebibytes
from seatrial.model.stats import Distribution
from seatrial_lab.api import named
from seatrial_lab.fixtures.recorder import resize
from seatrial_lab.lab import CHECKOUT, Lab

STEPS = [100, 1000, 5000, 10_000, 20_000]
HOURS = 2
SPEC = {
    "samples": 3,
    "writesPerSecond": 400,
    "traffic": {"requestsPerSecond": 20},
    "controller": {"insecureKubeletTLS": True},
    "propagationTimeout": "10m",
    "timeout": f"{HOURS}h",
}
FULL = {"rollouts": {"samples": 3}, "routes": {"certificates": "PerRoute", "rotations": 3}}
ROUTES_ONLY = {"rollouts": {"samples": 0}}
STAND_IN = named("Deployment", "stand-in", "ingress-nginx")
COLOURS = ["#009e73", "#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9"]
PLOT = CHECKOUT / "docs/ingress-study.svg"

Study = dict[str, list[StepResult]]


def measure(lab: Lab, spec: Json) -> IngressStatus:
    api, test = lab.api(), scale_test(f"study-{uuid.uuid4().hex[:4]}", **SPEC | spec)
    lab.run("seatrial", "grant", NAMESPACE, "--certificates", "--read-usage")

    def has_ended(latest: Json) -> bool:
        conditions = latest.get("status", {}).get("conditions", [])
        blocked = any((it["type"], it["status"]) == ("Stalled", "True") for it in conditions)
        return blocked or is_finished(latest)

    try:
        done = api.wait(api.create(test), has_ended, HOURS * 3600 + 900)
    finally:
        api.delete(test)
    return IngressStatus.model_validate(done["status"])


def rows(title: str, status: IngressStatus) -> Iterator[Row]:
    steps = status.results.steps if status.results else []
    yield from (Row(f"{title}, {step.routes:,} routes", _figures(step)) for step in steps)
    if status.phase != "Passed":
        yield Row(title, f"{status.phase}: {status.summary}", "passes", met=False)


def _figures(step: StepResult) -> str:
    traffic, rollouts = step.traffic, step.rollouts
    times = {
        "load": step.load_ms,
        "change": _median(step.propagation),
        "slowest": step.propagation and step.propagation.max_ms,
        "reload": _median(step.reload_duration),
        "new pod": rollouts and _median(rollouts.new_endpoint),
        "old pod": rollouts and _median(rollouts.old_endpoint),
        "rotation": _median(step.certificate_rotation),
    }
    figures = [f"{name} {format_ms(ms)}" for name, ms in times.items() if isinstance(ms, float)]
    if traffic:
        figures.append(f"{sum(traffic.failed.values()):,} of {traffic.requests:,} requests failed")
    if rollouts:
        lost = rollouts.failed_requests
        figures.append(f"{lost:,} of {rollouts.requests:,} lost in rollouts")
    if rollouts and rollouts.recommended_pre_stop_seconds:
        figures.append(f"preStop {rollouts.recommended_pre_stop_seconds} s")
    if step.highest_memory_bytes:
        figures.append(format_mebibytes(step.highest_memory_bytes))
    return "; ".join(figures)


def _median(samples: Distribution | None) -> float | None:
    return samples.p50_ms if samples else None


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
        colour, points = (
            COLOURS[(number - 1) % len(COLOURS)],
            " ".join(f"{x(routes)},{y(ms)}" for routes, ms in line),
        )
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield from (f'<circle cx="{x(n)}" cy="{y(ms)}" r="3.5" fill="{colour}"/>' for n, ms in line)
        legend = top + 18 * number
        yield f'<text x="{left + 10}" y="{legend}" fill="{colour}">{html.escape(target)}</text>'
    yield "</svg>\n"


def run(scale: Scale) -> Iterator[Row]:
    traefik, steps = {"ingressClassName": "traefik"}, list(map(scale, STEPS))
    # Traefik 3.7.1 takes in about ten HTTPRoutes a second, and has no flag to raise its rate.
    gateway = {"gatewayRef": {"namespace": "traefik", "name": "lab"}}
    specs: dict[str, Json] = {
        "Traefik, with certificates": {**traefik, **FULL, "steps": steps[:-1]},
        "Traefik": {**traefik, **ROUTES_ONLY, "steps": steps},
        "Traefik, HTTPRoutes": {**gateway, "steps": [scale(100), scale(500)]},
    }
    with real_lab() as (lab, _):
        # It watches every route, and so would take Traefik's CPU.
        resize(lab.api(), STAND_IN, 0)
        try:
            for title, spec in specs.items():
                yield from rows(title, measure(lab, spec))
        finally:
            resize(lab.api(), STAND_IN, 2)


def saved_study(folder: Path) -> Study:
    statuses = {it.stem: json.loads(it.read_text()) for it in sorted(folder.glob("*.json"))}
    results = {title: IngressStatus.model_validate(it).results for title, it in statuses.items()}
    return {title: each.steps for title, each in results.items() if each}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.ingress_study",
        description="Measure the controller of one IngressClass in the lab $SEATRIAL_LAB. The"
        " namespace seatrial needs --read-controller for it.",
    )
    parser.add_argument("ingress_class", metavar="CLASS")
    parser.add_argument("--steps", type=int, nargs="+", default=STEPS[:-1], metavar="ROUTES")
    parser.add_argument("--routes-only", action="store_true", help="no rollouts or certificates")
    parser.add_argument("--spec", type=json.loads, default={}, help="more of the spec, as JSON")
    parser.add_argument("--title", help="the name of the rows and of the plot's line")
    parser.add_argument(
        "--save",
        type=Path,
        metavar="FOLDER",
        help="keep the status there, and redraw the plot in the docs from all that it has",
    )
    options = parser.parse_args()
    title = options.title or options.ingress_class
    spec = {"ingressClassName": options.ingress_class, "steps": options.steps}
    with real_lab() as (lab, _):
        status = measure(lab, spec | (ROUTES_ONLY if options.routes_only else FULL) | options.spec)
    print(as_markdown(rows(title, status)))
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        (options.save / f"{title.replace('/', ' ')}.json").write_text(json.dumps(status.to_json()))
        study = saved_study(options.save)
        if any(_median(step.propagation) for steps in study.values() for step in steps):
            PLOT.write_text("\n".join(plot(study)))


if __name__ == "__main__":
    main()
