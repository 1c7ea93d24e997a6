"""Locus calls."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from epiloom import Array
from epiloom_clinical_outlier.curves import degrees_of_freedom, expect
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.probes import gather
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.scores import Person
from epiloom_clinical_outlier.strata import Loci
from epiloom_clinical_outlier.tails import normal_score


@dataclass(frozen=True)
class Measures:
    """Loci by people, or a value per locus for one person. NaN where a locus could not be scored."""

    size: Array  # the reference's probes
    n_cpgs: Array  # of those, the ones measured
    beta: Array
    expected: Array
    spread: Array
    df: Array

    @property
    def delta(self) -> Array:
        return self.beta - self.expected

    @property
    def z(self) -> Array:
        return normal_score(self.delta / self.spread, self.df)

    @property
    def p(self) -> Array:
        return 2 * special.stdtr(self.df, -np.abs(self.delta / self.spread))

    def reach(self, options: ScreenOptions) -> Array:
        """The least change that is called."""
        return np.maximum(-special.stdtrit(self.df, options.alpha / 2) * self.spread, options.min_delta)


def measure(loci: Loci, beta: Array, columns: Array, members: bool) -> Measures:
    """`beta` holds the loci's probes by people. `members` are the controls that the loci were fitted to."""
    means, measured = loci.probes.means(beta)
    expected = expect(loci.curves, loci.prior, columns, means if members else None)
    size = np.broadcast_to(np.diff(loci.probes.offsets)[:, None], means.shape)
    missing = loci.scatter[:, None] * (1 / np.maximum(measured, 1) - 1 / np.maximum(size, 1))
    df = np.maximum(degrees_of_freedom(loci.curves, loci.prior) - members, 1)
    return Measures(
        size,
        measured,
        means,
        np.where(np.isfinite(expected.spread), expected.mean, np.nan),
        np.sqrt(expected.spread**2 + missing),
        np.broadcast_to(df[:, None], means.shape),
    )


def measure_person(reference: Reference, keys: Array, beta: Array, person: Person) -> Measures:
    whole = Measures(*np.zeros((2, len(reference.panel.name))), *np.full((4, len(reference.panel.name)), np.nan))
    values = np.array(beta[:, None], dtype=np.float32)
    for stratum in reference.strata_for(person.female):
        wanted, order = np.unique(stratum.loci.probes.key, return_inverse=True)  # loci may overlap
        found = gather(wanted, keys, values)[0][order]
        part = measure(stratum.loci, found, person.columns(stratum.smoother), person.member)
        here = part.size[:, 0] > 0
        for name, column in vars(part).items():
            getattr(whole, name)[here] = column[here, 0]
    return whole


def call_loci(measures: Measures, polymorphic: Array, options: ScreenOptions) -> tuple[Array, Array]:
    """Each locus's call, and the reason where it is `no-call`."""
    reach = measures.reach(options)
    reasons = {
        "polymorphic in healthy people": polymorphic,
        "the reference has no probes here for this sample": measures.size == 0,
        "under half of its probes were measured": np.isnan(measures.beta),
        "too few controls were measured here, or they do not vary": np.isnan(measures.spread),
        "the reference range is too wide to show even a complete change": reach
        > np.maximum(measures.expected, 1 - measures.expected),
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    direction = [reason != "", measures.delta <= -reach, measures.delta >= reach]
    return np.select(direction, ["no-call", "loss", "gain"], "normal"), reason


def affected_fraction(measures: Measures, call: Array) -> Array:
    """Rows for the share of affected cells and its 95% interval, if the change in those cells is complete."""
    room = np.select([call == "loss", call == "gain"], [measures.expected, 1 - measures.expected], np.nan)
    margin = special.stdtrit(measures.df, 0.975) * measures.spread * np.array([[0], [-1], [1]])
    return np.clip((np.abs(measures.delta) + margin) / np.maximum(room, 1e-6), 0, 1)
