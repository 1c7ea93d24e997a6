"""The table in a per-sample file: where it begins, and its columns as numbers, a chunk at a time."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.reader import Head, Name
from epiloom.readers.text import Body, Chunk, is_comment, peek, split, trimmed
from epiloom.support.problems import Problems, listed, quoted
lazy from epiloom.readers.columns import numbers, parse, positions, stripped

NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?%?")
FIRST_CELL = re.compile(r"(chr)?(\d+|[XYM])|cg\d+\w*", re.IGNORECASE)
SPACED_NUMBERS = re.compile(r"\t[\d.]+( [\d.]+){3,}\s*$")  # older modkit puts spaces between its last columns


@dataclass(frozen=True)
class Rows:
    head: Head
    body: Body
    skipped: int  # 1 if R or pandas put row names first
    spaced: bool

    def parse(self, columns: Mapping[int, type], chunk: Chunk) -> tuple[list[Any], Array]:
        """These columns of one of `text.chunks`, and each row's line."""
        name, width = self.body.path.name, self.skipped + len(self.head.rows[0])
        if self.spaced:
            chunk = replace(chunk, text=np.frombuffer(chunk.text.tobytes().replace(b" ", b"\t"), np.uint8))
        kinds = {index + self.skipped: kind for index, kind in columns.items()}
        table = parse(chunk, self.body, width, list(kinds), kinds=kinds)
        if len(self.head.header) > max(columns):  # files that were joined repeat it
            last = max(columns, key=lambda index: columns[index] in (int, float))
            if (cells := table[str(last + self.skipped)]).type == pa.string():
                table = table.filter(pc.not_equal(pc.ascii_lower(cells), self.head.header[last]))
        lines, counts, problems = table["line"].to_numpy(), table["cells"].to_numpy(), Problems()
        uneven = np.flatnonzero(counts != width)
        faults = (f"{name}, line {lines[i]}: has {counts[i]} columns, not {width}." for i in uneven)
        problems.add_some(name, faults, len(uneven))
        parsed = []
        for index, kind in columns.items():
            cells = table[str(index + self.skipped)]
            values, bad, what = _typed(cells, kind)
            rows, column = np.flatnonzero(bad & (counts == width)), index + self.skipped + 1
            faults = (f"{name}, line {lines[i]}, column {column}: {quoted(str(cells[i]))} is not {what}." for i in rows)
            problems.add_some(name, faults, len(rows))
            parsed.append(values)
        problems.stop()
        return parsed, lines


def _typed(cells: pa.ChunkedArray, kind: type) -> tuple[Any, Array, str]:
    """The values, which of them are faulty, and what those should have been."""
    if kind is int:
        return *positions(cells), "a whole number from 0 up"
    if kind is float:
        return *numbers(cells, percent=1), "a number"
    if kind is Name:
        names = stripped(cells).to_pandas().array
    else:  # rows repeat a few chromosomes and strands
        coded = cells.combine_chunks().dictionary_encode()
        names = pd.Categorical(stripped(coded.dictionary).to_pandas())[coded.indices.to_numpy()]
    return names, np.asarray(names == ""), "a name"


def find_rows(path: Path) -> Rows:
    """The table below any title, track line and header."""
    top = peek(path)
    spaced = top.delimiter == "\t" and 2 * sum(bool(SPACED_NUMBERS.search(line)) for line in top.lines) > len(top.lines)
    cells = [split(line.replace(" ", "\t") if spaced else line, top.delimiter) for line in top.lines]
    filled = [i for i, line in enumerate(top.lines) if any(cells[i]) and not _is_remark(line)]
    width = Counter(len(cells[i]) for i in reversed(filled)).most_common(1)[0][0] if filled else 0

    def is_data(row: list[str]) -> bool:
        valued = any(NUMBER.fullmatch(cell) or cell.lower() in ("na", "nan") for cell in row[1:])
        valued |= row[1:] == [""] and bool(re.fullmatch(r"\S*\d{3}\S*", row[0]))  # a probe without a value
        named = all(row[: min(2, width - 1)])
        return bool(FIRST_CELL.fullmatch(row[0]) and len(row) > 1) or (len(row) == width and valued and named)

    first = next((i for i in filled if is_data(cells[i])), None)
    if first is None:
        holds = f"It begins {listed(trimmed(cells[filled[0]]))}." if filled else "It holds only remarks."
        raise InputError(f"{path.name} has no rows of methylation values. {holds}")
    rows = [cells[i] for i in filled if i >= first]
    used = max((len(trimmed(row)) for row in rows if len(row) == width), default=width)
    above = next((trimmed(row) for row in reversed(cells[:first]) if any(row)), [])
    header = [cell.lower().lstrip("# ") for cell in above] if used - 1 <= len(above) <= used else []
    row_names = used > 2 and bool(header) and (len(header) < used or not header[0]) and rows[0][0].isdecimal()
    skipped = int(row_names and len({row[0] for row in rows}) == len(rows))
    rows = sorted((row[skipped:used] for row in rows), key=lambda row: len(row) != used - skipped)
    head = Head("".join(top.lines[:first]), header[skipped - used :], rows)
    return Rows(head, replace(top.body(first), width=width), skipped, spaced)


def _is_remark(line: str) -> bool:
    return is_comment(line) or line.lstrip('"').startswith(("track ", "browser "))
