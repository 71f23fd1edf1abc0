"""The examples for Flux, Argo CD and CI. The CI job's commands run here, and the rest in real/."""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from seatrial.cli.rights import Grant, grant_objects
from seatrial.model.base import API_VERSION
from seatrial_lab.api import named
from seatrial_lab.credentials import kubeconfig_with_token
from seatrial_lab.lab import CHECKOUT
from tests.support.gitops import as_list, kustomize
from tests.support.health import ARGO_CD_SETTINGS
from tests.support.installs import quick_probe

EXAMPLES = CHECKOUT / "examples/gitops"
TRIAL, GATE = "AttachLatencyProbe", "GatedDatabaseCluster"


def grant_for(namespace):
    wanted = Grant(namespace, resources=[(namespace, "clusters.postgresql.cnpg.io")])
    return canonical(obj for _, obj in grant_objects(wanted))


def grant_in(objects):
    labelled = (e for e in objects if "seatrial.dev/grant" in e["metadata"].get("labels", {}))
    return canonical(labelled)


def canonical(objects):
    return sorted(json.dumps(each, sort_keys=True) for each in objects)


def waves(objects):
    """The kinds in each wave, in order."""

    def wave(obj):
        return int(obj["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-wave", 0))

    numbers = sorted(set(map(wave, objects)))
    return [{each["kind"] for each in objects if wave(each) == number} for number in numbers]


def test_each_builds_and_the_api_server_accepts_all_but_flux_and_argo_cds_own(cluster):
    folders = [each.parent for each in EXAMPLES.glob("**/kustomization.yaml")]
    objects = [each for folder in folders for each in kustomize(folder)]
    objects += yaml.safe_load_all((EXAMPLES / "ci/trials.yaml").read_text())
    theirs = ("kustomize.toolkit.fluxcd.io/", "argoproj.io/")
    served = [each for each in objects if not each["apiVersion"].startswith(theirs)]
    for each in served:
        if "namespace" in each["metadata"]:
            each["metadata"]["namespace"] = "seatrial"  # a dry run makes none

    result = cluster.kubectl_apply(as_list(served), "--dry-run=server", "--validate=strict")

    assert (result.returncode, len(result.stdout.splitlines())) == (0, len(served)), result.stderr
    assert len({each["kind"] for each in served if each["apiVersion"] == API_VERSION}) == 3


def test_each_link_of_the_flux_chain_waits_for_the_one_before():
    links = {each["metadata"]["name"]: each["spec"] for each in kustomize(EXAMPLES / "flux")}
    order = ["seatrial", "shop-grant", "shop-trials", "shop-database", "shop-app"]

    assert [links[each].get("dependsOn") for each in order] == [
        None,
        *([{"name": each}] for each in order[:-1]),
    ]
    assert all(each["wait"] for each in links.values())
    assert all((CHECKOUT / e["path"] / "kustomization.yaml").exists() for e in links.values())
    assert grant_in(kustomize(CHECKOUT / links["shop-grant"]["path"])) == grant_for("shop")


def test_the_waves_are_the_grant_the_trial_the_gate_and_the_application():
    (application,) = kustomize(EXAMPLES / "argocd")

    first, *later = waves(kustomize(CHECKOUT / application["spec"]["source"]["path"]))

    assert first == {"Namespace", "ServiceAccount", "Role", "RoleBinding"}
    assert later == [{TRIAL}, {GATE}, {"Deployment"}]
    assert application["spec"]["syncPolicy"]["retry"]["refresh"], "or a pushed fix is not applied"


def test_a_pull_request_gets_the_grant_of_its_own_namespace(tmp_path):
    (generator,) = kustomize(EXAMPLES / "pull-request")
    source = generator["spec"]["template"]["spec"]["source"]
    namespace = source["kustomize"]["namespace"].replace("{{.number}}", "7")
    shutil.copytree(EXAMPLES, tmp_path / "examples/gitops")
    file = tmp_path / source["path"] / "kustomization.yaml"
    # As Argo CD does, with `kustomize edit set namespace`.
    file.write_text(json.dumps(yaml.safe_load(file.read_text()) | {"namespace": namespace}))

    objects = kustomize(file.parent)

    assert grant_in(objects) == grant_for("shop-pr-7")
    assert {e["metadata"].get("namespace", e["metadata"]["name"]) for e in objects} == {namespace}
    assert waves(objects)[1:] == [{GATE}, {"Deployment"}]
    assert "Delete=false" not in json.dumps(objects)


def test_so_does_one_under_flux_whose_gate_can_go_before_that_grant():
    text = (EXAMPLES / "flux-pull-request/preview.yaml").read_text()
    first, second = links = list(yaml.safe_load_all(text))

    grant, rest = (kustomize(CHECKOUT / each["spec"]["path"]) for each in links)

    assert second["spec"]["dependsOn"] == [{"name": first["metadata"]["name"]}]
    assert grant_in(grant) == grant_for("shop-pr-0")
    assert "disabled" not in json.dumps(grant)
    assert {each["kind"] for each in rest} == {GATE, "Deployment"}


@pytest.fixture
def run_ci_job(cluster, namespace, tmp_path):
    """Runs the job's last commands in `tmp_path`, with its account. Gives their exit codes."""
    lab = cluster.lab
    access = (EXAMPLES / "ci/access.yaml").read_text()
    access = access.replace("namespace: seatrial", f"namespace: {namespace}")
    lab.run("kubectl", "apply", "-f-", stdin=access)
    token = lab.run("kubectl", "create", "token", "ci", f"--namespace={namespace}").stdout.strip()
    (tmp_path / "kubeconfig").write_text(kubeconfig_with_token(lab.kubeconfig, token))
    job = yaml.safe_load((EXAMPLES / "ci/github-workflow.yaml").read_text())["jobs"]["trials"]
    _set_up, *scripts = (step["run"] for step in job["steps"] if "run" in step)

    def run(number, trials):
        (tmp_path / "trials.yaml").write_text(yaml.safe_dump_all(trials))
        variables = {"KUBECONFIG": "kubeconfig", "TRIALS": "trials.yaml"}
        variables |= {"GITHUB_RUN_ID": str(number), "GITHUB_RUN_ATTEMPT": "1"}
        options = {"cwd": tmp_path, "env": lab.environment | variables}
        shell = ["bash", "-eo", "pipefail", "-c"]  # GitHub's `shell: bash`
        return [subprocess.call(lab.command([*shell, each]), **options) for each in scripts]

    return run


@pytest.mark.slow
@pytest.mark.real_nodes
def test_each_ci_job_gets_new_verdicts_and_their_reports(cluster, namespace, run_ci_job, tmp_path):
    quick, too_slow = trials = [quick_probe(namespace, name) for name in ("quick", "too-slow")]
    too_slow["spec"]["thresholds"] = {"podReadyP95": "1ms"}
    cluster.created += trials

    assert run_ci_job(1, [quick]) == [0, 0]
    assert run_ci_job(2, trials) == [1, 0]

    status = cluster.api.get(TRIAL, "quick", namespace)["status"]
    assert (status["phase"], status["run"]["number"]) == ("Passed", 2)
    suites = ElementTree.parse(tmp_path / "seatrial.xml").getroot()
    assert [each.get("failures") != "0" for each in suites] == [False, True]
    assert "too-slow" in (tmp_path / "seatrial.html").read_text()


@pytest.mark.parametrize("namespace", [None, "argocd"])
def test_the_component_adds_the_health_checks_to_argo_cds_settings(tmp_path, namespace):
    settings = {
        "apiVersion": "v1",
        **named("ConfigMap", "argocd-cm", namespace),
        "data": {"a": "b"},
    }
    (tmp_path / "install.yaml").write_text(json.dumps(settings))
    component = os.path.relpath(CHECKOUT / "deploy/argocd", tmp_path)
    overlay = {"resources": ["install.yaml"], "components": [component]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))

    assert kustomize(tmp_path) == [settings | {"data": {"a": "b", **ARGO_CD_SETTINGS}}]
