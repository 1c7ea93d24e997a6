"""From the columns of a built-in format, each known by its role, to calls."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy import pandas as pd

from epiloom.data import Array
from epiloom.readers import contexts
from epiloom.readers.reader import Calls, Name

# How each kind of column names its rows' contexts.
CONTEXTS: dict[str, Callable[[list[str]], list[str]]] = {
    "context": lambda names: list(map(contexts.of_bases, names)),
    "motif": contexts.of_allc,
    "modification": contexts.of_modkit,
    "item": contexts.of_items,
}
ROLES: dict[str, type] = {
    **dict.fromkeys(["chrom", "strand", "base", "haplotype", *CONTEXTS], str),
    **dict.fromkeys(["pos", "start", "end", "methylated", "unmethylated", "other", "reads"], int),
    **dict.fromkeys(["fraction", "percent", "freq_c", "freq_t", "beta"], float),
    "probe": Name,
}


def to_calls(roles: Sequence[str], summed: bool, *columns: Any) -> Calls:
    given = dict(zip(roles, columns, strict=True))
    methylated, reads = (None, None) if "beta" in given else _counts(given)
    return Calls(
        chrom=given.get("chrom"),
        probe=given.get("probe"),
        beta=given.get("beta"),
        haplotype=given.get("haplotype"),
        pos=given["start"] + 1 if "start" in given else given.get("pos"),
        minus=False if summed else _minus(given),
        methylated=methylated,
        coverage=reads,
        context=_context(given),
    )


def _counts(given: dict[str, Any]) -> tuple[Array, Array]:
    if "reads" not in given:  # `other` reads have another modification
        return given["methylated"], given["methylated"] + given["unmethylated"] + given.get("other", 0)
    reads = given["reads"]
    if "methylated" in given:
        return given["methylated"], reads
    if "freq_c" in given:  # percentages, but fractions from early MethylDackel
        total = given["freq_c"] + given["freq_t"]
        share = given["freq_c"] / (100 if (total > 1.02).sum() >= (total > 0).sum() / 2 else 1)
    else:
        share = given["fraction"] if "fraction" in given else given["percent"] / 100
    return np.where(reads > 0, (reads * share).round(), 0), reads


def _minus(given: dict[str, Any]) -> Array | bool | None:
    """`base` is the forward strand's, so a G is the reverse strand's C."""
    # A dot or a star means that strands are unknown, but where rows name a modification, that they are summed.
    if "strand" in given and "modification" not in given and given["strand"].categories.isin([".", "*"]).all():
        return None
    for role, reverse in (("strand", ["-", "R"]), ("base", ["G"])):
        if role in given:
            return np.asarray(given[role].categories.isin(reverse))[given[role].codes]
    return False if "end" in given and (given["end"] - given["start"] == 2).all() else None


def _context(given: dict[str, Any]) -> Any:
    for role, name in CONTEXTS.items():
        if role in given:
            return pd.Categorical(name(given[role].categories.tolist()))[given[role].codes]
    if "end" in given and (chg := given["end"] - given["start"] == 3).any():
        return pd.Categorical(np.where(chg, "CHG", contexts.UNSTATED))
    return None
