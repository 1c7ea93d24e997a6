"""Masks: the probes or intervals to drop."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.intervals import locate
from epiloom.readers.arrays import REPLICATE, check_named_build
from epiloom.readers.bed import first_interval, read_bed
from epiloom.readers.columns import read_all, report_rows
from epiloom.readers.headers import MASK_NAMES, PROBE, PROBE_NAMES, find, probe_column, table_at
from epiloom.readers.text import peek
from epiloom.support.problems import Problems, listed

YES, NO = ["true", "t", "1", "1.0", "yes", "y"], ["false", "f", "0", "0.0", "no", "n"]


@dataclass(frozen=True)
class Mask:
    probes: pa.Array = field(default_factory=lambda: pa.array([], pa.string()))
    intervals: pd.DataFrame | None = None

    def names(self, probes: pa.Array) -> Array:
        """Which probes it lists. A name without EPIC v2's suffix stands for all its replicates."""
        if not len(self.probes):
            return np.zeros(len(probes), bool)
        bare = stems(probes)
        if bare is probes:
            return np.asarray(pc.is_in(probes, stems(self.probes)))
        return np.asarray(pc.or_(pc.is_in(probes, self.probes), pc.is_in(bare, self.probes)))

    def covers(self, sites: pd.DataFrame) -> Array:
        """Which of these sorted sites lie in its intervals."""
        if self.intervals is None:
            return np.zeros(len(sites), bool)
        first, stop = (np.bincount(edge, minlength=len(sites) + 1) for edge in locate(sites, self.intervals))
        return np.cumsum(first - stop)[:-1] > 0


def stems(probes: pa.Array) -> pa.Array:
    """Probe names without EPIC v2's suffix; the same array if none has one."""
    if not pc.any(pc.match_substring(probes, "_")).as_py():
        return probes
    return pc.replace_substring_regex(probes, REPLICATE, "")


def read_mask(path: Path, genome: str) -> Mask:
    """A list of probes, a table with a column that says which to drop, or a BED file."""
    head = peek(path)
    line = next((i for i, row in enumerate(head.rows) if find(row, PROBE_NAMES) is not None), None)
    table = None if line is None else table_at(head, line)
    flag = find(table.header, MASK_NAMES) if table else None
    if flag is None and first_interval(head) is not None and not (table and _names_probes(table.rows)):
        check_named_build(path, genome)
        return Mask(intervals=read_bed(path).astype({"chrom": "category"}))
    if table is None:
        rows = [row for row in head.rows if row and not row[0].startswith("#")]
        column = next((i for row in rows for i, cell in enumerate(row) if PROBE.fullmatch(cell)), None)
        if column is None and any(len(row) > 1 for row in rows):
            raise InputError(f"{path.name} is neither a list of probes nor a BED file. It starts {listed(rows[0])}.")
        if sum(bool(PROBE.fullmatch(cell)) for row in rows[-1:] for cell in row) > 2:
            raise InputError(f"{path.name} has several probes on a line. Give one on each.")
        cells = read_all(head.body(0), max(map(len, rows), default=1), {"probe": column or 0})
    else:
        wanted = {"probe": probe_column(table) or 0} | ({} if flag is None else {"mask": flag})
        cells = read_all(table.body, len(table.header), wanted)
        if flag is not None:
            problems = Problems()
            cells = cells.filter(flagged(path, cells, f"'{table.header[flag]}'", problems))
            report_rows(path, cells, np.asarray(cells["probe"].is_null()), "probe", "1", "is not a probe", problems)
            problems.stop()
    return Mask(cells["probe"].combine_chunks().drop_null())


def _names_probes(rows: list[list[str]]) -> bool:
    return any(PROBE.fullmatch(row[0]) for row in rows)


def flagged(path: Path, table: pa.Table, shown: str, problems: Problems) -> Array:
    """Where the column `mask` says to drop the probe."""
    cells = pc.utf8_lower(table["mask"]).fill_null(NO[0])
    unclear = ~np.asarray(pc.is_in(cells, pa.array(YES + NO)))
    report_rows(path, table, unclear, "mask", shown, "is neither TRUE nor FALSE, nor 1 or 0", problems)
    return np.asarray(pc.is_in(cells, pa.array(YES)))
