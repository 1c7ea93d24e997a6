"""Illumina's checks on the control probes, from raw intensities."""

import re
from statistics import median

import pandas as pd

from epiloom.data import Array

ALLOWANCE = 3000  # that Illumina adds to the background
DARK = 1000
FEW = 6  # controls of one sort. Where an array has more, some are likely dead, so their median stands for them
GREEN, RED = 0, 1
BACKGROUND = None
CG, AT = r".*_[cg]", r".*_[at]"
# For each check: the kind of control, and ratios of the faintest of some to the brightest of others. Each side is a
# colour and a pattern for the controls' names. A check's value is its lowest ratio.
CHECKS: dict[str, tuple[str, list[tuple[tuple[int, str] | None, tuple[int, str]]]]] = {
    "bisulfite_1": (  # without the third pair, whose colour differs between arrays
        "bisulfite_conversion_i",
        [((GREEN, ".*_c[12]"), (GREEN, ".*_u[12]")), ((RED, ".*_c[456]"), (RED, ".*_u[456]"))],
    ),
    "bisulfite_2": ("bisulfite_conversion_ii", [((RED, ".*"), (GREEN, ".*"))]),
    "staining": (
        "staining",
        [((GREEN, "biotin_high"), (GREEN, "biotin_bkg")), ((RED, "dnp_high"), (RED, "dnp_bkg"))],
    ),
    "extension": ("extension", [((GREEN, CG), (GREEN, AT)), ((RED, AT), (RED, CG))]),
    "hybridisation": (
        "hybridization",
        [((GREEN, "hyb_high"), (GREEN, "hyb_medium")), ((GREEN, "hyb_medium"), (GREEN, "hyb_low"))],
    ),
    "target_removal": ("target_removal", [(BACKGROUND, (GREEN, ".*"))]),
    "specificity_1": (
        "specificity_i",
        [((GREEN, ".*_[123]_pm"), (GREEN, ".*_[123]_mm")), ((RED, ".*_[456]_pm"), (RED, ".*_[456]_mm"))],
    ),
    "specificity_2": ("specificity_ii", [((RED, ".*"), (GREEN, ".*")), (BACKGROUND, (GREEN, ".*"))]),
    "non_polymorphic": ("non_polymorphic", [((GREEN, CG), (GREEN, AT)), ((RED, AT), (RED, CG))]),
}  # fmt: skip
# The least that Illumina accepts.
MINIMUM = dict.fromkeys(CHECKS, 1) | {"staining": 5, "extension": 5, "non_polymorphic": 5}


def control_ratios(controls: pd.DataFrame, green: Array, red: Array, beads: Array) -> dict[str, float]:
    """The checks whose controls the manifest names and the file has."""
    controls = controls[controls["kind"].isin([kind for kind, _ in CHECKS.values()])]
    listed = [each for each in zip(controls["kind"], controls["name"], controls["row"], strict=True) if beads[each[2]]]

    def side(kind: str, colour: int, pattern: str) -> list[float]:
        rows = [row for its_kind, name, row in listed if its_kind == kind and re.fullmatch(pattern, name)]
        values = (green, red)[colour][rows].tolist()
        return values if len(values) <= FEW else [median(values)]

    # Two of the four extension controls are dark in green, whether or not the manifest says which.
    background = [ALLOWANCE + value for value in sorted(side("extension", GREEN, ".*"))[1:2]]
    ratios = {}
    for check, (kind, pairs) in CHECKS.items():
        sides = [(side(kind, *above) if above else background, side(kind, *below)) for above, below in pairs]
        if check.startswith("bisulfite"):  # controls that bind no DNA of this species say nothing of its conversion
            sides = [(above, below) for above, below in sides if max([0, *above, *below]) > DARK]
        if found := [min(above) / max(*below, 1) for above, below in sides if above and below]:
            ratios[check] = min(found)
    return ratios
