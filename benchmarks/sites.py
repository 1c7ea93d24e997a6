"""How many planted regions `sites` finds, beside a simple scan on arrays and beside DSS on reads."""

import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import epiloom
from epiloom.runtime.calibration_cohorts import mixed_tissue
from studies import sites_studies as studies
from studies.cohorts import real_cohorts
from studies.common import markdown, publish, table

RUNS, DRAWS = 40, 3
CPGS, PLANTED = 30_000, 100
METHYLOMES = ["imr90_chr22_hg38", "h1_chr21_hg18"]
DEPTHS = {"5": [5], "10": [10], "30": [30], "uneven": [3, 20, 8, 30, 12, 5]}
THRESHOLDS = "1e-5, 1e-4, 1e-3, 0.01, 0.05"
DSS = f"""
suppressMessages(library(DSS))
for (file in commandArgs(TRUE)) {{
  d <- data.table::fread(file, data.table = FALSE)
  n <- (ncol(d) - 2) / 2
  names <- paste0("S", 1:n)
  samples <- lapply(1:n, function(i) data.frame(chr = d[[1]], pos = d[[2]], N = d[[2 + i]], X = d[[2 + n + i]]))
  tests <- DMLtest(makeBSseqData(samples, names), head(names, n / 2), tail(names, n / 2), smoothing = TRUE, ncores = 1)
  calls <- lapply(c({THRESHOLDS}), function(p) {{
    found <- callDMR(tests, p.threshold = p)
    if (!is.null(found)) cbind(found, threshold = p)
  }})
  data.table::fwrite(do.call(rbind, calls), paste0(file, ".dss"))
}}
"""


def regions(block, design):
    return epiloom.analyse("sites", block, design).result.tables["regions.tsv"]


def arrays():
    real, mixed = real_cohorts(table), mixed_tissue(20_000)
    dense = mixed.sites.assign(pos=60 * np.arange(len(mixed.sites), dtype=np.int32) + 1)
    cases = [
        ("Simulated saliva", mixed, 100, 200, 0.8),
        ("The same as one cluster for each chromosome", epiloom.make_block(dense, mixed.values), 100, 200, 0.8),
        ("Blood", real["blood"], 100, 15, 0.8),
        ("Oesophagus", real["oesophagus"], 64, 30, 0.8),
        ("Colon tumours", real["colon tumours"], 24, 50, 1.5),
        ("Cortex", real["cortex"], 20, 100, 1.5),
        ("Cortex", real["cortex"], 12, 100, 2),
        ("Cortex", real["cortex"], 6, 100, 3),
    ]
    rows = []
    for name, cohort, n, count, size in cases:
        counts = np.zeros((2, 4), int)
        for run in range(RUNS):
            block, design, truth = studies.shifted(cohort, n, count, size, np.random.default_rng(run))
            calls = regions(block, design).query("significant"), studies.simple_scan(block, design)
            counts += [studies.tally(block, each, truth) for each in calls]
        shares = [
            share for found, planted, false, calls in counts for share in (found / planted, false / max(calls, 1))
        ]
        rows.append([name, f"{n // 2} v {n // 2}", size, *np.round(100 * np.array(shares), 1)])
    columns = ["Cohort", "Samples", "Shift (SD)", "Found (%)", "False (%)", "Simple scan: found (%)", "Its false (%)"]
    return pd.DataFrame(rows, columns=columns)


def fewest_missed(block, ranked, truth):
    """In the longest head of the ranked calls of which at most 5% are false."""
    shared = studies.overlaps(block, ranked, truth)
    allowed = np.flatnonzero(np.cumsum(~shared.any(axis=1)) <= 0.05 * np.arange(1, len(shared) + 1))
    return int((~shared[: allowed.max(initial=-1) + 1].any(axis=0)).sum())


def sequenced_studies():
    methylomes = [table(f"segmentation/{name}") for name in METHYLOMES]
    for i, (n, name, _) in enumerate(product((6, 12), DEPTHS, range(DRAWS))):
        rng, whole = np.random.default_rng(100 + i), methylomes[i % 2]
        methylome = whole.iloc[rng.integers(len(whole) - CPGS) :][:CPGS]
        yield n, name, *studies.sequenced(methylome, np.resize(DEPTHS[name], n), PLANTED, rng)


def reads(folder):
    cells = list(sequenced_studies())
    files = [folder / f"{i}.csv" for i in range(len(cells))]
    for file, (_, _, block, _, _) in zip(files, cells, strict=True):
        counts = pd.DataFrame(np.hstack([block.coverage, block.methylated()]))
        pd.concat([block.sites, counts], axis=1).to_csv(file, index=False)
    (folder / "dss.R").write_text(DSS)
    subprocess.run(["Rscript", folder / "dss.R", *files], check=True, capture_output=True)
    return compared(cells, files)


def compared(cells, files):
    rows = []
    for file, (n, depth, block, design, truth) in zip(files, cells, strict=True):
        dss = pd.read_csv(f"{file}.dss").sort_values("areaStat", key=abs, ascending=False)
        dss = dss.assign(chrom=dss["chr"], start=dss["start"] - 1)
        theirs = min(fewest_missed(block, calls, truth) for _, calls in dss.groupby("threshold"))
        ours = regions(block, design).sort_values("p", kind="stable")
        found, planted, false, calls = studies.tally(block, ours.query("significant"), truth)
        missed = fewest_missed(block, ours, truth)
        rows.append([f"{n // 2} v {n // 2}", depth, theirs, missed, planted - found, false, calls])
    columns = ["Samples", "Reads", "DSS missed", "`sites` missed", "Missed at q ≤ 0.05", "False calls", "All calls"]
    return pd.DataFrame(rows, columns=columns).groupby(columns[:2], sort=False, as_index=False).sum()


def main():
    with tempfile.TemporaryDirectory() as folder:
        counts = reads(Path(folder))
    publish(
        "sites",
        f"""
## sites

Each cohort's samples were put in two random groups, {RUNS} times over. In one group, 3 to 10 neighbouring CpGs were
then shifted at places chosen by position alone. The shifts are simulated, and the cohorts are real unless they say
otherwise. The real ones were also used while the method was developed. Calls are at an FDR of 0.05. The simple scan
tests sums of normal scores over windows of up to 20 CpGs, and keeps the best window of each cluster.

{markdown(arrays())}

For sequencing, beta-binomial reads were simulated about the levels of {CPGS:,} CpGs of the IMR90 or H1 methylome
(Lister et al. 2009). {PLANTED} regions of 5 to 40 CpGs were moved by 0.1 to 0.4 in the cases. A row adds up {DRAWS}
such studies. "Uneven" samples have 3 to 30 reads. The method was developed on other draws of this simulation.

DSS controls no error rate for regions, so each method's ranked calls were cut where 5% were truly false. DSS was run
with smoothing, ranked by `areaStat`, and given the best of the thresholds {THRESHOLDS} in each study.
The last three columns are what a user of `sites` gets, who does not know the truth.

{markdown(counts)}
""",
    )


if __name__ == "__main__":
    main()
