"""The p-values of comethdmr where nothing is to be found."""

import numpy as np
import pandas as pd

import epiloom
from epiloom import simulate


def p_values(block, sheet, method="calibrated", **roles):
    design = epiloom.make_design(sheet, phenotype="group", **roles)
    return epiloom.analyse("comethdmr", block, design, method=method).result.tables["regions.tsv"]["p"].to_numpy()


def permuted_p(block, cases, permutations, method="calibrated"):
    rng, samples = np.random.default_rng(1), np.arange(block.values.shape[1])
    sheets = ({"sample": samples, "group": (rng.permutation(samples) < cases).astype(int)} for _ in range(permutations))
    return np.concatenate([p_values(block, sheet, method) for sheet in sheets])


def related_p(n_samples, pairs, concordant, n_cpgs, method="calibrated", subject="subject"):
    """A simulated null in which each pair is a case and a control, or shares its group."""
    cohort = simulate.cohort(n_cpgs, n_samples, altered=0, pairs=pairs)
    group = (pd.factorize(cohort.sheet["subject"])[0] if concordant else np.arange(n_samples)) % 2
    block = epiloom.make_block(cohort.sites, cohort.beta)
    return p_values(block, cohort.sheet.assign(group=group), method, covariates="age,sex", subject=subject)
