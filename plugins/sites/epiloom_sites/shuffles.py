"""A check of a small study's p-values against what shuffled labels give on the same data.

Three samples against three can be split in ten ways, and every CpG that a common variant turns on or off fits one of
them perfectly. No t test can tell those from effects. The other splits show how many such CpGs and regions there are,
and a p-value is raised to the share of their tests that do as well.
"""

from dataclasses import replace

import numpy as np

from epiloom import Array, Design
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


def shuffled(design: Design, model: Model, seed: int) -> tuple[list[Model], float]:
    """Models with other labels, none in a large study, and the chance that the true labels beat all others by luck."""
    if max(each.free.sum() for each in model.carriers) > SMALL + 0.5:
        return [], 0
    rng = np.random.default_rng(seed)
    centred = design.phenotype - design.phenotype.mean(axis=0)
    basis = np.linalg.qr(centred)[0]
    found = {}
    for _ in range(DRAWN):
        order = _order(design, rng)
        likeness = round(np.linalg.norm(basis.T @ basis[order], 2), 6)
        labels = centred[order].round(9) + 0.0
        if likeness < ALIKE:  # swapping two equal groups gives the same test
            found.setdefault(max(labels.tobytes(), (0.0 - labels).tobytes()), (likeness, order))
    models = []
    for _, order in sorted(found.values(), key=lambda each: each[0])[:USED]:
        x = design.x.copy()
        x[:, 1 : 1 + model.contrasts] = design.phenotype[order]
        models.append(Model(replace(design, x=x), model.paired))
    return models, 1 / len(found) if 0 < len(found) < FEW else 0


def chosen(pos: Array, n_cpgs: int, reads: bool) -> Array:
    """Which positions to shuffle."""
    return pos % min(USED, n_cpgs // SHUFFLED[reads] | 1) == 0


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


def _order(design: Design, rng: np.random.Generator) -> Array:
    """Whose phenotype each sample gets. The draws go by name, so the order of the sheet does not matter."""
    names = np.argsort(np.argsort(design.samples))
    subject, draws = design.subject, rng.random(len(names))[names]
    if subject is None:
        return np.argsort(draws)[names]
    one = np.full(subject.max() + 1, 0)  # each subject's first sample by name
    one[subject[np.argsort(-names)]] = np.argsort(-names)
    if (design.phenotype == design.phenotype[one[subject]]).all():
        return one[np.argsort(draws[one])][subject]
    order = np.empty_like(names)
    order[np.lexsort((names, subject))] = np.lexsort((draws, subject))
    return order
