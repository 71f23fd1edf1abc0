"""What `seatrial revoke` takes for its own."""

from types import SimpleNamespace

import pytest

from seatrial.cli.revocation import Rbac, busy_resources, plan_revocation
from seatrial.cli.rights import Grant, display_name, grant_objects
from seatrial.kube.resources import ROLE_BINDINGS

RUNNER = {"kind": "ServiceAccount", "name": "seatrial-runner", "namespace": "a"}
ALICE = {"kind": "User", "name": "alice"}
LABEL = {"seatrial.dev/grant": "a"}


def granted(home):
    resources = [(home, "secrets"), ("far", "secrets"), (None, "nodepools.karpenter.sh")]
    roles = [("far", "seatrial-observer"), (None, "seatrial-usage-reader")]
    return grant_objects(Grant(home, resources=resources, roles=roles))


def rbac(objects):
    roles = [it for it in objects if "rules" in it[1] and it[1]["metadata"]["labels"] == LABEL]
    return Rbac([each for each in objects if "roleRef" in each[1]], roles, objects[0][1])


def binding(role, subjects, labels=None, kind="ClusterRole", namespace="far"):
    metadata = {"name": "extra", "namespace": namespace, "labels": labels}
    fields = {"roleRef": {"kind": kind, "name": role}, "subjects": subjects}
    return ROLE_BINDINGS, {"metadata": metadata, **fields}


def test_a_whole_grant_goes_impersonation_first_and_a_neighbours_stays():
    revocation = plan_revocation("a", rbac(granted("a") + granted("b")))

    to_delete = [display_name(*each) for each in revocation.to_delete]
    assert sorted(to_delete) == sorted(display_name(*each) for each in granted("a"))
    assert to_delete[0] == "RoleBinding a/seatrial-impersonator"
    assert (revocation.shared, revocation.foreign) == ([], [])


@pytest.mark.parametrize(
    ("extra", "fate"),
    [
        pytest.param(binding("seatrial-observer", [RUNNER]), "to_delete", id="lost its label"),
        pytest.param(binding("seatrial-observer", [ALICE], LABEL), None, id="copied the label"),
        pytest.param(binding("seatrial-observer", None, LABEL), None, id="no subjects"),
        pytest.param(binding("seatrial-observer", [RUNNER, ALICE]), "shared", id="added to"),
        pytest.param(binding("edit", [RUNNER]), "foreign", id="someone's own"),
        pytest.param(
            binding("edit", [{"kind": "User", "name": "system:serviceaccount:a:seatrial-runner"}]),
            "foreign",
            id="as a user",
        ),
        pytest.param(
            binding("seatrial-runner", [{**RUNNER, "namespace": None}]), None, id="far's runner"
        ),
    ],
)
def test_other_bindings(extra, fate):
    revocation = plan_revocation("a", Rbac([extra]))

    fates = [name for name in ("to_delete", "shared", "foreign") if getattr(revocation, name)]
    assert fates == ([fate] if fate else [])


def test_a_role_that_someone_else_has_bound_stays():
    borrowed = binding("seatrial-runner:secrets:a", [ALICE], kind="Role")

    revocation = plan_revocation("a", rbac([*granted("a"), borrowed]))

    kept = [display_name(*each) for each in granted("a") if each not in revocation.to_delete]
    assert kept == ["Role far/seatrial-runner:secrets:a"]


@pytest.mark.parametrize(
    ("phase", "condition", "spec", "busy"),
    [
        ("Pending", "Reconciling", {}, True),
        ("Pending", "Stalled", {}, False),
        ("WaitingForNodes", "Stalled", {}, True),
        ("Ready", "Ready", {}, False),
        ("Ready", "Ready", {"ttl": "1h"}, True),
        ("Expired", "Stalled", {"ttl": "1h"}, False),
    ],
)
def test_which_gates_still_need_their_runner(phase, condition, spec, busy):
    status = {"phase": phase, "conditions": [{"type": condition, "status": "True"}]}
    gate = {"metadata": {"name": "db"}, "spec": spec, "status": status}
    stored = {"GatedDatabaseCluster": [gate]}
    client = SimpleNamespace(items=lambda resource, _: stored.get(resource.kind, []))

    assert busy_resources(client, "a") == (["gdc/db"] if busy else [])
