"""Step: read a matrix, and write it as blocks and samples, or leave that to the steps of `regrouping`.

out/blocks/00001.arrow   if the plan needs blocks
out/samples/00001.arrow  if it needs samples: batches of columns
out/targets.zip          the intervals of --regions or --within, under that name, or nothing
out/annotation.zip       what `annotate` needs
and the files of `close_cohort`
"""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.chromosomes import HUMAN_BUILDS
from epiloom.data import Array, Block, Tables
from epiloom.ingest import qc, regrouping
from epiloom.ingest.closing import close_cohort
from epiloom.ingest.cohort import Cohort, Plan, Source
from epiloom.ingest.cuts import BLOCK_VALUES, cut
from epiloom.ingest.genome import Genome
from epiloom.ingest.placing import place, place_probes, unmasked
from epiloom.ingest.qc.repeats import matrix_snps
from epiloom.ingest.references import References, fetch, note_empty_targets, note_small_contigs, read_references
from epiloom.readers.arrays import NOT_CPG
from epiloom.readers.columns import NO_CHROMOSOME, UNMAPPED, chromosomes, positions, report_rows, spellings
from epiloom.readers.headers import POSITIONS
from epiloom.readers.layout import Layout, read_layout
from epiloom.readers.matrix import Matrix, read_matrix
from epiloom.readers.scales import WORDS, settle_scale
from epiloom.readers.scratch import Scratch
from epiloom.support import store
from epiloom.support.problems import Problems

MAX_FAILED = 0.5
DETECTION_P = 0.01


def ingest(plan: Plan, out: Path, threads: int, apart: bool = False) -> None:
    """If `apart`, only what must be done in one place, which is little more than to read the file once."""
    with closing(Scratch(out / "chunks" if apart else out, shared=apart)) as scratch:
        genome, targets = _read(plan, scratch, out, threads)
        blocks = cut(genome.sites, len(plan.sheet.samples), plan, targets)
        if plan.needs_samples:
            store.save(out / "sites.zip", {"sites": genome.sites})
        if apart:
            regrouping.save_parts(genome, blocks, len(plan.sheet.samples), out)
            return
        paths = genome.save_blocks(dict(enumerate(blocks, 1)), out, threads)
    if plan.needs_samples:
        regrouping.transpose_all(Cohort.load(out / "cohort.json"), paths, out, threads)
    if not plan.needs_blocks:
        shutil.rmtree(out / "blocks")


def _read(plan: Plan, scratch: Scratch, out: Path, threads: int) -> tuple[Genome, Tables]:
    """Check and place the rows, and close the cohort. Returns the targets too."""
    settings, path = plan.settings, Path(plan.files["matrix"])
    cohort, problems, files = Cohort.begin(plan), Problems(), fetch(plan)
    layout = read_layout(path, settings.genome)
    columns = [plan.matrix_names.get(name, name) for name in plan.sheet.samples]
    limit = settings.detection_p or DETECTION_P
    with ThreadPoolExecutor(2) as pool:
        checksum, reading = pool.submit(store.sha256, path), pool.submit(read_references, plan, cohort, files)
        with problems.gathered():
            matrix = read_matrix(layout, columns, limit, scratch, threads)
            _check_detection(matrix, problems)
            scale = settle_scale(matrix, settings.scale)
        with problems.gathered():
            references = reading.result()
    problems.stop()
    cohort.inputs["matrix"] = Source(name=path.name, sha256=checksum.result())
    cohort.facts["scale"] = WORDS[scale] + ("" if settings.scale else ", told from the values")
    if layout.detection:
        cohort.facts["detection"] = f"{matrix.failed:,} values with a p-value above {limit:g} are missing"

    sites, site_of = _place(matrix, layout, references, cohort)
    genome = whole = _in_order(matrix, sites, site_of, scale, settings.clip)
    if not (shown := unmasked(sites)).all():
        sites, renumbered = sites[shown], np.append(np.where(shown, np.cumsum(shown) - 1, -1), -1)
        genome = _in_order(matrix, sites, renumbered[site_of], scale, settings.clip)
    note_empty_targets(cohort, sites, references.targets)
    note_small_contigs(plan, cohort, sites)
    references.save(out)
    cohort.run.n_cpgs = len(sites)
    subset = genome.block(qc.subset(sites))
    _note_clipped(subset, cohort)
    missing = (len(sites) - _present(matrix, genome)) / len(sites)
    close_cohort(plan, cohort, subset, missing, out, snps=matrix_snps(matrix, scale))
    return whole, references.targets


def _check_detection(matrix: Matrix, problems: Problems) -> None:
    if matrix.failed > MAX_FAILED * (matrix.failed + matrix.extent.present.sum()):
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
        parts = pc.coalesce(*(pc.extract_regex(names, pattern) for pattern in POSITIONS))
        chrom, pos = pc.struct_field(parts, "chrom"), positions(pc.struct_field(parts, "pos"))[0]
        report_rows(path, keys, pos < 1, "probe", "1", "is not a position such as chr1:10469", problems)
    problems.stop()
    unmapped = UNMAPPED if cohort.run.genome in HUMAN_BUILDS else NO_CHROMOSOME
    chrom, spelling = chromosomes(chrom, unmapped), spellings(chrom)
    cohort.facts["positions"] = f"the matrix's own, counted from {1 - offset}"
    dropped = {
        "not CpG probes": np.asarray(pc.match_substring_regex(names, NOT_CPG)),
        "no position": chrom.isna() | (pos + offset < 1),
    }
    named = len(layout.keys) > 2
    return place(names, chrom, spelling, pos + offset, dropped, references, cohort, matrix.empty, probes=named)


def _in_order(matrix: Matrix, sites: pd.DataFrame, site_of: Array, scale: str, clip: float) -> Genome:
    kept = np.flatnonzero(site_of >= 0)
    rows, offsets = kept[np.argsort(site_of[kept])], np.append(0, np.cumsum(np.bincount(site_of[kept])))
    return Genome(matrix.rows, sites, rows, offsets, scale, clip, matrix.extent.low.min(), matrix.extent.high.max())


def _present(matrix: Matrix, genome: Genome) -> Array:
    """At how many sites each sample has a value. Only the rows that are dropped or averaged are read again."""

    def count(read: Callable[[Array], Array], rows: Array) -> Array:
        chunks = np.array_split(rows, 1 + len(rows) * len(matrix.samples) // BLOCK_VALUES)
        return np.sum([(~np.isnan(read(chunk))).sum(axis=0) for chunk in chunks], axis=0)

    alone, others = np.diff(genome.offsets) == 1, np.ones(len(matrix.keys), dtype=bool)
    others[genome.rows[genome.offsets[:-1][alone]]] = False
    averaged = count(genome.values, np.flatnonzero(~alone))
    return matrix.extent.present - count(matrix.rows, np.flatnonzero(others)) + averaged


def _note_clipped(subset: Block, cohort: Cohort) -> None:
    if subset.scale == "beta":
        values, clip = subset.values, np.float32(subset.clip)
        share = np.count_nonzero((values < clip) | (values > 1 - clip)) / (~np.isnan(values)).sum().clip(1)
        cohort.facts["clipped"] = f"about {share:.1%} of the values lie within {subset.clip:g} of 0 or 1"
