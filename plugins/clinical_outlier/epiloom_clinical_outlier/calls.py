"""Locus calls."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from epiloom import Array
from epiloom_clinical_outlier.curves import degrees_of_freedom, expect
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.probes import gather
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.scores import Person
from epiloom_clinical_outlier.strata import Loci
from epiloom_clinical_outlier.tails import OUTLIER, heavy_tail, normal_score

MIN_PROBES = 3  # a SNP or a failed bead moves one probe as far as a disorder moves them all
MIN_FOR_TAIL = 30  # controls
CHANGES = ("loss", "gain")
# Evidence is near the threshold when it meets one limit and this multiple of the other...
NEAR_P, NEAR_DELTA = 5, 0.8
# ...or when a change of this multiple of `min_delta` is an outlier among controls too few to give it a small p.
LARGE_DELTA = 1.5


@dataclass(frozen=True)
class Measures:
    """Loci by people, or a value per locus for one person. NaN where a locus could not be scored."""

    size: Array  # the reference's probes
    n_cpgs: Array  # of those, the ones measured
    beta: Array
    support: Array  # the change in beta without the probe that adds the most to it
    expected: Array
    spread: Array
    df: Array
    scatter: Array  # SD of the probes about their mean change, as a multiple of the controls'
    likeness: Array  # slope of the probes' betas on the controls': near 1, or near 0 for noise; NaN if those are level

    @property
    def delta(self) -> Array:
        return self.beta - self.expected

    @property
    def z(self) -> Array:
        return normal_score(self.delta / self.spread, self.df)

    @property
    def p(self) -> Array:
        return 2 * special.stdtr(self.df, -np.abs(self.delta / self.spread))

    def threshold(self, options: ScreenOptions) -> Array:
        """The least change that is called."""
        return np.maximum(self._critical(options.alpha) * self.spread, options.min_delta)

    def near(self, options: ScreenOptions) -> Array:
        """The least change that is not normal."""
        limits = [(self._critical(options.alpha), NEAR_DELTA), (self._critical(NEAR_P * options.alpha), 1)]
        least = [
            np.maximum(t * self.spread, share * options.min_delta) for t, share in [*limits, (OUTLIER, LARGE_DELTA)]
        ]
        return np.min(least, axis=0)

    def widened(self, sd: Array) -> Measures:
        """With a further error of known size, and Satterthwaite's degrees of freedom for the sum."""
        spread = np.hypot(self.spread, sd)
        df = np.minimum(self.df * (spread / self.spread) ** 4, np.maximum(self.df, MIN_FOR_TAIL))
        return replace(self, spread=spread, df=df)

    def _critical(self, p: float) -> Array:
        return -special.stdtrit(self.df, min(p, 1) / 2)


def measure(loci: Loci, beta: Array, columns: Array, members: bool) -> Measures:
    """`beta` holds the loci's probes by people. `members` are the controls that the loci were fitted to."""
    means, measured = loci.probes.means(beta)
    expected = expect(loci.curves, loci.prior, columns, means if members else None)
    size = np.broadcast_to(np.diff(loci.probes.offsets)[:, None], means.shape)
    missing = loci.scatter[:, None] * (1 / np.maximum(measured, 1) - 1 / np.maximum(size, 1))
    spread = np.sqrt(expected.spread**2 + missing)
    df = np.maximum(degrees_of_freedom(loci.curves, loci.prior) - members, 1)[:, None]
    if np.isfinite(loci.tail):
        spread *= np.where(df > loci.tail, np.sqrt((1 - 2 / loci.tail) / (1 - 2 / np.maximum(df, 3))), 1)
        df = np.minimum(df, loci.tail)

    delta, deviations = means - expected.mean, beta - loci.probes.baseline[:, None]
    least, greatest = loci.probes.extremes(deviations) - loci.probes.totals(deviations) / np.maximum(measured, 1)
    support = delta - np.where(delta < 0, least, greatest) / np.maximum(measured - 1, 1)
    mean = np.where(np.isfinite(spread), expected.mean, np.nan)
    usual = np.where(loci.scatter > 0, loci.scatter, np.nan)[:, None] * np.maximum(measured - 1, 1)
    apart, own, profile = map(loci.probes.within, (deviations, beta.astype(np.float64), beta - deviations))
    scatter = np.sqrt(np.maximum(apart, 0) / usual)
    likeness = (own + profile - apart) / (2 * np.where(profile > usual, profile, np.nan))
    return Measures(size, measured, means, support, mean, spread, np.broadcast_to(df, means.shape), scatter, likeness)


def with_tail(loci: Loci, beta: Array, columns: Array, polymorphic: Array) -> Loci:
    """Let the controls say how heavy the tails are: healthy people stray further than a normal distribution allows."""
    if len(columns) < MIN_FOR_TAIL:
        return loci
    measures = measure(loci, beta, columns, members=True)
    t = (measures.delta / measures.spread)[~polymorphic[:, None] & (measures.n_cpgs >= MIN_PROBES)]
    return replace(loci, tail=np.array(heavy_tail(t)))


def measure_person(reference: Reference, keys: Array, beta: Array, person: Person) -> Measures:
    whole = Measures(*np.zeros((2, len(reference.panel.name))), *np.full((7, len(reference.panel.name)), np.nan))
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
    """Each locus's call on its own evidence, and the reason for one that is neither a change nor plainly normal."""
    threshold = measures.threshold(options)
    reasons = {
        "polymorphic in healthy people": polymorphic,
        "the reference has no probes here for this sample": measures.size == 0,
        "under half of its probes were measured": np.isnan(measures.beta),
        f"fewer than {MIN_PROBES} probes": measures.n_cpgs < MIN_PROBES,
        "too few controls were measured here, or they do not vary": np.isnan(measures.spread),
        "the reference range is too wide to show even a complete change": threshold
        > np.maximum(measures.expected, 1 - measures.expected),
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    size, near = np.abs(measures.delta), measures.near(options)
    support = measures.support * np.sign(measures.delta)
    alone = (size >= near) & (support < near / 2)
    called = (size >= threshold) & (support >= threshold / 2)
    outcomes = {
        "no-call": reason != "",
        "loss": called & (measures.delta < 0),
        "gain": called,
        "inconclusive": (size >= near) & ~alone,
    }
    call = np.select(list(outcomes.values()), list(outcomes), "normal")
    reason = np.where((call == "normal") & alone, "one probe deviates, and the others do not", reason)
    return call, np.where(call == "inconclusive", "near the threshold", reason)


def affected_fraction(measures: Measures, call: Array) -> Array:
    """Rows for the share of affected cells and its 95% interval, if the change in those cells is complete."""
    room = np.select([call == "loss", call == "gain"], [measures.expected, 1 - measures.expected], np.nan)
    margin = special.stdtrit(measures.df, 0.975) * measures.spread * np.array([[0], [-1], [1]])
    return np.clip((np.abs(measures.delta) + margin) / np.maximum(room, 1e-6), 0, 1)
