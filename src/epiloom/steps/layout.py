"""Steps that settle the CpGs and cuts of a cohort of per-sample files. `files` gives their order."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from epiloom import cuts, qc, store
from epiloom.cohort import Cohort, Plan, Source
from epiloom.data import Array, Tables
from epiloom.design import build_design
from epiloom.errors import InputError
from epiloom.inputs.references import note_empty_targets, read_references
from epiloom.parallel import ahead
from epiloom.readers.stored import Stored, load_probes
from epiloom.sequencing import merging
from epiloom.sequencing.counts import depth_groups, enough
from epiloom.sequencing.merging import Merged, keep_sites, leave_out_sites, present


def merge(plan: Plan, samples: Sequence[Stored], lists: Sequence[Path], out: Path, threads: int) -> None:
    """Find the CpGs that any sample has. `lists` are the batches' probes, in the batches' order."""
    cohort = _begin(plan, samples)
    references = read_references(plan, cohort)
    references.save(out)
    readable, probes = [each for each in samples if not each.about.problem], merging.all_probes(map(load_probes, lists))
    merging.merge(readable, probes, plan, references, cohort, threads).save(out / "merged.zip")
    cohort.save(out / "draft.json")


def tally(plan: Plan, draft: Cohort, merged: Path, samples: Sequence[Stored], out: Path, threads: int) -> None:
    """Count, for each group that the coverage rule asks about, the samples that have a value at each CpG."""
    union, groups = Merged.load(merged), _groups(plan, draft)
    covered = np.zeros((groups.max() + 1, len(union.sites)), np.min_scalar_type(len(samples)))
    members = [each for each in samples if groups[each.column] >= 0]

    def has(sample: Stored) -> Array:
        return present(union.values(sample, draft.run.counts), plan.settings.min_coverage)

    for sample, marked in zip(members, ahead(has, members, threads), strict=True):
        covered[groups[sample.column]] += marked
    store.save(out / "tallies" / samples[0].sites.name, {"covered": covered})


def lay_out(plan: Plan, draft: Cohort, merged: Path, targets: Path, tallies: Sequence[Path], out: Path) -> None:
    """Choose the CpGs of the blocks and of QC, and cut the genome."""
    cohort, sites = draft.model_copy(deep=True), Merged.load(merged).sites
    kept = _covered_sites(plan, cohort, sites, tallies) if plan.needs_blocks else np.ones(len(sites), dtype=bool)
    sites = keep_sites(sites, kept)
    cohort.run.n_cpgs = len(sites)
    parts = _save_parts(plan, cohort, sites, store.load(targets), out) if plan.needs_blocks else []
    chosen = qc.subset(sites)
    layout = {"cohort": cohort.model_dump(mode="json"), "kept": np.packbits(kept), "parts": parts}
    checked = {"qc_sites": sites.iloc[chosen], "qc_rows": chosen if kept.all() else np.flatnonzero(kept)[chosen]}
    store.save(out / "layout.zip", layout | checked)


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


def _groups(plan: Plan, cohort: Cohort) -> Array:
    """Each sample's group, or -1. Without a region test only the first counts, which holds a screen's controls."""
    groups = depth_groups(build_design(cohort.sheet, cohort.roles))
    return groups if plan.tests_regions else np.where(groups == 0, 0, -1)


def _covered_sites(plan: Plan, cohort: Cohort, sites: pd.DataFrame, tallies: Sequence[Path]) -> Array:
    """The sites for blocks: those that pass the coverage rule in the first group."""
    groups = _groups(plan, cohort)
    covered = np.zeros((groups.max() + 1, len(sites)), np.min_scalar_type(len(groups)))
    for path in tallies:
        covered += store.load(path)["covered"]
    read = np.array([name not in cohort.excluded for name in cohort.sheet.samples])
    passing = [enough(counts, max(int((read & (groups == group)).sum()), 1)) for group, counts in enumerate(covered)]
    value = f"{plan.settings.min_coverage} reads" if cohort.run.counts else "a value"
    failing = ~np.all(passing, axis=0)
    if failing.all():
        hint = "Lower --min_coverage, or check" if cohort.run.counts else "Check"
        raise InputError(
            f"No CpG has {value} in half of each group's samples. {hint} that all files are of one genome build.",
            *(f"Sample '{name}': {problem}" for name, problem in cohort.excluded.items()),
        )
    leave_out_sites(cohort, f"under half of a group's samples have {value}", sites, failing)
    if cohort.run.counts and plan.tests_regions:
        cohort.facts["M-values"] = "from read counts, after thinning the groups to the same depths at each CpG"
    return passing[0] if cohort.run.counts or plan.screens else ~failing


def _save_parts(plan: Plan, cohort: Cohort, sites: pd.DataFrame, targets: Tables, out: Path) -> list[list[int]]:
    """Returns the first and the stop row of each part."""
    note_empty_targets(cohort, sites, targets)
    n_samples, spans = len(cohort.sheet.samples), []
    for number, (rows, part) in enumerate(cuts.parts(cuts.cut(sites, n_samples, plan, targets), n_samples), 1):
        store.save(out / "parts" / f"{number:05}.zip", part | {"sites": sites.iloc[rows]})
        spans.append([rows.start, rows.stop])
    return spans
