"""Turning a file into a table's lines. Light enough for the plan step."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from compression import bz2, lzma, zlib, zstd
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip, isal_zlib

from epiloom.errors import InputError
from epiloom.support.limits import MAX_LINE_BYTES
lazy from epiloom.readers.workbook import as_text

MISSING = frozenset(["", "na", "n/a", "n.a.", "nan", "-nan", "null", "#n/a", "<na>", "\\n", ".", "?", "missing"])
# Also missing where a number is due. Among labels they can be levels, such as a treatment of `none`.
NO_NUMBER = MISSING | {"-", "--", "none", "unknown", "nd", "n.d."}
COMMENTS = ("#", "!")
CHUNK_BYTES = 4 * 2**20
HEAD_LINES = 100
HEAD_BYTES = 2 * 2**20
DAMAGE: Any = (
    EOFError,
    igzip.BadGzipFile,
    isal_zlib.error,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)
OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": igzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\x50\x2a\x4d\x18": zstd.open,  # as pzstd begins a file
}
UNREADABLE = {
    b"IDAT": "an IDAT file of raw intensities. Compute beta values from it first, with sesame or minfi",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook. Save it as .xlsx or as CSV",
    b"X\n\x00\x00": "an R object. Export it with write.csv or arrow::write_parquet",
    b"RDX": "an R workspace. Export the table with write.csv or arrow::write_parquet",
    b"PAR1": "a Parquet file, which only --matrix takes. Save it as CSV or TSV",
}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith(COMMENTS)


def not_text(path: Path) -> InputError:
    return InputError(f"{path.name} is not UTF-8 text. Save it again as UTF-8 (in Excel: CSV UTF-8).")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed. Damage that comes to light inside the `with` becomes an `InputError`."""
    with _both(path) as (_, file):
        yield file


@contextmanager
def _both(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    try:
        with path.open("rb") as raw, _decompressed(raw) as file:
            yield raw, file
    except DAMAGE as error:
        raise InputError(f"{path.name} is cut short or damaged ({error}). Copy or download it again.") from None
    except UnicodeDecodeError:
        raise not_text(path) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None


def _decompressed(raw: io.BufferedReader) -> Any:
    start = raw.peek(6)
    if start.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(raw)
        if "xl/workbook.xml" in archive.namelist():
            return as_text(raw)
        return archive.open(max(archive.infolist(), key=lambda member: member.file_size))
    return next((opener(raw) for magic, opener in OPENERS.items() if start.startswith(magic)), raw)


def lines(path: Path) -> Iterator[str]:
    """Each line with its own ending; the first with its byte-order mark, if it has one."""
    with opened(path) as file:
        start = file.read(4)
        for magic, what in UNREADABLE.items():
            if start.startswith(magic):
                raise InputError(f"{path.name} is {what}.")
        file.seek(0)
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        while line := text.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES:
                raise _too_long(path)
            if "\0" in line:
                raise not_text(path)
            yield line


def split(line: str, delimiter: str) -> list[str]:
    """A line's cells, unquoted and trimmed."""
    line = line.strip("\ufeff\r\n")
    if '"' not in line:
        return line.split() if delimiter == " " else [cell.strip() for cell in line.split(delimiter)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:  # a quote that never closes
        return [line]


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that spreadsheets leave at the end."""
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


@dataclass(frozen=True)
class Body:
    """Where a table's rows begin."""

    path: Path
    delimiter: str
    line: int  # counted from 1
    offset: int  # in decompressed bytes
    bare_returns: bool  # lines end as on an old Mac


@dataclass(frozen=True)
class Head:
    """A file's first lines."""

    path: Path
    lines: list[str]

    @cached_property
    def delimiter(self) -> str:
        """The one that gives most lines the same number of cells."""
        bare = [re.sub(r'"[^"]*"', "_", line.strip("\ufeff\r\n")) for line in self.lines]
        bare = [line for line in bare if line.strip() and not is_comment(line)]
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
        offset = sum(len(line.encode()) for line in self.lines[:first])
        return Body(self.path, self.delimiter, first + 1, offset, any(line.endswith("\r") for line in self.lines))


def peek(path: Path) -> Head:
    taken: list[str] = []
    size = filled = 0
    for line in lines(path):
        taken.append(line)
        size += len(line)
        filled += bool(line.strip()) and not is_comment(line)
        if filled == HEAD_LINES or (size > HEAD_BYTES and (filled > 3 or len(taken) > 100 * HEAD_LINES)):
            break
    if not any(line.strip("\ufeff\t\r\n ,;") for line in taken):
        raise InputError(f"{path.name} is empty.")
    return Head(path, taken)


def chunks(body: Body) -> Iterator[tuple[int, int, memoryview]]:
    """Whole lines, a few megabytes at a time: the first one's number, how many there are, and their bytes."""
    line, rest = body.line, b""
    with opened(body.path) as file:
        file.read(body.offset)
        if not body.offset:
            rest = file.read(3).removeprefix(b"\xef\xbb\xbf")
        while data := _more(file, rest):
            if body.bare_returns:
                data = bytearray(re.sub(rb"\r+\n|\r(?=[^\r\n])", b"\n", data))
            end = data.rfind(b"\n") + 1
            rest = bytes(data[end:])
            if len(rest) > MAX_LINE_BYTES:
                raise _too_long(body.path)
            if end:
                count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
                yield line, count, memoryview(data)[:end].toreadonly()
                line += count


def _more(file: Any, rest: bytes) -> bytearray:
    """`rest` and the next chunk, decompressed in place: no other thread can take this one's work."""
    data = bytearray(len(rest) + CHUNK_BYTES)
    data[: len(rest)] = rest
    size = file.readinto(memoryview(data)[len(rest) :])
    data[len(rest) + size :] = b"\n" if rest and not size else b""
    return data


def estimate_lines(path: Path) -> int:
    """About how many lines a file has, from the share of it that its first few megabytes take."""
    with _both(path) as (raw, file):
        count = used = 0
        while data := file.read(2**16):
            # The decompressor reads ahead, so only when it asks for more do we know what it has used.
            if raw.tell() > used:
                if used > HEAD_BYTES and count > 500:
                    return count * path.stat().st_size // used
                used = raw.tell()
            count += data.count(b"\n") or data.count(b"\r")
    return count


def _too_long(path: Path) -> InputError:
    return InputError(f"{path.name} has a line of over {MAX_LINE_BYTES // 2**20} MB, which is the limit.")
