"""A lab is one named test cluster. This module says where its files are and how to reach it."""

import ctypes
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

from pydantic import TypeAdapter

from seatrial.model.base import Json
from seatrial_lab import tools
from seatrial_lab.api import Api
from seatrial_lab.cache import home
from seatrial_lab.errors import LabError
from seatrial_lab.processes import last_lines, recall

CHECKOUT = Path(__file__).resolve().parents[2]
CONTROL_ADDRESS = "10.200.0.1"
CLUSTER_DOMAIN = "cluster.local"
_CLONE_NEWNET = 0x40000000
_OWN_NETWORK = Path("/proc/thread-self/ns/net")


class Tier(StrEnum):
    REAL = "real"
    """Real kubelets, in a network of the lab's own."""
    SIMULATED = "simulated"
    """The control plane on loopback, with stand-ins for nodes."""


@dataclass(frozen=True)
class Settings:
    nodes: int = 2
    tick: str = "1s"
    """How often kubelets report their node's status."""
    vm: bool = False
    without: tuple[str, ...] = ()
    """The fixtures to leave out, by name, and `pinning` for that node."""
    bare: bool = False
    """Whether nothing of Seatrial is installed: no CRDs, roles, operator or image."""
    tier: Tier = Tier.REAL
    tied_to: int | None = None
    """The ID of a process. When that process ends, even by being killed, the lab stops."""


@dataclass(frozen=True)
class Lab:
    name: str = "default"

    def __post_init__(self) -> None:
        if not re.fullmatch("[a-z0-9][a-z0-9-]{0,30}", self.name):
            raise LabError(f"{self.name!r} is no name for a lab: use a-z, 0-9 and -")

    @property
    def folder(self) -> Path:
        return home() / "labs" / self.name

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    @property
    def settings(self) -> Settings:
        if not (path := self.folder / "settings.json").exists():
            raise self._not_up()
        return TypeAdapter(Settings).validate_json(path.read_text())

    @property
    def has_real_nodes(self) -> bool:
        return self.settings.tier is Tier.REAL

    def save(self, settings: Settings) -> None:
        (self.folder / "settings.json").write_text(json.dumps(asdict(settings)))

    def log(self, program: str) -> Path:
        return self.folder / "logs" / f"{program}.log"

    def pid_file(self, process: str) -> Path:
        return self.folder / f"{process}.pid"

    @property
    def is_up(self) -> bool:
        return recall(self.pid_file("supervisor")) is not None

    def check_up(self) -> bool:
        """Raise if the lab has stopped, so that a wait ends at once and says why."""
        if not self.is_up:
            raise self._not_up()
        return True

    @property
    def environment(self) -> dict[str, str]:
        """The environment of commands that run in the lab.

        It finds kubectl and `seatrial`, and names no proxy, since the lab's network has no route to
        one.
        """
        kept = {
            key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")
        }
        path = [str(Path(sys.executable).parent), str(tools.control_plane()), kept.get("PATH", "")]
        return {**kept, "KUBECONFIG": str(self.kubeconfig), "PATH": os.pathsep.join(path)}

    def command(self, arguments: Sequence[str | Path]) -> list[str]:
        """The command line that runs `arguments` in the lab's network."""
        enter = ["nsenter", f"--net={self._network_file()}", "--"] if self.has_real_nodes else []
        return [*enter, *map(str, arguments)]

    def run(
        self, *arguments: str | Path, stdin: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            self.command(arguments),
            env=self.environment,
            input=stdin,
            text=True,
            capture_output=True,
        )
        if check and result.returncode:
            raise LabError(f"{' '.join(map(str, arguments))} failed: {result.stderr.strip()}")
        return result

    def api(self) -> Api:
        """An administrator's client. Use it inside `network`."""
        supervisor = recall(self.pid_file("supervisor")) if self.has_real_nodes else None
        if supervisor and _OWN_NETWORK.samefile(f"/proc/{supervisor.pid}/ns/net"):
            raise LabError("outside the lab's network, its addresses are those of other machines")
        return Api(self.kubeconfig)

    @contextmanager
    def network(self) -> Iterator[None]:
        """Move this thread, and the threads and processes it starts, into the lab's network."""
        if not self.has_real_nodes:
            yield
            return
        with _OWN_NETWORK.open() as outside, self._network_file().open() as inside:
            _set_network(inside.fileno())
            try:
                yield
            finally:
                _set_network(outside.fileno())

    def note(self, fixture: str, **entry: object) -> None:
        """Add to a fixture's record of what it did. Tests compare Seatrial's results with that."""
        with (self.folder / f"{fixture}.jsonl").open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def notes(self, fixture: str) -> list[Json]:
        path = self.folder / f"{fixture}.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def _network_file(self) -> Path:
        if (process := recall(self.pid_file("init"))) is None:
            raise self._not_up()
        return Path(f"/proc/{process.pid}/ns/net")

    def _not_up(self) -> LabError:
        if log_tail := last_lines(self.log("lab")):
            return LabError(f"the lab {self.name} stopped: {log_tail}")
        return LabError(f"the lab {self.name} is not up: run seatrial-lab up --name {self.name}")


def _set_network(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET):  # os.setns needs 3.12
        raise LabError(f"cannot enter the lab's network: {os.strerror(ctypes.get_errno())}")
