"""`seatrial plan`: shows, from manifests alone, what a gate and the CPU manager would do."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from seatrial.cli.options import Format, TextOrJson, UsageError
from seatrial.cli.streams import print_json, print_text

if TYPE_CHECKING:
    from seatrial.model.base import Json
    from seatrial.pinning.plan import ContainerPlan


def plan(
    filename: Annotated[
        list[str],
        typer.Option(
            "--filename", "-f", metavar="FILE", help="A gate, a database or a workload; - is stdin."
        ),
    ],
    output: Format = TextOrJson.TEXT,
) -> None:
    """Show the capacity that a database needs, whether it is ready, and any warnings.

    For a workload, such as a Deployment, show which containers would get exclusive CPUs.

    Needs no cluster. Exits with 0 whatever the state, and with 2 for an error.
    """
    import asyncio

    from seatrial.cli.documents import objects_in
    from seatrial.cli.plan_text import as_text, cpus_as_text
    from seatrial.cli.targets import target_of
    from seatrial.gate.plan import Unplannable, check_identities, plans_of

    files = ", ".join(filename)
    objects = []
    for file in filename:
        for each in objects_in(file):
            target_of(each, file, None)  # or a mistyped gate would be taken for a database
            objects.append(each)
    if not objects:
        raise UsageError(f"{files} holds no manifest")
    try:
        check_identities(objects)
        workloads = _workloads_among(objects, files)
        plans = asyncio.run(plans_of(objects))
    except Unplannable as problem:
        raise UsageError(f"{files}: {problem}") from None
    if output is TextOrJson.TEXT:
        # A gate reserves nothing for some workloads, such as a DaemonSet, which need not be said.
        named = [identity for identity, _ in workloads]
        texts = [
            as_text(each, with_state=bool(each.subject.get("status")) or each.identity not in named)
            for each in plans
            if each.pools or each.identity not in named
        ]
        print_text("\n\n".join([*texts, *(cpus_as_text(*each) for each in workloads)]))
        return
    items = [{**each.identity, **each.to_json()} for each in plans]
    result = plans[0].to_json() if len(plans) == 1 else {"items": items}
    if workloads:
        result["workloads"] = [
            {**identity, "containers": [each.to_json() for each in containers]}
            for identity, containers in workloads
        ]
    print_json(json.dumps(result, indent=2))


def _workloads_among(objects: "list[Json]", files: str) -> "list[tuple[Json, list[ContainerPlan]]]":
    from seatrial.gate.plan import identity_of
    from seatrial.pinning.plan import plan_containers

    workloads = []
    for each in objects:
        try:
            if containers := plan_containers(each):
                workloads.append((identity_of(each), containers))
        except ValueError as problem:
            subject = "{kind}/{name}".format_map(identity_of(each))
            raise UsageError(f"{files}: {subject}: {problem}") from None
    return workloads
