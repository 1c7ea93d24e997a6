"""Whether a stored reference suits a run."""

import numpy as np

from epiloom import Design, InputError, Model, Run, Tables
from epiloom.stats.screens import mismatches, provenance
from epiloom_clinical_outlier.options import NAME, ScreenOptions
from epiloom_clinical_outlier.panel import Panel, choose_panel
from epiloom_clinical_outlier.reference import FORMAT, open_reference
from epiloom_clinical_outlier.validation import check_expected


def check_reference(model: Model, design: Design, options: ScreenOptions, run: Run, files: Tables) -> None:
    if model.version > FORMAT:
        raise InputError(f"The reference has format {model.version}, from a newer Epiloom. Upgrade to open it.")
    stored, panel = model.meta, open_reference(model.arrays).panel
    problems = mismatches(stored, provenance(design, options, run), NAME)
    if stored["method"] != options.method:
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
