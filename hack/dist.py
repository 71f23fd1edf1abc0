"""Write a release's files, each of which installs the given image: dist.py IMAGE FOLDER."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from seatrial_lab.tools import helm

ROOT = Path(__file__).resolve().parent.parent
# Some users download this file alone, and read nothing else.
_HEADER = """\
# Install or upgrade:  kubectl apply -f install.yaml
# Uninstall:           kubectl delete -f install.yaml -l '!seatrial.dev/keep'
# That keeps the CRDs and the namespaces that may hold data. Without the selector, the API server
# refuses to delete them.
"""


def write_release(image: str, folder: Path) -> None:
    manifests = [sys.executable, "-m", "seatrial", "manifests", f"--image={image}"]
    # This runs before anything is written, because it refuses an invalid image reference.
    install = _HEADER + subprocess.check_output(manifests, text=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "install.yaml").write_text(install)
    with tempfile.TemporaryDirectory() as scratch:
        _package_chart(image, Path(scratch) / "chart", folder)
        _build_wheel(install, Path(scratch) / "source", folder)


def _package_chart(image: str, chart: Path, folder: Path) -> None:
    shutil.copytree(ROOT / "deploy/chart", chart)
    values = chart / "values.yaml"
    # Edit it as text to keep the comments, which `helm show values` prints for the user.
    values.write_text(re.sub("(?m)^image: .*", f'image: "{image}"', values.read_text()))
    subprocess.run([helm(), "package", chart, "--destination", folder], check=True)


def _build_wheel(install: str, source: Path, folder: Path) -> None:
    shutil.copytree(ROOT / "operator", source / "operator")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    (source / "operator/seatrial/install.yaml").write_text(install)
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel"]
    subprocess.run([*build, f"--directory={folder}"], cwd=source, check=True)


if __name__ == "__main__":
    reference, destination = sys.argv[1:]
    write_release(reference, Path(destination).resolve())
