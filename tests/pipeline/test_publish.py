import zipfile

import pytest

from studies.releases import CLASSIC, ROOT, STRICT
from studies.runs import Launcher, words
from tests.outdirs import CLASHES, OUTPUTS, SHARED, contents, fill, record

pytestmark = [pytest.mark.nextflow, pytest.mark.xdist_group("nextflow")]


def test_results_reach_a_file_system_that_is_not_local(tmp_path):
    """A zip file stands in for an object store. The second run has another engine, and the third is the second."""
    for run, name in [("first", "a/x.tsv"), ("second", "b/y.tsv")]:
        (tmp_path / run).mkdir()
        (tmp_path / run / "table").write_text(run)
        (tmp_path / run / "run.json").write_text(record(name))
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


def test_the_users_files_are_refused_or_left_as_under_epiloom_run(tmp_path):
    folders = [fill(tmp_path / f"clash{number}", files) for number, (files, _) in enumerate(CLASHES.values())]
    before = list(map(contents, folders))
    shared, late = fill(tmp_path / "shared", SHARED), fill(tmp_path / "late", {"qc/samples.tsv": "mine"})
    killed = fill(tmp_path / "killed", {".moving.json": record("qc/samples.tsv", "b/y.tsv"), "qc/samples.tsv": "old"})
    (killed / "qc" / "my empty folder").mkdir()
    fill(tmp_path, {"new": "new", "run.json": record("qc/samples.tsv")})
    (tmp_path / "check.nf").write_text(f"""workflow {{
        {[folder.name for folder in (*folders, shared, killed)]}.each {{ println(Publish.check(file(it), {OUTPUTS})) }}
        def files = ['qc/samples.tsv': file('new'), 'run.json': file('run.json')]
        ['shared', 'killed', 'late'].each {{ println(Publish.replace(files, file(it), 's')) }}
    }}""")
    *said, meanwhile = Launcher(tmp_path).call("-q", "run", "check.nf", "-lib", ROOT / "lib").output.splitlines()
    for line, (_, name) in zip(said[:-4], CLASHES.values(), strict=True):
        assert f": {name}. Move them" in line
    assert said[-4:] == ["null"] * 4 and ": qc/samples.tsv. Move them" in meanwhile
    assert list(map(contents, folders)) == before and contents(late) == {"qc/samples.tsv": "mine"}

    new = {"qc/samples.tsv": "new", "run.json": record("qc/samples.tsv")}
    earlier = {f".earlier/{name}": text for name, text in SHARED.items() if text != "mine"}
    assert contents(shared) == new | earlier | {name: text for name, text in SHARED.items() if text == "mine"}
    assert contents(killed) == new | {
        ".earlier/qc/samples.tsv": "old",
        ".earlier/run.json": record("qc/samples.tsv", "b/y.tsv"),
    }
    assert not (shared / "gone").exists() and (killed / "qc" / "my empty folder").is_dir()


@pytest.mark.parametrize("parser", [pytest.param(CLASSIC, marks=pytest.mark.slow), STRICT])
def test_a_clash_ends_the_pipeline_before_any_work(tmp_path, cohort, parser):
    mine = {"multiqc/multiqc_report.html": "mine", "qc/fastqc.html": "mine"}
    fill(tmp_path / "results", mine)
    done = Launcher(tmp_path, parser).run(*words(cohort.write(tmp_path / "in")), "--engines", "remedy", fails=True)
    assert "multiqc/multiqc_report.html, qc/fastqc.html. Move them" in done.output
    assert [task["name"].rpartition(":")[2] for task in done.tasks] == ["PLAN (1)"]
    assert contents(tmp_path / "results") == mine
