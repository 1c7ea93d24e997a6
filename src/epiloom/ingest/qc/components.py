"""Principal components of the samples, and the sheet's columns that explain them."""

import numpy as np
import pandas as pd

from epiloom.data import Array
from epiloom.design import Sheet

COMPONENTS = 5


def principal_components(profile: Array) -> tuple[Array, Array]:
    """Samples' scores, and each component's share of the variance."""
    count = min(COMPONENTS, len(profile) - 1, profile.shape[1])
    total = np.einsum("ij,ij->", profile, profile)
    if count < 2 or total == 0:
        return np.empty((len(profile), 0)), np.empty(0)
    # Subspace iteration: linear in the samples, and exact for a small cohort.
    basis = np.random.default_rng(0).standard_normal((len(profile), min(len(profile), 4 * COMPONENTS)))
    for _ in range(6):
        basis = np.linalg.qr(profile @ (profile.T @ basis))[0]
    vectors, singular, _ = np.linalg.svd(basis.T @ profile, full_matrices=False)
    scores = (basis @ vectors * singular)[:, :count]
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(count)])
    return scores, singular[:count] ** 2 / total


def explained(scores: Array, sheet: Sheet) -> pd.DataFrame:
    """The adjusted R squared of each component on each column that varies, as numbers or as labels.

    A column of numbers with repeats may be either, as a slide number is, so it gets the larger of the two.
    """
    rows = {}
    for name, cells in sheet.columns.items():
        column = pd.Series(cells, dtype=str).dropna()
        if name in ("sample", "file") or len(column) < 6 or column.nunique() < 2:
            continue
        y = pd.DataFrame(scores).loc[column.index]
        numbers = pd.to_numeric(column, errors="coerce")
        fits = []
        with np.errstate(divide="ignore", invalid="ignore"):
            if np.isfinite(numbers).all():
                fits.append((1 - y.corrwith(numbers) ** 2) * (len(y) - 1) / (len(y) - 2))
            if column.nunique() <= len(column) / 2:
                within = ((y - y.groupby(column).transform("mean")) ** 2).sum() / (len(y) - column.nunique())
                fits.append(within / y.var())
        if fits:
            rows[name] = (1 - pd.concat(fits, axis=1).min(axis=1)).clip(lower=0).to_numpy()
    return pd.DataFrame.from_dict(rows, orient="index", columns=[f"PC{i + 1}" for i in range(scores.shape[1])])
