"""Cohorts, null designs and spike-ins for the mmcmcbayes benchmarks and tests."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import epiloom
from epiloom import Array, Block, Design
from epiloom.intervals import locate, runs
from epiloom_mmcmcbayes import Options, published

Table = Callable[..., pd.DataFrame]
Study = tuple[Block, Design]
Trial = tuple[Block, Design, Array]  # with the first and stop rows of the planted regions


def esophagus(table: Table) -> Block:
    return _real(table("arrays/esophagus_chr10_beta"), table("arrays/hm450_positions"))


def cortex(table: Table) -> Block:
    return _real(table("regions/real_betas_chr22"), table("regions/real_positions_hg19"))


def _real(betas: pd.DataFrame, positions: pd.DataFrame) -> Block:
    sites = betas[["probe"]].merge(positions, how="left")
    block = epiloom.make_block(sites, betas.drop(columns="probe").to_numpy())
    return with_m(block, block.m())


def saliva(real: Block, n_samples: int = 100, seed: int = 1) -> Block:
    """A mixed tissue of three cell types, simulated to be hard on a test of spread.

    In each run of CpGs, a sample's main cell type is a blend of two real people. The other two types differ from it in
    70% of the runs. Each is rare in most samples and makes up 50 to 85% of five. Noise with an SD of 1 in M weakens the
    correlation among the rest, so that those few stand far out in a region's mean.
    """
    rng, (first, stop) = np.random.default_rng(seed), runs(real.sites, 1000)
    level = np.nanmean(real.m(), axis=1, keepdims=True)
    people = np.repeat(rng.integers(real.values.shape[1], size=(2, len(first), n_samples)), stop - first, axis=1)
    m = level + sum(np.take_along_axis(real.m() - level, each, axis=1) for each in people) / np.sqrt(2)
    shares = rng.dirichlet([8, 0.05, 0.05], n_samples).T[1:]
    shares[:, :10] = np.repeat(np.eye(2), 5, axis=1) * rng.uniform(0.5, 0.85, 10)
    beta = (1 - shares.sum(axis=0)) * epiloom.to_beta(m)
    for share in shares:
        shift = np.repeat(rng.gamma(3, 1.2, len(first)) * (rng.random(len(first)) < 0.7), stop - first)
        beta += share * epiloom.to_beta(m - np.sign(level) * shift[:, None])
    return with_m(real, epiloom.to_m(beta, 0.001) + rng.normal(0, 1, m.shape))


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


def uneven_depth(rng: np.random.Generator, each: int) -> Study:
    plan = design(np.arange(2 * each) < each)
    return sequenced(dense(rng, 2000, 2 * each), rng, np.where(plan.group, 6, 30)), plan


def tied_to_tumour(esophagus: Block, rng: np.random.Generator) -> Study:
    """A real covariate, the cohort's first principal component, is higher in the cases."""
    m = esophagus.m()[~np.isnan(esophagus.values).any(axis=1)]
    component = np.linalg.svd(m - m.mean(axis=1, keepdims=True), full_matrices=False)[2][0]
    case = rng.random(len(component)) < np.where(component > np.median(component), 0.75, 0.25)
    return esophagus, design(case, {"component": component})


def spiked(block: Block, plan: Design, rng: np.random.Generator, bimodal: bool = False) -> Trial:
    """The paper's section 4.1: noise of SD 0.5, and ten regions of 10, 20 or 50 CpGs shifted by 1 or 2.

    Those are natural-log M-values. Regions lie within runs that have no gap over 1 kb, at least 5 CpGs apart.
    With `bimodal`, every other case is shifted down instead.
    """
    m = block.m() + rng.normal(0, 0.5 / np.log(2), block.values.shape)
    shift = plan.group * (-1.0 if bimodal else 1.0) ** np.cumsum(plan.group) / np.log(2)
    first, stop = runs(block.sites, 1000)
    room = np.repeat(stop, stop - first) - np.arange(len(m))  # the longest region that could start at each CpG
    planted = []
    while len(planted) < 10 and (fitting := [length for length in (10, 20, 50) if length <= room.max()]):
        length = rng.choice(fitting)
        start = rng.choice(np.flatnonzero(room >= length))
        m[start : start + length] += rng.choice([1, 2]) * shift
        room[: start + length + 5] = np.minimum(room, start - 5 - np.arange(len(m)))[: start + length + 5]
        planted.append((start, start + length))
    return with_m(block, m), plan, np.array(planted)


def recovery(trials: Iterable[Trial], **options: Any) -> dict[str, float]:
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


def _spiked_reads(rng: np.random.Generator) -> Trial:
    block, plan, planted = spiked(*permuted(dense(rng, 3000, 38), rng, 19, 19), rng)
    return sequenced(block, rng, np.full(38, 15)), plan, planted


# Each takes the esophagus and cortex cohorts and a generator.
NULLS: dict[str, Callable[[Block, Block, np.random.Generator], Study]] = {
    "Esophagus, 32 v 32": lambda e, c, rng: permuted(e, rng, 32, 32),
    "Esophagus, 6 v 58": lambda e, c, rng: permuted(e, rng, 6, 58),
    "Cortex, 10 v 10": lambda e, c, rng: permuted(c, rng, 10, 10),
    "Cortex, 2 v 18": lambda e, c, rng: permuted(c, rng, 2, 18),
    "Esophagus, 32 v 32, simulated confounder": lambda e, c, rng: confounded(e, rng, 32, 32),
    "Esophagus, 6 v 58, simulated confounder": lambda e, c, rng: confounded(e, rng, 6, 58),
    "Cortex, 10 v 10, simulated confounder": lambda e, c, rng: confounded(c, rng, 10, 10),
    "Cortex, 2 v 18, simulated confounder": lambda e, c, rng: confounded(c, rng, 2, 18),
    "Esophagus, groups tied to its first component": lambda e, c, rng: tied_to_tumour(e, rng),
    "Cortex, 10 v 10, simulated noisy batch": lambda e, c, rng: batched(c, rng, 10, 10),
    "12 pairs simulated from esophagus": lambda e, c, rng: related(e, rng, ["01"] * 12),
    "9 twin pairs and 12 singletons, likewise": lambda e, c, rng: related(e, rng, ["11", "00", "01"] * 3 + [*"01"] * 6),
    "6 cases seen 4 times v 12 controls, likewise": lambda e, c, rng: related(e, rng, ["1111"] * 6 + ["0"] * 12),
    "Saliva simulated from cortex, 50 v 50": lambda e, c, rng: permuted(saliva(c), rng, 50, 50),
    "Simulated reads, 40 at 6x v 40 at 30x": lambda e, c, rng: uneven_depth(rng, 40),
}
ALTERNATIVES: dict[str, Callable[[np.random.Generator], Trial]] = {
    "6 v 6": lambda rng: spiked(*permuted(dense(rng, 3000, 12), rng, 6, 6), rng),
    "10 v 10": lambda rng: spiked(*permuted(dense(rng, 3000, 20), rng, 10, 10), rng),
    "19 v 19, confounder": lambda rng: spiked(*confounded(dense(rng, 3000, 38), rng, 19, 19), rng),
    "12 pairs": lambda rng: spiked(*related(dense(rng, 3000, 36), rng, ["01"] * 12), rng),
    "19 v 19, cases bimodal": lambda rng: spiked(*permuted(dense(rng, 3000, 38), rng, 19, 19), rng, bimodal=True),
    "19 v 19, reads at 15x": _spiked_reads,
}


def published_errors(table: Table) -> Array:
    """The published sampler's seven results on each stable segment, in standard deviations from their means."""
    segments = table("bayes/reference_segments").drop_duplicates("segment")
    segments = segments.merge(table("bayes/reference_segments_spread")).query("stable == 1")
    cancer, normal = (table(f"bayes/{group}_demo").iloc[:, 2:] for group in ("cancer", "normal"))
    names = [f"{name}_{group}" for group in ("cancer", "normal") for name in ("alpha", "mu", "sigma2")]
    errors = []
    for _, row in segments.iterrows():
        rows = slice(row["first_row"] - 1, row["last_row"])
        groups = [cancer.iloc[rows, : row["n_cancer"]], normal.iloc[rows, : row["n_normal"]]]
        priors = [(), ()] if row["prior"] == "from_data" else [(-0.3, -0.35, 0.6), (0.1, -0.4, 0.25)]
        y = [np.sort(group.mean().dropna()) for group in groups]
        value, means = published.decide(y, priors, Options(), np.random.default_rng(row["seed"]))
        found = zip([*names, "decision_value"], [*means[0], *means[1], value], strict=True)
        errors.append([(each - row[f"{name}_mean"]) / row[f"{name}_sd"] for name, each in found])
    return np.array(errors)


def example_value(m: Array) -> float:
    """The paper's section 4.2 on its first 1,000 rows, which stand in for all 5,000 at the first stage."""
    y = np.nanmean(m, axis=0)
    options, rng = Options(method="published", nburn=1000, niter=2000), np.random.default_rng(2021)
    _, means = published.decide([y[:181], y[181:]], [(0.0, 2.0, 0.1), (0.0, 1.0, 0.1)], options, rng)
    return published.decide([y[:181], y[181:]], means, options, rng)[0]
