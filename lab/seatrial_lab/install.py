"""Putting the fixtures and the operator into a lab, the way that users install Seatrial."""

import subprocess
from pathlib import Path

from seatrial.kube.objects import dig, is_ready
from seatrial.model.base import OPERATOR_NAMESPACE, Json
from seatrial_lab import fixtures
from seatrial_lab.credentials import kubeconfig_with_token
from seatrial_lab.errors import LabError
from seatrial_lab.fixtures.catalog import fixtures_of
from seatrial_lab.images.base import (
    OPERATOR_IMAGE,
    bare_operator_image,
    operator_image,
    python_image,
    sandbox_image,
)
from seatrial_lab.lab import Lab
from seatrial_lab.nodes.fleet import initial_nodes
from seatrial_lab.nodes.images import offer_images, refresh_images, unpacked_layers
from seatrial_lab.processes import recall, remember, spawn
from seatrial_lab.waiting import wait_for

_START_SECONDS = 900  # the emulated node is slow


def build_images(lab: Lab) -> None:
    builders = [sandbox_image, python_image, *([] if lab.settings.bare else [operator_image])]
    builders += [each for fixture in fixtures_of(lab) for each in fixture.images]
    offer_images(lab, [build(lab) for build in builders])
    unpacked_layers(lab)  # Build it now, so that no starting node has to.
    if lab.settings.vm:
        offer_images(lab, [sandbox_image(lab), bare_operator_image(lab)], emulated=True)


def install(lab: Lab) -> None:
    _apply(lab)
    if not lab.has_real_nodes and not lab.settings.bare:
        start_operator_process(lab, "operator")
    _await_ready(lab)


def reload(lab: Lab) -> None:
    """Bring the checkout's code and manifests into a running lab."""
    if lab.has_real_nodes:
        build_images(lab)
        refresh_images(lab)
        _apply(lab)
        if not lab.settings.bare:
            lab.run(
                "kubectl", "rollout", "restart", "deployment", "--namespace", OPERATOR_NAMESPACE
            )
        _await_ready(lab)
    else:
        if operator := recall(lab.pid_file("operator")):
            operator.terminate()
            wait_for("the operator to stop", lambda: not recall(lab.pid_file("operator")))
        install(lab)


def operator_token(lab: Lab, *flags: str) -> str:
    ask = ["create", "token", "seatrial", "--namespace", OPERATOR_NAMESPACE, "--duration=720h"]
    return lab.run("kubectl", *ask, *flags).stdout.strip()


def operator_arguments(lab: Lab, name: str, port: int = 0) -> list[str]:
    """The arguments that run the operator from a kubeconfig, with the shipped ServiceAccount."""
    kubeconfig = lab.folder / f"{name}.kubeconfig"
    kubeconfig.write_text(kubeconfig_with_token(lab.kubeconfig, operator_token(lab)))
    return ["run", f"--image={OPERATOR_IMAGE}", f"--port={port}", f"--kubeconfig={kubeconfig}"]


def start_operator_process(lab: Lab, name: str, port: int = 0) -> subprocess.Popen[bytes]:
    run = ["seatrial", *operator_arguments(lab, name, port)]
    process = spawn(lab.command(run), lab.log(name), lab.environment)
    remember(process.pid, lab.pid_file(name))
    return process


def _apply(lab: Lab) -> None:
    bare = lab.settings.bare
    manifests = [] if bare else [lab.run("seatrial", "manifests", "--image", OPERATOR_IMAGE).stdout]
    folder, chosen = Path(fixtures.__file__).parent, fixtures_of(lab)
    manifests += [(folder / each.manifest).read_text() for each in chosen if each.manifest]
    if manifests:
        lab.run("kubectl", "apply", "--filename=-", stdin="\n---\n".join(manifests))
    for fixture in chosen:
        if fixture.set_up:
            fixture.set_up(lab)
    if not bare and (flags := [flag for each in chosen for flag in each.grant_flags]):
        lab.run("seatrial", "grant", "seatrial", *flags)


def _await_ready(lab: Lab) -> None:
    with lab.network():
        api = lab.api()

        def pending() -> list[str]:
            lab.check_up()
            nodes = {each["metadata"]["name"] for each in api.items("Node") if is_ready(each)}
            return [
                *(each.name for each in initial_nodes(lab.settings) if each.name not in nodes),
                *(
                    each["metadata"]["name"]
                    for each in api.items("Deployment")
                    if not _rolled_out(each)
                ),
            ]

        try:
            wait_for("the nodes and Deployments", lambda: not pending(), _START_SECONDS)
        except OSError:
            lab.check_up()  # a lab that has stopped can say why
            raise
        except LabError as problem:
            raise LabError(f"{problem}; not ready: {', '.join(pending())}") from None


def _rolled_out(deployment: Json) -> bool:
    wanted, status = deployment["spec"]["replicas"], deployment["status"]
    counts = (status.get(key, 0) for key in ("replicas", "updatedReplicas", "readyReplicas"))
    current = status.get("observedGeneration") == dig(deployment, "metadata", "generation")
    return current and all(count == wanted for count in counts)
