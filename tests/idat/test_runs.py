"""From a sheet and IDAT files to QC and the exported matrices."""

import glob
import gzip
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import InputError, simulate
from epiloom.engines.plan import plan
from epiloom.ingest.cohort import Cohort
from epiloom.planning.params import merge
from epiloom.runtime.loop import run_steps
from epiloom.runtime.runner import workspace
from epiloom.simulate.idat import SIZES, write_idats
from epiloom.support import store


def planned(options, **more):
    return plan(merge({"engines": "none"}, options, more))


def ingest(folder, options, **more):
    """The cohort, QC's table and the betas."""
    run = planned(options, **{"export": "beta"} | more)
    run_steps([step for step in run.steps() if step.executable == "ingest"], workspace(run, folder))
    qc = store.load(folder / "qc.zip")["samples"].set_index("sample")
    beta = pd.read_csv(folder / "results/export/beta.tsv.gz", sep="\t", index_col="probe")
    return Cohort.load(folder / "cohort.json"), qc, beta


def test_real_files_go_from_illuminas_sheet_to_the_report(reference_data, tmp_path):
    folder = reference_data / "idat" / "450k_cut"
    options = {"input": folder / "SampleSheet.csv", "manifest": folder / "manifest.csv.gz", "genome": "hg19"}
    epiloom.run(**options, engines="none", export="beta,m,detection", outdir=tmp_path, threads=1)
    qc = pd.read_csv(tmp_path / "qc/samples.tsv", sep="\t", index_col="sample", dtype={"slide": str})
    assert qc["predicted_sex"].tolist() == qc["sex"].tolist()
    assert qc["same_genotype_as"].to_dict() == {
        f"Group{own}_{i}": f"Group{other}_{i}" for i in "123" for own, other in ("AB", "BA")
    }
    assert (qc["status"] != "excluded").all()
    assert not qc["reason"].str.contains("SNPs|controls|bisulfite").any()
    assert qc.loc["GroupA_3", ["bisulfite_1", "bisulfite_2"]].tolist() == pytest.approx([5.95, 12.41], abs=0.01)
    names = dict(zip(qc["slide"] + "_" + qc["position"], qc.index, strict=True))
    expected = pd.read_csv(folder / "sesame_minfi.csv.gz").replace({"sample": names})
    expected = expected.assign(beta=expected["beta"].mask(expected["masked"] == 1), detection=expected["poobah_p"])
    expected["m"] = np.log2((clipped := expected["beta"].clip(0.01, 0.99)) / (1 - clipped))
    for name in ("beta", "m", "detection"):
        found = pd.read_csv(tmp_path / f"export/{name}.tsv.gz", sep="\t", index_col=0)
        assert (found.index.name, len(found)) == ("probe", 518)  # the other 82 CpGs have no position
        wide = expected.pivot(index="probe", columns="sample", values=name)
        np.testing.assert_allclose(found, wide.loc[found.index, found.columns], rtol=0, atol=1e-4)
    report = (tmp_path / "report.html").read_text()
    assert "Raw signals" in report and "IDAT files were processed, each sample by itself" in report
    assert len(json.loads((tmp_path / "run.json").read_text())["inputs"]) >= 12


def test_qc_names_each_failure_and_a_samples_values_are_its_own(tmp_path):
    cohort = simulate.cohort(2000, 16, pairs=3)
    faults = {"unconverted": {"S07": 0.6, "S08": 0.3}, "foreign": {"S09": 0.5}, "gain": {"S10": 0, "S11": 0.12}}
    options = write_idats(cohort, tmp_path / "in", **faults) | {"subject": "subject"}
    sheet = pd.read_csv(options["input"], skiprows=4).set_index("Sample_Name")
    sheet.loc[["S06", "S12"], "subject"] = sheet.loc[["S12", "S06"], "subject"].to_numpy()
    sheet.loc["S13", "sex"] = {"F": "M", "M": "F"}[sheet.loc["S13", "sex"]]
    sheet.to_csv(options["input"])
    found, qc, beta = ingest(tmp_path / "all", options)
    assert set(found.excluded) == {"S07", "S09", "S10"}
    assert beta.columns.tolist() == [name for name in sheet.index if name not in found.excluded]
    expected = {
        "S05": "genotype differs from the subject's other samples",
        "S06": "same genotype as another subject's sample",
        "S07": "bisulfite conversion has failed",
        "S08": "bisulfite conversion is incomplete",
        "S09": "a mix of two people's DNA",
        "S10": "too few probes detected",
        "S11": "faint signal",
        "S12": "genotype differs from the subject's other samples",
        "S13": "sex differs from the sheet",
    }
    for name, reason in qc["reason"].items():
        assert expected[name] in reason if name in expected else pd.isna(reason), name
    assert ingest(tmp_path / "strict", options, detection_p=1e-9)[2].isna().sum().sum() > beta.isna().sum().sum()
    sheet.loc[["S03"]].to_csv(options["input"])
    pd.testing.assert_frame_equal(ingest(tmp_path / "alone", options)[2], beta[["S03"]])


def test_an_engine_that_asks_gets_intensities_by_sex_and_copy_number(tmp_path):
    cohort = simulate.cohort(2000, 6)
    run = planned(write_idats(cohort, tmp_path), engines="methylseg").model_copy(update={"signals": True})
    run.needs_blocks = True
    run_steps([step for step in run.steps() if step.group == "ingest"], workspace(run, tmp_path / "work"))
    (path,) = tmp_path.glob("work/blocks/*")
    block, samples = (
        store.load_block(path, signals=True),
        store.load_samples(*tmp_path.glob("work/samples/*"), True, True),
    )
    assert store.load_block(path).intensity is None
    own = samples[2].sites["probe"].isin(block.sites["probe"])
    np.testing.assert_array_equal(block.intensity[:, 2], samples[2].intensity[own])
    on_x = (block.sites["chrom"] == "chrX").to_numpy()
    ratio = np.median(block.intensity[on_x], axis=0) / np.median(block.intensity[~on_x], axis=0)
    np.testing.assert_allclose(ratio, np.where(cohort.sheet["sex"] == "M", 0.5, 1), rtol=0.15)


@pytest.mark.parametrize("array", SIZES)
def test_each_array_is_told_from_its_files(tmp_path, array):
    cohort = simulate.cohort(600, 1)
    genome = "mm10" if array == "MM285" else "hg38"
    options = write_idats(cohort, tmp_path, array) | {"genome": genome, "phenotype": None, "baseline": None}
    found, qc, beta = ingest(tmp_path / "work", options | {"covariates": ""})
    assert (found.run.array, qc["array"].item(), qc["status"].item()) == (array, array, "pass")
    assert np.nanmean(np.abs(beta.loc[cohort.sites["probe"]] - cohort.beta)) < 0.03
    del options["manifest"], options["mask"]
    with pytest.raises(InputError, match=rf"mirror has no \S*/{array}.ordering.tsv.gz"):
        planned(options, genome="mm10" if array == "MM285" else "hg38", covariates="")


def two_arrays(folder, second):
    """The second lacks some probes, and names the others as EPIC v2 does."""
    cohort = simulate.cohort(1500, 12)
    halves, options = [], []
    for seed, (own, rows, suffix) in enumerate([(~second, slice(None), ""), (second, slice(100, None), "_TC21")], 1):
        sites = cohort.sites[rows].reset_index(drop=True)
        half = replace(cohort, sites=sites.assign(probe=sites["probe"] + suffix), beta=cohort.beta[rows, own])
        options.append(write_idats(replace(half, sheet=cohort.sheet[own]), folder / str(seed), seed=seed))
        halves.append(pd.read_csv(options[-1]["input"], skiprows=4))
    pd.concat(halves).to_csv(folder / "sheet.csv", index=False)
    other = Path(options[1]["manifest"]).rename(folder / "other.csv")
    return cohort, options[0] | {"input": str(folder / "sheet.csv"), "other_arrays": str(other), "covariates": ""}


def test_arrays_are_joined_on_common_probes_with_the_array_as_a_batch(tmp_path):
    cohort, options = two_arrays(tmp_path, np.arange(12) >= 6)
    (tmp_path / "mask.txt").write_text(cohort.sites["probe"][200] + "_TC21\n")
    found, qc, beta = ingest(tmp_path / "a", options, engines="remedy", mask=str(tmp_path / "mask.txt"))
    assert found.roles.batch == ["array_type"]
    assert found.sheet.columns["array_type"] == ["array_manifest.csv"] * 6 + ["other.csv"] * 6
    assert (qc["status"] == "pass").all()
    common = cohort.sites["probe"][100:].drop(200)
    assert [name for name in beta.index if "Y" not in name] == common.tolist()
    assert np.nanmean(np.abs(beta.loc[common] - cohort.beta[common.index])) < 0.03
    assert ingest(tmp_path / "b", options, engines="remedy", batch="Sentrix_ID")[0].roles.batch == ["Sentrix_ID"]
    with pytest.raises(InputError, match=r"--other_arrays|another array"):
        ingest(tmp_path / "c", options | {"other_arrays": ""})


def test_public_files_serve_each_array(tmp_path):
    cohort, mirror, sheets = simulate.cohort(600, 2), tmp_path / "mirror", []
    mirror.mkdir()
    for i, array in enumerate(["MSA", "HM450"]):
        one = replace(cohort, beta=cohort.beta[:, [i]], sheet=cohort.sheet.iloc[[i]])
        options = write_idats(one, tmp_path / array, array, seed=i)
        sheets.append(pd.read_csv(options["input"], skiprows=4))
        Path(options["manifest"]).rename(mirror / f"{array}.ordering.tsv.gz")
        (mirror / f"{array}.hg38.mask.tsv.gz").write_text(f"Probe_ID\tM_general\n{cohort.sites['probe'][i]}\tTRUE\n")
    (mirror / "MSA.ordering.tsv.gz").copy(mirror / "MSA.hg38.manifest.gencode.v41.tsv.gz")
    pd.concat(sheets).to_csv(tmp_path / "sheet.csv", index=False)
    options = {"input": str(tmp_path / "sheet.csv"), "genome": "hg38", "mirror": str(mirror)}
    _, qc, beta = ingest(tmp_path / "work", options)
    assert qc["array"].tolist() == ["MSA", "HM450"]
    assert [name for name in beta.index if "Y" not in name] == cohort.sites["probe"][2:].tolist()


def test_a_failed_or_unreadable_sample_is_a_no_call(tmp_path):
    options = write_idats(simulate.cohort(2000, 16), tmp_path, unconverted={"S02": 0.7})
    (tmp_path / "200000001000_R04C01_Red.idat").unlink()
    epiloom.run(**options, engines="copy-number", outdir=tmp_path / "out", threads=1)
    results = pd.read_csv(tmp_path / "out/copy-number/samples.tsv", sep="\t", index_col="sample")
    reasons = results.query("result == 'no-call'")["reason"]
    assert reasons.index.tolist() == ["S02", "S04"]
    assert "bisulfite conversion has failed" in reasons["S02"] and "R04C01_Red.idat" in reasons["S04"]


def test_an_array_for_each_group_is_refused(tmp_path):
    with pytest.raises(InputError, match="'group' and 'array_type' are confounded"):
        ingest(tmp_path / "work", two_arrays(tmp_path, np.arange(12) % 2 == 1)[1], engines="remedy")


@pytest.fixture
def scanned(tmp_path):
    """The options, the sheet and each sample's stem."""
    options = write_idats(simulate.cohort(600, 5), tmp_path / "in")
    sheet = pd.read_csv(options["input"], skiprows=4, dtype=str)
    return options, sheet, sheet["Sentrix_ID"] + "_" + sheet["Sentrix_Position"]


@pytest.mark.parametrize("way", ["subfolder", "geo", "geo names", "stem", "red", "basename", "gzipped since"])
def test_files_are_found_however_the_sheet_names_them(scanned, way):
    options, sheet, stems = scanned
    folder, bare = Path(options["input"]).parent, sheet.drop(columns=["Sentrix_ID", "Sentrix_Position"])
    prefix = {"subfolder": "slide/", "geo": "GSM{}_", "geo names": "GSM{}_"}.get(way, "")
    (folder / "slide").mkdir()
    for i, stem in enumerate(stems):
        for path in folder.glob(f"{stem}_*"):
            data = gzip.compress(path.read_bytes()) if "g" in way else path.read_bytes()
            path.unlink()
            (folder / (prefix.format(i) + path.name + ".gz" * ("g" in way))).write_bytes(data)
    {
        "geo names": bare.assign(Sample_Name=[f"GSM{i}" for i in range(5)]),
        "stem": bare.assign(file=stems),
        "red": bare.assign(file=stems + "_Red.idat"),
        "basename": bare.assign(Basename=f"{folder}/" + stems),
        "gzipped since": bare.assign(file=stems + "_Grn.idat"),
    }.get(way, sheet).to_csv(options["input"], index=False)
    run = planned(options)
    for sample, stem in zip(run.sheet.samples, stems, strict=True):
        pair = {Path(run.sample_files[sample]), Path(run.extra_files[sample]["partner"])}
        assert pair == set(folder.rglob(f"*{stem}_*"))
    # A Nextflow task sees no folder, and leaves patterns that find the same files.
    in_task = plan(merge(options, {"engines": "none"}), {key: options[key] for key in ("input", "manifest")})
    calls = [each for each in in_task.inputs() if each["name"].startswith("calls/")]
    found = [next(filter(None, map(glob.glob, [each["address"], *each["alternatives"]]))) for each in calls]
    assert found == [[each["address"]] for each in run.inputs() if each["name"].startswith("calls/")]


def test_a_rounded_slide_or_a_pair_named_twice_is_refused(scanned):
    options, sheet, stems = scanned
    sheet.assign(Sentrix_ID="2.00E+11").to_csv(options["input"], index=False)
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        planned(options)
    sheet.assign(file=[stems[0] + "_Grn.idat", stems[0] + "_Red.idat", *stems[2:]]).to_csv(
        options["input"], index=False
    )
    with pytest.raises(InputError, match="'S1' has the same pair"):
        planned(options)


def test_all_faulty_pairs_are_listed_at_once(scanned, tmp_path):
    options, _, stems = scanned
    green, red = ([Path(options["input"]).with_name(f"{stem}_{c}.idat") for stem in stems] for c in ("Grn", "Red"))
    green[0].unlink()
    red[1].write_bytes(red[1].read_bytes()[:5000])
    red[4].copy(red[2])
    for path in (green[3], red[3]):
        path.unlink()
    with pytest.raises(InputError) as refusal:
        ingest(tmp_path / "work", options)
    names = [green[0].name, red[1].name, red[2].name, green[3].name]
    assert all(name in problem for name, problem in zip(names, refusal.value.problems, strict=True))


def test_a_matrix_and_reads_are_exported_too(tmp_path):
    cohort = simulate.cohort(600, 10, missing=0.05)
    options = cohort.write(tmp_path)
    np.testing.assert_allclose(ingest(tmp_path / "a", options, blocks=3)[2], cohort.beta, atol=1e-5)
    with pytest.raises(InputError, match="--export detection needs IDAT"):
        planned(options, export="detection")
    with pytest.raises(InputError, match="copy-number needs an array's raw signals"):
        planned(options, engines="copy-number")
    reads = ingest(tmp_path / "b", simulate.sequence(600, 6, depth=(6, 6)).write(tmp_path / "reads"))[2]
    assert reads.index.str.fullmatch(r"chr\w+:\d+").all()
    assert 0.05 < reads.isna().mean(axis=None) < 0.7
