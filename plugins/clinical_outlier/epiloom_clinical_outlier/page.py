"""A sample's printable page."""

from typing import Any

import numpy as np

import epiloom
from epiloom import Model
from epiloom.sections import Bars, Ranges, Section, Table, Text
from epiloom_clinical_outlier.assessment import Assessment
from epiloom_clinical_outlier.calls import CHANGES
from epiloom_clinical_outlier.haplotypes import ALIKE, DIFFER, UNCLEAR
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.panel import MULTI_LOCUS
from epiloom_clinical_outlier.prediction import Prediction
from epiloom_clinical_outlier.qc import describe_ages
from epiloom_clinical_outlier.reference import Reference

CAUTION = (
    "This is a screen, not a diagnosis. Confirm any finding by another assay, such as MS-MLPA. A normal result does "
    "not exclude a disorder or mosaicism, and methylation alone cannot tell a deletion, uniparental disomy and an "
    "epimutation apart."
)
LABELLED = (
    "The links between loci and disorders are model-labelled: no clinical expert has reviewed them for Epiloom. "
    "Check them against the literature and the patient's features."
)
FURTHER = {
    "abnormal": "Confirm the change by another assay, and look for its cause by copy-number and disomy testing. "
    "Offer genetic counselling.",
    "inconclusive": "Test by another assay, or test a new specimen. Healthy people get this result too.",
    "no-call": "Resolve the reason and repeat the test. This result says nothing of the patient.",
    "normal": "If a disorder is still suspected, consider another tissue, a targeted assay or sequencing.",
}
SHOWN_REGIONS = 10
FLANK = 2000  # bases around a locus, over which its change may run on

type Rows = list[dict[str, Any]]


def patient_page(
    record: dict[str, Any],
    reference: Reference,
    found: Assessment,
    prediction: Prediction | None,
    model: Model,
    options: ScreenOptions,
) -> list[Section]:
    checks = record["checks"]
    passed = all(check["status"] != "failed" for check in checks)
    sections = [_result(record)]
    if passed:
        sections.append(_loci(record["loci"], reference, found, options))
        sections += [_haplotypes(record["haplotypes"])] if record["haplotypes"] else []
        sections += [_regions(record)] if np.isfinite(record["outlier_fraction"]) else []
        sections += [_classifier(prediction)] if "classifier" in model.meta else []
    table = Table(
        columns=_columns(checks, {"Name": "name", "Status": "status", "Detail": "detail"}),
        flagged=[check["status"] == "failed" for check in checks],
    )
    return [*sections, Section(title="Checks", content=[table]), reference_section(reference, model)]


def reference_section(reference: Reference, model: Model) -> Section:
    meta, ages = model.meta, reference.ages
    sexes = f" ({meta['females']} female, {meta['males']} male)" if meta["females"] or meta["males"] else ""
    facts = {
        "Controls": f"{meta['controls']}{sexes}",
        "Ages": describe_ages(ages) if len(ages) else "not given",
        "Ranges": reference.adjustment,
        "Genome and array": f"{meta['genome']}, {meta['array'] or 'array not recognised'}",
        "Tissue": meta["tissue"] or "not declared",
        "Preprocessing": meta["preprocessing"] or "not declared",
        "Method": meta["method"],
        "Reference checksum (SHA-256)": model.checksum or "not stored",
        "Versions": f"reference format {model.version}, built with Epiloom {meta['built_with']}, "
        f"scored with Epiloom {epiloom.__version__}",
    }
    return Section(title="Reference", content=[Table(columns={"Item": list(facts), "Value": list(facts.values())})])


def _columns(rows: Rows, headings: dict[str, str]) -> dict[str, list[Any]]:
    return {heading: [row[name] for row in rows] for heading, name in headings.items()}


def _result(record: dict[str, Any]) -> Section:
    result, reason, loci = record["result"], record["reason"] or "", record["loci"]
    lacking = [row["locus"] for row in loci if row["call"] == "no-call"]
    if result == "normal":
        text = f"Normal at the {len(loci) - len(lacking)} of {len(loci)} loci that were assessed."
        lines = [Text(text=text, tone="warning" if lacking else "good")]
    else:
        word = result.replace("-", " ").capitalize()
        lines = [Text(text=f"{word}. {reason}", tone="alert" if result == "abnormal" else "warning")]
    if record["disorder"]:
        lines.append(Text(title="Interpretation", text=f"{_interpretation(record)} {LABELLED}"))
    if lacking and result != "no-call":
        lines.append(Text(text=f"This result says nothing of {', '.join(lacking)}, which could not be assessed."))
    lines += [Text(title="Further testing", text=FURTHER[result]), Text(title="Limits", text=CAUTION)]
    return Section(title="Result", content=[*lines])


def _interpretation(record: dict[str, Any]) -> str:
    """One reading of all the calls, never rival diagnoses."""
    if record["multi_locus"]:
        return (
            f"The pattern fits {MULTI_LOCUS}: no deletion or disomy of one chromosome explains all the changes. "
            "The loci do not tell which features the patient has, and the following are not separate diagnoses. "
            f"Each change taken alone is seen in: {record['disorder'].removeprefix(MULTI_LOCUS).strip('; ') or 'none'}."
        )
    if "; " in record["disorder"]:
        return (
            "The changes point to different disorders, so they do not settle on one. Each taken alone is seen in: "
            f"{record['disorder']}."
        )
    return f"The pattern fits: {record['disorder']}."


def _loci(rows: Rows, reference: Reference, found: Assessment, options: ScreenOptions) -> Section:
    scored = [row for row in rows if row["call"] != "no-call" and np.isfinite(row["z"])]
    content: list[Any] = []
    if changed := [row for row in scored if row["call"] != "normal"]:
        headings = {"Locus": "locus", "Call": "call", "CpGs": "n_cpgs", "Change in beta": "delta_beta"}
        columns = _columns(changed, headings | {"z": "z", "p": "p"})
        columns["Affected cells (95% interval)"] = [
            f"{row['affected_fraction']:.0%} ({row['affected_low']:.0%} to {row['affected_high']:.0%})"
            if row["call"] in CHANGES
            else None
            for row in changed
        ]
        caption = "Measured values do not reach 0 and 1, so the share of affected cells is understated."
        content.append(Table(columns=columns, flagged=[row["call"] in CHANGES for row in changed], caption=caption))
    if scored:
        caption = (
            f"Each bar is the reference range, which is {reference.adjustment}. Beyond it, p is below "
            f"{options.alpha:g} and beta has moved by at least {options.min_delta:g}. A diamond marks a locus that is "
            "called or inconclusive." + " The values are corrected for a batch shift." * found.corrected
        )
        parts = _columns(scored, {"labels": "locus", "value": "beta", "low": "normal_low", "high": "normal_high"})
        flagged = [row["call"] != "normal" for row in scored]
        content.append(
            Ranges.model_validate(parts | {"value_label": "Mean beta", "flagged": flagged, "caption": caption})
        )
    remarks: dict[str, list[str]] = {}
    for row in rows:
        if isinstance(row["reason"], str):
            status = {"no-call": "Not assessed", "normal": "Not called"}.get(row["call"], row["call"].capitalize())
            remarks.setdefault(f"{status} ({row['reason']})", []).append(row["locus"])
    if remarks:
        lines = [f"{remark}: {', '.join(names)}." for remark, names in remarks.items()]
        content.append(Text(text="\n".join(lines), tone="warning"))
    return Section(title="Loci", content=content or [Text(text="The panel is empty.", tone="warning")])


def _haplotypes(rows: Rows) -> Section:
    words = {DIFFER: "Yes", UNCLEAR: "Unclear"} | {state: f"No: {state}" for state in ALIKE.values()}
    columns = _columns(rows, {"Locus": "locus"})
    for side in "12":
        columns[f"Haplotype {side}: beta (reads)"] = [
            f"{row[f'beta_{side}']:.2f} ({row[f'reads_{side}']:.0f})" if row[f"reads_{side}"] else None for row in rows
        ]
    columns |= _columns(rows, {"Relative depth": "relative_depth"})
    columns["Do they differ?"] = [words.get(row["state"], f"Unknown: {row['state']}") for row in rows]
    table = Table(
        columns=columns,
        flagged=[row["state"] in ALIKE.values() for row in rows],
        caption="Haplotype numbers do not name parents, and may swap from one locus to the next. A locus that is not "
        "phased is not abnormal for that.",
    )
    lines = [f"{row['locus']}. {row['suggests']}." for row in rows if isinstance(row["suggests"], str)]
    hints = Text(text="\n".join(lines), caption="These hints follow from reasoning, and are untested on patients.")
    return Section(
        title="Haplotypes",
        description="At an imprinted locus one haplotype should be methylated and the other not.",
        content=[table, hints] if lines else [table],
    )


def _regions(record: dict[str, Any]) -> Section:
    """Only those away from the loci that are in question, which have been reported as findings."""
    findings = [row for row in record["loci"] if row["call"] not in ("normal", "no-call")]
    regions = [
        region
        for region in record["regions"]
        if not any(
            row["chrom"] == region["chrom"]
            and row["start"] - FLANK < region["end"]
            and region["start"] < row["end"] + FLANK
            for row in findings
        )
    ]
    text = (
        f"{record['outlier_fraction']:.2%} of probes lie beyond 3 in absolute z. Runs of them"
        f"{' away from the loci reported above' if findings else ''}: {len(regions):,}. This screen does not interpret "
        "such regions."
    )
    content: list[Any] = [Text(text=text)]
    if top := sorted(regions, key=lambda row: -abs(row["mean_z"]) * row["n_outliers"])[:SHOWN_REGIONS]:
        headings = {"Region": "region", "Outliers": "n_outliers", "Change in beta": "delta_beta", "Mean z": "mean_z"}
        title = "The strongest regions" if len(top) < len(regions) else ""
        content.append(Table(title=title, columns=_columns(top, headings)))
    return Section(title="Elsewhere in the genome", content=content)


def _classifier(prediction: Prediction | None) -> Section:
    if prediction is None:
        text = "No class is given, because a locus that the classifier reads was not measured."
        return Section(title="Classifier", content=[Text(text=text, tone="warning")])
    names, shares = map(list, zip(*prediction.ranked, strict=True))
    bars = Bars(
        value_label="Probability",
        categories=names,
        series={"Probability": shares},
        caption="It knows only these classes: a patient with another disorder is put into one of them.",
    )
    text = prediction.describe()
    return Section(
        title="Classifier", content=[Text(text=text, tone="warning" if prediction.near_tie else "plain"), bars]
    )
