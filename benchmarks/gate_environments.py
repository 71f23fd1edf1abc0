"""Many environments that start side by side, with gates and without.

Each is a namespace with one StatefulSet, whose pods start one after another. Every run has a lab
of its own, so that none inherits nodes or pods from another.
"""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.harness.cluster import await_all
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import gate_for, stateful_set
from benchmarks.harness.operators import seatrial
from benchmarks.harness.table import Row, Scale, ratio
from seatrial.kube.objects import dig, is_ready, name_of
from seatrial.model.base import Json
from seatrial_lab.api import Api, named
from seatrial_lab.fixtures import autoscaler
from seatrial_lab.nodes.spec import GROUP_LABEL

ENVIRONMENTS, PODS, SECONDS_BETWEEN_PODS = 30, 3, 15
MOST_TIMES, GRACE_SECONDS, MOST_EXTRA_NODES = 1.25, 15, 1

_CPU = "500m"  # four pods fill a node that the autoscaler starts
_NODES = {GROUP_LABEL: autoscaler.GROUP}
_GIVE_UP_SECONDS = 900


class Outcome(NamedTuple):
    seconds: float
    """From the first arrival until all are Ready."""
    nodes_started: int


def ample_capacity(api: Api, environments: int) -> None:
    """Over three times what the databases need, and an autoscaler that adds nothing."""
    api.patch(autoscaler.KNOBS, {"data": {"maximum": "0"}})
    room = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    status = {"capacity": room, "conditions": [{"type": "Ready", "status": "True"}]}
    for number in range(1 + environments // 3):
        node = named("Node", f"ample-{number}")
        usual = {"kubernetes.io/hostname": name_of(node), "kubernetes.io/os": "linux"}
        node["metadata"]["labels"] = _NODES | usual
        api.create({**node, "status": status})
        api.patch(node, {"spec": {"taints": None}})  # admission has added not-ready


def zero_nodes(api: Api, environments: int) -> None:
    """The group may grow to a node for each pod, so that its maximum hides no waste."""
    maximum = min(PODS * environments, 100)  # the stand-in can start no more
    api.patch(autoscaler.KNOBS, {"data": {"delay": "1s", "maximum": str(maximum)}})


def database(name: str) -> Json:
    return stateful_set(
        name, name, _NODES, _CPU, replicas=PODS, minReadySeconds=SECONDS_BETWEEN_PODS
    )


def has_all_pods_ready(obj: Json) -> bool:
    return bool(dig(obj, "status", "readyReplicas") == PODS)


def start(room: Callable[[Api, int], None], count: int, apart: float, *, gated: bool) -> Outcome:
    """The environments arrive `apart` seconds after each other."""
    databases = [database(f"environment-{number}") for number in range(count)]
    gates = [gate_for(each) for each in databases] if gated else []
    with simulated_lab() as lab, seatrial(lab) as operator:
        room(api := lab.api(), count)
        for namespace in map(name_of, databases):
            api.create(named("Namespace", namespace))
            api.wait(named("ServiceAccount", "default", namespace), bool)
            if gated:
                lab.run("seatrial", "grant", namespace)
        operator.await_rest()
        began = time.monotonic()
        for number, obj in enumerate(gates or databases):
            time.sleep(max(0, began + number * apart - time.monotonic()))
            api.create(obj)
        await_all(api, databases, has_all_pods_ready, _GIVE_UP_SECONDS)
        await_all(api, gates, is_ready)
        seconds = time.monotonic() - began
        operations = [each["operation"] for each in lab.notes("autoscaler")]
        return Outcome(seconds, operations.count("start"))


def time_row(what: str, gated: float, ungated: float) -> Row:
    limit = MOST_TIMES * ungated + GRACE_SECONDS
    target = f"at most {MOST_TIMES:g} times plus {GRACE_SECONDS} s"
    return ratio(what, gated, ungated, "s")._replace(target=target, met=gated <= limit)


def nodes_row(what: str, gated: int, ungated: int) -> Row:
    target = f"at most {MOST_EXTRA_NODES} more"
    return Row(what, f"{gated} against {ungated}", target, gated <= ungated + MOST_EXTRA_NODES)


def run(scale: Scale) -> Iterator[Row]:
    count = scale(ENVIRONMENTS)
    for arrival, apart in {"together": 0, "2 s apart": 2}.items():
        ungated, gated = (start(ample_capacity, count, apart, gated=it) for it in (False, True))
        what = f"Until {count} environments that arrive {arrival} are Ready, against no gate"
        yield time_row(what, gated.seconds, ungated.seconds)
    ungated, gated = (start(zero_nodes, count, 0, gated=it) for it in (False, True))
    what = "Nodes that a stand-in autoscaler starts for them from zero, against no gate"
    yield nodes_row(what, gated.nodes_started, ungated.nodes_started)
    yield ratio("Until all are Ready on those nodes", gated.seconds, ungated.seconds, "s")
