"""Simulated signals with known deletions and duplications."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import InputError, Run, simulate
from studies import copy_changes

WOMAN, MAN = "F", "M"


@pytest.fixture(scope="module")
def study():
    return copy_changes.planted(12_000, 32, seed=3)


@pytest.fixture(scope="module")
def found(study):
    return copy_changes.analyse(study[0], study[2])


@pytest.fixture(scope="module")
def new(study, found):
    """Scores a case of this sex against the stored reference, with other numbers of copies on whole chromosomes."""
    cohort = study[0]
    signals = simulate.total_signals(cohort, seed=3)

    def new(sex, stated="same", spoil=None, model=found.model, **factors):
        column = np.flatnonzero((cohort.sheet["group"] == "case") & (cohort.sheet["sex"] == sex))[-1]
        signal = signals[:, column] * cohort.sites["chrom"].astype(str).map(factors).fillna(1).to_numpy()
        sample = epiloom.make_sample("new", cohort.sites, cohort.beta[:, column], intensity=signal)
        design = epiloom.make_design({"sample": ["new"], "sex": [sex if stated == "same" else stated]})
        return epiloom.analyse("copy-number", [spoil(sample) if spoil else sample], design, stored=model).samples["new"]

    return new


def calls(result):
    segments = result.rows["segments"]
    return segments.loc[segments["call"] != "normal", ["chrom", "call"]].drop_duplicates().values.tolist()


def test_changes_of_fifty_probes_are_found_with_few_false_segments(study, found):
    segments = found.result.tables["segments.tsv"]
    assert list(segments)[:7] == ["sample", "chrom", "start", "end", "n_probes", "log2_ratio", "call"]
    error, false = copy_changes.compare(study[0].sites, study[1], segments)
    assert np.isfinite(error).mean() >= 0.95 and np.nanmedian(error) <= 3 and false < 32 / 4
    results = found.result.tables["samples.tsv"].groupby(study[0].sheet["group"])["result"].agg(set)
    assert results["case"] == {"abnormal"} and "abnormal" not in results["control"]


def test_segments_cover_every_probe_once_and_igv_gets_the_same(study, found):
    segments, seg = (found.result.tables[name] for name in ("segments.tsv", "segments.seg"))
    women = (study[0].sheet["sex"] == WOMAN).to_numpy()
    assert list(segments.groupby("sample")["n_probes"].sum()) == list(12_060 - 60 * women)
    assert list(seg) == ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]
    assert seg["loc.start"].isin(study[0].sites["pos"]).all() and seg["seg.mean"].equals(segments["log2_ratio"])


def test_x_differs_between_the_sexes_and_is_normal_in_both(study, found):
    segments = found.result.tables["segments.tsv"].merge(study[0].sheet).query("chrom == 'chrX' and n_probes > 300")
    assert len(segments) >= 32 and set(segments["call"]) == {"normal"}
    np.testing.assert_allclose(segments["log2_ratio"], -0.5 * (segments["sex"] == MAN), atol=0.06)


@pytest.mark.parametrize(
    ("sex", "stated", "factors", "expected"),
    [
        (WOMAN, WOMAN, {"chrX": 0.5**0.5}, [["chrX", "loss"]]),
        (WOMAN, None, {"chrX": 1.5**0.5}, [["chrX", "gain"]]),
        (MAN, MAN, {"chrX": 2**0.5}, [["chrX", "gain"]]),
        (MAN, MAN, {"chrY": 0.05}, [["chrY", "loss"]]),
        (MAN, None, {}, []),
        (MAN, MAN, {"chr22": 1.5**0.5}, [["chr22", "gain"]]),
        (MAN, MAN, {"chr11": 0.5**0.5}, [["chr11", "loss"]]),
        (MAN, MAN, {"chr22": 1.09}, [["chr22", "inconclusive"]]),
    ],
)
def test_whole_chromosomes(new, sex, stated, factors, expected):
    assert calls(new(sex, stated, **factors)) == expected


@pytest.mark.parametrize("sex", [WOMAN, MAN])
def test_controls_of_one_sex_serve_the_other(study, new, sex):
    cohort, _, signals = study
    same = ((cohort.sheet["sex"] != sex) & (cohort.sheet["group"] == "control")).to_numpy()
    found = copy_changes.analyse(replace(cohort, sheet=cohort.sheet[same], beta=cohort.beta[:, same]), signals[:, same])
    result = new(sex, model=found.model)
    on_x = result.rows["segments"].query("chrom == 'chrX'")
    assert result.record["result"] == "normal" and "roughly" in " ".join(found.result.warnings)
    np.testing.assert_allclose(on_x["log2_ratio"], -0.5 * (sex == MAN), atol=0.06)


def noisy(sample):
    return replace(sample, intensity=sample.intensity * np.random.default_rng(1).lognormal(0, 0.6, len(sample.beta)))


def mostly_missing(sample):
    return replace(sample, intensity=np.where(np.arange(len(sample.beta)) % 2, sample.intensity, np.nan))


@pytest.mark.parametrize(
    ("sex", "stated", "spoil", "cause"),
    [
        (MAN, WOMAN, None, "The sheet says female"),
        (WOMAN, MAN, None, "The sheet says male"),
        (MAN, MAN, noisy, "too noisy"),
        (MAN, MAN, mostly_missing, "Too few probes"),
        (MAN, MAN, lambda sample: replace(sample, intensity=sample.intensity * np.nan), "Too few probes"),
        (MAN, MAN, lambda sample: replace(sample, intensity=sample.intensity * 0), "does not follow"),
        (MAN, MAN, lambda sample: replace(sample, problem="It failed QC."), "It failed QC."),
    ],
)
def test_a_doubtful_sample_is_a_no_call_and_vouches_for_no_locus(new, sex, stated, spoil, cause):
    result = new(sex, stated, spoil)
    assert result.record["result"] == "no-call" and cause in result.record["reason"]
    assert result.record["intervals"] == [] and list(result.rows["segments"])[:2] == ["chrom", "start"]


def test_an_epimutation_is_not_a_deletion(new):
    def unmethylated(sample):
        """One colour is much the brighter here, and a long stretch loses its methylation."""
        beta = np.where((np.arange(len(sample.beta)) // 200) == 9, 0, np.nan_to_num(sample.beta, nan=0.5))
        return replace(sample, beta=beta, intensity=sample.intensity * np.exp2(0.6 * (beta - sample.beta)))

    assert calls(new(MAN, spoil=unmethylated)) == []


def test_a_control_with_a_change_is_called_and_changes_nobody_elses_calls(study):
    cohort, changes, _ = study
    shared = changes[:2].assign(sample="S01")
    whole = pd.DataFrame({"sample": ["S03"], "chrom": "chr22", "start": 0, "end": 10**9, "copies": 3})
    signals = simulate.total_signals(cohort, changes := pd.concat([changes, shared, whole]), seed=3)
    segments = copy_changes.analyse(cohort, signals).result.tables["segments.tsv"]
    error, false = copy_changes.compare(cohort.sites, changes, segments)
    assert np.isfinite(error[[0, 1, -3, -2, -1]]).all() and false < 32 / 4


def test_the_stored_reference_holds_no_name_and_refuses_other_samples(found, new):
    assert "S01" not in str(found.model.meta) and found.model.arrays["loadings"].shape[1] <= 16 / 2
    with pytest.raises(InputError, match="newer Epiloom"):
        new(MAN, model=replace(found.model, version=2))
    with pytest.raises(InputError, match="genome 'hg38'"):
        new(MAN, model=replace(found.model, meta=found.model.meta | {"genome": "hg38"}))


def test_failed_and_noisy_controls_stay_out(study):
    cohort, _, signals = study
    signals = signals.copy()
    signals[:, 0] *= np.random.default_rng(1).lognormal(0, 0.5, len(signals))
    found = copy_changes.analyse(cohort, signals, run=Run(n_cpgs=len(signals), failed={"S03": "It is a copy."}))
    assert found.result.warnings == [
        "Control 'S01' is not in the reference: too noisy.",
        "Control 'S03' is not in the reference: failed quality control.",
    ]


def test_betas_alone_are_refused_before_any_work(tmp_path):
    options = simulate.cohort(1000, 12).write(tmp_path)
    with pytest.raises(InputError, match="IDAT"):
        epiloom.run(**options, engines="copy-number", outdir=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_from_idats_the_patients_page_shows_a_deletion_at_its_imprinted_locus(tmp_path):
    cohort = simulate.cohort(4000, 16, cases=0.25, altered=0, imprinted=True)
    locus, sheet = cohort.truth.query("kind == 'imprinting'").iloc[0], cohort.sheet
    men = sheet.loc[sheet["sex"] == MAN, "sample"]
    sheet.loc[men.index[3:], "group"] = "case"  # so that most controls have no beta on Y
    deletion = locus.to_frame().T.assign(start=locus["start"] - 200_000, end=locus["end"] + 200_000, copies=1)
    options = simulate.write_idats(cohort, tmp_path, copies=simulate.copies(cohort, deletion))
    epiloom.run(
        **options | {"covariates": ""}, engines="copy-number,clinical-outlier", outdir=tmp_path / "out", threads=1
    )
    segments = pd.read_csv(tmp_path / "out/copy-number/segments.tsv", sep="\t")
    assert segments.query("call != 'normal'")[["sample", "chrom", "call"]].values.tolist() == [
        [locus["sample"], "chr11", "loss"]
    ]
    assert set(segments.query("chrom == 'chrY'")["sample"]) == set(men)
    assert "loss, log2 ratio -" in (tmp_path / f"out/patients/{locus['sample']}.html").read_text()
