"""What real operators have shown, against a made-up one in the model world."""

from copy import deepcopy
from unittest.mock import patch

import pytest

from seatrial.gate.profiles.placement import PREFERRED
from seatrial.gate.reconcile import database as stages
from seatrial.kube.objects import name_of
from seatrial.model.base import RERUN_ANNOTATION
from tests.support.gate_world import DONE, config_step, job_step
from tests.support.gate_world_vendor import READY, store, vendor_world

JOB = {"app": "db", "job-name": "initdb"}


def started(world, template=None, **spec):
    world.add_gate(template or store(), **spec)
    world.run_until(world.ready)


def edit(world, **spec):
    """Returns once the gate has seen it."""
    world.edit("db", {"database": {"template": {"spec": spec}}})
    world.run_until(
        lambda: (
            world.status("db")["observedGeneration"] == world.gate("db")["metadata"]["generation"]
        )
    )


def images(world):
    return [each["spec"]["containers"][0]["image"] for each in world.vendor.pods()]


def says(world, words):
    world.run_until(lambda: words in world.status("db").get("summary", ""), 60)
    return world.status("db")


@pytest.mark.parametrize("killed", [False, True])
def test_an_edit_is_done_only_when_the_pods_show_it(killed):
    with vendor_world(8) as world:
        started(world)
        world.vendor.is_down = True

        edit(world, image="v2")
        world.run(120)
        assert says(world, "has yet to replace the pod db-0")["phase"] == "Updating"
        world.vendor.is_down = False
        if killed:
            world.kill()
            world.run(60)
            world.start()

        world.run_until(world.ready)
        assert images(world) == ["v2", "v2"]


def test_an_edit_whose_pod_cannot_start_is_never_ready():
    with vendor_world(8) as world:
        started(world, database={"timeout": "2m"})
        edit(world, image="missing")
        before = len(world.statuses["db"])

        world.run(130)

        assert {each["phase"] for each in world.statuses["db"][before:]} == {"Updating", "Degraded"}
        assert "ImageUnavailable" in world.codes("db")


@pytest.mark.parametrize("change", [{"image": "v2"}, {"setting": "on"}], ids=["pods", "no pods"])
def test_an_outage_after_an_edit_is_no_update(change):
    with vendor_world(8) as world:
        started(world)
        edit(world, **change)
        world.run(1)
        assert world.phases() == {"db": "Updating"}
        assert world.run_until(world.ready) < 30
        world.vendor.is_down = True

        world.store.delete(world.vendor.pods()[0])

        world.run(1)
        assert world.phases() == {"db": "Degraded"}


@pytest.mark.parametrize("last", ["v1", "v3"])
def test_a_second_edit_in_mid_rollout_is_done_only_when_the_pods_show_that(last):
    with vendor_world(8) as world:
        started(world)
        world.vendor.period = 15
        edit(world, image="v2")
        world.run_until(lambda: images(world) == ["v1", "v2"])

        edit(world, image=last)

        world.run_until(world.ready)
        assert images(world) == [last, last]


def test_a_rerun_accepts_a_pod_that_the_operator_keeps():
    with vendor_world(8) as world:
        started(world, database={"timeout": "1m"})
        world.vendor.is_down = True
        edit(world, image="v2")
        world.run(70)
        assert "seatrial rerun -n db gdc/db" in world.status("db")["findings"][0]["remedy"]

        world.store.patch(world.gate("db"), {"metadata": {"annotations": {RERUN_ANNOTATION: "1"}}})

        assert world.run_until(world.ready) < 12


def test_a_bad_edit_can_be_taken_back_in_the_capacity_of_its_spare_pod():
    with vendor_world(4, 4, 4) as world:
        started(world, store(apart=True, spare=1))
        edit(world, image="missing")
        says(world, "cannot pull the image")

        edit(world, image="v1")

        world.run_until(lambda: world.store.all("stores")[0]["spec"]["image"] == "v1", 5)


def test_an_edit_of_a_finished_step_does_not_wait_for_a_running_one():
    with vendor_world(8) as world:
        steps = [config_step("settings"), config_step("seed", readyWhen=DONE)]
        world.add_gate(store(), bootstrap=deepcopy(steps))
        says(world, 'Step "seed": waiting')
        steps[0]["resource"]["data"] = {"key": "needed"}

        world.edit("db", {"bootstrap": steps})

        world.run_until(lambda: world.store.get("configmaps", "db", "settings")["data"], 2)


@pytest.mark.parametrize(("once", "data"), [(None, {"a": "b"}), (True, {})])
def test_a_step_may_say_that_it_runs_only_once(once, data):
    with vendor_world(8) as world:
        step = config_step("load", runsOnce=once)
        started(world, bootstrap=[deepcopy(step)])
        step["resource"]["data"] = {"a": "b"}

        world.edit("db", {"bootstrap": [step]})

        world.run(5)
        assert (world.ready(), world.store.get("configmaps", "db", "load")["data"]) == (
            ["db"],
            data,
        )
        assert ("StepChanged" in world.codes("db")) is bool(once)


def test_an_edit_that_is_taken_back_needs_no_new_pods():
    with vendor_world(8) as world:
        started(world)
        world.vendor.is_down = True
        edit(world, image="v2")
        world.run(1)

        edit(world, image="v1")

        assert world.run_until(world.ready) < 12


def test_an_edit_waits_for_capacity_for_the_spare_pod():
    with vendor_world(4, 4) as world:
        started(world, store(apart=True, spare=1))

        edit(world, image="v2")
        world.run(30)
        assert world.phases() == {"db": "WaitingForNodes"}
        assert world.store.all("stores")[0]["spec"]["image"] == "v1"
        world.add_nodes(4)

        world.run_until(world.ready)
        assert (images(world), world.unschedulable()) == (["v2", "v2"], [])
        world.run(130)
        assert world.pods() == []


def test_undoing_a_scale_down_that_has_not_happened_needs_no_capacity():
    with vendor_world(4, 4) as world:
        started(world, store(apart=True))
        edit(world, size=1)
        world.run(1)

        edit(world, size=2)

        assert world.run_until(world.ready) < 12


def test_an_edit_that_replaces_no_pod_needs_no_spare():
    with vendor_world(4, 4) as world:
        started(world, store(apart=True, spare=1))
        edit(world, setting="on")

        assert world.run_until(world.ready) < 12


@pytest.mark.parametrize("database", [{}, {"readyWhen": "true"}], ids=["profile", "readyWhen"])
def test_a_database_that_was_stopped_says_so(database):
    with vendor_world(8) as world:
        started(world, database=database)

        world.store.patch(world.store.all("stores")[0], {"spec": {"hibernate": True}})

        status = says(world, "Store/db was stopped on purpose: it is hibernated.")
        assert (status["phase"], status["database"]["stopped"]) == ("Degraded", True)


@pytest.mark.parametrize("switch", ["hibernate", "paused"])
def test_starting_it_again_is_an_update(switch):
    with vendor_world(8) as world:
        started(world)
        edit(world, **{switch: True})
        world.run_until(lambda: world.phases() == {"db": "Degraded"})
        world.vendor.is_down = True
        world.store.delete(world.vendor.pods()[0])

        edit(world, **{switch: False})

        world.run(30)
        assert world.phases() == {"db": "Updating"}


def test_a_last_backup_that_fails_says_that_the_database_was_stopped():
    with vendor_world(8) as world:
        started(world, deletionPolicy="Delete", beforeDelete=[job_step("backup", "false")])
        edit(world, hibernate=True)
        says(world, "stopped on purpose")

        world.delete("db")

        assert "stopped on purpose" in says(world, 'Step "backup" failed')["summary"]


def test_a_bug_does_not_leave_the_gate_ready():
    with vendor_world(8) as world:
        started(world)

        world.store.patch(world.store.all("stores")[0], {"spec": {"size": 3}})
        with patch.object(stages, "with_pods", None), pytest.raises(AssertionError):
            world.run(1)

        assert (world.phases(), world.codes("db")) == ({"db": "Degraded"}, {"InternalError"})


def test_a_paused_operator_is_no_update_although_its_status_is_old():
    with vendor_world(8) as world:
        started(world)
        paused = {"spec": {"paused": True}, "status": {"observedGeneration": 1}}

        world.store.patch(world.store.all("stores")[0], paused)

        assert says(world, "it is paused")["phase"] == "Degraded"


def ended(code):
    return {
        "phase": "Failed",
        "containerStatuses": [{"name": "server", "state": {"terminated": {"exitCode": code}}}],
    }


@pytest.mark.parametrize(
    ("status", "cpu", "words"),
    [
        (ended(3), 1, "The pod db-0 exited with code 3. Run `kubectl logs -n db db-0"),
        (
            {
                "containerStatuses": [
                    {"name": "server", "state": {"waiting": {"reason": "ErrImagePull"}}}
                ]
            },
            1,
            "cannot pull the image v1",
        ),
        ({}, 99, "The pod cannot be scheduled"),
    ],
    ids=["a bad parameter", "a bad image", "lost room"],
)
def test_the_pod_of_an_operators_job_explains_a_stuck_start(status, cpu, words):
    with vendor_world(8) as world:
        world.vendor.is_down = True
        world.add_gate(store())
        world.run_until(lambda: world.store.all("stores"))
        (obj,) = world.store.all("stores")

        world.vendor.add_pod(obj | {"spec": store(cpu=cpu)["spec"]}, JOB, **status)

        world.run(3)
        assert words in str(world.status("db"))


@pytest.mark.parametrize(
    ("ends", "phase"),
    [(["BackoffLimitExceeded"], "Failed"), (["BackoffLimitExceeded", "Completed"], "Ready")],
)
def test_a_restore_whose_job_has_failed_and_gone_is_no_success(ends, phase):
    with vendor_world(8) as world:
        world.add_gate(store(restore=True), bootstrap=[config_step("address")])
        for reason in ends:
            world.run(1)
            event = {"kind": "Event", "metadata": {"name": reason, "namespace": "db"}}
            about = {"involvedObject": {"kind": "Job", "name": "restore"}}
            world.store.create(
                event | about | {"reason": reason, "lastTimestamp": world.store.stamp()}
            )

        world.run(60)

        assert (world.phases(), bool(world.store.all("configmaps"))) == (
            {"db": phase},
            phase == "Ready",
        )


def test_an_edit_may_scale_it_to_zero_and_its_last_pod_still_holds_up_the_teardown():
    with vendor_world(8) as world:
        started(world, deletionPolicy="Delete", teardown=[config_step("nodes")])
        edit(world, size=0)
        says(world, "stopped on purpose: it is scaled to zero")
        owner = {"kind": "StatefulSet", "name": "db", "uid": "gone"}
        going = {
            "ownerReferences": [owner],
            "deletionTimestamp": world.store.stamp(),
            "finalizers": ["a/b"],
        }
        world.store.patch(world.vendor.pods()[0], {"metadata": going})

        world.delete("db")

        says(world, "Pod/db-0 is held by the finalizer a/b")
        assert world.store.all("configmaps") == []


def test_holders_draw_the_pod_of_an_operators_job():
    with vendor_world(8) as world:
        world.vendor.is_down = True
        world.add_gate(store())
        world.run_until(lambda: world.store.all("stores"))

        terms = world.pods("holder")[0]["spec"]["affinity"]["podAffinity"][PREFERRED]

        assert terms[1]["podAffinityTerm"]["labelSelector"] == {
            "matchLabels": {"app": "db"},
            "matchExpressions": [{"key": "job-name", "operator": "Exists"}],
        }


def test_no_step_runs_before_the_operators_first_user_is_ready():
    with vendor_world(8) as world:
        world.add_gate(store(users=["app"]), bootstrap=[config_step("address")])
        says(world, "its operator has yet to create User/app")
        user = store("app", "User")
        user["metadata"]["namespace"] = "db"
        user = world.store.create(user)
        says(world, "its User/app is not ready")
        assert world.store.all("configmaps") == []

        world.store.patch(user, {"status": READY})

        assert world.run_until(world.ready) < 2


def test_a_step_that_makes_pods_is_done_only_when_they_are_ready():
    with vendor_world(8) as world:
        pooler = {"name": "pool", "resource": store("pool", "Pooler", size=1, image="missing")}
        world.add_gate(store(), bootstrap=[pooler])

        assert says(world, "cannot pull the image missing")["phase"] == "Bootstrapping"

        world.edit("db", {"bootstrap": [pooler | {"resource": store("pool", "Pooler", size=1)}]})
        world.run(1)
        world.store.delete(world.vendor.pods("pool")[0])
        world.run_until(world.ready)
        assert world.store.created["Pooler", "db", "pool"] == 1


@pytest.mark.parametrize("name", ["services", "count/services"])
def test_a_quota_on_the_operators_other_objects_is_checked(name):
    with vendor_world(8) as world:
        quota = world.add_quota("db", {name: "3"})
        service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "outside"}}
        world.add_gate(store(), database={"companions": [service]})

        says(world, f"has 3 of {name} left, and the database needs 4")
        assert world.store.all("stores") == []
        world.store.patch(quota, {"spec": {"hard": {name: "4"}}})
        world.run_until(world.ready)


def test_two_gates_do_not_each_take_a_part_of_such_a_quota():
    with vendor_world(8) as world:
        world.vendor.is_down = True
        world.add_quota("team", {"services": "4"})
        for name in ("a", "b"):
            world.add_gate(store(name), "team")

        world.run(20)

        assert len(world.store.all("stores")) == 1


def test_a_deletion_names_a_pod_that_its_operator_has_left_behind():
    with vendor_world(8) as world:
        started(world, deletionPolicy="Delete", teardown=[config_step("nodes")])
        pod = world.vendor.pods()[0]
        world.store.patch(pod, {"metadata": {"ownerReferences": None}})
        world.delete("db")

        says(world, f"Pod/{name_of(pod)} is not being deleted")
        assert world.store.all("configmaps") == []
        world.store.delete(pod)

        world.run_until(lambda: not world.phases())
        assert len(world.store.all("configmaps")) == 1


def test_a_rename_that_raced_the_creation_leaves_no_second_database():
    with vendor_world(8) as world:

        def rename_and_die(method, plural, _, land):
            reply = land()
            if (method, plural) == ("POST", "stores"):
                world.kill()
                world.edit("db", {"database": {"template": {"metadata": {"name": "other"}}}})
                world.loop.call_later(1, world.start)
            return reply

        world.network.around_write = rename_and_die
        world.add_gate(store())
        world.run(30)

        assert "DatabaseRenamed" in world.codes("db")
        assert list(map(name_of, world.store.all("stores"))) == ["db"]
        world.edit("db", {"database": {"template": {"metadata": {"name": "db"}}}})
        world.run_until(world.ready)
