"""clinical-outlier: calibration on real blood, the classifier, power, and CPU time beside R's gamlss."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import epiloom
from epiloom_clinical_outlier.power import power_analysis
from studies.clinical_cohort import simulate
from studies.clinical_rates import beside_gamlss, healthy_blood, new_people, real, tails
from studies.common import cpu_seconds, markdown, publish, table

SPLITS = 10
REFERENCES = 6
R_PROBES = 30
GAMLSS = """
suppressMessages(library(gamlss))
probes <- split(read.csv(commandArgs(TRUE)[1]), ~probe)
fit <- function(rows) gamlss(y ~ pb(age) + sex, sigma.formula = ~ pb(age) + sex, data = rows, trace = FALSE)
tried <- function(rows) try(suppressWarnings(fit(rows)), silent = TRUE)
cat(sum(system.time(lapply(probes, tried))[1:2]) / length(probes))
"""


def calibration():
    blood, rows = healthy_blood(table), []
    ways = {"Default": {}, "Default, whole slides held out": {"by_slide": True}}
    ways |= {f"`published`, {kind}": {"method": "published", "score": kind} for kind in ("adjusted", "regularised")}
    for name, options in ways.items():
        means = (tails(blood, controls, SPLITS, **options).mean(axis=0) for controls in (30, 60, 120))
        rows.append([name, *(f"{inner:.1f}, {outer:.2f}" for inner, outer in means)])
    return pd.DataFrame(rows, columns=["Score", "30 controls", "60", "120"])


def rates():
    """New people against a reference, each seed another reference."""
    cases = [("Healthy", controls, 0.0, None, 400) for controls in (6, 20, 60)]
    cases += [("Healthy, logits shifted by 0.4", 60, 0.4, None, 100)]
    cases += [("KCNQ1OT1 loss in 30% to all cells", controls, 0.0, "BWS2", 40) for controls in (6, 60)]
    cases += [("The same, logits shifted by 0.4", 60, 0.4, "BWS2", 40)]
    rows = []
    for name, controls, shift, diagnosis, people in cases:
        found = pd.concat(new_people(controls, people, seed, shift, diagnosis) for seed in range(101, 101 + REFERENCES))
        shares = (f"{(found == result).mean():.2%}" for result in ("abnormal", "inconclusive", "no-call"))
        rows.append([name, controls, len(found), *shares])
    return pd.DataFrame(rows, columns=["People", "Controls", "Number", "Abnormal", "Inconclusive", "No-call"])


def family():
    found = real(table, "bws_mlid_gse133774").screen().result.tables
    loci = found["loci.tsv"].query("locus == 'KCNQ1OT1:TSS-DMR'").merge(found["samples.tsv"], on="sample")
    loci["called"] = loci["abnormal_loci"].str.split(";").str.len().fillna(0).astype(int)
    headings = {
        "sample": "Sample",
        "result": "Result",
        "call": "KCNQ1OT1",
        "delta_beta": "Change in beta",
        "called": "Loci called",
    }
    return loci.rename(columns=headings | {"multi_locus": "Multi-locus"})[[*headings.values(), "Multi-locus"]]


def accuracy(seed):
    tables = simulate(probes=20_000, seed=seed).screen(labels="diagnosis").result.tables
    return tables["classifier/accuracy.tsv"].loc[0, ["n", "accuracy"]]


def speed():
    """Milliseconds per probe for gamlss, and microseconds for a whole reference of ours, at 120 controls."""
    blood = healthy_blood(table).keep(slice(120))
    beta = pd.DataFrame(blood.beta[:R_PROBES].clip(0.001, 0.999), columns=blood.sheet["sample"])
    long = np.log(beta / (1 - beta)).rename_axis("probe").stack().dropna().rename("y").reset_index()
    with tempfile.TemporaryDirectory() as folder:
        long.merge(blood.sheet[["sample", "age", "sex"]]).to_csv(Path(folder, "long.csv"))
        theirs = float(subprocess.check_output(["Rscript", "-e", GAMLSS, "long.csv"], cwd=folder))
    values = np.tile(blood.beta, (400, 1)).astype(np.float32)
    block = epiloom.make_block(pd.DataFrame({"chrom": "chr1", "pos": 100 * np.arange(1, len(values) + 1)}), values)
    design = epiloom.make_design(blood.sheet, phenotype="group", baseline="control")
    ours = cpu_seconds(lambda: epiloom.analyse("clinical-outlier", block, design)) / len(values)
    return pd.DataFrame([[1e3 * theirs, 1e6 * ours, round(theirs / ours)]])


def main():
    both, (sizes, shares) = beside_gamlss(table), np.transpose([accuracy(seed) for seed in range(1, 6)])
    power = power_analysis()
    power["cell"] = [f"{row.type_1_error:.3f}, {row.power:.2f}" for row in power.itertuples()]
    power = power.pivot(index="controls", columns="score", values="cell").reset_index().rename(columns=str.title)
    publish(
        "clinical_outlier",
        f"""
## clinical-outlier

### Calibration

Healthy blood (GSE42861, 322 people, 500 probes): the percentage of held-out z-scores beyond 1.96, then beyond 3, in the
mean of {SPLITS} random splits. Ideal is 5 and 0.27.

{markdown(calibration())}

With 120 controls, `published`'s adjusted z-scores correlate {both["z"].corr(both["z_r"]):.3f} with those of R's gamlss
over {len(both):,} held-out values.

### Results in new people

Simulated blood with 18 loci of 10 probes, against {REFERENCES} references of each size. The thresholds were chosen
on other seeds of the same simulation. No large set of real healthy people with imprinted loci was available.

{markdown(rates())}

### A real family

GSE133774: six controls, and four members (L1 to L4) of a family with Beckwith-Wiedemann syndrome and multi-locus
imprinting disturbance. The rules for `inconclusive` and for leaving out a control were developed on this family.

{markdown(family())}

### The classifier

Simulated, with the paper's class sizes, ages and mosaic cases, and 20,000 probes. Over {len(shares)} cohorts, held-out
accuracy is {np.average(shares, weights=sizes):.3f} on {sum(sizes):.0f} samples, from {min(shares):.3f} to
{max(shares):.3f} in a cohort. It has not been tested on real patients.

### How many controls

Simulated by `power_analysis()`: type-I error at 0.05, then power for a change of 0.3 in beta, at a probe that gains
methylation with age.

{markdown(power)}

### Speed

CPU time per probe at 120 controls of real blood. gamlss only fits {R_PROBES} probes. Epiloom's time is that of a whole
analysis of the 500 probes repeated to 200,000: priors, fit, and scoring every control.

{markdown(speed().set_axis(["gamlss (ms)", "Epiloom (µs)", "Ratio"], axis=1))}
""",
    )


if __name__ == "__main__":
    main()
