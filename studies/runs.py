"""Starting Nextflow as a user would, and reading what it did."""

import csv
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from studies.releases import CLASSIC, ROOT, launcher

BIN = Path(sys.executable).parent
ENGINES = "clinical-outlier,comethdmr,methylseg,mmcmcbayes,remedy"


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def words(options):
    return [word for key, value in options.items() for word in (f"--{key}", str(value))]


def tables(outdir):
    """The bytes of every result that does not tell when or how it was made."""
    files = {path.relative_to(outdir): path for path in outdir.rglob("*") if path.is_file()}
    return {
        str(name): path.read_bytes()
        for name, path in files.items()
        if name.suffix != ".html" and name.parts[0] not in ("run.json", ".earlier", "demo")
    }


def differing(ours, theirs):
    return sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))


@dataclass
class Finished:
    status: int
    output: str
    tasks: list[dict[str, str]]

    def names(self, status="COMPLETED"):
        """Such as `MAP (remedy fit 1/3)`."""
        return sorted(task["name"].rpartition(":")[2] for task in self.tasks if task["status"] == status)

    def count(self, tag):
        """Of the completed tasks whose tag begins so."""
        return sum(name.partition("(")[2].startswith(tag) for name in self.names())


@dataclass
class Launcher:
    """Runs in one folder, which share a work folder and a history."""

    folder: Path
    parser: str = CLASSIC
    env: dict[str, str] = field(default_factory=dict)

    @property
    def trace(self):
        return self.folder / "trace.tsv"

    def environment(self):
        own = {"PATH": f"{BIN}:{os.environ['PATH']}", "NXF_HOME": str(self.folder / ".home"), "NXF_ANSI_LOG": "false"}
        return os.environ | own | {"NXF_SYNTAX_PARSER": self.parser} | self.env

    def start(self, *arguments):
        nextflow = launcher() or unavailable("no Nextflow; install Java 25 and Maven 3.10")
        self.trace.unlink(missing_ok=True)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
        return subprocess.Popen([nextflow, *map(str, arguments)], cwd=self.folder, env=self.environment(), **pipes)

    def call(self, *arguments, fails=False):
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        lines = self.trace.read_text().splitlines() if self.trace.exists() else []
        return Finished(process.returncode, output, list(csv.DictReader(lines, delimiter="\t")))

    def run(self, *arguments, pipeline=ROOT, fails=False):
        return self.call("run", pipeline, "-with-trace", self.trace, *arguments, fails=fails)

    def epiloom(self, *arguments):
        """The tables of the same analysis without Nextflow."""
        outdir = self.folder / "direct"
        command = [BIN / "epiloom", *arguments, "--outdir", outdir]
        done = subprocess.run(command, cwd=self.folder, env=self.environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return tables(outdir)
