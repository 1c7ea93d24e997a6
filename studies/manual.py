"""Runs the manual's examples, for the test of its pages and for its figures."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path


def run_page(page: Path, folder: Path, site: Path) -> None:
    """Run the page's `sh` blocks in `folder`, then its `python` blocks. A block headed `# name.ext` is a file to write.

    What the page installs goes into `site`, not into the environment that others share.
    """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": str(site)}
    aside = f"pip install --no-index --no-build-isolation --target {shlex.quote(str(site))}"
    code = {"sh": "", "python": ""}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(block)
        elif language in code:
            code[language] += block.replace("pip install", aside)
    for command in ["bash", "-ec", code["sh"]], [sys.executable, "-c", code["python"]]:
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)
