from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import epiloom
from epiloom import InputError, simulate
from studies.cohort_analyses import plain_design, probe_block

PUBLIC = {"horvath2013": "horvath", "hannum": "hannum", "phenoage": "phenoage", "skin_blood": "skin-blood"}


@pytest.fixture(scope="module")
def cohort():
    return simulate.with_traits(simulate.cohort(3000, 40))


def read(cohort, weights=None, **roles):
    design = epiloom.make_design(cohort.sheet, **roles)
    files = {"clocks": cohort.tables["clocks"] if weights is None else weights}
    return epiloom.analyse("clocks", epiloom.make_block(cohort.sites, cohort.beta), design, files=files).result


@pytest.mark.parametrize("public", [False, True])
def test_the_peers_answers(table, public):
    weights = table("cohort/clock_coefficients")
    files = {"clocks": weights}
    if public:  # laid out as the published files are
        probes = weights[weights["probe"] != "intercept"]
        files = {name: probes.loc[probes["clock"] == own, ["probe", "weight"]] for own, name in PUBLIC.items()}
        files["means"] = probes[["probe", "fill"]].set_axis(["", "Mean"], axis="columns")
    for data, known in table("cohort/clock_answers").groupby("input"):
        betas = table(f"cohort/{data}_beta", index_col=0)
        result = epiloom.analyse("clocks", probe_block(betas), plain_design(betas), files=files).result
        found = result.tables["samples.tsv"].set_index("sample")
        for clock, own in known.groupby("clock"):
            np.testing.assert_allclose(
                found.loc[own["sample"], PUBLIC[clock] if public else clock], own["value"], atol=1e-5
            )


def test_acceleration_and_its_test_agree_with_statsmodels(cohort):
    sheet = cohort.sheet.assign(age=cohort.sheet["age"] - 5 * (cohort.sheet["group"] == "case"))
    result = read(replace(cohort, sheet=sheet), phenotype="group", baseline="control", covariates=["sex"])
    data = sheet.assign(clock=result.tables["samples.tsv"]["simulated"], case=1 * (sheet["group"] == "case"))
    np.testing.assert_allclose(
        result.tables["samples.tsv"]["simulated_acceleration"], smf.ols("clock ~ age", data).fit().resid
    )
    fit, test = smf.ols("clock ~ case + sex + age", data).fit(cov_type="HC2"), result.tables["tests.tsv"].iloc[0]
    assert [test["effect"], test["se"]] == pytest.approx([fit.params["case"], fit.bse["case"]])
    assert test["p"] < 0.01


@pytest.mark.parametrize("n", [40, 3])
def test_swapped_ages_are_flagged(cohort, n):
    sheet = cohort.sheet[:n].copy()
    assert not read(replace(cohort, sheet=sheet, beta=cohort.beta[:, :n])).tables["samples.tsv"]["possible_mixup"].any()
    swapped = [sheet["age"].idxmin(), sheet["age"].idxmax()]
    sheet.loc[swapped, "age"] = sheet.loc[swapped[::-1], "age"].to_numpy()
    result = read(replace(cohort, sheet=sheet, beta=cohort.beta[:, :n]))
    assert set(np.flatnonzero(result.tables["samples.tsv"]["possible_mixup"])) == set(swapped)
    assert "Possible mix-up" in result.warnings[0]


def test_a_clock_that_is_off_for_everyone_flags_nobody(cohort):
    result = read(replace(cohort, sheet=cohort.sheet.assign(age=cohort.sheet["age"] + 30)))
    assert not result.tables["samples.tsv"]["possible_mixup"].any()
    assert "suits the tissue" in result.warnings[0]


def test_too_few_probes_give_a_reason(cohort):
    beta = cohort.beta.copy()
    rows = pd.Index(cohort.sites["probe"]).get_indexer(cohort.tables["clocks"]["probe"][1:])
    beta[rows[:10], 0] = beta[rows[:8], 1] = np.nan
    samples = read(replace(cohort, beta=beta)).tables["samples.tsv"]
    assert samples["simulated"].isna().tolist() == samples["reason"].notna().tolist() == [True] + [False] * 39
    assert samples["simulated_present"][:2].tolist() == [0.75, 0.8]
    assert "75% present" in samples["reason"][0]


def test_no_probes_and_no_ages(cohort):
    weights = cohort.tables["clocks"].iloc[1:]
    result = read(
        replace(cohort, sheet=cohort.sheet.drop(columns="age")),
        weights.assign(probe=weights["probe"] + "x"),
        phenotype="group",
        baseline="control",
    )
    assert result.tables["samples.tsv"]["simulated"].isna().all()
    assert result.summary.startswith("No clock")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="weight"), "no column 'weight'"),
        (lambda table: pd.concat([table, table.tail(1)], ignore_index=True), "row 41 repeats"),
        (lambda table: table.assign(weight=table["weight"].mask(table.index == 3)), "row 3.*no value"),
        (lambda table: table.assign(transform="log"), "one transform"),
        (lambda table: table.assign(clock="sample"), "like another column"),
    ],
)
def test_refusals(cohort, change, message):
    with pytest.raises(InputError, match=message):
        read(cohort, change(cohort.tables["clocks"]))
