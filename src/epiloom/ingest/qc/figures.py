"""QC's part of the report."""

import numpy as np
import pandas as pd

from epiloom.data import Array
from epiloom.design import Design
from epiloom.sections import Choice, Figure, Heatmap, Plot, Section, Series

BINS = 40
MAX_CURVES = 150
MAX_LEVELS = 8  # that colours can tell apart
MAX_VIEWS = 6
FLAGGED = "Flagged by QC"


def densities(beta: Array, samples: pd.DataFrame, design: Design) -> Section:
    labels = (
        np.array(design.levels)[design.group] if 0 < len(design.levels) <= MAX_LEVELS else ["Samples"] * len(samples)
    )
    flagged = (samples["status"] != "pass").to_numpy()
    spread = np.arange(len(samples)) % (1 + len(samples) // MAX_CURVES) == 0
    series = []
    for i in np.concatenate([np.flatnonzero(spread & ~flagged), np.flatnonzero(flagged)[:MAX_CURVES]]):
        counts, edges = np.histogram(beta[:, i], BINS, (0, 1))
        if counts.any():
            name = FLAGGED if flagged[i] else str(labels[i])
            x, y = (edges[1:] + edges[:-1]) / 2, counts * BINS / counts.sum()
            series.append(Series(name=name, mark="line", x=x.round(4), y=y.round(3), labels=[design.samples[i]]))
    return Section(
        title="Beta densities",
        description=f"A curve for each of {len(series):,} samples, on {len(beta):,} CpGs spread over the genome. "
        "A sound sample has a peak near each end; a failed one drifts to the middle.",
        content=[Plot(x_label="Beta", y_label="Density", series=series, colours={FLAGGED: "#000000"})],
    )


def components(scores: Array, shares: Array, r_squared: pd.DataFrame, samples: pd.DataFrame, design: Design) -> Section:
    points = pd.DataFrame({"x": scores[:, 0], "y": scores[:, 1], "sample": design.samples}).round(4)
    flagged = points.assign(why=samples["reason"].to_numpy())[(samples["status"] != "pass").to_numpy()]
    labels = [f"{row.sample}: {row.why}" for row in flagged.itertuples()]
    rings = [Series(name=FLAGGED, mark="rings", x=flagged["x"], y=flagged["y"], labels=labels)] if labels else []
    ranked = [design.roles.phenotype, *r_squared.max(axis=1).sort_values(ascending=False, kind="stable").index]
    colourings = {
        f"By {name}": pd.Series(design.sheet.columns[name]).fillna("missing")
        for name in ranked
        if name and len(set(design.sheet.columns[name])) <= MAX_LEVELS
    }
    views: list[Figure] = [
        Plot(
            title=title,
            x_label=f"PC1 ({shares[0]:.0%} of variance)",
            y_label=f"PC2 ({shares[1]:.0%} of variance)",
            series=[
                Series(name=level, x=rows["x"], y=rows["y"], labels=rows["sample"])
                for level, rows in points.groupby(levels)
            ]
            + rings,
            colours={FLAGGED: "#000000"},
        )
        for title, levels in list(colourings.items())[:MAX_VIEWS] or [("", pd.Series("Samples", points.index))]
    ]
    section = Section(
        title="Principal components",
        description="The main directions in which the samples differ, and the sheet's columns that explain them. "
        "A technical column that explains a leading component is a batch effect: name it in --batch.",
        content=[Choice(figures=views) if len(views) > 1 else views[0]],
    )
    if len(r_squared):
        columns = [f"{name} ({share:.0%})" for name, share in zip(r_squared.columns, shares, strict=True)]
        values = r_squared.to_numpy().round(3)
        section.content.append(
            Heatmap(value_label="Adjusted R²", rows=r_squared.index, columns=columns, values=values, limit=1)
        )
    return section
