"""Age and sex as columns that are orthonormal over the controls, shared by all probes."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array

SEGMENTS = 8
MIN_TO_ADJUST = 8  # controls; each further three buy a column of the spline
MARGIN = 0.25  # on the age axis: 10 days at birth, 5 months at 2 years, 3 years at 70
INTO_GAP = 1.5  # on the age axis: how far into a gap between controls the curves are trusted
AGES = np.concatenate([[0], np.geomspace(0.001, 150, 4000)])


def age_axis(age: Array) -> Array:
    """Logarithmic in infancy and linear in adults: of a lifetime's length, the first year takes a fifth."""
    return np.log(age + 0.1) + age / 15


def covered_ages(age: Array) -> Array:
    """Spans of age, a row each, that these controls speak for. Rounded outwards, so they give away nobody's age."""
    axis = np.sort(age_axis(age))
    gaps = np.flatnonzero(np.diff(axis) > 2 * INTO_GAP)
    edges = [[axis[0] - MARGIN, *axis[gaps + 1] - INTO_GAP], [*axis[gaps] + INTO_GAP, axis[-1] + MARGIN]]
    low, high = np.interp(edges, age_axis(AGES), AGES)
    steps = [np.where(years < 2, 20, np.where(years < 10, 2, 1)) for years in (low, high)]
    return np.column_stack([np.floor(low * steps[0]) / steps[0], np.ceil(high * steps[1]) / steps[1]])


@dataclass(frozen=True)
class Basis:
    """Column 0 is the trend with age, column 1 is sex, and the rest bend the trend, smoothest first.

    A term that the controls cannot support is a column of zeros.
    """

    span: Array  # ages beyond these two are scored as at the nearer one
    centre: Array
    rotation: Array
    room: Array  # each column's relative prior variance, 0 for an absent term

    def columns(self, age: Array, female: Array) -> Array:
        """A row per person. An unknown age or sex (NaN) counts as the controls' average."""
        centred = np.nan_to_num(_raw_columns(age, female, self.span) - self.centre)
        return np.einsum("ij,jk->ik", centred, self.rotation)  # not BLAS, whose rounding depends on the batch


def make_basis(age: Array, female: Array) -> Basis:
    """The basis for controls of these ages and sexes (1 or 0); either may be all NaN."""
    n = len(age)
    span = np.array([0.0, 1.0]) if np.isnan(age).all() else covered_ages(age).ravel()[[0, -1]]
    raw = np.nan_to_num(_raw_columns(age, female, span))
    centre = raw.mean(axis=0)
    raw -= centre
    bends = int(np.clip((n - MIN_TO_ADJUST) // 3, 1, SEGMENTS + 1))
    rotation, room = np.zeros((raw.shape[1], 2 + bends)), np.zeros(2 + bends)
    if n < MIN_TO_ADJUST:
        return Basis(span, centre, rotation, room)

    def add(terms: slice, columns: slice) -> None:
        """Make what these raw terms add to the columns so far into further columns."""
        pick = np.eye(raw.shape[1])[:, terms]
        pick = pick - rotation @ (raw @ rotation).T @ raw @ pick
        _, size, directions = np.linalg.svd(raw @ pick, full_matrices=False)
        for column, length, direction in zip(range(columns.start, columns.stop), size, directions, strict=False):
            if length > 1e-4 * max(size[0], 0.01):
                rotation[:, column] = pick @ direction / length
                room[column] = (length / size[0]) ** 2

    add(slice(0, 1), slice(0, 1))
    if min(np.sum(female == 0), np.sum(female == 1)) >= 2:
        add(slice(1, 2), slice(1, 2))
    if n >= MIN_TO_ADJUST + 3:
        add(slice(2, None), slice(2, 2 + bends))
    return Basis(span, centre, rotation, room)


def _raw_columns(age: Array, female: Array, span: Array) -> Array:
    age = np.clip(age, *span)
    low, high = age_axis(span)
    along = (age_axis(age) - low) / (high - low) * SEGMENTS
    distance = np.abs(along[:, None] - np.arange(-1, SEGMENTS + 2))
    b_splines = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    # A P-spline's penalty on second differences is a ridge penalty on these columns.
    return np.column_stack([np.log(age + 5), female, along, np.einsum("ij,jk->ik", b_splines, _UNDO_DIFFERENCES)])


_UNDO_DIFFERENCES = np.linalg.pinv(np.diff(np.eye(SEGMENTS + 3), n=2, axis=0))
