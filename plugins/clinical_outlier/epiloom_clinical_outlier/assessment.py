"""Everything that the reference alone says of one person."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array
from epiloom_clinical_outlier import guards
from epiloom_clinical_outlier.calls import Measures, measure_person
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.probes import gather
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.scores import Person, Scores, score_person
from epiloom_clinical_outlier.sexes import read_sex


@dataclass(frozen=True)
class Assessment:
    person: Person  # as scored: a sex that the sheet left out is read from the X chromosome
    scores: Scores
    measures: Measures
    checks: list[guards.Check]


def assess(reference: Reference, keys: Array, beta: Array, stated: Person, options: ScreenOptions) -> Assessment:
    markers = gather(reference.markers.key, keys, np.array(beta[:, None], dtype=np.float32))[0][:, 0]
    read = read_sex(reference.markers, markers)
    person = Person(stated.age, guards.scored_sex(stated.female, read), stated.member)
    scores = score_person(reference, keys, beta, person)
    checks = [
        guards.check_probes(int(np.count_nonzero(scores.row >= 0)), len(scores.row), options),
        guards.check_sex(stated.female, read, reference.adjusts_sex),
        guards.check_age(stated.age, reference.ages),
        guards.check_burden(scores.calibrated[~reference.panel.covers(scores.key)], options),
    ]
    return Assessment(person, scores, measure_person(reference, keys, beta, person), checks)
