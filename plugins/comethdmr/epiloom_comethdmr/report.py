"""What the report says of a run."""

import pandas as pd

from epiloom import Design, Result, Run
from epiloom.sections import Plot, Section, Series
from epiloom.stats.leverage import capping_note
from epiloom_comethdmr import CoMethOptions

MAX_POINTS = 2000


def report(regions: pd.DataFrame, design: Design, options: CoMethOptions, run: Run) -> Result:
    effects = ["each sample", *(["each subject"] if design.subject is not None else [])]
    if options.model == "randCoef":
        effects.append("each CpG's intercept and slope (unstructured covariance)")
    tail = "the normal distribution, as published"
    if options.method == "calibrated":
        tail = (
            "a t distribution with Satterthwaite's degrees of freedom or, where larger, from a "
            "heteroscedasticity-robust test of the samples' means"
        )
    methods = (
        f"Each region's M-values were fitted by REML with the coMethDMR {options.model} model, with random effects "
        f"for {' and '.join(effects)}. P-values were taken from {tail}, and adjusted by the Benjamini-Hochberg method."
    )
    if options.method == "calibrated":
        methods += capping_note(design) + run.counts * " Samples were weighted by their read depth."
    shown = regions.dropna(subset=["p", "slope_sd"]).nsmallest(MAX_POINTS, "p")
    return Result(methods=methods, sections=[_agreement(shown)] if len(shown) else [])


def _agreement(regions: pd.DataFrame) -> Section:
    series = [
        Series(name=name, x=rows["effect"], y=rows["slope_sd"], labels=rows["region"])
        for name, rows in (
            ("Not significant", regions[~regions["significant"]]),
            ("Significant", regions[regions["significant"]]),
        )
        if len(rows)
    ]
    plot = Plot(
        x_label="Effect (log2 M)",
        y_label="SD of the CpGs' own effects (log2 M)",
        series=series,
        x_guides=[0],
        colours={"Not significant": "#999999", "Significant": "#D55E00"},
    )
    return Section(
        title="Agreement between CpGs",
        description=f"The {len(regions):,} regions with the smallest p. The model discounts a region whose CpGs "
        "disagree, so an effect that rests on one CpG lies high on this plot and is not called.",
        content=[plot],
    )
