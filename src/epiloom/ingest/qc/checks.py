"""Each sample's checks: missing values, distance from its peers, duplicates and sex."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pandas as pd

from epiloom.chromosomes import canonical, sex_chromosomes
from epiloom.data import Array, Block
from epiloom.design import Design
from epiloom.ingest.qc import signals

MIN_CPGS = 100  # for samples to be compared at all
MIN_DISTINCT = 20  # values, which two people do not share by chance even on a small panel
MIN_PEERS = 5
VARIABLE = 2000  # CpGs on which samples are compared
ROWS = 1000  # that are worked on at once, for a biobank's sake
OUTLYING = 5  # robust standard deviations
DUPLICATE = 0.25  # squared distance, against that of the third-nearest sample
MORE_MISSING = 0.05
MIN_CONVERSION, GOOD_CONVERSION = 0.9, 0.98


def profiles(beta: Array) -> Array:
    """Samples by the most variable CpGs, centred, with missing values at the CpG's mean."""
    chunks = map(_centred, np.array_split(beta, 1 + len(beta) // ROWS))
    spread = np.concatenate([np.einsum("ij,ij->i", chunk, chunk) for chunk in chunks])
    return np.ascontiguousarray(_centred(beta[np.argsort(-spread, kind="stable")[:VARIABLE]]).T)


def _centred(beta: Array) -> Array:
    seen = ~np.isnan(beta)
    means = beta.sum(axis=1, where=seen, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    return np.where(seen, beta - means, 0)


def _means(beta: Array) -> Array:
    seen = ~np.isnan(beta)
    with np.errstate(invalid="ignore"):
        return beta.sum(axis=0, dtype=np.float64, where=seen) / seen.sum(axis=0)


def outlier_scores(beta: Array, design: Design) -> Array:
    """How far a sample lies from its group's median profile, in robust SDs of the group's log distances."""
    group = design.group if design.levels else np.zeros(beta.shape[1], dtype=int)
    scores = np.full(len(group), np.nan)
    for level in np.unique(group) if len(beta) >= MIN_CPGS else []:
        own = group == level
        peers = own if own.sum() >= MIN_PEERS else np.ones_like(own)
        if peers.sum() >= MIN_PEERS:
            values = beta[:: 1 + len(beta) // VARIABLE, peers]
            distance = np.log(pd.DataFrame(np.abs(values - _medians(values)[:, None])).mean().clip(lower=1e-6))
            deviation = distance - distance.median()
            # The floor keeps a very uniform group from flagging a sample that is only slightly further out.
            scores[own] = (deviation / max(1.4826 * deviation.abs().median(), 0.1))[own[peers]]
    return scores


def _medians(values: Array) -> Array:
    ordered = np.sort(values, axis=1)  # missing values last
    return ordered[np.arange(len(values)), np.maximum((~np.isnan(values)).sum(axis=1) - 1, 0) // 2]


def copies(beta: Array, design: Design) -> list[list[int]]:
    """Sets of samples of different subjects whose values are identical."""
    same: dict[bytes, list[int]] = {}
    for i, column in enumerate(map(np.ascontiguousarray, beta.T)):
        values = column[~np.isnan(column)]
        if len(values) >= MIN_CPGS or len(np.unique(values)) >= MIN_DISTINCT:
            same.setdefault(hashlib.sha256(np.nan_to_num(column, nan=-1)).digest(), []).append(i)
    subject = _subjects(design)
    return [members for members in same.values() if len(set(subject[members])) > 1]


def near_duplicates(profile: Array, design: Design) -> Array:
    """For each sample, another subject's sample that is far closer to it than any third is; -1 if none."""
    n = len(profile)
    if n < MIN_PEERS or profile.shape[1] < MIN_CPGS:
        return np.full(n, -1)
    profile = profile.astype(np.float32)  # twice as fast, and enough to tell a quarter from a whole
    subject, norms = _subjects(design), np.einsum("ij,ij->i", profile, profile)
    nearest, close = np.empty(n, dtype=int), np.empty(n, dtype=bool)
    for first in range(0, n, ROWS):
        rows = slice(first, first + ROWS)
        distance = norms[rows, None] + norms - 2 * (profile[rows] @ profile.T)
        distance[subject[rows, None] == subject] = np.inf
        smallest = np.partition(distance, (0, 2), axis=1)
        nearest[rows] = distance.argmin(axis=1)
        close[rows] = np.isfinite(smallest[:, 2]) & (smallest[:, 0] < DUPLICATE * smallest[:, 2])
    return np.where(close & close[nearest], nearest, -1)


def _subjects(design: Design) -> Array:
    subject = design.subject
    return np.arange(len(design.samples)) if subject is None else subject


def predicted_sex(subset: Block) -> Array:
    """F, M or None for each sample, from its X chromosome."""
    chrom = subset.sites["chrom"]
    sex = sex_chromosomes(chrom.array.categories)
    on_x = np.flatnonzero(chrom == sex.get("X"))
    with np.errstate(divide="ignore", invalid="ignore"):
        if subset.coverage is not None:
            # One copy gives half the reads of the autosomes.
            mitochondria = [name for name in chrom.array.categories if canonical(name) == "chrM"]
            autosomal = subset.coverage[~chrom.isin([*sex.values(), *mitochondria])]
            ratio = subset.coverage[on_x].sum(axis=0) / len(on_x) / (autosomal.sum(axis=0) / len(autosomal))
            enough, female, male = np.full(len(ratio), len(on_x) >= MIN_CPGS), ratio > 0.85, ratio < 0.65
        else:
            # Promoters are unmethylated on an active X, and half methylated where a second one is inactive.
            beta = subset.beta(on_x)
            open_ = (beta < 0.6).sum(axis=0)
            share = (beta < 0.25).sum(axis=0) / open_
            enough, female, male = open_ >= MIN_CPGS / 2, share < 0.35, share > 0.45
    return np.array([None, "F", "M"])[np.select([enough & female, enough & male], [1, 2])]


def check_samples(
    subset: Block,
    beta: Array,
    profile: Array,
    missing: Array,
    design: Design,
    measured: pd.DataFrame | None = None,
    spike_ins: Mapping[str, Mapping[str, float]] | None = None,
    snps: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """A row per sample, whose `status` is pass, warning or excluded.

    `beta` is the subset's autosomes, and `measured` what raw signals gave, if the input had any. `snps` are the
    genotype probes of any other input.
    """
    names = np.array(design.samples, dtype=object)
    twin = near_duplicates(profile, design)
    table = pd.DataFrame(
        {
            "sample": design.samples,
            "missing": missing,
            "mean_beta": _means(beta),
            "outlier_score": outlier_scores(beta, design),
            "duplicate_of": pd.Series(names[twin], dtype=str).where(twin >= 0),
            "sex": pd.Series(design.sheet.columns.get("sex", [None] * len(names)), dtype=str),
            "predicted_sex": pd.Series(predicted_sex(subset), dtype=str),
        }
    )
    raw, raw_exclusions, raw_warnings = (None, {}, {}) if measured is None else signals.examine(measured, design)
    if snps is not None and snps.shape[1] >= signals.MIN_SNPS:
        table["same_genotype_as"], raw_warnings = signals.identity(signals.people(snps), design)
    if raw is not None:
        table["predicted_sex"] = signals.predicted_sex(raw).where(raw["y_minus_x"].notna(), table["predicted_sex"])
    counts = subset.coverage is not None  # whose depth, and so missing share, differs widely in a sound cohort
    sexes = table[["sex", "predicted_sex"]]
    warnings = {
        "many missing values": missing > np.median(missing) + MORE_MISSING * (5 if counts else 1),
        "far from the other samples": table["outlier_score"] > OUTLYING,
        "nearly identical to another sample": twin >= 0,
        "sex differs from the sheet": sexes.notna().all(axis=1) & (sexes["sex"] != sexes["predicted_sex"]),
    }
    table = table.assign(**{name: table["sample"].map(rates) for name, rates in (spike_ins or {}).items()})
    if "conversion" in table:
        warnings[f"conversion under {GOOD_CONVERSION:.0%}"] = table["conversion"] < GOOD_CONVERSION
        if table["conversion"].median() > 0.2:  # or else lambda was methylated on purpose, as for TAPS
            raw_exclusions = raw_exclusions | {"conversion failed": table["conversion"] < MIN_CONVERSION}
    if "methylated_control" in table:
        warnings["the methylated control reads too low"] = table["methylated_control"] < MIN_CONVERSION
    repeated, conflicting = np.zeros((2, len(names)), dtype=bool)
    for first, *others in copies(beta, design):
        table.loc[[first, *others], "duplicate_of"] = [names[others[0]], *[names[first]] * len(others)]
        repeated[others] = True
        conflicting[[first, *others]] = (design.main[others] != design.main[first]).any()
    exclusions = raw_exclusions | {
        "too few values": 1 - missing <= np.median(1 - missing) * (0.1 if counts else 0.5),
        "identical to a sample with another phenotype": conflicting,
        "a copy of another sample": repeated & ~conflicting,
    }
    failed = pd.DataFrame(exclusions | raw_warnings | warnings)
    table["status"] = np.select(
        [failed[list(exclusions)].any(axis=1), failed.any(axis=1)], ["excluded", "warning"], "pass"
    )
    table["reason"] = pd.Series(["; ".join(failed.columns[row]) or None for row in failed.to_numpy()], dtype=str)
    return table if raw is None else table.join(raw)
