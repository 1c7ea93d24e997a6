"""A read-only installation and a home that cannot be written, as on many clusters.

Root may write anywhere, so a file stands where each cache's folder would be made.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import epiloom
from epiloom.support import caches


@pytest.fixture
def cluster(tmp_path):
    """Runs Python on a copy of Epiloom, beside another library with a cached kernel, as umap has."""
    site = tmp_path / "site"
    shutil.copytree(Path(epiloom.__file__).parent, site / "epiloom", ignore=shutil.ignore_patterns("__pycache__"))
    (site / "other.py").write_text("import numba\n@numba.njit(cache=True)\ndef twice(x):\n    return 2 * x\n")
    for folder, _, _ in list(site.walk()):
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir()
    env = {key: value for key, value in os.environ.items() if key not in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    env |= {"PYTHONPATH": str(site), "HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}

    def python(code, *words, **more):
        command = [sys.executable, "-c", code, *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, env=env | more, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python


def test_a_run_finishes_and_the_next_compiles_nothing(cluster, typed, tmp_path):
    run = ["from epiloom.cli.main import main; main()", "run", *typed]
    first, second = (cluster(*run, NUMBA_DEBUG_CACHE="1") for _ in range(2))
    assert f"data saved to '{tmp_path}/tmp/epiloom-{os.getuid()}/" in first
    assert "data loaded" in second and "data saved" not in second
    assert (tmp_path / "results/comethdmr/regions.tsv").is_file()


@pytest.mark.slow
def test_other_libraries_compile_too(cluster):
    code = "from epiloom_mmcmcbayes import sample_asgn as f; print(len(f(range(20), draws=50).draws))"
    assert cluster(f"{code}; import other; print(other.twice(2))").split() == ["100", "4"]


@pytest.mark.parametrize("taken", ["open to all", "a link"])
def test_a_folder_that_another_user_could_fill_is_not_used(tmp_path, monkeypatch, taken):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = tmp_path / f"epiloom-{os.getuid()}"
    if taken == "a link":
        usual.symlink_to(tmp_path)
    else:
        usual.mkdir()
        usual.chmod(0o777)
    chosen = caches._private_folder.__wrapped__()
    assert chosen != usual and chosen.stat().st_mode & 0o777 == 0o700
