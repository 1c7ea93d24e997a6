"""A region test's error rates and power on a cohort, over a grid of awkward designs: `epiloom check --calibration`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import stats

from epiloom.data import Array, Block
from epiloom.design import Design
from epiloom.errors import InputError
from epiloom.intervals import locate
from epiloom.runtime.memory import analyse
from epiloom.runtime.null_designs import CELLS, plant

TAIL = 0.001
MAX_TAIL_SHARE = 0.0015  # of null p-values below TAIL
MAX_CALL_SHARE = 0.05  # of null runs with a call
CHANCE = 0.005  # that sampling error alone fails a limit in a cell
MISSED = 0.05  # that a rate of twice its limit is said to hold, once it is seen above the limit
COUNTS = ["null", "tests", "small", "calls", "planted", "found", "false"]
SUMMARY = ["cell", "table", "null_runs", "tests", "p_below_0.001", "runs_with_call", "power", "fdr", "verdict"]


def calibrate(engine: str, block: Block, **options: Any) -> pd.DataFrame:
    """A row for each cell and each of the engine's tables of tests. It takes the options of `trials`."""
    return summarise(trials(engine, block, **options))


def trials(
    engine: str,
    block: Block,
    *,
    cells: Iterable[str] = CELLS,
    null_runs: int = 40,
    planted_runs: int = 5,
    seed: int = 1,
    prepare: Callable[[Block, Design], Design] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The counts of every run, for `summarise`, which also pools those of several cohorts.

    The block's samples must be unrelated. `prepare` may add covariates to each design, and `options` are the engine's.
    Every engine is given the same studies.
    """
    rows: list[dict[str, Any]] = []
    for cell in cells:
        try:
            for run in range(-planted_runs, null_runs):
                rng = np.random.default_rng([seed, crc32(cell.encode()), abs(run), run < 0])
                study, design = CELLS[cell](block, rng)
                first = stop = np.empty(0, dtype=np.int64)
                if run < 0:
                    study, first, stop = plant(study, design, rng)
                design = prepare(study, design) if prepare else design
                tables = analyse(engine, study, design, **options).result.tables
                rows += ({"cell": cell, "null": run >= 0} | each for each in _count(tables, study, first, stop))
        except InputError as error:
            rows = [row for row in rows if row["cell"] != cell]
            rows.append({"cell": cell, "table": "regions.tsv", "refusal": str(error)} | dict.fromkeys(COUNTS, 0))
    return pd.DataFrame(rows, columns=["cell", "table", *COUNTS, "refusal"]).astype({"null": bool})


def summarise(counts: pd.DataFrame) -> pd.DataFrame:
    """The rates in each cell. `verdict` is "holds", "unclear", "fails" or, with the engine's reason, "refused"."""
    rows = []
    for (cell, table), runs in counts.groupby(["cell", "table"], sort=False):
        null, planted = runs[runs["null"]], runs[runs["planted"] > 0]
        row = {"cell": cell, "table": table, "null_runs": len(null), "tests": null["tests"].sum()}
        if runs["refusal"].notna().all():
            rows.append(row | {"verdict": f"refused: {runs['refusal'].iloc[0]}"})
            continue
        row["p_below_0.001"] = null["small"].sum() / row["tests"] if row["tests"] else np.nan
        row["runs_with_call"] = (null["calls"] > 0).mean()
        row["power"] = planted["found"].sum() / planted["planted"].sum() if len(planted) else np.nan
        row["fdr"] = (planted["false"] / planted["calls"].clip(lower=1)).mean()
        rows.append(row | {"verdict": _verdict(null)})
    return pd.DataFrame(rows, columns=SUMMARY)


def _verdict(null: pd.DataFrame) -> str:
    """A rate above its limit fails if chance cannot explain it, and holds only if the runs rule out twice the limit.

    One run's p-values are not independent, so runs are the units of sampling error.
    """
    runs, calling = len(null), (null["calls"] > 0).sum()
    excess, over_double = (null["small"] - times * MAX_TAIL_SHARE * null["tests"] for times in (1, 2))
    many_calls = stats.binom.sf(calling - 1, runs, MAX_CALL_SHARE) < CHANCE
    if many_calls or excess.mean() > stats.norm.isf(CHANCE) * excess.sem():
        return "fails"
    calls_hold = calling <= MAX_CALL_SHARE * runs or stats.binom.cdf(calling, runs, 2 * MAX_CALL_SHARE) < MISSED
    tail_holds = excess.sum() <= 0 or -over_double.mean() > stats.norm.isf(MISSED) * over_double.sem()
    return "holds" if calls_hold and tail_holds else "unclear"


def _count(tables: dict[str, pd.DataFrame], block: Block, first: Array, stop: Array) -> Iterator[dict[str, Any]]:
    """A planted effect is found, and a call true, if the two share a CpG."""
    for name, table in tables.items():
        if not {"chrom", "start", "end", "p", "significant"} <= set(table):
            continue
        called = locate(block.sites, table[table["significant"].astype(bool)])
        shared = (called[0][:, None] < stop) & (called[1][:, None] > first)
        yield {
            "table": name,
            "tests": table["p"].count(),
            "small": (table["p"] < TAIL).sum(),
            "calls": len(shared),
            "planted": len(first),
            "found": shared.any(axis=0).sum(),
            "false": (~shared.any(axis=1)).sum(),
        }
