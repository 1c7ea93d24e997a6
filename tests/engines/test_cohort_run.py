"""The covariate and follow-up engines together, from files."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import InputError, simulate
from epiloom_cells.public import PANELS


@pytest.fixture(scope="module")
def cohort():
    return simulate.with_traits(simulate.cohort(6000, 30, altered=0.2))


@pytest.fixture
def mirror(cohort, tmp_path, monkeypatch):
    """A folder that holds the simulated panel in the place, and the layout, of a published one."""
    (folder := tmp_path / "mirror").mkdir()
    panel = cohort.tables["panel"].set_index("probe")
    text = " ".join(f'"{name}"' for name in panel) + "\n" + panel.to_csv(sep=" ", header=False)
    (folder / "saliva.txt").write_text(text)
    monkeypatch.setitem(PANELS, "saliva", replace(PANELS["saliva"], sha256=hashlib.sha256(text.encode()).hexdigest()))
    return folder


def read(folder, name):
    return pd.read_csv(folder / name, sep="\t")


def test_one_command(cohort, mirror, tmp_path):
    sets = cohort.tables["sets"].groupby("set")["gene"].agg("\t".join)
    (tmp_path / "sets.gmt").write_text("".join(f"{name}\t\t{genes}\n" for name, genes in sets.items()))
    options = cohort.write(tmp_path) | {"covariates": "age,sex,cells,surrogates"}
    finished = epiloom.run(
        **options,
        engines="remedy,mmcmcbayes,clocks,enrichment",
        finder="sacoma",
        cells={"panel": "saliva"},
        clocks={"clocks": tmp_path / "clocks.tsv"},
        enrichment={"sets": tmp_path / "sets.gmt"},
        mirror=mirror,
        outdir=tmp_path / "out",
        threads=1,
    )
    assert read(finished.outdir, "cells/samples.tsv")["Myeloid"].mean() == pytest.approx(0.55, abs=0.05)
    assert np.abs(read(finished.outdir, "clocks/samples.tsv")["simulated"] - cohort.sheet["age"]).mean() < 4
    assert read(finished.outdir, "surrogates/samples.tsv")["sample"].tolist() == cohort.sheet["sample"].tolist()
    enriched = read(finished.outdir, "enrichment/sets.tsv").query("significant")
    assert enriched[["engine", "set"]].to_numpy().tolist() == [["mmcmcbayes", "altered"], ["remedy", "altered"]]
    assert "Middleton et al. (2020)" in finished.report.read_text()


def test_sequencing_meets_a_public_panel_through_the_manifest(cohort, mirror, tmp_path):
    rng = np.random.default_rng(1)
    sheet = cohort.sheet[:4].assign(file=cohort.sheet["sample"] + ".cov")
    for name, beta in zip(sheet["file"], cohort.beta.T, strict=False):
        methylated = rng.binomial(30, np.nan_to_num(beta))
        calls = cohort.sites[["chrom", "pos", "pos"]].assign(percent=methylated / 0.3, m=methylated, u=30 - methylated)
        calls.to_csv(tmp_path / name, sep="\t", header=False, index=False)
    sheet.to_csv(tmp_path / "samples.csv", index=False)
    options = {"input": tmp_path / "samples.csv", "genome": "hg38", "engines": "cells", "cells": {"panel": "saliva"}}
    options |= {"mirror": mirror, "outdir": tmp_path / "out", "threads": 1}
    with pytest.raises(InputError, match=r"mirror has no .*EPIC\.hg38"):
        epiloom.run(**options)
    cohort.sites.to_csv(mirror / "EPIC.hg38.manifest.gencode.v41.tsv.gz", sep="\t", index=False)
    fits = read(epiloom.run(**options).outdir, "cells/fit.tsv")
    assert fits[["n_probes", "status"]].to_numpy().tolist() == [[120, "ok"]] * 4
