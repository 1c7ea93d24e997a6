"""Regions chosen by the data: test every window of neighbouring CpGs, and take the peaks in turn.

A window is tested on each sample's mean over it, which takes care of the correlation between neighbours. A peak's
p-value pays for all the windows that were tried on its behalf, so the peaks can be treated as if chosen beforehand.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Block, Design, Run
from epiloom.compiled import kernel
from epiloom.intervals import runs, span_rows
from epiloom.stats.pvalues import SMALLEST, t_test
from epiloom_sites import shuffles, testing
from epiloom_sites.fitting import Model
from epiloom_sites.options import SitesOptions
from epiloom_sites.values import Values, betas, has_reads, m_values, normal_scores

LENGTHS = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 32, 48, 64, 96, 128)
SHIFTS = 4  # a long window moves on by this part of its length
CPGS_PER_REGION = 64  # a cluster gets a row for each so many CpGs, and more if it has further clear peaks
CLEAR = 0.01  # the p-value of such a peak
PROMISING = 1.96**2  # the `strength` from which a window's p-value can matter to a peak's
RANKS_FROM = 24  # samples
SURVEYED = 100_000  # CpGs, about, at which the windows for the priors start
BATCH = 2**17  # numbers in the windows that are held at a time


def uses_ranks(reads: bool, design: Design) -> bool:
    """Ranks gain power on real arrays, whose tails are heavy, once there are enough of them to reach a small p."""
    return not reads and design.subject is None and len(design.x) - design.x.shape[1] + 2 >= RANKS_FROM


class Windows(NamedTuple):
    first: Array  # rows
    stop: Array
    cluster: Array
    size: Array  # the place of its length among `lengths`


def lengths(least: int) -> list[int]:
    return [least, *(each for each in LENGTHS if each > least)]


def windows(first: Array, stop: Array, least: int) -> Windows:
    """Those of clusters with these first and stop rows. The last window of each length ends with its cluster."""
    parts = []
    for size, length in enumerate(lengths(least)):
        step = max(length // SHIFTS, 1)
        count = np.where(stop - first >= length, -((first + length - stop) // step) + 1, 0)
        cluster = np.repeat(np.arange(len(first)), count)
        number = np.arange(len(cluster)) - (np.cumsum(count) - count)[cluster]
        begin = np.minimum(first[cluster] + number * step, stop[cluster] - length)
        parts.append((begin, begin + length, cluster, np.full(len(begin), size, np.int8)))
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))


def survey(block: Block, values: Values, model: Model, options: SitesOptions, run: Run) -> Arrays:
    """The variances of a sample of the windows, chosen by position."""
    every = windows(*runs(block.sites, options.gap), options.min_cpgs)
    chosen = block.sites["pos"].to_numpy()[every.first] % (run.n_cpgs // SURVEYED | 1) == 0
    some = Windows(*(each[chosen] for each in every))
    parts = [testing.statistics(model, means) for _, means in _means(values, some)]
    names = ("score", "variance", "df", "ratio", "trend")
    rows = {name: np.concatenate([part[name] for part in parts], dtype=np.float32) for name in names}
    # In an order that does not depend on the blocks, since the last bits of a sum do.
    order = np.argsort(some.first, kind="stable")
    return {name: each[order] for name, each in (rows | {"size": some.size}).items()}


def learn(rows: Arrays, cpgs: Arrays, least: int) -> Array:
    """Contrasts by the numbers of a prior by lengths. Ranks need no prior, except for the ratio: the CpGs' serves."""
    priors = np.zeros((cpgs["score"].shape[1], len(testing.NO_PRIOR), len(lengths(least))))
    size = rows.pop("size", None)
    for i, prior in enumerate(priors):
        if size is None:
            prior[0] = testing.usual_ratio(testing.column(cpgs, i))
            continue
        for k in range(prior.shape[1]):
            prior[:, k] = testing.learn_prior(testing.column(rows, i, size == k))
    return priors


def find_regions(block: Block, design: Design, priors: Array, options: SitesOptions, run: Run) -> pd.DataFrame:
    """The peaks of each contrast, with their effects on the M and beta scales.

    `shuffle` is NaN for the study's own labels. Otherwise the row is a shuffle's, there for `checked` alone.
    """
    starts, stops = runs(block.sites, options.gap)
    starts, sizes = (each[stops - starts >= options.min_cpgs] for each in (starts, stops - starts))
    clustered = span_rows(starts, starts + sizes)[0]
    model, reads = Model(design), has_reads(block)
    m, beta = m_values(block, clustered), betas(block, clustered)
    values = normal_scores(m, design) if uses_ranks(reads, design) else m
    to_m = 1 / np.log(2) if reads else 1

    tables = []
    for i, (first, stop, p) in enumerate(_scan(values, sizes, [model], priors, options.min_cpgs)):
        means, fractions = m.over(first, stop), beta.over(first, stop)
        fit = testing.column(model.fit(means.y, means.weights), i)
        table = {
            "first": clustered[first],
            "stop": clustered[stop - 1] + 1,
            "contrast": design.contrasts[i],
            "effect": fit["effect"] * to_m,
            "se": fit["unit_se"] * np.sqrt(fit["variance"] * np.maximum(fit["ratio"], 1)) * to_m,
            "p": p,
            "status": "ok",
            "delta_beta": model.effects(fractions.y, fractions.weights)[:, i],
            "shuffle": np.nan,
            "tests": 1.0,
        }
        tables.append(pd.DataFrame(table))

    others = shuffles.shuffled(design, model, run.seed)[0]
    if others:
        chosen = shuffles.chosen(block.sites["pos"].to_numpy()[starts], run.n_cpgs, reads)
        rows = clustered[np.repeat(chosen, sizes)]
        found = _scan(m_values(block, rows), sizes[chosen], others, priors, options.min_cpgs)
        for k, (first, stop, p) in enumerate(found):
            # One row stands for all the peaks that are too weak to matter.
            weak = p > shuffles.LEVELS[-1]
            kept = np.append(np.flatnonzero(~weak), np.flatnonzero(weak)[:1])
            shuffle, i = divmod(k, model.contrasts)
            table = {"first": rows[first[kept]], "stop": rows[stop[kept] - 1] + 1, "contrast": design.contrasts[i]}
            table |= {"p": p[kept], "status": "ok", "shuffle": shuffle, "tests": np.where(weak[kept], weak.sum(), 1.0)}
            tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def checked(regions: pd.DataFrame, design: Design, run: Run) -> pd.DataFrame:
    """The study's own regions, their p-values raised to what the shuffles reach."""
    own = regions["shuffle"].isna().to_numpy()
    null, regions = regions[~own], regions[own].drop(columns=["shuffle", "tests"])
    luck, p = shuffles.shuffled(design, Model(design), run.seed)[1], regions["p"].to_numpy(float, copy=True)
    for contrast, rows in regions.groupby("contrast").indices.items():
        theirs = null[null["contrast"] == contrast]
        shuffle = theirs["shuffle"].to_numpy(int)
        tests = np.bincount(shuffle, theirs["tests"])
        shares = shuffles.null_shares(theirs["p"].to_numpy(), shuffle, tests, luck / len(rows))
        p[rows] = shuffles.raised(p[rows], shares)
    return regions.assign(p=p)


def _scan(values: Values, sizes: Array, models: list[Model], priors: Array, least: int) -> list[tuple[Array, ...]]:
    """For each model and contrast, the first and stop rows of its peaks and their p-values."""
    tried = windows(np.cumsum(sizes) - sizes, np.cumsum(sizes), least)
    found = []
    tests = np.empty((len(models), len(priors), 2, len(tried.first)), np.float64 if len(models) == 1 else np.float32)
    for some, means in _means(values, tried):
        for model, results in zip(models, tests, strict=True):
            rows = testing.statistics(model, means)
            for i, prior in enumerate(priors):
                results[i, :, some] = testing.calibrated(testing.column(rows, i), prior[:, tried.size[some]])[:2]
    for t, df in tests.reshape(len(models) * len(priors), 2, len(tried.first)):
        chosen, p = peaks(tried.first, tried.stop, tried.cluster, sizes, t, df)
        found.append((tried.first[chosen], tried.stop[chosen], p))
    return found


def peaks(first: Array, stop: Array, cluster: Array, sizes: Array, t: Array, df: Array) -> tuple[Array, Array]:
    """The windows that are peaks, which do not overlap, and their p-values.

    A cluster's windows are shared equally among the rows that it is due. With no effect, as many of its peaks then fall
    below any level as would of that many single tests, which is what the false discovery rate needs.
    """
    strength = testing.strength(t, df).astype(np.float32)  # coarse, so that rounding errors decide no tie
    tried = np.bincount(cluster[~np.isnan(strength)], minlength=len(sizes))
    due = -(-sizes // CPGS_PER_REGION)
    # The best window of each stretch stands for it, however weak.
    stretch = (np.cumsum(due) - due)[cluster] + (first - (np.cumsum(sizes) - sizes)[cluster]) // CPGS_PER_REGION
    best = np.zeros(due.sum(), np.float32)
    np.fmax.at(best, stretch, strength)
    kept = np.flatnonzero(strength >= np.minimum(best, PROMISING)[stretch])
    kept = kept[np.argsort(-strength[kept], kind="stable")]
    p = t_test(t[kept].astype(float), df[kept].astype(float))

    owner, rank, order = _claim(first[kept], stop[kept], cluster[kept], sizes.sum(), len(sizes))
    least = np.ones(len(kept))
    np.minimum.at(least, owner, p / rank)  # Simes' rule, over the windows that a peak overlaps
    own = np.flatnonzero(order >= 0)
    home = cluster[kept[own]]
    rows = np.minimum(due, np.bincount(home, minlength=len(sizes)))[home]
    with np.errstate(divide="ignore"):
        adjusted = np.maximum(-np.expm1(tried[home] / rows * np.log1p(-least[own])), SMALLEST)
    shown = (order[own] < rows) | (adjusted < CLEAR)
    return kept[own[shown]], adjusted[shown]


def _means(values: Values, tried: Windows) -> Iterator[tuple[slice, Values]]:
    step = max(BATCH // values.y.shape[1], 1)
    for some in (slice(first, first + step) for first in range(0, len(tried.first) or 1, step)):
        yield some, values.over(tried.first[some], tried.stop[some])


@kernel
def _claim(first: Array, stop: Array, cluster: Array, cpgs: int, clusters: int) -> tuple[Array, Array, Array]:
    """Go through the windows, best first. One that overlaps no peak is a peak; any other joins the best it overlaps.

    Gives each window's peak, its rank among that peak's windows, and for a peak its rank in the cluster (else -1).
    """
    count = len(first)
    taken, peaks = np.full(cpgs, count), np.full(clusters, 0)
    owner, rank, order, members = np.full(count, 0), np.full(count, 0), np.full(count, -1), np.full(count, 0)
    for window in range(count):
        peak = window
        for row in range(first[window], stop[window]):
            peak = min(peak, taken[row])
        if peak == window:
            for row in range(first[window], stop[window]):
                taken[row] = window
            order[window] = peaks[cluster[window]]
            peaks[cluster[window]] += 1
        members[peak] += 1
        owner[window], rank[window] = peak, members[peak]
    return owner, rank, order
