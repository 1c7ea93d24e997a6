"""`report.html`: the overview, then a chapter for the samples, each engine, their consensus and the methods."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from epiloom.report import sample_page
from epiloom.report.cells import listed
from epiloom.report.consensus import consensus_sections
from epiloom.report.methods import methods, references
from epiloom.report.overview import CONSENSUS, Overview
from epiloom.report.patient_page import patient_list
from epiloom.report.region_tests import region_sections
from epiloom.report.render import render
from epiloom.report.search import search_index
from epiloom.report.study import Finding, Study
from epiloom.report.terms import TERMS
from epiloom.sections import Section, Table, Text
from epiloom.support.outputs import file_names

MAX_ROWS = 2000  # of an engine's table, unless there are more samples than this
SHOWN_WARNINGS = 5  # the others open on request


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: list[Section]
    description: str = ""
    badge: str = ""


def run_page(
    study: Study, overview: Overview, loci: pd.DataFrame, record: Mapping[str, Any], written: Container[str]
) -> str:
    verdicts = {each.job.name: each.verdicts for each in study.findings if each.verdicts is not None}
    chapters = [
        Chapter("Patients", [Section(title="", content=[patient_list(verdicts)])] if verdicts else []),
        Chapter("Samples", [Section(title="", content=[_samples(study)])]),
        Chapter("Quality control", study.qc),
        *(_engine(finding, study, written) for finding in study.findings),
        Chapter(CONSENSUS, consensus_sections(study, loci) if study.tests else []),
        Chapter("Methods", _methods(study, record)),
    ]
    return render(
        "report.html",
        (*sample_page.SCRIPTS, "tables.js", "search.js", "terms.js"),
        overview=overview,
        shown_warnings=SHOWN_WARNINGS,
        index=search_index(study),
        terms=TERMS,
        levels=study.levels,
        chapters=[chapter for chapter in chapters if chapter.sections or chapter.title in overview.found],
        time=record["time"][:16].replace("T", " "),
    )


def _samples(study: Study) -> Table:
    """Only the sheet's columns that the run used: the others may identify patients."""
    sheet, roles, excluded = study.cohort.sheet, study.cohort.roles, study.cohort.excluded
    used = filter(None, ["sample", roles.phenotype, *roles.adjusted, roles.subject_column])
    columns: dict[str, Any] = {name: sheet.columns[name] for name in used}
    checks = study.checks.set_index("sample").reindex(sheet.samples).dropna(axis=1, how="all")
    checks = checks[[*checks.select_dtypes(exclude="number"), *checks.select_dtypes("number")]]
    for name, column in Table(columns=dict(checks)).columns.items():
        columns[name if columns.get(name, column) == column else f"{name} (QC)"] = column
    table = Table(
        columns=columns,
        flagged=[name in excluded for name in sheet.samples],
        caption=("Marked samples failed quality control. " if excluded else "") + "The checks are in qc/samples.tsv.",
    )
    passed = (checks["status"] == "pass").tolist()
    return _rows(table, sorted(range(len(passed)), key=lambda row: (not table.flagged[row], passed[row])))


def _engine(finding: Finding, study: Study, written: Container[str]) -> Chapter:
    job, samples = finding.job, study.cohort.sheet.samples
    pages = {name: page for name, file in file_names(samples).items() if (page := f"{job.name}/{file}.html") in written}

    def fitted(table: Table) -> Table:
        count, most = max(map(len, table.columns.values()), default=0), max(MAX_ROWS, len(samples))
        if count > most:
            caption = f"The first {most:,} of {count:,} rows. {table.caption}"
            table = _rows(table, list(range(most))).model_copy(update={"caption": caption})
        links = {name: list(map(pages.get, cells)) for name, cells in table.columns.items() if name.lower() == "sample"}  # type: ignore[arg-type]
        return table.model_copy(update={"links": links | table.links})

    own = [
        section.model_copy(update={"content": [fitted(i) if isinstance(i, Table) else i for i in section.content]})
        for section in finding.sections
    ]
    shared = region_sections(finding, study) if job.kind == "region-test" else []
    badge = "published method" if finding.published else ""
    if job.kind == "covariate" and study.tests and not job.adjusts:
        badge = "not adjusted for"
    return Chapter(job.name, shared + own, job.description, badge)


def _rows(table: Table, rows: list[int]) -> Table:
    def take(cells: list[Any]) -> list[Any]:
        return cells and [cells[row] for row in rows]

    by_column = {
        field: {name: take(cells) for name, cells in getattr(table, field).items()} for field in ("columns", "links")
    }
    return table.model_copy(update=by_column | {"flagged": take(table.flagged), "details": table.details[: len(rows)]})


def _methods(study: Study, record: Mapping[str, Any]) -> list[Section]:
    cited = "\n".join(f"[{i}] {citation}" for i, citation in enumerate(references(study), 1))
    text = [Text(text=paragraph) for paragraph in methods(study)] + [Text(title="References", text=cited)] * bool(cited)
    left_out = [(each.what, each.count, each.reason, listed(each.names)) for each in study.left_out]
    options = record["options"] | {
        f"{engine}.{name}": value
        for engine, each in record["engines"].items()
        for name, value in each["options"].items()
    }
    given = [(f"--{name}", _typed(value)) for name, value in options.items() if value not in (None, [])]
    versions = record["versions"] | {"Nextflow": record.get("nextflow")}
    versions |= {f"{step} image": image for step, image in record["images"].items()}
    tables = {
        "What was left out": _table(["What", "Count", "Why", "Which"], left_out),
        "How the input was read": _table(["Item", "As"], list(record["facts"].items())),
        "Options": _table(["Option", "Value"], given),
        "Versions": _table(["Software", "Version"], [each for each in versions.items() if each[1]]),
    }
    sections = [Section(title=title, content=[table]) for title, table in tables.items() if table.columns]
    return [Section(title="For a paper", content=text), *sections]


def _table(headers: list[str], rows: list[Any]) -> Table:
    return Table(columns=dict(zip(headers, zip(*rows, strict=True), strict=False)))


def _typed(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
