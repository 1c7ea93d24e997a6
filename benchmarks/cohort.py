"""Cell types, hidden batches, clocks and gene sets: their accuracy, their error rates and their cost."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import epiloom
from epiloom import simulate
from epiloom.runtime.calibration import summarise, trials
from epiloom.simulate.tables import mixtures
from studies import cohort_analyses as studies
from studies.cohorts import real_cohorts
from studies.common import cost, markdown, publish, table

BLOOD = np.array([0.05, 0.06, 0.18, 0.1, 0.08, 0.5, 0.03])


def cell_errors() -> pd.DataFrame:
    panel, rng = table("cohort/panel_blood7"), np.random.default_rng(2)
    beta, shares = mixtures(panel.iloc[:, 1:].to_numpy(), BLOOD, 200, rng)
    block = studies.probe_block(pd.DataFrame(beta, panel["probe"]))
    blocks = {
        f"array, {share:.0%} of probes": block.take(np.sort(rng.permutation(len(beta))[: round(share * len(beta))]))
        for share in (1, 0.8, 0.3)
    }
    for depth in (30, 10):
        reads = rng.poisson(depth, beta.shape).astype(np.uint16)
        fractions = rng.binomial(reads, beta) / np.where(reads, reads, np.nan)
        blocks[f"sequencing, {depth} reads"] = epiloom.Block(block.sites, fractions, coverage=reads)
    rows = []
    for name, data in blocks.items():
        result = epiloom.analyse("cells", data, studies.plain_design(range(200)), files={"panel": panel}).result
        error = np.abs(result.tables["samples.tsv"].iloc[:, 1:].to_numpy() - shares)
        rows.append({"Data": name, "Mean error": error.mean(), "99th percentile": np.percentile(error, 99)})
    return pd.DataFrame(rows)


def false_calls() -> pd.DataFrame:
    cases = {
        "batch, r = 0.5": {"correlation": 0.5},
        "batch, r = 0.8": {"correlation": 0.8},
        "no batch, cases twice as noisy": {"size": 0, "noise": 2},
    }
    rows = []
    for n, runs in (12, 20), (100, 4):
        for name, options in cases.items():
            rates = []
            for seed in range(1000, 1000 + runs):
                block, design, batch, true = studies.hidden_batch(n, seed, **options)
                designs = [
                    design,
                    studies.adjusted(design, pd.DataFrame({"sample": design.samples, "batch": batch})),
                    studies.with_surrogates(block, design),
                    studies.with_surrogates(block, design, method="published"),
                ]
                called = np.array([studies.calls(block, each) for each in designs])
                rates.append([(called & ~true).sum(axis=1) / called.sum(axis=1).clip(1), called[:, true].mean(axis=1)])
            shown = [f"{false:.2f} ({power:.2f})" for false, power in np.mean(rates, axis=0).T]
            shown[1] = "none" if options.get("size") == 0 else shown[1]
            rows.append([n, runs, name, *shown])
    return pd.DataFrame(
        rows, columns=["Samples", "Runs", "Study", "Unadjusted", "True batch", "Default", "sva's method"]
    )


def calibration(engine: str, runs: int = 40) -> pd.DataFrame:
    """The grid's null cells on real blood, with surrogate variables in the design."""
    blood, rng, rows = real_cohorts(table)["blood"], np.random.default_rng(1), []
    for n, cells in (
        (12, ["balanced", "log-normal", "confounder"]),
        (100, ["balanced", "4 v 60", "log-normal", "pairs"]),
    ):
        parts = [
            trials(
                engine,
                blood.keep_samples(rng.permutation(100) < n),
                cells=cells,
                null_runs=runs // 4,
                planted_runs=1,
                seed=seed,
                prepare=studies.with_surrogates,
            )
            for seed in range(4)
        ]
        rows.append(summarise(pd.concat(parts)).assign(engine=engine, samples=n))
    columns = ["engine", "table", "samples", "cell", "null_runs", "p_below_0.001", "runs_with_call", "verdict"]
    return pd.concat(rows)[columns]


def set_rates() -> pd.DataFrame:
    rng = np.random.default_rng(2)
    sites = table("arrays/hm450_positions", usecols=["chrom", "pos", "gene"]).sort_values(["chrom", "pos"])
    sets, probes, regions = studies.gene_sets(sites, rng, 200), studies.probe_tests(sites), studies.region_tests(sites)
    cases = {
        "2,000 probes": (probes, 2000, None),
        "20,000 probes": (probes, 20_000, None),
        "1,000 regions": (regions, 1000, None),
        "1,000 regions, in proportion to their CpGs": (regions, 1000, regions["n_cpgs"].to_numpy()),
    }
    rates = {name: studies.null_rates(tests, sets, hits, rng, 40, odds) for name, (tests, hits, odds) in cases.items()}
    return pd.DataFrame(rates).T.rename_axis("Random hits").reset_index()


def added_cost(repeats: int = 2) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        cohort, rng = simulate.with_traits(simulate.cohort(480_000, 100)), np.random.default_rng(1)
        options = cohort.write(Path(scratch)) | {"outdir": f"{scratch}/out", "threads": 1}
        genes = cohort.sites["gene"].dropna().unique().to_numpy(str)
        sets = ("\t".join([f"set {i}", "", *rng.choice(genes, rng.integers(5, 200))]) for i in range(10_000))
        Path(scratch, "sets.gmt").write_text("\n".join(sets))
        everything = {
            "engines": "sites,remedy,clocks,enrichment",
            "covariates": "age,sex,cells,surrogates",
            "cells.panel": f"{scratch}/panel.tsv",
            "clocks.clocks": f"{scratch}/clocks.tsv",
            "enrichment.sets": f"{scratch}/sets.gmt",
        }
        runs = {
            "`sites` and `remedy`": {"engines": "sites,remedy"},
            "With `cells`, `surrogates`, `clocks` and `enrichment` too": everything,
        }
        seconds = {name: [] for name in runs}
        for _ in range(repeats):
            for name, own in runs.items():
                words = [word for key, value in (options | own).items() for word in (f"--{key}", value)]
                seconds[name].append(cost(Path(sys.executable).with_name("epiloom"), "run", *words).cpu)
    least = pd.Series({name: min(each) for name, each in seconds.items()})
    return pd.DataFrame({"Run": least.index, "CPU seconds": least.array, "Ratio": least.array / least.iloc[0]})


def main() -> None:
    publish(
        "cohort",
        f"""
## Cohort analyses

**Cell types.** The error of each proportion, in 200 simulated mixtures of the seven types of the `blood` panel.

{markdown(cell_errors())}

**Hidden batches.** The share of calls that are false at FDR 0.05, with the power in brackets, for per-CpG least
squares on 5,000 simulated CpGs. The batch moves 30% of them, and has the correlation r with the groups. The default
method was tuned on other draws of this simulation.

{markdown(false_calls())}

The calibration grid with surrogate variables in the design, on 3,000 probes of real blood (GSE42861). A cell
holds if its rates are within sampling error of the limits.

{markdown(pd.concat(map(calibration, ["remedy", "sites"])))}

**Gene sets.** The share of sets with p below 0.05 when hits are drawn at random from the 450K array, over 40 draws.
There are 200 random sets of each kind. Probe-rich sets draw genes in proportion to the square of their number of
probes.

{markdown(set_rates())}

**Cost.** Whole runs on one thread, of 480,000 simulated probes in 100 samples, with 10,000 gene sets. The panel and the
clock are simulated tables, so reading the public files is not counted.

{markdown(added_cost())}
""",
    )


if __name__ == "__main__":
    main()
