"""copy-number on simulated signals, and its segmentation beside DNAcopy's. Needs Rscript with DNAcopy."""

import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import epiloom
from epiloom.intervals import coordinates
from epiloom.stats.screens import X, site_keys
from epiloom_copy_number.options import CopyOptions
from epiloom_copy_number.patient import screen_sample
from epiloom_copy_number.ratios import log_ratios
from epiloom_copy_number.segmentation import SMALLEST, measure_noise, segment, weigh
from epiloom_copy_number.signals import by_chromosome, log_signal
from studies import copy_changes
from studies.common import cpu_seconds, markdown, publish

SEED = 11  # not one that the constants were chosen on
DNACOPY = """
suppressMessages(library(DNAcopy)); set.seed(1)
x <- read.csv("ratios.csv"); values <- as.matrix(x[-(1:3)])
data <- CNA(values, x$chrom, seq_len(nrow(x)), "logratio", colnames(values))
seconds <- system.time(found <- segment(smooth.CNA(data),
    weights = x$weight, alpha = 0.001, min.width = 5, verbose = 0))
write.csv(found$output, "segments.csv"); cat(seconds[[1]])
"""


def sample_of(cohort, signals, column):
    name = cohort.sheet["sample"][column]
    return epiloom.make_sample(name, cohort.sites, cohort.beta[:, column], intensity=signals[:, column])


def accuracy(probes, controls, patients, noise, size=50):
    total = controls + patients
    cohort, changes, signals = copy_changes.planted(probes, total, size, noise, SEED, patients / total)
    found = copy_changes.analyse(cohort, signals)
    segments, results = found.result.tables["segments.tsv"], found.result.tables["samples.tsv"]["result"]
    error, false = copy_changes.compare(cohort.sites, changes, segments)
    healthy = results[cohort.sheet["group"] == "control"].value_counts()
    on_x = segments[segments["chrom"] == "chrX"].merge(cohort.sheet).groupby("sex")["log2_ratio"].median()
    sample, design = sample_of(cohort, signals, total - 1), epiloom.make_design(cohort.sheet)
    return {
        "Probes": probes,
        "Controls": controls,
        "Noise": noise,
        "Probes in a change": size,
        "Found": f"{np.isfinite(error).sum()} of {len(error)}",
        "False segments a sample": false / total,
        "Results of the controls": ", ".join(f"{count} {result}" for result, count in healthy.items()),
        "X in women, men": f"{on_x['F']:z.2f}, {on_x['M']:.2f}",
        "CPU s a sample": cpu_seconds(lambda: screen_sample(sample, found.model, design, CopyOptions()), 1),
    }


def ours(ratios):
    rows = []
    for name, found in ratios.items():
        ratio, weight, _ = weigh(found.key, found.ratio, found.weight)
        noise = measure_noise(ratio, weight)
        for part in by_chromosome(found.key):
            edges = part.start + segment(ratio[part], weight[part], noise)
            rows += [(name, a, b, np.average(ratio[a:b], weights=weight[a:b])) for a, b in pairwise(edges)]
    return pd.DataFrame(rows, columns=["sample", "first", "stop", "level"])


def theirs(ratios):
    first = next(iter(ratios.values()))
    columns = {"chrom": first.key >> 32, "weight": first.weight} | {name: each.ratio for name, each in ratios.items()}
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(columns).to_csv(Path(folder, "ratios.csv"))
        seconds = float(subprocess.check_output(["Rscript", "-e", DNACOPY], cwd=folder))
        found = pd.read_csv(Path(folder, "segments.csv"))
    rows = {
        "sample": found["ID"],
        "first": found["loc.start"] - 1,
        "stop": found["loc.end"],
        "level": found["seg.mean"],
    }
    return pd.DataFrame(rows), seconds


def beside_dnacopy():
    """Both cut the same ratios, and their segments are called by the same rule."""
    cohort, changes, signals = copy_changes.planted(30_000, 32, seed=SEED)
    model, ratios = copy_changes.analyse(cohort, signals).model, {}
    for column in np.flatnonzero(cohort.sheet["group"] == "case"):
        sample = sample_of(cohort, signals, column)
        keys = site_keys(sample.sites)
        signal = np.where(keys >> 32 < X, log_signal(sample.intensity), np.nan)
        ratios[sample.name] = log_ratios(sample, keys, signal, model)
    for method, (found, seconds) in {
        "Epiloom": (ours(ratios), cpu_seconds(lambda: ours(ratios))),
        "DNAcopy": theirs(ratios),
    }.items():
        changed = (found["level"].abs() >= 0.15) & (found["stop"] - found["first"] >= SMALLEST)
        segments = coordinates(cohort.sites, found["first"].to_numpy(), found["stop"].to_numpy()).assign(
            sample=found["sample"], call=np.where(changed, np.where(found["level"] < 0, "loss", "gain"), "normal")
        )
        error, false = copy_changes.compare(cohort.sites, changes, segments)
        yield {
            "Segmentation": method,
            "Found": f"{np.isfinite(error).sum()} of {len(error)}",
            "Mean error of an end, in probes": np.nanmean(error) / 2,
            "False segments a sample": false / len(ratios),
            "CPU s a sample": seconds / len(ratios),
        }


def main():
    settings = [
        (450_000, 12, 24, 0.15),
        (30_000, 30, 50, 0.15),
        (30_000, 4, 50, 0.15),
        (30_000, 30, 50, 0.25),
        (30_000, 30, 50, 0.15, 25),
    ]
    publish(
        "copy_number",
        f"""
## copy-number

All of this is simulated: no real array with known copy number has been tried. Each patient has one loss and one gain,
with log2 ratios of -0.5 and +0.29. `Noise` is a typical probe's SD in log2. It has heavy tails and is partly shared
within islands, and samples also differ by technical factors and slow waves. The method's constants were chosen on the
same simulator, with other seeds. A change is found by a call in its direction that shares over half of the probes of
both. A segment is false if it is not `normal` and touches no change, so `inconclusive` ones count.

{markdown(pd.DataFrame([accuracy(*each) for each in settings]))}

Below, Epiloom and DNAcopy (`smooth.CNA`, then `segment` with the probes' weights, `alpha = 0.001` and `min.width = 5`)
cut the same autosomal ratios of 16 samples with 30,000 probes. For both, a segment counts if it has 10 probes and a
ratio of 0.15. DNAcopy takes the probes as independent, which those of an island are not.

{markdown(pd.DataFrame(beside_dnacopy()))}
""",
    )


if __name__ == "__main__":
    main()
