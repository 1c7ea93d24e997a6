"""The reference for one stratum (autosomes, or one sex's sex chromosomes): its probes and its loci."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array, Arrays
from epiloom.compiled import kernel
from epiloom_clinical_outlier.basis import Basis, make_basis
from epiloom_clinical_outlier.curves import Curves, Prior, enough_values, fit_curves, learn_prior
from epiloom_clinical_outlier.packing import pack, unpack
from epiloom_clinical_outlier.panel import Panel
from epiloom_clinical_outlier.probes import logit
from epiloom_clinical_outlier.tails import fit_tail, held_out_residuals


@dataclass(frozen=True)
class Smoother:
    """What a stratum's probes share."""

    basis: Basis
    prior: Prior
    tail: Array


@dataclass(frozen=True)
class Probes:
    key: Array
    curves: Curves
    overall: Array  # mean, SD and number of all the controls' values, whatever their age and sex

    def take(self, rows: Array | slice) -> Probes:
        return Probes(self.key[rows], self.curves.take(rows), self.overall[rows])


@dataclass(frozen=True)
class LocusProbes:
    """The probes of all loci, end to end."""

    key: Array
    offsets: Array
    baseline: Array  # the controls' mean beta

    def totals(self, values: Array) -> Array:
        """Sums over each locus's rows, skipping NaN."""
        running = np.cumsum(np.nan_to_num(values), axis=0, dtype=np.float64)
        return np.diff(np.concatenate([np.zeros((1, *values.shape[1:])), running])[self.offsets], axis=0)

    def within(self, values: Array) -> Array:
        """Sums of squares about each locus's mean."""
        return self.totals(values**2) - self.totals(values) ** 2 / np.maximum(self.totals(np.isfinite(values)), 1)

    def extremes(self, values: Array) -> Array:
        """The least and the greatest of each locus's rows, skipping NaN. Meaningless for a locus without probes."""
        padded = np.concatenate([values, np.full((1, values.shape[1]), np.nan)])
        return np.array([pick.reduceat(padded, self.offsets, axis=0)[:-1] for pick in (np.fmin, np.fmax)])

    def means(self, beta: Array) -> tuple[Array, Array]:
        """Loci by people: the mean beta, NaN with under half of the probes, and the number of probes measured.

        A missing probe would pull the mean towards the others' baselines, so deviations are averaged.
        """
        measured, size = self.totals(np.isfinite(beta)), np.diff(self.offsets)[:, None]
        level = self.totals(self.baseline[:, None]) / np.maximum(size, 1)
        means = level + self.totals(beta - self.baseline[:, None]) / np.maximum(measured, 1)
        return np.where((measured > 0) & (2 * measured >= size), means, np.nan), measured


@dataclass(frozen=True)
class Loci:
    """A row for each of the panel's loci. Those that lie in another stratum have no probes."""

    probes: LocusProbes
    prior: Prior
    curves: Curves
    scatter: Array  # variance of one probe about its locus, which each missing probe adds a share of
    tail: Array  # degrees of freedom of the controls' locus scores; infinite if their tails are not heavy


@dataclass(frozen=True)
class Stratum:
    smoother: Smoother
    probes: Probes
    loci: Loci

    def arrays(self, name: str) -> Arrays:
        parts = {
            "basis": self.smoother.basis,
            "prior": self.smoother.prior,
            "shared": {"tail": self.smoother.tail, "scatter": self.loci.scatter, "locus_tail": self.loci.tail},
            "locus_probes": self.loci.probes,
            "locus_prior": self.loci.prior,
            "locus_curves": self.loci.curves,
        }
        packed = {key: value for part, fields in parts.items() for key, value in pack(f"{name}.{part}", fields).items()}
        return packed | probe_arrays(name, self.probes)


def probe_arrays(name: str, probes: Probes) -> Arrays:
    rows = pack(f"{name}.probes", {"key": probes.key, "overall": probes.overall})
    return rows | pack(f"{name}.curves", probes.curves)


def open_stratum(name: str, arrays: Arrays) -> Stratum:
    own = unpack(name, arrays)

    def part(label: str) -> Arrays:
        return unpack(label, own)

    shared = part("shared")
    return Stratum(
        Smoother(Basis(**part("basis")), Prior(**part("prior")), shared["tail"]),
        Probes(curves=Curves(**part("curves")), **part("probes")),
        Loci(
            LocusProbes(**part("locus_probes")),
            Prior(**part("locus_prior")),
            Curves(**part("locus_curves")),
            shared["scatter"],
            shared["locus_tail"],
        ),
    )


def learn_smoother(beta: Array, age: Array, female: Array, published: bool) -> tuple[Smoother, Array]:
    """What these probes share, and the controls' held-out residuals at them."""
    y = logit(beta, published)
    basis = make_basis(age, female)
    residuals = held_out_residuals(y, age, female, published)
    prior = learn_prior(y, basis, basis.columns(age, female), published)
    return Smoother(basis, prior, fit_tail(residuals)), residuals


def fit_probes(keys: Array, y: Array, members: Array, columns: Array, prior: Prior) -> Probes:
    """The probes that can be fitted. `y` holds all controls, of whom `members` belong to this stratum."""
    curves = fit_curves(y if members.all() else y[:, members], columns, prior)
    return Probes(keys, curves, _moments(np.ascontiguousarray(y))).take(np.isfinite(curves.sigma))


def fit_loci(panel: Panel, keys: Array, beta: Array, columns: Array, prior: Prior) -> Loci:
    """Each locus's mean beta is fitted as one variable: its probes move together, so their z-scores do not add up."""
    usable = enough_values(beta)
    rows, offsets = panel.rows(keys[usable])
    beta = beta[usable][rows]
    probes = LocusProbes(keys[usable][rows], offsets, np.nanmean(beta.astype(np.float64), axis=1))
    deviations = beta - probes.baseline[:, None]
    means, measured = probes.means(beta)
    scatter = probes.within(deviations).sum(axis=1) / np.maximum(np.maximum(measured - 1, 0).sum(axis=1), 1)
    return Loci(probes, prior, fit_curves(means, columns, prior), scatter, tail=np.array(np.inf))


@kernel
def _moments(y: Array) -> Array:
    moments = np.empty((len(y), 3), dtype=np.float32)
    for row in range(len(y)):
        count, total, squares = 0.0, 0.0, 0.0
        for value in y[row]:
            if not np.isnan(value):
                count += 1
                total += value
                squares += np.float64(value) ** 2
        moments[row, 0] = total / count
        moments[row, 1] = np.sqrt((squares - total * total / count) / (count - 1))
        moments[row, 2] = count
    return moments
