import hashlib
import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from epiloom.engines.genes import by_gene
from epiloom.ingest.cohort import LeftOut, Source
from epiloom.report.sample_page import sample_page
from epiloom.sections import Choice, Plot, Section, Series, Table
from tests.report.studies import MARKUP, every_kind, job, regions, result, sheet, write_report


def loci(out):
    return pd.read_csv(out / "consensus.tsv", sep="\t")


def page(out):
    return (out / "report.html").read_text(encoding="utf-8")


def test_consensus_joins_overlapping_calls_and_sets_them_against_domains(tmp_path):
    domains = pd.DataFrame({"chrom": "chr1", "start": [0, 2090], "end": [1060, 3500]})
    out, summary = write_report(
        tmp_path,
        [
            result("a", regions(hits=[0, 1, 2])),
            result("b", regions(hits=[1, 2, 150], shift=50, effect=np.where(np.arange(200) == 2, -1, 1), p=np.nan)),
            result("c", kind="segmenter", **{"domains/PMD": domains}),
        ],
    )
    assert loci(out)[["region", "n_engines", "engines", "direction", "in_PMD"]].to_numpy().tolist() == [
        ["chr1:1001-1100", 1, "a", "up", True],
        ["chr1:2001-2150", 2, "a,b", "up", False],
        ["chr1:3001-3150", 2, "a,b", "mixed", True],
        ["chr2:151051-151150", 1, "b", "up", False],
    ]
    assert loci(out)["b_effect"].tolist() == pytest.approx([np.nan, 1, -1, 1], nan_ok=True)
    assert summary[:3] == [f"{name}: Summary of {name}." for name in "abc"]
    assert summary[3] == "Consensus: 2 of 4 loci are called by both."


def test_consensus_keeps_contrasts_apart(tmp_path):
    def both(first, second):
        return pd.concat([regions(hits=first, contrast="x vs control"), regions(hits=second, contrast="y vs control")])

    results = [result("a", both([0, 3], [1])), result("b", both([1, 3], [0]))]
    out, _ = write_report(tmp_path, results, sheet(levels=["control", "x", "y"]))
    assert loci(out)["start"].tolist() == [1000, 1000, 2000, 2000, 4000]
    assert loci(out)["n_engines"].tolist() == [1, 1, 1, 1, 2]


def test_consensus_has_the_same_columns_when_nothing_is_found(tmp_path):
    found, _ = write_report(tmp_path / "1", [result("a", regions()), result("b", regions())])
    nothing, _ = write_report(tmp_path / "2", [result("a", regions(hits=[])), result("b", regions(0))])
    assert loci(nothing).empty
    assert list(loci(nothing)) == list(loci(found))


def test_the_record_lists_every_output_with_its_checksum(tmp_path):
    (tmp_path / "out/a/json").mkdir(parents=True)
    (tmp_path / "out/a/json/S1.json").write_text("{}")
    launch = {"nextflow": "25.04.4", "images": {"dmr": "epiloom-dmr:1"}}
    cohort = {"inputs": {"input": Source(name="sheet.csv", sha256="ab")}}
    out, _ = write_report(tmp_path, [result("a", regions(), options={"size": 3})], cohort=cohort, launch=launch)
    record = json.loads((out / "run.json").read_text())
    assert {"a/json/S1.json", "report.html", "qc/samples.tsv", "consensus.tsv"} < set(record["outputs"])
    for name, digest in record["outputs"].items():
        assert hashlib.sha256((out / name).read_bytes()).hexdigest() == digest
    assert launch.items() <= record.items()
    assert record["inputs"] == {"input": {"name": "sheet.csv", "sha256": "ab"}}
    assert (record["versions"]["a"], record["engines"]["a"]["options"]) == ("1.2", {"size": 3})
    assert "epiloom-dmr:1" in page(out)


def test_the_record_and_the_page_tell_each_steps_own_versions(tmp_path):
    results = [result("a", regions()), result("b", regions(), libraries={"numpy": "1.9", "torch": "3"})]
    out, _ = write_report(tmp_path, results, cohort={"libraries": {"numpy": "2.0"}})
    record = json.loads((out / "run.json").read_text())
    numpy = {step: versions["numpy"] for step, versions in record["libraries"].items() if versions}
    assert numpy == {"ingest": "2.0", "a": "2.0", "b": "1.9", "report": np.__version__}
    assert record["versions"]["numpy"] == f"2.0 (ingest, a); 1.9 (b); {np.__version__} (report)"
    assert record["versions"]["torch"] == "3" and record["versions"]["numpy"] in page(out)


def test_passwords_signatures_and_unused_columns_stay_out(tmp_path):
    address = "https://me:Confidential@store.test/targets.bed?signature=Confidential"
    out, _ = write_report(tmp_path, [result("a", regions(), options={"panel": address})], regions=address)
    assert "https://store.test/targets.bed" in page(out)
    assert not [path for path in out.rglob("*.*") if "Confidential" in path.read_text(encoding="utf-8")]


def test_what_needs_attention_reaches_the_summary(tmp_path):
    failed = np.arange(200) >= 150
    p = np.where(failed, np.nan, 0.1)
    table = regions(p=p, q=p, status=np.where(failed, "did not converge", "ok"))
    cohort = {
        "excluded": {"S3": "too many missing values"},
        "left_out": [LeftOut(what="samples", reason="not in the sheet", count=1, names=["X9"])],
        "warnings": ["Mind the batches."],
    }
    engine = result("a", table, options={"method": "published"}, warnings=["Few controls."])
    out, summary = write_report(tmp_path, [engine], cohort=cohort)
    expected = ["λ = 5.95", "X9", "S3 (too many missing", "Mind the", "a: Few controls.", "published", "25% of"]
    for part, line in zip(expected, summary[1:], strict=True):
        assert part in line
    assert "case (n = 6) against control (n = 5), adjusting for age" in page(out)
    assert json.loads((out / "run.json").read_text())["left_out"][1]["count"] == 50


def test_a_clean_run_raises_no_warning(tmp_path):
    assert write_report(tmp_path, [result("a", regions())])[1] == ["a: Summary of a."]


def test_a_run_without_engines_says_so(tmp_path):
    out, _ = write_report(tmp_path, [])
    assert "No engine ran." in page(out) and not (out / "tracks").exists()


def test_methods_say_how_the_regions_came_about(tmp_path):
    found, _ = write_report(tmp_path / "1", [result("a", regions())])
    given, _ = write_report(tmp_path / "2", [result("a", regions())], regions="some/panel.bed")
    assert "by finder [1] (min_cpgs = 3)" in page(found)
    assert "[2] A paper on a." in page(found)
    assert "were those of panel.bed" in page(given)
    assert "A paper on finder" not in page(given)


@pytest.mark.parametrize(("genome", "build"), [("hg19", "hg19"), ("GRCh38", "hg38"), ("my-assembly", None)])
def test_browser_links_name_the_build(tmp_path, genome, build):
    out, _ = write_report(tmp_path, [result("a", regions())], genome=genome)
    assert (f"db={build}&amp;position=chr1%3A1001-1100" in page(out)) if build else ("ucsc.edu" not in page(out))


def test_each_engine_has_a_track_and_the_session_opens_them(tmp_path):
    a = regions(hits=[0, 1, 2], effect=[1, -1, 0.1] + [0] * 197, **{"class": ["DMR", "DMR", "VMR"] + [None] * 197})
    span = pd.DataFrame({"chrom": ["chr2"], "start": [10], "end": [90]})
    results = [
        result("a", a, **{"by_gene/cpgs.tsv.gz": by_gene(regions(hits=[7], probe="cg1"))}),
        result("b", regions(hits=[])),
        result("c", kind="segmenter", **{"domains/PMD": span}),
        result("d", kind="screen", **{"beds/calls.bed": span.assign(label='S1 "loss" <é>')}),
        result("e", kind="follow-up"),
    ]
    out, _ = write_report(tmp_path, results, genome="GRCh38", elsewhere={"c/S2.bed": ""})
    session = ElementTree.parse(out / "tracks/igv_session.xml").getroot()
    paths = [each.get("path") for each in session.iter("Resource")]
    assert (session.get("genome"), session.get("locus")) == ("hg38", "chr1:1-6100")
    assert paths == ["a.bed", "a.cpgs.bed", "b.bed", "c.bed", "d.bed", "../c/S2.bed"]
    tracks = {path: (out / "tracks" / path).read_text().splitlines() for path in paths[:-1]}
    assert all(re.fullmatch(r'track name="[\w.]+" .*itemRgb="On".* db=hg38', each[0]) for each in tracks.values())
    assert [row.split("\t") for row in tracks["a.bed"][1:]] == [
        ["chr1", "1000", "1100", "GENE0|DMR", "97", ".", "1000", "1100", "213,94,0"],
        ["chr1", "2000", "2100", "GENE1|DMR", "94", ".", "2000", "2100", "0,114,178"],
        ["chr1", "3000", "3100", "GENE2|VMR", "92", ".", "3000", "3100", "0,158,115"],
    ]
    names = [[row.split("\t")[3] for row in tracks[path][1:]] for path in paths[1:-1]]
    assert names == [["cg1|GENE7"], [], ["PMD"], ["S1__loss_____"]]


def test_an_engines_table_links_samples_to_their_pages(tmp_path):
    (tmp_path / "out/a").mkdir(parents=True)
    (tmp_path / "out/a/S2.html").touch()
    section = Section(title="Calls", content=[Table(columns={"sample": ["S1", "S2"]})])
    out, _ = write_report(tmp_path, [result("a", kind="screen", sections=[section])], phenotype=None, baseline=None)
    assert 'href="a/S2.html"' in page(out)
    assert "S1.html" not in page(out)


def test_an_engine_cannot_swamp_the_page(tmp_path):
    x, y = np.random.default_rng(0).uniform(size=(2, 2000))
    plots = [Plot(x_label="", y_label="", series=[Series(x=x, y=y)])] * 400
    section = Section(title="Much", content=[Table(columns={"row": np.arange(100_000)}), Choice(figures=plots)])
    out, _ = write_report(tmp_path, [result("a", kind="screen", sections=[section])])
    assert "The first 2,000 of 100,000 rows." in page(out)
    assert "of 400 figures." in page(out)
    assert len(page(out)) < 3.5e6


def test_a_samples_page_is_small_and_its_text_needs_no_script():
    text = sample_page("P1", job("a", "screen"), [every_kind("result")])
    assert len(text) < 50_000
    assert "<td>result" in text
    assert text == sample_page("P1", job("a", "screen"), [every_kind("result")])


def test_the_step_needs_no_engine_and_no_heavy_library():
    code = "import sys, epiloom.report.collect; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not [name for name in loaded if name in ("scipy", "numba", "sklearn") or name.startswith("epiloom_")]


def test_multiqc_reads_every_sample_and_meets_no_markup(tmp_path, program):
    names = [MARKUP, "=1+1", "+A1", "a.sorted.bam", "a", "A", "007", "7", *(f"S{i}" for i in range(500))]
    columns = sheet(len(names), levels=["control", MARKUP]) | {"sample": names}
    checks = {"reason": ["=HYPERLINK(1)", *[MARKUP] * (len(names) - 1)], "passed": True, "sex": None}
    out, _ = write_report(tmp_path, [result("a", regions(), warnings=[MARKUP])], columns, checks=checks)
    command = [program("multiqc"), "--no-version-check", "--no-ai", "--strict", "-o", tmp_path / "mqc", out / "multiqc"]
    subprocess.run(command, check=True, cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)})
    made = (tmp_path / "mqc/multiqc_report.html").read_text(encoding="utf-8")
    assert "Summary of a." in made
    assert "<img src=x" not in made + (tmp_path / "mqc/multiqc_data/multiqc_data.json").read_text()
    (path,) = (tmp_path / "mqc/multiqc_data").glob("*epiloom_samples*.txt")
    table = pd.read_csv(path, sep="\t", dtype=str)
    assert table.iloc[:, 0].nunique() == len(names)
    assert {"a.sorted.bam", "007", "7"} < set(table.iloc[:, 0])
    assert not table.stack().str.match("[=+@]").any()
