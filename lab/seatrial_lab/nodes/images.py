"""Getting images onto a node: the lab's own, and those that its user loads."""

import hashlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO

from seatrial_lab import tools
from seatrial_lab.errors import LabError
from seatrial_lab.images.oci import Image, names_in, write_archive
from seatrial_lab.lab import Lab

_SOCKET = "run/containerd/containerd.sock"


def offer_images(lab: Lab, images: list[Image], *, emulated: bool = False) -> None:
    """Say which images nodes are to have. The emulated one, being slow, has a list of its own."""
    _offer(lab, emulated).write_text(json.dumps([asdict(each) for each in images], default=str))


def import_images(lab: Lab, node: str, *, emulated: bool = False) -> None:
    """Send the offered images to the node's containerd, less the layers that it has."""
    offered = json.loads(_offer(lab, emulated).read_text())
    images = [
        Image(each["name"], list(map(Path, each["layers"])), each["config"]) for each in offered
    ]
    record = lab.folder / "nodes" / node / "layers.txt"
    known = set(record.read_text().split()) if record.exists() else set()
    _import(lab, node, lambda pipe: write_archive(images, pipe, known))
    record.write_text("\n".join(known))


def refresh_images(lab: Lab) -> None:
    """Give the running nodes what is offered now."""
    _on_running_nodes(lab, lambda node: import_images(lab, node))


def load_archive(lab: Lab, archive: Path) -> list[str]:
    """Put its images on the running nodes and on those that start later. Returns their names."""
    lab.check_up()
    if not lab.has_real_nodes:
        raise LabError(f"the nodes of the lab {lab.name} are simulated, and run no images")
    if not (names := names_in(archive)):
        raise LabError(f"{archive} names no image: save the image by its name, and not by its ID")
    # It is kept only once nodes have taken it, since a node that cannot import it would not start.
    served = _on_running_nodes(lab, lambda node: _import_file(lab, node, archive))
    kept = lab.folder / "loaded" / hashlib.sha256(repr(sorted(names)).encode()).hexdigest()
    kept.parent.mkdir(exist_ok=True)
    shutil.copyfile(archive, kept.with_suffix(".part")).replace(kept.with_suffix(".tar"))
    _on_running_nodes(lab, lambda node: _import_file(lab, node, archive), but=served)
    return names


def add_image(lab: Lab, image: Image) -> None:
    """As `load_archive`, for an image that is made of layers."""
    with tempfile.NamedTemporaryFile(dir=lab.folder) as file:
        write_archive([image], file, set())
        file.flush()
        load_archive(lab, Path(file.name))


def import_loaded(lab: Lab, node: str) -> None:
    """Oldest first, so that a name means what was last loaded under it."""
    for archive in sorted(lab.folder.glob("loaded/*.tar"), key=lambda each: each.stat().st_mtime):
        _import_file(lab, node, archive)


def _offer(lab: Lab, emulated: bool) -> Path:
    return lab.folder / ("emulated-images.json" if emulated else "images.json")


def _on_running_nodes(
    lab: Lab, action: Callable[[str], None], but: Container[str] = ()
) -> list[str]:
    """Less the emulated one, whose containerd is hidden. Returns their names."""
    nodes = [each.parents[2].name for each in lab.folder.glob(f"nodes/*/{_SOCKET}")]
    for node in (each for each in nodes if each not in but):
        try:
            action(node)
        except (LabError, FileNotFoundError):
            if _answers(lab, node):  # otherwise the autoscaler has just removed it
                raise
    return nodes


def _answers(lab: Lab, node: str) -> bool:
    with suppress(OSError):
        folder = (lab.folder / "nodes" / node / _SOCKET).parent
        return not subprocess.run(_ctr("version"), cwd=folder, capture_output=True).returncode
    return False


def _import_file(lab: Lab, node: str, archive: Path) -> None:
    with archive.open("rb") as file:
        _import(lab, node, lambda pipe: shutil.copyfileobj(file, pipe))


def _import(lab: Lab, node: str, write: Callable[[IO[bytes]], object]) -> None:
    with subprocess.Popen(
        _ctr("images", "import", "-"),
        cwd=(lab.folder / "nodes" / node / _SOCKET).parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stdin is not None
        with suppress(BrokenPipeError):  # it has given up, and says why
            write(process.stdin)
        complaint = process.communicate()[1].decode(errors="replace").strip()
    if process.returncode:
        raise LabError(f"{node} could not import the images: {complaint}")


def _ctr(*arguments: str) -> list[str]:
    """To be run in the socket's folder, since a socket's path may have only 107 characters."""
    program = f"{tools.debian()}/usr/bin/ctr"
    return [program, "--address=./containerd.sock", "--namespace=k8s.io", *arguments]
