"""Whole sequenced genomes: one through methylseg, and twenty through sites and the other region tests."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import inputs
from benchmarks.whole_runs import run
from studies.common import bare_read, markdown, publish

CPGS, SAMPLES = 28_000_000, 20
COHORTS = {"`sites`": "sites", "the three other region tests": "remedy,comethdmr,mmcmcbayes"}


def first_genome(folder):
    """Its file, and the options that segment it."""
    options = inputs.sequenced(CPGS, SAMPLES)
    path = Path(options["input"]).with_name("S01.txt.gz")
    pd.DataFrame({"sample": ["S01"], "file": [path]}).to_csv(folder / "one.csv", index=False)
    return path, {"input": folder / "one.csv", "genome": options["genome"], "engines": "methylseg"}


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, options = first_genome(Path(folder))
        bare, one = map(min, zip(*[(bare_read(path, tabs=True), run(options)) for _ in range(2)], strict=True))
    rows = [["One genome to BED with `methylseg`", one.wall, one.wall / bare.wall, one.gigabytes]]
    for name, engines in COHORTS.items():
        cohort = run(inputs.sequenced(CPGS, SAMPLES) | {"engines": engines})
        rows.append([f"{SAMPLES} through {name}", cohort.wall, cohort.wall / bare.wall / SAMPLES, cohort.gigabytes])
    publish(
        "genomes",
        f"""
## Whole genomes

Simulated MethylDackel files of {CPGS:,} CpGs at 30x, through `epiloom run`. A bare read of one takes {bare.wall:.1f} s.

{markdown(pd.DataFrame(rows, columns=["Run", "Seconds", "Times a bare read of its files", "Peak GB"]))}
""",
    )


if __name__ == "__main__":
    main()
