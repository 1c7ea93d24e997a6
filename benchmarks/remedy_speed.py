"""The remedy engine's CPU time beside lme4's random-intercept fit. Needs Rscript with lme4 on the PATH."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from epiloom import Block, Design, to_beta
from studies.common import cpu_seconds, markdown, publish
from studies.remedy_data import block_of, design_of, remedy

REGIONS, CPGS, REGIONS_IN_R = 8000, 5, 100
METHODS = ["published", "calibrated"]
LME4 = """
suppressMessages(library(lme4))
regions <- split(read.csv(commandArgs(TRUE)[1]), ~region)
fit <- function(rows) suppressMessages(lmer(m ~ group + age + sex + (1 | sample), rows))
invisible(fit(regions[[1]]))
cat(min(replicate(3, sum(system.time(lapply(regions, fit))[1:2]))) / length(regions))
"""


def cohort(samples: int) -> tuple[Block, Design]:
    rng = np.random.default_rng(samples)
    shapes = (REGIONS, CPGS, samples), (REGIONS, 1, samples), (REGIONS, CPGS, 1)
    beta = to_beta(sum(rng.normal(0, 0.5, shape) for shape in shapes)).reshape(-1, samples).astype(np.float32)
    beta[rng.random(beta.shape) < 0.001] = np.nan
    design = design_of(np.arange(samples) < 0.3 * samples, age=rng.normal(size=samples), sex=np.arange(samples) % 2)
    return block_of(beta, CPGS, "beta"), design


def lme4_seconds(block: Block, design: Design) -> float:
    m = block.m(slice(REGIONS_IN_R * CPGS))
    row, sample = np.indices(m.shape).reshape(2, -1)
    rows = pd.DataFrame(design.x[sample, 1:], columns=["group", "age", "sex"])
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "regions.csv")
        rows.assign(m=m.ravel(), region=row // CPGS, sample=sample).dropna().to_csv(file, index=False)
        return float(subprocess.run(["Rscript", "-e", LME4, file], check=True, capture_output=True, text=True).stdout)


def main() -> None:
    lme4 = lme4_seconds(*cohort(100))
    seconds: dict[str, dict[int, float]] = {method: {} for method in METHODS}
    for samples in 100, 300, 1000:
        block, design = cohort(samples)
        for method in METHODS:
            seconds[method][samples] = cpu_seconds(partial(remedy, block, design, method=method)) / REGIONS
    rows = [
        {
            "Method": f"`{method}`",
            **{f"µs at {samples:,} samples": round(1e6 * each) for samples, each in times.items()},
            "Times faster than lme4": round(lme4 / times[100]),
            "Growth to 1,000 (linear is 10)": round(times[1000] / times[100], 1),
        }
        for method, times in seconds.items()
    ]
    text = f"""
### Speed

CPU time per simulated region of {CPGS} CpGs, with two covariates and 0.1% missing,
for all of `epiloom.analyse`: from betas to the table and the report's sections. On the first {REGIONS_IN_R} of the same
regions, at 100 samples, lme4's plain random-intercept fit takes {1e3 * lme4:.1f} ms each.

{markdown(pd.DataFrame(rows))}
"""
    publish("remedy_speed", text)


if __name__ == "__main__":
    main()
