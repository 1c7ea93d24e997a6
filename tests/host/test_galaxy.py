import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from galaxy.tool_util.lint import get_lint_context_for_tool_source
from galaxy.tool_util.parser import get_tool_source
from galaxy.util.template import fill_template

from epiloom import InputError, simulate
from epiloom.cli.galaxy import tool
from epiloom.engines import plugins
from epiloom.engines.plan import plan
from epiloom.planning.params import merge, parse_arguments
from epiloom.simulate.idat import write_idats

TOOLS = Path(__file__).parents[2] / "galaxy"
NAMES = [*plugins.built_in(), "none"]
DESIGN = {"genome": "hg19", "phenotype": "group", "baseline": "control"}


class Dataset(str):
    """A path, as Galaxy gives it to the command's template."""

    def __new__(cls, path, name=""):
        self = super().__new__(cls, path)
        self.element_identifier = name
        return self


def command(name, folder, given):
    """The job's command, for a form that is left as it is but for `given`. Also writes its options."""
    xml = ElementTree.fromstring(tool(name))

    def filled(parent, given):
        values, options = {}, {}
        for each in parent.findall("param"):
            key, selected = each.get("name"), ",".join(option.get("value") for option in each.findall("*[@selected]"))
            values[key] = given.get(key, each.get("value", each.get("checked", selected)))
            if not each.get("type").startswith("data"):
                options[key] = values[key]
        for section in parent.findall("section"):
            key = section.get("name")
            values[key], options[key] = filled(section, given.get(key, {}))
        assert given.keys() <= values.keys()
        return values, options

    values, options = filled(xml.find("inputs"), given)
    (folder / "options.json").write_text(json.dumps(options))
    return fill_template(xml.findtext("command"), context=values | {"options": "options.json"}).replace("\n", " ")


def run(name, folder, given):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", command(name, folder, given)], cwd=folder, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    outputs = ElementTree.fromstring(tool(name)).findall("outputs/data")
    assert all((folder / data.get("from_work_dir")).is_file() for data in outputs)


@pytest.fixture
def planned(tmp_path, monkeypatch):
    """Runs a job as far as its plan, in this process."""

    def until_planned(name, given):
        (folder := tmp_path / "job").mkdir()
        links, _, rest = command(name, folder, given).partition("EPILOOM_CONFINE=inputs epiloom run")
        subprocess.run(["bash", "-c", links + "true"], cwd=folder, check=True)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("EPILOOM_CONFINE", "inputs")
        words = shlex.split(rest.partition("&&")[0].replace('"${GALAXY_SLOTS:-1}"', "1"))[2:]
        return plan(merge(json.loads(Path("options.json").read_text()), parse_arguments(words)))

    return until_planned


@pytest.fixture
def matrix(small):
    return {key: small[key] for key in ("input", "matrix", "manifest")} | DESIGN


@pytest.mark.parametrize("name", NAMES)
def test_the_tools_are_current(name):
    assert (TOOLS / f"{name}.xml").read_text() == tool(name), "run `make generated`"


@pytest.mark.parametrize("name", NAMES)
def test_the_tools_pass_galaxys_linter_and_offer_no_mirror(name, tmp_path):
    (path := tmp_path / "tool.xml").write_text(tool(name))
    context = get_lint_context_for_tool_source(get_tool_source(str(path)))
    assert context.valid_messages and not context.error_messages and not context.warn_messages, context.message_list
    assert not ElementTree.parse(path).findall(".//param[@name='mirror']")


def test_a_tools_command_runs_on_datasets_as_galaxy_names_them(small, tmp_path):
    datasets = {key: tmp_path / f"dataset_{key}.dat" for key in ("input", "matrix", "manifest")}
    for key, path in datasets.items():
        path.write_bytes(Path(small[key]).read_bytes())
    level = "it's $HOME; `x`"
    pd.read_csv(datasets["input"]).replace("control", level).to_csv(datasets["input"], index=False)
    run("comethdmr", tmp_path, datasets | DESIGN | {"baseline": level})
    assert pd.read_csv(tmp_path / "results/comethdmr/regions.tsv", sep="\t")["contrast"][0] == f"case vs {level}"


def test_a_collection_of_idat_files_is_read(tmp_path):
    options = write_idats(simulate.cohort(1000, 4), tmp_path / "scans")
    scans = enumerate(sorted((tmp_path / "scans").glob("*.idat")))
    idats = [Dataset(path.rename(tmp_path / f"dataset_{i}.dat"), path.stem) for i, path in scans]
    given = {key: options[key] for key in ("input", "manifest", "mask", "genome")}
    run("none", tmp_path, given | {"idats": idats})
    assert pd.read_csv(tmp_path / "results/qc/samples.tsv", sep="\t")["missing"].lt(0.5).tolist() == [True] * 4


@pytest.mark.parametrize(("engine", "column"), [("none", 0), ("clinical-outlier", 0), ("clinical-outlier", 1)])
@pytest.mark.parametrize("cell", ["{}", "../../other.cov", "..\\..\\other.cov", "~/other.cov", "../../absent"])
def test_a_sheet_cannot_name_a_file_that_is_not_the_jobs(planned, tmp_path, monkeypatch, engine, column, cell):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "own.cov", "other.cov":
        (tmp_path / name).write_text("chr1\t10\t10\t50\t5\t5\n")
    cells = ["b.cov", "b1.cov", "b2.cov"]
    cells[column] = cell.format(tmp_path / "other.cov")
    (sheet := tmp_path / "sheet").write_text(f"sample,file,haplotype1,haplotype2\na,a.cov,,\nb,{','.join(cells)}\n")
    with pytest.raises(InputError, match="is not among this job's files"):
        planned(engine, {"input": sheet, "genome": "hg38", "files": [Dataset(tmp_path / "own.cov", "a.cov")]})


def test_words_can_be_chosen_in_place_of_files(planned, matrix):
    made = planned("remedy", matrix | {"mask": "none", "within": "islands"})
    assert (made.settings.mask, made.settings.within, made.warnings) == ("none", "islands", [])


def test_a_follow_ups_form_runs_region_tests_and_covariate_engines(planned, matrix, tmp_path):
    tables = simulate.with_traits(simulate.cohort(3000, 24)).tables
    for name in "sets", "panel":
        tables[name].to_csv(tmp_path / name, index=False)
    files = {"enrichment": {"sets": tmp_path / "sets"}, "cells": {"panel_file": tmp_path / "panel"}}
    made = planned("enrichment", matrix | files | {"engines": "remedy,sites", "covariates": "cells"})
    assert {job.name for job in made.jobs} == {"comethylation", "remedy", "sites", "enrichment", "cells"}
    assert made.warnings == []


def test_a_dataset_wins_over_a_word(planned, matrix, tmp_path):
    (bed := tmp_path / "dataset.dat").write_text("chr1\t1\t100\n")
    made = planned("remedy", matrix | {"within": "islands", "within_file": bed})
    assert Path(made.files["within"]).samefile(bed)
