"""Known truths, against three replicas of a stand-in that records what it did."""

import json
import re
import ssl
import threading
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from seatrial.kube.objects import name_of
from seatrial_lab.fixtures.recorder import errors_ms, recorder, truth
from seatrial_lab.lab import CONTROL_ADDRESS
from tests.support.cluster import codes, finding
from tests.support.ingress_lab import RECORDER, ScaleTests, only_step

pytestmark = pytest.mark.real_nodes

SOON = {"propagationTimeout": "6s", "samples": 1}


@pytest.fixture(scope="module")
def _recording(lab):
    if not lab.has_real_nodes:
        yield
        return
    with lab.network(), recorder(lab, 3):
        yield


@pytest.fixture
def scale_tests(_recording, cluster, namespace):
    return ScaleTests(cluster, namespace)


def test_every_sample_is_the_recorded_time_and_a_clean_controller_drops_nothing(
    cluster, scale_tests
):
    # It cannot pass, so that the prober and its log are kept. Unknown hosts get a redirect.
    spec = {"cleanup": "OnSuccess", "thresholds": {"propagationP95": "1ms"}}
    knobs = {"delay": "100ms", "redirect": "true"}

    status = scale_tests.run(RECORDER, knobs, changes=["Create", "Update", "Delete"], **spec)

    errors = errors_ms(cluster.lab, scale_tests.namespace)
    assert len(errors) == 2 * 3 * 3  # samples, kinds and replicas
    # A busy machine delays requests, and a sample then says by how much it can be late.
    assert [(late, bound) for late, bound in errors if not -0.2 < late < max(25, bound + 0.2)] == []
    assert min(late for late, _ in errors) < 25
    step = only_step(status)
    assert (step["traffic"]["failed"], step["traffic"]["droppedConnections"]) == ({}, {})
    assert [each["errors"] for each in step["changes"]] == [{}] * 3
    assert step["reloads"]["duration"]["count"] >= 18
    assert set(codes(status, "Error")) == {"ThresholdExceeded"}


def test_an_outage_of_300_ms_in_each_reload_is_failures_and_a_gap(cluster, scale_tests):
    traffic = {"requestsPerSecond": 60, "heldConnections": 0}

    # The delay keeps two reloads apart. With no request between them, they would be one gap.
    status = scale_tests.run(
        RECORDER, {"outage": "300ms", "delay": "500ms"}, samples=1, traffic=traffic
    )

    traffic = only_step(status)["traffic"]
    outages = [
        each.get("outageMs", 0)
        for pod in scale_tests.replicas(RECORDER)
        for each in truth(cluster.lab, name_of(pod))
    ]
    assert traffic["failed"]["Refused"] > 10
    slack = 50 + traffic["latency"]["maxMs"]  # a replica's spacing, and the next answer's time
    assert 300 - slack < traffic["longestGapMs"] < max(outages) + 2 * slack
    assert finding(status, "ThresholdExceeded")["subject"] == "thresholds.failedRequests"


@pytest.mark.slow
def test_one_stale_replica_of_three_is_named(scale_tests):
    first, stale, last = map(name_of, scale_tests.replicas(RECORDER))

    status = scale_tests.run(RECORDER, {"staleReplica": stale, "lose": "change"}, **SOON)

    assert (status["phase"], codes(status, "Error")) == ("Failed", ["NeverServed"])
    message = finding(status, "NeverServed")["message"]
    assert (f"{stale} answers Http404" in message, first in message, last in message) == (
        True,
        False,
        False,
    )
    step = only_step(status)
    assert (step["replicas"][0]["name"], step["propagation"]["timedOut"]) == (stale, 1)


@pytest.mark.slow
def test_routes_lost_behind_a_logged_success_are_counted_and_named(scale_tests):
    status = scale_tests.run(RECORDER, {"lose": "load-1"}, steps=[30], **SOON)

    assert (status["phase"], "ReloadedButNotServed" in codes(status)) == ("Failed", True)
    step = only_step(status)
    assert (step["unserved"]["count"], step["unserved"]["names"][0][:6]) == (11, "load-1")
    assert [each["unservedRoutes"] for each in step["replicas"]] == [11] * 3


@pytest.mark.slow
def test_updates_that_stop_for_good_above_a_size_name_the_last_good_step(scale_tests):
    status = scale_tests.run(RECORDER, {"freezeAbove": "20"}, steps=[5, 150, 300], **SOON)

    assert (status["phase"], codes(status, "Error")) == ("Failed", ["NeverServed"])
    assert "The last good step was 5." in status["summary"]
    finished, stopped = status["results"]["steps"]
    assert (finished["passed"], "loadMs" in stopped, stopped["unserved"]["count"] > 0) == (
        True,
        False,
        True,
    )


@pytest.mark.slow
def test_errors_on_the_route_being_changed_fail_the_run(scale_tests):
    status = scale_tests.run(RECORDER, {"updateErrors": "400ms"}, changes=["Update"], samples=1)

    step = only_step(status)
    (update,) = step["changes"]
    assert (list(update["errors"]), step["traffic"]["failed"]) == (["Http503"], {})
    assert abs(update["longestErrorMs"] - 400) < 150 + step["resolutionMs"]
    assert "while they were being updated" in finding(status, "ThresholdExceeded")["message"]


@pytest.mark.slow
@pytest.mark.touches("deployments")
def test_a_replica_that_is_ready_before_it_serves_fails_the_run(scale_tests):
    status = scale_tests.run(RECORDER, {"startDelay": "6s"}, samples=1, coldStart=True)

    assert (status["phase"], codes(status, "Error")) == ("Failed", ["ReadyBeforeServing"])
    start, advice = status["results"]["coldStart"], status["results"]["capacity"]["recommended"]
    assert 2000 < start["unservedWhileReadyMs"] <= start["servingMs"] - start["readyMs"]
    assert advice["readinessDelaySeconds"] * 1000 > start["servingMs"] > 6000
    assert scale_tests.size(RECORDER) == 3


@contextmanager
def webhook(cluster, namespace, review):
    """Fails closed after 2 s. `review(name)` takes its time, and says whether to allow it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            allowed = review(request["request"]["name"])
            response = {"uid": request.pop("request")["uid"], "allowed": allowed}
            with suppress(OSError):  # the API server has given up
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps({**request, "response": response}).encode())

    pki, tls = cluster.lab.folder / "pki", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pki / "server.crt", pki / "server.key")
    with ThreadingHTTPServer((CONTROL_ADDRESS, 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rule = {
            "apiGroups": ["networking.k8s.io"],
            "apiVersions": ["v1"],
            "resources": ["ingresses"],
        }
        hook = {
            "name": "slow.seatrial.test",
            "clientConfig": {
                "url": f"https://{CONTROL_ADDRESS}:{server.server_port}/",
                "caBundle": b64encode((pki / "ca.crt").read_bytes()).decode(),
            },
            "rules": [{**rule, "operations": ["CREATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "timeoutSeconds": 2,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        metadata = {"name": namespace}
        cluster.create(
            {"kind": "ValidatingWebhookConfiguration", "metadata": metadata, "webhooks": [hook]}
        )
        try:
            yield
        finally:
            server.shutdown()


@pytest.mark.slow
def test_a_slow_webhook_shows_as_admission_and_its_timeout_fails_the_run(cluster, scale_tests):
    stalls = [3]

    def review(name):
        time.sleep(stalls.pop() if name.endswith("load-1") and stalls else 0.5)
        return True

    with webhook(cluster, scale_tests.namespace, review):
        status = scale_tests.run(RECORDER, thresholds={"propagationP95": "100ms"})

    step = only_step(status)
    assert step["propagation"]["minMs"] > step["admission"]["minMs"] > 500
    slow = status["findings"].pop(0)
    assert re.search(r"on average: [\d.]+ m?s in admission", slow["message"]), slow
    assert (step["failedWrites"], "loadMs" in step) == (1, True)
    exceeded = finding(status, "ThresholdExceeded")
    assert (exceeded["subject"], "slow.seatrial.test" in exceeded["message"]) == (
        "thresholds.failedWrites",
        True,
    )


@pytest.mark.slow
def test_rejected_routes_are_counted_and_named(cluster, scale_tests):
    with webhook(
        cluster, scale_tests.namespace, lambda name: not name.endswith(("load-2", "load-7"))
    ):
        status = scale_tests.run(RECORDER, steps=[10])

    assert status["phase"] == "Inconclusive"
    assert only_step(status)["rejected"] == {"count": 2, "names": ["load-2", "load-7"]}
    assert "denied the request" in finding(status, "RequestRefused")["message"]
