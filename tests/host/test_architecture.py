"""The arrows between packages, and what start-up may import."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import epiloom
from epiloom.engines import plugins

ROOT = Path(__file__).parents[2]
PUBLIC = {"chromosomes", "compiled", "intervals", "overlap", "sections", "simulate", "stats"}
HEAVY = {"pandas", "numba", "scipy", "pyarrow", "sklearn", "statsmodels", "hmmlearn", "pymc", "umap"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", sorted(ROOT.glob("plugins/*/epiloom_*")), ids=lambda path: path.name)
def test_an_engine_imports_only_the_public_api(package):
    used = {name for path in package.rglob("*.py") for name in imports(path) if name.startswith("epiloom")}
    assert used
    for name in used:
        top, _, rest = name.partition(".")
        public = top == "epiloom" and (not rest or rest.partition(".")[0] in PUBLIC | set(epiloom.__all__))
        assert top == package.name or public, name


def test_the_host_never_imports_or_names_an_engine():
    names = "|".join(name.replace("-", "[-_]") for name in plugins.built_in())
    files = [*ROOT.glob("src/epiloom/**/*.py"), *ROOT.glob("src/epiloom/**/*.js"), *ROOT.glob("modules/**/*.nf")]
    assert not [path for path in files if re.search(rf"(?<![a-z])({names})", path.read_text())]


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
