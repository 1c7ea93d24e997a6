"""The reference: each probe's usual signal and noise, and how it answers to the controls' technical factors."""

from typing import Any

import numpy as np

from epiloom import Array, Arrays, Block, Model
from epiloom.stats.screens import X, Y, site_keys
from epiloom_copy_number.signals import MAD, ONE_COPY, log_signal, medians

PRIOR_DF = 8  # of the typical probe's variance, in each probe's own
STORED = ("key", "mean", "beta", "loadings")


def strata(keys: Array, learned: Arrays) -> list[tuple[Array, Array, Array]]:
    """The autosomes, X and Y: their probes, the controls who stand for them, and what to take from their signals."""
    chromosome, gain = keys >> 32, learned["gain"]
    return [
        (chromosome < X, np.isfinite(gain), gain),
        (chromosome == X, np.isfinite(learned["x_level"]), gain + learned["x_level"]),
        (chromosome == Y, (learned["male"] == 1) & (np.sum(learned["male"] == 1) >= 2), gain),
    ]


def fit_block(block: Block, learned: Arrays) -> Arrays:
    keys, parts = site_keys(block.sites), []
    for rows, own, offset in strata(keys, learned):
        if own.any():
            part, columns = block.take(np.flatnonzero(rows)), learned["columns"][own]
            signal = log_signal(part.intensity)[:, columns] - offset[own]
            fitted = _fit(signal, part.beta()[:, columns], learned["scores"][own]) | {"key": keys[rows]}
            parts.append({name: values[fitted["count"] >= max(2, own.sum() / 2)] for name, values in fitted.items()})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _fit(signal: Array, beta: Array, scores: Array) -> Arrays:
    # A control's own deletion must not become the normal level, so each value is kept near the probe's median.
    centre = medians(signal, 1)
    limit = np.maximum(3 * MAD * medians(np.abs(signal - centre[:, None]), 1), 0.2)
    clipped = clip(signal, centre[:, None], limit[:, None])
    mean = clipped.mean(axis=1, dtype=float)
    deviation = clipped - mean[:, None]
    scores = scores - scores.mean(axis=0)
    loadings = deviation @ scores
    # What the factors leave, unless there are too few men to say so on Y.
    factors = scores.shape[1] * (len(scores) >= 2 * scores.shape[1])
    left = deviation - loadings @ np.linalg.pinv(scores) if factors else deviation
    count = np.isfinite(signal).sum(axis=1)
    # A median beta is somebody's own, so it is rounded far beyond a measurement's precision.
    fitted = {
        "mean": mean,
        "centre": centre,
        "limit": limit,
        "beta": np.round(medians(beta, 1) * 20) / 20,
        "squares": (left**2).sum(axis=1),
    }
    return {name: values.astype(np.float32) for name, values in fitted.items()} | {
        "loadings": loadings.astype(np.float16),
        "count": count.astype(np.int32),
        "df": np.maximum(count - 1 - factors, 0).astype(np.int32),
    }


def clip(signal: Array, centre: Array, limit: Array) -> Array:
    """A missing signal takes the centre."""
    return centre + np.nan_to_num(signal - centre).clip(-limit, limit)


def build_model(rows: Arrays, learned: Arrays, version: int, provenance: dict[str, Any]) -> Model:
    typical = max(np.median(rows["squares"] / np.maximum(rows["df"], 1)), 1e-6)
    variance = (rows["squares"] + PRIOR_DF * typical) / (rows["df"] + PRIOR_DF)
    variance[rows["key"] >> 32 == Y] *= 4  # the factors are of all controls, so they remove less from the men's Y
    measured = bool(np.isfinite(learned["one_copy"]))
    meta = provenance | {
        "controls": len(learned["members"]),
        "one_copy": round(float(learned["one_copy"]), 4) if measured else ONE_COPY,
        "sexes": "FM" if measured else "M" if learned["of_men"] else "F",  # whose level of X is known
    }
    arrays = {name: rows[name] for name in STORED} | {"variance": variance.astype(np.float32)}
    return Model(version, meta, arrays, learned | {name: rows[name] for name in ("centre", "limit")})
