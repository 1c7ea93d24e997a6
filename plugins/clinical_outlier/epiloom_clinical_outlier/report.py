"""The run's tables, warnings and report sections."""

from typing import Any

import numpy as np
import pandas as pd

from epiloom import Design, Model, Result, Tables
from epiloom.sections import Section, Table, Text
from epiloom.stats.screens import DECLARED, cells, declared
from epiloom_clinical_outlier import figures, haplotypes, validation
from epiloom_clinical_outlier.calls import CHANGES
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.page import CAUTION, LABELLED, reference_section
from epiloom_clinical_outlier.people import RESULTS
from epiloom_clinical_outlier.reference import Reference, open_reference

FEW_CONTROLS = 30
SHOWN_ROWS = 500
ROLES = {"members": "reference", "trained": "training", "test": "test", "left_out": "left out"}


def report(rows: Tables, model: Model, design: Design, options: ScreenOptions) -> Result:
    reference = open_reference(model.arrays)
    samples, loci = _typed(rows["samples"]), rows["loci"]
    tables = {"samples.tsv": samples, "loci.tsv": loci, "outlier_regions.tsv": rows["regions"]}
    called = loci[loci["call"].isin(CHANGES)]
    tables["calls.bed"] = called[["chrom", "start", "end"]].assign(name=called["sample"] + " " + called["call"])
    tables["haplotypes.tsv"] = rows.get("haplotypes", pd.DataFrame(columns=["sample", *haplotypes.COLUMNS, "suggests"]))
    warnings = _warnings(reference, samples, loci, model, design, options)
    sections = [_results(samples)]

    controls = validation.run_controls(samples, loci, design, options)
    tables["run_controls.tsv"] = controls
    if len(controls):
        table = Table(columns=dict(controls), flagged=~controls["passed"].to_numpy())
        sections.append(Section(title="Run controls", content=[table]))
    missed = [
        f"Run control '{row.sample}' failed: expected {row.expected}, found {row.observed}. Review the whole batch."
        for row in controls.itertuples()
        if not row.passed
    ]
    # A patient's page leaves out the warnings that name other samples.
    withheld = "A run control failed in this run. Release none of its results until the batch has been reviewed."
    warnings[:0] = [*missed, withheld] if missed else []

    if len(rows.get("heatmap", ())):
        sections.append(figures.heatmap(reference, rows["heatmap"], samples))
    if len(called) and (reference.adjusts_age or reference.adjusts_sex):
        sections.append(figures.adjustment(called, reference))
    if "classifier" in model.meta:
        section, evaluation = _classifier(samples, model, design, options)
        sections.append(section)
        tables |= evaluation
    sections.append(reference_section(reference, model))
    if model.private:
        tables["reference_samples.tsv"] = _roles(model)
        left_out = tables["reference_samples.tsv"].query("role == 'left out'")
        if len(left_out):
            sections[-1].content.append(Table(title="Left out", columns=dict(left_out[["sample", "reason"]])))
            warnings.append(
                f"Left out of the reference, for a failed check or an outlying locus: {_some(left_out['sample'])}."
            )

    count = {result: int((samples["result"] == result).sum()) for result in RESULTS}
    counts = ", ".join(f"{n:,} {result}" for result, n in count.items())
    summary = f"Of {len(samples):,} sample{'s' * (len(samples) != 1)}: {counts}."
    if missed:
        summary += f" {len(missed)} run control(s) failed."
    return Result(summary, _methods(reference, model, options), warnings, sections, tables)


def _some(names: pd.Series) -> str:
    return ", ".join(names.head(10)) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _typed(samples: pd.DataFrame) -> pd.DataFrame:
    """Fixed column types, which would otherwise depend on which samples have no value."""
    kinds = dict.fromkeys(
        ["reason", "loci_not_assessed", "abnormal_loci", "disorder", "predicted_class", "inconclusive_loci"], "str"
    )
    kinds |= {"multi_locus": "boolean", "near_tie": "boolean", "outlier_regions": "Int64"}
    return samples.astype({name: kind for name, kind in kinds.items() if name in samples})


def _results(samples: pd.DataFrame) -> Section:
    notable = samples[samples["result"] != "normal"].sort_values("result", kind="stable").head(SHOWN_ROWS)
    content: list[Any] = [Text(text=f"{CAUTION} {LABELLED}")]
    if len(notable):
        columns = {name: notable[name].fillna("") for name in ("sample", "result", "reason", "disorder")}
        content.append(
            Table(columns=columns, flagged=notable["result"] == "abnormal", caption="samples.tsv has every sample.")
        )
    else:
        content.append(Text(text="No sample is abnormal, and all passed their checks."))
    return Section(title="Samples to review", content=content)


def _roles(model: Model) -> pd.DataFrame:
    reasons = dict(zip(model.private["left_out"], model.private["left_out_reason"].tolist(), strict=True))
    rows = [
        (name, role, reasons.get(name)) for key, role in ROLES.items() for name in sorted(model.private[key].tolist())
    ]
    return pd.DataFrame(rows, columns=["sample", "role", "reason"], dtype="str")


def _classifier(samples: pd.DataFrame, model: Model, design: Design, options: ScreenOptions) -> tuple[Section, Tables]:
    about = model.meta["classifier"]
    models = Table(
        title="Models",
        columns={"Model": about["models"], "Weight": about["weights"], "Accuracy": about["out_of_fold_accuracy"]},
        caption=f"Out-of-fold accuracy on the {sum(about['sizes'])} training samples.",
    )
    if not options.labels:
        return Section(title="Classifier", content=[models]), {}
    unseen = validation.held_out(samples, model, design, options)
    tested = unseen.dropna()
    names = list(dict.fromkeys([*about["classes"], *sorted(tested["label"])]))
    matrix = validation.confusion(tested["label"].to_numpy(str), tested["predicted_class"].to_numpy(str), names)
    scores = validation.metrics(matrix, names)
    accuracy, low, high = validation.exact_interval(np.trace(matrix), matrix.sum())
    text = (
        f"Accuracy on {len(tested)} held-out samples: {accuracy:.3f} (95% interval {low:.3f} to {high:.3f}). "
        f"A further {len(unseen) - len(tested)} were given no class."
    )
    counts = {"label": names, **{f"predicted_{name}": matrix[:, index] for index, name in enumerate(names)}}
    intervals = {
        heading: [
            "" if np.isnan(value) else f"{value:.2f} ({low:.2f} to {high:.2f})"
            for value, low, high in scores[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
        for name, heading in {"precision": "Precision", "recall": "Recall", "f1": "F1"}.items()
    }
    content: list[Any] = [
        Text(text=text),
        Table(title="Confusion matrix", columns={name.replace("_", " ", 1): each for name, each in counts.items()}),
        Table(title="By class, with 95% intervals", columns={"Class": names, "Samples": scores["n"], **intervals}),
        models,
    ]
    overall = pd.DataFrame({"n": [len(tested)], "accuracy": [accuracy], "accuracy_low": [low], "accuracy_high": [high]})
    tables = {"confusion": pd.DataFrame(counts), "metrics": scores, "accuracy": overall}
    return Section(title="Classifier", content=content), {
        f"classifier/{name}.tsv": each for name, each in tables.items()
    }


def _warnings(
    reference: Reference,
    samples: pd.DataFrame,
    loci: pd.DataFrame,
    model: Model,
    design: Design,
    options: ScreenOptions,
) -> list[str]:
    meta, warnings = model.meta, []
    if not reference.strata:
        return ["There are no controls, so loci were judged by their haplotypes alone. Mosaic changes can be missed."]
    for what, adjusted in {"age": reference.adjusts_age, "sex": reference.adjusts_sex}.items():
        if not adjusted:
            known = len(reference.ages) if what == "age" else meta["females"] + meta["males"]
            why = (
                f"the controls are too few, or too alike in {what}" if known else f"the controls' {what} was not given"
            )
            warnings.append(f"The reference is not adjusted for {what}: {why}.")
    if reference.adjusts_sex and not any(cells(design, "sex")):
        warnings.append("The sheet gives no sex, so it was read from the X chromosome, and no mismatch can be found.")
    if meta["controls"] < FEW_CONTROLS:
        warnings.append(
            f"With only {meta['controls']} controls the reference ranges are wide, and mosaic changes can be missed."
        )
    assessed = loci.loc[loci["call"] != "no-call", "locus"].nunique()
    if not len(reference.panel.name):
        warnings.append(f"There is no built-in panel for {meta['genome']}, so no locus is called. Give a BED file.")
    elif (samples["result"] != "no-call").any() and assessed < len(reference.panel.name):
        warnings.append(
            f"{len(reference.panel.name) - assessed} of the panel's {len(reference.panel.name)} loci could not be "
            "assessed in any sample. A normal result says nothing of them."
        )
    marginal = samples["sample"].isin(model.private.get("members", ())) & samples["result"].isin(
        ["abnormal", "inconclusive"]
    )
    if marginal.any():
        warnings.append(
            f"Controls that are near or just beyond the limits of the reference range stay in it as normal variation: "
            f"{_some(samples.loc[marginal, 'sample'])}. Take them out of the controls if you doubt them."
        )
    warnings += [
        f"The reference does not record its {what}, so these samples' {what} could not be checked against it."
        for what in DECLARED
        if not meta[what] and declared(design, options, what)
    ]
    return warnings


def _methods(reference: Reference, model: Model, options: ScreenOptions) -> str:
    if not reference.strata:
        return "Each sample's two haplotypes were compared at the imprinted loci, without controls."
    scores = (
        f"Probes were given the {options.score} z-score of Walsh et al. (2024)"
        if reference.published
        else "Residuals were converted to z-scores through a t distribution fitted to held-out controls"
    )
    text = (
        f"The mean and spread of each probe's logit beta were fitted to {model.meta['controls']} controls, "
        f"{reference.adjustment}. "
        f"{scores}, and controls were scored leave-one-out. A locus was called when its mean beta differed from the "
        f"reference by at least {options.min_delta:g}, with a two-sided p below {options.alpha:g}, provided that one "
        f"call in the sample held at {options.sample_alpha:g} after Bonferroni correction. Weaker evidence was "
        "inconclusive. Batch shifts were estimated on probes outside the panel, and corrected where they exceeded "
        "those of the controls."
    )
    if "classifier" in model.meta:
        text += (
            " Classes were predicted by a weighted ensemble, chosen on out-of-fold predictions, from the panel's "
            "z-scores and a UMAP embedding of the other deviating probes."
        )
    return text
