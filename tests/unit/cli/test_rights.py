"""The objects of a grant. tests/e2e/test_grant.py applies them, also over another tool's."""

import pytest

from seatrial.cli.rights import Grant, grant_objects, is_outside, printed_objects
from seatrial.kube.objects import name_of
from seatrial.runtime.grants import is_left_over

OUTSIDE = Grant("a", resources=[("b", "configmaps"), (None, "nodepools.karpenter.sh")])
ROLES = [(kind, obj) for kind, obj in grant_objects(OUTSIDE) if "rules" in obj]


def test_a_gate_may_patch_the_owner_of_a_step_object_outside_its_namespace():
    assert {role["kind"]: "patch" in role["rules"][0]["verbs"] for _, role in ROLES} == {
        "Role": True,
        "ClusterRole": True,
    }


def test_a_printed_grant_lets_the_operator_delete_its_outside_objects_and_no_others():
    objects = printed_objects(OUTSIDE)

    allowed = {
        (verb, plural, name)
        for rule in objects[-1][1]["rules"]
        for verb in rule["verbs"]
        for plural in rule["resources"]
        for name in rule["resourceNames"]
    }
    outside = [(kind, obj) for kind, obj in objects if is_outside(obj, "a")]
    assert allowed == {("delete", kind.plural, name_of(obj)) for kind, obj in outside}
    assert len(allowed) == 5


def test_a_grant_that_stays_in_its_namespace_needs_no_cleanup_role():
    grant = Grant("a", resources=[("a", "secrets")])

    assert printed_objects(grant) == grant_objects(grant)


def made(second, **metadata):
    return {"metadata": {"creationTimestamp": f"2026-01-01T00:00:0{second}Z", **metadata}}


@pytest.mark.parametrize(
    ("binding", "namespace", "left_over"),
    [
        pytest.param(made(5), None, True, id="no namespace"),
        pytest.param(made(5), made(6, uid="n"), True, id="a newer namespace"),
        pytest.param(made(5), made(5, uid="n"), False, id="applied together"),
        pytest.param(made(5), made(4, uid="n"), False, id="granted later"),
        pytest.param(
            made(5, ownerReferences=[{"uid": "n"}]), made(6, uid="n"), False, id="granted again"
        ),
    ],
)
def test_which_bindings_an_earlier_namespace_has_left(binding, namespace, left_over):
    assert is_left_over(binding, namespace) is left_over
