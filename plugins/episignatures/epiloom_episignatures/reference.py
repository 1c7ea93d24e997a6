"""What is known of the signatures and of the controls. None of it is one person's value."""

from dataclasses import dataclass, fields

import numpy as np

from epiloom import Array, Arrays

FORMAT = 1
PRIOR_DF = 4  # of the typical probe's variance, in each probe's own


@dataclass(frozen=True)
class Panel:
    """The reference's probes are the signatures' in genome order, and then others, which only measure a shift."""

    names: Array
    disorders: Array
    size: Array  # probes of each signature as it was given, measured here or not
    key: Array  # of every probe of the reference
    effect: Array  # the signatures' probes by signatures: mean beta in cases less controls, 0 where unknown
    selected: Array  # the same shape: which probes make up each signature


@dataclass(frozen=True)
class Controls:
    count: Array
    mean: Array
    variance: Array
    root: Array  # root.T @ root is the covariance of the signatures' probes
    per_read: Array  # the mean of 1 / depth at each probe; 0 without counts


@dataclass(frozen=True)
class Reference:
    panel: Panel
    controls: Controls
    # For each signature, among controls that were each scored against the others:
    spread: Array  # the root mean square of their scores
    misfit: Array  # their mean squared residual

    def arrays(self) -> Arrays:
        return vars(self.panel) | vars(self.controls) | {"spread": self.spread, "misfit": self.misfit}


def open_reference(arrays: Arrays) -> Reference:
    panel, controls = ({field.name: arrays[field.name] for field in fields(part)} for part in (Panel, Controls))
    return Reference(Panel(**panel), Controls(**controls), arrays["spread"], arrays["misfit"])


def summarise(values: Array, per_read: Array, panel: Panel) -> Controls:
    """From probes by controls, with no gaps."""
    count, mean = values.shape[1], values.mean(axis=1)
    root = (values[: len(panel.effect)] - mean[: len(panel.effect), None]).T / np.sqrt(count - 1)
    return Controls(np.array(count), mean, values.var(axis=1, ddof=1), root, per_read)


def moderated(variance: Array, count: Array | int) -> Array:
    """Drawn towards the typical probe's, since a few controls can agree by chance."""
    typical = np.maximum(np.median(variance, axis=-1, keepdims=True), 1e-8)
    return ((count - 1) * variance + PRIOR_DF * typical) / (count - 1 + PRIOR_DF)
