"""The test of every CpG.

A genome's table is never held whole. The survey keeps a few bytes for each CpG, from which `learn` finds the prior and
the step function from p to q. Each block's rows are then tested and written at once.
"""

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Block, Design
from epiloom.stats.fdr import q_from_steps, q_steps
from epiloom.stats.pvalues import t_test
from epiloom_sites import shuffles, testing
from epiloom_sites.fitting import Model
from epiloom_sites.values import Values, betas, has_reads

KEPT = ("score", "variance", "df", "ratio", "ratio_noise", "weighted_ratio", "skew", "trend")
FOR_PRIOR = 200_000  # CpGs, about
AT_ONCE = 2**16
UNPROMISING = 3.0  # a squared t, before moderation, below which a shuffle's CpG is not kept
STATUS = ("ok", "too few samples", "constant")


def survey(model: Model, values: Values) -> Arrays:
    fit = testing.statistics(model, values)
    return _compact(fit, values) | {name: fit[name] for name in ("effect", "unit_se")}


def survey_shuffles(own: Model, models: list[Model], values: Values) -> Arrays:
    """The rows that may reach a small p-value under other labels, with their `shuffle`, and each one's `tests`."""
    parts, tests, true = [], [], testing.statistics(own, values)
    for shuffle, model in enumerate(models):
        rows = testing.statistics(model, values)
        tests.append(np.count_nonzero(np.isfinite(rows["score"] + rows["ratio_noise"]), axis=0))
        rows["score"][shuffles.echoes(rows, true)] = 0
        kept = (rows["score"] ** 2 > UNPROMISING * rows["variance"]).any(axis=1)
        parts.append(_compact({name: rows[name][kept] for name in KEPT}, values))
        parts[-1]["shuffle"] = np.full((kept.sum(), model.contrasts), shuffle, np.int8)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} | {"tests": np.array([tests])}


def learn(rows: Arrays, null: Arrays, luck: float, published: bool) -> Arrays:
    """For each contrast, by its number: its `prior`, the shuffles' `shares`, and the `ends` and `q` of its steps.

    `ranks` and `quantiles` are as many of its sorted p-values as a QQ plot can tell apart.
    """
    count, contrasts = rows["score"].shape
    learned: Arrays = {}
    for i in range(contrasts):
        if published:
            prior = testing.published_prior(testing.column(rows, i))
        else:
            prior = testing.learn_prior(testing.column(rows, i, slice(None, None, 1 + count // FOR_PRIOR)))
        shares = np.zeros(len(shuffles.LEVELS))
        if null:
            theirs = testing.column({name: null[name] for name in (*KEPT, "shuffle")}, i)
            floor = luck / (np.count_nonzero(np.isfinite(rows["score"][:, i])) or 1)
            p = t_test(*testing.calibrated(theirs, prior)[:2])
            shares = shuffles.null_shares(p, theirs["shuffle"], null["tests"][..., i].sum(axis=0), floor)
        p = np.empty(count)
        for first in range(0, count, AT_ONCE):
            some = slice(first, first + AT_ONCE)
            p[some] = _test(testing.column(rows, i, some), prior, shares, published)[0]
        p.sort()
        p = p[: np.searchsorted(p, np.nan)]
        ranks = np.unique(np.append(np.geomspace(1, len(p) or 1, 1500).round(), (len(p) + 1) // 2).astype(int))
        ranks = ranks[(ranks > 0) & (ranks <= len(p))]
        ends, q = q_steps(p)
        found = {"prior": prior, "shares": shares, "ends": ends, "q": q, "ranks": ranks, "quantiles": p[ranks - 1]}
        learned |= {f"{name}{i}": values for name, values in found.items()}
    return learned


def table(block: Block, design: Design, rows: Arrays, learned: Arrays, published: bool, fdr: float) -> pd.DataFrame:
    """A row for each CpG and contrast, from the `rows` of its survey."""
    model, beta = Model(design, capped=not published), betas(block)
    t, sd, df, p, q = np.empty((5, *rows["score"].shape))
    for i in range(model.contrasts):
        found = _test(testing.column(rows, i), learned[f"prior{i}"], learned[f"shares{i}"], published)
        p[:, i], t[:, i], df[:, i], sd[:, i] = found
        q[:, i] = q_from_steps(p[:, i], learned[f"ends{i}"], learned[f"q{i}"])
    present = np.count_nonzero(np.isfinite(beta.y) if beta.weights is None else beta.weights, axis=1)
    delta_beta = model.effects(beta.y, beta.weights)
    estimable = np.isfinite(delta_beta) & (published | np.isfinite(rows["ratio_noise"]) | np.isnan(rows["effect"]))
    tested = ~np.isnan(p)
    to_m = 1 / np.log(2) if has_reads(block) else 1
    effect = np.where(tested, rows["effect"] * to_m, np.nan)
    se = np.where(tested, rows["unit_se"] * sd * to_m, np.nan)
    each = np.repeat(np.arange(len(present)), model.contrasts)
    pos = block.sites["pos"].to_numpy()[each].astype(np.int64)
    return pd.DataFrame(
        {
            "probe": _names(block.sites).take(each),
            "chrom": block.sites["chrom"].array.take(each),
            "start": pos - 1,
            "end": pos,
            "contrast": pd.Categorical.from_codes(np.arange(len(each)) % model.contrasts, design.contrasts),
            "effect": effect.ravel(),
            "se": se.ravel(),
            "delta_beta": np.where(tested, delta_beta, np.nan).ravel(),
            "p": p.ravel(),
            "q": q.ravel(),
            "significant": q.ravel() <= fdr,
            "status": pd.Categorical.from_codes(np.where(tested, 0, 1 + estimable).ravel(), STATUS),
            "t": t.ravel(),
            "df": np.where(tested, df, np.nan).ravel(),
            "n": present[each],
            "mean_beta": np.where(present > 0, beta.level, np.nan)[each],
        },
        copy=False,
    )


def _test(rows: Arrays, prior: Array, shares: Array, published: bool) -> tuple[Array, ...]:
    """The p-values, then the fields of their `Test`."""
    test = (testing.published if published else testing.calibrated)(rows, prior)
    return shuffles.raised(t_test(test.t, test.df), shares), *test


def _compact(fit: Arrays, values: Values) -> Arrays:
    """Sequencing has thirty times the CpGs, and its variances are nowhere near as certain as half a float's digits."""
    if values.weights is None:
        return {name: fit[name] for name in KEPT}
    return {name: fit[name].clip(-6e4, 6e4).astype(np.float32 if name == "score" else np.float16) for name in KEPT}


def _names(sites: pd.DataFrame) -> pd.api.extensions.ExtensionArray:
    """Programs for meta-analysis need a name for each CpG, so a sequenced one is named by its place."""
    if "probe" in sites:
        return sites["probe"].array
    return (sites["chrom"].astype("str") + ":" + sites["pos"].astype("int64[pyarrow]").astype("str")).array
