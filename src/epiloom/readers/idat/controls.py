"""Illumina's checks on the control probes, from raw intensities."""

import re

import pandas as pd

from epiloom.data import Array

ALLOWANCE = 3000  # that Illumina adds to the background
GREEN, RED = 0, 1
BACKGROUND = None
CG, AT = r".*_[cg]", r".*_[at]"
# For each check: the kind of control, and ratios of the faintest of some to the brightest of others. Each side is a
# colour and a pattern for the controls' names. A check's value is its lowest ratio.
CHECKS = {
    "bisulfite_1": (
        "bisulfite_conversion_i",
        [((GREEN, r".*_c[12]|.*_c3_green"), (GREEN, r".*_u[12]|.*_u3_green")),
         ((RED, r".*_c[456]|.*_c3_red"), (RED, r".*_u[456]|.*_u3_red"))],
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
    # The third pair of type I conversion controls is green where there are six pairs, and red where there are five.
    third = "_green" if any(name.endswith("_c6") for _, name, _ in listed) else "_red"

    def side(kind: str, colour: int, pattern: str) -> list[int]:
        return [
            int((green, red)[colour][row])
            for its_kind, name, row in listed
            if its_kind == kind and re.fullmatch(pattern, name + third * name.endswith(("_c3", "_u3")))
        ]

    # Two of the four extension controls are dark in green, whether or not the manifest says which.
    background = [ALLOWANCE + value for value in sorted(side("extension", GREEN, ".*"))[1:2]]
    ratios = {}
    for check, (kind, pairs) in CHECKS.items():
        sides = [(side(kind, *above) if above else background, side(kind, *below)) for above, below in pairs]
        if found := [min(above) / max(*below, 1) for above, below in sides if above and below]:
            ratios[check] = min(found)
    return ratios
