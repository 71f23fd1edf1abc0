"""Breaking a running lab on purpose. Call these inside `Lab.network`."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

import requests

from seatrial_lab.control_plane import RESTART_ORDER
from seatrial_lab.lab import Lab
from seatrial_lab.nodes.fleet import initial_nodes
from seatrial_lab.nodes.network import link_of
from seatrial_lab.waiting import wait_for


def restart_api_server(lab: Lab, flags: dict[str, str] | None = None) -> None:
    """Kill the API server, and wait until a new one, with the extra `flags`, is ready."""
    order = lab.folder / RESTART_ORDER
    order.with_suffix(".new").write_text(json.dumps(flags or {}))
    order.with_suffix(".new").replace(order)
    wait_for("the API server", lambda: lab.check_up() and not order.exists(), 600)


def compact_etcd(lab: Lab) -> None:
    """Drop etcd's history. Clients notice that only if the API server has no watch cache."""
    version = lab.api().request("GET", "/api/v1/namespaces").json()["metadata"]["resourceVersion"]
    url = (lab.folder / "etcd.url").read_text()
    with requests.Session() as session:
        session.trust_env = False
        order = {"revision": version, "physical": True}
        session.post(f"{url}/v3/kv/compaction", json=order, timeout=60).raise_for_status()


@contextmanager
def unplugged(lab: Lab, name: str) -> Iterator[None]:
    """Cut a real node off the network for the block. The node and its pods keep running."""
    (link,) = [link_of(node) for node in initial_nodes(lab.settings) if node.name == name]
    subprocess.run(["ip", "link", "set", link, "down"], check=True)
    try:
        yield
    finally:
        subprocess.run(["ip", "link", "set", link, "up"], check=True)
