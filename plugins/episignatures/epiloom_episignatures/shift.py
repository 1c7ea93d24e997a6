"""A shift that a batch or a new basecaller gives to all of a sample's probes."""

import numpy as np

from epiloom import Array
from epiloom_episignatures.scoring import outlier_limit

# The shift is a broken line in the controls' mean beta, since values near 0 or 1 have little room to move.
KNOTS = [0, 0.15, 0.5, 0.85, 1]


def global_shift(residual: Array, mean: Array, variance: Array, effect: Array) -> Array:
    """The part of each column of `residual` that depends on a probe's level alone. No value may be missing.

    Every disorder's effects are fitted beside it, so that a patient's own signature is not taken for a shift. They
    cover the first rows.
    """
    line = np.column_stack([np.interp(mean, KNOTS, knot) for knot in np.eye(len(KNOTS))])
    x = np.column_stack([line, np.pad(effect, ((0, len(mean) - len(effect)), (0, 0)))])
    weighted = x.T / variance
    solver = np.linalg.pinv(weighted @ x, rcond=1e-10, hermitian=True) @ weighted
    coefficients = solver @ residual
    left = (residual - x @ coefficients).T
    limit = outlier_limit(left, np.sqrt(variance))
    coefficients += solver @ left.clip(-limit, limit).T
    return line @ coefficients[: len(KNOTS)]
