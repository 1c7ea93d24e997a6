"""Studies with known truth for the cell, surrogate and gene-set engines."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

import epiloom
from epiloom import simulate
from epiloom.intervals import runs


def probe_block(betas):
    """A block from a table of probes by samples, whose positions do not matter."""
    sites = pd.DataFrame({"probe": betas.index, "chrom": "chr1", "pos": 5000 * np.arange(1, len(betas) + 1)})
    return epiloom.make_block(sites, betas.to_numpy(float), clip=1e-9)


def plain_design(samples, **columns):
    return epiloom.make_design({"sample": list(samples), **columns})


def adjusted(design, table):
    """The design with a covariate engine's columns."""
    columns = table.drop(columns="sample")
    roles = design.roles.model_dump() | {"covariates": [*design.roles.covariates, *columns]}
    return epiloom.make_design(pd.DataFrame(design.sheet.columns).join(columns), **roles)


def with_surrogates(block, design, **options):
    return adjusted(design, epiloom.analyse("surrogates", block, design, **options).result.tables["samples.tsv"])


def hidden_batch(n_samples, seed, correlation=0.7, size=0.5, noise=1, n_cpgs=5000):
    """A block, its design, the batch, and which CpGs truly differ.

    The batch has this correlation with the groups, and moves 30% of the CpGs by about `size` in M for each SD. The
    cases' own noise is `noise` times the controls'. One CpG in twenty has a true effect.
    """
    rng = np.random.default_rng([seed, 1])
    cohort = simulate.cohort(n_cpgs, n_samples, seed, altered=0, missing=0)
    design = epiloom.make_design(cohort.sheet, phenotype="group", baseline="control", covariates=["age", "sex"])
    block = epiloom.make_block(cohort.sites, cohort.beta, clip=1e-6)
    block = block.take(np.flatnonzero(block.sites["chrom"] != "chrX"))
    m, group = block.m(), 2 * design.group - 1
    level = m.mean(axis=1, keepdims=True)
    m = level + (m - level) * np.where(group > 0, noise, 1)
    batch = correlation * group + np.sqrt(1 - correlation**2) * rng.normal(size=n_samples)
    m += np.outer(size * rng.normal(size=len(m)) * (rng.random(len(m)) < 0.3), batch)
    true = rng.random(len(m)) < 0.05
    m += np.outer(true * rng.choice([-1, 1], len(m)) * 1.2 * (12 / n_samples) ** 0.8, group)
    return replace(block, values=m, scale="m"), design, batch, true


def calls(block, design):
    """Which CpGs differ at FDR 0.05, by least squares and SciPy's Benjamini-Hochberg."""
    x = design.x
    fit, squares = np.linalg.lstsq(x, block.m().T)[:2]
    df = len(x) - x.shape[1]
    t = fit[1] / np.sqrt(squares / df * np.linalg.inv(x.T @ x)[1, 1])
    return stats.false_discovery_control(2 * stats.t.sf(np.abs(t), df)) <= 0.05


def probe_tests(positions):
    """A table of tests, as the per-CpG engine writes it, from `chrom pos gene` in genome order."""
    return positions.assign(contrast="case vs control", p=0.5, distance=0, significant=False)


def region_tests(positions):
    """The same for runs of at least three close probes."""
    first, stop = runs(positions.astype({"chrom": "category"}), 200)
    return probe_tests(positions.iloc[first].assign(n_cpgs=stop - first)[stop - first >= 3])


def gene_sets(tests, rng, count):
    """Sets of 10 to 200 genes: drawn evenly, or in proportion to the square of their number of probes."""
    probes = tests["gene"].dropna().str.split(";").explode().value_counts().sort_index()
    chances = {"ordinary": None, "probe-rich": (probes**2 / (probes**2).sum()).to_numpy()}
    return pd.concat(
        pd.DataFrame({"set": f"{kind} {i}", "gene": rng.choice(probes.index, rng.integers(10, 201), False, chance)})
        for kind, chance in chances.items()
        for i in range(count)
    )


def null_rates(tests, sets, hits, rng, draws, chance=None):
    """By kind of set, the share with p below 0.05 when `hits` tests are significant at random."""
    found, tests = [], tests.astype({"gene": "category", "contrast": "category"})
    for _ in range(draws):
        drawn = rng.choice(len(tests), hits, False, None if chance is None else chance / chance.sum())
        results = {"any": {"regions.tsv": tests.assign(significant=np.isin(np.arange(len(tests)), drawn))}}
        analysis = epiloom.analyse("enrichment", results, plain_design("ab"), files={"sets": sets})
        found.append(analysis.result.tables["sets.tsv"])
    found = pd.concat(found)
    return (found["p"] < 0.05).groupby(found["set"].str.split().str[0]).mean()
