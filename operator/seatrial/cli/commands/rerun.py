"""`seatrial rerun`: asks the operator for a new run, by changing an annotation."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from seatrial.cli.options import (
    Context,
    Kubeconfig,
    Manifests,
    Namespace,
    Resources,
    Timeout,
    UsageError,
    timeout_seconds,
)


def rerun(
    resources: Resources = None,
    filename: Manifests = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Then wait as `seatrial wait` does, with its exit codes.")
    ] = False,
    timeout: Timeout = None,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Start a new run of a trial, or retry what failed in a gate.

    A run that is under way is stopped and cleaned up first.
    """
    from seatrial.cli.following import follow_to_verdicts
    from seatrial.cli.targets import fetch, targets_of
    from seatrial.kube.blocking import BlockingClient
    from seatrial.kube.objects import dig
    from seatrial.kube.resources import Resource
    from seatrial.model.base import RERUN_ANNOTATION

    if timeout and not wait:
        raise UsageError("--timeout needs --wait")
    seconds, targets = timeout_seconds(timeout), targets_of(resources, filename, namespace)
    client = BlockingClient(kubeconfig, context, seconds)
    found = {target: fetch(client, target) for target in targets}
    for target, obj in found.items():
        if dig(obj, "spec", "suspend"):
            raise UsageError(f"{target} is suspended. Set its spec.suspend to false first")
    # The time has microseconds, because only a value that differs from the last one starts a run.
    changes = {"metadata": {"annotations": {RERUN_ANNOTATION: datetime.now(UTC).isoformat()}}}
    for target, obj in found.items():
        found[target] = client.patch(Resource.of(target.kind), obj, changes)
        typer.echo(f"{target}: rerun requested", err=wait)
    if wait:
        raise typer.Exit(follow_to_verdicts(client, found, client.seconds_left()))
