"""The manual's `sh` and `python` blocks run, its links lead somewhere, and its option tables are current.

Blocks marked `bash` need Nextflow, images or a cloud, and are left to tests/pipeline.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from epiloom import simulate
from epiloom.cli.demo import write_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The demo's files, and the others that the pages name."""
    folder = tmp_path_factory.mktemp("manual")
    write_demo(folder)
    pd.read_csv(folder / "samples.csv")[:4].drop(columns="group").to_csv(folder / "patients.csv", index=False)
    (folder / "targets.bed").write_text("chr11\t0\t9000000\tshort arm\n")
    simulate.sequence(8000, 8).write(folder / "sequenced")
    return folder


@each_page
def test_its_commands_and_code_run(page, inputs, tmp_path):
    folder = shutil.copytree(inputs, tmp_path / "here")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": str(tmp_path)}
    # A plugin is installed aside, not into the environment that the other tests share.
    aside = f"pip install --no-index --no-build-isolation --target {shlex.quote(str(tmp_path))}"
    code = {"sh": "", "python": ""}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(block)
        elif language in code:
            code[language] += block.replace("pip install", aside)
    for command in ["bash", "-ec", code["sh"]], [sys.executable, "-c", code["python"]]:
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@each_page
def test_its_links_and_option_tables_are_current(page):
    text = page.read_text()
    assert runpy.run_path(ROOT / "docs" / "options.py")["with_tables"](text) == text, "run `make generated`"
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], (path, anchor)
