"""Turning a file into a table's lines. Light enough for the plan step."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from compression import lzma, zlib, zstd
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
from isal import isal_zlib
from xopen import xopen

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.support.limits import EXPANSION_ALLOWANCE, MAX_EXPANSION, MAX_LINE_BYTES, MAX_WORKBOOK_BYTES
from epiloom.support.problems import listed
lazy from epiloom.readers.workbook import as_text

MISSING = frozenset(["", "na", "n/a", "n.a.", "nan", "-nan", "null", "#n/a", "<na>", "\\n", ".", "?", "missing"])
# Also missing where a number is due. Among labels they can be levels, such as a treatment of `none`.
NO_NUMBER = MISSING | {"-", "--", "none", "unknown", "nd", "n.d."}
TOTALS = ("Total", "TOTAL", "total", "Grand Total")  # what a spreadsheet's last row is called
CHUNK_BYTES = 4 * 2**20
HEAD_ROWS, HEAD_LINES, HEAD_BYTES = 100, 10_000, 2 * 2**20
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # the first that fits: tables have too few words to judge by
DAMAGE: Any = (EOFError, OSError, isal_zlib.error, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
# What lies beside the table in a zip file.
LITTER = re.compile(r"(?i)(^|/)(__MACOSX/|\.|thumbs\.db$|desktop\.ini$)")
NOTES = re.compile(r"(?i)(read.?me|licen[cs]e|release.?notes|change.?log)[^/]*$|\.(pdf|docx?|html?|md|md5|sha256)$")
UNREADABLE = {
    b"IDAT": "an IDAT file, not a table. List each sample's IDAT in the sheet's column 'file', and give no --matrix",
    b"X\n\x00\x00": "an R object. Export it with write.csv or arrow::write_parquet",
    b"RDX": "an R workspace. Export the table with write.csv or arrow::write_parquet",
    b"PAR1": "a Parquet file, which only --matrix takes. Save it as CSV or TSV",
}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith(("#", "!", "```"))


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed. Damage that comes to light inside the `with` becomes an `InputError`."""
    with _opened(path) as (_, file):
        yield file


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    try:
        # Without its name, so that the content decides: browsers unpack a download and leave it called .gz.
        with os.fdopen(os.open(path, os.O_RDONLY), "rb") as raw, _unpacked(path, raw) as file:
            yield raw, file
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None
    except DAMAGE as error:
        raise InputError(f"{path.name} is cut short or damaged ({error}). Copy or download it again.") from None
    except UnicodeError:
        raise InputError(f"{path.name} is not text, or mixes encodings. Save it again as UTF-8.") from None


def _unpacked(path: Path, raw: io.BufferedReader) -> Any:
    start = raw.peek(4)[:4]
    if start == b"PK\x03\x04":
        archive = zipfile.ZipFile(raw)
        if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
            return _only_table(path, archive)
        size = sum(member.file_size for member in archive.infolist())
        _check_expansion(path, size, path.stat().st_size)
        if size > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} holds over {MAX_WORKBOOK_BYTES // 2**30} GB, a workbook's limit. Save it as CSV."
            )
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return as_text(path)
    return xopen(raw, "rb", threads=0, format="zst" if start == b"P*M\x18" else None)  # as pzstd begins a file


def _only_table(path: Path, archive: zipfile.ZipFile) -> IO[bytes]:
    files = [name for name in archive.namelist() if not name.endswith("/") and not LITTER.search(name)]
    if len(files := [name for name in files if not NOTES.search(name)] or files) != 1:
        raise InputError(f"{path.name} holds {listed(files) or 'no file'}. Unpack it, and give the one table to read.")
    try:
        return xopen(archive.open(files[0]), "rb", threads=0)
    except RuntimeError as error:  # a password, or a method that only some programs have
        raise InputError(f"{path.name} cannot be opened ({error}). Unpack it, and give the table.") from None


def _check_expansion(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION * packed:
        raise InputError(
            f"{path.name} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "Tables do so only if they repeat a row or are mostly empty. If that is right, unpack it first."
        )


def _texts(path: Path, size: int, skip: int = 0) -> Iterator[tuple[str, int]]:
    """Whole lines, about `size` characters at a time, and how many of the file's own bytes have been used."""
    with opened(path) as file:
        start = file.read(HEAD_BYTES)
    if what := next((what for magic, what in UNREADABLE.items() if start.startswith(magic)), None):
        raise InputError(f"{path.name} is {what}.")
    whole = start if len(start) < HEAD_BYTES else start.rstrip(bytes(range(128, 256)))  # not half a character
    fitting = [match.encoding for match in charset_normalizer.from_bytes(whole, cp_isolation=ENCODINGS, threshold=100)]
    with _opened(path) as (raw, file):
        stream = io.TextIOWrapper(file, min(fitting, key=ENCODINGS.index, default="utf_8"))
        unpacked = 0
        for _ in range(skip):
            stream.readline()
        while text := stream.read(size):
            if len(rest := stream.readline(MAX_LINE_BYTES + 1)) > MAX_LINE_BYTES:
                raise InputError(f"{path.name} has a line of over {MAX_LINE_BYTES // 2**20} MB, which is the limit.")
            if "\0" in text:
                raise UnicodeError
            unpacked += len(text) + len(rest)
            if not isinstance(file, io.BytesIO):  # a workbook, which was checked whole
                _check_expansion(path, unpacked, raw.tell())
            yield (text + rest).removeprefix("\ufeff"), raw.tell()


def lines(path: Path) -> Iterator[str]:
    return (line for text, _ in _texts(path, 2**14) for line in io.StringIO(text))


def split(line: str, delimiter: str) -> list[str]:
    """A line's cells, unquoted and trimmed."""
    if '"' not in line:
        return line.split() if delimiter == " " else [cell.strip() for cell in line.split(delimiter)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:  # a quote that never closes
        return [line]


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that spreadsheets leave at the end."""
    return cells[: next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)]


@dataclass(frozen=True)
class Body:
    """Where a table's rows begin."""

    path: Path
    delimiter: str
    line: int  # counted from 1
    width: int  # the cells in most lines, with any empty ones at the end


@dataclass(frozen=True)
class Head:
    """A file's first lines."""

    path: Path
    lines: list[str]

    @cached_property
    def delimiter(self) -> str:
        """The one that gives most lines the same number of cells."""
        bare = [re.sub(r'"[^"]*"', "_", line) for line in self.lines if line.strip() and not is_comment(line)]
        counts = {delimiter: Counter(line.count(delimiter) for line in bare) for delimiter in "\t;,|"}
        if not any(count.total() > 2 * count[0] for count in counts.values()) and all(" " in line for line in bare):
            return " "
        return max(counts, key=lambda each: max((n for cells, n in counts[each].items() if cells), default=0))

    @cached_property
    def rows(self) -> list[list[str]]:
        """Each line's cells, without empty ones at the end."""
        return [trimmed(split(line, self.delimiter)) for line in self.lines]

    def body(self, first: int) -> Body:
        """The rest of the file, from `lines[first]` on."""
        filled = [line for line in self.lines[first:] if line.strip() and not is_comment(line)]
        widths = Counter(len(split(line, self.delimiter)) for line in reversed(filled))
        return Body(self.path, self.delimiter, first + 1, max(widths, key=widths.__getitem__, default=1))


def peek(path: Path) -> Head:
    taken: list[str] = []
    size = filled = 0
    for line in lines(path):
        taken.append(line)
        size += len(line)
        filled += bool(line.strip()) and not is_comment(line)
        if filled == HEAD_ROWS or len(taken) == HEAD_LINES or (size > HEAD_BYTES and filled > 3):
            break
    if not any(line.strip("\t\n ,;") for line in taken):
        raise InputError(f"{path.name} is empty{f' for its first {HEAD_LINES:,} lines' * (len(taken) == HEAD_LINES)}.")
    return Head(path, taken)


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table."""

    text: Array  # UTF-8 bytes
    lines: Array  # each row's line in the file
    ended: bool  # its last line has a line end, as all but a file's last must


def chunks(body: Body) -> Iterator[Chunk]:
    """A few megabytes at a time, without empty lines and comments. Each column has a cost, so wide tables get more."""
    line = body.line
    for text, _ in _texts(body.path, CHUNK_BYTES * min(isqrt(body.width // 100) or 1, 32), skip=line - 1):
        ended = text.endswith("\n")
        data = np.frombuffer((text if ended else text + "\n").encode(), np.uint8)
        edges = np.append(0, np.flatnonzero(data == ord("\n")) + 1)
        kept = ~np.isin(data[edges[:-1]], list(b"\n#!`"))
        if kept.any():
            rows = data if kept.all() else data[kept.repeat(np.diff(edges))]
            yield Chunk(rows, line + np.flatnonzero(kept), ended or not kept[-1])
        line += len(kept)


def estimate_lines(path: Path) -> int:
    """About how many lines a file has, from the share of it that its first few megabytes take."""
    count = used = 0
    for text, position in _texts(path, 2**16):
        # The decompressor reads ahead, so only when it asks for more do we know what it has used.
        if position > used:
            if used > HEAD_BYTES and count > 500:
                return count * path.stat().st_size // used
            used = position
        count += text.count("\n")
    return count
