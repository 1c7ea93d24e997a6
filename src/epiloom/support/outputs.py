"""Writing result tables, so that users' text stays text in a spreadsheet or a file name."""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip
from pyarrow import csv

from epiloom.data import Array
from epiloom.support.paths import writing

DIGITS = 8
ROWS = 200_000  # formatted at a time
AWKWARD = r'[\t\r\n"]|(^|\x00) *[=@+-]'  # text that may need escaping, among cells joined by a zero byte
POWERS = 10.0 ** np.arange(23)  # of ten: those that a double holds exactly


def write_table(path: Path, table: pd.DataFrame, header: bool = True) -> None:
    """Write TSV with NA for missing, or headerless BED, by the file's ending. `.gz` compresses."""
    path.parent.mkdir(parents=True, exist_ok=True)
    bed = path.suffix == ".bed"
    with writing(path), igzip.IGzipFile(path, "wb", 1, mtime=0) if path.suffix == ".gz" else path.open("wb") as file:
        if header and not bed:
            file.write(("\t".join(_text(pd.Series(table.columns, dtype=str), bed).to_pylist()) + "\n").encode())
        for first in range(0, len(table), ROWS):
            cells = [_text(column, bed) for _, column in table.iloc[first : first + ROWS].items()]
            file.write(joined(pc.binary_join_element_wise(*cells, "\t")))
            file.write(b"\n")


def write_matrix(path: Path, header: Sequence[str], names: pd.Series, values: Array, decimals: int) -> None:
    """Gzipped TSV of numbers behind a column of names, several times faster than `write_table`."""
    write_table(path, pd.DataFrame(columns=header), header=bool(header))
    # As single precision, a rounded number prints without a tail of digits.
    numbers = np.ascontiguousarray(values.T, np.float64).round(decimals).astype(np.float32) + 0
    text = pa.BufferOutputStream()
    table = pa.table([pa.array(each, from_pandas=True) for each in numbers], [""] * len(numbers))
    csv.write_csv(table, text, csv.WriteOptions(include_header=False, delimiter="\t", null_string="NA"))
    rows = pc.split_pattern(pa.array([text.getvalue().to_pybytes().rstrip()]).cast(pa.string()), "\n").flatten()
    if len(names):
        lines = pc.binary_join_element_wise(_text(names, False), rows, "\t") if len(numbers) else _text(names, False)
        with igzip.IGzipFile(path, "ab", 1, mtime=0) as file:
            file.write(joined(lines))
            file.write(b"\n")


def join_tables(parts: Sequence[Path], folder: Path) -> None:
    """Move each KEY.NAME, in the order given, to the end of the table NAME."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in parts:
        with path.open("rb") as rows, (folder / path.name.partition(".")[2]).open("ab") as whole:
            shutil.copyfileobj(rows, whole)
        path.unlink()


def read_table(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """These columns of what `write_table` wrote. One that the table lacks is missing throughout."""
    text = dict.fromkeys(("sample", "contrast", "gene", "chrom", "name"), pa.string())  # even if it looks like a number
    convert = csv.ConvertOptions(
        column_types=text,
        null_values=["NA"],
        strings_can_be_null=True,
        include_columns=columns,
        include_missing_columns=True,
    )
    return csv.read_csv(path, parse_options=csv.ParseOptions(delimiter="\t"), convert_options=convert).to_pandas()


def joined(lines: pa.Array) -> pa.Buffer:
    return _as_one(lines, "\n")[0].as_buffer()


def _as_one(cells: pa.Array, between: str) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), between)


def file_names(samples: Sequence[str]) -> dict[str, str]:
    """A file name for each sample: its own where that is safe and distinct on every file system."""
    folded = Counter(name.casefold() for name in samples)

    def file_name(name: str) -> str:
        safe = re.sub(r"^[.-]|[^A-Za-z0-9_.+-]", "_", name)[:100]
        device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
        if safe == name and folded[name.casefold()] == 1 and not device:
            return name
        # No safe name holds a tilde, so this cannot be another sample's.
        return f"{safe.replace('.', '_')}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"

    return {name: file_name(name) for name in samples}


def _text(column: pd.Series, bed: bool) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        text = _text(pd.Series(column.dtype.categories), bed).take(pa.array(codes, mask=codes < 0))
        return text.fill_null("." if bed else "NA")
    if column.dtype.kind == "f":
        cells = pa.array(rounded(column.to_numpy(np.float64, na_value=np.nan)), from_pandas=True)
    else:
        cells = pa.table({"cells": pa.array(column)})["cells"].combine_chunks()
    text = cells.cast(pa.string())
    if column.dtype.kind not in "fiub" and _awkward(text):
        text = pc.replace_substring_regex(text, r"[\t\r\n]", " ")
        if not bed:
            # A spreadsheet would run these as formulas, and take a bare quote for the start of a quoted cell.
            text = pc.replace_substring_regex(text, r"^( *(?:[=@].*|[+-].*[^\d.].*))$", r"'\1")
            quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
            text = pc.if_else(pc.match_substring(text, '"'), quoted, text)
    return text.fill_null("." if bed else "NA")


def _awkward(text: pa.Array) -> bool:
    """One search through all cells is several times faster than one in each."""
    return pc.match_substring_regex(_as_one(text.drop_null(), "\0"), AWKWARD)[0].as_py()


def rounded(values: Array, digits: int = DIGITS) -> Array:
    """To so many significant digits, so that tables do not differ in a float's last bits."""
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(values)))
        exact = (places >= 0) & (places < len(POWERS))
        power = POWERS[np.where(exact, places, 0).astype(np.intp)]
        short = np.round(values * power) / power + 0.0
    rest = ~exact & np.isfinite(places)
    short[rest] = [float(f"{value:.{digits}g}") for value in values[rest]]
    return short
