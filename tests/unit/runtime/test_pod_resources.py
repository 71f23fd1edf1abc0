"""Amounts are written as `request/limit`. The end-to-end tests ask a real API server too."""

from types import SimpleNamespace

import pytest

from seatrial.model.pinning import PinningSpec
from seatrial.pinning.facts import Probe
from seatrial.pinning.workloads import agent_pod, probe_pod
from seatrial.runtime.pod_resources import SMALL, fit_resources


def limit_range(kind="Container", name="cpu", **fields):
    rule = {"type": kind, **{field: {name: amount} for field, amount in fields.items()}}
    return {"spec": {"limits": [rule]}}


def amounts(resources):
    requests, limits = resources.get("requests", {}), resources.get("limits", {})
    return {name: f"{requests[name]}/{limits[name]}" for name in requests | limits}


@pytest.mark.parametrize(
    ("limit_ranges", "expected"),
    [
        ([], "10m/500m"),
        ([limit_range(min="100m")], "100m/500m"),
        ([limit_range("Pod", min="100m"), limit_range(min="50m")], "100m/500m"),
        ([limit_range(min="1")], "1/2"),
        ([limit_range(min="1", max="1500m")], "1/1500m"),
        ([limit_range(max="200m")], "10m/200m"),
        ([limit_range(max="5m")], "5m/5m"),
        ([limit_range(maxLimitRequestRatio="3")], "167m/500m"),
        ([limit_range(maxLimitRequestRatio="1")], "500m/500m"),
        ([limit_range(max="110m", maxLimitRequestRatio="1100m")], "101m/110m"),
        ([limit_range("PersistentVolumeClaim", min="1")], "10m/500m"),
    ],
)
def test_the_defaults_move_only_as_far_as_the_limit_ranges_require(limit_ranges, expected):
    resources = fit_resources(SMALL, {}, limit_ranges)

    assert amounts(resources) == {"cpu": expected, "memory": "32Mi/64Mi"}


@pytest.mark.parametrize(
    ("request_", "limit", "bounds", "expected"),
    [
        (2, None, {}, "2/4"),
        (None, "5m", {}, "5m/5m"),
        ("50m", None, {"maxLimitRequestRatio": "4"}, "50m/200m"),
        (None, "2", {"maxLimitRequestRatio": "4"}, "500m/2"),
        # The API server refuses these, and its message names the LimitRange's bound.
        ("3", None, {"max": "1"}, "3/3"),
        ("20m", "30m", {"min": "1"}, "20m/30m"),
    ],
)
def test_an_amount_from_the_spec_is_kept_and_the_other_adapts(request_, limit, bounds, expected):
    from_spec = {"requests": {"cpu": request_}, "limits": {"cpu": limit}}

    assert amounts(fit_resources(SMALL, from_spec, [limit_range(**bounds)]))["cpu"] == expected


def test_a_resource_without_defaults_is_stated_only_if_a_limit_range_names_it():
    disk = limit_range("Pod", "ephemeral-storage", max="100Mi")

    assert fit_resources({}, {}, []) == {}
    assert amounts(fit_resources({}, {}, [disk])) == {"ephemeral-storage": "16Mi/100Mi"}


ONE_CPU = {"requests": {"cpu": 1, "memory": "100Mi"}, "limits": {"cpu": 1, "memory": "200Mi"}}


@pytest.mark.parametrize(
    ("from_spec", "limit_ranges", "pinned_memory", "shared", "agent"),
    [
        (None, [], "64Mi/64Mi", {}, {"memory": "32Mi/64Mi"}),
        (
            ONE_CPU,
            [],
            "200Mi/200Mi",
            {"memory": "100Mi/200Mi"},
            {"cpu": "1/1", "memory": "100Mi/200Mi"},
        ),
        (
            None,
            [limit_range(min="1"), limit_range(name="memory", min="128Mi")],
            "128Mi/128Mi",
            {"cpu": "1/2", "memory": "128Mi/256Mi"},
            {"cpu": "1/2", "memory": "128Mi/256Mi"},
        ),
    ],
)
def test_a_pinned_probe_keeps_its_cpus_and_a_shared_probe_earns_none(
    from_spec, limit_ranges, pinned_memory, shared, agent
):
    run = SimpleNamespace(
        spec=PinningSpec.model_validate({"pods": {"resources": from_spec}}),
        owner=SimpleNamespace(name=str),
        cluster=SimpleNamespace(image="seatrial", pull_secrets=()),
        limit_ranges=limit_ranges,
    )

    pods = [probe_pod(run, Probe("a", "", cpus), "node") for cpus in (3, None)]
    pods.append(agent_pod(run, "a", "node", None))

    found = [amounts(pod["spec"]["containers"][0]["resources"]) for pod in pods]
    assert found == [{"cpu": "3/3", "memory": pinned_memory}, shared, agent]
    assert not any("resources" in pod["spec"] for pod in pods)
    if not from_spec:
        (in_a_vm,) = probe_pod(run, Probe("a", "kata", 3), "node")["spec"]["containers"]
        assert amounts(in_a_vm["resources"]) == {"cpu": "3/3", "memory": "512Mi/512Mi"}
