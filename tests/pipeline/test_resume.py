"""One folder's history: a run that is killed, resumed, resumed unchanged, and resumed with changes."""

import json
import os
import signal
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from epiloom.support.store import checksums
from studies.releases import ROOT
from studies.runs import Launcher, differing, tables, words

pytestmark = [pytest.mark.nextflow, pytest.mark.xdist_group("nextflow")]

AWKWARD = """it's "my" $HOME `x` é"""


@pytest.fixture(scope="module")
def history(tmp_path_factory, cohort, example):
    folder = tmp_path_factory.mktemp("history")
    path = os.pathsep.join(filter(None, [str(example), os.environ.get("PYTHONPATH")]))
    launcher, outdir = Launcher(folder, env={"PYTHONPATH": path}), folder / f"{AWKWARD} out"
    sheet = cohort.sheet.assign(group=cohort.sheet["group"].map({"control": "007", "case": "1.10"}))
    options = replace(cohort, sheet=sheet.rename(columns={"group": AWKWARD})).write(folder / AWKWARD)
    options |= {"phenotype": AWKWARD, "baseline": "007", "engines": "clinical-outlier,comethdmr,remedy,example"}
    direct = launcher.epiloom("run", *words(options))
    options |= {"blocks": 2, "task_mb": 0.5, "outdir": outdir}

    killed = launcher.start("run", ROOT, "-with-trace", launcher.trace, *words(options))
    while not (launcher.trace.exists() and ":FIT" in launcher.trace.read_text()):
        assert killed.poll() is None, killed.stdout.read()
        time.sleep(0.1)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    nothing_published = not outdir.exists()

    resumed = launcher.run("-resume", *words(options))
    first = tables(outdir)
    (outdir / "notes.txt").write_text("mine")
    unchanged = launcher.run("-resume", *words(options))
    nothing_set_aside = not (outdir / ".earlier").exists()

    with (example / "epiloom_example" / "__init__.py").open("a") as code:
        code.write("# edited\n")
    changes = {"engines": options["engines"].replace("remedy,", ""), "comethdmr.model": "simple"}
    changed = launcher.run("-resume", *words(options | changes))
    return SimpleNamespace(**locals())


def test_a_killed_run_publishes_nothing_and_resumes_to_the_tables_of_epiloom_run(history):
    assert history.nothing_published
    assert "INGEST (ingest matrix)" in history.resumed.names("CACHED")
    assert history.resumed.count("report") > 0
    assert {f"{engine}/regions.tsv" for engine in ("remedy", "comethdmr", "example")} < history.first.keys()
    assert differing(history.first, history.direct) == []


def test_blocks_fan_out(history):
    steps = ["remedy fit 1/2", "remedy fit 2/2", "ingest scatter 1/1", "ingest arrange 1/1", "ingest join 1/1"]
    assert {f"MAP ({step})" for step in steps} < set(history.unchanged.names("CACHED"))


def test_paths_and_values_arrive_as_typed(history):
    record = json.loads((history.outdir / "run.json").read_text())
    assert (record["options"]["phenotype"], record["options"]["baseline"]) == (AWKWARD, "007")
    assert record["inputs"]["matrix"]["name"] == "betas.csv.gz"
    assert f"Report: {history.outdir}/report.html" in history.resumed.output


def test_the_record_and_the_report_know_the_files_that_other_tasks_wrote(history):
    found = checksums(history.outdir, 1)
    own = {name: each for name, each in found.items() if not name.startswith((".earlier", "notes", "run.json"))}
    assert json.loads((history.outdir / "run.json").read_text())["outputs"] == own
    assert 'href="clinical-outlier/S' in (history.outdir / "report.html").read_text()


def test_an_unchanged_run_only_checks_its_plan(history):
    assert history.unchanged.names() == ["PLAN (1)"]
    assert history.nothing_set_aside


def test_a_changed_option_or_edited_code_reruns_that_engine_alone(history):
    rerun = {name.partition("(")[2].rstrip(")").split()[0] for name in history.changed.names()}
    assert rerun == {"1", "comethdmr", "example", "report"}
    assert [name for name in history.changed.names() if name.endswith("(1)")] == ["PLAN (1)"]


def test_earlier_results_are_set_aside_whole_and_the_users_files_stay(history):
    (earlier,) = (history.outdir / ".earlier").iterdir()
    assert differing(tables(earlier), history.first) == []
    assert not (history.outdir / "remedy").exists()
    assert (history.outdir / "notes.txt").read_text() == "mine"
    assert not list(history.outdir.glob(".unfinished*"))
