"""The calibration grid, the built-in engines on its hardest cells, and what a run says of the CpGs that it tested."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import epiloom
from epiloom import InputError, simulate
from epiloom.cli.main import main
from epiloom.runtime.calibration import calibrate, summarise
from epiloom.runtime.calibration_cohorts import mixed_tissue, own_cohort
from epiloom.runtime.null_designs import CELLS, PLANTED_T, groups, plant
from epiloom.stats.regression import regress
from studies.cohorts import array_cohort


@pytest.fixture(scope="module")
def tissue():
    return mixed_tissue(1500, 70)


@pytest.mark.parametrize("engine", ["comethdmr", "remedy"])
def test_an_extreme_exposure_fails_the_published_method_and_not_the_default(table, engine):
    block = array_cohort(table, "esophagus_chr10")[0]
    default, published = (
        calibrate(engine, block, cells=["extreme value"], null_runs=5, planted_runs=0, method=method).iloc[0]
        for method in ("calibrated", "published")
    )
    assert (default["verdict"], published["verdict"]) == ("holds", "fails")
    assert default["tests"] > 300 and default["p_below_0.001"] <= 0.005


def test_a_refused_cell_gives_the_engines_reason(tissue):
    found = calibrate("mmcmcbayes", tissue, cells=["3 v 3", "balanced"], null_runs=2, planted_runs=1)
    assert found["verdict"][0].startswith("refused") and "--engines sites" in found["verdict"][0]
    assert found["verdict"][1] == "holds" and found["power"][1] >= 0.8


@pytest.mark.parametrize(
    ("small", "calls", "verdict"),
    [
        ([1, 2] * 20, 2, "holds"),
        ([2, 3] * 20, 2, "fails"),
        ([1, 2] * 20, 8, "fails"),
        ([1, 2] * 20, 5, "unclear"),
        ([1] * 39 + [100], 2, "unclear"),
        ([1, 2] * 200, 24, "holds"),
        ([1, 2] * 200, 40, "fails"),
    ],
)
def test_each_limit_is_judged_within_sampling_error(small, calls, verdict):
    runs = {"cell": "a", "table": "b", "null": True, "tests": 1000, "small": small}
    counts = pd.DataFrame(runs).assign(calls=np.arange(len(small)) < calls, planted=0, found=0, false=0, refusal=None)
    assert summarise(counts)["verdict"].item() == verdict


@pytest.mark.parametrize("cell", CELLS)
def test_planting_changes_only_the_planted_cpgs(tissue, cell):
    rng = np.random.default_rng(1)
    block, design = CELLS[cell](tissue, rng)
    planted, first, stop = plant(block, design, rng)
    changed = ~np.isclose(planted.values, block.values, equal_nan=True).all(axis=1)
    inside = ((first[:, None] <= np.arange(len(changed))) & (np.arange(len(changed)) < stop[:, None])).any(axis=0)
    assert len(first) >= 5 and not changed[~inside].any() and changed[inside].mean() > 0.9


def test_planted_effects_have_the_stated_size(tissue):
    rng = np.random.default_rng(1)
    block, design = groups(tissue, rng)
    planted, first, _ = plant(block, design, rng)
    fit = regress(planted.m(first), design.x, np.array([1]))
    assert np.abs(fit.effect / fit.se).mean() == pytest.approx(PLANTED_T, abs=1)


def test_the_command_runs_on_a_users_cohort_with_one_sample_of_each_subject(tmp_path):
    options = simulate.cohort(600, 16, pairs=4).write(tmp_path)
    cohort = {key: options[key] for key in ("input", "matrix", "manifest", "genome", "mask")}
    with pytest.raises(InputError, match="--subject"):
        own_cohort(cohort)
    words = [word for key, value in (cohort | {"subject": "subject"}).items() for word in (f"--{key}", value)]
    done = CliRunner().invoke(main, ["check", "comethdmr", "--calibration", "--runs", "2", *words])
    assert done.exit_code == 0, done.output
    assert "12 of your samples" in done.output and all(cell in done.output for cell in CELLS)


def test_a_run_that_tests_nothing_is_an_error_unless_another_engine_tests_something(tmp_path):
    options = simulate.cohort(600, 12).write(tmp_path) | {"outdir": tmp_path / "out"}
    manifest = pd.read_csv(options["manifest"])
    manifest.assign(chrom="chr1", pos=10_000 * (1 + manifest.index)).to_csv(options["manifest"], index=False)
    with pytest.raises(InputError, match=r"None of the 600 CpGs was tested .* use --engines sites"):
        epiloom.run(**options, engines="comethdmr,mmcmcbayes")
    summary = epiloom.run(**options, engines="sites,comethdmr").summary
    assert summary[0].endswith("It tested all of the CpGs.") and summary[1].endswith("It tested none of the CpGs.")


def test_overlapping_regions_count_each_cpg_once(tmp_path):
    cohort = simulate.cohort(600, 12)
    (chrom, *_), pos = cohort.sites["chrom"], cohort.sites["pos"]
    spans = [(0, 29), (10, 19), (20, 59)]
    (tmp_path / "regions.bed").write_text("".join(f"{chrom}\t{pos[a] - 1}\t{pos[b]}\n" for a, b in spans))
    given = {"engines": "comethdmr", "regions": tmp_path / "regions.bed", "outdir": tmp_path / "out"}
    assert epiloom.run(**cohort.write(tmp_path), **given).summary[0].endswith("It tested 10% of the CpGs.")
    assert json.loads((tmp_path / "out" / "run.json").read_text())["engines"]["comethdmr"]["n_cpgs_tested"] == 60
