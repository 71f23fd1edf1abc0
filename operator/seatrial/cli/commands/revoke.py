"""`seatrial revoke`: removes a namespace's grant."""

from typing import TYPE_CHECKING, Annotated

import typer

from seatrial.cli.options import (
    Context,
    GrantedNamespace,
    Kubeconfig,
    Namespace,
    UsageError,
    one_namespace,
)
from seatrial.cli.streams import print_line, print_problem, print_text

if TYPE_CHECKING:
    from seatrial.cli.revocation import Revocation


def revoke(
    name: GrantedNamespace = None,
    force: Annotated[
        bool, typer.Option("--force", help="Revoke even if a trial or a gate there is busy.")
    ] = False,
    ignore_not_found: Annotated[
        bool, typer.Option("--ignore-not-found", help="Succeed if there is no grant.")
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Print what would be deleted, as YAML, and change nothing."),
    ] = False,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Remove a namespace's runner account and all its rights, also those in other namespaces.

    This works after the namespace is gone too. Trials, gates and databases stay.
    """
    from seatrial.cli.revocation import apply_revocation, busy_resources, plan_revocation, read_rbac
    from seatrial.cli.rights import check_namespace_name
    from seatrial.kube.blocking import BlockingClient
    from seatrial.model.base import INTERNAL_NAMESPACES
    from seatrial.model.spelling import did_you_mean

    check_namespace_name(granted := one_namespace(name, namespace))
    if granted in INTERNAL_NAMESPACES:
        raise UsageError(f"the runner of {granted} is part of the install, and goes with it")
    client = BlockingClient(kubeconfig, context)
    rbac = read_rbac(client, granted)
    revocation = plan_revocation(granted, rbac)
    if dry_run:
        _print_plan(revocation)
    if not force and revocation and (busy := busy_resources(client, granted)):
        raise UsageError(
            f"the runner is still needed, to finish or clean up after {', '.join(busy)}."
            " Wait for them, suspend or delete them, or give --force"
        )
    if not dry_run:
        for line in apply_revocation(client, revocation):
            print_line(line)
    for each in revocation.foreign:
        print_problem("warning", f"{each} also names the runner. It is not Seatrial's, so it stays")
    if rbac.incomplete_because:
        raise UsageError(f"rights outside {granted} may remain, since {rbac.incomplete_because}")
    if not revocation and not ignore_not_found:
        raise UsageError(
            f"the namespace {granted} has no grant{did_you_mean(granted, rbac.granted_namespaces)}"
        )


def _print_plan(revocation: "Revocation") -> None:
    import yaml

    from seatrial.cli.rights import display_name

    for kind, obj, _ in revocation.shared:
        print_line(f"# {display_name(kind, obj)} would stay, for its other subjects alone.")
    if revocation.to_delete:
        print("# These would be deleted.")
    references = (
        {
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "metadata": {k: v for k, v in obj["metadata"].items() if k in ("name", "namespace")},
        }
        for kind, obj in revocation.to_delete
    )
    if revocation.to_delete:
        print_text(yaml.safe_dump_all(references, sort_keys=False).rstrip())
