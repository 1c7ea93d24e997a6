"""What ran, in words for a paper."""

from epiloom.report.cells import counted, listed
from epiloom.report.overview import comparison
from epiloom.report.record import file_name
from epiloom.report.study import Study
from epiloom.version import __version__


def methods(study: Study) -> list[str]:
    """Paragraphs, whose numbers in brackets count `references`."""
    paragraphs = [_data(study)]
    if study.tests:
        paragraphs.append(_design(study))
    for finding in study.findings:
        job = finding.job
        text = f"{job.name} {job.version}{_cite(study, job.citation)}: {finding.methods or job.description}"
        credit = "; ".join(file.credit for file in job.public.values())
        paragraphs.append(text + f" It used {credit}." * bool(credit))
    if len(study.tests) > 1:
        paragraphs.append("Significant regions of one contrast that shared a base were joined into consensus loci.")
    return paragraphs


def references(study: Study) -> list[str]:
    return list(dict.fromkeys(job.citation for job in study.jobs if job.citation))


def _cite(study: Study, citation: str) -> str:
    return f" [{references(study).index(citation) + 1}]" if citation else ""


def _data(study: Study) -> str:
    cohort, run = study.cohort, study.cohort.run
    source = "sequencing counts" if run.counts else f"{run.array} array values" if run.array else "values"
    text = (
        f"DNA methylation {source} at {counted(run.n_cpgs, 'CpGs')} ({run.genome}) in "
        f"{counted(len(cohort.sheet.samples), 'samples')} were analysed with Epiloom {__version__} "
        f"(random seed {run.seed})."
    )
    if "preprocessing" in cohort.facts:
        text += f" IDAT files were processed, {cohort.facts['preprocessing']}."
    if "arrays" in cohort.facts:
        text += f" The arrays were {cohort.facts['arrays']}."
    if dropped := [f"{counted(each.count, each.what)} ({each.reason.rstrip('.')})" for each in cohort.left_out]:
        text += f" We left out {listed(dropped, len(dropped))}."
    return text


def _design(study: Study) -> str:
    settings, finder, untested = study.plan.settings, study.finder, study.cohort.untested
    sentences = [
        comparison(study),
        f"Tests used M-values, log2(β / (1 \N{MINUS SIGN} β)), with any beta values first limited to "
        f"{settings.clip:g} to {1 - settings.clip:g}.",
    ]
    if untested:
        sentences.append(f"CpGs on {listed(untested)} were not tested.")
    users = listed([test.job.name for test in study.tests if test.job.needs.regions])
    if finder and settings.regions:
        sentences.append(f"The regions tested by {users} were those of {file_name(settings.regions)}.")
    elif finder:
        options = ", ".join(f"{name} = {value}" for name, value in finder.options.items() if value is not None)
        within = f" within {file_name(settings.within)}" if settings.within else ""
        sentences.append(
            f"The regions tested by {users} were found{within}, without regard to the phenotype, by "
            f"{finder.name}{_cite(study, finder.citation)}" + (f" ({options})." if options else ".")
        )
    return " ".join(sentences)
