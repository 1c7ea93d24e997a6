"""Studies with regions planted by position alone, and the simple scan that `sites` is set against."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special, stats

import epiloom
from epiloom.intervals import locate, runs, span_rows
from epiloom.stats.fdr import benjamini_hochberg


def two_groups(n):
    sheet = {"sample": [f"S{i}" for i in range(n)], "case": (np.arange(n) >= n // 2) * 1}
    return epiloom.make_design(sheet, phenotype="case")


def places(sites, count, least, most, rng):
    """First and stop rows of stretches of CpGs at most 500 bp apart. A long cluster may get several."""
    first, stop = runs(sites, 500)
    rows = np.arange(len(sites))
    piece = np.flatnonzero((rows - np.repeat(first, stop - first)) % (3 * most) == 0)
    room = np.minimum(np.diff(piece, append=len(sites)), 2 * most)
    chosen = np.sort(rng.choice(np.flatnonzero(room >= least), count, replace=False))
    length = np.minimum(rng.integers(least, most + 1, count), room[chosen])
    first = piece[chosen] + rng.integers(0, room[chosen] - length + 1)
    return first, first + length


def shifted(block, n, count, size, rng):
    """`n` of a cohort's samples in two random groups, with 3 to 10 CpGs moved by `size` SD in `count` places."""
    m = block.m()
    sd, design = np.nanstd(m, axis=1), two_groups(n)
    m = m.take(rng.permutation(m.shape[1])[:n], axis=1)
    first, stop = places(block.sites, count, 3, 10, rng)
    rows = span_rows(first, stop)[0]
    m[rows] += np.outer(size * sd[rows] * np.repeat(rng.choice([-1, 1], count), stop - first), design.group)
    return replace(block, values=m, scale="m"), design, (first, stop)


def sequenced(methylome, depths, count, rng):
    """Beta-binomial reads about a real methylome's levels and pattern of depth, with `count` regions in the cases.

    A region has 5 to 40 CpGs, moved by 0.1 to 0.4 away from the nearer end. Dispersions are log-normal about 0.05,
    and each sample has its own logit in each 2 kb, with an SD of 0.15.
    """
    methylome = methylome.drop_duplicates("start")
    sites = pd.DataFrame({"chrom": pd.Categorical(methylome["chrom"]), "pos": methylome["start"].to_numpy() + 1})
    level = ((methylome["meth"] + 0.5) / (methylome["coverage"] + 1)).to_numpy()
    design, (first, stop) = two_groups(len(depths)), places(sites, count, 5, 40, rng)
    beta = np.repeat(level[:, None], len(depths), axis=1)
    for rows in map(slice, first, stop, strict=True):
        beta[rows] += rng.uniform(0.1, 0.4) * np.sign(0.5 - level[rows].mean()) * design.group
    stretch = pd.factorize(sites["pos"] // 2000)[0]
    regional = rng.normal(0, 0.15, (stretch.max() + 1, len(depths)))[stretch]
    beta = special.expit(special.logit(beta.clip(0.01, 0.99)) + regional)
    total = 1 / rng.lognormal(-3, 0.7, (len(sites), 1)).clip(max=0.5) - 1
    pattern = methylome["coverage"].to_numpy() / methylome["coverage"].mean()
    reads = rng.poisson(np.outer(pattern, depths))
    methylated = rng.binomial(reads, rng.beta(beta * total, (1 - beta) * total))
    fractions = (methylated / np.where(reads, reads, np.nan)).astype(np.float32)
    return epiloom.Block(sites, fractions, coverage=reads.astype(np.uint16)), design, (first, stop)


def overlaps(block, calls, truth):
    """Calls by planted regions: whether the two share a CpG."""
    first, stop = locate(block.sites, calls)
    return (first[:, None] < truth[1]) & (stop[:, None] > truth[0])


def tally(block, calls, truth):
    """The planted regions that were found, those planted, the false calls, and all calls."""
    shared = overlaps(block, calls, truth)
    return np.array([shared.any(axis=0).sum(), shared.shape[1], (~shared.any(axis=1)).sum(), len(shared)])


def simple_scan(block, design):
    """Significant regions by t tests on sums of normal scores, Simes' rule in each cluster, and its best window."""
    ranks = stats.rankdata(block.m(), axis=1, nan_policy="omit")
    scores = np.nan_to_num(special.ndtri((ranks - 0.5) / np.isfinite(ranks).sum(axis=1, keepdims=True)))
    sums = np.vstack([np.zeros(scores.shape[1]), scores.cumsum(axis=0)])
    starts, stops = runs(block.sites, 500)
    cluster, found = np.repeat(np.arange(len(starts)), stops - starts), []
    for length in (2, 3, 4, 5, 6, 8, 10, 13, 16, 20):
        first = np.flatnonzero(np.arange(len(cluster)) + length <= stops[cluster])
        y = sums[first + length] - sums[first]
        p = stats.ttest_ind(y[:, design.group == 1], y[:, design.group == 0], axis=1).pvalue
        found.append(pd.DataFrame({"cluster": cluster[first], "first": first, "last": first + length - 1, "p": p}))
    every = pd.concat(found).dropna().sort_values("p", ignore_index=True)
    by = every.groupby("cluster")["p"]
    best = every.assign(p=every["p"] * by.transform("size") / (by.cumcount() + 1))
    best = best.groupby("cluster").agg({"first": "first", "last": "first", "p": "min"})
    best = best[benjamini_hochberg(best["p"].to_numpy()) <= 0.05]
    pos = block.sites["pos"].to_numpy()
    chrom = block.sites["chrom"].array[best["first"].to_numpy()]
    return pd.DataFrame({"chrom": chrom, "start": pos[best["first"]] - 1, "end": pos[best["last"]]})
