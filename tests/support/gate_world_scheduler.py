"""The model world's scheduler and autoscaler. Only CPU is scarce."""

import random
from collections import Counter, defaultdict
from functools import cache

from seatrial.gate.capacity.nodes import matches_terms
from seatrial.kube.objects import dig, labels_of, name_of, uid_of
from seatrial.model.quantity import parse_quantity
from seatrial.model.selector import matches

HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


@cache
def _millis(quantity):
    return int(parse_quantity(quantity) * 1000)


def cpu_of(pod):
    return sum(
        _millis(it["resources"]["requests"].get("cpu", 0)) for it in pod["spec"]["containers"]
    )


def node_of(pod):
    return pod["spec"].get("nodeName")


def add_node(store, cpu, **labels):
    name = f"node-{len(store.all('nodes'))}"
    labels |= {HOSTNAME: name, "kubernetes.io/os": "linux"}
    status = {
        "allocatable": {"cpu": str(cpu), "memory": "1Ti", "pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    metadata = {"name": name, "labels": labels}
    store.create({"kind": "Node", "metadata": metadata, "spec": {}, "status": status})


class Scheduler:
    """Like the real one, it retries a pod only once a node has come or a bound pod has gone."""

    def __init__(self, store):
        self.store, self.counts_nominations = store, True
        self.refused, self.preempted = [], []
        self._parked, self._tries, self._not_before = set(), Counter(), {}
        self._is_due = False
        store.listeners["pods"].append(self._hear)
        store.listeners["nodes"].append(self._hear)

    def _hear(self, change, obj):
        if obj["kind"] == "Node" or (change == "DELETED" and node_of(obj)):
            self._parked.clear()
        elif change != "ADDED":
            return
        self._wake()

    def _wake(self):
        if not self._is_due:
            self._is_due = True
            self.store.loop.call_later(0.01, self._run)

    def _run(self):
        self._is_due, loop = False, self.store.loop
        pods = self.store.all("pods")
        queue = [it for it in pods if not (node_of(it) or it["spec"].get("schedulingGates"))]
        for pod in sorted(queue, key=lambda it: -it["spec"]["priority"]):
            uid = uid_of(pod)
            if uid in self._parked or loop.time() < self._not_before.get(uid, 0):
                continue
            if not self._schedule(self.store.latest(pod)):
                pause = min(2 ** self._tries[uid], 10)
                self._tries[uid] += 1
                self._not_before[uid] = loop.time() + pause
                loop.call_later(pause, self._wake)

    def _schedule(self, pod):
        nodes, present = self.store.all("nodes"), self._in_the_way_of(pod)
        objections = [_objection(pod, it, present[name_of(it)]) for it in nodes]
        if fitting := [it for it, why in zip(nodes, objections, strict=True) if not why]:
            node = name_of(self._best(pod, fitting, present))
            status = {"conditions": [], "nominatedNodeName": None}
            self.store.patch(pod, {"spec": {"nodeName": node}, "status": status})
            return True
        self._parked.add(uid_of(pod))
        self.refused.append(pod)
        reasons = ", ".join(f"{count} {why}" for why, count in Counter(objections).items())
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        condition["message"] = f"0/{len(nodes)} nodes are available: {reasons}."
        status = {
            "conditions": [condition],
            "nominatedNodeName": self._preempt(pod, nodes, present),
        }
        self.store.patch(pod, {"status": status})
        return False

    def _in_the_way_of(self, pod):
        """By node, the bound pods, and the nominated ones of at least the same priority."""
        present = defaultdict(list)
        for other in self.store.all("pods"):
            if node := node_of(other):
                present[node].append(other)
            elif (
                other is not pod
                and other["spec"]["priority"] >= pod["spec"]["priority"]
                and (self.counts_nominations or not other["spec"].get("schedulingGates"))
            ):
                present[other["status"].get("nominatedNodeName")].append(other)
        return present

    def _best(self, pod, nodes, present):
        """Preferred affinity weighs twice as much as a node's emptiness, as by default."""
        drawing = {
            name_of(node): sum(
                _selects(each["podAffinityTerm"], other, pod)
                for other in present[name_of(node)]
                for each in dig(other, "spec", "affinity", "podAffinity", PREFERRED) or []
            )
            for node in nodes
        }

        def score(node):
            name = name_of(node)
            used = sum(map(cpu_of, [pod, *filter(node_of, present[name])]))
            merit = 2 * drawing[name] / (max(drawing.values()) or 1) - used / _room_of(node)
            return name == pod["status"].get("nominatedNodeName"), merit, random.random()

        return max(nodes, key=score)

    def _preempt(self, pod, nodes, present):
        if pod["spec"]["preemptionPolicy"] == "Never":
            return None
        choices, priority = {}, pod["spec"]["priority"]
        for node in nodes:
            there = sorted(present[name_of(node)], key=lambda it: -it["spec"]["priority"])
            kept = [it for it in there if it["spec"]["priority"] >= priority]
            if not _objection(pod, node, kept):
                victims = choices[name_of(node)] = []
                for each in there[len(kept) :]:
                    (victims if _objection(pod, node, [*kept, each]) else kept).append(each)
        best = min(choices, key=lambda name: len(choices[name]), default=None)
        for victim in choices.get(best, []):
            self.preempted.append(victim)
            self.store.delete(victim)
        return best


class Autoscaler:
    """It promises nodes for refused pods in Events, and adds them after a while."""

    def __init__(self, store, cpu, seconds):
        self._store, self._cpu, self._seconds = store, cpu, seconds
        self._promised, self._spare = set(), 0
        store.loop.call_later(0.2, self._scan)

    def _scan(self):
        store = self._store
        for pod in store.all("pods"):
            is_refused = pod["status"].get("conditions") and not node_of(pod)
            if is_refused and uid_of(pod) not in self._promised:
                self._promise(pod)
        store.loop.call_later(0.2, self._scan)

    def _promise(self, pod):
        self._promised.add(uid_of(pod))
        if self._spare < cpu_of(pod):
            self._spare = self._cpu * 1000
            self._store.loop.call_later(self._seconds, add_node, self._store, self._cpu)
        self._spare -= cpu_of(pod)
        event = {
            "kind": "Event",
            "metadata": {"name": uid_of(pod), "namespace": pod["metadata"]["namespace"]},
            "involvedObject": {"kind": "Pod", "uid": uid_of(pod)},
            "source": {"component": "cluster-autoscaler"},
            "reason": "TriggeredScaleUp",
            "message": "pod triggered scale-up",
            "lastTimestamp": self._store.stamp(),
        }
        self._store.create(event)


def _room_of(node):
    return _millis(node["status"]["allocatable"]["cpu"])


def _objection(pod, node, others):
    spec = pod["spec"]
    terms = dig(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or []
    if not (spec.get("nodeSelector", {}).items() <= labels_of(node).items()) or (
        terms and not matches_terms(node, terms)
    ):
        return "node(s) didn't match Pod's node affinity/selector"
    if cpu_of(pod) and sum(map(cpu_of, [pod, *others])) > _room_of(node):
        return "Insufficient cpu"
    for term in dig(spec, "affinity", "podAntiAffinity", REQUIRED) or []:
        if any(_selects(term, pod, other) for other in others):
            return "node(s) didn't match pod anti-affinity rules"
    return None


def _selects(term, author, pod):
    namespaces = term.get("namespaces") or [author["metadata"]["namespace"]]
    is_near = pod["metadata"]["namespace"] in namespaces
    return is_near and matches(term["labelSelector"], labels_of(pod))
