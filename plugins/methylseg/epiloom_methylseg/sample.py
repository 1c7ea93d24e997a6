"""One sample's files, and the few rows that the cohort's summaries and figures need from it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Design, Model, Sample, SampleResult
from epiloom.intervals import chromosome_rows
from epiloom_methylseg import MethylSegOptions, calibrated, published
from epiloom_methylseg.cohort import bin_means, showcase
from epiloom_methylseg.features import chunks, feature_names
from epiloom_methylseg.model import recipe_of
from epiloom_methylseg.recipe import Recipe
from epiloom_methylseg.runs import Runs, Segmented, after_gaps, concatenate
from epiloom_methylseg.states import COLOURS, NAMES, PMD
from epiloom_methylseg.track import sparseness, tracks

RGB = [",".join(map(str, bytes.fromhex(COLOURS[name][1:]))) for name in NAMES]
REGION_COLUMNS = {"start": np.int64, "end": np.int64, "state": np.int8, "n_cpgs": np.int64, "beta": np.float64}
PLOTTED_CPGS, OVERVIEW_CHROMOSOMES, OVERVIEW_BINS = 3_000, 24, 2_400
IN_FULL = 100  # samples; more share the same room in the report, with coarser figures


def segment_sample(sample: Sample, model: Model, design: Design, options: MethylSegOptions) -> SampleResult:
    recipe = recipe_of(model, options)
    unsuited = None if options.layout else _unsuited(sample, recipe)
    spans = chromosome_rows(sample.sites)
    shown = sorted(spans, key=lambda chrom: spans[chrom].start - spans[chrom].stop)[:OVERVIEW_CHROMOSOMES]
    offered = showcase(design)
    shown, detail = shown if sample.name in offered else [], min(1, IN_FULL / len(offered))

    parts: dict[str, dict[str, Arrays]] = defaultdict(dict)
    n_cpgs = 0
    chromosomes, candidate_share = ((), np.nan) if unsuited else _segment(sample, model, design, recipe)
    for each in chromosomes:
        track, chrom = each.track, each.track.chrom
        n_cpgs += len(track)
        parts["raw"][chrom], parts["cleaned"][chrom] = each.raw, each.cleaned
        if not track.sex:  # there, PMDs would follow the samples' sex
            pmds = {name: each.cleaned[name][each.cleaned["state"] == PMD] for name in ("start", "end")}
            parts["pmds"][chrom], parts["bins"][chrom] = pmds, bin_means(track, pmds)
            if design.roles.subject:
                measured = Runs.of(np.zeros(len(track), np.int8), after_gaps(track, recipe.max_gap)).regions(track)
                parts["measured"][chrom] = {name: measured[name] for name in ("start", "end")}
        if chrom in shown:
            parts["overview"][chrom] = _overview(each, min(400, int(detail * OVERVIEW_BINS) // len(shown)))
        if chrom in shown[:1]:
            rows = np.arange(0, len(track), len(track) // int(detail * PLOTTED_CPGS) + 1)
            parts["profile"][chrom] = {"pos": track.pos[rows], "beta": track.beta[rows], "state": each.states[rows]}
        if options.write_cpgs:
            parts["cpgs"][chrom] = _cpgs(each, recipe)

    nothing = {"": {name: np.empty(0, kind) for name, kind in REGION_COLUMNS.items()}}
    raw, cleaned = (_columns(parts.pop(name, nothing)) for name in ("raw", "cleaned"))
    files = {"{}.bed": _bed(cleaned), "raw/{}.bed": _bed(raw), "regions/{}.tsv": _named(cleaned, "state")}
    if "cpgs" in parts:
        files["cpgs/{}.tsv.gz"] = _named(_columns(parts.pop("cpgs")), "label", "state")
    summary = _summary(cleaned, n_cpgs, unsuited or ("ok" if n_cpgs else "no CpG passes the filters"))
    summary["candidate_share"] = candidate_share if n_cpgs else np.nan
    stackable = {name: _columns(part) for name, part in parts.items()}
    tables = {name: _named(each | {"chrom": np.asarray(each["chrom"])}) for name, each in stackable.items()}
    record = summary | {"model": model.checksum, "settings": asdict(recipe)}
    return SampleResult({"samples.tsv": pd.DataFrame([summary]), **tables}, record, files)


def _unsuited(sample: Sample, recipe: Recipe) -> str | None:
    """The margins keep a cohort that lies near the border between the layouts together."""
    share = sparseness(sample, recipe)
    if recipe.sparse:
        return "too dense for a model of sparse data" if share < 0.1 else None
    return "too sparse for a model of whole genomes" if share > 0.75 else None


def _segment(sample: Sample, model: Model, design: Design, recipe: Recipe) -> tuple[Iterator[Segmented], float]:
    """The chromosomes, and the share of the sample in candidate PMDs."""
    if recipe.published:
        return published.segment(sample, model, recipe), np.nan
    columns = design.sheet.columns
    male = "sex" in columns and columns["sex"][columns["sample"].index(sample.name)] == "M"
    # An array's tracks are small enough to keep. A genome's are read twice, a chromosome at a time.
    kept = list(tracks(sample, recipe)) if recipe.sparse else []
    domains, share = calibrated.find_domains(kept or tracks(sample, recipe), recipe, male)
    return calibrated.segment(kept or tracks(sample, recipe), model, recipe, domains), share


def _columns(by_chrom: dict[str, Arrays]) -> dict[str, Any]:
    sizes = [len(next(iter(part.values()))) for part in by_chrom.values()]
    chrom = pd.Categorical.from_codes(np.repeat(np.arange(len(sizes)), sizes), list(by_chrom))
    return {"chrom": chrom, **concatenate(list(by_chrom.values()))}


def _named(columns: dict[str, Any], *states: str) -> pd.DataFrame:
    """A table, with the states in these columns spelt out."""
    return pd.DataFrame(
        columns | {name: pd.Categorical.from_codes(columns[name], NAMES) for name in states}, copy=False
    )


def _bed(regions: dict[str, Any]) -> pd.DataFrame:
    """BED9, in which the last column colours the region and the score is 1,000 times its mean beta."""
    columns = {name: regions[name] for name in ("chrom", "start", "end", "state")} | {
        "score": np.rint(1000 * regions["beta"]).astype(np.int64),
        "strand": pd.Categorical.from_codes(np.zeros_like(regions["state"]), ["."]),
        "thick_start": regions["start"],
        "thick_end": regions["end"],
        "rgb": pd.Categorical.from_codes(regions["state"], RGB),
    }
    return _named(columns, "state")


def _summary(cleaned: dict[str, Any], n_cpgs: int, status: str) -> dict[str, Any]:
    state, start, end, sizes, beta = (cleaned[name] for name in ("state", "start", "end", "n_cpgs", "beta"))
    megabases = np.bincount(state, end - start, minlength=4) / 1e6 if n_cpgs else np.full(4, np.nan)
    pmd = state == PMD
    return {
        "status": status,
        "n_cpgs": n_cpgs,
        **{f"{name.lower()}_mb": float(value) for name, value in zip(NAMES, megabases, strict=True)},
        "n_pmds": int(pmd.sum()),
        "pmd_beta": float(np.average(beta[pmd], weights=sizes[pmd])) if pmd.any() else np.nan,
    }


def _overview(each: Segmented, n_bins: int) -> Arrays:
    """A chromosome at a figure's resolution: the state that covers most of each bin."""
    edges = np.linspace(each.track.pos[0], each.track.pos[-1], n_bins + 1)
    cover = np.zeros((len(NAMES) + 1, n_bins))
    cover[-1] = 0.5  # a bin without a region
    for state in np.unique(each.cleaned["state"]):
        start, end = (each.cleaned[name][each.cleaned["state"] == state] for name in ("start", "end"))
        so_far = np.repeat(np.cumsum(np.append(0, end - start)), 2)[1:-1]
        cover[state] = np.diff(np.interp(edges, np.column_stack([start, end]).ravel(), so_far))
    runs = Runs.of(cover.argmax(axis=0))
    runs = runs[runs.state < len(NAMES)]
    return {"start": edges[runs.first], "end": edges[runs.stop], "state": runs.state}


def _cpgs(each: Segmented, recipe: Recipe) -> Arrays:
    names = feature_names(recipe.windows)
    values: Array = np.empty((len(names), len(each.track)), dtype=np.float32)
    for rows, chunk in chunks(each.track, recipe.windows):
        values[:, rows] = chunk.T
    start = (each.track.pos - 1).astype(np.int32)
    features = dict(zip(names, values, strict=True))
    return {"start": start, "end": start + 2, **features, "label": each.labels, "state": each.states}
