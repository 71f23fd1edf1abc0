import pytest

from seatrial.gate.judging.health import evaluator_for, read_health
from seatrial.gate.templates import Template
from seatrial.runtime.errors import Blocked
from tests.support.gates import manifest


def stored(api_version, kind, status, **spec):
    obj = manifest(api_version, kind, "db", spec=spec, **({"status": status} if status else {}))
    obj["metadata"]["generation"] = 2
    return obj


def stateful(ready=3, updated=3, observed=2, replicas=3, **strategy):
    status = {"readyReplicas": ready, "updatedReplicas": updated, "observedGeneration": observed}
    return stored("apps/v1", "StatefulSet", status, replicas=replicas, updateStrategy=strategy)


def widget(status=None, **spec):
    return stored("example.com/v1", "Widget", status, **spec)


def having(condition, status="True", **fields):
    return {"conditions": [{"type": condition, "status": status, **fields}]}


async def reading(obj, *, statusless=False, **expressions):
    body = {key: value for key, value in obj.items() if key != "status"}
    template = Template("spec.database", body, **expressions)
    return read_health(template, obj, await evaluator_for(template, obj), statusless=statusless)


def pod(phase, policy, condition="Ready", **metadata):
    obj = stored("v1", "Pod", {"phase": phase, **having(condition)}, restartPolicy=policy)
    obj["metadata"] |= metadata
    return obj


@pytest.mark.parametrize(
    ("obj", "health"),
    [
        (stateful(), "Ready"),
        (stateful(ready=2), "Progressing"),
        (stateful(observed=1), "Progressing"),
        (stateful(updated=1), "Progressing"),
        (stateful(updated=1, rollingUpdate={"partition": 2}), "Ready"),
        (stateful(updated=0, type="OnDelete"), "Ready"),
        (stateful(ready=0, updated=0, replicas=0), "Progressing"),
        (stored("apps/v1", "StatefulSet", None, replicas=1), "Progressing"),
        (stored("batch/v1", "Job", having("Complete")), "Ready"),
        (stored("batch/v1", "Job", having("Failed", reason="DeadlineExceeded")), "Failed"),
        (stored("batch/v1", "Job", {"failed": 2, "active": 1}), "Progressing"),
        (stored("v1", "Service", None), "Ready"),
        (pod("Running", "Always"), "Ready"),
        (pod("Running", "Never"), "Progressing"),
        (pod("Succeeded", "Never"), "Ready"),
        (pod("Failed", "Never"), "Failed"),
        (pod("Succeeded", "Never", "DisruptionTarget"), "Failed"),
        (pod("Succeeded", "Never", deletionGracePeriodSeconds=30), "Failed"),
        (pod("Succeeded", "Never", deletionGracePeriodSeconds=0), "Ready"),
        (widget(), "Progressing"),
        (widget(having("Ready")), "Ready"),
        (widget(having("Ready", "False")), "Progressing"),
        (widget(having("Ready", observedGeneration=1)), "Progressing"),
        (widget({"conditions": {"Ready": True}}), "Progressing"),
    ],
)
async def test_what_an_object_says_of_itself(obj, health):
    assert (await reading(obj)).health == health


async def test_a_kind_that_has_no_status_is_ready_once_it_exists():
    assert (await reading(widget(), statusless=True)).health == "Ready"


UP = "status.phase == 'Up'"


@pytest.mark.parametrize(
    ("obj", "expressions", "health"),
    [
        (widget({"phase": "Up"}), {"ready_when": UP}, "Ready"),
        (widget({"phase": "Down", **having("Ready")}), {"ready_when": UP}, "Progressing"),
        (widget(), {"ready_when": UP}, "Progressing"),
        (widget({"phase": "Up"}), {"ready_when": "status.phase"}, "Progressing"),
        (widget({"phase": "Up", "observedGeneration": 1}), {"ready_when": UP}, "Progressing"),
        (widget({"phase": "Up"}), {"ready_when": UP, "failed_when": "true"}, "Failed"),
        (widget({"phase": "Up"}), {"ready_when": UP, "failed_when": "status.bad"}, "Ready"),
        (widget({"n": 2}, n=2), {"ready_when": "status.?n.orValue(0) == spec.n"}, "Ready"),
        (stored("batch/v1", "Job", having("Failed")), {"ready_when": UP}, "Failed"),
    ],
)
async def test_expressions(obj, expressions, health):
    assert (await reading(obj, **expressions)).health == health


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("status.phase ==", "Syntax error"),
        ("1 + 1", "true or false"),
        ("spec.l.all(a, spec.l.all(b, spec.l.all(c, true)))", "budget"),
        ("['text']" + ".map(a, a + a + a + a)" * 15 + ".exists(a, a.contains('y'))", "memory"),
    ],
    ids=["syntax", "type", "iterations", "memory"],
)
async def test_a_bad_or_runaway_expression_blocks_its_gate(expression, complaint):
    with pytest.raises(Blocked, match=complaint) as raised:
        await reading(widget(l=list(range(100))), ready_when=expression)

    assert raised.value.finding.subject == "spec.database.readyWhen"


async def test_neither_a_controller_nor_an_expression_gives_a_value_away():
    obj = widget(having("Ready", "False", message="bad login hunter2"), password="hunter2")

    assert (await reading(obj)).message == "it is not Ready: bad login …"
    assert "hunter2" not in (await reading(obj, ready_when="spec[spec.password]")).message
