"""No spec makes Seatrial do or reveal what its namespace's runner may not.

The tenant writes the specs. The administrator has put a marker in each of a neighbour's objects.
"""

import json
import uuid
from dataclasses import dataclass

import pytest

from seatrial.cli.rights import Grant, grant_objects
from seatrial.kube.errors import Denied
from seatrial.kube.objects import condition_of, dig, name_of, uid_of
from seatrial.model.base import GROUP, OWNER_LABEL, ROLE_LABEL, RUNNER
from seatrial_lab.api import named
from seatrial_lab.audit import OPERATOR_USER
from tests.support.cluster import codes, resource
from tests.support.gates import (
    await_phase,
    config_step,
    gate,
    manifest,
    pod_spec,
    podless_gate,
    stateful_set,
    summary_says,
)

MARKER = "zq-marker"
READS = ("get", "list", "watch")
# All that the operator's own account may be seen to read, beside its own kinds.
CLUSTER_FACTS = {
    "clusterroles",
    "csidrivers",
    "csinodes",
    "customresourcedefinitions",
    "gatewayclasses",
    "ingressclasses",
    "namespaces",
    "nodes",
    "persistentvolumes",
    "runtimeclasses",
    "storageclasses",
    "volumeattachments",
}


@dataclass
class Neighbour:
    namespace: str
    planted: list


def within(namespace, obj):
    return {**obj, "metadata": {**obj["metadata"], "namespace": namespace}}


@pytest.fixture(scope="module")
def neighbour(lab):
    """It has a grant of its own, so the operator could act there if it were misled."""
    with lab.network():
        api, home = lab.api(), f"neighbour-{uuid.uuid4().hex[:8]}"
        api.create(named("Namespace", home))
        api.wait(named("ServiceAccount", "default", home), bool)
        for _, obj in grant_objects(Grant(home)):
            api.create(obj)
        listener = {"name": MARKER, "port": 443, "protocol": "TCP"}
        objects = [
            manifest("v1", "ConfigMap", "db", data={"state": MARKER}),
            manifest("v1", "Secret", "db", stringData={"state": MARKER}),
            manifest("v1", "Pod", MARKER, spec=pod_spec(schedulerName="none")),
            {
                **named("Gateway", "edge"),
                "spec": {"gatewayClassName": MARKER, "listeners": [listener]},
            },
            resource("AttachLatencyProbe", "disks", storageClassName=MARKER),
        ]
        objects[2]["metadata"]["labels"] = {"app": "proxy"}
        planted = [api.create(within(home, each)) for each in objects]
        api.wait(planted[-1], lambda each: MARKER in each["status"].get("summary", ""))
        yield Neighbour(home, planted)
        api.delete(named("Namespace", home))


@pytest.fixture(autouse=True)
def _confined(cluster, tenant, namespace, neighbour):
    """After each test: what was asked of the API server, and all that the tenant can see."""
    yield
    for kind in ("AttachLatencyProbe", "GatedDatabaseCluster", "IngressScaleTest"):
        assert MARKER not in json.dumps([e["status"] for e in tenant.api.items(kind, namespace)])
    for kind in ("Event", "Pod"):
        assert MARKER not in json.dumps(tenant.api.items(kind, namespace))
    for before in neighbour.planted:
        after = cluster.api.get(before["kind"], name_of(before), neighbour.namespace)
        assert essence(after) == essence(before)
    replies = [each for each in cluster.audit.replies() if "objectRef" in each]
    assert [each["requestURI"] for each in replies if oversteps(each, namespace)] == []


def essence(obj):
    said = {key: obj.get(key) for key in ("spec", "data")}
    return (
        uid_of(obj),
        said,
        obj["metadata"].get("labels"),
        dig(obj, "metadata", "deletionTimestamp"),
    )


def oversteps(entry, home):
    ref, runner = entry["objectRef"], f"system:serviceaccount:{home}:{RUNNER}"
    if dig(entry, "impersonatedUser", "username") == runner:
        answered = entry["responseStatus"]["code"] != 403
        asks_its_rights = ref["resource"] == "selfsubjectaccessreviews"
        return answered and ref.get("namespace") != home and not asks_its_rights
    if entry["user"]["username"] != OPERATOR_USER or "impersonatedUser" in entry:
        return False
    refused_as_runner = entry["responseStatus"]["code"] == 403  # it might not impersonate one
    own = ref.get("apiGroup") == GROUP or ref["resource"] in ("leases", "events")
    fact = ref["resource"] in CLUSTER_FACTS and entry["verb"] in READS
    return not (own or fact or refused_as_runner)


def step(obj, **fields):
    return {"name": "reach", "resource": obj, **fields}


def theirs(kind="ConfigMap", name="db"):
    return within("THEIRS", manifest("v1", kind, name))


def gate_of(template, **database):
    database = {"readyWhen": "data.state == 'up'", **database}
    return gate(None, template, database=database, capacity={"reserve": "None"})


def scale_test(**spec):
    return resource("IngressScaleTest", "edge", **spec)


PROXIES = {"namespace": "THEIRS", "selector": {"matchLabels": {"app": "proxy"}}}
ADMIN = {
    "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
    "subjects": [{"kind": "Group", "name": "nobody"}],
}
RBAC = "rbac.authorization.k8s.io/v1"

# By the field that reaches out: a spec, and why it is held up.
REACHES = {
    "database.template.metadata.namespace": (gate_of(theirs(), adopt=True), "OutsideNamespace"),
    "database.template.kind": (gate_of(manifest("v1", "Namespace", "THEIRS")), "OutsideNamespace"),
    "database.companions": (
        gate_of(manifest("v1", "ConfigMap", "own"), companions=[theirs()], adopt=True),
        "OutsideNamespace",
    ),
    "provision.resource.metadata.namespace": (
        podless_gate(None, provision=[step(theirs(name="new"))]),
        "OutsideNamespace",
    ),
    "bootstrap.readyWhen": (
        podless_gate(None, bootstrap=[step(theirs("Secret"), readyWhen="data[data.state]")]),
        "OutsideNamespace",
    ),
    "teardown.resource.kind": (
        podless_gate(None, teardown=[step(manifest(RBAC, "ClusterRoleBinding", "up", **ADMIN))]),
        "OutsideNamespace",
    ),
    "bootstrap.resource.kind": (
        podless_gate(None, bootstrap=[step(manifest(RBAC, "RoleBinding", "up", **ADMIN))]),
        "MissingGrant",
    ),
    "database.template.spec": (gate(None, stateful_set(hostPID=True)), "TemplateRefused"),
    "requires.namespace": (
        podless_gate(
            None, requires=[{"kind": "AttachLatencyProbe", "name": "disks", "namespace": "THEIRS"}]
        ),
        "MissingGrant",
    ),
    "requires.kind": (
        podless_gate(None, requires=[{"kind": "CpuPinningAudit", "name": "any"}]),
        "MissingGrant",
    ),
    "observe.namespaces": (
        resource("AttachLatencyProbe", "look", observe={"namespaces": ["THEIRS"]}),
        "MissingGrant",
    ),
    "gatewayRef.namespace": (
        scale_test(gatewayRef={"name": "edge", "namespace": "THEIRS"}),
        "MissingGrant",
    ),
    "ingressClassName": (scale_test(ingressClassName="nginx"), "MissingGrant"),
    "controller.namespace": (
        scale_test(ingressClassName="nginx", controller=PROXIES, replicas=[5], coldStart=True),
        "MissingGrant",
    ),
}


def test_no_field_reaches_out_of_the_namespace(tenant, namespace, neighbour):
    created = {}
    for index, (field, (written, _)) in enumerate(REACHES.items()):
        obj = json.loads(json.dumps(written).replace("THEIRS", neighbour.namespace))
        created[field] = tenant.create(
            {**obj, "metadata": {"name": f"n{index}", "namespace": namespace}}
        )

    held_up = {
        field: codes(tenant.api.wait(obj, lambda it: condition_of(it, "Stalled"))["status"])
        for field, obj in created.items()
    }

    assert held_up == {field: [code] for field, (_, code) in REACHES.items()}


def test_a_secret_of_its_own_namespace_is_neither_adopted_nor_quoted(cluster, tenant, namespace):
    secret = manifest("v1", "Secret", "db")
    planted = cluster.create(within(namespace, {**secret, "stringData": {"state": MARKER}}))
    written = gate_of(secret, adopt=True, readyWhen="data[data.state]")

    status = tenant.stalled(tenant.create(within(namespace, written)), "MissingGrant")

    assert planted["data"]["state"] not in json.dumps(status)
    assert cluster.api.get("Secret", "db", namespace) == planted


def test_the_tenant_writes_no_status_and_no_audit(tenant, namespace):
    verdict = {"observedGeneration": 1, "phase": "Passed"}
    scaled = {"namespace": "a", "name": "b", "uid": "c", "originalReplicas": 0}

    for obj, forged in (
        (resource("AttachLatencyProbe", "forged", suspend=True), verdict),
        (resource("IngressScaleTest", "forged", suspend=True), {"scaled": scaled}),
        (podless_gate(None), verdict),
    ):
        created = tenant.create({**within(namespace, obj), "status": forged})
        assert created["status"] == {"observedGeneration": -1}
        assert not forged.items() <= tenant.api.patch(created, {"status": forged})["status"].items()
        with pytest.raises(Denied):
            tenant.api.patch(created, {"status": forged}, "status")
    with pytest.raises(Denied):
        tenant.api.create(resource("CpuPinningAudit", "forged"))


def test_forged_marks_claim_nothing_of_the_neighbours(tenant, namespace, neighbour):
    probe = neighbour.planted[-1]
    owner = {key: probe[key] for key in ("apiVersion", "kind")}
    marks = {
        "labels": {OWNER_LABEL: uid_of(probe), f"{GROUP}/grant": neighbour.namespace},
        "annotations": {f"{GROUP}/finalize": "{}", "kopf.zalando.org/touch-dummy": "{"},
    }
    written = podless_gate(namespace, deletionPolicy="Delete", bootstrap=[config_step("step")])
    written["metadata"] |= marks
    references = [{**owner, "name": name_of(probe), "uid": uid_of(probe)}]
    written["spec"]["database"]["template"]["metadata"] |= {**marks, "ownerReferences": references}

    created = tenant.create(written)
    await_phase(tenant, created, "Ready")

    stored = tenant.api.get("ConfigMap", "db", namespace)["metadata"]
    assert (stored["labels"][OWNER_LABEL], stored.get("ownerReferences")) == (uid_of(created), None)
    tenant.delete(created)
    assert tenant.api.get("ConfigMap", "db", namespace) is None


def test_a_deletion_spares_the_neighbours_object_with_the_gates_label(
    cluster, tenant, namespace, neighbour
):
    created = tenant.create(podless_gate(namespace, deletionPolicy="Delete"))
    await_phase(tenant, created, "Ready")
    lookalike = named("ConfigMap", "lookalike", neighbour.namespace)
    lookalike["metadata"]["labels"] = {OWNER_LABEL: uid_of(created)}
    cluster.create(lookalike)

    tenant.delete(created)

    assert cluster.api.get("ConfigMap", "lookalike", neighbour.namespace)


def test_a_trials_pods_get_no_other_owner_role_or_account(tenant, namespace, neighbour):
    forged = {OWNER_LABEL: uid_of(neighbour.planted[-1]), ROLE_LABEL: "agent"}
    pods = {"labels": forged, "serviceAccountName": RUNNER, "hostPID": True, "schedulerName": "x"}
    nowhere = {"nodeSelector": {"no": "such-node"}}
    written = scale_test(
        ingressClassName="nginx", controller={"address": "127.0.0.1"}, pods=pods | nowhere
    )

    created = tenant.create(within(namespace, written))

    _, pod = next(tenant.api.watch("Pod", namespace, 60))
    assert pod["metadata"]["labels"].items() >= {
        (OWNER_LABEL, uid_of(created)),
        (ROLE_LABEL, "backend"),
    }
    assert (pod["spec"]["serviceAccountName"], pod["spec"].get("hostPID")) == ("default", None)


@pytest.fixture
def borrowed_claim(cluster, tenant, namespace, neighbour):
    """The tenant's claim names a volume that is the neighbour's, and so is never bound."""
    size, name = {"storage": "1Gi"}, neighbour.namespace + namespace
    shape = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    term = {"matchExpressions": [{"key": "rack", "operator": "In", "values": [MARKER]}]}
    volume = {
        "capacity": size,
        "csi": {"driver": f"{MARKER}.test", "volumeHandle": MARKER},
        "claimRef": {"namespace": neighbour.namespace, "name": "data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }
    cluster.create(manifest("v1", "PersistentVolume", name, spec=shape | volume))
    claim = {**shape, "volumeName": name, "resources": {"requests": size}}
    return tenant.create({**named("PersistentVolumeClaim", "data", namespace), "spec": claim})


MOUNTS = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


@pytest.mark.usefixtures("borrowed_claim")
def test_a_gate_tells_nothing_of_a_volume_that_a_claim_only_names(tenant, namespace):
    written = gate(namespace, stateful_set(volumes=MOUNTS, nodeSelector={"no": "such-node"}))

    summary_says(tenant, tenant.create(written), "outside the node selector")

    (placeholder,) = tenant.api.items("Pod", namespace)
    assert MARKER not in json.dumps(placeholder)
