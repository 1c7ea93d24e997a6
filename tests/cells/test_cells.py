from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import epiloom
from epiloom import InputError, simulate
from epiloom.simulate.tables import mixtures
from epiloom_cells.mixtures import constrained
from studies.cohort_analyses import adjusted, plain_design, probe_block

BLOOD = np.array([0.05, 0.06, 0.18, 0.1, 0.08, 0.5, 0.03])


def estimate(block, panel, design=None, files=None, **options):
    design = design or plain_design(f"S{i}" for i in range(block.values.shape[1]))
    return epiloom.analyse("cells", block, design, files={"panel": panel} | (files or {}), **options).result


@pytest.fixture(scope="module")
def study():
    cohort = simulate.with_traits(simulate.cohort(3000, 24))
    design = epiloom.make_design(cohort.sheet, phenotype="group", baseline="control")
    return epiloom.make_block(cohort.sites, cohort.beta), cohort.tables["panel"], design


def test_the_peers_answers(table):
    for (data, panel, method), known in table("cohort/cells_answers").groupby(["input", "panel", "method"]):
        betas = table(f"cohort/{data}_beta", index_col=0)
        way = {"RPC": "robust", "CP": "constrained"}[method]
        result = estimate(probe_block(betas), table(f"cohort/panel_{panel}"), plain_design(betas), method=way)
        found = result.tables["samples.tsv"].set_index("sample")
        known = known.pivot(index="sample", columns="cell", values="fraction")
        np.testing.assert_allclose(found, known.loc[found.index, found.columns], atol=1e-6)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_mixtures_are_recovered(table, missing):
    panel, rng = table("cohort/panel_blood7"), np.random.default_rng(1)
    beta, shares = mixtures(panel.iloc[:, 1:].to_numpy(), BLOOD, 30, rng)
    betas = pd.DataFrame(beta, panel["probe"])[rng.random(len(beta)) >= missing]
    found = estimate(probe_block(betas), panel).tables["samples.tsv"].iloc[:, 1:]
    assert np.abs(found.to_numpy() - shares).mean() < 0.015


@given(st.integers(0, 1000), st.floats(0.5, 1.5))
def test_the_projection_is_the_constrained_optimum(seed, scale):
    rng = np.random.default_rng(seed)
    panel = rng.random((30, 4))
    beta = scale * panel @ rng.dirichlet(np.full(4, 0.5)) + rng.normal(0, 0.05, 30)

    def loss(shares):
        return ((beta - panel @ shares) ** 2).sum()

    total = {"type": "ineq", "fun": lambda shares: 1 - shares.sum()}
    best = minimize(loss, np.full(4, 0.2), bounds=[(0, 1)] * 4, constraints=total, tol=1e-12)
    np.testing.assert_allclose(constrained(beta, panel), best.x, atol=1e-4)


def test_sequencing_meets_the_panel_by_position(study):
    block, panel, design = study
    rng = np.random.default_rng(1)
    reads = rng.poisson(8, block.values.shape).astype(np.uint16)
    fractions = rng.binomial(reads, np.nan_to_num(block.values)) / np.where(reads, reads, np.nan)
    sequenced = epiloom.Block(block.sites[["chrom", "pos"]], fractions, coverage=reads)
    with pytest.raises(InputError, match="Add the columns chrom and pos"):
        estimate(sequenced, panel, design)
    result = estimate(sequenced, panel, design, files={"positions": block.sites})
    found, known = (each.tables["samples.tsv"].iloc[:, 1:] for each in (result, estimate(block, panel, design)))
    x = np.column_stack([np.ones(len(panel)), panel.iloc[:, 1:]])
    # No worse than least squares would be with the binomial noise of 8 reads, and without bias.
    se = np.sqrt(0.25 / 8 * np.diag(np.linalg.inv(x.T @ x))[1:])
    assert (((found - known) ** 2).mean() < se**2).all()
    assert ((found - known).mean().abs() < 3 * se / np.sqrt(24)).all()
    assert (result.tables["fit.tsv"]["status"] == "ok").all()  # the reads' own noise is no poor fit
    placed = panel.merge(block.sites)
    for own in (placed, placed.drop(columns="probe")):
        np.testing.assert_allclose(estimate(sequenced, own, design).tables["samples.tsv"].iloc[:, 1:], found)


def test_the_design_keeps_its_rank(study):
    block, panel, design = study
    absent = panel.assign(Absent=np.random.default_rng(1).integers(0, 2, len(panel)))
    exact = probe_block(
        pd.DataFrame(
            panel.iloc[:, 1:].to_numpy() @ np.random.default_rng(1).dirichlet([9, 3, 2, 1], 24).T, panel["probe"]
        )
    )
    for data, own in ((block, panel), (exact, absent)):
        result = estimate(data, own, design)
        assert result.covariates == ["T", "B", "NK"]
        x = adjusted(design, result.tables["samples.tsv"][["sample", *result.covariates]]).x
        assert np.linalg.matrix_rank(x) == x.shape[1]


def test_a_type_that_follows_the_phenotype_is_reported(study):
    block, panel, design = study
    rows = pd.Index(block.sites["probe"]).get_indexer(panel["probe"])
    beta = block.values.copy()
    beta[rows] += 0.25 * design.group * (panel[["B"]].to_numpy() - beta[rows])
    tests = estimate(replace(block, values=beta), panel, design).tables["tests.tsv"].set_index("type")
    assert tests.loc["B", "q"] < 0.001
    assert tests.loc["B", "effect"] == pytest.approx(0.22, abs=0.06)


def test_single_samples_are_flagged(study):
    block, panel, design = study
    beta, rng = block.values.copy(), np.random.default_rng(1)
    beta[:, 0], beta[rng.random(len(beta)) < 0.9, 1] = rng.permutation(beta[:, 0]), np.nan
    result = estimate(replace(block, values=beta), panel, design)
    assert result.tables["fit.tsv"]["status"].tolist() == ["poor fit", "too few probes", *["ok"] * 22]
    assert result.tables["samples.tsv"].iloc[1, 1:].isna().all()
    assert len(result.warnings) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda panel: panel.assign(probe=panel["probe"].to_numpy()[::-1]), "does not fit this tissue"),
        (lambda panel: panel.assign(probe=panel["probe"].where(panel.index < 20, panel["probe"] + "x")), "Too few"),
        (lambda panel: panel.assign(T=100 * panel["T"]), "betas, from 0 to 1"),
        (lambda panel: panel.assign(Copy=panel["T"]), "cannot tell its types apart"),
        (lambda panel: panel.assign(T=panel["T"].astype(str).where(panel.index != 7, "high")), "row 7.*'high'"),
        (lambda panel: panel.drop(columns="probe"), "no column 'probe'"),
    ],
)
def test_refusals(study, change, message):
    block, panel, design = study
    with pytest.raises(InputError, match=message):
        estimate(block, change(panel), design)
