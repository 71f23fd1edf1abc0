"""Something that a run stands on is changed or taken away."""

from contextlib import ExitStack

import pytest

from seatrial.cli.rights import Grant, grant_objects
from seatrial.kube.objects import is_ready, name_of
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from seatrial_lab.faults import unplugged
from tests.support.all_kinds import SECONDS, TRIALS
from tests.support.cluster import codes, holds
from tests.support.gates import HOSTNAME, gate, install_widgets, manifest, renamed

pytestmark = [pytest.mark.slow, pytest.mark.real_nodes, pytest.mark.timeout(1500)]


def test_every_spec_is_edited(cluster, all_kinds):
    all_kinds.launch_until_mid_run()
    edits = {
        "gate": {"database": {"template": {"spec": {"replicas": 2}}}},
        "ingress": {"steps": [2, 4]},
        "attach": {"iterations": 1},
        "audit": {"probes": {"runtimeClassNames": ["misplaced"]}},
    }

    for name, spec in edits.items():
        cluster.api.patch(all_kinds.objects[name], {"spec": spec})

    all_kinds.check_truth("gate", "ingress", "attach")
    assert cluster.api.get("StatefulSet", "db", all_kinds.namespace)["status"]["readyReplicas"] == 2
    audit = all_kinds.verdict("audit")
    assert (audit["phase"], audit["run"]["number"]) == ("Failed", 2)
    assert ("misplaced" in str(audit["results"]), "unpinned" in str(audit)) == (True, False)


def test_every_resource_is_deleted_and_created_again(cluster, all_kinds):
    all_kinds.launch_until_mid_run()
    earlier = dict(all_kinds.objects)

    for obj in earlier.values():
        cluster.api.delete(obj)
    for name, obj in earlier.items():
        cluster.await_gone(obj)
        assert cluster.objects_of(obj) == []
        all_kinds.launch(name)

    all_kinds.check_truth()


def test_a_trial_whose_finalizer_is_removed_by_hand_makes_way_for_its_successor(cluster, all_kinds):
    all_kinds.launch_until_mid_run()

    for name in TRIALS:
        cluster.api.delete(obj := all_kinds.objects[name])
        cluster.api.patch(obj, {"metadata": {"finalizers": None}})
        all_kinds.launch(name)

    all_kinds.check_truth()


def test_the_namespace_is_deleted(cluster, all_kinds):
    all_kinds.launch_until_mid_run()

    cluster.delete(named("Namespace", all_kinds.namespace), SECONDS)

    all_kinds.check_truth("audit")
    cluster.await_none(
        "PersistentVolume",
        where=lambda it: it["spec"]["storageClassName"].startswith(all_kinds.namespace),
    )


def test_the_grant_is_revoked_and_given_again(cluster, all_kinds):
    all_kinds.launch_until_mid_run()
    bindings = [obj for _, obj in grant_objects(Grant(all_kinds.namespace)) if "roleRef" in obj]

    for binding in bindings:
        cluster.api.delete(binding)
    all_kinds.finish_restore()

    for name in ("gate", "ingress", "attach"):
        status = all_kinds.at_rest(name)
        assert (codes(status)[0], status["phase"] != "Failed") == ("MissingGrant", True), status
    for binding in bindings:
        cluster.api.create(binding)
    all_kinds.check_truth()


def test_a_databases_crd_is_removed(cluster, all_kinds):
    namespace = all_kinds.namespace
    crd = install_widgets(cluster, namespace)
    template = manifest(f"{namespace}.test/v1", "Widget", "db", spec={"state": "up"})
    written = gate(
        namespace,
        template,
        database={"readyWhen": "spec.state == 'up'"},
        capacity={"reserve": "None"},
    )
    widgets = cluster.create(renamed(written, "widgets"))
    assert cluster.verdict(widgets)["phase"] == "Ready"
    all_kinds.launch_until_mid_run()

    cluster.delete(crd)

    gone = cluster.api.wait(widgets, lambda it: holds(it, "Stalled"))
    assert not holds(gone, "Ready")
    all_kinds.check_truth()
    install_widgets(cluster, namespace)
    cluster.api.patch(widgets, {"spec": {"database": {"readyWhen": "spec.state != 'down'"}}})
    assert codes(cluster.verdict(widgets)) == ["DatabaseDeleted"], "it makes no empty database"


def test_the_nodes_are_lost_and_come_back(cluster, all_kinds):
    """All their pods are on one worker, and the audit's on the node that it audits."""
    (operator,) = cluster.api.items("Pod", OPERATOR_NAMESPACE)
    worker = "node-1" if operator["spec"]["nodeName"] == "node-2" else "node-2"
    on_the_worker = {"nodeSelector": {HOSTNAME: worker}}
    for name in ("ingress", "attach"):
        all_kinds.manifests[name]["spec"] |= {"pods": on_the_worker, "timeout": "3m"}
    all_kinds.manifests["audit"]["spec"]["timeout"] = "3m"
    all_kinds.manifests["gate"]["spec"]["database"]["template"]["spec"]["template"]["spec"] |= (
        on_the_worker
    )
    all_kinds.launch_until_mid_run()
    nodes = [named("Node", name) for name in (worker, "pinning")]

    with ExitStack() as outage:
        for node in nodes:
            outage.enter_context(unplugged(cluster.lab, name_of(node)))
        cluster.api.wait(named("Pod", "db-0", all_kinds.namespace), lambda pod: not is_ready(pod))
        all_kinds.finish_restore()

        for name in TRIALS:
            status = cluster.verdict(all_kinds.objects[name], 900)
            assert status["phase"] == "Inconclusive", status
        assert not holds(all_kinds.latest("gate"), "Ready")

    for node in nodes:
        cluster.api.wait(node, is_ready)
    cluster.api.wait(all_kinds.objects["gate"], lambda it: holds(it, "Ready"), SECONDS)
    for name in TRIALS:
        all_kinds.rerun(name)
    all_kinds.check_truth()
