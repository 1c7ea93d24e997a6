"""Error rates and power of the region engines on simulated sequenced pairs."""

import tempfile
from itertools import product
from pathlib import Path

import pandas as pd

import epiloom
from epiloom import simulate
from epiloom.overlap import overlap
from studies.common import markdown, publish

ENGINES = ["remedy", "comethdmr", "mmcmcbayes"]
DEPTHS, EFFECTS = [(10, 10), (30, 30), (10, 20), (30, 60)], [1.5, 3]
HEADINGS = ["Shift", "Depth", "Engine", "Calls", "FDR", "Power, mean", "Power, variance"]
CPGS, SEEDS = 100_000, range(1, 6)


def overlapping(regions, others):
    return regions["region"].isin(overlap(regions, others)["region_a"])


def score(regions, truth):
    called = regions[regions["significant"]]
    counts = {"calls": len(called), "false": (~overlapping(called, truth)).sum()}
    for kind, planted in truth.groupby("kind"):
        counts |= {f"{kind} planted": len(planted), f"{kind} found": overlapping(planted, called).sum()}
    if "q_variance" in regions:
        null = regions[~overlapping(regions, truth)]
        counts["variance calls"] = (regions["q_variance"] <= 0.05).sum()
        counts["false variance calls"] = (null["q_variance"] <= 0.05).sum()
        counts["null variance p"] = (null["p_variance"].dropna() < 0.05).mean()
    return counts


def scores(depth, effect, n_cpgs=CPGS, seeds=SEEDS):
    """Each engine's mean counts over whole runs from coverage files."""
    rows = []
    for seed in seeds:
        study = simulate.sequence(n_cpgs, 24, seed, depth=depth, effect=effect, linkage=0.3)
        with tempfile.TemporaryDirectory() as folder:
            options = study.write(Path(folder)) | {"engines": ENGINES, "subject": "subject", "outdir": folder}
            outdir = epiloom.run(**options).outdir
            for engine in ENGINES:
                regions = pd.read_csv(outdir / engine / "regions.tsv", sep="\t")
                rows.append({"engine": engine} | score(regions, study.truth))
    return pd.DataFrame(rows).groupby("engine", sort=False).mean()


def main():
    engines, variances = [], []
    for effect, depth in product(EFFECTS, DEPTHS):
        found, names = scores(depth, effect), [effect, "{}x v {}x".format(*depth)]
        for engine, row in found.iterrows():
            powers = [row[f"{kind} found"] / row[f"{kind} planted"] for kind in ("mean", "variance")]
            engines.append([*names, f"`{engine}`", round(row["calls"]), row["false"] / max(row["calls"], 1), *powers])
        if effect == EFFECTS[0]:
            variances.append(
                [names[1], *found.loc["remedy", ["variance calls", "false variance calls", "null variance p"]]]
            )
    publish(
        "sequencing",
        f"""
## Sequenced cohorts

Simulated: 12 pairs by {CPGS:,} CpGs, {len(SEEDS)} times for each depth, from Bismark coverage files with `--subject`.
A tenth of the variable stretches differ in the cases, by a shift in M or by three times the SD of about 0.7. A
call is false if it overlaps none of them. The target is an FDR of at most 0.05. `comethdmr` does not test
variance.

{markdown(pd.DataFrame(engines, columns=HEADINGS))}

`remedy`'s variance test alone, in the mean of those runs. Depth must cause no calls.

{markdown(pd.DataFrame(variances, columns=["Depth", "Calls", "False calls", "Null p below 0.05"]))}
""",
    )


if __name__ == "__main__":
    main()
