"""Many regressions on one design, with errors that allow for unequal variances and for shared subjects."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from epiloom.data import Array

CHUNK = 2**18  # numbers in a batch: small enough to stay in the processor's cache
SHARED = 8  # rows that must have the same design for it to get a batch of its own
TINY = 1e-9


@dataclass(frozen=True)
class Regression:
    """Each array is rows by tested columns, and NaN where the column cannot be estimated."""

    effect: Array
    variance: Array  # of the residuals
    df: Array  # of the residuals
    unit_se: Array  # the standard error if every sample had a variance of 1
    robust_se: Array  # whatever their variances, and whatever the correlation within a subject
    robust_df: Array
    skew: Array  # of the estimate: skewed values carry over to it unless the design is symmetric

    @property
    def se(self) -> Array:
        """The ordinary standard error, which pools the samples' variances."""
        return self.unit_se * np.sqrt(self.variance)


def regress(
    y: Array, x: Array, tested: Array, subject: Array | None = None, weights: Array | None = None
) -> Regression:
    """Regress each row of `y` (NaN where missing) on `x`, for the coefficients of the `tested` columns.

    `x` is samples by columns, or one such design for each row. The robust error is HC2. Its degrees of
    freedom are Bell and McCaffrey's, lowered where the samples that weigh most also vary most. With `subject`
    (codes from 0) the fit is generalised least squares, with each row's own correlation within subjects, and
    the robust error treats a subject as one unit. `weights`, shaped like `y`, are inverse variances with a mean of 1.
    """
    fields = np.full((7, len(y), len(tested)), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        for batch in batches(y, x, subject, weights):
            for i, column in enumerate(tested):
                for field, values in zip(fields, _coefficient(batch, column, subject), strict=True):
                    field[batch.rows, i] = values
    return Regression(*fields)


def coefficients(y: Array, x: Array, subject: Array | None = None) -> Array:
    """The estimates of `regress` alone, for every column of x."""
    found = np.empty((len(y), x.shape[-1]))
    for batch in batches(y, x, subject):
        found[batch.rows] = np.where(batch.estimable[:, None], batch.y @ batch.basis @ batch.to_coefficients.mT, np.nan)
    return found


@dataclass(frozen=True)
class Batch:
    """Rows of y with their designs: one design for many rows, or a design for each. Axis 0 is the design."""

    rows: Array  # designs by rows
    y: Array  # designs by rows by samples, 0 where missing
    present: Array  # designs by 1 by samples
    root: Array  # likewise: the square root of each sample's weight, 0 where missing
    basis: Array  # designs by samples by columns: orthonormal, with a zero column for each lost dimension
    to_coefficients: Array  # designs by columns of x by columns of the basis
    estimable: Array  # designs by columns of x
    correlation: Array  # designs by 1 by 1: within subjects

    def fitted(self, y: Array) -> Array:
        return y @ self.basis @ self.basis.mT


def batches(y: Array, x: Array, subject: Array | None = None, weights: Array | None = None) -> Iterator[Batch]:
    """Decompose each distinct design once. y and x come out weighted and, with subjects, decorrelated."""
    present = ~np.isnan(y)
    correlation = np.zeros(len(y)) if subject is None else _rounded(subject_correlation(y, x, subject, weights))
    for rows in _alike(present, correlation, x, x.ndim == 2 and weights is None):
        first = rows[:, 0]
        rho = correlation[first, None, None]
        here = present[first][:, None]
        values = np.where(here, y[rows], 0)
        root = here
        if weights is not None:
            root = np.sqrt(np.where(here, weights[rows], 0))
            values = values * root
        columns = (x if x.ndim == 2 else x[first]).mT * root
        if subject is not None:
            values, columns = (_decorrelate(z, root, subject, rho) for z in (values, columns))
        length = np.linalg.norm(columns, axis=2, keepdims=True)
        length[length == 0] = 1
        columns = columns / length
        size, vectors = np.linalg.eigh(columns @ columns.mT)
        kept = size[:, None] > 1e-12
        rotation = vectors * kept / np.sqrt(np.where(kept, size[:, None], 1))
        estimable = (vectors**2 * ~kept).sum(axis=2) < TINY
        yield Batch(rows, values, here, root, columns.mT @ rotation, rotation / length, estimable, rho)


def subject_correlation(y: Array, x: Array, subject: Array, weights: Array | None = None) -> Array:
    """Each row's correlation between the errors of one subject's samples, by the method of moments."""
    correlation = np.zeros(len(y))
    for batch in batches(y, x, weights=weights):
        residual = batch.y - batch.fitted(batch.y)
        squares = (residual**2).sum(axis=2), (subject_sums(residual * batch.root, subject) ** 2).sum(axis=2)
        correlation[batch.rows] = moment_correlation(*squares, batch.basis, batch.root, subject)
    return correlation


def moment_correlation(squares: Array, summed_squares: Array, basis: Array, root: Array, subject: Array) -> Array:
    """Solve for the correlation, from the sums of squares of residuals and of their sums by subject."""
    sums, size = subject_sums(basis.mT * root, subject), subject_sums(root * root, subject)
    absorbed = (sums**2).sum(axis=-2, keepdims=True)
    # With M the residual projection and S the matrix of shared subjects: tr(M), tr(MS) and tr(MSMS).
    m = np.count_nonzero(root, axis=-1) - (basis**2).sum(axis=(-2, -1))[..., None]
    ms = (size - absorbed).sum(axis=-1)
    msms = (size * (size - 2 * absorbed)).sum(axis=-1) + ((sums @ sums.mT) ** 2).sum(axis=(-2, -1))[..., None]
    shared, own = m * summed_squares - ms * squares, msms * squares - ms * summed_squares
    known = (m * msms - ms**2 > 1e-6) & (shared > 0)
    return np.divide(shared, shared + np.maximum(own, 0), out=np.zeros(shared.shape), where=known)


def subject_sums(values: Array, subject: Array | None) -> Array:
    """Sums over each subject's samples, along the last axis."""
    if subject is None:
        return values
    order = np.argsort(subject, kind="stable")
    starts = np.flatnonzero(np.diff(subject[order], prepend=-1))
    return np.add.reduceat(values[..., order], starts, axis=-1, dtype=float)


def _rounded(correlation: Array) -> Array:
    """Correlations on a grid, so that rows share designs. The robust error does not need them exact."""
    return 1 - np.exp2(np.round(3 * np.log2(np.maximum(1 - correlation, 1e-3))) / 3)


def _alike(present: Array, correlation: Array, x: Array, shared: bool) -> Iterator[Array]:
    """Batches of row numbers, designs by rows."""
    n, p = x.shape[-2:]
    single = np.arange(len(present))
    if shared:
        keys = np.hstack([np.packbits(present, axis=1), correlation[:, None].view(np.uint8)])
        keys = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
        _, design, count = np.unique(keys, return_inverse=True, return_counts=True)
        single = np.flatnonzero(count[design] < SHARED)
        for each in np.flatnonzero(count >= SHARED):
            rows = np.flatnonzero(design == each)
            step = max(CHUNK // n, 4 * p)
            yield from (rows[None, i : i + step] for i in range(0, len(rows), step))
    step = max(CHUNK // (n * p), 1)
    yield from (single[i : i + step, None] for i in range(0, len(single), step))


def _decorrelate(values: Array, root: Array, subject: Array, rho: Array) -> Array:
    size = np.maximum(subject_sums(root * root, subject), TINY)
    removed = (1 - np.sqrt((1 - rho) / (1 - rho + size * rho))) / size
    return (values - (removed * subject_sums(values * root, subject))[..., subject] * root) / np.sqrt(1 - rho)


def _coefficient(batch: Batch, column: int, subject: Array | None) -> tuple[Array, ...]:
    """The fields of a Regression for one column of x."""
    basis = batch.basis.mT
    residual = batch.y - batch.fitted(batch.y)
    weight = batch.to_coefficients[:, [column]] @ basis  # of each sample in the estimate
    df = np.round(batch.present.sum(axis=2) - (basis**2).sum(axis=(1, 2))[:, None])
    usable = np.where(batch.estimable[:, [column]] & (df > 0), 1, np.nan)
    squares = residual**2
    variance = squares.sum(axis=2) / df

    # Each unit's squared contribution is scaled up by the share of it that the fit absorbed. That is HC2 for
    # single samples and CR2 for balanced subjects, and needs no matrix root for subjects of any size.
    whole = subject_sums(weight**2, subject)
    loadings = subject_sums(weight * basis, subject)
    absorbed = (loadings**2).sum(axis=1, keepdims=True)
    total = whole.sum(axis=2)
    seen = whole - absorbed > TINY * total[..., None]
    scale = np.where(seen, whole / (whole - absorbed), 0)
    robust = (scale * subject_sums(weight * residual, subject) ** 2).sum(axis=2)
    # A unit that is fitted exactly says nothing about its own variance.
    blind = (whole * ~seen).sum(axis=2)
    robust *= np.where(blind < total / 2, total / (total - blind), np.nan)
    spread = ((whole * seen) ** 2 - (scale * absorbed) ** 2).sum(axis=2)
    spread += (((scale * loadings) @ loadings.mT) ** 2).sum(axis=(1, 2))[:, None]
    n = batch.present.sum(axis=2)
    # A sample's variance is taken to be in proportion to 1 + trend * its weight.
    trend = (squares @ weight.mT)[..., 0] * n / (variance * df) / total
    trend *= df / (df + 4)  # a trend among few samples is mostly noise
    robust_df = (total - blind) ** 2 / spread * _welch_factor(weight, trend, subject)
    skew = _skew(weight, np.vecdot(squares, residual) / n / (variance * df / n) ** 1.5, n)
    if subject is not None:
        inflation = 1 + 2 * _variance_from_correlation(batch, weight, subject) / total
        total, robust = total * inflation, robust * inflation
    effect = (batch.y @ weight.mT)[..., 0]
    fields = effect, variance, df, np.sqrt(total), np.sqrt(robust), np.maximum(robust_df, 1), skew
    return tuple(field * usable for field in fields)


def _welch_factor(weight: Array, trend: Array, subject: Array | None) -> Array:
    """The share of the degrees of freedom that is left once the variance may follow the tested column."""
    a, b = subject_sums(weight**2, subject), subject_sums(weight**3, subject)
    # A unit contributes a + trend * b to the variance; Satterthwaite's count is (sum)^2 / (sum of squares).
    sum_a, sum_b, aa, ab, bb = (each.sum(axis=2) for each in (a, b, a * a, a * b, b * b))
    return np.fmin((1 + trend * sum_b / sum_a) ** 2 * aa / (aa + 2 * trend * ab + trend**2 * bb), 1)


def _skew(weight: Array, observed: Array, n: Array) -> Array:
    """The estimate's skewness, from that of the residuals less the part that chance gives."""
    beyond_chance = observed * np.fmax(1 - 6 / n / observed**2, 0)
    return np.nan_to_num(beyond_chance * np.vecdot(weight**2, weight) / np.vecdot(weight, weight) ** 1.5)


def _variance_from_correlation(batch: Batch, weight: Array, subject: Array) -> Array:
    """What an estimate's variance gains because the correlation is itself an estimate (Kenward and Roger 1997)."""
    size, rho = subject_sums(batch.present, subject), batch.correlation
    repeats = np.maximum(size - 1, 0)
    # How the log variances of a subject's mean, and of the differences within it, change with the correlation.
    between, within = repeats / (1 + repeats * rho), -1 / (1 - rho)
    trace, trace_of_square = ((between**power + repeats * within**power).sum(axis=2) for power in (1, 2))
    information = (trace_of_square - trace**2 / size.sum(axis=2)) / 2
    means = subject_sums(weight * batch.root, subject) / np.maximum(
        subject_sums(batch.root * batch.root, subject), TINY
    )
    slope = within * weight + ((between - within) * means)[..., subject] * batch.root
    return ((slope - batch.fitted(slope)) ** 2).sum(axis=2) / np.maximum(information, TINY)
