"""The tables that engines' options name: delimited text, workbooks, R data and gene sets."""

import warnings
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import rdata

from epiloom.data import Tables
from epiloom.design import as_number
from epiloom.errors import InputError
from epiloom.readers.text import NO_NUMBER, is_comment, lines, peek, split, trimmed
lazy from epiloom.readers.workbook import worksheets

MAX_TABLE_BYTES = 200 * 2**20
type Rows = list[list[str]]


def read_tables(path: Path) -> Tables:
    """The file's tables, by worksheet or R object. A text file holds one, under the name ""."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path.name} is over {MAX_TABLE_BYTES // 2**20} MB, which is the limit for a table.")
    name = path.name.lower()
    if name.endswith((".rda", ".rdata")):
        tables = _r_tables(path)
    elif ".gmt" in name:
        tables = {"": _gene_sets(path)}
    elif zipfile.is_zipfile(path) and not name.endswith(".zip"):
        tables = {
            title: _table(rows, f"{path.name} ({title})", ragged=True) for title, rows in worksheets(path).items()
        }
    else:
        delimiter = peek(path).delimiter
        tables = {"": _table([split(line, delimiter) for line in lines(path)], path.name)}
    tables = {title: table for title, table in tables.items() if len(table)}
    if not tables:
        raise InputError(f"{path.name} holds no table with a header and rows.")
    for table in tables.values():
        table.attrs["file"] = path.name
    return tables


def _table(cells: Rows, name: str, ragged: bool = False) -> pd.DataFrame:
    """Titles and comments are passed over. The index is each row's number in the file.

    A worksheet may be `ragged`: no delimiter can have moved its cells, so those beyond the header are only notes.
    """
    rows = {number: row for number, row in enumerate(map(trimmed, cells), 1) if row}
    data = {number: row for number, row in rows.items() if not is_comment(row[0])}
    width = max(map(len, data.values()), default=0)
    first = next((number for number, row in data.items() if len(row) > 1 or width <= 2), 0)
    if not first:
        return pd.DataFrame()
    if len(rows.get(first - 1, [])) == len(rows[first]) and any(as_number(cell) is not None for cell in rows[first]):
        first -= 1  # the header is written as a comment, as in a BED file
    header = [rows[first][0].lstrip("# "), *rows[first][1:]]
    body = {number: row for number, row in data.items() if number > first}
    if ragged:
        header += [""] * (width - len(header))
    elif 2 * sum(len(row) == len(header) + 1 for row in body.values()) > len(body):
        header = ["", *header]  # R's write.table gives no name to the column of row names
    for number, row in body.items():
        if len(row) > len(header):
            raise InputError(f"{name}, row {number} has more cells than the header in row {first}.")
        row += [""] * (len(header) - len(row))
    table = pd.DataFrame(list(body.values()), index=list(body), columns=range(len(header)), dtype="str")
    table = table.apply(_typed).set_axis(header, axis="columns")
    return table.loc[:, (table.columns != "") | table.notna().any().to_numpy()] if body else table


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers if every cell is one or is missing, and otherwise the text as it stands."""
    cells = cells.mask(cells == "")
    given = cells.mask(cells.str.lower().isin(NO_NUMBER))
    try:
        return given.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-").astype(float)
    except ValueError:
        return cells


def _gene_sets(path: Path) -> pd.DataFrame:
    """GMT: on each line a set's name, a description, and its genes."""
    rows = {number: line for number, line in enumerate(lines(path), 1) if line.strip() and not is_comment(line)}
    for number, line in rows.items():
        if "\t" not in line:
            raise InputError(f"{path.name}, row {number}: a set's name, description and genes need tabs between.")
    cells = pc.split_pattern(pa.array(rows.values(), pa.string()), "\t")
    genes = pc.list_slice(cells, 2)
    columns = {"set": pc.list_element(cells, 0).take(pc.list_parent_indices(genes)), "gene": genes.flatten()}
    pairs = pa.table({name: pc.utf8_trim(column, '\ufeff\xa0\r\n "') for name, column in columns.items()})
    return pairs.filter(pc.field("gene") != "").to_pandas()


def _r_tables(path: Path) -> Tables:
    try:
        with warnings.catch_warnings(action="ignore"):  # about classes of objects that are not tables
            return dict(_within(rdata.read_rda(path), ""))
    except Exception as error:  # the parser has no error type of its own
        raise InputError(f"{path.name} is not readable R data ({error}). Export the table with write.csv.") from None


def _within(value: Any, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Data frames and matrices with names, through nested lists. Row names become the first column."""
    if isinstance(value, Mapping | list):
        for key, each in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            yield from _within(each, f"{name}/{key}".lstrip("/"))
    elif getattr(value, "ndim", 0) == 2 and hasattr(value, "to_pandas"):
        yield from _within(value.to_pandas(), name)
    elif isinstance(value, pd.DataFrame):
        named = not pd.api.types.is_integer_dtype(value.index)
        table = value.reset_index(names="") if named else value
        yield name, table.rename(columns=str).set_axis(range(1, len(table) + 1))
