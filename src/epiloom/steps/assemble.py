"""Steps: from per-sample files to the layout that `ingest` writes. N numbers a sample, and P a part of the genome.

read      per sample   out/calls/N.zip
lay_out   once         out/layout.zip, out/parts/P.zip, targets.zip, annotation.zip and the files of `close_cohort`
split     per sample   out/samples/N.arrow, out/pieces/P.N.npy
assemble  per part     out/blocks/*.arrow
"""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from epiloom import qc, store
from epiloom.cohort import Cohort, Plan, Source
from epiloom.cuts import cut
from epiloom.data import Array, Block, Sample
from epiloom.design import build_design
from epiloom.errors import InputError
from epiloom.inputs.references import read_references
from epiloom.intervals import locate
from epiloom.parallel import ahead, each
from epiloom.problems import Problems
from epiloom.readers.calls import Stored, save_calls, save_problem
from epiloom.sequencing.counts import comparable, depth_groups, enough, fractions
from epiloom.sequencing.merging import Merged, keep_sites, leave_out_sites, merge
from epiloom.steps.cohort import close_cohort

PART_VALUES = 128_000_000  # which one task holds at once, at four bytes each


def ingest(plan: Plan, out: Path, threads: int) -> None:
    """All four steps on one machine."""
    problems = Problems()

    def read_one(sample: str) -> None:
        with problems.gathered():
            read(plan, sample, Path(plan.sample_files[sample]), out)

    each(read_one, plan.sheet.samples, threads)
    problems.stop()
    calls = sorted(out.glob("calls/*.zip"))
    lay_out(plan, calls, out, threads)
    each(lambda path: split(plan, out / "layout.zip", path, out), calls, threads)
    shutil.rmtree(out / "calls")
    cohort = Cohort.model_validate_json((out / "cohort.json").read_bytes())
    for part in sorted(out.glob("parts/*.zip")):
        assemble(plan, cohort, part, list(out.glob(f"pieces/{part.stem}.*.npy")), out, threads)


def read(plan: Plan, sample: str, file: Path, out: Path) -> None:
    path = out / "calls" / f"{plan.sheet.samples.index(sample):05}.zip"
    try:
        save_calls(sample, file, plan.settings.format, "cpg_sites" in plan.files, path)
    except InputError as error:
        if not plan.screens:
            path.unlink(missing_ok=True)
            raise InputError(*(f"Sample '{sample}': {problem}" for problem in error.problems)) from None
        save_problem(sample, file, error.problems[0], path)


def lay_out(plan: Plan, calls: Sequence[Path], out: Path, threads: int = 1) -> None:
    """Settle the cohort's CpGs and cuts, and run QC. Only one sample per thread is in memory."""
    samples = [Stored.open(path) for path in sorted(calls, key=lambda path: path.name)]
    cohort = _begin(plan, samples)
    references = read_references(plan, cohort)
    references.save(out)
    merged = merge([each for each in samples if not each.about.problem], plan, references, cohort, threads)
    kept = _covered_sites(plan, cohort, merged, samples, threads)
    sites = keep_sites(merged.sites, kept)
    cohort.run.n_cpgs = len(sites)

    parts = []
    if plan.needs_blocks:
        if references.targets is not None:
            references.note_empty_targets(cohort, np.less(*locate(sites, references.targets)))
        blocks = enumerate(cut(sites, len(samples), plan, references.targets), 1)
        for _, members in groupby(blocks, lambda block: block[1].start * len(samples) // PART_VALUES):
            numbers, rows = zip(*members, strict=True)
            edges = np.array([rows[0].start, *(each.stop for each in rows)])
            parts.append(edges[[0, -1]])
            part = {"sites": sites.iloc[edges[0] : edges[-1]], "edges": edges - edges[0], "numbers": numbers}
            store.save(out / "parts" / f"{len(parts):05}.zip", part)
    layout = {"sites": merged.sites, "probes": merged.probes, "kept": np.packbits(kept), "parts": parts}
    store.save(out / "layout.zip", layout | {"counts": cohort.run.counts})

    chosen = qc.subset(sites)
    rows = chosen if kept.all() else np.flatnonzero(kept)[chosen]
    least = _least_reads(plan)
    subset, missing = [], []
    for values in _values(merged, samples, cohort.run.counts, threads):
        subset.append(values[rows])
        missing.append(np.count_nonzero(~_present(values, least) & kept) / len(sites) if len(sites) else 1)
    block = _block(sites.iloc[chosen], np.array(subset), least, plan.settings.clip)
    close_cohort(plan, cohort, block, np.array(missing), out)


def split(plan: Plan, layout: Path, calls: Path, out: Path) -> None:
    stored, items = Stored.open(calls), store.load(layout)
    about, merged = stored.about, Merged(items["sites"], items["probes"])
    values = merged.counts(stored) if items["counts"] else merged.betas(stored)
    if items["parts"]:
        kept = values.compress(np.unpackbits(items["kept"], count=len(values)).view(bool), axis=0)
        (out / "pieces").mkdir(parents=True, exist_ok=True)
        for number, (first, stop) in enumerate(items["parts"], 1):
            np.save(out / "pieces" / f"{number:05}.{calls.stem}.npy", kept[first:stop])
    if not plan.needs_samples:
        return
    # A whole genome is large, so each copy replaces its source.
    sites, columns = merged.sites, list(np.atleast_2d(values.T))
    own = _present(values, 1) if about.problem or values.ndim == 2 else np.ones(len(values), dtype=bool)
    del items, merged, values
    columns = [column[own] for column in columns]
    sites = keep_sites(sites, own)
    beta, coverage = (fractions(columns[0], columns[1], 1), columns[1]) if len(columns) == 2 else (columns[0], None)
    sample = Sample(about.sample, sites, beta, coverage, about.problem)
    store.save_samples(out / "samples" / f"{calls.stem}.arrow", [sample])


def assemble(plan: Plan, cohort: Cohort, part: Path, pieces: Sequence[Path], out: Path, threads: int = 1) -> None:
    items, settings = store.load(part), plan.settings
    columns = [np.load(path) for path in sorted(pieces, key=lambda path: path.name)]
    passed = np.array([name not in cohort.excluded for name in cohort.sheet.samples])
    design = build_design(cohort.sheet.keep(np.compress(passed, cohort.sheet.samples).tolist()), cohort.roles)

    def write(i: int) -> None:
        rows = slice(*items["edges"][i : i + 2])
        sites = items["sites"].iloc[rows]
        if cohort.run.counts and not plan.screens:
            # Done here once, and not by every round; but a screen's reference is made from the plain fractions.
            values = np.array([column[rows] for column, used in zip(columns, passed, strict=True) if used])
            block = _widened(
                comparable(_block(sites, values, settings.min_coverage, settings.clip), design, settings.seed), passed
            )
        else:
            block = _block(sites, np.array([column[rows] for column in columns]), settings.min_coverage, settings.clip)
        store.save_block(out / "blocks" / f"{items['numbers'][i]:05}.arrow", block)

    each(write, range(len(items["numbers"])), threads)


def _begin(plan: Plan, samples: Sequence[Stored]) -> Cohort:
    cohort = Cohort.begin(plan)
    abouts = [sample.about for sample in samples]
    cohort.excluded = {about.sample: about.problem for about in abouts if about.problem}
    cohort.leave_out("samples", "file could not be read", list(cohort.excluded))
    cohort.warnings += [f"Sample '{name}' is left out: {problem}" for name, problem in cohort.excluded.items()]
    abouts = [about for about in abouts if not about.problem]
    cohort.inputs |= {f"sample:{about.sample}": Source(name=about.file, sha256=about.sha256) for about in abouts}
    formats = Counter(about.format for about in abouts)
    cohort.facts["format"] = ", ".join(f"{name} ({count:,})" for name, count in sorted(formats.items()))
    cohort.run.counts = any(about.kind == "counts" for about in abouts)
    return cohort


def _covered_sites(plan: Plan, cohort: Cohort, merged: Merged, samples: Sequence[Stored], threads: int) -> Array:
    """The sites for blocks: those that pass the coverage rule in the first group, which holds a screen's controls."""
    if not plan.needs_blocks:
        return np.ones(len(merged.sites), dtype=bool)
    groups = depth_groups(build_design(cohort.sheet, cohort.roles))
    passing = []
    for group in range(groups.max() + 1 if plan.tests_regions else 1):
        members = [each for each, own in zip(samples, groups, strict=True) if own == group and not each.about.problem]
        covered = np.zeros(len(merged.sites), dtype=np.int32)
        for values in _values(merged, members, cohort.run.counts, threads):
            covered += _present(values, plan.settings.min_coverage)
        passing.append(enough(covered, max(len(members), 1)))
    value = f"{plan.settings.min_coverage} reads" if cohort.run.counts else "a value"
    failing = ~np.all(passing, axis=0)
    if failing.all():
        hint = "Lower --min_coverage, or check" if cohort.run.counts else "Check"
        raise InputError(
            f"No CpG has {value} in half of each group's samples. {hint} that all files are of one genome build.",
            *(f"Sample '{name}': {problem}" for name, problem in cohort.excluded.items()),
        )
    leave_out_sites(cohort, f"under half of a group's samples have {value}", merged.sites, failing)
    if cohort.run.counts and plan.tests_regions:
        cohort.facts["M-values"] = "from read counts, after thinning the groups to the same depths at each CpG"
    return passing[0] if cohort.run.counts or plan.screens else ~failing


def _least_reads(plan: Plan) -> int:
    """For QC. Engines that take whole samples have coverage rules of their own."""
    return plan.settings.min_coverage if plan.needs_blocks else 1


def _values(merged: Merged, samples: Sequence[Stored], counts: bool, threads: int) -> Iterator[Array]:
    return ahead(merged.counts if counts else merged.betas, samples, threads)


def _present(values: Array, least_reads: int) -> Array:
    return values[:, 1] >= least_reads if values.ndim == 2 else ~np.isnan(values)


def _block(sites: pd.DataFrame, values: Array, least_reads: int, clip: float) -> Block:
    """`values` holds each sample's betas, or its two columns of counts."""
    sites = sites.reset_index(drop=True)
    if values.ndim == 2:
        return Block(sites, values.T.copy(), clip=clip)
    methylated, coverage = values.T.copy()
    return Block(sites, fractions(methylated, coverage, least_reads), clip=clip, coverage=coverage)


def _widened(block: Block, passed: Array) -> Block:
    """With empty columns for the samples that failed QC."""
    if passed.all() or block.coverage is None:
        return block
    values = np.full((len(block.sites), len(passed)), np.nan, dtype=np.float32)
    coverage = np.zeros(values.shape, dtype=np.uint16)
    values[:, passed], coverage[:, passed] = block.values, block.coverage
    return replace(block, values=values, coverage=coverage)
