"""`seatrial run`, which starts the operator."""

import errno
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from typing import Annotated

import typer

from seatrial.cli.options import (
    ERROR_EXIT,
    Context,
    Kubeconfig,
    PullSecrets,
    UsageError,
    check_image,
)
from seatrial.kube.errors import KubeError

log = logging.getLogger(__name__)


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def run(
    image: Annotated[
        str,
        typer.Option(envvar="SEATRIAL_IMAGE", help="Seatrial's image, for the pods it creates."),
    ],
    pull_secrets: PullSecrets = None,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="Where the operator's Lease lives.")
    ] = "seatrial-system",
    audit: Annotated[
        bool,
        typer.Option(
            help="Run CpuPinningAudits. With --no-audit, their status says that they are off."
        ),
    ] = True,
    host: Annotated[
        str, typer.Option(help="The address of the health and metrics endpoints; '' for all.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port of those endpoints.")
    ] = 8080,
    log_format: Annotated[
        LogFormat, typer.Option(help="With json, every line is one object.")
    ] = LogFormat.TEXT,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log in detail.")] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Run the operator, in a pod or from a kubeconfig."""
    from seatrial.runtime import logs

    as_json = log_format is LogFormat.JSON
    logs.configure(as_json=as_json, verbose=verbose)  # first, since an import may warn
    with _logging_failure() if as_json else nullcontext():
        check_image(image, secrets := pull_secrets or [])

        import asyncio

        from seatrial.cli.controllers import controllers
        from seatrial.runtime.operator import Options, operate

        options = Options(image, namespace, host or None, port, kubeconfig, context, secrets)
        try:
            asyncio.run(operate(controllers(audit=audit), options))
        except socket.gaierror as problem:
            raise UsageError(f"--host {host}: {problem.strerror}") from None
        except OSError as problem:
            if problem.errno not in (errno.EADDRINUSE, errno.EADDRNOTAVAIL, errno.EACCES):
                raise
            raise UsageError(f"{problem.strerror}. Choose another --host or --port.") from None


@contextmanager
def _logging_failure() -> Iterator[None]:
    """Log a fatal error as JSON. `main` would print it as plain text."""
    try:
        yield
    except (UsageError, KubeError) as problem:
        log.critical("%s", problem)
        raise typer.Exit(ERROR_EXIT) from None
    except Exception:
        log.critical("The operator failed", exc_info=True)
        raise typer.Exit(ERROR_EXIT) from None
