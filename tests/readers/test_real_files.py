"""Every real file of the array formats, against a plain reading by pandas."""

import numpy as np
import pandas as pd
import pytest

from epiloom import InputError
from epiloom.readers.layout import read_layout
from epiloom.readers.manifest import read_manifest
from epiloom.readers.sheet import read_sheet
from tests.ingesting import ingested, sheet_of

MATRICES = {
    "geo_processed_GSE111165.csv.gz": lambda path: pd.read_csv(path, index_col=2).iloc[:, 2:],
    "geo_series_matrix_GSE158089.txt.gz": lambda path: pd.read_csv(path, sep="\t", comment="!", index_col=0),
    "r_write_csv_quoted_epic.csv.gz": lambda path: pd.read_csv(path, index_col=0),
    "r_write_csv_unquoted_epic.csv.gz": lambda path: pd.read_csv(path, index_col=0),
    "r_write_table_short_header.csv.gz": pd.read_csv,
    "genomestudio_sample_profile_goldengate.txt.gz": lambda path: genomestudio(
        pd.read_csv(path, sep="\t", index_col=0)
    ),
}
MANIFESTS = {
    "illumina_450k_manifest_trimmed.csv.gz": ("hg19", "cg21776599", "chr1", 1830693),
    "pylluminator_HM27_probe_infos.csv.gz": ("hg38", "cg00000292", "chr16", 28878779),
    "gdc_legacy_beta.txt.gz": ("hg38", "cg00000292", "chr16", 28878779),
}
REFUSED = {
    "5318317007_A_Grn.idat.gz": "an IDAT file, not a table. List each sample's IDAT in the sheet",
    "5318317007_A_Red.idat.gz": "IDAT file",
    "geo_signal_intensities_GSE72120.txt.gz": "raw signal intensities.*Compute beta values first",
}


@pytest.fixture(scope="module")
def formats(reference_data):
    return reference_data / "arrays" / "formats"


def genomestudio(table):
    beta = table.filter(like=".AVG_Beta").rename(columns=lambda name: name.removesuffix(".AVG_Beta"))
    return beta.mask(table.filter(like="Detection Pval").to_numpy() > 0.01)


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix(formats, tmp_path, name):
    expected = MATRICES[name](formats / name)
    manifest = pd.DataFrame({"probe": expected.index, "chrom": "chr1", "pos": np.arange(len(expected)) + 1})
    manifest.to_csv(tmp_path / "manifest", index=False)
    found = ingested(input=sheet_of(tmp_path / "s", expected), matrix=formats / name, manifest=tmp_path / "manifest")
    np.testing.assert_allclose(found.beta[expected.columns], expected.dropna(how="all"), atol=1e-7)


@pytest.mark.parametrize("name", REFUSED)
def test_raw_data_is_refused_with_the_way_to_betas(formats, name):
    with pytest.raises(InputError, match=REFUSED[name]):
        read_layout(formats / name, "hg19")


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest(formats, name):
    genome, probe, *place = MANIFESTS[name]
    manifest = read_manifest(formats / name, genome)
    row = manifest.probes.to_pylist().index(probe)
    assert [manifest.chrom[row], manifest.pos[row]] == place


def test_the_zhou_labs_coordinates_need_their_ordering_file(formats):
    manifest = read_manifest(formats / "zhou_HM27.hg38.coord.tsv.gz", "hg38", formats / "zhou_HM27.ordering.tsv.gz")
    assert (manifest.probes[0].as_py(), manifest.chrom[0], manifest.pos[0]) == ("cg00000292", "chr16", 28878779)
    for name in "zhou_HM450.hg38.coord.tsv.gz", "zhou_HM27.ordering.tsv.gz", "zhou_EPICv2.hg38.snp.tsv.gz":
        with pytest.raises(InputError, match="needs columns for the probe, its chromosome and its position"):
            read_manifest(formats / name, "hg38")


def test_illuminas_sample_sheet(formats):
    columns = read_sheet(formats / "illumina_sample_sheet.csv.gz").columns
    assert [columns[name][0] for name in ("sample", "age", "sex", "status")] == ["GroupA_1", "75", "F", "normal"]
    assert len(columns["sample"]) == 6


def test_the_gdcs_retired_table_as_a_samples_file(formats, tmp_path):
    path = formats / "gdc_legacy_beta.txt.gz"
    found = ingested(input=sheet_of(tmp_path / "s", "a", file=[path]), manifest=path, genome="hg38")
    assert found.beta.loc[("chr16", 28878779), "a"] == pytest.approx(0.484837)
