"""These tests take Seatrial away, so they share a lab that no other test uses."""

import re
import shutil
import subprocess
import sys

import pytest

from seatrial_lab.lab import CHECKOUT, Settings
from seatrial_lab.lifecycle import temporary
from tests.support.cluster import checked_cluster
from tests.support.installs import remove_seatrial


@pytest.fixture(scope="module")
def spare_lab(tier, request):
    """Named for its module, since the invariants tell labs apart by name."""
    with temporary(request.path.stem.removeprefix("test_"), Settings(nodes=1)) as lab:
        yield lab


@pytest.fixture
def cluster(request, _real_nodes):
    """A cluster with no trace of Seatrial."""
    lab = request.getfixturevalue("spare_lab")  # only now, or a test that skips would start it
    with checked_cluster(lab, request) as cluster:
        remove_seatrial(cluster)
        yield cluster
        cluster.created.clear()  # there may be no operator to let them go


@pytest.fixture(params=["wheel", "git"])
def installed(request, _real_nodes, tmp_path):
    """A fresh environment with the package, whose source is then deleted."""
    source, prefix = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache"))
    pip = [sys.executable, "-m", "pip", "-qq"]
    if request.param == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, source], check=True)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=a", "-c", "user.email=a@example.com"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "a", "--no-gpg-sign"]):
            subprocess.run([*git, *step], check=True)
        package = f"git+{source.as_uri()}"
    # Constraints only: a dependency that the package fails to declare stays missing.
    pins = re.findall(r"(?m)^\S+==\S+", (CHECKOUT / "requirements/image.txt").read_text())
    (tmp_path / "pins.txt").write_text("\n".join(pins))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    install = ["install", "--no-compile", f"--constraint={tmp_path}/pins.txt", package]
    subprocess.run([*pip, f"--python={prefix}", *install], check=True)
    shutil.rmtree(source)
    return prefix
