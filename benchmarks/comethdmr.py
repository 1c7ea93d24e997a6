"""comethdmr: error rates, and CPU time beside R's lmerTest."""

import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import epiloom
from epiloom import simulate
from epiloom.intervals import runs
from epiloom_comethdmr.model import fit
from studies.cohorts import array_cohort, reference_cohort
from studies.comethdmr_nulls import permuted_p, related_p
from studies.common import cpu_seconds, markdown, publish, table

R_REGIONS = 100
LMERTEST = """
suppressMessages(library(lmerTest))
regions <- split(read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE), ~region)
fit <- function(rows) coef(summary(suppressWarnings(suppressMessages(
  lmer(m ~ group + age + sex + (1 | sample) + (group | cpg), rows)))))
invisible(fit(regions[[1]]))
cat(sum(system.time(lapply(regions, fit))[1:2]) / length(regions))
"""


def calibration():
    esophagus, cortex = array_cohort(table, "esophagus_chr10")[0], reference_cohort(table, "real")[0]
    nulls = {
        "Real oesophagus, permuted, 32 v 32": partial(permuted_p, esophagus, 32, 250),
        "Real oesophagus, permuted, 4 v 60": partial(permuted_p, esophagus, 4, 250),
        "Real cortex, permuted, 10 v 10": partial(permuted_p, replace(cortex, clip=0.01), 10, 100),
        "Simulated, 12 matched pairs": partial(related_p, 24, 12, False, 400_000),
        "Simulated, 150 twin pairs among 800": partial(related_p, 800, 150, True, 150_000),
        "The same twins without `--subject`": partial(related_p, 800, 150, True, 150_000, subject=None),
    }
    rows = []
    for name, null in nulls.items():
        default, published = null(), null(method="published")
        shares = [(p < level).mean() for p in (default, published) for level in (0.05, 0.001)]
        rows.append([name, len(default), *shares])
    return pd.DataFrame(rows, columns=["Null", "Tests", "Default < 0.05", "< 0.001", "Published < 0.05", "< 0.001"])


def speed(missing):
    cohort = simulate.cohort(200_000, 100, missing=missing)
    first, stop = runs(epiloom.make_block(cohort.sites, cohort.beta).sites, 200)
    spans = pd.DataFrame({"first": first, "stop": stop})[stop - first >= 3]
    block = replace(epiloom.make_block(cohort.sites, cohort.beta), regions=spans[:R_REGIONS])
    x = epiloom.make_design(cohort.sheet, phenotype="group", baseline="control", covariates="age,sex").x
    rows, offsets = block.region_rows()
    m = block.m(rows)
    cpg, sample = np.nonzero(~np.isnan(m))
    long = pd.DataFrame(x[sample, 1:], columns=["group", "age", "sex"])
    long = long.assign(m=m[cpg, sample], cpg=cpg, sample=sample, region=np.searchsorted(offsets, cpg, side="right"))
    with tempfile.TemporaryDirectory() as folder:
        long.to_csv(Path(folder, "long.csv"))
        Path(folder, "fit.R").write_text(LMERTEST)
        theirs = float(subprocess.check_output(["Rscript", "fit.R", "long.csv"], cwd=folder))
    # The same regions, repeated to fill a block.
    m, offsets = np.tile(m, (20, 1)), np.cumsum([0, *np.tile(np.diff(offsets), 20)])
    ours = cpu_seconds(lambda: fit(m, offsets, x, 1, True)) / (len(offsets) - 1)
    return [f"{missing:.0%}", theirs * 1e3, ours * 1e6, round(theirs / ours)]


if __name__ == "__main__":
    times = [speed(0), speed(0.05)]
    publish(
        "comethdmr",
        f"""
## comethdmr

### Error rates

The share of p-values below each level where nothing is to be found.

{markdown(calibration())}

### Speed

CPU time for the mixed model alone: a random-coefficient fit with Satterthwaite's degrees of freedom, on the
same {R_REGIONS} simulated regions of 100 samples with two covariates.

{markdown(pd.DataFrame(times, columns=["Missing", "lmerTest (ms)", "Epiloom (µs)", "Ratio"]))}
""",
    )
