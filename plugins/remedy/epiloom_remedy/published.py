"""The paper's hierarchical GLM, with the starting values and the stopping rule of its R implementation.

    M ~ phenotype + covariates + (1 | sample) + (1 | batch) + (1 | subject),  log residual variance ~ phenotype

A sample enters only through the count, the mean and the sum of squares of its values. The random factor with most
levels, which may be thousands, is eliminated from the equations level by level; any other becomes ridge-penalised
columns of the design. Designs are held as columns by samples, so that the inner loops run over samples.
"""

from math import exp, log, sqrt

import numpy as np

from epiloom import Array, Arrays, Design
from epiloom.compiled import summing_kernel
from epiloom.stats.pvalues import t_test

STATUS = np.array(["ok", "not converged", "too few samples", "constant", "single CpG"])
OK, NOT_CONVERGED, TOO_FEW, CONSTANT, SINGLE_CPG = range(len(STATUS))
MAX_ROUNDS = 50
TOLERANCE = 1e-6
VANISHING = 1e-100  # a variance that switches its random effect off


def random_columns(design: Design) -> list[str]:
    """The sheet's columns that get a random intercept, besides the sample."""
    subject = [str(design.roles.subject)] if design.subject is not None else []
    return list(dict.fromkeys([*design.roles.batch, *subject]))


def fit(m: Array, offsets: Array, design: Design, variance_covariates: bool) -> Arrays:
    contrasts, random = len(design.contrasts), random_columns(design)
    x = design.x.T[[i <= contrasts or term not in random for i, term in enumerate(design.terms)]]
    # Samples with the same row of the variance model share a variance, and are fitted as one.
    z, kind = np.unique(x if variance_covariates else x[: 1 + contrasts], axis=1, return_inverse=True)
    *others, level = sorted(map(design.codes, random), key=np.max) or [np.zeros(0, np.int64)]
    indicators = [codes == np.arange(codes.max() + 1)[:, None] for codes in others]
    edges = np.cumsum([len(each) for each in (x, *indicators)])
    x, z = np.ascontiguousarray(np.vstack([x, *indicators])), np.ascontiguousarray(z)

    found = np.full((len(offsets) - 1, 5, contrasts), np.nan)
    status = np.zeros(len(offsets) - 1, np.int64)
    levels = level.max(initial=-1) + 1
    counts, means, squares = _summarise(m, offsets)
    _fit_regions(counts, means, squares, x, edges, level, levels, z, kind.ravel(), found, status)
    # A group that has no values in a region spoils only the contrasts that it is part of.
    estimable = (found[:, [1, 4]] > 0).all(axis=1)
    if design.levels:
        estimable &= counts[:, design.group == 0].any(axis=1, keepdims=True)
    status = np.where((status[:, None] == OK) & ~estimable, TOO_FEW, status[:, None])
    effect, se, df, log_ratio, log_ratio_se = np.where(status == OK, found.swapaxes(0, 1), np.nan)
    return {
        "effect": effect,
        "se": se,
        "status": STATUS[status],
        "p_mean": t_test(effect / se, np.rint(df)),
        "variance_effect": log_ratio / log(2),
        "variance_se": log_ratio_se / log(2),
        "p_variance": t_test(log_ratio / log_ratio_se, np.inf),
    }


@summing_kernel
def _summarise(m: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """Regions by samples: the count of values, their mean and their sum of squares about it."""
    shape = len(offsets) - 1, m.shape[1]
    n, y, squares = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for region in range(len(n)):
        for j in range(offsets[region], offsets[region + 1]):
            for i in range(m.shape[1]):
                if m[j, i] == m[j, i]:
                    n[region, i] += 1
                    step = m[j, i] - y[region, i]
                    y[region, i] += step / n[region, i]
                    squares[region, i] += step * (m[j, i] - y[region, i])
    return n, y, squares


@summing_kernel
def _fit_regions(
    counts: Array,
    means: Array,
    sums_of_squares: Array,
    x: Array,
    edges: Array,
    level: Array,
    levels: int,
    z: Array,
    kind: Array,
    found: Array,
    status: Array,
) -> None:
    """Alternate between the mean and the variance model. `edges` divides x into fixed effects and random factors."""
    samples, fixed = x.shape[1], edges[0]
    residual, q, w, eta = np.zeros(samples), np.zeros(samples), np.zeros(samples), np.zeros(samples)
    deviance, free, variances = np.zeros(samples), np.zeros(samples), np.zeros(len(edges))
    tau, gamma = np.zeros(z.shape[1]), np.zeros(len(z))
    for region in range(len(status)):
        n, y, squares = counts[region], means[region], sums_of_squares[region]
        variances.fill(VANISHING)
        _mean_model(n, y, x, edges, level, levels, variances, residual, q)
        values = total = repeats = 0.0
        for i in range(samples):
            values += n[i]
            repeats += n[i] > 1
            total += squares[i] + n[i] * residual[i] ** 2
        if values <= fixed + 1 or not repeats or total < 1e-18 * values:
            status[region] = TOO_FEW if values <= fixed + 1 else CONSTANT if repeats else SINGLE_CPG
            continue
        start = 0.6 * total / (values - fixed)
        phi = 0.66 * start / (len(edges) + (levels > 0))  # the variance between samples
        variances.fill(phi)
        tau.fill(start)
        gamma.fill(0.0)

        status[region] = NOT_CONVERGED
        for round_ in range(MAX_ROUNDS):
            for i in range(samples):
                w[i] = n[i] / (phi * n[i] + tau[kind[i]])
            beta, covariance = _mean_model(w, y, x, edges, level, levels, variances, residual, q)
            change = size = effects = effects_df = df = 0.0
            for i in range(samples):
                s = phi * w[i]  # how much of its residual the sample's own random effect takes
                free[i] = n[i] - s - (1 - s) * q[i] * w[i]
                deviance[i] = squares[i] + n[i] * ((1 - s) * residual[i]) ** 2
                effects += (s * residual[i]) ** 2
                effects_df += s * (1 - q[i] * w[i])
                df += free[i]
                fitted = y[i] - (1 - s) * residual[i]
                change += n[i] * (fitted - eta[i]) ** 2
                size += n[i] * fitted**2
                eta[i] = fitted
            phi = effects / effects_df
            gamma_covariance, settled = _variance_model(deviance, free, z, kind, gamma, tau)
            if not settled:
                break
            if round_ and change < TOLERANCE * size:
                status[region] = OK
                for c in range(found.shape[2]):
                    found[region, 0, c], found[region, 1, c] = beta[c + 1], sqrt(covariance[c + 1, c + 1])
                    found[region, 2, c] = df
                    found[region, 3, c], found[region, 4, c] = gamma[c + 1], sqrt(gamma_covariance[c + 1, c + 1])
                break


@summing_kernel
def _mean_model(
    w: Array, y: Array, x: Array, edges: Array, level: Array, levels: int, variances: Array, residual: Array, q: Array
) -> tuple[Array, Array]:
    """Solve the mixed-model equations, for the coefficients of x and their covariance.

    Fills in each sample's residual and the variance q of its prediction, and updates `variances`: first that of the
    eliminated factor, then the others'.
    """
    p, samples = x.shape
    gram, score = np.zeros((p, p)), np.zeros(p)
    _accumulate(x, w, y, gram, score)
    for factor in range(1, len(edges)):
        for a in range(edges[factor - 1], edges[factor]):
            gram[a, a] += 1 / variances[factor]

    # Each level's precision, negated so that it subtracts from the equations, and its shrunken means of x and y.
    precision, x_mean, y_mean = np.zeros(levels), np.zeros((p, levels)), np.zeros(levels)
    precision.fill(-1 / variances[0])
    for i in range(len(level)):
        precision[level[i]] -= w[i]
    centred = np.zeros((p, samples)) if levels else x
    for i in range(samples):
        residual[i], q[i] = y[i], 0.0
    if levels:
        for i in range(samples):
            share = -w[i] / precision[level[i]]
            y_mean[level[i]] += share * y[i]
            for a in range(p):
                x_mean[a, level[i]] += share * x[a, i]
        for i in range(samples):
            residual[i], q[i] = y[i] - y_mean[level[i]], -1 / precision[level[i]]
            for a in range(p):
                centred[a, i] = x[a, i] - x_mean[a, level[i]]
        _accumulate(x_mean, precision, y_mean, gram, score)

    beta = _solve(gram, score)
    _predict(centred, beta, gram, residual, q)

    error = np.zeros(levels)
    _predict(x_mean, beta, gram, y_mean, error)
    for factor in range(len(edges)):
        effects = df = 0.0
        if factor:
            for a in range(edges[factor - 1], edges[factor]):
                effects += beta[a] ** 2
                df += 1 - gram[a, a] / variances[factor]
        else:
            for g in range(levels):
                effects += y_mean[g] ** 2
                df += 1 - (error[g] - 1 / precision[g]) / variances[0]
        if df > 1e-9:
            variances[factor] = effects / df + VANISHING
    return beta, gram


@summing_kernel
def _variance_model(
    deviance: Array, free: Array, z: Array, kind: Array, gamma: Array, tau: Array
) -> tuple[Array, bool]:
    """Fit a log-link gamma GLM of dispersion 1, by updating `gamma` and its fit `tau`.

    Returns the covariance, and whether the fit settled: it cannot where a group has no variance.
    """
    p, kinds = z.shape
    weight, response, error, unused = np.zeros(kinds), np.zeros(kinds), np.zeros(kinds), np.zeros(kinds)
    for i in range(len(kind)):
        weight[kind[i]] += free[i] / 2
        response[kind[i]] += deviance[i] / 2
    for _ in range(30):
        for k in range(kinds):
            error[k] = response[k] / (weight[k] * tau[k]) - 1 if weight[k] > 0 else 0.0
        gram, score = np.zeros((p, p)), np.zeros(p)
        _accumulate(z, weight, error, gram, score)
        step = _solve(gram, score)
        error.fill(0.0)
        _predict(z, step, gram, error, unused)
        largest = 0.0
        for k in range(kinds):
            if weight[k] > 0 and abs(error[k]) > largest:
                largest = abs(error[k])
        damping = 1 / largest if largest > 1 else 1.0
        for a in range(p):
            gamma[a] += damping * step[a]
        for k in range(kinds):
            tau[k] *= exp(-damping * error[k])
        if largest < 1e-5:
            break
    return gram, largest < 0.1


@summing_kernel
def _accumulate(x: Array, w: Array, y: Array, gram: Array, score: Array) -> None:
    """Add weighted observations to the normal equations."""
    for a in range(len(x)):
        total = 0.0
        for i in range(len(w)):
            total += w[i] * x[a, i] * y[i]
        score[a] += total
        for b in range(a + 1):
            total = 0.0
            for i in range(len(w)):
                total += w[i] * x[a, i] * x[b, i]
            gram[a, b] = gram[b, a] = gram[a, b] + total


@summing_kernel
def _predict(x: Array, beta: Array, covariance: Array, residual: Array, variance: Array) -> None:
    """Take the predictions from `residual`, and add their variances to `variance`."""
    for a in range(len(x)):
        coefficient = beta[a]
        for i in range(len(residual)):
            residual[i] -= coefficient * x[a, i]
        for b in range(a + 1):
            both = covariance[a, b] if a == b else 2 * covariance[a, b]
            for i in range(len(residual)):
                variance[i] += both * x[a, i] * x[b, i]


@summing_kernel
def _solve(gram: Array, score: Array) -> Array:
    """Solve the normal equations and leave the inverse in `gram`, by Gauss-Jordan elimination.

    A column that the earlier ones determine gets a zero coefficient and a zero variance.
    """
    p = len(gram)
    least, beta = np.zeros(p), np.zeros(p)
    for a in range(p):
        least[a] = 1e-10 * gram[a, a]
    for k in range(p):
        pivot = 1 / gram[k, k] if gram[k, k] > least[k] else 0.0
        gram[k, k] = 1.0
        for b in range(p):
            gram[k, b] *= pivot
        for a in range(p):
            if a != k:
                factor, gram[a, k] = gram[a, k], 0.0
                for b in range(p):
                    gram[a, b] -= factor * gram[k, b]
    for a in range(p):
        for b in range(p):
            beta[a] += gram[a, b] * score[b]
    return beta
