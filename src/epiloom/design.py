"""The sample sheet's columns as a checked design matrix."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any
from unicodedata import normalize

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
lazy from formulaic import model_matrix
lazy from pandas import Categorical, DataFrame

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.support.commas import Commas
from epiloom.support.limits import MAX_CELLS
from epiloom.support.problems import Problems, listed, quoted

Names = Annotated[list[str], Commas]


class Roles(BaseModel):
    """Which of the sheet's columns play which part."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    phenotype: str | None = Field(None, description="Sheet column to test: labels, or a number per sample")
    baseline: str | None = Field(None, description="The phenotype's control level; also marks a screen's controls")
    covariates: Names = Field([], description="Sheet columns to adjust for, comma-separated")
    batch: Names = Field(
        [],
        description="Columns such as plate or slide: labels to adjust for, also removed before finding regions",
    )
    categorical: Names = Field([], description="Other columns whose numbers are labels")
    subject: str | None = Field(
        None, description="Column that ties samples together: pairs, twins, visits. `none` if they are independent"
    )
    interaction: str | None = Field(
        None, description="Test whether the phenotype's effect depends on this column, in place of the effect itself"
    )

    @property
    def subject_column(self) -> str | None:
        """`--subject none` names no column. It is an answer to the question that repeats would raise."""
        return None if (self.subject or "").casefold() == "none" else self.subject

    @property
    def adjusted(self) -> list[str]:
        """The columns that the model holds beside the phenotype."""
        return list(dict.fromkeys(filter(None, [self.interaction, *self.covariates, *self.batch])))


class Sheet(BaseModel):
    """A normalised sample sheet: text cells, None where missing, `age` in years, `sex` as F or M."""

    columns: dict[str, list[str | None]]
    name: str = "the sheet"
    rows: dict[str, int] = Field({}, exclude=True)  # each sample's row in the file, for messages

    @property
    def samples(self) -> list[str]:
        return [str(name) for name in self.columns["sample"]]

    def where(self, sample: str, column: str) -> str:
        row = f"row {self.rows[sample]}, " if sample in self.rows else ""
        return f"{self.name}, {row}sample {quoted(sample)}, column {quoted(column)}"

    def keep(self, samples: Iterable[str]) -> Sheet:
        """These samples' rows, in the order given."""
        row = {name: i for i, name in enumerate(self.samples)}
        rows = [row[name] for name in samples]
        columns = {column: [cells[i] for i in rows] for column, cells in self.columns.items()}
        return self.model_copy(update={"columns": columns})


@dataclass(frozen=True)
class Design:
    """Who the samples are. Every array has a row per sample, in the order of a block's columns.

    With --interaction the contrasts are the products of the phenotype and that column, and both become covariates.
    """

    sheet: Sheet
    roles: Roles  # the columns named by --phenotype, --covariates, --batch and --subject
    levels: tuple[str, ...]  # of a categorical phenotype, the baseline first; otherwise empty
    contrasts: tuple[str, ...]  # "case vs control" for each further level, or a continuous phenotype's name
    x: Array  # the intercept, a column per contrast, then the covariates and batches
    terms: tuple[str, ...]  # the sheet column behind each column of x; "" for the intercept

    @property
    def samples(self) -> list[str]:
        return self.sheet.samples

    @property
    def phenotype(self) -> Array:
        """The contrasts' columns of x."""
        return self.x[:, 1 : 1 + len(self.contrasts)]

    @property
    def nuisance(self) -> Array:
        """x without the contrasts."""
        return np.delete(self.x, np.s_[1 : 1 + len(self.contrasts)], axis=1)

    @property
    def main(self) -> Array:
        """The phenotype's own columns of x, which are `phenotype` unless an interaction is tested."""
        return self.x[:, [term == self.roles.phenotype for term in self.terms]]

    @property
    def group(self) -> Array:
        """Each sample's index in `levels`."""
        return (self.main @ np.arange(1, len(self.levels))).astype(np.int64)

    def groups(self) -> dict[str, Array]:
        """The sets of samples that are compared, by name. A quantity is cut into halves."""
        own = self.parts(str(self.roles.phenotype), self.levels)
        if not (other := self.roles.interaction):
            return own
        theirs = self.parts(other, self.labels(other))
        return {f"{a}, {b}": first & second for b, second in theirs.items() for a, first in own.items()}

    def parts(self, column: str, labels: Sequence[str]) -> dict[str, Array]:
        """The samples with each of these labels or, if there are none, in each half of the column's numbers."""
        if labels:
            return {label: np.array(self.sheet.columns[column]) == label for label in labels}
        values = self.numbers(column)
        cut = min(np.median(values), np.unique(values)[-2:][0])
        return {f"{column} ≤ {cut:g}": values <= cut, f"{column} > {cut:g}": values > cut}

    def labels(self, column: str) -> list[str]:
        """A covariate's levels; none if it is a quantity."""
        return _labels(column, list(map(str, self.sheet.columns[column])), self.roles)

    @property
    def subject(self) -> Array | None:
        """Subjects numbered from 0, or None when no two samples share one."""
        if self.roles.subject is None:
            return None
        codes = self.codes(self.roles.subject)
        return codes if codes.max() + 1 < len(codes) else None

    def codes(self, column: str) -> Array:
        return np.unique(np.array(self.sheet.columns[column], dtype=str), return_inverse=True)[1]

    def numbers(self, column: str) -> Array:
        """A numeric column, NaN where missing."""
        return np.array([np.nan if cell is None else float(cell) for cell in self.sheet.columns[column]])


def as_number(cell: str) -> float | None:
    """The finite number that this is, if it is one."""
    try:
        number = float(cell)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in cell else None


def build_design(sheet: Sheet, roles: Roles) -> Design:
    """Code the columns: numbers as they are (covariates standardised), labels against their first level."""
    roles = roles.model_copy(update={"subject": roles.subject_column})
    cells, levels = check_columns(sheet, roles)
    # The formula has names of our own, since a sheet's are text that must never be run as code.
    columns: dict[str, Any] = {}
    terms = {"1": ""}
    contrasts: list[str] = []

    def add(term: str, name: str, values: Array | None = None, labels: Sequence[str] = ()) -> None:
        if len(cells[name]) * len(labels) > MAX_CELLS:
            raise InputError(f"Column '{name}' has {len(labels):,} labels, such as {listed(labels[:3])}: too many.")
        columns[term], terms[term] = Categorical(cells[name], labels) if labels else values, name

    if phenotype := roles.phenotype:
        contrasts = [f"{level} vs {levels[0]}" for level in levels[1:]] if levels else [phenotype]
        add("phenotype", phenotype, None if levels else np.array(cells[phenotype], dtype=float), levels)
    for i, name in enumerate(roles.adjusted):
        labels = _labels(name, cells[name], roles)
        centred = np.zeros(1) if labels else (numbers := np.array(cells[name], dtype=float)) - numbers.mean()
        if phenotype and name == roles.interaction:  # not scaled, so that the effect is per unit
            add("other", name, centred, labels)
            terms = {"1": "", "phenotype:other": f"{phenotype} x {name}"} | terms
            versus = [f" ({label} vs {labels[0]})" for label in labels[1:]] if labels else [""]
            contrasts = [f"{contrast} x {name}{each}" for each in versus for contrast in contrasts]
        else:
            add(f"covariate{i}", name, centred / (centred.std() or 1), labels)

    if not columns:  # as for one patient, whose run would spend a tenth of its time importing formulaic
        return Design(sheet, roles, (), (), np.ones((len(sheet.samples), 1)), ("",))
    table = DataFrame(columns, index=range(len(sheet.samples)))
    x = model_matrix(" + ".join(terms), table, context={}, output="numpy", na_action="raise")
    found = {str(term): indices for term, indices in x.model_spec.term_indices.items()}
    order = [index for term in terms for index in found[term]]
    names = tuple(name for term, name in terms.items() for _ in found[term])
    return Design(sheet, roles, tuple(levels), tuple(contrasts), np.asarray(x, float).take(order, axis=1), names)


def check_columns(sheet: Sheet, roles: Roles) -> tuple[dict[str, list[str]], list[str]]:
    """The cells of the design's columns, and the phenotype's levels. This much needs no numerical library."""
    problems = Problems()
    cells = _checked_columns(sheet, roles, problems)
    levels: list[str] = []
    if roles.phenotype in cells:
        with problems.gathered():
            levels = _phenotype_levels(cells[roles.phenotype], roles)
    problems.stop()
    return cells, levels


def check_design(design: Design) -> None:
    """Refuse a design that no region test could fit, naming the columns."""
    roles = design.roles
    if not roles.phenotype:
        raise InputError("Region tests need --phenotype: the sheet's column to test.")
    problems = [
        f"Column '{name}' has the same value in every sample, so it cannot be fitted."
        for name in dict.fromkeys([roles.phenotype, *roles.adjusted])
        if len({cell if (number := as_number(cell or "")) is None else number for cell in design.sheet.columns[name]})
        == 1
    ]
    if roles.phenotype in [*roles.adjusted, roles.subject]:
        problems.append(f"Column '{roles.phenotype}' is the phenotype, so it cannot have another part in the design.")
    else:
        problems += _small_groups(design)
    if not problems:
        check_room(design)
    if problems := problems or _confounded(design):
        raise InputError(*problems)


def check_room(design: Design, more: Mapping[str, int] = {}) -> None:
    """Refuse more coefficients than the samples allow. `more` counts the columns that are still to be estimated."""
    counts = Counter(design.terms[1:]) + Counter(more)
    if len(design.x) < counts.total() + 3:
        each = ", ".join(f"{count} for '{term}'" for term, count in counts.items())
        raise InputError(
            f"{len(design.x)} samples are too few for the {counts.total() + 1} coefficients of this design "
            f"(an intercept, {each}): add samples, or drop a covariate or a batch."
        )


def with_covariates(design: Design, estimated: Mapping[str, Any]) -> Design:
    """With each covariate engine's table of columns, named ENGINE.COLUMN. One that does not vary adjusts nothing."""
    added: dict[str, list[str | None]] = {
        f"{engine}.{name}": [f"{value:.8g}" for value in column]
        for engine, table in estimated.items()
        for name, column in table.items()
        if column.nunique() > 1
    }
    if not added:
        return design
    sheet = design.sheet.model_copy(update={"columns": design.sheet.columns | added})
    return build_design(sheet, design.roles.model_copy(update={"covariates": [*design.roles.covariates, *added]}))


def _small_groups(design: Design) -> list[str]:
    subject, unit = design.subject, "sample(s)" if design.subject is None else f"subject(s) in '{design.roles.subject}'"
    units = np.arange(len(design.x)) if subject is None else subject
    if not design.levels:
        return [] if subject is None or subject.max() >= 2 else [f"There are fewer than 3 {unit} to compare."]
    columns, groups = f"'{design.roles.phenotype}'", design.parts(str(design.roles.phenotype), design.levels)
    if (other := design.roles.interaction) and design.labels(other):
        columns, groups = f"{columns} and '{other}'", design.groups()
    counts = {level: len(set(units[members])) for level, members in groups.items()}
    return [
        f"Level {quoted(level)} of {columns} has {count} {unit}; a region test needs at least 2."
        for level, count in counts.items()
        if count < 2
    ][:20]


def _confounded(design: Design) -> list[str]:
    x = design.x / np.linalg.norm(design.x, axis=0)
    # From the cross-products, since a thousand slides of 10,000 samples would take seconds to decompose.
    squares, vectors = np.linalg.eigh(x.T @ x)
    involved = np.abs(vectors[:, squares < 1e-13 * squares[-1]]).max(axis=1, initial=0) > 1e-4
    names = dict.fromkeys(f"'{term}'" for term, bad in zip(design.terms, involved, strict=True) if bad and term)
    if len(names) == 1:
        return [f"Column {next(iter(names))} hardly varies, so it cannot be fitted."]
    return [f"Columns {' and '.join(names)} are confounded: one follows from the rest. Leave one out."] if names else []


def _checked_columns(sheet: Sheet, roles: Roles, problems: Problems) -> dict[str, list[str]]:
    """The cells of the columns that the design uses."""
    cells = {}
    used = dict.fromkeys(filter(None, [roles.phenotype, *roles.adjusted, roles.subject_column]))
    for name in dict.fromkeys([*used, *roles.categorical]):
        if name not in sheet.columns:
            near = get_close_matches(name, sheet.columns, n=1)
            hint = f"Did you mean '{near[0]}'?" if near else f"Its columns: {listed(list(sheet.columns), 30)}."
            problems.append(f"{sheet.name} has no column '{name}'. {hint}")
        elif name in used:
            given = dict(zip(sheet.samples, sheet.columns[name], strict=True))
            absent = [sample for sample, cell in given.items() if cell is None]
            problems.add_some(sheet.name, (f"{sheet.where(each, name)} has no value." for each in absent), len(absent))
            cells[name] = [cell for cell in given.values() if cell is not None]
            faults = _faults(cells[name], _declared_labels(name, roles) or name == roles.subject)
            faulty = [(sample, cell) for sample, cell in given.items() if cell in faults]
            messages = (f"{sheet.where(sample, name)}: {quoted(cell or '')} {faults[cell]}." for sample, cell in faulty)
            problems.add_some(sheet.name, messages, len(faulty))
    return cells


def _faults(values: list[str], labels: bool) -> dict[str | None, str]:
    """Cells that would silently change the model: a slip that turns numbers into labels, or that splits a level."""
    counts = Counter(values)
    # A spreadsheet shows a slide's 12 digits as 2.00607E+11, and saves them so.
    rounded = [cell for cell in counts if re.fullmatch(r"\d[.,]\d{1,5}E\+(09|1\d)", cell)]
    if labels and rounded:
        return dict.fromkeys(rounded, "was rounded by a spreadsheet. Format the column as text and enter it again")
    number_like = [cell for cell in counts if re.fullmatch(r"[-+<>~]?\s*\d[\d.,' ]*(e[-+]?\d+)?\s*%?", cell)]
    if not labels and len(number_like) > max(2, len(counts) / 2):
        fault = "is not a plain number, unlike most of the column. Correct it, or name the column in --categorical"
        return {cell: fault for cell in counts if as_number(cell) is None}
    plain = {cell: " ".join(normalize("NFKC", cell).casefold().rstrip(".,;").split()) for cell in counts}
    usual = {plain[cell]: cell for cell, _ in reversed(counts.most_common())}
    return {
        cell: f"differs from {quoted(other)} only in how it is typed. Use one spelling"
        for cell in counts
        if (other := usual[plain[cell]]) != cell and len(cell) > 2  # genotypes AA, Aa and aa are distinct
    }


def _phenotype_levels(values: list[str], roles: Roles) -> list[str]:
    levels = sorted(set(values))
    if roles.baseline is None:
        if levels == ["0", "1"] or len(levels) == 1:
            return levels
        if _numeric(values) and roles.phenotype not in roles.categorical:
            return []
        raise InputError(f"Give --baseline: the control level of '{roles.phenotype}' ({listed(levels)}).")
    if roles.baseline not in levels:
        raise InputError(f"--baseline '{roles.baseline}' is not a level of '{roles.phenotype}' ({listed(levels)}).")
    return [roles.baseline, *(level for level in levels if level != roles.baseline)]


def _declared_labels(name: str, roles: Roles) -> bool:
    return name in roles.batch or name in roles.categorical


def _labels(name: str, values: Sequence[str], roles: Roles) -> list[str]:
    """A column's levels, the first of which the others are set against; none if it is a quantity."""
    return sorted(set(values)) if _declared_labels(name, roles) or not _numeric(values) else []


def _numeric(values: Sequence[str]) -> bool:
    return all(as_number(cell) is not None for cell in set(values))
