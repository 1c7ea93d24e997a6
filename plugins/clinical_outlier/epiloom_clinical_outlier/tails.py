"""From studentised residuals to z-scores whose tails are those of a normal distribution."""

from functools import lru_cache

import numpy as np
from scipy import special

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_clinical_outlier.basis import make_basis
from epiloom_clinical_outlier.curves import expect, fit_curves, learn_prior

OUTLIER = 3.0  # |z| beyond which a probe is an outlier
MATCHED = special.ndtr([1.96, OUTLIER])
FOLDS = 10
STEPS = 4096
PSEUDO_RESIDUALS = 1000  # residuals from the textbook t that steady the tails when there are few real ones


def held_out_residuals(y: Array, age: Array, female: Array, published: bool) -> Array:
    """Each control's studentised residuals from a fit, priors included, that never saw it."""
    t = np.empty(y.shape, dtype=np.float32)
    fold = np.arange(len(age)) % FOLDS
    for held in (fold == number for number in np.unique(fold)):
        basis = make_basis(age[~held], female[~held])
        columns = basis.columns(age, female)
        prior = learn_prior(y[:, ~held], basis, columns[~held], published)
        expected = expect(fit_curves(y[:, ~held], columns[~held], prior), prior, columns[held])
        t[:, held] = (y[:, held] - expected.mean) / expected.spread
    return t


def fit_tail(t: Array) -> Array:
    """Scale and degrees of freedom of the t that puts the right share of these residuals beyond 1.96 and 3."""
    size = np.abs(t[:, ~_noisy(t)])
    textbook = special.stdtrit(
        max(t.shape[1] - 2, 1), 0.5 + (np.arange(PSEUDO_RESIDUALS) + 0.5) / (2 * PSEUDO_RESIDUALS)
    )
    inner, outer = np.quantile(np.concatenate([size[np.isfinite(size)], textbook]), 2 * MATCHED - 1)
    df = np.geomspace(300, 1, 200)
    fitted = np.interp(outer / inner, special.stdtrit(df, MATCHED[1]) / special.stdtrit(df, MATCHED[0]), df)
    return np.array([inner / special.stdtrit(fitted, MATCHED[0]), fitted])


def heavy_tail(z: Array) -> float:
    """Degrees of freedom of the unit-variance t that fits these scores; infinite unless it clearly beats a normal."""
    z = z[np.isfinite(z)]
    dfs = np.geomspace(3, 100, 30)
    fits = [
        -len(z) * (special.betaln(0.5, df / 2) + np.log(df - 2) / 2) - (df + 1) / 2 * np.log1p(z**2 / (df - 2)).sum()
        for df in dfs
    ]
    normal = -(len(z) * np.log(2 * np.pi) + np.sum(z**2)) / 2
    return dfs[np.argmax(fits)] if max(fits) > normal + 1 else np.inf


def z_scores(t: Array, tail: Array) -> Array:
    return _look_up(t.ravel(), _table(*tail.tolist())).reshape(t.shape)


def normal_score(t: Array, df: Array | float) -> Array:
    return -np.sign(t) * special.ndtri(np.maximum(special.stdtr(df, -np.abs(t)), 1e-300))


def _noisy(t: Array) -> Array:
    """Controls far noisier than the rest. Left in, they would widen the tails until they hid in them."""
    if not len(t):
        return np.zeros(t.shape[1], dtype=bool)
    noise = np.quantile(np.abs(np.nan_to_num(t)), 0.95, axis=0)
    return noise > 2 * np.median(noise)


@lru_cache
def _table(scale: float, df: float) -> Array:
    """z at even steps of |t| / (|t| + 4), which reach from 0 to infinity."""
    along = np.arange(STEPS + 1) / (STEPS + 1)
    return normal_score(4 * along / (1 - along) / scale, df)


@kernel
def _look_up(t: Array, table: Array) -> Array:
    z = np.full(len(t), np.nan, dtype=np.float32)
    for i in range(len(t)):
        if np.isfinite(t[i]):
            along = abs(t[i]) / (abs(t[i]) + 4.0) * (STEPS + 1)
            step = min(int(along), STEPS - 1)
            z[i] = np.copysign(table[step] + (along - step) * (table[step + 1] - table[step]), t[i])
    return z
