"""Layers and images in the OCI format."""

import hashlib
import io
import json
import platform
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import IO

from seatrial.model.base import Json
from seatrial_lab.cache import cached
from seatrial_lab.errors import LabError

_MEDIA = "application/vnd.oci.image"
_FULL_NAME = "io.containerd.image.name"
_REFERENCE = "org.opencontainers.image.ref.name"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Image:
    name: str
    layers: Sequence[Path]
    """Tar files, each named by its SHA-256, lowest first."""
    config: Json = field(default_factory=dict)
    """As in an image's configuration: Entrypoint, Env, User."""


def pack(trees: Mapping[str, Path], folder: Path, skip: Sequence[str] = ()) -> Path:
    """Write a layer with each tree at its path, less the names that match a pattern of `skip`."""

    def normalised(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if any(fnmatch(entry.name, pattern) for pattern in skip):
            return None
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mtime = int(entry.mtime)
        entry.mode |= 0o555 if entry.isdir() or entry.mode & 0o100 else 0o444  # whatever the umask
        return entry

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for path, tree in trees.items():
                archive.add(tree, path.strip("/") or ".", filter=normalised)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Path(file.name).replace(folder / digest)


def cached_layer(
    name: str, recipe: object, fill: Callable[[Path], object], skip: Sequence[str] = ()
) -> Path:
    """A layer of what `fill` puts into an empty root. Patterns of `skip` start with `./`."""

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            root = Path(scratch) / "root"
            root.mkdir()
            fill(root)
            pack({"/": root}, folder, skip)

    return next(cached(f"{name}-layer", (recipe, skip), build).iterdir())


def layer_without(layer: Path, folder: str) -> Path:
    """A copy in which that folder, which starts with `./`, is empty."""

    def build(target: Path) -> None:
        with tarfile.open(layer) as whole, tarfile.open(target / "layer", "w") as rest:
            for entry in whole:
                if not entry.name.startswith(f"{folder}/"):
                    rest.addfile(entry, whole.extractfile(entry) if entry.isfile() else None)
        with (target / "layer").open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        (target / "layer").replace(target / digest)

    return next(cached("reduced-layer", (layer.name, folder), build).iterdir())


def write_archive(images: Iterable[Image], out: IO[bytes], known: set[str]) -> None:
    """An OCI layout for `ctr images import`. Layers in `known` are left out; the rest join it."""
    with tarfile.open(fileobj=out, mode="w|", bufsize=2**20, copybufsize=2**20) as archive:  # type: ignore[call-overload]

        def add(name: str, content: bytes) -> None:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))

        def add_blob(kind: str, document: Json) -> Json:
            content = json.dumps(document).encode()
            digest = hashlib.sha256(content).hexdigest()
            add(f"blobs/sha256/{digest}", content)
            return _descriptor(f"{kind}.v1+json", digest, len(content))

        manifests = []
        for image in images:
            for layer in image.layers:
                if layer.name not in known:
                    archive.add(layer, f"blobs/sha256/{layer.name}")
                    known.add(layer.name)
            layers = [
                _descriptor("layer.v1.tar", each.name, each.stat().st_size) for each in image.layers
            ]
            config = {
                "architecture": _ARCHITECTURES[platform.machine()],
                "os": "linux",
                "config": image.config,
                "rootfs": {"type": "layers", "diff_ids": [each["digest"] for each in layers]},
            }
            manifest = {"schemaVersion": 2, "config": add_blob("config", config), "layers": layers}
            name = {_FULL_NAME: image.name}
            manifests.append({**add_blob("manifest", manifest), "annotations": name})
        add("index.json", json.dumps({"schemaVersion": 2, "manifests": manifests}).encode())
        add("oci-layout", b'{"imageLayoutVersion": "1.0.0"}')


def names_in(archive: Path) -> list[str]:
    """The names of the images in an archive of Docker's form or of OCI's."""
    try:
        with tarfile.open(archive, "r:") as tar:
            documents = {
                name: json.load(file)
                for entry in tar
                if (name := entry.name.removeprefix("./")) in ("manifest.json", "index.json")
                and (file := tar.extractfile(entry))
            }
        if "manifest.json" in documents:
            return [name for each in documents["manifest.json"] for name in each["RepoTags"] or []]
        notes = [each.get("annotations", {}) for each in documents["index.json"]["manifests"]]
    except (tarfile.TarError, ValueError, KeyError, TypeError, AttributeError):
        raise LabError(f"{archive} is not an uncompressed archive of images") from None
    names = [each.get(_FULL_NAME) or each.get(_REFERENCE, "") for each in notes]
    return [name for name in names if "/" in name]  # OCI's reference may be only a tag


def _descriptor(kind: str, digest: str, size: int) -> Json:
    return {"mediaType": f"{_MEDIA}.{kind}", "digest": f"sha256:{digest}", "size": size}
