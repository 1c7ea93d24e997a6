"""What reading costs: each layout against Arrow alone, and many scaffolds against one chromosome."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

import epiloom
from epiloom.readers.calls import save_calls
from epiloom.readers.layout import read_layout
from epiloom.readers.matrix import read_matrix
from epiloom.readers.reader import Given
from epiloom.readers.scratch import Scratch
from studies.common import cpu_seconds, markdown, publish

CPGS, SAMPLES, SEQUENCED = 30_000, 110, 1_000_000
GZIP = {"method": "gzip", "compresslevel": 1}


def bare(path, delimiter):
    options = csv.ReadOptions(use_threads=False), csv.ParseOptions(delimiter=delimiter)
    return cpu_seconds(lambda: csv.read_csv(path, *options))


def counts(chrom, start, level, rng):
    methylated = rng.binomial(30, level)
    reads = {"percent": methylated * 100 // 30, "methylated": methylated, "unmethylated": 30 - methylated}
    return pd.DataFrame({"chrom": chrom, "start": start, "end": start + 2} | reads)


def layouts(folder, rng):
    names, path = [f"S{i}" for i in range(SAMPLES)], folder / "table.gz"
    beta = pd.DataFrame(rng.uniform(size=(CPGS, SAMPLES)).round(5), [f"cg{i:08}" for i in range(CPGS)], names)
    beta = beta.mask(rng.uniform(size=beta.shape) < 0.001)

    def read():
        return cpu_seconds(lambda: read_matrix(read_layout(path, "hg38"), names, 0.01, Scratch(folder), 1))

    beta.to_csv(path, compression=GZIP)
    floor = bare(path, ",")
    yield "A matrix", read() / floor
    beta.to_csv(path, sep=";", decimal=",", compression=GZIP)
    yield "The same with decimal commas", read() / floor
    beta.T.to_csv(path, compression=GZIP)
    yield "The same with samples in rows", read() / floor
    sample = counts("chr1", 1000 + 100 * np.arange(SEQUENCED), rng.uniform(size=SEQUENCED), rng)
    sample.to_csv(path, sep="\t", header=False, index=False, compression=GZIP)
    seconds = cpu_seconds(lambda: save_calls("a", Given(path=path), None, folder / "sites", folder / "values"))
    yield "A MethylDackel file", seconds / bare(path, "\t")


def whole_run(folder, clusters, scaffolds, rng):
    cluster = np.arange(clusters).repeat(3)
    chrom = [f"scaffold_{i}" for i in cluster] if scaffolds else "chr1"
    start = 1000 + 30 * np.tile([0, 1, 2], clusters) + (0 if scaffolds else 1000 * cluster)
    for name in "abcdef":
        table = counts(chrom, start, rng.uniform(0.3, 0.7, clusters)[cluster], rng)
        table.to_csv(folder / name, sep="\t", header=False, index=False)
    pd.DataFrame({"sample": [*"abcdef"], "file": [*"abcdef"], "group": [*"xyxyxy"]}).to_csv(folder / "s", index=False)
    options = {"input": folder / "s", "genome": "draft", "engines": "remedy", "phenotype": "group", "baseline": "x"}
    return cpu_seconds(partial(epiloom.run, **options, outdir=folder / "out", threads=1), 1 if clusters > 10**4 else 2)


def main():
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        reading = pd.DataFrame(layouts(Path(folder), rng), columns=["Input", "Times Arrow alone"])
        rows = [[n, *(whole_run(Path(folder), n, apart, rng) for apart in (False, True))] for n in (1100, 100_000)]
    runs = pd.DataFrame(rows, columns=["Scaffolds", "On one chromosome (s)", "On scaffolds (s)"])
    publish(
        "formats",
        f"""
## Reading

CPU time to read, check and store a gzipped file of simulated values, against Arrow's time to parse it and no more. The
matrix has {CPGS:,} CpGs and {SAMPLES} samples, and its other layouts are set against its plain one. The sample has
{SEQUENCED:,} CpGs.

{markdown(reading)}

CPU time of a whole `remedy` run on six simulated samples with three CpGs on each scaffold, without Python's start-up.

{markdown(runs)}
""",
    )


if __name__ == "__main__":
    main()
