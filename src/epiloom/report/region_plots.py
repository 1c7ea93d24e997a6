"""The CpGs of a region test's best regions: by group, or against a continuous phenotype."""

from typing import Any

import numpy as np

from epiloom.data import Array, Block, to_beta
from epiloom.design import Design
from epiloom.plots import effect_label
from epiloom.sections import Figure, Plot, Series
from epiloom.stats.regression import regress

MAX_POINTS = 1200  # beyond this, single values hide each other and the band says more
MAX_CPGS = 300


def region_plots(top: Block, design: Design) -> list[list[Figure]]:
    """The figures of each of `top`'s regions."""
    positions = top.sites["pos"].to_numpy(float)
    figures = []
    for region in top.regions.astype(object).where(top.regions.notna(), None).to_dict("records"):
        count = region["stop"] - region["first"]
        rows = region["first"] + np.linspace(0, count - 1, min(count, MAX_CPGS)).round().astype(int)
        near = "near " if region["distance"] else ""
        title = region["region"] + (f" ({near}{region['gene']})" if region["gene"] else "")
        note = f" {len(rows)} of its {count:,} CpGs are shown, evenly spaced." if len(rows) < count else ""
        draw = _by_group if design.levels or design.roles.interaction else _trends
        figures.append(draw(top.values[rows], positions[rows], design, region, title, note))
    return figures


def _by_group(m: Array, pos: Array, design: Design, region: dict[str, Any], title: str, note: str) -> list[Figure]:
    beta, series = to_beta(m), []
    groups = {name: members for name, members in design.groups().items() if members.any()}
    # Groups stand a little apart, so that one's points do not cover another's.
    apart = np.ptp(pos) / 100 * np.linspace(-0.5, 0.5, len(groups))
    for i, (level, members) in enumerate(groups.items()):
        values, name = beta[:, members], f"{level} (n = {members.sum():,})"
        low, high = _quantiles(values, [0.1, 0.9])
        series += [
            Series(name=name, mark="band", x=pos, y=low, y2=high),
            Series(name=name, mark="line", x=pos, y=_means(values), labels=["Mean"]),
        ]
        if beta.size <= MAX_POINTS:
            x, samples = np.repeat(pos, values.shape[1]), np.tile(np.array(design.samples)[members], len(pos))
            series.append(Series(name=name, x=x, y=values.ravel(), labels=samples, shift=apart[i]))
    points = " Points are samples." if beta.size <= MAX_POINTS else ""
    return [
        Plot(
            title=title,
            caption=f"Lines join each group's means, and bands hold the middle 80% of its samples.{points} "
            f"Values are as measured, before any adjustment.{note}",
            x_label=f"Position on {region['chrom']} (bp)",
            y_label="Methylation (beta)",
            series=series,
            wide=True,
        )
    ]


def _trends(m: Array, pos: Array, design: Design, region: dict[str, Any], title: str, note: str) -> list[Figure]:
    fit = regress(m, design.x, np.array([1]), design.subject)
    slope, error = fit.effect[:, 0], 2 * fit.robust_se[:, 0]
    phenotype = design.phenotype[:, 0]
    # Each line passes through its CpG's mean, and a NaN after it lifts the pen.
    ends = np.array([phenotype.min(), phenotype.max(), np.nan])
    centre = _means(np.where(np.isnan(m), np.nan, phenotype))
    fitted = _means(m)[:, None] + slope[:, None] * (ends - centre[:, None])
    adjusted = ", adjusted for the covariates" if design.x.shape[1] > 2 else ""
    trends = Plot(
        title=f"{title}: each CpG's trend",
        caption=f"A fitted line for each CpG{adjusted}.{note}",
        x_label=str(design.roles.phenotype),
        y_label="Methylation (M-value)",
        series=[Series(mark="line", x=np.tile(ends, len(m)), y=fitted.ravel())],
    )
    slopes = [
        Series(name="CpG", mark="band", x=pos, y=slope - error, y2=slope + error),
        Series(name="CpG", x=pos, y=slope),
        Series(name="whole region", mark="line", x=pos[[0, -1]], y=[region["effect"]] * 2),
    ]
    spread = Plot(
        title="The spread of their slopes",
        caption="The band reaches two standard errors to each side.",
        x_label=f"Position on {region['chrom']} (bp)",
        y_label=effect_label(design),
        series=slopes,
        y_guides=[0],
    )
    return [trends, spread]


def _means(values: Array) -> Array:
    """Of each row, and NaN without a warning where it has no value."""
    present = np.isfinite(values).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(present, present, np.nan)


def _quantiles(values: Array, shares: list[float]) -> Array:
    """Of each row, by nearest rank. `np.nanquantile` would loop over the rows in Python."""
    ranks = np.outer(np.isfinite(values).sum(axis=1) - 1, shares).round().astype(int)
    return np.take_along_axis(np.sort(values, axis=1), ranks, axis=1).T
