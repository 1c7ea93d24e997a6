"""What a reader asks of a report next. The tests share three pages."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import simulate
from epiloom.engines.genes import by_gene
from tests.report.pages import all_drawn, chapter, choose, column, fits, point_at, search
from tests.report.studies import regions, result, sheet, write_report

pytestmark = pytest.mark.browser
WARNING = "a reason that is long enough to need more room than a phone has"


@pytest.fixture(scope="module")
def made_up(tmp_path_factory, visit_once):
    """Engine a calls regions 0 to 59, of which 1 and 2 differ in variance alone; b calls 2 and 3."""
    classes = pd.Series(["DMR", "VMR", "VMR", *["DMR"] * 57]).reindex(range(200))
    a = regions(hits=range(60), **{"class": classes})
    a.loc[[150, 151], "gene"] = "TWICE;ALIAS"
    a.loc[160, ["p", "q", "status"]] = np.nan, np.nan, "constant"
    results = [result("a", a), result("b", regions(100, hits=[2, 3], chromosomes=1))]
    out, _ = write_report(tmp_path_factory.mktemp("made_up"), results, sheet(30), checks={"reason": WARNING})
    return visit_once(out / "report.html")


@pytest.fixture
def page(made_up):
    made_up.set_viewport_size({"width": 1280, "height": 900})
    return made_up


@pytest.fixture(scope="module")
def run(tmp_path_factory, visit_once):
    """A whole run on 60 samples, of which S04 has many missing values."""
    folder = tmp_path_factory.mktemp("run")
    options = simulate.cohort(n_cpgs=4000, n_samples=60, domains=True).write(folder)
    betas = pd.read_csv(options["matrix"], index_col=0)
    betas.iloc[::3, 3] = np.nan
    betas.to_csv(options["matrix"])
    return visit_once(epiloom.run(**options, engines="methylseg", outdir=folder / "out").report)


def test_search_finds_a_gene_beyond_the_top_regions(page):
    answer = search(page, " gene55 ")
    assert "a\nSignificant: 1 of 1 region.\nb\nTested and not significant: 1 region." in answer
    assert column(page.locator("#answer"), 2) == ["chr1:56001-56100"] * 2


def test_search_tells_not_significant_from_not_tested(page):
    assert "a\nTested and not significant: 2 regions. The best is shown.\nb\nNot tested" in search(page, "alias")
    assert search(page, "GENE160").startswith("GENE160 was not tested")  # its fit failed
    assert search(page, "BRCA1").startswith("BRCA1 was not tested")


def test_search_takes_positions_and_offers_similar_names(page):
    assert "a\nSignificant: 2 regions.\nb\nSignificant: 1 region." in search(page, "1:4,100-5,001")
    assert "a\nNo significant region." in search(page, "chr1:4101-5000")
    search(page, "TWI")
    page.get_by_role("button", name="TWICE").click()
    page.get_by_text("2 regions").wait_for()


def test_a_search_of_the_top_regions_leads_to_all_results(page):
    top = chapter(page, "a").locator(".opens")
    top.get_by_role("searchbox").fill("GENE41")
    top.get_by_role("button", name="Search all results").click()
    page.locator("#answer").get_by_text("chr1:42001-42100").first.wait_for()
    top.get_by_role("searchbox").fill("")


@pytest.fixture(scope="module")
def dozen(tmp_path_factory, visit_once):
    """Twelve engines, each with a long summary and a warning."""
    kinds = ["region-test"] * 4 + ["covariate"] * 3 + ["segmenter", "follow-up"] + ["screen"] * 3
    summary = "1,234 of 85,000 regions are significant at FDR 0.05: 1,000 DMR, 200 VMR and 34 DVMR, as this run found."
    results = [
        result(f"engine-{i}", regions() if i < 4 else None, kind=kind, adjusts=i == 4, summary=summary)
        | {"warnings": [f"{i} {WARNING}, and a second clause.", "All say this."]}
        for i, kind in enumerate(kinds)
    ]
    results[4]["covariates"] = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["B", "NK"])
    cpgs = regions(300, hits=[250], probe=[f"cg{i:08}_TC21" for i in range(300)])
    results[3]["by_gene/cpgs.tsv.gz"] = by_gene(cpgs)
    return visit_once(write_report(tmp_path_factory.mktemp("dozen"), results, sheet(30))[0] / "report.html")


def test_the_first_screen_of_a_dozen_engines_says_what_was_found_adjusted_for_and_doubted(dozen):
    header = dozen.locator("header")
    assert "adjusting for age and engine-4 (2 estimated columns)." in header.inner_text()
    assert header.locator(".found dd", has_text="not adjusted for").count() == 2
    assert header.locator(".found dd").count() == 13  # with the consensus
    assert header.evaluate("header => header.getBoundingClientRect().bottom") < 900
    assert header.locator("li:visible").count() == 5
    header.get_by_text("8 more", exact=True).press("Space")
    assert header.locator("li:visible").count() == 13
    assert header.get_by_text("All say this").count() == 1


def test_search_covers_a_large_table_of_cpgs(dozen):
    assert "engine-3, CpGs\nSignificant: 1 of 1 CpG." in search(dozen, "GENE250")
    assert "engine-3, CpGs\nTested and not significant: 1 CpG." in search(dozen, "GENE251")
    assert "chr2:251001-251100" in search(dozen, "cg00000250")
    assert "No significant CpG" in search(dozen, "cg00000251")


def test_a_change_in_variance_alone_is_neither_up_nor_down(page):
    top = chapter(page, "a").locator(".opens")
    assert column(top, top.locator("th").all_inner_texts().index("Class") + 1)[:4] == ["DMR", "VMR", "VMR", "DMR"]
    loci = chapter(page, "Consensus").locator(".table").first
    directions = dict(zip(column(loci, 2), column(loci, 3), strict=True))
    assert [directions[f"GENE{i}"] for i in range(3)] == ["up", "variance", "up"]  # b sees the last one's mean rise


def test_the_pointer_gives_a_values_sample_and_true_position(page):
    figure = chapter(page, "a").locator(".detail:visible figure")
    tip = point_at(figure, "path[stroke='#d55e00'][opacity='0.8']")
    assert tip.startswith("S2\ncase (n = 15)\nPosition on chr1 (bp): 1,001\n")


def test_a_saved_figure_has_a_title_and_a_name_of_its_own(page, run):
    def save(figure, kind):
        with figure.page.expect_download() as download:
            figure.get_by_role("button", name=kind).press("Space")
        return download.value.suggested_filename, download.value.path().read_bytes()

    volcano = chapter(page, "b").locator("figure", has_text="Volcano plot")
    name, svg = save(volcano, "SVG")
    assert name == "b-Across-the-genome-Volcano-plot.svg"
    assert {"b: Across the genome: Volcano plot", "Difference in M-value"} < set(ElementTree.fromstring(svg).itertext())
    name, png = save(chapter(run, "Quality control").locator("figure").first, "PNG")
    assert (name, png[:4]) == ("Quality-control-Beta-densities.png", b"\x89PNG")
    titles = run.locator("svg").evaluate_all("all => all.map(each => each.ariaLabel)")
    assert len(set(titles)) == len(titles)


def test_space_opens_a_row_and_sorts_a_column(page):
    top = chapter(page, "b").locator(".opens")
    top.locator("tbody tr").nth(1).press("Space")
    assert top.locator("figcaption:visible").inner_text() == "chr1:4001-4100 (GENE3)"
    top.get_by_role("button", name="Effect").press("Space")
    assert top.locator("th[aria-sort]").inner_text().startswith("Effect")


def test_a_phone_shows_every_warning_effect_p_and_q(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator(".opens.cards").first.wait_for()
    assert fits(page)
    assert chapter(page, "Samples").get_by_text(WARNING).first.is_visible()
    cells = page.locator("td:visible").evaluate_all("all => all.map(td => [td.dataset.label, td.getClientRects()[0]])")
    assert {"reason", "Effect", "p", "q"} < {label for label, _ in cells}
    assert all(0 <= box["x"] <= box["x"] + box["width"] <= 390 for _, box in cells)


def test_abbreviations_are_explained(page, run):
    assert page.locator("header").get_by_role("link", name="FDR").get_attribute("title").startswith("False discovery")
    assert page.locator("th", has_text="SE").get_by_text("SE", exact=True).first.locator("..").get_attribute("title")
    assert {"CpG", "FDR", "QQ", "SE", "VMR", "p", "q"} < set(page.locator("#terms dt:visible").all_inner_texts())
    listed = set(run.locator("#terms dt:visible").all_inner_texts())
    assert {"PMD", "PC", "QC"} < listed and "VMR" not in listed


def test_the_pca_marks_a_flagged_sample(run):
    figure = run.locator("section", has_text="Principal components").locator("figure").first
    assert "Flagged by QC" in figure.locator("svg").text_content()
    assert point_at(figure, "path[stroke='#000000']", beside=7).startswith("S04: many missing values")


def test_methylseg_offers_every_sample_and_says_where_its_domains_are(run):
    part = chapter(run, "methylseg")
    for picker in part.locator(".choice").all():
        assert picker.locator("option").count() == 60
        choose(picker, 59)
        assert "S60" in picker.locator("svg").get_attribute("aria-label")
        assert "Position" in picker.locator("svg").text_content()
    assert all_drawn(run)
    tip = point_at(part.locator("figure", has_text="How often"), "path[stroke-linejoin]")
    assert tip.startswith("chr11: 0.")
    assert column(part.locator("section", has_text="Shared PMDs").last, 1)[0].startswith("chr")
