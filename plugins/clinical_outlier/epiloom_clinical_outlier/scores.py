"""One person's probes against the reference."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array
from epiloom_clinical_outlier.curves import expect
from epiloom_clinical_outlier.probes import expit, gather, logit
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.strata import Probes, Smoother
from epiloom_clinical_outlier.tails import z_scores


@dataclass(frozen=True)
class Person:
    age: float
    female: float
    member: bool = False  # a control in the reference, and so scored leave-one-out

    def columns(self, smoother: Smoother) -> Array:
        return smoother.basis.columns(np.array([self.age]), np.array([self.female]))


@dataclass(frozen=True)
class Scores:
    """A row for each of the reference's probes that applies to this person, in genome order."""

    key: Array
    row: Array  # of the sample's sites; -1 where it has no value
    beta: Array
    expected: Array  # beta
    calibrated: Array
    unadjusted: Array
    adjusted: Array
    regularised: Array

    def z(self, kind: str) -> Array:
        return getattr(self, kind)

    def at(self, keys: Array, kind: str) -> Array:
        """z-scores at these sorted keys, NaN where there is none."""
        return gather(keys, self.key, self.z(kind)[:, None])[0][:, 0]


def score_kind(reference: Reference, score: str) -> str:
    return score if reference.published else "calibrated"


def score_person(reference: Reference, keys: Array, beta: Array, person: Person) -> Scores:
    parts = [
        score_stratum(stratum.smoother, stratum.probes, keys, beta, person, reference.published)
        for stratum in reference.strata_for(person.female)
    ]
    nothing = Scores(*np.empty((2, 0), np.int64), *np.empty((6, 0), np.float32))
    return Scores(*map(np.concatenate, zip(*(vars(part).values() for part in [nothing, *parts]), strict=True)))


def score_stratum(
    smoother: Smoother, probes: Probes, keys: Array, beta: Array, person: Person, published: bool
) -> Scores:
    found, row = gather(probes.key, keys, np.array(beta[:, None], dtype=np.float32))
    y = logit(found, published)
    expected = expect(probes.curves, smoother.prior, person.columns(smoother), y if person.member else None)
    y, mean, sigma = y[:, 0], expected.mean[:, 0], expected.sigma[:, 0]
    centre, sd, count = probes.overall.T
    if person.member:
        deviation = y - centre
        others = (count - 1) * sd**2 - deviation**2 * count / (count - 1)
        centre, sd = centre - deviation / (count - 1), np.sqrt(np.maximum(others, 1e-4 * sd**2) / (count - 2))
    return Scores(
        probes.key,
        row,
        found[:, 0],
        expit(mean, published),
        calibrated=z_scores((y - mean) / expected.spread[:, 0], smoother.tail),
        unadjusted=(y - centre) / sd,
        adjusted=(y - mean) / sigma,
        regularised=(2 * y - mean - centre) / (sigma + sd),  # mean and spread each halfway to the overall ones
    )
