"""A table's cells as a reader sees them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MISSING = "\N{EN DASH}"


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool
    cells: list[str]


def shown_column(name: str, values: Sequence[Any]) -> Column:
    present = [value for value in values if not _missing(value)]
    numeric = bool(present) and all(type(value) in (int, float) for value in present)
    style = _style(present) if numeric else ",.4g"
    return Column(name, numeric, [_shown(value, style) for value in values])


def counted(count: int, noun: str) -> str:
    """`1 sample` or `1,200 samples`, from the plural."""
    return f"{count:,} {noun.removesuffix('s') if count == 1 else noun}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """`a, b and c`, cut short if there are many."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _missing(value: Any) -> bool:
    return value is None or value != value


def _shown(value: Any, style: str) -> str:
    if _missing(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else format(value, "z" + style) if value else "0"


def _style(numbers: list[float]) -> str:
    """The same decimals down a column, unless its values span orders of magnitude, as p-values do."""
    sizes = [abs(number) for number in numbers if number and math.isfinite(number)]
    if all(size == int(size) and size < 1e15 for size in sizes):
        return ",.0f"
    largest = max(sizes)
    if not 1e-3 <= largest < 1e9 or (min(numbers) >= 0 and largest <= 1 and min(sizes) < largest / 100):
        return "#.3g"
    if largest >= 1000 or all(round(size, 1) == size for size in sizes):
        return ",.1f"
    return f",.{max(2, 2 - math.floor(math.log10(largest)))}f"
