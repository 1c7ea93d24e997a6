"""The profiled REML criterion of a region with missing values or related samples.

Sample and subject effects are absorbed into the Gram matrix of [nuisance, CpG effects, phenotype, M]. Samples with
the same number of values enter it with the same weight, so each class of them is summed once, and an evaluation
costs the same for any number of samples. Only lower triangles are kept.
"""

from typing import NamedTuple

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel

ALIASED = 1e-10  # a pivot this small against its start: the missing values took all that the column had


class Sums(NamedTuple):
    within: Array  # the Gram matrix of deviations from each sample's mean
    grams: Array  # a Gram matrix for each class
    classes: Array  # values per sample, samples per subject (0 for a class of samples), members
    means: Array  # each sample's mean row
    counts: Array  # and its number of values
    uneven: Array  # first and stop samples of the subjects whose samples' counts differ


@kernel
def _add_outer(gram: Array, row: Array, weight: float) -> None:
    for a in range(len(row)):
        if row[a] != 0:  # most of a batch's indicators are
            scaled = weight * row[a]
            for b in range(a + 1):
                gram[a, b] += scaled * row[b]


@kernel
def _class_of(classes: Array, used: int, count: int, size: int) -> int:
    for c in range(used):
        if classes[c, 0] == count and classes[c, 1] == size:
            return c
    classes[used, 0], classes[used, 1] = count, size
    return used


@kernel
def summarise(m: Array, nuisance: Array, phenotype: Array, z: Array, subjects: Array) -> Sums:
    """`z` is the basis of a CpG's random effects, and `subjects` the offsets of each subject's adjacent samples."""
    k, n = m.shape
    q, start = z.shape[1], nuisance.shape[1]
    end = start + q * k
    size = end + phenotype.shape[1] + 1
    within, means, counts = np.zeros((size, size)), np.zeros((n, size)), np.zeros(n, dtype=np.int64)
    level = np.nanmean(m)
    for i in range(n):
        total = 0.0
        for j in range(k):
            if not np.isnan(m[j, i]):
                counts[i] += 1
                total += m[j, i]
        if not counts[i]:
            continue
        mean = total / counts[i]
        means[i, -1] = mean - level
        for a in range(start):
            means[i, a] = nuisance[i, a]
        for a in range(phenotype.shape[1]):
            means[i, end + a] = phenotype[i, a]
        for j in range(k):
            if not np.isnan(m[j, i]):
                within[-1, -1] += (m[j, i] - mean) ** 2
                at = start + q * j
                for a in range(q):
                    means[i, at + a] = z[i, a] / counts[i]
                    within[-1, at + a] += z[i, a] * (m[j, i] - mean)
                    for b in range(a + 1):
                        within[at + a, at + b] += z[i, a] * z[i, b]

    # Groups of adjacent samples that enter as one row: every sample, then every subject whose counts are equal.
    groups = np.zeros((n + len(subjects), 3), dtype=np.int64)
    classes, uneven = np.zeros_like(groups), np.zeros((len(subjects), 2), dtype=np.int64)
    n_groups = n_classes = n_uneven = 0
    for g in range(n + len(subjects) - 1):
        first, stop = (g, g + 1) if g < n else (subjects[g - n], subjects[g - n + 1])
        even = True
        for i in range(first, stop):
            even &= counts[i] == counts[first]
        if not even:
            uneven[n_uneven, 0], uneven[n_uneven, 1] = first, stop
            n_uneven += 1
        elif counts[first]:
            c = _class_of(classes, n_classes, counts[first], 0 if g < n else stop - first)
            classes[c, 2] += 1
            groups[n_groups, 0], groups[n_groups, 1], groups[n_groups, 2] = first, stop, c
            n_groups, n_classes = n_groups + 1, max(n_classes, c + 1)
    grams, row = np.zeros((n_classes, size, size)), np.empty(size)
    for g in range(n_groups):
        row[:] = 0.0
        for i in range(groups[g, 0], groups[g, 1]):
            for a in range(size):
                row[a] += means[i, a]
        _add_outer(grams[groups[g, 2]], row, 1.0)
    for c in range(n_classes):
        if not classes[c, 1]:
            for a in range(start, end):
                for b in range(start, a + 1):
                    within[a, b] -= classes[c, 0] * grams[c, a, b]
    return Sums(within, grams, classes[:n_classes], means, counts, uneven[:n_uneven])


@kernel
def eliminate(gram: Array, columns: int) -> tuple[float, int]:
    """Cholesky on the first `columns`, in place, leaving their Schur complement. Returns log determinant and rank."""
    log_det, product, rank = 0.0, 1.0, 0
    for a in range(len(gram)):
        for b in range(a + 1):
            value = gram[a, b]
            for c in range(min(b, columns)):
                value -= gram[a, c] * gram[b, c]
            if b >= columns:
                gram[a, b] = value
            elif b < a:
                gram[a, b] = value * gram[b, b]  # a finished diagonal holds the reciprocal of its root
            elif value > ALIASED * gram[a, a]:
                gram[a, a] = 1 / np.sqrt(value)
                product *= value
                rank += 1
                if not 1e-100 < product < 1e100:
                    log_det, product = log_det + np.log(product), 1.0
            else:
                gram[a, a] = 0.0
    return log_det + np.log(product), rank


@kernel
def absorb(sums: Sums, sample: float, subject: float, nuisance: int, gram: Array) -> tuple[float, int]:
    """Fill `gram` for these variance ratios and eliminate the nuisance. Returns log determinant and its rank."""
    size = len(gram)
    flat, within, grams = gram.reshape(-1), sums.within.reshape(-1), sums.grams.reshape(-1, size * size)
    for a in range(size * size):
        flat[a] = within[a]
    log_det = 0.0
    for c in range(len(grams)):
        count, samples, members = sums.classes[c, 0], sums.classes[c, 1], sums.classes[c, 2]
        weight = count / (1 + sample * count)
        inflation = 1 + subject * samples * weight if samples else 1 + sample * count
        log_det += members * np.log(inflation)
        weight = -subject * weight * weight / inflation if samples else weight
        for a in range(size * size):
            flat[a] += weight * grams[c, a]
    for s in range(len(sums.uneven)):
        row, inflation = np.zeros(size), 1.0
        for i in range(sums.uneven[s, 0], sums.uneven[s, 1]):
            weight = sums.counts[i] / (1 + sample * sums.counts[i])
            inflation += subject * weight
            for a in range(size):
                row[a] += weight * sums.means[i, a]
        log_det += np.log(inflation)
        _add_outer(gram, row, -subject / inflation)
    nuisance_det, rank = eliminate(gram, nuisance)
    return log_det + nuisance_det, rank


@kernel
def penalise(gram: Array, nuisance: int, factor: Array, k: int, out: Array) -> float:
    """Integrate out the CpGs' effects, whose covariance over the residual variance is `factor` times its transpose.

    Leaves the Gram matrix of [phenotype, M] in the corner of `out`, and returns the log determinant.
    """
    q, size = len(factor), len(out)
    for row in range(size):
        stop = min(row // q + 1, k) * q if q else 0
        for at in range(0, stop, max(q, 1)):
            for a in range(q):
                value = 0.0
                for b in range(a, q):
                    column = at + b
                    value += gram[nuisance + max(row, column), nuisance + min(row, column)] * factor[b, a]
                out[row, at + a] = value
        for column in range(stop, row + 1):
            out[row, column] = gram[nuisance + row, nuisance + column]
    for j in range(k):
        for a in range(q):
            row = j * q + a
            for column in range(row + 1):
                out[row, column] *= factor[a, a]
            for b in range(a + 1, q):
                for column in range(row + 1):
                    out[row, column] += factor[b, a] * out[j * q + b, column]
            out[row, row] += 1
    return eliminate(out, q * k)[0]
