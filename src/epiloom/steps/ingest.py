"""Step: read a matrix, and write it as blocks.

out/blocks/00001.arrow
out/sites.zip            if the plan needs samples, which `turning` makes from the blocks
out/targets.zip          the intervals of --regions or --within, under that name, or nothing
out/annotation.zip       what `annotate` needs
and the files of `close_cohort`
"""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom import qc, store
from epiloom.cohort import Cohort, Plan, Source
from epiloom.compiled import kernel
from epiloom.cuts import cut
from epiloom.data import Array, Block, Tables, span_rows, to_m
from epiloom.inputs.arrays import NOT_CPG
from epiloom.inputs.placing import place, place_probes
from epiloom.inputs.references import References, fetch, note_empty_targets, read_references
from epiloom.inputs.scales import WORDS, settle_scale
from epiloom.parallel import each
from epiloom.problems import Problems
from epiloom.readers.columns import chromosomes, positions, report_rows
from epiloom.readers.headers import POSITION
from epiloom.readers.layout import Layout, read_layout
from epiloom.readers.matrix import Matrix, read_matrix
from epiloom.steps.cohort import close_cohort
from epiloom.steps.turning import turn_all

MOST_FAILED = 0.5


def ingest(plan: Plan, out: Path, threads: int) -> None:
    """Blocks and samples, as the plan needs them, on one machine."""
    read(plan, out, threads)
    if plan.needs_samples:
        turn_all(Cohort.load(out / "cohort.json"), out, threads)
    if not plan.needs_blocks:
        shutil.rmtree(out / "blocks")


def read(plan: Plan, out: Path, threads: int) -> None:
    settings, path = plan.settings, Path(plan.files["matrix"])
    cohort, problems, files = Cohort.begin(plan), Problems(), fetch(plan)
    layout = read_layout(path, settings.genome)
    columns = [plan.matrix_names.get(name, name) for name in plan.sheet.samples]
    with ThreadPoolExecutor(2) as pool:
        checksum, reading = pool.submit(store.sha256, path), pool.submit(read_references, plan, cohort, files)
        with problems.gathered():
            matrix = read_matrix(layout, columns, settings.detection_p, out, threads)
            _check_detection(matrix, problems)
            scale = settle_scale(matrix, settings.scale)
        with problems.gathered():
            references = reading.result()
    problems.stop()
    cohort.inputs["matrix"] = Source(name=path.name, sha256=checksum.result())
    cohort.facts["scale"] = WORDS[scale] + ("" if settings.scale else ", told from the values")
    if layout.detection:
        cohort.facts["detection"] = (
            f"{matrix.failed:,} values with a p-value above {settings.detection_p:g} are missing"
        )

    with closing(matrix.spill):
        sites, site_of = _place(matrix, layout, references, cohort)
        note_empty_targets(cohort, sites, references.targets)
        references.save(out)
        genome = Genome.of(matrix, sites, site_of, scale, settings.clip)
        cohort.run.n_cpgs = len(sites)
        missing, clipped = _write_blocks(genome, plan, references.targets, out, threads)
        if plan.needs_samples:
            store.save(out / "sites.zip", {"sites": sites})
        subset = genome.block(qc.subset(sites))
    share = clipped / max(len(sites) * len(columns) - missing.sum(), 1)
    cohort.facts["clipped"] = f"{clipped:,} values ({share:.2%}) lie within {settings.clip:g} of 0 or 1"
    close_cohort(plan, cohort, subset, missing / len(sites), out)


def _check_detection(matrix: Matrix, problems: Problems) -> None:
    if matrix.failed > MOST_FAILED * (matrix.failed + matrix.extent.present.sum()):
        problems.append(
            f"Most values in {matrix.name} fail their detection p-value. If those columns hold something else, "
            "give --detection_p 1 to ignore them."
        )


def _place(matrix: Matrix, layout: Layout, references: References, cohort: Cohort) -> tuple[pd.DataFrame, Array]:
    """By the manifest if there is one and the rows name probes; otherwise by the matrix's own positions."""
    keys, offset = matrix.keys, layout.offset
    cells = {name: keys[name].combine_chunks() for name in keys.column_names}
    if "probe" in cells and (references.manifest or not layout.has_positions):
        return place_probes(cells["probe"], references, cohort, matrix.empty)
    problems, path = Problems(), layout.table.body.path
    if "pos" in cells:
        names = cells.get("probe") or pc.binary_join_element_wise(cells["chrom"], cells["pos"], ":")
        chrom, text = (
            pc.if_else(pc.is_in(cells[key], pa.array(["", "NA", "*"])), None, cells[key]) for key in ("chrom", "pos")
        )
        pos, faulty = positions(text)
        report_rows(
            path, keys, faulty, "pos", f"'{layout.table.header[layout.keys['pos']]}'", "is not a position", problems
        )
    else:
        names = cells["probe"]
        parts = pc.extract_regex(names, POSITION)
        chrom, pos = pc.struct_field(parts, "chrom"), positions(pc.struct_field(parts, "pos"))[0]
        report_rows(path, keys, pos < 1, "probe", "1", "is not a position such as chr1:10469", problems)
    problems.stop()
    chrom = chromosomes(chrom)
    cohort.facts["positions"] = f"the matrix's own, counted from {1 - offset}"
    dropped = {
        "not CpG probes": np.asarray(pc.match_substring_regex(names, NOT_CPG)),
        "no position": chrom.isna() | (pos + offset < 1),
    }
    return place(names, chrom, pos + offset, dropped, references, cohort, matrix.empty, probes=len(layout.keys) > 2)


@dataclass(frozen=True)
class Genome:
    """The matrix seen in genome order."""

    matrix: Matrix
    sites: pd.DataFrame
    rows: Array  # the matrix's rows, site by site
    offsets: Array  # where each site's rows start and end in `rows`
    scale: str
    clip: float

    @classmethod
    def of(cls, matrix: Matrix, sites: pd.DataFrame, site_of: Array, scale: str, clip: float) -> "Genome":
        kept = np.flatnonzero(site_of >= 0)
        offsets = np.append(0, np.cumsum(np.bincount(site_of[kept])))
        return cls(matrix, sites, kept[np.argsort(site_of[kept])], offsets, scale, clip)

    def values(self, sites: Array) -> Array:
        """Beta or M-values, with the rows that share a site averaged."""
        first, count = self.offsets[sites], self.offsets[sites + 1] - self.offsets[sites]
        values = self._read(self.rows[first])
        if (shared := np.flatnonzero(count > 1)).size:
            rows, offsets = span_rows(first[shared], first[shared] + count[shared])
            replicates = self._read(self.rows[rows])
            present = np.add.reduceat(~np.isnan(replicates), offsets[:-1], dtype=np.int32)
            with np.errstate(invalid="ignore"):
                values[shared] = np.add.reduceat(np.nan_to_num(replicates), offsets[:-1], dtype=np.float64) / present
        return values

    def block(self, sites: Array) -> Block:
        table = self.sites.iloc[sites].reset_index(drop=True)
        return Block(table, self.values(sites), "m" if self.scale == "m" else "beta", self.clip)

    def _read(self, rows: Array) -> Array:
        values, extent = self.matrix.rows(rows), self.matrix.extent
        low, high = extent.low.min(), extent.high.max()
        if self.scale == "percent":
            values /= 100
        if self.scale != "m" and (low < 0 or high > 1):  # by rounding alone
            np.clip(values, 0, 1, out=values)
        elif np.isinf([low, high]).any():
            least, most = to_m(np.array([0, 1]), self.clip)
            np.nan_to_num(values, copy=False, nan=np.nan, neginf=least, posinf=most)
        return values


def _write_blocks(genome: Genome, plan: Plan, targets: Tables, out: Path, threads: int) -> tuple[Array, int]:
    """Returns how many values each sample lacks, and how many in all will be clipped."""

    def write(numbered: tuple[int, slice]) -> tuple[Array, int]:
        number, rows = numbered
        block = genome.block(np.arange(rows.start, rows.stop))
        store.save_block(out / "blocks" / f"{number:05}.arrow", block)
        missing, clipped = _count(block.values, np.float32(block.clip))
        return missing, clipped if block.scale == "beta" else 0

    counts = each(write, enumerate(cut(genome.sites, len(plan.sheet.samples), plan, targets), 1), threads)
    return np.sum([missing for missing, _ in counts], axis=0), sum(clipped for _, clipped in counts)


@kernel
def _count(values: Array, clip: np.float32) -> tuple[Array, int]:
    missing, clipped, most = np.zeros(values.shape[1], np.int32), 0, np.float32(1) - clip
    for row in values:
        for i in range(len(row)):
            missing[i] += row[i] != row[i]
            clipped += (row[i] < clip) | (row[i] > most)
    return missing, clipped
