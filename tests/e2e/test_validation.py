"""The API server refuses a bad spec, and names the field. Other kinds test their own rules."""

import json

import pytest

from seatrial.model.kinds import KINDS
from tests.support.cluster import example, resource


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"iterations": 0}, "spec.iterations in body should be greater than or equal to 1"),
        ({"iterations": 1001}, "spec.iterations in body should be less than or equal to 1000"),
        (
            {"timeout": "5 minutes"},
            'spec.timeout: Invalid value: "string": must be a duration such as',
        ),
        ({"timeout": 300}, "spec.timeout in body must be of type string"),
        ({"interval": "0s"}, 'spec.interval: Invalid value: "string": must be at least 1s'),
        ({"interval": "0d999ms"}, 'spec.interval: Invalid value: "string": must be at least 1s'),
        ({"interval": "1h1d"}, 'spec.interval: Invalid value: "string": must be a duration such'),
        ({"thresholds": {"attachP95": "fast"}}, "spec.thresholds.attachP95: Invalid value"),
        ({"size": "1 GB"}, "spec.size: Invalid value"),
        ({"size": 0}, "spec.size: Invalid value"),
        ({"cleanup": "Never"}, 'spec.cleanup: Unsupported value: "Never"'),
        ({"storageClassName": "Not/A Name"}, "spec.storageClassName: Invalid value"),
        ({"iteration": 3}, 'unknown field "spec.iteration"'),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_a_bad_spec_is_refused(cluster, spec, complaint):
    result = cluster.kubectl_apply(resource("AttachLatencyProbe", "bad", "seatrial", **spec))

    assert result.returncode == 1
    # Kubernetes 1.34 shows the value where earlier releases show its type.
    value = json.dumps(next(iter(spec.values())))
    assert complaint in result.stderr or complaint.replace('"string"', value) in result.stderr


@pytest.mark.parametrize(
    ("days", "hours"),
    [
        ("1d", "24h"),
        ("0.35d", "8h24m"),
        ("2d1h500ms", "49h0.5s"),
        ("9999.99d", "99999h99999h40001h2736s"),
    ],
)
def test_the_server_counts_days_exactly(cluster, days, hours):
    def is_shorter(window, timeout):
        probe = resource("AttachLatencyProbe", "days", "seatrial", observe={"window": window})
        probe["spec"]["timeout"] = timeout
        result = cluster.kubectl_apply(probe, "--dry-run=server")
        assert result.returncode == 0 or "must be shorter than spec.timeout" in result.stderr
        return result.returncode == 0

    assert [is_shorter(days, hours), is_shorter(hours, days)] == [False, False]
    assert is_shorter(hours, f"{days}1ms")


@pytest.mark.parametrize(("patience", "accepted"), [("0d10m", True), ("0.01d", False)])
def test_a_gate_takes_days_within_its_bounds(cluster, patience, accepted):
    gate = example("gate")
    gate["spec"] |= {"ttl": "3d", "deletionPolicy": "Delete"}
    gate["spec"]["capacity"] = {"timeout": "1d", "patience": patience}

    result = cluster.kubectl_apply(gate, "--dry-run=server")

    assert (result.returncode == 0) == accepted, result.stderr
    assert accepted or "must be at most 10m" in result.stderr


@pytest.mark.parametrize("name", ["attach", "gate", "ingress", "pinning"])
def test_the_server_and_the_models_agree_on_defaults(cluster, name):
    written = example(name)
    (kind,) = [each for each in KINDS if each.name == written["kind"]]

    stored = json.loads(cluster.kubectl_apply(written, "--dry-run=server", "--output=json").stdout)

    assert kind.spec.model_validate(stored["spec"]) == kind.spec.model_validate(written["spec"])
    assert stored["spec"].keys() == kind.spec.model_validate(written["spec"]).to_json().keys()


def test_a_resource_needs_no_spec_and_starts_out_unobserved(cluster):
    bare = resource("AttachLatencyProbe", "bare", "default")
    del bare["spec"]

    created = cluster.create(bare)

    assert created["spec"]["thresholds"] == {"podReadyP95": "20s"}
    assert created["status"] == {"observedGeneration": -1}
