"""Output folders that hold a user's files, for the tests of both ways to publish."""

import json
import re
from pathlib import Path


def record(*outputs):
    return json.dumps({"versions": {"epiloom": "0.1.0"}, "outputs": dict.fromkeys(outputs, "")})


OUTPUTS = ["report.html", "qc", "multiqc", "consensus.tsv", "comethdmr"]
# What is in the folder, and the name that the refusal gives. A Path is a link's target.
CLASHES = {
    "own qc": ({"qc/fastqc.html": "mine"}, "qc/fastqc.html"),
    "own multiqc": ({"multiqc/data/stats.txt": "mine"}, "multiqc/data/stats.txt"),
    "own report": ({"report.html": "mine"}, "report.html"),
    "own consensus": ({"consensus.tsv": "mine"}, "consensus.tsv"),
    "a file of an engine's name": ({"comethdmr": "mine"}, "comethdmr"),
    "another program's record": ({"run.json": '{"outputs": {"a.txt": ""}}', "a.txt": "mine"}, "run.json"),
    "a record that is no JSON": ({"run.json": "mine"}, "run.json"),
    "a file added to a run": ({"run.json": record("qc/a.tsv"), "qc/a.tsv": "old", "qc/b.tsv": "mine"}, "qc/b.tsv"),
    "a link to listed files": ({"run.json": record("qc/a.tsv"), "kept/a.tsv": "mine", "qc": Path("kept")}, "qc"),
    "a link to nothing": ({"report.html": Path("nowhere")}, "report.html"),
    "a file where earlier runs go": ({".earlier": "mine"}, ".earlier"),
}
# An earlier run, among files that are in no one's way. Its record also names some that it has no right to.
SHARED = {
    "run.json": record("qc/samples.tsv", "other/a.tsv", "gone/deep/a.tsv", "deleted.tsv", "../new", "other", "/"),
    **dict.fromkeys(["qc/samples.tsv", "other/a.tsv", "gone/deep/a.tsv"], "old"),
    **dict.fromkeys(["notes.txt", "qc/.DS_Store", "other/notes.txt", "figures/a.png"], "mine"),
}


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(content) if isinstance(content, Path) else (folder / name).write_text(content)
    return folder


def contents(folder):
    """As `fill` takes them, without the times in the names of earlier runs."""
    paths = [parent / name for parent, _, names in folder.walk() for name in names]
    return {
        re.sub(r"^\.earlier/[^/]+", ".earlier", path.relative_to(folder).as_posix()): (
            path.readlink() if path.is_symlink() else path.read_text(errors="replace")
        )
        for path in paths
    }
