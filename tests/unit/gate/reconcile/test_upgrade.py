"""Gates that an earlier operator has left in some phase go on under this one."""

from datetime import datetime
from pathlib import Path

import pytest
import yaml

from seatrial.kube.objects import name_of, uid_of
from tests.support.gate_world import GATES, job_step, model_world
from tests.support.gate_world_api import EPOCH

HERE = Path(__file__).parent
STORED = yaml.load((HERE / "before_reservations.yaml").read_text(), yaml.CSafeLoader)


def upgrade(world, objects):
    """Gives what the new operator has created or deleted a minute later, other than pods."""
    world.kill()
    since = objects[0]["status"]["conditions"][0]["lastTransitionTime"]
    world.run(datetime.fromisoformat(since).timestamp() - EPOCH + 5)
    world.store.create(
        {"kind": "Namespace", "metadata": {"name": objects[0]["metadata"]["namespace"]}}
    )
    world.store.version += 1000  # UIDs follow from it, and must differ from the stored ones.
    for each in sorted(objects, key=lambda it: it["kind"] == "Pod"):
        world.store.create(each)
    writes = []

    def note(method, plural, _, land):
        if method != "PATCH" and plural not in ("pods", "leases"):
            writes.append(f"{method} {plural}")
        return land()

    world.network.around_write = note
    world.start()
    world.run(60)
    return writes


@pytest.mark.parametrize(
    ("stored", "phase", "writes"),
    [
        ("pending", "Ready", ["POST jobs", "POST statefulsets", "POST jobs"]),
        ("provisioning", "Ready", ["POST statefulsets", "POST jobs"]),
        ("waiting", "Ready", ["POST statefulsets", "POST jobs"]),
        ("opening", "Ready", ["POST statefulsets", "POST jobs"]),
        ("creating", "Ready", ["POST jobs"]),
        ("bootstrapping", "Ready", []),
        ("ready", "Ready", []),
        ("growing", "Ready", []),
        ("updating", "Ready", []),
        ("degraded", "Ready", []),
        ("step failed", "Failed", []),
        ("step failed and edited", "Failed", []),
        ("timed out", "Failed", []),
        ("expired", "Expired", []),
    ],
)
def test_a_gate_goes_on_from_where_it_was(stored, phase, writes):
    with model_world(1, 1, 1) as world:
        assert upgrade(world, STORED[stored]) == writes
        assert (world.phases(), world.pods(), world.unschedulable()) == ({"db": phase}, [], [])


def test_a_deletion_goes_on():
    with model_world(1, 1, 1) as world:
        upgrade(world, STORED["deleting"])

        assert [it for each in (GATES, "pods", "jobs") for it in world.store.all(each)] == []


def test_a_new_edit_retries_a_step_that_failed_before_the_upgrade():
    with model_world(2) as world:
        upgrade(world, STORED["step failed"])
        (failed,) = world.store.all("jobs")
        world.edit("db", {"bootstrap": [job_step("restore")]})
        world.run_until(world.ready)

        (job,) = world.store.all("jobs")
        assert (name_of(job), uid_of(job) != uid_of(failed)) == ("restore", True)
