"""A machine under software emulation: 12 CPUs, 2 sockets, SMT, 2 NUMA nodes and cgroup v2.

It has no disk. Its root is the host's, read-only, so it runs the same programs as other nodes.
"""

import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from seatrial_lab import tools
from seatrial_lab.cache import cached, home
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab
from seatrial_lab.packages import unpack_debian, with_own_libraries

_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "virtio_net", "overlay", "veth")
_INIT = """\
#!/bin/busybox sh
/bin/busybox --install -s /bin
set -e
for module in /modules/*; do insmod $module; done
mkdir /host
mount -t 9p -o trans=virtio,msize=512000,ro,cache=loose root /host
mount -t 9p -o trans=virtio,msize=512000 lab /host{lab}
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
mount -t devtmpfs dev /host/dev
mkdir /host/dev/pts
mount -t devpts devpts /host/dev/pts
exec env {environment} /bin/switch_root /host {command}
"""
_HARDWARE = """
    -accel tcg,thread=multi -m 4G -nodefaults -display none -serial stdio -no-reboot
    -object memory-backend-ram,id=m0,size=2G -numa node,cpus=0-5,memdev=m0
    -object memory-backend-ram,id=m1,size=2G -numa node,cpus=6-11,memdev=m1
"""
_FEATURES = "+ssse3,+sse4.1,+sse4.2,+popcnt"
_WITH_SMT = f"-cpu qemu64,vendor=GenuineIntel,{_FEATURES} -smp 12,sockets=2,cores=3,threads=2"
# Kata needs KVM. QEMU emulates that only for AMD's CPUs, whose SMT it does not emulate.
_WITH_KVM = f"-cpu qemu64,+svm,+npt,{_FEATURES} -smp 12,sockets=2,cores=6"
_KATAS_MODULES = ("kvm_amd", "vhost_vsock")


def packages() -> Path:
    """A root with QEMU and Debian's kernel."""
    if platform.machine() != "x86_64":
        raise LabError("--vm needs an x86-64 host, whose programs the emulated machine runs")
    names = ["qemu-system-x86", "linux-image-amd64"]
    return cached("qemu", names, lambda root: unpack_debian(names, root, with_libraries=True))


def emulator(lab: Lab, command: list[str], tap: str, mac: str) -> list[str]:
    """The command line of a machine whose first process is `command`."""
    root, has_kata = packages(), "kata" in tools.sandbox_shims()
    initrd = _initrd(lab, command, _MODULES + _KATAS_MODULES * has_kata)
    return [
        *("env", f"QEMU_MODULE_DIR={root}/usr/lib/x86_64-linux-gnu/qemu"),
        *with_own_libraries(root, "usr/bin/qemu-system-x86_64"),
        *_HARDWARE.split(),
        *(_WITH_KVM if has_kata else _WITH_SMT).split(),
        *("-L", f"{root}/usr/share/qemu", "-L", f"{root}/usr/share/seabios"),
        *("-kernel", str(next(root.glob("boot/vmlinuz-*"))), "-initrd", str(initrd)),
        # Under emulation, the kernel's self-test of its ciphers sometimes never ends.
        *("-append", "console=ttyS0 quiet panic=-1 cryptomgr.notests"),
        *("-virtfs", "local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap"),
        *("-virtfs", f"local,path={lab.folder},mount_tag=lab,security_model=none,multidevs=remap"),
        *("-netdev", f"tap,id=lab,ifname={tap},script=no,downscript=no"),
        *("-device", f"virtio-net-pci,netdev=lab,mac={mac},romfile="),
    ]


def _initrd(lab: Lab, command: list[str], modules: tuple[str, ...]) -> Path:
    tree = lab.folder / "initrd"
    for folder in ("bin", "modules"):
        (tree / folder).mkdir(parents=True)
    busybox = shutil.copy(tools.busybox(), tree / "bin")
    available = {path.stem.replace("-", "_"): path for path in packages().rglob("*.ko")}
    ordered = dict.fromkeys(
        path for name in modules for path in _with_dependencies(name, available)
    )
    for position, path in enumerate(ordered):
        shutil.copy(path, tree / "modules" / f"{position:02}-{path.name}")
    environment = [
        f"PATH={tools.node_path()}",
        f"SEATRIAL_LAB_HOME={home()}",
        f"SEATRIAL_LAB_KUBERNETES={tools.KUBERNETES}",
    ]
    init = _INIT.format(
        lab=shlex.quote(str(lab.folder)),
        environment=shlex.join(environment),
        command=shlex.join(command),
    )
    (tree / "init").write_text(init)
    (tree / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    archive = lab.folder / "initrd.cpio"
    cpio = [busybox, "cpio", "-o", "-H", "newc", "-F", archive]
    subprocess.run(cpio, cwd=tree, input=names + "\n", text=True, check=True, capture_output=True)
    return archive


def _with_dependencies(name: str, available: dict[str, Path]) -> Iterator[Path]:
    """A kernel module's file, after those that it needs."""
    if path := available.get(name.replace("-", "_")):  # otherwise it is built in
        for needed in re.findall(rb"\0depends=([^\0]+)", path.read_bytes())[:1]:
            for each in needed.decode().split(","):
                yield from _with_dependencies(each, available)
        yield path
