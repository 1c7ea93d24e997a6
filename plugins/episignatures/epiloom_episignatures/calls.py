"""From one sample's values to its result."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from epiloom import Array
from epiloom_episignatures.reference import Reference, moderated
from epiloom_episignatures.scoring import Fit, Scores, assessable, fit_signature, score
from epiloom_episignatures.shift import global_shift

# Each is a least score and a greatest p. A match is closer to a patient than to a control, and beyond chance.
MATCH, PARTIAL, POSSIBLE = (0.5, 0.001), (0.3, 0.005), (0.5, 0.05)
WEAK_MATCH = 0.0001  # the greatest p for a score that is clearly below a typical patient's
CHANCES = 10  # imprecise signatures at the depth of the samples on which a match's p was chosen
MAX_NOISE = 2
MIN_FOR_SCATTER = 10  # signatures
MAX_SHIFT = 0.2
SLOPES = (0.7, 1.3)  # of a sample's values on the controls' means; random values have 0
MIN_OUTSIDE = 100  # probes outside a signature, without which it cannot be told from a shift


@dataclass(frozen=True)
class Finding:
    result: str
    reason: str
    scores: Scores
    call: Array  # by signature: match, suspected, explained, excluded, not excluded or not assessed
    n_probes: Array
    best: int | None = None  # the signature that the result names
    noise: float = np.nan
    shift: float = np.nan
    residual: Array | None = None  # at the signatures' probes, from the controls' mean, after the shift


def unassessed(reference: Reference, reason: str, noise: float = np.nan, shift: float = np.nan) -> Finding:
    """A no-call shows no scores, since a reader would take them for results."""
    nothing = np.full(len(reference.spread), np.nan)
    scores = Scores(nothing, nothing, nothing, nothing, int(reference.controls.count) - 1)
    call = np.full(len(nothing), "not assessed")
    return Finding("no-call", reason, scores, call, np.zeros(len(nothing), int), None, noise, shift)


def assess(reference: Reference, beta: Array, depth: Array | None = None) -> Finding:
    """`beta` and `depth` are at the reference's probes, with NaN for a missing beta."""
    panel, controls = reference.panel, reference.controls
    measured, size = np.isfinite(beta), len(panel.effect)
    n_probes = panel.selected[measured[:size]].sum(axis=0)
    usable = assessable(panel, measured[:size]) & (measured.sum() - n_probes >= MIN_OUTSIDE)
    if 2 * usable.sum() < len(usable):
        return unassessed(
            reference, f"Too few probes were measured: {usable.sum()} of {len(usable)} signatures had enough."
        )

    extra = np.zeros(len(beta))
    if depth is not None:
        level = np.clip(controls.mean, 0.05, 0.95)
        extra = level * (1 - level) * (1 / np.fmax(depth, 1) - controls.per_read)
    variance = moderated(controls.variance, controls.count) + np.maximum(extra, 0)
    residual, mean = beta - controls.mean, controls.mean[measured]
    line = global_shift(residual[measured], mean, variance[measured], panel.effect[measured[:size]])
    shift, slope = line.mean(), 1 + np.polyfit(mean, line, 1)[0]
    if abs(shift) > MAX_SHIFT or not SLOPES[0] <= slope <= SLOPES[1]:
        reason = (
            "The sample differs from the controls throughout, by more than can be corrected: its values are shifted "
            f"by {shift:+.2f}, and follow the controls' with a slope of {slope:.2f} in place of 1."
        )
        return unassessed(reference, reason, shift=shift)
    residual[measured] = (residual[measured] - line) / slope  # what flattens all values flattens a signature too
    fits = {each: fit_signature(reference, each, measured, extra) for each in np.flatnonzero(usable).tolist()}
    return _decide(reference, fits, residual[:size], n_probes, shift)


def reaches(scores: Scores, level: tuple[float, float]) -> Array:
    return (scores.score >= level[0]) & (scores.p < level[1])


def _is_match(scores: Scores, best: int, scatter: float) -> bool:
    """A disorder that is not listed often resembles one that is: weakly, among others, or in the wrong pattern."""
    # Noise can lift only an imprecise signature to a match's score. Shallow reads make more of them, each another
    # chance of a false match, and then p must be smaller.
    imprecise = int(np.sum(scores.se * stdtrit(scores.df, 1 - MATCH[1]) > MATCH[0]))
    below_typical = scores.score[best] + scores.reach[best] < 1
    weak = scores.p[best] >= (WEAK_MATCH if below_typical else MATCH[1] * CHANCES / max(imprecise, CHANCES))
    among_others = scores.t[best] < 2 * scatter
    misshapen = scores.noise[best] > max(3, 1 + scores.signal[best])
    return bool(reaches(scores, MATCH)[best] and not (weak or among_others or misshapen))


def _decide(reference: Reference, fits: dict[int, Fit], residual: Array, n_probes: Array, shift: float) -> Finding:
    names, scores = reference.panel.names, score(reference, fits, residual)
    suspected = reaches(scores, PARTIAL) | reaches(scores, POSSIBLE)
    best = int(np.argmax(np.where(suspected, scores.t, -np.inf))) if suspected.any() else None
    is_best = np.arange(len(names)) == best
    rest, scatter = scores, 1.0
    if best is not None:
        # Syndromes share probes, so the others are judged on what the best one leaves. What is not known of its effects
        # scatters all their scores, and a rival must stand out from that.
        rest = score(reference, fits, residual - scores.score[best] * reference.panel.effect[:, best])
        if len(fits) >= MIN_FOR_SCATTER:
            scatter = max(1, 1.4826 * np.nanmedian(np.abs(rest.t[~is_best])))
        rest = replace(rest, se=rest.se * scatter)
    remains = reaches(rest, PARTIAL) | reaches(rest, POSSIBLE)
    stands_out = reaches(replace(scores, se=scores.se * scatter), MATCH)
    rivals = (reaches(rest, MATCH) | (stands_out & remains)) & ~is_best
    positive = best is not None and not rivals.any() and _is_match(scores, best, scatter)
    noise = float(np.nanmedian(rest.noise))
    # A strong disorder disturbs most probes, which looks like noise.
    if noise > MAX_NOISE and not (positive and stands_out[best]):
        reason = f"The sample is too noisy: its variance is {noise:.1f} times what is expected, over {MAX_NOISE}."
        return unassessed(reference, reason, noise, shift)

    excluded = scores.score + scores.reach < 1
    call = np.select(
        [np.isnan(scores.score), is_best & positive, is_best | remains, suspected, excluded],
        ["not assessed", "match", "suspected", "explained", "excluded"],
        "not excluded",
    )
    open_ones = names[np.isin(call, ["not assessed", "not excluded"])]
    if positive:
        result, reason = "positive", f"Matches the {names[best]} signature, with a score of {scores.score[best]:.2f}."
    elif rivals.any():
        result, reason = "inconclusive", f"More than one signature fits: {', '.join(names[is_best | rivals])}."
    elif best is not None:
        result = "inconclusive"
        reason = f"Resembles the {names[best]} signature, with a score of {scores.score[best]:.2f}, short of a match."
    elif 2 * len(open_ones) > len(names):
        reason = f"Too little evidence: {len(open_ones)} of {len(names)} signatures could not be excluded."
        return unassessed(reference, reason, noise, shift)
    else:
        result, reason = (
            "negative",
            f"No signature matches, and {len(names) - len(open_ones)} of {len(names)} are excluded.",
        )
        reason += f" Not excluded: {', '.join(open_ones)}." if len(open_ones) else ""
    return Finding(result, reason, scores, call, n_probes, best, noise, shift, residual)
