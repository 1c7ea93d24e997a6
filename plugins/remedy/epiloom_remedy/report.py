"""The engine's part of the report."""

import numpy as np
import pandas as pd

from epiloom import Array, Block, Design, Result, Run
from epiloom.sections import Bars, Choice, Plot, Section, Series, Text
from epiloom.stats.leverage import capping_note
from epiloom_remedy import RemedyOptions
from epiloom_remedy.published import random_columns
from epiloom_remedy.regions import CLASSES

COLOURS = {"DMR": "#0072b2", "VMR": "#e69f00", "DVMR": "#cc79a7", "not significant": "#b8bec6"}
MAX_POINTS = 1500  # of each class in a scatter plot
MAX_CURVES = 5  # CpGs in a density plot
METHODS = {
    "calibrated": "Regions were tested for differences in mean and in variance with the calibrated form of ReMeDy. "
    "Each sample's mean M-value was regressed on the design, with moderated, heteroscedasticity-robust errors. "
    "Its distance from the spatial median of the region's residuals was regressed on the same design, as a "
    "multivariate Brown-Forsythe test.",
    "published": "Regions were tested for differences in mean and in variance by Wald tests in ReMeDy's hierarchical "
    "generalised linear model of M-values, as published, with a random intercept for each sample and a log-linear "
    "model of the residual variance.",
}


def report(regions: pd.DataFrame, top: Block, design: Design, options: RemedyOptions, run: Run) -> Result:
    counts = pd.crosstab(regions["contrast"], regions["class"]).reindex(
        index=design.contrasts, columns=CLASSES, fill_value=0
    )
    bars = Bars(value_label="Regions", categories=list(design.contrasts), series=dict(counts), colours=COLOURS)
    effects = [_effects(regions[regions["contrast"] == each], each) for each in design.contrasts]
    densities = [_densities(top, region, design) for region in top.regions.drop_duplicates("region").to_dict("records")]
    sections = [
        Section(
            title="Regions by class",
            description="Significant regions that differ in mean (DMR), in variance (VMR) or in both (DVMR).",
            content=[bars],
        ),
        Section(
            title="Mean against variance",
            description=f"Each region's two effects. A class with over {MAX_POINTS:,} regions is thinned evenly.",
            content=[effects[0] if len(effects) == 1 else Choice(figures=[*effects])],
        ),
        Section(
            title="Distributions in the top regions",
            description=f"Beta values by group, a curve for each of up to {MAX_CURVES} CpGs. "
            "A DMR shifts the curves; a VMR widens them.",
            content=[Choice(figures=[*densities]) if densities else Text(text="No region could be tested.")],
        ),
    ]
    return Result(
        summary=_summary(regions, counts, run.fdr),
        methods=_methods(design, options, run),
        warnings=_warnings(regions),
        sections=sections,
    )


def _summary(regions: pd.DataFrame, counts: pd.DataFrame, fdr: float) -> str:
    found = regions.loc[regions["significant"], "region"].nunique()
    classes = ", ".join(f"{count:,} {name}" for name, count in counts.sum().items())
    over = f" over {len(counts)} contrasts" if len(counts) > 1 else ""
    ending = f": {classes}{over}." if found else "."
    return f"{found:,} of {regions['region'].nunique():,} regions are significant at FDR {fdr:g}{ending}"


def _methods(design: Design, options: RemedyOptions, run: Run) -> str:
    sentences = [METHODS[options.method]]
    if options.method == "calibrated":
        sentences[0] += capping_note(design) + run.counts * " In the mean test, samples were weighted by read depth."
    if options.method == "published":
        if random := random_columns(design):
            sentences.append(f"Further random intercepts: {', '.join(random)}.")
        if options.variance_covariates:
            sentences.append("The covariates entered the variance model too.")
    elif design.subject is not None:
        sentences.append(f"Samples that share a value of '{design.roles.subject}' were treated as one cluster.")
    sentences.append(
        "The two p-values were joined by the Cauchy combination, and the mean, variance and joint tests were each "
        "adjusted by the Benjamini-Hochberg procedure."
    )
    return " ".join(sentences)


def _warnings(regions: pd.DataFrame) -> list[str]:
    untested = (regions["p_mean"].notna() & regions["p_variance"].isna()).sum()
    warning = (
        f"{untested:,} of {len(regions):,} tests cover the mean alone: "
        "the variance test needs values that vary, in at least 3 subjects of each group."
    )
    return [warning] if untested else []


def _effects(regions: pd.DataFrame, contrast: str) -> Plot:
    regions = regions.dropna(subset=["effect", "variance_effect"]).fillna({"class": "not significant"})
    series = []
    for name in ["not significant", *CLASSES]:
        rows = regions[regions["class"] == name].sort_values("p", kind="stable")
        if len(rows):
            rows = rows.iloc[_evenly(len(rows), MAX_POINTS)].round(3)
            labels = rows["region"] if name in CLASSES else []
            series.append(Series(name=name, x=rows["effect"], y=rows["variance_effect"], labels=labels))
    return Plot(
        title=contrast,
        x_label="Mean effect (M-value)",
        y_label="Variance effect (log2 ratio)",
        series=series,
        x_guides=[0],
        y_guides=[0],
        colours=COLOURS,
    )


def _densities(top: Block, region: dict, design: Design) -> Plot:
    beta = top.beta(region["first"] + _evenly(region["stop"] - region["first"], MAX_CURVES))
    series = []
    for name, members in design.groups().items():
        for values in beta[:, members]:
            if len(values := values[~np.isnan(values)]):
                x, y = _density(values)
                series.append(Series(name=name, mark="line", x=x.round(4), y=y.round(2)))
    title = f"{region['region']} ({region['class'] if region['significant'] else 'not significant'})"
    return Plot(title=title, x_label="Beta", y_label="Density", series=series)


def _density(values: Array) -> tuple[Array, Array]:
    """A Gaussian kernel estimate with Silverman's bandwidth, reflected at 0 and 1."""
    low, high = values.min(), values.max()
    width = max(0.9 * values.std() * len(values) ** -0.2, (high - low) / 40, 0.002)
    x = np.linspace(max(low - 3 * width, 0), min(high + 3 * width, 1), 48)
    z = (x[:, None] - np.concatenate([values, -values, 2 - values])) / width
    return x, np.exp(-(z**2) / 2).sum(axis=1) / (len(values) * width * np.sqrt(2 * np.pi))


def _evenly(count: int, limit: int) -> Array:
    return np.linspace(0, count - 1, min(count, limit)).round().astype(int)
