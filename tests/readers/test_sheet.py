import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from epiloom import InputError, simulate
from epiloom.engines.plan import plan, plan_design
from epiloom.planning.params import merge
from epiloom.readers import workbook
from epiloom.readers.sheet import read_sheet
from tests.ingesting import ingested, refusal, sheet_of

CLEAN = {
    "sample": ["007", "a_1", "a_2"],
    "group": ["x", None, "y"],
    "sex": ["F", "M", None],
    "age": ["0.5", "40", None],
}
SHEETS = [
    "sample,group,sex,age\na_2,y,,\n007,x,F,0.5\na_1,,M,40\n",
    "\ufeffSample Name;group;Gender;Age\r\n007;x;female;0,5\r\n;;;\r\n a_1 ;N/A;MALE;40\r\na_2;y;unknown;-\r\n",
    "Study 12\n\nsample\tgroup\tSEX\tage\n007\tx\tf\t0.50\na_1\tNA\tgender: male\t40.0\na_2\ty\tNA\tNA\n",
    '"sample" "group" "sex" "age"\n"1" "007" "x" "F" 0.5\n"2" "a_1" NA "M" 40\n"3" "a_2" "y" NA NA\n',
    "[Header],,,\nDate,today,,\n[Data],,,\nSample_Name,group,sex,age\n007,x,F,0.5\na_1,,M,40\na_2,y\n",
]


@pytest.mark.parametrize("content", SHEETS)
def test_every_way_to_save_a_sheet_gives_the_same(tmp_path, content):
    (tmp_path / "s").write_bytes(content.encode())
    assert read_sheet(tmp_path / "s").columns == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_excels_encodings_give_the_same_letters(tmp_path, encoding):
    (tmp_path / "s").write_bytes("sample\tgroup\r\nJosé\tcontrôle\r\nMüller\t5 µg\r\n".encode(encoding))
    assert read_sheet(tmp_path / "s").columns == {"sample": ["José", "Müller"], "group": ["contrôle", "5 µg"]}


def test_utf_8_is_not_taken_for_anything_else(tmp_path):
    (tmp_path / "s").write_text("sample,x\na,\N{MINUS SIGN}0.5\nb,1\n", encoding="utf-8")
    assert read_sheet(tmp_path / "s").columns["x"] == ["-0.5", "1"]


def test_of_a_very_wide_sheet_the_named_and_wordy_columns_are_kept(tmp_path):
    header = ["sample", *(f"x{i}" for i in range(100_000)), "tissue"]
    (tmp_path / "s").write_text("\n".join(map(",".join, [header, ["a"] * len(header), ["b"] * len(header)])))
    columns = read_sheet(tmp_path / "s", named=["X99999"]).columns
    assert len(columns) == 200 and {"sample", "x0", "x99999", "tissue"} <= set(columns)


def test_a_workbook_gives_the_same(tmp_path):
    pd.DataFrame(CLEAN).astype({"age": float}).to_excel(tmp_path / "s.xlsx", index=False, startrow=2)
    assert read_sheet(tmp_path / "s.xlsx").columns == CLEAN


def test_excels_old_binary_format_gives_the_same(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("samples")
    for column, (name, cells) in enumerate((CLEAN | {"age": [0.5, 40, None]}).items()):
        for row, cell in enumerate([name, *cells]):
            sheet.write(row, column, cell)
    book.save(tmp_path / "s.xls")
    assert read_sheet(tmp_path / "s.xls").columns == CLEAN


def test_a_workbook_with_a_cell_far_out_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_CELLS", 10_000)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["AZ1000"] = "sample", "stray"
    book.save(tmp_path / "s.xlsx")
    with pytest.raises(InputError, match="which is the limit"):
        read_sheet(tmp_path / "s.xlsx")


def test_ages_become_years(tmp_path):
    sheet_of(tmp_path / "s", "abc", age=[30, None, None], age_months=[None, 6, None], age_days=[None, None, 1461])
    assert read_sheet(tmp_path / "s").columns["age"] == ["30", "0.5", "4"]


def test_every_faulty_cell_is_named_at_once(tmp_path):
    (tmp_path / "s.csv").write_text("sample,sex,age\na,F,1\na,F,2\nb,blue,3\nc,M,old\n,M,4\n")
    with pytest.raises(InputError) as caught:
        read_sheet(tmp_path / "s.csv")
    assert sorted(problem.split(",")[1] for problem in caught.value.problems) == [f" row {i}" for i in (3, 4, 5, 6)]


def test_names_on_one_side_alone_are_left_out_and_listed(study):
    sheet_of(study.options["input"], study.beta.columns[1:])
    assert ingested(**study.options).left_out("not in the sheet").names == ["007"]
    sheet_of(study.options["input"], [*study.beta, "extra"])
    assert ingested(**study.options).left_out("not in the matrix").names == ["extra"]


def test_mangled_names_stop_the_run_with_their_matches(study):
    study.beta.rename(columns={"007": "X007", "A-1": "A.1"}).to_csv(study.path)
    said = refusal(**study.options)
    assert "did you mean 'X007'" in said and "did you mean 'A.1'" in said


def test_an_illumina_sheet_meets_a_matrix_named_by_slide(study):
    positions = [f"R0{i}C01" for i in range(1, 7)]
    sheet_of(study.options["input"], study.beta, Sentrix_ID=200607090061, Sentrix_Position=positions)
    study.beta.set_axis([f"200607090061_{each}" for each in positions], axis=1).to_csv(study.path)
    study.holds(ingested(**study.options))


@pytest.fixture
def designed(tmp_path):
    """Plans a region test on 12 samples with these further columns."""
    cohort = simulate.cohort(300, 12)
    options = cohort.write(tmp_path) | {"engines": "remedy", "covariates": ""}

    def call(columns, step=plan, **roles):
        cohort.sheet.assign(**columns).to_csv(options["input"], index=False)
        return step(merge(options, roles))

    return call


@pytest.mark.parametrize(("name", "first"), [("slide", 1), ("Batch_No", 1), ("where", 200607090061)])
def test_a_slide_number_is_fitted_as_labels(designed, name, first):
    design = designed({name: first + np.arange(12) // 4}, plan_design, covariates=name)
    assert design.terms.count(name) == 2


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({"plate": ["p", "q"] * 6}, {"batch": "plate"}, "Columns 'group' and 'plate' are confounded"),
        ({"site": "here"}, {"covariates": "site"}, "Column 'site' has the same value in every sample"),
        ({"bmi": [None, *range(11)]}, {"covariates": "bmi"}, "row 2, sample 'S01', column 'bmi' has no value"),
        ({"bmi": ["2O", *range(11)]}, {"covariates": "bmi"}, "'2O' is not a plain number"),
        ({"group": ["Case", *["control", "case"] * 5, "control"]}, {}, "'Case' differs from 'case' only in"),
        ({"group": ["case.", *["control", "case"] * 5, "control"]}, {}, "'case.' differs from 'case' only in"),
        ({"group": ["case", *["control"] * 11]}, {}, "Level 'case' of 'group' has 1 sample"),
        ({"chip": ["2.00607E+11"] * 6 + ["2.00608E+11"] * 6}, {"batch": "chip"}, "rounded by a spreadsheet"),
        ({"group": ["ill", "well"] * 6}, {}, "--baseline 'control' is not a level of 'group'"),
        ({}, {"covariates": "agee"}, "has no column 'agee'. Did you mean 'age'?"),
    ],
)
def test_a_design_that_cannot_be_fitted_is_refused_by_name(designed, columns, roles, message):
    with pytest.raises(InputError) as caught:
        designed(columns, **roles)
    assert message in "\n".join(caught.value.problems)
