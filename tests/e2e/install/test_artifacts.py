"""The image and the Python package, as users build them."""

import json
import shutil

import pytest

from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.images.base import OPERATOR_IMAGE
from seatrial_lab.images.dockerfile import dockerfile_image
from seatrial_lab.install import operator_arguments
from seatrial_lab.lab import CHECKOUT
from seatrial_lab.nodes.images import add_image
from seatrial_lab.processes import spawn
from tests.support.cluster import resource
from tests.support.installs import OPERATOR, apply, database_gate, quick_probe

pytestmark = [pytest.mark.slow, pytest.mark.real_nodes, pytest.mark.timeout(900)]


@pytest.fixture
def built_image(_real_nodes, tmp_path):
    yield dockerfile_image("lab.invalid/built:1", tmp_path)
    shutil.rmtree(tmp_path)  # buildah keeps a whole copy of each layer


def files_in(package):
    found = (each for each in package.rglob("*") if "__pycache__" not in each.parts)
    return {each.relative_to(package) for each in found if each.is_file()}


def test_the_dockerfiles_image_serves_as_the_operator_and_as_its_pods(built_image, cluster):
    lab = cluster.lab
    add_image(lab, built_image)
    apply(cluster, lab.run("seatrial", "manifests", f"--image={built_image.name}").stdout)

    ingress = resource(
        "IngressScaleTest", "routes", "seatrial", ingressClassName="traefik", steps=[2], samples=1
    )
    lab.run("seatrial", "grant", "seatrial", "--read-controller=traefik")
    for trial in (quick_probe(), ingress):
        status = cluster.verdict(cluster.create(trial))
        assert status["phase"] == "Passed", status

    inside = ["kubectl", "exec", f"--namespace={OPERATOR_NAMESPACE}", "deployment/seatrial", "--"]
    assert lab.run(*inside, "id", "-u").stdout == "65532\n"
    listed = lab.run(*inside, "find", "/opt/seatrial", "-maxdepth", "4").stdout.splitlines()
    names = {each.rpartition("/")[2] for each in listed}
    assert "seatrial" in names
    assert names.isdisjoint({"pip", "hatchling", "pytest", "seatrial_lab"})
    print(f"It adds {built_image.layers[-1].stat().st_size / 1e6:.0f} MB to its base.")


def test_the_package_works_away_from_the_checkout(installed, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    lab, seatrial = cluster.lab, installed / "bin/seatrial"
    (package,) = installed.glob("lib/*/site-packages/seatrial")
    assert files_in(package) == files_in(CHECKOUT / "operator/seatrial")

    apply(cluster, lab.run(seatrial, "manifests", f"--image={OPERATOR_IMAGE}").stdout)
    cluster.api.patch(OPERATOR, {"spec": {"replicas": 0}})
    cluster.await_none("Pod", OPERATOR_NAMESPACE)
    run = [seatrial, *operator_arguments(lab, "packaged"), "--log-format=json", "--verbose"]
    operator = spawn(lab.command(run), log := tmp_path / "operator.log", lab.environment)
    try:
        for each in (quick_probe(), database_gate()):
            cluster.create(each)
        for target in ("alp/probe", "gdc/gate"):
            lab.run(seatrial, "wait", target, "--namespace=seatrial", "--timeout=4m")
        operator.terminate()
        assert operator.wait(60) == 0
    finally:
        operator.kill()

    entries = [json.loads(line) for line in log.read_text().splitlines()]
    of_kopf = [each for each in entries if each["logger"] == "kopf.objects"]
    assert {each["name"] for each in of_kopf} == {"probe", "gate"}
