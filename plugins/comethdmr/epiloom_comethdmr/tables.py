"""The engine's tables for one block."""

import numpy as np
import pandas as pd

from epiloom import Block, Design
from epiloom.stats.pvalues import t_test
from epiloom.stats.regression import regress
from epiloom_comethdmr import CoMethOptions
from epiloom_comethdmr.model import fit


def region_table(block: Block, design: Design, options: CoMethOptions) -> pd.DataFrame:
    rows, offsets = block.region_rows()
    contrasts = len(design.contrasts)
    fitted = fit(block.m(rows), offsets, design.x, contrasts, options.model == "randCoef", design.subject)
    effect, se, df = fitted.effect.ravel(), fitted.se.ravel(), fitted.df.ravel()
    single = np.repeat(np.diff(offsets) < 2, contrasts)
    return block.tests(design.contrasts).assign(
        effect=effect,
        se=se,
        p=t_test(effect / se, np.inf if options.method == "published" else df),
        status=np.select([single, np.isnan(se)], ["only one CpG", "too few values or no variation"], "ok"),
        t=effect / se,
        df=df,
        slope_sd=fitted.slope_sd.ravel() if options.model == "randCoef" else np.nan,
        method=options.method,
    )


def cpg_table(block: Block, design: Design) -> pd.DataFrame:
    """Each CpG of the block's regions, regressed alone on the design."""
    rows, offsets = block.region_rows()
    regions = block.regions.iloc[np.repeat(np.arange(len(block.regions)), np.diff(offsets))]
    tested = np.arange(1, 1 + len(design.contrasts))
    own = np.arange(len(rows)), pd.Index(design.contrasts).get_indexer(regions["contrast"])
    on_m, on_beta = (regress(y, design.x, tested, design.subject) for y in (block.m(rows), block.beta(rows)))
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
            "delta_beta": on_beta.effect[own],
        }
    )
