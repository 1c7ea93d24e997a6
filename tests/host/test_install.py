"""The package as users get it, away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*words, **options):
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def install(source, folder):
    """A new environment that borrows this one's libraries, though not its editable Epiloom."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (site / "libraries").mkdir()
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if "epiloom" not in library.name:
            (site / "libraries" / library.name).symlink_to(library)
    (site / "libraries.pth").write_text("libraries\n")
    call(folder / "bin/python", "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", source)
    return site


def installed_files(site):
    files = (path for path in site.glob("epiloom*/**/*") if path.is_file() and "dist-info" not in str(path))
    return {path.relative_to(site): path.read_bytes() for path in files if path.suffix != ".pyc"}


def test_the_demo_runs_from_a_wheel_and_a_git_url_installs_the_same(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    checkout = tmp_path / "checkout"
    for name in call("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    for words in (["init", "-q"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "t"]):
        call("git", *words, cwd=checkout)
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, checkout)
    from_wheel = install(next(tmp_path.glob("*.whl")), tmp_path / "wheel")
    from_git = install(f"git+{checkout.as_uri()}", tmp_path / "git")
    shutil.rmtree(checkout)
    assert installed_files(from_wheel) == installed_files(from_git)
    sources = call("git", "ls-files", "src", "plugins", ":!plugins/example", cwd=ROOT).split()
    assert {Path(name[name.index("epiloom") :]) for name in sources} == installed_files(from_wheel).keys()

    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    assert str(from_wheel) in call(tmp_path / "wheel/bin/python", "-c", "import epiloom; print(epiloom)", env=env)
    call(tmp_path / "wheel/bin/epiloom", "demo", "--engines", "sites,cells", cwd=tmp_path, env=env)
    assert (tmp_path / "results/report.html").is_file()
    assert "comethdmr" in call(tmp_path / "git/bin/epiloom", "engines", env=env)
