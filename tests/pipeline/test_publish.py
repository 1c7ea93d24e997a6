import json
import zipfile

import pytest

from tests.pipeline.releases import ROOT
from tests.pipeline.runs import Launcher

pytestmark = [pytest.mark.nextflow, pytest.mark.xdist_group("nextflow")]


def test_results_reach_a_file_system_that_is_not_local(tmp_path):
    """A zip file stands in for an object store. The second run has another engine, and the third is the second."""
    for run, name in [("first", "a/x.tsv"), ("second", "b/y.tsv")]:
        (tmp_path / run).mkdir()
        (tmp_path / run / "table").write_text(run)
        (tmp_path / run / "run.json").write_text(json.dumps({"outputs": {name: ""}}))
    (tmp_path / "check.nf").write_text("""workflow {
        def store = java.nio.file.FileSystems.newFileSystem(file('store.zip'), [create: 'true'])
        def runs = [['first', 'a/x.tsv'], ['second', 'b/y.tsv'], ['second', 'b/y.tsv']]
        runs.each { run, name ->
            def files = [(name): file("${run}/table"), 'run.json': file("${run}/run.json")]
            Publish.replace(files, store.getPath('/out'), 's')
        }
        store.close()
    }""")
    Launcher(tmp_path).call("-q", "run", "check.nf", "-lib", ROOT / "lib")
    with zipfile.ZipFile(tmp_path / "store.zip") as store:
        files = {name: store.read(name).decode() for name in store.namelist() if not name.endswith("/")}
    earlier = {name.split("/", 3)[3]: files.pop(name) for name in list(files) if ".earlier" in name}
    assert files == {"out/b/y.tsv": "second", "out/run.json": (tmp_path / "second" / "run.json").read_text()}
    assert earlier == {"a/x.tsv": "first", "run.json": (tmp_path / "first" / "run.json").read_text()}


def test_only_large_results_are_linked_and_those_are_read_only(tmp_path):
    (tmp_path / "run.json").write_text("{}")
    for name, size in [("small", 10), ("large", 1_100_000_000)]:
        with (tmp_path / name).open("w") as sparse:
            sparse.truncate(size)
    (tmp_path / "check.nf").write_text("""workflow {
        ['small', 'large'].each { name ->
            Publish.replace(['a/table': file(name), 'run.json': file('run.json')], file("${name} out"), 's')
        }
    }""")
    Launcher(tmp_path).call("-q", "run", "check.nf", "-lib", ROOT / "lib")
    small, large = (tmp_path / f"{name} out" / "a" / "table" for name in ("small", "large"))
    assert not small.samefile(tmp_path / "small") and small.stat().st_mode & 0o200
    assert large.samefile(tmp_path / "large") and not large.stat().st_mode & 0o222
