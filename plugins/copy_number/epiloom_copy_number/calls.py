"""From one sample's signals to its segments and their calls."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from epiloom import Array, Model, Sample
from epiloom.stats.screens import X, Y, chromosomes, positions, site_keys
from epiloom_copy_number.options import CopyOptions
from epiloom_copy_number.ratios import Ratios, log_ratios
from epiloom_copy_number.segmentation import SMALLEST, THRESHOLD, Noise, measure_noise, segment, weigh
from epiloom_copy_number.signals import by_chromosome, has_y, log_signal, medians

MIN_MEASURED = 0.8  # of the reference's probes
MIN_LIKENESS = 0.4  # an empty well has even signals, which would otherwise pass for normal
ONE_MORE = 0.29  # the least that a third copy is taken to add
MAX_RESOLUTION = 200  # probes that a gain needs to be found, beyond which a sample is too noisy to call
SEXES = ("female", "male")
COLUMNS = {
    "chrom": "str",
    "start": int,
    "end": int,
    "n_probes": int,
    "log2_ratio": float,
    "call": "str",
    "expected": float,
    "se": float,
}


@dataclass(frozen=True)
class Finding:
    problem: str | None  # why the sample is a no-call; it then has no segments
    segments: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS))
    ratios: Ratios | None = None  # to two copies
    sex: str | None = None
    noise: float = np.nan  # the SD of a typical probe's log2 ratio
    resolution: int | None = None  # probes that a one-copy gain needs, to be found 19 times in 20


def assess(sample: Sample, stated_male: float, model: Model, options: CopyOptions) -> Finding:
    if sample.problem:
        return Finding(sample.problem)
    keys, signal = site_keys(sample.sites), log_signal(sample.intensity)
    read_male = has_y(keys, signal[:, None] - medians(signal[keys >> 32 < X], 0)).item()
    male = read_male if np.isnan(stated_male) else stated_male
    found = log_ratios(sample, keys, signal, model)
    if found.measured < MIN_MEASURED:
        return Finding(f"Too few probes: it has {found.measured:.0%} of the reference's, under {MIN_MEASURED:.0%}.")
    if found.likeness < MIN_LIKENESS:
        return Finding(f"Its signal does not follow the controls' from probe to probe: r = {found.likeness:.2f}.")
    chromosome = found.key >> 32
    ratio, weight, sd = weigh(found.key, found.ratio, found.weight)
    noise = measure_noise(ratio[chromosome < X], weight[chromosome < X])
    typical, sizes = np.mean(weight), np.arange(SMALLEST, MAX_RESOLUTION + 1)
    seen = sizes[(THRESHOLD + 1.645) * noise.at(sizes) / np.sqrt(sizes * typical) <= ONE_MORE]
    if not len(seen):
        return Finding(f"The signals are too noisy: a gain of {MAX_RESOLUTION} probes could be missed.", noise=sd)

    one_copy = model.meta["one_copy"]
    on_x = medians(ratio[chromosome == X], 0).item()
    one_x = np.nan if np.isnan(on_x) else float(on_x < one_copy / 2)
    if _other_sex(stated_male, read_male, one_x):
        return Finding(
            f"The sheet says {SEXES[int(stated_male)]}, but X and Y do not. Rule out a mix-up of samples; another "
            "number of sex chromosomes can also cause this.",
            noise=sd,
        )
    expected_x = one_copy * male
    if male == one_x and "FM"[int(male)] not in model.meta["sexes"] and abs(on_x - expected_x) < -one_copy * 0.8:
        expected_x = on_x  # the step between the sexes is unknown, so only changes within X can be seen
    # With no sex to hold X against, it is not assessed; nor is Y in a woman.
    kept = (chromosome < X) | ((chromosome == X) & np.isfinite(male)) | ((chromosome == Y) & (male == 1))
    found = replace(found, key=found.key[kept], ratio=ratio[kept], weight=weight[kept])
    segments, baseline = _segments(found, noise, {X: expected_x, Y: one_copy})
    segments["call"] = _calls(segments, options)
    return Finding(
        None,
        segments[list(COLUMNS)].astype(COLUMNS),
        replace(found, ratio=found.ratio - baseline),
        None if np.isnan(male) else SEXES[int(male)],
        sd,
        int(seen[0]),
    )


def _other_sex(stated_male: float, has_y: float, one_x: float) -> bool:
    """A man who has lost Y, and a woman with one X and no Y, get calls. Any other conflict may be a mix-up."""
    if stated_male == 0:
        return has_y == 1 or (np.isnan(has_y) and one_x == 1)
    return stated_male == 1 and has_y != 1 and one_x == 0


def _segments(found: Ratios, noise: Noise, expected: dict[int, float]) -> tuple[pd.DataFrame, float]:
    """And the level that they were centred on: that of the median autosomal probe's segment."""
    chromosome = found.key >> 32
    spans = []
    for rows in by_chromosome(found.key):
        ratio, weight = found.ratio[rows], found.weight[rows]
        for start, end in pairwise(segment(ratio, weight, noise) if len(ratio) >= SMALLEST else []):
            mass = weight[start:end].sum()
            spans.append((rows.start + start, rows.start + end, ratio[start:end] @ weight[start:end] / mass, mass))
    starts, stops, level, mass = map(np.array, zip(*spans, strict=True))
    sizes, autosomal = stops - starts, chromosome[starts] < X
    baseline = float(np.quantile(level[autosomal], 0.5, weights=sizes[autosomal], method="inverted_cdf"))
    table = {
        "chrom": chromosomes(found.key[starts]),
        "start": positions(found.key[starts]) - 1,
        "end": positions(found.key[stops - 1]),
        "n_probes": sizes,
        "log2_ratio": level - baseline,
        "expected": [expected.get(number, 0) for number in chromosome[starts]],
        "se": noise.at(sizes) / np.sqrt(mass),
    }
    return pd.DataFrame(table), baseline


def _calls(segments: pd.DataFrame, options: CopyOptions) -> Array:
    change = segments["log2_ratio"] - segments["expected"]
    real = change.abs() >= 4 * segments["se"]
    clear = real & (change.abs() >= options.min_ratio) & (segments["n_probes"] >= options.min_probes)
    doubtful = real & (change.abs() >= options.min_ratio * 2 / 3)  # a small change, or one in a share of the cells
    return np.select([clear & (change < 0), clear, doubtful], ["loss", "gain", "inconclusive"], "normal")
