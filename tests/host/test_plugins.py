"""The loader and the conformance check, on plugins installed as a third party's are."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import epiloom
from epiloom import PluginError, simulate
from epiloom.conformance import check_engine
from epiloom.engines import plugins
from epiloom.support import store

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"
SOURCE = """
import numpy as np
from epiloom import Engine, hookimpl

@hookimpl
def epiloom_engine():
    return Engine(name="{name}", kind="region-test", description="", citation="", contract={contract})

@hookimpl
def {hook}({arguments}):
    tests = block.tests(design.contrasts)
    return tests.assign(effect=0.0, se=1.0, p={p}, status="ok")
"""


@pytest.fixture
def install(tmp_path, monkeypatch, request):
    def install(name, package=None, source=SOURCE, contract=1, hook="epiloom_fit", arguments="block, design", p="0.5"):
        package = f"{package or name}_{abs(hash(request.node.name))}"
        folder = tmp_path / package
        (folder / f"{package}-1.0.dist-info").mkdir(parents=True)
        (folder / f"{package}-1.0.dist-info" / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (folder / f"{package}-1.0.dist-info" / "entry_points.txt").write_text(
            f"[epiloom.engines]\n{name} = {package}\n"
        )
        (folder / f"{package}.py").write_text(
            source.format(name=name, contract=contract, hook=hook, arguments=arguments, p=p)
        )
        monkeypatch.syspath_prepend(folder)
        plugins.load.cache_clear()
        return folder

    yield install
    plugins.load.cache_clear()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"contract": 2}, "written for plugin contract 2"),
        ({"hook": "epiloom_fitt"}, "epiloom_fitt"),
        ({"hook": "epiloom_survey"}, "must implement epiloom_fit"),
        ({"arguments": "block, desing"}, "desing"),
        ({"source": "import no_such_library"}, "failed to load: ModuleNotFoundError"),
        ({"source": ""}, "must implement epiloom_engine"),
    ],
)
def test_a_faulty_plugin_is_a_clear_error(install, fault, message):
    install("theirs", **fault)
    with pytest.raises(PluginError, match=message):
        plugins.load("theirs")


def test_a_name_offered_twice_names_both_packages(install):
    install("comethdmr", package="rival")
    with pytest.raises(PluginError, match=r"rival.* and epiloom|epiloom and rival"):
        plugins.load("comethdmr")


def test_a_mistyped_name_suggests_the_right_one():
    with pytest.raises(PluginError, match="Did you mean 'comethdmr'"):
        plugins.load("cometdmr")


def test_a_broken_plugin_that_was_not_asked_for_stops_nothing(install, command, typed, tmp_path):
    env = os.environ | {"PYTHONPATH": str(install("broken", source="raise RuntimeError('no')"))}
    assert command("run", *typed, "--outdir", tmp_path / "out", env=env).returncode == 0
    listing = command("engines", env=env)
    assert (
        listing.returncode == 0 and "broken cannot be used" in listing.stdout and "--comethdmr.model" in listing.stdout
    )


def test_an_engine_that_ignores_subjects_is_refused_with_them(install):
    install("theirs")
    cohort = simulate.cohort(500, 12, pairs=6)
    design = epiloom.make_design(cohort.sheet, phenotype="group", baseline="control", subject="subject")
    with pytest.raises(epiloom.InputError, match="cannot account for related samples"):
        epiloom.analyse("theirs", epiloom.make_block(cohort.sites, cohort.beta), design)


@pytest.mark.parametrize("name", plugins.built_in())
def test_the_built_in_engines_conform(name):
    findings = check_engine(name)
    assert len(findings) >= 4 and not any(findings.values()), findings


@pytest.mark.parametrize(
    ("p", "failed"),
    [
        ("0.2 + 0.8 * np.random.default_rng().random(len(tests))", {"determinism", "block independence"}),
        ("0.5 + 1 / (3 + len(tests))", {"block independence"}),
        ("0.001", {"null calibration", "two groups", "counts", "continuous phenotype"}),
        ("1.5", {"columns"}),
    ],
)
def test_the_check_catches_each_kind_of_fault(install, p, failed):
    install("theirs", p=p)
    assert {name for name, problem in check_engine("theirs").items() if problem} == failed


ROUNDS = """
@hookimpl
def epiloom_learn(rows):
    return {{"p": np.array(0.5), "names": np.array(%s, dtype=object)}}
"""


@pytest.mark.parametrize(("names", "failure"), [('["a", "b"]', None), ("[None, 1]", "holds Python objects")])
def test_the_check_and_a_run_agree_on_learning_without_a_survey_and_on_arrays_of_text(install, names, failure):
    install("theirs", source=SOURCE + ROUNDS % names, arguments="block, design, learned", p='float(learned["p"])')
    findings = check_engine("theirs")
    assert failure in findings["two groups"] if failure else not any(findings.values()), findings


@pytest.mark.parametrize(
    ("p", "failed"),
    [
        ("0.5 if block.coverage is None else 1 / 0", "counts"),
        ("0.5 * design.levels.index('case')", "continuous phenotype"),
    ],
)
def test_the_check_tries_other_kinds_of_study(install, p, failed):
    install("theirs", p=p)
    assert {name for name, problem in check_engine("theirs").items() if problem} == {failed}


MODELS = """
from epiloom import ModelFile, Options

class Two(Options):
    first: ModelFile = None
    second: ModelFile = None

@hookimpl
def epiloom_engine():
    return Engine(name="{name}", kind="region-test", description="", citation="", contract=1, options=Two)
"""


def test_a_second_model_file_arrives_as_a_model(install, small, tmp_path):
    install("theirs", source=SOURCE + MODELS, arguments="block, design, files", p='files["second"].meta["p"]')
    store.save_model(tmp_path / "model", "theirs", epiloom.Model(1, {"p": 0.25}, {}))
    done = epiloom.run(**small | {"engines": "theirs"}, theirs={"second": tmp_path / "model"}, outdir=tmp_path / "out")
    assert set(pd.read_csv(done.outdir / "theirs" / "regions.tsv", sep="\t")["p"]) == {0.25}


def test_the_example_installs_conforms_and_reaches_the_report(command, typed, small, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path / "site", EXAMPLE], check=True)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    checked = command("check", "example", env=env)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert command("run", *typed, "--engines", "example", "--outdir", tmp_path, env=env).returncode == 0
    assert "Direction of change" in (tmp_path / "report.html").read_text()

    beta = pd.read_csv(small["matrix"], index_col=0).set_index(
        pd.MultiIndex.from_frame(pd.read_csv(small["manifest"])[["chrom", "pos"]])
    )
    sheet = pd.read_csv(small["input"])
    x = sm.add_constant(np.column_stack([sheet["group"] == "case", sheet["age"], sheet["sex"] == "M"]))
    compared = 0
    for row in pd.read_csv(tmp_path / "example" / "regions.tsv", sep="\t").head(10).itertuples():
        values = beta.loc[row.chrom].loc[row.start + 1 : row.end].to_numpy()
        if not np.isnan(values).any():
            expected = sm.OLS(epiloom.to_m(values, 0.01).mean(axis=0), x).fit(cov_type="HC2")
            assert (row.effect, row.se) == pytest.approx((expected.params[1], expected.bse[1]), abs=1e-5)
            compared += 1
    assert compared >= 5
