"""The manual's `sh` and `python` blocks run, its links lead somewhere, and its option tables are current.

Blocks marked `bash` need Nextflow, images or a cloud, and are left to tests/pipeline.
"""

import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

from epiloom import simulate
from epiloom.cli.demo import write_demo
from studies.manual import run_page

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


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.parent.name == "engines"), id=page.stem) for page in PAGES],
)
def test_its_commands_and_code_run(page, inputs, tmp_path):
    run_page(page, shutil.copytree(inputs, tmp_path / "here"), site=tmp_path)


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


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]*)", PAGES[0].read_text()))
    assert not {str(page.relative_to(ROOT)) for page in PAGES[1:]} - linked
