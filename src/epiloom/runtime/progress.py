"""Progress in the terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich import progress
lazy from rich.console import Console

Progress = Callable[[str, int, int], None]  # the step, the parts done, and the parts in all


def silent(step: str, done: int, total: int) -> None:
    pass


@contextmanager
def shown() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line as each step starts."""
    log = logging.getLogger("epiloom.progress")
    log.setLevel("INFO")
    if not sys.stderr.isatty():
        yield lambda step, done, total: None if done else log.info(step)
        return
    columns = [
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    ]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Checking the options and the sheet", total=None)
        # One part more than there are: the bar would stop its clock at a full count.
        yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total + 1)
