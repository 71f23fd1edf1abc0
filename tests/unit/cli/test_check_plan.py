"""What `seatrial check` accepts, plans and takes for a leftover."""

import json
import re
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from seatrial.cli.checking.plan import checks_in, plan_for
from seatrial.cli.checking.temporary import DEADLINE_ANNOTATION, has_expired
from seatrial.cli.checking.trial_run import TRIALS
from seatrial.cli.checking.validation import compiled
from seatrial.cli.options import UsageError
from seatrial.model.crd import structural_schema
from seatrial_lab.lab import CHECKOUT
from tests.support.cluster import resource

ALP, CPA, IST = "AttachLatencyProbe", "CpuPinningAudit", "IngressScaleTest"
CLIENT = SimpleNamespace(cluster_name="prod")


@pytest.fixture
def checks(tmp_path):
    def read(*objects):
        (file := tmp_path / "trials.json").write_text(json.dumps(objects))
        return checks_in([str(file)])

    return read


@pytest.mark.parametrize(
    ("kind", "spec", "complaint"),
    [
        (ALP, {"iterations": 0}, "spec.iterations: Input should be greater than or equal to 1"),
        (ALP, {"iterations": "3"}, "spec.iterations: '3' is not a valid integer"),
        (ALP, {"iteration": 3}, "spec.iteration: there is no such field. Did you mean iterations?"),
        (ALP, {"timeout": 300}, "spec.timeout: 300 is not a valid string"),
        (ALP, {"timeout": "1ms"}, "spec.timeout: must be at least 1s"),
        (ALP, {"size": "1 GB"}, "spec.size: '1 GB' is not a valid quantity"),
        (ALP, {"size": 0}, "spec.size: 0 is not a valid quantity"),
        (ALP, {"observe": {"window": "2h"}}, "spec.observe.window: must be shorter than"),
        (IST, {"steps": [5, 5]}, "spec.steps: must rise"),
        (IST, {"steps": [5, 4]}, "spec.steps: must rise"),
        (IST, {"changes": ["Create", "Create"]}, "spec.changes: must not have the same entry"),
        (IST, {"routes": {"annotations": {"cert-manager.io/issuer": "a"}}}, "must not ask for"),
        (IST, {"controller": {"selector": {}}}, "spec.controller.selector: must not be empty"),
        (CPA, {"kubeletRoot": "/var/../etc"}, "spec.kubeletRoot: must not contain .."),
        ("GatedDatabaseCluster", {}, "gdc/a is a gate"),
    ],
)
def test_what_the_api_server_would_refuse_is_refused(checks, kind, spec, complaint):
    with pytest.raises(UsageError, match=re.escape(complaint)):
        checks(resource(kind, "a", **spec))


def test_every_rule_of_a_trial_can_be_checked_without_a_server():
    def rules(schema):
        yield from (each["rule"] for each in schema.get("x-kubernetes-validations", []))
        for inner in filter(None, [*schema.get("properties", {}).values(), schema.get("items")]):
            yield from rules(inner)

    schemas = [structural_schema(trial.model.spec, defaults=True) for trial, _ in TRIALS.values()]

    assert all(compiled(rule) for schema in schemas for rule in rules(schema))


def test_the_examples_are_accepted():
    patterns = ("attach*.yaml", "ingress*.yaml", "pinning*.yaml")
    files = [str(it) for each in patterns for it in (CHECKOUT / "examples").glob(each)]

    assert len(files) > 3
    assert all(checks_in([each]) for each in files)


def test_a_trial_runs_once_and_leaves_nothing_whatever_its_spec_says(checks):
    given = checks(resource(ALP, "a", "shop", interval="1h", cleanup="OnSuccess", size=None))

    (check,) = plan_for(CLIENT, None, given, timeout=90).checks

    assert (check.spec.interval, check.spec.cleanup, check.spec.timeout) == (None, "Always", 90)
    assert not check.needs_consent


def test_a_trial_still_reads_what_is_in_its_own_namespace(checks):
    test, probe = checks(
        resource(IST, "a", "shop", gatewayRef={"name": "edge"}),
        resource(ALP, "a", "shop", observe={"window": "1s"}),
    )

    assert (test.spec.gateway_ref.namespace, probe.spec.observe.namespaces) == ("shop", ["shop"])


@pytest.mark.parametrize(
    ("obj", "namespace", "reason"),
    [
        (resource(IST, "a", replicas=[2]), None, "only the operator restores"),
        (resource(IST, "a", coldStart=True), None, "only the operator restores"),
        (resource(IST, "a", routes={"tls": True, "secretName": "s"}), None, "routes.secretName"),
        (resource(IST, "a", gatewayRef={"name": "edge"}), None, "spec.gatewayRef"),
        (resource(ALP, "a", suspend=True), None, "suspended"),
        (resource(CPA, "a"), "shop", "privileged namespace"),
    ],
)
def test_a_given_trial_that_cannot_run_is_an_error(checks, obj, namespace, reason):
    plan = plan_for(CLIENT, namespace, checks(obj), None)

    (left_out,) = plan.not_checked
    assert (plan.checks, left_out.is_error, reason in left_out.reason) == ([], True, True)


def test_the_plan_names_a_guard_that_is_off(checks):
    (check,) = checks(resource(IST, "a", guards={"nodePressure": False}))

    assert check.about.endswith("These guards are off: nodePressure.")


def test_two_trials_cannot_share_a_name(checks):
    with pytest.raises(UsageError, match="both named alp/a"):
        checks(resource(ALP, "a", "one", iterations=1), resource(ALP, "a", "two", iterations=2))


@pytest.mark.parametrize(
    ("name", "deadline", "expired"),
    [
        ("seatrial-check-1", "2026-01-01T11:59:59Z", True),
        ("seatrial-check-1", "2026-01-01T12:00:01Z", False),
        ("seatrial-check-1", "2026-01-01T11:00:00", False),
        ("seatrial-check-1", "soon", False),
        ("seatrial-check-1", None, False),
        ("production", "2026-01-01T11:59:59Z", False),
    ],
)
def test_only_a_passed_deadline_makes_a_leftover(name, deadline, expired):
    obj = {"metadata": {"name": name, "annotations": {DEADLINE_ANNOTATION: deadline}}}

    assert has_expired(obj, datetime(2026, 1, 1, 12, tzinfo=UTC)) is expired
