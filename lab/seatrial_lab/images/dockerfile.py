"""The real Dockerfile's image, built by buildah with no daemon and no registry."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from seatrial_lab import tools
from seatrial_lab.cache import cached
from seatrial_lab.errors import LabError
from seatrial_lab.images.base import PYTHON, conda_layer, cxx_layer, image_python, system_layer
from seatrial_lab.images.oci import Image, write_archive
from seatrial_lab.lab import CHECKOUT
from seatrial_lab.packages import unpack_debian

_REQUIREMENTS = CHECKOUT / "requirements/image.txt"


def base_image() -> Image:
    """Stands in for python:slim, which has no bytecode either. Its pip looks only in /wheels."""
    python = conda_layer("python", [*PYTHON, "pip"], skip=["*/__pycache__"])
    variables = ["PATH=/opt/python/bin:/bin", "PIP_NO_INDEX=1", "PIP_FIND_LINKS=/wheels"]
    return Image(
        "lab.invalid/python-pip", [system_layer(), cxx_layer(), python], {"Env": variables}
    )


def dockerfile_image(name: str, scratch: Path) -> Image:
    """Build the Dockerfile. The image's layers are files in `scratch`."""
    buildah = _buildah(scratch)
    with (scratch / "base.tar").open("wb") as archive:
        write_archive([base_image()], archive, set())
    base = buildah("pull", "--quiet", f"oci-archive:{scratch}/base.tar")
    options = ["--isolation=chroot", "--pull=never", f"--volume={_wheels()}:/wheels:ro"]
    # buildah's default limits are above a container's, and even root cannot raise those.
    options += ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
    buildah("build", *options, f"--build-arg=BASE={base}", f"--tag={name}", str(CHECKOUT))
    folder = scratch / "image"
    buildah("push", "--disable-compression", name, f"dir:{folder}")
    manifest = json.loads((folder / "manifest.json").read_text())
    config, *layers = (
        folder / each["digest"].removeprefix("sha256:")
        for each in (manifest["config"], *manifest["layers"])
    )
    return Image(name, layers, json.loads(config.read_text())["config"])


def _wheels() -> Path:
    """A folder of the wheels that the build would otherwise download."""

    def download(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", f"--python={image_python()}", "download", "-qq"]
        for wanted in (f"--requirement={_REQUIREMENTS}", "hatchling"):
            subprocess.run([*pip, f"--dest={folder}", wanted], check=True)

    return cached("wheels", (PYTHON, _REQUIREMENTS.read_text()), download)


def _buildah(scratch: Path) -> Callable[..., str]:
    """A function that runs buildah, with its images and temporary files in `scratch`."""
    program = tools.conda("buildah", "buildah=1.43.0") / "bin/buildah"
    policy = scratch / "policy.json"
    policy.write_text(json.dumps({"default": [{"type": "insecureAcceptAnything"}]}))
    storage = ["--storage-driver=vfs", f"--root={scratch}/root", f"--runroot={scratch}/run"]
    # A chroot needs no network, but buildah insists on finding this, which conda-forge leaves out.
    netavark = cached("netavark", 1, lambda root: unpack_debian(["netavark"], root))
    settings = scratch / "containers.conf"
    settings.write_text(
        f'[engine]\nhelper_binaries_dir = ["{netavark}/usr/lib/podman"]\n'
        f'[network]\nnetwork_config_dir = "{scratch}"\n'
    )
    environment = {**os.environ, "CONTAINERS_CONF": str(settings), "TMPDIR": str(scratch)}

    def run(verb: str, *arguments: str) -> str:
        command = [str(program), *storage, verb, f"--signature-policy={policy}"]
        result = subprocess.run(
            [*command, *arguments], env=environment, capture_output=True, text=True
        )
        if result.returncode:
            raise LabError(f"buildah {verb} failed: {result.stdout}{result.stderr}")
        return result.stdout.strip()

    return run
