"""Workbooks, as the text that every other table arrives in."""

import csv
import io
from pathlib import Path
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from epiloom.errors import InputError
from epiloom.support.problems import listed


def worksheets(path: Path) -> dict[str, list[list[str]]]:
    """The cells of each visible worksheet that has any."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in visible}
            tables = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    except CalamineError as error:
        raise InputError(f"{path.name} is not a readable workbook ({error}). Save it as CSV.") from None
    return {name: [list(map(_shown, row)) for row in rows] for name, rows in tables.items() if rows}


def as_text(path: Path) -> IO[bytes]:
    """The one worksheet that holds a table, tab-separated."""
    shown = worksheets(path)
    if len(shown) > 1:  # a page of notes has one column
        shown = {name: rows for name, rows in shown.items() if sum(sum(map(bool, row)) > 1 for row in rows) > 1}
    if len(shown) > 1:
        raise InputError(f"{path.name} has tables in the worksheets {listed(list(shown))}. Save the right one alone.")
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(next(iter(shown.values()), []))
    return io.BytesIO(text.getvalue().encode())


def _shown(value: object) -> str:
    """A cell as its owner sees it, where that matters to a name: 7 and not 7.0."""
    if isinstance(value, bool):
        return str(value).upper()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else " ".join(str(value).splitlines())
