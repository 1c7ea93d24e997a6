import gzip
import struct
import zipfile
from compression import bz2, lzma, zstd

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epiloom import to_m
from epiloom.readers import layout, matrix, scratch, text
from tests.ingesting import ingested, refusal


def zipped(beta, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("betas.csv", beta.to_csv())
        archive.writestr("__MACOSX/._betas.csv", "x")
        archive.writestr("README.txt", "Longer than the table. " * 1000)


def in_frames(beta, path):
    content = beta.to_csv().encode()
    frames = [zstd.compress(part) for part in (content[:1000], content[1000:])]
    path.write_bytes(b"".join(struct.pack("<3I", 0x184D2A50, 4, len(frame)) + frame for frame in frames))


WRITERS = {
    "tabs": lambda beta, path: beta.to_csv(path, sep="\t", na_rep="NA"),
    "semicolons and decimal commas": lambda beta, path: beta.to_csv(path, sep=";", decimal=","),
    "gzip under any name": lambda beta, path: path.write_bytes(gzip.compress(beta.to_csv().encode())),
    "bzip2 in small blocks": lambda beta, path: path.write_bytes(bz2.compress(beta.to_csv().encode(), 1)),
    "xz": lambda beta, path: path.write_bytes(lzma.compress(beta.to_csv().encode())),
    "zstd": lambda beta, path: path.write_bytes(zstd.compress(beta.to_csv().encode())),
    "zstd in frames, as by pzstd": in_frames,
    "zip": zipped,
    "parquet": lambda beta, path: beta.to_parquet(path),
    "xlsx": lambda beta, path: beta.to_excel(path.open("wb")),
    "write.csv": lambda beta, path: beta.to_csv(path, index_label="", quoting=2, na_rep="NA"),
    "write.table": lambda beta, path: beta.to_csv(path, sep=" ", index_label=False, quoting=2, na_rep="NA"),
    "windows": lambda beta, path: beta.to_csv(path, lineterminator="\r\n", encoding="utf-8-sig"),
    "no last line end": lambda beta, path: path.write_text(beta.to_csv().rstrip()),
    "a row of totals": lambda beta, path: pd.concat([beta, beta.sum().to_frame("Total").T]).to_csv(path),
    "names in another case": lambda beta, path: beta.rename(columns=str.swapcase).to_csv(path),
    "old mac": lambda beta, path: beta.to_csv(path, lineterminator="\r"),
    "unicode text": lambda beta, path: beta.to_csv(path, sep="\t", encoding="utf-16"),
    "excel on windows": lambda beta, path: beta.to_csv(path, lineterminator="\r\n", encoding="cp1252"),
    "title and empty rows": lambda beta, path: path.write_text("My betas\n\n" + beta.to_csv().replace("\n", "\n\n")),
    "trailing commas": lambda beta, path: path.write_text(beta.to_csv().replace("\n", ",,\n")),
    "exponents": lambda beta, path: beta.to_csv(path, float_format="%.3E"),
    "samples in rows": lambda beta, path: beta.T.to_csv(path, index_label="sample"),
    "percentages": lambda beta, path: (beta * 100).to_csv(path),
    "percent signs": lambda beta, path: beta.to_csv(path, float_format="{:.2%}".format),
    "m-values": lambda beta, path: beta.apply(lambda column: to_m(column.to_numpy(), 0.001)).to_csv(path),
}


@pytest.mark.parametrize("way", WRITERS)
def test_every_way_to_save_a_matrix_gives_its_values(study, way):
    WRITERS[way](study.beta, study.path)
    study.holds(ingested(**study.options))


@pytest.mark.parametrize("keyed", ["one column", "two columns", "as BED"])
def test_a_matrix_with_positions_needs_no_manifest(study, keyed):
    chrom, pos = study.manifest["chrom"].str.removeprefix("chr"), study.manifest["pos"]
    keys = {
        "one column": {"cpg": "chr" + chrom + ":" + pos.astype(str)},
        "two columns": {"Chromosome": chrom, "Position": pos},
        "as BED": {"chr": chrom, "start": pos - 1, "end": pos + 1},
    }[keyed]
    pd.DataFrame(keys).join(study.beta).to_csv(study.path, index=False)
    study.holds(ingested(**study.options | {"manifest": None}))


@pytest.mark.parametrize("heading", ["{}.Detection Pval", "Detection Pval"])
def test_values_that_fail_detection_are_missing(study, heading):
    p = pd.DataFrame(0.001, study.beta.index, study.beta.columns)
    p.iloc[5, 1] = p.iloc[7, 4] = 0.2
    pairs = [(study.beta[name], p[name].rename(heading.format(name))) for name in study.beta]
    pd.concat([column for pair in pairs for column in pair], axis=1).to_csv(study.path)
    study.beta[p > 0.01] = np.nan
    found = ingested(**study.options)
    study.holds(found)
    assert found.cohort.facts["detection"].startswith("2 values")


def test_a_probe_without_values_is_left_out_with_its_reason(study):
    study.beta.iloc[0] = np.nan
    study.beta.to_csv(study.path)
    found = ingested(**study.options)
    study.holds(found, study.beta.index[1:])
    assert found.left_out("missing in every sample").names == ["cg90000000"]


@given(
    st.lists(st.floats(0, 1) | st.floats(-20, 20), min_size=1, max_size=40),
    st.sampled_from(["{!r}", "{:.3f}", "{:.16f}", "{:.17f}", "{:.18f}", "{:.20f}", "{:e}"]),
)
def test_numbers_are_those_that_python_reads(tmp_path_factory, values, form):
    folder = tmp_path_factory.mktemp("numbers")
    cells = [form.format(value) for value in values]
    (folder / "m.csv").write_text("probe,a,b\n" + "".join(f"cg{i:08},{cell},{cell}\n" for i, cell in enumerate(cells)))
    read = matrix.read_matrix(
        layout.read_layout(folder / "m.csv", "hg19"), ["a", "b"], 0.01, scratch.Scratch(folder), 1
    )
    first, last = read.rows(np.arange(len(cells))).T
    np.testing.assert_array_equal(first, last)
    np.testing.assert_allclose(last, np.array(cells, dtype=float), rtol=1e-7, atol=1e-16)


@pytest.mark.parametrize("way", ["tabs", "samples in rows"])
def test_a_matrix_too_large_to_map_is_read_in_chunks(study, monkeypatch, way):
    monkeypatch.setattr(scratch, "MAPPED", 0)
    monkeypatch.setattr(scratch, "ONE_READ", 20)
    WRITERS[way](study.beta.iloc[np.r_[50:80, 49:19:-1, :20]], study.path)
    study.holds(ingested(**study.options))


def test_rows_may_straddle_the_chunks(study, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 100)
    study.holds(ingested(**study.options))


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("high", "matrix.csv, row 4, column '1e3': 'high' is not a number"),
        ("0.5,0.5", "matrix.csv, row 4 has 8 cells, but the header has 7"),
        (1.7, "matrix.csv, row 4: sample '1e3' has 1.7 at cg90000002, outside 0 to 1"),
    ],
)
def test_a_faulty_cell_is_named(study, cell, message):
    cells = study.beta.astype(object)
    cells.iloc[2, 1] = cell
    study.path.write_text(cells.to_csv().replace('"', ""))
    assert message in refusal(**study.options)


def test_m_values_called_betas_are_refused(study):
    np.log2(study.beta / (1 - study.beta)).to_csv(study.path)
    assert "which resemble M-values" in refusal(**study.options, scale="beta")


def test_one_sample_on_another_scale_is_refused(study):
    (study.beta * [100, 100, 1, 100, 100, 100]).to_csv(study.path)
    assert "the values of 'A-1' resemble beta values" in refusal(**study.options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda clean: gzip.compress(clean)[:-40], "cut short or damaged"),
        (lambda clean: zstd.compress(clean)[:-40], "cut short or damaged"),
        (lambda clean: zstd.compress(clean)[:4] + clean, "cut short or damaged"),
        (lambda clean: clean.partition(b"\n")[2], "has no header"),
        (lambda clean: clean.partition(b"\n")[0], "a header and no rows"),
        (lambda clean: clean[:-20], "row 81 has"),
        (lambda clean: clean[:-4], "seems cut off"),
        (lambda clean: clean[: clean.rindex(b",") + 1], "seems cut off"),
        (lambda clean: b"", "is empty"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(study, content, message):
    study.path.write_bytes(content(study.path.read_bytes()))
    assert message in refusal(**study.options)


@pytest.mark.parametrize(
    ("usual", "last", "cut"),
    [
        (["0.1234", "NA"], "0.12", True),
        (["0.1234", "0.123", "0"], "0.120", True),
        (["0.1234", "0.123", "0"], "0.", True),
        (["5.25", "45.25"], "45.2", True),
        (["0.1234", "0.123"], "0.567", False),
        (["0.1234", "0.1230"], "0.5600", False),
        (["0.1234", "0.1235"], "NA", False),
        (["45.25", "55.25"], "5.25", False),
    ],
)
def test_a_last_line_without_an_end_is_judged_by_its_last_cell(study, usual, last, cut):
    cells = np.resize(usual, study.beta.size).astype(object)
    cells[-1] = last
    table = pd.DataFrame(cells.reshape(study.beta.shape), study.beta.index, study.beta.columns)
    study.path.write_text(table.to_csv().removesuffix("\n"))
    if cut:
        assert "seems cut off" in refusal(**study.options)
    else:
        assert len(ingested(**study.options).beta) == len(table)


@pytest.mark.parametrize(("module", "limit"), [(layout, "MAX_SAMPLES"), (matrix, "MAX_CPGS")])
def test_input_past_a_limit_is_refused(study, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 5)
    assert "which is the limit" in refusal(**study.options)


def test_an_endless_line_is_refused(study, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1000)
    study.path.write_text("probe," * 10_000)
    assert "which is the limit" in refusal(**study.options)


def test_the_problems_of_several_files_come_at_once(study, tmp_path):
    study.path.write_text(study.path.read_text().replace("cg90000004,", "cg90000004,x"))
    (tmp_path / "manifest.csv").write_text(study.manifest.to_csv().replace(",1100", ",soon"))
    (tmp_path / "islands.bed").write_text("chr1\t5\t9\nchr1\t30\t20\n")
    said = refusal(**study.options, islands=tmp_path / "islands.bed")
    assert all(where in said for where in ("matrix.csv, row 6", "manifest.csv, row 4", "islands.bed, row 2"))


def test_a_zip_of_two_tables_is_refused(study):
    with zipfile.ZipFile(study.path, "w") as archive:
        archive.writestr("raw.csv", study.beta.to_csv())
        archive.writestr("normalised.csv", study.beta.round(2).to_csv())
    assert "holds 'raw.csv', 'normalised.csv'" in refusal(**study.options)


def test_a_row_above_the_first_cpg_is_not_taken_for_the_header(study):
    pd.concat([study.beta[:1].set_axis(["ctl_negative"]), study.beta]).to_csv(study.path, index_label="probe")
    study.holds(ingested(**study.options))
