import pytest

from epiloom import InputError
from epiloom.planning import params


def test_every_spelling_merges_and_later_sources_win():
    from_file = {"clinicalOutlier": {"minCpgs": 3, "tissue": "blood"}, "fdr": 0.1, "subject": None}
    typed = params.parse_arguments(["--clinical-outlier.min-cpgs", "4", "--baseline=-1", "--sex_chromosomes"])
    assert params.merge(from_file, typed) == {
        "clinical_outlier.min_cpgs": "4",
        "clinical_outlier.tissue": "blood",
        "fdr": 0.1,
        "baseline": "-1",
        "sex_chromosomes": "true",
    }


@pytest.mark.parametrize(
    ("name", "text", "level"),
    [("p.yaml", "baseline: 007", "007"), ("p.yaml", "baseline: no", "no"), ("p.json", '{\t"baseline": 1.10}', "1.10")],
)
def test_a_params_file_keeps_levels_as_typed(tmp_path, name, text, level):
    (tmp_path / name).write_text(text)
    assert params.read_params_file(tmp_path / name) == {"baseline": level}


@pytest.mark.parametrize(("value", "level"), [(7, "007"), (1.1, "1.10"), (False, "FALSE"), ("8", "8"), (9, "9")])
def test_a_converted_baseline_selects_the_level_that_was_typed(value, level):
    assert params.typed_level(value, ["007", "1.10", "FALSE", "case"]) == level


def test_a_converted_baseline_that_fits_two_levels_is_refused():
    with pytest.raises(InputError, match="007 and 7"):
        params.typed_level(7, ["007", "7"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--phenotyp", "group"], "Did you mean --phenotype?"),
        (["--comethdmr.modle", "simple"], "Did you mean --comethdmr.model?"),
        (["--fdr", "5"], "--fdr '5'"),
        (["--covariates", "age,", "sex"], "Unexpected 'sex'"),
        (["--baseline"], "--baseline"),
        (["--params-file", "nowhere.yaml"], "nowhere.yaml"),
    ],
)
def test_a_mistyped_option_is_an_error_without_a_traceback(command, typed, tmp_path, words, message):
    done = command("run", *typed, *words, "--outdir", tmp_path / "out")
    assert done.returncode != 0 and message in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()
