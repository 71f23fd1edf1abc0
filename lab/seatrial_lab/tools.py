"""The programs that make up the cluster."""

import os
import platform
import shlex
import shutil
from pathlib import Path

from seatrial_lab.cache import cached
from seatrial_lab.packages import unpack_conda, unpack_debian, with_own_libraries

KUBERNETES = os.environ.get("SEATRIAL_LAB_KUBERNETES", "1.34.3")


def helm() -> Path:
    return conda("helm", "kubernetes-helm=3.19.0") / "bin/helm"


def control_plane() -> Path:
    """A folder of programs: etcd, the servers and kubectl."""
    packages = (f"kubernetes-{part}={KUBERNETES}" for part in ("server", "node", "client"))
    return conda("kubernetes", *packages, "etcd=3.4.16") / "bin"


def runtime() -> Path:
    """A prefix with bin/runc and lib/cni, and on x86-64 with bin/crun."""
    crun = ["crun=1.27"] if platform.machine() == "x86_64" else []
    return conda("runc", "runc=1.4.1", "cni-plugins=1.3.0", *crun)


def sandbox_shims() -> dict[str, Path]:
    """The shims of gVisor and Kata that the host has. Neither Debian nor conda-forge has them."""
    programs = {"gvisor": "containerd-shim-runsc-v1", "kata": "containerd-shim-kata-v2"}
    return {name: Path(path) for name, it in programs.items() if (path := shutil.which(it))}


def coredns() -> Path | None:
    """The CoreDNS program, or None where conda-forge has no build. The lab then has no DNS."""
    if platform.machine() != "x86_64":
        return None
    return conda("coredns", "coredns=1.8.4") / "bin/coredns"


def debian() -> Path:
    """A root with containerd, nft, a static busybox and glibc."""

    def build(root: Path) -> None:
        unpack_debian(["nftables"], root, with_libraries=True)
        unpack_debian(["containerd", "busybox-static"], root)
        command = shlex.join(with_own_libraries(root, "usr/sbin/nft"))
        wrapper = root / "usr/bin/nft"
        wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        wrapper.chmod(0o755)

    return cached("containerd", 1, build)


def busybox() -> Path:
    return next(debian().glob("**/bin/busybox"))


def node_path() -> str:
    """The PATH of a node."""
    folders = [control_plane(), runtime() / "bin", debian() / "usr/bin"]
    folders += [each.parent for each in sandbox_shims().values()]
    return os.pathsep.join([*map(str, folders), "/usr/sbin:/usr/bin:/sbin:/bin"])


def conda(name: str, *specs: str) -> Path:
    """A prefix with those packages of conda-forge."""
    return cached(name, specs, lambda folder: unpack_conda(specs, folder))
