"""The one loop over a schedule's steps: all of them on one machine, or a task's share under Nextflow."""

import logging
import time
from collections.abc import Callable, Iterable
from itertools import count
from pkgutil import resolve_name

from epiloom.planning.schedule import Step
from epiloom.runtime.progress import Progress, silent
from epiloom.support.parallel import each
from epiloom.support.workspace import Workspace
lazy from epiloom.engines.context import Context, open_context

log = logging.getLogger("epiloom")


def run_steps(
    steps: Iterable[Step],
    work: Workspace,
    threads: int = 1,
    progress: Progress = silent,
    open_engine: Callable[[str, Workspace], Context] | None = None,
) -> None:
    """The host's steps share out their own work. An engine's map step is called for each key, in threads."""
    context = None
    for step in steps:
        keys = work.keys(step.over) if step.over else []
        if step.over and not keys:
            continue
        label, start = f"{step.engine or step.group}: {step.name.replace('_', ' ')}", time.perf_counter()
        progress(label, 0, len(keys) or 1)
        function = resolve_name(f"epiloom.{step.function}")
        if not step.engine:
            function(work, threads)
        else:
            if context is None or context.job.name != step.engine:
                context = (open_engine or open_context)(step.engine, work)
            if keys:
                _map(function, context, keys, threads, lambda done: progress(label, done, len(keys)))  # noqa: B023
            else:
                function(context)
        log.debug("%s took %.2f s", label, time.perf_counter() - start)


def _map(function: Callable, context: Context, keys: list[str], threads: int, tell: Callable[[int], None]) -> None:
    done = count(1)

    def one(key: str) -> None:
        function(context, key)
        tell(next(done))

    each(one, keys, threads)
