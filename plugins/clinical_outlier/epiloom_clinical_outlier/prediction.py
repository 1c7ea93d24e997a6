"""The stored classifier's answer for one person."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array, Model
from epiloom_clinical_outlier.assessment import Assessment
from epiloom_clinical_outlier.ensemble import NEAR_TIE, probabilities
from epiloom_clinical_outlier.features import Features
from epiloom_clinical_outlier.packing import unpack
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.scores import score_kind


@dataclass(frozen=True)
class Prediction:
    classes: list[str]
    probabilities: Array
    normal: str

    @property
    def ranked(self) -> list[tuple[str, float]]:
        return sorted(zip(self.classes, self.probabilities.tolist(), strict=True), key=lambda pair: -pair[1])

    @property
    def near_tie(self) -> bool:
        return self.ranked[0][1] - self.ranked[1][1] < NEAR_TIE

    def describe(self) -> str:
        (first, high), (second, low) = self.ranked[:2]
        tie = f", in a near tie with {second} ({low:.2f})" if self.near_tie else ""
        return f"The classifier gives {first} (probability {high:.2f}){tie}."


def predict(model: Model, reference: Reference, found: Assessment) -> Prediction | None:
    """None where the sample lacks a locus that the reference has: the classifier would take it for normal."""
    about = model.meta["classifier"]
    if np.any((found.measures.size > 0) & np.isnan(found.measures.beta)):
        return None
    features = Features(**unpack("features", model.arrays))
    x = features.of(found.scores, found.measures.z, score_kind(reference, about["score"]))
    return Prediction(about["classes"], probabilities(model.arrays, x), about["normal"])
