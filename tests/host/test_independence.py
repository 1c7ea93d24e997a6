"""An engine's tables, and QC's, are the same whichever other engines run."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import simulate
from studies.runs import ENGINES, differing, tables

CPGS = 4000


def arrays(folder):
    """Some probes fail in most cases, and others in most controls. One case has little else than those."""
    cohort = simulate.cohort(CPGS, 48, cases=0.3, altered=0.3, effect=1.5, domains=True, imprinted=True)
    rng, beta, case = np.random.default_rng(1), cohort.beta.copy(), (cohort.sheet["group"] == "case").to_numpy()
    failing = rng.choice(3, len(beta), p=[0.8, 0.1, 0.1])
    beta[((failing == 1)[:, None] & case | (failing == 2)[:, None] & ~case) & (rng.random(beta.shape) < 0.7)] = np.nan
    beta[(failing == 0) & (rng.random(len(beta)) < 0.55), np.flatnonzero(case)[-1]] = np.nan
    return replace(cohort, beta=beta).write(folder, per_sample=True)


def reads(folder):
    """The cases are shallower, and one has reads at most CpGs but hardly ever five."""
    cohort = simulate.sequence(CPGS, 48, depth=(14, 6), altered=0.5)
    cohort.sheet.loc[47, "depth"] = 1.5
    return cohort.write(folder)


@pytest.fixture(scope="module", params=[arrays, reads])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("independence")
    options, done = request.param(folder), {}

    def run(engines, **more):
        if engines not in done:
            outdir = epiloom.run(**options, **more, engines=engines, outdir=folder / engines).outdir
            done[engines] = tables(outdir), json.loads((outdir / "run.json").read_text())
        return done[engines]

    return run


@pytest.mark.xdist_group("independence")
@pytest.mark.parametrize("engine", ENGINES.split(","))
def test_an_engine_gives_the_same_alone_and_beside_the_others(run, engine):
    (alone, record), (together, all_records) = run(engine), run(ENGINES)

    def own(files):
        return {name: content for name, content in files.items() if name.startswith((f"{engine}/", "qc/"))}

    assert len(own(alone)) > 2 and differing(own(alone), own(together)) == []
    assert record["engines"][engine] == all_records["engines"][engine]
    assert len(record["failed_qc"]) == 1


@pytest.mark.xdist_group("independence")
def test_the_record_counts_each_cpg_once(run):
    total = run("methylseg")[1]["data"]["n_cpgs"]
    for engines in ("remedy", "clinical-outlier", ENGINES):
        record = run(engines)[1]
        dropped = sum(each["count"] for each in record["left_out"] if "under half" in each["reason"])
        assert record["data"]["n_cpgs"] + dropped == total
    given = {name: each["n_cpgs"] for name, each in record["engines"].items()}
    assert record["data"]["n_cpgs"] == given["remedy"] < given["clinical-outlier"] <= given["methylseg"] == total


def test_a_shallow_cohort_passes_qc_and_is_segmented(tmp_path):
    cohort = simulate.sequence(20_000, 6, depth=(0.7, 1.5))
    options = cohort.write(tmp_path) | {"engines": "methylseg", "methylseg": {"min_coverage": 1}}
    outdir = epiloom.run(**options, outdir=tmp_path / "out").outdir
    assert pd.read_csv(outdir / "methylseg/samples.tsv", sep="\t")["status"].tolist() == ["ok"] * 6


@pytest.mark.parametrize(("cases", "excluded"), [(8, 0), (3, 3)])
def test_a_group_on_a_smaller_array_passes_qc_but_a_few_such_samples_do_not(tmp_path, cases, excluded):
    cohort = simulate.cohort(CPGS, 24, cases=cases / 24, domains=True)
    cohort.beta[np.ix_(np.arange(len(cohort.beta)) % 5 > 1, cohort.sheet["group"] == "case")] = np.nan
    outdir = epiloom.run(**cohort.write(tmp_path, per_sample=True), engines="methylseg", outdir=tmp_path / "out").outdir
    assert len(json.loads((outdir / "run.json").read_text())["failed_qc"]) == excluded
