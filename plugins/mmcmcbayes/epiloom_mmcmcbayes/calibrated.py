"""The default method: runs of CpGs, then windows, then each candidate's own Bayes factor, then FDR."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from epiloom import Array, Block, Design, InputError, Run
from epiloom.intervals import runs, span_rows
from epiloom_mmcmcbayes import Options
from epiloom_mmcmcbayes.comparison import Comparison, residuals
from epiloom_mmcmcbayes.effects import compare, effects
from epiloom_mmcmcbayes.evidence import log_evidence
from epiloom_mmcmcbayes.prior import prior_weights
from epiloom_mmcmcbayes.scan import scan
from epiloom_mmcmcbayes.scores import loadings, normal_scores

BATCH = 2**19  # values scanned at a time, in whole runs, so that they stay in the processor's cache
HIGHEST_RATE = 0.01  # regions per CpG. Correlated false regions would otherwise vouch for each other
PRIOR_CPGS = 1000  # the rate's prior is worth one region in so many CpGs


def fit(block: Block, design: Design, options: Options, run: Run) -> pd.DataFrame:
    comparison, samples = compare(design), design.samples
    if not comparison.estimable:
        raise InputError(
            "mmcmcbayes has too few subjects for this many covariates and batches: none is left to show how "
            "subjects vary. Leave out a covariate or a batch."
        )
    rows, offsets = _runs(block, comparison.case, options)
    starts = np.flatnonzero(np.diff(offsets[:-1] * len(samples) // BATCH, prepend=-1))
    found = [np.empty((0, 4))]
    for first, stop in pairwise([*starts, len(offsets) - 1]):
        batch = rows[offsets[first] : offsets[stop]]
        cpgs = block.take(batch)
        scores = normal_scores(cpgs, samples, comparison.nuisance, run.seed)
        spans, *evidence = _candidates(
            cpgs, scores, offsets[first : stop + 1] - offsets[first], design, comparison, options
        )
        found.append(np.column_stack([batch[spans[:, 0]], batch[spans[:, 1] - 1] + 1, *evidence]))
    first, stop, weight, log_bf = np.concatenate(found).T
    regions = pd.DataFrame({"first": first, "stop": stop}, dtype=np.int64)
    # The prior odds are per unit of the rate of regions, until `gather` has learned that.
    return effects(replace(block, regions=regions), design).assign(log10_bf=log_bf / math.log(10), prior_odds=weight)


def _candidates(
    cpgs: Block, scores: Array, offsets: Array, design: Design, comparison: Comparison, options: Options
) -> tuple[Array, Array, Array]:
    """The candidates' spans, prior weights and log Bayes factors."""
    spans, evidence = scan(comparison.parts(scores), comparison.edges, comparison.constants, offsets, options.min_cpgs)
    weight, log_bf = evidence.T
    rows, ends = span_rows(spans[:, 0], spans[:, 1])
    weight = weight * np.add.reduceat(prior_weights(scores, offsets, comparison)[rows], ends[:-1]) / np.diff(ends)
    # The best window holds most of a region's evidence, so its own factor corrects the scan's average.
    core, ends = span_rows(spans[:, 2], spans[:, 3])
    sums = np.add.reduceat(scores[core], ends[:-1])
    y = _even_spread(sums, loadings(cpgs.take(core)), ends, comparison.nuisance)
    windows = replace(cpgs, regions=pd.DataFrame({"first": spans[:, 2], "stop": spans[:, 3]}))
    return spans, weight, log_bf + log_evidence(windows, y, design, comparison) - comparison.log_factor(sums, scan=True)


def _runs(block: Block, case: Array, options: Options) -> tuple[Array, Array]:
    """The rows worth scanning, and the offsets of their runs: CpGs that vary and that both groups measured."""
    observed = ~np.isnan(block.values)
    measured = np.minimum(observed[:, case].sum(axis=1), observed[:, ~case].sum(axis=1)) >= 2
    rows = np.flatnonzero(measured & (np.fmax.reduce(block.values, 1) > np.fmin.reduce(block.values, 1)))
    first, stop = runs(block.sites.iloc[rows], options.gap)
    long = stop - first >= options.min_cpgs
    kept, offsets = span_rows(first[long], stop[long])
    return rows[kept], offsets


def _even_spread(sums: Array, loading: Array, ends: Array, nuisance: Array) -> Array:
    """Windows' summed scores, rid of differences in spread that are not the groups' doing."""
    # Noise is not correlated between CpGs as methylation is, so holes or few reads would narrow a group's sums.
    pairs = np.add.reduceat(loading, ends[:-1]) ** 2 - np.add.reduceat(loading**2, ends[:-1])
    length = np.diff(ends)[:, None]
    excess = np.maximum((sums**2 - length).sum(axis=1, keepdims=True), 0)
    y = sums / np.sqrt(length + pairs * excess / np.maximum(pairs.sum(axis=1, keepdims=True), 1))
    if nuisance.shape[1] == 1:
        return y
    # A covariate or batch may change the spread as well as the level.
    y = residuals(y, nuisance)
    size = np.abs(y)
    return y / np.maximum(size - residuals(size, nuisance), 0.25 * size.mean(axis=1, keepdims=True) + 1e-12)


def gather(regions: pd.DataFrame, run: Run) -> pd.DataFrame:
    """Learn how common regions are from all candidates, then call them by Bayesian FDR."""
    weight = regions["prior_odds"].to_numpy(dtype=float)
    evidence = regions["log10_bf"].to_numpy(dtype=float) * math.log(10) + np.log(weight)
    # From below, so that of several consistent rates the most sceptical is found.
    rate, previous = 1 / (PRIOR_CPGS + run.n_cpgs), 0.0
    while rate > previous * (1 + 1e-9):
        expected = expit(evidence + math.log(rate)).sum()
        rate, previous = min(HIGHEST_RATE, (1 + expected) / (PRIOR_CPGS + run.n_cpgs)), rate
    local = expit(-evidence - math.log(rate))
    ranked = np.sort(local)
    as_good = np.searchsorted(ranked, local, side="right")
    q = np.cumsum(ranked)[as_good - 1] / as_good
    # That takes the regions to be independent, but cell mix moves thousands together. However they depend on each
    # other, the genome's mean Bayes factor exceeds 1 / level in at most that share of null studies (Markov).
    q = np.maximum(q, math.exp(min(math.log(max(run.n_cpgs, 1)) - logsumexp(evidence), 0)))
    # Sure regions leave room in the average, which should not go to regions that are probably false.
    return regions.assign(prior_odds=rate * weight, local_fdr=local, q=q, significant=(q <= run.fdr) & (local < 0.5))
