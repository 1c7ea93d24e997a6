"""The checks that need raw signals: detection, intensity, control probes, sex, identity and contamination."""

from typing import Any

import numpy as np
import pandas as pd

from epiloom.chromosomes import sex_chromosomes
from epiloom.data import Array
from epiloom.design import Design
from epiloom.readers.idat.controls import MINIMUM
from epiloom.readers.stored import Stored

MEASURES = ["array", "slide", "position", "detection_rate", "intensity", "y_minus_x", *MINIMUM, "snp_shift"]
MIN_ON_Y, MIN_SNPS, MAX_SNPS = 10, 30, 100
FAILED_DETECTION, LOW_DETECTION, FAINT = 0.7, 0.9, 2000
POOR_CONVERSION = 3  # converted to unconverted signal; Illumina fails a sample only below 1
FEMALE, MALE = -3.5, -2.5  # log2 of Y's intensity over X's
SHIFTED, MIXED = 0.1, 0.14
SAME = 0.85  # share of genotypes that agree: over 0.9 within a person, under 0.5 between strangers
ROWS = 1000  # of the samples' agreement that are held at once

type Findings = dict[str, Any]  # by reason, a mark for each sample


class Genotypes:
    """Reads samples' SNP probes, and looks them up once in each list of probes."""

    def __init__(self) -> None:
        self.names: dict[str, pd.Series] = {}  # by list of probes: the SNPs' names, indexed by their rows

    def betas(self, stored: Stored) -> dict[str, float]:
        """By the SNP's name; none if the file names no probes."""
        if stored.about.kind != "probes":
            return {}
        if stored.about.probes not in self.names:
            names = stored.probes()["probe"]
            self.names[stored.about.probes] = names[names.str.startswith("rs")].str.replace(r"_.*", "", regex=True)
        names = self.names[stored.about.probes]
        return dict(zip(names, stored.probe_values("beta")[names.index].tolist(), strict=True)) if len(names) else {}


class Measurer:
    """Takes each sample's measures, which depend on no other sample."""

    def __init__(self, sites: pd.DataFrame, shown: Array) -> None:
        sex = sex_chromosomes(sites["chrom"].array.categories)
        on_x, on_y = ((sites["chrom"] == sex.get(letter)).to_numpy() for letter in "XY")
        self.x, self.y, autosomal = (np.flatnonzero(shown & rows) for rows in (on_x, on_y, ~on_x & ~on_y))
        self.rows = autosomal if len(autosomal) else self.x
        self.genotypes = Genotypes()

    def measure(self, stored: Stored, beta: Array, intensity: Array) -> dict[str, Any]:
        """`beta` and `intensity` lie on the sites. Each SNP's beta is returned too, under its name."""
        if stored.about.problem:
            return {"detection_rate": np.nan}
        named = self.genotypes.betas(stored)
        snps = np.array(list(named.values()), np.float32)

        def median(rows: Array, least: int) -> float:
            values = intensity[rows[:: 1 + len(rows) // 50_000]]
            values = values[~np.isnan(values)]
            return float(np.median(values)) if len(values) >= least else np.nan

        return stored.about.measures | {
            "detection_rate": np.count_nonzero(~np.isnan(beta[self.rows])) / max(len(self.rows), 1),
            "intensity": median(self.rows, 1),
            "y_minus_x": np.log2(median(self.y, MIN_ON_Y) / median(self.x, MIN_ON_Y)),
            "snp_shift": snp_shift(snps[~np.isnan(snps)]),
            **named,
        }


def snp_shift(beta: Array) -> float:
    """How far homozygous SNPs lie from 0 and from 1. Another person's DNA moves both ends, and a weak dye only one."""
    ends = [distance[distance < 0.3] for distance in (beta, 1 - beta)]
    return min(float(end.mean()) if len(end) else 0.3 for end in ends) if len(beta) >= MIN_SNPS else np.nan


def examine(measured: pd.DataFrame, design: Design) -> tuple[pd.DataFrame, Findings, Findings]:
    """The columns for the table of samples; then by reason, the samples to exclude and those to warn of."""
    table = measured.reindex(columns=[*MEASURES, "green_failed"]).astype(dict.fromkeys(MEASURES[:3], "str"))
    exclusions, warnings = _verdicts(table)
    sound = ~np.any(list(exclusions.values()), axis=0)
    person = people(measured.filter(regex=r"^rs\d").where(pd.Series(sound), axis=0))
    table["same_genotype_as"], mismatches = identity(person, design)
    return table.drop(columns="green_failed"), exclusions, warnings | mismatches


def predicted_sex(measures: pd.DataFrame) -> pd.Series:
    ratio = measures["y_minus_x"].where(measures["detection_rate"] >= FAILED_DETECTION)
    return pd.Series(np.array([None, "F", "M"])[np.select([ratio < FEMALE, ratio > MALE], [1, 2])], dtype=str)


def _verdicts(measures: pd.DataFrame) -> tuple[Findings, Findings]:
    detection, shift = measures["detection_rate"], measures["snp_shift"]
    working = detection >= FAILED_DETECTION  # otherwise the sample's own controls and SNPs are only background
    conversion = measures[["bisulfite_1", "bisulfite_2"]].min(axis=1).where(working)
    exclusions = {
        "too few probes detected": detection < FAILED_DETECTION,
        "the green channel has failed": measures["green_failed"].eq(True),
        "bisulfite conversion has failed": conversion < 1,
        "the SNPs show a mix of two people's DNA": working & (shift > MIXED),
    }
    warnings = {
        "many probes not detected": working & (detection < LOW_DETECTION),
        "faint signal": measures["intensity"] < FAINT,
        "bisulfite conversion is incomplete": conversion.between(1, POOR_CONVERSION, "left"),
        "the SNPs suggest some DNA of another person": working & shift.between(SHIFTED, MIXED),
    }
    for check, least in MINIMUM.items():
        if not check.startswith("bisulfite"):
            warnings[f"{check.replace('_', ' ')} controls are out of range"] = working & (measures[check] < least)
    return exclusions, warnings


def people(snps: pd.DataFrame) -> Array:
    """For each sample, the first that has its genotype; -1 where the SNPs cannot tell, as in an inbred strain."""
    beta = snps.to_numpy(np.float32)
    calls = np.where(np.isnan(beta), -1, np.digitize(beta, [0.25, 0.75]))
    # Where an array has thousands of SNPs, most are rare, and strangers would agree at those.
    calls = calls[:, np.argsort(-(calls == 1).sum(axis=0), kind="stable")[:MAX_SNPS]]
    called = (calls >= 0).astype(np.float32)
    # Nobody is heterozygous everywhere: such values were imputed, or drawn to the middle by normalisation.
    heterozygous = (calls == 1).sum(axis=1) / np.maximum(called.sum(axis=1), 1)
    usable = (called.sum(axis=1) >= MIN_SNPS) & (heterozygous >= 0.15) & (heterozygous <= 0.8)
    coded = np.hstack([calls == genotype for genotype in range(3)]).astype(np.float32)
    first = np.arange(len(calls))
    for rows in np.array_split(first.copy(), 1 + len(first) // ROWS):
        shared = called[rows] @ called.T
        same = (coded[rows] @ coded.T >= SAME * shared) & (shared >= MIN_SNPS) & usable
        first[rows] = np.where(usable[rows], same.argmax(axis=1), rows)
    while (first != first[first]).any():
        first = first[first]
    return np.where(usable, first, -1)


def identity(person: Array, design: Design) -> tuple[pd.Series, Findings]:
    """For each sample, another with its genotype if there is one; and the warnings where the sheet says otherwise."""
    n = len(person)
    table = pd.DataFrame({"person": person, "subject": np.arange(n) if design.subject is None else design.subject})
    known = table[person >= 0]
    other = np.where(person == np.arange(n), -1, person)
    later = np.flatnonzero(other >= 0)[::-1]
    other[person[later]] = later
    shared = known.groupby("person")["subject"].transform("nunique") > 1
    subjects = known.groupby("subject")["person"]
    split, repeated = subjects.transform("nunique") > 1, subjects.transform("size") > 1
    # A subject may also be a matched pair of two people, and then none agree.
    split &= split.sum() < repeated.sum()
    warnings = {
        "same genotype as another subject's sample": shared,
        "genotype differs from the subject's other samples": split,
    }
    names = pd.Series(np.array(design.samples)[other], dtype=str).where(other >= 0)
    return names, {reason: rows.reindex(table.index, fill_value=False).to_numpy() for reason, rows in warnings.items()}
