"""`seatrial grant`: gives the operator an account and rights to work in one namespace."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from seatrial.cli.options import (
    Context,
    GrantedNamespace,
    Kubeconfig,
    Namespace,
    UsageError,
    one_namespace,
)
from seatrial.cli.streams import print_line


def _repeatable(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{meaning} Repeatable.")


def grant(
    name: GrantedNamespace = None,
    resource: Annotated[
        list[str] | None,
        _repeatable(
            "PLURAL.GROUP", "Let gates create this kind, such as clusters.postgresql.cnpg.io."
        ),
    ] = None,
    resource_in: Annotated[
        list[str] | None,
        _repeatable("NAMESPACE/PLURAL.GROUP", "Let a gate's steps create this kind there."),
    ] = None,
    cluster_resource: Annotated[
        list[str] | None,
        _repeatable(
            "PLURAL.GROUP",
            "Let a gate's steps create a cluster-scoped kind, such as nodepools.karpenter.sh.",
        ),
    ] = None,
    read_trials: Annotated[
        list[str] | None, _repeatable("NAMESPACE", "Let gates require the trials there.")
    ] = None,
    read_audits: Annotated[
        bool, typer.Option("--read-audits", help="Let gates require a CpuPinningAudit.")
    ] = False,
    read_controller: Annotated[
        list[str] | None,
        _repeatable(
            "NAMESPACE", "Let scale tests read the pods and logs of an ingress controller there."
        ),
    ] = None,
    scale_controller: Annotated[
        list[str] | None,
        _repeatable(
            "NAMESPACE", "Let scale tests read and also scale an ingress controller there."
        ),
    ] = None,
    read_usage: Annotated[
        bool,
        typer.Option(
            "--read-usage", help="Let scale tests read any pod's memory and CPU from the kubelets."
        ),
    ] = False,
    certificates: Annotated[
        bool,
        typer.Option(
            "--certificates",
            help="Let scale tests give their hosts certificates. It covers all Secrets there.",
        ),
    ] = False,
    observe: Annotated[
        list[str] | None, _repeatable("NAMESPACE", "Let probes observe the pods that start there.")
    ] = None,
    operator_namespace: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Where the operator runs. It is looked up, but --dry-run assumes seatrial-system.",
        ),
    ] = None,
    repair: Annotated[
        bool,
        typer.Option(
            "--repair",
            help="Grant nothing, but make every existing grant end with its namespace."
            " Grants that an earlier version made need this once.",
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the YAML and change nothing.")
    ] = False,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Let Seatrial work in a namespace, as the ServiceAccount seatrial-runner.

    Rights outside the namespace are removed when the namespace is deleted.
    """
    import yaml

    from seatrial.cli import granting, rights
    from seatrial.kube.blocking import BlockingClient
    from seatrial.model.base import OPERATOR_NAMESPACE

    if repair:
        elsewhere = (resource_in, cluster_resource, read_trials, read_controller, scale_controller)
        switches = (read_audits, read_usage, certificates, dry_run)
        if any((name, namespace, resource, *elsewhere, observe, *switches)):
            raise UsageError("--repair covers all namespaces, and takes no flag of a grant")
        for line in granting.repair_grants(BlockingClient(kubeconfig, context)):
            print_line(line)
        return
    namespace = one_namespace(name, namespace)
    secrets = ["secrets"] if certificates else []
    resources: list[rights.Scoped] = [
        *((namespace, each) for each in dict.fromkeys([*(resource or []), *secrets])),
        *map(_split, resource_in or []),
        *((None, each) for each in cluster_resource or []),
    ]
    places = {
        rights.TRIAL_READER: read_trials,
        rights.CONTROLLER_READER: [*(read_controller or []), *(scale_controller or [])],
        rights.CONTROLLER_SCALER: scale_controller,
        rights.OBSERVER: observe,
    }
    roles: list[rights.Scoped] = [
        (where, role) for role, listed in places.items() for where in dict.fromkeys(listed or [])
    ]
    if read_audits:
        roles.append((None, rights.AUDIT_READER))
    if read_usage:
        roles.append((None, rights.USAGE_READER))
    wanted = rights.Grant(namespace, operator_namespace or OPERATOR_NAMESPACE, resources, roles)
    objects = rights.printed_objects(wanted)  # this also checks the names
    if dry_run:
        for each in cluster_resource or []:
            print(f"# If {each} is namespaced, this grants it in every namespace.")
        print(yaml.safe_dump_all((obj for _, obj in objects), sort_keys=False), end="")
        return
    client = BlockingClient(kubeconfig, context)
    if not operator_namespace and (found := rights.find_operator_namespace(client)):
        wanted = replace(wanted, operator_namespace=found)
    granting.check_grant(client, wanted)
    for line in granting.apply_grant(client, wanted):
        print_line(line)


def _split(text: str) -> tuple[str, str]:
    namespace, slash, resource = text.partition("/")
    if not slash:
        raise UsageError(f"--resource-in {text!r} is not NAMESPACE/PLURAL.GROUP")
    return namespace, resource
