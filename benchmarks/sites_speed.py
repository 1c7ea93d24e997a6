"""Whole `sites` jobs beside limma and DSS: `python -m benchmarks.sites_speed [SIZE]`.

SIZE scales every input, and is 1 for a whole array. Only a run at full size is published.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import inputs
from studies.common import bare_read, cost, markdown, publish
from studies.runs import BIN, words

ARRAY, SEQUENCED, FOR_DSS = 485_000, 1_000_000, 100_000
GROWING = (1_000_000, 4_000_000)
LIMMA = """
given <- commandArgs(TRUE)
data.table::setDTthreads(1)
sheet <- read.csv(given[1])
beta <- as.matrix(data.table::fread(cmd = paste("gzip -dc", shQuote(given[2]))), rownames = 1)[, sheet$sample]
beta <- pmin(pmax(beta, 0.01), 0.99)
fit <- limma::eBayes(limma::lmFit(log2(beta / (1 - beta)), model.matrix(~ I(group == "case") + age + sex, sheet)))
data.table::fwrite(limma::topTable(fit, 2, Inf), given[3], row.names = TRUE)
"""
DSS = """
suppressMessages(library(DSS))
given <- commandArgs(TRUE)
sheet <- read.csv(given[1])
samples <- lapply(file.path(dirname(given[1]), sheet$file), function(file) {
  d <- data.table::fread(cmd = paste("gzip -dc", shQuote(file)), skip = 1, header = FALSE)
  data.frame(chr = d$V1, pos = d$V2 + 1, N = d$V5 + d$V6, X = d$V5)
})
groups <- split(sheet$sample, sheet$group)
started <- proc.time()
tests <- DMLtest(makeBSseqData(samples, sheet$sample), groups$case, groups$control, smoothing = TRUE, ncores = 1)
regions <- callDMR(tests, p.threshold = 0.01)
data.table::fwrite(tests, given[2])
cat(sum((proc.time() - started)[-3]), file = paste0(given[2], ".seconds"))
"""


def run(options):
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        return cost(BIN / "epiloom", "run", *words(options), "--engines", "sites", "--threads", 1, "--outdir", folder)


def in_r(script, *files):
    """The cost of a script that writes a table, and what it says of its own time."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "job.R")).write_text(script)
        spent = cost("Rscript", path, *files, Path(folder, "table.csv.gz"))
        return spent, sum(float(each.read_text()) for each in Path(folder).glob("*.seconds"))


def array(cpgs):
    options = inputs.array(cpgs, 110)
    ours = run(options)
    others = {
        "A bare read": bare_read(options["matrix"]),
        "`fread` and limma": in_r(LIMMA, options["input"], options["matrix"])[0],
        "`sites`, with regions and the report": ours,
    }
    return _table({name: (each.cpu, each.gigabytes) for name, each in others.items()}, ours.cpu)


def sequenced(cpgs, for_dss):
    ours = run(inputs.sequenced(cpgs, 12))
    dss, testing = in_r(DSS, inputs.sequenced(for_dss, 12)["input"])
    scaled = dss.cpu + testing * (cpgs / for_dss - 1)
    return _table({"DSS": (scaled, "not measured"), "`sites`, with the report": (ours.cpu, ours.gigabytes)}, ours.cpu)


def growth(sizes):
    rows = [[cpgs, *run(inputs.sequenced(cpgs, 20))[1:]] for cpgs in sizes]
    return pd.DataFrame(rows, columns=["CpGs", "CPU seconds", "Peak GB"])


def _table(costs, ours):
    rows = [[name, seconds, seconds / ours, gigabytes] for name, (seconds, gigabytes) in costs.items()]
    return pd.DataFrame(rows, columns=["Job", "CPU seconds", "Against `sites`", "Peak GB"])


def main(size=1.0):
    cpgs, reads, for_dss, *growing = (round(size * each) for each in (ARRAY, SEQUENCED, FOR_DSS, *GROWING))
    for small in inputs.array(5000, 110), inputs.sequenced(5000, 12):
        run(small)  # compiles the kernels
    text = f"""
## The speed of sites

All inputs are simulated, and every job runs once, on one thread, from gzipped files to a gzipped table.
The array has {cpgs:,} CpGs by 110 samples with 0.1% missing, and is adjusted for age and sex.

{markdown(array(cpgs))}

The sequencing study has {reads:,} CpGs at 30 reads, in 6 samples against 6. DSS (`DMLtest` with smoothing, and
`callDMR`) was run on {for_dss:,} CpGs. Its time for those steps was scaled up, and its start-up and reading were not.

{markdown(sequenced(reads, for_dss))}

With 20 sequenced samples, a run grows as follows.

{markdown(growth(growing))}
"""
    publish("sites_speed", text) if size == 1 else print(text)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
