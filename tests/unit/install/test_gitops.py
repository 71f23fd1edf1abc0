"""What is shipped for Kustomize and Flux, as far as it can be checked with no cluster."""

import json
import os
import re

import pytest
import yaml

from seatrial.model.gate_spec import StepStage
from seatrial_lab.lab import CHECKOUT
from tests.support.docs import PAGES, fences, title, tokens_of
from tests.support.gates import container, gate, job_step, stateful_set
from tests.support.gitops import kustomize

# Flux's field and its annotation, and Argo CD's sync option.
FORCE = re.compile(r"""^[^#\n]*(\bforce["']?: *["']?(true|enabled)|\bForce=true)""", re.MULTILINE)


def build(folder, component, objects, **overlay):
    (folder / "objects.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    overlay |= {"resources": ["objects.yaml"]}
    overlay |= {"components": [os.path.relpath(CHECKOUT / component, folder)]}
    (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    return kustomize(folder)


def with_generated(folder, obj, secret="login", config="settings"):
    """The built gate, and the names that the Secret and the ConfigMap got."""
    generators = {
        "secretGenerator": [{"name": secret, "literals": ["a=b"]}],
        "configMapGenerator": [{"name": config, "literals": ["a=b"]}],
    }
    obj["metadata"].pop("namespace", None)
    built = {e["kind"]: e for e in build(folder, "deploy/name-references", [obj], **generators)}
    return built[obj["kind"]], *(built[e]["metadata"]["name"] for e in ("Secret", "ConfigMap"))


@pytest.mark.parametrize(
    ("text", "forces"),
    [
        ("spec:\n  force: true", True),
        ("{prune: true, force: true}", True),
        ('kustomize.toolkit.fluxcd.io/force: "enabled"', True),
        ("sync-options: Replace=true,Force=true", True),
        ("# Never add `force: true`.", False),
    ],
)
def test_the_ways_to_force_are_known(text, forces):
    assert bool(FORCE.search(text)) == forces


def test_no_example_forces_an_apply():
    """A forced edit that is refused deletes the gate, and under Delete its database.

    Any example can be combined with a gate that has Delete, so none may force at all.
    """
    texts = {title(each): each.read_text() for each in CHECKOUT.glob("examples/**/*.yaml")}
    texts |= {
        f"{title(page)}:{line}": text for page in PAGES for _, text, line in fences(tokens_of(page))
    }

    assert "examples/gitops/flux/chain.yaml" in texts
    assert [where for where, text in texts.items() if FORCE.search(text)] == []


def test_generated_names_reach_every_manifest_of_a_gate(tmp_path):
    def written(secret, config):
        sources = [{"secretRef": {"name": secret}}, {"configMapRef": {"name": config}}]
        fields = {
            "containers": [container(envFrom=[*sources, {"secretRef": {"name": "another"}}])],
            "volumes": [{"name": "login", "secret": {"secretName": secret}}],
        }
        step = job_step("login", "true")
        step["resource"]["spec"]["template"]["spec"] |= fields
        database = {"companions": [stateful_set(**fields)]}
        steps = {stage.value: [step] for stage in StepStage}
        return gate(None, stateful_set(**fields), database=database, **steps)

    built, secret, config = with_generated(tmp_path, written("login", "settings"))

    assert re.fullmatch(r"login-\w{10} settings-\w{10}", f"{secret} {config}")
    assert built == written(secret, config)


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("examples/gate*.yaml")), ids=title)
def test_they_change_nothing_else_in_the_examples_and_reach_a_vendors_fields(tmp_path, path):
    found = yaml.safe_load_all(path.read_text())
    (written,) = [each for each in found if each["kind"] == "GatedDatabaseCluster"]

    built, secret, _ = with_generated(tmp_path, written, "couchbase-admin")

    assert built == json.loads(json.dumps(written).replace('"couchbase-admin"', f'"{secret}"'))


def test_the_settings_are_added_to_the_kustomize_controller_alone(tmp_path):
    def controller(name):
        workload = stateful_set(containers=[container(args=["--watch-all-namespaces"])])
        return workload | {"kind": "Deployment", "metadata": {"name": name}}

    both = [controller("kustomize-controller"), controller("source-controller")]

    tuned, other = build(tmp_path, "examples/gitops/flux-settings", both)

    kept, *added = tuned["spec"]["template"]["spec"]["containers"][0]["args"]
    flags = dict(each.split("=", 1) for each in added)
    assert (kept, other) == ("--watch-all-namespaces", both[1])
    assert int(flags["--concurrent"]) > 30
    assert flags["--feature-gates"] == "CancelHealthCheckOnNewRevision=true"
