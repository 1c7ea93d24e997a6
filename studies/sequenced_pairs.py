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


def scores(depth, effect, n_cpgs, seeds):
    """Each engine's mean counts over whole runs from coverage files."""
    rows = []
    for seed in seeds:
        study = simulate.sequence(n_cpgs, 24, seed, depth=depth, effect=effect, linkage=0.3)
        with tempfile.TemporaryDirectory() as folder:
            options = study.write(Path(folder)) | {"engines": ENGINES, "subject": "subject", "outdir": folder}
            outdir = epiloom.run(**options).outdir
            for engine in ENGINES:
                regions = pd.read_csv(outdir / engine / "regions.tsv", sep="\t")
                rows.append({"engine": engine} | score(regions, study.truth))
    return pd.DataFrame(rows).groupby("engine", sort=False).mean()
