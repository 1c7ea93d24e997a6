"""Whole runs as users start them, beside a bare read of the same file."""

import os
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks import inputs
from studies.common import bare_read, cost, markdown, publish
from studies.runs import BIN, Launcher, words

ALONE = ["sites", "comethdmr", "remedy", "mmcmcbayes", "clinical-outlier", "episignatures", "methylseg"]
COHORT = {"engines": "sites,remedy,comethdmr,mmcmcbayes,clocks,enrichment", "covariates": "age,sex,cells,surrogates"}
TOGETHER = {"engines": ",".join(ALONE)}
REPEATS = 2


def run(options, outdir=None, **how):
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        return cost(BIN / "epiloom", "run", *words(options), "--outdir", outdir or folder, **how)


def best(work, repeats=REPEATS):
    return min(work() for _ in range(repeats))


def one_array():
    options, rows = inputs.array(485_000, 110), []
    for name, own in ({f"`{name}`": {"engines": name} for name in ALONE} | {"Every cohort engine": COHORT}).items():
        given = options | inputs.tables(options, own) | own
        # In turns, so that a change in the machine's speed reaches both.
        pairs = [(bare_read(options["matrix"]), run(given)) for _ in range(REPEATS)]
        bare, ours = map(min, zip(*pairs, strict=True))
        rows.append([name, bare.wall, ours.wall, ours.wall / bare.wall, ours.gigabytes])
    return pd.DataFrame(rows, columns=["Engine", "Bare read (s)", "Run (s)", "Ratio", "Peak GB"])


def interfaces(folder):
    """On a small study and on a whole array. Nextflow calls the executables in bin/."""
    rows = []
    jobs = {"`sites`": {"engines": "sites"}, f"All {len(ALONE)}": TOGETHER}
    for (name, own), size in product(jobs.items(), [(5000, 24), (485_000, 110)]):
        options = inputs.array(*size) | own | inputs.tables(inputs.array(*size), own)
        in_python = f"import epiloom; epiloom.run(**{options}, outdir={str(folder / 'api')!r})"
        (launched := folder / f"nextflow{len(rows)}").mkdir()
        (launched / "raw.config").write_text("trace.raw = true\n")
        start, done = time.perf_counter(), Launcher(launched).run("-c", "raw.config", *words(options))
        nextflow, tasks = time.perf_counter() - start, sum(float(task["realtime"]) for task in done.tasks) / 1e3
        command, python = run(options), cost(sys.executable, "-c", in_python)
        rows.append(["{}, {:,} CpGs by {}".format(name, *size), command.wall, python.wall, tasks, nextflow])
    return pd.DataFrame(rows, columns=["Seconds", "`epiloom run`", "`epiloom.run`", "The tasks in `bin/`", "Nextflow"])


def clinic(folder):
    """An 850K reference, then one patient's own file against it."""
    options = inputs.array(850_000, 120) | {"engines": "clinical-outlier"}
    built = run(options, folder)
    sheet = pd.read_csv(options["input"])[3:4].assign(file="patient.csv.gz")
    sheet.to_csv(folder / "patient.csv", index=False)
    pd.read_csv(options["matrix"], usecols=["probe", *sheet["sample"]]).to_csv(folder / "patient.csv.gz", index=False)
    later = {key: options[key] for key in ("manifest", "mask", "genome", "engines")} | {"input": folder / "patient.csv"}
    scored = best(partial(run, later | {"clinical-outlier.reference": folder / "clinical-outlier" / "reference"}))
    return {"An 850K reference from 84 controls, and 120 pages": built, "One patient against it": scored}


def first_runs(folder):
    """A new installation compiles the kernels that a run needs."""
    small, rows = inputs.array(5000, 110), []
    for name in ALONE:
        options = small | {"engines": name} | inputs.tables(small, {"engines": name})
        first, second = (run(options, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / name)}) for _ in range(2))
        rows.append([f"`{name}`", first.wall, second.wall])
    demo = [BIN / "epiloom", "demo", "--outdir", folder / "demo"]
    first, second = (cost(*demo, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "all")}) for _ in range(2))
    rows.append(["`epiloom demo`, with every engine", first.wall, second.wall])
    table = pd.DataFrame(rows, columns=["Engine", "First run (s)", "Second run (s)"])
    return table.assign(Difference=table["First run (s)"] - table["Second run (s)"])


def small_things():
    small = inputs.array(5000, 24) | {"engines": "sites"}
    return {
        "`epiloom --help`": best(partial(cost, BIN / "epiloom", "--help")),
        "A rejected sheet": best(partial(run, small | {"phenotype": "absent"}, status=2)),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        others, ways = small_things() | clinic(Path(folder)), interfaces(Path(folder))
        compiling = first_runs(Path(folder))
    rows = [[name, each.wall, each.gigabytes] for name, each in others.items()]
    publish(
        "whole_runs",
        f"""
## Whole runs

The input is 485,000 simulated CpGs by 110 samples, with 0.1% missing. Each run goes from gzipped CSV to report with
`epiloom run`, adjusted for age and sex. Times are the best of {REPEATS}. A screen builds a reference from 77
controls, and writes a page for them and for 33 patients. "Every cohort engine" is the four region tests, `clocks` and
`enrichment`, adjusted for `cells` and `surrogates` too.

{markdown(one_array())}

These are the same jobs through each interface, each run once:

{markdown(ways)}

Small runs are mostly start-up.

{markdown(pd.DataFrame(rows, columns=["Run", "Seconds", "Peak GB"]))}

The first run after installing compiles the code that it needs, here on 5,000 CpGs by 110 samples.
`python -m epiloom.warm` does that beforehand, and the images come with it done.

{markdown(compiling)}
""",
    )


if __name__ == "__main__":
    main()
