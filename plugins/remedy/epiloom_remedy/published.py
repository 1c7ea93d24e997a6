"""The paper's hierarchical GLM, with the starting values and the stopping rule of its R implementation.

    M ~ phenotype + covariates + (1 | sample) + (1 | batch) + (1 | subject),  log residual variance ~ phenotype

A sample enters only through the count, the mean and the sum of squares of its values. Batches are ridge-penalised
columns of the design. Subjects, of which there may be thousands, are eliminated from the equations one by one.
"""

from math import exp, log, sqrt

import numpy as np

from epiloom import Array, Arrays, Design
from epiloom.compiled import kernel
from epiloom.stats.pvalues import t_test

STATUS = np.array(["ok", "not converged", "too few samples", "constant", "single CpG"])
OK, NOT_CONVERGED, TOO_FEW, CONSTANT, SINGLE_CPG = range(len(STATUS))
MOST_ROUNDS = 50
TOLERANCE = 1e-6


def fit(m: Array, offsets: Array, design: Design, variance_covariates: bool) -> Arrays:
    contrasts = len(design.contrasts)
    roles = design.roles
    x = design.x[
        :, [i <= contrasts or term not in [*roles.batch, roles.subject] for i, term in enumerate(design.terms)]
    ]
    z = x if variance_covariates else x[:, : 1 + contrasts]
    batches = [design.codes(name) for name in dict.fromkeys(roles.batch) if name != roles.subject]
    indicators = [np.eye(codes.max() + 1)[codes] for codes in batches]
    edges = np.cumsum([x.shape[1], *(each.shape[1] for each in indicators)])
    subject = np.zeros(0, np.int64) if design.subject is None else design.subject
    found = np.full((5, len(offsets) - 1, contrasts), np.nan)
    status = np.empty(len(offsets) - 1, np.int64)
    x, z = np.ascontiguousarray(np.hstack([x, *indicators])), np.ascontiguousarray(z)
    _fit_regions(np.ascontiguousarray(m), offsets, x, edges, subject, z, found, status)
    # A level that has no values in a region spoils only its own contrast.
    status = np.where((status[:, None] == OK) & ~(found[[1, 4]] > 0).all(axis=0), TOO_FEW, status[:, None])
    effect, se, df, log_ratio, log_ratio_se = np.where(status == OK, found, np.nan)
    return {
        "effect": effect,
        "se": se,
        "status": STATUS[status],
        "p_mean": t_test(effect / se, df),
        "variance_effect": log_ratio / log(2),
        "variance_se": log_ratio_se / log(2),
        "p_variance": t_test(log_ratio / log_ratio_se, np.inf),
    }


@kernel
def _fit_regions(
    m: Array, offsets: Array, x: Array, edges: Array, subject: Array, z: Array, found: Array, status: Array
) -> None:
    samples = m.shape[1]
    for region in range(len(status)):
        n, y, squares = np.zeros(samples), np.zeros(samples), np.zeros(samples)
        for j in range(offsets[region], offsets[region + 1]):
            for i in range(samples):
                if not np.isnan(m[j, i]):
                    n[i] += 1
                    step = m[j, i] - y[i]
                    y[i] += step / n[i]
                    squares[i] += step * (m[j, i] - y[i])
        status[region] = _fit_region(n, y, squares, x, edges, subject, z, found[:, region])


@kernel
def _fit_region(
    n: Array, y: Array, squares: Array, x: Array, edges: Array, subject: Array, z: Array, found: Array
) -> int:
    """Alternate between the mean and the variance model. `edges` divides x into fixed effects and batches."""
    samples, fixed = len(n), edges[0]
    residual, q = np.empty(samples), np.empty(samples)
    # A vanishing variance switches a random effect off, so this first fit is ordinary least squares.
    variances = np.full(len(edges), 1e-200)
    beta, covariance = _mean_model(n, y, x, edges, subject, variances, residual, q)
    values = deviance = most = 0.0
    for i in range(samples):
        values += n[i]
        deviance += squares[i] + n[i] * residual[i] ** 2
        most = max(most, n[i])
    if values <= fixed + 1:
        return TOO_FEW
    if most < 2:
        return SINGLE_CPG
    if deviance < 1e-18 * values:
        return CONSTANT
    start = 0.6 * deviance / (values - fixed)
    phi = 0.66 * start / (len(edges) + (len(subject) > 0))
    variances[:] = phi
    tau, eta = np.full(samples, start), np.zeros(samples)
    w, deviances, free = np.empty(samples), np.empty(samples), np.empty(samples)
    gamma = np.zeros(z.shape[1])
    gamma[0] = log(start)

    for round_ in range(MOST_ROUNDS):
        for i in range(samples):
            w[i] = n[i] / (phi * n[i] + tau[i])
        beta, covariance = _mean_model(w, y, x, edges, subject, variances, residual, q)
        change = size = effects = effects_df = df = 0.0
        for i in range(samples):
            s = phi * w[i]  # how much of its residual the sample's own random effect takes
            free[i] = n[i] - s - (1 - s) * q[i] * w[i]
            deviances[i] = squares[i] + n[i] * ((1 - s) * residual[i]) ** 2
            effects += (s * residual[i]) ** 2
            effects_df += s * (1 - q[i] * w[i])
            df += free[i]
            fitted = y[i] - (1 - s) * residual[i]
            change += n[i] * (fitted - eta[i]) ** 2
            size += n[i] * fitted**2
            eta[i] = fitted
        phi = effects / effects_df
        gamma_covariance = _variance_model(deviances, free, z, gamma, tau)
        if round_ and change < TOLERANCE * size:
            for c in range(found.shape[1]):
                found[0, c], found[1, c], found[2, c] = beta[c + 1], sqrt(covariance[c + 1, c + 1]), np.rint(df)
                found[3, c], found[4, c] = gamma[c + 1], sqrt(gamma_covariance[c + 1, c + 1])
            return OK if phi >= 0 else NOT_CONVERGED
    return NOT_CONVERGED


@kernel
def _mean_model(
    w: Array, y: Array, x: Array, edges: Array, subject: Array, variances: Array, residual: Array, q: Array
) -> tuple[Array, Array]:
    """Solve the mixed-model equations, for the coefficients of x and their covariance.

    Fills in each sample's residual and the variance q of its prediction, and updates `variances`: the subjects' and
    then each batch column's.
    """
    samples, p = x.shape
    gram, score = np.zeros((p, p)), np.zeros(p)
    _accumulate(x, w, y, gram, score)
    for b in range(1, len(edges)):
        for a in range(edges[b - 1], edges[b]):
            gram[a, a] += 1 / variances[b]

    subjects = 0
    for g in subject:
        subjects = max(subjects, g + 1)
    precision, x_mean, y_mean = np.full(subjects, 1 / variances[0]), np.zeros((subjects, p)), np.zeros(subjects)
    for i, g in enumerate(subject):
        precision[g] += w[i]
    for i, g in enumerate(subject):
        y_mean[g] += w[i] * y[i] / precision[g]
        for a in range(p):
            x_mean[g, a] += w[i] * x[i, a] / precision[g]
    _accumulate(x_mean, -precision, y_mean, gram, score)

    beta = _solve(gram, score)
    row = np.empty(p)
    for i in range(samples):
        residual[i], q[i] = y[i], 0.0
        for a in range(p):
            row[a] = x[i, a] - x_mean[subject[i], a] if subjects else x[i, a]
            residual[i] -= row[a] * beta[a]
        for a in range(p):
            if row[a]:
                for b in range(p):
                    q[i] += row[a] * gram[a, b] * row[b]
        if subjects:
            residual[i] -= y_mean[subject[i]]
            q[i] += 1 / precision[subject[i]]

    effects = df = 0.0
    for g in range(subjects):
        effect, error = y_mean[g], 1 / precision[g]
        for a in range(p):
            effect -= x_mean[g, a] * beta[a]
            if x_mean[g, a]:
                for b in range(p):
                    error += x_mean[g, a] * gram[a, b] * x_mean[g, b]
        effects += effect**2
        df += 1 - error / variances[0]
    if df > 1e-12:
        variances[0] = max(effects / df, 1e-200)
    for b in range(1, len(edges)):
        effects = df = 0.0
        for a in range(edges[b - 1], edges[b]):
            effects += beta[a] ** 2
            df += 1 - gram[a, a] / variances[b]
        if df > 1e-12:
            variances[b] = max(effects / df, 1e-200)
    return beta, gram


@kernel
def _variance_model(deviances: Array, free: Array, z: Array, gamma: Array, tau: Array) -> Array:
    """Fit a log-link gamma GLM of dispersion 1 from `gamma` and its fit `tau`, updating both. Returns the covariance."""
    samples, p = z.shape
    gram, error = np.zeros((p, p)), np.zeros(samples)
    _accumulate(z, free, error, gram, np.zeros(p))
    _solve(gram, np.zeros(p))
    step = np.empty(p)
    for _ in range(50):
        step[:] = 0.0
        for a in range(p):
            score = 0.0
            for i in range(samples):
                score += z[i, a] * (deviances[i] / tau[i] - free[i])
            for b in range(p):
                step[b] += gram[a, b] * score
        largest = 0.0
        for i in range(samples):
            error[i] = 0.0
            for a in range(p):
                error[i] += z[i, a] * step[a]
            largest = max(largest, abs(error[i]))
        damping = 1 / max(largest, 1.0)
        for a in range(p):
            gamma[a] += damping * step[a]
        for i in range(samples):
            tau[i] *= exp(damping * error[i])
        if largest < 1e-5:
            break
    return 2 * gram


@kernel
def _accumulate(x: Array, w: Array, y: Array, gram: Array, score: Array) -> None:
    for i in range(len(x)):
        for a in range(x.shape[1]):
            weighted = w[i] * x[i, a]
            if weighted:
                score[a] += weighted * y[i]
                for b in range(x.shape[1]):
                    gram[a, b] += weighted * x[i, b]


@kernel
def _solve(gram: Array, score: Array) -> Array:
    """Solve the normal equations and leave the inverse in `gram`, by Gauss-Jordan elimination.

    A column that the data do not determine gets a zero coefficient and a zero variance.
    """
    p = len(gram)
    beta = np.zeros(p)
    for a in range(p):
        beta[a] = 1e-10 * gram[a, a]
    for k in range(p):
        pivot = 1 / gram[k, k] if gram[k, k] > beta[k] else 0.0
        gram[k, k] = 1.0
        for b in range(p):
            gram[k, b] *= pivot
        for a in range(p):
            if a != k:
                factor, gram[a, k] = gram[a, k], 0.0
                for b in range(p):
                    gram[a, b] -= factor * gram[k, b]
    for a in range(p):
        beta[a] = 0.0
        for b in range(p):
            beta[a] += gram[a, b] * score[b]
    return beta
