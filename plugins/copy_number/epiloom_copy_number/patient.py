"""One sample's result. It depends on the sample and the reference alone, never on the batch."""

from typing import Any

import pandas as pd

import epiloom
from epiloom import Design, Model, Sample, SampleResult
from epiloom.intervals import region_names
from epiloom_copy_number.calls import Finding, assess
from epiloom_copy_number.options import CopyOptions
from epiloom_copy_number.page import patient_page
from epiloom_copy_number.signals import stated_male

NAMED = 6  # changes in a reason


def screen_sample(sample: Sample, model: Model, design: Design, options: CopyOptions) -> SampleResult:
    found = assess(sample, stated_male(design)[design.sheet.columns["sample"].index(sample.name)], model, options)
    segments = found.segments
    result, reason = _result(found)
    summary = {
        "result": result,
        "reason": reason,
        "losses": None if found.problem else int(sum(segments["call"] == "loss")),
        "gains": None if found.problem else int(sum(segments["call"] == "gain")),
        "sex": found.sex,
        "noise": found.noise,
        "resolution": found.resolution,
    }
    record = summary | {
        "segments": segments.to_dict("records"),
        "intervals": [_interval(row, found) for row in segments.itertuples()],
        "reference": {"checksum": model.checksum, "format": model.version, **model.meta},
        "epiloom": epiloom.__version__,
    }
    samples = pd.DataFrame([summary]).astype({"sex": "str"} | dict.fromkeys(["losses", "gains", "resolution"], "Int64"))
    page = patient_page(found, result, reason, model, options)
    return SampleResult({"samples": samples, "segments": segments}, record, page=page)


def _result(found: Finding) -> tuple[str, str]:
    if found.problem:
        return "no-call", found.problem
    segments = found.segments.sort_values("n_probes", ascending=False, kind="stable")
    if len(called := segments[segments["call"].isin(["loss", "gain"])]):
        return "abnormal", f"Called: {_listed(called['call'] + ' of ' + region_names(called))}."
    if len(doubtful := segments[segments["call"] == "inconclusive"]):
        return "inconclusive", f"Too small or too weak to call: {_listed(region_names(doubtful))}."
    return "normal", f"No loss or gain was found. One of under {found.resolution} probes could be missed."


def _listed(names: pd.Series) -> str:
    return ", ".join(names[:NAMED]) + f" and {len(names) - NAMED} more" * (len(names) > NAMED)


def _interval(row: Any, found: Finding) -> dict[str, Any]:
    """What the patient's page says at another screen's locus in this segment."""
    change = row.log2_ratio - row.expected
    measured = f"log2 ratio {change:+.2f} over {row.n_probes:,} probes"
    text = {
        "normal": f"no change seen; one of under {found.resolution} probes is not excluded",
        "inconclusive": f"possible {'loss' if change < 0 else 'gain'}, {measured}",
    }.get(row.call, f"{row.call}, {measured}")
    return {"chrom": row.chrom, "start": row.start, "end": row.end, "text": text}
