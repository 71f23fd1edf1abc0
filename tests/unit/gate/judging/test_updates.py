from datetime import timedelta

import pytest

from seatrial.gate.judging.health import evaluator_for, read_health
from seatrial.gate.judging.updates import note_health, with_edit
from seatrial.gate.templates import Template
from seatrial.model.gate import DatabaseRecord
from seatrial.model.status import now
from tests.support.gates import manifest


def stateful(ready=3, *, replicas=3, observed=2, revision="a"):
    status = {"readyReplicas": ready, "updatedReplicas": ready, "observedGeneration": observed}
    status |= {"currentRevision": "a", "updateRevision": revision}
    obj = manifest("apps/v1", "StatefulSet", "db", spec={"replicas": replicas}, status=status)
    obj["metadata"]["generation"] = 2
    return obj


def widget(ready, size):
    status = {"conditions": [{"type": "Ready", "status": str(ready)}]}
    return manifest("example.com/v1", "Widget", "db", spec={"size": size}, status=status)


@pytest.mark.parametrize(
    ("states", "health"),
    [
        ([stateful(), stateful(observed=1)], "Updating"),
        ([stateful(), stateful(2, revision="b")], "Updating"),
        ([stateful(), stateful(replicas=5)], "Updating"),
        ([widget(True, 1), widget(False, 2)], "Updating"),
        ([widget(True, 1), widget(True, 2), widget(False, 2)], "Updating"),
        ([widget(True, 1), *[widget(True, 2)] * 2, widget(False, 2)], "Progressing"),
        ([widget(True, 1), widget(False, 1)], "Progressing"),
        ([stateful(), stateful(2)], "Progressing"),
        ([stateful(), stateful(0, revision="b")], "Progressing"),
        ([stateful(), stateful(0, replicas=0)], "Progressing"),
        ([stateful(), stateful(2), stateful(2, observed=1)], "Progressing"),
        ([stateful(observed=1)], "Progressing"),
        ([stateful(), *[stateful(2, revision="b")] * 3], "Progressing"),
        ([stateful(), stateful(observed=1), stateful(), stateful(observed=1)], "Updating"),
    ],
)
async def test_an_update_excuses_a_ready_database_until_its_timeout(states, health):
    """The states are a minute apart, and the timeout is 90 s."""
    template, start = Template("spec.database", states[0]), now()
    record = DatabaseRecord(**dict(template.record))

    for minutes, obj in enumerate(states):
        reading = read_health(template, obj, await evaluator_for(template, obj))
        at = start + timedelta(minutes=minutes)
        note_health(record, [obj], with_edit(record, [obj], reading, [], at), 90, at)

    assert record.health == health
