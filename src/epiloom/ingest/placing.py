"""From probe names or positions in any order to sites in genome order."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.chromosomes import HUMAN_BUILDS, spike_in
from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.ingest.cohort import EXAMPLES, Cohort
from epiloom.ingest.references import References
from epiloom.readers.arrays import NOT_CPG, NOT_ON_450K, public_mask
from epiloom.readers.mask import stems
from epiloom.support.problems import listed

MIN_MATCH = 0.9  # 450K data on the EPIC manifest reaches 0.93; every other mix-up stays below 0.8
MIN_PLACED = 0.5
NOTABLE_LOSS = 0.02
SPIKED = "on a spike-in, such as lambda"


def place_probes(
    names: Sequence[str] | pa.Array, references: References, cohort: Cohort, empty: Array | None = None
) -> tuple[pd.DataFrame, Array]:
    """The sites, and each name's row among them or -1. Replicates share a row. `empty` marks names without values."""
    manifest = references.manifest
    if manifest is None:
        raise InputError("The data names probes, and nothing says where they lie. Give --manifest.")
    probes = pa.array(names, pa.string())
    rows, several = manifest.rows(probes)
    chrom, pos = manifest.chrom[rows], manifest.pos[rows]
    other = np.asarray(pc.match_substring_regex(probes, NOT_CPG))
    absent, unplaced = (rows < 0) & ~other, (rows >= 0) & ~other & (chrom.isna() | several)
    count = max(int((~other).sum()), 1)
    matched, placed = 1 - absent.sum() / count, 1 - (absent | unplaced).sum() / count
    if matched < MIN_MATCH or placed < MIN_PLACED:
        raise InputError(
            f"{manifest.name} places only {placed:.0%} of the data's {count:,} CpGs; not, for example, "
            f"{listed(_first(probes, absent | unplaced)[:3])}. "
            "Is it for another array? Give the right --manifest, or name the --array (such as EPIC or EPICv2)."
        )
    masked_as_450k = cohort.run.array == "HM450" and public_mask("HM450").endswith(f"/{cohort.facts['mask']}")
    if masked_as_450k and pc.any(pc.is_in(probes, pa.array(NOT_ON_450K))).as_py():
        raise InputError("The data has probes that the 450K array lacks. Give --array EPIC or --array EPICv2.")
    if placed < 1 - NOTABLE_LOSS:
        cohort.warnings.append(f"{manifest.name} has no position for {1 - placed:.1%} of the CpGs; they are left out.")
    cohort.facts["manifest"] = f"{manifest.name}, which places {placed:.1%} of the CpGs"
    dropped = {"not CpG probes": other, "not in the manifest": absent, "no single position in the manifest": unplaced}
    chrom[(rows < 0) | several] = np.nan
    return place(probes, chrom, manifest.spelling, pos, dropped, references, cohort, empty)


def place(
    names: pa.Array,
    chrom: pd.Categorical,
    spelling: Mapping[str, str],
    pos: Array,
    dropped: dict[str, Array],
    references: References,
    cohort: Cohort,
    empty: Array | None,
    probes: bool = True,
) -> tuple[pd.DataFrame, Array]:
    """As `place_probes`, for rows whose positions are known. `dropped` marks rows to leave out, by reason."""
    keep = np.ones(len(pos), bool)
    for reason, marked in (dropped | {SPIKED: on_spike_ins(chrom)}).items():
        _drop(keep, marked, reason, names, cohort)
    references.check_chromosomes([spelling[name] for name in chrom[keep].remove_unused_categories().categories])
    chrom = as_spelled(chrom, spelling, cohort.run.genome)
    spare = np.zeros(len(pos), bool)  # what is left out, but kept for an engine that asks
    if references.keep_masked:  # some clocks use probes of cytosines outside CpGs
        spare = np.asarray(pc.starts_with(names, "ch.")) & chrom.notna() & (pos > 0)
    order = np.flatnonzero(keep | spare)
    along = chrom.codes.astype(np.int64) << 32 | pos
    order = order[np.argsort(along[order], kind="stable")]
    masked = references.mask.names(names).copy()
    masked[order] |= references.mask.covers(pd.DataFrame({"chrom": chrom[order], "pos": pos[order]}))
    if cohort.facts["mask"] != "none applied":
        cohort.facts["mask"] += f", which drops {(masked & keep).sum():,} CpGs"
    spare |= keep & masked & references.keep_masked
    _drop(keep, masked, "masked", names, cohort)
    if empty is not None:
        _drop(keep, empty, "missing in every sample", names, cohort)
        spare &= ~empty
    if not keep.any():
        reasons = ", ".join(f"{each.count:,} {each.reason}" for each in cohort.left_out if each.what == "CpGs")
        raise InputError(f"No CpG is left to analyse: {reasons}.")
    if spare.any():  # none may be averaged into a probe that is not masked
        spare[spare] = ~np.isin(along[spare], along[keep])
    order = order[(keep | spare)[order]]

    starts = np.append(True, np.diff(along[order]) != 0)
    site_of = np.full(len(pos), -1)
    site_of[order] = np.cumsum(starts) - 1
    if not starts.all():  # a shared site takes the first name in the alphabet, whatever the order of the rows
        shared = np.flatnonzero(~starts | np.append(~starts[1:], False))
        rank = pc.rank(names.take(order[shared])).to_numpy()
        order[shared] = order[shared][np.lexsort([rank, site_of[order[shared]]])]
        if (shared := shared[keep[order[shared]]]).size:
            into = f"averaged into {starts[shared].sum():,} CpGs"
            cohort.facts["replicates"] = f"{len(shared):,} rows that share a position, {into}"
    first = order[starts]
    sites = pd.DataFrame({"chrom": chrom[first].remove_unused_categories(), "pos": pos[first].astype(np.int32)})
    sites = sites.assign(probe=stems(names.take(first)).to_pandas()) if probes else sites
    return sites.assign(masked=spare[first]) if spare.any() else sites, site_of


def as_spelled(chrom: pd.Categorical, spelling: Mapping[str, str], genome: str) -> pd.Categorical:
    """From canonical names to those of the results, which must match the user's reference genome."""
    return chrom if genome in HUMAN_BUILDS else chrom.rename_categories([spelling[name] for name in chrom.categories])


def on_spike_ins(chrom: pd.Categorical) -> Array:
    return np.array([*(spike_in(name) is not None for name in chrom.categories), False])[chrom.codes]


def unmasked(sites: pd.DataFrame) -> Array:
    """Marks the sites that QC and every engine see. The others are there for an engine that asked for them."""
    return ~sites["masked"].to_numpy() if "masked" in sites else np.ones(len(sites), bool)


def _drop(keep: Array, marked: Array, reason: str, names: pa.Array, cohort: Cohort) -> None:
    marked = marked & keep
    cohort.leave_out("CpGs", reason, _first(names, marked), int(marked.sum()))
    keep &= ~marked


def _first(names: pa.Array, marked: Array) -> list[str]:
    """Examples that do not depend on the order of the rows."""
    chosen = names.filter(marked)
    return sorted(chosen.take(pc.bottom_k_unstable(chosen, EXAMPLES)).to_pylist()) if len(chosen) else []
