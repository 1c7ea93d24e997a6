"""Every built-in region test on the calibration grid, over the real cohorts and a simulated one with cell mix."""

from functools import cache
from textwrap import fill

import pandas as pd

from epiloom.engines import plugins
from epiloom.runtime.calibration import MAX_CALL_SHARE, MAX_TAIL_SHARE, summarise, trials
from epiloom.runtime.calibration_cohorts import mixed_tissue
from epiloom.runtime.null_designs import CELLS
from studies.cohorts import array_cohort, real_cohorts, scattered_cohorts
from studies.common import ROOT, markdown, publish, table

NULL_RUNS, PLANTED_RUNS, MORE_RUNS = 60, 3, 500
SIMULATED = "the simulated cell mix"


@cache
def cohorts(scattered):
    """Chromosome X is that of the women, since a run tests it only within one sex."""
    block, sheet = array_cohort(table, "blood_chrx")
    real = real_cohorts(table) | {"blood, chrX": block.keep_samples((sheet["sex"] == "F").to_numpy())}
    return real | (scattered_cohorts(table) if scattered else {}) | {SIMULATED: mixed_tissue()}


def counts_of(name, scattered=False):
    runs = {"null_runs": NULL_RUNS, "planted_runs": PLANTED_RUNS}
    blocks = cohorts(scattered).items()
    return pd.concat(trials(name, block, **runs).assign(engine=name, cohort=key) for key, block in blocks)


def heading(name, file):
    return f"`{name}`" + ("" if file == "regions.tsv" else ", CpGs")


def rates(row):
    tail = "-" if pd.isna(row["p_below_0.001"]) else f"{100 * row['p_below_0.001']:.2f}"
    return f"{tail} / {100 * row['runs_with_call']:.1f}"


def shown(row):
    if row["verdict"].startswith("refused"):
        return "refused"
    mark = {"holds": "", "unclear": "*", "fails": "**"}[row["verdict"]]
    return f"{mark}{rates(row)} / {100 * row['power']:.0f}{mark}"


def second_looks(alone):
    """Fresh runs, since an entry that was picked for being high is too high."""
    doubled = (alone["p_below_0.001"] > 2 * MAX_TAIL_SHARE) | (alone["runs_with_call"] > 2 * MAX_CALL_SHARE)
    suspect = (alone["verdict"] != "holds") & (doubled | (alone["cohort"] == SIMULATED) | (alone["verdict"] == "fails"))
    for (name, cohort, cell), rows in alone[suspect].groupby(["engine", "cohort", "cell"], sort=False):
        runs = trials(name, cohorts(True)[cohort], cells=[cell], null_runs=MORE_RUNS, planted_runs=0, seed=2)
        again = summarise(runs).set_index("table")
        for _, first in rows.iterrows():
            then = again.loc[first["table"]]
            entry = f"{heading(name, first['table'])} on {cohort}, {cell}"
            yield f"- {entry}: {rates(first)}, then {rates(then)} ({then['verdict']})"


def page(counts):
    real, columns = counts[counts["cohort"] != SIMULATED], {}
    for name, runs in real.groupby("engine", sort=False):
        for file, rows in summarise(runs).groupby("table", sort=False):
            columns[heading(name, file)] = rows.set_index("cell").apply(shown, axis=1)
    grid = pd.DataFrame(columns).reindex(CELLS).rename_axis("Design").reset_index()
    by_cohort = counts.groupby(["engine", "cohort"], sort=False)
    alone = pd.concat({key: summarise(runs) for key, runs in by_cohort}, names=["engine", "cohort"]).reset_index()
    alone = alone[~alone["verdict"].str.startswith("refused")]
    verdicts = alone["verdict"].value_counts().reindex(["holds", "unclear", "fails"], fill_value=0)
    above = f"""Each entry is three percentages: null p-values below 0.001 / null runs with a call / planted effects
found. It pools {NULL_RUNS} null runs and {PLANTED_RUNS} planted runs on each real cohort, which makes
{NULL_RUNS * (len(cohorts(False)) - 1)} null runs for an engine that accepts all five. An entry that fails would be
bold, and an unclear one in italics."""
    below = f"""Taken one cohort at a time, and with a simulated cohort of mixed cell types, {verdicts["holds"]} entries
hold, {verdicts["unclear"]} are unclear and {verdicts["fails"]} fail. One run's p-values move together, so {NULL_RUNS}
runs say little alone. An entry was given {MORE_RUNS} fresh null runs if it failed, passed twice a limit, or was unclear
in the simulated cohort:"""
    return "\n\n".join(
        [fill(above, 120), markdown(grid), fill(below, 120), "\n".join(second_looks(alone)) or "None was."]
    )


if __name__ == "__main__":
    engines = [plugins.load(name).engine for name in plugins.built_in()]
    counts = pd.concat(counts_of(each.name, each.per_cpg) for each in engines if each.kind == "region-test")
    publish("calibration", page(counts), ROOT / "docs" / "calibration.md")
