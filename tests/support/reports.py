"""Resources to report on: four real ones from the lab, and made-up ones for the extremes."""

import copy
import json
import re
from pathlib import Path

from seatrial.model.kinds import KINDS
from seatrial.model.stats import TIMED_OUT, distribution
from seatrial.model.status import Finding
from seatrial.report.comparison import Entry, compared
from seatrial.report.saved import read

SAVED = Path(__file__).parents[1] / "unit/report/saved/format-1.json"
"""The examples, as the first release saved them. Never write this file again."""

MARKUP = "</style></title></svg><script>document.title='run'</script><img src=x>\"'&amp;]]>{{7*7}}"

_KINDS = {kind.name: kind for kind in KINDS}
_SAMPLES = {_KINDS[it["kind"]].short_name: it for it in json.loads(SAVED.read_text())["items"]}


def sample(short_name, **status):
    obj = copy.deepcopy(_SAMPLES[short_name])
    del obj["report"]
    obj["status"].update(status)
    return obj


def samples():
    return [sample(each) for each in _SAMPLES]


def with_digests_hidden(value):
    """Hide digests. They are found by their form, independently of the report's list of fields."""
    return json.loads(re.sub(r'"[0-9a-f]{16}"', '"(hidden)"', json.dumps(value)))


def report_of(obj, read_at=None):
    return read(_KINDS[obj["kind"]], obj, read_at)


def entries(*objects, baseline=None):
    reports = [report_of(each) for each in objects]
    if baseline is None:
        return [Entry(each) for each in reports]
    return compared(reports, [report_of(each) for each in baseline])


def in_phase(obj, phase, **conditions):
    like = obj["status"]["conditions"][0]
    obj["status"]["phase"] = phase
    obj["status"]["conditions"] = [
        {**like, "type": name, "status": str(truth)} for name, truth in conditions.items()
    ]
    return obj


def failed(obj, *findings):
    obj["status"]["findings"] = list(findings)
    return in_phase(obj, "Failed", Ready=False, Stalled=True, Finished=True)


def finding(code, subject="Node/a", severity="Error", message="It broke.", remedy="Mend it."):
    return Finding(
        code=code, subject=subject, severity=severity, message=message, remedy=remedy
    ).to_json()


def timed(*samples_ms):
    return distribution(samples_ms).to_json()


def with_markup(obj):
    """Put markup into every field of the status that may hold arbitrary text."""
    fixed = {"apiVersion", "type", "status", "severity", "verdict", "state", "stage", "health"}
    fixed |= {"phase", "cores", "sharedPool", "lastTransitionTime"}

    def spoilt(value, key):
        if isinstance(value, dict):
            return {name: spoilt(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [spoilt(each, key) for each in value]
        is_free = isinstance(value, str) and key not in fixed and not key.endswith(("At", "Cpus"))
        return f"{value}{MARKUP}\x1b\x00\ufffe" if is_free else value

    obj = {**spoilt(obj, ""), "kind": obj["kind"]}
    obj["spec"][MARKUP] = MARKUP
    return obj


def largest():
    """Resources whose lists are as long as a status allows, with many timed-out samples."""
    findings = [
        finding(f"Code{n}", f"Node/{'n' * 240}{n}", message="word " * 200, remedy=f"Do {n % 9}.")
        for n in range(40)
    ]
    made = (_long_probe(), _long_gate(), _long_test(), _long_audit())
    return [failed(each, *findings) for each in made]


def _long_probe():
    obj = sample("alp")
    results = obj["status"]["results"]
    starts = [{**results["iterations"][n % 10], "number": 97 * n + 1} for n in range(100)]
    for start in starts[7::20]:
        start.update(podReadyMs=None, stuckIn="attach", phasesMs={"schedule": 9, "detachWait": 400})
    results.update(iterations=starts, omittedIterations=9900)
    results["podReady"] = timed(*(each["podReadyMs"] or TIMED_OUT for each in starts[:10]))
    results["nodes"] = [{**results["nodes"][0], "name": f"{'n' * 250}{n}"} for n in range(50)]
    return obj


def _long_gate():
    obj = sample("gdc")
    status = obj["status"]

    def step(n):
        started, finished = (f"2026-12-25T{19 + m // 60}:{m % 60:02}:00Z" for m in (n, n + 1))
        stage = ("provision", "bootstrap", "teardown")[n // 32]
        times = {"startedAt": started, "finishedAt": finished}
        return {**status["steps"][0], "name": f"{'w' * 60}{n}", "stage": stage, **times}

    status["steps"] = [step(n) for n in range(96)]
    status["steps"][-1].update(state="Failed", finishedAt=None, failure=finding("StepFailed"))
    return obj


def _long_test():
    obj = sample("ist")
    results = obj["status"]["results"]

    def step(n):
        changes = [n * n * 250, n * n * 300, TIMED_OUT if n > 18 else n * n * 400]
        cost = None if n == 9 else {"peakMemoryBytes": n * 300 * 2**20}
        made = {"routes": 5000 * n, "propagation": timed(*changes), "controller": cost}
        return {**results["steps"][0], **made}

    results["steps"] = [step(n) for n in range(1, 21)]
    return obj


def _long_audit():
    obj = sample("cpa")
    results = obj["status"]["results"]
    topology = [
        {
            "socket": numa // 2,
            "numaNode": numa,
            "cores": " ".join(f"{n},{n + 256}" for n in range(64 * numa, 64 * numa + 64)),
        }
        for numa in range(4)
    ]

    def workload(n):
        own = f"{8 * n}-{8 * n + 7},{8 * n + 256}-{8 * n + 263}"
        named = {"namespace": "shop", "pod": f"db-{n}", "container": "main", "verdict": "Passed"}
        return {**named, "exclusiveCpus": own, "kubeletCpus": own, "kernelCpus": own}

    workloads = [workload(n) for n in range(1, 13)]
    workloads[0].update(verdict="Failed", codes=["NotPinned"], kernelCpus="0-31")
    node = {**results["nodes"][0], "topology": topology, "probes": [], "workloads": workloads}
    node.update(reservedCpus="0-1,256-257", sharedPool="0-7,104-263,360-511")
    results.update(nodes=[{**node, "name": f"node-{n}"} for n in range(45)], omittedNodes=955)
    return obj
