"""Unpacking conda-forge's and Debian's packages into a folder. Nothing is installed on the host."""

import asyncio
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import tenacity

from seatrial_lab.cache import home
from seatrial_lab.errors import LabError

_retried = tenacity.retry(
    stop=tenacity.stop_after_attempt(3), wait=tenacity.wait_fixed(2), reraise=True
)


@_retried
def unpack_conda(specs: Sequence[str], folder: Path, runs_at: str | None = None) -> None:
    """`runs_at` is where the folder will be found in an image."""
    import rattler

    async def install() -> None:
        downloads = home() / "cache/conda"
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            folder,
            cache_dir=downloads / "packages",
            alternative_target_prefix=runs_at,
            show_progress=False,
        )

    try:
        asyncio.run(install())
    except Exception as problem:
        raise LabError(f"cannot get {', '.join(specs)} from conda-forge: {problem}") from problem


@_retried
def unpack_debian(names: Sequence[str], folder: Path, *, with_libraries: bool = False) -> None:
    """Download from the host's apt sources, without changing the host's package lists."""
    if not shutil.which("apt-get"):
        raise LabError("real nodes need Debian's packages: run the lab on Debian or Ubuntu")
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch)
        archives = state / "archives"
        for each in (state / "lists/partial", archives / "partial"):
            each.mkdir(parents=True)
        (state / "status").touch()  # as if nothing were installed, so that libraries come too
        # The host's own hooks would act on the host's state.
        (state / "apt.conf").write_text(
            f'Dir::State::Lists "{state}/lists"; Dir::State::status "{state}/status";\n'
            f'Dir::State::extended_states "{state}/extended"; Dir::Cache "{state}";\n'
            'Debug::NoLocking "true"; APT::Install-Recommends "false";\n'
            "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n"
            "#clear APT::Update::Post-Invoke-Success;\n"
        )
        apt = ["apt-get", "-qq", "--yes", "-c", str(state / "apt.conf")]
        # A broken third-party source fails the update, but need not stop the download.
        subprocess.run([*apt, "update"], capture_output=True, check=False)
        fetch = ["install", "--download-only"] if with_libraries else ["download"]
        result = subprocess.run(
            [*apt, *fetch, *names], cwd=archives, capture_output=True, text=True
        )
        if result.returncode:
            raise LabError(f"apt-get cannot download {', '.join(names)}: {result.stderr.strip()}")
        for package in sorted(archives.glob("*.deb")):
            subprocess.run(["dpkg", "-x", package, folder], check=True)


def with_own_libraries(root: Path, program: str) -> list[str]:
    """Runs an unpacked program on the loader and libraries beside it, whatever the host has."""
    folders = [
        each
        for pattern in ("lib/*-linux-gnu", "usr/lib/*-linux-gnu")
        for each in root.glob(pattern)
    ]
    loader = next(path for folder in folders for path in folder.glob("ld-linux-*"))
    return [str(loader), "--library-path", ":".join(map(str, folders)), str(root / program)]
