"""etcd, the API server, the controller manager, the scheduler and the cluster's DNS."""

import json
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import requests

from seatrial.kube.errors import KubeError
from seatrial_lab import audit, tools
from seatrial_lab.api import Api
from seatrial_lab.credentials import write_credentials
from seatrial_lab.errors import LabError
from seatrial_lab.lab import CLUSTER_DOMAIN, Lab
from seatrial_lab.processes import last_lines, remember, spawn
from seatrial_lab.waiting import wait_for

LOOPBACK = "127.0.0.1"
RESTART_ORDER = "api.restart"
"""Writing this file in the lab's folder restarts the API server, with the extra flags in it."""

# CoreDNS has no upstream server, so it refuses a name outside the cluster at once.
_COREFILE = """\
{domain} in-addr.arpa {{
    bind {address}
    errors
    kubernetes {domain} in-addr.arpa {{
        kubeconfig "{kubeconfig}" lab
        pods insecure
    }}
}}
"""


@dataclass(frozen=True)
class Ports:
    api: int = 6443
    etcd: int = 2379
    etcd_peer: int = 2380


def free_ports() -> Ports:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(3)]
        return Ports(*(each.getsockname()[1] for each in held))


class ControlPlane:
    def __init__(self, lab: Lab, address: str, ports: Ports) -> None:
        """Returns once the API server is ready."""
        self.programs: dict[str, subprocess.Popen[bytes]] = {}
        self._lab = lab
        write_credentials(lab.folder, address, ports.api)
        pki, etcd = lab.folder / "pki", f"http://{LOOPBACK}:{ports.etcd}"
        (lab.folder / "etcd.url").write_text(etcd)
        peers = f"http://{LOOPBACK}:{ports.etcd_peer}"
        self._start("etcd", _etcd_flags(lab.folder / "etcd", etcd, peers))
        self._api_flags = _api_server_flags(pki, etcd, address, ports.api)
        self._api_flags |= audit.api_server_flags(lab)
        self._start_api_server({})
        (lab.folder / "api.ready").touch()
        shared = {"kubeconfig": lab.kubeconfig, "leader-elect": "false", "secure-port": 0}
        self._start("kube-scheduler", shared)
        self._start(
            "kube-controller-manager",
            {
                **shared,
                "service-account-private-key-file": pki / "tokens.key",
                "root-ca-file": pki / "ca.crt",
                # The default is a folder under the host's /usr.
                "flex-volume-plugin-dir": lab.folder / "flex",
                # Simulated nodes send no heartbeats.
                "controllers": "*" if lab.has_real_nodes else "*,-nodelifecycle",
            },
        )
        if lab.has_real_nodes and (coredns := tools.coredns()):
            self._start_dns(coredns, address)

    def restart_if_ordered(self) -> None:
        if (order := self._lab.folder / RESTART_ORDER).exists():
            old = self.programs.pop("kube-apiserver")
            old.kill()
            old.wait()
            self._start_api_server(json.loads(order.read_text()))
            order.unlink()

    def _start_api_server(self, more_flags: dict[str, object]) -> None:
        self._start("kube-apiserver", self._api_flags | more_flags)
        wait_for("the API server", self._is_ready, 600)

    def _start_dns(self, coredns: Path, address: str) -> None:
        """Run CoreDNS beside the control plane, so that it uses no node's capacity."""
        lab, corefile = self._lab, self._lab.folder / "Corefile"
        corefile.write_text(
            _COREFILE.format(domain=CLUSTER_DOMAIN, address=address, kubeconfig=lab.kubeconfig)
        )
        self.programs["coredns"] = spawn([coredns, "-conf", corefile], lab.log("coredns"))

    def _start(self, program: str, flags: dict[str, object]) -> None:
        lab, arguments = self._lab, [f"--{flag}={value}" for flag, value in flags.items()]
        process = spawn([tools.control_plane() / program, *arguments], lab.log(program))
        self.programs[program] = process
        if not lab.has_real_nodes:  # with no PID namespace to end them, `down` must find them
            remember(process.pid, lab.pid_file(program))

    def _is_ready(self) -> bool:
        for program, process in self.programs.items():
            if process.poll() is not None:
                raise LabError(f"{program} stopped: {last_lines(self._lab.log(program))}")
        try:
            return Api(self._lab.kubeconfig, patience=0).request("GET", "/readyz").ok
        except (requests.RequestException, KubeError):
            return False


def _etcd_flags(data: Path, clients: str, peers: str) -> dict[str, object]:
    return {
        "data-dir": data / "data",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "unsafe-no-fsync": "true",
    }


def _api_server_flags(pki: Path, etcd: str, address: str, port: int) -> dict[str, object]:
    return {
        "etcd-servers": etcd,
        "bind-address": address,
        "advertise-address": address,
        "secure-port": port,
        # A Service may not point at loopback.
        "endpoint-reconciler-type": "none" if address == LOOPBACK else "lease",
        "tls-cert-file": pki / "server.crt",
        "tls-private-key-file": pki / "server.key",
        "client-ca-file": pki / "ca.crt",
        "service-account-key-file": pki / "tokens.key",
        "service-account-signing-key-file": pki / "tokens.key",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-cluster-ip-range": "10.96.0.0/16",
        # No kube-proxy runs beside the API server, so it must call a webhook's pods directly.
        "enable-aggregator-routing": "true",
        "authorization-mode": "Node,RBAC",
        # Some distributions enable this, so the shipped RBAC must pass it.
        "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
        "allow-privileged": "true",
        "kubelet-client-certificate": pki / "admin.crt",
        "kubelet-client-key": pki / "admin.key",
        "kubelet-preferred-address-types": "InternalIP",
        # With WatchList on, a watch that gives no resource version fails on etcd 3.4.16.
        "feature-gates": "WatchList=false",
    }
