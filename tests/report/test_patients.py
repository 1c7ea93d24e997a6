"""Each patient's page across the screens, as a clinician reads it on paper."""

import html
import json
import re
import subprocess
from dataclasses import replace
from datetime import datetime
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom.engines.context import Context
from epiloom.planning.settings import Settings
from epiloom.report.patient_page import Screened, patient_page
from studies.clinical_cohort import simulate
from tests.report import firefox
from tests.report.studies import MARKUP, job

ILL, TWIN, COPY, RUN_CONTROL, SPARSE = (f"S{number:04}" for number in range(10, 15))
IDENTIFIERS = {
    "Patient Name": "Ada Example",
    "MRN": "0012345",
    "Date of birth": "2026-03-01",
    "Tissue": "blood",
    "Specimen condition": "haemolysed",
    "Requested by": MARKUP,
    "Indication": "Macroglossia and overgrowth",
}
LABORATORY = {"laboratory": "Northside Genetics", "laboratory_address": "1 Example Road, Leeds"}


def text_of(path):
    return html.unescape(re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", path.read_text(), flags=re.DOTALL))


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """Ten controls; a patient; two with the same values; a run control that is not normal; one with few values."""
    cohort = simulate(10, {"BWS2": 5}, probes=600)
    cohort.beta[:, 12] = cohort.beta[:, 11]
    cohort.beta[np.arange(len(cohort.beta)) % 3 > 0, 14] = np.nan
    cohort.sheet = cohort.sheet.drop(columns="age").assign(Tissue="blood", Expected=[None] * 13 + ["normal", None])
    for column, cell in IDENTIFIERS.items():
        cohort.sheet.loc[10, column] = cell
    return cohort.write(tmp_path_factory.mktemp("input")) | {"phenotype": "group", "baseline": "control"}


@pytest.fixture(scope="module")
def results(options, tmp_path_factory):
    return epiloom.run(**options, **LABORATORY, outdir=tmp_path_factory.mktemp("run") / "results").outdir


def test_a_page_holds_what_a_laboratory_report_must(results):
    text = text_of(results / "patients" / f"{ILL}.html")
    wanted = [*IDENTIFIERS.values(), *LABORATORY.values(), f"Reported {datetime.now().year}", "Signature"]
    wanted += ["clinical-outlier: abnormal", "Beckwith-Wiedemann", "model-labelled", "Further testing", "Limits"]
    assert [each for each in wanted if each not in text] == []
    assert "not given" in text_of(results / "patients" / "S0000.html")
    assert "Ada Example" not in (results / "report.html").read_text()


@pytest.mark.parametrize("folder", ["patients", "clinical-outlier"])
def test_a_page_shows_the_runs_warnings_and_names_nobody_else(results, folder):
    text = text_of(results / folder / f"{ILL}.html")
    assert "A run control failed" in text and "not adjusted for age" in text and "ranges are wide" in text
    assert set(re.findall(r"S\d{4}", text)) == {ILL}


def test_identical_samples_and_failed_ones_are_no_call_with_the_reason(results):
    samples = pd.read_csv(results / "clinical-outlier" / "samples.tsv", sep="\t", index_col=0)
    for name, reason in {TWIN: "likely mix-up", COPY: "likely mix-up", SPARSE: "too few values"}.items():
        assert samples.at[name, "result"] == "no-call" and reason in samples.at[name, "reason"]
        text = text_of(results / "patients" / f"{name}.html")
        assert "clinical-outlier: no-call" in text and reason in text and "Beckwith" not in text


def test_a_screen_that_ignores_a_failure_is_overruled(options, tmp_path, monkeypatch):
    def careless(self, hook, call=Context.call, **arguments):
        answer = call(self, hook, **arguments)
        if hook == "apply":
            answer.rows["samples"]["result"] = "normal"
            return replace(answer, record={"result": "normal"})
        return answer

    monkeypatch.setattr(Context, "call", careless)
    folder = epiloom.run(**options, outdir=tmp_path).outdir / "clinical-outlier"
    assert json.loads((folder / "json" / f"{TWIN}.json").read_text())["result"] == "no-call"
    samples = pd.read_csv(folder / "samples.tsv", sep="\t").query("result == 'no-call'")
    assert samples["sample"].tolist() == [TWIN, COPY, SPARSE]


def test_the_overview_links_every_sample_with_the_abnormal_first(results):
    links = re.findall(r'href="(patients/[^"]+)"', (results / "report.html").read_text())
    assert links[:2] == [f"patients/{ILL}.html", f"patients/{RUN_CONTROL}.html"]
    assert sorted(results / each for each in links) == sorted((results / "patients").iterdir()) and len(links) == 15


def test_another_screens_state_is_given_at_each_called_locus(tmp_path):
    calls = {"inside": (100, "loss"), "beyond": (900, "gain"), "healthy": (150, "normal")}
    loci = [{"locus": name, "chrom": "chr1", "start": at, "end": at + 9, "call": c} for name, (at, c) in calls.items()]
    intervals = [{"chrom": chrom, "start": 0, "end": 500, "text": f"one copy of {chrom}"} for chrom in ("chr1", "chr2")]
    screened = [
        Screened(job("a"), {"result": "abnormal", "loci": loci}, []),
        Screened(job("b"), {"result": "abnormal", "intervals": intervals}, []),
    ]
    facts = dict.fromkeys(["Patient", "Patient ID", "Sample"], "x")
    (tmp_path / "page").write_text(patient_page(facts, Settings.model_construct(), [], screened))
    text = " ".join(text_of(tmp_path / "page").split())
    assert "inside loss one copy of chr1 beyond gain not assessed" in text and "healthy" not in text


@pytest.mark.browser
def test_the_heat_map_names_its_loci_and_samples(visit, results):
    figure = visit(results / "report.html").locator("section", has_text="Z-scores on the panel").locator("figure")
    figure.scroll_into_view_if_needed()
    labels = " ".join(figure.locator("svg text").all_text_contents())
    assert ILL in labels and "KCNQ1OT1:TSS-DMR" in labels and "z-score" in labels


@pytest.mark.browser
@pytest.mark.parametrize("name", ["chromium", "firefox-esr"])
def test_the_printed_page_is_whole_and_names_the_patient_on_each_sheet(name, results, program, request, tmp_path):
    page, pdf = results / "patients" / f"{ILL}.html", tmp_path / "page.pdf"
    if name == "chromium":
        pdf.write_bytes(request.getfixturevalue("visit")(page).pdf(prefer_css_page_size=True))
    else:
        pdf.write_bytes(firefox.print_page(program(name), page, tmp_path / "profile"))
    *sheets, _ = subprocess.check_output([program("pdftotext"), "-raw", pdf, "-"], text=True).split("\f")
    sheets = [" ".join(normalize("NFKC", sheet).split()) for sheet in sheets]  # Firefox keeps ligatures
    assert 2 <= len(sheets) <= 4 and all("Ada Example" in sheet and ILL in sheet for sheet in sheets)
    assert "clinical-outlier: abnormal" in sheets[0] and "A run control failed" in sheets[0]
    assert "End of report" in sheets[-1]
    # The figure is drawn, and no word is lost at a sheet's edge.
    printed = "".join("".join(sheets).split())
    assert "Meanbeta" in printed and "GNAS-XL:Ex1-DMR" in printed
    shown = re.sub(r"<(noscript|title)>.*?</\1>", "", page.read_text())
    (tmp_path / "shown").write_text(shown)
    assert [word for word in text_of(tmp_path / "shown").split() if word not in printed] == []
