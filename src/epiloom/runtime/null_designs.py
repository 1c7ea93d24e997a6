"""The calibration grid's cells: awkward designs laid at random over a cohort, and effects planted in them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from epiloom.data import Array, Block, to_beta
from epiloom.design import Design
from epiloom.intervals import runs, span_rows
from epiloom.runtime.memory import make_design

type Study = tuple[Block, Design]
type Random = np.random.Generator

MAX_SAMPLES = 100
MAX_PAIRS = 12
GAP = 500  # bases between the neighbouring CpGs of a planted effect, at most
PLANTED_SHARE = 0.05  # of the clusters
MIN_PLANTED = 5
PLANTED_T = 5.0  # the t statistic that one CpG of a planted effect would have on average


def groups(block: Block, rng: Random, cases: int | None = None, controls: int = MAX_SAMPLES) -> Study:
    """Two groups: of equal size, unless `cases` is given."""
    block = _some_samples(block, rng, MAX_SAMPLES if cases is None else cases + controls)
    n = block.values.shape[1]
    return block, _design(np.arange(n) < (cases or n // 2))


def log_normal(block: Block, rng: Random) -> Study:
    """An exposure like a pollutant's."""
    block = _some_samples(block, rng, MAX_SAMPLES)
    return block, _design(rng.lognormal(0, 1.25, int(block.values.shape[1])))


def extreme_value(block: Block, rng: Random) -> Study:
    """A standard normal exposure, except for a value of 10 in the most outlying sample."""
    block = _some_samples(block, rng, MAX_SAMPLES)
    exposure = rng.normal(size=int(block.values.shape[1]))
    deviation = _deviations(block.m())
    exposure[np.argmax((deviation**2).sum(axis=0))] = 10
    return block, _design(exposure)


def confounder(block: Block, rng: Random) -> Study:
    """A covariate is 1.5 SD higher in the cases, and moves a fifth of the clusters by 0.5 in M for each SD."""
    block, design = groups(block, rng)
    covariate = rng.normal(size=len(design.x)) + 1.5 * design.group
    first, stop = runs(block.sites, GAP)
    slope = np.repeat(rng.choice([-0.5, 0, 0.5], len(first), p=[0.1, 0.8, 0.1]), stop - first)
    moved = _shifted(block, np.outer(slope, covariate - covariate.mean()), rng)
    return moved, _design(design.group == 1, covariate=covariate)


def pairs(block: Block, rng: Random) -> Study:
    """A case and a control in each pair. A sample mixes two of the cohort's, its pair's and its own, in equal parts."""
    block = _some_samples(block, rng, 3 * MAX_PAIRS)
    n = block.values.shape[1] // 3
    subject, own = np.arange(2 * n) // 2, n + np.arange(2 * n)
    deviation = _deviations(block.m())
    shift = (deviation[:, subject] + deviation[:, own]) / np.sqrt(2) - deviation[:, own]
    return _shifted(_columns(block, own), shift, rng), _design(np.arange(2 * n) % 2 == 1, subject=subject)


def uneven_depth(block: Block, rng: Random) -> Study:
    """Reads drawn from the cohort's values: about 10 in the cases, 30 in the controls, and 3 in one of each."""
    block, design = groups(_some_samples(block, rng, 2 * MAX_PAIRS), rng)
    depth = np.where(design.group, 10, 30) * rng.lognormal(0, 0.2, len(design.x))
    depth[[0, -1]] = 3
    # Neighbouring CpGs share their reads.
    first, stop = runs(block.sites, 50)
    reads = np.repeat(rng.poisson(depth * rng.gamma(5, 1 / 5, (len(first), len(depth)))), stop - first, axis=0)
    coverage = np.where(np.isnan(block.values), 0, reads).astype(np.uint16)
    return Block(block.sites, _fractions(block.beta(), coverage, rng), "beta", block.clip, coverage), design


CELLS: dict[str, Callable[[Block, Random], Study]] = {
    "balanced": groups,
    "4 v 60": partial(groups, cases=4, controls=60),
    "3 v 3": partial(groups, cases=3, controls=3),
    "log-normal": log_normal,
    "extreme value": extreme_value,
    "confounder": confounder,
    "pairs": pairs,
    "uneven depth": uneven_depth,
}


def plant(block: Block, design: Design, rng: Random) -> tuple[Block, Array, Array]:
    """Shift stretches of 3 to 10 neighbouring CpGs, chosen by position alone. Also returns their first and stop rows.

    The shift is in proportion to each CpG's SD, and larger where the design holds less information.
    """
    first, stop = runs(block.sites, GAP)
    room = np.flatnonzero(stop - first >= 3)
    count = min(max(round(PLANTED_SHARE * len(room)), MIN_PLANTED), len(room))
    chosen = np.sort(rng.choice(room, count, replace=False))
    length = np.minimum(rng.integers(3, 11, count), (stop - first)[chosen])
    first = rng.integers(first[chosen], stop[chosen] - length + 1)
    rows = span_rows(first, first + length)[0]

    phenotype = design.phenotype[:, 0] - design.phenotype[:, 0].mean()
    m = block.m(rows)
    sd = np.sqrt((_deviations(m) ** 2).sum(axis=1) / np.maximum((~np.isnan(m)).sum(axis=1) - 1, 1))
    size = PLANTED_T * sd * np.repeat(rng.choice([-1, 1], count), length) / np.linalg.norm(phenotype)
    shift = np.zeros(block.values.shape)
    shift[rows] = np.outer(size, phenotype)
    return _shifted(block, shift, rng), first, first + length


def _design(phenotype: Array, covariate: Array | None = None, subject: Array | None = None) -> Design:
    columns = {"phenotype": phenotype * 1, "covariate": covariate, "subject": subject}
    sheet = {name: column for name, column in columns.items() if column is not None}
    return make_design(
        {"sample": [f"S{i}" for i in range(len(phenotype))], **sheet},
        phenotype="phenotype",
        covariates=[] if covariate is None else ["covariate"],
        subject=None if subject is None else "subject",
    )


def _some_samples(block: Block, rng: Random, count: int) -> Block:
    return _columns(block, rng.permutation(block.values.shape[1])[:count])


def _columns(block: Block, columns: Array) -> Block:
    coverage = None if block.coverage is None else block.coverage.take(columns, axis=1)
    return replace(block, values=block.values.take(columns, axis=1), coverage=coverage)


def _deviations(m: Array) -> Array:
    """From each CpG's mean; 0 where missing."""
    seen = ~np.isnan(m)
    mean = m.sum(axis=1, where=seen, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    return np.where(seen, m - mean, 0)


def _shifted(block: Block, shift: Array, rng: Random) -> Block:
    """With `shift` added on the M scale. Where counts change, the reads are drawn again."""
    rows = np.flatnonzero(shift.any(axis=1))
    moved = block.m(rows) + shift[rows]
    if block.scale == "beta":
        moved = to_beta(moved) if block.coverage is None else _fractions(to_beta(moved), block.coverage[rows], rng)
    values = block.values.copy()
    values[rows] = moved
    return replace(block, values=values)


def _fractions(beta: Array, coverage: Array, rng: Random) -> Array:
    methylated = rng.binomial(coverage, np.nan_to_num(beta))
    return (methylated / np.where(coverage, coverage, np.nan)).astype(np.float32)
