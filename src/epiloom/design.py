"""The sample sheet's columns as a checked design matrix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.settings import Roles


class Sheet(BaseModel):
    """A normalised sample sheet: text cells, None where missing, `age` in years, `sex` as F or M."""

    columns: dict[str, list[str | None]]
    name: str = "the sheet"

    @property
    def samples(self) -> list[str]:
        return [str(name) for name in self.columns["sample"]]

    def keep(self, samples: Iterable[str]) -> "Sheet":
        """These samples' rows, in the order given."""
        row = {name: i for i, name in enumerate(self.samples)}
        rows = [row[name] for name in samples]
        columns = {column: [cells[i] for i in rows] for column, cells in self.columns.items()}
        return self.model_copy(update={"columns": columns})


@dataclass(frozen=True)
class Design:
    """Who the samples are. Every array has a row per sample, in the order of a block's columns."""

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
        """x without the phenotype."""
        return np.delete(self.x, np.s_[1 : 1 + len(self.contrasts)], axis=1)

    @property
    def group(self) -> Array:
        """Each sample's index in `levels`."""
        return (self.phenotype @ np.arange(1, len(self.levels))).astype(np.int64)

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


def build_design(sheet: Sheet, roles: Roles) -> Design:
    """Code the columns: numbers as they are (covariates standardised), labels against their first level."""
    cells = _complete_columns(sheet, roles)
    columns = [np.ones(len(sheet.samples))]
    terms = [""]
    levels: list[str] = []
    contrasts: list[str] = []
    if roles.phenotype:
        values = cells[roles.phenotype]
        levels = _phenotype_levels(values, roles)
        contrasts = [f"{level} vs {levels[0]}" for level in levels[1:]] if levels else [roles.phenotype]
        columns += _indicators(values, levels) if levels else [np.array(values, dtype=float)]
        terms += [roles.phenotype] * len(contrasts)
    for name in dict.fromkeys([*roles.covariates, *roles.batch]):
        values = cells[name]
        if name in roles.batch or name in roles.categorical or not _numeric(values):
            coded = _indicators(values, sorted(set(values)))
        else:
            numbers = np.array(values, dtype=float)
            coded = [(numbers - numbers.mean()) / (numbers.std() or 1)]
        columns += coded
        terms += [name] * len(coded)
    return Design(sheet, roles, tuple(levels), tuple(contrasts), np.column_stack(columns), tuple(terms))


def check_design(design: Design) -> None:
    """Refuse a design that no region test could fit, naming the columns."""
    roles, x = design.roles, design.x
    if not roles.phenotype:
        raise InputError("Region tests need --phenotype: the sheet's column to test.")
    problems = [
        f"Column '{name}' has the same value in every sample, so it cannot be fitted."
        for name in dict.fromkeys([roles.phenotype, *roles.covariates, *roles.batch])
        if len(set(design.sheet.columns[name])) == 1
    ]
    problems += [
        f"Level '{level}' of '{roles.phenotype}' has {count} sample(s); a region test needs at least 2."
        for level, count in zip(design.levels, np.bincount(design.group) if design.levels else [], strict=False)
        if count < 2
    ]
    if not problems and len(x) < x.shape[1] + 2:
        problems.append(
            f"{len(x)} samples are too few for the {x.shape[1]} coefficients of this design: "
            "drop a covariate or a batch."
        )
    if problems := problems or _confounded(design):
        raise InputError(*problems)


def _confounded(design: Design) -> list[str]:
    x = design.x / np.linalg.norm(design.x, axis=0)
    _, singular, vectors = np.linalg.svd(x, full_matrices=False)
    involved = np.abs(vectors[singular < 1e-9]).max(axis=0, initial=0) > 1e-6
    names = dict.fromkeys(f"'{term}'" for term, bad in zip(design.terms, involved, strict=True) if bad and term)
    if not names:
        return []
    return [f"Columns {' and '.join(names)} are confounded: one determines the other. Leave one out."]


def _complete_columns(sheet: Sheet, roles: Roles) -> dict[str, list[str]]:
    problems = []
    cells = {}
    for name in dict.fromkeys([roles.phenotype, *roles.covariates, *roles.batch, roles.subject]):
        if name is None:
            continue
        if name not in sheet.columns:
            problems.append(f"{sheet.name} has no column '{name}'. Its columns: {', '.join(sheet.columns)}.")
            continue
        cells[name] = [cell for cell in sheet.columns[name] if cell is not None]
        problems += [
            f"{sheet.name}: sample '{sample}' has no value in column '{name}'."
            for sample, cell in zip(sheet.samples, sheet.columns[name], strict=True)
            if cell is None
        ]
    if problems:
        raise InputError(*problems)
    return cells


def _phenotype_levels(values: list[str], roles: Roles) -> list[str]:
    levels = sorted(set(values))
    if roles.baseline is None:
        if levels == ["0", "1"] or len(levels) == 1:
            return levels
        if _numeric(values) and roles.phenotype not in roles.categorical:
            return []
        raise InputError(f"Give --baseline: the control level of '{roles.phenotype}' ({', '.join(levels)}).")
    if roles.baseline not in levels:
        raise InputError(f"--baseline '{roles.baseline}' is not a level of '{roles.phenotype}' ({', '.join(levels)}).")
    return [roles.baseline, *(level for level in levels if level != roles.baseline)]


def _indicators(values: Sequence[str], levels: Sequence[str]) -> list[Array]:
    return [(np.array(values) == level).astype(float) for level in levels[1:]]


def _numeric(values: Sequence[str]) -> bool:
    try:
        return bool(np.isfinite(np.array(values, dtype=float)).all())
    except ValueError:
        return False
