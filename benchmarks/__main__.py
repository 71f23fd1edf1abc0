"""Run benchmarks, print one table, and exit with 1 if a target is missed."""

import argparse
import importlib
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator

from benchmarks.harness.table import Row, Scale, as_markdown
from seatrial_lab.errors import LabError

DEFAULT = ("footprint", "large-cluster", "growth", "growth-routes", "leaks")
OTHERS = (
    "attach-accuracy",
    "attach-fsync",
    "attach-memory",
    "cli-start",
    "gate-environments",
    "gate-reaction",
    "gate-waiting",
    "ingress-accuracy",
    "ingress-study",
    "ingress-writes",
    "pinning-judge",
    "pinning-snapshot",
    "scrape",
    "why",
)


def rows_of(name: str, scale: Scale) -> Iterator[Row]:
    """Run one benchmark. If it fails, its rows so far are kept and the others still run."""
    try:
        yield from importlib.import_module(f"benchmarks.{name.replace('-', '_')}").run(scale)
    except Exception as problem:
        if not isinstance(problem, LabError):
            traceback.print_exc()
        yield Row(f"`{name}`", f"did not finish: {problem}", "finishes", met=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"The default is {' '.join(DEFAULT)}. The others are {' '.join(OTHERS)}.",
    )
    parser.add_argument("names", nargs="*", default=DEFAULT, metavar="NAME")
    parser.add_argument("--scale", type=float, default=1, help="0.1 is a tenth of each size")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in DEFAULT + OTHERS]:
        parser.error(f"there is no benchmark {unknown[0]}. {parser.epilog}")
    if not 0.1 <= options.scale <= 10:
        parser.error("--scale must be from 0.1 to 10")

    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as bytecode:
        # The image holds bytecode, and `make setup` compiles none.
        os.environ["PYTHONDONTWRITEBYTECODE"] = ""
        os.environ.setdefault("PYTHONPYCACHEPREFIX", bytecode)
        for name in options.names:
            began = time.monotonic()
            for row in rows_of(name, Scale(options.scale)):
                rows.append(row)
                print(f"{name}: {row.what}: {row.measured}", file=sys.stderr)
            print(f"{name} took {time.monotonic() - began:.0f} s.\n", file=sys.stderr)
    print(as_markdown(rows))
    sys.exit(any(row.met is False for row in rows))


if __name__ == "__main__":
    main()
