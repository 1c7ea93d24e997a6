"""Which CpGs are used, how many variables the design has room for, and the report."""

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Block, Design, InputError, Result, Run
from epiloom.sections import Bars, Section
from epiloom.stats.screens import site_keys, thinned
from epiloom.stats.traits import phenotype_plots
from epiloom_surrogates import SurrogateOptions, calibrated, published
from epiloom_surrogates.algebra import basis, residuals

CPGS = 20_000  # spread over the genome; more would not change the factors
MIN_CPGS = 100
ENOUGH_COMPLETE = 2000
MAX_MISSING = 0.2
NEIGHBOURS = 1000  # bases within which CpGs vary together for local reasons
MOST_EXPLAINED = 0.5


def survey(block: Block, run: Run) -> Arrays:
    keys = site_keys(block.sites)
    rows = np.flatnonzero(thinned(keys, CPGS / max(run.n_cpgs, 1)))
    # The mean of a fraction of reads does not depend on the depth, as that of its M-value does.
    m = block.m(rows) if block.coverage is None else block.beta(rows)
    usable = np.isnan(m).mean(axis=1) <= MAX_MISSING
    return {"key": keys[rows][usable], "m": m[usable].astype(np.float32)}


def estimate(rows: Arrays, design: Design, options: SurrogateOptions, run: Run) -> Result:
    m, keys = _centred(rows)
    factors = _factors(m, keys, design, options, run)
    names = [f"sv{i + 1}" for i in range(factors.shape[1])]
    variables = pd.DataFrame(factors, columns=names)
    left = residuals(m, design.x)
    shares = ((left @ np.linalg.qr(residuals(factors.T, design.x).T)[0]) ** 2).sum(axis=0) / (left**2).sum()
    summary = f"{len(names) or 'No'} hidden factor{'s were' if len(names) > 1 else ' was'} found"
    explained = _phenotype_explained(factors, design)
    if names and design.contrasts:
        summary += f", explaining {explained:.0%} of {design.roles.phenotype}"
    chosen = "was given" if options.count else "was chosen from the data"
    way = {
        "calibrated": "factor analysis of the design's residuals, each factor's part along the phenotype being "
        "estimated from its loadings",
        "published": "iteratively reweighted surrogate variable analysis",
    }
    bars = Bars(
        title="Variance that each explains", value_label="Share of the rest", categories=names, series={"": shares}
    )
    plots = phenotype_plots(variables.iloc[:, :10], design, "Value")
    return Result(
        summary=f"{summary}.",
        methods=f"Surrogate variables were sought in the {'betas' if run.counts else 'M-values'} of {len(m):,} CpGs "
        f"by {way[options.method]}. Their number, {len(names)}, {chosen}.",
        warnings=[
            f"The surrogate variables explain {explained:.0%} of {design.roles.phenotype}. A hidden batch follows it "
            "closely, so adjusting for them costs power, and would also remove a real change of the whole genome."
        ]
        * (explained > MOST_EXPLAINED),
        sections=[Section(title="Hidden factors", content=[bars, *plots])] if names else [],
        tables={"samples.tsv": pd.concat([pd.Series(design.samples, name="sample"), variables], axis=1)},
        covariates=names,
    )


def _centred(rows: Arrays) -> tuple[Array, Array]:
    """The CpGs that vary, and their keys. Where too few are complete, a missing value takes its CpG's mean."""
    m = rows["m"].astype(np.float64)
    missing = np.isnan(m)
    m = np.where(missing, 0, m - np.nanmean(m, axis=1, keepdims=True))
    kept = np.ptp(m, axis=1) > 1e-6
    if (complete := kept & ~missing.any(axis=1)).sum() >= max(ENOUGH_COMPLETE, len(m) / 4):
        kept = complete
    if kept.sum() < MIN_CPGS:
        raise InputError(f"surrogates needs {MIN_CPGS} CpGs that vary and are seldom missing; there are {kept.sum()}.")
    return m[kept], rows["key"][kept]


def _factors(m: Array, keys: Array, design: Design, options: SurrogateOptions, run: Run) -> Array:
    """Samples by variables, each of mean 0 and length 1."""
    df = len(design.x) - basis(design.x).shape[1]
    if options.count and options.count > df - 2:
        raise InputError(f"--surrogates.count {options.count}: this design leaves room for {max(df - 2, 0)}.")
    most = df // 3  # the tests keep two thirds of their degrees of freedom
    if not (options.count or most):
        return np.empty((len(design.x), 0))
    if options.method == "published":
        count = options.count or min(published.count_factors(m, design, run.seed), df - 2)
        factors = published.find_factors(m, design, count)
    else:
        apart = np.diff(keys // NEIGHBOURS, prepend=-1) != 0
        factors = calibrated.find_factors(m, apart, design, options.count, most)
    factors = factors - factors.mean(axis=0)
    # A factor's sign is arbitrary, and would otherwise depend on the linear algebra library.
    return factors * np.where((factors**3).sum(axis=0) < 0, -1, 1) / np.linalg.norm(factors, axis=0)


def _phenotype_explained(factors: Array, design: Design) -> float:
    """The share of the phenotype's variance, beyond the covariates, that the factors take."""
    if not design.contrasts:
        return 0
    before = residuals(design.phenotype.T, design.nuisance)
    after = residuals(design.phenotype.T, np.column_stack([design.nuisance, factors]))
    return float(1 - (after**2).sum() / max((before**2).sum(), 1e-12))
