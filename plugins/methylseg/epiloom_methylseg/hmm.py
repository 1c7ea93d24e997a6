"""Stage 4: hidden Markov models that smooth one chromosome's labels."""

from functools import cache

import numpy as np
lazy from hmmlearn.hmm import CategoricalHMM
lazy from scipy.linalg import expm

from epiloom import Array
from epiloom.compiled import kernel

STAY, STICKY_FIDELITY = 0.99995, 0.55  # a state's chance of lasting one more CpG, and of emitting its label
HOLDING, CONTINUOUS_FIDELITY = 1.5e6, 0.98  # where the published fit starts: bp in a state, and emission


def symmetric(diagonal: float, k: int) -> Array:
    """A k by k stochastic matrix that treats all states alike."""
    return np.where(np.eye(k, dtype=bool), diagonal, (1 - diagonal) / (k - 1))


def sticky(labels: Array) -> Array:
    """The sticky HMM's Viterbi path."""
    return _switching_path(labels, np.full(len(labels), _log_odds(STAY)), _log_odds(STICKY_FIDELITY))


def continuous(labels: Array, pos: Array, holding: int, fidelity: float) -> Array:
    """The Viterbi path when states last `holding` bp on average: the longer a gap, the cheaper a switch in it."""
    return _switching_path(
        labels, _penalties(holding).take(np.diff(pos, prepend=pos[0]), mode="clip"), _log_odds(fidelity)
    )


@cache
def _penalties(holding: int) -> Array:
    """Of a switch, by the gap in bp."""
    return np.log(1 + 4 / (np.exp(np.arange(20 * holding + 1).clip(1) * (4 / 3 / holding)) - 1))


def _log_odds(chance: float) -> float:
    """Against any one of the three other states."""
    return float(np.log(3 * chance / (1 - chance)))


def published_sticky(labels: Array, k: int) -> Array:
    """The same model through hmmlearn. Paths tie, and the original's boundaries follow hmmlearn's choice."""
    model = CategoricalHMM(k, n_features=k)
    model.startprob_ = np.full(k, 1 / k)
    model.transmat_, model.emissionprob_ = symmetric(STAY, k), symmetric(STICKY_FIDELITY, k)
    return model.predict(labels[:, None])


def published_continuous(labels: Array, pos: Array, k: int) -> Array:
    """The original's one round of fitting: emissions by EM, then rates from a Viterbi path."""
    gaps = np.diff(pos)
    steps = transitions((symmetric(0, k) - np.eye(k)) / HOLDING, gaps)
    emission = symmetric(CONTINUOUS_FIDELITY, k)
    for _ in range(5):
        counts = posterior(labels, steps, emission).T @ np.eye(k)[labels] + 1e-300
        before, emission = emission, counts / counts.sum(axis=1, keepdims=True)
        if ((emission - before) ** 2).sum() < 1e-6:
            break
    with np.errstate(divide="ignore"):
        path = _lagging_path(labels, np.log(steps), np.log(emission))
    return posterior(labels, transitions(_rates(path, gaps, k), gaps), emission).argmax(axis=1)


def _rates(path: Array, gaps: Array, k: int) -> Array:
    """Jump shares over mean run lengths. Runs meet midway between CpGs, and end at a gap of over `HOLDING`."""
    near, moved = gaps <= HOLDING, path[1:] != path[:-1]
    jumps = np.bincount((path[:-1] * k + path[1:])[moved & near], minlength=k * k).reshape(k, k) + 0.5
    time = sum(np.bincount(side, gaps * near / 2, minlength=k) for side in (path[:-1], path[1:]))
    time += HOLDING * (np.arange(k) == path[-1])  # the last run is taken to go on
    n_runs = np.bincount(path[np.append(True, moved | ~near)], minlength=k)
    holding = np.where(time > 0, time / n_runs.clip(1), HOLDING)
    rates = jumps / (jumps.sum(axis=1) * holding)[:, None]
    return rates - np.diag(rates.sum(axis=1))


def transitions(rates: Array, gaps: Array) -> Array:
    """exp(rates * gap) for each whole-numbered gap, as a product over the gap's bytes."""
    steps, unit = np.eye(len(rates)), expm(rates)
    for shift in range(0, 32, 8):
        powers = np.array([np.eye(len(rates)), unit])
        while len(powers) <= 256:
            powers = np.concatenate([powers, powers[1:] @ powers[-1]])
        steps, unit = steps @ powers[(gaps >> shift) & 255], powers[256]
    return steps


@kernel
def posterior(labels: Array, steps: Array, emission: Array) -> Array:
    """Forward-backward from a uniform start; `steps[i]` leads from CpG i to the next."""
    n, k = len(labels), len(emission)
    chance = np.empty((n, k))
    for i in range(n):
        total = 0.0
        for to in range(k):
            arriving = 0.0 if i else 1.0
            for at in range(k if i else 0):
                arriving += chance[i - 1, at] * steps[i - 1, at, to]
            chance[i, to] = arriving * emission[to, labels[i]]
            total += chance[i, to]
        for to in range(k):
            chance[i, to] /= total
    future, ahead = np.ones(k), np.empty(k)
    for i in range(n - 2, -1, -1):
        for to in range(k):
            ahead[to] = future[to] * emission[to, labels[i + 1]]
        total = 0.0
        for at in range(k):
            future[at] = 0.0
            for to in range(k):
                future[at] += steps[i, at, to] * ahead[to]
            total += chance[i, at] * future[at]
        for at in range(k):
            future[at] /= total
            chance[i, at] *= future[at]
    return chance


@kernel
def _switching_path(labels: Array, penalties: Array, reward: float) -> Array:
    """Viterbi for a symmetric model, in which a state either goes on or starts from the best so far."""
    n = len(labels)
    score, switched, leader = np.zeros(4), np.empty(n, dtype=np.uint8), np.empty(n, dtype=np.int8)
    best = 0
    for i in range(n):
        floor, bits = score[best] - penalties[i], 0
        for state in range(4):
            bits |= (score[state] < floor) << state
            score[state] = max(score[state], floor)
        switched[i], leader[i] = bits, best
        score[labels[i]] += reward
        if score[labels[i]] > score[best]:
            best = labels[i]
    path = np.empty(n, dtype=np.int8)
    for i in range(n - 1, -1, -1):
        path[i] = best
        if switched[i] >> best & 1:
            best = leader[i]
    return path


@kernel
def _lagging_path(labels: Array, log_steps: Array, log_emission: Array) -> Array:
    """Viterbi as the original runs it: each label is charged to the state before its own."""
    n, k = len(labels), len(log_emission)
    score, came = np.full((n, k), -np.inf), np.zeros((n, k), dtype=np.int64)
    for state in range(k):
        score[0, state] = log_emission[state, labels[0]]
    for i in range(1, n):
        for to in range(k):
            for at in range(k):
                value = score[i - 1, at] + log_steps[i - 1, at, to] + log_emission[at, labels[i]]
                if value > score[i, to]:
                    score[i, to], came[i, to] = value, at
    path = np.empty(n, dtype=np.int64)
    path[-1] = score[-1].argmax()
    for i in range(n - 1, 0, -1):
        path[i - 1] = came[i, path[i]]
    return path
