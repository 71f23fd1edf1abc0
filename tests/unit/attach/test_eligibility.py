import pytest

from seatrial.attach.measuring.eligibility import eligible_nodes, nodes_in_topology, provisions_on
from seatrial.model.trial import PodOptions


def node(ready=True, **spec):
    labels = {"kubernetes.io/os": "linux", "zone": "a"}
    status = {"conditions": [{"type": "Ready", "status": str(ready)}]}
    return {"metadata": {"name": "n", "labels": labels}, "spec": spec, "status": status}


def tainted(effect="NoSchedule"):
    return node(taints=[{"key": "db", "value": "yes", "effect": effect}])


@pytest.mark.parametrize(
    ("candidate", "options", "eligible"),
    [
        (node(), {}, True),
        (node(ready=False), {}, False),
        (node(unschedulable=True), {}, False),
        (node(), {"nodeSelector": {"zone": "b"}}, False),
        (tainted(), {}, False),
        (tainted("PreferNoSchedule"), {}, True),
        (tainted(), {"tolerations": [{"operator": "Exists"}]}, True),
        (tainted(), {"tolerations": [{"key": "db", "value": "yes"}]}, True),
        (tainted(), {"tolerations": [{"key": "db", "value": "no"}]}, False),
        (tainted(), {"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]}, False),
    ],
)
def test_eligible_nodes(candidate, options, eligible):
    assert bool(eligible_nodes([candidate], PodOptions(**options))) == eligible


def term(field, key, *values):
    return {field: [{"key": key, "operator": "In", "values": list(values)}]}


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (None, True),
        ([term("matchExpressions", "zone", "b")], False),
        ([term("matchExpressions", "zone", "b"), term("matchExpressions", "zone", "a")], True),
        ([term("matchFields", "metadata.name", "n")], True),
        (
            [term("matchFields", "metadata.name", "m") | term("matchExpressions", "zone", "a")],
            False,
        ),
    ],
)
def test_a_volumes_topology(terms, expected):
    volume = {"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}}
    assert nodes_in_topology([volume, {"spec": {}}, volume], [node()]) == (
        {"n"} if expected else set()
    )


@pytest.mark.parametrize(("zones", "expected"), [("", True), ("ba", True), ("b", False)])
def test_a_classs_topology(zones, expected):
    allowed = [term("matchLabelExpressions", "zone", zone) for zone in zones]
    assert provisions_on({"allowedTopologies": allowed}, node()) == expected
