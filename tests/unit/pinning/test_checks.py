"""What the judge makes of one node."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.model.cpusets import format_cpus, parse_cpus
from seatrial.model.pinning import PinningSpec
from seatrial.pinning.facts import Node, Obstacle, Probe
from seatrial.pinning.judging.confirmation import settling_seconds
from seatrial.pinning.pod.snapshot import Assignment
from tests.support.pinning import (
    Running,
    codes_by_pod,
    judged,
    lasting,
    machine,
    message_of,
    node,
    observation,
    settings,
    thread,
    vcpus,
)

FULL = Obstacle("It is full.", "Make room.")
NEIGHBOUR = Running("neighbour", "4-5")
INIT = {"pods": {"a": {"init_containers": frozenset(["setup"])}}}
GVISOR = {"sandbox": "gVisor", "cgroup_id": "infra"}


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table)


def sandbox(name, given, threads):
    return Running(name, given, None, threads=threads)


@cases(
    {
        "wider": (Running("a", "2-3", "2-3,8"), ["NotPinned"]),
        "not confined at all": (
            Running("a", "2-3", "0-11"),
            ["ExclusiveCpusShared", "NotPinned", "OnReservedCpus"],
        ),
        "a narrow cpuset": (Running("a", "2-3", "2"), ["WrongCpus"]),
        "a wide cpuset around narrow threads": (Running("a", "2-3", "2", "2-3,8"), ["NotPinned"]),
        "another's CPUs": (Running("a", "2-3", "4-5"), ["ExclusiveCpusShared", "WrongCpus"]),
        "a thread that is wider": (
            Running("a", "2-3", threads=[thread("x", "2-3,8")]),
            ["NotPinned"],
        ),
        "a thread elsewhere": (Running("a", "2-3", threads=[thread("x", "8")]), ["WrongCpus"]),
        "a probe with a narrow mask": (Running("probe", "2-3", "2", "2-3"), ["WrongCpus"]),
        "an intruder": (Running("a", None, "0-11"), ["ExclusiveCpusShared"]),
        "a narrow pool": (Running("a", None, "0"), ["SharedPoolNarrowed"]),
        "given too few": (Running("a", "2-3", expected_cpu_counts=(4,)), ["WrongCpus"]),
        "too few vCPUs": (sandbox("a", "2-3", vcpus("2-3", cpuset="2-3")), ["TooFewVcpus"]),
        "gVisor in the pause container's cgroup": (
            sandbox("a", "2-3", [thread("exe", "2-3,8", 9, cpuset="2-3,8", **GVISOR)]),
            ["NotPinned"],
        ),
        "placed by its runtime, but on another's CPUs": (
            Running("a", None, "4", traits={"runtime_placed": True}),
            ["ExclusiveCpusShared"],
        ),
    }
)
def test_a_lasting_mismatch_fails_its_own_pod_alone(case):
    faulty, codes = case
    judgement = judged(lasting(faulty, NEIGHBOUR))
    assert (judgement.phase, codes_by_pod(judgement)) == ("Failed", {faulty.pod: codes})


def test_probes_of_2_and_3_cpus_on_the_reserved_ones_and_a_shared_one_on_cpu_0():
    two, three = Running("probe-2", "2-3", "0-1"), Running("probe-3", "6-8", "0-1")

    judgement = judged(lasting(two, three, Running("probe-shared", None, "0")))

    wrong = ["ExclusiveCpusShared", "WrongCpus", "OnReservedCpus"]
    assert codes_by_pod(judgement) == {
        "probe-2": wrong,
        "probe-3": ["SplitCore", *wrong],
        "probe-shared": ["SharedPoolNarrowed"],
    }
    assert "CPUs 2-3; the kernel lets it run on CPUs 0-1" in message_of(judgement, "OnReservedCpus")


def test_cpus_that_are_assigned_twice_fail_both():
    judgement = judged(lasting(Running("a", "2-3"), Running("b", "2-3")))
    assert codes_by_pod(judgement) == {"a": ["ExclusiveCpusShared"], "b": ["ExclusiveCpusShared"]}
    assert all("is the kubelet's" in each.remedy for each in judgement.findings)


def test_an_ephemeral_container_does_not_excuse_the_sandbox_that_it_is_in():
    debug = Running("a/debug", None, None, traits={"ephemeral": True})
    narrow = lasting(sandbox("a", None, vcpus("0", cpuset="0")), debug)
    assert judged(narrow).phase == "Failed"


def test_a_sidecar_may_not_use_the_cpus_of_its_own_pods_application():
    judgement = judged(lasting(Running("a", "2-3"), Running("a/mesh", None, "0-11")))
    assert "assigned CPUs 2-3 exclusively to app/a/main" in message_of(
        judgement, "ExclusiveCpusShared"
    )


@cases(
    {
        "pause is not confined": observation(Running("a", "2-3"), Running("b")),
        "an application narrows its threads": observation(
            Running("a", "2-3", "2", "2-3", [thread("x", "3")]), Running("b", None, "0", "0-1,4-11")
        ),
        "its cpuset cannot be read, but its threads have all its CPUs": observation(
            Running("a", "2-3", "2", None, [thread("x", "3")])
        ),
        "it divides its CPUs among cgroups": observation(
            Running("a", "2-3", "2", threads=[thread("x", "3", cpuset="3")])
        ),
        "a mask has CPUs that are offline": observation(Running("a", None, "0-63")),
        "it reuses the CPUs of its init container": observation(
            Running("a", "2-3"), assignments=[Assignment("a", "setup", "2-5")], **INIT
        ),
        "its init container still runs": observation(
            Running("a/setup", "2-3"), assignments=[Assignment("a", "main", "2-3")], **INIT
        ),
        "a resize is under way": observation(Running("a", "2-5", expected_cpu_counts=(2, 4))),
        "containers share their pod's own set": observation(
            Running("a/x", "2-3", expected_cpu_counts=()),
            Running("a/y", "2-3", expected_cpu_counts=()),
            assignments=[Assignment("a", None, "2-3")],
        ),
        "only the pod has an entry, and one container its own part of that": observation(
            Running("a/x", "2-3"),
            Running("a/y", None, "4-5", traits={"ineligible": "pod-level resources"}),
            assignments=[Assignment("a", None, "2-5")],
        ),
        "a management pod is on strictly reserved CPUs": observation(
            Running("a", None, "0-1", traits={"runtime_placed": True}), shared_pool="2-11"
        ),
        "a probe has a sidecar that narrows itself": observation(
            Running("probe", "2-3"), Running("probe/mesh", None, "0", "0-1,4-11")
        ),
        "a pod that is not selected is wrong": observation(
            Running("a", "2-3"), Running("b", None, "0"), pods={"b": {"selected": False}}
        ),
        "vCPUs are pinned one to a CPU": observation(
            sandbox("probe", "2-3", vcpus("2", "3", cpuset="2-3"))
        ),
        "beside a sandbox, the pause program has another name": observation(
            sandbox(
                "a", "2-3", [*vcpus("2", "3", cpuset="2-3"), thread("pod", "0-11", cgroup_id="x")]
            )
        ),
        "more vCPUs than CPUs float": observation(
            sandbox("a", "2-3", vcpus(*["2-3"] * 3, cpuset="2-3"))
        ),
        "two vCPUs float on one CPU": observation(
            sandbox("a", "2", vcpus("2", "2", cpuset="2")), topology=machine(per_core=1)
        ),
        "a sandbox with a sidecar has the pool too": observation(
            sandbox("a", "2-3", vcpus("0-11", "0-11", cpuset="0-11")), Running("a/mesh", None, None)
        ),
        "KubeVirt keeps a CPU for its emulator": observation(
            Running("a", "2-3", "3", threads=vcpus("2", cpuset="2", cgroup_id=None))
        ),
        "gVisor is confined": observation(
            sandbox("probe", "2-3", [thread("exe", "2-3", cpuset="2-3", **GVISOR)])
        ),
    }
)
def test_what_only_looks_like_a_fault_passes_at_the_first_observation(case):
    judgement = judged(node(case))
    assert (judgement.phase, judgement.findings) == ("Passed", [])


@cases(
    {
        "the kubelet repairs it": [
            observation(NEIGHBOUR, Running("a", None, "0-11")),
            observation(NEIGHBOUR, Running("a")),
        ],
        "it is only behind a newer change": [
            observation(NEIGHBOUR, Running("a", None, "0-11")),
            observation(
                NEIGHBOUR, Running("new", "2-3"), Running("a", None, "0-3,6-11"), written_ns=2
            ),
        ],
        "it had ended": [observation(NEIGHBOUR, Running("a", None, None)), observation(NEIGHBOUR)],
        "a later pod is in doubt": [
            observation(NEIGHBOUR),
            observation(NEIGHBOUR, Running("new", None, None)),
        ],
    }
)
def test_what_does_not_last_passes(case):
    judgement = judged(node(*case))
    assert (judgement.phase, judgement.findings) == ("Passed", [])


@pytest.mark.parametrize(
    ("behind", "code"), [("0-11", "ExclusiveCpusShared"), ("0-1", "SharedPoolNarrowed")]
)
def test_a_container_is_not_blamed_while_the_kubelet_is_still_moving_others(behind, code):
    def moved(count):
        shared = (Running(f"p{n}") if n < count else Running(f"p{n}", None, behind) for n in (0, 1))
        return observation(NEIGHBOUR, *shared, pods={"p0": {"selected": False}})

    assert judged(node(moved(0), moved(1))).phase == "Inconclusive"
    assert judged(node(moved(0), moved(1), moved(2))).phase == "Passed"
    assert codes_by_pod(judged(node(moved(0), moved(1), moved(1)))) == {"p1": [code]}


def test_a_mismatch_is_not_confirmed_by_a_kubelet_that_has_only_just_restarted():
    def seen(mask, seconds_up):
        return observation(NEIGHBOUR, Running("a", None, mask), started_ns=-seconds_up * 10**9)

    restart = [seen("0-11", 900), seen("0-11", 3)]
    assert judged(node(*restart)).phase == "Inconclusive"
    assert judged(node(*restart, seen("0-3,6-11", 25))).phase == "Passed"
    assert judged(node(*restart, seen("0-11", 25))).phase == "Failed"


@pytest.mark.parametrize(
    ("driver", "pods"),
    [(Running("d", threads=[thread("dracpu", "0-11")]), {}), (Running("d"), {"dra_driver": True})],
)
def test_a_node_of_the_dra_cpu_driver_neither_fails_nor_passes(driver, pods):
    seen = observation(driver, Running("a", None, "2-3"), policy="none", pods={"d": pods})

    judgement = judged(node(seen))

    assert (judgement.phase, judgement.findings) == ("Inconclusive", [])
    assert "DRA CPU driver" in message_of(judgement, "Unverifiable")
    assert judged(node(seen), expect={"policy": "static"}).phase == "Failed"
    mixed = [node(seen), node(observation(NEIGHBOUR), name="b")]
    assert judged(*mixed, thresholds={"ignore": ["PolicyNotStatic"]}).phase == "Passed"


def test_a_fault_that_has_lasted_still_counts_when_its_pod_ends():
    observations = [observation(Running("a", "2-3", "2-5"), Running(name, "4-5")) for name in "bc"]
    assert codes_by_pod(judged(node(*observations, observation()))) == {"a": ["NotPinned"]}


def test_an_intrusion_is_confirmed_although_other_pods_come_and_go():
    observations = [
        observation(NEIGHBOUR, Running("a", None, "0-11"), written_ns=n) for n in (1, 2)
    ]
    assert codes_by_pod(judged(node(*observations))) == {"a": ["ExclusiveCpusShared"]}


@cases(
    {
        "seen once": (node(observation(Running("a", "2-3", "2-5"))), "NotPinned is suspected"),
        "seen only the last time": (
            node(observation(Running("a", "2-3", None)), observation(Running("a", "2-3", "2-5"))),
            "NotPinned is suspected",
        ),
        "the pool went and came back": (
            node(*(observation(Running("a", None, "0-1"), written_ns=n) for n in (1, 2))),
            "SharedPoolNarrowed is suspected",
        ),
        "the state file was stale": (
            lasting(Running("a", None, "0"), written_ns=None),
            "suspected",
        ),
        "it never moves, but its victims change": (
            node(*(observation(Running(name, "2-3"), Running("a", None, "0-11")) for name in "bc")),
            "ExclusiveCpusShared is suspected",
        ),
        "the second agent failed": (
            node(observation(Running("a", "2-3", "2")), obstacle=FULL),
            "is full",
        ),
        "narrow threads with no cpuset": (
            lasting(Running("a", "2-3", "2", None)),
            "whether the application chose that",
        ),
        "the same in the pool": (
            lasting(Running("a", None, "0", None)),
            "whether the application chose that",
        ),
        "the cpuset is unread the second time": (
            node(
                observation(Running("a", "2-3", "2")), observation(Running("a", "2-3", "2", None))
            ),
            "whether the application chose that",
        ),
        "which is no sign that the kubelet has moved it": (
            node(
                observation(Running("a", None, "0", "0-1")),
                observation(Running("a", None, "0", None)),
            ),
            "whether the application chose that",
        ),
        "an unknown sandbox": (lasting(Running("a", "2-3", None)), "not visible on the host"),
        "an unknown hypervisor on the right CPUs": (
            lasting(sandbox("probe", "2-3", [thread("some VM", "2-3")])),
            "not visible on the host",
        ),
        "a QEMU that names no thread": (
            lasting(sandbox("a", "2-3", vcpus(cpuset="2-3"))),
            "does not name its vCPU threads",
        ),
        "the reserved CPUs are unknown": (lasting(NEIGHBOUR, reserved_cpus=None), "reserved CPUs"),
        "a probe is not placed": (
            node(observation(), probes=[Probe("probe", "", 2, obstacle=FULL)]),
            "It is full",
        ),
        "a probe ends": (
            node(observation(Running("probe", "2-3", "2")), observation()),
            "pod ended before the check",
        ),
        "cut short before a look": (
            Node("a", baseline=observation().snapshot),
            "run ended before the check",
        ),
        "never reached": (Node("a"), "run ended before the check"),
        "no agent": (Node("a", obstacle=FULL), "It is full"),
        "nothing is selected": (node(observation()), "Nothing was checked"),
    }
)
def test_what_was_not_seen_for_sure_is_unverifiable(case):
    unsure, words = case
    judgement = judged(unsure)

    assert judgement.phase == "Inconclusive"
    assert {each.code for each in judgement.unmeasured} == {"Unverifiable"}
    assert words in judgement.unmeasured[0].message


def test_a_finding_shows_both_sets_and_names_the_stray_thread():
    threads = [thread("worker", "2-3", 298), thread("stray", "2-3,8")]

    message = message_of(judged(lasting(Running("a", "2-3", threads=threads))), "NotPinned")

    assert message == (
        "The kubelet gave app/a/main CPUs 2-3; the kernel lets it run on CPUs 2-3,8."
        " Not confined to its own CPUs: 1 of 300 threads (stray)."
    )


def test_a_fault_of_many_workloads_is_one_finding():
    judgement = judged(lasting(*(Running(f"p{n}", None, "0") for n in range(60))))

    (finding,) = judgement.findings
    assert finding.message.endswith("Likewise app/p1/main, app/p2/main, app/p3/main and 56 more.")
    assert judgement.results.totals.workloads.failed == 60
    assert judgement.results.nodes[0].omitted_workloads == 12


SPLIT, SPANNING = Running("a", "2-4"), Running("a", "4-7")
WHOLE, SINGLE = {"wholeCores": True}, {"singleNumaNode": True}
LOOKS_PINNED, NAMED = Running("a", traits={"ineligible": "why"}), {"matchLabels": {"app": "a"}}


def selecting(operator):
    term = {"key": "app", "operator": operator, "values": ["a"]}
    return {"workloads": {"selector": {"matchExpressions": [term]}}}


ONE_SOCKET = machine(per_socket=12)
PLAIN = {"pods": {"a": {"why_unpinned": "its pod is BestEffort"}}}


@pytest.mark.parametrize(
    ("pod", "node_has", "spec", "expected"),
    [
        (SPLIT, {}, {}, "Warning SplitCore"),
        (SPLIT, {}, {"thresholds": WHOLE}, "Error SplitCore"),
        (SPLIT, {}, {"thresholds": {**WHOLE, "ignore": ["SplitCore"]}}, "Info SplitCore"),
        (SPLIT, {"settings": settings("distribute-cpus-across-cores")}, {}, None),
        (
            SPLIT,
            {"settings": None},
            {"expect": {"options": {"full-pcpus-only": "true"}}},
            "Error SplitCore",
        ),
        (SPANNING, {}, {}, "Warning SpansNumaNodes"),
        (SPANNING, {}, {"thresholds": SINGLE}, "Error SpansNumaNodes"),
        (SPANNING, {"settings": settings("distribute-cpus-across-numa")}, {}, None),
        (SPANNING, {"settings": settings("align-by-socket")}, {}, "Warning SpansNumaNodes"),
        (SPANNING, {"settings": settings("align-by-socket"), "topology": ONE_SOCKET}, {}, None),
        (SPLIT, {}, {"thresholds": {"failOn": ["SplitCore"]}}, "Error SplitCore"),
        (LOOKS_PINNED, {}, {}, "Warning NotEligible"),
        (LOOKS_PINNED, {}, {"workloads": {"selector": {}}}, "Warning NotEligible"),
        (LOOKS_PINNED, {}, {"workloads": {"selector": NAMED}}, "Error NotEligible"),
        (Running("a"), PLAIN, {}, None),
        (Running("a"), PLAIN, {"workloads": {"selector": NAMED}}, "Warning NotEligible"),
        (LOOKS_PINNED, {}, selecting("In"), "Error NotEligible"),
        (LOOKS_PINNED, {}, selecting("NotIn"), "Warning NotEligible"),
        (
            Running("a", None, "0-11", traits={"ephemeral": True}),
            {"assignments": [Assignment("b", "main", "2-3")]},
            {},
            "Warning ExclusiveCpusShared",
        ),
    ],
)
def test_how_much_a_finding_weighs(pod, node_has, spec, expected):
    judgement = judged(lasting(pod, **node_has), **spec)

    found = [f"{each.severity} {each.code}" for each in judgement.findings]
    assert found == ([expected] if expected else [])
    assert judgement.phase == ("Failed" if "Error" in str(expected) else "Passed")


@pytest.mark.parametrize(
    ("spec", "pod", "fails"),
    [
        (selecting("In"), {}, True),
        (selecting("NotIn"), {}, False),
        (selecting("In"), {"dra_driver": True}, False),
        (selecting("In") | {"expect": {"policy": "none"}}, {}, False),
    ],
)
def test_a_named_application_may_not_land_on_a_node_that_pins_nothing(spec, pod, fails):
    strayed = Running("a", None, "0-11", expected_cpu_counts=(2,))
    ordinary = lasting(strayed, policy="none", pods={"a": pod})

    judgement = judged(ordinary, **spec, thresholds={"ignore": ["PolicyNotStatic"]})

    errors = [each.code for each in judgement.findings if each.severity == "Error"]
    assert errors == (["NotEligible"] if fails else [])


STRICT = {"options": {"strict-cpu-reservation": "true"}}


@pytest.mark.parametrize(
    ("expect", "kubelet", "phase", "words"),
    [
        ({"policy": "static", "reservedCpus": "1,0"}, {}, "Passed", None),
        ({"policy": "none"}, {"policy": "none"}, "Passed", None),
        ({"policy": "none"}, {}, "Failed", "policy is static, not none"),
        ({"reservedCpus": "0,6"}, {}, "Failed", "reservedCpus is 0-1, not 0,6"),
        ({"reservedCpus": "0"}, {"reserved_cpus": None}, "Inconclusive", "reservedCpus could not"),
        ({"options": {"full-pcpus-only": "false"}}, {}, "Passed", None),
        ({"options": {"full-pcpus-only": "true"}}, {}, "Failed", "only is false, not true"),
        ({"options": {"full-pcpus-only": "true"}}, {"settings": None}, "Inconclusive", "could not"),
        (STRICT, {"settings": None, "shared_pool": "2-11"}, "Passed", None),
        (STRICT, {"settings": None}, "Failed", "reservation is false, not true"),
    ],
)
def test_a_node_is_held_against_what_is_expected(expect, kubelet, phase, words):
    judgement = judged(node(observation(**kubelet)), expect=expect)

    assert judgement.phase == phase
    code = "UnexpectedConfig" if phase == "Failed" else "Unverifiable"
    assert words is None or words in message_of(judgement, code)


def test_a_probe_that_admission_changed_is_not_blamed_on_the_node():
    probe = Probe("probe", "", 2, "probe", ineligible="its QoS class is Burstable")

    judgement = judged(node(observation(Running("probe")), probes=[probe]))

    assert (judgement.phase, codes_by_pod(judgement)) == (
        "Inconclusive",
        {"probe": ["NotEligible"]},
    )


def test_an_ignored_fault_does_not_hide_one_that_is_yet_to_be_confirmed():
    moving = node(*(observation(Running("a", "2-3", "2-5"), Running(name, "4-5")) for name in "bc"))

    judgement = judged(moving, thresholds={"ignore": ["NotPinned"]})

    assert judgement.phase == "Inconclusive"


@pytest.mark.parametrize(
    ("own", "asked", "seconds"),
    [(None, None, 20), ("0s", None, 20), ("3s", None, 6), ("1m", 5, 120), (None, 30, 60)],
)
def test_the_wait_between_observations_follows_the_kubelets_own_period(own, asked, seconds):
    kubelet = replace(observation().snapshot.kubelet, settings=own and settings(period=own))
    assert settling_seconds(PinningSpec(reconcile_period=asked), kubelet) == seconds


PROMISES = {"probe-two": "2-3", "probe-four": "6-9", "probe-shared": None}
HEALTHY = {**PROMISES, "probe-shared": "0-1,4-5,10-11"}
masks = st.frozensets(st.integers(0, 11), min_size=1).map(format_cpus)
kernels = st.fixed_dictionaries({name: st.just(cpus) | masks for name, cpus in HEALTHY.items()})


def probes_on(kernel):
    return observation(*(Running(name, PROMISES[name], mask) for name, mask in kernel.items()))


@given(kernels)
def test_exactly_the_probes_whose_masks_differ_fail(kernel):
    judgement = judged(node(probes_on(kernel), probes_on(kernel)))

    assert set(codes_by_pod(judgement)) == {it for it in HEALTHY if kernel[it] != HEALTHY[it]}
    assert judgement.phase == ("Passed" if kernel == HEALTHY else "Failed")


@given(kernels)
def test_no_failure_rests_on_one_look(kernel):
    assert judged(node(probes_on(kernel))).phase != "Failed"
    assert judged(node(probes_on(kernel), probes_on(HEALTHY))).phase == "Passed"


@given(st.lists(masks, min_size=1, max_size=4))
def test_a_workload_passes_exactly_if_every_thread_stays_inside_its_set(its):
    threads = [thread("x", mask) for mask in its]

    judgement = judged(lasting(Running("a", "6-11", threads=threads)))

    assert (judgement.phase == "Passed") == all(min(parse_cpus(mask)) >= 6 for mask in its)


@given(st.permutations(range(2, 12)))
def test_it_does_not_matter_which_cpus_the_kubelet_chose(order):
    two, three = (format_cpus(frozenset(part)) for part in (order[:2], order[2:5]))
    healthy = observation(Running("probe-a", two), Running("b", three), Running("probe-c"))
    assert judged(node(healthy)).phase == "Passed"


@given(st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=2, max_size=7))
def test_a_kubelet_that_is_one_change_behind_never_fails(history):
    """Between looks, short-lived pinned pods take and leave three cores."""

    def pinned(step):
        taken = (n for n, used in enumerate(history[step]) if used)
        return [Running(f"p{step}-{n}", f"{2 * n + 2}-{2 * n + 3}") for n in taken]

    observations = [
        observation(*pinned(n), Running("a", None, pool), written_ns=n)
        for n in range(1, len(history))
        for pool in [observation(*pinned(n - 1)).snapshot.kubelet.shared_pool]
    ]

    assert judged(node(*observations)).phase != "Failed"
