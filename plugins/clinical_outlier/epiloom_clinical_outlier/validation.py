"""Results against what the sheet says is true: run controls, and the classifier's held-out samples."""

import numpy as np
import pandas as pd
from scipy import special

from epiloom import Array, Design, Model
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.panel import Panel, find_locus
from epiloom_clinical_outlier.people import classes, expected_cells, parse_expected


def expected_calls(cell: str, loci: list[str]) -> str | dict[str, str]:
    expected = parse_expected(cell)
    return (
        expected if isinstance(expected, str) else {find_locus(loci, typed): call for typed, call in expected.items()}
    )


def check_expected(design: Design, options: ScreenOptions, panel: Panel) -> None:
    """Refuse a misspelt locus before the work, not after it."""
    for cell in filter(None, set(expected_cells(design, options))):
        expected_calls(cell, panel.name.tolist())


def run_controls(samples: pd.DataFrame, loci: pd.DataFrame, design: Design, options: ScreenOptions) -> pd.DataFrame:
    """A run control that names loci passes when those have their calls, and no other locus is called."""
    results = samples.set_index("sample")
    rows = []
    for name, cell in zip(design.samples, expected_cells(design, options), strict=True):
        if cell:
            own = loci[loci["sample"] == name]
            calls = dict(zip(own["locus"], own["call"], strict=True))
            result, expected = results.at[name, "result"], expected_calls(cell, list(calls))
            changed = {locus: call for locus, call in calls.items() if call in ("loss", "gain")}
            if isinstance(expected, str):
                passed = result == expected
            else:
                passed = changed.keys() <= expected.keys() and expected.items() <= calls.items()
            observed = "; ".join(f"{locus} {call}" for locus, call in changed.items()) or result
            rows.append((name, cell, observed, passed))
    return pd.DataFrame(rows, columns=["sample", "expected", "observed", "passed"])


def held_out(samples: pd.DataFrame, model: Model, design: Design, options: ScreenOptions) -> pd.DataFrame:
    """`sample label predicted_class` of the labelled samples that the classifier has not seen."""
    table = pd.DataFrame({"sample": design.samples, "label": classes(design, options)})
    unseen = table["sample"].isin(model.private["test"]) if model.private else table["label"] != ""
    return table[unseen].merge(samples[["sample", "predicted_class"]], on="sample")


def confusion(labels: Array, predicted: Array, names: list[str]) -> Array:
    """True classes in rows, and predicted ones in columns."""
    truth, guess = (np.asarray(each)[:, None] == np.array(names) for each in (labels, predicted))
    return truth.T.astype(int) @ guess.astype(int)


def exact_interval(hits: Array, trials: Array) -> Array:
    """Rows for the share and its 95% Clopper-Pearson interval; NaN without trials."""
    low = np.where(hits > 0, special.betaincinv(np.maximum(hits, 1), trials - hits + 1, 0.025), 0)
    high = np.where(hits < trials, special.betaincinv(hits + 1, np.maximum(trials - hits, 1), 0.975), 1)
    return np.where(trials > 0, [hits / np.maximum(trials, 1), low, high], np.nan)


def metrics(matrix: Array, names: list[str]) -> pd.DataFrame:
    hits, actual, called = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    # F1 is a monotone function of hits / (hits + errors), which is a binomial share with an exact interval.
    overlap = exact_interval(hits, actual + called - hits)
    estimates = {
        "precision": exact_interval(hits, called),
        "recall": exact_interval(hits, actual),
        "f1": 2 * overlap / (1 + overlap),
    }
    columns = {
        f"{name}{suffix}": values
        for name, rows in estimates.items()
        for suffix, values in zip(("", "_low", "_high"), rows, strict=True)
    }
    return pd.DataFrame({"class": names, "n": actual, **columns})
