"""`seatrial cpus`: takes a snapshot of a machine's CPU pinning, and judges one, with no cluster."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from seatrial.cli.options import ERROR_EXIT, Format, TextOrJson, UsageError
from seatrial.cli.streams import print_json, print_problem, print_report

if TYPE_CHECKING:
    from seatrial.model.pinning import PinningSpec, PinningStatus
    from seatrial.pinning.facts import Pod
    from seatrial.pinning.pod.snapshot import Snapshot

app = typer.Typer(
    help="Audit one machine's CPU pinning, with no cluster.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_EXIT_CODES = {"Passed": 0, "Failed": 1}
_QOS_CLASSES = ("Guaranteed", "Burstable", "BestEffort")


@app.command()
def snapshot(
    root: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the machine's /proc, /sys and /var are.")
    ] = Path("/"),
    kubelet_root: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="The kubelet's directory, within --root. The default is its --root-dir.",
        ),
    ] = None,
) -> None:
    """Print as JSON the kubelet's CPU assignments, and where threads and interrupts can run."""
    from seatrial.pinning.pod.collect import take_snapshot
    from seatrial.pinning.pod.saved import to_document

    try:
        taken = take_snapshot(root, root, kubelet_root)
    except OSError as problem:
        hint = ". Run it as root" if isinstance(problem, PermissionError) else ""
        raise UsageError(f"cannot read {problem.filename}: {problem.strerror}{hint}") from None
    except ValueError as problem:
        raise UsageError(str(problem)) from None
    if taken.kubelet is None:
        print_problem("warning", "the kubelet's cpu_manager_state was not found")
    print_json(json.dumps(to_document(taken), indent=2))


@app.command()
def judge(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A snapshot; - is stdin.")],
    pods: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="That node's pods, from `kubectl get pods -o json`."),
    ] = None,
    reserved_cpus: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="The kubelet's reserved CPUs, if the snapshot lacks them."
        ),
    ] = None,
    whole_cores: Annotated[
        bool, typer.Option("--whole-cores", help="Make SplitCore an Error.")
    ] = False,
    single_numa_node: Annotated[
        bool, typer.Option("--single-numa-node", help="Make SpansNumaNodes an Error.")
    ] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Report this finding as Info.")
    ] = None,
    fail_on: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Report this finding as an Error.")
    ] = None,
    output: Format = TextOrJson.TEXT,
) -> None:
    """Check that the threads in a snapshot run on the CPUs that the kubelet assigned.

    Exits with 0 for Passed, 1 for Failed, and 2 for Inconclusive or an error.
    """
    from seatrial.model.pinning import PinningStatus
    from seatrial.pinning.facts import Facts, Node, Observation
    from seatrial.pinning.judge import judge as judge_facts
    from seatrial.pinning.measuring.offline import pods_in
    from seatrial.runtime.conditions import State, mark

    spec = _spec(
        ignore or [], fail_on or [], whole_cores=whole_cores, single_numa_node=single_numa_node
    )
    taken = _snapshot_in(file, reserved_cpus)
    observation = Observation(_pods_in(pods, taken) if pods else pods_in(taken), taken, bool(pods))
    name = "stdin" if file == "-" else Path(file).stem
    judgement = judge_facts(
        spec, Facts(None, [Node(name, observations=[observation], from_saved_snapshot=True)])
    )
    status = PinningStatus(
        phase=judgement.phase, summary=judgement.summary, results=judgement.results
    )
    state = State.READY if judgement.phase == "Passed" else State.STALLED
    mark(status, state, judgement.phase, judgement.summary, finished=True)
    status.set_findings(judgement.unmeasured + judgement.findings)
    _print(name, status, output)
    raise typer.Exit(_EXIT_CODES.get(judgement.phase, ERROR_EXIT))


def _spec(ignore: list[str], fail_on: list[str], **thresholds: bool) -> "PinningSpec":
    from seatrial.model.pinning import Ignorable, PinningSpec
    from seatrial.model.spelling import did_you_mean

    codes = get_args(Ignorable)
    for flag, given in (("--ignore", ignore), ("--fail-on", fail_on)):
        if unknown := [each for each in given if each not in codes]:
            suggestion = did_you_mean(unknown[0], codes)
            raise UsageError(f"{flag} {unknown[0]}: the codes are {', '.join(codes)}{suggestion}")
    if both := [each for each in fail_on if each in ignore]:
        raise UsageError(f"{both[0]} is given to both --ignore and --fail-on")
    lists = {"ignore": sorted(set(ignore)), "fail_on": sorted(set(fail_on))}
    return PinningSpec.model_validate(
        {"probes": {"enabled": False}, "thresholds": {**thresholds, **lists}}
    )


def _snapshot_in(file: str, reserved_cpus: str | None) -> "Snapshot":
    from seatrial.pinning.pod.saved import from_document

    try:
        taken = from_document(_json_in(file))
    except ValueError as problem:
        raise UsageError(f"{file} is not a whole snapshot: {problem}") from None
    try:
        return taken if reserved_cpus is None else _with_reserved(taken, reserved_cpus)
    except ValueError as problem:
        raise UsageError(f"--reserved-cpus: {problem}") from None


def _with_reserved(taken: "Snapshot", listed: str) -> "Snapshot":
    from seatrial.model.cpusets import describe_cpus, format_cpus, parse_cpus

    given, online = parse_cpus(listed), taken.topology.online
    if not given:
        raise ValueError("the list is empty")
    if absent := given - online:
        raise ValueError(f"the machine has {describe_cpus(online)}, not {format_cpus(absent)}")
    if taken.kubelet is None:
        return taken
    if (recorded := parse_cpus(taken.kubelet.reserved_cpus or "")) and recorded != given:
        raise ValueError(f"the snapshot records {describe_cpus(recorded)}. Leave the flag out")
    return replace(taken, kubelet=replace(taken.kubelet, reserved_cpus=format_cpus(given)))


def _pods_in(file: str, taken: "Snapshot") -> "tuple[Pod, ...]":
    from seatrial.cli.documents import objects_in
    from seatrial.kube.objects import has_ended
    from seatrial.pinning.measuring.pod_requests import read_pod

    listed = objects_in(file)
    try:
        if any(each["status"].get("qosClass") not in _QOS_CLASSES for each in listed):
            raise UsageError(f"{file}: a pod's status.qosClass is missing or unknown")
        live = (it for it in listed if not has_ended(it))
        pods = [(read_pod(each), each["spec"].get("nodeName")) for each in live]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UsageError(f"{file} is not the output of `kubectl get pods -o json`") from None
    seen = {each.pod_uid for each in taken.threads}
    nodes = {node for pod, node in pods if pod.uid in seen}
    if not nodes:
        raise UsageError(f"none of the pods in {file} is in the snapshot")
    return tuple(pod for pod, node in pods if node in nodes)


def _json_in(file: str) -> Any:
    from seatrial.cli.documents import text_in

    try:
        return json.loads(text_in(file))
    except (ValueError, RecursionError) as problem:
        raise UsageError(f"{file} is not valid JSON: {problem}") from None


def _print(name: str, status: "PinningStatus", output: TextOrJson) -> None:
    if output is TextOrJson.JSON:
        fields = {"phase", "summary", "findings", "omittedFindings", "results"}
        print_json(json.dumps({k: v for k, v in status.to_json().items() if k in fields}, indent=2))
        return
    from seatrial.report.text import render

    print_report(render("CpuPinningAudit", name, status))
