"""BED files."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from epiloom.chromosomes import canonical
from epiloom.errors import InputError
from epiloom.readers.columns import chromosomes, positions, read_all, report_rows
from epiloom.readers.headers import CHROM_NAMES, find
from epiloom.readers.text import Head, peek
from epiloom.support.problems import Problems, listed

MAX_COLUMNS = 100


def read_bed(path: Path) -> pd.DataFrame:
    """`chrom start end name`, then any further columns as text, under `column5` and so on. Sorted."""
    head = peek(path)
    first = first_interval(head)
    if first is None:
        raise InputError(
            f"{path.name} is not a BED file: no row starts with a chromosome, a start and an end. "
            f"Its first row holds {listed(next(filter(None, head.rows)))}."
        )
    width = max(len(row) for row in head.rows[first:] if row and not _is_remark(row[0]))
    order = _column_order(head, first, min(width, MAX_COLUMNS))
    names = ["chrom", "start", "end", "name", *(f"column{i}" for i in range(5, len(order) + 1))]
    table = read_all(head.body(first), width, dict(zip(names, order, strict=False)))
    if pc.max(table["cells"]).as_py() and width < MAX_COLUMNS:  # later rows have columns that the first ones lack
        width = pc.max(table["cells"]).as_py()
        order += range(len(order), min(width, MAX_COLUMNS))
        names += [f"column{i}" for i in range(len(names) + 1, len(order) + 1)]
        table = read_all(head.body(first), width, dict(zip(names, order, strict=False)))

    problems = Problems()
    chrom = chromosomes(table["chrom"])
    start, end = positions(table["start"])[0], positions(table["end"])[0]
    for column, bad, fault in [
        (0, chrom.isna(), "is not a chromosome"),
        (1, start < 0, "is not a position"),
        (2, end < 0, "is not a position"),
        (2, (end >= 0) & (end <= start), "does not lie beyond the start. In BED, position 100 alone is 99 to 100"),
    ]:
        report_rows(path, table, bad, names[column], str(order[column] + 1), fault, problems)
    problems.stop()
    text = {name: table[name].to_pandas() if name in table.column_names else None for name in names[3:]}
    bed = pd.DataFrame({"chrom": chrom, "start": start, "end": end, **text}).astype({"name": "str"})
    ranks = [pd.factorize(bed[name], sort=True)[0] for name in reversed(names[3:])]
    return bed.iloc[np.lexsort([*ranks, end, start, chrom.codes])].astype({"chrom": "str"}).reset_index(drop=True)


def check_shared(file: str, own: Sequence[str], data: Sequence[str]) -> None:
    """Refuse a file of intervals that can meet none of the data, whose chromosomes are `data`."""
    if len(data) and set(map(canonical, own)).isdisjoint(map(canonical, data)):
        raise InputError(
            f"{file} shares no chromosome with the data: it has {listed(own, 3)}, and the data has {listed(data, 3)}. "
            "Both must be of one assembly, and use its names."
        )


def first_interval(head: Head) -> int | None:
    """The line on which the intervals begin, below any title, track lines and header; None if there are none."""
    rows = head.rows
    numeric = [len(row) > 2 and not _is_remark(row[0]) and sum(map(_is_position, row[1:4])) > 1 for row in rows]
    if not any(numeric):
        return None
    first = numeric.index(True)
    # A faulty row above it is still a row, to be reported and not skipped.
    faulty = (i for i in range(first) if len(rows[i]) > 1 and re.fullmatch(r"(?i)(chr)?(\d+|[XYM])", rows[i][0]))
    return next(faulty, first)


def _is_position(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d[\d\s.,'eE+]*", cell))


def _is_remark(cell: str) -> bool:
    return bool(re.match(r"#|(track|browser)\b", cell))


def _column_order(head: Head, first: int, width: int) -> list[int]:
    """BED's order, unless a header puts the coordinates elsewhere, as UCSC's tables and R's row names do."""
    header = next((row for row in reversed(head.rows[:first]) if row), [])
    header = [""] * (
        len(head.rows[first]) == len(header) + 1
        and find(header, CHROM_NAMES) == 0
        and bool(re.match(r"(?i)chr", head.rows[first][1]))
    ) + header
    named = [find(header, names) for names in (CHROM_NAMES, ["start", "chromstart"], ["end", "chromend", "stop"])]
    front = [i for i in named if i is not None and i < width]
    if len(front) < 3:
        row = head.rows[first]  # UCSC's tables come without their header, and begin with a number
        return list(range(width > 3 and row[0].isdecimal() and row[1].startswith("chr"), width))
    name = find(header, ["name"])
    front += [] if name is None or name >= width else [name]
    return [*front, *(i for i in range(front[0], width) if i not in front)]
