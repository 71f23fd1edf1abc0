"""The entry point, and the flags that come before a command."""

import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperGroup

from seatrial.cli.commands import (
    check,
    compare,
    completion,
    cpus,
    grant,
    init,
    manifests,
    plan,
    report,
    rerun,
    revoke,
    run,
    wait,
    why,
)
from seatrial.cli.options import ERROR_EXIT, Context, Kubeconfig, Namespace, UsageError
from seatrial.cli.streams import print_problem, print_text, set_up_streams
from seatrial.kube.errors import KubeError

_COMMANDS = (
    check.check,
    why.why,
    init.init,
    wait.wait,
    report.report,
    compare.compare,
    rerun.rerun,
    plan.plan,
    grant.grant,
    revoke.revoke,
    manifests.manifests,
    run.run,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"seatrial {version('seatrial')}")
        raise typer.Exit


def _global_options(
    call: typer.Context,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Prove a Kubernetes cluster before it carries a workload.

    Runs as `seatrial`, and as the plugin `kubectl seatrial`.
    """
    assert isinstance(call.command, TyperGroup)
    name = str(call.invoked_subcommand)
    # Refuse a -n that would be ignored: `-n x manifests` must not seem to install into x.
    if namespace and not any("-n" in each.opts for each in call.command.commands[name].params):
        raise UsageError(f"{name} takes no namespace")
    given: dict[str, object] = {
        "namespace": namespace,
        "kubeconfig": kubeconfig,
        "context": context,
    }
    given["contexts"] = context and [context]  # for a command that takes several
    call.default_map = {name: {key: value for key, value in given.items() if value}}


def application(*, as_plugin: bool = False) -> typer.Typer:
    """As a kubectl plugin it offers no completion scripts, since kubectl does the completing."""
    app = typer.Typer(
        callback=_global_options,
        add_completion=not as_plugin,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in _COMMANDS:
        app.command()(command)
    if not as_plugin:
        app.command()(completion.completion)
    app.add_typer(cpus.app, name="cpus")
    return app


def main() -> None:
    set_up_streams()
    as_plugin = Path(sys.argv[0]).stem == "kubectl-seatrial"
    try:
        application(as_plugin=as_plugin)(prog_name="kubectl seatrial" if as_plugin else "seatrial")
    except (UsageError, KubeError) as problem:
        print_problem("error", problem)
        sys.exit(ERROR_EXIT)
    except Exception:
        print_text(traceback.format_exc().rstrip(), sys.stderr)
        sys.exit(ERROR_EXIT)  # Python would exit with 1, which means the verdict Failed


def complete_for_kubectl() -> None:
    """`kubectl_complete-seatrial`, which kubectl calls with the words typed so far."""
    print(*completion.for_kubectl(application(), sys.argv[1:]), sep="\n")
