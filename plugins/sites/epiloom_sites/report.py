"""The report's sections on single CpGs. The host adds those that every region test gets."""

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Design, Result, Run, Tables
from epiloom.plots import effect_label, genome_plots, median_inflation, qq_plot
from epiloom.sections import Choice, Figure, Plot, Section, Series, Table, Text
from epiloom.stats.leverage import capping_note
from epiloom_sites import scan, shuffles
from epiloom_sites.fitting import Model
from epiloom_sites.options import SitesOptions
from epiloom_sites.shown import DRAWN, LISTED

WITH_FIGURES = 20
MAX_POINTS = 20_000  # in all those figures
MAX_CONTRASTS = 2  # more are offered one at a time
INFLATED = 1.5
HEADERS = {
    "probe": "CpG",
    "position": "Position",
    "gene": "Nearest gene",
    "island": "Island",
    "contrast": "Contrast",
    "effect": "Effect",
    "se": "SE",
    "delta_beta": "Difference in beta",
    "p": "p",
    "q": "q",
    "significant": "Significant",
}


def summarise(tables: Tables, learned: Arrays, design: Design, options: SitesOptions, run: Run) -> Result:
    counts, regions = tables["counts"], tables["regions.tsv"]
    tested, found = counts.loc[counts["status"] == "ok", "size"].sum(), counts["sum"].sum()
    what = "CpGs" if len(design.contrasts) == 1 else "tests of CpGs"
    factors = {name: _inflation(learned, i) for i, name in enumerate(design.contrasts)}
    sections = [
        Section(title="Top CpGs", content=_top(tables["best"], tables["values"].to_numpy(), design, run)),
        Section(title="CpGs across the genome", content=_across(tables["points"], learned, design)),
        Section(title="What was tested", content=[_overview(counts, regions, factors)]),
    ]
    return Result(
        summary=f"{found:,} of {tested:,} {what} and {regions['significant'].sum():,} of {len(regions):,} regions "
        f"are significant at FDR {run.fdr:g}.",
        methods=_methods(design, options, run),
        warnings=[
            f"The CpGs' inflation factor for {name} is {factor:.2f}. Either much of the genome differs, or something "
            "else does between the samples, such as their mix of cell types or their batch."
            for name, factor in factors.items()
            if factor is not None and factor > INFLATED
        ],
        sections=[section for section in sections if section.content],
    )


def _inflation(learned: Arrays, contrast: int) -> float | None:
    ranks, p = learned[f"ranks{contrast}"], learned[f"quantiles{contrast}"]
    return median_inflation(np.interp((ranks[-1] + 1) / 2, ranks, p), ranks[-1]) if len(ranks) else None


def _top(best: pd.DataFrame, beta: Array, design: Design, run: Run) -> list[Table | Text]:
    if best.empty:
        return [Text(text="No CpG could be tested: each is constant, or has too few samples.", tone="warning")]
    order = np.argsort(best["p"].to_numpy(), kind="stable")[:LISTED]
    best = best.iloc[order].astype({"chrom": str, "contrast": str})
    gene = best.get("gene", pd.Series(index=best.index, dtype=str))  # `epiloom.analyse` adds no annotation
    best = best.assign(position=best["chrom"] + ":" + best["end"].astype(str))
    shown = best.filter(list(HEADERS)).dropna(axis=1, how="all")
    shown = shown.drop(columns=["contrast"] * (len(design.contrasts) == 1) + ["position"] * run.counts)
    titles = (best["probe"] + " (" + gene + ")").fillna(best["probe"])
    drawn = min(WITH_FIGURES, max(MAX_POINTS // beta.shape[1], 1))
    table = Table(
        title=f"Choose one of the first {min(drawn, len(best))} rows to see each sample's value",
        caption=f"Effect = {effect_label(design)}. Every CpG is in sites/sites.tsv.gz.",
        columns=dict(shown.rename(columns=HEADERS)),
        details=[[_samples(title, beta[row], design)] for title, row in zip(titles, order[:drawn], strict=False)],
    )
    if best["significant"].any():
        return [table]
    return [Text(text="No CpG is significant. These came closest, and may well be chance."), table]


def _samples(title: str, beta: Array, design: Design) -> Figure:
    names, roles, spans = np.array(design.samples), design.roles, {}
    axis, other = str(roles.phenotype), roles.interaction
    if not design.levels:
        x, sets = design.numbers(axis), design.parts(other, design.labels(other)) if other else {"": names == names}
    elif other and not design.labels(other):
        x, sets, axis = design.numbers(other), design.parts(axis, design.levels), other
    else:
        x, sets = np.zeros(len(names)), design.groups()
        for i, (name, members) in enumerate(sets.items()):  # side by side, so that no sample hides another
            x[members], spans[name] = i + np.linspace(0.2, 0.8, members.sum()), (i, i + 1)
    return Plot(
        title=title,
        caption="Points are samples, as measured and before any adjustment.",
        x_label=axis,
        y_label="Methylation (beta)",
        series=[Series(name=name, x=x[each], y=beta[each], labels=names[each]) for name, each in sets.items()],
        x_spans=spans,
    )


def _across(points: pd.DataFrame, learned: Arrays, design: Design) -> list[Plot] | list[Choice]:
    plots = []
    for i, contrast in enumerate(design.contrasts):
        ranks, rows = learned[f"ranks{i}"], points[points["contrast"] == contrast].rename(columns={"probe": "region"})
        if rows.empty:
            continue
        qq = qq_plot(ranks, -np.log10(learned[f"quantiles{i}"]), _inflation(learned, i), "CpGs")
        thinned = f"Beyond the best {DRAWN:,} CpGs, a random part is drawn." if len(rows) < ranks[-1] else ""
        for plot in genome_plots(rows.assign(gene=rows.get("gene")), design, qq):
            title = f"{contrast}: {plot.title}" if len(design.contrasts) > 1 else plot.title
            plots.append(plot.model_copy(update={"title": title, "caption": plot.caption or thinned}))
    return [Choice(title="Plot", figures=plots)] if plots and len(design.contrasts) > MAX_CONTRASTS else plots


def _overview(counts: pd.DataFrame, regions: pd.DataFrame, factors: dict[str, float | None]) -> Table:
    rows = []
    for contrast, factor in factors.items():
        own = counts[counts["contrast"] == contrast]
        status = own.groupby("status", observed=True)["size"].sum()
        rows.append(
            {
                "Contrast": contrast,
                "CpGs tested": int(status.get("ok", 0)),
                "Constant": int(status.get("constant", 0)),
                "Too few samples": int(status.get("too few samples", 0)),
                "Significant CpGs": int(own["sum"].sum()),
                "Inflation factor": factor,
                "Significant regions": int((regions["significant"] & (regions["contrast"] == contrast)).sum()),
            }
        )
    return Table(
        columns=dict(pd.DataFrame(rows)),
        caption="Each region is the best window of its stretch of the genome. Its p-value allows for that choice, "
        "but its effect is likely to be overstated.",
    )


def _methods(design: Design, options: SitesOptions, run: Run) -> str:
    reads = run.counts and not options.published
    values = "methylated fractions, with each sample weighted by its depth," if reads else "M-values"
    test = "with limma's moderated t" if options.published else (
        "with a moderated t whose prior follows the "
        f"{'depth and the level of methylation' if reads else 'mean'}, taking the weaker of a pooled and a "
        "heteroscedasticity-robust test"
    )  # fmt: skip
    scores = "normal scores" if scan.uses_ranks(reads, design) else "values"
    text = (
        f"Each CpG's {values} were regressed on the design and tested {test}. Regions were found by testing each "
        f"sample's mean {scores} over windows of {options.min_cpgs} to {scan.lengths(options.min_cpgs)[-1]} CpGs at "
        f"most {options.gap:,} bp apart, and taking the peaks in turn; their p-values allow for all the windows tried "
        "(harmonic mean). False discovery rates were controlled for CpGs and regions separately (Benjamini-Hochberg)."
    )
    if others := shuffles.shuffled(design, Model(design), run.seed)[0]:
        which = "the regions' p-values" if options.published else "p-values"
        text += f" As the study is small, {which} were raised to the rate seen in {len(others)} shuffles of the labels."
    return text + ("" if options.published else capping_note(design))
