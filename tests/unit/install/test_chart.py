"""What the chart's values do."""

import base64
import json
import re
import subprocess
import sys
import tomllib

import pytest
import yaml

from seatrial.cli.rights import Grant, grant_objects
from seatrial.kube.objects import dig, label_of, name_of
from seatrial.model.base import INTERNAL_NAMESPACES, RESERVATION_NAMESPACE, RUNNER
from seatrial.runtime.errors import missing_grant
from seatrial_lab import tools
from seatrial_lab.lab import CHECKOUT
from tests.support.chart import CHART, helm_template, of_kind, operator_pod, parsed, rendered

LOGIN = json.dumps({"auths": {"a.example": {"auth": "YTpi"}}})
DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())


def test_the_chart_passes_helms_lint():
    command = [tools.helm(), "lint", "--strict", CHART, "--kube-version=1.29.0"]
    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout


def test_every_version_is_the_packages():
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())

    assert (chart["version"], chart["appVersion"]) == (version, version)
    assert DEFAULTS["image"] == f"seatrial:{version}"
    assert f"IMAGE ?= seatrial:{version}\n" in (CHECKOUT / "Makefile").read_text()


def test_every_value_is_documented():
    named = re.findall(r"`(\w+)[.`]", (CHECKOUT / "docs/install.md").read_text())

    assert DEFAULTS.keys() - named == set()


def test_values_reach_the_operators_pod():
    placement = {
        "tolerations": [{"key": "infra", "operator": "Exists"}],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
        "topologySpreadConstraints": [{"topologyKey": "zone", "maxSkew": 1}],
        "priorityClassName": "true",
    }
    objects = rendered(
        **placement,
        nodeSelector={"pool": "infra"},
        replicas=3,
        logFormat="json",
        resources={"limits": {"memory": "1Gi"}},
        podLabels={"team": "a", "app.kubernetes.io/name": "other"},
        podAnnotations={"note": "a: b\n{{ c }}"},
    )

    pod = operator_pod(objects)
    (container,) = pod["spec"]["containers"]
    assert {key: pod["spec"][key] for key in placement} == placement
    assert pod["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "infra"}
    assert pod["metadata"] == {
        "labels": {"team": "a", "app.kubernetes.io/name": "seatrial"},
        "annotations": {"note": "a: b\n{{ c }}", "seatrial.dev/image": DEFAULTS["image"]},
    }
    assert container["args"] == ["--log-format=json"]
    assert container["resources"] == {**DEFAULTS["resources"], "limits": {"memory": "1Gi"}}
    assert of_kind(objects, "Deployment")[0]["spec"]["replicas"] == 3


def test_the_command_prints_what_helm_renders_from_the_same_values():
    flags = ["--image=a.example/b:1", "--image-pull-secret=one", "--image-pull-secret=2"]
    command = [sys.executable, "-m", "seatrial", "manifests", *flags]

    assert parsed(subprocess.check_output(command)) == rendered(
        image="a.example/b:1",
        imagePullSecrets=[{"name": "one"}, {"name": "2"}],
        createNamespace=True,
    )


def test_kustomize_builds_what_helm_renders():
    command = [tools.control_plane() / "kubectl", "kustomize", CHECKOUT / "deploy/kustomize"]

    def in_order(objects):
        return sorted(json.dumps(each, sort_keys=True) for each in objects)

    built = parsed(subprocess.check_output(command))
    assert in_order(built) == in_order(rendered(createNamespace=True))


def test_a_listed_namespace_gets_what_the_grant_command_gives_and_is_not_created():
    names = ["team-a", "123", "no"]  # YAML would read the last two as a number and a boolean
    objects = rendered(grantedNamespaces=names)

    for name in names:
        granted = [each for each in objects if each["metadata"].get("namespace") == name]
        assert sorted(granted, key=name_of) == sorted(
            (obj for _, obj in grant_objects(Grant(name))), key=name_of
        )
    assert set(map(name_of, of_kind(objects, "Namespace"))) == set(INTERNAL_NAMESPACES)


def test_a_registry_login_reaches_every_namespace_in_which_the_image_runs():
    objects = rendered(dockerConfigJson=LOGIN, grantedNamespaces=["seatrial", "a"])

    assert {
        each["metadata"]["namespace"]: base64.b64decode(each["data"][".dockerconfigjson"]).decode()
        for each in of_kind(objects, "Secret")
    } == dict.fromkeys(["seatrial-system", "seatrial", "a", *INTERNAL_NAMESPACES], LOGIN)
    assert operator_pod(objects)["spec"]["imagePullSecrets"] == [{"name": "seatrial-registry"}]


def test_with_the_audit_off_nothing_is_privileged_and_nobody_lists_the_clusters_pods():
    objects = rendered(audit={"enabled": False}, dockerConfigJson=LOGIN, grantedNamespaces=None)

    rest = [each for each in objects if each["kind"] != "CustomResourceDefinition"]
    # That role only lets a gate read an audit's verdict, and only a grant binds it.
    text = json.dumps(rest).replace("seatrial-audit-reader", "")
    assert [
        word for word in ("privileged", "seatrial-audit", "runtimeclasses") if word in text
    ] == []
    assert list(map(name_of, of_kind(objects, "ClusterRoleBinding"))) == [
        "seatrial-grant-cleanup",
        "seatrial",
    ]
    assert "--no-audit" in operator_pod(objects)["spec"]["containers"][0]["args"]


def test_no_pod_of_seatrial_can_preempt_an_ordinary_pod():
    classes = of_kind(rendered(), "PriorityClass")

    assert {name_of(each): (each["value"], each["preemptionPolicy"]) for each in classes} == {
        "seatrial-waiting": (-2, "PreemptLowerPriority"),
        "seatrial-preempting": (-1, "PreemptLowerPriority"),
        "seatrial-reserved": (-1, "Never"),
        "seatrial-audit": (-1, "Never"),
    }


def test_only_the_runner_of_the_reservations_may_nominate_a_pod_and_only_there():
    objects = rendered(audit={"enabled": False})

    (role,) = [each for each in objects if "pods/status" in json.dumps(each.get("rules"))]
    (binding,) = [each for each in objects if dig(each, "roleRef", "name") == name_of(role)]
    assert binding["kind"] == "RoleBinding"
    assert binding["metadata"]["namespace"] == RESERVATION_NAMESPACE
    assert binding["subjects"] == [
        {"kind": "ServiceAccount", "name": RUNNER, "namespace": RESERVATION_NAMESPACE}
    ]
    (home,) = [each for each in objects if name_of(each) == RESERVATION_NAMESPACE]
    assert label_of(home, "pod-security.kubernetes.io/enforce") == "restricted"


@pytest.mark.parametrize("namespace", INTERNAL_NAMESPACES)
def test_a_missing_right_in_an_internal_namespace_is_blamed_on_the_install(namespace):
    finding = missing_grant(namespace, "cannot impersonate").finding

    assert finding.subject == "Seatrial's install"
    assert "seatrial grant" not in finding.remedy


def test_what_may_hold_data_is_kept_from_every_tool():
    objects = rendered(createNamespace=True)
    holders = [*of_kind(objects, "CustomResourceDefinition"), *of_kind(objects, "Namespace")]

    kept = [each for each in objects if label_of(each, "seatrial.dev/keep")]
    assert {name_of(each) for each in holders} - set(map(name_of, kept)) == set(INTERNAL_NAMESPACES)
    for each in kept:
        assert each["metadata"]["annotations"].items() >= {
            ("helm.sh/resource-policy", "keep"),
            ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
            ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        }


def test_no_released_namespace_or_crd_has_left_the_manifests_for_an_upgrade_to_prune():
    def identities(objects):
        return {
            name_of(it) for it in objects if it["kind"] in ("Namespace", "CustomResourceDefinition")
        }

    released = parsed((CHECKOUT / "tests/e2e/install/released.yaml").read_text())

    assert identities(released) - identities(rendered(createNamespace=True)) == set()


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replicaCount": 2}, "additional properties 'replicaCount' not allowed"),
        ({"image": {"tag": "1"}}, "'/image': got object, want string"),
        ({"image": "a b"}, "'/image': 'a b' does not match"),
        ({"imagePullSecrets": ["a"]}, "'/imagePullSecrets/0': got string, want object"),
        ({"audit": {"enabled": "false"}}, "'/audit/enabled': got string, want boolean"),
        ({"logFormat": "yaml"}, "'/logFormat': value must be one of 'text', 'json'"),
        ({"grantedNamespaces": ["A_b"]}, "'/grantedNamespaces/0': 'A_b' does not match"),
        ({"grantedNamespaces": ["seatrial-system"]}, "where the operator would run"),
        ({"grantedNamespaces": ["seatrial-audit"]}, "is deleted on uninstall"),
        ({"grantedNamespaces": ["seatrial-reservations"]}, "is deleted on uninstall"),
        ({"dockerConfigJson": "config.json"}, "--set-file dockerConfigJson="),
        ({"monitoring": {"enabled": True}}, "'/monitoring': additional properties 'enabled'"),
        ({"monitoring": {"rules": {"enabled": "false"}}}, "got string, want boolean"),
        ({"monitoring": {"serviceMonitor": {"interval": "30"}}}, "'30' does not match"),
    ],
    ids=lambda each: next(iter(each)) if isinstance(each, dict) else "",
)
def test_a_bad_value_is_named(values, complaint):
    result = helm_template(values)

    assert (result.returncode, complaint in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize("namespace", ["seatrial", *INTERNAL_NAMESPACES])
def test_the_operator_does_not_share_a_namespace_with_a_runner(namespace):
    assert "--namespace seatrial-system" in helm_template({}, namespace).stderr


@pytest.mark.parametrize(
    ("version", "installs"),
    [
        ("v1.28.15", False),
        ("v1.28.15-eks-7f9249a", False),
        ("v1.29.0-eks-5e0fdde", True),
        ("v1.29.0-gke.1381000", True),
        ("v1.34.1+k3s1", True),
    ],
)
def test_the_chart_needs_kubernetes_1_29_whatever_the_vendors_suffix(version, installs):
    command = [tools.helm(), "template", CHART, "-n", "seatrial-system", "--kube-version", version]

    result = subprocess.run(command, capture_output=True, text=True)

    assert (result.returncode == 0, "kubeVersion" not in result.stderr) == (installs, installs)
