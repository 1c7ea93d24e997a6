"""Ten real patients and twenty controls, read by nanopore. The method's constants were chosen on them."""

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom.stats.screens import site_keys
from epiloom_episignatures import scoring
from epiloom_episignatures.building import calibrated
from epiloom_episignatures.reference import open_reference, summarise
from epiloom_episignatures.scoring import fit_signature, held_out, score
from studies import nanopore


@pytest.fixture(scope="module")
def data(table):
    return nanopore.load(table)


@pytest.fixture(scope="module")
def found(data):
    return data.analyse()


def outcomes(data, samples):
    truth = data.sheet.set_index("sample").loc[samples.index]
    return [
        nanopore.tally(samples[own], truth["nsbepi_call"][own])
        for own in (truth["group"] == "patient", truth["group"] == "control")
    ]


def test_nine_patients_are_found_and_no_control_is_called(data, found):
    for analysis in found, data.analyse(signatures=data.own_probes):
        patients, controls = outcomes(data, analysis.result.tables["samples.tsv"].set_index("sample"))
        assert patients["right"] >= 9 and patients["wrong"] == controls["wrong"] == 0 and controls["negative"] >= 19


def test_the_scores_are_the_prototypes_without_the_guards_against_shifts_and_outliers(data, found, table, monkeypatch):
    monkeypatch.setattr(scoring, "OUTLIER", np.inf)
    panel = open_reference(found.model.arrays).panel
    block = epiloom.make_block(data.sites, data.beta.to_numpy())
    beta = pd.DataFrame(block.values, site_keys(block.sites), data.beta.columns).loc[panel.key]
    controls = beta.filter(like="CTRL")
    controls = controls.T.fillna(controls.mean(axis=1)).T.to_numpy()
    reference = calibrated(panel, summarise(controls, np.zeros(len(beta)), panel), *held_out(controls, panel))
    expected = table("episignatures/prototype_scores").set_index(["sample", "signature"])
    for name in ("EPI_03", "EPI_10"):
        measured = beta[name].notna().to_numpy()
        fits = {each: fit_signature(reference, each, measured, np.zeros(len(beta))) for each in range(34)}
        ours, theirs = (
            score(reference, fits, beta[name].to_numpy() - reference.controls.mean),
            expected.loc[name].loc[panel.names],
        )
        # The prototype leaves out ten probes whose place is disputed, which a table of signatures does not mark.
        disputed = table("episignatures/probes").query("hg38_disputed == 1")["probe"]
        same = ~np.isin(panel.names, data.own_probes.loc[data.own_probes["probe"].isin(disputed), "signature"])
        assert same.sum() >= 20
        np.testing.assert_allclose(ours.score[same], theirs["a"][same], atol=1e-3)
        np.testing.assert_allclose(ours.se[same], theirs["se"][same], rtol=0.01)


@pytest.mark.parametrize("shift", [-0.1, 0.1])
def test_a_shift_makes_no_wrong_call(data, found, shift):
    patients, controls = outcomes(data, nanopore.scored(found.model, data.sites, (data.beta + shift).clip(0, 1)))
    assert patients["right"] >= 9 and patients["wrong"] == controls["wrong"] == 0 and controls["negative"] >= 18


@pytest.mark.slow
def test_ten_reads_give_answers(data, tmp_path):
    """From Bismark files, with the controls as shallow as the patients."""
    fraction, depth = nanopore.reads(data.beta, 10, np.random.default_rng(1))
    for name in fraction:
        methylated = (fraction[name].fillna(0) * depth[name]).round().astype(int).to_numpy()
        counts = {"end": data.sites["pos"], "percent": 100 * fraction[name].to_numpy(), "m": methylated}
        lines = data.sites[["chrom", "pos"]].assign(**counts, u=depth[name].to_numpy() - methylated).dropna()
        lines.sort_values(["chrom", "pos"]).to_csv(tmp_path / f"{name}.cov", sep="\t", header=False, index=False)
    data.sheet.assign(file=data.sheet["sample"] + ".cov").to_csv(tmp_path / "sheet.csv", index=False)
    data.all_probes.to_csv(tmp_path / "signatures.csv", index=False)
    data.sites[3:].to_csv(tmp_path / "manifest.csv", index=False)
    epiloom.run(
        input=tmp_path / "sheet.csv",
        manifest=tmp_path / "manifest.csv",
        genome="hg38",
        phenotype="group",
        baseline="control",
        engines="episignatures",
        episignatures={"signatures": tmp_path / "signatures.csv"},
        outdir=tmp_path / "out",
        threads=1,
    )
    patients, controls = outcomes(data, pd.read_csv(tmp_path / "out/episignatures/samples.tsv", sep="\t", index_col=0))
    assert patients["right"] >= 6 and patients["wrong"] == controls["wrong"] == 0 and controls["negative"] > 10
