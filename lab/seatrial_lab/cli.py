"""The `seatrial-lab` command."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from seatrial.model.duration import parse_duration
from seatrial_lab import demo as demonstration
from seatrial_lab import install, lifecycle
from seatrial_lab.errors import LabError
from seatrial_lab.fixtures.catalog import OPTIONAL
from seatrial_lab.lab import Lab, Settings
from seatrial_lab.nodes.images import load_archive

app = typer.Typer(
    help="A real Kubernetes cluster in Linux namespaces, with Seatrial installed.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    add_completion=False,
)
image = typer.Typer(help="The images on the lab's nodes.", no_args_is_help=True)
app.add_typer(image, name="image")

Name = Annotated[str, typer.Option(help="Labs with different names run side by side.")]


@app.command()
def up(
    name: Name = "default",
    nodes: Annotated[int, typer.Option(min=1, max=20, help="Worker nodes.")] = 2,
    tick: Annotated[str, typer.Option(help="How often kubelets report; 10s is usual.")] = "1s",
    vm: Annotated[bool, typer.Option("--vm", help="Add an emulated node with 12 CPUs.")] = False,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="PART", help=f"Leave out one of {', '.join(OPTIONAL)}. Repeatable."),
    ] = None,
    bare: Annotated[
        bool, typer.Option("--bare", help="Install nothing of Seatrial, as for `seatrial check`.")
    ] = False,
) -> None:
    """Start the cluster, its fixtures and the operator."""
    try:
        parse_duration(tick)
    except ValueError as problem:
        raise LabError(f"--tick {problem}") from None
    lifecycle.up(Lab(name), Settings(nodes, tick, vm, tuple(without or ()), bare))
    option = "" if name == "default" else f" --name {name}"
    print(f"Ready. Try: seatrial-lab exec{option} -- kubectl get nodes")


@app.command("exec")
def execute(command: list[str], name: Name = "default") -> None:
    """Run a command in the lab's network, with kubectl and KUBECONFIG."""
    lab = Lab(name)
    arguments = lab.command(command)
    os.execvpe(arguments[0], arguments, lab.environment)


@image.command()
def load(
    archives: Annotated[
        list[Path],
        typer.Argument(exists=True, dir_okay=False, help="Files as `docker save` writes them."),
    ],
    name: Name = "default",
) -> None:
    """Put images on every node, and on those that start later."""
    for archive in archives:
        for each in load_archive(Lab(name), archive):
            print(f"Loaded {each}")


@app.command()
def reload(name: Name = "default") -> None:
    """Restart the operator with the checkout's code and manifests."""
    install.reload(Lab(name))


@app.command()
def down(name: Name = "default") -> None:
    """Stop the lab and remove everything of it."""
    lifecycle.down(Lab(name))


@app.command()
def demo() -> None:
    """Start a lab, run the four examples, and stop it."""
    demonstration.demo()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up as on Ctrl-C
    try:
        app()
    except LabError as problem:
        sys.exit(f"error: {problem}")
