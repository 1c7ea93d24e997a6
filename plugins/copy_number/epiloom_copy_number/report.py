"""The run's tables, and its part of the report."""

import numpy as np
import pandas as pd

from epiloom import Model, Result, Tables
from epiloom.sections import Section, Table
from epiloom.stats.screens import X, Y, by_result, left_out_controls
from epiloom_copy_number.options import CopyOptions
from epiloom_copy_number.page import changes_table

LISTED = 1000  # changes in the report
# IGV reads the first four columns by position, and the last as the value.
SEG = {
    "sample": "ID",
    "chrom": "chrom",
    "start": "loc.start",
    "end": "loc.end",
    "n_probes": "num.mark",
    "log2_ratio": "seg.mean",
}


def report(tables: Tables, model: Model, options: CopyOptions) -> Result:
    samples, segments = tables["samples"], tables["segments"]
    ranked, summary = by_result(samples)
    columns = {name.capitalize(): ranked[name] for name in ("sample", "result", "losses", "gains", "sex", "reason")}
    sections = [
        Section(title="Results by sample", content=[Table(columns=columns, flagged=ranked["result"] != "normal")])
    ]
    if len(changes := segments[segments["call"] != "normal"]):
        sections.append(Section(title="Losses and gains", content=[changes_table(changes, LISTED)]))
    called = changes[changes["call"] != "inconclusive"]
    return Result(
        summary=summary,
        methods=f"Each sample's log2 total signals were regressed on the means and principal components of "
        f"{model.meta['controls']} controls, and the residuals were cut by weighted circular binary segmentation. A "
        f"segment of at least {options.min_probes} probes was a loss or a gain if its log2 ratio lay "
        f"{options.min_ratio:g} from the level expected for the sample's sex.",
        warnings=left_out_controls(model.private) + _sex_warnings(model),
        sections=sections,
        tables={
            "samples.tsv": samples,
            "segments.tsv": segments,
            "segments.seg": _seg(segments),
            "calls.bed": called[["chrom", "start", "end"]].assign(name=called["sample"] + " " + called["call"]),
        },
    )


def _seg(segments: pd.DataFrame) -> pd.DataFrame:
    """As DNAcopy writes it, with the positions of the first and last probes counted from 1."""
    return segments.assign(start=segments["start"] + 1)[list(SEG)].rename(columns=SEG)


def _sex_warnings(model: Model) -> list[str]:
    """What the controls could not tell. It reaches the patients' pages too."""
    present = np.unique(model.arrays["key"] >> 32)
    lacking = [name for name, number in (("X", X), ("Y", Y)) if number not in present]
    unseen = f"Copy number is not assessed on {' or '.join(lacking)}, for want of probes or of suitable controls."
    rough = "The copy-number controls do not show the step between the sexes, so "
    rough += f"a {'man' if model.meta['sexes'] == 'F' else 'woman'}'s number of X is judged only roughly."
    return [unseen] * bool(lacking) + [rough] * (model.meta["sexes"] != "FM" and "X" not in lacking)
