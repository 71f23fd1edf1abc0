import copy
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from seatrial.ingress.workloads import route_set
from seatrial.model.base import OWNER_LABEL
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.owner import Owner
from seatrial.runtime.pruning import tracking_removal_patch, with_prune_protection
from tests.support.cluster import resource
from tests.support.gitops import INSTANCE, LAST_APPLIED, argo_cd_would, tracked
from tests.support.ingress import facts_of

SYNC, COMPARE = "argocd.argoproj.io/sync-options", "argocd.argoproj.io/compare-options"
PASTED = tracked({"kind": "ConfigMap", "metadata": {"name": "db", "namespace": "shop"}})


@pytest.fixture
def owner():
    body = tracked(resource("IngressScaleTest", "edge", "shop"))
    body["metadata"]["uid"] = "1"
    return Owner(Mock(), body, "ist")


def test_an_owners_own_marks_are_not_handed_on(owner):
    metadata = owner.with_ownership({"metadata": {"name": "pod"}})["metadata"]
    assert (metadata["labels"], metadata["annotations"]) == ({OWNER_LABEL: "1"}, {})


@pytest.mark.parametrize("dependent", [True, False])
def test_a_pasted_manifest_is_no_stray(owner, dependent):
    before = copy.deepcopy(PASTED)

    made = owner.with_ownership(PASTED, dependent=dependent)

    assert argo_cd_would(PASTED) == {"prune", "delete", "be OutOfSync"}
    assert argo_cd_would(made) == set()
    assert made["metadata"]["labels"] == {INSTANCE: "shop", OWNER_LABEL: "1"}
    assert tracking_removal_patch(made["metadata"]) == {}
    assert before == PASTED


def test_a_pasted_owner_reference_cannot_take_a_database_with_it(owner):
    pasted = {"metadata": {"name": "db", "ownerReferences": [{"uid": "gone"}]}}

    assert "ownerReferences" not in owner.with_ownership(pasted, dependent=False)["metadata"]


def test_a_route_with_the_annotations_of_a_real_one_is_no_stray(owner):
    spec = IngressSpec(routes={"annotations": {LAST_APPLIED: "{}", "kept": "yes"}})

    route = route_set(SimpleNamespace(spec=spec, owner=owner), facts_of()).manifest("load-0")

    assert route["metadata"]["annotations"].keys() & spec.routes.annotations.keys() == {"kept"}


@pytest.mark.parametrize(
    ("key", "written", "stored"),
    [
        (SYNC, None, "Prune=false,Delete=false"),
        (SYNC, "Replace=true, Prune=confirm,", "Replace=true,Prune=false,Delete=false"),
        (SYNC, "PruneLast=true,Delete=false", "PruneLast=true,Prune=false,Delete=false"),
        (COMPARE, "ServerSideDiff=true", "ServerSideDiff=true,IgnoreExtraneous"),
        (COMPARE, "IgnoreExtraneous", "IgnoreExtraneous"),
    ],
)
def test_a_templates_other_options_for_argo_cd_stay(key, written, stored):
    assert with_prune_protection({key: written})[key] == stored
