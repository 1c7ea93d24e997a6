"""Everything that the reference alone says of one person."""

from dataclasses import dataclass, replace

import numpy as np

from epiloom import Array
from epiloom_clinical_outlier import qc
from epiloom_clinical_outlier.calls import CHANGES, Measures, call_loci, measure_person
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.panel import Panel
from epiloom_clinical_outlier.probes import gather
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.scores import Person, Scores, score_person
from epiloom_clinical_outlier.sexes import read_sex
from epiloom_clinical_outlier.shifts import MIDDLE, measure_shift

SHIFT_PROBES = 20_000  # at most
MIN_FOR_COMMON_CHANGE = 3  # chromosomes
# Few controls cannot give a tiny p. But a call is no chance if it is this large, in beta and in multiples of both its
# own spread and that of a typical locus.
GROSS_DELTA, GROSS_T = 0.15, 6


@dataclass(frozen=True)
class Assessment:
    person: Person  # as scored: a sex that the sheet left out is read from the X chromosome
    scores: Scores
    measures: Measures
    narrow: Measures  # without the uncertainty of a correction
    checks: list[qc.Check]
    corrected: bool  # for a batch shift
    common_change: float  # of beta at the imprinted loci, where no other probes can tell whether that is a shift


def assess(reference: Reference, keys: Array, beta: Array, stated: Person, options: ScreenOptions) -> Assessment:
    markers = gather(reference.markers.key, keys, np.array(beta[:, None], dtype=np.float32))[0][:, 0]
    read = read_sex(reference.markers, markers)
    person = Person(stated.age, qc.scored_sex(stated.female, read), stated.member)
    scores = score_person(reference, keys, beta, person)
    outside = ~reference.panel.covers(scores.key)
    rows = np.flatnonzero(outside)[:: 1 + len(outside) // SHIFT_PROBES]
    shift = measure_shift(scores.beta[rows], scores.expected(rows))
    # A control's own shift is part of the reference ranges.
    corrected = shift.stands_out(reference.shift_sd) and not person.member
    if corrected:
        beta = shift.corrected(beta)
        scores = score_person(reference, keys, beta, person)
    measures = narrow = measure_person(reference, keys, beta, person)
    if corrected:
        measures = narrow.widened(shift.uncertainty(narrow.expected))
    checks = [
        qc.check_probes(int(np.count_nonzero(scores.row >= 0)), len(scores.row), options),
        qc.check_sex(stated.female, read, reference.adjusts_sex),
        qc.check_age(stated.age, reference.ages, reference.adjusts_age),
        qc.check_burden(scores.calibrated[outside], options),
        qc.check_shift(shift, corrected),
    ]
    changes = np.empty(0)
    if not reference.strata:
        checks = [qc.Check("Reference", "not checked", "There are no controls, so only haplotypes are judged.")]
    elif checks[3].status == "not checked" or not shift.measured[MIDDLE]:
        loci = reference.panel.autosomal & np.isfinite(measures.z)
        if len(set(reference.panel.first[loci] >> 32)) >= MIN_FOR_COMMON_CHANGE:
            changes = measures.delta[loci]
        checks.append(qc.check_panel(measures, changes, options))
    common = float(np.median(changes)) if len(changes) else 0.0
    return Assessment(person, scores, measures, narrow, checks, corrected, common)


def call_person(found: Assessment, panel: Panel, options: ScreenOptions) -> tuple[Array, Array, Array]:
    """One person's calls and their reasons, and which calls are strong enough to stand by themselves.

    Among many loci a healthy person often has one beyond `alpha`. So calls count only if at least one of them holds
    for the number of loci tested. Each must also hold without the loci's common change, which may be a batch shift.
    """
    measures = found.measures
    call, reason = call_loci(measures, panel.polymorphic, options)
    relative = replace(measures, expected=measures.expected + found.common_change * panel.autosomal)
    called = np.isin(call, CHANGES)
    apart = (np.abs(relative.delta) >= measures.threshold(options)) & (relative.delta * measures.delta > 0)
    p = np.maximum(measures.p, relative.p) * np.count_nonzero(call != "no-call")
    typical = np.nanmedian(measures.spread) if called.any() else 0
    gross = np.abs(relative.delta) >= np.maximum(GROSS_DELTA, GROSS_T * np.maximum(measures.spread, typical))
    strong = called & apart & ((p < options.sample_alpha) | gross)
    doubts = {
        "the other loci have moved the same way": called & ~apart,
        "beyond the range, but within chance for this many loci": called & ~strong.any(),
    }
    if found.corrected:  # a wider range must not turn a change into a normal result
        narrow = call_loci(found.narrow, panel.polymorphic, options)[0]
        doubts["a change that the batch shift may explain"] = (call == "normal") & (narrow != "normal")
    doubt = np.select(list(doubts.values()), list(doubts), "")
    return np.where(doubt != "", "inconclusive", call), np.where(doubt != "", doubt, reason), strong
