"""For tests that install and uninstall, in a lab of their own."""

import json
from contextlib import suppress

from seatrial.kube.errors import NotFound
from seatrial.kube.objects import is_deleting, name_of, uid_of
from seatrial.model.base import INTERNAL_NAMESPACES, OPERATOR_NAMESPACE
from seatrial.model.kinds import KINDS
from seatrial_lab.api import named
from seatrial_lab.waiting import wait_for
from tests.support.cluster import resource
from tests.support.gates import gate, stateful_set, with_claims

OPERATOR = named("Deployment", "seatrial", OPERATOR_NAMESPACE)
PROTECTION = named("ValidatingWebhookConfiguration", "seatrial-keep")
NAMESPACES = (OPERATOR_NAMESPACE, "seatrial", *INTERNAL_NAMESPACES, "team-a")


def remove_protection(cluster):
    """Returns once the API server would let the kept namespaces and CRDs be deleted."""
    with suppress(NotFound):
        cluster.api.patch(PROTECTION, {"metadata": {"finalizers": None}})
    cluster.delete(PROTECTION)
    dry_run = ["kubectl", "delete", "namespace", OPERATOR_NAMESPACE, "--dry-run=server"]
    wait_for(
        "the protection to end",
        lambda: "seatrial.dev/keep" not in cluster.lab.run(*dry_run, check=False).stderr,
    )


def remove_seatrial(cluster):
    """Whatever state a test has left it in."""
    api, lab = cluster.api, cluster.lab
    remove_protection(cluster)
    everything = lab.run("seatrial", "manifests", "--image=any").stdout
    lab.run("kubectl", "delete", "-f-", "--ignore-not-found", "--wait=false", stdin=everything)
    grants = "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings"
    lab.run("kubectl", "delete", grants, "-A", "-l", "seatrial.dev/grant")
    api.delete(named("Namespace", "team-a"))
    cluster.await_none("Pod", OPERATOR_NAMESPACE)
    for kind in KINDS:
        listed = lab.run("kubectl", "get", kind.crd_name, "-A", "-ojson", check=False).stdout
        for obj in json.loads(listed)["items"] if listed else []:
            api.patch(obj, {"metadata": {"finalizers": None}})
        cluster.await_gone(named("CustomResourceDefinition", kind.crd_name))
    for name in NAMESPACES:
        cluster.await_gone(named("Namespace", name))


def apply(cluster, manifests):
    cluster.lab.run("kubectl", "apply", "-f-", stdin=manifests)
    await_operator(cluster)


def await_operator(cluster):
    """Until only the latest pods are left, so that it is they who do what follows."""
    status = ["rollout", "status", "deployment/seatrial", "--timeout=3m"]
    cluster.lab.run("kubectl", *status, f"--namespace={OPERATOR_NAMESPACE}")
    cluster.await_none("Pod", OPERATOR_NAMESPACE, where=is_deleting)


def quick_probe(namespace="seatrial", name="probe"):
    return resource("AttachLatencyProbe", name, namespace, iterations=1, spread="0s")


def database_gate(namespace="seatrial"):
    """Under the policy that deletes, so that there is something to go wrong."""
    return gate(namespace, with_claims(stateful_set()), deletionPolicy="Delete")


def database_of(cluster, namespace="seatrial"):
    """The UIDs of its parts, none of which may be on its way out."""
    api = cluster.api
    parts = [
        api.get("Namespace", namespace),
        api.get("StatefulSet", "db", namespace),
        api.get("Pod", "db-0", namespace),
        api.get("PersistentVolumeClaim", "data-db-0", namespace),
    ]
    assert all(parts)
    assert [name_of(each) for each in parts if is_deleting(each)] == []
    return list(map(uid_of, parts))
