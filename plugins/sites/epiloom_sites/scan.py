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
from epiloom_sites.values import Values, betas, has_reads, levelled, m_values, normal_scores

LENGTHS = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 32, 48, 64, 96, 128)
SHIFTS = 4  # a long window moves on by this part of its length
CPGS_PER_REGION = 64  # a cluster gets a row for each so many CpGs, and more if it has further clear peaks
CLEAR = 0.01  # the p-value of such a peak
BRIDGE = 2  # CpGs between two such peaks that still make them one region
SHARPER = 1.25  # times a peak's sum of squares, which a part of it must explain to replace it
GRAIN = 2.0**-20
PROMISING = 4.0  # the squared score from which a window gets its test
RANKS_FROM = 24  # samples
SURVEYED = 20_000  # CpGs, about, at which the windows for the priors start
BATCH = 2**17  # numbers in the windows that are held at a time


def uses_ranks(reads: bool, design: Design) -> bool:
    """Ranks gain power on real arrays, whose tails are heavy, once there are enough of them to reach a small p."""
    return not reads and design.subject is None and len(design.x) - design.x.shape[1] + 2 >= RANKS_FROM


class Windows(NamedTuple):
    first: Array  # rows
    stop: Array
    cluster: Array
    size: Array  # the place of its length among `lengths`
    weight: Array  # each length has the same total in a cluster, so that the many short windows do not drown the long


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
        parts.append((begin, begin + length, cluster, np.full(len(begin), size, np.int8), 1 / count[cluster]))
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))


def survey(block: Block, values: Values, model: Model, options: SitesOptions, run: Run) -> Arrays:
    """The variances of a sample of the windows, chosen by position."""
    every = windows(*runs(block.sites, options.gap), options.min_cpgs)
    chosen = block.sites["pos"].to_numpy()[every.first] % (run.n_cpgs // SURVEYED | 1) == 0
    some = Windows(*(each[chosen] for each in every))
    parts = [testing.statistics(model, means) for _, means in _means(levelled(values), some)]
    names = ("score", "variance", "df", "ratio", "weighted_ratio", "trend")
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
            prior.T[:, :2] = testing.usual_ratios(testing.column(cpgs, i))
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
    m = m_values(block, clustered)
    values = normal_scores(m, design) if uses_ranks(reads, design) else levelled(m)
    to_m = 1 / np.log(2) if reads else 1

    tables = []
    for i, (first, stop, p) in enumerate(_scan(values, sizes, [model], priors, options.min_cpgs)):
        rows, offsets = span_rows(first, stop)
        means, fractions = m.over(first, stop), betas(block, clustered[rows]).over(offsets[:-1], offsets[1:])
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
        values = levelled(m_values(block, rows))
        for k, (first, stop, p) in enumerate(_scan(values, sizes[chosen], others, priors, options.min_cpgs)):
            shuffle, i = divmod(k, model.contrasts)
            means = values.over(first, stop)
            echo = shuffles.echoes(*(testing.statistics(each, means) for each in (others[shuffle], model)))[:, i]
            # One row stands for all the peaks that are too weak to matter.
            p[echo] = 1
            weak = p > shuffles.LEVELS[-1]
            kept = np.append(np.flatnonzero(~weak), np.flatnonzero(weak)[:1])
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


def _scan(values: Values, sizes: Array, models: list[Model], priors: Array, least: int) -> Iterator[tuple[Array, ...]]:
    """For each model and contrast, the first and stop rows of its peaks and their p-values."""
    starts, due = np.cumsum(sizes) - sizes, -(-sizes // CPGS_PER_REGION)
    every = windows(starts, starts + sizes, least)
    stretch = (np.cumsum(due) - due)[every.cluster] + (every.first - starts[every.cluster]) // CPGS_PER_REGION
    tried = np.bincount(every.cluster, every.weight, minlength=len(sizes))
    for model in models:
        cpgs = model.fit(values.y, values.weights)
        for i, prior in enumerate(priors):
            kept, explained = _promising(
                testing.column(cpgs, i), np.linalg.norm(model.whole.estimators[i]), every, stretch
            )
            some = Windows(*(each[kept] for each in every))
            t, df = np.empty((2, len(kept)))
            for part, means in _means(values, some):
                rows = testing.column(testing.statistics(model, means), i)
                t[part], df[part], _ = testing.calibrated(rows, prior[:, some.size[part]])
            chosen, p = _peaks(some, t_test(t, df), explained, tried, due, sizes / least)
            yield _joined(Windows(*(each[chosen] for each in some)), p, t[chosen] > 0)


def _promising(cpgs: Arrays, unit: float, every: Windows, stretch: Array) -> tuple[Array, Array]:
    """The windows worth a test, by their CpGs' own results, and the best of each stretch however weak it is.

    The others still count as tried, so leaving them out can only raise a p-value. Also gives the sum of squares that
    the effect explains in each. `unit`, the error of a complete row, takes the phenotype's scale out of the sums.
    """
    precision = np.nan_to_num((unit / cpgs["unit_se"]) ** 2)
    effect = _sums(cpgs["effect"] / unit * precision, every.first, every.stop)
    squares = effect**2 / (_sums(cpgs["variance"] * precision, every.first, every.stop) + GRAIN)
    best = np.zeros(stretch.max(initial=0) + 1, np.float32)
    np.maximum.at(best, stretch, squares)
    kept = np.flatnonzero(squares >= np.minimum(best, PROMISING)[stretch])
    return kept, effect[kept] ** 2 / (_sums(precision, every.first[kept], every.stop[kept]) + GRAIN)


def _peaks(some: Windows, p: Array, explained: Array, tried: Array, due: Array, room: Array) -> tuple[Array, Array]:
    """The windows that are peaks, which do not overlap, and their p-values.

    The windows tried in a cluster are shared equally among the rows that it is due. A peak's p-value is the harmonic
    mean over such a share (Wilson 2019), in which every window that does not overlap the peak counts as 1. With no
    effect, small p-values are then no commoner than among that many single tests, as the false discovery rate needs.
    Moderate ones would be: a mean of 1/p grows with the logarithm of the independent tests in it, which is taken off.
    `room` is how many windows fit side by side in each cluster.
    """
    known = np.flatnonzero(~np.isnan(p))
    evidence = np.log(some.weight[known] / p[known]).astype(np.float32)  # coarse, so that rounding decides no tie
    known = known[np.argsort(-evidence, kind="stable")]
    first, stop, cluster, _, weight, p, explained = (each[known] for each in (*some, p, explained))
    owner, order = _claim(first, stop, cluster, stop.max(initial=0), len(due))
    own = np.flatnonzero(order >= 0)
    home = cluster[own]
    rows = np.minimum(due, np.bincount(home, minlength=len(due)))[home]
    odds = np.bincount(owner, weight * (1 / p - 1), len(p))[own] * rows / tried[home]
    adjusted = 1 / (1 + odds * (odds / (odds + np.log(np.maximum(room[home] / rows, 1)) + SMALLEST)))
    shown = (order[own] < rows) | (adjusted < CLEAR)
    # A strong effect's p-value hardly suffers from idle neighbours, so a peak gives way to a clearly sharper part.
    inside = (first >= first[owner]) & (stop <= stop[owner])
    sharpness = np.where(order >= 0, SHARPER, inside) * explained
    ranked = np.lexsort((order < 0, -sharpness, owner))
    sharpest = ranked[np.searchsorted(owner[ranked], own)]
    return known[sharpest[shown]], np.maximum(adjusted[shown], SMALLEST)


def _joined(peaks: Windows, p: Array, up: Array) -> tuple[Array, Array, Array]:
    """First and stop rows and p-values, with clear peaks of one direction joined where they nearly touch."""
    order = np.argsort(peaks.first)
    first, stop, cluster, p, up = (each[order] for each in (peaks.first, peaks.stop, peaks.cluster, p, up))
    apart = np.ones(len(p), bool)
    apart[1:] = (first[1:] - stop[:-1] > BRIDGE) | (cluster[1:] != cluster[:-1]) | (up[1:] != up[:-1])
    apart[1:] |= np.maximum(p[1:], p[:-1]) >= CLEAR
    heads = np.flatnonzero(apart)
    return first[heads], np.maximum.reduceat(stop, heads), np.minimum.reduceat(p, heads)


def _sums(values: Array, first: Array, stop: Array) -> Array:
    """Over each span, in whole numbers of `GRAIN`: those add up exactly, wherever the block begins."""
    running = np.append(0, np.cumsum(np.rint(np.nan_to_num(values) / GRAIN).astype(np.int64)))
    return (running[stop] - running[first]).astype(np.float32) * GRAIN


def _means(values: Values, tried: Windows) -> Iterator[tuple[slice, Values]]:
    step = max(BATCH // values.y.shape[1], 1)
    for some in (slice(first, first + step) for first in range(0, len(tried.first) or 1, step)):
        yield some, values.over(tried.first[some], tried.stop[some])


@kernel
def _claim(first: Array, stop: Array, cluster: Array, cpgs: int, clusters: int) -> tuple[Array, Array]:
    """Go through the windows, best first. One that overlaps no peak is a peak; any other joins the best it overlaps.

    Gives each window's peak and, for a peak, its rank in the cluster (else -1).
    """
    count = len(first)
    taken, peaks, owner, order = np.full(cpgs, count), np.full(clusters, 0), np.full(count, 0), np.full(count, -1)
    for window in range(count):
        peak = window
        for row in range(first[window], stop[window]):
            peak = min(peak, taken[row])
        if peak == window:
            for row in range(first[window], stop[window]):
                taken[row] = window
            order[window] = peaks[cluster[window]]
            peaks[cluster[window]] += 1
        owner[window] = peak
    return owner, order
