"""The arrows between packages, and what start-up may import."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path
from pkgutil import resolve_name

import pytest

import epiloom
from epiloom.engines import plugins
from epiloom.planning import schedule

ROOT = Path(__file__).parents[2]
PUBLIC = {"chromosomes", "compiled", "intervals", "overlap", "plots", "sections", "simulate", "stats"}
STAGES = ["cli", "report", "runtime", "engines", "planning", "ingest", "readers"]  # imports go down this list
CONTRACT = {"contract", "data", "design", "errors", "version"}
# The manual shows these names, so they stay where they are and pass on what a stage defines.
FRONTS = {"epiloom", "epiloom.conformance", "epiloom.warm"}
SOURCE = {
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("src/epiloom/**/*.py")
}
HEAVY = {"pandas", "numba", "scipy", "pyarrow", "sklearn", "statsmodels", "hmmlearn", "pymc", "umap"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def host_imports(module):
    found = {name if name in SOURCE else name.rpartition(".")[0] for name in imports(SOURCE[module])}
    return found & SOURCE.keys()


def depth(module):
    stage = module.split(".")[1]
    # Readers' part of the contract is public.
    return STAGES.index(stage) if stage in STAGES and module != "epiloom.readers.reader" else len(STAGES)


def test_imports_go_down_the_stages():
    arrows = [(module, used) for module in SOURCE.keys() - FRONTS for used in host_imports(module)]
    assert len(arrows) > 300
    assert not {used for _, used in arrows} & FRONTS
    assert [(module, used) for module, used in arrows if depth(used) < depth(module)] == []


def test_no_imports_go_in_a_circle():
    TopologicalSorter({module: host_imports(module) for module in SOURCE.keys() - FRONTS}).prepare()


def test_only_public_modules_lie_loose():
    tops = {module.split(".")[1] for module in SOURCE.keys() - FRONTS}
    assert tops == {*STAGES, *PUBLIC, *CONTRACT, "support"}


@pytest.mark.parametrize(
    ("folder", "others"),
    [("tests", {"benchmarks"}), ("benchmarks", {"tests"}), ("studies", {"tests", "benchmarks"})],
)
def test_tests_and_benchmarks_share_only_studies(folder, others):
    used = [(path.name, name) for path in (ROOT / folder).rglob("*.py") for name in imports(path)]
    assert [pair for pair in used if pair[1].partition(".")[0] in others] == []


def test_nextflow_has_the_schedules_rounds_in_order():
    assert re.findall(r"[A-Z]\(.*, '(\w+)'\)", (ROOT / "modules" / "analysis.nf").read_text()) == schedule.ROUNDS
    for steps in [schedule.FROM_FILES, schedule.FROM_MATRIX, *(kind.steps for kind in schedule.KINDS.values())]:
        # A step sees only what came before it, so no two of a list may share a round's map, or its reduce.
        places = [(schedule.ROUNDS.index(step.round), not step.over) for step in steps]
        assert places == sorted(set(places))
        assert all(callable(resolve_name(f"epiloom.{step.function}")) for step in steps)


@pytest.mark.parametrize("package", sorted(ROOT.glob("plugins/*/epiloom_*")), ids=lambda path: path.name)
def test_an_engine_imports_only_the_public_api(package):
    used = {name for path in package.rglob("*.py") for name in imports(path) if name.startswith("epiloom")}
    assert used
    for name in used:
        top, _, rest = name.partition(".")
        public = top == "epiloom" and (not rest or rest.partition(".")[0] in PUBLIC | set(epiloom.__all__))
        assert top == package.name or public, name


def test_the_host_never_imports_or_names_an_engine():
    # A name that is also an everyday word can only be looked for as a package's.
    everyday = {"sites", "cells", "clocks", "surrogates", "enrichment", "copy-number"}
    names = [f"{'epiloom_' * (name in everyday)}{name}".replace("-", "[-_]") for name in plugins.built_in()]
    files = [*SOURCE.values(), *ROOT.glob("src/epiloom/**/*.js"), *ROOT.glob("modules/**/*.nf")]
    assert not [path for path in files if re.search(rf"(?<![a-z])({'|'.join(names)})", path.read_text())]


@pytest.mark.parametrize("rejected", [False, True])
def test_help_and_a_rejected_input_import_nothing_heavy(typed, rejected):
    words = (
        ["run", *typed, "--engines", ",".join(plugins.built_in()), "--comethdmr.model", "x"]
        if rejected
        else ["run", "--help"]
    )
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from epiloom.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, check=False)
    assert done.returncode == (2 if rejected else 0)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "pydantic" in loaded and not HEAVY & loaded
