"""Simulated stand-ins for other people's tables: a cell panel, a clock and gene sets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from epiloom.data import Array
from epiloom.intervals import breaks, locate, span_rows
from epiloom.simulate.arrays import Simulated

PANEL_PROBES, CLOCK_PROBES = 120, 40
TYPES = {"Myeloid": 0.55, "T": 0.25, "B": 0.12, "NK": 0.08}  # with their usual shares


def mixtures(panel: Array, usual: Array, n_samples: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Betas (probes by samples) of mixtures of the panel's types, and the true shares (samples by types).

    Each probe is off by its own amount in all samples, as in another laboratory, and one value in fifty is far off.
    """
    shares = rng.dirichlet(30 * np.asarray(usual), n_samples)
    noise = rng.normal(0, 0.02, (len(panel), n_samples))
    noise *= np.where(rng.random(noise.shape) < 0.02, 8, 1)
    return np.clip(panel @ shares.T + rng.normal(0, 0.02, (len(panel), 1)) + noise, 0.001, 0.999), shares


def with_traits(cohort: Simulated, seed: int = 1) -> Simulated:
    """The cohort with cell mixtures and ages written into some lone probes, and the tables that read them.

    Neither differs between the groups. The gene set "altered" holds the genes of the planted regions.
    """
    rng = np.random.default_rng(seed)
    sites, beta = cohort.sites, cohort.beta.copy()
    starts = breaks(sites, 500)
    lone = starts & np.append(starts[1:], True) & (sites["chrom"] != "chrX").to_numpy()
    lone[span_rows(*locate(sites, cohort.truth))[0]] = False
    marker, ageing = np.split(rng.choice(np.flatnonzero(lone), PANEL_PROBES + CLOCK_PROBES, False), [PANEL_PROBES])

    own = np.arange(PANEL_PROBES)[:, None] % len(TYPES) == np.arange(len(TYPES))
    panel = np.where(own ^ (rng.random((PANEL_PROBES, 1)) < 0.7), 0.85, 0.12) + rng.uniform(-0.08, 0.08, own.shape)
    beta[marker] = mixtures(panel, np.array(list(TYPES.values())), len(cohort.sheet), rng)[0]

    per_year = rng.uniform(0.002, 0.005, CLOCK_PROBES) * rng.choice([-1, 1], CLOCK_PROBES)
    years = cohort.sheet["age"].to_numpy() + rng.normal(0, 2.5, len(cohort.sheet))
    beta[ageing] = 0.5 + np.outer(per_year, years - 45) + rng.normal(0, 0.03, (CLOCK_PROBES, len(years)))
    weight = per_year / (per_year**2).sum()

    probes = sites["probe"].to_numpy()
    clock = {"probe": ["intercept", *probes[ageing]], "weight": [45 - weight.sum() / 2, *weight]}
    tables = {
        "panel": pd.DataFrame({"probe": probes[marker], **dict(zip(TYPES, panel.T.round(5), strict=True))}),
        "clocks": pd.DataFrame({"clock": "simulated", **clock}),
        "sets": _gene_sets(cohort, rng),
    }
    return replace(cohort, beta=beta, tables=cohort.tables | tables)


def _gene_sets(cohort: Simulated, rng: np.random.Generator) -> pd.DataFrame:
    gene = cohort.sites["gene"]
    genes = gene.dropna().to_numpy(str)
    sets = {f"random {i + 1}": np.unique(rng.choice(genes, rng.integers(10, 80))) for i in range(40)}
    planted = cohort.truth[cohort.truth["kind"].isin(["mean", "variance", "both"])]
    sets["altered"] = gene.iloc[locate(cohort.sites, planted)[0]].dropna().unique()[::2]
    return pd.DataFrame([(name, each) for name, own in sets.items() for each in own], columns=["set", "gene"])
