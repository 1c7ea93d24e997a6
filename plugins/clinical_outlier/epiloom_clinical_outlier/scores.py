"""One person's probes against the reference."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array
from epiloom.stats.screens import rows_at
from epiloom_clinical_outlier.curves import expect
from epiloom_clinical_outlier.probes import expit, gather, logit
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.strata import Probes, Smoother
from epiloom_clinical_outlier.tails import z_scores

AT_ONCE = 2**15  # probes, so that the steps between stay in the processor's cache and a genome is not held twice


@dataclass(frozen=True)
class Person:
    age: float
    female: float
    member: bool = False  # a control in the reference, and so scored leave-one-out

    def columns(self, smoother: Smoother) -> Array:
        return smoother.basis.columns(np.array([self.age]), np.array([self.female]))


@dataclass(frozen=True)
class Scores:
    """A row for each of the reference's probes that applies to this person, in genome order.

    The paper's z-scores are worked out on request, since most runs want them at few probes.
    """

    key: Array
    row: Array  # of the sample's sites; -1 where it has no value
    beta: Array
    y: Array  # its logit
    mean: Array  # of the logit at this age and sex
    sigma: Array
    overall: Array  # as in `Probes`
    calibrated: Array
    published: bool
    member: bool

    def expected(self, rows: Array) -> Array:
        """The reference's beta."""
        return expit(self.mean[rows], self.published)

    def z(self, kind: str, rows: Array | slice = slice(None)) -> Array:
        if kind == "calibrated":
            return self.calibrated[rows]
        y, mean, sigma = self.y[rows], self.mean[rows], self.sigma[rows]
        if kind == "adjusted":
            return (y - mean) / sigma
        centre, sd, count = self.overall[rows].T
        if self.member:
            deviation = y - centre
            others = (count - 1) * sd**2 - deviation**2 * count / (count - 1)
            centre, sd = centre - deviation / (count - 1), np.sqrt(np.maximum(others, 1e-4 * sd**2) / (count - 2))
        if kind == "unadjusted":
            return (y - centre) / sd
        return (2 * y - mean - centre) / (sigma + sd)  # regularised: mean and spread each halfway to the overall ones

    def at(self, keys: Array, kind: str) -> Array:
        """z-scores at these keys, NaN where there is none."""
        rows, z = rows_at(keys, self.key), np.full(len(keys), np.nan, dtype=np.float32)
        z[rows >= 0] = self.z(kind, rows[rows >= 0])
        return z


def score_kind(reference: Reference, score: str) -> str:
    return score if reference.published else "calibrated"


def score_person(reference: Reference, keys: Array, beta: Array, person: Person) -> Scores:
    strata, none, done = reference.strata_for(person.female), np.empty(0, np.float32), 0
    nothing = Scores(keys[:0], keys[:0], none, none, none, none, none.reshape(0, 3), none, False, False)
    total = sum(len(stratum.probes.key) for stratum in strata)
    arrays = {name: value for name, value in vars(nothing).items() if isinstance(value, np.ndarray)}
    joined = {name: np.empty((total, *value.shape[1:]), value.dtype) for name, value in arrays.items()}
    for stratum in strata:
        for start in range(0, len(stratum.probes.key), AT_ONCE):
            probes = stratum.probes.take(slice(start, start + AT_ONCE))
            own = slice(*keys.searchsorted([probes.key[0], probes.key[-1] + 1]))
            part = score_stratum(stratum.smoother, probes, keys[own], beta[own], person, reference.published)
            np.add(part.row, own.start, out=part.row, where=part.row >= 0)
            for name, column in joined.items():
                column[done : done + len(part.key)] = getattr(part, name)
            done += len(part.key)
    return Scores(**joined, published=reference.published, member=person.member)


def score_stratum(
    smoother: Smoother, probes: Probes, keys: Array, beta: Array, person: Person, published: bool
) -> Scores:
    found, row = gather(probes.key, keys, np.array(beta[:, None], dtype=np.float32))
    y = logit(found, published)
    expected = expect(probes.curves, smoother.prior, person.columns(smoother), y if person.member else None)
    y, mean, sigma = y[:, 0], expected.mean[:, 0], expected.sigma[:, 0]
    z = z_scores((y - mean) / expected.spread[:, 0], smoother.tail)
    return Scores(probes.key, row, found[:, 0], y, mean, sigma, probes.overall, z, published, person.member)
