"""The checks that a sample must pass to be called, or to be a control."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from epiloom import Array
from epiloom_clinical_outlier.calls import MIN_PROBES, Measures
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.sexes import sex_name
from epiloom_clinical_outlier.shifts import CORRECTABLE, Shift
from epiloom_clinical_outlier.tails import OUTLIER

MIN_FOR_BURDEN = 100  # probes outside the panel
# Times the controls' SD of a locus's probes about their mean change. A disorder raises it too, but not at most loci.
SCATTERED, SCATTERED_IF_FEW, FEW_LOCI = 2.0, 6.0, 8
UNLIKE = 0.3
TOGETHER = 0.9  # the share of loci that a batch shift moves the same way


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["passed", "failed", "not checked"]
    detail: str


def failures(checks: list[Check]) -> str:
    return " ".join(check.detail for check in checks if check.status == "failed")


def check_probes(measured: int, wanted: int, options: ScreenOptions) -> Check:
    if not wanted:
        return Check("Probes", "failed", "The reference has no probes for a sample of this sex.")
    found = f"{measured:,} of the reference's {wanted:,} probes were measured"
    if measured < options.min_probes * wanted:
        return Check("Probes", "failed", f"Too few probes: {found}, under {options.min_probes:.0%}.")
    return Check("Probes", "passed", f"{found}.")


def check_sex(stated: float, read: float, needed: bool) -> Check:
    """`read` is what the X chromosome shows, and `needed` whether the reference depends on sex."""
    if np.isnan(stated):
        if read in (0, 1):
            return Check("Sex", "not checked", f"The sheet gives no sex; the X chromosome reads {sex_name(read)}.")
        if needed:
            return Check("Sex", "failed", "The sheet gives no sex, and the X chromosome does not settle it.")
        return Check("Sex", "not checked", "The sheet gives no sex, and the reference does not depend on it.")
    if np.isnan(read):
        return Check("Sex", "not checked", f"Stated {sex_name(stated)}; too few X probes tell the sexes apart.")
    if read != stated:
        return Check("Sex", "failed", f"Sex mismatch: stated {sex_name(stated)}, but chrX reads {sex_name(read)}.")
    return Check("Sex", "passed", f"Stated {sex_name(stated)}, and the X chromosome agrees.")


def scored_sex(stated: float, read: float) -> float:
    return read if np.isnan(stated) and read in (0, 1) else stated


def check_age(age: float, spans: Array, adjusted: bool = True) -> Check:
    if not len(spans):
        return Check("Age", "not checked", "The reference was built without ages.")
    if np.isnan(age):
        return Check("Age", "failed", "The sheet gives no age, which the reference needs.")
    if not ((spans[:, 0] <= age) & (age <= spans[:, 1])).any():
        return Check("Age", "failed", f"The age of {age:.3g} years is outside the reference ({describe_ages(spans)}).")
    within = f"The age of {age:.3g} years is within the reference ({describe_ages(spans)})"
    return Check("Age", "passed", f"{within}." if adjusted else f"{within}, which is not adjusted for age.")


def describe_ages(spans: Array) -> str:
    return " and ".join(f"{low:g} to {high:g}" for low, high in spans) + " years"


def check_burden(z: Array, options: ScreenOptions) -> Check:
    """`z` holds the calibrated scores outside the panel, where an imprinting disorder leaves few outliers."""
    if np.isfinite(z).sum() < MIN_FOR_BURDEN:
        return Check("Outlier burden", "not checked", "Too few probes outside the panel were measured.")
    share = outlier_fraction(z)
    found = f"{share:.1%} of the probes outside the panel are outliers"
    if share > options.max_outliers:
        return Check("Outlier burden", "failed", f"High outlier burden: {found}, over {options.max_outliers:.1%}.")
    return Check("Outlier burden", "passed", f"{found}; 0.3% is typical.")


def check_shift(shift: Shift, corrected: bool) -> Check:
    if not shift.measured.any():
        return Check("Batch shift", "not checked", "Too few probes outside the panel were measured.")
    found = f"outside the panel are shifted by up to {shift.largest:+.2f} on the logit scale"
    if abs(shift.largest) > CORRECTABLE:
        return Check("Batch shift", "failed", f"Poor fit to the reference: probes {found}, too far to correct.")
    outcome = "The values were corrected for it" if corrected else "No correction was needed"
    return Check("Batch shift", "passed", f"Probes {found}. {outcome}.")


def check_panel(measures: Measures, changes: Array, options: ScreenOptions) -> Check:
    """The sample's fit, where only the panel's own probes can show it. `changes` are those at the imprinted loci."""
    name = "Fit on the panel"
    scatter = measures.scatter[np.isfinite(measures.scatter) & (measures.n_cpgs >= MIN_PROBES)]
    if not len(scatter):
        return Check(name, "not checked", "No locus has enough probes.")
    ratio = np.quantile(scatter, 0.25)
    if ratio > (SCATTERED if len(scatter) >= FEW_LOCI else SCATTERED_IF_FEW):
        found = f"within most loci the probes scatter at least {ratio:.1f} times as widely as in the controls"
        return Check(name, "failed", f"Poor fit to the reference: {found}.")
    likeness = measures.likeness[np.isfinite(measures.likeness)]
    if len(likeness) >= FEW_LOCI and np.median(likeness) < UNLIKE:
        return Check(name, "failed", "Poor fit to the reference: within most loci the probes lack their usual pattern.")
    if not len(changes):
        return Check(name, "not checked", "There are too few loci to tell a batch shift from a change at each of them.")
    common = np.median(changes)
    if abs(common) >= options.min_delta / 2 and np.mean(changes / common > 0.25) >= TOGETHER:
        found = f"nearly all loci have moved together, by {common:+.2f} in beta, as in a batch shift"
        return Check(name, "failed", f"Poor fit to the reference: {found}.")
    return Check(name, "passed", "The probes of each locus agree, and the loci have not all moved together.")


def outlier_fraction(z: Array) -> float:
    measured = np.count_nonzero(np.isfinite(z))
    return np.count_nonzero(np.abs(z) > OUTLIER) / measured if measured else np.nan
