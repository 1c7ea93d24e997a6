"""From a subsample of the genome: which controls belong in the reference, and what its probes share."""

from dataclasses import dataclass, replace

import numpy as np

from epiloom import Array, Arrays, Block, Design, InputError, Run
from epiloom.stats.hashing import uniform
from epiloom.stats.screens import ELSEWHERE, X, is_control, site_keys
from epiloom_clinical_outlier import qc
from epiloom_clinical_outlier.assessment import assess
from epiloom_clinical_outlier.basis import covered_ages
from epiloom_clinical_outlier.calls import CHANGES, call_loci, measure, with_tail
from epiloom_clinical_outlier.curves import enough_values, fit_curves, learn_prior
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.packing import pack
from epiloom_clinical_outlier.panel import Panel
from epiloom_clinical_outlier.people import MIN_CONTROLS, ages_and_sexes, sample_sets
from epiloom_clinical_outlier.probes import AUTOSOMES, FEMALE, MALE, gather, in_stratum, logit
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.scores import Person
from epiloom_clinical_outlier.sexes import Markers, find_markers, guess_sexes, read_sex
from epiloom_clinical_outlier.shifts import control_shifts
from epiloom_clinical_outlier.strata import Loci, Stratum, fit_loci, fit_probes, learn_smoother
from epiloom_clinical_outlier.tails import OUTLIER, z_scores
from epiloom_clinical_outlier.validation import check_expected

SURVEYED_VALUES = 500_000
SURVEYED_PROBES = 600, 4000  # the least and the most
SEX_CHROMOSOME_BOOST = 10  # they hold a fortieth of an array, and have two strata to inform
MAX_PANEL_PROBES = 20_000
AFFECTED_DELTA, AFFECTED_P = 0.1, 1e-6
# A control just outside a range is the tail of normal variation, and trimming all such would narrow the reference.
# It is left out only if it would add this share to the variance that others are judged by.
INFLUENCE = 0.25


@dataclass(frozen=True)
class Controls:
    """The survey's rows in some of the controls."""

    key: Array
    drawn: Array  # a probe of the random subsample; the others are there for the panel
    beta: Array
    column: Array  # in the sheet
    age: Array
    female: Array

    def keep(self, who: Array) -> Controls:
        return replace(
            self, beta=self.beta[:, who], column=self.column[who], age=self.age[who], female=self.female[who]
        )


def block_betas(block: Block, columns: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
    """Sorted, distinct keys of these rows, and their betas in these samples."""
    keys = site_keys(block.sites)[rows]
    beta = (block.values[rows] if block.scale == "beta" else block.beta(rows)).take(columns, axis=1)
    beta = beta.astype(np.float32, copy=False)
    distinct = keys[(np.diff(keys, prepend=-1) > 0) & (keys >> 32 < ELSEWHERE)]
    return (keys, beta) if len(distinct) == len(keys) else (distinct, gather(distinct, keys, beta)[0])


def survey(block: Block, design: Design, options: ScreenOptions, run: Run, panel: Panel) -> Arrays:
    people = sample_sets(design, options, run.seed)
    share = np.clip(SURVEYED_VALUES / max(len(people.controls), 1), *SURVEYED_PROBES) / max(run.n_cpgs, 1)

    def drawn(keys: Array) -> Array:
        return uniform(keys.astype(np.uint64)) < share * np.where(keys >> 32 < X, 1, SEX_CHROMOSOME_BOOST)

    check_expected(design, options, panel)
    keys = site_keys(block.sites)
    in_panel = panel.covers(keys)
    _check_panel_size(in_panel.sum())
    keys, beta = block_betas(block, people.surveyed, np.flatnonzero(drawn(keys) | in_panel))
    return {"key": keys, "drawn": drawn(keys), "beta": beta}


def learn(rows: Arrays, design: Design, options: ScreenOptions, run: Run, panel: Panel) -> Arrays:
    """The reference on the surveyed probes, who is in it, and who was left out and why."""
    keys, beta = rows["key"], rows["beta"]
    _check_panel_size(panel.covers(keys).sum())
    people = sample_sets(design, options, run.seed)
    if not is_control(design).any():
        return _without_controls(panel, options)
    names, stated = design.samples, ages_and_sexes(design, people.controls)
    controls = Controls(keys, rows["drawn"], beta[:, : len(people.controls)], people.controls, *stated)
    controls, markers, left_out = _screen_controls(controls, panel, options)
    left_out |= {column: run.failed[name] for column in people.controls if (name := names[column]) in run.failed}
    # By age, so that each fold of the cross-validation spans all ages.
    controls = controls.keep(np.lexsort((np.nansum(controls.beta, axis=0), controls.female, controls.age)))
    failed = left_out
    while True:
        controls = controls.keep(~np.isin(controls.column, list(failed)))
        _check_enough(controls, left_out, design)
        reference, failed = _fit_survey(controls, panel, markers, options)
        if not failed:
            break
        left_out |= failed

    trainees = list(zip(controls.column, controls.age, controls.female, strict=True))
    for column, values in zip(people.patients, beta[:, len(people.controls) :].T, strict=True):
        (age,), (female,) = ages_and_sexes(design, [column])
        found = assess(reference, keys, values, Person(age, female), options)
        if reason := run.failed.get(names[column]) or qc.failures(found.checks):
            left_out[column] = reason
        else:
            trainees.append((column, age, found.person.female))
    column, age, female = map(np.array, zip(*trainees, strict=True))
    out = sorted(left_out)
    return (
        reference.arrays()
        | pack("people", {"column": column, "age": age, "female": female, "controls": len(controls.column)})
        | pack("left_out", {"column": np.array(out, int), "reason": np.array([left_out[each] for each in out], str)})
        | {"test": people.test}
    )


def _without_controls(panel: Panel, options: ScreenOptions) -> Arrays:
    """A reference that holds the panel alone, for samples with haplotypes."""
    none, values = np.empty(0, np.int64), np.empty(0)
    markers = Markers(none, values, values)
    reference = Reference(options.method == "published", panel, markers, np.empty((0, 2)), {}, np.zeros(1))
    return (
        reference.arrays()
        | pack("people", {"column": none, "age": values, "female": values, "controls": 0})
        | pack("left_out", {"column": none, "reason": np.empty(0, str)})
        | {"test": none}
    )


def members_of(stratum: str, female: Array) -> Array:
    return np.ones(len(female), dtype=bool) if stratum == AUTOSOMES else female == (stratum == FEMALE)


def _screen_controls(
    controls: Controls, panel: Panel, options: ScreenOptions
) -> tuple[Controls, Markers, dict[int, str]]:
    """The checks that need no fit. A sex that the sheet left out is filled in from the X chromosome."""
    if np.isnan(controls.age).mean() > 0.5:
        controls = replace(controls, age=np.full(len(controls.age), np.nan))
    on_x = (controls.key >> 32 == X) & ~panel.covers(controls.key)  # a fragile X male is methylated at FMR1
    stated = controls.female
    labelled = np.isnan(stated).mean() <= 0.5
    markers = find_markers(
        controls.key[on_x], controls.beta[on_x], stated if labelled else guess_sexes(controls.beta[on_x])
    )
    read = [read_sex(markers, values) for values in controls.beta[np.isin(controls.key, markers.key)].T]
    female = np.array([qc.scored_sex(*pair) for pair in zip(stated, read, strict=True)])
    sexed = bool(np.isnan(female).mean() <= 0.5)
    common = controls.beta[controls.drawn & (controls.key >> 32 <= X) & enough_values(controls.beta)]
    if not len(common):
        raise InputError("No probe has a value in at least half of the controls, so there is nothing to fit.")
    spans = np.empty((0, 2)) if np.isnan(controls.age).all() else np.array([[0, np.inf]])
    left_out = {}
    for index, column in enumerate(controls.column):
        checks = [
            qc.check_probes(np.isfinite(common[:, index]).sum(), len(common), options),
            qc.check_sex(stated[index], read[index], sexed),
            qc.check_age(controls.age[index], spans),
        ]
        if reason := qc.failures(checks):
            left_out[column] = reason
    return replace(controls, female=female if sexed else np.full(len(female), np.nan)), markers, left_out


def _fit_survey(
    controls: Controls, panel: Panel, markers: Markers, options: ScreenOptions
) -> tuple[Reference, dict[int, str]]:
    """The reference that these controls give, and those of them that should not be in it."""
    published = options.method == "published"
    strata = {}
    affected: dict[int, str] = {}
    influential: list[tuple[float, int, str]] = []
    z = np.full(controls.beta.shape, np.nan, dtype=np.float32)
    for name in (AUTOSOMES, FEMALE, MALE):
        rows, members = in_stratum(controls.key, name), members_of(name, controls.female)
        if members.sum() < MIN_CONTROLS or not rows.any():
            continue
        own = controls.keep(members)
        drawn = rows & controls.drawn
        smoother, residuals = learn_smoother(own.beta[drawn], own.age, own.female, published)
        z[np.ix_(drawn, members)] = z_scores(residuals, smoother.tail)
        columns = smoother.basis.columns(own.age, own.female)
        probes = fit_probes(
            controls.key[drawn], logit(controls.beta[drawn], published), members, columns, smoother.prior
        )
        # The paper has no locus calls, so they are the same under both methods.
        prior = learn_prior(logit(own.beta[drawn], False), smoother.basis, columns)
        loci = fit_loci(panel, controls.key[rows], own.beta[rows], columns, prior)
        beta = own.beta[np.searchsorted(own.key, loci.probes.key)]
        plain, odd = _outliers(loci, panel, beta, columns, options)
        affected |= {own.column[index]: why for index, why in plain.items()}
        if members.sum() > MIN_CONTROLS:
            influential += [(t, own.column[index], why) for t, index, why in odd]
        strata[name] = Stratum(smoother, probes, with_tail(loci, beta, columns, panel.polymorphic))
    if not any(len(stratum.probes.key) for stratum in strata.values()):
        raise InputError(
            "No probe can be fitted: the controls do not vary, or the probes lie on the sex chromosomes and "
            f"there are fewer than {MIN_CONTROLS} controls of either sex."
        )
    outside = z[~panel.covers(controls.key)]
    burdens = {
        column: qc.failures([qc.check_burden(each, options)])
        for column, each in zip(controls.column, outside.T, strict=True)
    }
    ages = np.empty((0, 2)) if np.isnan(controls.age).all() else covered_ages(controls.age)
    shift_sd, shifts = control_shifts(
        controls.beta[controls.drawn & ~panel.covers(controls.key) & (controls.key >> 32 < X)]
    )
    failed = affected | {column: reason for column, reason in burdens.items() if reason}
    failed |= {
        column: f"Shifted from the other controls by {shift:+.2f} on the logit scale, as by another batch."
        for column, shift in zip(controls.column, shifts, strict=True)
        if shift
    }
    if influential and not failed:  # one at a time, since each changes how the others look
        _, column, why = max(influential)
        failed[column] = why
    return Reference(published, panel, markers, ages, strata, shift_sd), failed


def _outliers(
    loci: Loci, panel: Panel, beta: Array, columns: Array, options: ScreenOptions
) -> tuple[dict[int, str], list[tuple[float, int, str]]]:
    """The controls that are plainly abnormal at a locus, and the others that would widen its range, with their t.

    Several such controls would hide each other. So those far from the median are set aside together, and each is then
    compared with the rest.
    """
    means = loci.probes.means(beta)[0]
    usable = np.isfinite(loci.curves.sigma)
    distance = np.abs(means[usable] - np.nanmedian(means[usable], axis=1, keepdims=True))
    suspect = np.zeros(means.shape, dtype=bool)
    suspect[usable] = distance > np.maximum(options.min_delta, 6 * np.nanmedian(distance, axis=1, keepdims=True))
    rest = replace(loci, curves=fit_curves(np.where(suspect, np.nan, means), columns, loci.prior))
    affected: dict[int, str] = {}
    influential = []
    for members, who in ((True, ~suspect), (False, suspect)):
        measures = measure(rest, beta, columns, members)
        call = call_loci(measures, panel.polymorphic[:, None], options)[0]
        plain = np.isin(call, CHANGES) & ((np.abs(measures.delta) >= AFFECTED_DELTA) | (measures.p < AFFECTED_P))
        t = np.abs(measures.delta) / measures.spread
        broad = (np.abs(measures.delta) >= options.min_delta) & (np.abs(measures.support) >= options.min_delta / 2)
        odd = (call != "normal") | (broad & (t > OUTLIER))
        for cell in zip(*np.nonzero(who & odd & (call != "no-call")), strict=True):
            locus, index = panel.name[cell[0]], cell[1]
            if plain[cell]:
                affected.setdefault(index, f"Looks affected: {call[cell]} at {locus}.")
            elif t[cell] ** 2 > INFLUENCE * len(columns):
                why = f"An outlier at {locus} ({measures.delta[cell]:+.2f} in beta), which would widen the range there."
                influential.append((t[cell], index, why))
    return affected, influential


def _check_enough(controls: Controls, left_out: dict[int, str], design: Design) -> None:
    if len(controls.column) < MIN_CONTROLS:
        names = design.samples
        raise InputError(
            f"A reference needs at least {MIN_CONTROLS} controls, and {len(controls.column)} passed their checks.",
            *(f"Control '{names[column]}': {reason}" for column, reason in list(left_out.items())[:20]),
        )


def _check_panel_size(probes: int) -> None:
    if probes > MAX_PANEL_PROBES:
        raise InputError(f"The panel's loci hold more than {MAX_PANEL_PROBES:,} probes. Give fewer or smaller loci.")
