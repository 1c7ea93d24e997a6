"""`visit` fails any test whose page logs an error or makes a request."""

import re

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import simulate
from epiloom.report.sample_page import sample_page
from epiloom.sections import Section, Table
from tests.report.pages import all_drawn, chapter, choose, column, fits, point_at, search
from tests.report.studies import MARKUP, every_kind, job, regions, result, sheet, write_report

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    results = [result("a", regions(), sections=[every_kind("word")]), result("b", regions(hits=range(5, 20)))]
    return write_report(tmp_path_factory.mktemp("report"), results, sheet(30))[0] / "report.html"


def test_tables_sort_by_value_and_search_all_their_rows(visit, report):
    page = visit(report)
    samples = chapter(page, "Samples")
    ages = sorted(sheet(30)["age"], key=int)
    samples.get_by_role("button", name="age").click()
    assert column(samples, 3) == ages[:10]
    samples.get_by_role("button", name="age").click()
    assert column(samples, 3) == ages[::-1][:10]
    samples.get_by_role("button", name="sample").click()
    samples.get_by_role("button", name="Show more").click()
    assert column(samples, 1) == sheet(30)["sample"]
    samples.get_by_role("searchbox").fill("s3 CASE")
    assert column(samples, 1) == ["S30"]


def test_a_row_opens_its_own_region_after_sorting(visit, report):
    table = chapter(visit(report), "a").locator(".opens")
    assert table.locator("figcaption:visible").inner_text() == "chr1:1001-1100 (GENE0)"
    table.get_by_role("button", name="p", exact=True).dblclick()
    assert [float(p) for p in column(table, 8)] == sorted(regions()["p"].nsmallest(20).map("{:.3g}".format).map(float))[
        :9:-1
    ]
    table.get_by_role("searchbox").fill("GENE7")
    table.get_by_role("cell", name="GENE7", exact=True).click()
    assert table.locator("figcaption:visible").inner_text() == "chr1:8001-8100 (GENE7)"
    assert "case (n = 15)" in table.locator("svg:visible").text_content()


def test_the_pointer_names_a_hit(visit, report):
    page = visit(report)
    manhattan = page.locator("figure", has_text="Manhattan plot").first
    assert point_at(manhattan, "path[stroke='#d55e00']").startswith("chr1:1001-1100 GENE0\n")


def test_a_narrow_screen_needs_no_sideways_scrolling(visit, report):
    page = visit(report, width=360)
    assert all_drawn(page)
    assert fits(page)


def test_markup_shows_as_text(visit, tmp_path):
    columns = sheet(levels=["control", MARKUP], phenotype=f"column {MARKUP}")
    columns["sample"][0] = f"sample {MARKUP}"
    table = regions(contrast=f"{MARKUP} vs control", gene=f"gene {MARKUP}", context=MARKUP)
    texts = {"summary": MARKUP, "methods": MARKUP, "warnings": [MARKUP], "sections": [every_kind(MARKUP)]}
    results = [result("a", table, **texts), result("b", table)]
    out, _ = write_report(tmp_path, results, columns, phenotype=f"column {MARKUP}")
    (out / "sample.html").write_text(sample_page(MARKUP, job("a"), [every_kind(MARKUP)]), encoding="utf-8")
    for name, kinds in {"report.html": ["sample ", "column ", "gene ", ""], "sample.html": [""]}.items():
        page = visit(out / name)
        for index in range(7):
            choose(page.locator(".choice"), index)
            page.locator(".choice svg:visible").hover()
            assert all_drawn(page)
        assert all(kind + MARKUP in page.inner_text("main") for kind in kinds)
        assert MARKUP in page.locator("svg text").all_text_contents()
        if name == "report.html":
            assert f"gene {MARKUP.partition(';')[0]}" in search(page, "chr1:1001")
        assert page.locator("img, b").count() == 0
        assert page.evaluate("window.ran") is None


AWKWARD = {
    "no hits": ([regions(hits=[])] * 2, {}, "No region is significant"),
    "no rows": ([regions(0)] * 2, {}, "There are no regions"),
    "one row": ([regions(1, gene=None, context=None, island=None)], {}, "Position on chr1 (Mb)"),
    "no p or q": ([regions(p=np.nan, q=np.nan), regions(p=np.nan)], {}, "12 of 12 loci"),
    "all failed": ([regions(hits=[], p=np.nan, q=np.nan, effect=np.nan, status="constant")], {}, "100% of the tests"),
    "trend": ([regions(contrast="age")], {"phenotype": "age", "baseline": None, "covariates": []}, "per unit of age"),
    "three contrasts": (
        [pd.concat([regions(contrast=f"{level} vs control") for level in "xyz"])],
        {"columns": sheet(levels=["control", *"xyz"])},
        "z vs control: Volcano plot",
    ),
}


@pytest.mark.parametrize(("tables", "options", "text"), AWKWARD.values(), ids=AWKWARD)
def test_awkward_results_still_make_a_page(visit, tmp_path, tables, options, text):
    results = [result(f"e{i}", table, sections=[every_kind("empty", 0)]) for i, table in enumerate(tables)]
    page = visit(write_report(tmp_path, results, **options)[0] / "report.html")
    assert text in page.text_content("main")
    assert all_drawn(page)


def test_a_large_cohorts_page_is_small_and_works(visit, tmp_path):
    results = [result(name, regions(85_000, hits=range(0, 85_000, 4), chromosomes=22)) for name in "abc"]
    path = write_report(tmp_path, results, sheet(1000))[0] / "report.html"
    assert path.stat().st_size < 15e6
    page = visit(path)
    chapter(page, "Samples").get_by_role("searchbox").fill("S1000")
    assert column(chapter(page, "Samples"), 1) == ["S1000"]
    assert "Significant: 1 of 1 region." in search(page, "GENE84996")
    assert page.locator("svg *").count() < 2000  # what keeps scrolling smooth


def test_a_samples_page_prints_whole_on_a4(visit, tmp_path):
    rows = Table(columns={"locus": [f"L{i}" for i in range(60)], "why": ["a long reason, " * 8] * 60})
    path = tmp_path / "page.html"
    path.write_text(sample_page("P1", job("a"), [every_kind("word"), Section(title="Loci", content=[rows])]), "utf-8")
    page = visit(path, width=688)  # the paper, less its margins
    sizes = set(re.findall(rb"/MediaBox \[0 0 (\d+)\.\d+ (\d+)", page.pdf(prefer_css_page_size=True)))
    assert sizes == {(b"594", b"841")}
    page.emulate_media(media="print")
    assert page.get_by_text("L59").is_visible()
    assert all_drawn(page)
    assert fits(page)


def test_a_whole_run_with_markup_in_the_sheet(visit, tmp_path):
    options = simulate.cohort(n_cpgs=4000, n_samples=24, effect=2).write(tmp_path)
    table = pd.read_csv(options["input"]).replace({"group": {"case": MARKUP}})
    table.to_csv(options["input"], index=False)
    finished = epiloom.run(**options, engines="remedy,comethdmr", outdir=tmp_path / "out")
    page = visit(finished.report)
    assert f"{MARKUP} (n = 12) against control (n = 12)" in page.inner_text("header")
    top = pd.read_csv(finished.outdir / "remedy/regions.tsv", sep="\t").sort_values("p")["region"].iloc[0]
    assert column(chapter(page, "remedy").locator(".opens"), 1)[0] == top
    assert all_drawn(page)
    assert page.locator("img, b").count() == 0
