"""Gates that share a namespace's quota, in the model world."""

import pytest

from tests.support.gate_world import database, model_world

ROOM_FOR_SIX = pytest.mark.parametrize(
    "hard", [{"pods": "6"}, {"requests.storage": "6Gi"}], ids=["pods", "storage"]
)


def add(world, name, spec=None, **shape):
    world.add_gate(database(name, storage="1Gi", **shape), "team", **(spec or {}))


@ROOM_FOR_SIX
@pytest.mark.parametrize("apart", [0, 2], ids=["together", "apart"])
def test_as_many_gates_open_as_the_quota_has_room_for(hard, apart):
    with model_world(32) as world:
        world.add_quota("team", hard)
        for n in range(3):
            add(world, f"db{n}")
            world.run(apart)
        world.run(20)

        assert (len(world.ready()), len(world.store.all("statefulsets"))) == (2, 2)
        assert (world.controllers.over_quota, world.pods()) == ([], [])


@ROOM_FOR_SIX
@pytest.mark.parametrize(
    "shape",
    [{"pods": 7}, {"pods": 5, "cpu": 9}, {"pods": 5, "cpu": 2}],
    ids=["beyond the quota", "beyond any node", "partly placed"],
)
def test_a_gate_that_cannot_open_keeps_the_quota_from_nobody(hard, shape):
    with model_world(8) as world:
        world.add_quota("team", hard)
        add(world, "stuck", **shape)
        world.run(2)
        add(world, "small")

        assert world.run_until(world.ready) < 3 * 5 + 10
        assert (world.ready(), world.controllers.over_quota) == (["small"], [])


@ROOM_FOR_SIX
def test_gates_that_wait_for_nodes_and_each_others_quota_still_time_out(hard):
    with model_world(1) as world:
        world.add_quota("team", hard)
        for name in ("a", "b"):
            add(world, name, {"capacity": {"timeout": "10s"}}, pods=4)
        world.run(40)

        assert world.phases() == {"a": "Failed", "b": "Failed"}
        assert world.pods() == []


@ROOM_FOR_SIX
def test_a_quota_that_is_raised_wakes_the_gate(hard):
    with model_world(8) as world:
        quota = world.add_quota("team", hard)
        add(world, "db", pods=7, parallel=True)
        world.run(100)
        assert world.codes("db") == {"QuotaExceeded"}

        world.store.patch(quota, {"spec": {"hard": {"pods": "7", "requests.storage": "7Gi"}}})
        assert world.run_until(world.ready) < 5 + 2


@ROOM_FOR_SIX
def test_a_restart_gives_no_gate_the_quota_that_an_opened_one_still_needs(hard):
    with model_world(32) as world:
        world.add_quota("team", hard)
        add(world, "opened", pods=4)
        world.run(1)
        add(world, "waiting", pods=4)
        world.run(1)
        world.kill()
        world.run(1)
        world.start(late={"opened"})
        world.run(30)

        assert world.phases() == {"opened": "Ready", "waiting": "WaitingForNodes"}
        assert world.controllers.over_quota == []


def test_a_gate_that_takes_anothers_quota_waits_until_that_is_free():
    with model_world(8) as world:
        world.add_quota("team", {"pods": "6"})
        add(world, "opened", pods=3, gap=50)
        add(world, "stuck", pods=3, cpu=9)
        world.run(2)
        usage = []
        world.store.listeners["resourcequotas"].append(lambda _, it: usage.append(it["status"]))
        add(world, "small", pods=2)
        world.run_until(world.ready, 20)

        # The opened database has two pods to come, for which the quota must always have room.
        assert max(int(each["used"]["pods"]) for each in usage) <= 6 - 2


def test_gates_that_open_together_wait_until_the_quota_has_room_for_them_all():
    with model_world(8) as world:
        world.add_quota("team", {"pods": "6"})
        for name in ("a", "b"):
            add(world, name, pods=2, parallel=True)
        world.run(7)

        assert (world.ready(), world.controllers.over_quota) == (["a", "b"], [])


def test_a_gate_does_not_take_its_own_new_placeholders_for_a_shortage():
    with model_world(1) as world:
        world.network.pod_lag = 0.1
        world.add_quota("team", {"pods": "3"})
        add(world, "db")
        world.run(20)

        assert [n for (kind, *_), n in world.store.created.items() if kind == "Pod"] == [1, 1, 1]
        assert world.codes("db") == set()


def test_a_displaced_gate_does_not_take_the_quota_back_while_its_usage_falls():
    with model_world(8) as world:
        world.add_quota("team", {"pods": "3"})
        add(world, "stuck", cpu=9)
        world.run(2)
        add(world, "small", gap=1)

        assert world.run_until(world.ready, 60) < 3 * 1 + 3
        assert world.ready() == ["small"]
