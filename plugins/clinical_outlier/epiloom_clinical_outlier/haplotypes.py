"""A sample's two haplotypes at each imprinted locus. One should be methylated and the other not.

This needs no controls. CpGs share reads, so a haplotype counts as many observations as it has reads at one CpG.
"""

import numpy as np
import pandas as pd
from scipy import special

from epiloom import Array, Sample
from epiloom.stats.screens import X
from epiloom_clinical_outlier.calls import CHANGES, MIN_PROBES
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.panel import Panel

MIN_READS = 4  # on each haplotype
HIGH = 0.75  # the least beta of a normally methylated haplotype; the unmethylated one lies as far from 0
DIFFERENCE = 0.4
HALF_DEPTH = 0.7  # of the sample's usual depth
DIFFER, UNCLEAR, UNPHASED, NO_READS = "differ", "unclear", "not phased", "no reads"
ALIKE = {"loss": "both unmethylated", "gain": "both methylated"}
COLUMNS = ["locus", "beta_1", "reads_1", "beta_2", "reads_2", "relative_depth", "state", "p"]


def haplotype_table(sample: Sample, keys: Array, panel: Panel, options: ScreenOptions) -> pd.DataFrame:
    """A row for each of the panel's loci. `p` is the chance that a normal locus looks this much alike."""
    assert sample.haplotypes is not None and sample.coverage is not None
    autosomal = sample.coverage[: np.searchsorted(keys, X << 32)]
    usual = np.median(autosomal[:: 1 + len(autosomal) // 100_000]) if len(autosomal) else np.nan
    rows, offsets = panel.rows(keys)
    found = []
    for name, own in zip(panel.name, np.split(rows, offsets[1:-1]), strict=True):
        methylated, coverage = sample.haplotypes[own].sum(axis=0, dtype=np.int64).T
        # Over the CpGs that it reaches, since a haplotype's file may leave out those with few reads.
        cpgs = np.count_nonzero(sample.haplotypes[own, :, 1], axis=0)
        beta, reads = methylated / np.where(coverage > 0, coverage, np.nan), coverage / np.maximum(cpgs, 1)
        depth = np.median(sample.coverage[own]) / usual if len(own) else 0.0
        phased = reads.min() >= MIN_READS and cpgs.min() >= MIN_PROBES
        state, p = compare(beta, reads, options) if phased else (UNPHASED if len(own) else NO_READS, np.nan)
        found.append((name, beta[0], reads[0], beta[1], reads[1], depth, state, p))
    return pd.DataFrame(found, columns=COLUMNS)


def compare(beta: Array, reads: Array, options: ScreenOptions) -> tuple[str, float]:
    if beta.max() - beta.min() >= DIFFERENCE:
        return DIFFER, np.nan
    for change, share in {"loss": beta, "gain": 1 - beta}.items():
        if share.max() <= 1 - HIGH:
            # The binomial chance that a haplotype at HIGH reads this low, for whichever of the two it is likelier.
            p = special.betainc(reads * (1 - share), reads * share + 1, 1 - HIGH).max()
            return ALIKE[change] if p < options.alpha else UNCLEAR, p
    return UNCLEAR, np.nan


def with_haplotypes(
    table: pd.DataFrame, panel: Panel, calls: tuple[Array, Array, Array], options: ScreenOptions
) -> tuple[Array, Array, Array]:
    """The calls, reasons and strong calls of `call_person`, once the haplotypes of known imprinted loci are heard.

    They settle what the reference could not. Where the two disagree the locus is inconclusive.
    """
    call, reason, strong = calls[0].astype(object), calls[1].astype(object), calls[2].copy()
    state, p = table["state"].to_numpy(), table["p"].to_numpy(float)
    for row in np.flatnonzero(panel.imprinted):
        change = next((each for each in CHANGES if ALIKE[each] == state[row]), None)
        if change is None:
            if state[row] == DIFFER and call[row] == "no-call":
                call[row], reason[row] = "normal", "from the haplotypes alone, which can miss a mosaic change"
        elif call[row] == "normal" or call[row] in set(CHANGES) - {change}:
            call[row], reason[row], strong[row] = "inconclusive", f"the haplotypes are {state[row]}", False
        elif p[row] * np.count_nonzero(panel.imprinted) < options.sample_alpha:
            reason[row] = "" if call[row] == change else f"the haplotypes are {state[row]}"
            call[row], strong[row] = change, True
        elif call[row] == "no-call":
            call[row], reason[row] = "inconclusive", f"the haplotypes are {state[row]}, in few reads"
    return call.astype(str), reason.astype(str), strong


def mechanisms(table: pd.DataFrame, call: Array) -> Array:
    """What depth and phase suggest at each called locus. These follow from reasoning, and are untested on patients."""
    suggestions = {
        "": ~np.isin(call, CHANGES),
        "About half the usual depth: consider a deletion": table["relative_depth"] < HALF_DEPTH,
        "Full depth and no phase: consider isodisomy": table["state"] == UNPHASED,
        "Consider an epimutation or heterodisomy; only the parents' DNA tells them apart": table["state"].isin(
            ALIKE.values()
        ),
    }
    mosaic = "The haplotypes are not alike: consider a mosaic change or a duplication"
    return np.select([np.asarray(each) for each in suggestions.values()], list(suggestions), mosaic)
