"""The examples for other people's operators, against those operators' CRDs. None of them runs."""

import json
import re

import pytest
import yaml

from seatrial.gate.profiles.catalog import replicas_of
from seatrial.kube.objects import condition_of, name_of
from seatrial_lab.api import named
from seatrial_lab.lab import CHECKOUT
from tests.support.cluster import codes, example
from tests.support.databases import DATABASES, NODE_POOLS, SHARED_DATA, needs_shared_data

EXAMPLES = sorted(each.stem for each in CHECKOUT.glob("examples/gate-*.yaml"))
CRD = "CustomResourceDefinition"
CRD_FILES = ("couchbase", "cloudnative-pg", "karpenter-nodepool", "cluster-api-machinedeployment")


def manifests_in(obj):
    spec = obj["spec"]
    steps = (
        each for stage in ("provision", "bootstrap", "teardown") for each in spec.get(stage, [])
    )
    return [spec["database"]["template"], *(each["resource"] for each in steps)]


def moved(text, namespace):
    """The examples' own namespaces become the test's, and one beside it."""
    text = re.sub(r"\b(previews|billing|inventory)\b", namespace, text)
    return re.sub(r"\bfleet\b", f"{namespace}-fleet", text)


def strictly(cluster, objects, namespace):
    flags = ("--dry-run=server", "--validate=strict")
    items = [{**each, "metadata": {"namespace": namespace, **each["metadata"]}} for each in objects]
    return cluster.kubectl_apply({"apiVersion": "v1", "kind": "List", "items": items}, *flags)


@pytest.fixture(scope="module")
def _real_crds(lab):
    """Those that the examples use. The stand-in's own come back afterwards."""
    kinds = {each["kind"] for name in EXAMPLES for each in manifests_in(example(name))}
    files = ((SHARED_DATA / f"crds/{each}.yaml").read_text() for each in CRD_FILES)
    documents = (each for text in files for each in yaml.load_all(text, yaml.CSafeLoader) if each)
    crds = [each for each in documents if each["spec"]["names"]["kind"] in kinds]
    with lab.network():
        api = lab.api()
        before = [api.get(CRD, name_of(each)) for each in crds]
        try:
            for crd, old in zip(crds, before, strict=True):
                api.patch(old, {"spec": crd["spec"]}) if old else api.create(crd)
            for crd in crds:
                api.wait(
                    crd, lambda each: condition_of(each, "Established").get("status") == "True"
                )
            yield
        finally:
            for crd, old in zip(crds, before, strict=True):
                if old:
                    names = dict.fromkeys(crd["spec"]["names"]) | old["spec"]["names"]
                    api.patch(old, {"spec": {**old["spec"], "names": names}})
                else:
                    api.delete(crd)


def test_the_gates_crd_accepts_them(cluster):
    gates = [example(each) for each in EXAMPLES]
    for each in gates:
        del each["metadata"]["namespace"]

    result = strictly(cluster, gates, "seatrial")

    assert (result.stderr, len(result.stdout.splitlines())) == ("", 3)


@pytest.mark.parametrize("kind", DATABASES)
def test_the_api_server_takes_every_profiles_pod_shapes_for_pods(cluster, kind):
    for each in replicas_of(DATABASES[kind], NODE_POOLS):
        spec = json.loads(json.dumps(each.pod["spec"]))
        for container in (*spec["containers"], *spec.get("initContainers", [])):
            container["image"] = "none"
        for absent in ("priorityClassName", "runtimeClassName"):
            spec.pop(absent, None)
        pod = {"metadata": {**each.pod["metadata"], "name": "sketch"}, "spec": spec}
        params = {"dryRun": "All", "fieldValidation": "Strict"}
        path = "/api/v1/namespaces/default/pods"
        assert cluster.api.request("POST", path, json=pod, params=params).status_code == 201


@needs_shared_data
@pytest.mark.usefixtures("_real_crds")
@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.slow
def test_the_real_crds_accept_it_and_its_grant_gets_it_past_the_check(
    cluster, ungranted_namespace, name
):
    namespace = ungranted_namespace
    text = moved((CHECKOUT / f"examples/{name}.yaml").read_text(), namespace)
    obj = yaml.safe_load(text)
    cluster.create(named("Namespace", f"{namespace}-fleet"))
    cluster.create(named("ServiceAccount", "kops", namespace))
    command = re.search(r"seatrial (grant .*?)\n#\n", text, re.DOTALL)[1]
    grant = cluster.seatrial(*re.sub(r"[#\\]", "", command).split(), "--dry-run")
    for each in yaml.safe_load_all(grant.stdout):
        cluster.create(each)
    misspelt = {**obj["spec"]["database"]["template"]}
    misspelt["spec"] = {**misspelt["spec"], "misspelt": 1}

    assert strictly(cluster, manifests_in(obj), namespace).returncode == 0
    assert "unknown field" in strictly(cluster, [misspelt], namespace).stderr

    # Its teardown could never finish here.
    unended = dict.fromkeys(["ttl", "deletionPolicy", "teardown"])
    created = cluster.create({**obj, "spec": obj["spec"] | unended})
    status = cluster.api.wait(
        created, lambda each: codes(each["status"]) or each["status"].get("steps")
    )["status"]
    assert (status["phase"], status.get("findings", [])) == ("Provisioning", [])
