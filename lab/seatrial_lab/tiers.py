"""Finding out whether this machine can run real nodes.

Each capability is tried out, since root in a container may lack it.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from seatrial_lab import cgroups, tools
from seatrial_lab.cache import home
from seatrial_lab.lab import CHECKOUT, Tier
from seatrial_lab.nodes.spec import PRIVATE_FOLDERS

_PROGRAMS = ("unshare", "nsenter", "setpriv", "ip", "mount", "mountpoint", "apt-get", "dpkg")
_TRIAL = "mount -t tmpfs tmpfs /run; ip link add type bridge; ip link add type veth"


def best_tier() -> tuple[Tier, str]:
    """The best tier, and the reason for it. Raises LabError if no cluster can run at all."""
    tools.control_plane()
    if reason := _why_no_real_nodes():
        return Tier.SIMULATED, f"its nodes are simulated, because {reason}"
    return Tier.REAL, "its nodes are real"


def _why_no_real_nodes() -> str | None:
    if os.environ.get("SEATRIAL_LAB_SIMULATE"):
        return "SEATRIAL_LAB_SIMULATE is set"
    if int(tools.KUBERNETES.split(".")[1]) < 31:
        return "real ones need kube-proxy's nftables mode, which is alpha before Kubernetes 1.31"
    if sys.platform != "linux":
        return "real ones need Linux"
    unshare = ["unshare", "--net", "--mount", "--pid", "--cgroup", "--fork", "--mount-proc"]
    if shutil.which("unshare") and (refusal := _failure([*unshare, "true"])):
        return f"real ones need namespaces, so run as root or with --privileged ({refusal})"
    if missing := [each for each in _PROGRAMS if not shutil.which(each)]:
        return f"real ones need Debian or Ubuntu with iproute2, and there is no {missing[0]}"
    if refusal := _failure([*unshare, "sh", "-ec", _TRIAL]):
        return f"real ones need a kernel with bridge and veth ({refusal})"
    for path in (CHECKOUT, home(), Path(sys.prefix)):
        if any(path.is_relative_to(f"/{each}") for each in PRIVATE_FOLDERS):
            return f"real ones have a /var/lib, /var/log and /run of their own, so move {path}"
    return cgroups.why_unusable()


def _failure(command: list[str]) -> str | None:
    result = subprocess.run(command, capture_output=True, text=True)
    return (result.stderr.strip() or "it failed") if result.returncode else None
