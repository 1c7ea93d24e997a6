"""Running parts of a step in threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def each(work: Callable[[T], R], parts: Iterable[T], threads: int) -> list[R]:
    """The results in order. The first failure cancels the parts that have not begun."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))
