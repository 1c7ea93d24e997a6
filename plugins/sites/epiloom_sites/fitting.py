"""Least squares for millions of rows on one design, each row with its own missing values or weights.

Arrays are rows by samples. What all rows share has a single row and is broadcast, so one piece of code serves complete
rows, rows with gaps, and weighted rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.sparse import csr_array

from epiloom import Array, Arrays, Design
from epiloom.stats.leverage import cap_exposure

CHUNK = 2**17  # numbers worked on at a time: few enough for the processor's cache, enough to outweigh Python's share
TINY = 1e-9
# What `Model.fit` returns, each rows by contrasts and NaN where the contrast cannot be estimated.
FIELDS = (
    "effect",
    "unit_se",  # the standard error if the residual variance were 1
    "variance",  # of the residuals, pooled
    "df",
    "ratio",  # the variance among the samples that carry the contrast, over the pooled one
    "ratio_noise",  # what estimating that ratio adds to 1 / df; NaN where one sample carries the contrast
    "weighted_ratio",  # the same ratio, counting what the weights add to the imbalance
    "skew",  # of the effect, if a value of weight 1 has a skewness of 1; 0 without weights
)


class Sums:
    """Sums over sets of samples: those with the same code, or all of them."""

    def __init__(self, codes: Array | None = None) -> None:
        self.codes = codes
        self.members = None if codes is None else csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))

    def __call__(self, values: Array) -> Array:
        return values.sum(axis=1, keepdims=True) if self.members is None else (self.members @ values.T).T

    def each(self, sums: Array) -> Array:
        """Each sample's set's sum."""
        return sums if self.codes is None else sums[:, self.codes]


@dataclass(frozen=True)
class Basis:
    """Orthonormal columns that span the design, in the space where each value is multiplied by its weight's root."""

    strata: Sums  # sets of samples with an intercept of their own
    level: Array  # the intercepts' columns, side by side in one row since they do not overlap
    shared: Array  # columns by samples, the same for all rows
    own: tuple[Array, ...] = ()  # further columns, each rows by samples
    estimators: tuple[Array, ...] = ()  # for each contrast, each sample's part in its estimate

    def residual(self, values: Array) -> Array:
        shared = self.shared
        if len(self.level) == 1 and self.strata.codes is None:  # one product is much faster than several passes
            shared = np.vstack([self.level, shared])
        else:
            values = values - self.level * self.strata.each(self.strata(self.level * values))
        if len(shared):
            fitted = values @ shared.T @ shared
            values = np.subtract(values, fitted, out=fitted)
        for column in self.own:
            values -= column * _dot(column, values)
        return values

    def extended(self, column: Array, tested: bool = False) -> Basis:
        """With one more column: a step of Gram and Schmidt's that keeps the estimators up to date."""
        rest = self.residual(column)
        size, length = _dot(rest, rest), _dot(column, column)
        new = size > TINY * length
        inverse = np.where(new, 1 / size, 0)
        estimators = []
        for each in self.estimators:
            overlap = _dot(each, column)
            lost = ~new & (overlap**2 > TINY * _dot(each, each) * length)
            estimators.append(each - rest * np.where(lost, np.nan, overlap * inverse))
        if tested:
            estimators.append(rest * np.where(new, inverse, np.nan))
        return replace(self, own=(*self.own, rest * np.sqrt(inverse)), estimators=tuple(estimators))


@dataclass(frozen=True)
class Carriers:
    """How the independent units, samples or subjects, carry one contrast."""

    direction: Array | None  # with subjects, the combination of each one's samples that the estimate uses
    share: Array  # of the estimate's variance
    free: Array  # the part of each unit that the fit leaves to the residuals

    @property
    def tilt(self) -> Array:
        """The weight of each squared residual in a variance that allows the units to differ (HC2)."""
        return np.where(self.free > TINY, self.share / self.free, 0)


class Model:
    """A design, ready to fit."""

    def __init__(self, design: Design, paired: bool | None = None, capped: bool = True) -> None:
        design = cap_exposure(design) if capped else design
        subject = design.subject
        self.paired = within_subjects(design) if paired is None else paired
        self.contrasts = len(design.contrasts)
        x = np.column_stack([design.nuisance[:, 1:], design.phenotype]).T
        self.x = x - x.mean(axis=1, keepdims=True)
        self.strata = Sums(subject if self.paired else None)
        # A pair's own intercept leaves one independent difference. Anything else needs the subject as the unit.
        related = subject is not None and not (self.paired and np.bincount(subject).max() == 2)
        self.subjects = Sums(subject) if related else None
        with np.errstate(divide="ignore", invalid="ignore"):
            whole = self._decompose(np.ones((1, x.shape[1])))
            self.whole = replace(whole, shared=np.concatenate(whole.own), own=())
            self.carriers = self._carriers(self.whole)

    def fit(self, values: Array, weights: Array | None = None) -> Arrays:
        """The `FIELDS` of each row. A missing value is NaN, or where there are weights any number of weight 0."""
        fields = np.empty((len(FIELDS), len(values), self.contrasts))
        with np.errstate(divide="ignore", invalid="ignore"):
            for rows, y, basis, root in self._batches(values, weights):
                residual = basis.residual(y)
                carriers = self.carriers if basis is self.whole else self._carriers(basis)
                for i, (estimator, units) in enumerate(zip(basis.estimators, carriers, strict=True)):
                    total = _dot(estimator, estimator)
                    # Weights already say how much a sample varies, so only the design's own imbalance is a risk.
                    spread = self._spread(residual, units, units if root is None else self.carriers[i])
                    skew = 0 if root is None else _dot(estimator**2, estimator / (root + TINY)) / total**1.5
                    usable = np.where((total > 0) & (spread[1] > 1e-3), 1, np.nan)
                    for field, found in zip(fields, (_dot(estimator, y), np.sqrt(total), *spread, skew), strict=True):
                        field[rows, i] = (found * usable)[:, 0]
        return dict(zip(FIELDS, fields, strict=True))

    def effects(self, values: Array, weights: Array | None = None) -> Array:
        """The effects alone, rows by contrasts."""
        effects = np.empty((len(values), self.contrasts))
        with np.errstate(divide="ignore", invalid="ignore"):
            for rows, y, basis, _ in self._batches(values, weights):
                effects[rows] = np.hstack([_dot(estimator, y) for estimator in basis.estimators])
        return effects

    def _batches(
        self, values: Array, weights: Array | None
    ) -> Iterator[tuple[Array | slice, Array, Basis, Array | None]]:
        """Rows, their values, their basis, and the roots of their weights."""
        samples = values.shape[1]
        step = max(CHUNK // samples, 32)
        if weights is not None:
            for first in range(0, len(values), step):
                rows = slice(first, first + step)
                root = np.sqrt(weights[rows], order="F")  # numpy sums short rows faster this way round
                yield rows, np.multiply(values[rows], root, order="F"), self._decompose(root), root
            return
        absent = np.isnan(values)
        gaps = np.minimum(np.bincount(np.flatnonzero(absent) // samples, minlength=len(values)), len(self.x) + 1)
        for count in np.flatnonzero(np.bincount(gaps)):
            alike = np.flatnonzero(gaps == count)
            for some in np.split(alike, range(step, len(alike), step)):
                y, basis = values[some], self.whole
                if count:
                    y[absent[some]] = 0
                if count > len(self.x):
                    basis = self._decompose(1.0 - absent[some])
                elif count:  # a column for each missing sample removes it, and is cheaper than starting again
                    for sample in np.nonzero(absent[some])[1].reshape(-1, count).T:
                        basis = basis.extended((sample[:, None] == np.arange(samples)).astype(float))
                yield some, y, basis, None

    def _decompose(self, root: Array) -> Basis:
        totals = np.maximum(self.strata(root**2), TINY**2)
        basis = Basis(self.strata, root * self.strata.each(1 / np.sqrt(totals)), self.x[:0])
        for i, column in enumerate(self.x):
            basis = basis.extended(root * column, tested=i >= len(self.x) - self.contrasts)
        return basis

    def _carriers(self, basis: Basis) -> list[Carriers]:
        if self.subjects is None:
            free = (basis.level > 0) - basis.level**2 - (basis.shared**2).sum(axis=0)
            for column in basis.own:
                free = free - column**2
            return [Carriers(None, each**2, free) for each in basis.estimators]
        found = []
        for each in basis.estimators:
            share = self.subjects(each**2)
            counted = share > TINY * share.sum(axis=1, keepdims=True)
            direction = each * self.subjects.each(np.where(counted, 1 / np.sqrt(share), 0))
            absorbed = sum(self.subjects(direction * q) ** 2 for q in (basis.level, *basis.shared, *basis.own))
            found.append(Carriers(direction, share, counted - absorbed))
        return found

    def _spread(self, residual: Array, units: Carriers, weighing: Carriers) -> tuple[Array, ...]:
        """The fields from `variance` to `weighted_ratio`."""
        squares = (residual if self.subjects is None else self.subjects(units.direction * residual)) ** 2
        df = units.free.sum(axis=1, keepdims=True)
        variance = _dot(np.ones((1, squares.shape[1])), squares) / df

        def ratio(tilt: Array) -> Array:
            return np.where(variance > TINY**2, _dot(tilt, squares) / _dot(tilt, units.free) / variance, 1)

        tilt = weighing.tilt
        noise = np.maximum(_dot(tilt**2, units.free) / _dot(tilt, units.free) ** 2 - 1 / df, 0)
        # A unit that is fitted exactly says nothing about its own variance.
        blind = _dot(units.share, units.free <= 1e-6) > units.share.sum(axis=1, keepdims=True) / 2
        plain = ratio(tilt)
        return variance, df, plain, np.where(blind, np.nan, noise), plain if units is weighing else ratio(units.tilt)


def within_subjects(design: Design) -> bool:
    """Whether an intercept for each subject gives the better estimate, if subjects explain half of the variance."""
    if design.subject is None:
        return False
    sums = Sums(design.subject)
    across, within = (Model(design, paired).whole.estimators for paired in (False, True))
    return all(
        (b**2).sum() <= (a**2).sum() + (sums(a) ** 2).sum() + TINY * (a**2).sum()
        for a, b in zip(across, within, strict=True)
    )


def _dot(a: Array, b: Array) -> Array:
    """Of each row of `a` with its row of `b`, as a column."""
    return b @ a.T if len(a) == 1 else np.einsum("...i,...i->...", a, b)[..., None]
