"""Steps that carry per-sample files' values into samples, QC and blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from epiloom.contract import Run
from epiloom.data import Array, Block, Sample
from epiloom.ingest.closing import close_cohort
from epiloom.ingest.cohort import Cohort, Plan
from epiloom.ingest.counts import fractions
from epiloom.ingest.cuts import BATCH_VALUES, blocks_of, sample_batches
from epiloom.ingest.haplotypes import haplotype_counts
from epiloom.ingest.merging import Merged, keep_sites, present
from epiloom.ingest.placing import unmasked
from epiloom.ingest.qc.signals import Genotypes, Measurer
from epiloom.readers.stored import Stored
from epiloom.support import store
from epiloom.support.parallel import each
from epiloom.support.store import stacked

MARKS = "tested", "common"


def split(plan: Plan, merged: Path, layout: Path, samples: Sequence[Stored], out: Path, threads: int) -> None:
    """`samples` are consecutive in the sheet. A tile holds their bare values in one part, one after another."""
    union, items = Merged.load(merged), store.load(layout)
    run, first_column = Cohort.model_validate(items["cohort"]).run, samples[0].column
    kept, checked = (np.unpackbits(items[key], count=len(union.sites)).view(bool) for key in ("kept", "qc_checked"))
    all_kept, n_checked = kept.all(), np.count_nonzero(checked)
    tiles = [out / "tiles" / f"{part + 1:05}.{first_column:05}.raw" for part in range(len(items["parts"]))]
    for tile in tiles:
        tile.parent.mkdir(parents=True, exist_ok=True)
        tile.touch()
    checks: dict[int, tuple[Array, float]] = {}
    measurer = Measurer(union.sites, unmasked(union.sites)) if run.signals else None
    genotypes = Genotypes()
    measured: dict[int, dict[str, Any]] = {}

    def split_one(stored: Stored) -> tuple[Array, Array | None]:
        values = union.values(stored, run.counts)
        intensity = union.averaged(stored, "intensity") if measurer else None
        if measurer and intensity is not None:
            measured[stored.column] = measurer.measure(stored, values, intensity)
        else:
            measured[stored.column] = genotypes.betas(stored)
        raw: list[Any] = [
            intensity if name == "intensity" else union.averaged(stored, name) for name in carried(plan, run)
        ]
        lacking = np.count_nonzero(~present(values, items["qc_reads"]) & checked)
        checks[stored.column] = values[items["qc_rows"]], lacking / n_checked if n_checked else 1
        used = np.column_stack([values, *raw]) if raw else values
        used = used.compress(kept, axis=0) if tiles and not all_kept else used
        for tile, (first, stop) in zip(tiles, items["parts"], strict=True):
            with tile.open("r+b") as file:
                file.seek((stored.column - first_column) * used[first:stop].nbytes)
                file.write(used[first:stop].data)
        return values, intensity if plan.signals else None

    def split_some(some: list[Stored]) -> None:
        if plan.needs_samples:
            whole = [_sample(stored, union, *split_one(stored)) for stored in some]
            store.save_samples(out / "samples" / f"{some[0].column:05}.arrow", whole)
        else:
            for stored in some:
                split_one(stored)

    each(split_some, _sharing_sites(samples, len(kept), threads), threads)
    subset, missing = map(np.array, zip(*(checks[stored.column] for stored in samples), strict=True))
    # A table with no column would lose its rows, so a file without SNPs gets an empty one.
    table = pd.DataFrame([measured[stored.column] or {"rs": np.nan} for stored in samples])
    found = {"subset": subset, "missing": missing, "signals" if measurer else "snps": table}
    store.save(out / "checks" / samples[0].sites.name, found)


def check(plan: Plan, layout: Path, checks: Sequence[Path], out: Path) -> None:
    items, found = store.load(layout), stacked(checks)
    block = _block(items["qc_sites"], found.pop("subset"), items["qc_reads"], plan.settings.clip)
    cohort = Cohort.model_validate(items["cohort"])
    close_cohort(plan, cohort, block, found["missing"], out, found.get("signals"), found.get("snps"))


def assemble(plan: Plan, cohort: Cohort, part: Path, tiles: Sequence[Path], out: Path, threads: int) -> None:
    items, settings = store.load(part), plan.settings
    beside = carried(plan, cohort.run)
    cell = np.dtype((np.uint16, 2) if cohort.run.counts else (np.float32, (1 + len(beside),) if beside else ()))
    columns = [
        column
        for path in sorted(tiles, key=lambda path: path.name)
        for column in np.fromfile(path, cell).reshape(-1, len(items["sites"]), *cell.shape)
    ]

    def write(numbered: tuple[int, slice]) -> None:
        number, rows = numbered
        sites = items["sites"].iloc[rows]
        values = np.array([column[rows] for column in columns])
        raw = dict(zip(beside, values.T[1:].copy(), strict=True)) if beside else {}
        block = _block(sites, values[..., 0] if beside else values, 1, settings.clip)
        block, marks = replace(block, intensity=raw.get("intensity")), {key: items[key][rows] for key in MARKS}
        store.save_block(out / "blocks" / f"{number:05}.arrow", block, raw.get("detection"), **marks)

    each(write, blocks_of(items).items(), threads)


def carried(plan: Plan, run: Run) -> list[str]:
    """What a tile holds beside each beta."""
    wanted = {"intensity": plan.signals, "detection": "detection" in plan.settings.export}
    return [name for name, asked in wanted.items() if asked and run.signals]


def _sharing_sites(samples: Sequence[Stored], n_sites: int, threads: int) -> Iterator[list[Stored]]:
    """The samples of each file. Betas lie on all of the cohort's CpGs; counts only where there are reads."""
    for batch in sample_batches(len(samples), n_sites, BATCH_VALUES, threads):
        for _, some in groupby(samples[batch], lambda stored: stored.column if _has_own_sites(stored) else None):
            yield list(some)


def _has_own_sites(stored: Stored) -> bool:
    return stored.about.kind in ("counts", None)


def _sample(stored: Stored, union: Merged, values: Array, intensity: Array | None) -> Sample:
    about, sites = stored.about, union.sites
    if not _has_own_sites(stored):
        return Sample(about.sample, sites, values, intensity=intensity)
    own = present(values, 1)
    columns = [column[own] for column in np.atleast_2d(values.T)]
    del values  # a whole genome is large
    beta, coverage = (fractions(columns[0], columns[1], 1), columns[1]) if len(columns) == 2 else (columns[0], None)
    del columns
    haplotypes = haplotype_counts(stored, union, own)
    return Sample(about.sample, keep_sites(sites, own), beta, coverage, about.problem, haplotypes=haplotypes)


def _block(sites: pd.DataFrame, values: Array, least_reads: int, clip: float) -> Block:
    """`values` holds each sample's betas, or its two columns of counts."""
    sites = sites.reset_index(drop=True)
    if values.ndim == 2:
        return Block(sites, values.T.copy(), clip=clip)
    methylated, coverage = values.T.copy()
    return Block(sites, fractions(methylated, coverage, least_reads), clip=clip, coverage=coverage)
