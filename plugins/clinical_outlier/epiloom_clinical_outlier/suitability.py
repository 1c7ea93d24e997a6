"""What a reference records of its samples, and whether a run's samples are of the same kind."""

from typing import Any

import numpy as np

from epiloom import Design, InputError, Model, Run, Tables
from epiloom_clinical_outlier.options import NAME, ScreenOptions
from epiloom_clinical_outlier.panel import Panel, build_name, choose_panel
from epiloom_clinical_outlier.people import DECLARED, declared
from epiloom_clinical_outlier.reference import FORMAT, open_reference
from epiloom_clinical_outlier.validation import check_expected


def provenance(design: Design, options: ScreenOptions, run: Run) -> dict[str, Any]:
    return {
        "genome": build_name(run.genome),
        "array": "sequencing" if run.counts else run.array,
        "method": options.method,
        **{what: declared(design, options, what) for what in DECLARED},
    }


def check_reference(model: Model, design: Design, options: ScreenOptions, run: Run, files: Tables) -> None:
    if model.version > FORMAT:
        raise InputError(f"The reference has format {model.version}, from a newer Epiloom. Upgrade to open it.")
    stored, here = model.meta, provenance(design, options, run)
    panel = open_reference(model.arrays).panel
    problems = [
        f"The reference was built for {what} '{stored[what]}', but these samples are '{here[what]}'."
        for what in ("genome", "array", *DECLARED)
        if stored[what] and here[what] and stored[what] != here[what]
    ]
    if [stored["array"], here["array"]] in (["sequencing", None], [None, "sequencing"]):
        problems.append("Sequenced samples and arrays cannot be scored against each other's references.")
    problems += [
        f"The reference was built for {what} '{stored[what]}'. Declare these samples' {what} with --{NAME}.{what} "
        f"or a '{what}' column."
        for what in DECLARED
        if stored[what] and not here[what]
    ]
    if stored["method"] != here["method"]:
        problems.append(f"The reference was built with --{NAME}.method {stored['method']}; give the same.")
    if "panel" in files and not _same_loci(panel, choose_panel(files, run.genome)):
        problems.append(f"The reference holds another panel. Leave out --{NAME}.panel, or build a new reference.")
    if options.labels and "classifier" not in stored:
        problems.append(f"The reference has no classifier to test on the labels: leave out --{NAME}.labels.")
    if problems:
        raise InputError(*problems)
    check_expected(design, options, panel)


def _same_loci(stored: Panel, given: Panel) -> bool:
    return all(np.array_equal(getattr(stored, field), getattr(given, field)) for field in ("name", "first", "last"))
