"""How fast a gate reacts to a node that turns Ready, beside a bare kopf handler."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.cluster import says
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import GATE_LABEL, NAMESPACE, gate
from benchmarks.harness.operators import running, seatrial
from benchmarks.harness.table import Row, Scale, ratio
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial_lab.api import Api, named

SAMPLES = 30
BASELINE = Path(__file__).with_name("baselines") / "node_ready.py"


def unready_node(api: Api, name: str, label: str) -> Json:
    node = named("Node", name)
    node["metadata"]["labels"] = {label: name}
    api.create(node)
    return api.patch(node, {"spec": {"taints": None}})


def reaction_ms(api: Api, node: Json, collection: str) -> float:
    """From asking for the node to be Ready to seeing the object that is made for it."""
    time.sleep(0.5)  # so that nothing of the set-up is still at work
    params = {"watch": "true", "fieldSelector": f"metadata.name={name_of(node)}"}
    with api.request("GET", collection, params=params, stream=True) as watch:
        began = time.monotonic()
        api.patch(node, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, "status")
        next(watch.iter_lines(chunk_size=None))
        return (time.monotonic() - began) * 1000


def bare_sample(api: Api, name: str) -> float:
    node = unready_node(api, name, "benchmark/bare")
    api.wait(named("ConfigMap", f"{name}-seen", NAMESPACE), bool)
    return reaction_ms(api, node, f"/api/v1/namespaces/{NAMESPACE}/configmaps")


def gate_sample(api: Api, name: str) -> float:
    node = unready_node(api, name, GATE_LABEL)
    obj = api.create(gate(name))
    api.wait(obj, says("1 not Ready"))
    return reaction_ms(api, node, f"/apis/apps/v1/namespaces/{NAMESPACE}/statefulsets")


def run(scale: Scale) -> Iterator[Row]:
    baseline = [sys.executable, str(BASELINE), NAMESPACE]
    with simulated_lab() as lab, seatrial(lab), running(lab, "bare", baseline):
        api = lab.api()
        pairs = [
            (bare_sample(api, f"bare-{n}"), gate_sample(api, f"gate-{n}"))
            for n in range(scale(SAMPLES))
        ]
    theirs, ours = (statistics.median(each) for each in zip(*pairs, strict=True))
    what = f"From node Ready to database created, against bare kopf; median of {len(pairs)}"
    yield ratio(what, ours, theirs, "ms", 3)
