"""A manifest's addresses, and where they lie in an IDAT file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.columns import positions, read_all, report_rows
from epiloom.readers.headers import fold
from epiloom.readers.idat.columns import address_columns
from epiloom.support.problems import Problems

# The probes of each array's whole manifest, over its revisions.
PROBES = {
    "HM27": range(27_500, 27_800),
    "MSA": range(281_000, 284_500),
    "MM285": range(286_000, 297_000),
    "HM450": range(485_000, 487_000),
    "EPIC": range(865_000, 868_000),
    "EPICv2": range(936_000, 938_000),
}


@dataclass(frozen=True, eq=False)
class Addresses:
    """Type II probes have one address, `a`. Type I probes have the unmethylated at `a` and the methylated at `b`."""

    name: str
    probes: pa.Array
    a: Array
    b: Array  # -1 for type II
    red: Array  # the colour that a type I probe was designed for
    controls: pd.DataFrame  # address, kind, name; the last two folded, and empty if the manifest does not say

    @property
    def array(self) -> str | None:
        return next((name for name, size in PROBES.items() if len(self.probes) in size), None)


@dataclass(frozen=True)
class Rows:
    """The rows of a file that hold the probes and controls, for those whose addresses it has."""

    probes: pd.Series  # type I first
    type1: Array  # two rows: the methylated and the unmethylated
    type2: Array
    red: Array
    controls: pd.DataFrame  # row, kind, name
    of_manifest: float  # the share of the manifest's probes that the file has
    of_file: float  # the share of the file's addresses that the manifest explains


def read_addresses(path: Path) -> Addresses:
    if not (found := address_columns(path)):
        raise InputError(
            f"{path.name} gives no addresses, which IDAT files need. Give a --manifest with the columns "
            "AddressA_ID, AddressB_ID and Color_Channel, as Illumina's has."
        )
    head, columns = found
    table = read_all(head.body, len(head.header), columns | {"address": 0, "kind": 1, "name": 3})
    end = pc.index(table["address"], "[Controls]").as_py()
    table, listed = (table, table[:0]) if end < 0 else (table[:end], table[end + 1 :])
    if len(pc.unique(table["probe"])) < len(table):  # some give a type I probe a row for each address
        table = table.take(np.flatnonzero(~table["probe"].to_pandas().duplicated()))
    table = table.filter(table["probe"].is_valid())

    problems, numbers = Problems(), {}
    for key in "ab":
        numbers[key], faulty = positions(table[key])
        report_rows(path, table, faulty, key, f"'{head.header[columns[key]]}'", "is not an address", problems)
    problems.stop()
    control = np.asarray(pc.starts_with(table["probe"], "ctl"))
    kinds = pc.replace_substring_regex(table["probe"].filter(control), r"^ctl_?\d*", "").to_pylist()
    controls = pd.DataFrame(
        {
            "address": np.append(positions(listed["address"])[0], numbers["a"][control]),
            "kind": pd.array([fold(kind or "") for kind in listed["kind"].to_pylist() + kinds], "str"),
            "name": pd.array([fold(name or "") for name in listed["name"].to_pylist()] + [""] * len(kinds), "str"),
        }
    )
    red = np.asarray(pc.starts_with(table["colour"], "r", ignore_case=True).fill_null(False))
    probes = table["probe"].filter(~control).combine_chunks()
    return Addresses(path.name, probes, numbers["a"][~control], numbers["b"][~control], red[~control], controls)


def find_rows(manifest: Addresses, addresses: Array) -> Rows:
    """By address and never by row, since files of one array differ in what they hold."""
    known = pa.array(addresses.astype(np.int64))

    def rows(wanted: Array) -> Array:
        return np.where(wanted > 0, pc.index_in(wanted, known).fill_null(-1).to_numpy(), -1).astype(np.intp)

    edges = np.cumsum([len(manifest.a)] * 2)
    a, b, control = np.split(rows(np.concatenate([manifest.a, manifest.b, manifest.controls["address"]])), edges)
    type1, type2 = np.flatnonzero((a >= 0) & (b >= 0)), np.flatnonzero((a >= 0) & (manifest.b <= 0))
    controls = manifest.controls.assign(row=control)[control >= 0].drop_duplicates("row")
    return Rows(
        probes=manifest.probes.take(np.append(type1, type2)).to_pandas(),
        type1=np.array([b[type1], a[type1]]),
        type2=a[type2],
        red=manifest.red[type1],
        controls=controls,
        of_manifest=(len(type1) + len(type2)) / max(len(a), 1),
        of_file=(2 * len(type1) + len(type2) + len(controls)) / len(addresses),
    )
