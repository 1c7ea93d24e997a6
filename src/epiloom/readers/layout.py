"""How a matrix is laid out, from its first rows: which columns name the CpGs, and which hold samples."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from epiloom.errors import InputError
from epiloom.readers.headers import Table, is_key, is_position, position_columns, probe_column, table_at
from epiloom.readers.text import NO_NUMBER, Body, Head, estimate_lines, is_comment, lines, peek, split
from epiloom.support.limits import MAX_SAMPLES
from epiloom.support.problems import listed

# GenomeStudio and GEO write several columns for a sample, and say after its name what each holds.
BETA = re.compile(r"(?i)(.+?)[ ._]avg[ ._]beta")
DETECTION = re.compile(r"(?i)(.*?)[ ._]*(?:det(?:ection)?[ ._]*p(?:[ ._-]*val(?:ue)?s?)?|p[ ._-]?val(?:ue)?)(?:\.\d+)?")
SIGNAL = re.compile(r"(?i).*(?:methylated[ ._](?:signal|intensity)|signal[ ._]?[AB]|[ ._]unmethylated)(?:\.\d+)?")
COORDINATES = re.compile(r"(?i)(chrom)?end|stop|width|strand|index|probe_?id|unnamed: \d+|__index_level_\d+__|")


@dataclass(frozen=True)
class Layout:
    table: Table
    parquet: bool
    keys: dict[str, int]  # the columns that say what a row is: probe, position, or chrom and pos; or sample
    columns: list[tuple[str, int]]  # the samples' names and columns; with samples in rows, the CpGs'
    detection: dict[str, int] = field(default_factory=dict)  # by sample
    offset: int = 0  # from `pos` to the 1-based position

    @property
    def samples_in_rows(self) -> bool:
        return "sample" in self.keys

    @property
    def first_keys(self) -> list[str]:
        if self.samples_in_rows:
            return [name for name, _ in self.columns]
        column = next(iter(self.keys.values()))
        return [row[column] for row in self.table.rows if column < len(row)]

    @property
    def has_positions(self) -> bool:
        keys = self.first_keys
        return "pos" in self.keys or sum(map(is_position, keys)) > len(keys) / 2

    def samples(self) -> list[str]:
        """All its samples. If they are rows, this reads the whole file."""
        if not self.samples_in_rows:
            return [name for name, _ in self.columns]
        column, body = self.keys["sample"], self.table.body
        if self.parquet:
            cells = open_parquet(body.path).read([self.table.header[column]])[0].to_pylist()
            return [str(cell) for cell in cells]
        starts = (split(line[:1000], body.delimiter) for _, line in self.sample_lines())
        names = list(islice((row[column] for row in starts if any(row[column:])), MAX_SAMPLES + 1))
        _check_count(body.path, len(names))
        return names

    def sample_lines(self) -> Iterator[tuple[int, str]]:
        """With samples in rows, each line below the header with its number."""
        numbered = islice(enumerate(lines(self.table.body.path), 1), self.table.body.line - 1, None)
        return ((number, line) for number, line in numbered if line.strip() and not is_comment(line))

    def estimate_cpgs(self) -> int:
        if self.samples_in_rows:
            return len(self.columns)
        path = self.table.body.path
        return open_parquet(path).metadata.num_rows if self.parquet else estimate_lines(path)


def read_layout(path: Path, genome: str) -> Layout:
    with path.open("rb") as file:
        parquet = file.read(4) == b"PAR1"
    table = _parquet_head(path) if parquet else _text_head(peek(path))
    header = table.header
    if not table.rows:
        raise InputError(f"{path.name} has a header and no rows.")
    if _names_cpgs(header) and not any(map(is_key, table.rows[0][:3])):
        others = [i for i, name in enumerate(header) if not is_key(name)]
        if not others:
            raise InputError(f"{path.name} has CpGs as columns, but no column of sample names.")
        key = next((i for i in others if not _holds_numbers(table, i)), others[0])
        key = next((i for i in others if header[i].lower().startswith("sample")), key)
        return Layout(table, parquet, {"sample": key}, [(name, i) for i, name in enumerate(header) if is_key(name)])

    keys, offset = _key_columns(table, genome)
    rest = [(name, i) for i, name in enumerate(header) if i not in keys.values() and not COORDINATES.fullmatch(name)]
    columns = [(match[1], i) for name, i in rest if (match := BETA.fullmatch(name))]
    if not columns and any(SIGNAL.fullmatch(name) for name, _ in rest):
        raise InputError(
            f"{path.name} holds raw signal intensities, not methylation values. Compute beta values first, with "
            "minfi (readGEORawFile, then getBeta) or sesame, or take the study's processed table."
        )
    columns = columns or [(name, i) for name, i in rest if not DETECTION.fullmatch(name) and _holds_numbers(table, i)]
    if not columns:
        raise InputError(f"{path.name} has no column of methylation values. Its columns: {listed(header)}.")
    _check_count(path, len(columns))
    names, before = {name for name, _ in columns}, {i + 1: name for name, i in columns}
    detection = {
        match[1] if match[1] in names else before[i]: i
        for name, i in rest
        if (match := DETECTION.fullmatch(name)) and (match[1] in names or i in before)
    }
    return Layout(table, parquet, keys, columns, detection, offset)


def open_parquet(path: Path) -> Any:
    try:
        return pq.ParquetFile(path, thrift_container_size_limit=2**30, thrift_string_size_limit=2**30)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is cut short or damaged ({error}). Copy or download it again.") from None


def _parquet_head(path: Path) -> Table:
    file = open_parquet(path)
    batch = next(file.iter_batches(20), None)
    cells = [["" if cell is None else str(cell) for cell in column.to_pylist()] for column in batch or []]
    return Table(file.schema_arrow.names, [list(row) for row in zip(*cells, strict=True)], Body(path, "", 1, 0))


def _text_head(head: Head) -> Table:
    """The header is the fullest line above the first CpG. Titles, remarks and GEO's preamble come before it."""
    filled = {i: sum(map(bool, row)) for i, row in enumerate(head.rows) if row and not row[0].startswith("!")}
    if not filled:
        raise InputError(f"{head.path.name} has remarks, but no table.")
    wide = next((i for i in filled if _names_cpgs(head.rows[i])), None)
    first = next((i for i in filled if any(map(is_key, head.rows[i][:3]))), None)
    if wide is not None and wide <= (wide if first is None else first):
        return table_at(head, wide)
    above = [i for i in filled if first is not None and i < first]
    if above:
        named = [i for i in above if not _is_values(head.rows[i])] or above  # other rows may precede the first CpG
        return table_at(head, max(named, key=lambda i: (not is_comment(head.lines[i]) or filled[i] > 2, filled[i], i)))
    if first is not None and len(filled) > 1 and not any(map(is_key, head.rows[first][1:])):
        raise InputError(f"{head.path.name} has no header: its first row must name the samples.")
    usual = sorted(filled.values())[len(filled) // 2]
    return table_at(head, next(i for i, count in filled.items() if count >= min(usual, max(usual - 1, 2))))


def _is_values(row: list[str]) -> bool:
    return sum(bool(re.fullmatch(r"-?\d{1,2}[.,]\d{2,}|NA", cell)) for cell in row[1:100]) > len(row[1:100]) / 2


def _names_cpgs(row: list[str]) -> bool:
    some = row[:: 1 + len(row) // 100]
    return len(row) > 2 and sum(map(is_key, some)) > 0.6 * len(some)


def _key_columns(table: Table, genome: str) -> tuple[dict[str, int], int]:
    probe, position = probe_column(table), position_columns(table, genome)
    keys = {} if probe is None else {"probe": probe}
    if position:
        return keys | {"chrom": position[0], "pos": position[1]}, position[2]
    text = (i for i in range(len(table.header)) if not _holds_numbers(table, i))
    return keys or {"probe": next(text, 0)}, 0


def _holds_numbers(table: Table, column: int) -> bool:
    cells = [row[column] for row in table.rows[:12] if column < len(row) and row[column].lower() not in NO_NUMBER]
    return not cells or any(re.fullmatch(r"(?i)[-+\u2212]?([\d.,]+(e[-+]?\d+)?\s*%?|inf)", cell) for cell in cells)


def _check_count(path: Path, samples: int) -> None:
    if samples > MAX_SAMPLES:
        raise InputError(f"{path.name} has over {MAX_SAMPLES:,} samples, which is the limit.")
