"""Running parts of a step in threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def cores() -> int:
    return os.process_cpu_count() or 1


def each[T, R](work: Callable[[T], R], parts: Iterable[T], threads: int) -> list[R]:
    """The results in order. The first failure cancels the parts that have not begun."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))


def ahead[T, R](work: Callable[[T], R], parts: Iterable[T], threads: int) -> Iterator[R]:
    """As `each`, with only a few parts and results in memory at once."""
    with ThreadPoolExecutor(threads) as pool:
        begun: deque[Future[R]] = deque()
        for part in parts:
            begun.append(pool.submit(work, part))
            if len(begun) > threads:
                yield begun.popleft().result()
        yield from (future.result() for future in begun)
