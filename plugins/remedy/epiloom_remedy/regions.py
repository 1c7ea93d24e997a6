"""The table of regions: what both methods share."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from epiloom import Arrays, Block, Design, Run
from epiloom.stats.fdr import benjamini_hochberg
from epiloom.stats.leverage import cap_exposure
from epiloom.stats.means import region_means
from epiloom.stats.pvalues import cauchy_combination
from epiloom.stats.regression import coefficients
from epiloom_remedy import RemedyOptions, calibrated, published

CLASSES = ["DMR", "VMR", "DVMR"]
OWN_COLUMNS = [
    "class", "delta_beta", "p_mean", "q_mean", "variance_effect", "variance_se", "p_variance", "q_variance",
    "within_effect", "p_within", "between_effect", "p_between", "p_variance_beta",
]  # fmt: skip
CHUNK = 2**20  # values at a time: overlapping regions may hold many more than their block


def fit(block: Block, design: Design, options: RemedyOptions, run: Run) -> pd.DataFrame:
    chunks = [_fit_chunk(chunk, design, options, run) for chunk in _chunks(block, design)]
    rows = np.repeat(np.arange(len(block.regions)), len(design.contrasts))
    return pd.DataFrame(
        {
            "first": block.regions["first"].to_numpy()[rows],
            "stop": block.regions["stop"].to_numpy()[rows],
            "contrast": np.tile(design.contrasts, len(block.regions)),
            "p": np.nan,
            **{name: np.concatenate([chunk[name].ravel() for chunk in chunks]) for name in chunks[0]},
        }
    )


def gather(regions: pd.DataFrame, design: Design, options: RemedyOptions, fdr: float) -> pd.DataFrame:
    if options.method == "calibrated":
        regions = calibrated.mean_tests(regions, design)
    regions = regions.assign(p=cauchy_combination(regions["p_mean"].to_numpy(), regions["p_variance"].to_numpy()))
    contrast = pd.factorize(regions["contrast"])[0]
    for family in "", "_mean", "_variance":
        regions[f"q{family}"] = benjamini_hochberg(regions[f"p{family}"].to_numpy(), contrast)
    regions["significant"] = regions["q"] <= fdr
    regions["class"] = classify(regions, fdr)
    return regions.reindex(columns=[*(name for name in regions if name not in OWN_COLUMNS), *OWN_COLUMNS])


def classify(regions: pd.DataFrame, fdr: float) -> pd.Series:
    """A significant region is named after the tests that pass on their own or, if neither does, the stronger.

    A shift in beta changes the variance of M-values too. So a change in variance counts only if the betas show it as
    well, at the same FDR among the regions that are asked.
    """
    mean = regions["q_mean"] <= fdr
    variance = (regions["q_variance"] <= fdr) | (~mean & (regions["p_variance"] < regions["p_mean"]))
    if "p_variance_beta" in regions:
        p = regions["p_variance_beta"].fillna(1).where(variance & regions["significant"]).to_numpy()
        variance &= benjamini_hochberg(p, pd.factorize(regions["contrast"])[0]) <= fdr
    names = np.select([mean & variance, variance], ["DVMR", "VMR"], "DMR")
    return pd.Series(names, index=regions.index, dtype=str).where(regions["significant"])


def _chunks(block: Block, design: Design) -> Iterator[Block]:
    size = (block.regions["stop"] - block.regions["first"]).to_numpy() * block.values.shape[1]
    # Each chunk decomposes the design anew, so a large design gets large chunks.
    cuts = np.flatnonzero(np.diff(np.cumsum(size) // max(CHUNK, 4 * design.x.size))) + 1
    for rows in np.split(np.arange(len(size)), cuts):
        yield replace(block, regions=block.regions.iloc[rows])


def _fit_chunk(block: Block, design: Design, options: RemedyOptions, run: Run) -> Arrays:
    """Columns of the table, each as regions by contrasts."""
    rows, offsets = block.region_rows()
    tested = np.arange(1, 1 + len(design.contrasts))
    if options.method == "published":
        columns = published.fit(np.ascontiguousarray(block.m(rows)), offsets, design, options.variance_covariates)
    else:
        design = cap_exposure(design)
        columns = calibrated.fit(block, design, run)
    beta = np.ascontiguousarray(block.beta(rows))
    delta_beta = coefficients(region_means(beta, offsets), design.x, design.subject)[:, tested]
    return columns | {"delta_beta": np.where(columns["status"] == "ok", delta_beta, np.nan)}
