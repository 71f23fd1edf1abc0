"""Bringing a lab up and down."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from seatrial_lab import cgroups, tools
from seatrial_lab.errors import LabError
from seatrial_lab.fixtures.catalog import OPTIONAL
from seatrial_lab.install import build_images, install
from seatrial_lab.lab import Lab, Settings, Tier
from seatrial_lab.nodes import machine
from seatrial_lab.processes import module, recall, remember, spawn
from seatrial_lab.supervisor import tear_down
from seatrial_lab.tiers import best_tier
from seatrial_lab.waiting import wait_for


def up(lab: Lab, settings: Settings) -> None:
    """Start the lab, and wait until its fixtures and operator are ready. A failure removes it."""
    if lab.is_up:
        raise LabError(f"the lab {lab.name} is already up: run seatrial-lab down --name {lab.name}")
    if unknown := [each for each in settings.without if each not in OPTIONAL]:
        raise LabError(f"--without takes one of {', '.join(OPTIONAL)}, and not {unknown[0]!r}")
    tier, reason = best_tier()
    if settings.vm and tier is not Tier.REAL:
        raise LabError(f"--vm needs a lab with real nodes, but {reason}")
    down(lab)  # Remove what a crash or a reboot has left.
    try:
        lab.folder.mkdir(parents=True, mode=0o700)
        lab.save(replace(settings, tier=tier))
        if tier is Tier.REAL:
            tools.node_path()
            tools.coredns()
            build_images(lab)
        if settings.vm:
            machine.packages()
        print(f"Starting the lab {lab.name}: {reason}.", file=sys.stderr)
        scope = cgroups.scope_command() if tier is Tier.REAL else []
        supervisor = spawn([*scope, *module("supervisor", lab.name)], lab.log("lab"))
        remember(supervisor.pid, lab.pid_file("supervisor"))
        wait_for(
            "the API server", lambda: lab.check_up() and (lab.folder / "api.ready").exists(), 600
        )
        install(lab)
    except BaseException:
        down(lab)
        raise


def down(lab: Lab) -> None:
    if supervisor := recall(lab.pid_file("supervisor")):
        supervisor.terminate()
        supervisor.wait(180)
    tear_down(lab)


@contextmanager
def temporary(purpose: str, settings: Settings) -> Iterator[Lab]:
    """A lab that ends with this block, or with this process if that is killed."""
    lab = Lab(f"{purpose}-{os.getpid()}")
    up(lab, replace(settings, tied_to=os.getpid()))
    try:
        yield lab
    finally:
        down(lab)
