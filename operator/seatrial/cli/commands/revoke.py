"""`seatrial revoke`."""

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
from seatrial.cli.streams import complain

if TYPE_CHECKING:
    from seatrial.cli.revocation import Revocation


def revoke(
    name: GrantedNamespace = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even while a trial or a gate there is at work.")
    ] = False,
    ignore_not_found: Annotated[
        bool, typer.Option("--ignore-not-found", help="Succeed if there is no grant.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would go, as YAML, and change nothing.")
    ] = False,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Remove a namespace's runner and all its rights, anywhere.

    Works after the namespace is gone too. Trials, gates and databases stay.
    """
    from seatrial.cli.revocation import at_work, carry_out, holdings_of, revocation_of
    from seatrial.cli.rights import check_namespace_name
    from seatrial.kube.blocking import BlockingClient
    from seatrial.model.base import INTERNAL_NAMESPACES
    from seatrial.model.spelling import did_you_mean

    check_namespace_name(home := one_namespace(name, namespace))
    if home in INTERNAL_NAMESPACES:
        raise UsageError(f"the runner of {home} is part of the install, and goes with it")
    client = BlockingClient(kubeconfig, context)
    holdings = holdings_of(client, home)
    revocation = revocation_of(home, holdings)
    if dry_run:
        _print_plan(revocation)
    if not force and revocation and (busy := at_work(client, home)):
        raise UsageError(
            f"the runner is still needed, to finish or clean up after {', '.join(busy)}."
            " Wait for them, suspend or delete them, or give --force"
        )
    if not dry_run:
        for line in carry_out(client, revocation):
            print(line)
    for each in revocation.foreign:
        complain("warning", f"{each} also names the runner. It is not Seatrial's, so it stays")
    if holdings.unseen:
        raise UsageError(f"rights outside {home} may remain, since {holdings.unseen}")
    if not revocation and not ignore_not_found:
        raise UsageError(f"the namespace {home} has no grant{did_you_mean(home, holdings.granted)}")


def _print_plan(revocation: "Revocation") -> None:
    import yaml

    from seatrial.cli.rights import titled

    for kind, obj, _ in revocation.shared:
        print(f"# {titled(kind, obj)} would stay, for its other subjects alone.")
    if revocation.doomed:
        print("# These would be deleted.")
    references = (
        {
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "metadata": {k: v for k, v in obj["metadata"].items() if k in ("name", "namespace")},
        }
        for kind, obj in revocation.doomed
    )
    print(yaml.safe_dump_all(references, sort_keys=False), end="")
