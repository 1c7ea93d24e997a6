"""Whole runs as users start them, beside a bare read of the same file."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import inputs
from studies.common import bare_read, cost, markdown, publish
from studies.runs import BIN, ENGINES, words

TARGETS = {"comethdmr": 5, "remedy": 5, "mmcmcbayes": 12, "clinical-outlier": 12, "methylseg": "", ENGINES: ""}
REPEATS = 3


def run(options, outdir=None, **how):
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        return cost(BIN / "epiloom", "run", *words(options), "--outdir", outdir or folder, **how)


def best(work, repeats=REPEATS):
    return min(work() for _ in range(repeats))


def label(engines):
    return "all five" if engines == ENGINES else f"`{engines}`"


def one_array():
    options, rows = inputs.array(485_000, 110), []
    for engines, target in TARGETS.items():
        # In turns, so that a change in the machine's speed reaches both.
        pairs = [(bare_read(options["matrix"]), run(options | {"engines": engines})) for _ in range(REPEATS)]
        bare, ours = map(min, zip(*pairs, strict=True))
        rows.append([label(engines), bare.wall, ours.wall, ours.wall / bare.wall, target, ours.gigabytes])
    return pd.DataFrame(rows, columns=["Engine", "Bare read (s)", "Run (s)", "Ratio", "Target", "Peak GB"])


def ten_times():
    rows = []
    for engine in ENGINES.split(","):
        base = best(partial(run, inputs.array(485_000, 110) | {"engines": engine}), 2)
        larger = [run(inputs.array(*size) | {"engines": engine}) for size in [(485_000, 1100), (5_000_000, 110)]]
        rows.append([label(engine), *(value for each in larger for value in (each.wall / base.wall, each.gigabytes))])
    return pd.DataFrame(
        rows, columns=["Engine", "Growth, 1,100 samples", "Peak GB", "Growth, 5 million CpGs", "Peak GB"]
    )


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


def small_things(folder):
    small, demo = inputs.array(5000, 24) | {"engines": "remedy"}, [BIN / "epiloom", "demo", "--outdir", folder / "demo"]
    in_python = f"import epiloom; epiloom.run(**{small}, outdir={str(folder / 'api')!r})"
    first = {"env": os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}}
    return {
        "`epiloom --help`": best(partial(cost, BIN / "epiloom", "--help")),
        "A rejected sheet": best(partial(run, small | {"phenotype": "absent"}, status=2)),
        "`remedy` on 5,000 CpGs by 24 samples": best(partial(run, small)),
        "The same through `epiloom.run`": best(partial(cost, sys.executable, "-c", in_python)),
        "`epiloom demo`": best(partial(cost, *demo)),
        "`epiloom demo` on a new installation, which compiles the kernels": cost(*demo, **first),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        others = small_things(Path(folder)) | clinic(Path(folder))
    rows = [[name, each.wall, each.gigabytes] for name, each in others.items()]
    publish(
        "whole_runs",
        f"""
## Whole runs

485,000 simulated CpGs by 110 samples with 0.1% missing, from gzipped CSV to report with `epiloom run`, adjusted for age
and sex. Times are the best of {REPEATS}. `clinical-outlier` builds a reference from 77 controls, and writes a page for
them and for 33 patients. The target for memory is 1.5 GB.

{markdown(one_array())}

At ten times the size, the targets are at most 12 times the time and 4 GB. One run of each:

{markdown(ten_times())}

Small runs are mostly start-up. The target for the 850K reference is 3 GB.

{markdown(pd.DataFrame(rows, columns=["Run", "Seconds", "Peak GB"]))}
""",
    )


if __name__ == "__main__":
    main()
