"""Every sample's ages, their test against the phenotype, and the report."""

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Design, Result, Run, Tables
from epiloom.sections import Choice, Plot, Section, Series, Table
from epiloom.stats.leverage import capping_note
from epiloom.stats.probes import by_probe, values
from epiloom.stats.traits import phenotype_plots, phenotype_tests, shown_tests
from epiloom_clocks import ClockOptions
from epiloom_clocks.ages import MIN_COHORT, acceleration, age_gaps, filled, offsets
from epiloom_clocks.public import MEANS
from epiloom_clocks.weights import open_weights

MIN_READS = 10


def estimate(rows: Arrays, design: Design, options: ClockOptions, run: Run, files: Tables) -> Result:
    ages, present, in_years, warnings = _read_clocks(rows, options, files)
    age = design.numbers("age") if "age" in design.sheet.columns else np.full(len(ages), np.nan)
    ahead = pd.DataFrame({name: acceleration(ages[name].to_numpy(), age) for name in ages})
    gap = age_gaps(ages[in_years], age)
    samples = pd.concat([ages, ahead.add_suffix("_acceleration"), present.add_suffix("_present")], axis=1)
    samples = samples.assign(
        age=age, age_gap=gap, possible_mixup=gap.abs() > options.max_gap, reason=_reasons(ages, present, options)
    )
    samples.insert(0, "sample", design.samples)
    known = int((~np.isnan(age)).sum())
    tests = phenotype_tests(ages, design, "clock", age if known and "age" not in design.terms else None)
    warnings += _doubts(samples, ages, offsets(ages[in_years], age), options)
    if not known:
        warnings.append("The sheet has no ages, so there is no acceleration, and the clocks' tests ignore age.")
    if run.counts:
        warnings.append("Clocks that were trained on arrays read less exactly on sequencing, and may be years off.")
    overview = {"Clock": list(ages), "Samples": ages.count(), "Median": ages.median(), "Present": present.median()}
    content = [
        Table(title="The clocks", caption="Present is a typical sample's share of the probes.", columns=overview),
        *_age_plots(samples, ages, age),
        *phenotype_plots(ahead, design, "Acceleration"),
        *shown_tests(tests, run.fdr, "Differences between clock readings" + " at the same age" * bool(known)),
    ]
    rule = "residual of each clock regressed on age" if known >= MIN_COHORT else "plain difference from age"
    return Result(
        summary=_summary(samples, ages, tests, design, run),
        methods=f"The clocks {', '.join(ages)} were read in samples that had at least {options.min_present:.0%} of "
        "their probes, without further normalisation. A missing value took its probe's mean in the cohort."
        + f" Acceleration is the {rule}, and was tested with age in the design." * bool(known)
        + capping_note(design),
        warnings=warnings,
        sections=[Section(title="Epigenetic age", content=content)],
        tables={"samples.tsv": samples, "tests.tsv": tests},
        covariates=list(ages),
    )


def _read_clocks(
    rows: Arrays, options: ClockOptions, files: Tables
) -> tuple[pd.DataFrame, pd.DataFrame, list[str], list[str]]:
    """By sample and clock, the reading and the share of probes present; the clocks that give years; warnings."""
    weights, clocks = open_weights(files)
    beta, fill = values(rows, len(weights)), weights["fill"].to_numpy()
    if "reads" in rows:
        beta[values(rows, len(weights), "reads") < MIN_READS] = np.nan
    absent = np.isnan(beta).all(axis=1)
    if absent.any() and MEANS in files:
        fill = weights["probe"].map(by_probe(files[MEANS]).groupby("probe")["Mean"].mean()).to_numpy(float)
    ages, present, warnings = {}, {}, []
    for clock in clocks:
        own = clock.rows
        present[clock.name] = (~np.isnan(beta[own])).mean(axis=0)
        enough = present[clock.name] >= options.min_present
        reading = clock.read(weights["weight"].to_numpy()[own], filled(beta[own], fill[own]))
        ages[clock.name] = np.where(enough, reading, np.nan)
        if enough.any() and (guessed := int((absent & np.isnan(fill))[own].sum())):
            warnings.append(
                f"{guessed} absent probe(s) of the clock {clock.name} have no `fill`, so all its readings may be "
                "years too high or too low. Differences between samples are much less affected."
            )
    in_years = [clock.name for clock in clocks if clock.transform != "score"]
    return pd.DataFrame(ages), pd.DataFrame(present), in_years, warnings


def _reasons(ages: pd.DataFrame, present: pd.DataFrame, options: ClockOptions) -> pd.Series:
    reasons = [
        "; ".join(
            f"too few probes for {name} ({np.floor(100 * share):.0f}% present, {options.min_present:.0%} needed)"
            for name, share, lacking in zip(ages, shares, row, strict=True)
            if lacking
        )
        or None
        for shares, row in zip(present.to_numpy(), ages.isna().to_numpy(), strict=True)
    ]
    return pd.Series(reasons, dtype="str")


def _doubts(samples: pd.DataFrame, ages: pd.DataFrame, offset: pd.Series, options: ClockOptions) -> list[str]:
    doubts = [
        f"The clock {name} gives no age for {count} sample(s), which have too few of its probes."
        for name, count in ages.isna().sum().items()
        if count
    ]
    doubts += [
        f"The clock {name} reads {years:+.0f} years from the sheet's age in a typical sample. "
        "Check that it suits the tissue, and that the sheet's ages are in years."
        for name, years in offset.items()
        if abs(years) > options.max_gap
    ]
    if len(far := samples[samples["possible_mixup"]]):
        named = ", ".join(f"{row.sample} ({row.age_gap:+.0f} years)" for row in far.head(10).itertuples())
        doubts.append(
            f"Possible mix-up: the clocks are far from the sheet's age in {named}{' and others' * (len(far) > 10)}."
        )
    return doubts


def _summary(samples: pd.DataFrame, ages: pd.DataFrame, tests: pd.DataFrame, design: Design, run: Run) -> str:
    if not (read := int(ages.notna().any().sum())):
        return "No clock could be read: too few probes are present."
    parts = [f"{read} clock{'s were' if read > 1 else ' was'} read"]
    if tests["p"].notna().any():
        count = tests.loc[tests["q"] <= run.fdr, "clock"].nunique()
        parts.append(f"{count or 'none'} differ{'s' * (count <= 1)} with {design.roles.phenotype}")
    if far := int(samples["possible_mixup"].sum()):
        parts.append(f"{far} sample{'s' * (far > 1)} may be mixed up")
    return f"{'; '.join(parts)}."


def _age_plots(samples: pd.DataFrame, ages: pd.DataFrame, age: Array) -> list[Choice]:
    groups = {"Samples": ~samples["possible_mixup"], "Possible mix-up": samples["possible_mixup"]}
    plots = [
        Plot(
            title=str(name),
            x_label="Age in the sheet",
            y_label="Clock",
            series=[
                Series(name=label, x=samples["age"][own], y=clock[own], labels=samples["sample"][own])
                for label, own in groups.items()
                if own.any()
            ],
        )
        for name, clock in ages.items()
        if (clock + age).notna().any()
    ]
    return [Choice(title="Clocks against age", figures=plots)] if plots else []
