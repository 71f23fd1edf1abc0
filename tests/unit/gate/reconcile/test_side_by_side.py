"""Gates that share a cluster's nodes, in the model world."""

import random

import pytest

from seatrial.kube.objects import label_of, name_of, uid_of
from seatrial.model.base import ROLE_LABEL
from tests.support.gate_world import database, model_world
from tests.support.gate_world_scheduler import Autoscaler, cpu_of, node_of

together_or_apart = pytest.mark.parametrize("apart", [0, 2], ids=["together", "apart"])


def arrive(world, templates, apart=0, **spec):
    for each in templates:
        world.add_gate(each, **spec)
        world.run(apart)


def assert_no_harm(world):
    """Every gate is either Ready or still closed, and none has kept room that it does not need."""
    assert world.unschedulable() == []
    assert set(world.phases().values()) <= {"Ready", "WaitingForNodes"}
    assert sorted(map(name_of, world.store.all("statefulsets"))) == world.ready()
    assert world.pods("reservation", "holder") == []


def squatter(world, cpu, **fields):
    pod = database("squatter", cpu=cpu, **fields)["spec"]["template"]["spec"]
    metadata = {"name": f"squatter-{world.store.version}", "namespace": "default"}
    return world.store.create({"kind": "Pod", "metadata": metadata, "spec": pod})


@together_or_apart
@pytest.mark.parametrize(
    ("nodes", "shape"),
    [([3] * 3, {}), ([1] * 9, {}), ([3] * 3, {"spread": True})],
    ids=["packed", "one pod to a node", "anti-affinity"],
)
def test_with_capacity_for_three_of_six_gates_three_open(nodes, shape, apart):
    with model_world(*nodes) as world:
        arrive(world, [database(f"db{n}", **shape) for n in range(6)], apart)
        world.run(60)

        assert len(world.ready()) == 3
        assert_no_harm(world)


@together_or_apart
def test_gates_of_unlike_sizes_open_on_no_capacity_of_each_other(apart):
    with model_world(4, 4, 4) as world:
        shapes = {"big": (2, 3), "small": (3, 1), "medium": (2, 2), "single": (1, 3)}
        arrive(world, [database(name, *shape) for name, shape in shapes.items()], apart)
        world.run(60)

        assert len(world.ready()) >= 2
        assert_no_harm(world)


@pytest.mark.parametrize("seed", range(4))
def test_random_mixes_leave_no_pod_unschedulable_and_no_fitting_gate_closed(seed):
    dice = random.Random(seed)
    nodes = [dice.choice([2, 4, 6]) for _ in range(dice.randint(2, 4))]
    shapes = {f"db{n}": (dice.randint(1, 3), dice.randint(1, 3)) for n in range(5)}
    with model_world(*nodes, seed=seed) as world:
        world.network.lag = dice.choice([0.004, 0.1])
        for name, shape in shapes.items():
            world.add_gate(database(name, *shape, gap=dice.choice([1, 5, 15])))
            world.run(dice.choice([0, 0, 0.1, 2]))
        world.run(150)

        assert_no_harm(world)
        free = {f"node-{n}": cpu for n, cpu in enumerate(nodes)}
        for pod in world.store.all("pods"):
            if not label_of(pod, ROLE_LABEL):
                free[node_of(pod)] -= cpu_of(pod) // 1000
        for name in shapes.keys() - world.ready():
            pods, cpu = shapes[name]
            assert sum(room // cpu for room in free.values()) < pods, name


@together_or_apart
def test_with_ample_capacity_many_gates_take_no_longer_than_one(apart):
    def seconds_after_the_last_arrival(count):
        with model_world(16, 16) as world:
            arrive(world, [database(f"db{n}", gap=15) for n in range(count)], apart)
            return world.run_until(lambda: len(world.ready()) == count) + apart

    assert seconds_after_the_last_arrival(6) <= seconds_after_the_last_arrival(1) + 0.5 < 3 * 15 + 2


def test_a_waiting_gate_keeps_its_placeholders_and_rests():
    with model_world(2) as world:
        world.add_gate(database("db"))
        world.run(5)
        before = world.reconciles.total(), world.network.requests, world.store.version
        world.run(1700)

        assert (world.reconciles.total(), world.network.requests, world.store.version) == before
        assert sum(n for (kind, *_), n in world.store.created.items() if kind == "Pod") == 3

        world.add_nodes(1)
        assert world.run_until(world.ready) < 3 * 5 + 2


def test_the_oldest_gate_that_can_be_completed_gets_capacity_that_is_divided():
    with model_world() as world:
        arrive(
            world,
            [database(name, pods=4) for name in ("old", "middle", "young")],
            apart=2,
        )
        divide(world, "young", "middle", "old", "young")
        world.run(60)

        assert world.ready() == ["old"]
        assert_no_harm(world)


def divide(world, *names):
    """Give each of these gates a new node for one placeholder."""
    for name in names:
        pod = next(it for it in world.store.all("pods", name) if not node_of(it))
        world.add_nodes(1)
        node = name_of(world.store.all("nodes")[-1])
        world.store.patch(pod, {"spec": {"nodeName": node}, "status": {"conditions": []}})


@pytest.mark.parametrize(
    "huge",
    [database("huge", pods=9), database("huge", cpu=9), database("huge", pods=5, spread=True)],
    ids=["too many pods", "too big a pod", "too few nodes"],
)
def test_a_gate_that_can_never_fit_starves_nobody(huge):
    with model_world(2, 2) as world:
        arrive(world, [huge, database("small")], apart=2)

        assert world.run_until(world.ready) < 3 * 5 + 5
        assert world.ready() == ["small"]
        assert_no_harm(world)


def test_gates_that_can_never_fit_stop_taking_each_others_capacity():
    with model_world(3, 3) as world:
        arrive(
            world,
            [database("a", pods=3, cpu=2), database("b", pods=3, cpu=2)],
            apart=2,
        )
        world.run(1000)

        assert len(world.scheduler.preempted) <= 2 * 2 * 8
        assert_no_harm(world)


def test_no_gate_gives_way_while_an_autoscaler_has_promised_nodes():
    with model_world(3) as world:
        Autoscaler(world.store, cpu=3, seconds=40)
        arrive(world, [database("big", pods=6), database("small")], apart=2)
        placeholders = set(map(uid_of, world.pods("placeholder")))
        world.run(30)
        assert set(map(uid_of, world.pods("placeholder"))) == placeholders

        world.run_until(lambda: len(world.ready()) == 2)
        assert (len(world.store.all("nodes")), world.scheduler.preempted) == (3, [])


def test_capacity_that_expendable_pods_hold_is_taken():
    with model_world(3) as world:
        squatter(world, 3, priorityClassName="expendable")
        world.run(1)
        world.add_gate(database("db"))

        assert world.run_until(world.ready) < 3 * 5 + 3
        assert_no_harm(world)


def test_time_behind_another_gate_is_not_counted_but_a_true_lack_of_capacity_is():
    with model_world(3) as world:
        world.add_gate(database("first", gap=50))
        world.run(1)
        world.add_gate(database("second", pods=1), capacity={"timeout": "30s"})
        world.run(120)
        assert world.phases()["second"] == "WaitingForNodes"

        world.run(15)
        assert world.codes("second") == {"CapacityTimeout"}
        assert world.pods() == []


def test_where_nominations_count_for_nothing_the_first_database_still_starts():
    with model_world(3) as world:
        world.scheduler.counts_nominations = False
        arrive(world, [database("first"), database("second")], apart=1)

        assert world.run_until(world.ready) < 3 * (5 + 1) + 2
        world.run(30)
        assert world.phases() == {"first": "Ready", "second": "WaitingForNodes"}


def test_a_deleted_gate_leaves_no_pod_and_its_capacity_goes_to_the_next():
    with model_world(3) as world:
        arrive(world, [database("first", gap=50), database("next")], 1, deletionPolicy="Delete")
        world.delete("first")

        assert world.run_until(world.ready) < 3 * 5 + 5
        world.run(1)
        assert (world.phases(), world.pods()) == ({"next": "Ready"}, [])


def test_an_edit_that_adds_pods_waits_for_their_capacity():
    with model_world(2) as world:
        world.add_gate(database("db", pods=2))
        world.run_until(world.ready)
        world.edit("db", {"database": {"template": database("db", pods=4)}})
        world.run(30)
        assert world.phases() == {"db": "WaitingForNodes"}

        world.add_nodes(2)
        world.run(15)
        assert (world.ready(), len(world.store.all("pods"))) == (["db"], 4)
        assert_no_harm(world)


def test_a_gate_that_has_backed_off_tries_again_as_soon_as_there_is_more_capacity():
    with model_world(4) as world:
        neighbour = squatter(world, 1)
        arrive(
            world,
            [database("huge", pods=5), database("small", pods=2, cpu=2)],
            apart=2,
        )
        world.run(600)
        world.store.delete(neighbour)

        assert world.run_until(world.ready, 600) < 2 * 5 + 15
        assert world.ready() == ["small"]


def test_a_database_that_is_stuck_holds_back_only_its_own_capacity_and_only_for_its_patience():
    with model_world(4) as world:
        world.add_gate(database("stuck", gap=9999), capacity={"patience": "60s"})
        world.run(1)
        arrive(world, [database("beside", pods=1), database("behind", pods=2)], apart=1)
        world.run(55)
        assert world.ready() == ["beside"]
        assert world.status("behind")["capacity"]["ahead"] == 1

        world.run(20)
        assert (world.ready(), world.pods("reservation")) == (["behind", "beside"], [])
        assert world.unschedulable() == []


def test_with_no_gate_behind_it_a_slow_database_keeps_its_holders_past_its_patience():
    with model_world(3) as world:
        world.add_gate(database("slow", gap=100), capacity={"patience": "60s"})
        world.run(70)
        assert (len(world.pods("reservation")), len(world.pods("holder"))) == (0, 2)

        world.run_until(world.ready)
        assert world.pods() == []
