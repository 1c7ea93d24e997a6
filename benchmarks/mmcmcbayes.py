"""mmcmcbayes: agreement with the original, false calls, spike-ins, and CPU time beside PyMC."""

from functools import partial

import numpy as np
import pandas as pd

from epiloom_mmcmcbayes import fit_asgn, sample_asgn
from studies import mmcmcbayes_studies as studies
from studies.common import cpu_seconds, markdown, publish, table

NULL_RUNS, SPIKED_RUNS = 300, 30


def false_calls(cohorts):
    rng = np.random.default_rng(2)
    shares = {
        name: np.mean([len(studies.calls(*null(*cohorts, rng))) > 0 for _ in range(NULL_RUNS)])
        for name, null in studies.NULLS.items()
    }
    return pd.DataFrame({"Null": list(shares), "Runs with any call": [f"{each:.1%}" for each in shares.values()]})


def spike_ins(esophagus):
    rng = np.random.default_rng(2)

    def paper(block):
        return studies.spiked(*studies.permuted(block, rng, 19, 19), rng)

    trials = {
        "Real oesophagus, 19 v 19": (paper(esophagus) for _ in range(10 * SPIKED_RUNS)),
        "Simulated, 19 v 19": (paper(studies.dense(rng, 3000, 38)) for _ in range(SPIKED_RUNS)),
    }
    trials |= {f"Simulated, {name}": map(each, [rng] * SPIKED_RUNS) for name, each in studies.ALTERNATIVES.items()}
    rows = [[name, *studies.recovery(each).values()] for name, each in trials.items()]
    return pd.DataFrame(rows, columns=["Data", "Sensitivity", "Region FDR", "Boundary error (CpGs)"])


def beside_pymc():
    rng, rows = np.random.default_rng(2), []
    for name, y in {
        "19, normal": rng.normal(size=19),
        "38, bimodal": rng.normal(np.arange(38) % 2 * 4),
        "181, skewed": rng.gamma(4, size=181),
    }.items():
        ours, theirs = (cpu_seconds(partial(fit, y), 2) for fit in (fit_asgn, sample_asgn))
        apart = abs(fit_asgn(y).log_marginal - sample_asgn(y).log_marginals.mean())
        rows.append([name, theirs, 1e3 * ours, round(theirs / ours), apart])
    return pd.DataFrame(rows, columns=["Values", "PyMC (s)", "Epiloom (ms)", "Ratio", "Difference in log Z"])


def growth():
    rng, design = np.random.default_rng(2), studies.design(np.arange(38) < 19)
    sizes = [10_000, 100_000, 1_000_000]
    times = [cpu_seconds(partial(studies.regions, studies.dense(rng, n, 38), design), 2) for n in sizes]
    return pd.DataFrame({"CpGs": sizes, "CPU s": times, "µs per CpG": 1e6 * np.divide(times, sizes)})


def main():
    cohorts, errors = (studies.esophagus(table), studies.cortex(table)), np.abs(studies.published_errors(table))
    publish(
        "mmcmcbayes",
        f"""
## mmcmcbayes

On the original's {len(errors)} stable segments, `published`'s estimates and decision values lie within
{errors.max():.1f} standard deviations of the original's own between seeds.

### False calls

{NULL_RUNS} runs each, with the labels permuted in a real cohort unless the row says otherwise.

{markdown(false_calls(cohorts))}

### Spike-ins

The paper's section 4.1: up to ten regions of 10, 20 or 50 CpGs, shifted by 1 or 2 in natural-log M, with added noise.
The real cohort has room for the shorter ones only.

{markdown(spike_ins(cohorts[0]))}

### Speed

CPU time for one fit with its marginal likelihood Z and intervals, beside PyMC's sequential Monte Carlo (2 chains of
2,000 draws, already compiled) on the same simulated values.

{markdown(beside_pymc())}

A whole analysis of one simulated run of CpGs with no gap, 19 against 19:

{markdown(growth())}
""",
    )


if __name__ == "__main__":
    main()
