"""How soon the command answers, against a bare interpreter and one that only imports typer."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.table import Row, Scale, at_most

ROUNDS = 21
TARGET_MS = 300
SEATRIAL = str(Path(sys.executable).with_name("seatrial"))
HELP = "seatrial --help"
COMMANDS = {
    "python -c pass": [sys.executable, "-c", "pass"],
    'python -c "import typer"': [sys.executable, "-c", "import typer"],
    HELP: [SEATRIAL, "--help"],
    "seatrial wait --help": [SEATRIAL, "wait", "--help"],
    "seatrial --version": [SEATRIAL, "--version"],
}


def milliseconds(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return (time.perf_counter() - began) * 1000


def run(scale: Scale) -> Iterator[Row]:
    # By turns, so that other load on the machine falls on all alike. The first round compiles.
    _, *rounds = (
        {name: milliseconds(each) for name, each in COMMANDS.items()}
        for _ in range(1 + scale(ROUNDS))
    )
    for name in COMMANDS:
        what = f"`{name}`, median of {len(rounds)}"
        median = statistics.median(each[name] for each in rounds)
        yield (
            at_most(what, median, TARGET_MS, "ms")
            if name == HELP
            else Row(what, f"{median:.0f} ms")
        )
