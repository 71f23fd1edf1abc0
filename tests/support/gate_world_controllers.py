"""The model world's admission, quotas, StatefulSets and Jobs."""

from collections import Counter
from contextlib import suppress

from seatrial.kube.errors import Refused
from seatrial.kube.objects import dig, is_ready, name_of, uid_of
from seatrial.model.quantity import format_quantity, parse_quantity
from tests.support.gate_world_api import merged
from tests.support.gate_world_scheduler import node_of

_CLASSES = {
    None: (0, "PreemptLowerPriority"),
    "expendable": (-100, "PreemptLowerPriority"),
    "seatrial-placeholder": (0, "Never"),
    "seatrial-preempting": (-1, "PreemptLowerPriority"),
    "seatrial-reserved": (-1, "Never"),
    "seatrial-waiting": (-2, "PreemptLowerPriority"),
}


class Controllers:
    """A StatefulSet's pod takes `minReadySeconds` to be ready. A Job fails if it runs `false`."""

    def __init__(self, store):
        self.store, self.later = store, store.loop.call_later
        self.over_quota = []
        """The StatefulSets of which a quota has refused a pod or a claim."""
        store.admission += [_with_priority, self._within_quota]
        store.listeners["statefulsets"].append(self._hear_of_set)
        store.listeners["jobs"].append(self._hear_of_job)
        for plural in ("pods", "persistentvolumeclaims"):
            store.listeners[plural].append(self._hear_of_usage)
        store.listeners["pods"].append(self._hear_of_pod)

    def _within_quota(self, obj):
        for quota in self.store.all("resourcequotas", obj["metadata"].get("namespace")):
            for name, amount in _charge(obj).items():
                used = parse_quantity(dig(quota, "status", "used", name) or 0)
                if (limit := quota["spec"]["hard"].get(name)) and used + amount > parse_quantity(
                    limit
                ):
                    raise Refused(f"exceeded quota: {name_of(quota)}, limited: {name}={limit}")
        return obj

    def _hear_of_usage(self, change, obj):
        for quota in self.store.all("resourcequotas", obj["metadata"]["namespace"]):
            if change == "ADDED":
                self._count(quota, obj, 1)
            elif change == "DELETED":  # A quota counts an object for a moment after it is gone.
                self.later(0.3, self._count, quota, obj, -1)

    def _count(self, quota, obj, sign):
        before = dig(self.store.latest(quota), "status", "used") or {}
        used = {
            name: format_quantity(parse_quantity(before.get(name, 0)) + sign * amount)
            for name, amount in _charge(obj).items()
            if name in quota["spec"]["hard"]
        }
        self.store.patch(quota, {"status": {"used": used}})

    def _hear_of_job(self, change, job):
        if change == "ADDED":
            fails = job["spec"]["template"]["spec"]["containers"][0]["command"][-1] == "false"
            ended = {"type": "Failed" if fails else "Complete", "status": "True"}
            self.later(3, self._report, job, {"conditions": [ended]})

    def _hear_of_set(self, change, obj):
        if dig(obj, "status", "observedGeneration") != obj["metadata"]["generation"]:
            self.later(0.02, self._sync, obj)

    def _hear_of_pod(self, change, pod):
        owners = pod["metadata"].get("ownerReferences", [])
        for name in (it["name"] for it in owners if it["kind"] == "StatefulSet"):
            if owner := self.store.get("statefulsets", pod["metadata"]["namespace"], name):
                self.later(0.02, self._sync, owner)
                if change != "DELETED" and node_of(pod) and not is_ready(pod):
                    ready = {
                        "phase": "Running",
                        "conditions": [{"type": "Ready", "status": "True"}],
                    }
                    self.later(owner["spec"]["minReadySeconds"], self._report, pod, ready)

    def _report(self, obj, status):
        if self.store.latest(obj):
            self.store.patch(obj, {"status": status})

    def _sync(self, obj):
        if (obj := self.store.latest(obj)) is None:
            return
        spec, ready = obj["spec"], 0
        for ordinal in range(spec["replicas"]):
            name = f"{name_of(obj)}-{ordinal}"
            pod = self.store.get("pods", obj["metadata"]["namespace"], name) or self._add(obj, name)
            ready += is_ready(pod)
            if not is_ready(pod) and spec["podManagementPolicy"] != "Parallel":
                break
        counts = {"readyReplicas": ready, "updatedReplicas": spec["replicas"]}
        self._report(obj, counts | {"observedGeneration": obj["metadata"]["generation"]})

    def _add(self, owner, name):
        namespace = owner["metadata"]["namespace"]
        metadata = {
            "name": name,
            "namespace": namespace,
            "labels": {"statefulset.kubernetes.io/pod-name": name},
            "ownerReferences": [
                {"kind": "StatefulSet", "name": name_of(owner), "uid": uid_of(owner)}
            ],
        }
        with suppress(Refused):
            for claim in owner["spec"].get("volumeClaimTemplates", []):
                place = {"name": f"{name_of(claim)}-{name}", "namespace": namespace}
                if not self.store.get("persistentvolumeclaims", namespace, place["name"]):
                    self.store.create(claim | {"kind": "PersistentVolumeClaim", "metadata": place})
            template = owner["spec"]["template"]
            return self.store.create(merged(template, {"kind": "Pod", "metadata": metadata}))
        self.over_quota.append(name_of(owner))
        self.later(5, self._sync, owner)
        return {}


def _with_priority(obj):
    if obj["kind"] != "Pod":
        return obj
    priority, policy = _CLASSES[obj["spec"].get("priorityClassName")]
    spec = obj["spec"] | {"priority": priority, "preemptionPolicy": policy}
    return {"status": {"phase": "Pending"}} | obj | {"spec": spec}


def _charge(obj):
    if obj["kind"] == "PersistentVolumeClaim":
        return {"requests.storage": parse_quantity(obj["spec"]["resources"]["requests"]["storage"])}
    return Counter(pods=1) if obj["kind"] == "Pod" else {}
