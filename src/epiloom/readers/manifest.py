"""Manifests: Illumina's, the Zhou lab's, or any table of probes and positions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.data import Array, Tables
from epiloom.errors import InputError
from epiloom.readers.arrays import KNOWN_PROBES, check_named_build
from epiloom.readers.columns import UNMAPPED, chromosomes, encoded, positions, read_all, report_rows, spellings
from epiloom.readers.gtf import DOWNSTREAM, UPSTREAM
from epiloom.readers.headers import MASK_NAMES, RELATION_NAMES, find, manifest_table, probe_column, table_at
from epiloom.readers.mask import flagged, stems
from epiloom.readers.text import peek
from epiloom.support.problems import Problems

ANNOTATION: dict[str, Sequence[str]] = {
    "gene": ["gene", "ucsc_refgene_name", "genesuniq", "genes", "gene_symbol", "gene_name"],
    "group": ["ucsc_refgene_group"],
    "to_tss": ["disttotss", "position_to_tss"],
    "island": ["ucsc_cpg_islands_name", "islands_name", "cgi_coordinate", "island"],
    "relation": RELATION_NAMES,
}
RUN_GAP = 10_000  # probes with one label that lie further apart do not make one interval


@dataclass(frozen=True)
class Manifest:
    name: str
    probes: pa.Array
    chrom: pd.Categorical  # NaN where a probe has no position
    pos: Array
    masked: Array | None
    features: Tables
    spelling: dict[str, str]

    def rows(self, names: pa.Array) -> tuple[Array, Array]:
        """Each name's row or -1, and whether the manifest gives it several positions.

        A name that is not there is looked up again without EPIC v2's suffix, on both sides.
        """
        rows, several = self._look_up(names, self.probes)
        if (absent := np.flatnonzero(rows < 0)).size:
            rows[absent], several[absent] = self._look_up(stems(names.take(absent)), stems(self.probes))
        return rows, several

    def _look_up(self, names: pa.Array, probes: pa.Array) -> tuple[Array, Array]:
        coded = pa.concat_arrays([probes, names]).dictionary_encode()
        own, asked = np.split(coded.indices.to_numpy(), [len(probes)])
        row, several = np.full(len(coded.dictionary), -1), np.zeros(len(coded.dictionary), bool)
        placed = self.chrom.codes >= 0
        row[own] = np.arange(len(own))
        row[own[placed]] = np.flatnonzero(placed)
        differs = (self.pos != self.pos[row[own]]) | (self.chrom.codes != self.chrom.codes[row[own]])
        several[own[placed & differs]] = True
        return row[asked], several[asked]


def read_manifest(path: Path, genome: str, ids: Path | None = None, annotated: bool = True) -> Manifest:
    """`ids` is the Zhou lab's ordering file, which names the rows of their file of coordinates.

    Genes and islands take half of the time, and are read only if `annotated`.
    """
    head, probe, (chrom_column, pos_column, offset) = manifest_table(path, genome, named=ids is None)
    optional = (ANNOTATION if annotated else {}) | {"mask": MASK_NAMES}
    columns = {name: find(head.header, names) for name, names in optional.items()}
    columns |= {"first": 0, "probe": probe, "chrom": chrom_column, "pos": pos_column}
    table = read_all(head.body, len(head.header), {name: i for name, i in columns.items() if i is not None})
    if (controls := pc.index(table["first"], "[Controls]").as_py()) >= 0:
        table = table.slice(0, controls)
    if ids is not None:
        table = _named(table, head.body.line, ids)

    problems = Problems()
    pos, faulty = positions(table["pos"])
    faulty &= ~np.asarray(pc.is_in(table["pos"], pa.array(["-1", "*", "-"])))  # how some say that there is none
    shown = {name: f"'{head.header[i]}'" for name, i in columns.items() if i is not None}
    report_rows(path, table, faulty, "pos", shown["pos"], "is not a position", problems)
    extra = table["cells"].to_numpy() > 0
    report_rows(path, table, extra, "first", "1", "starts a row that has more cells than the header", problems)
    masked = flagged(path, table, shown["mask"], problems) if "mask" in shown else None
    problems.stop()

    chrom = chromosomes(table["chrom"], UNMAPPED)
    chrom[pos + offset < 1 + offset] = np.nan
    probes = table["probe"].combine_chunks().fill_null("")
    pos = (pos + offset).astype(np.int32)
    _check_build(path, genome, probes, pos)
    return Manifest(path.name, probes, chrom, pos, masked, _features(table, chrom, pos), spellings(table["chrom"]))


def _named(table: pa.Table, first_line: int, ids: Path) -> pa.Table:
    head = table_at(peek(ids), 0)
    names = read_all(head.body, len(head.header), {"probe": probe_column(head) or 0})["probe"]
    rows = table["line"].to_numpy() - first_line
    if not 0.99 * len(names) <= rows[-1] + 1 <= len(names):  # the last rows may be unmapped, and so left out
        raise InputError(f"{ids.name} has {len(names):,} probes, but its coordinates have {rows[-1] + 1:,} rows.")
    return table.append_column("probe", names.take(rows))


def _check_build(path: Path, genome: str, probes: pa.Array, pos: Array) -> None:
    """Where known probes lie is better evidence than what a file is called."""
    short = pc.utf8_slice_codeunits(probes, 0, 10)
    rows = np.flatnonzero(pc.is_in(short, pa.array(list(KNOWN_PROBES))))
    errors = {
        (build, int(pos[row]) - known): short[row].as_py()
        for row in rows
        for build, known in KNOWN_PROBES[short[row].as_py()].items()
        if abs(int(pos[row]) - known) <= 1
    }
    if not errors:
        check_named_build(path, genome)
    elif (genome, 0) not in errors:
        (build, error), probe = next(iter(errors.items()))
        where = f"{probe} is at {KNOWN_PROBES[probe][build] + error}"
        if build != genome:
            raise InputError(f"{path.name} has {build} positions ({where}), but --genome is {genome}.")
        raise InputError(
            f"{path.name}: positions are off by one ({where}, not {KNOWN_PROBES[probe][build]}). "
            "Give the C's position, counted from 1, in a column named 'pos'."
        )


def _features(table: pa.Table, chrom: pd.Categorical, pos: Array) -> Tables:
    """The manifest's labels as intervals: runs of neighbouring probes that share one."""
    if not set(ANNOTATION) & set(table.column_names):
        return {}
    placed = np.flatnonzero(chrom.codes >= 0)
    order = placed[np.argsort(chrom.codes[placed].astype(np.int64) << 32 | pos[placed])]
    chrom, pos = chrom[order], pos[order].astype(np.int64)
    apart = np.append(True, (np.diff(chrom.codes) != 0) | (np.diff(pos) > RUN_GAP))

    def labels(column: str, label: Callable[[str], str | None]) -> pd.Categorical:
        """`label` of each distinct cell, for all probes in genome order."""
        codes, cells = encoded(table[column]) if column in table.column_names else (np.full(len(table), -1), [])
        return pd.Categorical(pd.array([*map(label, cells), None], "str"))[codes[order]]

    def runs(inside: Array, names: pd.Categorical) -> pd.DataFrame:
        codes = np.where(inside, names.codes, -2)
        edges = np.flatnonzero(np.append(apart | (codes != np.roll(codes, 1)), True))
        first, last = edges[:-1][inside[edges[:-1]]], edges[1:][inside[edges[:-1]]] - 1
        return pd.DataFrame({"chrom": chrom[first], "start": pos[first] - 1, "end": pos[last], "name": names[first]})

    features = {}
    gene = labels("gene", lambda cell: ";".join(sorted({name.strip() for name in cell.split(";")} - {""})) or None)
    if gene.notna().any():
        features["genes"] = runs(gene.notna(), gene)
        if "group" in table.column_names:
            promoter = labels("group", lambda cell: "yes" if re.search("TSS|1stExon|exon_1\\b", cell) else None).notna()
            features["promoters"] = runs(promoter & gene.notna(), gene)
        elif "to_tss" in table.column_names:
            features["promoters"] = runs(_near_start(table["to_tss"].combine_chunks())[order] & gene.notna(), gene)
    relation = labels("relation", _relation)
    if relation.notna().any():
        island = labels("island", lambda cell: cell.removeprefix("CGI:") if ":" in cell else None)
        features |= {kind: runs(np.asarray(relation == kind), island) for kind in ("islands", "shores", "shelves")}
        if (relation == "open sea").any() and relation.isna().any():  # then a blank is unknown, not open sea
            features["unknown"] = runs(relation.isna(), island)
    return features


def _near_start(distances: pa.Array) -> Array:
    lists = pc.split_pattern(distances, ";")
    cells = lists.flatten()
    distance = pc.if_else(pc.match_substring_regex(cells, r"^-?\d+$"), cells, None).cast(pa.float64())
    near = pc.and_(pc.greater_equal(distance, -UPSTREAM), pc.less_equal(distance, DOWNSTREAM))
    return np.bincount(pc.list_parent_indices(lists).filter(near), minlength=len(distances)) > 0


def _relation(cell: str) -> str | None:
    kinds = {"island": "islands", "shore": "shores", "shel": "shelves", "sea": "open sea"}
    return next((kind for word, kind in kinds.items() if word in cell.lower()), None)
