"""Every built-in region test on the calibration grid, over the real cohorts and a simulated one like saliva."""

import pandas as pd

from epiloom.engines import plugins
from epiloom.runtime.calibration import summarise, trials
from epiloom.runtime.calibration_cohorts import mixed_tissue
from epiloom.runtime.null_designs import CELLS
from studies.cohorts import real_cohorts, scattered_cohorts
from studies.common import ROOT, markdown, publish, table

NULL_RUNS, PLANTED_RUNS = 20, 3
SIMULATED, BOTH_SEXES = "simulated mixed tissue", "blood, chrX"


def counts_of(name, scattered=False):
    cohorts = real_cohorts(table) | (scattered_cohorts(table) if scattered else {}) | {SIMULATED: mixed_tissue()}
    runs = {"null_runs": NULL_RUNS, "planted_runs": PLANTED_RUNS}
    return pd.concat(trials(name, block, **runs).assign(engine=name, cohort=key) for key, block in cohorts.items())


def shown(row):
    if row["verdict"].startswith("refused"):
        return "refused"
    tail = "-" if pd.isna(row["p_below_0.001"]) else f"{100 * row['p_below_0.001']:.2f}"
    text = f"{tail} / {100 * row['runs_with_call']:.1f} / {100 * row['power']:.0f}"
    return text if row["verdict"] == "holds" else f"**{text}**"


def page(counts):
    real = counts[~counts["cohort"].isin([SIMULATED, BOTH_SEXES])]
    columns = {}
    for name, runs in real.groupby("engine", sort=False):
        for file, rows in summarise(runs).groupby("table", sort=False):
            heading = f"`{name}`" + ("" if file == "regions.tsv" else ", CpGs")
            columns[heading] = rows.set_index("cell").apply(shown, axis=1)
    grid = pd.DataFrame(columns).reindex(CELLS).rename_axis("Design").reset_index()
    alone = pd.concat({key: summarise(runs) for key, runs in counts.groupby(["engine", "cohort"], sort=False)})
    alone = alone[alone["verdict"].isin(["holds", "fails"])]
    failed = "; ".join(
        f"`{name}` ({row['table']}) on {cohort}, {row['cell']}: {shown(row).strip('*')}"
        for (name, cohort, _), row in alone[alone["verdict"] == "fails"].iterrows()
    )
    worst = alone["p_below_0.001"].groupby(level=1).max()
    return f"""
Each entry is three percentages: null p-values below 0.001 / null runs with a call / planted effects found. It pools
{NULL_RUNS} null runs and {PLANTED_RUNS} planted runs on each real autosomal cohort. An entry that fails a
limit would be bold.

{markdown(grid)}

Taken one cohort at a time, and with chromosome X and the simulated cohort too,
{(alone["verdict"] == "holds").sum()} of {len(alone)} entries hold both limits within sampling error.
{f"These do not: {failed}." if failed else "That error is wide, since one run's p-values move together."}

Chromosome X is left out of the table, as it is left out of a run on both sexes. There a random split that happens to
follow sex differs at most CpGs, and up to {worst[BOTH_SEXES]:.1%} of a design's p-values fell below 0.001.
Cell mix can do the same: the highest share in the simulated cohort was {worst[SIMULATED]:.2%}.
"""


if __name__ == "__main__":
    engines = [plugins.load(name).engine for name in plugins.built_in()]
    counts = pd.concat(counts_of(each.name, each.per_cpg) for each in engines if each.kind == "region-test")
    publish("calibration", page(counts), ROOT / "docs" / "calibration.md")
