"""Steps that settle the CpGs and cuts of a cohort of per-sample files."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from epiloom.data import Array, Arrays, Tables
from epiloom.design import build_design
from epiloom.errors import InputError
from epiloom.ingest import cuts, merging, mixed, qc
from epiloom.ingest.assemble import carried
from epiloom.ingest.cohort import Cohort, Plan, Source
from epiloom.ingest.counts import enough
from epiloom.ingest.merging import Merged, keep_sites, leave_out_sites, present
from epiloom.ingest.placing import unmasked
from epiloom.ingest.qc.checks import MIN_CPGS, MIN_PEERS
from epiloom.ingest.references import note_empty_targets, note_small_contigs, read_references
from epiloom.readers.idat.binary import DETECTION_P
from epiloom.readers.stored import Stored, load_probes
from epiloom.stats.thinning import depth_groups
from epiloom.support import store
from epiloom.support.parallel import ahead

MIN_DEEP = 0.1  # share of the CpGs that have --min_coverage reads, below which QC counts every read


def merge(plan: Plan, samples: Sequence[Stored], lists: Sequence[Path], out: Path, threads: int) -> None:
    """Find the CpGs that any sample has. `lists` are the batches' probes, in the batches' order."""
    cohort = _begin(plan, samples)
    with ThreadPoolExecutor(1) as beside:
        listed = beside.submit(merging.all_probes, map(load_probes, lists))
        references = read_references(plan, cohort)
        references.save(out)
    readable, probes = [each for each in samples if not each.about.problem], listed.result()
    join = partial(merging.merge, readable, plan=plan, references=references, cohort=cohort, threads=threads)
    if "array" in probes and probes["array"].hasnans:
        raise InputError("Some samples' files are IDAT files and some are not. Analyse them in separate runs.")
    if "array" in probes and probes["array"].nunique() > 1:
        mixed.add_batch(plan, cohort, samples)
        mixed.merge_common(probes, join, cohort).save(out / "merged.zip")
    else:
        join(probes).save(out / "merged.zip")
    cohort.save(out / "draft.json")


def tally(plan: Plan, draft: Cohort, merged: Path, samples: Sequence[Stored], out: Path, threads: int) -> None:
    """Count the samples that have a value at each CpG: with any read, with enough reads, and those in each group."""
    union, groups = Merged.load(merged), _groups(plan, draft)
    covered = np.zeros((3 + groups.max(), len(union.sites)), np.min_scalar_type(len(samples)))

    def has(sample: Stored) -> list[Array]:
        values = union.values(sample, draft.run.counts)
        return [present(values, reads) for reads in (1, plan.settings.min_coverage)]

    for sample, (seen, deep) in zip(samples, ahead(has, samples, threads), strict=True):
        covered[0] += seen
        covered[1] += deep
        if groups[sample.column] >= 0:
            covered[2 + groups[sample.column]] += deep
    store.save(out / "tallies" / samples[0].sites.name, {"covered": covered})


def lay_out(plan: Plan, draft: Cohort, merged: Path, targets: Path, tallies: Sequence[Path], out: Path) -> None:
    """Choose the CpGs of QC, of a screen's reference and of region tests, each by a rule that ignores the others."""
    cohort, sites = draft.model_copy(deep=True), store.load(merged, "sites")["sites"]
    (seen, deep, *passing), sizes = _in_half(plan, cohort, len(sites), tallies)
    # Groups may come from different arrays, and none should fail QC for the probes that its array lacks.
    large = [each for each, size in zip(passing, sizes, strict=True) if size >= MIN_PEERS and not cohort.run.counts]
    shown = unmasked(sites)
    checked = np.all([seen, shown, *large], axis=0)
    checked = shown if np.count_nonzero(checked) < MIN_CPGS else checked
    shallow = np.count_nonzero(deep) < MIN_DEEP * np.count_nonzero(seen)

    kept, parts = passing[0], []
    cohort.n_cpgs = {"samples": int(np.count_nonzero(shown)), "reference": int(np.count_nonzero(kept & shown))}
    cohort.run.n_cpgs = cohort.n_cpgs["samples"]
    if plan.needs_blocks:
        used = np.all(passing, axis=0) if plan.tests_regions else kept
        if plan.tests_regions or plan.screens or plan.estimates or not kept.any():
            _note_coverage(plan, cohort, keep_sites(sites, shown), used[shown])
        common = kept if plan.screens or plan.estimates else used
        kept = (
            np.ones_like(kept)
            if plan.settings.export or ((plan.masked or plan.signals) and not cohort.run.counts)
            else common
        )
        marks = {"tested": used[kept], "common": common[kept]}
        parts = _save_parts(plan, cohort, keep_sites(sites, kept), marks, store.load(targets), out)
    chosen = qc.subset(sites := keep_sites(sites, checked))
    layout = {"cohort": cohort.model_dump(mode="json"), "kept": np.packbits(kept), "parts": parts}
    for_qc = {
        "qc_checked": np.packbits(checked),
        "qc_reads": 1 if shallow else plan.settings.min_coverage,
        "qc_sites": sites.iloc[chosen],
        "qc_rows": chosen if checked.all() else np.flatnonzero(checked)[chosen],
    }
    store.save(out / "layout.zip", layout | for_qc)


def _begin(plan: Plan, samples: Sequence[Stored]) -> Cohort:
    cohort = Cohort.begin(plan)
    abouts = [sample.about for sample in samples]
    cohort.excluded = {about.sample: about.problem for about in abouts if about.problem}
    if cohort.excluded and not plan.screens:  # under a screen, such a sample is one patient's no-call
        faults = cohort.excluded.items()
        raise InputError(*(f"Sample '{name}': {line}" for name, lines in faults for line in lines.split("\n")))
    cohort.leave_out("samples", "file could not be read", list(cohort.excluded))
    cohort.warnings += [f"Sample '{name}' is left out: {problem}" for name, problem in cohort.excluded.items()]
    abouts = [about for about in abouts if not about.problem]
    cohort.inputs |= {f"sample:{about.sample}": Source(name=about.file, sha256=about.sha256) for about in abouts}
    cohort.inputs |= {f"partner:{about.sample}": Source(**about.partner) for about in abouts if about.partner}
    formats = Counter(about.format for about in abouts)
    cohort.facts["format"] = ", ".join(f"{name} ({count:,})" for name, count in sorted(formats.items()))
    cohort.run.counts = any(about.kind == "counts" for about in abouts)
    cohort.run.signals = any(about.signals for about in abouts)
    if "idat" in formats:
        cohort.facts["preprocessing"] = (
            "each sample by itself, with SeSAMe's default steps: channel inference, dye bias correction, "
            f"pOOBAH (missing above p = {plan.settings.detection_p or DETECTION_P:g}) and noob"
        )
    return cohort


def _groups(plan: Plan, cohort: Cohort) -> Array:
    """Each sample's group, the first of which holds a screen's controls; -1 where no rule asks about its group."""
    groups = depth_groups(build_design(cohort.sheet, cohort.roles))
    return groups if plan.tests_regions or not cohort.run.counts else np.where(groups == 0, 0, -1)


def _in_half(plan: Plan, cohort: Cohort, n_sites: int, tallies: Sequence[Path]) -> tuple[list[Array], list[int]]:
    """For each row of the tallies, the CpGs that half of its readable samples have. Then each group's size."""
    groups = _groups(plan, cohort)
    covered = np.zeros((3 + groups.max(), n_sites), np.min_scalar_type(len(groups)))
    for path in tallies:
        covered += store.load(path)["covered"]
    read = groups[[name not in cohort.excluded for name in cohort.sheet.samples]]
    sizes = np.bincount(read[read >= 0], minlength=groups.max() + 1).tolist()
    return [enough(row, max(size, 1)) for row, size in zip(covered, [len(read), len(read), *sizes], strict=True)], sizes


def _note_coverage(plan: Plan, cohort: Cohort, sites: pd.DataFrame, used: Array) -> None:
    value = f"{plan.settings.min_coverage} reads" if cohort.run.counts else "a value"
    if not used.any():
        hint = "Lower --min_coverage, or check" if cohort.run.counts else "Check"
        raise InputError(
            f"No CpG has {value} in half of each group's samples. {hint} that all files are of one genome build.",
            *(f"Sample '{name}': {problem}" for name, problem in cohort.excluded.items()),
        )
    cohort.run.n_cpgs = int(np.count_nonzero(used))
    leave_out_sites(cohort, f"under half of a group's samples have {value}", sites, ~used)


def _save_parts(
    plan: Plan, cohort: Cohort, sites: pd.DataFrame, marks: Arrays, targets: Tables, out: Path
) -> list[list[int]]:
    """Returns the first and the stop row of each part."""
    note_empty_targets(cohort, tested := keep_sites(sites, marks["tested"] & unmasked(sites)), targets)
    note_small_contigs(plan, cohort, tested)
    del tested  # a whole genome is large
    n_samples, spans = len(cohort.sheet.samples), []
    width = n_samples * (1 + len(carried(plan, cohort.run)))
    hidden = ~(marks["common"] & unmasked(sites))
    blocks = cuts.cut(sites.assign(masked=hidden) if hidden.any() else sites, n_samples, plan, targets)
    for number, (rows, part) in enumerate(cuts.parts(blocks, width), 1):
        own = {name: marked[rows] for name, marked in marks.items()}
        store.save(out / "parts" / f"{number:05}.zip", part | own | {"sites": sites.iloc[rows]})
        spans.append([rows.start, rows.stop])
    return spans
