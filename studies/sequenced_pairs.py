"""Whole runs of the region engines on simulated sequenced pairs, scored against the truth."""

import tempfile
from pathlib import Path

import pandas as pd

import epiloom
from epiloom import simulate
from epiloom.overlap import overlap

ENGINES = ["remedy", "comethdmr", "mmcmcbayes"]


def overlapping(regions, others):
    return regions["region"].isin(overlap(regions, others)["region_a"])


def score(regions, truth):
    called = regions[regions["significant"]]
    counts = {"calls": len(called), "false": (~overlapping(called, truth)).sum()}
    for kind, planted in truth.groupby("kind"):
        counts |= {f"{kind} planted": len(planted), f"{kind} found": overlapping(planted, called).sum()}
    if "q_variance" in regions:
        null = regions[~overlapping(regions, truth)]
        counts["variance calls"] = (regions["q_variance"] <= 0.05).sum()
        counts["false variance calls"] = (null["q_variance"] <= 0.05).sum()
        counts["null variance p"] = (null["p_variance"].dropna() < 0.05).mean()
    return counts


def whole_run(study, engines, **options):
    """Each engine's regions, from coverage files."""
    with tempfile.TemporaryDirectory() as folder:
        outdir = epiloom.run(**study.write(Path(folder)) | {"engines": engines, "outdir": folder} | options).outdir
        return {engine: pd.read_csv(outdir / engine / "regions.tsv", sep="\t") for engine in engines}


def scores(depth, effect, n_cpgs, seeds):
    """Each engine's mean counts over whole runs."""
    rows = []
    for seed in seeds:
        study = simulate.sequence(n_cpgs, 24, seed, depth=depth, effect=effect, linkage=0.3)
        for engine, regions in whole_run(study, ENGINES, subject="subject").items():
            rows.append({"engine": engine} | score(regions, study.truth))
    return pd.DataFrame(rows).groupby("engine", sort=False).mean()


def with_poor_library(depth, n_samples, n_cpgs, seeds):
    """What `remedy` and its finder find among unrelated samples at 30x, of which the first has this depth."""
    rows = []
    for seed in seeds:
        study = simulate.sequence(n_cpgs, n_samples, seed, paired=False, altered=0.5, effect=0.75)
        study.sheet.loc[0, "depth"] = depth
        regions = whole_run(study, ["remedy"])["remedy"]
        row = {"CpGs in regions": regions["n_cpgs"].sum()}
        for kind, planted in study.truth.groupby("kind"):
            row[f"Power, {kind}"] = overlapping(planted, regions[regions[f"q_{kind}"] <= 0.05]).mean()
        rows.append(row)
    return pd.DataFrame(rows).mean()
