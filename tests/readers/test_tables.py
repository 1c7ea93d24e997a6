import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata

from epiloom import InputError
from epiloom.readers.tables import read_tables

PANEL = pd.DataFrame({"probe": ["cg01", "cg02"], "B": [0.25, np.nan], "T cell": [0.5, 1.0]})


@pytest.mark.parametrize(
    "text",
    [
        "probe,B,T cell\ncg01,0.25,0.5\ncg02,NA,1\n",
        "\ufeffprobe;B;T cell;\r\ncg01;0,25;0,5;\r\n;;;\r\ncg02;;1;\r\n",
        "My panel\n# made in May\nprobe\tB\tT cell\ncg01\t0.25\t0.5\n\ncg02\tnan\t1",
        "#probe,B,T cell\ncg01,0.25,0.5\ncg02,NA,1\n",
        ",probe,B,,T cell\n,cg01,0.25,,0.5\n,cg02,NA,,1\n",
        '"B" "T cell"\n"cg01" 0.25 0.5\n"cg02" NA 1\n',
    ],
)
def test_text_as_it_is_saved(tmp_path, text):
    (tmp_path / "panel.txt").write_text(text)
    (table,) = read_tables(tmp_path / "panel.txt").values()
    pd.testing.assert_frame_equal(table.rename(columns={"": "probe"}).reset_index(drop=True), PANEL)


def test_every_worksheet_below_its_title_with_repeated_names(tmp_path):
    book = openpyxl.Workbook()
    for title in ("one", "two"):
        sheet = book.create_sheet(title)
        for row in (["Table S3"], ["Chr", "Control", "Control", "used"], [1, 0.5, "NA", True], ["X", 1, 0.25, False]):
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    tables = read_tables(tmp_path / "book.xlsx")
    assert list(tables) == ["one", "two"]
    assert list(tables["two"].columns) == ["Chr", "Control", "Control", "used"]
    assert tables["two"].loc[4].tolist() == ["X", 1, 0.25, "FALSE"]
    assert tables["two"].loc[3, "Chr"] == "1"


def test_r_data_through_lists(tmp_path):
    panel = PANEL[["B", "T cell"]].set_axis(pd.Index(PANEL["probe"], dtype=object))
    rdata.write_rda(tmp_path / "model.rda", {"model": {"IDOL": [panel]}})
    table = read_tables(tmp_path / "model.rda")["model/IDOL/1"]
    assert table.iloc[0].tolist() == ["cg01", 0.25, 0.5]


def test_gene_sets(tmp_path):
    (tmp_path / "sets.gmt").write_text("null\t\tA\tB\t\r\n\nheart, left\tGO:1\tC\n")
    assert read_tables(tmp_path / "sets.gmt")[""].to_numpy().tolist() == [
        ["null", "A"],
        ["null", "B"],
        ["heart, left", "C"],
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "probe,B\ncg01,1\ncg02,1,2\n", "row 3 has more cells"),
        ("a.csv", "probe,B\n", "no table"),
        ("a.gmt", "set description A B\n", "need tabs"),
        ("a.rda", "probe,B\n", "not readable R data"),
    ],
)
def test_faults_are_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_tables(tmp_path / name)
