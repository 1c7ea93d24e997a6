"""A matrix's values, streamed to disk in the file's order."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.columns import numbers, parse, stripped
from epiloom.readers.extent import Extent
from epiloom.readers.layout import Layout, open_parquet
from epiloom.readers.scratch import Scratch
from epiloom.readers.text import TOTALS, Chunk, chunks, split, trimmed
from epiloom.support.limits import MAX_CPGS
from epiloom.support.parallel import ahead
from epiloom.support.problems import MAX_PER_FILE, Problems, quoted

CHUNK_VALUES = 2_000_000
RARE, FEW_CELLS = 0.005, 10
NUMBER_SO_FAR = re.compile(r'"?[-+\d.,eE]*"?')
MAX_PARSERS = 4  # one thread's decompression cannot feed more


@dataclass
class Values:
    """A chunk's rows."""

    keys: pa.Table  # the layout's key columns as text, and `line`
    values: Array
    problems: list[str] = field(default_factory=list)
    failed: int = 0  # values masked by their detection p-value


@dataclass(frozen=True)
class Matrix:
    """CpGs in the file's order, by the samples that were asked for."""

    name: str
    samples: Sequence[str]
    keys: pa.Table  # the layout's key columns as text, and `line`, which is 0 where samples are rows
    empty: Array  # the rows without a value
    extent: Extent
    failed: int
    scratch: Scratch

    def rows(self, rows: Array) -> Array:
        return self.scratch.read(rows * len(self.samples), len(self.samples))


def read_matrix(layout: Layout, samples: Sequence[str], detection_p: float, scratch: Scratch, threads: int) -> Matrix:
    """This thread decompresses, others parse, and one writes."""
    if layout.samples_in_rows:
        read = _transposed(layout, samples, scratch.folder, threads)
    else:
        column = dict(layout.columns)
        tested = [i for i, name in enumerate(samples) if name in layout.detection]
        wanted = [column[name] for name in samples] + [layout.detection[samples[i]] for i in tested]
        read = (_detected(chunk, len(samples), tested, detection_p) for chunk in _values(layout, wanted, threads))
    extent = Extent(len(samples))

    def write(chunk: Values) -> tuple[pa.Table, Array, int]:
        scratch.append(chunk.values)
        return chunk.keys, extent.add(chunk.values), chunk.failed

    written = list(ahead(write, read, 1))
    if not extent.present.any():
        raise InputError(f"{layout.table.name} has no values for the sheet's samples.")
    keys, empty, failed = zip(*written, strict=True)
    table = pa.concat_tables(keys).combine_chunks()
    return Matrix(layout.table.name, samples, table, np.concatenate(empty), extent, sum(failed), scratch)


def _detected(chunk: Values, count: int, tested: list[int], most: float) -> Values:
    """Without the columns of detection p-values, and without the values that they fail."""
    if not tested:
        return chunk
    values = chunk.values[:, :count].copy()
    failed = np.zeros(values.shape, bool)
    failed[:, tested] = chunk.values[:, count:] > np.float32(most)
    values[failed] = np.nan
    return replace(chunk, values=values, failed=int(failed.sum()))


def _transposed(layout: Layout, samples: Sequence[str], folder: Path, threads: int) -> Iterator[Values]:
    """A matrix with samples in rows, as chunks of one with CpGs in rows."""
    with closing(Scratch(folder)) as scratch:
        names = []
        for chunk in _values(layout, [column for _, column in layout.columns], threads):
            scratch.append(chunk.values)
            names += chunk.keys["sample"].to_pylist()
        row = {name: i for i, name in enumerate(names)}
        starts, step = np.array([row[name] for name in samples]) * len(layout.columns), 1 + CHUNK_VALUES // len(samples)
        for first in range(0, len(layout.columns), step):
            probes = [name for name, _ in layout.columns[first : first + step]]
            keys = pa.table({"probe": probes, "line": np.zeros(len(probes), np.int64)})
            yield Values(keys, scratch.read(starts + first, len(probes)).T)


def _values(layout: Layout, wanted: list[int], threads: int) -> Iterator[Values]:
    """The wanted columns, in that order. Stops at the end if a row was faulty, or sooner if many were."""
    name, problems, rows = layout.table.name, Problems(), 0
    if layout.parquet:
        read = _from_parquet(layout, wanted)
    elif layout.samples_in_rows:
        read = _from_sample_rows(layout, wanted)
    else:
        read = ahead(partial(_from_text, layout, wanted), chunks(layout.table.body), min(threads, MAX_PARSERS))
    for chunk in read:
        problems += chunk.problems
        rows += len(chunk.keys)
        if len(problems) > MAX_PER_FILE:
            raise InputError(*problems[:MAX_PER_FILE], f"{name} has more problems; reading stopped here.")
        if rows > MAX_CPGS:
            raise InputError(f"{name} has over {MAX_CPGS:,} rows, which is the limit.")
        yield chunk
    problems.stop()


def _from_text(layout: Layout, wanted: list[int], chunk: Chunk) -> Values:
    columns = [*layout.keys.values(), *wanted]
    kinds = {} if 0 in wanted else dict.fromkeys(wanted, float)  # all of one type, and the first column is always text
    table = parse(chunk, layout.table.body, len(layout.table.header), columns, nulls=True, kinds=kinds)
    if len(table) and table["0"][-1].as_py() in TOTALS:
        table = table[:-1]
    keys = {name: stripped(table[str(i)]).fill_null("") for name, i in layout.keys.items()}
    cells = pa.chunked_array([part for i in wanted for part in table[str(i)].chunks], table[str(wanted[0])].type)
    read = _checked(layout, wanted, pa.table(keys | {"line": table["line"]}), table["cells"].to_numpy(), cells)
    if not chunk.ended and not read.problems:
        last_rows = chunk.text[-(2**16) :].tobytes().decode(errors="ignore")
        read.problems += _cut_short(layout, last_rows.removesuffix("\n"), chunk.lines[-1])
    return read


def _cut_short(layout: Layout, text: str, line: int) -> list[str]:
    """A file without a last line end may be whole, or cut inside its last cell. Few whole cells end alike then."""
    keys = (max(layout.keys.values()) + 1) % len(layout.table.header)
    rows = [[cell.strip() for cell in row.split(layout.table.body.delimiter)] for row in text.split("\n")]
    last = rows[-1].pop()
    ending, length = _ending(last)
    alike = [own == ending and size <= length for row in rows for own, size in map(_ending, row[keys:])]
    as_above = len(rows) > 1 and _ending(rows[-2][-1]) == (ending, length)  # the last column may be of its own kind
    if not NUMBER_SO_FAR.fullmatch(last) or as_above or len(alike) < FEW_CELLS or sum(alike) >= RARE * len(alike):
        return []
    return [
        f"{layout.table.name} seems cut off: it stops at {quoted(last)} in row {line}, without a line end. "
        "Copy or download it again. If it is whole, end its last line."
    ]


def _ending(cell: str) -> tuple[str, int]:
    """The kind of a cell's last character, and its length from the decimal point. Most programs write no last zero."""
    rest = re.sub(r"^-?\d+", "", cell)
    return "digit" if cell and rest[-1:] in "123456789" else cell[-1:], len(rest)


def _from_sample_rows(layout: Layout, wanted: list[int]) -> Iterator[Values]:
    """A row at a time, since a table of a million columns would cost Arrow minutes and gigabytes."""
    width, columns = len(layout.table.header), pa.array(wanted)
    for line, text in layout.sample_lines():
        if any(row := split(text, layout.table.body.delimiter)):
            count = max(len(trimmed(row)), min(len(row), width))
            row += [""] * (width - len(row))
            keys = pa.table({"sample": [row[layout.keys["sample"]]], "line": [line]})
            cells = pa.array([None if cell in ("", "NA") else cell for cell in row], pa.string()).take(columns)
            read = _checked(layout, wanted, keys, np.array([count]), cells)
            if not text.endswith("\n") and not read.problems:
                read.problems += _cut_short(layout, text[-(2**16) :], line)
            yield read


def _checked(layout: Layout, wanted: list[int], keys: pa.Table, counts: Array, cells: pa.ChunkedArray) -> Values:
    """`cells` holds the wanted columns one after another, and `counts` the number of cells in each row."""
    header, lines, where = layout.table.header, keys["line"], f"{layout.table.name}, row"
    values, faulty = (each.reshape(len(wanted), len(keys)).T for each in numbers(cells))
    even, most = counts == len(header), MAX_PER_FILE + 1
    problems = [
        f"{where} {lines[row]} has {counts[row]} cells, but the header has {len(header)}."
        for row in np.flatnonzero(~even)[:most]
    ]
    for row, i in np.argwhere(faulty & even[:, None])[:most] if faulty.any() else []:
        cell = quoted(str(cells[i * len(keys) + row]))
        problems.append(f"{where} {lines[row]}, column {quoted(header[wanted[i]])}: {cell} is not a number.")
    if len(layout.keys) == 1:
        unnamed = np.flatnonzero(np.asarray(pc.equal(keys[0], "")) & even)[:most]
        problems += [f"{where} {lines[row]} has values, but does not say what they belong to." for row in unnamed]
    with np.errstate(over="ignore"):
        return Values(keys, values.astype(np.float32, order="C"), problems)


def _from_parquet(layout: Layout, wanted: list[int]) -> Iterator[Values]:
    header, path, line = layout.table.header, layout.table.body.path, 1
    names = [header[i] for i in [*wanted, *layout.keys.values()]]
    try:
        for batch in open_parquet(path).iter_batches(max(1000, CHUNK_VALUES // len(names)), columns=names):
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            values = np.empty((len(wanted), len(batch)), np.float32)
            for row, name in zip(values, names, strict=False):
                try:
                    row[:] = columns[name].cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
                except pa.ArrowException as error:
                    raise InputError(f"{path.name}, column {quoted(name)} does not hold numbers ({error}).") from None
            keys = {key: columns[header[i]].cast(pa.string()).fill_null("") for key, i in layout.keys.items()}
            yield Values(pa.table(keys | {"line": np.arange(line, line + len(batch))}), np.ascontiguousarray(values.T))
            line += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is damaged ({error}). Copy or download it again.") from None
