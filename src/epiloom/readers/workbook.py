"""Excel workbooks, as the text that every other table arrives in."""

import csv
import io
import warnings
from pathlib import Path
from typing import IO, Any

import openpyxl

from epiloom.errors import InputError
from epiloom.support.problems import listed


def as_text(file: IO[bytes]) -> IO[bytes]:
    """The one visible worksheet that holds a table, tab-separated."""
    name = Path(file.name).name
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that do not matter here
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            tables = {sheet.title: _rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
        except (KeyError, ValueError, SyntaxError) as error:
            raise InputError(f"{name} is not a readable workbook ({error}). Save it as CSV.") from None
    tables = {title: rows for title, rows in tables.items() if any(map(any, rows))}
    if len(tables) > 1:  # a page of notes has one column
        tables = {title: rows for title, rows in tables.items() if sum(sum(map(bool, row)) > 1 for row in rows) > 1}
    if len(tables) > 1:
        raise InputError(f"{name} has tables in the worksheets {listed(list(tables))}. Save the right one alone.")
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(next(iter(tables.values()), []))
    return io.BytesIO(text.getvalue().encode())


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def _shown(cell: Any) -> str:
    """A cell as its owner sees it, where that matters to a name: 7 as 7, and with the format 000 as 007."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if value is None else " ".join(str(value).splitlines())
