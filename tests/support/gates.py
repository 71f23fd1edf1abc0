"""Manifests and waits for tests of the gate."""

import json

from seatrial.kube.objects import condition_of, name_of
from seatrial.model.base import RERUN_ANNOTATION
from seatrial_lab.api import named
from seatrial_lab.images.base import SANDBOX_IMAGE
from tests.support.cluster import finding, resource

HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def container(name="main", requests=None, limits=None, **fields):
    return {
        "name": name,
        "image": SANDBOX_IMAGE,
        "imagePullPolicy": "IfNotPresent",
        "resources": {"requests": requests or {}, "limits": limits or {}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        **fields,
    }


def pod_spec(**fields):
    """A pod spec that passes the `restricted` level, and selects the lab's worker nodes."""
    return {
        "nodeSelector": {"lab.seatrial.dev/group": "workers"},
        "terminationGracePeriodSeconds": 0,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container(requests={"cpu": "20m", "memory": "32Mi"})],
        **fields,
    }


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def stateful_set(replicas=1, **pod_fields):
    labels = {"app": "db"}
    spec = {
        "replicas": replicas,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod_spec(**pod_fields)},
    }
    return manifest("apps/v1", "StatefulSet", "db", spec=spec)


def one_per_node():
    rule = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": HOSTNAME}
    return {"podAntiAffinity": {REQUIRED: [rule]}}


def job_step(name, script, **fields):
    pod = pod_spec(restartPolicy="Never", containers=[container(command=["sh", "-c", script])])
    job = manifest("batch/v1", "Job", name, spec={"backoffLimit": 0, "template": {"spec": pod}})
    return {"name": name, "resource": job, **fields}


def config_step(name, data=None, **fields):
    return {"name": name, "resource": manifest("v1", "ConfigMap", name, data=data or {}), **fields}


def gate(namespace, template=None, *, database=None, **spec):
    database = {"template": template or stateful_set(), **(database or {})}
    return resource("GatedDatabaseCluster", "gate", namespace, database=database, **spec)


def podless_gate(namespace, **spec):
    """A gate that needs no node. Its database is a ConfigMap, whose health a test can set."""
    return gate(
        namespace,
        manifest("v1", "ConfigMap", "db", data={"state": "up"}),
        **{
            "database": {"readyWhen": "data.state == 'up'"},
            "capacity": {"reserve": "None"},
            **spec,
        },
    )


def widget_crd(group, fields=None, versions=("v1",)):
    """A CRD of the kind Widget. With `fields` it has only those, and no status subresource."""
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"schema": {"openAPIV3Schema": anything}, "subresources": {"status": {}}}
    if fields is not None:
        schema = {"type": "object", "properties": dict.fromkeys(fields, anything)}
        version = {"schema": {"openAPIV3Schema": schema if fields else anything}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {**version, "name": each, "served": True, "storage": each == "v1"} for each in versions
        ],
    }
    return {**named("CustomResourceDefinition", f"widgets.{group}"), "spec": spec}


def install_widgets(cluster, namespace, **options):
    """Install the Widget CRD in a group named after the namespace, and grant it there."""
    crd = cluster.create(widget_crd(f"{namespace}.test", **options))
    cluster.api.wait(crd, lambda each: condition_of(each, "Established").get("status") == "True")
    cluster.grant(namespace, name_of(crd))
    return crd


def renamed(written, name):
    """The gate, and its database, under another name."""
    return json.loads(
        json.dumps(written).replace('"db"', f'"{name}"').replace('"gate"', f'"{name}"')
    )


def with_claims(template, storage_class=None):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim |= {"storageClassName": storage_class} if storage_class else {}
    template["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    return template


def await_phase(cluster, obj, phase):
    def reached(each):
        current = each["status"]["observedGeneration"] == each["metadata"]["generation"]
        return current and each["status"].get("phase") == phase

    return cluster.api.wait(obj, reached)["status"]


def summary_says(cluster, obj, text):
    return cluster.api.wait(obj, lambda each: text in each["status"].get("summary", ""))["status"]


def rerun(cluster, obj, value):
    cluster.api.patch(obj, {"metadata": {"annotations": {RERUN_ANNOTATION: value}}})
    cluster.api.wait(obj, lambda each: each["status"].get("trigger") == value)


def config_names(cluster, namespace):
    names = set(map(name_of, cluster.api.items("ConfigMap", namespace)))
    return names - {"kube-root-ca.crt"}


def version_of(cluster, namespace):
    path = f"/api/v1/namespaces/{namespace}/pods"
    return cluster.api.request("GET", path).json()["metadata"]["resourceVersion"]


def history(cluster, namespace, since, plural="pods", root="api/v1"):
    """Every change after that version, in order. No namespace means all."""
    params = {"watch": "true", "resourceVersion": since, "timeoutSeconds": 1}
    scope = f"/namespaces/{namespace}" if namespace else ""
    stream = cluster.api.request("GET", f"/{root}{scope}/{plural}", params=params)
    return [(each["type"], each["object"]) for each in map(json.loads, stream.iter_lines())]


def is_unschedulable(pod):
    return condition_of(pod, "PodScheduled").get("reason") == "Unschedulable"


def follow_remedy(cluster, status, code):
    """Run the `seatrial grant` command that a finding ends with."""
    command = finding(status, code)["remedy"].partition("seatrial ")[2]
    assert cluster.seatrial(*command.split()).returncode == 0
    return command


def old_claim(cluster, namespace):
    spec = with_claims(stateful_set())["spec"]["volumeClaimTemplates"][0]["spec"]
    return cluster.create({**named("PersistentVolumeClaim", "data-db-0", namespace), "spec": spec})
