"""What the samples' PMDs say together. All of it leaves out X and Y."""

from collections import defaultdict
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Design, Tables
from epiloom.chromosomes import genome_order
from epiloom_methylseg.track import BETA, Track

BIN = 100_000
SHOWN_SAMPLES = 1000
EVERYONE = "all"  # the one group of a cohort without a categorical phenotype
NO_SPANS = pd.DataFrame({"sample": "", "chrom": "", "start": 0, "end": 0}, index=range(0))


def groups(design: Design) -> dict[str, str]:
    """Each sample's group."""
    cells = design.sheet.columns[str(design.roles.phenotype)] if design.levels else [EVERYONE] * len(design.x)
    return dict(zip(design.samples, map(str, cells), strict=True))


def showcase(design: Design) -> list[str]:
    """The samples whose figures the report holds: all or, of thousands, the first by name from each group in turn."""
    members = defaultdict(list)
    for sample, group in sorted(groups(design).items()):
        members[group].append(sample)
    turns = zip_longest(*(names[:SHOWN_SAMPLES] for names in members.values()))
    return [sample for sample in chain(*turns) if sample is not None][:SHOWN_SAMPLES]


def bin_means(track: Track, pmds: Arrays) -> Arrays:
    """Each bin's mean beta, and whether most of its CpGs lie in a PMD.

    They are packed into one cell each, three bytes a bin, so that thousands of samples fit in one task.
    """
    edges = track.pos.searchsorted(np.arange(0, track.pos[-1] + BIN, BIN), side="right")
    first, stop = (track.pos.searchsorted(pmds[name], side="right") for name in ("start", "end"))
    so_far = np.repeat(np.cumsum(np.append(0, stop - first)), 2)[:-1]
    in_pmd = np.diff(np.interp(edges, np.append(-1, np.column_stack([first, stop])), so_far))
    with np.errstate(invalid="ignore"):
        beta = np.diff(track.totals[edges, BETA]) / np.diff(edges)
    packed = {"beta": beta.astype("<f2"), "pmd": 2 * in_pmd > np.diff(edges)}
    return {name: np.array([values.tobytes()], dtype=object) for name, values in packed.items()}


def frequency(bins: pd.DataFrame, design: Design) -> pd.DataFrame:
    """For each bin and group: the samples with data there, and the share of them in which it is a PMD."""
    group, parts = groups(design), []
    names = list(design.levels) or [EVERYONE]
    by_chrom = dict(list(bins.groupby("chrom")))
    for chrom in genome_order(by_chrom):
        here = by_chrom[chrom]
        measured, found = np.zeros((2, max(map(len, here["pmd"])), len(names)), dtype=np.int64)
        for sample, beta, pmd in zip(here["sample"], here["beta"], here["pmd"], strict=True):
            cells = np.s_[: len(pmd), names.index(group[sample])]
            measured[cells] += ~np.isnan(np.frombuffer(beta, "<f2"))
            found[cells] += np.frombuffer(pmd, bool)
        row, column = np.nonzero(measured)
        where = {"chrom": chrom, "start": row * BIN, "end": (row + 1) * BIN, "group": np.array(names)[column]}
        parts.append(pd.DataFrame(where | {"n_samples": measured[row, column], "n_pmd": found[row, column]}))
    table = pd.concat(parts or [NO_SPANS.drop(columns="sample").assign(group="", n_samples=0, n_pmd=0)])
    return table.assign(frequency=table["n_pmd"] / table["n_samples"]).reset_index(drop=True)


def shared_pmds(pmds: pd.DataFrame, segmented: pd.Series, design: Design) -> pd.DataFrame:
    """Where more than half of the samples of some group have a PMD. Tumours' need not be their controls'."""
    group = groups(design)
    sizes = segmented.map(group).value_counts()
    each = [covered(own, sizes[name] // 2 + 1) for name, own in pmds.groupby(pmds["sample"].map(group))]
    return covered(pd.concat(each or [NO_SPANS]), 1)


def beta_in(domains: pd.DataFrame, bins: pd.DataFrame) -> pd.Series:
    """Each sample's mean over the bins whose middle lies in a domain: the same places for all, PMDs or not."""
    totals: dict[str, Array] = defaultdict(lambda: np.zeros(2))
    spans = dict(list(domains.groupby("chrom")))
    for chrom, here in bins[bins["chrom"].isin(spans)].groupby("chrom"):
        middle = (np.arange(max(map(len, here["pmd"]))) + 0.5) * BIN
        inside = spans[chrom]["start"].searchsorted(middle) > spans[chrom]["end"].searchsorted(middle)
        for sample, packed in zip(here["sample"], here["beta"], strict=True):
            beta = np.frombuffer(packed, "<f2").astype(np.float64)
            beta = beta[inside[: len(beta)] & ~np.isnan(beta)]
            totals[sample] += beta.sum(), len(beta)
    return pd.Series({sample: total / n for sample, (total, n) in totals.items() if n}, dtype=float)


def case_only(tables: Tables, segmented: pd.Series, design: Design, shortest: int) -> Tables:
    """For each case with a control of the same subject: its PMDs where every control has data and no PMD."""
    group, members = groups(design), defaultdict(list)
    subject = dict(zip(design.samples, design.sheet.columns[str(design.roles.subject)], strict=True))
    for sample in segmented:
        members[subject[sample]].append(sample)
    pmds, measured = (dict(list(tables.get(name, NO_SPANS).groupby("sample"))) for name in ("pmds", "measured"))

    regions, rows = [], []
    for name, samples in members.items():
        controls = [sample for sample in samples if group[sample] == design.levels[0]]
        if not controls:
            continue
        theirs = covered(pd.concat([pmds.get(sample, NO_SPANS) for sample in controls]), 1)
        seen = covered(pd.concat([measured.get(sample, NO_SPANS) for sample in controls]), len(controls))
        for case in (sample for sample in samples if sample not in controls):
            own = pmds.get(case, NO_SPANS)
            only = covered(pd.concat([own.assign(weight=1), seen.assign(weight=1), theirs.assign(weight=-1)]), 2)
            # Two samples never agree to the base on a boundary: drop the slivers that this leaves.
            trimmed = _touches(only, "start", theirs, "end") | _touches(only, "end", theirs, "start")
            only = only[~trimmed | (only["end"] - only["start"] >= shortest)]
            regions.append(only.assign(subject=name, sample=case))
            rows.append((name, case, group[case], megabases(own), megabases(theirs), megabases(only)))
    return {
        "subjects.tsv": pd.DataFrame(
            rows, columns=["subject", "sample", "group", "pmd_mb", "control_pmd_mb", "case_only_mb"]
        ),
        "case_only_pmds.tsv": pd.concat(regions or [NO_SPANS.assign(subject="")], ignore_index=True)[
            ["subject", "sample", "chrom", "start", "end"]
        ],
    }


def megabases(spans: pd.DataFrame) -> float:
    return float((spans["end"] - spans["start"]).sum() / 1e6)


def covered(spans: pd.DataFrame, least: int) -> pd.DataFrame:
    """Where the spans' weights, 1 each unless given, add up to at least `least`."""
    codes, names = pd.factorize(spans["chrom"])
    chroms = pd.Index(genome_order(names), dtype=str)
    offset = chroms.get_indexer(names)[codes].astype(np.int64) << 32
    weight = spans["weight"].to_numpy() if "weight" in spans else np.ones(len(spans))
    places, which = np.unique([offset + spans[edge].to_numpy() for edge in ("start", "end")], return_inverse=True)
    enough = np.cumsum(np.bincount(which.ravel(), np.append(weight, -weight))) >= least
    start, end = places[np.diff(enough, prepend=False)].reshape(-1, 2).T
    return pd.DataFrame({"chrom": chroms[start >> 32], "start": start & 0xFFFFFFFF, "end": end & 0xFFFFFFFF})


def _touches(spans: pd.DataFrame, edge: str, others: pd.DataFrame, other_edge: str) -> Array:
    places = set(zip(others["chrom"].tolist(), others[other_edge].tolist(), strict=True))
    return np.array(
        [place in places for place in zip(spans["chrom"].tolist(), spans[edge].tolist(), strict=True)], bool
    )
