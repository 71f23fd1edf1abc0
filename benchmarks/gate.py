"""How fast a gate reacts, beside a bare kopf handler, and what 1,000 waiting gates cost.

    gate.py [reaction] [None] [Placeholders]

The lab has simulated nodes here, so that both operators are plain processes.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from seatrial.kube.objects import dig, name_of
from seatrial.model.base import Json
from seatrial_lab.api import Api, named
from seatrial_lab.audit import AuditLog
from seatrial_lab.lab import Lab, Settings
from seatrial_lab.lifecycle import temporary
from seatrial_lab.processes import recall, spawn

NAMESPACE = "seatrial"
SAMPLES, GATES, QUIET_SECONDS = 30, 1000, 60
MOST_RATIO, MOST_MB = 3, 200


class Row(NamedTuple):
    what: str
    measured: str
    target: str
    met: bool


def gate(name: str, capacity: Json) -> Json:
    labels = {"app": name}
    container = {
        "name": "main",
        "image": "lab.invalid/postgres",
        "resources": {"requests": {"cpu": "1m"}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {
        "nodeSelector": {"benchmark/gate": name},
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
    }
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    template = {"apiVersion": "apps/v1", **named("StatefulSet", name), "spec": spec}
    return {
        **named("GatedDatabaseCluster", name, NAMESPACE),
        "spec": {"capacity": capacity, "database": {"template": template}},
    }


def counting_nodes(name: str) -> Json:
    return {"reserve": "None", "nodes": [{"selector": {"matchLabels": {"benchmark/gate": name}}}]}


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
    node = unready_node(api, name, "benchmark/gate")
    obj = api.create(gate(name, counting_nodes(name)))
    api.wait(obj, lambda each: "1 not Ready" in each["status"].get("summary", ""))
    return reaction_ms(api, node, f"/apis/apps/v1/namespaces/{NAMESPACE}/statefulsets")


def reactions(lab: Lab) -> list[Row]:
    command = [sys.executable, str(Path(__file__).with_name("bare_kopf.py")), NAMESPACE]
    api, bare = lab.api(), spawn(command, lab.log("bare"), lab.environment)
    try:
        pairs = [
            (bare_sample(api, f"bare-{n}"), gate_sample(api, f"gate-{n}")) for n in range(SAMPLES)
        ]
    finally:
        bare.kill()
    theirs, ours = (statistics.median(each) for each in zip(*pairs, strict=True))
    figure = f"{ours:.1f} ms, {ours / theirs:.2f} times bare kopf's {theirs:.1f} ms"
    what = f"From node Ready to database created, median of {SAMPLES}"
    return [Row(what, figure, f"{MOST_RATIO} times", ours <= MOST_RATIO * theirs)]


def waiting(lab: Lab, reserve: str) -> list[Row]:
    api = lab.api()
    for name in (f"waiting-{n}" for n in range(GATES)):
        api.create(gate(name, counting_nodes(name) | {"reserve": reserve}))
    words = "0 of 1 node ready" if reserve == "None" else "0 of 1 placed: "
    settled = set()
    for _, each in api.watch("GatedDatabaseCluster", NAMESPACE, 900):
        if words in (dig(each, "status", "summary") or ""):
            settled.add(name_of(each))
        if len(settled) == GATES:
            break
    else:
        raise SystemExit(f"Only {len(settled)} of the gates came to wait.")
    time.sleep(5)  # for the Events that follow the last statuses
    audit = AuditLog(lab)
    time.sleep(QUIET_SECONDS)
    verbs = [each["verb"] for each in audit.requests()]
    others, operator = len(verbs) - verbs.count("watch"), recall(lab.pid_file("operator"))
    assert operator is not None
    status = Path(f"/proc/{operator.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    what = f"{GATES:,} gates waiting with `reserve: {reserve}`"
    requests = f"{others}, beside {verbs.count('watch')} watch renewals"
    return [
        Row(f"{what}: requests in {QUIET_SECONDS} s", requests, "0", others == 0),
        Row(f"{what}: peak memory", f"{peak:.0f} MB", f"{MOST_MB} MB", peak <= MOST_MB),
    ]


def main() -> None:
    os.environ["SEATRIAL_LAB_SIMULATE"] = "1"
    parts: dict[str, Callable[[Lab], list[Row]]] = {
        "reaction": reactions,
        "None": lambda lab: waiting(lab, "None"),
        "Placeholders": lambda lab: waiting(lab, "Placeholders"),
    }
    rows = []
    for name in sys.argv[1:] or parts:
        with temporary("bench", Settings()) as lab:
            rows += parts[name](lab)
    print("| What | Measured | At most |\n| --- | --- | --- |")
    for row in rows:
        print(f"| {row.what} | {row.measured} | {row.target}{'' if row.met else ': missed'} |")
    sys.exit(not all(row.met for row in rows))


if __name__ == "__main__":
    main()
