"""What the judge makes of a cluster, and how that is shown."""

import json
import random
from dataclasses import replace

import pytest
from rich.console import Console

from seatrial.model.cpusets import format_cpus
from seatrial.model.pinning import PinningSpec, PinningStatus
from seatrial.model.status import now
from seatrial.model.trial import RunInfo
from seatrial.pinning.facts import Node, Obstacle
from seatrial.pinning.judging.outcome import judge_node
from seatrial.report.text import render
from seatrial.runtime import transitions
from tests.support.conditions import MAX_STATUS_BYTES
from tests.support.pinning import (
    Running,
    judged,
    lasting,
    machine,
    node,
    observation,
    settings,
    vcpus,
)

GOOD = node(observation(Running("probe", "2-3"), Running("probe-shared"), Running("web")))
WIDE = lasting(Running("probe", "2-3", "0-3"))
PLAIN = node(observation(Running("web"), policy="none"), name="plain")
DOWN = Node("down", obstacle=Obstacle("It is down.", "Wait."))


def status_of(judgement, runs=1):
    status = PinningStatus()
    for number in range(runs):
        run = RunInfo(number=number, started_at=now(), generation=1, spec_hash="")
        transitions.begin(status, run)
        transitions.finish(status, judgement, history_limit=50)
    return status


def report(judgement):
    console = Console(width=160)
    with console.capture() as capture:
        console.print(render("CpuPinningAudit", "x", status_of(judgement)))
    return [" ".join(line.split()) for line in capture.get().splitlines()]


def test_the_summary_says_what_it_rests_on():
    assert judged(GOOD, PLAIN, DOWN).summary == (
        "1 of 3 nodes failed with PolicyNotStatic; 2 of 2 probes passed; 1 of 1 workload passed;"
        " 1 node could not be checked."
    )


@pytest.mark.parametrize(
    ("nodes", "ignore", "phase", "runtime"),
    [
        ([PLAIN, GOOD], [], "Failed", "Passed"),
        ([PLAIN, GOOD], ["PolicyNotStatic"], "Passed", "Passed"),
        ([PLAIN], ["PolicyNotStatic"], "Inconclusive", "Inconclusive"),
        ([DOWN, GOOD], [], "Inconclusive", "Inconclusive"),
        ([DOWN, WIDE], [], "Failed", "Failed"),
        ([WIDE], ["NotPinned"], "Failed", "Failed"),
        ([WIDE], ["NotPinned", "OnReservedCpus"], "Passed", "Passed"),
    ],
)
def test_the_verdicts_of_the_audit_and_of_the_runtime(nodes, ignore, phase, runtime):
    judgement = judged(*nodes, thresholds={"ignore": ignore})

    assert (judgement.phase, judgement.results.runtime_classes[0].verdict) == (phase, runtime)
    assert {each.code for each in judgement.findings if each.severity == "Info"} == set(ignore)


def test_a_runtime_is_not_blamed_for_one_that_intrudes_on_it():
    mixed = lasting(Running("probe", "2-3"), Running("web", None, "0-11", runtime="broken"))

    runtimes = judged(mixed).results.runtime_classes

    assert [(it.name, it.verdict, it.probes.total, it.workloads.total) for it in runtimes] == [
        ("broken", "Failed", 0, 1),
        (None, "Passed", 1, 0),
    ]


def test_each_version_and_configuration_has_its_verdict():
    strict = node(observation(Running("probe", "2-3"), settings=settings("full-pcpus-only")))
    old, new = {"kubelet_version": "v1.33"}, {"kubelet_version": "v1.34"}
    nodes = [replace(GOOD, **old)] * 2 + [replace(it, **new) for it in (GOOD, WIDE, strict)]

    found = judged(*nodes).results.configurations

    assert [(it.kubelet_version, it.options, it.verdict, it.nodes.total) for it in found] == [
        ("v1.34", [], "Failed", 2),
        ("v1.33", [], "Passed", 2),
        ("v1.34", ["full-pcpus-only"], "Passed", 1),
    ]


def test_a_large_cluster_gives_exact_totals_and_a_small_status_with_the_worst():
    odd, large = format_cpus(frozenset(range(1, 512, 2))), machine(512, per_numa_node=64)
    pods = [Running(f"{n}".ljust(253, "x"), f"{n}", odd, runtime=f"r{n}") for n in range(2, 62)]
    good, bad = (judge_node(PinningSpec(), it) for it in (GOOD, lasting(*pods, topology=large)))
    nodes = [Node("good", outcome=good)] * 700 + [Node("bad", outcome=bad)] * 299

    status = status_of(judged(*nodes, lasting(Running("rare", None, "0"))), runs=50)

    totals, shown = status.results.totals, status.results.nodes
    assert (totals.nodes.passed, totals.nodes.failed) == (700, 300)
    assert totals.workloads.failed == 299 * 60 + 1
    assert {each.verdict for each in shown} == {"Failed"}
    assert len(shown) + status.results.omitted_nodes == 1000
    assert "SharedPoolNarrowed" in [each.code for each in status.findings]
    assert len(json.dumps(status.to_json())) < MAX_STATUS_BYTES


@pytest.mark.parametrize("seed", range(3))
def test_details_are_spared_only_for_nodes_that_the_status_would_leave_out(seed):
    dice, padding = random.Random(seed), "x" * 2000
    kinds = dice.choices([GOOD, WIDE, PLAIN], [20, 1 + 5 * seed, 1], k=80)
    nodes = [replace(each, name=f"{n}{padding}") for n, each in enumerate(kinds)]
    expected = judged(*nodes)

    for each in sorted(nodes, key=lambda it: nodes.index(it) + dice.uniform(0, 10)):
        each.finish(judge_node(PinningSpec(), each, nodes))

    assert judged(*nodes) == expected
    assert sum(each.outcome.full_result_json is None for each in nodes) > 20


def test_the_report_has_a_row_for_each_pod_of_note_and_each_node_without_any():
    rows = report(judged(lasting(Running("probe", "2-3", "2-5"), Running("db", "6-7")), PLAIN))

    assert "a (default) probe of 2 CPUs 2-3 2-5 NotPinned" in rows
    assert "a (default) app/db/main 6-7 6-7 Passed" in rows
    assert "plain - - - - PolicyNotStatic" in rows


def test_the_cpu_map_says_who_is_on_which_core():
    rows = report(judged(lasting(Running("probe", "2-3", "0-1"), Running("db", "4-6"))))

    start = rows.index("CPUs of a") + 3
    assert rows[start : start + 5] == [
        "0 0 0 0-1 reserved, shared pool probe of 2 CPUs",
        "0 0 1 2-3 probe of 2 CPUs -",
        "0 0 2 4-5 app/db/main -",
        "1 1 3 6 app/db/main -",
        "1 1 3-5 7-11 shared pool -",
    ]


def test_a_guests_view_is_shown_beside_the_hosts_and_never_judged():
    kata = Running("probe", "2-3", None, threads=vcpus("2", "3", cpuset="2-3"), runtime="kata")
    (sandboxed := node(observation(kata))).probes[0].guest_cpus = "0-1"

    rows = report(judged(sandboxed, probes={"runtimeClassNames": ["kata"]}))

    assert "a kata, QEMU, 2 vCPUs probe of 2 CPUs 2-3 2-3 Passed 0-1" in rows
    assert any("numbers its CPUs from 0" in row for row in rows)


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({"full-pcpu-only": "true"}, ["UnknownOption", "UnexpectedConfig"]),
        ({"full-pcpu-only": "false"}, ["UnknownOption"]),
        ({"full-pcpus-only": "false", "brand-new": "true"}, []),
    ],
)
def test_a_misspelt_option_is_pointed_out(options, codes):
    newer = node(observation(Running("web"), settings=settings("brand-new")))
    assert [each.code for each in judged(newer, expect={"options": options}).findings] == codes


@pytest.mark.parametrize(("ignore", "named"), [([], True), (["NotEligible"], False)])
def test_the_summary_names_a_container_that_only_looks_pinned(ignore, named):
    hopeful = node(observation(Running("web", traits={"ineligible": "why"})))
    assert ("NotEligible" in judged(hopeful, thresholds={"ignore": ignore}).summary) is named


@pytest.mark.parametrize("policy", ["static", "none"])
def test_the_findings_of_a_saved_snapshot_speak_of_no_spec(policy):
    judgement = judged(node(observation(policy=policy), from_saved_snapshot=True))

    (only,) = judgement.findings + judgement.unmeasured
    assert "spec" not in f"{only.subject} {only.message} {only.remedy}"
