"""The clocks' weights, checked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from epiloom import Array, InputError, Tables
from epiloom.stats.probes import PLACE, by_probe, numbers, where
from epiloom_clocks.public import CLOCKS

MAX_CLOCKS = 200
TRANSFORMS = ("none", "horvath", "score")
RESERVED = ("sample", "age", "age_gap", "possible_mixup", "reason")


@dataclass(frozen=True)
class Clock:
    name: str
    rows: Array  # of the table of weights
    intercept: float
    transform: str

    def read(self, weight: Array, beta: Array) -> Array:
        """The clock's value for each column of its probes' betas."""
        x = self.intercept + weight @ beta
        # Horvath's clocks were trained on an age that is logarithmic until 20.
        return np.where(x < 0, 21 * np.exp(np.minimum(x, 0)) - 1, 21 * x + 20) if self.transform == "horvath" else x


def open_weights(files: Tables) -> tuple[pd.DataFrame, list[Clock]]:
    """A row for each probe of each clock, with its `weight` and `fill`, and the clocks."""
    table = _checked(files["clocks"] if "clocks" in files else _published(files))
    constant = table["probe"].str.lower().str.strip("()").isin(["intercept", "constant"])
    weights = table[~constant].reset_index(drop=True)
    clocks = []
    for name, own in table.groupby("clock", sort=False):
        rows = np.flatnonzero(weights["clock"] == name)
        if not len(rows):
            raise InputError(f"{where(table)}: the clock '{name}' has no probes.")
        intercept = float(own.loc[constant, "weight"].sum())
        clocks.append(Clock(str(name), rows, intercept, _transform(own, len(rows), intercept)))
    return weights, clocks


def _published(files: Tables) -> pd.DataFrame:
    """The chosen clocks' files, as a user would write them in one table."""
    tables = []
    for name in filter(files.__contains__, CLOCKS):
        own = files[name].iloc[:, :2].set_axis(["probe", "weight"], axis="columns")
        intercept = pd.DataFrame({"probe": ["intercept"], "weight": [CLOCKS[name].intercept]})
        own = pd.concat([own[own["probe"] != "intercept"], intercept])
        tables.append(own.assign(clock=name, transform=CLOCKS[name].transform))
    return pd.concat(tables, ignore_index=True)


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns={"CoefficientTraining": "weight"})  # as the published files have it
    table = by_probe(table, ("clock", "weight", "fill", "transform"))
    if "weight" not in table:
        raise InputError(f"{where(table)} has no column 'weight'. It needs clock, probe and weight.")
    clock = table["clock"].astype("str").str.removesuffix(".0") if "clock" in table else "clock"
    fill = numbers(table, "fill", missing=True) if "fill" in table else np.nan
    table = table.assign(clock=clock, weight=numbers(table, "weight"), fill=fill)
    faults = {
        "names no clock": table["clock"].isna(),
        f"names a clock like another column of the results ({', '.join(RESERVED)})": table["clock"].isin(RESERVED),
        "repeats a probe of its clock": table.duplicated(["clock", "probe"]),
        "has a fill that is no beta from 0 to 1": (table["fill"] < 0) | (table["fill"] > 1),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{where(table, rows.idxmax())} {fault}.")
    if table["clock"].nunique() > MAX_CLOCKS:
        raise InputError(f"{where(table)} has over {MAX_CLOCKS} clocks, which is the limit.")
    return table.filter([*PLACE, "clock", "weight", "fill", "transform"])


def _transform(own: pd.DataFrame, probes: int, intercept: float) -> str:
    """As the table says. If it is silent, a copy of a published clock is known by its size and intercept."""
    given = set(own["transform"].dropna().astype("str").str.lower()) if "transform" in own else set()
    if len(given) > 1 or not given <= set(TRANSFORMS):
        raise InputError(f"{where(own)}: give '{own['clock'].iloc[0]}' one transform of {', '.join(TRANSFORMS)}.")
    copies = (each for each in CLOCKS.values() if each.probes == probes and abs(each.intercept - intercept) < 1e-3)
    return given.pop() if given else next((each.transform for each in copies), "none")
