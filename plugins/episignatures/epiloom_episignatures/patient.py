"""One sample's result. It depends on the sample and the reference alone, never on the batch."""

import numpy as np
import pandas as pd

import epiloom
from epiloom import Model, Sample, SampleResult
from epiloom.stats.screens import rows_at, site_keys, values_at
from epiloom_episignatures.building import without_member
from epiloom_episignatures.calls import Finding, assess, unassessed
from epiloom_episignatures.page import patient_page
from epiloom_episignatures.reference import Reference, open_reference


def screen_sample(sample: Sample, model: Model) -> SampleResult:
    reference = without_member(open_reference(model.arrays), model.private, sample.name)
    panel = reference.panel
    found = unassessed(reference, sample.problem) if sample.problem else _assess(sample, reference)
    summary = {
        "result": found.result,
        "signature": None if found.best is None else str(panel.names[found.best]),
        "reason": found.reason,
        "disorder": None if found.best is None else str(panel.disorders[found.best]) or None,
        "score": np.nan if found.best is None else found.scores.score[found.best],
        "not_excluded": ";".join(panel.names[found.call != "excluded"]) or None,
        "noise": found.noise,
        "shift": found.shift,
    }
    scores = pd.DataFrame(
        {
            "signature": panel.names,
            "n_probes": found.n_probes,
            "score": found.scores.score,
            "se": found.scores.se,
            "t": found.scores.t,
            "p": found.scores.p,
            "call": found.call,
        }
    )
    record = summary | {
        "scores": scores.to_dict("records"),
        "reference": {"checksum": model.checksum, "format": model.version, **model.meta},
        "epiloom": epiloom.__version__,
    }
    samples = pd.DataFrame([summary]).astype(dict.fromkeys(["signature", "disorder", "not_excluded"], "str"))
    return SampleResult({"samples": samples, "scores": scores}, record, page=patient_page(found, reference, model))


def _assess(sample: Sample, reference: Reference) -> Finding:
    rows = rows_at(reference.panel.key, site_keys(sample.sites))
    beta = values_at(sample.beta, rows)
    if sample.coverage is None:
        return assess(reference, beta)
    depth = values_at(sample.coverage, rows)
    return assess(reference, np.where(depth > 0, beta, np.nan), depth)
