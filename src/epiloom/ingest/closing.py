"""The end of ingest, for a matrix and for per-sample files alike: QC, and the cohort's record."""

from pathlib import Path

import numpy as np
import pandas as pd

from epiloom.chromosomes import sex_chromosomes
from epiloom.data import Array, Block
from epiloom.design import Design, build_design, check_design
from epiloom.errors import InputError
from epiloom.ingest.cohort import Cohort, LeftOut, Plan
from epiloom.ingest.qc import checks, components, figures, platforms, slides
from epiloom.ingest.qc.repeats import ask_about_genotypes
from epiloom.support import store
from epiloom.support.libraries import libraries

NAMED = 8  # samples named in one warning


def close_cohort(
    plan: Plan,
    cohort: Cohort,
    subset: Block,
    missing: Array,
    out: Path,
    measured: pd.DataFrame | None = None,
    snps: pd.DataFrame | None = None,
) -> None:
    """Write `out/cohort.json`, and `out/qc.zip` with the table `samples` and the report's `sections`.

    `subset` holds the rows of `qc.subset` in the sheet's samples, and `missing` each sample's share of missing values.
    `measured` has a row for each sample, where the input has raw signals. So has `snps`, where it has only betas.
    """
    design = build_design(cohort.sheet, cohort.roles)
    cohort.chromosomes = subset.sites["chrom"].array.categories.tolist()
    on_sex = subset.sites["chrom"].isin(sex_chromosomes(cohort.chromosomes).values()).to_numpy()
    chunks = np.array_split(np.flatnonzero(~on_sex | on_sex.all()), 1 + len(on_sex) // checks.ROWS)
    beta = np.concatenate([subset.beta(rows).astype(np.float32) for rows in chunks])
    profile = checks.profiles(beta)
    samples = checks.check_samples(subset, beta, profile, missing, design, measured, cohort.measured, snps)
    unread = samples["sample"].map(cohort.excluded)
    samples.loc[unread.notna(), "status"] = "excluded"
    samples.loc[unread.notna(), "reason"] = unread.dropna().astype(str)

    cohort = _with_verdicts(plan, cohort, samples)
    if plan.tests_regions:
        ask_about_genotypes(samples, cohort.roles)
    if plan.screens:
        cohort.run.failed = _no_calls(cohort, unread.dropna().index, checks.copies(beta, design))
    if plan.tests_regions and not plan.settings.sex_chromosomes:
        cohort = _without_sex_chromosomes(cohort, samples, on_sex.any())
    if subset.coverage is None and measured is None:
        cohort.warnings += platforms.two_sets(beta, cohort.run.n_cpgs > len(subset.sites), design)
    sections = [*([] if measured is None else [slides.slides(samples)]), figures.densities(beta, samples, design)]
    scores, shares = components.principal_components(profile)
    if len(shares):
        r_squared = components.explained(scores, cohort.sheet)
        sections.append(figures.components(scores, shares, r_squared, samples, design))
        samples = samples.assign(pc1=scores[:, 0].round(5), pc2=scores[:, 1].round(5))
        cohort.warnings += _unmodelled(r_squared, shares, design) if plan.tests_regions else []
    samples = samples.reindex(columns=list(dict.fromkeys([*samples, "pc1", "pc2"])))
    store.save(out / "qc.zip", {"samples": samples, "sections": [each.model_dump(mode="json") for each in sections]})
    cohort.libraries = libraries()
    cohort.save(out / "cohort.json")


def _no_calls(cohort: Cohort, unread: pd.Index, copies: list[list[int]]) -> dict[str, str]:
    """Why no screen may give these samples a result. A study keeps one of a set of copies, but whose is it?"""
    names = cohort.sheet.samples
    failed = {name: f"It failed quality control: {why}." for name, why in cohort.excluded.items()}
    mixed_up = "Its values are identical to those of another sample in this run, which is a likely mix-up."
    failed |= {names[row]: mixed_up for rows in copies for row in rows}
    return failed | {names[row]: f"Its file is unreadable: {cohort.excluded[names[row]]}" for row in unread}


def _with_verdicts(plan: Plan, cohort: Cohort, samples: pd.DataFrame) -> Cohort:
    cohort = cohort.model_copy(deep=True)
    for (status, reason), rows in samples.groupby(["status", "reason"]):
        names = rows["sample"].tolist()
        if status == "warning":
            more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
            cohort.warnings.append(f"QC, {reason}: {', '.join(names[:NAMED])}{more}. Kept in the analysis.")
        elif new := [name for name in names if name not in cohort.excluded]:
            cohort.excluded |= dict.fromkeys(new, reason)
            cohort.left_out.append(LeftOut(what="samples", reason=f"failed QC: {reason}", count=len(new), names=new))
    if cohort.excluded and plan.tests_regions:
        kept = cohort.sheet.keep(name for name in cohort.sheet.samples if name not in cohort.excluded)
        try:
            design = build_design(kept, cohort.roles)
            check_design(design)
        except InputError as error:
            failed = [f"Sample '{name}' failed QC: {reason}." for name, reason in cohort.excluded.items()]
            raise InputError(
                *(f"Without the samples that failed QC: {each}" for each in error.problems), *failed
            ) from None
    return cohort


def _without_sex_chromosomes(cohort: Cohort, samples: pd.DataFrame, present: bool) -> Cohort:
    """Sex moves the mean and the variance of most of X and Y, so a covariate cannot make them safe to test."""
    sexes = samples.loc[samples["status"] != "excluded", ["sex", "predicted_sex"]]
    seen = set(sexes.stack().dropna()) if sexes.notna().any(axis=1).all() else {"unknown"}
    if seen == {"M"}:
        return cohort
    names = sex_chromosomes(cohort.chromosomes)
    cohort.untested = [name for letter, name in names.items() if letter == "Y" or seen != {"F"}]
    if present and seen != {"F"}:
        cohort.facts["sex chromosomes"] = "left out of region tests, since the samples may differ in sex"
    return cohort


def _unmodelled(r_squared: pd.DataFrame, shares: Array, design: Design) -> list[str]:
    """Columns outside the design that explain a large component, well beyond what chance gives at this size."""
    roles = design.roles
    outside = r_squared.drop(index=[roles.phenotype, roles.subject, *roles.adjusted], errors="ignore")
    large = outside.loc[:, shares >= 0.05].fillna(0)
    return [
        f"Column '{name}' explains {row.max():.0%} of {row.idxmax()} but is not in the design. "
        "Consider it for --batch or --covariates."
        for name, row in large.iterrows()
        if row.max() > max(0.4, min(0.9, 4 / np.sqrt(len(design.samples))))
    ]
