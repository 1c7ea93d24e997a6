"""One laboratory report for each patient, across all the screens that ran, and the run's list of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from epiloom.design import Sheet
from epiloom.planning.jobs import Job
from epiloom.planning.settings import Settings
from epiloom.readers.headers import find
from epiloom.report.render import render
from epiloom.report.sample_page import SCRIPTS
from epiloom.sections import Section, Table, Text
from epiloom.support.outputs import file_names

FOLDER = "patients"
NOT_GIVEN = "not given"
# Each line of the page's head, and the sheet columns that may fill it.
COLUMNS = {
    "Patient": ["patient_name", "patient", "name"],
    "Patient ID": ["patient_id", "mrn", "medical_record_number"],
    "Date of birth": ["date_of_birth", "birth_date", "dob"],
    "Age in years": ["age"],
    "Sex": ["sex"],
    "Sample": ["sample"],
    "Accession": ["accession", "specimen_id"],
    "Specimen": ["specimen", "specimen_type", "tissue", "tissue_type"],
    "Specimen condition": ["specimen_condition", "specimen_defect"],
    "Collected": ["collected", "collection_date", "date_collected"],
    "Received": ["received", "date_received"],
    "Requested by": ["requested_by", "clinician", "physician"],
    "Clinical question": ["clinical_question", "indication"],
}
REQUIRED = {"Patient", "Patient ID", "Specimen", "Clinical question"}  # shown as not given, where others are left out
URGENCY = {"abnormal": 0, "positive": 0, "inconclusive": 1, "no-call": 2, "normal": 3, "negative": 3}
TONES = ["alert", "warning", "warning", "good"]


@dataclass(frozen=True)
class Screened:
    """What one screen said of one sample."""

    job: Job
    record: Mapping[str, Any]
    sections: Sequence[Section]

    @property
    def result(self) -> str:
        return self.record.get("result") or "no-call"

    @property
    def headline(self) -> Text:
        """The screen's own first words, which qualify its result, if they are marked as such."""
        first = next((item for section in self.sections[:1] for item in section.content), None)
        if isinstance(first, Text) and first.tone != "plain":
            return first
        return Text.model_validate({"text": self.record.get("reason") or "", "tone": TONES[urgency(self.result)]})


def urgency(result: str) -> int:
    return URGENCY.get(result, 1)


def about_patient(sheet: Sheet, jobs: Sequence[Job]) -> Callable[[str], dict[str, str]]:
    """Gives a sample's identifiers, by their headings on the page."""
    header, row = list(sheet.columns), {name: i for i, name in enumerate(sheet.samples)}
    found = {heading: header[at] for heading, names in COLUMNS.items() if (at := find(header, names)) is not None}
    declared = next((job.options["tissue"] for job in jobs if job.options.get("tissue")), None)

    def facts(sample: str) -> dict[str, str]:
        cells = {heading: sheet.columns[column][row[sample]] for heading, column in found.items()}
        cells["Specimen"] = cells.get("Specimen") or declared
        if age := cells.get("Age in years"):
            cells["Age in years"] = f"{float(age):.3g}"
        return {each: cells.get(each) or NOT_GIVEN for each in COLUMNS if cells.get(each) or each in REQUIRED}

    return facts


def patient_page(
    facts: Mapping[str, str], settings: Settings, warnings: Sequence[Section], screened: Sequence[Screened]
) -> str:
    identifiers = [facts[each] for each in ("Patient", "Patient ID") if facts[each] != NOT_GIVEN]
    return render(
        "patient.html",
        SCRIPTS,
        running=" · ".join([*identifiers, f"Sample {facts['Sample']}"]),
        laboratory=settings.laboratory or f"Laboratory {NOT_GIVEN}",
        address=settings.laboratory_address or f"Address {NOT_GIVEN}",
        date=datetime.now().astimezone().date().isoformat(),
        facts=facts,
        screened=screened,
        sections=[*warnings, *_loci_in_other_screens(screened)],
    )


def patient_list(results: Mapping[str, pd.DataFrame]) -> Table:
    """Every sample, the most urgent first. `results` holds each screen's `sample`, `result` and `reason`."""
    by_screen = {name: table.set_index("sample") for name, table in results.items()}
    found = pd.DataFrame({name: table["result"] for name, table in by_screen.items()}).sort_index()
    worst = found.map(urgency).min(axis=1).sort_values(kind="stable")
    found, files = found.loc[worst.index], file_names(found.index.tolist())
    reasons = [
        " ".join(dict.fromkeys(filter(None, (table.at[sample, "reason"] for table in by_screen.values()))))
        for sample in found.index
    ]
    return Table(
        columns={"Sample": found.index.tolist(), **{name: found[name].tolist() for name in found}, "Why": reasons},
        links={"Sample": [f"{FOLDER}/{files[sample]}.html" for sample in found.index]},
        flagged=(worst == 0).tolist(),
        caption="Each name opens that patient's page.",
    )


def _loci_in_other_screens(screened: Sequence[Screened]) -> list[Section]:
    """At each locus that one screen calls, what the screens that give `intervals` found there."""
    loci = [
        locus
        for each in screened
        for locus in each.record.get("loci", [])
        if locus.keys() >= {"locus", "chrom", "start", "end", "call"} and locus["call"] not in ("normal", "no-call")
    ]
    tilings = {each.job.name: each.record["intervals"] for each in screened if "intervals" in each.record}
    if not loci or not tilings:
        return []

    def at(locus: Mapping[str, Any], intervals: Sequence[Mapping[str, Any]]) -> str:
        near = (each for each in intervals if each["chrom"] == locus["chrom"])
        texts = [each["text"] for each in near if each["start"] < locus["end"] and locus["start"] < each["end"]]
        return "; ".join(dict.fromkeys(texts)) or "not assessed"

    columns = {"Locus": [locus["locus"] for locus in loci], "Methylation": [locus["call"] for locus in loci]}
    columns |= {name: [at(locus, intervals) for locus in loci] for name, intervals in tilings.items()}
    return [Section(title="Other screens at the loci in question", content=[Table(columns=columns)])]
