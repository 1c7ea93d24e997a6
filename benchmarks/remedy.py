"""The remedy engine's agreement with R, its error rates and its power."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from epiloom import Block, Design, to_m
from studies.common import markdown, publish, table
from studies.remedy_data import (
    NULLS,
    REAL,
    beside_r,
    block_of,
    design_of,
    null_simulation,
    paper_simulation,
    permuted,
    real_regions,
    remedy,
)

REGIONS = 40_000
REPLICATES = 4
TESTS = {"DMR": "q_mean", "VMR": "q_variance", "DVMR": "q", "baselines": "q_variance"}


def agreement() -> pd.DataFrame:
    both = beside_r(table).query("status_r == 'converged'")
    error = both[["mean_z_error", "variance_z_error"]].max(axis=1, skipna=False).fillna(np.inf)
    cohort = both["input"].str.extract("(real|synmiss|syn)")[0]
    names = {"real": "cortex", "syn": "simulated", "synmiss": "simulated, 5% missing"}
    by_case = error.groupby([cohort.map(names).rename("Data"), both["random"].rename("Random effects")])
    columns = {"Fits": "size", "Within 0.001": lambda e: f"{(e < 1e-3).mean():.1%}", "Largest": "max"}
    return by_case.agg(**columns).reset_index()


def real_nulls(rng: np.random.Generator) -> Iterator[tuple[str, Block, Design]]:
    for name in REAL:
        beta, sizes = permuted(*real_regions(table, name), REGIONS, rng)
        m, n = to_m(beta, 0.01), beta.shape[1]
        block, i = block_of(m, sizes), np.arange(n)
        case = i < round(0.3 * n)
        covariates = {"age": rng.normal(size=n), "sex": rng.permutation(i) % 2}
        yield f"{name}, {n // 2} v {n // 2}", block, design_of(i < n / 2)
        yield f"{name}, {case.sum()} v {n - case.sum()}", block, design_of(case)
        missing = block_of(np.where(rng.random(m.shape) < 0.05, np.nan, m), sizes)
        yield f"{name}, 5% missing", missing, design_of(case)
        yield f"{name}, continuous with covariates", block, design_of(rng.normal(size=n), **covariates)
        if n >= 57:
            yield f"{name}, 4 v 53", block_of(m[:, :57], sizes), design_of(i[:57] < 4)
        widened = (m - np.nanmean(m, axis=1, keepdims=True)) * np.where(case, np.sqrt(2.5), 1)
        yield f"{name}, cases have 2.5 times the variance", block_of(widened, sizes), design_of(case)


def error_rates(name: str, block: Block, design: Design) -> dict[str, str]:
    row = {"Data": name}
    for method in "calibrated", "published":
        regions = remedy(block, design, method=method)
        for test in "mean", "variance":
            p = regions[f"p_{test}"].dropna()
            null = test == "mean" or "2.5 times" not in name
            rates = f"{100 * (p < 0.05).mean():.1f}, {100 * (p < 0.001).mean():.2f}"
            row[f"`{method}` {test}"] = rates if null else "not null"
    return row


def power(rng: np.random.Generator, scenario: str, samples: int) -> dict[str, object]:
    rates: dict[str, list] = {"calibrated": [], "published": []}
    for _ in range(REPLICATES):
        block, design, altered = paper_simulation(rng, scenario, samples)
        for method, found in rates.items():
            called = (remedy(block, design, method=method)[TESTS[scenario]] <= 0.05).to_numpy()
            found.append([called[altered].mean(), called[~altered].sum() / max(called.sum(), 1)])
    row: dict[str, object] = {"Regions": scenario.replace("baselines", "VMR, CpG baselines"), "Samples": samples}
    for method, found in rates.items():
        row[f"`{method}` power"], row[f"`{method}` FDR"] = np.mean(found, axis=0).round(3)
    return row


def main() -> None:
    rng = np.random.default_rng(4)
    real = pd.DataFrame(error_rates(*each) for each in real_nulls(rng))
    simulated = pd.DataFrame(error_rates(name, *null_simulation(rng, name, REGIONS)) for name in NULLS)
    powers = pd.DataFrame(power(rng, scenario, samples) for scenario in TESTS for samples in (50, 100, 150))
    text = f"""
## remedy

### Agreement with R

The larger difference in z, of the mean and the variance test, between `published` and
the ReMeDy package, wherever the package converged.

{markdown(agreement())}

### Error rates

Each cell is the percentage of {REGIONS:,} null tests with p below 0.05, then below 0.001.
The real cohorts are runs of 3 or more nearby CpGs with the samples shuffled, and 30% cases unless
stated: cortex (GSE59685, chromosome 22), oesophagus (DMseg's example) and variable probes in blood (GSE42861).

{markdown(real)}

Simulated regions of 3 CpGs in 60 samples:

{markdown(simulated)}

### Power

The paper's simulation at FDR 0.05: {REPLICATES} sets of 5,000 regions, a fifth altered, 30% cases. DMRs are called by
the mean test, VMRs by the variance test and DVMRs by the joint test. The last rows have 2.5 times the variance,
in CpGs that have baselines of their own.

{markdown(powers)}
"""
    publish("remedy", text)


if __name__ == "__main__":
    main()
