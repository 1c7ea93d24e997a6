"""--interaction: the design, and every region test that honours it, against statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import epiloom
from epiloom import InputError

N, REGIONS, CPGS = 72, 12, 4
RNG = np.random.default_rng(1)
SHEET = pd.DataFrame(
    {
        "sample": [f"S{i}" for i in range(N)],
        "arm": np.resize(["placebo", "high", "low"], N),
        "smoker": np.arange(N) // 3 % 2,
        "site": np.repeat(["east", "north", "west"], N // 3),
        "dose": RNG.uniform(0, 5, N),
        "age": RNG.uniform(20, 70, N),
        "bmi": RNG.normal(25, 3, N),
    }
)
# Each region has main effects of its own, and the first also an interaction of smoking with age.
MEANS = RNG.normal(size=(REGIONS, N)) * 0.3 + RNG.normal(size=(REGIONS, 2)) @ [SHEET["smoker"], SHEET["age"] / 30]
MEANS[0] += 0.04 * SHEET["smoker"] * (SHEET["age"] - 45)
M = np.repeat(MEANS, CPGS, axis=0) + RNG.normal(size=(REGIONS * CPGS, N)) * 0.1
ARM = "C(arm, Treatment('placebo'))"


def block():
    rows = np.arange(REGIONS * CPGS)
    sites = pd.DataFrame({"chrom": "chr1", "pos": 100 + rows // CPGS * 10_000 + rows % CPGS * 50})
    first = np.arange(REGIONS) * CPGS
    return replace(epiloom.make_block(sites, M, "m"), regions=pd.DataFrame({"first": first, "stop": first + CPGS}))


def design(phenotype="smoker", interaction="age", sheet=SHEET):
    baseline = "placebo" if phenotype == "arm" else None
    return epiloom.make_design(sheet, phenotype=phenotype, baseline=baseline, interaction=interaction, covariates="bmi")


def theirs(y, formula):
    return smf.ols(f"y ~ {formula} + bmi", SHEET.assign(y=y)).fit()


@pytest.mark.parametrize(
    ("phenotype", "interaction", "formula", "terms"),
    [
        ("smoker", "age", "smoker * age", {"1 vs 0 x age": "smoker:age"}),
        ("dose", "age", "dose * age", {"dose x age": "dose:age"}),
        (
            "arm",
            "site",
            f"{ARM} * site",
            {
                f"{arm} vs placebo x site ({site} vs east)": f"{ARM}[T.{arm}]:site[T.{site}]"
                for arm in ("high", "low")
                for site in ("north", "west")
            },
        ),
    ],
)
@pytest.mark.parametrize(("engine", "options"), [("sites", {}), ("comethdmr", {"model": "simple"}), ("remedy", {})])
def test_the_effects_are_the_products_coefficients(engine, options, phenotype, interaction, formula, terms):
    tables = epiloom.analyse(engine, block(), design(phenotype, interaction), **options).result.tables
    table = tables["sites.tsv.gz" if engine == "sites" else "regions.tsv"]
    rows = M if engine == "sites" else M.reshape(REGIONS, CPGS, N).mean(axis=1)
    assert set(table["contrast"]) == set(terms)
    for row in (0, 5):
        fit = theirs(rows[row], formula)
        for contrast, term in terms.items():
            found = table[table["contrast"] == contrast].iloc[row]
            assert found["effect"] == pytest.approx(fit.params[term], rel=1e-6)
            # Errors are moderated or robust, so they are near the plain ones and not the same.
            assert found["se"] == pytest.approx(fit.bse[term], rel=0.35)


@pytest.mark.parametrize("engine", ["sites", "comethdmr", "remedy"])
def test_an_interaction_is_found_and_main_effects_are_not(engine):
    regions = epiloom.analyse(engine, block(), design()).result.tables["regions.tsv"]
    assert regions["significant"].tolist() == [True] + [False] * (REGIONS - 1)


@pytest.mark.parametrize(("engine", "options"), [("mmcmcbayes", {}), ("remedy", {"method": "published"})])
def test_an_engine_that_cannot_refuses(engine, options):
    with pytest.raises(InputError, match="cannot test an interaction"):
        epiloom.analyse(engine, block(), design(), **options)


def test_the_groups_are_still_the_phenotypes():
    crossed = design("arm", "smoker")
    assert np.array(crossed.levels)[crossed.group].tolist() == SHEET["arm"].tolist()
    assert [members.sum() for members in crossed.groups().values()] == [N // 6] * 6


@pytest.mark.parametrize(
    ("interaction", "sheet", "message"),
    [
        ("smoker", SHEET, "is the phenotype"),
        ("sight", SHEET, "Did you mean 'site'"),
        ("site", SHEET.assign(site="east"), "same value in every sample"),
        ("site", SHEET.query("site != 'west' or smoker == 0"), "'1, west' of 'smoker' and 'site' has 0 sample"),
    ],
)
def test_a_column_that_cannot_interact_is_named(interaction, sheet, message):
    with pytest.raises(InputError, match=message):
        epiloom.analyse("sites", block(), design("smoker", interaction, sheet))
