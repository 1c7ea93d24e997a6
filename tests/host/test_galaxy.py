import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from galaxy.tool_util.lint import get_lint_context_for_tool_source
from galaxy.tool_util.parser import get_tool_source
from galaxy.util.template import fill_template

from epiloom.cli.galaxy import tool
from epiloom.engines import plugins

TOOLS = Path(__file__).parents[2] / "galaxy"


@pytest.mark.parametrize("name", plugins.built_in())
def test_the_tools_are_current_and_pass_galaxys_linter(name):
    assert (TOOLS / f"{name}.xml").read_text() == tool(name), "run `make generated`"
    context = get_lint_context_for_tool_source(get_tool_source(str(TOOLS / f"{name}.xml")))
    assert context.valid_messages and not context.error_messages and not context.warn_messages, context.message_list


def test_a_tools_command_runs_on_datasets_as_galaxy_names_them(small, tmp_path):
    xml = ElementTree.fromstring(tool("comethdmr"))
    datasets = {key: tmp_path / f"dataset_{key}.dat" for key in ("input", "matrix", "manifest")}
    for key, path in datasets.items():
        path.write_bytes(Path(small[key]).read_bytes())
    level = "it's $HOME; `x`"
    pd.read_csv(datasets["input"]).replace("control", level).to_csv(datasets["input"], index=False)

    def values(parent):
        own = {
            each.get("name"): each.get("value", "") for each in parent.findall("param") if each.get("type") != "data"
        }
        return own | {section.get("name"): values(section) for section in parent.findall("section")}

    options = values(xml.find("inputs")) | {"genome": "hg19", "phenotype": "group", "baseline": level}
    (tmp_path / "options.json").write_text(json.dumps(options))
    unset = {each.get("name"): None for each in xml.iter("param")}
    line = fill_template(xml.findtext("command"), context=unset | datasets | {"options": "options.json"})
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", line.replace("\n", " ")], cwd=tmp_path, env=env, check=True)
    assert all((tmp_path / data.get("from_work_dir")).is_file() for data in xml.find("outputs"))
    assert pd.read_csv(tmp_path / "results/comethdmr/regions.tsv", sep="\t")["contrast"][0] == f"case vs {level}"
