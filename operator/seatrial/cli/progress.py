"""Live progress on standard error: bars on a terminal, and plain lines in a pipe."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column

from seatrial.cli.streams import print_line
from seatrial.cli.targets import Target
from seatrial.model.status import Status
from seatrial.report.view import one_line


class Display:
    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._tasks: dict[Target | str, TaskID] = {}
        self._shown: dict[Target | str, str] = {}

    def show(self, target: Target | str, status: Status | None) -> None:
        line = one_line(f"{target}: {(status and status.summary) or 'Waiting for the operator.'}")
        if not self._bars.disable:
            if target not in self._tasks:
                self._tasks[target] = self._bars.add_task(line, total=None)
            progress = status.progress if status else None
            # Count the cleanup as one more step, because rich stops the timer of a full bar.
            done, total = (progress.done, progress.total + 1) if progress else (None, None)
            self._bars.update(self._tasks[target], description=line, completed=done, total=total)
        elif line != self._shown.get(target):
            print_line(line, sys.stderr)
        self._shown[target] = line

    def remove(self, target: Target | str) -> None:
        if target in self._tasks:
            self._bars.remove_task(self._tasks.pop(target))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hide the bars while the block prints other output."""
        if not self._bars.disable:
            self._bars.stop()
        yield
        self._bars.start()


@contextmanager
def progress_display() -> Iterator[Display]:
    console = Console(stderr=True)
    bars = Progress(
        SpinnerColumn("dots" if console.encoding.startswith("utf") else "line"),
        TimeElapsedColumn(),
        BarColumn(bar_width=12),
        TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold")),
        console=console,
        transient=True,
        refresh_per_second=4,
        # CI systems set FORCE_COLOR, which rich takes for a terminal, but cannot redraw a line.
        disable=not (sys.stderr.isatty() and console.is_interactive),
    )
    if bars.disable:
        yield Display(bars)
        return
    # Exit in an orderly way on SIGTERM, as `timeout` sends it, or the cursor would stay hidden.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with bars:
        yield Display(bars)
