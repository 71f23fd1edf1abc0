from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.gate.capacity.demand import Demand
from seatrial.gate.capacity.nodes import is_eligible
from seatrial.gate.capacity.placeholders import PREEMPTING, PlaceholderBuilder, avoided_by
from seatrial.gate.capacity.pools import ContainerResources, Pool, total
from seatrial.gate.capacity.registry import Allocation
from seatrial.gate.capacity.replacement import size_of
from seatrial.gate.capacity.reservations import pods_for
from seatrial.model.base import OWNER_LABEL
from seatrial.model.selector import matches
from tests.support.gates import HOSTNAME, REQUIRED
from tests.support.snapshots import amounts, gate_of, node

DATA = Pool("data", 2, labels={"app": "db", "role": "data"})
INDEX = Pool("index", 1, labels={"app": "db", "role": "index"})


def first(pool, others=(), uid="abcdef-1", injected=None):
    pod = PlaceholderBuilder(
        gate_of(uid=uid), Demand([pool, *others], injected=injected or {})
    ).pod(pool)
    pod["metadata"]["labels"][OWNER_LABEL] = uid
    return pod


def labels_of(pool, uid="abcdef-1"):
    return first(pool, uid=uid)["metadata"]["labels"]


def rewritten(kind, **rule):
    rules = {kind: {REQUIRED: [{"topologyKey": HOSTNAME, **rule}]}}
    pod = first(replace(DATA, placement={"affinity": rules}), [INDEX])
    return pod["spec"]["affinity"][kind][REQUIRED]


def selected(rules):
    def selects(pool):
        return any(matches(each["labelSelector"], labels_of(pool)) for each in rules)

    return [pool.name for pool in (DATA, INDEX) if selects(pool)]


DB = {"labelSelector": {"matchLabels": {"app": "db"}}}


@pytest.mark.parametrize("kind", ["podAffinity", "podAntiAffinity"])
@pytest.mark.parametrize(
    ("rule", "pools"),
    [
        (DB, ["data", "index"]),
        ({"labelSelector": {"matchLabels": {"role": "index"}}}, ["index"]),
        ({"labelSelector": {"matchLabels": {"app": "cache"}}}, []),
        ({**DB, "matchLabelKeys": ["role", "unknown"]}, ["data"]),
        ({**DB, "mismatchLabelKeys": ["role"]}, ["index"]),
        ({**DB, "namespaces": ["elsewhere"]}, []),
        ({**DB, "namespaces": ["elsewhere"], "namespaceSelector": {}}, ["data", "index"]),
    ],
)
def test_a_rule_selects_the_placeholders_of_the_pods_that_it_selected(kind, rule, pools):
    assert selected(rewritten(kind, **rule)) == pools


def test_anti_affinity_still_repels_strangers_but_not_another_gates_placeholders():
    selectors = [each["labelSelector"] for each in rewritten("podAntiAffinity", **DB)]

    assert any(matches(each, {"app": "db"}) for each in selectors)
    assert not any(matches(each, labels_of(DATA, uid="other")) for each in selectors)


def test_affinity_among_its_own_pods_asks_for_no_pod_that_cannot_exist_yet():
    (rule,) = rewritten("podAffinity", **DB)

    assert matches(rule["labelSelector"], labels_of(DATA))


def test_spread_and_preferences_are_rewritten_too():
    preferred = "preferredDuringSchedulingIgnoredDuringExecution"
    placement = {
        "topologySpreadConstraints": [{"maxSkew": 1, **DB}],
        "affinity": {"podAffinity": {preferred: [{"weight": 7, "podAffinityTerm": DB}]}},
    }

    spec = first(replace(DATA, placement=placement))["spec"]

    (spread,), (wish,) = (
        spec["topologySpreadConstraints"],
        spec["affinity"]["podAffinity"][preferred],
    )
    assert (spread["maxSkew"], selected([spread])) == (1, ["data"])
    assert (wish["weight"], selected([wish["podAffinityTerm"]])) == (7, ["data"])


@given(st.dictionaries(st.sampled_from(["app", "role", "tier"]), st.text("ab"), min_size=1))
def test_no_pod_of_the_gate_carries_a_label_of_the_database(labels):
    pool = replace(DATA, labels=labels)

    for pod in (first(pool), *pods_for(gate_of(), [Allocation("node", pool)], replacing=False)):
        assert not labels.keys() & pod["metadata"]["labels"].keys()


def test_limits_cover_the_requests_and_leave_the_program_memory_to_run():
    requests = {"cpu": Fraction(1, 4), "memory": Fraction(2**20), "example.com/disk": Fraction(1)}
    pool = replace(DATA, requests=requests, limits={"cpu": Fraction(2)})

    assert first(pool)["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "250m", "memory": "1Mi", "example.com/disk": "1"},
        "limits": {"cpu": "2", "memory": "32Mi", "example.com/disk": "1"},
    }


def test_names_change_with_the_shape_and_not_with_the_count_or_the_image():
    def names(pool, image="image"):
        return {
            it.name
            for it in PlaceholderBuilder(gate_of(image=image), Demand([pool])).desired_pods([pool])
        }

    assert names(DATA) < names(replace(DATA, count=3), "newer")
    assert not names(DATA) & names(replace(DATA, requests={"cpu": Fraction(1)}))
    assert not names(DATA) & names(replace(DATA, placement={"nodeSelector": {"a": "b"}}))


def test_a_gate_that_takes_other_gates_capacity_has_other_placeholders():
    waiting = PlaceholderBuilder(gate_of(), Demand([DATA]))
    builders = (waiting, replace(waiting, priority_class=PREEMPTING))
    assert len({desired.name for each in builders for desired in each.desired_pods([DATA])}) == 4


def test_pools_of_one_shape_do_not_share_names():
    assert (
        len(
            {
                each.name
                for each in PlaceholderBuilder(gate_of(), Demand([DATA])).desired_pods([DATA, DATA])
            }
        )
        == 4
    )


def share(cpu):
    return ContainerResources(amounts(cpu=cpu), {})


@pytest.mark.parametrize(
    ("shares", "containers"),
    [
        pytest.param(["300m", "700m"], 1, id="beside one container"),
        pytest.param(["100m", "200m", "700m"], 2, id="beside two"),
        pytest.param(["700m", "700m"], 1, id="beside one of its size"),
        pytest.param(["500m", "600m"], 1, id="of another size in the real pod"),
        pytest.param(["1"], 1, id="in a stated pool"),
        pytest.param(["700m"], 1, id="as all that the pod requests"),
    ],
)
def test_an_injected_sidecar_counts_once(shares, containers):
    whole = total(share(each).requests for each in shares)
    pool = replace(DATA, requests=whole, shares=list(map(share, shares)) if shares[1:] else [])
    pod = first(pool, injected={"data": share("700m")})
    assert len(pod["spec"]["containers"]) == containers
    assert total([size_of(pod).requests, share("700m").requests]) == whole


def test_a_placeholder_avoids_nodes_with_or_without_a_hostname_label():
    nodes = [node(each, labels={"kubernetes.io/os": "linux"}) for each in "abc"]
    del nodes[1]["metadata"]["labels"][HOSTNAME]
    desired, _ = PlaceholderBuilder(gate_of(), Demand([DATA])).desired_pods([DATA])
    avoiding = desired.manifest(nodes[:2])
    assert [is_eligible(each, size_of(avoiding)) for each in nodes] == [False, False, True]
    assert (avoided_by(avoiding), avoided_by(desired.manifest([]))) == ({"a", "b"}, set())
