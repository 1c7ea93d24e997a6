"""Invented syndromes, each with a signature of scattered probes, and patients who show them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from epiloom.simulate.arrays import Simulated
from epiloom.simulate.genome import IMPRINTED


def with_syndromes(
    cohort: Simulated, patients: int = 2, syndromes: int = 6, probes: int = 60, seed: int = 1
) -> Simulated:
    """The cohort with a syndrome planted in each of its last `patients` cases.

    `tables` gains "signatures", as a laboratory would bring them, and "syndromes", which says who has which.
    Neighbouring signatures share a fifth of their probes, as those of related disorders do.
    """
    rng, sites, beta = np.random.default_rng([seed, probes]), cohort.sites, cohort.beta.copy()
    case = (cohort.sheet["group"] == "case").to_numpy()
    level = np.nanmean(beta[:, ~case], axis=1).astype(float)
    free = (sites["chrom"] != "chrX") & ~sites["gene"].isin(IMPRINTED) & (level > 0.1) & (level < 0.9)
    pool = rng.permutation(np.flatnonzero(free))
    effect = np.where(level < 0.5, 1, -1) * rng.uniform(0.08, 0.25, len(level))
    rows = np.concatenate([pool[number * (probes - probes // 5) :][:probes] for number in range(syndromes)])
    names = np.array([f"Syndrome {number + 1}" for number in range(syndromes)])
    signatures = sites.iloc[rows][["probe", "chrom", "pos"]].reset_index(drop=True)
    signatures.insert(0, "signature", names.repeat(probes))
    signatures = signatures.assign(case_mean=(level + effect)[rows].round(4), control_mean=level[rows].round(4))

    columns = np.flatnonzero(case)[::-1][:patients]
    numbers = np.arange(len(columns)) % syndromes
    for column, own in zip(columns, rows.reshape(syndromes, probes)[numbers], strict=True):
        beta[own, column] = (beta[own, column] + effect[own] * rng.normal(1, 0.2, probes)).clip(0.01, 0.99)
    planted = pd.DataFrame({"sample": cohort.sheet["sample"].to_numpy()[columns], "signature": names[numbers]})
    return replace(cohort, beta=beta, tables=cohort.tables | {"signatures": signatures, "syndromes": planted})
