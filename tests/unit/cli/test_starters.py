"""What `seatrial init` proposes for clusters that the lab cannot be."""

import re
from types import SimpleNamespace

import pytest
import yaml

from seatrial.cli.starters.pinning import one_of_each_type_first, propose
from seatrial.cli.starters.routes import proposal_for, usable_gateways
from seatrial.cli.starters.starter import Skipped, Starter, as_text
from seatrial.cli.starters.storage import probes_for
from seatrial.ingress.facts import Target
from seatrial.kube.errors import NoLogin
from seatrial.kube.objects import name_of

TRAEFIK, NGINX = "traefik.io/ingress-controller", "k8s.io/ingress-nginx"
DEFAULT = {"storageclass.kubernetes.io/is-default-class": "true"}


def storage(name, provisioner, annotations=None, **fields):
    metadata = {"name": name, "annotations": annotations}
    return {"metadata": metadata, "provisioner": provisioner, **fields}


def applied(text):
    return {name_of(each): each["spec"] for each in yaml.safe_load_all(text)}


def pods(*namespaces, args=()):
    def find(selector):
        spec = {"containers": [{"image": "proxy", "args": list(args)}]}
        labels = selector["matchLabels"]
        return [
            {"metadata": {"namespace": it, "labels": labels}, "spec": spec} for it in namespaces
        ]

    return find


def test_only_the_usual_drivers_classes_are_probed_unasked():
    classes = [
        storage("files-1", "filestore"),
        storage("files-2", "filestore"),
        storage("kept", "disk", reclaimPolicy="Retain"),
        storage("local", "kubernetes.io/no-provisioner"),
        storage("no", "disk", DEFAULT),
        storage("premium", "disk"),
    ]

    text = as_text(list(probes_for(classes)), "a", "seatrial grant a", [])

    assert [each["storageClassName"] for each in applied(text).values()] == ["no", "premium"]
    assert "StorageClass kept: it retains volumes" in text
    assert "StorageClass local: it has no provisioner" in text
    uncommented = re.sub(r"(?m)^# (?=---|\w+:$|apiVersion|kind|  (?! ?seatrial))", "", text)
    assert list(applied(uncommented)) == ["no", "premium", "files-1", "files-2"]


def test_with_no_default_a_csi_driver_goes_before_a_built_in_one():
    classes = [storage("gp2", "kubernetes.io/aws-ebs"), storage("gp3", "ebs.csi.aws.com")]
    assert [each.name for each in probes_for(classes) if not each.caution] == ["gp3"]


def test_long_names_stay_apart_and_quoted_text_stays_a_comment():
    proposals = list(probes_for([storage("a" * 70 + end, "disk") for end in "bc"]))
    proposals.append(Skipped("x", "denied\n---\nkind: Pod\x85kind: Pod\x1b"))

    assert [len(name) for name in applied(as_text(proposals, "a", "grant", []))] == [63, 63]


@pytest.mark.parametrize(
    ("controller", "find_pods", "reason"),
    [
        ("ingress.k8s.aws/alb", pods("a"), "a load balancer for each route"),
        ("example.com/new", pods("a"), "does not know example.com/new"),
        (NGINX, pods(), "has no pods"),
        (NGINX, pods("inner", "outer"), "runs in inner and outer"),
        (TRAEFIK, pods("a", args=["--entryPoints.web.http.tls.certResolver=le"]), "a certificate"),
    ],
)
def test_a_class_that_could_cost_or_mislead_gets_no_test(controller, find_pods, reason):
    assert reason in proposal_for(Target("IngressClass", "c", controller, {}), find_pods).reason


def test_of_two_installs_the_classs_own_is_tested_and_granted():
    metadata = {"annotations": {"meta.helm.sh/release-namespace": "outer"}}
    starter = proposal_for(Target("IngressClass", "c", NGINX, metadata), pods("inner", "outer"))

    text = as_text([starter], "a", "seatrial grant a", [])

    assert isinstance(starter, Starter)
    assert applied(text)["c"]["controller"] == {"namespace": "outer"}
    assert "#   seatrial grant a --read-controller outer\n" in text
    assert "long-lived connections" in starter.about


def allowing(origin, **rule):
    return {"allowedRoutes": {"namespaces": {"from": origin, **rule}}}


@pytest.mark.parametrize(
    ("home", "listener", "is_open"),
    [
        ("a", {}, True),
        ("edge", {}, False),
        ("edge", allowing("All"), True),
        ("edge", allowing("Selector", selector={"matchLabels": {"team": "x"}}), True),
        ("edge", allowing("Selector", selector={"matchLabels": {"team": "y"}}), False),
        ("a", {"allowedRoutes": {"kinds": [{"kind": "GRPCRoute"}]}}, False),
        ("a", {"hostname": "*.example.com"}, False),
        ("a", {"protocol": "HTTPS"}, False),
    ],
)
def test_a_gateway_must_take_our_routes(home, listener, is_open):
    gateway_class = {"metadata": {}, "spec": {"controllerName": "c"}}
    spec = {"listeners": [{"name": "web", "protocol": "HTTP", **listener}]}
    gateway = {"metadata": {"name": "g", "namespace": home}, "spec": spec}

    assert any(usable_gateways(gateway_class, [gateway], "a", {"team": "x"})) == is_open


def test_a_small_pool_is_asked_before_a_large_one_is_exhausted():
    def node(name, cpu):
        return {"metadata": {"name": name, "labels": {}}, "status": {"allocatable": {"cpu": cpu}}}

    nodes = [*(node(f"web-{number}", "8") for number in range(100)), node("pinned", "6")]

    assert list(map(name_of, one_of_each_type_first(nodes)[:2])) == ["web-0", "pinned"]


def test_a_kubelet_that_rejects_the_api_server_does_not_end_init():
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    node = {"metadata": {"name": "a", "labels": {}}, "status": ready}

    def get(resource, *_):
        if resource.kind == "Node":
            raise NoLogin("Unauthorized")

    (left_out,) = propose(SimpleNamespace(get=get, items=lambda *_, **__: [node]))

    assert left_out.reason.startswith("no kubelet told its CPU policy")
