"""The pipeline's files against the Python that they must agree with. No Nextflow is needed."""

import json
import re
import subprocess
import sys

import pytest

from epiloom import InputError, __version__
from epiloom.cli import launch
from epiloom.engines import plugins
from studies.releases import ROOT

EXECUTABLES = sorted((ROOT / "bin").iterdir())
SOURCES = [ROOT / "main.nf", ROOT / "nextflow.config"]
SOURCES += [path for folder in ("modules", "conf", "lib") for path in (ROOT / folder).rglob("*.*")]


def test_the_schema_is_up_to_date():
    assert json.loads((ROOT / "nextflow_schema.json").read_text()) == launch.schema(), "run `make generated`"


def test_the_schema_has_what_nf_cores_linter_asks_for():
    schema, config = launch.schema(), (ROOT / "nextflow.config").read_text()
    name, description = (re.search(rf"{key} = '(.*)'", config)[1] for key in ("name", "description"))
    assert schema["$id"] == f"https://raw.githubusercontent.com/{name}/main/nextflow_schema.json"
    assert (schema["title"], schema["description"]) == (f"{name} pipeline parameters", description)
    assert schema["$defs"]["input_output_options"]["properties"]["input"]["mimetype"]
    options = [option for group in schema["$defs"].values() for option in group["properties"].items()]
    assert len(dict(options)) == len(options)
    assert {option["type"] for _, option in options} <= {"string", "integer", "number", "boolean"}
    assert {"remedy.method", *(path.name.replace("epiloom-", "images.") for path in EXECUTABLES)} < set(dict(options))


def test_the_pipeline_has_the_packages_version():
    assert f"version = '{__version__}'" in (ROOT / "nextflow.config").read_text()
    assert f"return '{__version__}'" in (ROOT / "modules" / "staging.nf").read_text()


def test_the_configs_defaults_are_those_of_the_schema():
    block = re.search(r"^params \{(.*?)^\}", (ROOT / "nextflow.config").read_text(), re.DOTALL | re.MULTILINE)[1]
    groups = launch.schema()["$defs"]
    described = groups["input_output_options"]["properties"] | groups["launch"]["properties"]
    for name, value in re.findall(r"(\w+) = (.*)", block):
        assert json.loads(value.replace("'", '"')) == described[name].get("default")


def test_no_engine_is_named_and_no_module_reads_params():
    for path in SOURCES:
        code = re.sub(r"//.*", "", path.read_text())
        assert not any(engine in code for engine in plugins.built_in()), path
        assert "modules" not in path.relative_to(ROOT).parts or "params" not in code, path


@pytest.mark.parametrize("executable", EXECUTABLES, ids=lambda path: path.name)
def test_an_executable_refuses_a_pipeline_of_another_version(executable):
    usage = subprocess.run([sys.executable, executable, "--help"], capture_output=True, text=True).stdout
    step = usage.partition("Commands:")[2].split()[0]
    done = subprocess.run([sys.executable, executable, "--pipeline", "9.9", step], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith(f"Error: The pipeline is version 9.9, but {executable.name} is version {__version__}")


def test_nextflows_own_options_are_checked_and_taken_out():
    given = {"registry": "r", "images": {"dmr": "x"}, "queue": None, "tag": 1.0, "minCoverage": 5, "a-b": {"c": 1}}
    assert launch.analysis_options(given) == {"min_coverage": 5, "a_b.c": 1}
    with pytest.raises(InputError, match="Spell --max_memory with an underscore"):
        launch.analysis_options({"maxMemory": "2GB"})
