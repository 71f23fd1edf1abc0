"""Scenarios beside real programs, in the cluster whose kubeconfig SEATRIAL_REAL_KUBECONFIG names.

Seatrial and the programs must be installed there already. No other kubeconfig is ever read.
"""

import os
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from seatrial.kube.errors import NotFound
from seatrial.kube.objects import name_of
from seatrial.model.base import API_VERSION
from seatrial_lab.api import Api, named
from tests.support.cluster import Cluster

VARIABLE = "SEATRIAL_REAL_KUBECONFIG"


@dataclass(frozen=True)
class Shell:
    """Runs `seatrial` and `kubectl` against one cluster, as `Lab.run` does against a lab."""

    kubeconfig: Path

    def run(self, *arguments, stdin=None, check=True):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        environment = {**os.environ, "KUBECONFIG": str(self.kubeconfig), "PATH": path}
        result = subprocess.run(
            arguments, env=environment, input=stdin, text=True, capture_output=True
        )
        assert not (check and result.returncode), f"{arguments} failed: {result.stderr}"
        return result


class RealCluster(Cluster):
    """Its `lab` is a Shell, and it has no audit log."""

    def __post_init__(self):
        pass

    def require(self, program, *api_versions):
        """Skips the test unless they are served. Their kinds then outrank others of one name."""
        for each in api_versions:
            try:
                self.api.prefer(each)
            except NotFound:
                pytest.skip(f"{program} is not installed: the cluster does not serve {each}")

    def grant(self, namespace, *resources):
        flags = [f"--resource={each}" for each in resources]
        self.lab.run("seatrial", "grant", namespace, *flags)


@pytest.fixture(scope="session")
def kubeconfig():
    if not (name := os.environ.get(VARIABLE)):
        pytest.skip(f"it needs a cluster with real programs: name its kubeconfig in {VARIABLE}")
    # A client that finds no file there might fall back on other credentials.
    if not Path(name).is_file():
        pytest.fail(f"{VARIABLE} names {name}, which is no file", pytrace=False)
    return Path(name).resolve()


@pytest.fixture
def cluster(kubeconfig):
    """What a test makes with `create` is deleted when it ends, newest first."""
    cluster = RealCluster(Shell(kubeconfig), Api(kubeconfig))
    cluster.require("Seatrial", API_VERSION)
    yield cluster
    try:
        # Seatrial's own resources need their grant in order to go, so the namespace waits for them.
        for obj in reversed(cluster.created):
            if obj["kind"] != "Namespace":
                cluster.api.delete(obj)
        for obj in cluster.created:
            if obj["apiVersion"] == API_VERSION:
                cluster.await_gone(obj, 600)
    finally:
        for obj in cluster.created:
            if obj["kind"] == "Namespace":
                cluster.api.delete(obj)


@pytest.fixture
def namespace(cluster):
    """A fresh one, with no grant."""
    name = name_of(cluster.create(named("Namespace", f"seatrial-test-{uuid.uuid4().hex[:8]}")))
    cluster.api.wait(named("ServiceAccount", "default", name), bool)
    return name
