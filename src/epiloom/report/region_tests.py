"""The sections that every region test gets, whoever wrote it."""

from typing import Any
from urllib.parse import quote_plus

import pandas as pd

from epiloom.plots import context_bars, effect_label, genome_plots, variance_only
from epiloom.report.region_plots import region_plots
from epiloom.report.study import Finding, Study
from epiloom.sections import Choice, Section, Table, Text

BROWSER = "https://genome.ucsc.edu/cgi-bin/hgTracks"
# The UCSC browser's name for each build that it is sure to have.
BUILDS = {name: name for name in ("hg18", "hg19", "hg38", "hs1", "mm9", "mm10", "mm39", "rn6", "rn7")} | {
    "grch37": "hg19",
    "grch38": "hg38",
    "grcm38": "mm10",
    "grcm39": "mm39",
}
HEADERS = {
    "region": "Region",
    "name": "Name",
    "gene": "Nearest gene",
    "distance": "Distance (bp)",
    "context": "Context",
    "n_cpgs": "CpGs",
    "contrast": "Contrast",
    "class": "Class",
    "effect": "Effect",
    "se": "SE",
    "p": "p",
    "q": "q",
    "significant": "Significant",
}
MAX_CONTRASTS = 2  # more are offered one at a time


def region_sections(test: Finding, study: Study) -> list[Section]:
    if test.regions.empty:
        return [Section(title="Regions", content=[Text(text="There are no regions to show.")])]
    sections = [
        Section(title="Top regions", content=_top(test, study)),
        Section(title="Across the genome", content=_across(test, study)),
        Section(title="Where the significant regions lie", content=context_bars(test.regions)),
    ]
    return [section for section in sections if section.content]


def browser_address(genome: str) -> str | None:
    """The UCSC browser's address but for the position at its end, if the browser knows the build."""
    build = BUILDS.get(genome.lower())
    return build and f"{BROWSER}?db={build}&position="


def region_table(shown: pd.DataFrame, genome: str, **more: Any) -> Table:
    """Without the columns that hold nothing, and with a link for each `Region` if the browser knows the build."""
    columns, links = dict(shown.dropna(axis=1, how="all")), {}
    if address := browser_address(genome):
        columns["Browser"] = ["UCSC"] * len(shown)
        links["Browser"] = [address + quote_plus(name) for name in shown["Region"]]
    return Table(columns=columns, links=links, **more)


def _top(test: Finding, study: Study) -> list[Table | Text]:
    if test.top is None or test.top.regions.empty:
        return []
    design, rows = study.design, test.top.regions
    shown = rows[[name for name in HEADERS if name in rows and (name != "contrast" or len(design.contrasts) > 1)]]
    table = region_table(
        shown.rename(columns=HEADERS),
        study.cohort.run.genome,
        title=f"The best {len(rows)}. Choose a row to see its CpGs",
        caption=f"Effect = {effect_label(design)}"
        + (f", {design.contrasts[0]}" if design.levels and len(design.contrasts) == 1 else "")
        + (". A VMR differs in variance alone, so its effect says little" if variance_only(rows).any() else "")
        + f". All rows and columns are in {test.job.name}/regions.tsv.",
        details=region_plots(test.top, design),
    )
    if test.hits.empty:
        return [Text(text="No region is significant. These came closest, and may well be chance."), table]
    return [table]


def _across(test: Finding, study: Study) -> list[Any]:
    by_contrast = {str(name): genome_plots(rows, study.design) for name, rows in test.regions.groupby("contrast")}
    plots = [
        plot.model_copy(update={"title": f"{contrast}: {plot.title}"}) if len(by_contrast) > 1 else plot
        for contrast, each in by_contrast.items()
        for plot in each
    ]
    return [Choice(title="Plot", figures=plots)] if plots and len(by_contrast) > MAX_CONTRASTS else plots
