"""`seatrial init`: prints first trials that fit the user's cluster."""

import shlex
from typing import Annotated

import typer

from seatrial.cli import suggestions
from seatrial.cli.options import Context, Kubeconfig
from seatrial.cli.streams import print_problem, print_text


def init(
    namespace: Annotated[
        str,
        typer.Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="The namespace for the trials. The default, seatrial, is granted by the install.",
            autocompletion=suggestions.namespaces,
        ),
    ] = "seatrial",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Print first trials for this cluster's storage, ingress controllers and nodes.

    It changes nothing. Comments give the grant that the trials need, and say what was left out.
    """
    from seatrial.cli.rights import check_grantable, check_namespace_name, find_operator_namespace
    from seatrial.cli.starters import pinning
    from seatrial.cli.starters.starter import Starter, as_text
    from seatrial.cli.starters.survey import survey
    from seatrial.cli.targets import INSTALL_HINT
    from seatrial.kube.blocking import BlockingClient
    from seatrial.model.attach import ATTACH_LATENCY_PROBE
    from seatrial.model.base import GROUP, OPERATOR_NAMESPACE

    check_namespace_name(namespace)
    client = BlockingClient(kubeconfig, context)
    check_grantable(namespace, find_operator_namespace(client) or OPERATOR_NAMESPACE)
    warnings = []
    if client.is_namespaced(GROUP, ATTACH_LATENCY_PROBE.plural) is None:
        warnings.append(f"The cluster does not know these kinds yet. {INSTALL_HINT}")
    proposals = survey(client, namespace, pinning.propose_if_installed)
    if not any(isinstance(each, Starter) and not each.caution for each in proposals):
        warnings.append("No trial fits as it is. The comments say why.")
    # The grant command in the comments must reach the same cluster as this command.
    flags = {"--kubeconfig": kubeconfig, "--context": context}
    same_cluster = [f"{flag}={value}" for flag, value in flags.items() if value]
    grant = shlex.join(["seatrial", "grant", namespace, *same_cluster])
    print_text(as_text(proposals, namespace, grant, warnings).rstrip())
    for each in warnings:
        print_problem("warning", each)
