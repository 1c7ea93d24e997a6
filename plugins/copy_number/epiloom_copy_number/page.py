"""This screen's part of a patient's page. It must be true when it is read alone."""

from typing import Any

import numpy as np
import pandas as pd

from epiloom import Model
from epiloom.intervals import region_names
from epiloom.sections import Plot, Section, Series, Table, Text
from epiloom.stats.screens import chromosomes, positions
from epiloom_copy_number.calls import Finding
from epiloom_copy_number.options import CopyOptions

POINTS = 1500  # in the genome plot
LISTED = 50  # changes on the page
COLOURS = {"Probes": "#b8bec6", "normal": "#333a45", "loss": "#2166ac", "gain": "#b2182b", "inconclusive": "#c77c02"}
TONES: dict[str, Any] = {"abnormal": "alert", "normal": "good", "inconclusive": "warning", "no-call": "warning"}
MEANINGS = {
    "abnormal": "A loss or gain is not a diagnosis, since healthy people carry some. Confirm it by a chromosomal "
    "microarray or by sequencing, and interpret it by its genes.",
    "normal": "This does not exclude a smaller change, or one in a minority of cells.",
    "inconclusive": "This is neither normal nor abnormal. A small variant, mosaicism or noise can cause it.",
    "no-call": "Copy number was not assessed, so no loss or gain is excluded.",
}
LIMITS = (
    "Signals cannot show uniparental disomy, a balanced rearrangement or an extra set of all chromosomes. Ratios are "
    "relative to the sample's most usual level. A change may reach beyond its outermost probes."
)


def patient_page(found: Finding, result: str, reason: str, model: Model, options: CopyOptions) -> list[Section]:
    verdict = [Text(text=f"{result.capitalize()}. {reason}", tone=TONES[result]), Text(text=MEANINGS[result])]
    sections = [Section(title="Result", content=[*verdict])]
    if not found.problem:
        changes = found.segments[found.segments["call"] != "normal"]
        listed = [changes_table(changes, LISTED)] * bool(len(changes))
        sections.append(Section(title="Copy number along the genome", content=[_genome_plot(found), *listed]))
    return [*sections, _about(found, model, options)]


def changes_table(changes: pd.DataFrame, most: int) -> Table:
    shown = changes.nlargest(most, "n_probes").sort_index()
    columns = {"Sample": shown["sample"]} if "sample" in shown else {}
    columns |= {
        "Region": region_names(shown),
        "Call": shown["call"],
        "Size (kb)": (shown["end"] - shown["start"]) // 1000,
        "Probes": shown["n_probes"],
        "Change in log2 ratio": (shown["log2_ratio"] - shown["expected"]).round(2),
    }
    more = f"These are the {most} largest of {len(changes):,}; segments.tsv has all." * (len(changes) > most)
    return Table(columns=columns, flagged=shown["call"] != "inconclusive", caption=more)


def _genome_plot(found: Finding) -> Plot:
    assert found.ratios is not None
    key, segments = found.ratios.key, found.segments
    first = np.flatnonzero(np.diff(key >> 32, prepend=-1))
    sizes = np.diff(first, append=len(key))
    lengths = positions(key[first + sizes - 1]) / 1e6
    offset = pd.Series(np.cumsum(lengths) - lengths, chromosomes(key[first]))
    along = positions(key) / 1e6 + np.repeat(offset.to_numpy(), sizes)
    size = 1 + len(key) // POINTS
    bins = np.union1d(first, np.arange(0, len(key), size))
    counts = np.diff(bins, append=len(key))
    x, y = (np.add.reduceat(values, bins) / counts for values in (along, found.ratios.ratio))
    series = [Series(name="Probes", x=x.round(2), y=y.clip(-2, 2).round(2))]
    for row in segments.itertuples():
        ends = offset[row.chrom] + np.array([row.start, row.end]) / 1e6
        level = round(float(np.clip(row.log2_ratio, -2, 2)), 3)
        series.append(Series(name=row.call, mark="line", x=ends.round(3), y=[level] * 2))
        if row.call != "normal":  # a small change's line is too short to see
            label = f"{row.chrom}:{row.start + 1}-{row.end}"
            series.append(Series(name=row.call, mark="rings", x=[round(ends.mean(), 3)], y=[level], labels=[label]))
    man = " A man has one X and one Y, so they lie below zero." * (found.sex == "male")
    return Plot(
        x_label="Chromosome",
        y_label="log2 ratio to two copies",
        series=series,
        y_guides=[0],
        x_spans={
            name[3:]: (start, start + length) for (name, start), length in zip(offset.items(), lengths, strict=True)
        },
        wide=True,
        colours=COLOURS,
        caption=f"Each grey point is the mean of up to {size:,} probes. Ratios beyond 2 are drawn at 2.{man}",
    )


def _about(found: Finding, model: Model, options: CopyOptions) -> Section:
    meta = model.meta
    described = ", ".join(filter(None, [meta["tissue"] or "tissue not declared", meta["array"], meta["genome"]]))
    facts = {"Reference": f"{meta['controls']} controls ({described}), checksum {model.checksum[:12] or 'none'}"}
    if not found.problem:
        assessed = list(found.segments["chrom"].unique())
        absent = [name[3:] for name in ["chrX", "chrY"][: 1 + (found.sex != "female")] if name not in assessed]
        facts |= {
            "Chromosomes assessed": ", ".join(name[3:] for name in assessed)
            + f"; not {' or '.join(absent)}" * bool(absent),
            "Sex, for X and Y": found.sex or "unknown",
            "Called from": f"{options.min_probes} probes and a change in log2 ratio of {options.min_ratio:g}",
            "Resolution": f"A one-copy change of {found.resolution} probes should be found 19 times in 20",
            "Noise": f"{found.noise:.2f} in one probe's log2 ratio",
        }
    table = Table(columns={"Item": list(facts), "Value": list(facts.values())})
    return Section(title="About the copy-number screen", content=[table, Text(text=LIMITS)])
