"""Simulated signals with known deletions and duplications, and how many of them a segmentation finds."""

from dataclasses import replace

import numpy as np
import pandas as pd

import epiloom
from epiloom import simulate
from epiloom.intervals import locate


def with_y(cohort, probes=60):
    added = pd.DataFrame(
        {"probe": [f"y{i}" for i in range(probes)], "chrom": "chrY", "pos": 10**5 * np.arange(1, probes + 1)}
    )
    sites = pd.concat([cohort.sites, added], ignore_index=True)
    sites["chrom"] = pd.Categorical(sites["chrom"], [*cohort.sites["chrom"].cat.categories, "chrY"])
    return replace(cohort, sites=sites, beta=np.pad(cohort.beta, ((0, probes), (0, 0)), constant_values=0.8))


def cases(cohort):
    return cohort.sheet.loc[cohort.sheet["group"] == "case", "sample"].tolist()


def analyse(cohort, signals, **options):
    block = epiloom.make_block(cohort.sites, cohort.beta, intensity=signals)
    design = epiloom.make_design(cohort.sheet, phenotype="group", baseline="control")
    return epiloom.analyse("copy-number", block, design, **options)


def planted(n_cpgs, n_samples, probes=50, noise=0.15, seed=1, share=0.5):
    """A cohort, the loss and the gain of each of its cases, and its signals."""
    cohort = with_y(simulate.cohort(n_cpgs, n_samples, seed, cases=share, altered=0))
    changes = simulate.copy_changes(cohort, cases(cohort), probes, seed)
    return cohort, changes, simulate.total_signals(cohort, changes, noise, seed)


def compare(sites, changes, segments):
    """For each change, the probes by which its call's ends are off; and the number of false segments.

    A change is found by a call in its direction that shares over half of the probes of both. Otherwise it has NaN.
    A segment is false if it is not `normal` and touches no change.
    """
    flagged = segments[segments["call"] != "normal"]
    (first, stop), (start, end) = (np.array(locate(sites, each)) for each in (changes, flagged))
    first, stop = first[:, None], stop[:, None]
    shared = (np.minimum(stop, end) - np.maximum(first, start)) * np.equal.outer(
        changes["sample"].to_numpy(str), flagged["sample"].to_numpy(str)
    )
    direction = np.equal.outer(np.where(changes["copies"] < 2, "loss", "gain"), flagged["call"].to_numpy(str))
    match = direction & (2 * shared > np.maximum(stop - first, end - start))
    error = np.fmin.reduce(np.where(match, abs(start - first) + abs(end - stop), np.nan), axis=1, initial=np.nan)
    return error, int((shared <= 0).all(axis=0).sum())
