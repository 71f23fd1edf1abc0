"""`make image`, `make dist`, and the workflow that publishes a release."""

import os
import subprocess
import sys
import zipfile

import pytest

from seatrial_lab import tools
from seatrial_lab.lab import CHECKOUT
from tests.support.chart import operator_pod, parsed, rendered


def make_image(tmp_path, kubectl, *variables):
    """With a shell command standing in for kubectl, and `echo` for Docker."""
    (tmp_path / "kubectl").write_text(f"#!/bin/sh\n{kubectl}\n")
    (tmp_path / "kubectl").chmod(0o755)
    return subprocess.run(
        ["make", "-sC", CHECKOUT, "image", "DOCKER=echo", "IMAGE=a:1", *variables],
        env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("kubectl", "variables", "platform"),
    [
        ("printf 'arm64 arm64'", [], "linux/arm64"),
        ("printf 'arm64 amd64 arm64'", [], "linux/amd64,linux/arm64"),
        ("echo asked >&2", ["PLATFORM=linux/amd64"], "linux/amd64"),
    ],
)
def test_the_image_is_built_for_the_nodes_or_as_told(tmp_path, kubectl, variables, platform):
    result = make_image(tmp_path, kubectl, *variables)

    assert result.stdout == f"build --load --tag a:1 --platform {platform} .\n"
    assert result.stderr == ""


def test_with_no_cluster_the_platform_is_not_guessed(tmp_path):
    result = make_image(tmp_path, "exit 1")

    assert (result.returncode, result.stdout) == (2, "")
    assert "make image PLATFORM=linux/amd64" in result.stderr


@pytest.mark.slow
def test_the_workflows_pass_actionlint():
    programs = tools.conda("actionlint", "actionlint=1.7.12", "shellcheck=0.11.0") / "bin"
    workflows = list((CHECKOUT / ".github/workflows").iterdir())
    examples = CHECKOUT.glob("examples/gitops/*/github-workflow.yaml")
    command = [programs / "actionlint", f"-shellcheck={programs}/shellcheck", *workflows, *examples]

    result = subprocess.run(command, capture_output=True, text=True)

    assert workflows
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.slow
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_every_dependency_has_a_wheel_for_the_releases_platforms(tmp_path, machine):
    uv = [sys.executable, "-m", "uv", "pip", "install", "--dry-run", f"--target={tmp_path}"]
    platform = ["--python-version=3.13", f"--python-platform={machine}-manylinux_2_36"]
    wanted = ["--only-binary=:all:", f"--requirements={CHECKOUT}/requirements/image.txt"]

    result = subprocess.run([*uv, *platform, *wanted], capture_output=True, text=True)

    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_each_file_of_a_release_installs_its_image(tmp_path):
    image = f"a.example/b:1@sha256:{'0' * 64}"

    subprocess.run([sys.executable, CHECKOUT / "hack/dist.py", image, tmp_path], check=True)

    install, wheel, chart = sorted(tmp_path.iterdir())
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read("seatrial/install.yaml") == install.read_bytes()
        archive.extractall(tmp_path / "unpacked")
    manifests = [sys.executable, "-m", "seatrial", "manifests"]
    printed = subprocess.check_output(manifests, cwd=tmp_path / "unpacked")
    assert parsed(printed) == parsed(install.read_text())
    assert "kubectl delete -f install.yaml -l '!seatrial.dev/keep'" in install.read_text()
    objects = parsed(install.read_text())
    assert objects == rendered(chart, createNamespace=True)
    assert operator_pod(objects)["spec"]["containers"][0]["image"] == image
