"""A real Prometheus scrapes two replicas. Each panel's queries give what the statuses hold."""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from functools import partial
from string import Template

import pytest

from seatrial.kube.objects import dig, is_ready, name_of
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from seatrial_lab.errors import LabError
from seatrial_lab.images.base import SANDBOX_IMAGE
from seatrial_lab.tools import conda
from seatrial_lab.waiting import wait_for
from tests.support.cluster import example, holds, resource
from tests.support.gates import gate, stateful_set
from tests.support.ingress_lab import NGINX, TRAEFIK, ScaleTests
from tests.support.monitoring import DASHBOARD, ON, PANELS, render, running_prometheus

pytestmark = [pytest.mark.slow, pytest.mark.real_nodes]

DEPLOYMENT = named("Deployment", "seatrial", OPERATOR_NAMESPACE)
LEASE = named("Lease", "seatrial", OPERATOR_NAMESPACE)
TRIALS = ("AttachLatencyProbe", "IngressScaleTest", "CpuPinningAudit")
GATE = "GatedDatabaseCluster"
# The order in which a series' labels make up its key.
LABELS = ("kind", "namespace", "name", "severity", "code", "phase", "stage", "routes")
LABELS += ("runtime_class", "verdict", "pod")


@pytest.fixture(scope="module")
def program():
    """Fetched before the test enters the lab's network, which has no way out."""
    return conda("prometheus", "prometheus=2.34.0") / "bin/prometheus"


@pytest.fixture
def prometheus(program, cluster, tmp_path):
    objects = render(serviceMonitor={**ON, "interval": "2s"}, rules=ON)
    cluster.create(objects["Service"])
    cluster.api.patch(DEPLOYMENT, {"spec": {"replicas": 2}})
    monitor, rule = objects["ServiceMonitor"], objects["PrometheusRule"]
    try:
        with running_prometheus(program, cluster.lab, tmp_path, monitor, rule) as prometheus:
            eventually(lambda: sorted(values(prometheus, "seatrial_leader")), [0, 1])
            yield prometheus
    finally:
        cluster.api.patch(DEPLOYMENT, {"spec": {"replicas": 1}})
        wait_for("one replica", lambda: len(cluster.api.items("Pod", OPERATOR_NAMESPACE)) == 1)


def eventually(read, expected):
    with suppress(LabError):  # the assertion says more
        wait_for("Prometheus", lambda: read() == expected)
        return
    assert read() == expected


def values(prometheus, expression):
    return [value for _, value in prometheus.query(expression)]


def interpolated(query, **chosen):
    """As Grafana would, with All for each variable that is not chosen."""
    defaults = {each["name"]: each.get("allValue") for each in DASHBOARD["templating"]["list"]}
    return Template(query).substitute(defaults | chosen, __range="1h", __rate_interval="1h")


def panel(prometheus, title, **chosen):
    """For each of its queries, the values by their labels."""
    found = []
    for target in PANELS[title]["targets"]:
        result = prometheus.query(interpolated(target["expr"], **chosen))
        in_legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        assert all(in_legend <= labels.keys() <= set(LABELS) for labels, _ in result)
        found.append({tuple(ls[key] for key in LABELS if key in ls): v for ls, v in result})
    return found


def choices(prometheus, **chosen):
    """What each variable offers."""
    found = {}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            query = interpolated(variable["query"], **chosen)
            selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", query).groups()
            offered = prometheus.get(f"label/{label}/values", **{"match[]": selector})
            found[variable["name"]] = set(offered)
    return found


def seconds(distribution, figure):
    return distribution and pytest.approx(distribution[f"{figure}Ms"] / 1000)


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def findings(status):
    listed = [it for it in status["findings"] if it["severity"] != "Info"]
    return Counter((it["severity"], it["code"]) for it in listed)


def verdict(status):
    return {(status["phase"],): 1000 * moment(status["run"]["finishedAt"])}


def duration(stage):
    if "finishedAt" in stage:
        return moment(stage["finishedAt"]) - moment(stage["startedAt"])
    return None


def by_resource(objects, kinds, read, *, with_kind=False):
    """`read` gives a status's value, or its values by their further labels."""
    found = {}
    for obj in (obj for obj in objects if obj["kind"] in kinds):
        who = (with_kind and obj["kind"], dig(obj, "metadata", "namespace"), name_of(obj))
        value = read(obj["status"])
        for labels, figure in (value if isinstance(value, dict) else {(): value}).items():
            if figure is not None:
                found[*filter(None, who), *labels] = figure
    return found


def panels_of(objects):
    """What each panel about resources must show, worked out from their statuses alone."""

    each = partial(by_resource, objects)

    def results(kind):
        return lambda read: each([kind], lambda status: read(status["results"]))

    def missing(entries, there):
        def read(status):
            return sum(it["wanted"] - it[there] for it in status["capacity"][entries]) or None

        return each([GATE], read)

    def stages(read):
        return each([GATE], lambda status: {(it["name"],): read(it) for it in status["stages"]})

    def by_step(read):
        return tests(lambda it: {(str(step["routes"]),): read(step) for step in it["steps"]})

    probes, tests, audits = map(results, TRIALS)
    every = (*TRIALS, GATE)
    return {
        "Resources": [{(): len(objects)}],
        "Ready": [{(): sum(holds(obj, "Ready") for obj in objects)}],
        "Stalled": [{(): sum(holds(obj, "Stalled") for obj in objects)}],
        "Leaders": [{(): 1}],
        "Phases": [each(every, lambda status: {(status["phase"],): 1}, with_kind=True)],
        "Last verdicts": [each(TRIALS, verdict, with_kind=True)],
        "Findings": [each(every, findings, with_kind=True)],
        "Pod ready": [
            probes(lambda it: seconds(it["podReady"], "p50")),
            probes(lambda it: seconds(it["podReady"], "p95")),
        ],
        "Attach and detach": [
            probes(lambda it: seconds(it["phases"]["attach"], "p95")),
            probes(lambda it: seconds(it["detach"], "p95")),
        ],
        "Where a start's time goes": [
            probes(lambda it: {(name,): seconds(ms, "p50") for name, ms in it["phases"].items()})
        ],
        "Propagation and reloads": [
            tests(lambda it: seconds(it["steps"][-1]["propagation"], "p50")),
            tests(lambda it: seconds(it["steps"][-1]["propagation"], "p95")),
            tests(lambda it: seconds(dig(it["steps"][-1], "reloads", "duration"), "p95")),
        ],
        "Routes": [
            tests(lambda it: it["steps"][-1]["routes"]),
            tests(lambda it: dig(it, "capacity", "largestPassingStep")),
        ],
        "Failed requests": [
            tests(lambda it: sum(sum(step["traffic"]["failed"].values()) for step in it["steps"]))
        ],
        "Propagation by step": [by_step(lambda step: seconds(step["propagation"], "p95"))],
        "Controller memory by step": [
            by_step(lambda step: dig(step, "controller", "peakMemoryBytes"))
        ],
        "Missing capacity": [missing("pools", "placed"), missing("nodes", "ready")],
        "Stages under way": [
            stages(lambda it: None if "finishedAt" in it else 1000 * moment(it["startedAt"]))
        ],
        "Slowest stages": [stages(duration)],
        "Nodes": [
            audits(lambda it: it["totals"]["nodes"]["passed"]),
            audits(lambda it: it["totals"]["nodes"]["failed"]),
            audits(lambda it: it["totals"]["nodes"]["inconclusive"]),
        ],
        "Failed workloads": [audits(lambda it: it["totals"]["workloads"]["failed"])],
        "Runtimes": [
            audits(
                lambda it: {
                    (runtime.get("name", "(default)"), runtime["verdict"]): 1
                    for runtime in it["runtimeClasses"]
                }
            )
        ],
    }


def run_all_four(cluster, namespace):
    """Small runs, and a gate that waits. Traefik tells its memory, and nginx its reloads."""
    if cluster.api.get("Node", "pinning") is None:
        pytest.skip("the lab has no node with the static CPU policy, which takes two CPUs")
    container = {"name": "main", "image": SANDBOX_IMAGE, "imagePullPolicy": "Never"}
    workload = {
        "nodeName": "pinning",
        "terminationGracePeriodSeconds": 0,
        "containers": [container],
    }
    cluster.api.wait(
        cluster.create({**named("Pod", namespace, "default"), "spec": workload}), is_ready
    )
    nowhere = {"lab.seatrial.dev/group": "nowhere"}
    wanted = {"nodes": [{"selector": {"matchLabels": nowhere}, "minReady": 3}]}
    waiting = gate(namespace, stateful_set(2, nodeSelector=nowhere), capacity=wanted)
    waiting["metadata"]["name"] = waiting["spec"]["database"]["template"]["metadata"]["name"] = "b"
    probe = resource("AttachLatencyProbe", "disks", namespace, iterations=2, spread="0")
    scale_tests, objects = ScaleTests(cluster, namespace), []
    # One after another, so that none is inconclusive from the load of another.
    for start in (
        lambda: cluster.create(gate(namespace)),
        lambda: cluster.create(probe),
        lambda: cluster.create(example("pinning")),
        lambda: scale_tests.start(TRAEFIK, steps=[2, 4]),
        lambda: scale_tests.start(NGINX),
    ):
        objects.append(start())
        cluster.verdict(objects[-1])
    objects.append(cluster.create(waiting))
    cluster.api.wait(objects[-1], lambda it: dig(it, "status", "capacity", "pools"))
    return objects


def check_resources(cluster, prometheus, objects, **chosen):
    """Returns what the panels show."""

    def differences():
        expected.update(panels_of([cluster.api.wait(obj, bool) for obj in objects]))
        shown = {title: panel(prometheus, title, **chosen) for title in expected}
        return {key: (shown[key], expected[key]) for key in shown if shown[key] != expected[key]}

    expected = {}
    eventually(differences, {})
    return expected


def check_operator(cluster, prometheus, objects):
    """Returns what the panels show."""
    trials = [cluster.api.wait(obj, bool) for obj in objects if obj["kind"] in TRIALS]
    runs = Counter((obj["kind"], obj["status"]["phase"]) for obj in trials)
    eventually(lambda: panel(prometheus, "Finished runs"), [runs])

    def scraped(expression, label):
        return {(labels[label],): value for labels, value in prometheus.query(expression)}

    def rising(rates):
        return {key: rate > 0 for key, rate in rates.items()}

    def shows_what_was_scraped():
        errors = scraped("sum by (kind) (changes(seatrial_reconcile_errors_total[1h]))", "kind")
        codes = scraped("sum by (code) (changes(seatrial_api_requests_total[1h]))", "code")
        return [
            panel(prometheus, "Memory") == [scraped("process_resident_memory_bytes", "pod")],
            rising(*panel(prometheus, "Reconcile errors")) == rising(errors),
            rising(*panel(prometheus, "API requests")) == rising(codes),
        ]

    eventually(shows_what_was_scraped, [True] * 3)
    titles = ("Finished runs", "Memory", "Reconcile errors", "API requests")
    return {title: panel(prometheus, title) for title in titles}


def firing(prometheus):
    alerts = (each for each in prometheus.get("alerts")["alerts"] if each["state"] == "firing")
    audits = (each for each in alerts if each["labels"].get("kind") == "CpuPinningAudit")
    return [(each["annotations"]["description"], each["activeAt"]) for each in audits]


@pytest.mark.timeout(900)
def test_every_query_gives_what_the_statuses_hold_whoever_leads(cluster, namespace, prometheus):
    objects = run_all_four(cluster, namespace)
    audit = next(obj for obj in objects if obj["kind"] == "CpuPinningAudit")

    shown = check_resources(cluster, prometheus, objects)
    shown |= check_operator(cluster, prometheus, objects)

    assert shown.keys() == PANELS.keys()
    assert [title for title, queries in shown.items() if not all(queries)] == []
    assert choices(prometheus) == {"namespace": {namespace}, "name": set(map(name_of, objects))}
    assert choices(prometheus, namespace="other")["name"] == {name_of(audit)}
    check_resources(cluster, prometheus, [audit], namespace="other")
    check_resources(cluster, prometheus, objects, namespace=f"(other|{namespace})")
    assert panel(prometheus, "Resources", name="(disks|gate)") == [{(): 2}]
    (alert,) = wait_for("the audit's alert", lambda: firing(prometheus))
    assert alert[0].startswith(f"CpuPinningAudit {name_of(audit)} failed.")

    leader = cluster.api.wait(LEASE, bool)["spec"]["holderIdentity"].rpartition("_")[0]
    cluster.delete(named("Pod", leader, OPERATOR_NAMESPACE))
    eventually(lambda: values(prometheus, f'seatrial_resource_phase{{pod="{leader}"}}'), [])

    check_resources(cluster, prometheus, objects)
    assert firing(prometheus) == [alert]

    for obj in objects:
        cluster.delete(obj)
    eventually(lambda: prometheus.query('{__name__=~"seatrial_.+", name!=""}'), [])
    assert panel(prometheus, "Resources") == [{(): 0}]
