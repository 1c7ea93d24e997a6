"""Tables with a row for each probe, such as cell panels and clock weights, and the data's values at those probes."""

import re

import numpy as np
import pandas as pd

from epiloom.chromosomes import canonical
from epiloom.data import Array, Arrays, Block, Tables
from epiloom.errors import InputError
from epiloom.stats.screens import ELSEWHERE, chromosome_number, site_keys

PLACE = ["probe", "chrom", "pos"]
OTHER_NAMES = dict.fromkeys(["cpg", "cpgmarker", "probeid", "probe_id", "ilmnid", "id_ref"], "probe")
OTHER_NAMES |= {"chr": "chrom", "chromosome": "chrom", "position": "pos"}


def where(table: pd.DataFrame, row: int | None = None) -> str:
    """A table's file, and a row of it, for a message."""
    return table.attrs.get("file", "The table") + ("" if row is None else f", row {row}")


def by_probe(table: pd.DataFrame, known: tuple[str, ...] = ()) -> pd.DataFrame:
    """The table with a column `probe`. That, `chrom`, `pos` and the `known` columns get their usual spelling."""
    usual = {name: name for name in (*PLACE, *known)} | OTHER_NAMES
    table = table.rename(columns=lambda name: usual.get(str(name).lower(), str(name)))
    if table.columns.has_duplicates:
        raise InputError(f"{where(table)} has two columns named '{table.columns[table.columns.duplicated()][0]}'.")
    if "probe" not in table and "chrom" in table and "pos" in table:
        table = table.assign(probe=_chromosomes(table) + ":" + numbers(table, "pos").astype(np.int64).astype(str))
    elif "probe" not in table:
        if table.columns[0] in known or pd.api.types.is_numeric_dtype(table.iloc[:, 0]):
            raise InputError(f"{where(table)} has no column 'probe'. Its columns: {', '.join(table.columns[:10])}.")
        table = table.rename(columns={table.columns[0]: "probe"})
    if (empty := table["probe"].isna()).any():
        raise InputError(f"{where(table, empty.idxmax())} names no probe.")
    # The data's probes have lost the suffix that EPIC v2 gives their names.
    probe = table["probe"].astype("str").str.replace(r"^(cg\d+|ch\.[\d.XYFR]+)_.*", r"\1", regex=True)
    return table.drop(columns="", errors="ignore").assign(probe=probe)  # the unnamed column holds row numbers


def numbers(table: pd.DataFrame, column: str, missing: bool = False) -> Array:
    """A column that must hold numbers, or with `missing` also NA."""
    cells = table[column]
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float)
    else:
        values = pd.to_numeric(cells.astype("str").str.replace(",", "."), errors="coerce").to_numpy(float)
    faulty = ~np.isfinite(values) & ~(missing & (cells.isna() | (cells == "NA")).to_numpy())
    if faulty.any():
        cell = cells.iloc[faulty.argmax()]
        fault = "has no value" if pd.isna(cell) else f"holds '{cell}', which is not a number"
        raise InputError(f"{where(table, table.index[faulty.argmax()])}: column '{column}' {fault}.")
    return values


def pick(block: Block, table: pd.DataFrame, files: Tables) -> Arrays:
    """A block's part of the table's probes, for `values`. They meet by name where both have names, else by position.

    A table without positions of its own takes those of `Needs.positions`, from the hook's `files`.
    """
    if "probe" in block.sites and not re.fullmatch(r".+:\d+", table["probe"].iloc[0]):
        own, wanted = block.sites["probe"], table["probe"]
    else:
        own, wanted = pd.Series(site_keys(block.sites)), pd.Series(_keys(table, files))
    rows = np.flatnonzero(own.isin(wanted.unique()))
    pairs = pd.DataFrame({"key": own.array[rows], "site": rows}).drop_duplicates("key")
    pairs = pairs.merge(pd.DataFrame({"key": wanted.array, "row": np.arange(len(table))}), on="key")
    rows = pairs["site"].to_numpy()
    found = {"row": pairs["row"].to_numpy(), "beta": block.beta(rows)}
    return found if block.coverage is None else found | {"reads": block.coverage[rows]}


def values(picked: Arrays, n_probes: int, name: str = "beta") -> Array:
    """The table's probes by samples, from the stacked parts of `pick`; NaN where there is no value."""
    matrix = np.full((n_probes, picked[name].shape[1]), np.nan)
    matrix[picked["row"]] = picked[name]
    return matrix


def _keys(table: pd.DataFrame, files: Tables) -> Array:
    """As `site_keys` gives them, and -1 for a probe without a position."""
    if "chrom" not in table or "pos" not in table:
        written = table["probe"].str.extract(r"^(?P<chrom>.+):(?P<pos>\d+)$")
        if written["pos"].notna().any():
            table = written
        elif (positions := files.get("positions")) is not None:
            known = positions[positions["probe"].isin(table["probe"].unique())].drop_duplicates("probe")
            table = table[["probe"]].merge(known, how="left", on="probe")
        else:
            raise InputError(
                f"{where(table)} names probes, but the data has only positions. "
                "Add the columns chrom and pos (the C, counted from 1) to it."
            )
    number = _chromosomes(table).map(chromosome_number, na_action="ignore").fillna(ELSEWHERE).to_numpy(np.int64)
    pos = np.nan_to_num(numbers(table, "pos", missing=True)).astype(np.int64)
    return np.where((number == ELSEWHERE) | (pos < 1), -1, (number << 32) + pos)


def _chromosomes(table: pd.DataFrame) -> pd.Series:
    return table["chrom"].astype("str").str.removesuffix(".0").map(canonical, na_action="ignore")
