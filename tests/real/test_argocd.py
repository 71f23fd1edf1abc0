"""Seatrial beside real Argo CD, which must be in the namespace argocd and have deploy/argocd.

They need `git` here, and a cluster with IPv4 and a default StorageClass.
"""

import pytest

from seatrial.kube.objects import condition_of, dig, uid_of
from seatrial_lab.api import named
from tests.support.health import ARGO_CD_SETTINGS
from tests.support.repository import Repository, teardowns_skipped

pytestmark = pytest.mark.timeout(1500)

TRIAL, GATE = "AttachLatencyProbe", "GatedDatabaseCluster"
CASCADE = "resources-finalizer.argocd.argoproj.io"


class Shop:
    """The example's Application, under a name of the test's own, which is also its namespace's."""

    def __init__(self, cluster, namespace, folder):
        self.api, self.name = cluster.api, f"{namespace}-a"
        self.git = Repository(cluster, namespace, folder)
        self.git.copy_examples(self.name)
        (self.application,) = self.git.read("examples/gitops/argocd/application.yaml")
        self.application["spec"]["source"]["repoURL"] = self.git.url

    def edit(self, path, **spec):
        (obj,) = self.git.read(path := f"examples/gitops/{self.name}/{path}")
        self.git.write(path, obj | {"spec": obj["spec"] | spec})

    def push(self):
        self.commit = self.git.push()
        if self.api.get("Application", self.name, "argocd") is None:
            self.api.create(self.application)
        else:  # as a webhook would, or Argo CD looks only every few minutes
            refresh = {"annotations": {"argocd.argoproj.io/refresh": "normal"}}
            self.api.patch(self.application, {"metadata": refresh})

    def await_status(self, condition):
        return self.api.wait(self.application, lambda it: condition(it.get("status", {})), 600)

    def await_green(self):
        def is_green(status):
            seen = [dig(status, each, "status") for each in ("sync", "health")]
            seen += [dig(status, "sync", "revision"), dig(status, "operationState", "phase")]
            return seen == ["Synced", "Healthy", self.commit, "Succeeded"]

        return self.await_status(is_green)["status"]


@pytest.fixture
def shop(cluster, namespace, tmp_path):
    cluster.require("Argo CD", "argoproj.io/v1alpha1")
    settings = dig(cluster.api.get("ConfigMap", "argocd-cm", "argocd") or {}, "data") or {}
    if not ARGO_CD_SETTINGS.keys() <= settings.keys():
        pytest.skip("argocd/argocd-cm lacks the health checks of deploy/argocd")
    shop = Shop(cluster, namespace, tmp_path)
    yield shop
    cluster.delete(shop.application)
    cluster.api.delete(named("Namespace", shop.name))


def test_waves_wait_for_a_pass_and_pruning_the_gate_keeps_its_database(cluster, shop):
    api, name = cluster.api, shop.name
    shop.edit("trials/storage.yaml", thresholds={"podReadyP95": "1ms"})
    shop.push()
    shop.await_status(lambda it: dig(it, "health", "status") == "Degraded")
    assert api.get(TRIAL, "storage", name)["status"]["phase"] == "Failed"
    assert api.items(GATE, name) == []

    shop.edit("trials/storage.yaml", thresholds={"podReadyP95": "5m"})
    shop.push()
    status = shop.await_green()
    trial, gate = api.get(TRIAL, "storage", name), api.get(GATE, "orders", name)
    assert trial["status"]["run"]["finishedAt"] <= gate["metadata"]["creationTimestamp"]
    ready_at = condition_of(gate, "Ready")["lastTransitionTime"]
    assert ready_at <= api.get("Deployment", name, name)["metadata"]["creationTimestamp"]
    assert {"StatefulSet", "ConfigMap"}.isdisjoint(each["kind"] for each in status["resources"])

    database = uid_of(api.get("StatefulSet", "db", name))
    shop.git.write(f"examples/gitops/{name}/database/orders.yaml")
    (waves,) = shop.git.read(path := "examples/gitops/argocd/waves/kustomization.yaml")
    patches = [each for each in waves["patches"] if GATE not in each["patch"]]
    shop.git.write(path, waves | {"patches": patches})
    shop.push()
    shop.await_green()
    cluster.await_gone(gate)
    assert uid_of(api.get("StatefulSet", "db", name)) == database
    assert api.get("ConfigMap", "orders-database", name)


def test_a_pull_requests_environment_goes_last_wave_first(cluster, shop):
    """The Application is what the ApplicationSet would make, whose generator needs GitHub."""
    (generator,) = shop.git.read("examples/gitops/pull-request/applicationset.yaml")
    spec = generator["spec"]["template"]["spec"]
    spec["source"] |= {"repoURL": shop.git.url, "kustomize": {"namespace": shop.name}}
    spec["destination"]["namespace"] = shop.name
    shop.application["spec"], shop.application["metadata"]["finalizers"] = spec, [CASCADE]
    shop.push()
    shop.await_green()
    assert cluster.api.get(GATE, "orders", shop.name)["spec"]["ttl"] == "3d"

    cluster.delete(shop.application, 300)

    cluster.await_gone(named("Namespace", shop.name))
    assert teardowns_skipped(cluster, shop.name) == []
