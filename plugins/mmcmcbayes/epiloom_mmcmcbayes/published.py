"""The multistage sampler as published, with the faults that its numbers depend on."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from zlib import crc32

import numpy as np
import pandas as pd

from epiloom import Array, Block, Design, Run
from epiloom.compiled import kernel
from epiloom.intervals import chromosome_rows
from epiloom_mmcmcbayes import Options
from epiloom_mmcmcbayes.asgn import log_skew_product
from epiloom_mmcmcbayes.effects import effects

Prior = tuple[float, ...]  # alpha, mu and sigma2, or empty to take them from the data
OFFSET = 1e-6  # keeps the logit of 0 and 1 finite
ESTIMATES = [f"{name}_{group}" for group in ("case", "baseline") for name in ("alpha", "mu", "sigma2")]


def fit(block: Block, design: Design, options: Options, run: Run) -> pd.DataFrame:
    """The segments that pass the last stage, in the host's columns and the paper's."""
    case = design.group == 1

    def descend(first: int, stop: int, stage: int, priors: list[Prior]) -> Iterator[list[float]]:
        y = _sample_means(block, first, stop)
        # Sorted, so that rounding cannot let the samples' order change a chain.
        groups = [np.sort(y[group & ~np.isnan(y)]) for group in (case, ~case)]
        if any(len(values) < 2 or values[0] == values[-1] for values in groups):
            return
        rng = np.random.default_rng([run.seed, crc32(chrom[first].encode()), pos[first], stop - first, stage])
        value, means = decide(groups, priors, options, rng)
        if not value > options.thresholds[stage - 1]:
            return
        if stage == options.max_stages:
            yield [first, stop, value, *means[0], *means[1]]
            return
        for start, end in split(stop - first, options.num_splits):
            yield from descend(first + start, first + end, stage + 1, means)

    chrom, pos = block.sites["chrom"].array, block.sites["pos"].to_numpy()
    given = [options.priors_case, options.priors_baseline]
    passed = pd.DataFrame(
        [
            segment
            for rows in chromosome_rows(block.sites).values()
            for segment in descend(rows.start, rows.stop, options.stage, given)
        ],
        columns=["first", "stop", "value", *ESTIMATES],
        dtype=float,
    ).astype({"first": np.int64, "stop": np.int64})
    ends = block.sites.iloc[passed["first"]], block.sites.iloc[passed["stop"] - 1]
    return effects(replace(block, regions=passed[["first", "stop"]]), design).assign(
        Chromosome=ends[0]["chrom"].astype(str).to_numpy(),
        Start_CpG=_names(ends[0]),
        End_CpG=_names(ends[1]),
        CpG_Count=passed["stop"] - passed["first"],
        Decision_Value=passed["value"],
        Stage=options.max_stages,
        **passed[ESTIMATES],
    )


def _names(sites: pd.DataFrame) -> Array:
    if "probe" in sites:
        return sites["probe"].astype(str).to_numpy()
    return (sites["chrom"].astype(str) + ":" + sites["pos"].astype(str)).to_numpy()


def _sample_means(block: Block, first: int, stop: int) -> Array:
    """Each sample's mean natural-log M-value, read in chunks because the first segment is a chromosome."""
    total, count = np.zeros((2, block.values.shape[1]))
    for start in range(first, stop, 4096):
        beta = block.beta(slice(start, min(start + 4096, stop)))
        m = np.log((beta + OFFSET) / (1 - beta + OFFSET))
        total += np.nansum(m, axis=0)
        count += (~np.isnan(m)).sum(axis=0)
    return total / np.where(count, count, np.nan)


def split(n: int, splits: int) -> list[tuple[int, int]]:
    """First and stop of the pieces into which R's `cut` divides n rows."""
    edges = np.unique([0, *np.linspace(1, n, min(splits, n) + 1)[1:].astype(int)]).tolist()
    return list(pairwise(edges))


def decide(
    groups: list[Array], priors: list[Prior], options: Options, rng: np.random.Generator
) -> tuple[float, list[Prior]]:
    """A segment's decision value, and the posterior means of the cases and of the baseline."""
    sums = []
    means: list[Prior] = []
    for y, prior in zip(groups, priors, strict=True):
        alpha0, mu0, v = prior or (1.0, y.mean(), y.var(ddof=1))
        alpha, mu, sigma2 = _chain(y, alpha0, mu0, v, options.nburn, options.niter, options.thin, rng)
        sums.append((((1 - alpha * y) ** 2 + 1) / (2 + alpha**2) * np.exp(-((y - mu) ** 2) / 2 / sigma2)).sum())
        means.append((alpha, mu, sigma2))
    with np.errstate(divide="ignore", invalid="ignore"):
        return sums[0] / sums[1], means


@kernel
def _chain(
    y: Array, alpha0: float, mu0: float, v: float, nburn: int, niter: int, thin: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    """Posterior means. The kernel lacks its 1 / sigma and the variance's proposal its Hastings correction."""
    n, average, squares = len(y), y.mean(), len(y) * y.var()

    def log_shape(alpha: float) -> float:
        return log_skew_product(y, 1.0, alpha) - n * math.log(2 + alpha**2) - (alpha - alpha0) ** 2 / 2

    def log_rest(mu: float, sigma2: float) -> float:
        return -(squares + n * (average - mu) ** 2 + 6 * v) / (2 * sigma2) - (mu - mu0) ** 2 / (2 * v)

    alpha, mu, sigma2 = 1.0, mu0, v
    shape = log_shape(alpha)
    alphas = mus = sigma2s = kept = 0.0
    for draw in range(-nburn, niter):
        proposal = alpha + rng.standard_normal()
        proposed = log_shape(proposal)
        if shape - proposed < rng.standard_exponential():
            alpha, shape = proposal, proposed
        proposal = mu + rng.standard_normal()
        if log_rest(mu, sigma2) - log_rest(proposal, sigma2) < rng.standard_exponential():
            mu = proposal
        proposal = (sigma2**2 + 1) * sigma2 / rng.standard_gamma(sigma2**2 + 2)
        loss = log_rest(mu, sigma2) - log_rest(mu, proposal) + 4 * math.log(proposal / sigma2)
        if loss < rng.standard_exponential():
            sigma2 = proposal
        if draw >= 0 and draw % thin == 0:
            alphas, mus, sigma2s, kept = alphas + alpha, mus + mu, sigma2s + sigma2, kept + 1
    return alphas / kept, mus / kept, sigma2s / kept
