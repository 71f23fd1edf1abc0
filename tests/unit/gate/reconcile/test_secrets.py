"""A status holds no digest from which a Secret's values could be guessed, in the model world."""

from tests.support.gate_world import database, model_world


def test_the_status_does_not_depend_on_values_that_others_put_in_a_companion():
    empty = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
    with model_world(1) as world:
        world.add_gate(database("db", pods=1, gap=1), database={"companions": [empty]})
        world.run_until(world.ready)
        before = world.status("db")["companions"]

        world.store.patch(world.store.get("secrets", "db", "login"), {"data": {"password": "eA=="}})
        world.run(10)

        assert world.status("db")["companions"] == before
