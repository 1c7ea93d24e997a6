"""The cohort's tables, and the report's sections."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from epiloom import Design, InputError, Model, Result, Tables
from epiloom.intervals import region_names
from epiloom.sections import Bars, Choice, Figure, Plot, Section, Series, Table, Tracks
from epiloom_methylseg import MethylSegOptions, cohort
from epiloom_methylseg.model import recipe_of
from epiloom_methylseg.recipe import Recipe
from epiloom_methylseg.states import COLOURS, NAMES

MAX_ROWS, MAX_SHARED, MAX_POINTS, MAX_CHROMOSOMES = 60, 500, 1_500, 24
UNDECIDED = (
    "This stored model does not decide whether a sample has PMDs at all, so it calls a few in normal tissue. "
    "Train a new one, or give --methylseg.min_share."
)


def report(tables: Tables, model: Model, design: Design, options: MethylSegOptions) -> Result:
    recipe = recipe_of(model, options)
    samples = tables["samples.tsv"]
    failed = samples[samples["status"] != "ok"]
    if len(failed) == len(samples):
        raise InputError(f"methylseg could segment no sample: {'; '.join(failed['status'].unique())}.")
    segmented = samples["sample"][samples["status"] == "ok"]
    bins = tables.get("bins", cohort.NO_SPANS.assign(beta=b"", pmd=b""))
    shared = cohort.shared_pmds(tables.get("pmds", cohort.NO_SPANS), segmented, design)
    samples = samples.assign(shared_pmd_beta=samples["sample"].map(cohort.beta_in(shared, bins)))
    if design.levels:
        samples.insert(1, "group", samples["sample"].map(cohort.groups(design)))
    written = {"samples.tsv": samples, "shared_pmds.tsv": shared, "pmd_frequency.tsv": cohort.frequency(bins, design)}
    if design.levels and design.roles.subject:
        written |= cohort.case_only(tables, segmented, design, recipe.min_pmd_length)

    samples = samples[samples["status"] == "ok"]
    thin = samples["candidate_share"].isna() & bool(recipe.min_share and not recipe.published)
    warnings = [
        f"methylseg did not segment {len(names):,} sample(s), such as '{names.iloc[0]}': {status}."
        for status, names in failed.groupby("status")["sample"]
    ]
    if thin.any():
        warnings.append(
            f"No PMDs were sought in {thin.sum():,} sample(s), such as '{samples['sample'][thin].iloc[0]}', whose "
            "autosomes have too few CpGs. Give all of an array's probes, not a selection."
        )
    if not recipe.published and options.min_share is None and "min_share" not in model.meta:
        warnings.append(UNDECIDED)
    titles = {name: f"{name} ({group})" if design.levels else name for name, group in cohort.groups(design).items()}
    return Result(
        summary=_summary(samples[~thin], shared, design),
        methods=_methods(recipe, model),
        warnings=warnings,
        sections=[
            _states(samples),
            *_groups(samples, written),
            *_overview(tables, written["pmd_frequency.tsv"], titles),
            *_shared(shared),
            *_profiles(tables, titles),
        ],
        tables=written,
        domains={"PMD": shared},
    )


def _summary(samples: pd.DataFrame, shared: pd.DataFrame, design: Design) -> str:
    sizes = samples.loc[samples["n_pmds"] > 0, "pmd_mb"]
    if sizes.empty:
        return f"0 of {len(samples):,} samples have PMDs." if len(samples) else "Too few CpGs to look for PMDs."
    return (
        f"{len(sizes):,} of {len(samples):,} samples have PMDs, a median of {sizes.median():,.1f} Mb each; "
        f"{cohort.megabases(shared):,.1f} Mb are PMD in most samples{' of a group' if design.levels else ''}."
    )


def _methods(recipe: Recipe, model: Model) -> str:
    labelled = {
        "kmeans": "k-means on five principal components",
        "rules": "rules fitted to a k-means clustering",
        "fixed_rules": "fixed rules",
    }[recipe.assignment]
    text = (
        f"Each CpG was described by its beta value and by windows of {', '.join(map(str, recipe.windows))} bp, and "
        f"labelled by {labelled}, in one model from {model.meta['n_samples']:,} sample(s). Labels were smoothed by a "
        f"{'sticky' if recipe.hmm == 'sticky' else 'continuous-time'} hidden Markov model. Where there were read "
        f"counts, a CpG needed at least {recipe.min_coverage} reads. "
    )
    if recipe.published:
        return text + "States were named and cleaned as in MethylSeg 1.0.0, so regions of different states may overlap."
    lost = (
        f"probes outside unmethylated islands had a beta of {recipe.high_beta:g} or less"
        if recipe.sparse
        else f"CpGs had a beta from {recipe.low_beta:g} to {recipe.high_beta:g}"
    )
    shuffled = ", or little more than among its shuffled values," if recipe.sparse and recipe.min_share else ""
    return text + (
        f"PMDs were stretches of at least {recipe.min_pmd_length:,} bp in which over {recipe.pmd_share:.0%} of the "
        f"{lost}; on X and Y they were called only in samples recorded as male. A sample in which such stretches held "
        f"under {100 * recipe.min_share:g}% of those sites{shuffled} was given no PMDs. Other regions were named "
        f"after their commonest kind of CpG. Regions were cut at gaps of over {recipe.max_gap:,} bp."
    )


def _states(samples: pd.DataFrame) -> Section:
    ranked = samples.sort_values(["pmd_mb", "sample"], ascending=[False, True])
    shown = ranked.iloc[np.linspace(0, len(ranked) - 1, min(len(ranked), MAX_ROWS)).round().astype(int)]
    bars = Bars(
        value_label="Megabases",
        categories=shown["sample"].tolist(),
        series={name: shown[f"{name.lower()}_mb"].tolist() for name in ("PMD", "Intermediate", "Low", "High")},
        stacked=True,
        colours=COLOURS,
        caption=f"{len(shown)} samples, evenly spaced in rank; samples.tsv has all." * (len(shown) < len(ranked)),
    )
    return Section(title="Megabases per state", description="Cleaned regions, most PMD first.", content=[bars])


def _groups(samples: pd.DataFrame, written: Tables) -> list[Section]:
    if "group" not in samples:
        return []
    medians = samples.groupby("group", as_index=False).agg(
        **{
            "Samples": ("sample", "size"),
            "With PMDs": ("n_pmds", np.count_nonzero),
            "Median PMD (Mb)": ("pmd_mb", "median"),
            "Median beta in own PMDs": ("pmd_beta", "median"),
            "Median beta in shared PMDs": ("shared_pmd_beta", "median"),
        }
    )
    content = [Table(columns=dict(medians.rename(columns={"group": "Group"})))]
    if len(subjects := written.get("subjects.tsv", medians[:0])):
        top = subjects.sort_values(["case_only_mb", "sample"], ascending=[False, True]).head(MAX_ROWS)
        top.columns = ["Subject", "Case", "Group", "PMD (Mb)", "Control's PMD (Mb)", "Only in the case (Mb)"]
        caption = f"{len(top):,} of {len(subjects):,} cases, without X and Y. case_only_pmds.tsv has the regions."
        content.append(Table(title="Cases against their own controls", columns=dict(top), caption=caption))
    return [Section(title="PMDs by group", content=list(content))]


def _overview(tables: Tables, frequency: pd.DataFrame, titles: dict[str, str]) -> list[Section]:
    content: list[Plot | Choice] = [_frequency_plot(frequency)] if len(frequency) else []
    if len(tables.get("overview", [])):
        figures = [
            Tracks(
                title=titles[sample],
                x_label="Position (Mb)",
                track=rows["chrom"].tolist(),
                start=(rows["start"] / 1e6).round(4).tolist(),
                end=(rows["end"] / 1e6).round(4).tolist(),
                state=[NAMES[state] for state in rows["state"]],
                colours=COLOURS,
            )
            for sample, rows in tables["overview"].groupby("sample")
        ]
        content.append(_picker("The commonest state along each chromosome in", figures, titles))
    return [Section(title="Genome overview", content=list(content))] if content else []


def _frequency_plot(frequency: pd.DataFrame) -> Plot:
    lengths = frequency.groupby("chrom", sort=False)["end"].max()
    lengths = lengths[lengths.index.isin(lengths.nlargest(MAX_CHROMOSOMES).index)] // cohort.BIN
    step = int(lengths.sum()) // MAX_POINTS + 1  # bins to a point
    widths = lengths // step + 2  # with a blank point after each chromosome, which breaks the line
    offsets = widths.cumsum() - widths
    shown = frequency[frequency["chrom"].isin(lengths.index)]
    shown = shown.assign(x=shown["chrom"].map(offsets) + shown["start"] // (cohort.BIN * step))
    sums = shown.groupby(["x", "group"])[["n_pmd", "n_samples"]].sum()
    shares = (sums["n_pmd"] / sums["n_samples"]).unstack().reindex(range(widths.sum())).round(3)
    size = step * cohort.BIN / 1e6  # of a point, in Mb
    places = [f"{chrom}: {i * size:.1f} to {(i + 1) * size:.1f} Mb" for chrom, n in widths.items() for i in range(n)]
    spans = {chrom.removeprefix("chr"): (at * size, (at + widths[chrom]) * size) for chrom, at in offsets.items()}
    x = (shares.index + 0.5) * size
    return Plot(
        title="How often each place is a PMD",
        x_label="Chromosome" if len(spans) > 1 else f"Position on {lengths.index[0]} (Mb)",
        y_label="Share of samples",
        series=[Series(name=str(name), mark="line", x=x, y=y, labels=places) for name, y in shares.items()],
        x_spans=spans if len(spans) > 1 else {},
        wide=True,
    )


def _shared(shared: pd.DataFrame) -> list[Section]:
    top = shared.assign(mb=(shared["end"] - shared["start"]) / 1e6).nlargest(MAX_SHARED, "mb")
    caption = f"The longest {len(top):,} of {len(shared):,}. All are in shared_pmds.tsv."
    table = Table(columns={"Region": region_names(top), "Length (Mb)": top["mb"]}, caption=caption)
    return [Section(title="Shared PMDs", content=[table])] if len(top) else []


def _profiles(tables: Tables, titles: dict[str, str]) -> list[Section]:
    if "profile" not in tables:
        return []
    figures = [
        Plot(
            title=titles[sample],
            x_label=f"Position on {rows['chrom'].iloc[0]} (Mb)",
            y_label="Beta",
            series=[
                Series(name=NAMES[state], x=(own["pos"] / 1e6).round(4), y=own["beta"].round(3))
                for state, own in rows.groupby("state")
            ],
            colours=COLOURS,
            wide=True,
        )
        for sample, rows in tables["profile"].groupby("sample")
    ]
    description = "Evenly spaced CpGs of the best-measured chromosome, coloured by their state before cleaning."
    return [
        Section(title="Beta along a chromosome", description=description, content=[_picker("Sample", figures, titles)])
    ]


def _picker(title: str, figures: Sequence[Figure], titles: dict[str, str]) -> Choice:
    some = f"{len(figures):,} of {len(titles):,} samples. Each has its own BED file." * (len(figures) < len(titles))
    return Choice(title=title, figures=list(figures), caption=some)
