"""Signatures from a user's table or a published workbook. All three layouts become one long table first."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, InputError, Tables
from epiloom.stats.screens import chromosome_number
from epiloom_episignatures.disorders import DISORDERS, SPELLINGS
from epiloom_episignatures.options import NAME, PUBLISHED

COLUMNS = ["signature", "probe", "case_mean", "control_mean"]
MAX_SIGNATURES, MAX_PROBES = 200, 1000  # the second for one signature
YES, NO = ["1", "1.0", "true", "t", "yes", "y"], ["0", "0.0", "false", "f", "no", "n"]


def read_signatures(files: Tables, samples: Mapping[str, Any], named: bool) -> Arrays:
    """Probes by signatures: `effect` and `selected`, with each probe's name if the data is `named`, or else its key."""
    key = next((each for each in ("signatures", PUBLISHED) if each in files), None)
    if key is None:
        raise InputError(f"{NAME} was given no signatures. Name a table or workbook in --{NAME}.signatures.")
    source = files[key].attrs.get("file", "the table of signatures")
    sheets = {each.partition("/")[2]: files[each] for each in files if each.startswith(f"{key}/")}
    workbook = _sheet_for_each(sheets, source)
    if workbook is None:
        workbook = _supplement(sheets, source)
    if workbook is not None and samples["tissue"] and "blood" not in samples["tissue"]:
        raise InputError(f"The published signatures are of blood, and these samples are '{samples['tissue']}'.")
    table = _checked(files[key] if workbook is None else workbook.dropna(), source)  # one published probe has no means
    by_name = named and "probe" in table and not table["probe"].str.contains(":").all()
    if not by_name and "positions" in files and "probe" in table and "chrom" not in table:
        table = table.join(files["positions"].dropna().drop_duplicates("probe").set_index("probe"), on="probe")
        # A probe that the manifest lacks is given a place that no sample has, so that it counts as not measured.
        table["chrom"] = table["chrom"].astype("str").fillna("unplaced")
        table["pos"] = table["pos"].fillna(pd.Series(table["probe"].factorize()[0] + 1, table.index))
    table["site"] = table["probe"] if by_name else _keys(table, samples["genome"], source)
    return _matrices(table, source) | {"source": np.array(source)}


def check_same(files: Tables, samples: Mapping[str, Any], version: str) -> None:
    """Signatures that are given beside a stored reference must be those that it holds, placed by name or position."""
    for named in (True, False):
        with suppress(InputError):
            if read_signatures(files, samples, named)["version"] == version:
                return
    raise InputError(f"The reference holds other signatures. Leave out --{NAME}.signatures, or build a new reference.")


def _sheet_for_each(sheets: Tables, source: str) -> pd.DataFrame | None:
    """NSBEpi's workbook: a sheet for each signature, with positions and then every disorder's mean."""
    parts = []
    for title, sheet in sheets.items():
        if list(sheet.columns[:2]) == ["Chr", "Pos"]:
            # Nanopore samples follow the 35 means, and each of their controls is headed Control too.
            means = _long(sheet.iloc[:, 2:37], source)
            own = means["signature"] == SPELLINGS.get(title, title)
            parts.append(means.assign(chrom=_text(sheet.iloc[:, 0]), pos_hg38=sheet.iloc[:, 1], selected=own))
    if not parts:
        return None
    table = pd.concat(parts, ignore_index=True).sort_values("selected", ascending=False, kind="stable")
    return table.drop_duplicates(["signature", "chrom", "pos_hg38"])


def _supplement(sheets: Tables, source: str) -> pd.DataFrame | None:
    """The journal's workbook: one sheet says which probes each signature uses, and another holds the means."""
    lists, levels = (
        next((sheet for title, sheet in sheets.items() if title.startswith(number) and first in sheet), None)
        for number, first in [("S2", "Probes"), ("S3", "Probe")]
    )
    if lists is None or levels is None:
        return None
    names = {"Chr": "chrom", "Position (hg19)": "pos_hg19"} | SPELLINGS
    lists = lists.drop_duplicates("Probes").set_index("Probes").rename(columns=names)
    table = _long(levels.drop_duplicates("Probe").set_index("Probe"), source).reset_index(names="probe")
    flags = lists.melt(var_name="signature", value_name="selected", ignore_index=False).reset_index(names="probe")
    return table.merge(flags).join(lists.filter(["chrom", "pos_hg19"]), on="probe")


def _long(means: pd.DataFrame, source: str) -> pd.DataFrame:
    """From a column for the controls and one for each disorder. The index stays."""
    means = means.rename(columns=SPELLINGS)
    control = means.columns.str.lower().str.contains("control")
    if control.sum() != 1:
        raise InputError(f"{source} is laid out like a published workbook, but its means need one column Control.")
    table = means.loc[:, ~control].melt(var_name="signature", value_name="case_mean", ignore_index=False)
    return table.assign(control_mean=np.tile(means.loc[:, control].iloc[:, 0], (~control).sum()))


def _checked(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """With plain headings, `selected` as true or false, and `effect`: the cases' mean beta less the controls'."""
    table = table.set_axis(table.columns.str.strip().str.lower().str.replace(r"[ .-]+", "_", regex=True), axis=1)
    table = table.loc[:, table.columns != ""]
    if table.columns.has_duplicates:
        raise InputError(f"{source} has two columns named '{table.columns[table.columns.duplicated()][0]}'.")
    if missing := [name for name in COLUMNS if name not in table and not (name == "probe" and "chrom" in table)]:
        raise InputError(f"{source} has no column {', '.join(missing)}. Signatures need {' '.join(COLUMNS)}.")
    for name in table.columns.intersection(["signature", "probe", "chrom"]):
        _refuse(table, table[name].isna(), name, "is empty", source)
        table[name] = _text(table[name])
    flags = table.get("selected", pd.Series("1", table.index)).astype(str).str.strip().str.lower()
    _refuse(table, ~flags.isin(YES + NO), "selected", "must be true or false", source)
    table["selected"] = flags.isin(YES)
    for name in COLUMNS[2:]:
        values = pd.to_numeric(table[name], errors="coerce")
        _refuse(table, table[name].notna() & ~values.between(0, 1), name, "must be a beta value, from 0 to 1", source)
        table[name] = values
    table["effect"] = table["case_mean"] - table["control_mean"]
    _refuse(table, table["selected"] & table["effect"].isna(), "case_mean or control_mean", "is empty", source)
    return table


def _refuse(table: pd.DataFrame, faulty: pd.Series, column: str, fault: str, source: str) -> None:
    if faulty.any():
        more = f", as in {faulty.sum() - 1:,} more" if faulty.sum() > 1 else ""
        raise InputError(f"{source}, row {table.index[faulty.argmax()]}: {column} {fault}{more}.")


def _text(cells: pd.Series) -> pd.Series:
    """A column of names arrives as numbers if they all look like one."""
    return cells.astype(str).str.replace("[\\s\N{NO-BREAK SPACE}]+", " ", regex=True).str.strip().str.removesuffix(".0")


def _keys(table: pd.DataFrame, genome: str, source: str) -> Array:
    """For data that names no probes, or a table that names none."""
    column = next((name for name in (f"pos_{genome}", "pos") if name in table and "chrom" in table), None)
    if column:
        chrom, pos = table["chrom"], table[column]
    elif "probe" in table and table["probe"].str.contains(":").all():
        chrom, _, pos = (part for _, part in table["probe"].str.rpartition(":").items())
    elif builds := [name.removeprefix("pos_") for name in table if name.startswith("pos_")]:
        raise InputError(
            f"{source} has positions for {builds[0]}, and this run is on {genome}. Run on {builds[0]}, or give "
            f"--{NAME}.signatures a table that has positions for {genome} or, for arrays, probe names."
        )
    else:
        raise InputError(
            f"{source} names probes, and the samples' files do not. Give --manifest, or add the columns chrom and pos: "
            f"the C of each CpG in {genome}, counted from 1."
        )
    pos = pd.to_numeric(pos, errors="coerce")
    _refuse(table, ~pos.between(1, 2**31) | (pos % 1 != 0), column or "probe", "is not a position", source)
    return (chrom.astype("category").map(chromosome_number).to_numpy(np.int64) << 32) + pos.to_numpy(np.int64)


def _matrices(table: pd.DataFrame, source: str) -> Arrays:
    table = table.drop_duplicates(["signature", "site", "effect", "selected"])
    _refuse(table, table.duplicated(["signature", "site"]), "this probe", "is listed twice for its signature", source)
    chosen = table[table["selected"]]
    sizes = chosen.groupby("signature").size()
    if not 0 < len(sizes) <= MAX_SIGNATURES or sizes.max() > MAX_PROBES:
        raise InputError(
            f"{source} selects probes for {len(sizes):,} signatures, and up to {max(sizes, default=0):,} for one. "
            f"It may hold 1 to {MAX_SIGNATURES} signatures, of at most {MAX_PROBES:,} probes each."
        )
    sites = np.unique(chosen["site"].to_numpy(np.int64 if table["site"].dtype.kind == "i" else str))
    row, column = pd.Index(sites).get_indexer(table["site"]), sizes.index.get_indexer(table["signature"])
    used = (row >= 0) & (column >= 0)
    effect, selected = np.zeros((len(sites), len(sizes)), np.float32), np.zeros((len(sites), len(sizes)), bool)
    effect[row[used], column[used]] = table["effect"].fillna(0)[used]
    selected[row[used], column[used]] = table["selected"][used]
    names = sizes.index.to_numpy(str)
    given = chosen.groupby("signature")["disorder"].first().dropna() if "disorder" in table else {}
    content = b"".join(each.tobytes() for each in (names, sites, effect, selected))
    return {
        "names": names,
        "disorders": np.array([given.get(name, DISORDERS.get(name, "")) for name in names], dtype=str),
        "model_labelled": np.array(any(name in DISORDERS and name not in given for name in names)),
        "sites": sites,
        "effect": effect,
        "selected": selected,
        "version": np.array(hashlib.sha256(content).hexdigest()[:12]),
    }
