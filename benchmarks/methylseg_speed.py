"""methylseg's CPU time beside the authors' package, which is installed into an environment of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import epiloom
from studies import methylseg_truth as truth
from studies.common import ROOT, cpu_seconds, markdown, publish

CPGS = 1_000_000
PEER = ROOT / ".cache" / "peer"
# The package's own quick start.
THEIRS = """
import pathlib, time
from methylseg import MethylSegPathway

start = time.process_time()
sample, _ = MethylSegPathway.prepare_sample_info(sample_name="s", sample_file="s.tsv.gz", resolution="wgbs")
MethylSegPathway(train_sample_info=sample, out_dir=pathlib.Path("theirs")).run_pathway()
pathlib.Path("seconds").write_text(str(time.process_time() - start))
"""


def write_chromosome(folder):
    rng = np.random.default_rng(1)
    sites = truth.genome(rng, CPGS)
    reads = 1 + rng.poisson(29, CPGS)
    methylated = rng.binomial(reads, truth.methylome(rng, sites, truth.plant(rng, sites, 0.4)))
    counts = sites[["chrom"]].assign(start=sites["pos"] - 1, end=sites["pos"] + 1, meth=methylated, coverage=reads)
    counts.to_csv(folder / "s.tsv.gz", sep="\t", index=False, header=False)
    (folder / "samples.csv").write_text("sample,file\ns,s.tsv.gz\n")


def main():
    subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
    subprocess.run([PEER / "bin" / "pip", "install", "-q", "methylseg==1.0.0"], check=True)
    with tempfile.TemporaryDirectory() as name:
        write_chromosome(folder := Path(name))
        subprocess.run([PEER / "bin" / "python", "-c", THEIRS], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        theirs, rows = float((folder / "seconds").read_text()), []
        options = {"input": folder / "samples.csv", "genome": "hg38", "engines": "methylseg", "outdir": folder / "ours"}
        for method in "calibrated", "published":
            ours = cpu_seconds(lambda method=method: epiloom.run(**options, methylseg={"method": method}))
            rows.append([f"`{method}`", theirs, ours, round(theirs / ours)])
    publish(
        "methylseg_speed",
        f"""
### Speed

CPU time from a gzipped file to BED, imports aside, on one simulated chromosome of {CPGS:,} CpGs. Epiloom's time
includes QC and the report.

{markdown(pd.DataFrame(rows, columns=["Method", "methylseg 1.0.0 (s)", "Epiloom (s)", "Ratio"]))}
""",
    )


if __name__ == "__main__":
    main()
