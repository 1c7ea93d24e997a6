"""A few numbers for each sample, such as cell proportions or ages, set against the phenotype."""

import numpy as np
import pandas as pd

from epiloom.data import Array
from epiloom.design import Design
from epiloom.sections import Choice, Plot, Series, Table
from epiloom.stats.fdr import benjamini_hochberg
from epiloom.stats.leverage import cap_exposure
from epiloom.stats.pvalues import skewed_t_test, t_test
from epiloom.stats.regression import regress


def phenotype_tests(traits: pd.DataFrame, design: Design, what: str, also: Array | None = None) -> pd.DataFrame:
    """A row for each of the traits' columns and each contrast, adjusted for the design and for `also`."""
    y, x = traits.to_numpy(float).T, cap_exposure(design).x
    if also is not None:
        y, x = np.where(np.isnan(also), np.nan, y), np.column_stack([x, np.nan_to_num(also)])
    fit = regress(y, x, np.arange(1, 1 + len(design.contrasts)), design.subject)
    with np.errstate(divide="ignore", invalid="ignore"):
        robust = skewed_t_test(fit.effect / fit.robust_se, fit.robust_df, fit.skew)
        p = np.maximum(robust, t_test(fit.effect / fit.se, fit.df) / 2)
    p[~(fit.variance > 1e-20)] = np.nan
    tests = pd.DataFrame(
        {
            what: pd.array(traits.columns.repeat(len(design.contrasts)), "str"),
            "contrast": pd.array(list(design.contrasts) * traits.shape[1], "str"),
            "effect": fit.effect.ravel(),
            "se": fit.robust_se.ravel(),
            "p": p.ravel(),
        }
    )
    return tests.assign(q=benjamini_hochberg(p.ravel(), tests["contrast"].to_numpy()))


def shown_tests(tests: pd.DataFrame, fdr: float, title: str) -> list[Table]:
    columns = {name if name in ("p", "q", "se") else name.capitalize(): tests[name] for name in tests}
    return [Table(title=title, columns=columns, flagged=tests["q"] <= fdr)] if len(tests) else []


def phenotype_plots(traits: pd.DataFrame, design: Design, y_label: str) -> list[Choice]:
    """Each sample's value against its phenotype, a plot for each trait that has values."""
    if not (phenotype := design.roles.phenotype) or not traits.notna().any(axis=None):
        return []
    names = np.array(design.samples)
    if design.levels:
        x = design.group + 0.2 + 0.6 * (np.arange(len(names)) * 0.618 % 1)  # spread out, so that points stay apart
        groups = {level: design.group == i for i, level in enumerate(design.levels)}
    else:
        x, groups = design.numbers(phenotype), {"": np.ones(len(names), bool)}
    plots = [
        Plot(
            title=str(trait),
            x_label=phenotype,
            y_label=y_label,
            x_spans={level: (i, i + 1) for i, level in enumerate(design.levels)},
            series=[Series(name=name, x=x[own], y=y[own], labels=names[own]) for name, own in groups.items()],
        )
        for trait, y in traits.dropna(axis="columns", how="all").items()
    ]
    return [Choice(title=f"{y_label} against {phenotype}", figures=plots)]
