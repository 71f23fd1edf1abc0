"""The layers that images share, and the images that every node has."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import seatrial
from seatrial_lab import tools
from seatrial_lab.cache import cached
from seatrial_lab.images.oci import Image, cached_layer, layer_without, pack
from seatrial_lab.lab import CHECKOUT, Lab
from seatrial_lab.packages import unpack_conda, unpack_debian

SANDBOX_IMAGE = "lab.invalid/busybox:latest"
OPERATOR_IMAGE = "lab.invalid/seatrial:latest"
PYTHON_IMAGE = "lab.invalid/python:latest"

PYTHON = ["python ==3.13.13 *_cp313"]
_SITE_PACKAGES = "/opt/python/lib/python3.13/site-packages"
_ACCOUNTS = (
    "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\npostgres:x:999:999::/tmp:/bin/sh\n"
)
_NOT_NEEDED_TO_RUN = [
    "include",
    "conda-meta",
    "man",
    "share/man",
    "share/doc",
    "share/terminfo",
    "lib/terminfo",
    "lib/*.a",
]
_UNUSED_BY_PYTHON = [
    *("lib/tcl*", "lib/tk*", "lib/libtcl*", "lib/libtk*", "lib/libicu*", "lib/libpython3*"),
    *(f"lib/python3.13/{each}" for each in ("idlelib", "ensurepip", "config-*", "test")),
]


def system_layer() -> Path:
    """busybox, and the glibc that conda-forge's programs expect."""

    def fill(root: Path) -> None:
        for folder in ("bin", "etc", "lib", "lib64", "tmp"):
            (root / folder).mkdir()
        (root / "tmp").chmod(0o1777)
        (root / "etc/passwd").write_text(_ACCOUNTS)
        busybox = shutil.copy(tools.busybox(), root / "bin")
        for applet in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {
            "busybox"
        }:
            (root / "bin" / applet).symlink_to("busybox")
        glibc = next(tools.debian().rglob("libc.so.6")).parent
        for name in ("c", "m", "dl", "rt", "util", "pthread", "resolv", "mvec"):
            for library in glibc.glob(f"lib{name}.so.?"):
                shutil.copy(library, root / "lib")
        for folder in ("lib", "lib64"):
            shutil.copy(next(glibc.glob("ld-linux-*")), root / folder)

    return cached_layer("system", _ACCOUNTS, fill)


def cxx_layer() -> Path:
    """The C++ runtime, which wheels expect of the system and the Dockerfile's base has."""
    packages = ["libstdc++6", "libgcc-s1"]

    def fill(root: Path) -> None:
        (root / "lib").mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            unpack_debian(packages, Path(scratch))
            for name in ("libstdc++.so.6", "libgcc_s.so.1"):
                shutil.copy(next(Path(scratch).rglob(name)), root / "lib")

    return cached_layer("cxx", packages, fill)


def conda_layer(name: str, specs: Sequence[str], skip: Sequence[str] = ()) -> Path:
    """Packages of conda-forge under /opt/NAME. Patterns of `skip` are relative to that."""
    return cached_layer(
        name,
        specs,
        lambda root: unpack_conda(specs, root / "opt" / name, runs_at=f"/opt/{name}"),
        _below(name, skip),
    )


def python_layers() -> list[Path]:
    """Python with Seatrial's pinned dependencies, as `/opt/python/bin/python`."""
    requirements = CHECKOUT / "requirements/image.txt"

    def fill(root: Path) -> None:
        prefix = root / "opt/python"
        unpack_conda(PYTHON, prefix, runs_at="/opt/python")
        python = str(prefix / "bin/python")
        pip = [sys.executable, "-m", "pip", "--python", python, "install", "-qq", "--no-compile"]
        subprocess.run([*pip, "--require-hashes", "-r", requirements], check=True)
        # The client's generated classes are most of the files, and are loaded only on demand.
        compile_all = [
            python,
            "-I",
            "-m",
            "compileall",
            "-qq",
            "-j0",
            "-x/client/(models|api)/[^_]",
        ]
        subprocess.run([*compile_all, f"-s{root}", "-p/", prefix / "lib/python3.13"], check=False)

    recipe = (PYTHON, requirements.read_text())
    return [
        system_layer(),
        cached_layer("python", recipe, fill, _below("python", _UNUSED_BY_PYTHON)),
    ]


def package_layer(lab: Lab, package: Path) -> Path:
    """A thin layer with a Python package of the checkout, as it is now.

    It has bytecode, as the Dockerfile's image does, since pods would compile it at every start.
    """
    copy, place = lab.folder / "packages" / package.name, f"{_SITE_PACKAGES}/{package.name}"
    for stale in copy.rglob("*.py"):  # Their bytecode stays, and spares most of the next compiling.
        stale.unlink()
    shutil.copytree(package, copy, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    subprocess.run([image_python(), "-I", "-m", "compileall", "-q", f"-d{place}", copy], check=True)
    return pack({place: copy}, lab.folder / "layers")


def image_python() -> Path:
    """The images' version of Python, to run on the host."""
    return cached("python", PYTHON, lambda prefix: unpack_conda(PYTHON, prefix)) / "bin/python"


def sandbox_image(_: Lab) -> Image:
    config = {"Cmd": ["sleep", "inf"], "Env": ["PATH=/bin"], "User": "65535"}
    return Image(SANDBOX_IMAGE, [system_layer()], config)


def python_image(_: Lab) -> Image:
    """Stands in for python:slim. Like that, it runs as root and has no libraries or bytecode."""
    python = conda_layer(
        "python", PYTHON, [*_UNUSED_BY_PYTHON, "*/__pycache__", "*/site-packages/*"]
    )
    return Image(PYTHON_IMAGE, [system_layer(), python], {"Env": ["PATH=/opt/python/bin:/bin"]})


def operator_image(lab: Lab) -> Image:
    """Stands in for the Dockerfile's image, whose base cannot be pulled without a registry."""
    layers = [*python_layers(), cxx_layer(), package_layer(lab, Path(seatrial.__file__).parent)]
    return Image(
        OPERATOR_IMAGE, layers, {"Env": ["PATH=/opt/python/bin:/bin"], "User": "65532:65532"}
    )


def bare_operator_image(lab: Lab) -> Image:
    """The operator's image without its dependencies, for the emulated node.

    An audit's pods need none of them where the kubelet's settings are JSON.
    """
    whole, (system, python) = operator_image(lab), python_layers()
    layers = [system, layer_without(python, f".{_SITE_PACKAGES}"), whole.layers[-1]]
    return replace(whole, layers=layers)


def _below(name: str, patterns: Sequence[str]) -> list[str]:
    return [f"./opt/{name}/{each}" for each in (*_NOT_NEEDED_TO_RUN, *patterns)]
