"""What `seatrial grant` writes, also over objects that another tool has applied."""

from unittest.mock import Mock

import pytest

from seatrial.cli.rights import Grant, apply_part, grant_objects
from seatrial.kube.errors import Conflict

OUTSIDE = Grant("a", resources=[("b", "configmaps"), (None, "nodepools.karpenter.sh")])
ROLES = [(kind, obj) for kind, obj in grant_objects(OUTSIDE) if "rules" in obj]


def client_that_conflicts_with(live):
    client = Mock()
    client.apply.side_effect = Conflict("another manager owns the field")
    client.get.return_value = {**live, "metadata": {**live["metadata"], "resourceVersion": "7"}}
    return client


def test_a_gate_may_patch_the_owner_of_a_step_object_outside_its_namespace():
    assert {role["kind"]: "patch" in role["rules"][0]["verbs"] for _, role in ROLES} == {
        "Role": True,
        "ClusterRole": True,
    }


@pytest.mark.parametrize(("kind", "role"), ROLES)
def test_an_older_role_that_another_tool_applied_gains_the_new_rule(kind, role):
    (rule,) = role["rules"]
    older = {**rule, "verbs": ["get", "create"]}
    client = client_that_conflicts_with({**role, "rules": [older]})

    apply_part(client, kind, role)

    changes = client.patch.call_args.args[-1]
    assert (changes["rules"], changes["metadata"]["resourceVersion"]) == ([older, rule], "7")


def test_a_binding_of_another_role_is_left_alone():
    kind, binding = grant_objects(OUTSIDE)[-1]
    client = client_that_conflicts_with({**binding, "roleRef": {"name": "other"}})

    with pytest.raises(Conflict):
        apply_part(client, kind, binding)

    client.patch.assert_not_called()
