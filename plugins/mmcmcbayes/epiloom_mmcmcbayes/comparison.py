"""Two groups under a design: the adjusted effect, and the normal model's Bayes factor.

Covariates and related samples are reduced to the sizes of two independent groups that would hold the
same information. Without them, those are the groups' own sizes and the Bayes factor is exact.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, expit, logsumexp

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_mmcmcbayes.asgn import log_normal_constant, posterior_scale

SCAN_VARIANCE = 100.0
SHIFT_COST = math.log(2)


def basis(x: Array) -> Array:
    """Orthonormal columns that span those of x."""
    vectors, singular, _ = np.linalg.svd(x, full_matrices=False)
    return vectors[:, singular > 1e-8]


def residuals(y: Array, columns: Array) -> Array:
    """Rows of y, less their projection on orthonormal columns."""
    return y - (y @ columns) @ columns.T


@kernel
def _sums_by(y: Array, codes: Array, count: int) -> Array:
    sums = np.zeros((len(y), count))
    for row in range(len(y)):
        for column in range(len(codes)):
            sums[row, codes[column]] += y[row, column]
    return sums


@dataclass(frozen=True)
class Subjects:
    """Sums over each subject's samples, without a samples-by-subjects matrix."""

    codes: Array

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    def sums(self, y: Array) -> Array:
        sums = _sums_by(np.ascontiguousarray(np.atleast_2d(y)), self.codes, len(self.sizes))
        return sums.reshape(*y.shape[:-1], len(self.sizes))

    def means(self, y: Array) -> Array:
        return (self.sums(y) / self.sizes).take(self.codes, axis=-1)

    def whiten(self, y: Array) -> Array:
        """Make samples independent if half the variance lies between subjects. Only power rests on that half."""
        return y - (1 - 1 / np.sqrt(1 + self.sizes[self.codes])) * self.means(y)


class Comparison:
    """Everything about the test that depends on the design alone. Data come as rows, a column per sample."""

    def __init__(self, case: Array, nuisance: Array, subject: Array | None) -> None:
        self.case = case
        self.nuisance = basis(nuisance)
        x = np.column_stack([nuisance, case])
        self.full = basis(x)
        free = 1 - (self.full**2).sum(axis=1)  # the share of a sample's variance left in its residual
        self.group_df = np.array([free[~case].sum(), free[case].sum()])
        self.df = self.group_df.sum()
        self.estimable = self.full.shape[1] > self.nuisance.shape[1] and self.df > 0.5
        self.subjects = None if subject is None else Subjects(np.unique(subject, return_inverse=True)[1])
        if not self.estimable:
            return
        whitened = x if self.subjects is None else self.subjects.whiten(x.T).T
        contrast = residuals(whitened[:, -1], basis(whitened[:, :-1]))
        self.contrast = contrast / (contrast @ contrast)
        spread_df = self.group_df
        if self.subjects is not None:
            self._split_strata(self.subjects, whitened)
            # At worst a subject's samples are copies of each other.
            counts = self.subjects.sums(np.array([~case, case], dtype=float))
            independent = counts.sum(axis=1) ** 2 / (counts**2).sum(axis=1)
            spread_df = spread_df * (independent - 1) / np.maximum(counts.sum(axis=1) - 1, 1)
        spread_df = np.maximum(spread_df, 0.25)
        self.sizes = 1 + spread_df * min(1, self.df / spread_df.sum())

    def _split_strata(self, subjects: Subjects, x: Array) -> None:
        """Write the effect's variance as a sum of the mean squares between and within subjects.

        The sum is unbiased whatever the correlation within subjects (Henderson's method 3). Its degrees of
        freedom are Satterthwaite's at the least favourable correlation.
        """
        self.whitened = basis(x)
        self.within = basis(x - subjects.means(x.T).T)
        df_within = len(x) - len(subjects.sizes) - self.within.shape[1]
        df_between = len(x) - self.whitened.shape[1] - df_within
        weight = subjects.sizes / (1 + subjects.sizes)
        loadings = subjects.sums(self.whitened.T) / np.sqrt(1 + subjects.sizes)
        trace = weight.sum() - (loadings**2).sum()
        trace2 = (weight**2).sum() - 2 * (loadings**2 * weight).sum() + ((loadings @ loadings.T) ** 2).sum()
        total = self.contrast @ self.contrast
        shared = (subjects.sums(self.contrast) ** 2 / (1 + subjects.sizes)).sum()
        between = shared * df_between / trace if df_between else 0.0
        within = max(total - between, 0.0)
        if not df_within:
            between, within = between + within, 0.0
        # With no subjects to spare, an effect that rests on differences between them has no known variance.
        self.estimable = df_between > 0 or shared < 1e-9 * total
        if not self.estimable:
            return
        self.strata = np.sqrt([between / max(df_between, 1), within / max(df_within, 1)])
        extra = np.array([-1.0, 0.0, 20.0])  # subjects' variance over the samples', less the 1 that was assumed
        squares = df_between + extra * trace, df_between + 2 * extra * trace + extra**2 * trace2
        a, b = self.strata**2
        self.df = ((a * squares[0] + b * df_within) ** 2 / (a**2 * squares[1] + b**2 * df_within)).min()
        self.contrast = subjects.whiten(self.contrast)

    def parts(self, y: Array) -> Array:
        """Linear features whose sums of squares, between `edges`, are all that the normal model needs.

        They are the effect, each group's residuals, and, with subjects, the effect's standard error.
        """
        left = residuals(y, self.full)
        parts = [(y @ self.contrast)[:, None], left[:, ~self.case], left[:, self.case]]
        return np.hstack(parts if self.subjects is None else [*parts, self._noise(y)])

    @property
    def edges(self) -> Array:
        n = len(self.case)
        return np.cumsum([0, 1, n - self.case.sum(), self.case.sum(), 0 if self.subjects is None else n])

    def _noise(self, y: Array) -> Array:
        """Rows whose length is the effect's standard error."""
        if self.subjects is None:
            return residuals(y, self.full) * math.sqrt(self.contrast @ self.contrast / self.df)
        within = residuals(y - self.subjects.means(y), self.within)
        between = residuals(self.subjects.whiten(y), self.whitened) - within
        return self.strata[0] * between + self.strata[1] * within

    def effect(self, y: Array) -> tuple[Array, Array]:
        """Case minus baseline, and its standard error."""
        return y @ self.contrast, np.linalg.norm(self._noise(y), axis=1)

    def sd_ratio(self, y: Array) -> Array:
        """The cases' residual standard deviation over the baseline's; NaN where either is unknown or 0."""
        squares = residuals(y, self.full) ** 2 @ np.column_stack([~self.case, self.case])
        variances = np.where(squares > 1e-20, squares, np.nan) / self.group_df
        return np.sqrt(variances[:, 1] / variances[:, 0])

    def adjusted(self, y: Array) -> Array:
        """The values as they would be if all samples had the same covariates."""
        shift = np.outer(y @ self.contrast, self.case - self.case.mean())
        return residuals(y, self.full) + shift + y.mean(axis=1, keepdims=True)

    @cached_property
    def constants(self) -> tuple[float, ...]:
        """What `log_normal_factor` needs to know of the design."""
        n0, n1 = self.sizes
        weights = (self.sizes - 1) / np.maximum(self.group_df, 0.25)
        pooled = self.contrast @ self.contrast / self.df if self.subjects is None else 0.0
        offset = log_normal_constant(n0) + log_normal_constant(n1) - log_normal_constant(n0 + n1)
        offset += (1 + (n0 + n1) / 2) * math.log(posterior_scale(n0 + n1, 0.0, n0 + n1))
        return n0, n1, *weights, pooled, offset - log_null_mean(n0, n1, offset), float(self.df)

    def log_factor(self, y: Array, scan: bool = False) -> Array:
        """For each row, the normal model's log Bayes factor of separate against common distributions, or the scan's."""
        factor = log_scan_factor if scan else log_normal_factor
        squares = np.add.reduceat(np.pad(self.parts(y) ** 2, ((0, 0), (0, 1))), self.edges[:-1], axis=1)
        return np.array([factor(a, b, c, d, self.constants)[0] for a, b, c, d in squares])


@kernel
def log_normal_factor(
    effect: float, baseline: float, case: float, noise: float, constants: tuple[float, ...]
) -> tuple[float, float]:
    """The log Bayes factor and the squared t statistic, from the sums of squares of `Comparison.parts`."""
    n0, n1, weight0, weight1, pooled, offset, _ = constants
    t2 = effect / (noise + pooled * (baseline + case) + 1e-300)
    within = (n0 + n1 - 2) / (t2 + n0 + n1 - 2)
    share = (weight0 * baseline + 1e-300) / (weight0 * baseline + weight1 * case + 2e-300)
    return offset + _log_kernel(n0, n1, within, share), t2


@kernel
def log_shift_factor(t2: float, df: float, variance: float) -> float:
    """The log Bayes factor of a t statistic, if true effects have this variance in standard errors (Gönen 2005)."""
    return ((df + 1) * np.log((df + t2) / (df + t2 / (1 + variance))) - np.log1p(variance)) / 2


@kernel
def log_scan_factor(
    effect: float, baseline: float, case: float, noise: float, constants: tuple[float, ...]
) -> tuple[float, float]:
    """As `log_normal_factor`, or the factor for a shift alone where that is larger, as it is among few samples."""
    normal, t2 = log_normal_factor(effect, baseline, case, noise, constants)
    return max(normal, log_shift_factor(t2, constants[6], SCAN_VARIANCE) - SHIFT_COST), t2


@kernel
def _log_kernel(n0: float, n1: float, within: float, share: float) -> float:
    """For standardised values: `within` of their variance is within groups, and `share` of that in the first."""
    scale0 = posterior_scale(n0, (1 - within) * n1 / n0, (n0 + n1) * within * share)
    scale1 = posterior_scale(n1, (1 - within) * n0 / n1, (n0 + n1) * within * (1 - share))
    return -(1 + n0 / 2) * np.log(scale0) - (1 + n1 / 2) * np.log(scale1)


def log_null_mean(n0: float, n1: float, offset: float) -> float:
    """The log of the ratio's mean when the groups do not differ, which a Bayes factor must have at 0.

    Standardising uses the data twice and lifts that mean to about 3. Under the null, `within` and `share`
    are independent beta variables; the integral is taken over their logits.
    """
    logit = np.sinh(np.linspace(-5, 5, 401))

    def log_masses(a: float, b: float) -> Array:
        log_density = -a * np.logaddexp(0, -logit) - b * np.logaddexp(0, logit) - betaln(a, b)
        return log_density + np.log(np.gradient(logit))

    within, share = log_masses((n0 + n1 - 2) / 2, 0.5), log_masses((n0 - 1) / 2, (n1 - 1) / 2)
    kernels = _log_kernel.py_func(n0, n1, expit(logit)[:, None], expit(logit))  # type: ignore[attr-defined]
    return offset + logsumexp(kernels + within[:, None] + share)
