"""The default tests. Each region becomes one mean and one spread per sample, and those are regressed on the design.

Every test has two forms. The pooled one fails when the groups' variances differ, or a small group holds an outlier.
The robust one fails when a small group happens to hold none. They do not fail together, so both must agree.
"""

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Block, Design, Run, to_beta
from epiloom.intervals import span_rows
from epiloom.stats.moderation import moderate
from epiloom.stats.pvalues import skewed_t_test, t_test
from epiloom.stats.regions import regress_regions
from epiloom.stats.regression import batches, regress, subject_sums
from epiloom.stats.thinning import matched_regions
from epiloom_remedy.spread import spreads

NO_VARIANCE = 1e-18  # of M-values: rounding error
PRIOR_DF = 4.0  # a stronger prior would understate the variance of the very regions that this engine looks for
LARGEST_P = 0.999  # in the Cauchy combination a p of 1, which ties produce, would cancel any other
MIN_GROUP = 3  # subjects; two are always equally far from their centre, so their spreads seem certain
SCORING_STEPS = 2
TO_LOG2_VARIANCE = 2 / np.log(2)  # from the natural logarithm of a ratio of standard deviations
VARIANCE_COLUMNS = [
    "variance_effect", "within_effect", "between_effect", "variance_se", "p_variance", "p_within", "p_between",
    "p_variance_beta",
]  # fmt: skip


def fit(block: Block, design: Design, run: Run) -> Arrays:
    """All but the mean test's p-values, which wait for the whole genome's variances."""
    mean = regress_regions(block, design)
    columns = {
        "effect": mean.effect,
        "se": mean.robust_se,
        "status": np.where(np.isnan(mean.robust_se), "too few samples", "ok"),
        "variance": mean.variance,
        "df": mean.df,
        "unit_se": mean.unit_se,
        "robust_df": mean.robust_df,
        "skew": mean.skew,
    }
    if design.subject is not None:
        # What varies between regions is then the variance that this contrast sees, such as that of pairs' differences.
        ratio = np.divide(mean.se, mean.robust_se, out=np.ones(mean.se.shape), where=mean.robust_se**2 > NO_VARIANCE)
        columns |= {"variance": mean.robust_se**2, "df": mean.robust_df, "unit_se": ratio}
    # Few reads make a sample vary more, whatever its weight, so spreads are compared at the same depths.
    m = np.ascontiguousarray(matched_regions(block, design, run.seed))
    return columns | _variance_tests(m, block.region_rows()[1], design, run.fdr)


def _variance_tests(m: Array, offsets: Array, design: Design, fdr: float) -> Arrays:
    tested = np.arange(1, 1 + len(design.contrasts))
    # A coefficient for each pair would leave its two samples with equal and opposite residuals.
    x = design.x[:, [i <= tested[-1] or term != design.roles.subject for i, term in enumerate(design.terms)]]
    tests = _spread_tests(np.concatenate(spreads(m, offsets, x, design)), x, tested, design)
    effect, se, p = (np.split(each, 3) for each in tests)

    # The same test on betas, for the regions that could be classed by their variance. It asks for the same direction.
    asked = np.flatnonzero((p[0] <= fdr).any(axis=1))
    rows, offsets = span_rows(offsets[asked], offsets[asked + 1])
    effect_beta, _, two_sided = _spread_tests(spreads(to_beta(m[rows]), offsets, x, design)[0], x, tested, design)
    p_beta = np.full(p[0].shape, np.nan)
    p_beta[asked] = np.where(effect_beta * effect[0][asked] > 0, two_sided / 2, 1 - two_sided / 2)
    return dict(zip(VARIANCE_COLUMNS, [*effect, se[0], *p, p_beta], strict=True))


def mean_tests(regions: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Moderate each region's variance by the others', and test the means."""
    working = ["variance", "df", "unit_se", "robust_df", "skew"]
    effect, se, variance, df, unit_se, robust_df, skew = regions[["effect", "se", *working]].to_numpy(dtype=float).T
    flat = variance < NO_VARIANCE
    moderated, moderated_df = np.full((2, len(regions)), np.nan)
    for rows in regions.groupby("contrast").indices.values():
        prior_df = PRIOR_DF
        if design.subject is not None:
            # Where a few subjects carry the contrast, the other regions must not speak for them.
            prior_df *= np.nanmax(df[rows], initial=1) / design.subject.max()
        moderated[rows], moderated_df[rows] = moderate(np.where(flat, 0, variance)[rows], df[rows], prior_df)
    constant = flat & ((effect**2 < NO_VARIANCE) | (moderated == 0))
    regions = regions.drop(columns=working).assign(status=regions["status"].mask(constant, "constant"))
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled_se = unit_se * np.sqrt(moderated)
        se = np.where(flat, pooled_se, se * np.sqrt(moderated / variance))
        robust = skewed_t_test(effect / se, 1 / (1 / np.minimum(robust_df, df) - 1 / df + 1 / moderated_df), skew)
        # The robust form is only ever wrong in one tail, so one tail of the pooled form is enough to check it.
        p = np.maximum(robust, t_test(effect / pooled_se, moderated_df) / 2)
    regions = regions.assign(se=se, p_mean=np.minimum(p, LARGEST_P))
    regions.loc[regions["status"] != "ok", ["effect", "se", "delta_beta", "p_mean", *VARIANCE_COLUMNS]] = np.nan
    return regions


def _spread_tests(spread: Array, x: Array, tested: Array, design: Design) -> tuple[Array, Array, Array]:
    """The log2 ratio of variances, its standard error and its p-value."""
    pooled = regress(spread, x, tested, design.subject)
    robust = regress(_log_link(spread, x), x, tested, design.subject)
    usable = (pooled.variance > NO_VARIANCE) & (robust.robust_se > 0)
    if design.levels:
        members = (~np.isnan(spread) & each for each in design.groups().values())
        sizes = np.column_stack([np.count_nonzero(subject_sums(each, design.subject), axis=1) for each in members])
        least = sizes.min(axis=1, keepdims=True) if design.roles.interaction else np.minimum(sizes[:, :1], sizes[:, 1:])
        usable &= least >= MIN_GROUP
    effect, se = np.where(usable, [robust.effect, robust.robust_se], np.nan)
    df = np.maximum(pooled.df - len(tested) - 1, 1)  # a median ties one spread in each group to the others
    with np.errstate(divide="ignore", invalid="ignore"):
        p = np.maximum(t_test(pooled.effect / pooled.se, df), t_test(effect / se, robust.robust_df))
    return effect * TO_LOG2_VARIANCE, se * TO_LOG2_VARIANCE, np.minimum(p, LARGEST_P)


def _log_link(spread: Array, x: Array) -> Array:
    """The working response of a gamma GLM with a log link: regressing it on x gives that model's fit."""
    response = np.full(spread.shape, np.nan)
    for batch in batches(spread, x):
        y = np.where(batch.present, batch.y, 1)
        start = np.maximum(batch.fitted(batch.y), y / 3)  # the linear fit, unless a step from it would overshoot
        working = np.log(start) + y / start - 1
        for _ in range(SCORING_STEPS):
            eta = batch.fitted(working)
            working = eta + y * np.exp(-eta) - 1
        response[batch.rows] = np.where(batch.present, working, np.nan)
    return response
