"""A sample's log2 ratios: its signals, less what the reference predicts for it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from epiloom import Array, Model, Sample
from epiloom.stats.screens import X, Y, rows_at, values_at
from epiloom_copy_number.building import clip, strata
from epiloom_copy_number.signals import MAD, by_chromosome

FITTED = 30_000  # about this many probes give the regression's few coefficients
WAVE = 65  # probes


@dataclass(frozen=True)
class Ratios:
    key: Array
    ratio: Array
    weight: Array  # the inverse of a probe's variance among the controls
    measured: float  # the share of the reference's autosomal probes that the sample has
    likeness: float  # the correlation of its log signals with the reference's


def log_ratios(sample: Sample, keys: Array, signal: Array, model: Model) -> Ratios:
    """To two copies, so that a man's X and Y lie below zero. `signal` is on the log scale, at the sample's `keys`."""
    arrays = model.arrays
    found = rows_at(arrays["key"], keys)
    signal = values_at(signal, found)
    share = np.isfinite(signal[arrays["key"] >> 32 < X]).mean()
    rows = np.flatnonzero(np.isfinite(signal))
    found, signal = found[rows], signal[rows]
    key, weight = arrays["key"][rows], 1 / arrays["variance"][rows].astype(float)
    if not share:
        return Ratios(key, signal, weight, 0, 0)
    mean, loadings = _without_member(sample.name, signal, model, rows)
    # The two colours are not equally bright, so a change of methylation could pass for one of copies.
    methylation = np.nan_to_num(sample.beta[found] - arrays["beta"][rows])
    # One probe's loadings are mostly noise. Their running mean shows the slow waves that follow GC content.
    waves = np.concatenate([uniform_filter1d(loadings[part], WAVE, axis=0) for part in by_chromosome(key)])
    x = np.column_stack([mean, mean**2, methylation, loadings, waves])
    autosomal = np.flatnonzero(key >> 32 < X)
    fitted = autosomal[:: 1 + len(autosomal) // FITTED]
    likeness = np.corrcoef(signal[fitted], mean[fitted])[0, 1] if np.ptp(signal[fitted]) else 0
    ratio = signal - mean + model.meta["one_copy"] * (key >> 32 == Y)
    ratio -= x @ _coefficients(x[fitted].astype(float), ratio[fitted], weight[fitted], key[fitted] >> 32).astype(
        x.dtype
    )
    return Ratios(key, ratio - np.median(ratio[autosomal]), weight, share, float(likeness))


def _without_member(name: str, signal: Array, model: Model, rows: Array) -> tuple[Array, Array]:
    """The means and loadings. A control of this run is taken out of them, or it would be compared with itself."""
    mean, loadings, private = (
        model.arrays["mean"][rows],
        model.arrays["loadings"][rows].astype(np.float32),
        model.private,
    )
    if name in private.get("members", ()):
        me = private["members"] == name
        for part, members, offset in strata(model.arrays["key"][rows], private):
            if members[me].any():
                own = clip(signal[part] - offset[me], private["centre"][rows[part]], private["limit"][rows[part]])
                step = ((own - mean[part]) / (members.sum() - 1)).astype(np.float32)
                scores = private["scores"][me] - private["scores"][members].mean(axis=0)
                mean[part] -= step
                loadings[part] -= step[:, None] * (members.sum() * scores).astype(np.float32)
    return mean, loadings


def _coefficients(x: Array, y: Array, weight: Array, chromosome: Array) -> Array:
    """Fitted within chromosomes and without outliers, so that the sample's true changes are not explained away."""
    first = np.flatnonzero(np.diff(chromosome, prepend=-1))
    sizes, both, kept = np.diff(first, append=len(y)), np.column_stack([x, y]), weight
    for _ in range(3):
        totals = np.maximum(np.add.reduceat(kept, first), 1e-12)[:, None]
        centred = both - np.repeat(np.add.reduceat(both * kept[:, None], first) / totals, sizes, axis=0)
        products = (centred.T * kept) @ centred
        coefficients = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1], rcond=1e-10)[0]
        distance = np.abs(centred @ np.append(-coefficients, 1)) * np.sqrt(weight)
        kept = weight * (distance <= 3 * MAD * np.median(distance))
    return coefficients
