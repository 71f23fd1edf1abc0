"""Real Traefik and real nginx, and what keeps a run from starting."""

import json

import pytest
import yaml

from seatrial.ingress.pod.routes import RouteSet
from seatrial.kube.errors import Refused
from seatrial.kube.objects import condition_of, name_of
from seatrial_lab.fixtures.nginx_controller import CONTROLLER
from seatrial_lab.lab import CHECKOUT
from tests.support.cluster import codes, example, finding, resource
from tests.support.ingress_lab import NGINX, TRAEFIK, ScaleTests, only_step

GATEWAY = {"name": "lab", "namespace": "traefik"}
REAL_CRDS = CHECKOUT / "../shared/data/crds/gateway-api.yaml"


@pytest.fixture
def scale_tests(cluster, namespace):
    return ScaleTests(cluster, namespace)


@pytest.mark.real_nodes
@pytest.mark.alone
@pytest.mark.parametrize(
    "changes",
    [{"steps": [10, 110], "samples": 3}, pytest.param({}, marks=pytest.mark.slow)],
    ids=["smaller", "as written"],
)
def test_the_example_times_changes_on_every_replica_and_sizes_traefik(
    cluster, scale_tests, changes
):
    written = example("ingress")
    written["spec"] |= changes
    routes, samples = written["spec"]["steps"], written["spec"]["samples"]
    obj = cluster.create(written)

    status = cluster.verdict(obj)

    found = [each for each in codes(status) if each != "RolloutLostRequests"]  # it has no preStop
    assert (status["phase"], found) == ("Passed", ["NoReloads"]), status["findings"]
    steps, capacity = status["results"]["steps"], status["results"]["capacity"]
    assert [step["routes"] for step in steps] == routes
    for step in steps:
        assert (step["propagation"]["count"], step["admission"]["count"]) == (samples, samples)
        names = set(map(name_of, scale_tests.replicas(TRAEFIK)))
        assert {each["name"] for each in step["replicas"]} == names
        slowest = max(each["propagation"]["maxMs"] for each in step["replicas"])
        assert step["propagation"]["maxMs"] == slowest
        assert (step["reloads"]["count"] > 2 * samples, step["reloads"]["source"]) == (
            True,
            "Metrics",
        )
        assert step["traffic"]["requests"] > 10 * samples
        assert (step["traffic"]["failed"], step["traffic"]["droppedConnections"]) == ({}, {})
    at_100_a_second = 10 * (routes[1] - routes[0])
    assert steps[1]["loadMs"] > steps[1]["writeMs"] > at_100_a_second - 100
    assert 2**24 < steps[1]["controller"]["peakMemoryBytes"] < 2**30
    assert (capacity["largestPassingStep"], capacity["recommended"]["replicas"]) == (routes[1], 2)
    assert scale_tests.leftovers(obj) == []
    report = cluster.seatrial("wait", "ist/edge", "-n", "seatrial")
    assert (report.returncode, capacity["recommended"]["memoryLimit"] in report.stdout) == (0, True)


@pytest.mark.real_nodes
def test_http_routes_are_created_updated_and_deleted(cluster, scale_tests):
    obj = scale_tests.start(
        TRAEFIK, **{**example("ingress-gateway")["spec"], "steps": [3], "samples": 1}
    )
    route = cluster.await_object_of(obj, "HTTPRoute", lambda it: name_of(it).endswith("load-0"))

    status = cluster.verdict(obj)

    assert (status["phase"], status["results"]["gateway"]) == ("Passed", "traefik/lab")
    timed = {each["kind"]: each["propagation"]["count"] for each in only_step(status)["changes"]}
    assert timed == {"Create": 1, "Update": 1, "Delete": 1}
    assert [rule["backendRefs"][0]["name"] for rule in route["spec"]["rules"]] == [
        name_of(route)
    ] * 2
    assert scale_tests.leftovers(obj) == []


@pytest.mark.real_nodes
def test_injected_delays_are_measured_behind_a_catch_all(scale_tests):
    knobs = {"syncDelay": "1s", "reloadDelay": "500ms", "catchAll": "true"}

    status = scale_tests.run(
        NGINX, knobs, samples=1, thresholds={"propagationP95": "1s", "reloadP95": "1m"}
    )

    step = only_step(status)
    reload_ms = step["reloads"]["duration"]["minMs"]
    assert reload_ms > 400  # the runtime stamps a line when it reads it
    assert step["propagation"]["minMs"] > 1500
    assert step["propagation"]["minMs"] - reload_ms > 900
    assert (step["timeSpent"]["beforeReloadMs"] > 750, step["timeSpent"]["reloadMs"] > 400) == (
        True,
        True,
    )
    assert (status["phase"], codes(status, "Error")) == ("Failed", ["ThresholdExceeded"])
    assert (
        finding(status, "ThresholdExceeded")["subject"] == "thresholds.propagationP95 at 3 routes"
    )
    assert "--read-usage" in finding(status, "UsageNotObserved")["remedy"]


@pytest.mark.real_nodes
def test_each_missing_thing_is_named_until_the_run_starts(cluster, namespace, scale_tests):
    obj = scale_tests.create()
    remedy = finding(cluster.stalled(obj, "ClassNotFound"), "ClassNotFound")["remedy"]
    assert "spec.ingressClassName to one of: nginx" in remedy

    scale_tests.ingress_class(CONTROLLER)
    for edit, flag in (
        ({"samples": 1}, "--read-controller"),
        ({"coldStart": True}, "--scale-controller"),
    ):
        cluster.api.patch(obj, {"spec": edit})  # an edit spares the wait for the next try
        remedy = finding(cluster.stalled(obj, "MissingGrant"), "MissingGrant")["remedy"]
        assert remedy == f"Run: seatrial grant {namespace} {flag} {NGINX}"
        assert cluster.seatrial(*remedy.split()[2:]).returncode == 0

    cluster.api.patch(obj, {"spec": {"samples": 2}})
    cluster.api.wait(obj, lambda latest: latest["status"]["phase"] == "Running")


@pytest.mark.parametrize(
    ("controller", "code"),
    [("ingress.k8s.aws/alb", "LoadBalancerPerRoute"), ("example.com/own", "ControllerNotFound")],
)
def test_a_class_that_cannot_be_tested_gets_no_route(cluster, scale_tests, controller, code):
    scale_tests.ingress_class(controller)
    obj = scale_tests.create()

    assert controller in cluster.stalled(obj, code)["summary"]
    assert scale_tests.leftovers(obj) == []


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ({"gatewayRef": {**GATEWAY, "name": "other"}}, "GatewayNotFound"),
        ({"gatewayRef": GATEWAY, "routes": {"tls": True}}, "ListenerNotFound"),
    ],
)
def test_a_gateway_that_cannot_take_the_routes_is_named(cluster, scale_tests, spec, code):
    status = cluster.stalled(scale_tests.start(TRAEFIK, **spec), code)

    assert finding(status, code)["subject"].startswith("Gateway/traefik/")


@pytest.mark.real_nodes
def test_a_controller_under_an_autoscaler_is_not_scaled(cluster, scale_tests):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "traefik"}
    autoscaler = {
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "own", "namespace": TRAEFIK},
    }
    cluster.create(
        {**autoscaler, "spec": {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 2}}
    )

    status = cluster.stalled(scale_tests.start(TRAEFIK, replicas=[3]), "CannotScale")

    assert finding(status, "CannotScale")["subject"] == "HorizontalPodAutoscaler/own"


@pytest.mark.parametrize(
    ("spec", "field", "complaint"),
    [
        ({"steps": [1000, 100]}, "steps", "must rise"),
        ({"steps": [100, 100]}, "steps", "must rise"),
        ({"steps": [100_001]}, "steps[0]", "less than or equal to 100000"),
        ({"changes": ["Create", "Create"]}, "changes[1]", "Duplicate"),
        ({"routes": {"domain": "a.test\r\nX: y"}}, "routes.domain", "should match"),
        ({"routes": {"secretName": "a"}}, "routes.secretName", "needs tls"),
        (
            {"routes": {"annotations": {"cert-manager.io/issuer": "a"}}},
            "routes.annotations",
            "certif",
        ),
        ({"gatewayRef": GATEWAY, "ingressClassName": "a"}, "gatewayRef", "excludes"),
        ({"controller": {"selector": {}}}, "controller.selector", "must not be empty"),
        ({"controller": {"address": "http://a.test"}}, "controller.address", "should match"),
        (
            {"controller": {"address": "a.test"}, "coldStart": True},
            "controller.address",
            "excludes",
        ),
        ({"thresholds": {"reloadP95": "5 minutes"}}, "thresholds.reloadP95", "a duration"),
        ({"thresholds": {"memory": "1 GB"}}, "thresholds.memory", "should match"),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_a_bad_spec_is_refused(cluster, spec, field, complaint):
    with pytest.raises(Refused) as refusal:
        cluster.create(resource("IngressScaleTest", "bad", "seatrial", suspend=True, **spec))

    assert f"spec.{field}: " in str(refusal.value)
    assert complaint in str(refusal.value)


@pytest.mark.skipif(not REAL_CRDS.exists(), reason="the Gateway API's own CRDs are not at hand")
def test_our_http_routes_pass_the_gateway_apis_own_schema(cluster):
    crds = yaml.load_all(REAL_CRDS.read_text(), yaml.CSafeLoader)
    (crd,) = (each for each in crds if each and each["spec"]["names"]["kind"] == "HTTPRoute")
    # Under another name, beside the lab's stand-in for it.
    crd["metadata"] = {"name": "realroutes.gateway.test"}
    crd["spec"].update(group="gateway.test", names={"kind": "RealRoute", "plural": "realroutes"})
    cluster.api.wait(
        cluster.create(crd), lambda it: condition_of(it, "Established").get("status") == "True"
    )
    parent = {
        **GATEWAY,
        "group": "gateway.networking.k8s.io",
        "kind": "Gateway",
        "sectionName": "web",
    }
    routes = RouteSet(
        parent, "seatrial.test", "0a1b", "key", "default", "a-", {}, {}, {}, paths_per_route=16
    )

    def dry_run(manifest):
        body = {**manifest, "apiVersion": "gateway.test/v1", "kind": "RealRoute"}
        path = "/apis/gateway.test/v1/namespaces/default/realroutes"
        options = {"dryRun": "All", "fieldValidation": "Strict"}
        return cluster.api.request("POST", path, json=body, params=options).json()

    ours = routes.manifest("load-0")
    assert dry_run(ours)["spec"] == ours["spec"]  # no default is missing either
    with pytest.raises(Refused, match="hostnames"):
        dry_run({**ours, "spec": {**ours["spec"], "hostnames": ["not a host"]}})


@pytest.mark.slow
@pytest.mark.real_nodes
@pytest.mark.touches("deployments")
def test_the_sizing_example_sweeps_nginx_and_gives_it_its_size_back(cluster, scale_tests):
    sizing = example("ingress-sizing")
    sizing["spec"].update(steps=[50], samples=1)

    status = cluster.verdict(cluster.create(sizing), 400)

    assert (status["phase"], codes(status, "Error")) == ("Passed", [])
    results = status["results"]
    assert [len(step["replicas"]) for step in results["replicaSweep"]] == [1, 3]
    for step in results["steps"] + results["replicaSweep"]:
        assert (step["controller"]["source"], step["reloads"]["source"]) == ("Kubelet", "Logs")
        assert 2**25 < step["controller"]["peakMemoryBytes"] < 2**30
    assert results["coldStart"]["unservedWhileReadyMs"] == 0
    assert results["capacity"]["recommended"]["startupProbeSeconds"] > 0
    assert (scale_tests.size(NGINX), "scaled" in status) == (2, False)


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_kubelet_with_a_strange_certificate_gets_no_token(scale_tests):
    scale_tests.grant(None, "usage-reader")

    status = scale_tests.run(
        NGINX, {"failingReloads": "true"}, samples=1, thresholds={"memory": "1Gi"}
    )

    assert status["phase"] == "Inconclusive"
    assert "certificate is not the cluster's" in finding(status, "UsageNotObserved")["message"]
    assert ("ReloadFailed" in codes(status), only_step(status)["reloads"]["failed"] >= 2) == (
        True,
        True,
    )


@pytest.mark.slow
@pytest.mark.real_nodes
def test_websockets_that_nginx_cuts_after_a_reload_fail_the_run(scale_tests):
    limits = {"droppedConnections": 2}

    status = scale_tests.run(
        NGINX,
        {"drain": "4s"},
        samples=1,
        traffic={"watchFor": "6s", "requestsPerSecond": 10},
        thresholds=limits,
    )

    traffic = only_step(status)["traffic"]
    assert traffic["droppedConnections"]["WebSocket"] >= 5
    assert traffic["droppedAfter"]["maxMs"] > 3500
    assert (traffic["failed"], traffic["idleCloses"] >= 5) == ({}, True)
    assert finding(status, "ThresholdExceeded")["subject"] == "thresholds.droppedConnections"


@pytest.mark.slow
@pytest.mark.real_nodes
def test_tls_annotations_and_missing_backends(cluster, scale_tests):
    routes = {"tls": True, "backends": "Missing", "annotations": {"example.com/note": "$(HOME) é"}}
    obj = scale_tests.start(TRAEFIK, routes=routes, samples=1)
    route = cluster.await_object_of(obj, "Ingress", lambda it: name_of(it).endswith("load-0"))

    status = cluster.verdict(obj)

    assert (status["phase"], codes(status)) == ("Passed", ["NoReloads"])
    (rule,) = route["spec"]["rules"]
    assert route["spec"]["tls"] == [{"hosts": [rule["host"]]}]
    assert rule["http"]["paths"][0]["backend"]["service"]["name"] == name_of(route)
    assert route["metadata"]["annotations"]["example.com/note"] == "$(HOME) é"


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_load_balancer_is_tested_by_address_with_no_further_grant(cluster, scale_tests):
    spec = {
        "selector": {"app.kubernetes.io/name": "traefik"},
        "ports": [{"port": 80, "targetPort": "web"}],
    }
    cluster.create(
        {"kind": "Service", "metadata": {"name": "front", "namespace": TRAEFIK}, "spec": spec}
    )
    address = f"front.{TRAEFIK}.svc"

    status = cluster.verdict(
        scale_tests.create(ingressClassName="traefik", controller={"address": address})
    )

    assert (status["phase"], codes(status)) == ("Passed", ["ProbedByAddress"])
    step = only_step(status)
    assert ([each["name"] for each in step["replicas"]], "controller" in step) == ([address], False)


@pytest.mark.slow
@pytest.mark.real_nodes
def test_a_wrong_port_ends_at_the_first_routes(cluster, scale_tests):
    obj = scale_tests.start(NGINX, controller={"port": 8081}, cleanup="OnSuccess")

    status = cluster.verdict(obj)

    assert status["phase"] == "Inconclusive"
    assert "port 8081" in finding(status, "ControllerUnreachable")["message"]
    assert sum(each.startswith("Ingress/") for each in scale_tests.leftovers(obj)) == 2
