"""`seatrial check`."""

from typing import Annotated

import typer

from seatrial.cli import suggestions
from seatrial.cli.options import Kubeconfig, PullSecrets, UsageError, check_image, timeout_seconds
from seatrial.cli.output import Output, print_reports

_BASE_IMAGE = "python:3.13-slim"


def check(
    filename: Annotated[
        list[str] | None,
        typer.Option(
            "--filename",
            "-f",
            metavar="FILE",
            help="Run these trials instead: a manifest, a folder, or - for stdin.",
        ),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="Create objects only in this namespace, instead of in a temporary one.",
            autocompletion=suggestions.namespaces,
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Run the plan without asking.")] = False,
    output: Annotated[Output, typer.Option("--output", "-o", help="The format.")] = Output.TEXT,
    details: Annotated[
        bool, typer.Option("--details", help="In text, show each trial's whole report too.")
    ] = False,
    base_image: Annotated[
        str | None,
        typer.Option(
            metavar="IMAGE",
            help=f"The pods' image, with Python 3.11 or later. The default is {_BASE_IMAGE}.",
        ),
    ] = None,
    image: Annotated[
        str | None,
        typer.Option("--image", metavar="IMAGE", help="Use a built image of Seatrial instead."),
    ] = None,
    pull_secrets: PullSecrets = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long each trial may take.")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log in detail.")] = False,
    kubeconfig: Kubeconfig = None,
    contexts: Annotated[
        list[str] | None,
        typer.Option(
            "--context",
            metavar="NAME",
            help="The kubeconfig context. Repeat it to check several clusters side by side.",
            autocompletion=suggestions.contexts,
        ),
    ] = None,
) -> None:
    """Test a cluster's storage, ingress and CPU pinning, and give one answer.

    It installs nothing, and removes what it creates. Exits with 0 for FIT, 1 for NOT FIT, and 2 for
    INCONCLUSIVE or an error.
    """
    check_image(image, pull_secrets or [])
    check_image(base_image, [], "--base-image")
    if image and base_image:
        raise UsageError("give either --image or --base-image")
    if pull_secrets and namespace is None:
        raise UsageError("--image-pull-secret needs -n, since a temporary namespace has no Secrets")
    if (seconds := timeout_seconds(timeout)) is not None and seconds < 1:
        raise UsageError("--timeout must be at least 1s")
    if "" in (contexts or []):  # an unset variable must not select the current context
        raise UsageError("the name of a context is empty")

    from seatrial.cli.checking.clusters import Interrupted, PodImage
    from seatrial.cli.checking.plan import checks_in
    from seatrial.cli.checking.session import check_clusters
    from seatrial.cli.rights import check_namespace_name
    from seatrial.cli.streams import print_report
    from seatrial.report.text import closing
    from seatrial.runtime import logs

    if namespace is not None:
        check_namespace_name(namespace)
    if verbose:
        logs.configure(as_json=False, verbose=True)
    given = checks_in(filename) if filename else []
    pods = PodImage(image or base_image or _BASE_IMAGE, bool(image), pull_secrets or [])
    chosen: list[str | None] = [*dict.fromkeys(contexts or [])] or [None]
    try:
        summary = check_clusters(kubeconfig, chosen, namespace, given, pods, seconds, confirmed=yes)
    except Interrupted as interruption:
        raise typer.Exit(interruption.exit_code) from None
    if output is Output.TEXT and not details:
        print_report(closing(summary))
    else:
        print_reports(summary, output, summarize=True)
    raise typer.Exit(summary.exit_code)
