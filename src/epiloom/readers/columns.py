"""Some columns of a long table, as text with line numbers: for manifests, masks, BED and GTF."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from epiloom.chromosomes import canonical, genome_order
from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.text import MISSING, Body, chunks, not_text, split, trimmed
from epiloom.support.limits import MAX_CPGS, MAX_POSITION
from epiloom.support.problems import Problems, quoted

NOT_GIVEN = sorted({spelling for cell in MISSING for spelling in (cell, cell.upper())} | {"NaN"})
NO_CHROMOSOME = {"chr0", "*", "MULTI", "Total", "TOTAL", "total"}  # unmapped, or a spreadsheet's last row


def read_columns(body: Body, width: int, wanted: Mapping[str, int], quotes: bool = True) -> Iterator[pa.Table]:
    """The wanted columns under their new names, null where missing, beside `line` and `cells`.

    `cells` is 0 but for a row that has more than `width` of them. Comments and empty rows are left out.
    """
    for line, count, text in chunks(body):
        if line > MAX_CPGS:
            raise InputError(f"{body.path.name} has over {MAX_CPGS:,} rows, which is the limit.")
        columns = sorted({0, *wanted.values()})
        table = _regular(body, width, columns, text, quotes)
        if table is None or len(table) != count:
            table = _irregular(body, width, columns, text, quotes)
        cells = {i: _missing_as_null(pc.utf8_trim_whitespace(table[str(i)])) for i in columns}
        named = {name: cells[i] for name, i in wanted.items()}
        table = pa.table(named | {"line": np.arange(line, line + count), "cells": table["cells"]})
        keep = np.any([column.is_valid() for column in cells.values()], axis=0)
        keep &= ~pc.starts_with(cells[0], "#").fill_null(False).to_numpy()
        yield table if keep.all() else table.filter(keep)


def read_all(body: Body, width: int, wanted: Mapping[str, int]) -> pa.Table:
    parts = [part for part in read_columns(body, width, wanted) if len(part)]
    if not parts:
        raise InputError(f"{body.path.name} has no rows.")
    return pa.concat_tables(parts).combine_chunks()


def _regular(body: Body, width: int, columns: list[int], text: memoryview, quotes: bool) -> pa.Table | None:
    """By Arrow, unless the rows differ in length."""
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=[str(i) for i in range(width)], use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=body.delimiter, quote_char=quotes and '"', ignore_empty_lines=False),
            csv.ConvertOptions(
                include_columns=[str(i) for i in columns], column_types={str(i): pa.string() for i in columns}
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quotes and any(pc.any(pc.starts_with(column, ' "')).as_py() for column in table.columns):
        return None
    return table.append_column("cells", pa.array(np.zeros(len(table), np.int64)))


def _irregular(body: Body, width: int, columns: list[int], text: memoryview, quotes: bool) -> pa.Table:
    try:
        lines = str(text, "utf-8").split("\n")[:-1]
    except UnicodeDecodeError:
        raise not_text(body.path) from None
    delimiter = body.delimiter
    rows = [
        line.split(delimiter) if delimiter != " " and not (quotes and '"' in line) else split(line, delimiter)
        for line in lines
    ]
    if delimiter == "\t":  # a row added by hand, with spaces for tabs
        rows = [row[0].split() if len(row) == 1 else row for row in rows]
    cells = [len(trimmed([cell.strip() for cell in row])) if len(row) > width else 0 for row in rows]
    table = {str(i): pa.array([row[i] if i < len(row) else "" for row in rows], pa.string()) for i in columns}
    return pa.table(table | {"cells": [count if count > width else 0 for count in cells]})


def _missing_as_null(column: pa.ChunkedArray) -> pa.ChunkedArray:
    missing = pc.is_in(column, pa.array(NOT_GIVEN))
    return pc.if_else(missing, None, column) if pc.any(missing).as_py() else column


def report_rows(
    path: Path, table: pa.Table, bad: Array, column: str, shown: str, fault: str, problems: Problems
) -> None:
    """Name the rows whose cell in `column`, which the file calls `shown`, has this fault."""
    rows = np.flatnonzero(bad)
    messages = (
        f"{path.name}, row {table['line'][row]}, column {shown}: {quoted(table[column][row].as_py() or '')} {fault}."
        for row in rows
    )
    problems.add_some(path.name, messages, len(rows))


def positions(cells: pa.ChunkedArray | pa.Array) -> tuple[Array, Array]:
    """Whole numbers, -1 where missing or faulty, and which are faulty. R may write 100000 as 1e+05."""
    try:
        numbers = cells.cast(pa.int64()).fill_null(-1).to_numpy()
    except pa.ArrowInvalid:
        grouped = pc.match_substring_regex(cells, r"^\d{1,3}([,' \x{a0}\x{202f}]\d{3})+$|^\d{1,3}(\.\d{3}){2,}$")
        plain = pc.if_else(grouped, pc.replace_substring_regex(cells, r"\D", ""), cells)
        # R's 1e+05 is exact. A spreadsheet's 1.23E+08 has lost digits, unless it has as many as its power.
        full = "|".join(rf"\d{{{power},}}E\+?0?{power}" for power in range(1, 10))
        whole = pc.match_substring_regex(plain, rf"^(\+?\d{{1,15}}([.,]0{{1,2}})?|\d(\.\d+)?e\+?\d\d?|\d[.,]({full}))$")
        exact = (
            pc.replace_substring(pc.if_else(whole, plain, None), ",", ".").cast(pa.float64()).fill_null(-1).to_numpy()
        )
        numbers = np.where(exact % 1 == 0, np.minimum(exact, MAX_POSITION + 1), -1).astype(np.int64)
    faulty = ((numbers < 0) & np.asarray(cells.is_valid())) | (numbers > MAX_POSITION)
    return np.where(faulty, -1, numbers), faulty


def encoded(cells: pa.ChunkedArray | pa.Array) -> tuple[Array, list[str]]:
    """A code for each cell, -1 where missing, and the distinct cells."""
    coded = (cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells).dictionary_encode()
    return coded.indices.fill_null(-1).to_numpy(), coded.dictionary.to_pylist()


def chromosomes(cells: pa.ChunkedArray | pa.Array) -> pd.Categorical:
    """Canonical names in genome order; NaN where missing or unmapped."""
    codes, names = encoded(cells)
    names = [canonical(name.removesuffix(".0")) for name in names]
    order = genome_order(set(names) - NO_CHROMOSOME)
    rank = {name: i for i, name in enumerate(order)}
    return pd.Categorical.from_codes(np.array([*(rank.get(name, -1) for name in names), -1])[codes], order)
