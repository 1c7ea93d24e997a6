"""The Nextflow pipeline: how much of its tasks is start-up, and what a biobank would cost on a cluster."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.common import markdown, publish
from tests.pipeline.runs import ENGINES, Launcher, words

CPGS, SAMPLES = 485_000, 1100
MORE_CPGS, MORE_SAMPLES, NODES = 865_000 / CPGS, 10_000 / SAMPLES, 100
FANNED_OUT = ["FIND", "SURVEY", "FIT", "DETAIL", "POOL", "APPLY"]
# How the other processes' work grows; with the number of values unless named here.
GROWTH = {"GATHER": MORE_CPGS, "TRAIN": MORE_CPGS}
GROWTH |= dict.fromkeys(["PLAN", "LEARN", "TABULATE", "FINISH", "REPORT"], MORE_SAMPLES)


def trace(options):
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        Path(folder, "raw.config").write_text("trace.raw = true\n")
        tasks = pd.DataFrame(
            Launcher(Path(folder)).run("-c", "raw.config", *words(options), "--engines", ENGINES).tasks
        )
    names = tasks["name"].str.extract(r"(?P<process>\w+) \((?P<engine>[a-z-]*)")
    return names.assign(seconds=tasks["realtime"].astype(float) / 1e3, gigabytes=tasks["peak_rss"].astype(float) / 1e9)


def main():
    tiny = trace(inputs.array(5000, 24)).groupby(["process", "engine"], as_index=False)["seconds"].min()
    tasks = trace(inputs.array(CPGS, SAMPLES)).merge(tiny, on=["process", "engine"], suffixes=("", "_start"))
    tasks["seconds_start"] = np.minimum(tasks["seconds_start"], tasks["seconds"])
    fanned, growth = tasks["process"].isin(FANNED_OUT), tasks["process"].map(GROWTH).fillna(MORE_CPGS * MORE_SAMPLES)
    # A round that fans out gets more tasks of the same size. The others get longer.
    longer = tasks["seconds_start"] + growth * (tasks["seconds"] - tasks["seconds_start"])
    tasks["total"] = np.where(fanned, growth * tasks["seconds"], longer)
    tasks["longest"] = np.where(fanned, tasks["seconds"], longer)
    rounds = tasks.groupby("process", sort=False).agg(
        tasks=("seconds", "size"),
        seconds=("seconds", "sum"),
        start=("seconds_start", "sum"),
        gigabytes=("gigabytes", "max"),
        total=("total", "sum"),
        longest=("longest", "max"),
    )
    rounds["wall"] = np.maximum(rounds.pop("longest"), rounds["total"] / NODES) / 60
    whole = rounds.sum()
    headings = ["Tasks", "Seconds", "Start-up", "Peak GB", "Projected wall minutes"]
    publish(
        "pipeline",
        f"""
## Nextflow

All five engines on {CPGS:,} simulated CpGs by {SAMPLES:,} samples, at the default sizes and without containers, from
the trace. A task's start-up is taken to be the same task's whole time on a tiny cohort. That is
{whole["start"] / whole["seconds"]:.0%} of the tasks' time; the target is under a quarter.

{markdown(rounds.drop(columns="total").set_axis(headings, axis=1).rename_axis("Process").reset_index())}

The last column is worked out, not run: 10,000 EPIC samples in one matrix, on {NODES} nodes that take a task each. With
the rounds one after another that is {whole["wall"]:.0f} minutes, and {whole["total"] / 3600:.1f} task-hours. Queues and
transfers come on top. `MATRIX` dominates, since one gzip stream can only be read in order; a file for each sample is
read in parallel.
""",
    )


if __name__ == "__main__":
    main()
