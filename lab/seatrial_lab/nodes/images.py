"""Getting images onto a node: the lab's own, and those that its user loads."""

import hashlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import IO

from seatrial_lab import tools
from seatrial_lab.cache import cached, home
from seatrial_lab.errors import LabError
from seatrial_lab.images.oci import Image, names_in, write_archive
from seatrial_lab.lab import Lab
from seatrial_lab.processes import spawn
from seatrial_lab.waiting import wait_for

_SOCKET = "run/containerd/containerd.sock"
_ONLY_TO_UNPACK = """\
version = 2
root = "{root}"
state = "{scratch}/state"
grpc = {{address = "{scratch}/containerd.sock"}}
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
"""


def offer_images(lab: Lab, images: list[Image], *, emulated: bool = False) -> None:
    """Record which images nodes must import. The slow emulated node has a list of its own."""
    _offer(lab, emulated).write_text(json.dumps([asdict(each) for each in images], default=str))


def unpacked_layers(lab: Lab) -> Path:
    """A cached containerd root, in which the cached layers of the offered images are unpacked.

    Unpacking them takes a node over ten seconds of CPU time, so nodes share this one copy.
    """
    images = [
        Image(f"lab.invalid/layers:{number}", layers)
        for number, layers in enumerate(sorted(set(map(_cached_layers, _offered(lab)))))
    ]

    def unpack(root: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            settings = folder / "containerd.toml"
            settings.write_text(_ONLY_TO_UNPACK.format(root=root, scratch=folder))
            command = [
                "unshare",
                "--mount",
                f"{tools.debian()}/usr/bin/containerd",
                f"-c={settings}",
            ]
            with spawn(command, lab.log("unpacking")) as containerd:
                try:
                    wait_for("containerd", (folder / "containerd.sock").exists)
                    _import_at(folder, "the cache", lambda it: write_archive(images, it, set()))
                finally:
                    containerd.terminate()

    return cached("unpacked-layers", [[it.name for it in each.layers] for each in images], unpack)


def share_unpacked_layers(lab: Lab, node: str) -> None:
    """Give a node's containerd, before it starts, links to the layers of `unpacked_layers`."""
    source, target = unpacked_layers(lab), lab.folder / "nodes" / node / "var/lib/containerd"
    for pattern in ("*/*.db", "*.overlayfs/snapshots/*", "*/blobs/sha256/*"):
        for path in source.glob(pattern):
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            # containerd writes to its databases, and never to a finished snapshot or blob.
            shutil.copy(path, copy) if path.suffix == ".db" else copy.symlink_to(path)
    _layer_record(lab, node).write_text("\n".join(it.name for it in source.glob("*/blobs/*/*")))


def import_images(lab: Lab, node: str, *, emulated: bool = False) -> None:
    """Send the offered images to the node's containerd, less the layers that it has."""
    images, record = _offered(lab, emulated), _layer_record(lab, node)
    known = set(record.read_text().split()) if record.exists() else set()
    _import(lab, node, lambda pipe: write_archive(images, pipe, known))
    record.write_text("\n".join(known))


def refresh_images(lab: Lab) -> None:
    """Import the currently offered images on every running node."""
    _on_running_nodes(lab, lambda node: import_images(lab, node))


def load_archive(lab: Lab, archive: Path) -> list[str]:
    """Import an archive on the running nodes and on later ones. Returns its images' names."""
    lab.check_up()
    if not lab.has_real_nodes:
        raise LabError(f"the nodes of the lab {lab.name} are simulated, and run no images")
    if not (names := names_in(archive)):
        raise LabError(f"{archive} names no image: save the image by its name, and not by its ID")
    # Keep the archive only after the running nodes have imported it, since a later node that cannot
    # import it would not start.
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
    """Import the loaded archives, oldest first, so that the latest image of a name wins."""
    for archive in sorted(lab.folder.glob("loaded/*.tar"), key=lambda each: each.stat().st_mtime):
        _import_file(lab, node, archive)


def _offer(lab: Lab, emulated: bool) -> Path:
    return lab.folder / ("emulated-images.json" if emulated else "images.json")


def _offered(lab: Lab, emulated: bool = False) -> list[Image]:
    return [
        Image(each["name"], list(map(Path, each["layers"])), each["config"])
        for each in json.loads(_offer(lab, emulated).read_text())
    ]


def _cached_layers(image: Image) -> tuple[Path, ...]:
    """The image's lowest layers, up to the first one that is made from the checkout."""
    return tuple(takewhile(lambda each: each.is_relative_to(home() / "cache"), image.layers))


def _layer_record(lab: Lab, node: str) -> Path:
    """A file that lists the layers which the node already has."""
    return lab.folder / "nodes" / node / "layers.txt"


def _on_running_nodes(
    lab: Lab, action: Callable[[str], None], but: Container[str] = ()
) -> list[str]:
    """Call `action` for each running node, and return their names.

    The emulated node is left out, since its containerd cannot be reached from the host.
    """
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
    _import_at((lab.folder / "nodes" / node / _SOCKET).parent, node, write)


def _import_at(socket_folder: Path, who: str, write: Callable[[IO[bytes]], object]) -> None:
    with subprocess.Popen(
        _ctr("images", "import", "-"),
        cwd=socket_folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stdin is not None
        with suppress(BrokenPipeError):  # ctr has failed, and says why on stderr.
            write(process.stdin)
        complaint = process.communicate()[1].decode(errors="replace").strip()
    if process.returncode:
        raise LabError(f"{who} could not import the images: {complaint}")


def _ctr(*arguments: str) -> list[str]:
    """A ctr command. Run it in the socket's folder, as a socket's path has at most 107 bytes."""
    program = f"{tools.debian()}/usr/bin/ctr"
    return [program, "--address=./containerd.sock", "--namespace=k8s.io", *arguments]
