"""What screens share: who the controls are, how a sample meets a reference, and whether the two are of one kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy from pandas import DataFrame

from epiloom.chromosomes import canonical
from epiloom.contract import Run
from epiloom.data import Array, Arrays, Model
from epiloom.design import Design
from epiloom.errors import InputError
lazy from epiloom.intervals import chromosome_rows

# A key is a chromosome's number above 32 bits of position. Stored references hold keys, so these never change.
X, Y = 1000, 1001
ELSEWHERE = 1002  # chrM and scaffolds, which are never scored
DECLARED = ("tissue", "preprocessing")  # each is a screen's option, or a column of the sheet


def chromosome_number(name: str) -> int:
    bare = canonical(name).removeprefix("chr")
    return int(bare) if bare.isdecimal() and int(bare) < X else {"X": X, "Y": Y}.get(bare, ELSEWHERE)


def site_keys(sites: DataFrame) -> Array:
    """Sorted integers, so that a sample meets a reference by position, whatever else its batch holds."""
    keys = np.full(len(sites), ELSEWHERE << 32, dtype=np.int64)
    for name, rows in chromosome_rows(sites).items() if len(sites) else []:
        if (number := chromosome_number(name)) != ELSEWHERE:
            keys[rows] = sites["pos"].to_numpy()[rows].astype(np.int64) + (number << 32)
    return keys


def chromosomes(keys: Array) -> Array:
    numbers, index = np.unique(keys >> 32, return_inverse=True)
    return np.array([f"chr{ {X: 'X', Y: 'Y'}.get(number, number) }" for number in numbers], dtype=str)[index]


def positions(keys: Array) -> Array:
    return keys & 0xFFFFFFFF


def rows_at(wanted: Array, keys: Array) -> Array:
    """The row of each wanted key among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[rows] == wanted, rows, -1)


def values_at(values: Array, rows: Array) -> Array:
    """These rows of `rows_at` in double precision, with NaN for the absent ones."""
    taken = np.full((len(rows), *values.shape[1:]), np.nan)
    taken[rows >= 0] = values[rows[rows >= 0]]
    return taken


def thinned(keys: Array, share: float | Array) -> Array:
    """Marks about this share of the keys, by their position alone and with no kernel to compile."""
    return (positions(keys) * (5**0.5 - 1) / 2) % 1 < share


def is_control(design: Design) -> Array:
    marked = bool(design.levels) and design.roles.baseline is not None
    return design.group == 0 if marked else np.zeros(len(design.x), dtype=bool)


def check_controls(design: Design, engine: str, least: int) -> None:
    """Refuse to build a reference from too few."""
    if not (found := int(is_control(design).sum())):
        raise InputError(f"{engine} needs controls (--phenotype and --baseline) or a stored --{engine}.reference.")
    if found < least:
        raise InputError(f"A reference for {engine} needs at least {least} controls, and the sheet gives {found}.")


def cells(design: Design, *names: str | None) -> list[str | None]:
    """The first of these columns that the sheet has, whatever its capitals and punctuation; all None without one."""
    columns = design.sheet.columns
    for name in filter(None, names):
        found = [each for each in columns if _letters(each) == _letters(name)]
        if any(columns[each] != columns[found[0]] for each in found):
            raise InputError(f"{design.sheet.name} has both '{found[0]}' and '{found[-1]}' as columns. Keep one.")
        if found:
            return columns[found[0]]
    return [None] * len(design.samples)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def declared(design: Design, options: Any, what: str) -> str | None:
    """The one tissue or preprocessing that the option and the sheet's column declare, in lower case."""
    column = cells(design, what, f"{what} type")
    option = getattr(options, what)
    words = sorted({" ".join(cell.lower().split()) for cell in [option, *column] if cell})
    if len(words) > 1:
        raise InputError(f"The samples differ in {what} ({', '.join(words)}). A reference serves one: run them apart.")
    if words and not option and None in column:
        raise InputError(f"Sample '{design.samples[column.index(None)]}' has no value in column '{what}'.")
    return words[0] if words else None


def provenance(design: Design, options: Any, run: Run) -> dict[str, Any]:
    """What a reference records of its samples."""
    genome = run.genome.lower()
    return {
        "genome": {"grch37": "hg19", "grch38": "hg38"}.get(genome, genome),
        "array": "sequencing" if run.counts else run.array,
        **{what: declared(design, options, what) for what in DECLARED},
    }


def mismatches(stored: Mapping[str, Any], here: Mapping[str, Any], engine: str) -> list[str]:
    """Why samples of the provenance `here` cannot be scored against a reference of the provenance `stored`."""
    problems = [
        f"The reference was built for {what} '{stored[what]}', but these samples are '{here[what]}'."
        for what in ("genome", "array", *DECLARED)
        if stored[what] and here[what] and stored[what] != here[what]
    ]
    if [stored["array"], here["array"]] in (["sequencing", None], [None, "sequencing"]):
        problems.append("Sequenced samples and arrays cannot be scored against each other's references.")
    return problems + [
        f"The reference was built for {what} '{stored[what]}'. Declare these samples' {what} with --{engine}.{what} "
        f"or a '{what}' column."
        for what in DECLARED
        if stored[what] and not here[what]
    ]


def check_reference(model: Model, newest: int, here: Mapping[str, Any], engine: str) -> None:
    """Refuse a stored reference of a later format than `newest`, or for other samples than those `here`."""
    if model.version > newest:
        raise InputError(f"The reference has format {model.version}, from a newer Epiloom. Upgrade to open it.")
    if problems := mismatches(model.meta, here, engine):
        raise InputError(*problems)


def usable_controls(names: Array, reasons: Array, engine: str, least: int) -> Array:
    """The positions of the controls whose reason to stay out is empty."""
    if len(kept := np.flatnonzero(reasons == "")) < least:
        raise InputError(
            f"A reference for {engine} needs at least {least} usable controls, and {len(kept)} are left.",
            *left_out_controls({"controls": names, "reasons": reasons}),
        )
    return kept


def left_out_controls(private: Arrays) -> list[str]:
    """A sentence for each of `controls` that has one of `reasons`. A stored reference has neither."""
    pairs = zip(private.get("controls", ()), private.get("reasons", ()), strict=True)
    return [f"Control '{name}' is not in the reference: {reason}." for name, reason in pairs if reason]


def by_result(samples: DataFrame) -> tuple[DataFrame, str]:
    """The samples with findings first, and a sentence that counts each result."""
    order = ["abnormal", "positive", "inconclusive", "no-call", "normal", "negative"]
    ranked = samples.sort_values("result", key=lambda results: results.map(order.index), kind="stable")
    counts = ", ".join(f"{count:,} {result}" for result, count in ranked["result"].value_counts(sort=False).items())
    return ranked, f"Of {len(samples):,} sample{'s' * (len(samples) != 1)}: {counts}."
