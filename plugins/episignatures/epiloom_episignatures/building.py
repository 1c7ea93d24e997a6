"""A new reference from the run's controls."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from epiloom import Array, Arrays, Block, Design, InputError, Model, Run
from epiloom.stats.screens import X, is_control, provenance, rows_at, site_keys, thinned, usable_controls
from epiloom_episignatures.calls import MATCH, MAX_NOISE, MAX_SHIFT, MIN_OUTSIDE
from epiloom_episignatures.options import NAME, SignatureOptions
from epiloom_episignatures.reference import FORMAT, Controls, Panel, Reference, moderated, summarise
from epiloom_episignatures.scoring import MIN_PROBES, assessable, held_out
from epiloom_episignatures.shift import global_shift

OUTSIDE = 4000  # about this many probes outside the signatures help to measure a shift
MIN_SHARE = 0.8  # of the controls, that must have a value at a probe


def survey(block: Block) -> Arrays:
    return {"named": np.array(["probe" in block.sites])}


def control_values(block: Block, signatures: Arrays, design: Design, run: Run) -> Arrays:
    """At the signatures' probes and at a few others. `probe` is the row among the signatures', or -1."""
    keys, sites = site_keys(block.sites), signatures["sites"]
    probe = rows_at(keys, sites) if sites.dtype.kind == "i" else pd.Index(sites).get_indexer(block.sites["probe"])
    outside = thinned(keys, OUTSIDE / max(run.n_cpgs, 1)) & (keys >> 32 < X)
    rows = np.flatnonzero((probe >= 0) | outside)
    controls = block.take(rows).keep_samples(is_control(design))
    values = controls.beta()
    depth = np.full(values.shape, np.inf) if controls.coverage is None else controls.coverage
    values[depth == 0] = np.nan
    per_read = 1 / np.maximum(depth, 1).astype(np.float32)
    return {"key": keys[rows], "probe": probe[rows], "values": values.astype(np.float32), "per_read": per_read}


def build_model(
    rows: Arrays, signatures: Arrays, design: Design, options: SignatureOptions, run: Run, least: int
) -> Model:
    names = np.array(design.samples)[is_control(design)]
    counts = np.isfinite(rows["values"]).sum(axis=0)
    reasons = np.where(2 * counts < np.median(counts), "too few values", "").astype(object)
    reasons[np.isin(names, list(run.failed))] = "failed quality control"
    while True:  # an odd control can hide a lesser one, so the rest are judged again without it
        kept = usable_controls(names, reasons, NAME, least)
        panel, values, per_read, shifts = _prepare(rows, signatures, kept)
        scores, misfits = held_out(values, panel)
        reasons[kept] = _oddities(panel, scores, misfits, shifts)
        if not any(reasons[kept]):
            break
    reference = calibrated(panel, summarise(values, per_read, panel), scores, misfits)
    meta = provenance(design, options, run) | {
        "controls": len(kept),
        "signatures": {key: signatures[key].item() for key in ("source", "version", "model_labelled")},
    }
    private = {"members": names[kept], "values": values, "scores": scores, "misfits": misfits}
    private |= {"controls": names, "reasons": reasons.astype(str)}
    return Model(FORMAT, meta, replace(reference, controls=_anonymous(reference.controls)).arrays(), private)


def calibrated(panel: Panel, controls: Controls, scores: Array, misfits: Array) -> Reference:
    return Reference(panel, controls, np.sqrt(np.mean(scores**2, axis=0)), misfits.mean(axis=0))


def without_member(reference: Reference, private: Arrays, name: str) -> Reference:
    """A control of this run is scored against the others."""
    if name not in private.get("members", ()):
        return reference
    others = private["members"] != name
    controls = summarise(private["values"][:, others], reference.controls.per_read, reference.panel)
    return calibrated(reference.panel, controls, private["scores"][others], private["misfits"][others])


def _prepare(rows: Arrays, signatures: Arrays, kept: Array) -> tuple[Panel, Array, Array, Array]:
    """The panel, and these controls' values with gaps filled and shifts removed, their 1 / depth, and the shifts."""
    measured = np.isfinite(rows["values"][:, kept])
    usable = np.flatnonzero(measured.mean(axis=1) >= MIN_SHARE)
    order = usable[np.argsort(rows["probe"][usable] < 0, kind="stable")]
    probe = rows["probe"][order][rows["probe"][order] >= 0]
    panel = Panel(
        signatures["names"],
        signatures["disorders"],
        signatures["selected"].sum(axis=0),
        rows["key"][order],
        signatures["effect"][probe],
        signatures["selected"][probe],
    )
    _check_probes(panel, signatures)
    values, measured = rows["values"][np.ix_(order, kept)].astype(float), measured[order]
    mean = np.nanmean(values, axis=1)
    residual = np.nan_to_num(values - mean[:, None])
    line = global_shift(residual, mean, moderated(residual.var(axis=1, ddof=1), len(kept)), panel.effect)
    per_read = np.mean(rows["per_read"][np.ix_(order, kept)], axis=1, where=measured)
    return panel, mean[:, None] + np.where(measured, residual - line, 0), per_read, line.mean(axis=0)


def _check_probes(panel: Panel, signatures: Arrays) -> None:
    usable = assessable(panel, np.ones(len(panel.effect), bool))
    if 2 * usable.sum() < len(usable):
        raise InputError(
            f"The controls have {len(panel.effect):,} of the {len(signatures['sites']):,} probes of "
            f"{signatures['source']}, which is enough for {usable.sum()} of its {len(usable)} signatures. Each needs "
            f"half of its probes, and at least {MIN_PROBES}. Check that the genome build and the array are the same."
        )
    if len(panel.key) - panel.selected.sum(axis=0).max() < MIN_OUTSIDE:
        raise InputError(
            f"The data needs at least {MIN_OUTSIDE} probes outside each signature, to tell it from a batch's shift. "
            "Give all of the samples' probes."
        )


def _oddities(panel: Panel, scores: Array, misfits: Array, shifts: Array) -> list[str]:
    """Why each control should stay out, or nothing."""
    noise = np.nanmedian(misfits / np.median(misfits, axis=0), axis=1)
    # Two affected controls would excuse each other, so the yardstick leaves out all who look affected.
    plain = scores < MATCH[0]
    with np.errstate(all="ignore"):
        t = scores / np.sqrt(np.sum(scores**2, axis=0, where=plain) / plain.sum(axis=0))
    t = np.where(~plain & (t > stdtrit(len(scores) - 2, 1 - MATCH[1])), t, 0)
    return [
        f"matches the {panel.names[own.argmax()]} signature" if own.any() else
        "too noisy" if loud > MAX_NOISE else
        "differs from the others throughout" if abs(shift) > MAX_SHIFT else ""
        for own, loud, shift in zip(t, noise, shifts, strict=True)
    ]  # fmt: skip


def _anonymous(controls: Controls) -> Controls:
    """The same covariance from its principal axes, in place of each person's residuals."""
    _, lengths, axes = np.linalg.svd(controls.root, full_matrices=False)
    root = (lengths[:, None] * axes)[: controls.count - 1]
    return replace(controls, root=root.astype(np.float32))
