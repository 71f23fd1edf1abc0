"""Backend rollouts, churn and certificates, on real nginx, real Traefik and the recorder."""

import pytest

from seatrial_lab.fixtures.recorder import endpoint_and_certificate_errors_ms, recorder
from tests.support.cluster import codes, finding
from tests.support.ingress_lab import NGINX, RECORDER, TRAEFIK, ScaleTests, only_step

pytestmark = pytest.mark.real_nodes

ONCE = {"samples": 1, "rollouts": {}}
CERTIFICATES = {"certificates": "PerRoute", "rotations": 1}


@pytest.fixture
def scale_tests(cluster, namespace):
    return ScaleTests(cluster, namespace)


@pytest.fixture
def certified(scale_tests):
    scale_tests.cluster.lab.run("seatrial", "grant", scale_tests.namespace, "--certificates")
    return scale_tests


@pytest.fixture
def _recording(lab):
    with lab.network(), recorder(lab, 1):
        yield


def test_a_lagging_controller_loses_requests_in_a_rollout_which_only_warns(cluster, certified):
    status = certified.run(NGINX, {"syncDelay": "2s"}, routes=CERTIFICATES, **ONCE)

    step = only_step(status)
    assert (status["phase"], step["traffic"]["failed"]) == ("Passed", {})
    assert step["rollouts"]["failed"]["Http502"] > 0
    assert step["rollouts"]["oldEndpoint"]["maxMs"] > 1900 < step["certificateRotation"]["minMs"]
    delay = step["rollouts"]["recommendedPreStopSeconds"]
    assert f"preStop sleep of {delay} s" in finding(status, "RolloutLostRequests")["remedy"]
    assert cluster.api.items("Secret", certified.namespace) == []


@pytest.mark.slow
def test_the_recommended_delay_loses_no_request_behind_a_controller_5_s_late(cluster, scale_tests):
    strict = {"samples": 1, "thresholds": {"rolloutFailedRequests": 0}}
    before = scale_tests.run(NGINX, {"syncDelay": "5s"}, rollouts={}, **strict)
    delay = only_step(before)["rollouts"]["recommendedPreStopSeconds"]

    after = cluster.verdict(
        scale_tests.create(rollouts={"preStop": f"{delay}s", "samples": 2}, **strict)
    )

    assert finding(before, "ThresholdExceeded")["subject"] == "thresholds.rolloutFailedRequests"
    rollouts = only_step(after)["rollouts"]
    assert (after["phase"], rollouts["failed"], rollouts["requests"] > 50) == ("Passed", {}, True)


@pytest.mark.slow
def test_traefik_under_churn_with_a_service_and_a_certificate_for_each_route(certified):
    rollouts = {"preStop": "30s", "churn": {"services": 3, "changesPerSecond": 2}}
    routes = {**CERTIFICATES, "backends": "PerRoute"}

    status = certified.run(TRAEFIK, samples=1, steps=[2, 4], rollouts=rollouts, routes=routes)

    assert status["phase"] == "Passed"
    for step in status["results"]["steps"]:
        assert (step["rollouts"]["failed"], step["certificateRotation"]["count"]) == ({}, 1)
        assert step["endpointChanges"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("hard", [{"pods": "2"}, {"pods": "3"}, {"services": "1"}], ids=str)
def test_a_quota_with_no_room_for_rollouts_only_skips_them(cluster, scale_tests, hard):
    metadata = {"name": "tight", "namespace": scale_tests.namespace}
    quota = cluster.create({"kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": hard}})
    cluster.api.wait(quota, lambda latest: latest.get("status", {}).get("used"))

    status = scale_tests.run(TRAEFIK, **ONCE)

    assert (status["phase"], "rollouts" in only_step(status)) == ("Passed", False)
    assert "exceeded quota" in finding(status, "RolloutsNotMeasured")["message"]


@pytest.mark.slow
@pytest.mark.usefixtures("_recording")
def test_no_time_is_shorter_than_the_recorded_one(cluster, certified):
    # It cannot pass, so that the prober and its log are kept.
    kept = {"cleanup": "OnSuccess", "thresholds": {"oldEndpointP95": "1ms"}}

    status = certified.run(RECORDER, {"delay": "500ms"}, routes=CERTIFICATES, **ONCE, **kept)

    errors = endpoint_and_certificate_errors_ms(cluster.lab, certified.namespace)
    # The new pod takes turns with the old one, and so can answer last just before the removal.
    assert {kind: late > -25 for kind, (late,) in errors.items()} == dict.fromkeys(errors, True)
    assert codes(status, "Error") == ["ThresholdExceeded"]


@pytest.mark.slow
@pytest.mark.usefixtures("_recording")
def test_endpoints_that_never_change_are_named(scale_tests):
    status = scale_tests.run(RECORDER, {"freezeEndpoints": "true"}, propagationTimeout="8s", **ONCE)

    assert (status["phase"], only_step(status)["rollouts"]["oldEndpoint"]["timedOut"]) == (
        "Passed",
        1,
    )
    assert "did not use the new pod" in finding(status, "EndpointsNotUpdated")["message"]


@pytest.mark.slow
@pytest.mark.usefixtures("_recording")
def test_a_route_under_the_default_certificate_is_not_served(certified):
    knobs = {"loseCertificate": "load-1"}

    status = certified.run(RECORDER, knobs, routes=CERTIFICATES, propagationTimeout="6s")

    assert "WrongCertificate for the route load-1" in finding(status, "NeverServed")["message"]
    assert (status["phase"], "CertificateNotServed" in codes(status)) == ("Failed", True)


@pytest.mark.slow
def test_certificates_wait_for_their_grant(cluster, scale_tests):
    test = scale_tests.start(TRAEFIK, routes=CERTIFICATES, samples=1)
    blocked = cluster.api.wait(test, lambda it: "MissingGrant" in codes(it.get("status", {})))
    command = finding(blocked["status"], "MissingGrant")["remedy"].removeprefix("Run: ")

    cluster.lab.run(*command.split())

    assert (command.split()[-1], cluster.verdict(test)["phase"]) == ("--certificates", "Passed")
