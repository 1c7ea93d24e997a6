"""The one parser of tables: Arrow cuts a chunk into cells, which are then read as numbers, positions or names."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from epiloom.chromosomes import canonical, genome_order
from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.text import MISSING, NO_NUMBER, TOTALS, Body, Chunk, chunks, split, trimmed
from epiloom.support.limits import MAX_CPGS, MAX_POSITION
from epiloom.support.parallel import ahead
from epiloom.support.problems import Problems, quoted

PARSERS = 2  # threads for one file
NOT_GIVEN = sorted({spelling for cell in MISSING for spelling in (cell, cell.upper())} | {"NaN"})
NO_CHROMOSOME = {"*", "MULTI", *TOTALS}
UNMAPPED = NO_CHROMOSOME | {"chr0"}  # in a manifest. Some plants' assemblies do have a chromosome 0
NUMERIC = {int: pa.int64(), float: pa.float64()}
REMARK = r'^[\s"]*([#!]|(track|browser)( |$))'


def parse(
    chunk: Chunk,
    body: Body,
    width: int,
    columns: Sequence[int],
    nulls: bool = False,
    quotes: bool = True,
    kinds: Mapping[int, type] = {},
) -> pa.Table:
    """These columns as text, named by their indices, beside each row's `line` and its number of `cells`.

    Empty cells beyond `width` do not count. With `nulls`, missing text is null. Remarks and empty rows are dropped.
    Beyond the first, columns that `kinds` calls `int` or `float` come as such if all rows allow it, which is faster.
    """
    typed = {str(i): NUMERIC[kind] for i, kind in kinds.items() if i and kind in NUMERIC}
    names = [str(i) for i in sorted({0, *columns, *range(width, body.width)})]
    all_names = list(map(str, range(body.width)))
    uneven: dict[int, list[str]] = {}  # Arrow takes only rows of one length

    def set_aside(row: csv.InvalidRow) -> str:
        cells = split(row.text, body.delimiter) if quotes else row.text.split(body.delimiter)
        if body.delimiter == "\t" and len(cells) < width and (len(cells) == 1 or len(row.text.split()) == width):
            cells = row.text.split()  # typed by hand, with spaces for tabs
        uneven[row.number - 1] = cells
        return "skip" if len(uneven) * len(names) < 10**6 + 2 * len(chunk.text) else "error"

    where = f"{body.path.name}, rows {chunk.lines[0]} to {chunk.lines[-1]}"
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(chunk.text)),
            csv.ReadOptions(use_threads=False, block_size=len(chunk.text) + 1, column_names=all_names),
            csv.ParseOptions(delimiter=body.delimiter, quote_char=quotes and '"', invalid_row_handler=set_aside),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()) | typed,
                null_values=NOT_GIVEN,
                strings_can_be_null=nulls,
                include_columns=names,
                include_missing_columns=True,
            ),
        )
    except pa.ArrowInvalid:
        table = None
    whole = [name for name, kind in typed.items() if kind == NUMERIC[int]]  # where a gap is a fault, to be quoted
    if typed and (table is None or uneven or any(table[name].null_count for name in whole)):
        return parse(chunk, body, width, columns, nulls, quotes)
    if table is None:
        raise InputError(f"{where}: most have far fewer cells than the header's {width:,}.")
    if len(table) + len(uneven) != len(chunk.lines):
        raise InputError(f"{where}: a quote is not closed on its line.")
    counts = np.full(len(table), min(width, body.width))
    for i in range(width, body.width):
        counts[_filled(table[str(i)])] = i + 1
    if uneven:
        rows = list(uneven.values())
        added = {name: [row[int(name)] if int(name) < len(row) else "" for row in rows] for name in names}
        order = np.argsort(np.append(np.delete(np.arange(len(chunk.lines)), list(uneven)), list(uneven)))
        table = pa.concat_tables([table, pa.table(added)]).take(order)
        counts = np.append(counts, [max(len(trimmed(row)), min(len(row), width)) for row in rows])[order]
    return _without_remarks(table.append_column("line", [chunk.lines]).append_column("cells", [counts]))


def _without_remarks(table: pa.Table) -> pa.Table:
    first = table["0"]
    if len(pc.unique(first[:100])) < 50:  # chromosomes, not probes
        first = pc.unique(first)
    if len(remarks := first.filter(pc.match_substring_regex(first, REMARK))):
        table = table.filter(pc.invert(pc.is_in(table["0"], remarks)))
    if not _filled(first).all():
        table = table.filter(np.any([_filled(column) for column in table.columns[:-2]], axis=0))
    return table


def _filled(cells: pa.ChunkedArray | pa.Array) -> Array:
    return np.asarray(pc.not_equal(stripped(cells.cast(pa.string())), "").fill_null(False))


def stripped(cells: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    """Without the spaces around them, and the quotes that Arrow leaves after a space."""
    return pc.utf8_trim(cells, ' \t"\xa0\u202f\ufeff')


def read_columns(body: Body, width: int, wanted: Mapping[str, int], quotes: bool = True) -> Iterator[pa.Table]:
    """The wanted columns under their new names, null where missing, beside `line` and `cells`.

    `cells` is 0 but for a row that has more than `width` of them.
    """

    def read(chunk: Chunk) -> pa.Table:
        if chunk.lines[0] > MAX_CPGS:
            raise InputError(f"{body.path.name} has over {MAX_CPGS:,} rows, which is the limit.")
        table = parse(chunk, body, width, list(wanted.values()), nulls=True, quotes=quotes)
        cells = {name: (stripped if quotes else pc.utf8_trim_whitespace)(table[str(i)]) for name, i in wanted.items()}
        cells = {name: pc.if_else(pc.is_in(each, pa.array(NOT_GIVEN)), None, each) for name, each in cells.items()}
        counts = table["cells"].to_numpy()
        return pa.table(cells | {"line": table["line"], "cells": counts * (counts > width)})

    return ahead(read, chunks(body), PARSERS)


def read_all(body: Body, width: int, wanted: Mapping[str, int]) -> pa.Table:
    parts = [part for part in read_columns(body, width, wanted) if len(part)]
    if not parts:
        raise InputError(f"{body.path.name} has no rows.")
    return pa.concat_tables(parts).combine_chunks()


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


def numbers(cells: pa.ChunkedArray | pa.Array, percent: float = 0.01) -> tuple[Array, Array]:
    """Numbers, NaN where missing or faulty, and which are faulty. `percent` is the worth of 1%."""
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False), np.zeros(len(cells), bool)
    except pa.ArrowInvalid:
        cells = pc.utf8_lower(stripped(cells)).fill_null("")
    if not pc.all(pc.string_is_ascii(cells)).as_py():  # full-width digits, and spaces of other widths
        cells = pc.utf8_normalize(cells, "NFKC")
    plain = pc.replace_substring(pc.replace_substring(cells, ",", "."), "\N{MINUS SIGN}", "-")
    plain = pc.utf8_rtrim(plain, "% ")
    valid = pc.match_substring_regex(plain, r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$")
    values = pc.if_else(valid, plain, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    faulty = ~np.asarray(pc.or_(valid, pc.is_in(cells, pa.array(NO_NUMBER))))
    return np.where(pc.ends_with(cells, "%"), values * percent, values), faulty


def positions(cells: pa.ChunkedArray | pa.Array) -> tuple[Array, Array]:
    """Whole numbers, -1 where missing or faulty, and which are faulty. R may write 100000 as 1e+05."""
    try:
        values = cells.cast(pa.int64()).fill_null(-1).to_numpy()
    except pa.ArrowInvalid:
        cells = stripped(cells)
        grouped = pc.match_substring_regex(cells, r"^\d{1,3}([,' \x{a0}\x{202f}]\d{3})+$|^\d{1,3}(\.\d{3}){2,}$")
        plain = pc.if_else(grouped, pc.replace_substring_regex(cells, r"\D", ""), cells)
        # R's 1e+05 is exact. A spreadsheet's 1.23E+08 has lost digits, unless it has as many as its power.
        full = "|".join(rf"\d{{{power},}}E\+?0?{power}" for power in range(1, 10))
        whole = pc.match_substring_regex(plain, rf"^(\+?\d{{1,15}}([.,]0{{1,2}})?|\d(\.\d+)?e\+?\d\d?|\d[.,]({full}))$")
        exact = (
            pc.replace_substring(pc.if_else(whole, plain, None), ",", ".").cast(pa.float64()).fill_null(-1).to_numpy()
        )
        values = np.where(exact % 1 == 0, np.minimum(exact, MAX_POSITION + 1), -1).astype(np.int64)
    if values.min(initial=0) >= 0 and values.max(initial=0) <= MAX_POSITION:
        return values, np.zeros(len(values), bool)
    faulty = ((values < 0) & np.asarray(cells.is_valid())) | (values > MAX_POSITION)
    return np.where(faulty, -1, values), faulty


def encoded(cells: pa.ChunkedArray | pa.Array) -> tuple[Array, list[str]]:
    """A code for each cell, -1 where missing, and the distinct cells."""
    coded = (cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells).dictionary_encode()
    return coded.indices.fill_null(-1).to_numpy(), coded.dictionary.to_pylist()


def chromosomes(cells: pa.ChunkedArray | pa.Array, unmapped: Collection[str] = NO_CHROMOSOME) -> pd.Categorical:
    """Canonical names in genome order; NaN where missing or unmapped."""
    codes, names = encoded(cells)
    names = [canonical(name.removesuffix(".0")) for name in names]
    order = genome_order(set(names).difference(unmapped))
    rank = {name: i for i, name in enumerate(order)}
    return pd.Categorical.from_codes(np.array([*(rank.get(name, -1) for name in names), -1])[codes], order)


def spellings(cells: pa.ChunkedArray | pa.Array) -> dict[str, str]:
    """How these cells spell each of their chromosomes, by its canonical name."""
    names = sorted(name.removesuffix(".0") for name in pc.unique(cells).drop_null().to_pylist())
    return {canonical(name): name for name in names}
