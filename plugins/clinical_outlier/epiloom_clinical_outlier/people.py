"""What the sheet says of each person: who builds the reference, who trains the classifier, who is a run control."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from epiloom import Array, Design, InputError
from epiloom.stats.screens import DECLARED, cells, declared, is_control
from epiloom_clinical_outlier.options import NAME, ScreenOptions

MIN_CONTROLS = 4
MIN_IN_CLASS = 8
TEST_SHARE = 0.2
EXPECTED = "expected", "expected result", "expected call", "expected calls"  # headings of the run controls' column
RESULTS = ("abnormal", "inconclusive", "no-call", "normal")  # in the order in which they need attention


@dataclass(frozen=True)
class SampleSets:
    """Columns of the sheet's samples, by the part that they play in a new reference."""

    controls: Array
    patients: Array  # labelled, and in the classifier's training set
    test: Array  # nothing is learned from these

    @property
    def surveyed(self) -> Array:
        return np.concatenate([self.controls, self.patients])


def ages_and_sexes(design: Design, rows: Array | list[int]) -> tuple[Array, Array]:
    """Years, and 1 for female or 0 for male; NaN where the sheet does not say."""
    age, sex = cells(design, "age"), cells(design, "sex")
    years = np.array([age[row] or "nan" for row in rows], dtype=float)
    return years, np.array([{"F": 1, "M": 0}.get(sex[row] or "", np.nan) for row in rows], dtype=float)


def normal_class(design: Design, options: ScreenOptions) -> str:
    """What the labels call a control: their own word if they have one, otherwise the baseline."""
    given = {label for label, control in zip(cells(design, options.labels), is_control(design), strict=True) if control}
    if len(words := sorted(label for label in given if label)) > 1:
        raise InputError(f"The controls must share one label in column '{options.labels}', not {', '.join(words)}.")
    return words[0] if words else str(design.roles.baseline)


def classes(design: Design, options: ScreenOptions) -> Array:
    """Each sample's known class, or "". Run controls have none, for they are often one DNA many times over."""
    normal = normal_class(design, options)
    rows = zip(cells(design, options.labels), is_control(design), expected_cells(design, options), strict=True)
    return np.array(["" if expected else normal if control else label or "" for label, control, expected in rows])


def sample_sets(design: Design, options: ScreenOptions, seed: int) -> SampleSets:
    names = design.samples
    healthy = [not cell or cell.strip().lower() == "normal" for cell in expected_cells(design, options)]
    control = is_control(design) & healthy
    test, labelled = np.zeros((2, len(names)), dtype=bool)
    if options.labels:
        known = classes(design, options)
        labelled = known != ""
        for label in set(known[labelled]):
            rows = sorted(np.flatnonzero(known == label), key=lambda row: _draw(names[row], seed))
            test[rows[: round(TEST_SHARE * len(rows))]] = True
    by_name = np.argsort(names)
    parts = control & ~test, labelled & ~control & ~test, test
    return SampleSets(*(by_name[part[by_name]] for part in parts))


def expected_cells(design: Design, options: ScreenOptions) -> list[str | None]:
    return cells(design, *([options.expected] if options.expected else EXPECTED))


def parse_expected(cell: str) -> str | dict[str, str]:
    """A result such as `normal`, or calls by locus from `KCNQ1OT1 loss; H19/IGF2 gain`."""
    if cell.strip().lower() in RESULTS:
        return cell.strip().lower()
    calls = [
        re.fullmatch(r"\s*(.+?)[\s=:]+(loss|gain|normal)\s*", part, re.I) for part in re.split("[;,]", cell) if part
    ]
    if not calls or not all(calls):
        raise InputError(
            f"A run control's expected call reads '{cell}'. Write normal, abnormal, inconclusive, no-call, "
            "or loci and directions such as 'KCNQ1OT1 loss; H19/IGF2 gain'."
        )
    return {call[1]: call[2].lower() for call in calls if call}


def check_sheet(design: Design, options: ScreenOptions) -> None:
    for option, column in {"labels": options.labels, "expected": options.expected}.items():
        if column and column not in design.sheet.columns and not any(cells(design, column)):
            raise InputError(f"--{NAME}.{option}: {design.sheet.name} has no column '{column}'.")
    if options.method != "published" and options.score != ScreenOptions().score:
        raise InputError(f"--{NAME}.score chooses among the paper's z-scores: add --{NAME}.method published.")
    for what in DECLARED:
        declared(design, options, what)
    for cell in filter(None, expected_cells(design, options)):
        parse_expected(cell)
    if options.reference:
        return
    if not is_control(design).any():
        if any(cells(design, "haplotype1", "hap1", "haplotype2", "hap2")) and not options.labels:
            return  # the two haplotypes are each other's control
        raise InputError(f"{NAME} needs controls (--phenotype and --baseline) or a stored --{NAME}.reference.")
    if options.labels:
        _check_classes(design, options)
    if (found := len(sample_sets(design, options, seed=0).controls)) < MIN_CONTROLS:
        raise InputError(f"A reference needs at least {MIN_CONTROLS} controls, and the sheet gives {found}.")


def _check_classes(design: Design, options: ScreenOptions) -> None:
    sizes = Counter(label for label in classes(design, options).tolist() if label)
    if len(sizes) < 2:
        raise InputError(f"Column '{options.labels}' labels no patients, so there is no classifier to train.")
    if small := [f"'{label}' has {size}" for label, size in sorted(sizes.items()) if size < MIN_IN_CLASS]:
        raise InputError(
            f"The classifier needs at least {MIN_IN_CLASS} samples in each class of '{options.labels}', but "
            f"{', '.join(small)}. Leave those labels blank to screen such patients without training on them."
        )


def _draw(name: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode()).digest()
