"""How far a scale test's endpoint and certificate times are from the recording proxy's own."""

from collections.abc import Iterator

from benchmarks.growth_routes import finished_test, recorder_alone
from benchmarks.harness.labs import real_lab
from benchmarks.harness.manifests import NAMESPACE
from benchmarks.harness.table import Row, Scale, at_most
from seatrial_lab.fixtures import recorder

SAMPLES = 10
TITLES = {"Added": "new endpoints", "Removed": "old endpoints", "Rotate": "certificate rotations"}


def run(scale: Scale) -> Iterator[Row]:
    spec = {
        "steps": [10],
        "samples": 1,
        "rollouts": {"samples": scale(SAMPLES)},
        "routes": {"certificates": "PerRoute", "rotations": scale(SAMPLES)},
        "traffic": {"requestsPerSecond": 10, "heldConnections": 0},
        # It cannot pass, so that the prober and its log are kept.
        "cleanup": "OnSuccess",
        "thresholds": {"propagationP95": "1ms"},
    }
    with real_lab() as (lab, _), recorder_alone(lab):
        lab.run("seatrial", "grant", NAMESPACE, "--certificates")
        with finished_test(lab, "accuracy", **spec):
            errors = recorder.endpoint_and_certificate_errors_ms(lab, NAMESPACE)
    for kind, title in TITLES.items():
        largest = max(map(abs, errors[kind]))
        yield at_most(f"The largest error of {len(errors[kind])} {title}", largest, 25, "ms", 1)
