"""Workbooks, as the text that every other table arrives in."""

import csv
import io
from functools import lru_cache
from pathlib import Path
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from epiloom.errors import InputError
from epiloom.support.limits import MAX_WORKBOOK_CELLS
from epiloom.support.problems import listed


def worksheets(path: Path) -> dict[str, list[list[str]]]:
    """The cells of each visible worksheet that has any."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in visible}
            cells = sum((sheet.total_height + 1) * (sheet.total_width + 1) for sheet in sheets.values())
            if cells > MAX_WORKBOOK_CELLS:
                raise InputError(f"{path.name} spans over {MAX_WORKBOOK_CELLS:,} cells, which is the limit.")
            tables = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    except CalamineError as error:
        raise InputError(f"{path.name} is not a readable workbook ({error}). Save it as CSV.") from None
    return {name: [list(map(_shown, row)) for row in rows] for name, rows in tables.items() if rows}


def as_text(path: Path) -> IO[bytes]:
    """The one worksheet that holds a table, tab-separated."""
    status = path.stat()
    return io.BytesIO(_text(path.absolute(), status.st_mtime_ns, status.st_size))


@lru_cache(1)  # a table is opened several times: for its encoding, its head and its rows
def _text(path: Path, _changed: int, _size: int) -> bytes:
    shown = worksheets(path)
    if len(shown) > 1:  # a page of notes has one column
        shown = {name: rows for name, rows in shown.items() if sum(sum(map(bool, row)) > 1 for row in rows) > 1}
    if len(shown) > 1:
        raise InputError(f"{path.name} has tables in the worksheets {listed(list(shown))}. Save the right one alone.")
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(next(iter(shown.values()), []))
    return text.getvalue().encode()


def _shown(value: object) -> str:
    """A cell as its owner sees it, where that matters to a name: 7 and not 7.0."""
    if isinstance(value, bool):
        return str(value).upper()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else " ".join(str(value).splitlines())
