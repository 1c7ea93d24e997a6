"""The report's section on the arrays' raw signals."""

import numpy as np
import pandas as pd

from epiloom.ingest.qc import signals
from epiloom.readers.idat.controls import MINIMUM
from epiloom.sections import Choice, Figure, Heatmap, Plot, Section, Series, Table

MAX_SLIDES = 60  # in one heat map
MAX_POINTS = 2000  # of samples that passed
# What is plotted: its title, and the lines at which a sample fails or gets a warning.
SHOWN: dict[str, tuple[str, list[float]]] = {
    "detection_rate": ("Detection rate", [signals.FAILED_DETECTION, signals.LOW_DETECTION]),
    "intensity": ("Median intensity", [signals.FAINT]),
    "bisulfite_1": ("Bisulfite conversion I", [1, signals.POOR_CONVERSION]),
    "bisulfite_2": ("Bisulfite conversion II", [1, signals.POOR_CONVERSION]),
    "snp_shift": ("SNP shift", [signals.SHIFTED, signals.MIXED]),
    "y_minus_x": ("log2 of Y over X", [signals.FEMALE, signals.MALE]),
}


def slides(samples: pd.DataFrame) -> Section:
    table = samples.fillna({"slide": "", "position": ""}).sort_values(["slide", "position"], ignore_index=True)
    shown = {name: how for name, how in SHOWN.items() if table[name].notna().any()}
    content: list[Choice | Table] = [Choice(figures=[_by_slide(table, name, *how) for name, how in shown.items()])]
    if table["position"].nunique() > 1:
        content.append(Choice(figures=[_by_position(table, name, title) for name, (title, _) in shown.items()]))
    controls = table[list(MINIMUM)]
    columns = {
        "Control": controls.columns.str.replace("_", " ").str.capitalize(),
        "Minimum": list(MINIMUM.values()),
        "Median": controls.median().round(2),
        "Lowest": controls.min().round(2),
        "Samples below": (below := controls.lt(pd.Series(MINIMUM)).sum()),
    }
    caption = "Illumina's ratios of control probes. A row is empty if the manifest does not name its controls."
    content.append(Table(title="Control probes", caption=caption, columns=columns, flagged=below > 0))
    return Section(
        title="Raw signals",
        description="Each sample's signal, slide by slide and by its position on the slide. A whole slide or row that "
        "stands apart is a batch effect. The lines are the limits for a warning and for exclusion.",
        content=[each for each in content if isinstance(each, Table) or each.figures],
    )


def _by_slide(table: pd.DataFrame, name: str, title: str, guides: list[float]) -> Figure:
    spans = {slide: (rows.index[0] + 0.5, rows.index[-1] + 1.5) for slide, rows in table.groupby("slide")}
    drawn = table[(table["status"] != "pass") | (table.index % (1 + len(table) // MAX_POINTS) == 0)]
    return Plot(
        title=title,
        x_label="Slide",
        y_label=title,
        series=[
            Series(name=status, x=rows.index + 1, y=rows[name].round(3), labels=rows["sample"] + " " + rows["position"])
            for status, rows in drawn.groupby("status")
        ],
        x_spans=spans,
        y_guides=list(guides),
        wide=True,
        colours={"pass": "#0072b2", "warning": "#e69f00", "excluded": "#000000"},
    )


def _by_position(table: pd.DataFrame, name: str, title: str) -> Figure:
    values = table[name] - table[name].median()
    grid = values.groupby([table["slide"], table["position"]]).mean().unstack()
    furthest = np.sort(np.argsort(-grid.abs().max(axis=1).fillna(0).to_numpy(), kind="stable")[:MAX_SLIDES])
    return Heatmap(
        title=f"{title} by position",
        caption=f"The {MAX_SLIDES} slides with the largest differences." * (len(grid) > MAX_SLIDES),
        value_label="Difference from the median",
        rows=grid.index[furthest],
        columns=grid.columns,
        values=grid.to_numpy()[furthest].round(3),
    )
