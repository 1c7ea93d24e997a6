"""The top of the report and the closing summary: what was compared, what was found, what needs attention."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from epiloom.plots import inflation
from epiloom.report.cells import counted, listed
from epiloom.report.consensus import consensus_summary
from epiloom.report.study import Finding, Study

INFLATED = 1.5
FAILED = 0.05  # share of a test's rows without a result that deserves a look
CONSENSUS = "Consensus"


@dataclass(frozen=True)
class Overview:
    title: str
    comparison: str
    facts: dict[str, str]
    found: dict[str, str]  # by chapter
    attention: list[str]


def overview(study: Study, loci: pd.DataFrame) -> Overview:
    run, n_samples = study.cohort.run, len(study.cohort.sheet.samples)
    tested = len(study.design.samples) if study.tests else n_samples
    facts = {
        "Samples": f"{tested:,}" + (f" of {n_samples:,}" if tested < n_samples else ""),
        "CpGs": f"{run.n_cpgs:,}",
        "Data": "Sequencing" if run.counts else run.array or "",
        "Genome": run.genome,
        "FDR": f"{run.fdr:g}" if study.tests else "",
    }
    found = {each.job.name: each.summary or "Finished." for each in study.findings}
    if agreed := consensus_summary(study, loci):
        found[CONSENSUS] = agreed
    facts = {name: value for name, value in facts.items() if value}
    return Overview(_title(study), comparison(study), facts, found, _attention(study))


def comparison(study: Study) -> str:
    """Who was compared with whom, and with what held constant."""
    roles = study.cohort.roles
    if not study.tests:
        groups = Counter(filter(None, study.cohort.sheet.columns.get(roles.phenotype or "", [])))
        each = listed([f"{level} (n = {count:,})" for level, count in groups.items()])
        return f"Samples by {roles.phenotype}: {each}." if roles.baseline else ""
    design = study.design
    if design.levels:
        sizes = Counter(design.sheet.columns[str(roles.phenotype)])
        baseline, *others = (f"{level} (n = {sizes[level]:,})" for level in design.levels)
        text = f"Samples were compared by {roles.phenotype}: {listed(others, len(others))} against {baseline}"
    else:
        low, high = design.main.min(), design.main.max()
        text = f"A linear trend in {roles.phenotype} ({low:g} to {high:g}) was tested in {len(design.x):,} samples"
    adjusted = [*dict.fromkeys([*roles.covariates, *roles.batch]), *_estimated(study)]
    text += f", adjusting for {listed(adjusted, len(adjusted)) or 'nothing else'}"
    if design.subject is not None:
        text += f", with samples tied together by {roles.subject} ({counted(design.subject.max() + 1, 'subjects')})"
    if roles.interaction:
        text += f". What was tested is whether this effect depends on {roles.interaction} (their interaction)"
    return text + "."


def _estimated(study: Study) -> list[str]:
    """The covariate engines whose columns the design took, each with their number."""
    taken = study.design.roles.covariates[len(study.cohort.roles.covariates) :]
    counts = Counter(name.partition(".")[0] for name in taken)
    return [f"{engine} ({counted(count, 'estimated columns')})" for engine, count in counts.items()]


def _title(study: Study) -> str:
    if not study.tests:
        return f"Methylation in {counted(len(study.cohort.sheet.samples), 'samples')}"
    levels = study.design.levels
    if len(levels) == 2 and len(study.design.contrasts) == 1 and not levels[0].isdecimal():
        return f"Methylation in {study.design.contrasts[0]}"
    return f"Methylation by {study.cohort.roles.phenotype}"


def _attention(study: Study) -> list[str]:
    cohort = study.cohort
    lines = [
        f"{counted(each.count, 'samples')} left out ({each.reason.rstrip('.')}): {listed(each.names)}."
        for each in cohort.left_out
        if each.what == "samples"
    ]
    named = {name for each in cohort.left_out if each.what == "samples" for name in each.names}
    if failed := [f"{name} ({why})" for name, why in cohort.excluded.items() if name not in named]:
        lines.append(f"{counted(len(failed), 'samples')} failed quality control: {listed(failed)}.")
    lines += cohort.warnings
    raised: dict[str, list[str]] = {}  # what several engines say is said once
    for finding in study.findings:
        for warning in dict.fromkeys(finding.warnings + _doubts(finding)):
            raised.setdefault(warning, []).append(finding.job.name)
    lines += [f"{listed(engines)}: {warning}" for warning, engines in raised.items()]
    return list(dict.fromkeys(_inflated(study) + lines))


def _doubts(finding: Finding) -> list[str]:
    """What the host can see for itself in an engine's options and table."""
    doubts = []
    if finding.published:
        doubts.append("The published method ran. It reproduces the original program, whose error rates may not hold.")
    if finding.job.kind != "region-test":
        return doubts
    if len(finding.untested) > FAILED * len(finding.regions):
        share = len(finding.untested) / len(finding.regions)
        doubts.append(f"{share:.0%} of the tests gave no result. The column `status` says why.")
    return doubts


def _inflated(study: Study) -> list[str]:
    """It casts doubt on every call, so it comes first."""
    factors = [
        f"{test.job.name}{f', {contrast}' * (len(study.design.contrasts) > 1)} (λ = {factor:.2f})"
        for test in study.tests
        for contrast, factor in test.regions.groupby("contrast")["p"].apply(inflation).dropna().items()
        if factor > INFLATED
    ]
    text = (
        f"Small p-values are widespread in {listed(factors)}. Either much of the genome differs, "
        "or something outside the model, such as batch or cell type, follows the phenotype."
    )
    return [text] if factors else []
