"""The engine's tables for one block."""

from dataclasses import replace

import numpy as np
import pandas as pd

from epiloom import Array, Block, Design
from epiloom.stats.leverage import cap_exposure
from epiloom.stats.pvalues import skewed_t_test, t_test
from epiloom.stats.regions import regress_regions
from epiloom.stats.regression import Regression, coefficients
from epiloom.stats.thinning import depth_matched, has_counts
from epiloom_comethdmr import CoMethOptions
from epiloom_comethdmr.model import BINS, MAX_CPGS, Fit, fit


def region_table(block: Block, design: Design, options: CoMethOptions, seed: int) -> pd.DataFrame:
    rows, offsets = block.region_rows()
    contrasts, sizes = len(design.contrasts), np.diff(offsets)
    m = depth_matched(block.take(rows), design, seed).m() if has_counts(block) else block.m(rows)
    design = _tested_design(design, options)
    fitted = fit(m, offsets, design.x, contrasts, options.model == "randCoef", design.subject)
    if options.method == "published":
        p = t_test(fitted.effect / fitted.se, np.inf)
    else:
        means = regress_regions(block, design)
        with np.errstate(divide="ignore", invalid="ignore"):
            fitted = _weighed(fitted, means, sizes) if has_counts(block) else fitted
            p = np.maximum(t_test(fitted.effect / fitted.se, fitted.df), _robust_p(means, fitted.effect))
    failed = np.isnan(p).ravel()
    effect, se, df, slope_sd = (np.where(failed, np.nan, each.ravel()) for each in fitted[:4])
    return block.tests(design.contrasts).assign(
        effect=effect,
        se=se,
        p=p.ravel(),
        status=np.select(
            [np.repeat(sizes < 2, contrasts), failed], ["only one CpG", "too few values or no variation"], "ok"
        ),
        t=effect / se,
        df=df,
        slope_sd=slope_sd if options.model == "randCoef" else np.nan,
        method=options.method,
    )


def _tested_design(design: Design, options: CoMethOptions) -> Design:
    return cap_exposure(design) if options.method == "calibrated" else design


def _robust_p(means: Regression, effect: Array) -> Array:
    """The model gives every sample one variance, so an outlier in a small group passes for an effect. This does not."""
    p = skewed_t_test(means.effect / means.robust_se, means.robust_df, means.skew)
    return np.where(means.effect * effect < 0, 1, p)


def _weighed(fitted: Fit, means: Regression, sizes: Array) -> Fit:
    """For counts: the effect of the fit that weighs by depth, with the CpGs' disagreement added to its variance."""
    cpgs = np.where(sizes > MAX_CPGS, BINS, sizes)[:, None]
    samples, slopes = means.se**2, fitted.slope_sd**2 / cpgs
    df = (samples + slopes) ** 2 / (samples**2 / means.df + slopes**2 / (cpgs - 1))
    return fitted._replace(effect=means.effect, se=np.sqrt(samples + slopes), df=df)


def cpg_table(block: Block, design: Design, options: CoMethOptions) -> pd.DataFrame:
    """Each CpG of the block's regions, regressed alone on the design."""
    rows, offsets = block.region_rows()
    regions = block.regions.iloc[np.repeat(np.arange(len(block.regions)), np.diff(offsets))]
    own = np.arange(len(rows)), pd.Index(design.contrasts).get_indexer(regions["contrast"])
    design = _tested_design(design, options)
    on_m = regress_regions(replace(block, regions=pd.DataFrame({"first": rows, "stop": rows + 1})), design)
    on_beta = coefficients(block.beta(rows), design.x, design.subject)[:, 1:]
    sites = block.sites.iloc[rows].reindex(columns=["chrom", "pos", "probe"])
    return pd.DataFrame(
        {
            "region": regions["region"].array,
            "contrast": regions["contrast"].array,
            "probe": sites["probe"].array,
            "chrom": sites["chrom"].astype(str).array,
            "start": sites["pos"].to_numpy() - 1,
            "end": sites["pos"].to_numpy(),
            "effect": on_m.effect[own],
            "se": on_m.robust_se[own],
            "p": t_test(on_m.effect[own] / on_m.robust_se[own], on_m.robust_df[own]),
            "delta_beta": on_beta[own],
        }
    )
