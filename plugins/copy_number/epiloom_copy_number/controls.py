"""What a sample of the genome says of each control: its gain, its sex, its noise and its technical factors."""

import numpy as np

from epiloom import Array, Arrays, Block, Design, InputError, Run
from epiloom.stats.screens import X, Y, is_control, site_keys, thinned, usable_controls
from epiloom_copy_number.options import NAME
from epiloom_copy_number.signals import ONE_COPY, has_y, log_signal, medians, stated_male

SURVEYED = 10_000  # autosomal probes; a fifth as many of X, and all of Y
MIN_PROBES = 500
MAX_FACTORS = 10
MAX_NOISE = 2  # times the median control's SD


def survey(block: Block, design: Design, run: Run) -> Arrays:
    keys = site_keys(block.sites)
    share = np.select([keys >> 32 < X, keys >> 32 == X, keys >> 32 == Y], np.array([1, 8, 100]) * SURVEYED, 0)
    rows = np.flatnonzero(thinned(keys, share / max(run.n_cpgs, 1)))
    return {"key": keys[rows], "signal": log_signal(block.take(rows).keep_samples(is_control(design)).intensity)}


def learn(rows: Arrays, design: Design, run: Run, least: int) -> Arrays:
    keys, control = rows["key"], is_control(design)
    autosomal, names = keys >> 32 < X, np.array(design.samples)[control]
    if autosomal.sum() < MIN_PROBES:
        raise InputError(
            f"{NAME} needs at least {MIN_PROBES} probes on the autosomes, and the data has {autosomal.sum()}."
        )
    gain = medians(rows["signal"][autosomal], 0)
    centred = rows["signal"] - gain
    reasons = np.where(np.isin(names, list(run.failed)) | np.isnan(gain), "failed quality control", "").astype(object)
    usable = usable_controls(names, reasons, NAME, least)
    deviation = centred[autosomal] - medians(centred[autosomal][:, usable], 1)[:, None]
    noise = medians(np.abs(deviation), 0)
    reasons[usable[noise[usable] > MAX_NOISE * np.median(noise[usable])]] = "too noisy"
    kept = usable_controls(names, reasons, NAME, least)

    centred, read = centred[:, kept], has_y(keys, centred[:, kept])
    male = np.where(np.isnan(read), stated_male(design)[control][kept], read)
    return {
        "controls": names,
        "reasons": reasons.astype(str),
        "columns": np.flatnonzero(control)[kept],
        "members": names[kept],
        "gain": gain[kept],
        "male": male,
        "scores": _factor_scores(np.nan_to_num(deviation[:, kept]).clip(-1, 1)),
    } | _x_levels(centred[keys >> 32 == X], male)


def _x_levels(on_x: Array, male: Array) -> Arrays:
    """How far each control's X lies from two copies, so that both sexes can share one reference; and one copy's ratio.

    Either is NaN where these controls cannot say.
    """
    level = medians(on_x - medians(on_x - medians(on_x, 0), 1)[:, None], 0)
    women, men = (medians(level[male == sex], 0) for sex in (0, 1))
    one_copy = men - women if 2.5 * ONE_COPY < men - women < 0.4 * ONE_COPY else np.nan
    of_men = np.isnan(one_copy) and np.sum(male == 1) > np.sum(male == 0)
    return {
        "x_level": level - (men - ONE_COPY if of_men else women),
        "one_copy": np.array(one_copy),
        "of_men": np.array(of_men),
    }


def _factor_scores(deviation: Array) -> Array:
    """Controls by factors, orthonormal. At most half as many factors as controls, so that none can be rebuilt."""
    centred = deviation - deviation.mean(axis=1, keepdims=True, dtype=float)
    # Slow waves are small beside a probe's noise, but they are what passes for a change, so they count as much.
    slow = np.add.reduceat(centred, np.arange(0, len(centred), 8))
    count = min(deviation.shape[1] // 2, MAX_FACTORS)
    return np.linalg.eigh(centred.T @ centred + slow.T @ slow)[1][:, : -count - 1 : -1].copy()
