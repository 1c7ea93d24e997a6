"""Whole-genome simulated inputs, written once under .cache/ since they take minutes and some 20 GB."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from epiloom import simulate
from epiloom.engines import plugins
from epiloom.runtime.examples import example, table_options
from studies.common import ROOT

CACHE = ROOT / ".cache" / "benchmarks"


def kept(name, write):
    """The options that `write(folder)` returned."""
    record = CACHE / name / "options.json"
    if not record.exists():
        record.write_text(json.dumps(write(record.parent)))
    return json.loads(record.read_text())


def array(n_cpgs, n_samples, per_sample=False):
    """Gzipped CSV of betas to five decimals, with 0.1% missing and 30% cases. As on an array, in no order."""

    def write(folder):
        cohort = example(n_cpgs, n_samples, seed=11, cases=0.3, domains=True, imprinted=True)
        rows = np.random.default_rng(11).permutation(len(cohort.sites))
        return replace(cohort, sites=cohort.sites.iloc[rows], beta=cohort.beta[rows]).write(folder, per_sample)

    return kept(f"{'files' if per_sample else 'array'}_{n_cpgs}_{n_samples}", write)


def tables(options, chosen):
    """The options that give the chosen engines the simulated tables that `array` wrote."""
    names = [name for key in ("engines", "covariates") for name in chosen.get(key, "").split(",")]
    folder = Path(options["input"]).parent
    return table_options(set(names) & plugins.installed().keys(), [path.stem for path in folder.glob("*.tsv")], folder)


def sequenced(n_cpgs, n_samples):
    """Gzipped MethylDackel files at 30x, with a row for each CpG."""

    def write(folder):
        return simulate.sequence(n_cpgs, n_samples, seed=11, paired=False).write(folder, "methyldackel-merged")

    return kept(f"sequenced_{n_cpgs}_{n_samples}", write)
