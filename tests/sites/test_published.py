"""`published` against limma's own answers on real blood."""

import numpy as np
import pandas as pd
import pytest

import epiloom

CELLS = ["CD4T", "CD8T", "Mono", "Bcell", "NK", "Eos"]
FITS = {
    "small": ("case", {"covariates": "age,male"}),
    "small_beta": ("case", {"covariates": "age,male"}),
    "missing": ("case", {"covariates": "age,male"}),
    "interaction": ("case:male", {"covariates": "age", "interaction": "male"}),
    "interaction_age": ("case:age", {"covariates": "male", "interaction": "age"}),
    "no_cells": ("case", {"covariates": "age,male"}),
    "cells": ("case", {"covariates": ["age", "male", *CELLS]}),
    "variable": ("case", {"covariates": "age,male"}),
}


@pytest.mark.parametrize("fit", FITS)
def test_every_cpg_gets_limmas_numbers(table, fit):
    term, roles = FITS[fit]
    cohort = table("cohort/limma_fits").set_index("fit").loc[fit, "cohort"]
    samples = table("cohort/limma_samples").query("fit == @fit")["sample"]
    sheet = table(f"arrays/{cohort}_samples").set_index("sample").loc[samples].reset_index()
    sheet = sheet.assign(case=(sheet["group"] == "RA") * 1, male=(sheet["sex"] == "M") * 1)
    beta = table(f"arrays/{cohort}_beta", index_col=0)[samples]
    values = beta.to_numpy(copy=True) if fit == "small_beta" else np.log2(beta / (1 - beta)).to_numpy(copy=True)
    if fit == "missing":
        i, j = np.indices(values.shape)
        values[(i % 3 == 0) & ((i + j) % (5 + i % 7) == 0)] = np.nan
    sites = pd.DataFrame({"probe": beta.index, "chrom": "chr1", "pos": 5000 * np.arange(1, len(beta) + 1)})
    design = epiloom.make_design(sheet, phenotype="case", **roles)

    result = epiloom.analyse("sites", epiloom.make_block(sites, values, "m"), design, method="published").result

    theirs = table("cohort/limma_answers").query(f"fit == {fit!r} and term == {term!r}").set_index("probe")
    ours = result.tables["sites.tsv.gz"].set_index("probe").loc[theirs.index]
    assert len(ours) == len(beta)
    for column, name in {"effect": "effect", "t": "t", "p": "p", "q": "fdr"}.items():
        np.testing.assert_allclose(ours[column], theirs[name], rtol=1e-6)
    np.testing.assert_allclose(ours["se"], theirs["stdev_unscaled"] * np.sqrt(theirs["s2_post"]), rtol=1e-6)
    np.testing.assert_allclose(ours["df"], theirs["df_residual"] + theirs["df_prior"], rtol=1e-6)
