"""A run moves only what an earlier run lists, and overwrites nothing."""

import json
import os
import pwd
from itertools import count
from pathlib import Path

import pytest

import epiloom
from epiloom import InputError
from epiloom.engines.plan import plan
from epiloom.runtime import runner
from epiloom.runtime.publish import staging
from epiloom.support.paths import at_home
from tests.outdirs import CLASHES, OUTPUTS, SHARED, contents, fill, record

NEW = {"qc/samples.tsv": "new", "report.html": "new", "run.json": record("qc/samples.tsv", "report.html")}
OWN_SCRATCH = {"own .unfinished": ({".unfinished/thesis.tex": "mine"}, ".unfinished")}


def publish(outdir):
    with staging(outdir, OUTPUTS) as work:
        results = work / "results"
        fill(results, NEW)


@pytest.mark.parametrize("case", CLASHES | OWN_SCRATCH)
def test_a_clash_is_refused_before_any_work(small, tmp_path, case):
    files, name = (CLASHES | OWN_SCRATCH)[case]
    steps = []
    with pytest.raises(InputError, match=f": {name}. Move them"):
        runner.run_params(small | {"outdir": str(fill(tmp_path, files))}, lambda *step: steps.append(step))
    assert steps == [] and contents(tmp_path) == files


def test_the_plan_names_all_that_a_run_writes(small, tmp_path):
    for engines in ("comethdmr", "methylseg"):
        options = small | {"engines": engines, "outdir": str(tmp_path / engines)}
        written = {path.name for path in epiloom.run(**options).outdir.iterdir()}
        assert written == {*plan(options).outputs, "run.json"}


def test_only_listed_files_are_set_aside(tmp_path):
    outdir = fill(tmp_path / "out", SHARED)
    (tmp_path / "new").write_text("mine")
    publish(outdir)
    earlier = {f".earlier/{name}": text for name, text in SHARED.items() if text != "mine"}
    assert contents(outdir) == NEW | earlier | {name: text for name, text in SHARED.items() if text == "mine"}
    assert (tmp_path / "new").exists() and not (outdir / "gone").exists()


def test_a_file_that_appears_during_the_run_is_not_overwritten(tmp_path):
    with pytest.raises(InputError, match=r"report\.html"), staging(tmp_path, OUTPUTS) as work:
        results = work / "results"
        fill(results, NEW)
        fill(tmp_path, {"report.html": "mine"})
    assert contents(tmp_path) == {"report.html": "mine"}


def test_a_crash_at_any_move_loses_nothing_and_does_not_block_the_next_run(tmp_path, monkeypatch):
    rename = Path.rename
    for moves in range(9):  # five to set the earlier run aside, and four to put the new one in
        outdir, done = fill(tmp_path / str(moves), SHARED), count()
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(Path, "rename", lambda *paths, at=moves, n=done: 1 / (next(n) - at) and rename(*paths))
            publish(outdir)
        assert (outdir / "run.json").exists() == (moves == 0)
        publish(outdir)
        assert NEW.items() <= contents(outdir).items()
        texts = [path.read_text() for path in outdir.rglob("*") if path.is_file()]
        assert (texts.count("old"), texts.count("mine"), texts.count(SHARED["run.json"])) == (3, 4, 1)


@pytest.mark.parametrize("name", ["demo/samples.csv", "demo/truth.tsv", "demo", "qc/notes.txt"])
def test_the_demo_writes_nothing_where_a_file_is_in_its_way(command, tmp_path, name):
    done = command("demo", "--outdir", fill(tmp_path, {name: "mine"}))
    assert done.returncode == 2 and f": {name}. Move them" in done.stderr
    assert contents(tmp_path) == {name: "mine"}


@pytest.mark.slow
def test_the_demo_runs_again_in_its_own_folder(command, tmp_path):
    fill(tmp_path, {"demo/notes.txt": "mine"})
    for _ in range(2):
        assert command("demo", "--outdir", tmp_path, "--engines", "comethdmr").returncode == 0
    assert (tmp_path / "demo/notes.txt").read_text() == "mine"
    assert json.loads((tmp_path / "run.json").read_text())["options"]["input"] == f"{tmp_path}/demo/SampleSheet.csv"


def test_galaxys_tools_replace_only_their_like(command, tmp_path):
    fill(tmp_path, {"remedy.xml": "mine", "comethdmr.xml": '<tool id="epiloom_comethdmr"/>'})
    assert command("galaxy", tmp_path, "remedy").returncode == 2
    assert command("galaxy", tmp_path, "comethdmr").returncode == 0
    assert contents(tmp_path)["remedy.xml"] == "mine" and "<inputs>" in contents(tmp_path)["comethdmr.xml"]


def test_a_tilde_is_the_home_in_a_params_file_and_in_python(small, command, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / "in").symlink_to(inputs := Path(small["input"]).parent)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)
    options = {key: value.replace(str(inputs), "~/in") for key, value in small.items()} | {"engines": "methylseg"}
    (home / "p.yaml").write_text("".join(f"{key}: {value}\n" for key, value in options.items()) + "outdir: ~/res\n")
    assert command("run", "--params-file=~/p.yaml").returncode == 0
    epiloom.run(**options, methylseg={"model": Path("~/res/methylseg/model")}, outdir="~")
    assert (home / "methylseg/model").read_bytes() == (home / "res/methylseg/model").read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_only_a_leading_tilde_that_names_a_home_is_expanded():
    user = pwd.getpwuid(os.getuid())
    assert at_home(f"~{user.pw_name}/res") == f"{user.pw_dir.rstrip('/')}/res"
    for text in ("~", "~5", f"~{user.pw_name}", "a/~/b", "~$sheet.xlsx", "~no-such-user/res"):
        assert at_home(text) == text


def test_a_url_does_not_become_a_folder(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="only the Nextflow pipeline"):
        epiloom.run(**small, outdir="s3://bucket/results")
    assert list(tmp_path.iterdir()) == []
