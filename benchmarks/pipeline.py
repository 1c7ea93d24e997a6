"""The Nextflow pipeline: how much of its tasks is start-up, and what a biobank would cost on a cluster."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import inputs
from studies.common import cost, markdown, publish
from studies.runs import ENGINES, Launcher, words

CPGS, SAMPLES = 485_000, 1100
MORE_CPGS, MORE_SAMPLES, NODES = 865_000 / CPGS, 10_000 / SAMPLES, 100
FANNED_OUT = "scatter arrange join read tally split assemble find survey fit detail pool apply patients".split()  # noqa: SIM905
# How the other steps' work grows; with the number of values unless named here.
GROWTH = dict.fromkeys(["gather", "train"], MORE_CPGS)
GROWTH |= dict.fromkeys(["plan", "merge", "check", "learn", "tabulate", "finish", "collect", "all"], MORE_SAMPLES)
GROWTH["Publishing"] = MORE_SAMPLES  # a link for each file
HEADINGS = ["Tasks", "Seconds", "Start-up", "Peak GB", "Projected minutes"]
INFLATE = "import sys; from isal import igzip\nfile = igzip.open(sys.argv[1])\nwhile file.read(2**20): pass"


def trace(options):
    """A row for each task, and one for the time from the last task's end to Nextflow's, in which it publishes."""
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        Path(folder, "raw.config").write_text("trace.raw = true\n")
        done = Launcher(Path(folder)).run("-c", "raw.config", *words(options), "--engines", ENGINES)
        end, tasks = time.time(), pd.DataFrame(done.tasks)
    names = tasks["name"].str.extract(r"\((?P<engine>[a-z-]+) (?P<process>\w+)")[["process", "engine"]].fillna("plan")
    rows = names.assign(seconds=tasks["realtime"].astype(float) / 1e3, gigabytes=tasks["peak_rss"].astype(float) / 1e9)
    last = tasks[["submit", "duration"]].astype(float).sum(axis=1).max() / 1e3
    rows.loc[len(rows)] = ["Publishing", "", end - last, 0]
    return rows


def rounds(per_sample):
    # Small batches, so that the tiny cohort has every kind of task.
    tiny = trace(inputs.array(5000, 24, per_sample) | {"task_mb": 0.3 if per_sample else 0.2})
    tiny = tiny.groupby(["process", "engine"], as_index=False)["seconds"].min()
    tasks = trace(inputs.array(CPGS, SAMPLES, per_sample))
    tasks = tasks.merge(tiny, "left", on=["process", "engine"], suffixes=("", "_start"))
    tasks["seconds_start"] = tasks["seconds_start"].fillna(tiny["seconds"].median())  # a step that shared a task in one
    tasks["seconds_start"] = np.minimum(tasks["seconds_start"], tasks["seconds"])
    fanned, growth = tasks["process"].isin(FANNED_OUT), tasks["process"].map(GROWTH).fillna(MORE_CPGS * MORE_SAMPLES)
    # A round that fans out gets more tasks of the same size. The others get longer.
    longer = tasks["seconds_start"] + growth * (tasks["seconds"] - tasks["seconds_start"])
    tasks["total"] = np.where(fanned, growth * tasks["seconds"], longer)
    tasks["longest"] = np.where(fanned, tasks["seconds"], longer)
    table = tasks.groupby("process", sort=False).agg(
        tasks=("seconds", "size"),
        seconds=("seconds", "sum"),
        start=("seconds_start", "sum"),
        gigabytes=("gigabytes", "max"),
        total=("total", "sum"),
        longest=("longest", "max"),
    )
    return table.assign(wall=np.maximum(table.pop("longest"), table["total"] / NODES) / 60)


def summary(name, table):
    tasks, once = table.drop(index="Publishing").sum(), table.drop(index=FANNED_OUT, errors="ignore")["wall"]
    return {
        "Input": name,
        "Start-up": f"{tasks['start'] / tasks['seconds']:.0%}",
        "Projected minutes": table["wall"].sum(),
        "Task-hours": tasks["total"] / 3600,
        "Longest serial step": f"{once.idxmax()}, {once.max() / table['wall'].sum():.0%}",
    }


def shown(table):
    return markdown(table.drop(columns="total").set_axis(HEADINGS, axis=1).rename_axis("Step").reset_index())


def main():
    inflate = min(cost(sys.executable, "-c", INFLATE, inputs.array(CPGS, SAMPLES)["matrix"]).wall for _ in range(2))
    matrix, files = rounds(per_sample=False), rounds(per_sample=True)
    publish(
        "pipeline",
        f"""
## Nextflow

All five engines on {CPGS:,} simulated CpGs by {SAMPLES:,} samples, at the default sizes and without containers, from
the trace. A task's start-up is taken to be the same task's whole time on a tiny cohort.

The projection is worked out, not run: 10,000 EPIC samples on {NODES} nodes that take a task each, with the processes
one after another. Queues and transfers come on top.

{markdown(pd.DataFrame([summary("One matrix", matrix), summary("A file per sample", files)]))}

One gzip stream can only be read in order. Decompressing this one and doing nothing else takes {inflate:.1f} s, which
projects to {inflate * MORE_CPGS * MORE_SAMPLES / 60:.1f} minutes. The step `matrix` also parses it and takes its
checksum, on two cores. Publishing makes hard links here; on another disk or in an object store it has to copy.

{shown(matrix)}

With a file per sample, these take the place of `matrix`, `scatter`, `arrange` and `join`:

{shown(files.drop(index=matrix.index, errors="ignore"))}
""",
    )


if __name__ == "__main__":
    main()
