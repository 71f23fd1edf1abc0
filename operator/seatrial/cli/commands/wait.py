"""`seatrial wait`: waits for the verdicts of trials and gates, and exits with the worst."""

import typer

from seatrial.cli.options import (
    Context,
    Kubeconfig,
    Manifests,
    Namespace,
    Resources,
    Timeout,
    timeout_seconds,
)


def wait(
    resources: Resources = None,
    filename: Manifests = None,
    timeout: Timeout = None,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Wait for verdicts, showing progress, and then print the reports.

    Exits with 0 for Passed or Ready, 1 for Failed, and 2 for Inconclusive or an error.
    A gate's verdict counts only while an operator is running.
    """
    from seatrial.cli.following import follow_to_verdicts
    from seatrial.cli.targets import fetch, targets_of
    from seatrial.kube.blocking import BlockingClient

    seconds, targets = timeout_seconds(timeout), targets_of(resources, filename, namespace)
    client = BlockingClient(kubeconfig, context, seconds)
    found = {target: fetch(client, target) for target in targets}
    raise typer.Exit(follow_to_verdicts(client, found, client.seconds_left()))
