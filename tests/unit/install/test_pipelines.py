"""The JSON schemas, and the examples for a rollout's check."""

import pytest
import yaml

from hack.json_schemas import json_schema
from seatrial.model.attach import ATTACH_LATENCY_PROBE
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial_lab.lab import CHECKOUT


def test_the_analysis_template_holds_the_job_that_is_tested():
    folder = CHECKOUT / "examples/gitops/rollout-check"
    job, template = (
        yaml.safe_load((folder / f"{name}.yaml").read_text())
        for name in ("job", "analysis-template")
    )

    assert template["spec"]["metrics"][0]["provider"]["job"] == {"spec": job["spec"]}


@pytest.mark.parametrize(
    ("kind", "path", "keyword", "expected"),
    [
        (ATTACH_LATENCY_PROBE, "spec", "additionalProperties", False),
        (ATTACH_LATENCY_PROBE, "spec.size", "type", ["integer", "string", "null"]),
        (ATTACH_LATENCY_PROBE, "spec.cleanup", "enum", ["Always", "OnSuccess", None]),
        (GATED_DATABASE_CLUSTER, "spec.database", "type", "object"),
    ],
)
def test_a_schema_accepts_and_refuses_what_kubectl_does(kind, path, keyword, expected):
    schema = json_schema(kind)
    for name in path.split("."):
        schema = schema["properties"][name]

    assert schema[keyword] == expected
