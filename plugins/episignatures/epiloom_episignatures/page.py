"""This screen's part of a patient's page. It must be true when it is read alone."""

from typing import Any

import numpy as np

from epiloom import Model
from epiloom.sections import Plot, Ranges, Section, Series, Table, Text
from epiloom_episignatures.calls import Finding
from epiloom_episignatures.reference import Reference

ENOUGH_CONTROLS = 20
TONES: dict[str, Any] = {"positive": "alert", "negative": "good", "inconclusive": "warning", "no-call": "warning"}
MEANINGS = {
    "positive": "A matching signature supports a diagnosis and does not make one. It needs a DNA variant and a "
    "phenotype that agree with it.",
    "negative": "This does not exclude a disorder: some patients lack their disorder's signature, mosaicism weakens "
    "it, and only the signatures listed here were sought.",
    "inconclusive": "This is neither a positive nor a negative result. Noise, mosaicism, a mild variant or a disorder "
    "that is not listed here can cause it. Consider a new specimen, and DNA testing where the phenotype fits.",
    "no-call": "This says nothing for or against any disorder. Repeat the test.",
}


def patient_page(found: Finding, reference: Reference, model: Model) -> list[Section]:
    result = [Text(text=f"{found.result.capitalize()}. {found.reason}", tone=TONES[found.result])]
    if found.best is not None and (disorder := reference.panel.disorders[found.best]):
        check = " That name is model-labelled, for the laboratory to review."
        text = f"{reference.panel.names[found.best]} is the signature of {disorder}."
        result.append(Text(text=text + check * model.meta["signatures"]["model_labelled"]))
    result.append(Text(text=MEANINGS[found.result]))
    result += [Text(text=warning, tone="warning") for warning in reference_warnings(model)]
    sections = [Section(title="Result", content=[*result])]
    if found.result != "no-call":
        sections.append(
            Section(title="Signature scores", content=[_scores(found, reference), *_probes(found, reference)])
        )
    return [*sections, _about(found, reference, model)]


def reference_warnings(model: Model) -> list[str]:
    count = model.meta["controls"]
    few = f"The episignature reference has {count} controls. With under {ENOUGH_CONTROLS}, more patients are missed."
    return [few] * (count < ENOUGH_CONTROLS)


def _scores(found: Finding, reference: Reference) -> Ranges:
    scores = found.scores
    order = np.argsort(-scores.score, kind="stable")[: np.isfinite(scores.score).sum()]
    explained = " An explained score is what the best signature would give by itself." * ("explained" in found.call)
    return Ranges(
        value_label="Score",
        labels=[f"{reference.panel.names[each]}: {found.call[each]}" for each in order],
        value=scores.score[order],
        low=(scores.score - scores.reach)[order],
        high=(scores.score + scores.reach)[order],
        flagged=np.isin(found.call[order], ["match", "suspected"]),
        caption="A control scores about 0, and a typical patient 1. Bars are 98% intervals, and a signature is "
        f"excluded when its bar ends below 1. A score is not a share of cells.{explained}",
    )


def _probes(found: Finding, reference: Reference) -> list[Plot]:
    if found.best is None or found.residual is None:
        return []
    rows = reference.panel.selected[:, found.best] & np.isfinite(found.residual)
    effect = reference.panel.effect[rows, found.best].astype(float)
    ends = [min(effect.min(), 0), max(effect.max(), 0)]
    return [
        Plot(
            title=f"The probes of {reference.panel.names[found.best]}",
            x_label="Change in beta in known patients",
            y_label="Change in this sample",
            series=[
                Series(name="Probe", x=effect.round(3), y=found.residual[rows].round(3)),
                Series(name="Typical patient", mark="line", x=ends, y=ends),
            ],
            y_guides=[0],
        )
    ]


def _about(found: Finding, reference: Reference, model: Model) -> Section:
    meta, signatures = model.meta, model.meta["signatures"]
    described = ", ".join(filter(None, [meta["tissue"] or "tissue not declared", meta["array"], meta["genome"]]))
    absent = reference.panel.names[found.call == "not assessed"]
    facts = {
        "Signatures": f"{len(found.call)} from {signatures['source']}, version {signatures['version']}",
        "Not assessed": "all" if len(absent) == len(found.call) else ", ".join(absent) or "none",
        "Reference": f"{reference.controls.count} controls ({described}), checksum {model.checksum[:12] or 'none'}",
    }
    if found.result != "no-call":
        facts["Shift from the controls"] = f"{found.shift:+z.3f} in beta, removed before scoring"
        facts["Noise"] = f"{found.noise:.2f} times the expected variance"
    limits = (
        "Scores are not adjusted for age, sex or the mix of cells. A signature holds only in the tissue where it was "
        "found, which is blood for the published ones."
    )
    table = Table(columns={"Item": list(facts), "Value": list(facts.values())})
    return Section(title="About the episignature screen", content=[table, Text(text=limits)])
