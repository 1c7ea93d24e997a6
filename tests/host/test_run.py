"""Whole runs on one machine."""

import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import epiloom
from epiloom.engines import plugins
from epiloom.runtime.publish import staging
from epiloom.support import store


def tables(outdir):
    files = (path for path in outdir.rglob("*") if path.suffix in (".tsv", ".bed") and ".earlier" not in path.parts)
    return {str(path.relative_to(outdir)): path.read_bytes() for path in files}


def everything(outdir):
    return {path: path.read_bytes() for path in outdir.rglob("*") if path.is_file() and ".unfinished" not in path.parts}


@pytest.fixture(scope="module")
def demo(command, tmp_path_factory):
    outdir = tmp_path_factory.mktemp("demo")
    done = command("demo", "--outdir", outdir)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith(f"{outdir / 'report.html'}\n")
    return outdir


@pytest.mark.xdist_group("demo")
def test_every_engine_finds_the_demos_truth(demo):
    def read(name):
        return pd.read_csv(demo / name, sep="\t")

    def share_overlapping(these, those):
        pairs = these.reset_index().merge(those, on="chrom").query("start_x < end_y and start_y < end_x")
        return pairs["index"].nunique() / len(these)

    truth = read("demo/truth.tsv")
    for engine in ("comethdmr", "remedy", "mmcmcbayes"):
        called = read(f"{engine}/regions.tsv").query("significant")
        assert share_overlapping(truth.query("kind == 'mean'"), called) >= 0.8
        assert share_overlapping(called, truth) >= 0.85
    segments = pd.read_csv(
        demo / "methylseg/S01.bed", sep="\t", usecols=range(4), names=["chrom", "start", "end", "state"]
    )
    assert share_overlapping(truth.query("kind == 'PMD'"), segments.query("state == 'PMD'")) >= 0.9
    abnormal = read("clinical-outlier/samples.tsv").query("result == 'abnormal'")
    assert set(abnormal["sample"]) == set(truth["sample"].dropna())


@pytest.mark.xdist_group("demo")
def test_blocks_and_threads_change_no_table(demo, command, tmp_path):
    assert command("demo", "--outdir", tmp_path, "--blocks", 7, "--threads", 1).returncode == 0
    assert tables(tmp_path) == tables(demo) and len(tables(demo)) > 60


@pytest.mark.xdist_group("demo")
def test_the_record_holds_the_checksum_of_every_output(demo):
    outputs = json.loads((demo / "run.json").read_text())["outputs"]
    files = [
        path for path in demo.rglob("*") if path.is_file() and path.name != "run.json" and path.parent.name != "demo"
    ]
    assert outputs == {str(path.relative_to(demo)): store.sha256(path) for path in files}
    assert {name.partition("/")[0] for name in outputs} >= set(plugins.built_in())


def test_a_second_run_sets_the_first_aside_and_leaves_other_files(small, tmp_path):
    epiloom.run(**small, outdir=tmp_path)
    first = (tmp_path / "comethdmr/regions.tsv").read_bytes()
    (tmp_path / "notes.txt").write_text("mine")
    epiloom.run(**small | {"engines": "remedy"}, outdir=tmp_path)
    assert not (tmp_path / "comethdmr").exists() and (tmp_path / "remedy/regions.tsv").exists()
    assert next(tmp_path.glob(".earlier/*/comethdmr/regions.tsv")).read_bytes() == first
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("ending", ["full disk", signal.SIGKILL, signal.SIGTERM])
def test_a_run_that_dies_leaves_the_earlier_one_whole(small, typed, command, tmp_path, ending):
    epiloom.run(**small, outdir=tmp_path)
    before = everything(tmp_path)
    words = ["run", *typed, "--fdr", "0.2", "--outdir", tmp_path]
    if ending == "full disk":
        done = command(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)))
        assert done.returncode == 1 and "Traceback" not in done.stderr
    else:
        with subprocess.Popen([Path(sys.executable).with_name("epiloom"), *words], stderr=subprocess.PIPE) as process:
            next(line for line in process.stderr if b"comethdmr: fit" in line)
            process.send_signal(ending)
        assert process.returncode != 0
    assert everything(tmp_path) == before
    epiloom.run(**small, outdir=tmp_path)
    assert not (tmp_path / ".unfinished").exists()


def test_two_runs_cannot_share_a_folder(small, tmp_path):
    with pytest.raises(epiloom.InputError, match="Another run"), staging(tmp_path, []):
        epiloom.run(**small, outdir=tmp_path)


def test_given_regions_are_tested_whole_whatever_the_blocks(small, tmp_path):
    (tmp_path / "wide.bed").write_text("chr11\t0\t3000000\twide\n11\t2000000\t2500000\tinner\n")
    for blocks in (1, 50):
        epiloom.run(**small, regions=tmp_path / "wide.bed", blocks=blocks, outdir=tmp_path / str(blocks))
    regions = pd.read_csv(tmp_path / "50/comethdmr/regions.tsv", sep="\t")
    assert regions["name"].tolist() == ["wide", "inner"] and (regions["status"] == "ok").all()
    assert tables(tmp_path / "1") == tables(tmp_path / "50")


def test_the_real_cortex_gives_rs_subregions_and_fits(table, reference_data, tmp_path):
    sheet = table("regions/real_pheno").rename(columns={"Sample": "sample"})
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    clusters = table("regions/real_rdrop")["cluster"].drop_duplicates().str.extract(r"(\w+):(\d+)-(\d+)")
    clusters[1] = clusters[1].astype(int) - 1
    clusters.to_csv(tmp_path / "clusters.bed", sep="\t", header=False, index=False)
    epiloom.run(
        input=tmp_path / "sheet.csv",
        matrix=reference_data / "regions/real_betas_chr22.tsv.gz",
        manifest=reference_data / "regions/real_positions_hg19.tsv.gz",
        within=tmp_path / "clusters.bed",
        **{"genome": "hg19", "mask": "none", "clip": 0.001, "phenotype": "stage", "covariates": "age.brain,sex"},
        engines="comethdmr",
        outdir=tmp_path,
    )
    ours = pd.read_csv(tmp_path / "comethdmr/regions.tsv", sep="\t", index_col="region")
    assert set(ours.index) == set(
        table("regions/real_subregions").query("input == 'mvalues' and method == 'pearson'")["region"]
    )
    theirs = table("regions/real_lmm").query("model == 'randCoef'").set_index("region").loc[ours.index]
    assert ((ours["effect"] - theirs["estimate"]).abs() < 1e-6).all()
    assert ((ours["se"] / theirs["se"] - 1).abs() > 2e-3).sum() <= 1  # where R stopped short of the optimum
