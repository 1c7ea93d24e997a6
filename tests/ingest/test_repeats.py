"""A run stops and asks where the sheet or the genotype probes show several samples of one person."""

import json

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import InputError, simulate
from epiloom.design import Roles, Sheet
from epiloom.planning.repeats import ask_about_repeats
from epiloom.simulate.idat import write_idats

PAIRED = list("aabbccdd")


def ask(name, cells, **roles):
    ask_about_repeats(Sheet(columns={"sample": list("12345678"), name: cells}), Roles(**roles))


@pytest.mark.parametrize("name", ["subject", "Patient ID", "donor", "subject.id", "twin_pair", "FamilyID", "patient"])
def test_a_column_that_names_people_twice_raises_the_question(name):
    with pytest.raises(InputError, match=f"--subject {name} .* --subject none"):
        ask(name, PAIRED)
    for roles in {"subject": name}, {"subject": "none"}, {"batch": name}:
        ask(name, PAIRED, **roles)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("subject", list("abcdefgh")),
        ("subject", [*"abcd", None, None, None, None]),
        ("donor", list("aaaaaaaa")),
        ("patient", ["yes", "no"] * 4),
        ("patient_age", list("11223344")),
        ("family_history", PAIRED),
        ("slide", PAIRED),
    ],
)
def test_other_columns_do_not(name, cells):
    ask(name, cells)


def run(options, outdir, **changes):
    epiloom.run(**options | {"engines": "comethdmr", "outdir": outdir, "subject": None} | changes)
    return pd.read_csv(outdir / "qc" / "samples.tsv", sep="\t")


def test_none_is_an_answer_and_is_recorded(tmp_path):
    options = simulate.cohort(600, 12, pairs=3).write(tmp_path)
    with pytest.raises(InputError, match="Column 'subject'"):
        run(options, tmp_path / "out")
    run(options, tmp_path / "out", subject="none")
    assert json.loads((tmp_path / "out" / "run.json").read_text())["options"]["subject"] == "none"


def test_rs_probes_in_a_matrix_show_repeats(tmp_path):
    cohort, rng = simulate.cohort(600, 12), np.random.default_rng(1)
    options = cohort.write(tmp_path)
    matrix = pd.read_csv(options["matrix"], index_col=0)

    def with_snps(genotypes):
        beta = 0.05 + 0.45 * genotypes + rng.normal(0, 0.02, genotypes.shape).clip(-0.04, 0.04)
        snps = pd.DataFrame(beta, [f"rs{i}" for i in range(1, 60)], matrix.columns)
        pd.concat([matrix, snps]).to_csv(options["matrix"], index_label="probe")

    genotypes = rng.binomial(2, 0.5, (59, 12))
    for strangers in genotypes, np.ones_like(genotypes):
        with_snps(strangers)
        assert run(options, tmp_path / "out")["same_genotype_as"].isna().all()
    with_snps(genotypes[:, [*range(11), 2]])
    with pytest.raises(InputError, match=r"2 samples share their person with another, such as 'S03' and 'S12'"):
        run(options, tmp_path / "out")
    assert run(options, tmp_path / "out", subject="none")["same_genotype_as"].count() == 2


def test_so_do_those_in_each_samples_own_file(tmp_path):
    options, rng = simulate.cohort(600, 12).write(tmp_path), np.random.default_rng(1)
    matrix, sheet = pd.read_csv(options.pop("matrix"), index_col=0), pd.read_csv(options["input"])
    genotypes = rng.binomial(2, 0.5, (59, 12))[:, [*range(11), 2]]
    matrix = pd.concat([matrix, pd.DataFrame(0.05 + 0.45 * genotypes, [f"rs{i}" for i in range(59)], matrix.columns)])
    for name in matrix:  # each in an order of its own, and the first without SNPs
        own = matrix[name][: 600 if name == "S01" else None].sample(frac=1, random_state=rng)
        own.rename("beta").to_csv(tmp_path / f"{name}.csv", index_label="probe")
    sheet.assign(file=sheet["sample"] + ".csv").to_csv(options["input"], index=False)
    with pytest.raises(InputError, match=r"2 samples share their person with another, such as 'S03' and 'S12'"):
        run(options, tmp_path / "out")


def test_so_do_the_snps_in_idat_files(tmp_path):
    options = write_idats(simulate.cohort(600, 8, pairs=1), tmp_path)
    pd.read_csv(options["input"], skiprows=4).drop(columns="subject").to_csv(options["input"], index=False)
    with pytest.raises(InputError, match="genotype probes"):
        run(options, tmp_path / "out")
