"""Error rates and power of the region engines on simulated sequenced pairs."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import epiloom
from benchmarks.common import markdown, publish
from epiloom.counts import comparable, fractions
from epiloom.simulate.reads import sequence

ENGINES = ["remedy", "comethdmr", "mmcmcbayes"]
DEPTHS = [(10, 10), (30, 30), (10, 20), (30, 60)]
CPGS, SEEDS = 60_000, (1, 2, 3, 4)


def counts_block(study):
    """The study's counts as plain fractions, without going through files."""
    samples = [list(study.counts(column)) for column in range(len(study.sheet))]
    methylated, coverage = (
        np.column_stack([np.concatenate([part[i].sum(axis=1) for part in parts]) for parts in samples]) for i in (1, 2)
    )
    coverage = coverage.astype(np.uint16)
    return epiloom.Block(study.sites[["chrom", "pos"]], fractions(methylated, coverage, 5), coverage=coverage)


def overlapping(regions, others):
    """For each region, whether it overlaps any of the others."""
    a, b = ({key: table[key].to_numpy() for key in ("chrom", "start", "end")} for table in (regions, others))
    same = a["chrom"].astype(str)[:, None] == b["chrom"].astype(str)
    return (same & (a["start"][:, None] < b["end"]) & (a["end"][:, None] > b["start"])).any(axis=1)


def score(regions, truth):
    called = regions[regions["significant"]]
    scores = {"calls": len(called), "false": int((~overlapping(called, truth)).sum())}
    for kind, planted in truth.groupby("kind"):
        scores[f"power, {kind}"] = overlapping(planted, called).mean()
    if "q_variance" in regions:
        unaltered = regions[~overlapping(regions, truth)]
        scores["false variance calls"] = int((unaltered["q_variance"] <= 0.05).sum())
        scores["null p_variance < 0.05"] = (unaltered["p_variance"] < 0.05).mean()
    return scores
