"""One sample's result. It depends on the sample and the reference alone, never on the batch."""

from typing import Any

import numpy as np
import pandas as pd

import epiloom
from epiloom import Array, Design, Model, Sample, SampleResult
from epiloom.stats.screens import chromosomes, positions, site_keys
from epiloom_clinical_outlier import qc
from epiloom_clinical_outlier.assessment import Assessment, assess, call_person
from epiloom_clinical_outlier.calls import CHANGES, affected_fraction
from epiloom_clinical_outlier.haplotypes import haplotype_table, mechanisms, with_haplotypes
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.outliers import outlier_regions, probe_table
from epiloom_clinical_outlier.page import patient_page
from epiloom_clinical_outlier.panel import MULTI_LOCUS, Panel, disorder_by_locus, disorders, multi_locus
from epiloom_clinical_outlier.people import ages_and_sexes
from epiloom_clinical_outlier.prediction import Prediction, predict
from epiloom_clinical_outlier.reference import Reference, open_reference
from epiloom_clinical_outlier.scores import Person, score_kind
from epiloom_clinical_outlier.tails import OUTLIER

CONFIDENT = 0.1  # the most probability that the classifier may leave to the controls' class, to be believed alone


def screen_sample(sample: Sample, model: Model, design: Design, options: ScreenOptions) -> SampleResult:
    reference = open_reference(model.arrays)
    panel, kind = reference.panel, score_kind(reference, options.score)
    (age,), (female,) = ages_and_sexes(design, [design.sheet.columns["sample"].index(sample.name)])
    person = Person(age, female, member=sample.name in model.private.get("members", ()))
    keys = site_keys(sample.sites)
    found = assess(reference, keys, sample.beta, person, options)
    checks = [qc.Check("Sample", "failed", sample.problem)] if sample.problem else found.checks
    failed = qc.failures(checks)

    call, reason, strong = call_person(found, panel, options)
    rows = {}
    if failed:
        call, reason = np.full(len(call), "no-call"), np.full(len(call), "the sample failed its checks")
    elif sample.haplotypes is not None and len(call):
        phased = haplotype_table(sample, keys, panel, options)
        call, reason, strong = with_haplotypes(phased, panel, (call, reason, strong), options)
        rows["haplotypes"] = phased.assign(suggests=_text(mechanisms(phased, call)))[panel.autosomal]
    loci = _loci(reference, found, call, reason, bool(failed), options)
    classified = "classifier" in model.meta
    prediction = predict(model, reference, found) if classified and not failed else None
    z = found.scores.z(kind)
    regions = outlier_regions(found.scores, kind).iloc[: 0 if failed else None]
    summary = _summary(panel, call, strong, prediction, failed, qc.outlier_fraction(z))
    summary["outlier_regions"] = None if failed else len(regions)
    if classified:
        summary |= _class_columns(prediction, model.meta["classifier"]["classes"])
    summary["inconclusive_loci"] = ";".join(panel.name[call == "inconclusive"]) or None

    files = {"outliers/{}.tsv": probe_table(found.scores, np.flatnonzero(np.abs(z) > OUTLIER), kind, sample.sites)}
    if options.zscores:
        files["zscores/{}.tsv.gz"] = probe_table(
            found.scores, np.flatnonzero(found.scores.row >= 0), kind, sample.sites
        )
    rows |= {"samples": pd.DataFrame([summary]), "loci": loci, "regions": regions}
    if not failed:
        rows["heatmap"] = pd.DataFrame({"z": found.scores.at(reference.shown_probes()[0], kind)})
    record = {
        **summary,
        "loci": loci.to_dict("records"),
        "regions": regions.to_dict("records"),
        "haplotypes": rows["haplotypes"].to_dict("records") if "haplotypes" in rows else [],
        "checks": [vars(check) for check in checks],
        "reference": {"checksum": model.checksum, "format": model.version, **model.meta},
        "epiloom": epiloom.__version__,
    }
    page = patient_page(record, reference, found, prediction, model, options)
    return SampleResult(rows, record, files, page)


def _loci(
    reference: Reference, found: Assessment, call: Array, reason: Array, failed: bool, options: ScreenOptions
) -> pd.DataFrame:
    panel, measures = reference.panel, found.measures
    fraction, low, high = affected_fraction(measures, call)
    threshold = measures.threshold(options)
    rows, offsets = panel.rows(found.scores.key)

    def outliers(kind: str) -> Array:
        return np.diff(np.concatenate([[0], np.cumsum(np.abs(found.scores.z(kind, rows)) > OUTLIER)])[offsets])

    def scored(values: Array) -> Array:
        return np.where(failed | np.isnan(measures.z), np.nan, values)

    return pd.DataFrame(
        {
            "locus": panel.name,
            "n_cpgs": measures.n_cpgs.astype(int),
            "delta_beta": scored(measures.delta),
            "z": scored(measures.z),
            "p": scored(measures.p),
            "call": call,
            "affected_fraction": fraction,
            "affected_low": low,
            "affected_high": high,
            "disorder": _text(disorder_by_locus(panel, call)),
            "beta": measures.beta,
            "expected_beta": scored(measures.expected),
            "normal_low": scored(np.maximum(measures.expected - threshold, 0)),
            "normal_high": scored(np.minimum(measures.expected + threshold, 1)),
            "outliers_unadjusted": scored(outliers("unadjusted")),
            "outliers_adjusted": scored(outliers("adjusted")),
            "reason": _text(reason),
            "chrom": chromosomes(panel.first),
            "start": positions(panel.first) - 1,
            "end": positions(panel.last),
        }
    )


def _summary(
    panel: Panel, call: Array, strong: Array, prediction: Prediction | None, failed: str, outlier_fraction: float
) -> dict[str, Any]:
    changed, doubtful = np.isin(call, CHANGES), panel.name[call == "inconclusive"]
    changes = [f"{name} {direction}" for name, direction in zip(panel.name[changed], call[changed], strict=True)]
    # This is a diagnosis of its own, so one weak call beside a strong one does not make it.
    disturbed = multi_locus(panel, np.where(strong, call, "normal")) or len(set(panel.first[changed] >> 32)) > 2
    suspected = prediction is not None and (prediction.ranked[0][0] != prediction.normal or prediction.near_tie)
    confident = prediction is not None and dict(prediction.ranked)[prediction.normal] <= CONFIDENT
    unassessed = bool(np.all(call == "no-call"))
    results = [
        ("no-call", failed),
        ("abnormal", changes or confident),
        ("inconclusive", len(doubtful) or suspected),
        ("no-call", unassessed),
        ("normal", True),
    ]
    reasons = [
        failed,
        f"{MULTI_LOCUS.capitalize()}." if disturbed else "",
        f"Called: {', '.join(changes)}." if changes else "",
        f"Neither called nor excluded: a change at {', '.join(doubtful)}." if len(doubtful) else "",
        prediction.describe() if prediction and (suspected or confident) else "",
        "No locus of the panel could be assessed." if unassessed and not failed else "",
    ]
    return {
        "result": next(result for result, holds in results if holds),
        "reason": " ".join(filter(None, reasons)) or None,
        "loci_not_assessed": ";".join(panel.name[call == "no-call"]) or None,
        "outlier_fraction": outlier_fraction,
        "abnormal_loci": ";".join(changes) or None,
        "disorder": "; ".join([MULTI_LOCUS] * disturbed + disorders(panel, call)) or None,
        "multi_locus": None if failed else disturbed,
    }


def _class_columns(prediction: Prediction | None, classes: list[str]) -> dict[str, Any]:
    shares = prediction.probabilities.tolist() if prediction else [np.nan] * len(classes)
    return {
        "predicted_class": prediction.ranked[0][0] if prediction else None,
        "near_tie": prediction.near_tie if prediction else None,
        **{f"probability_{name}": share for name, share in zip(classes, shares, strict=True)},
    }


def _text(values: Array) -> Any:
    return pd.array([value or None for value in values.tolist()], dtype="str")
