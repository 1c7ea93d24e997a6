"""A sample's printable page."""

from typing import Any

import numpy as np
import pandas as pd

import epiloom
from epiloom import Model
from epiloom.sections import Bars, Ranges, Section, Table, Text
from epiloom_clinical_outlier.guards import Check, describe_ages
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.prediction import Prediction
from epiloom_clinical_outlier.scores import Person
from epiloom_clinical_outlier.sexes import sex_name

CAUTION = (
    "This is a screen, not a diagnosis. Confirm any finding by another assay, such as MS-MLPA. A normal result does "
    "not exclude a disorder, and methylation cannot tell a deletion, uniparental disomy and an epimutation apart."
)
SHOWN_REGIONS = 10


def patient_page(
    summary: dict[str, Any],
    loci: pd.DataFrame,
    regions: pd.DataFrame,
    checks: list[Check],
    prediction: Prediction | None,
    person: Person,
    model: Model,
    options: ScreenOptions,
) -> list[Section]:
    sections = [_result(summary, loci)]
    if summary["result"] != "no-call":
        sections += [_loci(loci, person, options), _regions(summary, regions)]
        if "classifier" in model.meta:
            sections.append(_classifier(prediction))
    table = Table(
        columns={heading: [vars(each)[heading.lower()] for each in checks] for heading in ("Name", "Status", "Detail")},
        flagged=[check.status == "failed" for check in checks],
    )
    return [*sections, Section(title="Checks", content=[table]), reference_section(model)]


def reference_section(model: Model) -> Section:
    meta, ages = model.meta, model.arrays["all.ages"]
    sexes = f" ({meta['females']} female, {meta['males']} male)" if meta["females"] or meta["males"] else ""
    facts = {
        "Controls": f"{meta['controls']}{sexes}",
        "Ages": describe_ages(ages) if len(ages) else "not given",
        "Genome and array": f"{meta['genome']}, {meta['array'] or 'array not recognised'}",
        "Tissue": meta["tissue"] or "not declared",
        "Preprocessing": meta["preprocessing"] or "not declared",
        "Method": meta["method"],
        "Reference checksum (SHA-256)": model.checksum or "not stored",
        "Versions": f"reference format {model.version}, built with Epiloom {meta['built_with']}, "
        f"scored with Epiloom {epiloom.__version__}",
    }
    return Section(title="Reference", content=[Table(columns={"Item": list(facts), "Value": list(facts.values())})])


def _result(summary: dict[str, Any], loci: pd.DataFrame) -> Section:
    assessed = int(np.sum(loci["call"].to_numpy() != "no-call"))
    reason = summary["reason"] or ""
    if summary["result"] == "no-call":
        lines = [Text(text=f"No call. {reason}", tone="warning")]
    elif summary["result"] == "abnormal":
        lines = [Text(text=f"Abnormal. {reason}", tone="alert")]
        lines += [Text(text=f"The pattern fits: {summary['disorder']}.")] if summary["disorder"] else []
    elif assessed:
        text = f"Normal at the {assessed} of {len(loci)} loci that were assessed. {reason}".strip()
        lines = [Text(text=text, tone="warning" if reason else "good")]
    else:
        lines = [Text(text=f"The sample passed its checks. {reason}", tone="warning")]
    return Section(title="Result", content=[*lines, Text(text=CAUTION)])


def _loci(loci: pd.DataFrame, person: Person, options: ScreenOptions) -> Section:
    rows = loci.to_dict("records")
    assessed = [row for row in rows if row["call"] != "no-call"]
    changed = [row for row in assessed if row["call"] != "normal"]

    def column(name: str, of: list[dict[Any, Any]] = assessed) -> list[Any]:
        return [row[name] for row in of]

    content: list[Any] = []
    if changed:
        cells = [f"{r['affected_fraction']:.0%} ({r['affected_low']:.0%} to {r['affected_high']:.0%})" for r in changed]
        columns = {
            "Locus": column("locus", changed),
            "Call": column("call", changed),
            "Probes": column("n_cpgs", changed),
            "Change in beta": column("delta_beta", changed),
            "z": column("z", changed),
            "p": column("p", changed),
            "Affected cells (95% interval)": cells,
        }
        caption = "Arrays do not reach 0 and 1, so the share of affected cells is understated."
        content.append(Table(columns=columns, caption=caption))
    if assessed:
        age = "unknown" if np.isnan(person.age) else f"{person.age:.3g} years"
        content.append(
            Ranges(
                value_label="Mean beta",
                labels=column("locus"),
                value=column("beta"),
                low=column("normal_low"),
                high=column("normal_high"),
                flagged=[call != "normal" for call in column("call")],
                caption=f"Each bar is the reference range at this age ({age}) and sex ({sex_name(person.female)}). "
                f"Beyond it, p is below {options.alpha:g} and beta has moved by at least {options.min_delta:g}.",
            )
        )
    remarks: dict[str, list[str]] = {}
    for row in rows:
        if isinstance(row["reason"], str):
            status = "Not assessed" if row["call"] == "no-call" else "Not called"
            remarks.setdefault(f"{status} ({row['reason']})", []).append(row["locus"])
    content += [Text(text=f"{remark}: {', '.join(names)}.", tone="warning") for remark, names in remarks.items()]
    return Section(title="Loci", content=content or [Text(text="The panel is empty.", tone="warning")])


def _regions(summary: dict[str, Any], regions: pd.DataFrame) -> Section:
    text = (
        f"{summary['outlier_fraction']:.2%} of probes lie beyond 3 in absolute z, and they form {len(regions):,} "
        "region(s). Healthy people have such regions too, and they do not change the result."
    )
    content: list[Any] = [Text(text=text)]
    if len(regions):
        strength = regions["mean_z"].abs().to_numpy() * regions["n_outliers"].to_numpy()
        top = regions.iloc[np.argsort(-strength, kind="stable")[:SHOWN_REGIONS]]
        headings = {"Region": "region", "Outliers": "n_outliers", "Change in beta": "delta_beta", "Mean z": "mean_z"}
        columns = {heading: top[name] for heading, name in headings.items()}
        content.append(Table(title="The strongest regions" if len(top) < len(regions) else "", columns=columns))
    return Section(title="Across the genome", content=content)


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
