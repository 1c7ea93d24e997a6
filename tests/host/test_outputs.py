import re
import time
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from epiloom import InputError, Model
from epiloom.stats.fdr import benjamini_hochberg
from epiloom.support import store
from epiloom.support.outputs import file_names, write_table


def test_a_table_is_plain_tsv_with_na(tmp_path):
    table = pd.DataFrame({"a": ["x", None], "n": [1, -2], "p": [1 / 3e200, np.nan], "ok": [True, False], "none": None})
    write_table(tmp_path / "t.tsv", table)
    assert (
        tmp_path / "t.tsv"
    ).read_text() == "a\tn\tp\tok\tnone\nx\t1\t3.3333333e-201\ttrue\tNA\nNA\t-2\tNA\tfalse\tNA\n"
    write_table(tmp_path / "t.tsv.gz", table[:0])
    assert list(pd.read_csv(tmp_path / "t.tsv.gz", sep="\t")) == list(table)


def test_text_is_never_a_formula_and_never_breaks_a_row(tmp_path):
    names = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =x", "a\tb\nc", '"=quoted', "-1.5", "-", "007"]
    write_table(tmp_path / "t.tsv", pd.DataFrame({"=name": names}))
    read = pd.read_csv(tmp_path / "t.tsv", sep="\t", dtype=str)["'=name"].tolist()
    assert read == ["'=1+1", "'@SUM(A1)", "'+A1", "'-2+3", "' =x", "a b c", '"=quoted', "-1.5", "-", "007"]


@pytest.mark.parametrize("kind", ["str", "category"])
@pytest.mark.parametrize("place", range(3))
def test_one_formula_is_found_anywhere_among_plain_cells(tmp_path, kind, place):
    cells = ["a-b", None]
    cells.insert(place, "  =1")
    write_table(tmp_path / "t.tsv", pd.DataFrame({"name": pd.Series(cells, dtype=kind)}))
    assert (tmp_path / "t.tsv").read_text().splitlines()[1 + place] == "'  =1"


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300), min_size=1))
def test_numbers_keep_eight_digits(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("t") / "t.bed"
    write_table(path, pd.DataFrame({"x": values}))
    assert [float(line) for line in path.read_text().split()] == pytest.approx(values, rel=1e-7, abs=1e-320)


@given(
    st.sets(st.text(min_size=1, max_size=300) | st.sampled_from(["a", "A", "..", "../a", "a/b", "a_b", "nul", "-rf"]))
)
def test_file_names_are_safe_and_distinct(samples):
    names = list(file_names(list(samples)).values())
    assert len({name.casefold() for name in names}) == len(samples)
    assert all(re.fullmatch(r"[\w+][\w.+~-]{0,120}", name, re.ASCII) and name != "nul" for name in names)


def test_an_ordinary_name_is_its_own_file_name():
    assert file_names(["TCGA-A6-2680-01A", "7800246024_R01C01", "s.1"]) == {
        n: n for n in ["TCGA-A6-2680-01A", "7800246024_R01C01", "s.1"]
    }


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_fdr_is_statsmodels_within_each_family(p):
    q = benjamini_hochberg(np.array([*p, np.nan, 0.5]), np.array(["a"] * (len(p) + 1) + ["b"]))
    np.testing.assert_allclose(q, [*multipletests(p, method="fdr_bh")[1], np.nan, 0.5])


def test_a_stored_model_is_the_same_bytes_each_time_and_holds_nothing_private(tmp_path, monkeypatch):
    model = Model(3, {"tissue": "blood"}, {"mean": np.arange(4.0)}, private={"names": np.array(["Ada"])})
    store.save_model(tmp_path / "a", "mine", model)
    monkeypatch.setattr(time, "time", lambda: 2e9)
    store.save_model(tmp_path / "b", "mine", model)
    again = store.load_model(tmp_path / "a", "mine")
    assert again.checksum == store.sha256(tmp_path / "b")
    assert (again.version, again.meta, again.arrays["mean"].tolist()) == (3, model.meta, [0, 1, 2, 3])
    assert zipfile.ZipFile(tmp_path / "a").namelist() == ["epiloom.json", "arrays/mean.npy"]


def test_a_wrong_damaged_newer_or_pickled_model_is_refused(tmp_path):
    path = tmp_path / "model"
    store.save_model(path, "mine", Model(1, {}, {"mean": np.ones(500)}))
    with pytest.raises(InputError, match="stored by mine, not by theirs"):
        store.load_model(path, "theirs")
    whole = path.read_bytes()
    for damaged in (whole[:2000], whole[:2000] + b"x" + whole[2001:], b"sample,group\n"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            store.load_model(path, "mine")
    path.write_bytes(whole)
    with zipfile.ZipFile(path, "a") as bundle, bundle.open("arrays/object.npy", "w") as member:
        np.save(member, np.array([{}]))
    with pytest.raises(InputError, match="allow_pickle"):
        store.load_model(path, "mine")
    store.save(path, {"epiloom": {"format": store.MODEL_FORMAT + 1}})
    with pytest.raises(InputError, match="newer Epiloom"):
        store.load_model(path, "mine")
