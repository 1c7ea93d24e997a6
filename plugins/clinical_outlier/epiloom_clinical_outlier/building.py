"""Fitting every probe, block by block, and putting the reference together."""

from dataclasses import replace

import numpy as np

import epiloom
from epiloom import Arrays, Block, Design, Model, Run
from epiloom.stats.screens import provenance
from epiloom_clinical_outlier.learning import block_betas, members_of
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.packing import unpack
from epiloom_clinical_outlier.people import classes, normal_class
from epiloom_clinical_outlier.probes import in_stratum, logit
from epiloom_clinical_outlier.reference import FORMAT, open_reference
from epiloom_clinical_outlier.scores import Person
from epiloom_clinical_outlier.strata import fit_probes, probe_arrays
lazy from epiloom_clinical_outlier.features import training_rows
lazy from epiloom_clinical_outlier.training import train_classifier


def fit_block(block: Block, learned: Arrays, design: Design, options: ScreenOptions, run: Run) -> Arrays:
    reference, people = open_reference(learned), unpack("people", learned)
    n = int(people["controls"])
    keys, beta = block_betas(block, people["column"])
    age, female = people["age"][:n], people["female"][:n]
    arrays: Arrays = {}
    strata = {}
    for name, stratum in reference.strata.items():
        rows, members = in_stratum(keys, name), members_of(name, female)
        columns = stratum.smoother.basis.columns(age[members], female[members])
        y = logit(beta[rows, :n], reference.published)
        strata[name] = replace(stratum, probes=fit_probes(keys[rows], y, members, columns, stratum.smoother.prior))
        arrays |= probe_arrays(name, strata[name].probes)
    if options.labels:
        arrays |= training_rows(replace(reference, strata=strata), keys, beta, _persons(learned), options, run)
    return arrays


def build_model(rows: Arrays, learned: Arrays, design: Design, options: ScreenOptions, run: Run) -> Model:
    reference, people = open_reference(learned | rows), unpack("people", learned)
    names, n = np.array(design.samples), int(people["controls"])
    meta = provenance(design, options, run) | {
        "method": options.method,
        "controls": n,
        "females": int(np.sum(people["female"][:n] == 1)),
        "males": int(np.sum(people["female"][:n] == 0)),
        "built_with": epiloom.__version__,
    }
    arrays = reference.arrays()
    if options.labels:
        labels = classes(design, options)[people["column"]]
        trained, summary = train_classifier(reference, rows, _persons(learned), labels, options, run.seed)
        arrays |= trained
        meta["classifier"] = summary | {"normal": normal_class(design, options), "score": options.score}
    private = {
        "members": names[people["column"][:n]],
        "trained": names[people["column"][n:]],
        "test": names[learned["test"]],
        "left_out": names[learned["left_out.column"]],
        "left_out_reason": learned["left_out.reason"],
    }
    return Model(FORMAT, meta, arrays, private)


def _persons(learned: Arrays) -> list[Person]:
    """The controls, then the patients that train the classifier."""
    people = unpack("people", learned)
    pairs = enumerate(zip(people["age"], people["female"], strict=True))
    return [Person(age, female, member=index < int(people["controls"])) for index, (age, female) in pairs]
