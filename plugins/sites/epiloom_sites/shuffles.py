"""A check of a small study's p-values against what shuffled labels give on the same data.

Three samples against three can be split in ten ways, and every CpG that a common variant turns on or off fits one of
them perfectly. No t test can tell those from effects. The other splits show how many such CpGs and regions there are,
and a p-value is raised to the share of their tests that do as well.
"""

from dataclasses import replace

import numpy as np

from epiloom import Array, Arrays, Design
from epiloom_sites.fitting import Model

SMALL = 14  # residual degrees of freedom, as in 8 against 8. Beyond it a perfect split by chance is too rare to matter
USED = 9  # shuffles
DRAWN = 200
ALIKE = 0.9  # the correlation with the phenotype at which a shuffle is no longer a control
FEW = 20  # splits: with fewer, the best test of a study is no rarity
STANDING_OUT = 5  # times the next shuffle's count
LEVELS = np.geomspace(1e-30, 0.01, 113)  # the p-values at which the shuffles are counted
# CpGs that are shuffled, at least. Of a larger genome one in USED is, which doubles the work.
SHUFFLED = {False: 1_000_000, True: 100_000}


def is_small(df: float) -> bool:
    """Whether a study with these residual degrees of freedom is checked by shuffles."""
    return df <= SMALL + 0.5


def shuffled(design: Design, model: Model, seed: int) -> tuple[list[Model], float]:
    """Models with other labels, none in a large study, and the chance that the true labels beat all others by luck."""
    if not is_small(max(each.free.sum() for each in model.carriers)):
        return [], 0
    orders = _orders(design, seed)
    centred = design.phenotype - design.phenotype.mean(axis=0)
    basis = np.linalg.qr(centred)[0]
    likeness = np.linalg.norm(basis.T @ basis[orders], 2, axis=(1, 2)).round(6)
    found: dict[bytes, Array] = {}
    for draw in np.argsort(likeness, kind="stable")[: np.count_nonzero(likeness < ALIKE)]:
        labels = centred[orders[draw]].round(9) + 0.0  # swapping two equal groups gives the same test
        found.setdefault(max(labels.tobytes(), (0.0 - labels).tobytes()), orders[draw])
    models = []
    for order in list(found.values())[:USED]:
        x = design.x.copy()
        x[:, 1 : 1 + model.contrasts] = design.phenotype[order]
        models.append(Model(replace(design, x=x), model.paired))
    return models, 1 / len(found) if 0 < len(found) < FEW else 0


def chosen(pos: Array, n_cpgs: int, reads: bool) -> Array:
    """Which positions to shuffle."""
    return pos % min(USED, n_cpgs // SHUFFLED[reads] | 1) == 0


def echoes(theirs: Arrays, own: Arrays) -> Array:
    """The tests of a shuffle that fit the true labels better still. They show the effect, not what chance does."""
    return theirs["score"] ** 2 * (1 + 1e-6) < np.fmax.reduce(own["score"] ** 2, axis=1, keepdims=True)


def null_shares(p: Array, shuffle: Array, tests: Array, floor: float) -> Array:
    """The share of the shuffles' tests that reach each of `LEVELS`, from their small p-values and numbers of tests."""
    if not tests.any():
        return np.zeros(len(LEVELS))
    counts = np.sort([np.searchsorted(np.sort(p[shuffle == i]), LEVELS) for i in np.flatnonzero(tests)], axis=0)
    if len(counts) > 2:  # a shuffle that happens to sort the sexes, or two batches, must not hide every true effect
        counts[-1] = np.minimum(counts[-1], STANDING_OUT * (counts[-2] + 1))
    return counts.sum(axis=0) / tests.sum() + floor


def raised(p: Array, shares: Array) -> Array:
    """A small part of p is added so that the tests keep their order."""
    if not shares.any():
        return p
    return np.maximum(p, np.interp(np.log(p), np.log(LEVELS), shares) + p / 100)


def _orders(design: Design, seed: int) -> Array:
    """For each draw, whose phenotype each sample gets. Draws go by name, so the order of the sheet does not matter."""
    by_name, subject = np.argsort(design.samples), design.subject
    draws = np.random.default_rng(seed).random((DRAWN, len(by_name)))[:, np.argsort(by_name)]
    if subject is None:
        subject = np.argsort(by_name)
    one = by_name[np.unique(subject[by_name], return_index=True)[1]]  # each subject's first sample
    if (design.phenotype == design.phenotype[one[subject]]).all():
        return one[np.argsort(draws[:, one])][:, subject]
    orders = np.empty(draws.shape, int)
    orders[:, by_name[np.argsort(subject[by_name], kind="stable")]] = np.argsort(subject + draws)
    return orders
