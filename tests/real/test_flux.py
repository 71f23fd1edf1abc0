"""Seatrial beside real Flux. Each test serves its own Git repository from a pod.

They need `git` and `kubectl` here, and a cluster with IPv4 and a default StorageClass.
"""

import base64
import os
import subprocess

import pytest
import yaml

from seatrial.cli.rights import Grant, grant_objects
from seatrial.kube.objects import condition_of, dig, is_deleting, name_of, uid_of
from seatrial.model.base import RERUN_ANNOTATION
from seatrial_lab.api import named
from seatrial_lab.lab import CHECKOUT
from tests.support.cluster import holds
from tests.support.gates import (
    await_phase,
    manifest,
    podless_gate,
    renamed,
    with_claims,
)
from tests.support.repository import Repository, python_pod, sleeping_gate, teardowns_skipped

pytestmark = pytest.mark.timeout(1500)

SOURCES, KUSTOMIZATIONS = "source.toolkit.fluxcd.io/v1", "kustomize.toolkit.fluxcd.io/v1"
GATE = "GatedDatabaseCluster"
NO_SUCH_NODES = [{"selector": {"matchLabels": {"seatrial.dev/no-node-has-this": "true"}}}]


class Flux:
    """Its GitRepository is named after the test's namespace, which also has its Kustomizations."""

    def __init__(self, cluster, namespace, folder):
        self.cluster, self.namespace = cluster, namespace
        self.git = Repository(cluster, namespace, folder)
        spec = {"url": self.git.url, "ref": {"branch": "main"}, "interval": "2s"}
        self._source = {**named("GitRepository", namespace, namespace), "spec": spec}
        self.commit = None

    def push(self):
        """Returns once Flux has fetched the commit."""
        is_first, self.commit = self.commit is None, self.git.push()
        if is_first:
            self.cluster.api.create(self._source)
        self.cluster.api.wait(self._source, lambda it: self._is_latest(it, "artifact", "revision"))

    def follow(self, folder, **spec):
        """With a timeout so long that no test can pass by waiting it out."""
        spec = {"interval": "1h", "retryInterval": "5s", "timeout": "1h", **spec}
        spec |= {"sourceRef": {"kind": "GitRepository", "name": self.namespace}}
        spec |= {"path": f"./{folder}", "prune": True, "wait": True}
        return self.cluster.api.create({**self.kustomization(folder), "spec": spec})

    def kustomization(self, name):
        return named("Kustomization", name, self.namespace)

    def await_green(self, name, seconds=300):
        def is_green(it):
            return self._is_latest(it, "lastAppliedRevision") and holds(it, "Ready")

        return self.cluster.api.wait(self.kustomization(name), is_green, seconds)

    def await_red(self, name, words):
        def is_red(it):
            ready = condition_of(it, "Ready")
            return ready.get("status") == "False" and words in ready["message"]

        return self.cluster.api.wait(self.kustomization(name), is_red)

    def await_checking(self, name):
        def is_checking(it):
            return self.commit in condition_of(it, "Healthy").get("message", "")

        return self.cluster.api.wait(self.kustomization(name), is_checking)

    def _is_latest(self, obj, *path):
        return (dig(obj, "status", *path) or "").endswith(self.commit)


@pytest.fixture
def flux(cluster, namespace, tmp_path):
    cluster.require("Flux", SOURCES, KUSTOMIZATIONS)
    for _, obj in grant_objects(Grant(namespace)):
        cluster.api.create(obj)
    yield Flux(cluster, namespace, tmp_path)
    # Suspended, so that Flux puts nothing back. The namespaces take the rest with them.
    for each in cluster.api.items("Kustomization", namespace):
        cluster.api.patch(each, {"spec": {"suspend": True}})
        cluster.api.delete(each)
    for each in cluster.api.items("Namespace"):
        if name_of(each).startswith(f"{namespace}-"):
            cluster.api.delete(each)


@pytest.fixture
def shop(flux, namespace):
    """The name that stands for `shop` in the repository's copy of the examples."""
    flux.git.copy_examples(f"{namespace}-a", {"flux-system": namespace})
    return f"{namespace}-a"


@pytest.fixture
def _tuned(cluster):
    component = CHECKOUT / "examples/gitops/flux-settings/kustomization.yaml"
    (patch,) = yaml.safe_load(component.read_text())["patches"]
    wanted = {each["value"] for each in yaml.safe_load(patch["patch"])}
    found = cluster.api.items("Deployment", fieldSelector="metadata.name=kustomize-controller")
    flags = {flag for each in found for flag in main_container(each).get("args", [])}
    if not wanted <= flags:
        pytest.skip(f"Flux lacks {sorted(wanted - flags)}, from examples/gitops/flux-settings")


def main_container(workload):
    return dig(workload, "spec", "template", "spec", "containers")[0]


def template_of(gate):
    return gate["spec"]["database"]["template"]


def latest(cluster, obj, namespace):
    return cluster.api.get(obj["kind"], name_of(obj), namespace)


def test_the_chain_keeps_its_order_and_an_inconclusive_repeat_holds_back_no_release(
    cluster, flux, shop
):
    api, app_file = cluster.api, f"examples/gitops/{shop}/app/deployment.yaml"
    _seatrial, grant, *links = flux.git.read("examples/gitops/flux/chain.yaml")
    del grant["spec"]["dependsOn"]  # Seatrial is installed already
    flux.push()
    for each in (grant, *links):
        api.create(each)
    flux.await_green(f"{shop}-app", 900)
    trial = api.get("AttachLatencyProbe", "storage", shop)
    gate, app = api.get(GATE, "orders", shop), api.get("Deployment", shop, shop)
    assert trial["status"]["run"]["finishedAt"] <= gate["metadata"]["creationTimestamp"]
    ready_at = condition_of(gate, "Ready")["lastTransitionTime"]
    assert ready_at <= app["metadata"]["creationTimestamp"]

    api.patch(trial, {"metadata": {"annotations": {RERUN_ANNOTATION: "again"}}})
    api.delete(cluster.await_object_of(trial, "Pod"))  # as a drain would
    paused = api.wait(trial, lambda it: dig(it, "status", "run", "retryAt"))
    (app,) = flux.git.read(app_file)
    flux.git.write(app_file, app | {"metadata": app["metadata"] | {"labels": {"release": "2"}}})
    flux.push()

    flux.await_green(f"{shop}-app")
    assert holds(paused, "Ready")
    assert api.get("Deployment", shop, shop)["metadata"]["labels"]["release"] == "2"
    status = cluster.verdict(trial, 600, run=2)
    assert (status["phase"], status["run"]["retries"]) == ("Passed", 1)


def test_an_edit_in_days_keeps_the_database_even_under_force(cluster, flux, namespace):
    gate = sleeping_gate(cluster, namespace)
    database = with_claims(template_of(gate))
    gate["spec"]["deletionPolicy"] = "Delete"
    flux.git.write("db/gate.yaml", gate)
    flux.push()
    flux.follow("db", force=True)
    flux.await_green("db")
    before = [uid_of(latest(cluster, each, namespace)) for each in (gate, database)]

    gate["spec"] |= {"ttl": "3d", "capacity": {"timeout": "1d"}}
    flux.git.write("db/gate.yaml", gate)
    flux.push()

    flux.await_green("db")
    assert [uid_of(latest(cluster, each, namespace)) for each in (gate, database)] == before
    assert latest(cluster, gate, namespace)["spec"]["ttl"] == "3d"


@pytest.mark.parametrize(
    ("force", "policy", "survivors"),
    [(False, "Delete", [GATE, "ConfigMap"]), (True, "Retain", ["ConfigMap"]), (True, "Delete", [])],
)
def test_what_a_refused_edit_leaves(cluster, flux, namespace, force, policy, survivors):
    """The warning about `force: true` in docs/gitops.md."""
    gate = podless_gate(namespace, deletionPolicy=policy)
    annotations = {f"kustomize.toolkit.fluxcd.io/{each}": "disabled" for each in ("prune", "force")}
    gate["metadata"]["annotations"] = annotations
    flux.git.write("db/gate.yaml", gate)
    flux.push()
    flux.follow("db", force=force)
    flux.await_green("db")

    gate["spec"]["capacity"]["timeout"] = "a day"
    flux.git.write("db/gate.yaml", gate)
    flux.push()

    flux.await_red("db", "must be a duration")
    if force:
        cluster.await_gone(gate)
    found = filter(None, (latest(cluster, each, namespace) for each in (gate, template_of(gate))))
    assert [each["kind"] for each in found if not is_deleting(each)] == survivors


def test_a_field_leaves_a_database_that_flux_had_applied(cluster, flux, namespace):
    kept, old = {"name": "KEPT", "value": "1"}, {"name": "OLD", "value": "1"}
    probe = {"exec": {"command": ["true"]}}
    first = {"tcpSocket": {"port": 5432}, "initialDelaySeconds": 3600}
    gate = sleeping_gate(cluster, namespace, env=[kept, old], livenessProbe=first)
    gate["spec"]["database"]["adopt"] = True
    database = template_of(gate)
    unpruned = {"annotations": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}}
    bare = database | {"metadata": {"name": "db", "namespace": namespace, **unpruned}}

    def release(obj):
        flux.git.write("db/db.yaml", obj)
        flux.push()
        flux.await_green("db")
        return latest(cluster, database, namespace)

    flux.follow("db")
    uid = uid_of(release(bare))
    release(gate)

    main_container(database)["env"] = [kept]
    assert main_container(release(gate))["env"] == [kept]
    main_container(database)["livenessProbe"] = probe
    edited = release(gate)
    assert "tcpSocket" not in main_container(edited)["livenessProbe"]
    assert uid_of(edited) == uid


@pytest.mark.usefixtures("_tuned")
def test_a_fix_is_applied_at_once_while_thirty_gates_wait(cluster, flux, namespace):
    waiting = podless_gate(namespace, capacity={"reserve": "None", "nodes": NO_SUCH_NODES})
    gates = {f"db-{number}": renamed(waiting, f"db-{number}") for number in range(30)}
    for name, gate in gates.items():
        flux.git.write(f"{name}/gate.yaml", gate)
    flux.git.write("app/app.yaml", {"apiVersion": "v1", **named("ConfigMap", "app", namespace)})
    flux.push()
    for name in gates:
        flux.follow(name)
    for name, gate in gates.items():
        flux.await_checking(name)
        await_phase(cluster, gate, "WaitingForNodes")

    flux.follow("app")
    flux.await_green("app", 60)

    del gates["db-0"]["spec"]["capacity"]["nodes"]
    flux.git.write("db-0/gate.yaml", gates["db-0"])
    flux.push()
    flux.await_green("db-0", 90)
    phases = [each["status"]["phase"] for each in cluster.api.items(GATE, namespace)]
    assert sorted(phases) == ["Ready", *["WaitingForNodes"] * 29]


def test_a_link_that_times_out_holds_back_the_next_and_goes_on_by_itself(cluster, flux, namespace):
    gate = podless_gate(namespace, database={"readyWhen": "data.state == 'up' && has(data.go)"})
    flux.git.write("db/gate.yaml", gate)
    flux.git.write("app/app.yaml", {"apiVersion": "v1", **named("ConfigMap", "app", namespace)})
    flux.push()
    flux.follow("db", timeout="30s")
    flux.follow("app", dependsOn=[{"name": "db"}])

    flux.await_red("db", "timeout waiting for")
    assert cluster.api.get("ConfigMap", "app", namespace) is None

    cluster.api.patch(named("ConfigMap", "db", namespace), {"data": {"go": "yes"}})
    flux.await_green("app")


def test_generated_names_reach_the_database_and_a_step(cluster, flux, namespace):
    password = {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "key"}}}
    reads = {"env": [password], "envFrom": [{"configMapRef": {"name": "settings"}}]}
    check = "import os; assert (os.environ['PASSWORD'], os.environ['MODE']) == ('first', 'fast')"
    pod = python_pod(cluster, "-c", check, **reads) | {"restartPolicy": "Never"}
    job = manifest("batch/v1", "Job", "check", spec={"template": {"spec": pod}})
    gate = sleeping_gate(cluster, namespace, **reads)
    gate["spec"]["bootstrap"] = [{"name": "check", "resource": job}]
    flux.git.copy("deploy/name-references")
    flux.git.write("db/gate.yaml", gate)

    def release(value):
        overlay = {
            "namespace": namespace,
            "resources": ["gate.yaml"],
            "components": ["../deploy/name-references"],
            "secretGenerator": [{"name": "login", "literals": [f"key={value}"]}],
            "configMapGenerator": [{"name": "settings", "literals": ["MODE=fast"]}],
        }
        flux.git.write("db/kustomization.yaml", overlay)
        flux.push()
        flux.await_green("db")
        (variable,) = cluster.api.get("Pod", "db-0", namespace)["spec"]["containers"][0]["env"]
        name = dig(variable, "valueFrom", "secretKeyRef", "name")
        secret = cluster.api.get("Secret", name, namespace)
        return base64.b64decode(secret["data"]["key"]).decode()

    flux.follow("db")

    assert [release("first"), release("second")] == ["first", "second"]
    assert cluster.api.get("Job", "check", namespace)["status"]["succeeded"] == 1


def test_a_pull_request_gets_an_environment_that_goes_in_order(cluster, flux, shop):
    api, preview = cluster.api, f"{shop}-pr-7"
    (workflow,) = flux.git.read("examples/gitops/flux-pull-request/github-workflow.yaml")
    scripts = {step.get("name"): step.get("run") for step in workflow["jobs"]["preview"]["steps"]}
    variables = {"KUBECONFIG": str(cluster.lab.kubeconfig), "NUMBER": "7", "COMMIT": "1234567"}

    def run(step):
        command = ["bash", "-eo", "pipefail", "-c", scripts[step].replace("45m", "10m")]
        subprocess.run(command, cwd=flux.git.folder, env=os.environ | variables, check=True)

    orders = f"examples/gitops/{shop}/database/orders.yaml"
    (gate,) = flux.git.read(orders)
    job = {"template": {"spec": python_pod(cluster, "-c", "pass") | {"restartPolicy": "Never"}}}
    last = {"name": "last", "resource": manifest("batch/v1", "Job", "last", spec=job)}
    flux.git.write(orders, gate | {"spec": gate["spec"] | {"teardown": [last]}})
    flux.push()

    run("Open")
    gate = api.get(GATE, "orders", preview)
    assert (gate["status"]["phase"], gate["spec"]["ttl"]) == ("Ready", "3d")
    assert api.get("Deployment", shop, preview)["status"]["readyReplicas"] == 1

    run("Close")
    cluster.await_gone(named("Namespace", preview), 300)
    assert api.items("Kustomization", flux.namespace) == []
    assert teardowns_skipped(cluster, preview) == []
    run("Close")  # as when a closed pull request loses its label
