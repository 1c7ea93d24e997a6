"""Signatures in each layout give the same results, and a faulty table says what is wrong."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import epiloom
from epiloom import InputError, simulate
from epiloom.engines import plugins
from epiloom.engines.files import open_files
from epiloom_episignatures.tables import read_signatures

NAMES = ["MRXCJS", "HVDAS_C", *(f"D{i}" for i in range(32))]
HG19, HG38 = ({"genome": genome, "tissue": None} for genome in ("hg19", "hg38"))


@pytest.fixture(scope="module")
def published():
    """Invented means of 34 disorders at 68 probes, of which each disorder selects three."""
    rng = np.random.default_rng(1)
    means = pd.DataFrame(rng.random((68, 35)).round(3), columns=["Control", *NAMES])
    selected = pd.DataFrame({name: np.isin(range(68), np.arange(2 * i, 2 * i + 3)) for i, name in enumerate(NAMES)})
    sites = pd.DataFrame(
        {"probe": [f"cg{i:08}" for i in range(68)], "chrom": 1 + np.arange(68) // 9, "pos": range(7, 75)}
    )
    means.loc[60, "HVDAS_C"] = np.nan
    return sites, means, selected


def workbook(path, sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(["NA" if pd.isna(cell) else cell for cell in row])
    book.save(path)
    return open_files(plugins.load("episignatures").engine, {"signatures": str(path)})


def rows(*tables):
    table = pd.concat(tables, axis=1)
    return [list(table), *table.astype(object).values.tolist()]


def assert_as_given(found, means, selected):
    assert list(found["names"]) == sorted(NAMES)
    effect = means[sorted(NAMES)].sub(means["Control"], axis=0).fillna(0)
    np.testing.assert_allclose(found["effect"], effect, atol=1e-6)
    np.testing.assert_array_equal(found["selected"], selected[sorted(NAMES)])
    assert found["model_labelled"] and "Claes-Jensen" in found["disorders"][-1]


def test_the_workbook_with_a_sheet_for_each_signature(published, tmp_path):
    sites, means, selected = published
    places = sites[["chrom", "pos"]].set_axis(["Chr", "Pos"], axis=1)
    nanopore = pd.DataFrame(0.5, sites.index, ["EPI_01", "Control", "Control"])
    means_as_spelt = means.rename(columns={"MRXCJS": "MRXSCJ"})
    sheets = {"DATA_INTERPRETATION": [["How to read this"], ["Chr", "is"], ["A note", "that runs", "further", "on"]]}
    for name in NAMES:
        parts = places, means_as_spelt if name == "MRXCJS" else means, nanopore
        sheets[name] = rows(*(part[selected[name]] for part in parts))
    files = workbook(tmp_path / "nsb.xlsx", sheets)
    assert_as_given(read_signatures(files, HG38, named=True), means, selected)
    with pytest.raises(InputError, match="positions for hg38, and this run is on hg19"):
        read_signatures(files, HG19, named=True)
    with pytest.raises(InputError, match="of blood, and these samples are 'saliva'"):
        read_signatures(files, HG38 | {"tissue": "saliva"}, named=True)


@pytest.mark.parametrize(("samples", "named"), [(HG38, True), (HG19, False)])
def test_the_journals_workbook(published, tmp_path, samples, named):
    sites, means, selected = published
    places = sites.set_axis(["Probes", "Chr", "Position (hg19)"], axis=1)
    lists = rows(places, selected.rename(columns={"MRXCJS": "CJS", "HVDAS_C": "ADNP_C"}))
    levels = rows(sites["probe"].rename("Probe"), means)
    sheets = {
        "S2- Probes": [["Table S2"], *lists, ["cg99", 7, 100, *[True] * 34]],
        "S3-Methylation levels": [["Table S3"], *levels, ["cg99", *[None] * 35]],
    }
    assert_as_given(read_signatures(workbook(tmp_path / "mmc2.xlsx", sheets), samples, named), means, selected)


def test_names_positions_and_the_order_of_rows_make_no_difference(cohort, screen, trained):
    table = cohort.tables["signatures"].sample(frac=1, random_state=1)
    as_text = table.assign(probe=table["chrom"].astype(str) + ":" + table["pos"].astype(str))
    for signatures in table.rename(columns=str.title), as_text.drop(columns=["chrom", "pos"]):
        found = screen(files={"signatures": signatures}, sites=cohort.sites[["chrom", "pos"]])
        pd.testing.assert_frame_equal(found.result.tables["scores.tsv"], trained.result.tables["scores.tsv"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="case_mean"), "no column case_mean"),
        (lambda t: t.assign(case_mean=100 * t["case_mean"]), "row 0: case_mean must be a beta value"),
        (lambda t: t.assign(control_mean=t["control_mean"].mask(t.index == 7)), "row 7: .* is empty"),
        (lambda t: t.assign(signature=t["signature"].mask(t.index == 3)), "row 3: signature is empty"),
        (lambda t: t.assign(selected="maybe"), "selected must be true or false"),
        (lambda t: t.assign(selected=0), "selects probes for 0 signatures"),
        (lambda t: t.assign(signature=t.index), "may hold 1 to 200 signatures"),
        (lambda t: pd.concat([t, t[:1].assign(case_mean=0)]), "listed twice"),
        (lambda t: t.assign(probe="x" + t["probe"]), "enough for 0 of its 6 signatures"),
    ],
)
def test_a_faulty_table_is_refused(cohort, screen, spoil, message):
    with pytest.raises(InputError, match=message):
        screen(files={"signatures": spoil(cohort.tables["signatures"])})


def test_probe_names_alone_cannot_be_placed_on_sequencing(cohort):
    with pytest.raises(InputError, match="Give --manifest, or add the columns chrom and pos"):
        read_signatures({"signatures": cohort.tables["signatures"].drop(columns=["chrom", "pos"])}, HG19, named=False)


def test_a_signature_with_no_probes_beside_it_is_refused(cohort, screen):
    one = cohort.tables["signatures"].query("signature == 'Syndrome 1'")
    rows = cohort.sites["probe"].isin(one["probe"]).to_numpy()
    with pytest.raises(InputError, match="probes outside each signature"):
        screen(cohort.beta[rows], {"signatures": one}, cohort.sites[rows])


def test_the_default_is_the_published_workbook_and_is_looked_for_in_the_mirror(tmp_path):
    options = simulate.cohort(500, 24).write(tmp_path)
    with pytest.raises(InputError, match="methylation_data_illumina_nanopore_samples_controls"):
        epiloom.run(**options, engines="episignatures", mirror=tmp_path, outdir=tmp_path / "out")
