"""The sample sheet."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from epiloom.design import Sheet, as_number
from epiloom.errors import InputError
from epiloom.readers.headers import find, fold
from epiloom.readers.text import NO_NUMBER, TOTALS, Head, is_missing, lines, peek, trimmed
from epiloom.support.limits import MAX_SAMPLES, MAX_SHEET_COLUMNS
from epiloom.support.problems import Problems, listed, quoted

SAMPLE_NAMES = ("sample", "sample_name", "samplename", "sample_id", "sampleid")
SEXES = dict.fromkeys(["f", "female", "woman", "w", "girl", "xx"], "F")
SEXES |= dict.fromkeys(["m", "male", "man", "boy", "xy"], "M")
NO_SEX = NO_NUMBER | {"u", "unk", "other", "not reported", "undetermined"}
PER_YEAR = {"age": 1, "age_years": 1, "age_months": 12, "age_days": 365.25}
OLDEST = 130

Cells = list[str | None]


def read_sheet(path: Path, problems: Problems | None = None, named: Iterable[str] = ()) -> Sheet:
    """Rows sorted by sample. Faults in single rows go to `problems`, if given, so that checking can go on.

    Of a very wide sheet only some columns are kept, among them those `named`.
    """
    found = Problems() if problems is None else problems
    head = peek(path)
    header, rows = _table(head, {*map(fold, named), *SAMPLE_NAMES}, found)
    key = find(header, SAMPLE_NAMES) or 0
    if rows and rows[max(rows)][key] in TOTALS and not all(rows[max(rows)]):
        del rows[max(rows)]
    by_sample: dict[str, int] = {}
    for line, row in rows.items():
        where = f"{path.name}, row {line}, column '{header[key]}'"
        if not row[key]:
            found.append(f"{where}: the sample has no name.")
        elif by_sample.setdefault(row[key], line) != line:
            found.append(f"{where}: {quoted(row[key])} is also in row {by_sample[row[key]]}. Give each sample one row.")
    if not by_sample:
        raise InputError(*found, f"{path.name} lists no samples.")
    samples = sorted(by_sample)
    columns: dict[str, Cells] = {"sample": list(samples)}
    for i, name in enumerate(header):
        if name and i != key:
            cells = [rows[by_sample[sample]][i] for sample in samples]
            # An accented letter may be stored as one character or as two. Only a file's name must stay as it is.
            cells = cells if fold(name) == "file" else [normalize("NFC", cell) for cell in cells]
            columns["file" if fold(name) == "file" else name] = _normalised(cells)
    sheet = Sheet(columns=columns, name=path.name, rows=by_sample)
    _read_sex(sheet, found)
    _read_age(sheet, found)
    if problems is None:
        found.stop()
    return sheet


def sex_of(cell: str) -> str | None:
    """F or M, also from GEO's `gender: female`."""
    return SEXES.get(cell.rpartition(":")[2].strip().lower())


def _table(head: Head, wanted: set[str], problems: Problems) -> tuple[list[str], dict[int, list[str]]]:
    """The header, and the rows by their line numbers."""
    name = head.path.name
    data = next((i + 1 for i, row in enumerate(head.rows) if row and row[0].lower() == "[data]"), 0)
    named = [i for i in range(data, len(head.rows)) if find(head.rows[i], SAMPLE_NAMES) is not None]
    if not named:
        widest = max(head.rows[data:], key=len, default=[])
        raise InputError(f"{name} has no column 'sample'. Its first full row holds {listed(widest)}.")
    first = max(named[:3], key=lambda i: len(head.rows[i]) > 1)  # rather than a title such as "Sample"
    records = _records(head, first)
    header, top = next(records)[1], list(islice(records, 20))
    header[0] = header[0].lstrip("# ")
    if top and all(len(row) > len(header) for _, row in top):
        numbered = all(row[0].isdecimal() for _, row in top)
        if numbered or all(row[0] == row[1 + (find(header, SAMPLE_NAMES) or 0)] for _, row in top):
            header.insert(0, "")  # R's write.table gives no name to the column of row names
    # Columns by the thousand are measurements, such as cg00000029 or gene12, and their names have digits.
    ranks = [(fold(column) not in wanted, not column or bool(re.search(r"\d", column))) for column in header]
    kept = sorted(sorted(range(len(header)), key=ranks.__getitem__)[:MAX_SHEET_COLUMNS])
    problems.extend(
        f"{name}, row {first + 1}: {count} columns are named {quoted(column)}."
        for column, count in Counter(header[i] for i in kept if header[i]).items()
        if count > 1
    )
    rows = {}
    for line, row in chain(top, records):
        if len(row) > len(header):
            problems.append(
                f"{name}, row {line} has {len(row)} cells, but the header has {len(header)}. "
                f"Put a cell that holds {head.delimiter!r} in quotes."
            )
        else:
            rows[line] = [row[i] if i < len(row) else "" for i in kept]
    return [header[i] for i in kept], rows


def _records(head: Head, first: int) -> Iterator[tuple[int, list[str]]]:
    """The filled rows from the header on. A quoted cell may span lines."""
    text = islice(lines(head.path), first, None)
    reader = csv.reader(text, delimiter=head.delimiter, skipinitialspace=True)
    line = first + 1
    try:
        for count, cells in enumerate(reader):
            row = trimmed([cell.strip() for cell in cells])
            # A spreadsheet may save its million empty rows.
            if count > 11 * MAX_SAMPLES or (row and count > MAX_SAMPLES):
                raise InputError(f"{head.path.name} has over {MAX_SAMPLES:,} rows, which is the limit for samples.")
            # An unclosed quote would swallow the rows below it without a word.
            spanning = cells if first + reader.line_num > line else []
            if any(cell.partition("\n")[2].count(head.delimiter) >= len(head.rows[first]) - 1 > 0 for cell in spanning):
                raise csv.Error
            if row and not (count and len(row) < len(head.rows[first]) and row[0].startswith(("#", "```"))):
                yield line, row
            line = first + reader.line_num + 1
    except csv.Error:
        raise InputError(f"{head.path.name}, row {line}: a quote is never closed, or a cell is too long.") from None


def _normalised(cells: list[str]) -> Cells:
    """None where missing, and in a column of numbers a decimal point."""
    given = [cell for cell in cells if cell.lower() not in NO_NUMBER]
    # 1,234 could be either number, so a column of only such cells stays text; the design refuses it.
    comma = any("," in cell and not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in given)
    if comma and any("." in cell for cell in given):
        comma = not any(re.fullmatch(r"-?[1-9]\d{0,2}[,.]\d{3}", cell) for cell in given)
    plain = {cell: normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-") for cell in given}
    plain = {cell: text.replace(",", ".") if comma else text for cell, text in plain.items()}
    if len(plain) > 1 and all(as_number(cell) is not None for cell in plain.values()):
        return [plain.get(cell) for cell in cells]
    return [None if is_missing(cell) else cell for cell in cells]


def _column(sheet: Sheet, names: list[str]) -> str | None:
    index = find(list(sheet.columns), names)
    return None if index is None else list(sheet.columns)[index]


def _read_sex(sheet: Sheet, problems: Problems) -> None:
    if not (name := _column(sheet, ["sex", "gender"])):
        return
    cells = [None if (cell or "").lower() in NO_SEX else cell for cell in sheet.columns.pop(name)]
    if any(cells) and all(cell is None or as_number(cell) is not None for cell in cells):
        sheet.columns["sex_code"] = cells  # studies disagree on which sex 1 is
        return
    sheet.columns["sex"] = [cell and (sex_of(cell) or cell) for cell in cells]
    problems.extend(
        f"{sheet.where(sample, name)}: {quoted(cell)} is not a sex. Write F or M, or NA if it is not known."
        for sample, cell in zip(sheet.samples, cells, strict=True)
        if cell and not sex_of(cell)
    )


def _read_age(sheet: Sheet, problems: Problems) -> None:
    """Each sample's age in years, from the first of the age columns that gives it."""
    ages: Cells = [None] * len(sheet.samples)
    names = {name: per_year for unit, per_year in PER_YEAR.items() if (name := _column(sheet, [unit]))}
    for name, per_year in names.items():
        cells = sheet.columns.pop(name) if per_year == 1 else sheet.columns[name]
        for i, (sample, cell) in enumerate(zip(sheet.samples, cells, strict=True)):
            if cell is None or cell.lower() in NO_NUMBER:
                continue
            number = as_number(cell.replace(",", ".") if per_year == 1 else cell)
            if number is None or not -1 < number / per_year < OLDEST:
                problems.append(
                    f"{sheet.where(sample, name)}: {quoted(cell)} is not an age. "
                    "Give a number, in years under 'age', or under 'age_months' or 'age_days'; NA if it is not known."
                )
            ages[i] = ages[i] or f"{(number or 0) / per_year:.15g}"
    if names:
        sheet.columns["age"] = ages
