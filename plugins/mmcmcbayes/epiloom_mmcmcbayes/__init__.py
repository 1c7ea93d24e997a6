"""Bayesian regions in which two groups' methylation is distributed differently."""

from importlib.util import find_spec
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
lazy from pandas import DataFrame

import epiloom
from epiloom import Commas, Engine, InputError, Needs, Run, hookimpl
lazy from epiloom import Block, Design, Result, Tables
lazy from epiloom_mmcmcbayes.asgn import fit_asgn
lazy from epiloom_mmcmcbayes.calibrated import fit as fit_calibrated
lazy from epiloom_mmcmcbayes.calibrated import gather
lazy from epiloom_mmcmcbayes.published import fit as fit_published
lazy from epiloom_mmcmcbayes.report import report as summarise
lazy from epiloom_mmcmcbayes.sampling import sample_asgn
lazy from epiloom_mmcmcbayes.summary import summarise_regions

__all__ = ["fit_asgn", "sample_asgn", "summarise_regions"]

MIN_DF = 6  # samples beyond the coefficients. With fewer, no t outweighs the search over a genome
_ONLY_FOR = {
    "calibrated": "gap min_cpgs",
    "published": "stage max_stages num_splits thresholds priors_case priors_baseline nburn niter thin",
}


Numbers = Annotated[tuple[float, ...], Commas]


class Options(epiloom.Options):
    method: Literal["calibrated", "published"] = Field(
        "calibrated", description="`published` reproduces the R package, which controls no error rate"
    )
    gap: int = Field(1000, ge=1, description="Calibrated: most base pairs between a region's neighbouring CpGs")
    min_cpgs: int = Field(3, ge=1, description="Calibrated: fewest CpGs in a region")
    top: int = Field(5, ge=0, le=20, description="Best regions whose posteriors are reported")
    sampler: Literal["grid", "pymc"] = Field(
        "grid", description="`pymc` also samples those posteriors, with convergence diagnostics"
    )
    stage: int = Field(1, ge=1, description="Published: the first stage, at which a chromosome is one segment")
    max_stages: int = Field(3, ge=1, le=50, description="Published: the last stage, whose passes are reported")
    num_splits: int = Field(50, ge=2, description="Published: pieces into which a passing segment is cut")
    thresholds: Numbers = Field(
        (0.5, 0.8, 1.05), description="Published: the decision value to exceed at each stage, comma-separated"
    )
    priors_case: Numbers = Field(
        (), description="Published: the cases' first prior, alpha,mu,sigma2 in natural-log M; by default from the data"
    )
    priors_baseline: Numbers = Field((), description="Published: the same for the baseline group")
    nburn: int = Field(5000, ge=0, le=10**8, description="Published: draws discarded from each chain")
    niter: int = Field(10000, ge=1, le=10**8, description="Published: draws that follow them")
    thin: int = Field(1, ge=1, le=10**8, description="Published: keep one in so many of those draws")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        other = "published" if self.method == "calibrated" else "calibrated"
        for name in _ONLY_FOR[other].split():
            if getattr(self, name) != Options.model_fields[name].default:
                raise ValueError(f"--mmcmcbayes.{name} applies only with --mmcmcbayes.method {other}")
        if self.stage > self.max_stages:
            raise ValueError(f"stage {self.stage} comes after max_stages {self.max_stages}")
        if len(self.thresholds) < self.max_stages:
            raise ValueError(f"give thresholds a value for each of the {self.max_stages} stages")
        for name in ("priors_case", "priors_baseline"):
            prior = getattr(self, name)
            if prior and (len(prior) != 3 or prior[2] <= 0):
                raise ValueError(f"{name} takes three numbers, alpha,mu,sigma2, with sigma2 above 0")
        return self


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name="mmcmcbayes",
        kind="region-test",
        description="Finds regions whose distribution differs between two groups, by Bayes factor",
        citation="Yang Z, Ryu D, Luan F. mmcmcBayes: An R Package Implementing a Multistage MCMC Framework "
        "for Detecting the Differentially Methylated Regions.",
        contract=1,
        options=Options,
        subjects=True,
    )


@hookimpl
def epiloom_plan(design: Design, options: Options) -> Needs:
    roles, problems = design.roles, []
    if len(design.levels) != 2:
        has = f"has {len(design.levels)} ({', '.join(design.levels)})" if design.levels else "is a number"
        problems.append(
            f"mmcmcbayes needs a phenotype with exactly two levels, but '{roles.phenotype}' {has}. "
            "Keep two levels in the sheet and name one with --baseline, or use --engines sites."
        )
    if options.method == "published" and (roles.covariates or roles.batch or design.subject is not None):
        problems.append(
            "The published mmcmcbayes method cannot use --covariates, --batch or --subject. "
            "Leave them out, or use the default method."
        )
    if options.method == "calibrated" and len(design.x) < design.x.shape[1] + MIN_DF:
        problems.append(
            f"mmcmcbayes could find nothing in {len(design.x)} samples: with this design it needs "
            f"{design.x.shape[1] + MIN_DF}. Use --engines sites, which borrows variances from the other CpGs."
        )
    if options.sampler == "pymc":
        problems += missing_pymc()
    if problems:
        raise InputError(*problems)
    if options.method == "published":
        return Needs(regions=False, gap=options.gap, whole_chromosomes=True)
    return Needs(regions=False, gap=options.gap, min_cpgs=options.min_cpgs, counts=True)


def missing_pymc() -> list[str]:
    if find_spec("pymc"):
        return []
    return ['Sampling needs PyMC, which is not installed. In Epiloom\'s folder, run: pip install ".[pymc]"']


@hookimpl
def epiloom_fit(block: Block, design: Design, options: Options, run: Run) -> DataFrame:
    return (fit_published if options.method == "published" else fit_calibrated)(block, design, options, run)


@hookimpl
def epiloom_gather(regions: DataFrame, options: Options, run: Run) -> DataFrame:
    if options.method == "published":
        return regions.assign(q=float("nan"), significant=True)
    return gather(regions, run)


@hookimpl
def epiloom_report(tables: Tables, top: Block, design: Design, options: Options, run: Run) -> Result:
    return summarise(tables["regions.tsv"], top, design, options, run)
