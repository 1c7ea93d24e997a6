"""The classifier's features: z-scores on the panel, and an embedding of the other probes that deviate."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array, Arrays, Run
from epiloom.stats.hashing import uniform
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.scores import Person, Scores, score_kind, score_person
from epiloom_clinical_outlier.tails import OUTLIER

# A probe must be an outlier in this many training samples. At the paper's size that keeps about its seventh of them.
DEVIATING_SAMPLES, DEVIATING_SHARE = 2, 0.01
MAX_VALUES = 250_000_000  # probes are thinned so that the training z-scores stay within this, however many deviate
CAP = 10.0  # on an embedded z-score, so that one failed probe cannot place a sample


@dataclass(frozen=True)
class Features:
    panel_key: Array
    loci: Array  # rows of the panel whose own z-scores are features
    global_key: Array
    weights: Array  # with `offset`, a regression from the global probes' z-scores to the embedding
    offset: Array
    chosen: Array  # the columns that the correlation filter left
    centre: Array
    scale: Array

    def of(self, scores: Scores, locus_z: Array, kind: str) -> Array:
        embedding = np.einsum("i,ij->j", capped(scores.at(self.global_key, kind)), self.weights, dtype=np.float64)
        values = np.concatenate([scores.at(self.panel_key, kind), embedding + self.offset, locus_z[self.loci]])
        return (np.nan_to_num(values)[self.chosen] - self.centre) / self.scale


def capped(z: Array) -> Array:
    return np.clip(np.nan_to_num(z), -CAP, CAP)


def training_rows(
    reference: Reference, keys: Array, beta: Array, people: list[Person], options: ScreenOptions, run: Run
) -> Arrays:
    """A block's share of the training data. Controls are scored leave-one-out, so that they look like new samples."""
    kind = score_kind(reference, options.score)
    by_person = zip(np.ascontiguousarray(beta.T), people, strict=True)
    z = np.array([score_person(reference, keys, values, person).at(keys, kind) for values, person in by_person])
    in_panel = reference.panel.covers(keys)
    deviating = (np.abs(z) > OUTLIER).sum(axis=0) >= max(DEVIATING_SAMPLES, int(DEVIATING_SHARE * len(people)))
    deviating &= ~in_panel & (uniform(keys.astype(np.uint64)) * run.n_cpgs * len(people) < MAX_VALUES)
    return {
        "training.panel_key": keys[in_panel],
        "training.panel_beta": beta[in_panel],
        "training.panel_z": z.T[in_panel],
        "training.global_key": keys[deviating],
        "training.global_z": capped(z.T[deviating]).astype(np.float16),
    }
