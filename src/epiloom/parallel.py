"""Running parts of a step in threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def each(work: Callable[[T], R], parts: Iterable[T], threads: int) -> list[R]:
    """The results in order. The first failure cancels the parts that have not begun."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))


def ahead(work: Callable[[T], R], parts: Iterable[T], threads: int) -> Iterator[R]:
    """As `each`, with only a few parts and results in memory at once."""
    with ThreadPoolExecutor(threads) as pool:
        begun: deque[Future[R]] = deque()
        for part in parts:
            begun.append(pool.submit(work, part))
            if len(begun) > threads:
                yield begun.popleft().result()
        yield from (future.result() for future in begun)
