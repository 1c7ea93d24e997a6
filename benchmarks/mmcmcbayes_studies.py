"""Cohorts, null designs and spike-ins for the mmcmcbayes benchmarks and tests."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import epiloom
from epiloom import Array, Block, Design
from epiloom.intervals import locate, runs

Table = Callable[..., pd.DataFrame]
Study = tuple[Block, Design]


def esophagus(table: Table) -> Block:
    return _real(table("arrays/esophagus_chr10_beta"), table("arrays/hm450_positions"))


def cortex(table: Table) -> Block:
    return _real(table("regions/real_betas_chr22"), table("regions/real_positions_hg19"))


def _real(betas: pd.DataFrame, positions: pd.DataFrame) -> Block:
    sites = betas[["probe"]].merge(positions, how="left")
    block = epiloom.make_block(sites, betas.drop(columns="probe").to_numpy())
    return with_m(block, block.m())


def with_m(block: Block, m: Array) -> Block:
    return replace(block, values=m, scale="m")


def dense(rng: np.random.Generator, n_cpgs: int, n_samples: int) -> Block:
    """One run of CpGs 50 bases apart. Samples' deviations are correlated along it, as in real data."""
    m = rng.normal(size=(n_cpgs, n_samples))
    for row in range(1, n_cpgs):
        m[row] = 0.7 * m[row - 1] + np.sqrt(1 - 0.7**2) * m[row]
    m = 0.5 * m + rng.normal(0, 1.5, (n_cpgs, 1))
    return epiloom.make_block(pd.DataFrame({"chrom": "chr1", "pos": 50 * np.arange(1, n_cpgs + 1)}), m, "m")


def design(case: Array, covariates: dict[str, Array] | None = None, **roles: Array) -> Design:
    """`roles` are `subject` and `batch`, each given as its column."""
    sheet = {"sample": [f"s{i}" for i in range(len(case))], "group": np.where(case, "case", "control")}
    columns = sheet | (covariates or {}) | roles
    named = {role: role for role in roles}
    return epiloom.make_design(
        columns, phenotype="group", baseline="control", covariates=list(covariates or {}), **named
    )


def regions(block: Block | list[Block], design: Design, **options: Any) -> pd.DataFrame:
    return epiloom.analyse("mmcmcbayes", block, design, **{"top": 0} | options).result.tables["regions.tsv"]


def calls(block: Block, design: Design, **options: Any) -> pd.DataFrame:
    return regions(block, design, **options).query("significant")


def permuted(block: Block, rng: np.random.Generator, cases: int, controls: int) -> Study:
    samples = rng.permutation(block.values.shape[1])[: cases + controls]
    return replace(block, values=block.values[:, samples]), design(np.arange(len(samples)) < cases)


def confounded(block: Block, rng: np.random.Generator, cases: int, controls: int) -> Study:
    """Age is 1.5 standard deviations higher in the cases, and moves a fifth of the runs by 1 M for each."""
    block, plain = permuted(block, rng, cases, controls)
    age = rng.normal(size=cases + controls) + 1.5 * plain.group
    m = block.m() + np.outer(_some_runs(block, rng), age - age.mean())
    return with_m(block, m), design(plain.group == 1, {"age": age})


def batched(block: Block, rng: np.random.Generator, cases: int, controls: int) -> Study:
    """A plate with 75% of the cases and 25% of the controls shifts a fifth of the runs, and is noisier."""
    block, plain = permuted(block, rng, cases, controls)
    plate = np.concatenate([np.arange(cases) < 0.75 * cases, np.arange(controls) < 0.25 * controls])
    m = block.m() + plate * (_some_runs(block, rng)[:, None] + rng.normal(0, 0.5, block.values.shape))
    return with_m(block, m), design(plain.group == 1, batch=plate)


def _some_runs(block: Block, rng: np.random.Generator) -> Array:
    first, stop = runs(block.sites, 1000)
    return np.repeat(rng.choice([-1, 0, 1], len(first), p=[0.1, 0.8, 0.1]), stop - first)


def related(block: Block, rng: np.random.Generator, subjects: Iterable[str], shared: float = 0.7) -> Study:
    """Subjects written as their samples' groups: "01" is a pair, "111" a case seen three times.

    A sample mixes two columns of the cohort, its subject's and its own, the first giving `shared` of the variance.
    """
    subjects = list(subjects)
    subject = np.repeat(np.arange(len(subjects)), [len(each) for each in subjects])
    m = block.m()[:, rng.permutation(block.values.shape[1])]
    level = m.mean(axis=1, keepdims=True)
    own = len(subjects) + np.arange(len(subject))
    m = level + np.sqrt(shared) * (m - level)[:, subject] + np.sqrt(1 - shared) * (m - level)[:, own]
    return with_m(block, m), design(np.array(list("".join(subjects))) == "1", subject=subject)


def sequenced(block: Block, rng: np.random.Generator, depth: Array) -> Block:
    """Read counts at each sample's mean depth. Depth rises and falls along the genome; under 3 reads is missing."""
    stretches = rng.gamma(3, 1 / 3, (len(block.sites) // 10 + 1, len(depth)))
    reads = rng.poisson(depth * np.repeat(stretches, 10, axis=0)[: len(block.sites)])
    beta = rng.binomial(reads, block.beta()) / np.where(reads < 3, np.nan, reads)
    return Block(block.sites, beta.astype(np.float32), coverage=reads.astype(np.uint16))


def spiked(
    block: Block,
    case: Array,
    rng: np.random.Generator,
    lengths: Iterable[int] = (10, 20, 50),
    unit: float = 1 / np.log(2),
) -> tuple[Block, Array]:
    """The paper's section 4.1: noise of SD 0.5, and ten regions shifted by 1 or 2, all in natural-log M.

    Regions lie within runs that have no gap over 1 kb, at least 5 CpGs apart. Returns their first and stop rows.
    """
    m = block.m() + rng.normal(0, 0.5 * unit, block.values.shape)
    first, stop = runs(block.sites, 1000)
    room = np.repeat(stop, stop - first) - np.arange(len(m))  # the longest region that could start at each CpG
    planted = []
    while len(planted) < 10 and (fitting := [length for length in lengths if length <= room.max()]):
        length = rng.choice(fitting)
        start = rng.choice(np.flatnonzero(room >= length))
        m[start : start + length, case] += rng.choice([1, 2]) * unit
        room[: start + length + 5] = np.minimum(room, start - 5 - np.arange(len(m)))[: start + length + 5]
        planted.append((start, start + length))
    return with_m(block, m), np.array(planted)


def recovery(trials: Iterable[tuple[Block, Design, Array]], **options: Any) -> dict[str, float]:
    """A planted region is found, and a call true, if they overlap. Boundaries are those of the closest call."""
    found, false, errors = [], [], []
    for block, plan, planted in trials:
        called = np.column_stack(locate(block.sites, calls(block, plan, **options)))
        overlap = (called[:, None, 0] < planted[:, 1]) & (called[:, None, 1] > planted[:, 0])
        error = np.where(overlap, np.abs(called[:, None] - planted).mean(axis=2), np.inf).min(axis=0, initial=np.inf)
        found += overlap.any(axis=0).tolist()
        false += (~overlap.any(axis=1)).tolist()
        errors += error[np.isfinite(error)].tolist()
    return {"sensitivity": np.mean(found), "fdr": np.mean(false), "boundary": np.mean(errors)}
