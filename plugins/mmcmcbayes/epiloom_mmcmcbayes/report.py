"""What the host does not report for every region test: the summary, fitted densities and posteriors."""

from collections.abc import Iterator
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd

from epiloom import Array, Block, Design, Result, Run, Tables
from epiloom.sections import Bars, Choice, Plot, Section, Series, Table
from epiloom.stats.means import region_means
from epiloom_mmcmcbayes import MIN_DF, Options
from epiloom_mmcmcbayes.asgn import Fit, fit_asgn
from epiloom_mmcmcbayes.effects import compare
from epiloom_mmcmcbayes.sampling import sample_asgn
from epiloom_mmcmcbayes.summary import summarise_regions

POSTERIOR = ["region", "group", "sampler", "parameter", "mean", "low", "high", "log_marginal", "r_hat", "ess"]
DRAWS = ["region", "group", "chain", "draw", "alpha", "mean", "sd"]
WORDS = {
    "n_cpgs": "CpGs",
    "effect": "Effect (M)",
    "log10_bf": "log10 Bayes factor",
    "Decision_Value": "Decision value",
    "q1": "Lower quartile",
    "q3": "Upper quartile",
    "count": "Regions",
    "low": "2.5%",
    "high": "97.5%",
    "log_marginal": "Log marginal likelihood",
    "r_hat": "R-hat",
    "ess": "Effective draws",
}
MAX_R_HAT, MIN_DRAWS = 1.01, 400


@dataclass(frozen=True)
class Group:
    """One group's mean M-values in one region. Centre and scale are those of both groups together."""

    region: str
    level: str
    y: Array
    centre: float
    scale: float
    fit: Fit


def report(regions: pd.DataFrame, top: Block, design: Design, options: Options, run: Run) -> Result:
    groups = list(_groups(top, design, options.top))
    tables = _posteriors(groups, options, run)
    posteriors = tables["posteriors.tsv"]
    called = int(regions["significant"].sum())
    sections = [_summary_section(regions)] if called else []
    sections += [_posterior_section(groups, posteriors)] if groups else []
    warnings = []
    if len(unsettled := posteriors[(posteriors["r_hat"] > MAX_R_HAT) | (posteriors["ess"] < MIN_DRAWS)]):
        names = ", ".join(unsettled["region"].unique())
        warnings.append(f"PyMC's chains did not converge for {names}. Use the grid's posteriors there.")
    if options.method == "published":
        summary = f"{called:,} segments pass the last stage's threshold. No error rate is controlled."
        return Result(summary, _published_methods(options), warnings, sections, tables)
    if compare(design).df < MIN_DF:
        warnings.append(
            f"This design holds the information of fewer than {MIN_DF + 2} independent samples, so "
            "mmcmcbayes can call few regions or none. That is no evidence that the groups are alike."
        )
    found = f"{called:,} of {len(regions):,} candidate regions are" if len(regions) else "No region is"
    summary = f"{found} significant at Bayesian FDR {run.fdr:g}."
    return Result(summary, _calibrated_methods(design, options, run), warnings, sections, tables)


def _groups(top: Block, design: Design, count: int) -> Iterator[Group]:
    rows, offsets = top.region_rows()
    for region, y in zip(top.regions["region"][:count], region_means(top.m(rows), offsets), strict=False):
        observed = ~np.isnan(y)
        comparison, group = compare(design, observed), design.group[observed]
        if not comparison.estimable or np.bincount(group).min() < 2 or np.ptp(y[observed]) < 1e-6:
            continue
        y = comparison.adjusted(y[None, observed])[0]
        centre, scale = y.mean(), y.std()
        for index, level in enumerate(design.levels):
            values = np.sort(y[group == index])
            yield Group(region, level, values, centre, scale, fit_asgn(values, centre, scale))


def _posteriors(groups: list[Group], options: Options, run: Run) -> Tables:
    summaries, draws = [], []
    for group in groups:
        label = {"region": group.region, "group": group.level}
        summaries.append(group.fit.summary.assign(**label, sampler="grid", log_marginal=group.fit.log_marginal))
        if options.sampler == "pymc":
            seed = crc32(f"{group.region} {group.level}".encode(), run.seed)
            sampled = sample_asgn(group.y, group.centre, group.scale, seed=seed)
            summaries.append(sampled.summary.assign(**label, sampler="pymc", log_marginal=sampled.log_marginals.mean()))
            draws.append(sampled.draws.assign(**label))
    tables = {"posteriors.tsv": _stacked([each.reset_index(names="parameter") for each in summaries], POSTERIOR)}
    return tables | ({"posterior_draws.tsv.gz": _stacked(draws, DRAWS)} if options.sampler == "pymc" else {})


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return (pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()).reindex(columns=columns)


def _table(frame: pd.DataFrame, title: str) -> Table:
    return Table(title=title, columns={WORDS.get(name, name.capitalize()): frame[name] for name in frame})


def _summary_section(regions: pd.DataFrame) -> Section:
    summary = summarise_regions(regions)
    counts = summary["chromosomes"]
    return Section(
        title="Summary of the regions",
        content=[
            _table(summary["measures"].replace({"measure": WORDS}), "Size, effect and evidence"),
            Bars(
                title="Regions by chromosome",
                value_label="Regions",
                categories=counts["chrom"],
                series={"Regions": counts["regions"]},
            ),
        ],
    )


def _posterior_section(groups: list[Group], posteriors: pd.DataFrame) -> Section:
    plots: dict[str, Plot] = {}
    for group in groups:
        x = group.centre + group.scale * np.linspace(-4, 4, 161)
        blank = Plot(title=group.region, x_label="Mean M-value of the region", y_label="Density", series=[])
        plots.setdefault(group.region, blank).series += [
            Series(name=group.level, mark="line", x=x, y=group.fit.density(x)),
            Series(name=group.level, x=group.y, y=np.zeros(len(group.y))),
        ]
    return Section(
        title="Fitted distributions",
        description="Each group's alpha-skew distribution in the best regions, after any adjustment, with its "
        "samples along the axis. Alpha is the shape: 0 is normal, and beyond 1.34 either way there are two modes.",
        content=[
            Choice(figures=list(plots.values())),
            _table(posteriors.dropna(axis=1, how="all"), "Posterior means and 95% intervals"),
        ],
    )


def _calibrated_methods(design: Design, options: Options, run: Run) -> str:
    roles = design.roles
    adjusted = ", ".join([*roles.covariates, *roles.batch])
    return (
        "Each CpG's values were replaced by normal scores, without the groups' labels. Regions of at least "
        f"{options.min_cpgs} CpGs, at most {options.gap:,} bp apart, were found by averaging over all divisions of "
        "the genome into windows. Each was given the mean of three Bayes factors: of separate against common "
        "alpha-skew normal distributions, of a shift in the scores and of a shift in the M-values"
        f"{f', adjusted for {adjusted}' if adjusted else ''}. "
        + (f"Samples with the same {roles.subject} were treated as correlated. " if design.subject is not None else "")
        + f"Regions with a local false discovery rate under 0.5 were called at a Bayesian FDR of {run.fdr:g}."
    )


def _published_methods(options: Options) -> str:
    thresholds = ", ".join(f"{value:g}" for value in options.thresholds[options.stage - 1 : options.max_stages])
    return (
        f"The published multistage procedure was run on each chromosome from stage {options.stage} to "
        f"{options.max_stages}, with {options.num_splits} splits, decision thresholds of {thresholds}, and chains of "
        f"{options.nburn:,} discarded and {options.niter:,} further draws."
    )
