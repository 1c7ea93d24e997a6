"""The table in a per-sample file: where it begins, and its columns as numbers, a chunk at a time."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.reader import Head, Name
from epiloom.readers.text import NO_NUMBER, Body, is_comment, not_text, peek, split, trimmed
from epiloom.support.problems import Problems, listed, quoted
lazy from epiloom.readers.columns import positions
lazy from epiloom.readers.numbers import KEY, PERCENT, SKIP, parse_lines

NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?%?")
FIRST_CELL = re.compile(r"(chr)?(\d+|[XYM])|cg\d+\w*", re.IGNORECASE)
SPACED_NUMBERS = re.compile(r"\t[\d.]+( [\d.]+){3,}\s*$")  # older modkit puts spaces between its last columns


@dataclass(frozen=True)
class Rows:
    head: Head
    body: Body
    width: int  # cells in a line, with row names and any empty ones at the end
    skipped: int  # 1 if R or pandas put row names first
    spaced: bool

    def parse(self, columns: Mapping[int, type], line: int, count: int, text: memoryview) -> tuple[list[Any], Array]:
        """These columns of one of `text.chunks`, and each row's line."""
        columns = {index + self.skipped: kind for index, kind in columns.items()}
        data = bytes(text).replace(b" ", b"\t") if self.spaced else text
        if parsed := self._regular(columns, count, data):
            return parsed, np.arange(line, line + count)
        return self._irregular(columns, line, data)

    def _regular(self, columns: Mapping[int, type], count: int, data: bytes | memoryview) -> list[Any] | None:
        """If the lines are as a program writes them."""
        counts, decimals, names = (sorted(i for i in columns if issubclass(columns[i], k)) for k in (int, float, str))
        text, values = np.frombuffer(data, np.uint8), np.empty((count, len(counts + decimals)))
        slots = np.full(self.width, SKIP, np.int32)
        slots[counts + decimals], slots[names] = np.arange(values.shape[1]), KEY
        keys, odd = parse_lines(text, self.body.delimiter, slots, values, len(counts))
        if odd.any() or np.isnan(values[:, : len(counts)]).any() or (decimals and PERCENT in text):
            return None
        parsed: dict[int, Any] = {index: values[:, slots[index]].astype(columns[index]) for index in counts + decimals}
        # Rows mostly repeat a few chromosomes and strands, so only the distinct keys are taken apart.
        coded = None if Name in columns.values() else keys.dictionary_encode()
        parts = pc.split_pattern(keys if coded is None else coded.dictionary, "\t")
        for place, index in enumerate(names):
            cells = pc.list_element(parts, place)
            cells = (cells if columns[index] is Name else cells.dictionary_encode()).to_pandas().array
            parsed[index] = cells if coded is None else cells[coded.indices.to_numpy()]
        return [parsed[index] for index in columns]

    def _irregular(self, columns: Mapping[int, type], line: int, data: bytes | memoryview) -> tuple[list[Any], Array]:
        """Line by line: for remarks, blank lines and numbers as people write them, or to say what is wrong."""
        name, filled = self.body.path.name, self.skipped + len(self.head.rows[0])
        try:
            lines = str(data, "utf-8").split("\n")
        except UnicodeDecodeError:
            raise not_text(self.body.path) from None
        rows, numbers, faults = [], [], []
        for number, text in enumerate(lines, line):
            cells = split(text, self.body.delimiter)
            if not any(cells) or _is_remark(text) or [cell.lower() for cell in trimmed(cells)] == self.head.header:
                continue
            if len(cells) < filled and self.body.delimiter == "\t":  # typed by hand, with spaces
                cells = text.split()
            if len(cells) >= filled >= len(trimmed(cells)):
                rows.append(cells)
                numbers.append(number)
            else:
                faults.append(f"{name}, line {number}: has {len(trimmed(cells))} columns, not {filled}.")
        parsed = []
        for index, kind in columns.items():
            cells = [row[index] for row in rows]
            if issubclass(kind, str):
                values = pd.array(cells, "str" if kind is Name else "category")
                bad, what = [not cell for cell in cells], "a name"
            elif kind is int:
                values = positions(pa.array(cells, pa.string()))[0]
                bad, what = (values < 0).tolist(), "a whole number from 0 up"
            else:
                plain = [cell.removesuffix("%").replace(",", ".") for cell in cells]
                values = pd.to_numeric(np.array(plain, dtype=object), errors="coerce").astype(float)
                bad = [np.isnan(x) and cell.lower() not in NO_NUMBER for x, cell in zip(values, cells, strict=True)]
                what = "a number"
            where = np.flatnonzero(bad)
            faults += [
                f"{name}, line {numbers[i]}, column {index + 1}: {quoted(cells[i])} is not {what}." for i in where
            ]
            parsed.append(values)
        problems = Problems()
        problems.add_some(name, faults, len(faults))
        problems.stop()
        return parsed, np.array(numbers, dtype=np.int64)


def find_rows(path: Path) -> Rows:
    """The table below any title, track line and header."""
    top = peek(path)
    spaced = top.delimiter == "\t" and 2 * sum(bool(SPACED_NUMBERS.search(line)) for line in top.lines) > len(top.lines)
    cells = [split(line.replace(" ", "\t") if spaced else line, top.delimiter) for line in top.lines]
    filled = [i for i, line in enumerate(top.lines) if any(cells[i]) and not _is_remark(line)]
    width = Counter(len(cells[i]) for i in reversed(filled)).most_common(1)[0][0] if filled else 0

    def is_data(row: list[str]) -> bool:
        valued = any(NUMBER.fullmatch(cell) or cell.lower() in ("na", "nan") for cell in row[1:])
        return bool(FIRST_CELL.fullmatch(row[0]) and len(row) > 1) or (len(row) == width and valued and all(row[:2]))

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
    return Rows(head, top.body(first), width, skipped, spaced)


def _is_remark(line: str) -> bool:
    return is_comment(line.lstrip("\ufeff")) or line.lstrip('\ufeff"').startswith(("track ", "browser "))
