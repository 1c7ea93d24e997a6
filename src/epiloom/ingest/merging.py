"""The CpGs of a cohort of per-sample files, and each sample's values on them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.chromosomes import canonical, genome_order
from epiloom.compiled import kernel
from epiloom.data import Array, Arrays
from epiloom.errors import InputError
from epiloom.ingest.cohort import EXAMPLES, Cohort, Plan, Source
from epiloom.ingest.placing import SPIKED, as_spelled, on_spike_ins, place, place_probes
from epiloom.ingest.reading import note_reading
from epiloom.ingest.references import References
from epiloom.readers import strands
from epiloom.readers.arrays import NOT_CPG, check_named_build
from epiloom.readers.bed import check_shared
from epiloom.readers.columns import chromosomes
from epiloom.readers.cpg_sites import read_cpg_sites
from epiloom.readers.stored import Stored, group_of, probe_names
from epiloom.support import store
from epiloom.support.parallel import each

MIN_LISTED = 0.1  # of a file's CpGs; another build's list matches fewer by chance
KEPT_LISTS = 4


@dataclass(frozen=True)
class Merged:
    sites: pd.DataFrame
    probes: pd.DataFrame | None = None  # for files that name them: `probe`, and its row in `sites` or -1 as `site`
    first_lists: dict[str, Array] = field(default_factory=dict)  # the sites of the first lists of probes that are met

    @classmethod
    def load(cls, path: Path) -> Merged:
        return cls(**store.load(path))

    def save(self, path: Path) -> None:
        store.save(path, {"sites": self.sites, "probes": self.probes})

    def values(self, sample: Stored, counts: bool) -> Array:
        return self._counts(sample) if counts else self.averaged(sample, "beta")

    def _counts(self, sample: Stored) -> Array:
        """The sample's methylated and all reads at each site, as two columns."""
        counts = np.zeros((len(self.sites), 2), dtype=np.uint16)
        for rows, site_of, (methylated, coverage) in self._placed(sample, "methylated", "coverage"):
            strands.add_counts(site_of, methylated, coverage, counts[rows])
        return counts

    def averaged(self, sample: Stored, field: str) -> Array:
        """The sample's beta, intensity or detection p-value at each site, with replicates averaged."""
        beta = np.full(len(self.sites), np.nan, dtype=np.float32)
        for rows, site_of, (values,) in self._placed(sample, field):
            _average(site_of, values, beta[rows])
        return beta

    def _placed(self, sample: Stored, *fields: str) -> Iterator[tuple[slice, Array, list[Array]]]:
        """For each stretch of the sites: its rows, each call's row within it or -1, and the calls' fields."""
        if sample.about.kind == "probes" and self.probes is not None:
            if (site_of := self.first_lists.get(sample.about.probes)) is None:
                names, site_of = sample.probes()["probe"], self.probes["site"].to_numpy()
                if not names.equals(self.probes["probe"]):
                    site_of = site_of[pc.index_in(pa.array(names), pa.array(self.probes["probe"]))]
                if len(self.first_lists) < KEPT_LISTS:
                    self.first_lists[sample.about.probes] = site_of
            yield slice(None), site_of, [sample.probe_values(field) for field in fields]
            return
        codes, pos = self.sites["chrom"].array.codes, self.sites["pos"].to_numpy()
        names, groups = self._groups
        for group, rows in groups.items():
            if group in sample.about.chunks:
                keys, *values = sample.calls(group, names, *fields)
                yield rows, strands.site_rows(strands.to_keys(codes[rows], pos[rows]), keys, sample.about.known), values

    @cached_property
    def _groups(self) -> tuple[pd.Index, dict[str, slice]]:
        """The chromosomes' canonical names, and the rows of each group of them."""
        chrom = self.sites["chrom"].array
        names = pd.Index(list(map(canonical, chrom.categories)), dtype=object)
        edges = chrom.codes.searchsorted(np.arange(len(names) + 1, dtype=chrom.codes.dtype))
        return names, {group: slice(edges[own.start], edges[own.stop]) for group, own in _grouped(names).items()}


def _grouped(names: Iterable[str]) -> dict[str, slice]:
    """Where each group lies among canonical names in genome order."""
    groups, first = {}, 0
    for group, members in groupby(names, group_of):
        groups[group] = slice(first, first := first + len(list(members)))
    return groups


@kernel
def _average(site_of: Array, values: Array, beta: Array) -> None:
    count = np.zeros(len(beta), dtype=np.int32)
    for i, site in enumerate(site_of):
        if site >= 0 and not np.isnan(values[i]):
            count[site] += 1
            beta[site] = values[i] if count[site] == 1 else beta[site] + (values[i] - beta[site]) / count[site]


def present(values: Array, least_reads: int) -> Array:
    """Where `Merged.values` gave a value."""
    return values[:, 1] >= least_reads if values.ndim == 2 else ~np.isnan(values)


def all_probes(lists: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Each probe as it is first listed; once for each `array`, if the lists name theirs."""
    table = pd.DataFrame()
    for probes in lists:
        table = pd.concat([table, probes])
        table = table.drop_duplicates(table.columns.intersection(["probe", "array"]), ignore_index=True)
    return table


def merge(
    samples: Sequence[Stored], probes: pd.DataFrame, plan: Plan, references: References, cohort: Cohort, threads: int
) -> Merged:
    """The CpGs that any of these readable samples has, without the masked ones. `probes` are all that they name."""
    kinds = {sample.about.kind: sample.about.file for sample in samples}
    if len(kinds) > 1:
        words = {"counts": "read counts", "betas": "betas by position", "probes": "betas by probe", None: ""}
        mixed = ", ".join(f"{file} holds {words[kind]}" for kind, file in kinds.items())
        raise InputError(f"The samples' files are not of one kind: {mixed}. Analyse them in separate runs.")
    abouts = [sample.about for sample in samples]
    note_reading(abouts, plan.settings.context, cohort)
    spelling = {name: spelled for about in reversed(abouts) for name, spelled in about.chromosomes.items()}
    if "probes" in kinds:
        return _merge_probes(samples, probes, spelling, references, cohort)
    names = pd.Index(genome_order(spelling), dtype=object)
    references.check_chromosomes(spelled := [spelling[name] for name in names])

    def paired(group: str) -> Array:
        own = (sample for sample in samples if group in sample.about.chunks)
        return strands.cpg_sites((sample.calls(group, names)[0], sample.about.known) for sample in own)

    groups = list(_grouped(names))
    found, by = dict(zip(groups, each(paired, groups, threads), strict=True)), "adjacent positions across the samples"
    if "cpg_sites" in plan.files and samples:
        path = Path(plan.files["cpg_sites"])
        check_named_build(path, plan.settings.genome)
        listed, cohort.inputs["cpg_sites"] = read_cpg_sites(path)[0], Source(name=path.name, sha256=store.sha256(path))
        check_shared(path.name, listed["chrom"].array.categories.tolist(), spelled)
        found, by = _only_listed(found, listed, names, samples, cohort), path.name
    if not all(about.known for about in abouts):
        cohort.facts["strands"] = f"paired by {by}"
    sites = strands.to_sites(found.values(), names.astype(str))
    del found  # a whole genome is large
    sites["chrom"] = as_spelled(sites["chrom"].array, spelling, plan.settings.genome)
    return Merged(_without_masked(sites, references, cohort))


def _only_listed(
    found: Arrays, listed: pd.DataFrame, names: pd.Index, samples: Sequence[Stored], cohort: Cohort
) -> Arrays:
    chrom = listed["chrom"].array
    keys = strands.to_keys(names.get_indexer(chrom.categories.map(canonical))[chrom.codes], listed["pos"].to_numpy())
    keys.sort()
    kept, strays, early = {}, 0, 0
    examples: list[str] = []
    for group, own in _grouped(names).items():
        sites, pos = keys[slice(*keys.searchsorted([own.start << 32, own.stop << 32]))], found[group]
        seen = np.zeros(len(sites) + 1, dtype=bool)
        for sample in (sample for sample in samples if group in sample.about.chunks):
            seen[strands.site_rows(sites, sample.calls(group, names)[0], sample.about.known)] = True
        kept[group] = sites[seen[:-1]]
        stray = pos[strands.site_rows(sites, pos, False) < 0]
        strays += len(stray)
        early += int((strands.site_rows(sites, stray + 1, True) >= 0).sum())
        examples += [f"{names[key >> 32]}:{key & 0xFFFFFFFF}" for key in stray[: EXAMPLES - len(examples)]]
    name, total = cohort.inputs["cpg_sites"].name, sum(map(len, found.values()))
    if not any(sample.about.all_cytosines for sample in samples):
        if early > total / 3:
            raise InputError(
                f"The CpGs of {name} lie one base beyond the samples'. In BED, a start counts from 0. "
                "For Bismark's reports after --zero_based, give --format bismark-report-zero."
            )
        if strays > total * (1 - MIN_LISTED):
            raise InputError(
                f"{name} lists only {1 - strays / total:.0%} of the samples' CpGs. Is it for another build?"
            )
    cohort.leave_out("CpGs", "not in --cpg_sites", examples, strays)
    return kept


def _without_masked(sites: pd.DataFrame, references: References, cohort: Cohort) -> pd.DataFrame:
    """Without the spike-ins too."""
    spiked = on_spike_ins(sites["chrom"].array)
    leave_out_sites(cohort, SPIKED, sites, spiked)
    sites = keep_sites(sites, ~spiked)
    if references.mask.intervals is None:
        if len(references.mask.probes):
            cohort.warnings.append("The mask names probes and the files do not, so it drops nothing. Give it as BED.")
        return sites
    masked = references.mask.covers(sites)
    cohort.facts["mask"] += f", which drops {masked.sum():,} CpGs"
    leave_out_sites(cohort, "masked", sites, masked)
    return keep_sites(sites, ~masked)


def keep_sites(sites: pd.DataFrame, kept: Array) -> pd.DataFrame:
    """`sites[kept]` without its index, which would be larger than the sites."""
    return sites if kept.all() else pd.DataFrame({name: sites[name].array[kept] for name in sites}, copy=False)


def leave_out_sites(cohort: Cohort, reason: str, sites: pd.DataFrame, marked: Array) -> None:
    rows = np.flatnonzero(marked)
    examples = [f"{row.chrom}:{row.pos}" for row in sites.iloc[rows[:EXAMPLES]].itertuples()]
    cohort.leave_out("CpGs", reason, examples, len(rows))


def _merge_probes(
    samples: Sequence[Stored], table: pd.DataFrame, spelling: Mapping[str, str], references: References, cohort: Cohort
) -> Merged:
    """By the manifest if there is one; otherwise by the files' own positions."""
    sizes = sorted(sample.about.rows for sample in samples)
    if sizes[0] < 0.9 * sizes[-1] and not cohort.run.signals:
        cohort.warnings.append(
            f"The files list from {sizes[0]:,} to {sizes[-1]:,} probes. If they come from different arrays, "
            "name the array in a column of the sheet and give it to --batch."
        )
    names = probe_names(table)
    if references.manifest or "pos" not in table or table["pos"].hasnans:
        sites, site_of = place_probes(names, references, cohort)
    else:
        chrom = chromosomes(pa.array(table["chrom"].astype(str)))
        dropped = {"not CpG probes": np.asarray(pc.match_substring_regex(names, NOT_CPG))}
        sites, site_of = place(names, chrom, spelling, table["pos"].to_numpy(), dropped, references, cohort, None)
    return Merged(sites, table[["probe"]].assign(site=site_of))
