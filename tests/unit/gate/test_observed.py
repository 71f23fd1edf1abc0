"""Replays what real operators did. observed/README.md describes the files."""

import json
import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import pytest
import yaml

from hack.observe import patched, whole_states
from seatrial.gate.capacity.claims import OwnClaims
from seatrial.gate.capacity.pools import pool_of, quantities
from seatrial.gate.errors import Failed
from seatrial.gate.lookups import FindKind, Get
from seatrial.gate.profiles.catalog import companion_replicas, profile_of, replicas_of
from seatrial.gate.profiles.profile import Replicas
from seatrial.gate.reconcile import database
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.snapshot import Snapshot
from seatrial.gate.templates import digest_of
from seatrial.kube.client import Query
from seatrial.kube.objects import labels_of, name_of
from seatrial.kube.resources import Resource
from seatrial.model.gate import DatabaseRecord, GateStatus, Health
from seatrial.model.quantity import parse_quantity
from tests.support.snapshots import NOW, World, gate_of, stamp

OBSERVED = Path(__file__).parent / "observed"
TEXTS = {
    f"{each.parent.name}/{each.stem}": each.read_text()
    for each in sorted(OBSERVED.glob("*/*.yaml"))
}
CASES = list(TEXTS)
HISTORIES = [name for name, text in TEXTS.items() if "\nstates:" in text]
HASHES = {"controller-revision-hash", "pod-template-hash"}
VERDICTS = {
    "starting": {"Progressing"},
    "ready": {"Ready"},
    "updating": {"Updating"},
    "stopped": {"Stopped"},
    "paused": {"Progressing"},
    "failed": {"Progressing", "Failed"},
    "deleted": {"Deleted"},
}
SETTLING = 15
"""The seconds for which a database that is ready again may still be called Updating."""


@cache
def case_of(name):
    return yaml.load(TEXTS[name], getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def planned(case, manifest=None):
    companions = case.get("companions", [])
    others = (it for each in companions for it in companion_replicas(each))
    return [*replicas_of(manifest or case["manifest"], companions), *others]


def has(labels, marks):
    return bool(marks) and all(
        key in labels and value in (None, labels[key]) for key, value in marks.items()
    )


def canonical(value):
    """One spelling for what the scheduler takes to be the same."""
    if isinstance(value, list):
        return sorted(map(canonical, value), key=lambda it: json.dumps(it, sort_keys=True))
    if not isinstance(value, dict):
        return value
    value = dict(value)
    if value.get("operator") == "Equal":
        del value["operator"]
    if labels := value.pop("matchLabels", None):
        rules = [{"key": key, "operator": "In", "values": [it]} for key, it in labels.items()]
        value["matchExpressions"] = [*value.get("matchExpressions", []), *rules]
    inner = {key: canonical(each) for key, each in value.items()}
    return {key: it for key, it in inner.items() if it or (key.endswith("Selector") and it == {})}


def fields_of(pool, volumes):
    placement = {"schedulerName": "default-scheduler", **canonical(pool.placement)}
    return {
        **{f"requests.{key}": each for key, each in quantities(pool.requests).items()},
        **{f"limits.{key}": each for key, each in quantities(pool.limits).items()},
        **placement.pop("affinity", {}),
        **placement,
        "priorityClassName": pool.priority_class,
        "hostPorts": sorted(each["hostPort"] for each in pool.host_ports),
        "claims": sorted((str(name), int(size)) for name, size in volumes),
    }


def differences_of(pool, pod, default_class):
    """Each field in which they differ, with its planned and its real value."""
    volumes = [(it.storage_class, it.size) for it in pool.volumes]
    plan = fields_of(pool, [(default_class if it is None else it, size) for it, size in volumes])
    claims = [(each["class"], parse_quantity(each["size"])) for each in pod.get("claims", [])]
    real = fields_of(pool_of(Replicas("real", 1, {"spec": pod["spec"]})), claims)
    plan |= {f"labels.{key}": value for key, value in pool.all_labels.items()}
    for key, value in pod["labels"].items():
        is_foreseen = key in HASHES or re.fullmatch(pool.unknown_labels.get(key, "(?!)"), value)
        if key in pool.all_labels or not is_foreseen:
            real[f"labels.{key}"] = value
    pairs = {key: (plan.get(key), real.get(key)) for key in plan | real}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def lasting(case):
    return [it for it in case["pods"] if it.get("owner") != "Job" and "foreign" not in it]


@pytest.mark.parametrize("form", ["written", "stored"])
@pytest.mark.parametrize("name", CASES)
def test_the_plan_has_the_fields_of_the_real_pods(name, form):
    case, found = case_of(name), {}
    stored = patched(case["manifest"], {"spec": case.get("stored", {})})
    for pool in map(pool_of, planned(case, stored if form == "stored" else None)):
        pods = [each for each in lasting(case) if has(each["labels"], pool.labels)]
        if len(pods) != pool.count:
            found[f"{pool.name}.count"] = (pool.count, len(pods))
        for pod in pods:
            differences = differences_of(pool, pod, case.get("defaultClass"))
            found |= {f"{pool.name}.{key}": pair for key, pair in differences.items()}
    declared = case.get("differences", {})
    undeclared = [
        f"{key}: planned {plan}, real {real}"
        for key, (plan, real) in found.items()
        if not any(fnmatchcase(key, each) for each in declared)
    ]
    assert not undeclared, "\n".join(undeclared)
    assert all(declared.values()), "Each difference needs its reason."
    if form == "written":
        assert [it for it in declared if not any(fnmatchcase(key, it) for key in found)] == []


@pytest.mark.parametrize("name", CASES)
def test_the_selectors_find_exactly_the_databases_pods(name):
    case = case_of(name)
    assert case["operator"]
    assert case["ran"]
    plan = planned(case)
    for pod in case["pods"]:
        pools = [it.name for it in plan if has(pod["labels"], labels_of(it.pod))]
        jobs = [it.name for it in plan if has(pod["labels"], it.job_labels)]
        if "foreign" in pod:
            assert not pools + jobs, pod["name"]
        elif pod.get("owner") == "Job":
            assert jobs, pod["name"]
        else:
            assert len(pools) == 1, (pod["name"], pools)


@pytest.mark.parametrize("name", CASES)
def test_the_profile_knows_the_real_claims_and_counts_no_object_too_many(name):
    case = case_of(name)
    manifest, profile = case["manifest"], profile_of(case["manifest"])
    claims = [claim for pod in lasting(case) for claim in pod.get("claims", [])]
    own = OwnClaims(profile.claims(manifest) if profile.claims else [])
    assert [it["name"] for it in claims if not own.includes({"metadata": it})] == []
    real = case.get("objects", {})
    assert {key: it for key, it in profile.objects(manifest).items() if it > real.get(key, 0)} == {}


class Moment(World):
    """One state of the namespace. Unlike its base it applies selectors, and finds any kind."""

    def __call__(self, wanted):
        if isinstance(wanted, FindKind):
            return Resource(wanted.api_version, wanted.kind, f"{wanted.kind.lower()}s")
        if isinstance(wanted, Get):
            sought = (wanted.ref.resource.kind, wanted.ref.name)
            return next((it for it in self.objects if (it["kind"], name_of(it)) == sought), None)
        return super().__call__(wanted)

    def shows(self, watch, obj):
        is_selected = isinstance(watch.source, Query) and obj["kind"] == "Pod"
        terms = (watch.source.labels or "").split(",") if is_selected else []
        marks = {key: it or None for key, _, it in (each.partition("=") for each in terms if each)}
        return super().shows(watch, obj) and (not marks or has(labels_of(obj), marks))


def stored_as(manifest, state, version):
    status = dict(state.get("status", {}))
    if isinstance(conditions := status.get("conditions"), dict):
        status["conditions"] = [{"type": key, **each} for key, each in conditions.items()]
    metadata = {
        "name": name_of(manifest),
        "namespace": "shop",
        "uid": f"{manifest['kind']}/{name_of(manifest)}",
        "resourceVersion": str(version),
        "creationTimestamp": stamp(),
        **{key: state[key] for key in ("generation", "labels", "annotations") if key in state},
        **({"deletionTimestamp": stamp()} if state.get("deleting") else {}),
    }
    body = {**manifest, "metadata": metadata, "spec": state.get("spec", manifest.get("spec"))}
    return body | ({"status": status} if status else {})


def pod_as(name, seen, created):
    state = seen["state"]
    phases = {"Ready": "Running", "Terminating": "Running", "Unschedulable": "Pending"}
    conditions = [{"type": "Ready", "status": str(state == "Ready")}]
    if state == "Unschedulable":
        conditions = [{"type": "PodScheduled", "status": "False", "reason": state, "message": ""}]
    status = {"phase": phases.get(state, state), "conditions": conditions}
    if reason := seen.get("waiting"):
        status["containerStatuses"] = [{"name": "main", "state": {"waiting": {"reason": reason}}}]
    metadata = {
        "name": name,
        "namespace": "shop",
        "uid": digest_of([name, seen["life"]]),
        "creationTimestamp": stamp(created),
        **{key: seen[key] for key in ("labels", "annotations") if key in seen},
        **({"deletionTimestamp": stamp(created)} if state == "Terminating" else {}),
    }
    spec = {"containers": [{"name": "main", "image": "db"}]}
    spec |= {} if state == "Unschedulable" else {"nodeName": "node"}
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


class Replay:
    """A gate that has created the database, and whose template has each edit as it is made."""

    def __init__(self, case):
        self.manifest, self.companions = case["manifest"], case.get("companions", [])
        self.status, self.births, self.version = None, {}, 0

    def enter(self, state):
        self.version += 1
        template = {**self.manifest, "spec": state["database"]["spec"]}
        spec = {"database": {"template": template, "companions": self.companions}}
        self.gate = gate_of({"spec": spec})
        obj = stored_as(self.manifest, state["database"], self.version)
        self.objects = [obj, *(stored_as(each, {}, 1) for each in self.companions)]
        for name, seen in state["pods"].items():
            if seen["state"] != "Gone":
                born = self.births.setdefault((name, seen["life"]), state["at"])
                self.objects.append(pod_as(name, seen, born))
        if self.status is None:
            fields = self.gate.database.record.model_dump() | {"uid": obj["metadata"]["uid"]}
            self.status = GateStatus(database=DatabaseRecord(**fields))

    def verdict(self, at):
        scope = Scope(Snapshot(self.gate, self.status, Moment(self.objects, (), {})), NOW + at)
        try:
            database.observe(scope)
        except Failed:
            return scope.record.health.value, ""
        self.status, record = scope.status, scope.record
        is_stopped = scope.live.reading.stopped and record.health is Health.PROGRESSING
        return "Stopped" if is_stopped else record.health.value, record.message


@pytest.mark.parametrize("name", HISTORIES)
def test_each_state_is_judged_truly(name):
    """When it begins, and again when it ends, since time alone may change a verdict."""
    states, replay = list(whole_states(case_of(name))), Replay(case_of(name))
    ends = [*(each["at"] for each in states[1:]), states[-1]["at"] + SETTLING]
    wrong, ready_since = [], None
    for state, end in zip(states, ends, strict=True):
        truth = state["truth"]
        assert truth in VERDICTS, f"The state at {state['at']} s needs its truth."
        if truth != "ready":
            ready_since = None
        elif ready_since is None:
            ready_since = state["at"]
        replay.enter(state)
        mistakes = {}
        for at in (state["at"], end):
            verdict, message = replay.verdict(at)
            settles = truth == "ready" and at < ready_since + SETTLING and verdict == "Updating"
            if verdict not in VERDICTS[truth] and not settles:
                mistakes[verdict] = message
        declared = state.get("judged", {})
        if mistakes.keys() != declared.keys() or not all(declared.values()):
            wrong.append(f"At {state['at']} s it is {truth}, and misjudged as {mistakes}.")
    assert not wrong, "\n".join(wrong)
