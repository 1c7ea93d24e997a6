"""The CpGs of a cohort of per-sample files, and each sample's values on them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.chromosomes import genome_order
from epiloom.compiled import kernel
from epiloom.data import Array, Arrays
from epiloom.errors import InputError
from epiloom.ingest.cohort import EXAMPLES, Cohort, Plan, Source
from epiloom.ingest.placing import place, place_probes
from epiloom.ingest.references import References
from epiloom.intervals import chromosome_rows
from epiloom.readers import strands
from epiloom.readers.arrays import NOT_CPG, check_named_build
from epiloom.readers.columns import chromosomes
from epiloom.readers.cpg_sites import read_cpg_sites
from epiloom.readers.stored import Stored, probe_names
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
        for chrom, rows in chromosome_rows(self.sites).items():
            if chrom in sample.about.pieces:
                pos, *values = sample.chromosome(chrom, *fields)
                yield rows, strands.site_rows(self.sites["pos"].to_numpy()[rows], pos, sample.about.known), values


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
    if "probes" in kinds:
        return _merge_probes(samples, probes, references, cohort)
    listed = None
    if "cpg_sites" in plan.files and samples:
        path = Path(plan.files["cpg_sites"])
        check_named_build(path, plan.settings.genome)
        listed, cohort.inputs["cpg_sites"] = read_cpg_sites(path), Source(name=path.name, sha256=store.sha256(path))
    if not all(sample.about.known for sample in samples):
        by = cohort.inputs["cpg_sites"].name if listed else "adjacent positions across the samples"
        cohort.facts["strands"] = f"paired by {by}"
    names = genome_order(name for sample in samples for name in sample.about.pieces)

    def paired(chrom: str) -> Array:
        own = (sample for sample in samples if chrom in sample.about.pieces)
        return strands.cpg_sites((sample.chromosome(chrom)[0], sample.about.known) for sample in own)

    found = dict(zip(names, each(paired, names, threads), strict=True))
    if listed is not None:
        found = _only_listed(found, listed, samples, cohort)
    return Merged(_unmasked(found, references, cohort))


def _only_listed(found: Arrays, listed: Arrays, samples: Sequence[Stored], cohort: Cohort) -> Arrays:
    kept, strays, early = {}, 0, 0
    examples: list[str] = []
    for chrom, pos in found.items():
        sites = listed.get(chrom, pos[:0])
        seen = np.zeros(len(sites) + 1, dtype=bool)
        for sample in (sample for sample in samples if chrom in sample.about.pieces):
            seen[strands.site_rows(sites, sample.chromosome(chrom)[0], sample.about.known)] = True
        kept[chrom] = sites[seen[:-1]]
        stray = pos[strands.site_rows(sites, pos, False) < 0]
        strays += len(stray)
        early += int((strands.site_rows(sites, stray + 1, True) >= 0).sum())
        examples += [f"{chrom}:{at}" for at in stray[: EXAMPLES - len(examples)]]
    name, total = cohort.inputs["cpg_sites"].name, sum(map(len, found.values()))
    if not any(sample.about.all_cytosines for sample in samples):
        if early > total / 3:
            raise InputError(f"The CpGs of {name} lie one base beyond the samples'. In BED, a start counts from 0.")
        if strays > total * (1 - MIN_LISTED):
            raise InputError(
                f"{name} lists only {1 - strays / total:.0%} of the samples' CpGs. Is it for another build?"
            )
    cohort.leave_out("CpGs", "not in --cpg_sites", examples, strays)
    return kept


def _unmasked(found: Arrays, references: References, cohort: Cohort) -> pd.DataFrame:
    codes = pd.Categorical(list(found), categories=list(found)).codes.repeat([len(pos) for pos in found.values()])
    chrom = pd.Categorical.from_codes(codes, pd.Index(list(found), dtype=str), validate=False)
    sites = pd.DataFrame({"chrom": chrom, "pos": np.concatenate([np.empty(0, np.int32), *found.values()])}, copy=False)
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


def _merge_probes(samples: Sequence[Stored], table: pd.DataFrame, references: References, cohort: Cohort) -> Merged:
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
        sites, site_of = place(names, chrom, table["pos"].to_numpy(), dropped, references, cohort, None)
    return Merged(sites, table[["probe"]].assign(site=site_of))
