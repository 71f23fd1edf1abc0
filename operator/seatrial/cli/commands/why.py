"""`seatrial why`: explains slow or stuck pod starts from what the cluster still holds."""

import json
from typing import Annotated

import typer

from seatrial.cli.options import Context, Format, Kubeconfig, Namespace, TextOrJson, UsageError
from seatrial.cli.streams import print_json, print_report


def why(
    target: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KIND/NAME]",
            help="A pod, statefulset, deployment or namespace. The default is the namespace.",
        ),
    ] = None,
    slower_than: Annotated[
        str, typer.Option(metavar="DURATION", help="A start that takes longer is slow or stuck.")
    ] = "20s",
    output: Format = TextOrJson.TEXT,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Explain why pods with volumes started slowly, or have not started.

    Needs no operator, and only reads. Times are good to a second. Exits with 0 whatever it finds,
    and with 2 for an error.
    """
    from seatrial.attach.explaining.explain import explain
    from seatrial.cli.why_reading import read_state, scope_of
    from seatrial.cli.why_text import as_text
    from seatrial.kube.blocking import BlockingClient
    from seatrial.model.duration import parse_duration

    try:
        limit = parse_duration(slower_than)
    except ValueError as problem:
        raise UsageError(f"--slower-than {problem}") from None
    if limit < 1:
        raise UsageError("--slower-than must be at least 1s, since the API's times have no less")
    scope = scope_of(target or [], namespace)
    client = BlockingClient(kubeconfig, context)
    scope = scope._replace(namespace=scope.namespace or client.namespace)
    state, notes = read_state(client, scope)
    explanation = explain(state, limit)
    explanation.notes[:0] = notes
    if output is TextOrJson.JSON:
        print_json(json.dumps(explanation.to_json(), indent=2))
    else:
        print_report(as_text(scope.title, explanation))
