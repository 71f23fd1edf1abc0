"""Record what a real operator does with a manifest, for tests/unit/gate/test_observed.py.

    python -m hack.observe pods CASE.yaml -f db.yaml -n NS --operator 'NAME VERSION' --ran HOW
    python -m hack.observe states CASE.yaml -f db.yaml -n NS
    python -m hack.observe trim CASE.yaml --drop 'database.status.lsn' --drop 'pods.*.annotations'

It only reads, through kubectl. Give the database a namespace of its own, and put it first in its
file. tests/unit/gate/observed/README.md describes what is written.
"""

import argparse
import json
import queue
import re
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from seatrial.kube.objects import (
    condition_of,
    created_at,
    dig,
    is_deleting,
    is_ready,
    labels_of,
    name_of,
    uid_of,
)
from seatrial.model.base import ROLE_LABEL, Json

_ORDER = ("operator", "ran", "manifest", "companions", "stored", "differences", "objects")
_COUNTED = {
    "Service": "services",
    "Secret": "secrets",
    "ConfigMap": "configmaps",
    "ServiceAccount": "serviceaccounts",
    "PersistentVolumeClaim": "persistentvolumeclaims",
    "StatefulSet": "statefulsets.apps",
    "Deployment": "deployments.apps",
    "Job": "jobs.batch",
    "CronJob": "cronjobs.batch",
    "PodDisruptionBudget": "poddisruptionbudgets.policy",
    "Role": "roles.rbac.authorization.k8s.io",
    "RoleBinding": "rolebindings.rbac.authorization.k8s.io",
}
_IN_EVERY_NAMESPACE = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
_SCHEDULING = (
    "nodeSelector",
    "affinity",
    "topologySpreadConstraints",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "hostNetwork",
    "resources",
)
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S*( \S+ UTC)?")
_LONGEST_TEXT = 120
_QUIET_SECONDS = 0.2
"""Changes that come closer together than this make one state."""


class Namespace:
    def __init__(self, kubeconfig: str | None, name: str) -> None:
        chosen = [f"--kubeconfig={kubeconfig}"] if kubeconfig else []
        self._get = ["kubectl", *chosen, f"--namespace={name}", "get", "--output=json"]

    def get(self, *what: str) -> Json:
        found: Json = json.loads(subprocess.check_output([*self._get, *what]))
        return found

    def watch(self, events: "queue.Queue[Json]", *what: str) -> "subprocess.Popen[str]":
        command = [*self._get, "--watch", "--output-watch-events", *what]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

        def forward() -> None:
            for line in process.stdout or []:
                events.put(json.loads(line))
            events.put({"type": "ERROR"})

        threading.Thread(target=forward, daemon=True).start()
        return process


def difference(old: Json, new: Json) -> Json:
    """The JSON merge patch from one to the other."""
    patch: Json = {key: None for key in old if key not in new}
    for key, value in new.items():
        if value != old.get(key):
            both = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = difference(old[key], value) if both else value
    return patch


def patched(old: Json, patch: Json) -> Json:
    new = dict(old)
    for key, value in patch.items():
        if value is None:
            new.pop(key, None)
        else:
            both = isinstance(value, dict) and isinstance(old.get(key), dict)
            new[key] = patched(old[key], value) if both else value
    return new


def whole_states(case: Json) -> Iterator[Json]:
    """A file has only what changed from one state to the next."""
    state = _before_first_state(case)
    for each in case.get("states", []):
        state = patched(state, _picked(each, ("database", "pods")))
        yield each | state


def _before_first_state(case: Json) -> Json:
    return {"database": {"spec": case["manifest"]["spec"]}, "pods": {}}


def _as_changes(case: Json, states: Iterable[Json]) -> Iterator[Json]:
    before, truth = _before_first_state(case), None
    for each in states:
        state = {key: each[key] for key in before}
        if (changes := difference(before, state)) or each["truth"] != truth:
            yield {key: value for key, value in each.items() if key not in state} | changes
        before, truth = state, each["truth"]


def _picked(source: Json, keys: Iterable[str]) -> Json:
    return {key: source[key] for key in keys if source.get(key)}


def _kind_of(manifest: Json) -> str:
    group, _, version = manifest["apiVersion"].rpartition("/")
    return f"{manifest['kind']}.{version}.{group}"


def _owner_of(pod: Json) -> str | None:
    return next((each["kind"] for each in pod["metadata"].get("ownerReferences", [])), None)


def _container(container: Json) -> Json:
    ports = [each for each in container.get("ports", []) if each.get("hostPort")]
    return _picked(container | {"ports": ports}, ("name", "resources", "restartPolicy", "ports"))


def _scheduling(spec: Json) -> Json:
    """Less what the API server gives every pod."""
    found = _picked(spec, _SCHEDULING)
    if found.get("schedulerName") == "default-scheduler":
        del found["schedulerName"]
    found["tolerations"] = [
        each
        for each in spec.get("tolerations", [])
        if each.get("tolerationSeconds") != 300
        or each.get("key") not in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    ]
    for key in ("initContainers", "containers"):
        found[key] = [_container(each) for each in spec.get(key, [])]
    return _picked(found, found)


def _claim(claim: Json) -> Json:
    size = claim["spec"]["resources"]["requests"]["storage"]
    named = {"name": name_of(claim), "size": size, "class": claim["spec"].get("storageClassName")}
    return named | {"labels": labels_of(claim)}


def _pod(pod: Json, claims: dict[str, Json]) -> Json:
    volumes = pod["spec"].get("volumes", [])
    mounted = (dig(each, "persistentVolumeClaim", "claimName") for each in volumes)
    found = {
        "name": name_of(pod),
        "owner": _owner_of(pod),
        "labels": labels_of(pod),
        "spec": _scheduling(pod["spec"]),
        "claims": [_claim(claims[each]) for each in mounted if each in claims],
    }
    return _picked(found, found)


def _counts(objects: Iterable[Json]) -> Json:
    counts: Counter[str] = Counter()
    for each in objects:
        counts[_COUNTED[each["kind"]]] += 1
        if each["kind"] == "Service" and each["spec"]["type"] in ("NodePort", "LoadBalancer"):
            counts["services.loadbalancers"] += each["spec"]["type"] == "LoadBalancer"
            counts["services.nodeports"] += sum("nodePort" in it for it in each["spec"]["ports"])
    return dict(sorted((+counts).items()))


def record_pods(namespace: Namespace, manifests: Sequence[Json]) -> Json:
    """The namespace as it is now, when all the database's pods should be there."""
    database = namespace.get(_kind_of(manifests[0]), name_of(manifests[0]))
    objects = namespace.get(",".join(("pods", *_COUNTED.values())))["items"]
    given = _IN_EVERY_NAMESPACE | {(each["kind"], name_of(each)) for each in manifests}
    made = [
        each
        for each in objects
        if (each["kind"], name_of(each)) not in given and created_at(each) >= created_at(database)
    ]
    claims = {name_of(it): it for it in objects if it["kind"] == "PersistentVolumeClaim"}
    pods = (it for it in made if it["kind"] == "Pod" and ROLE_LABEL not in labels_of(it))
    classes = namespace.get("storageclasses")["items"]
    defaults = (it for it in classes if dig(it, "metadata", "annotations", _DEFAULT_CLASS))
    return {
        "stored": difference(manifests[0]["spec"], database["spec"]),
        "objects": _counts(each for each in made if each["kind"] != "Pod"),
        "defaultClass": next(map(name_of, defaults), None),
        "pods": [_pod(each, claims) for each in pods if not is_deleting(each)],
    }


def _brief(value: Any) -> Any:
    """Without times, which would make every state distinct, and with long texts cut short."""
    if isinstance(value, dict):
        kept = (key for key in value if not key.endswith(("TransitionTime", "UpdateTime")))
        return {key: _brief(value[key]) for key in kept if value[key] is not None}
    if isinstance(value, list):
        return [_brief(each) for each in value]
    return _TIME.sub("TIME", value)[:_LONGEST_TEXT] if isinstance(value, str) else value


def _annotations(obj: Json) -> Json:
    found = obj["metadata"].get("annotations", {})
    return {key: _brief(value) for key, value in found.items() if key != _LAST_APPLIED}


def _database_state(obj: Json) -> Json:
    status = _brief(obj.get("status", {}))
    if isinstance(conditions := status.get("conditions"), list):
        status["conditions"] = {each.pop("type", ""): each for each in conditions}
    found = {
        **_picked(obj["metadata"], ("generation", "labels", "finalizers")),
        "annotations": _annotations(obj),
        "deleting": is_deleting(obj),
        "spec": obj["spec"],
        "status": status,
    }
    return _picked(found, found)


def _pod_state(pod: Json, life: int) -> Json:
    scheduled, status = condition_of(pod, "PodScheduled"), pod.get("status", {})
    state = "Ready" if is_ready(pod) else status.get("phase", "Pending")
    state = "Unschedulable" if scheduled.get("reason") == "Unschedulable" else state
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    reasons = {dig(each, "state", "waiting", "reason") for each in containers}
    found = {
        "state": "Terminating" if is_deleting(pod) else state,
        "life": life,
        "owner": _owner_of(pod),
        "waiting": min(reasons - {None, "ContainerCreating", "PodInitializing"}, default=None),
        "labels": labels_of(pod),
        "annotations": _annotations(pod),
    }
    return _picked(found, found)


class _History:
    def __init__(self) -> None:
        self.states: list[Json] = []
        self.is_over = False
        self._database: Json = {}
        self._pods: Json = {}
        self._lives: dict[str, list[str]] = {}
        self._began = self._heard = 0.0

    def hear(self, change: str, obj: Json) -> None:
        now = time.monotonic()
        if obj["kind"] != "Pod":
            self._began, self.is_over = self._began or now, change == "DELETED"
            self._database = _database_state(obj) | ({"deleting": True} if self.is_over else {})
        elif ROLE_LABEL not in labels_of(obj):
            lives = self._lives.setdefault(name_of(obj), [])
            lives += [] if uid_of(obj) in lives else [uid_of(obj)]
            gone = {"state": "Gone"} if change == "DELETED" else {}
            self._pods = self._pods | {name_of(obj): _pod_state(obj, len(lives)) | gone}
        if not self._database:
            return
        if self.states and now - self._heard < _QUIET_SECONDS:
            self.states.pop()
        else:
            self._heard = now
        state = {"database": self._database, "pods": self._pods}
        self.states.append({"at": round(now - self._began), "truth": "?", **state})


def record_states(namespace: Namespace, manifest: Json, seconds: float) -> list[Json]:
    """Until the database is gone, the time is up, or this process is interrupted."""
    events: queue.Queue[Json] = queue.Queue()
    named = f"--field-selector=metadata.name={name_of(manifest)}"
    watches = [namespace.watch(events, _kind_of(manifest), named), namespace.watch(events, "pods")]
    history, end = _History(), time.monotonic() + seconds
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.default_int_handler)
    with suppress(KeyboardInterrupt, queue.Empty):
        while not history.is_over:
            event = events.get(timeout=max(0, end - time.monotonic()))
            if event["type"] == "ERROR":
                print("A watch has ended, and so does the record.")
                break
            history.hear(event["type"], event["object"])
    for watch in watches:
        watch.terminate()
    return history.states


def _without(value: Json, patterns: Sequence[str], path: str = "") -> Json:
    kept = (key for key in value if not any(fnmatchcase(f"{path}{key}", it) for it in patterns))
    return {
        key: _without(value[key], patterns, f"{path}{key}.")
        if isinstance(value[key], dict)
        else value[key]
        for key in kept
    }


def _shared(value: Any, known: dict[str, Any]) -> Any:
    """Equal parts become one object, which YAML then writes once."""
    text = json.dumps(value, sort_keys=True)
    if isinstance(value, dict):
        value = {key: _shared(each, known) for key, each in value.items()}
    elif isinstance(value, list):
        value = [_shared(each, known) for each in value]
    return known.setdefault(text, value) if len(text) > 80 else value


def write(path: Path, case: Json) -> None:
    ordered = _picked(case, (*_ORDER, "defaultClass", "pods", "states"))
    path.parent.mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump(_shared(ordered, {}), sort_keys=False, default_flow_style=None, width=100)
    path.write_text(text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    pods, states, trim = (commands.add_parser(each) for each in ("pods", "states", "trim"))
    for each in (pods, states, trim):
        each.add_argument("case", type=Path, help="the file to write, or to add to")
    for each in (pods, states):
        each.add_argument("-f", "--filename", type=Path, required=True, help="the manifests")
        each.add_argument("-n", "--namespace", required=True)
        each.add_argument("--kubeconfig")
    pods.add_argument("--operator", required=True, help="its name and version")
    pods.add_argument("--ran", required=True, help="with which server, and on which nodes")
    states.add_argument("--seconds", type=float, default=1200, help="the longest that it watches")
    for each in (states, trim):
        each.add_argument("--drop", action="append", default=[], help="a pattern of paths")
    return parser.parse_args()


def main() -> None:
    arguments = _arguments()
    found: Json = {}
    if arguments.command != "trim":
        manifests = [each for each in yaml.safe_load_all(arguments.filename.read_text()) if each]
        namespace = Namespace(arguments.kubeconfig, arguments.namespace)
        companions = [each for each in manifests[1:] if each["kind"] != "Secret"]
        found = {"manifest": manifests[0], "companions": companions}
    if arguments.command == "pods":
        found |= {"operator": arguments.operator, "ran": arguments.ran}
        found |= record_pods(namespace, manifests)
    if arguments.command == "states":
        states = record_states(namespace, manifests[0], arguments.seconds)
    # Only now, since `pods` may have written the file while `states` was watching.
    case = (yaml.safe_load(arguments.case.read_text()) if arguments.case.exists() else {}) | found
    if arguments.command == "trim":
        states = [each for each in whole_states(case) if each["truth"] != "skip"]
    if arguments.command != "pods":
        case["states"] = list(_as_changes(case, (_without(it, arguments.drop) for it in states)))
    write(arguments.case, case)


if __name__ == "__main__":
    main()
