"""Skewed exposures, such as doses and pollutants, in which a few samples would decide every test."""

from dataclasses import replace

import numpy as np

from epiloom.design import Design

MAX_KURTOSIS = 5.0  # a normal exposure has 3
CAP = 2.5  # mean absolute deviations from the median: 2 SD, were the exposure normal


def cap_exposure(design: Design) -> Design:
    """The design with a heavy-tailed quantity's extreme values drawn in. Any other design is returned as it is.

    The capped values are scaled so that the exposure regresses on them with a slope of 1. They are then its
    instrument, and a linear effect keeps its size per unit of the exposure.
    """
    if design.contrasts != (design.roles.phenotype,):
        return design
    exposure = design.x[:, 1]
    squares = (exposure - exposure.mean()) ** 2
    if (squares**2).mean() <= MAX_KURTOSIS * squares.mean() ** 2:
        return design
    deviation = exposure - np.median(exposure)
    deviation /= np.abs(deviation).mean()
    x = design.x.copy()
    x[:, 1] = np.clip(deviation, -CAP, CAP)
    coefficients, _, rank, _ = np.linalg.lstsq(x, exposure)
    x[:, 1] *= coefficients[1]
    # Capping can leave no more than a covariate says, such as who smokes at all.
    return replace(design, x=x) if rank == x.shape[1] and coefficients[1] > 0 else design


def capping_note(design: Design) -> str:
    """A sentence for the methods, with a space before it, if the exposure is capped."""
    if cap_exposure(design) is design:
        return ""
    return (
        f" As '{design.roles.phenotype}' is heavy-tailed, its values were winsorised at {CAP:g} mean absolute "
        "deviations from the median and used as its instrument, so that effects remain per unit."
    )
