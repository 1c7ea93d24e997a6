"""Inputs for the remedy engine's benchmarks and tests."""

from typing import Any

import numpy as np
import pandas as pd

import epiloom
from epiloom import Array, Block


def block_of(values: Array, sizes: Array | int, scale: Any = "m", clip: float = 0.01) -> Block:
    """CpGs by samples, cut into consecutive regions of these sizes."""
    stop = np.cumsum(np.full(len(values) // sizes, sizes) if isinstance(sizes, int) else sizes)
    sites = pd.DataFrame({"chrom": pd.Categorical(["chr1"] * len(values)), "pos": 10 * np.arange(1, len(values) + 1)})
    return Block(
        sites, values, scale, clip, regions=pd.DataFrame({"first": stop - np.diff(stop, prepend=0), "stop": stop})
    )


def design_of(phenotype: Any, baseline: str | None = None, **columns: Any) -> epiloom.Design:
    """Columns named `subject` and `batch` play those parts; any other is a covariate."""
    phenotype = np.asarray(phenotype)
    sheet = {"sample": np.arange(len(phenotype)), "group": phenotype * 1 if phenotype.dtype == bool else phenotype}
    roles = {name: name for name in ("subject", "batch") if name in columns}
    covariates = [name for name in columns if name not in roles]
    return epiloom.make_design(sheet | columns, phenotype="group", baseline=baseline, covariates=covariates, **roles)


def remedy(block: Block, design: epiloom.Design, **options: Any) -> pd.DataFrame:
    return epiloom.analyse("remedy", block, design, **options).result.tables["regions.tsv"]


def beside_r(table: Any) -> pd.DataFrame:
    """Every answer of the R package in the reference data, with the published method's columns beside it."""
    real = table("regions/real_pheno").rename(columns={"Sample": "sample"}).set_index("sample")
    synthetic = table("regions/syn_pheno").rename(columns={"Sample": "sample"}).set_index("sample")
    inputs = [
        (table("regions/real_remedy"), "real_betas_chr22", real),
        *((rows, f"real_betas_{name}", real) for name, rows in table("regions/realex_remedy").groupby("example")),
        (table("regions/syn_remedy"), "syn_betas", synthetic),
        (table("regions/synmiss_remedy"), "synmiss_betas", synthetic),
    ]
    compared = []
    for answers, name, sheet in inputs:
        beta = table(f"regions/{name}", index_col=0)
        answers = answers[(answers["variant"] != "tight") & (answers["status"] != "error")]
        for (phenotype, covariates, random), rows in answers.groupby(["phenotype", "covariates", "random"]):
            probes = rows["probes"].str.split("[,;]")
            design = epiloom.make_design(
                sheet.loc[beta.columns].reset_index(names="sample"),
                phenotype=phenotype,
                covariates=[] if covariates == "none" else covariates.split("+"),
                batch=random.split("+")[1:],
            )
            block = block_of(beta.loc[probes.explode()].to_numpy(), probes.str.len().to_numpy(), "beta", clip=0.001)
            ours = remedy(block, design, method="published").drop(columns=["region", "n_cpgs"])
            compared.append(rows.reset_index(drop=True).join(ours, lsuffix="_r").assign(input=name))
    both = pd.concat(compared, ignore_index=True)
    return both.assign(
        mean_z_error=(both["effect"] / both["se"] - both["est_mu"] / both["SE_mu"]).abs(),
        variance_z_error=(both["variance_effect"] / both["variance_se"] - both["est_disp"] / both["SE_disp"]).abs(),
    )
