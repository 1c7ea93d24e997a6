"""Gathering the problems of several inputs, so that one run reports them all."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from epiloom.errors import InputError

MAX_PER_FILE = 20


class Problems(list[str]):
    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Note an `InputError` raised inside, and go on."""
        try:
            yield
        except InputError as error:
            self.extend(error.problems)

    def add_some(self, file: str, problems: Iterable[str], count: int) -> None:
        """The first few of a file's `count` problems, so that one file does not crowd out the others."""
        self.extend(problem for problem, _ in zip(problems, range(MAX_PER_FILE), strict=False))
        if count > MAX_PER_FILE:
            self.append(f"{file} has {count - MAX_PER_FILE:,} more such problems.")

    def stop(self) -> None:
        if self:
            raise InputError(*dict.fromkeys(self))


def quoted(cell: str) -> str:
    """A user's text for a message: short, and with invisible characters shown."""
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more
