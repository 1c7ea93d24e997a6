"""A matrix's values, streamed to disk in the file's order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.layout import Layout, open_parquet
from epiloom.readers.numbers import KEY, SKIP, parse_lines
from epiloom.readers.scales import Extent
from epiloom.readers.spill import Spill
from epiloom.readers.text import NO_NUMBER, chunks, is_comment, not_text, split, trimmed
from epiloom.support.limits import MAX_CPGS
from epiloom.support.parallel import ahead
from epiloom.support.problems import MAX_PER_FILE, Problems, quoted

PART_VALUES = 2_000_000
MAX_PARSERS = 4  # one thread's decompression cannot feed more


@dataclass
class Part:
    keys: pa.Array  # each row's key cells, in the order of the file's columns, each followed by a tab
    lines: Array  # each row's number in the file
    values: Array
    problems: Sequence[str] = ()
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
    spill: Spill

    def rows(self, rows: Array) -> Array:
        return self.spill.read(rows * len(self.samples), len(self.samples))


def read_matrix(layout: Layout, samples: Sequence[str], detection_p: float, spill: Spill, threads: int) -> Matrix:
    """This thread decompresses, others parse, and one writes."""
    if layout.samples_in_rows:
        parts = _turned(layout, samples, spill.folder, threads)
    else:
        column = dict(layout.columns)
        tested = [i for i, name in enumerate(samples) if name in layout.detection]
        wanted = [column[name] for name in samples] + [layout.detection[samples[i]] for i in tested]
        parts = (_detected(part, len(samples), tested, detection_p) for part in _parts(layout, wanted, threads))
    extent, failed = Extent(len(samples)), 0
    keys, lines, empty = [], [], []

    def written(part: Part) -> Part:
        spill.append(part.values)
        empty.append(extent.add(part.values))
        return part

    for part in ahead(written, parts, 1):
        keys.append(part.keys)
        lines.append(part.lines)
        failed += part.failed
    if not extent.present.any():
        raise InputError(f"{layout.table.name} has no values for the sheet's samples.")
    names = ["probe"] if layout.samples_in_rows else sorted(layout.keys, key=layout.keys.__getitem__)
    cells = pc.split_pattern(pa.chunked_array(keys).combine_chunks(), "\t")
    table = {name: pc.list_element(cells, i) for i, name in enumerate(names)} | {"line": np.concatenate(lines)}
    return Matrix(layout.table.name, samples, pa.table(table), np.concatenate(empty), extent, failed, spill)


def _detected(part: Part, count: int, tested: list[int], most: float) -> Part:
    """Without the columns of detection p-values, and without the values that they fail."""
    if not tested:
        return part
    values = part.values[:, :count].copy()
    failed = np.zeros(values.shape, bool)
    failed[:, tested] = part.values[:, count:] > np.float32(most)
    values[failed] = np.nan
    return Part(part.keys, part.lines, values, failed=int(failed.sum()))


def _turned(layout: Layout, samples: Sequence[str], scratch: Path, threads: int) -> Iterator[Part]:
    """A matrix with samples in rows, as parts of one with CpGs in rows."""
    spill, names = Spill(scratch), []
    for part in _parts(layout, [column for _, column in layout.columns], threads):
        spill.append(part.values)
        names += [key.removesuffix("\t") for key in part.keys.to_pylist()]
    row = {name: i for i, name in enumerate(names)}
    starts, step = np.array([row[name] for name in samples]) * len(layout.columns), 1 + PART_VALUES // len(samples)
    for first in range(0, len(layout.columns), step):
        keys = pa.array([name for name, _ in layout.columns[first : first + step]])
        yield Part(keys, np.zeros(len(keys), np.int64), spill.read(starts + first, len(keys)).T)
    spill.close()


def _parts(layout: Layout, wanted: list[int], threads: int) -> Iterator[Part]:
    """The wanted columns, in that order. Stops at the end if a row was faulty, or sooner if many were."""
    name, problems, rows = layout.table.name, Problems(), 0
    work = (_parquet_work if layout.parquet else _text_work)(layout, wanted)
    for part in ahead(call, work, min(threads, MAX_PARSERS)):
        problems += part.problems
        rows += len(part.lines)
        if len(problems) > MAX_PER_FILE:
            raise InputError(*problems[:MAX_PER_FILE], f"{name} has more problems; reading stopped here.")
        if rows > MAX_CPGS:
            raise InputError(f"{name} has over {MAX_CPGS:,} rows, which is the limit.")
        yield part
    problems.stop()


def _text_work(layout: Layout, wanted: list[int]) -> Iterator[Callable[[], Part]]:
    slots = np.full(len(layout.table.header), SKIP, np.int32)
    slots[list(layout.keys.values())] = KEY
    slots[wanted] = np.arange(len(wanted))
    for line, count, text in chunks(layout.table.body):
        if count * len(wanted) <= 2 * len(text):
            yield partial(_parse, layout, slots, np.arange(line, line + count), np.frombuffer(text, np.uint8))
        else:  # mostly empty lines, which must not each take a row of memory
            full = [(number, each) for number, each in enumerate(bytes(text).split(b"\n"), line) if each.strip()]
            step = 1 + PART_VALUES // len(wanted)
            for some in (full[first : first + step] for first in range(0, len(full), step)):
                joined = np.frombuffer(b"".join(each + b"\n" for _, each in some), np.uint8)
                yield partial(_parse, layout, slots, np.array([number for number, _ in some]), joined)


def _parse(layout: Layout, slots: Array, lines: Array, text: Array) -> Part:
    values = np.empty((len(lines), slots.max() + 1), np.float32)
    keys, odd = parse_lines(text, layout.table.body.delimiter, slots, values)
    if not odd.any():
        return Part(keys, lines, values)
    try:
        texts = str(text.data, "utf-8").split("\n")
    except UnicodeDecodeError:
        raise not_text(layout.table.body.path) from None
    problems: list[str] = []
    mended = [
        _parse_odd(layout, slots, texts[row], lines[row], values[row], problems)
        if len(problems) <= MAX_PER_FILE
        else None
        for row in np.flatnonzero(odd)
    ]
    keys = pc.replace_with_mask(keys, pa.array(odd), pa.array(mended, pa.string()))
    kept = keys.is_valid().to_numpy(zero_copy_only=False)
    return Part(keys.filter(kept), lines[kept], values[kept], problems)


def _parse_odd(layout: Layout, slots: Array, text: str, line: int, values: Array, problems: list[str]) -> str | None:
    """Fill `values` and return the row's key; None for a remark, an empty row or a faulty one."""
    header, where = layout.table.header, f"{layout.table.name}, row {line}"
    cells = split(text, layout.table.body.delimiter)
    if is_comment(text) or not any(cells):
        return None
    if len(cells) < len(header) or len(trimmed(cells)) > len(header):
        problems.append(f"{where} has {len(cells)} cells, but the header has {len(header)}.")
        return None
    for column, (slot, cell) in enumerate(zip(slots.tolist(), cells, strict=False)):
        if slot >= 0:
            try:
                values[slot] = _number(cell)
            except ValueError:
                problems.append(f"{where}, column {quoted(header[column])}: {quoted(cell)} is not a number.")
    keys = [cells[column].replace("\t", " ") for column in sorted(layout.keys.values())]
    if not any(keys):
        problems.append(f"{where} has values, but does not say what they belong to.")
    return "".join(f"{key}\t" for key in keys)


def _number(cell: str) -> float:
    if cell.lower() in NO_NUMBER:
        return np.nan
    if "_" in cell:  # which `float` would skip
        raise ValueError
    plain = cell.removesuffix("%").replace(",", ".").replace("\N{MINUS SIGN}", "-")
    number = float(plain) / (100 if cell.endswith("%") else 1)
    return number if np.isinf(number) else float(np.clip(number, -1e38, 1e38))


def _parquet_work(layout: Layout, wanted: list[int]) -> Iterator[Callable[[], Part]]:
    header, path = layout.table.header, layout.table.body.path
    keys, names = [header[i] for i in sorted(layout.keys.values())], [header[i] for i in wanted]

    def part(batch: pa.RecordBatch, line: int) -> Part:
        values = np.empty((len(names), len(batch)), np.float32)
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        for i, name in enumerate(names):
            try:
                values[i] = columns[name].cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
            except pa.ArrowException as error:
                raise InputError(f"{path.name}, column {quoted(name)} does not hold numbers ({error}).") from None
        text = pc.binary_join_element_wise(*(columns[key].cast(pa.string()).fill_null("") for key in keys), "", "\t")
        return Part(text, np.arange(line, line + len(batch)), np.ascontiguousarray(values.T))

    line = 1
    try:
        for batch in open_parquet(path).iter_batches(max(1000, PART_VALUES // len(names)), columns=keys + names):
            yield partial(part, batch, line)
            line += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is damaged ({error}). Copy or download it again.") from None
