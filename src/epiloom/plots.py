"""Tests across the genome: Manhattan, volcano and QQ plots, and where the hits lie. Public."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from epiloom.data import Array
from epiloom.design import Design
from epiloom.sections import Bars, Plot, Series

CALLS = {"not significant": "#a9b3bc", "significant": "#d55e00"}
VARIANCE = "significant in variance alone"
COLOURS = CALLS | {VARIANCE: "#009e73"}
CONTEXTS = {"context": "Among genes", "island": "Among CpG islands"}
LOG = "\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO}"
ENOUGH = 100  # p-values for an inflation factor that is more than noise
DENSE = 2000  # a series of up to this many points is kept whole
COLUMNS, ROWS = 400, 120  # a grid whose cells are smaller than a point's mark


def effect_label(design: Design) -> str:
    label = "Difference in M-value" if design.levels else f"Change in M-value per unit of {design.roles.phenotype}"
    if other := design.roles.interaction:
        return f"{label}: its change {'between the levels' if design.labels(other) else 'per unit'} of {other}"
    return label


def variance_only(regions: pd.DataFrame) -> Array:
    """The rows that an engine classed as VMR, whose mean goes neither up nor down."""
    return regions["class"].isin(["VMR"]).to_numpy() if "class" in regions else np.zeros(len(regions), bool)


def inflation(p: pd.Series) -> float | None:
    """The median p-value as a chi-square statistic on one degree of freedom, over what chance would give."""
    return median_inflation(p.median(), p.count()) if p.count() else None


def median_inflation(median: float, count: int) -> float | None:
    """`inflation` from the median of this many p-values."""
    quantile = NormalDist().inv_cdf
    return (quantile(max(median, 1e-300) / 2) / quantile(0.25)) ** 2 if count >= ENOUGH else None


def visible(x: Array, y: Array) -> Array:
    """The points to draw, in order: where they are dense, the first in each cell of a fine grid."""
    kept = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(kept) <= DENSE:
        return kept
    cells = _bins(x[kept], COLUMNS) * ROWS + _bins(y[kept], ROWS)
    first = np.full(COLUMNS * ROWS, len(x))
    np.minimum.at(first, cells, kept)
    return np.sort(first[first < len(x)])


def genome_plots(regions: pd.DataFrame, design: Design, qq: Plot | None = None) -> list[Plot]:
    """For one contrast's rows. Evidence is p, or else q; with neither, the effects are all there is to show.

    If the rows are only some of the tests, `qq` is the QQ plot of them all.
    """
    effect = regions["effect"].to_numpy(float, na_value=np.nan)
    column = next((name for name in ("p", "q") if regions[name].notna().any()), None)
    if column is None:
        return [_manhattan(regions, effect, effect_label(design))] if np.isfinite(effect).any() else []
    values = regions[column].to_numpy(float, na_value=np.nan)
    evidence = -np.log10(np.maximum(values, values[values > 0].min(initial=1e-16)))
    label = f"{LOG} {column}"
    zeros = f"A {column} of 0 is drawn at the top." if (values == 0).any() else ""
    volcano = Plot(
        title="Volcano plot",
        x_label=effect_label(design),
        y_label=label,
        series=_points(regions, effect, evidence),
        x_guides=[0],
        colours=COLOURS,
    )
    plots = [_manhattan(regions, evidence, label, zeros), volcano]
    if column != "p":
        return plots
    observed = np.sort(evidence[np.isfinite(evidence)])[::-1]
    return [*plots, qq or qq_plot(np.arange(len(observed)) + 1, observed, inflation(regions["p"]), "regions")]


def context_bars(regions: pd.DataFrame) -> list[Bars]:
    """The share of hits in each class of annotation, beside that of all regions in the table."""
    every = regions.drop_duplicates("region")
    hits = regions[regions["significant"]].drop_duplicates("region")
    sets = {f"significant ({len(hits):,})": hits}
    if len(every) > len(hits):
        sets[f"all ({len(every):,})"] = every
    bars = []
    for column, title in CONTEXTS.items():
        if hits[column].notna().any():
            shares = {name: rows[column].astype(str).fillna("unknown").value_counts() for name, rows in sets.items()}
            table = pd.DataFrame(shares).fillna(0)
            table = table.sort_index().sort_values(table.columns[-1], ascending=False, kind="stable")
            bars.append(
                Bars(
                    title=title,
                    value_label="Regions (%)" if len(sets) > 1 else "Significant regions (%)",
                    categories=table.index,
                    series=dict(100 * table / table.sum()),
                    colours=dict(zip(sets, reversed(CALLS.values()), strict=False)),
                )
            )
    return bars


def _manhattan(regions: pd.DataFrame, y: Array, label: str, caption: str = "") -> Plot:
    codes, names = pd.factorize(regions["chrom"])
    middle = (regions["start"] + regions["end"]).to_numpy(float) / 2e6
    spans = {}
    if len(names) > 1:
        ends = pd.Series(middle).groupby(codes).agg(["min", "max"]).to_numpy()
        lengths = ends[:, 1] - ends[:, 0]
        margin = max(lengths.sum(), 1) / 200 / len(names)
        edges = np.append(0, np.cumsum(lengths + 2 * margin))
        middle = middle + (edges[:-1] + margin - ends[:, 0])[codes]
        spans = {name.removeprefix("chr"): (edges[i], edges[i + 1]) for i, name in enumerate(names)}
    return Plot(
        title="Manhattan plot",
        caption=caption,
        x_label="Chromosome" if spans else f"Position on {names[0]} (Mb)",
        y_label=label,
        series=_points(regions, middle, y),
        x_spans=spans,
        y_guides=[0],
        colours=COLOURS,
        wide=True,
    )


def _points(regions: pd.DataFrame, x: Array, y: Array) -> list[Series]:
    """Thinned before the labels are made. In a long table only hits carry one, to keep the page small."""
    kinds = regions["significant"].to_numpy(int) * (1 + variance_only(regions))
    series = []
    for kind, name in enumerate(COLOURS):
        rows = np.flatnonzero(kinds == kind)
        rows = rows[visible(x[rows], y[rows])]
        shown = regions[["region", "gene"]].iloc[rows if kind or len(regions) <= DENSE else []].astype(str)
        labels = (shown["region"] + " " + shown["gene"]).fillna(shown["region"])
        if len(rows):
            series.append(Series(name=name, x=x[rows], y=y[rows], labels=labels))
    return series


def qq_plot(ranks: Array, observed: Array, factor: float | None, tested: str) -> Plot:
    """`observed` is -log10 p at these ranks, which run from the best test's 1 to the number of tests."""
    expected = -np.log10((ranks - 0.5) / ranks[-1])
    rows = visible(expected, observed)
    diagonal = [0, expected[0]]
    return Plot(
        title="QQ plot" if factor is None else f"QQ plot: inflation factor λ = {factor:.2f}",
        caption=f"With fewer than {ENOUGH} p-values, an inflation factor would be noise."
        if factor is None
        else f"λ is near 1 when most {tested} have no effect and the model fits.",
        x_label=f"Expected {LOG} p",
        y_label=f"Observed {LOG} p",
        series=[
            Series(name=tested, x=expected[rows], y=observed[rows]),
            Series(name="expected by chance", mark="line", x=diagonal, y=diagonal),
        ],
        colours={"expected by chance": "#5a6672"},
    )


def _bins(values: Array, count: int) -> Array:
    return ((values - values.min()) / (np.ptp(values) or 1) * (count - 1)).astype(np.int64)
