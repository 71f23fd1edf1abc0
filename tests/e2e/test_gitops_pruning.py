"""No tool that prunes takes what Seatrial made for a stray."""

import json

import pytest

from seatrial.kube.objects import label_of, uid_of
from seatrial_lab import tools
from seatrial_lab.api import named
from tests.support.cluster import finding, resource
from tests.support.gates import config_names, config_step, manifest, podless_gate
from tests.support.gitops import INSTANCE, LAST_APPLIED, argo_cd_would, as_list, tracked

PART_OF = "applyset.kubernetes.io/part-of"


def config(name, **data):
    written = manifest("v1", "ConfigMap", name, data=data)
    written["metadata"]["labels"] = {INSTANCE: "shop"}
    return written


@pytest.fixture(
    params=[
        pytest.param(f"--selector={INSTANCE}=shop", id="by label"),
        pytest.param("--applyset=shop", id="by ApplySet", marks=pytest.mark.slow),
    ]
)
def sync(request, cluster, namespace, monkeypatch):
    """Applies those objects with kubectl, and prunes all others that it takes for its own."""
    monkeypatch.setenv("KUBECTL_APPLYSET", "true")

    def apply(*objects):
        flags = ("--prune", request.param, f"--namespace={namespace}")
        result = cluster.kubectl_apply(as_list([config("app"), *objects]), *flags)
        assert result.returncode == 0, result.stderr

    return apply


def test_what_a_gate_makes_from_pasted_manifests_stays(cluster, namespace, sync):
    sync(config("stray"))
    part_of = label_of(cluster.api.get("ConfigMap", "stray", namespace), PART_OF) or "none"

    def pasted(name, **data):
        written = tracked(config(name, **data))
        written["metadata"]["labels"][PART_OF] = part_of
        return written

    written = podless_gate(namespace, bootstrap=[{"name": "step", "resource": pasted("step")}])
    written["spec"]["database"] |= {
        "template": pasted("db", state="up"),
        "companions": [pasted("companion")],
    }
    assert cluster.verdict(cluster.create(written))["phase"] == "Ready"

    sync()

    assert config_names(cluster, namespace) == {"app", "db", "companion", "step"}
    for name in ("db", "companion", "step"):
        made = cluster.api.get("ConfigMap", name, namespace)
        assert (argo_cd_would(made), label_of(made, INSTANCE)) == (set(), "shop")


@pytest.mark.slow
@pytest.mark.touches("configmaps")
def test_so_does_a_database_that_it_has_adopted_and_edits_still_apply(cluster, namespace, sync):
    database = tracked(config("db", rows="many"))
    sync(database, config("stray"))
    theirs = cluster.api.get("ConfigMap", "db", namespace)
    written = podless_gate(namespace)
    written["spec"]["database"] |= {"adopt": True, "template": config("db", state="up", old="1")}
    obj = cluster.create(written)
    assert cluster.verdict(obj)["phase"] == "Ready"

    sync()
    cluster.api.patch(obj, {"spec": {"database": {"template": {"data": {"old": None}}}}})

    assert cluster.verdict(obj)["database"]["uid"] == uid_of(theirs)
    assert config_names(cluster, namespace) == {"app", "db"}
    ours = cluster.api.get("ConfigMap", "db", namespace)
    assert ours["data"] == {"rows": "many", "state": "up"}
    assert (len(argo_cd_would(theirs)), argo_cd_would(ours)) == (3, set())
    assert ours["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"


@pytest.mark.slow
@pytest.mark.touches("configmaps")
def test_helm_leaves_an_adopted_database_that_has_left_its_chart(cluster, namespace, tmp_path):
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    (tmp_path / "templates").mkdir()

    def release(*names):
        documents = (json.dumps(config(each)) for each in names)
        (tmp_path / "templates/all.yaml").write_text("\n---\n".join(documents))
        cluster.lab.run(tools.helm(), "upgrade", "--install", "shop", tmp_path, "-n", namespace)

    release("app", "db", "stray")
    written = podless_gate(namespace)
    written["spec"]["database"]["adopt"] = True
    assert cluster.verdict(cluster.create(written))["phase"] == "Ready"

    release("app")

    assert config_names(cluster, namespace) == {"app", "db"}


@pytest.mark.slow
def test_a_trials_pods_stay_whatever_their_marks(cluster, namespace):
    marks = tracked(named("Pod", "real", namespace))["metadata"]
    pods = {field: marks[field] for field in ("labels", "annotations")}
    written = resource("AttachLatencyProbe", "trial", namespace, iterations=100, pods=pods)
    pod = cluster.await_object_of(cluster.create(written), "Pod")

    flags = ("--prune", f"--selector={INSTANCE}=shop", f"--namespace={namespace}")
    result = cluster.kubectl_apply(config("app"), *flags)

    assert result.stdout == "configmap/app created\n"
    assert (argo_cd_would(pod), label_of(pod, INSTANCE)) == (set(), "shop")
    assert LAST_APPLIED not in pod["metadata"]["annotations"]


@pytest.mark.slow
@pytest.mark.parametrize("field", ["labels", "annotations"])
def test_marks_that_are_no_map_are_refused_by_name(cluster, namespace, field):
    step = config_step("step")
    step["resource"]["metadata"][field] = ["a=b"]

    status = cluster.stalled(
        cluster.create(podless_gate(namespace, bootstrap=[step])), "TemplateRefused"
    )

    assert field in finding(status, "TemplateRefused")["message"]
