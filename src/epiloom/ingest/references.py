"""What is read beside the measurements: the manifest, the mask, genes, islands and the intervals to test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from epiloom.data import Tables
from epiloom.errors import InputError
from epiloom.ingest.annotation import island_features
from epiloom.ingest.cohort import Cohort, Plan, Source
from epiloom.ingest.settings import CLASSES
from epiloom.intervals import chromosome_rows, locate, region_names
from epiloom.readers.arrays import check_named_build
from epiloom.readers.bed import check_shared, read_bed
from epiloom.readers.downloads import local_path
from epiloom.readers.gtf import read_gtf
from epiloom.readers.manifest import Manifest, read_manifest
from epiloom.readers.mask import Mask, read_mask
from epiloom.support import store
from epiloom.support.problems import Problems

MIN_REGION = 3  # CpGs
OPTIONS = ("manifest", "manifest_ids", "addresses", "mask", "gtf", "islands", "regions", "within")


@dataclass(frozen=True)
class References:
    manifest: Manifest | None
    mask: Mask
    features: Tables
    targets: Tables  # the intervals of --regions or --within, under that name, or nothing
    keep_masked: bool = False  # some engine asks for masked probes
    chromosomes: dict[str, list[str]] = field(default_factory=dict)  # of each file of intervals, by its name

    def check_chromosomes(self, data: Sequence[str]) -> None:
        problems = Problems()
        for file, own in self.chromosomes.items():
            with problems.gathered():
                check_shared(file, own, data)
        problems.stop()

    def save(self, out: Path) -> None:
        store.save(out / "targets.zip", self.targets)
        store.save(out / "annotation.zip", self.features)


def note_empty_targets(cohort: Cohort, sites: pd.DataFrame, targets: Tables) -> None:
    for option, intervals in targets.items():
        held = np.less(*locate(sites, intervals))
        if not held.any():
            raise InputError(
                f"No interval of --{option} holds a CpG of the data. "
                f"Check that its positions are in {cohort.run.genome}, and its chromosomes' names."
            )
        if option == "regions":
            empty = intervals[~held]
            cohort.leave_out("regions", "hold no CpG", empty["name"].fillna(region_names(empty)).tolist())


def note_small_contigs(plan: Plan, cohort: Cohort, sites: pd.DataFrame) -> None:
    """Record those on which no region can be found."""
    if plan.tests_regions and not plan.settings.regions:
        sizes = {name: rows.stop - rows.start for name, rows in chromosome_rows(sites).items()}
        small = {name: size for name, size in sizes.items() if size < MIN_REGION}
        reason = f"too small to test for regions, with under {MIN_REGION} CpGs each and {sum(small.values()):,} in all"
        cohort.leave_out("contigs", reason, list(small))


def fetch(plan: Plan, kinds: Sequence[str] = OPTIONS) -> dict[str, Path]:
    """The reference files by option, with the public ones downloaded. Further arrays' are `arrays/2.mask` and so on."""
    problems, paths = Problems(), {}
    for kind in kinds:
        for option in (each for each in plan.files if each.rpartition(".")[2] == kind):
            with problems.gathered():
                paths[option] = local_path(kind, plan.files[option])
    problems.stop()
    return paths


def read_references(plan: Plan, cohort: Cohort, paths: dict[str, Path] | None = None) -> References:
    """Read them all before reporting any problem, and record them in the cohort. `paths` is what `fetch` gave."""
    settings, problems = plan.settings, Problems()
    files = fetch(plan) if paths is None else paths

    def read(option: str, reader: Callable[[Path, str], Any]) -> Any:
        with problems.gathered():
            return reader(files[option], settings.genome) if option in files else None
        return None

    annotated = plan.tests_regions or settings.within in CLASSES
    manifest = read("manifest", partial(read_manifest, ids=files.get("manifest_ids"), annotated=annotated))
    mask = read("mask", read_mask)
    other_masks = {path.name: read(option, read_mask) for option, path in files.items() if option.endswith(".mask")}
    genes, islands = read("gtf", read_gtf), read("islands", _read_intervals)
    option = "regions" if settings.regions else "within"
    targets = read(option, _read_intervals)
    problems.stop()
    intervals = {"mask": mask and mask.intervals, "gtf": genes and genes["genes"], "islands": islands, option: targets}
    chromosomes = {
        files[key].name: table["chrom"].unique().tolist() for key, table in intervals.items() if table is not None
    }
    cohort.inputs |= {option: Source(name=path.name, sha256=store.sha256(path)) for option, path in files.items()}

    if mask is not None:
        cohort.facts["mask"] = files["mask"].name
    elif manifest is not None and manifest.masked is not None and settings.mask is None:
        mask, cohort.facts["mask"] = Mask(manifest.probes.filter(manifest.masked)), f"the mask in {manifest.name}"
    else:
        mask, cohort.facts["mask"] = Mask(), "none applied"
    for name, other in other_masks.items():
        mask = Mask(pa.concat_arrays([mask.probes, other.probes]), mask.intervals)
        cohort.facts["mask"] += f" and {name}"
    features = dict(manifest.features) if manifest else {}
    if islands is not None:
        features.pop("unknown", None)
        features |= island_features(islands)
    features |= genes or {}
    if settings.within in CLASSES:
        if settings.within not in features:
            raise InputError(
                f"--within {settings.within} needs --{CLASSES[settings.within]}, or a manifest that marks them."
            )
        targets = features[settings.within].astype({"chrom": "str", "name": "str"})
    return References(manifest, mask, features, {} if targets is None else {option: targets}, plan.masked, chromosomes)


def _read_intervals(path: Path, genome: str) -> pd.DataFrame:
    check_named_build(path, genome)
    return read_bed(path)[["chrom", "start", "end", "name"]]
