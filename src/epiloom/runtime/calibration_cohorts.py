"""The cohort that `epiloom check --calibration` runs on: the user's own, or a simulated one."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from epiloom import simulate
from epiloom.data import Block, to_beta
from epiloom.design import build_design
from epiloom.engines.plan import plan
from epiloom.errors import InputError
from epiloom.ingest.cohort import Cohort
from epiloom.ingest.qc.repeats import ask_about_genotypes
from epiloom.intervals import runs
from epiloom.planning.params import Params
from epiloom.planning.repeats import ask_about_repeats
from epiloom.runtime.loop import run_steps
from epiloom.runtime.memory import make_block
from epiloom.runtime.runner import workspace
from epiloom.support import store
from epiloom.support.parallel import cores

MAX_CPGS = 20_000  # the grid fits them some hundreds of times
STRETCH = 500  # neighbouring CpGs that are kept together
MIN_SAMPLES = 9  # the smallest cells take 3 against 3, and 3 pairs mixed from 9
UNTESTED = ["chrX", "chrY", "chrM"]


def mixed_tissue(n_cpgs: int = 6000, n_samples: int = 100, seed: int = 1) -> Block:
    """Simulated to be like saliva: a second cell type, whose share is skewed, differs in half of the clusters."""
    rng = np.random.default_rng(seed)
    cohort = simulate.cohort(n_cpgs, n_samples, seed, altered=0)
    block = make_block(cohort.sites, cohort.beta)
    first, stop = runs(block.sites, 500)
    shift = np.repeat(rng.gamma(2, 1.2, len(first)) * (rng.random(len(first)) < 0.5), stop - first)
    other = to_beta(block.m() - (shift * np.sign(np.nanmean(block.m(), axis=1)))[:, None])
    share = rng.beta(0.6, 5, n_samples)
    mixed = replace(block, values=((1 - share) * block.beta() + share * other).astype(np.float32))
    return mixed.take(np.flatnonzero(~block.sites["chrom"].isin(UNTESTED)))


def own_cohort(given: Params) -> Block:
    """Read as `epiloom run` would: evenly spaced stretches of the autosomes, in one sample of each subject."""
    planned = plan({**given, "engines": "none"}).model_copy(update={"needs_blocks": True})
    ask_about_repeats(planned.sheet, planned.settings)
    with tempfile.TemporaryDirectory() as folder:
        steps = [step for step in planned.steps() if step.group == "ingest"]
        run_steps(steps, workspace(planned, Path(folder)), planned.settings.threads or cores())
        cohort = Cohort.load(Path(folder, "cohort.json"))
        ask_about_genotypes(store.load(Path(folder, "qc.zip"))["samples"], cohort.roles)
        kept, step = _unrelated(cohort), 1 + cohort.run.n_cpgs // MAX_CPGS
        parts, seen = [], 0
        for path in sorted(Path(folder).glob("blocks/*")):
            block = store.load_block(path)
            chosen = (seen + np.arange(len(block.sites))) // STRETCH % step == 0
            parts.append(block.take(np.flatnonzero(chosen & ~block.sites["chrom"].isin(UNTESTED))).keep_samples(kept))
            seen += len(block.sites)
    sites = pd.concat([part.sites for part in parts], ignore_index=True)
    if sites.empty:
        raise InputError("The calibration check needs CpGs on the autosomes, and this cohort has none.")
    sites["chrom"] = pd.Categorical(names := sites["chrom"].astype(str), names.unique())
    coverage = np.concatenate([part.coverage for part in parts]) if cohort.run.counts else None
    return replace(parts[0], sites=sites, values=np.concatenate([part.values for part in parts]), coverage=coverage)


def _unrelated(cohort: Cohort) -> np.ndarray:
    """Marks the first sample of each subject that passed QC."""
    passed = np.flatnonzero([name not in cohort.excluded for name in cohort.sheet.samples])
    if (subject := build_design(cohort.sheet, cohort.roles).subject) is not None:
        passed = passed[np.unique(subject[passed], return_index=True)[1]]
    if len(passed) < MIN_SAMPLES:
        raise InputError(f"The calibration check needs {MIN_SAMPLES} unrelated samples, and there are {len(passed)}.")
    return np.isin(np.arange(len(cohort.sheet.samples)), passed)
