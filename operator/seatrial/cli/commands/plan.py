"""`seatrial plan`: shows, from manifests alone, what a gate would do for a database."""

import json
from enum import StrEnum
from typing import Annotated

import typer

from seatrial.cli.options import UsageError
from seatrial.cli.streams import print_json, print_text


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


def plan(
    filename: Annotated[
        list[str],
        typer.Option(
            "--filename", "-f", metavar="FILE", help="A gate, or a database's manifest; - is stdin."
        ),
    ],
    output: Annotated[Output, typer.Option("--output", "-o", help="The format.")] = Output.TEXT,
) -> None:
    """Show the capacity that a database needs, whether it is ready, and any warnings.

    Needs no cluster. Exits with 0 whatever the state, and with 2 for an error.
    """
    import asyncio

    from seatrial.cli.documents import objects_in
    from seatrial.cli.plan_text import as_text
    from seatrial.cli.targets import target_of
    from seatrial.gate.plan import Unplannable, plans_of

    files = ", ".join(filename)
    objects = []
    for file in filename:
        for each in objects_in(file):
            target_of(each, file, None)  # or a mistyped gate would be taken for a database
            objects.append(each)
    if not objects:
        raise UsageError(f"{files} holds no manifest")
    try:
        plans = asyncio.run(plans_of(objects))
    except Unplannable as problem:
        raise UsageError(f"{files}: {problem}") from None
    if output is Output.TEXT:
        print_text("\n\n".join(map(as_text, plans)))
    elif len(plans) == 1:
        print_json(json.dumps(plans[0].to_json(), indent=2))
    else:
        items = [{**each.identity, **each.to_json()} for each in plans]
        print_json(json.dumps({"items": items}, indent=2))
